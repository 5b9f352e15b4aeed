//! Once the faults have stopped, everything is settled or flagged.
//!
//! A key's spend has to be what moved and is known to the proxy, plus what it flags as unknown.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::time::sleep;

use crate::{
    finding::{Finding, Kind},
    fleet::Fleet,
    http::text,
    judge::{self, History},
};

const SETTLES_WITHIN: Duration = Duration::from_secs(60);

/// How many payments are flagged as unknown, and the keys whose books do not balance.
pub(crate) async fn balance(fleet: &Fleet, histories: &[History]) -> Result<(usize, Vec<Finding>)> {
    let started = Instant::now();
    loop {
        let (flagged, findings) = look(fleet, histories).await?;
        if findings.is_empty() || started.elapsed() > SETTLES_WITHIN {
            return Ok((flagged, findings));
        }
        sleep(Duration::from_secs(2)).await;
    }
}

async fn look(fleet: &Fleet, histories: &[History]) -> Result<(usize, Vec<Finding>)> {
    let unknown = list(fleet, "/reviews?limit=1000&kind=unknown").await?;
    let unseen = list(fleet, "/reviews?limit=1000&kind=unseen").await?;
    let (spend, mut findings) = (list(fleet, "/spend").await?, Vec::new());
    for (key, histories) in judge::by_key(histories) {
        let row = spend.iter().find(|row| text(row, "/key_name") == key.name());
        let row = row.context("a key has no spend")?;
        let spent: i64 = text(row, "/spent").replace('.', "").parse()?;
        let own = unknown.iter().filter(|item| item.get("key") == row.get("key"));
        let flagged: i64 = own.filter_map(|item| item.pointer("/amount/minor")?.as_i64()).sum();
        let mut unnoticed = 0;
        let untold = histories.iter().filter(|own| own.acknowledgements.is_empty());
        for (object, cents) in untold.flat_map(|own| &own.moved) {
            // The proxy knows of a payment if it lists it as unseen, or has it in its audit log: an
            // answer can be lost after the proxy took it to be delivered.
            let is_known = unseen.iter().any(|item| text(item, "/object") == object)
                || !list(fleet, &format!("/calls?object={object}")).await?.is_empty();
            unnoticed += if is_known { 0 } else { *cents };
        }
        let moved = judge::moved_cents(&histories);
        if unnoticed > flagged || spent != moved - unnoticed + flagged {
            let detail = format!(
                "{} key {}: {moved} cents moved, {unnoticed} of them unnoticed; the proxy counts \
                 {spent} and flags {flagged}",
                fleet.store,
                key.name()
            );
            findings.push(Finding { kind: Kind::Unaccounted, detail });
        }
    }
    Ok((unknown.len(), findings))
}

async fn list(fleet: &Fleet, path: &str) -> Result<Vec<Value>> {
    let (mut all, mut next) = (Vec::new(), path.to_owned());
    loop {
        let page = fleet.admin(&next, None).await?;
        all.extend_from_slice(page.get("data").and_then(Value::as_array).context("not a list")?);
        match all.last().and_then(|last| last.get("cursor")) {
            Some(cursor) if page.get("has_more") == Some(&Value::Bool(true)) => {
                next = format!("{path}&before={cursor}");
            }
            _ => return Ok(all),
        }
    }
}
