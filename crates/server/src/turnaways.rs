//! Calls that are turned away at the door: those with no valid key, and those past the limit on
//! calls. Anyone can send any number, so each minute a few are recorded and the rest only counted.

use std::{
    collections::HashMap,
    mem,
    sync::{Arc, Mutex},
    time::Duration,
};

use onceward_core::{AccountId, AuditRow, CallId, Code, Completion, Key, KeyId, Time, Tx, Verdict};
use onceward_host::now;
use onceward_store::Lock;
use tokio::time::sleep;

use crate::node::{Node, lock};

const PERIOD: Duration = Duration::from_secs(60);
const SAMPLES_OF_EACH: u32 = 5;
/// In one period. The calls of any further keys are counted as if they had none.
const MOST_KINDS: usize = 20;

/// Whose calls, and why they were turned away.
type Kind = (Option<(AccountId, KeyId)>, Code);

#[derive(Default)]
pub(crate) struct Turnaways(Mutex<HashMap<Kind, Tally>>);

#[derive(Clone, Copy, Default)]
struct Tally {
    samples: u32,
    others: u64,
    first_other_at: Option<Time>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Turnaway {
    /// It is to get an audit row of its own.
    Sample,
    Counted,
}

impl Turnaways {
    pub(crate) fn note(&self, key: Option<&Key>, code: Code) -> Turnaway {
        self.note_kind((key.map(|key| (key.account, key.id)), code))
    }

    fn note_kind(&self, kind: Kind) -> Turnaway {
        let mut all = lock(&self.0);
        let has_place = all.len() < MOST_KINDS || all.contains_key(&kind);
        let tally = all.entry(if has_place { kind } else { (None, kind.1) }).or_default();
        if tally.samples < SAMPLES_OF_EACH {
            tally.samples += 1;
            return Turnaway::Sample;
        }
        tally.others += 1;
        tally.first_other_at.get_or_insert_with(now);
        Turnaway::Counted
    }

    /// Ends the period, with one row for each kind that had more calls than samples.
    fn take_rows(&self) -> Vec<AuditRow> {
        let (all, at) = (mem::take(&mut *lock(&self.0)), now());
        let row = |((owner, code), tally): (Kind, Tally)| {
            let (count, since) = (tally.others, tally.first_other_at?);
            Some(AuditRow {
                id: CallId::new(at, rand::random()),
                at,
                account: owner.map(|(account, _)| account),
                key: owner.map(|(_, key)| key),
                method: "*".into(),
                path: "*".into(),
                operation: None,
                idempotency_key: None,
                upstream_key: None,
                run_id: None,
                amount: None,
                counterparty: None,
                verdict: Verdict::Refused,
                would_be: None,
                reason: format!("{count} more calls were refused as {code} since {since}"),
                claim: None,
                likeness: None,
                completion: Completion {
                    status: Some(code.status()),
                    code: Some(code),
                    ..Completion::default()
                },
            })
        };
        all.into_iter().filter_map(row).collect()
    }
}

/// Runs until the node drains, and then records the last period.
pub(crate) async fn keep_recording(node: Arc<Node>) {
    let mut is_last = false;
    while !is_last {
        is_last = node.draining.run_until_cancelled(sleep(PERIOD)).await.is_none();
        let rows = node.turnaways.take_rows();
        if rows.is_empty() {
            continue;
        }
        let counts: Vec<String> = rows.iter().map(|row| row.reason.clone()).collect();
        let put = node
            .store
            .write(Lock::Nothing, move |tx| rows.iter().try_for_each(|row| tx.put_audit_row(row)));
        if let Err(failed) = put.await {
            tracing::warn!(error = %failed.error, ?counts, "these are not in the audit log");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_period_has_a_bounded_number_of_rows_which_account_for_every_call() {
        let turnaways = Turnaways::default();
        for _period in 0..2 {
            let kinds =
                (0..10_000).map(|n| (Some((AccountId(1), KeyId(n % 100))), Code::KeyRevoked));
            let samples =
                kinds.filter(|kind| turnaways.note_kind(*kind) == Turnaway::Sample).count();
            let rows = turnaways.take_rows();
            let count = |row: &AuditRow| row.reason.split(' ').next()?.parse::<usize>().ok();
            assert_eq!((samples, rows.len()), (105, 21));
            assert_eq!(samples + rows.iter().filter_map(count).sum::<usize>(), 10_000);
        }
    }
}
