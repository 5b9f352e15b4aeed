//! Counts the reads that following an account's events takes in a month. `docs/events.md` gives the
//! method.
//!
//! `cargo run -p onceward-core --example reads -- 20 100000`

use std::num::ParseIntError;

use onceward_core::{Following, Source, Span, Time};

const MONTH: Span = Span::days(30);
const START: Time = Time(1_800_000_000_000);
const EVENTS_OF_A_PAYMENT: i64 = 5;
const PAYMENTS_ON_A_PAGE: i64 = 100 / EVENTS_OF_A_PAYMENT;

/// The reads of a month with so many payments, evenly spread, and the wait between passes at its end.
fn month_of(payments: u32) -> (u64, Span) {
    let made_by = |time: Time| time.since(START).0.max(0) * i64::from(payments) / MONTH.0;
    let (mut following, mut now, mut wait) = (Following::default(), START, Span::ZERO);
    let (mut known, mut read_in_this_pass) = (0, 0);
    while now < START + MONTH {
        let look = following.next_look(None, now);
        let listed =
            if look.source == Source::Events { made_by(now) - made_by(look.since) } else { 0 };
        let new = (made_by(now) - known).min(PAYMENTS_ON_A_PAGE);
        read_in_this_pass += PAYMENTS_ON_A_PAGE;
        let next = (read_in_this_pass < listed).then(String::new);
        read_in_this_pass *= i64::from(next.is_some());
        following.note_page(&look, next, new.try_into().unwrap_or(0), now);
        let due_at = following.due_at.unwrap_or(now);
        (known, wait, now) = (known + new, due_at.since(now), due_at);
    }
    (following.reads, wait)
}

fn allowance(payments: u32) -> u64 {
    (u64::from(payments) * 500).max(10_000)
}

fn main() -> Result<(), ParseIntError> {
    println!(
        "| Payments a month | Reads | Of Stripe's allowance | Between looks |\n|---|---|---|---|"
    );
    for payments in std::env::args().skip(1) {
        let payments = payments.parse()?;
        let (reads, wait) = month_of(payments);
        let tenths = reads * 1000 / allowance(payments);
        println!(
            "| {payments} | {reads} | {}.{}% | {} |",
            tenths / 10,
            tenths % 10,
            wait.in_words()
        );
    }
    Ok(())
}

#[test]
fn a_month_leaves_other_reads_a_quarter_of_a_fifth_of_the_allowance() {
    for payments in [0, 20, 40, 1_000, 100_000] {
        let (reads, _) = month_of(payments);
        assert!((900..allowance(payments) / 5 * 3 / 4).contains(&reads), "{payments}: {reads}");
    }
}
