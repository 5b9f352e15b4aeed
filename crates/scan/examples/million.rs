//! Times a scan of a million payments:
//! `cargo run --release -p onceward-scan --example million -- SHAPE`.
//!
//! It reads its CPU time and peak memory from Linux's `/proc`.

use std::{
    env,
    error::Error,
    fs,
    io::{self, BufWriter, Seek, Write},
};

use jiff::Timestamp;
use onceward_scan::{Report, export, render};
use rand::{Rng, SeedableRng, rngs::StdRng};

/// The binary's own.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PAYMENTS: i64 = 1_000_000;
const PLANT_EVERY: i64 = 199;
const DECLINE_EVERY: i64 = 23;
const START: i64 = 1_767_225_600;
const DAY: i64 = 86_400;

type Shape = fn(i64, &mut StdRng) -> Sale;

const SHAPES: [(&str, Shape); 9] = [
    ("mixed", mixed),
    ("monthly", monthly),
    ("daily", daily),
    ("top-ups", top_ups),
    ("shop", shop),
    ("guests", guests),
    ("huge-payer", huge_payer),
    ("free-text", free_text),
    ("runaway", runaway),
];

#[derive(Default)]
struct Sale {
    payer: i64,
    is_a_guest: bool,
    second: i64,
    cents: i64,
    description: String,
    order: String,
    /// How much later a duplicate would come, where that is more than a few minutes.
    repeats_after: Option<i64>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let name = env::args().nth(1).unwrap_or("mixed".into());
    let shape = SHAPES.iter().find(|(own, _)| *own == name);
    let (_, shape) = shape.ok_or(format!("the shapes are {:?}", SHAPES.map(|(own, _)| own)))?;
    let mut file = tempfile::tempfile()?;
    let planted = generate(*shape, BufWriter::new(&file))?;
    let megabytes = file.stream_position()? / 1_000_000;
    file.rewind()?;

    let cpu_before = cpu_seconds()?;
    let history = export::read(file, export::Options::default())?;
    let report = Report::of(&history);
    let mut csv = tempfile::tempfile()?;
    render::csv(&report, BufWriter::new(&csv))?;
    render::html(&report, io::sink())?;
    let text = render::text(&report);
    let cpu = cpu_seconds()? - cpu_before;

    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
    let peak = peak.ok_or("no VmHWM")?.parse::<u64>()? * 1024 / 1_000_000;
    text.lines().take(2).for_each(|line| println!("{line}"));
    println!("{name}: {megabytes} MB of CSV, {cpu:.1} s of CPU, {peak} MB at peak");
    csv.rewind()?;
    match io::read_to_string(csv)?.lines().filter(|row| row.starts_with("\"ch_twice")).count() {
        found if found == planted => Ok(()),
        found => Err(format!("planted {planted} duplicates, and found {found} of them").into()),
    }
}

fn mixed(n: i64, rng: &mut StdRng) -> Sale {
    let shapes: [Shape; 5] = [huge_payer, monthly, shop, guests, top_ups];
    let part = n / (PAYMENTS / 5);
    let sale = shapes.into_iter().zip(0..).find(|(_, own)| *own == part);
    let sale = sale.map(|(shape, _)| shape(n, rng)).unwrap_or_default();
    Sale { payer: sale.payer + part * PAYMENTS, ..sale }
}

fn monthly(n: i64, _: &mut StdRng) -> Sale {
    let (payer, description) = (n / 12, "Pro plan".into());
    let second = n % 12 * 30 * DAY + payer;
    Sale { payer, second, cents: 2900, description, repeats_after: Some(DAY), ..Sale::default() }
}

fn daily(n: i64, _: &mut StdRng) -> Sale {
    let (payer, description) = (n / 360, format!("Parking, ticket {n}"));
    Sale { payer, second: n % 360 * DAY + payer, cents: 800, description, ..Sale::default() }
}

