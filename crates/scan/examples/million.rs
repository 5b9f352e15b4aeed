//! Times a scan of a million payments: `cargo run --release -p onceward-scan --example million`.
//!
//! It reads its CPU time and peak memory from Linux's `/proc`.

use std::{
    error::Error,
    fs,
    io::{self, BufWriter, Seek, Write},
    time::Instant,
};

use jiff::Timestamp;
use onceward_scan::{Report, export, render};
use rand::{Rng, SeedableRng, rngs::StdRng};

const PAYMENTS: i64 = 1_000_000;
/// This many of them are one customer's, of one amount, within one day.
const CROWD: i64 = 100_000;
const PLANT_EVERY: usize = 200;
const START: i64 = 1_767_225_600;
const DAY: i64 = 86_400;

fn main() -> Result<(), Box<dyn Error>> {
    let mut file = tempfile::tempfile()?;
    let planted = generate(BufWriter::new(&file))?;
    let megabytes = file.stream_position()? / 1_000_000;
    file.rewind()?;

    let (started, cpu_before) = (Instant::now(), cpu_seconds()?);
    let history = export::read(file, export::Options::default())?;
    let report = Report::of(&history);
    let mut csv = Vec::new();
    render::csv(&report, &mut csv)?;
    render::html(&report, io::sink())?;
    let text = render::text(&report);
    let (elapsed, cpu) = (started.elapsed(), cpu_seconds()? - cpu_before);

    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
    let peak = peak.ok_or("no VmHWM")?.parse::<u64>()? * 1024 / 1_000_000;
    text.lines().take(2).for_each(|line| println!("{line}"));
    println!("{megabytes} MB of CSV: {elapsed:.1?} elapsed, {cpu:.1} s of CPU, {peak} MB at peak");
    match String::from_utf8(csv)?.lines().skip(1).count() {
        found if found == planted => Ok(()),
        found => Err(format!("planted {planted} duplicates, and found {found}").into()),
    }
}

/// Monthly subscribers, a shop's orders and the crowd. Returns how many duplicates it planted.
fn generate(mut out: impl Write) -> Result<usize, Box<dyn Error>> {
    let mut rng = StdRng::seed_from_u64(1);
    writeln!(
        out,
        "id,Created date (UTC),Amount,Amount Refunded,Currency,Captured,Fee,Description,Status,\
         Card ID,Customer ID,Customer Email,order_id (metadata)"
    )?;
    let (mut written, mut planted) = (0, 0);
    for (place, n) in (0..PAYMENTS).enumerate() {
        let (customer, second, cents, description, order) = match n {
            ..CROWD => (0, n * DAY / CROWD, 500, "API credits", n.to_string()),
            _ if n < PAYMENTS / 2 => {
                (n / 12, (n % 12) * 30 * DAY + n, 2900, "Pro plan", String::new())
            }
            _ => {
                let (second, cents) =
                    (rng.random_range(0..365 * DAY), rng.random_range(5..200) * 100 - 1);
                (rng.random_range(100_000..200_000), second, cents, "Web shop", n.to_string())
            }
        };
        let retry = (place % PLANT_EVERY == 0).then(|| second + rng.random_range(1..400));
        for second in [second].into_iter().chain(retry) {
            let at = Timestamp::from_second(START + second)?.strftime("%Y-%m-%d %H:%M:%S");
            writeln!(
                out,
                "ch_{:024x},{at},{}.{:02},0.00,usd,true,0.59,{description},Paid,pm_{customer:024},\
                 cus_{customer:014},user{customer}@example.com,{order}",
                rng.random::<u128>() >> 32,
                cents / 100,
                cents % 100,
            )?;
            planted += usize::from(retry == Some(second));
            written += 1;
        }
        if written >= PAYMENTS {
            break;
        }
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
