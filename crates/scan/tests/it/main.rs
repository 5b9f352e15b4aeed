//! The crate from outside: a file or an API in, a report out.

#![cfg(test)]

mod api;
mod files;
mod findings;
mod learning;
mod output;
mod payers;

use std::io::Cursor;

use onceward_scan::{
    History, Report,
    export::{self, Options},
};
use serde_json::{Value, json};

const SAMPLE: &str = include_str!("../samples/payments.csv");

fn read(file: impl AsRef<[u8]>, options: Options) -> Result<History, String> {
    export::read(Cursor::new(file), options).map_err(|error| error.0)
}

fn scan(file: impl AsRef<[u8]>) -> Value {
    json!(Report::of(&read(file, Options::default()).unwrap()))
}

/// Each as `later first verdict`.
fn pairs(list: &Value) -> Vec<String> {
    let pair = |own: &Value| {
        ["id", "duplicate_of", "verdict"].map(|name| own[name].as_str().unwrap()).join(" ")
    };
    list.as_array().unwrap().iter().map(pair).collect()
}

/// A file of one customer's payments. Each row gives its time, amount and description.
fn file<R: AsRef<str>>(rows: impl IntoIterator<Item = R>) -> String {
    let row = |(id, row): (u32, R)| format!("ch_{id},cus_1,usd,Paid,{}\n", row.as_ref());
    let rows: String = (1..).zip(rows).map(row).collect();
    format!("id,Customer ID,Currency,Status,Created date (UTC),Amount,Description\n{rows}")
}