fn top_ups(n: i64, rng: &mut StdRng) -> Sale {
    let second = n % 100 * DAY / 4 + rng.random_range(0..DAY / 5);
    let description = "Wallet credits".into();
    Sale { payer: n / 100, second, cents: 1000, description, ..Sale::default() }
}

fn shop(n: i64, rng: &mut StdRng) -> Sale {
    Sale {
        payer: rng.random_range(0..PAYMENTS / 5),
        second: rng.random_range(0..365 * DAY),
        cents: rng.random_range(5..200) * 100 - 1,
        description: "Web shop".into(),
        order: n.to_string(),
        ..Sale::default()
    }
}

/// Each types the card anew for each attempt.
fn guests(n: i64, rng: &mut StdRng) -> Sale {
    let (payer, description) = (rng.random_range(0..PAYMENTS), format!("Order {n}"));
    Sale { payer, is_a_guest: true, description, ..shop(n, rng) }
}

fn huge_payer(n: i64, _: &mut StdRng) -> Sale {
    let (description, order) = ("API calls".into(), (n + 1).to_string());
    Sale { second: n * 3, cents: 500, description, order, ..Sale::default() }
}

/// A loop that never ends, so that nearly every charge is a finding.
fn runaway(n: i64, rng: &mut StdRng) -> Sale {
    Sale { order: String::new(), ..huge_payer(n, rng) }
}

/// Up to six of 3,000 made-up words, some much more common than others.
fn free_text(n: i64, rng: &mut StdRng) -> Sale {
    let word = |rng: &mut StdRng| {
        let rarest = rng.random_range(1..3000);
        let digits = rng.random_range(0..rarest).to_string();
        digits.bytes().flat_map(|digit| [char::from(digit + 50), 'a']).collect::<String>()
    };
    let words: Vec<String> = (0..rng.random_range(1..=6)).map(|_| word(rng)).collect();
    Sale { description: words.join(" "), ..shop(n, rng) }
}

/// Returns how many duplicates it planted.
fn generate(shape: Shape, mut out: impl Write) -> Result<usize, Box<dyn Error>> {
    let mut rng = StdRng::seed_from_u64(1);
    writeln!(
        out,
        "id,Created date (UTC),Amount,Amount Refunded,Currency,Captured,Fee,Description,Status,\
         Card ID,Card Fingerprint,Customer ID,Customer Email,order_id (metadata)"
    )?;
    let mut planted = 0;
    for n in 0..PAYMENTS {
        let Sale { payer, is_a_guest, second, cents, description, order, repeats_after } =
            shape(n, &mut rng);
        let gap = repeats_after.unwrap_or_else(|| rng.random_range(1..100));
        let attempts = [
            (n % DECLINE_EVERY == 0, "ch_fails", second - 30, "Failed"),
            (true, "ch_first", second, "Paid"),
            (n % PLANT_EVERY == 0, "ch_twice", second + gap, "Paid"),
        ];
        for (_, prefix, second, status) in attempts.into_iter().filter(|own| own.0) {
            let at = Timestamp::from_second(START + second)?.strftime("%Y-%m-%d %H:%M:%S");
            let (card, customer) = match is_a_guest {
                true => (rng.random_range(0..i64::MAX), String::new()),
                false => (payer, format!("cus_{payer:014}")),
            };
            writeln!(
                out,
                "{prefix}{:019x},{at},{}.{:02},0.00,usd,true,0.59,\"{description}\",{status},\
                 pm_{card:024},F{payer:015},{customer},user{payer}@example.com,{order}",
                rng.random::<u64>(),
                cents / 100,
                cents % 100,
            )?;
        }
        planted += usize::from(n % PLANT_EVERY == 0);
    }
    out.flush()?;
    Ok(planted)
}

fn cpu_seconds() -> Result<f64, Box<dyn Error>> {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = fs::read_to_string("/proc/self/stat")?;
    let user_and_system = stat.split_whitespace().skip(13).take(2).map(str::parse::<f64>);
    Ok(user_and_system.sum::<Result<f64, _>>()? / TICKS_A_SECOND)
}
