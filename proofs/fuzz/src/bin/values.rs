//! The values that people type. Whatever is accepted has to read back as it prints.
#![no_main]

use std::{
    fmt::{Debug, Display},
    str::FromStr,
};

use onceward_core::{
    AccountId, CallId, Cap, ClaimId, Currency, Decimal, KeyId, NodeId, Pattern, Per, Span, Time,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    reads_back::<AccountId>(text);
    reads_back::<CallId>(text);
    reads_back::<KeyId>(text);
    reads_back::<NodeId>(text);
    reads_back::<ClaimId>(text);
    reads_back::<Currency>(text);
    reads_back::<Per>(text);
    reads_back::<Span>(text);
    reads_back::<Time>(text);
    if let Some(pattern) = reads_back::<Pattern>(text) {
        assert!(pattern.includes(&pattern));
    }
    if let Some(amount) = reads_back::<Decimal>(text) {
        for decimals in 0..6 {
            let (Some(minor), Some(finer)) = (amount.to_minor(decimals), amount.to_minor(6)) else {
                continue;
            };
            assert_eq!(Decimal::from_minor(minor, decimals).to_minor(6), Some(finer));
        }
    }
    let (cap, at) = text.split_once('\n').unwrap_or((text, ""));
    if let Ok(cap) = serde_json::from_str::<Cap>(cap) {
        check_cap(&cap, at.parse::<u32>().unwrap_or(0));
    }
});

fn reads_back<T: FromStr + Display + Debug + PartialEq>(text: &str) -> Option<T> {
    let value: T = text.parse().ok()?;
    assert_eq!(value.to_string().parse::<T>().ok().as_ref(), Some(&value));
    Some(value)
}

fn check_cap(cap: &Cap, seconds: u32) {
    let written = serde_json::to_string(cap).unwrap();
    assert_eq!(&serde_json::from_str::<Cap>(&written).unwrap(), cap);
    let at = Time(1_767_225_600_000) + Span::seconds(seconds.into());
    if let Some((from, until)) = cap.period(at) {
        assert!(from <= at && at < until, "{at} is outside {from} to {until}");
    }
}
