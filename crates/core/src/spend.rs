//! What one payment, or one duplicate, adds to the sums that reports read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    access::Direction,
    books::{Payment, Subject},
    calls::Verdict,
    machine::SENT_ON_ITS_OWN,
    records::{AuditRow, ReviewKind, Word},
    storage::{Tx, TxResult},
    values::{AccountId, KeyId, Money, Time},
};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// Taken from customers.
    In,
    /// Left the account.
    Out,
    Replayed,
    Held,
    /// Forwarded in observe mode.
    WouldBeReplayed,
    WouldBeHeld,
}

/// What one payment or one duplicate adds to the sums. The order of its fields is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub at: Time,
    pub account: AccountId,
    /// Zero if no key asked for it.
    pub key: KeyId,
    pub run: Option<String>,
    pub counterparty: Option<String>,
    pub measure: Measure,
    pub money: Option<Money>,
}

impl Share {
    /// For a call that the rule matched by content. The vendor would itself have caught a repeated key.
    pub fn of_duplicate(call: &AuditRow) -> Option<Self> {
        let measure = match call.likeness.as_ref().map(|_| (call.verdict, call.would_be))? {
            (Verdict::Replayed, _) => Measure::Replayed,
            (Verdict::Held, _) => Measure::Held,
            // The vendor refused it, so nobody paid twice.
            (Verdict::Forwarded, _) if matches!(call.completion.status, Some(400..500)) => {
                return None;
            }
            (Verdict::Forwarded, Some(Verdict::Replayed)) => Measure::WouldBeReplayed,
            (Verdict::Forwarded, Some(Verdict::Held)) => Measure::WouldBeHeld,
            (Verdict::Forwarded | Verdict::Refused, _) => return None,
        };
        let AuditRow { at, account, key, run_id: run, counterparty, amount: money, .. } =
            call.clone();
        Some(Self { at, account: account?, key: key?, run, counterparty, measure, money })
    }

    /// Nothing unless its money moved.
    pub fn of_payment(payment: &Payment) -> Option<Self> {
        let measure = match payment.direction {
            Direction::In => Measure::In,
            Direction::Out => Measure::Out,
        };
        let Payment { at, account_id: account, key, run_id: run, payer, amount: money, .. } =
            payment.clone();
        let key = key.unwrap_or_default();
        let share = Self { at, account, key, run, counterparty: payer, measure, money };
        payment.state.has_moved().then_some(share)
    }

    /// Of the `repeats` of a subject, the first that no operator has let through.
    pub fn first_that_stayed_stopped(
        tx: &mut dyn Tx,
        subject: &Subject,
        repeats: Vec<Self>,
    ) -> TxResult<Option<Self>> {
        if repeats.is_empty() {
            return Ok(None);
        }
        let words = || subject.claims().flat_map(|claim| &claim.holds).map(|hold| hold.word);
        let is_released = words().next().is_some() && words().all(|word| word == Word::Released);
        let mut was_sent = false;
        for claim in subject.claims() {
            let item = tx.review(claim.id.into(), ReviewKind::Replayed)?;
            let resolution = item.and_then(|own| own.resolution);
            was_sent |= resolution.is_some_and(|how| how.starts_with(SENT_ON_ITS_OWN));
        }
        Ok(repeats.into_iter().find(|repeat| match repeat.measure {
            Measure::Held => !is_released,
            Measure::Replayed => !was_sent,
            Measure::In | Measure::Out | Measure::WouldBeReplayed | Measure::WouldBeHeld => false,
        }))
    }
}
