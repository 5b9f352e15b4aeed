//! What reports count as spend, and as a duplicate. A cap counts more: all that may yet be paid.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    access::Direction,
    calls::{Kind, Price, Verdict},
    ledger,
    records::{AuditRow, Claim, Reservation, Standing, State},
    storage::{Tx, TxResult},
    values::{AccountId, KeyId, Money, Span, Time},
};

const SOONEST_LOOK: Span = Span::seconds(2);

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
    pub key: KeyId,
    pub run: Option<String>,
    pub counterparty: Option<String>,
    pub measure: Measure,
    pub money: Option<Money>,
}

/// Where a subject stands.
pub struct Spent {
    /// That of the latest call that moved its money, which states its amount, as a partial capture does.
    pub moved: Option<Reservation>,
    /// When that could next have changed with no call to show it.
    pub next_look: Option<Time>,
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

    /// `calls` made the subject and moved its money. The last that names a run or a counterparty stands.
    pub fn of_spend(account: AccountId, moved: Reservation, calls: &[AuditRow]) -> Self {
        let measure = match moved.cost.direction {
            Direction::In => Measure::In,
            Direction::Out => Measure::Out,
        };
        let money = match moved.cost.price {
            Price::Known(money) => Some(money),
            Price::Unknown(_) | Price::Unpriceable(_) => None,
        };
        let run = calls.iter().rev().find_map(|call| call.run_id.clone());
        let counterparty = calls.iter().rev().find_map(|call| call.counterparty.clone());
        Self { at: moved.at, account, key: moved.key, run, counterparty, measure, money }
    }
}

impl Spent {
    /// `first` is the subject's first claim. `was_in_doubt` says that an earlier look asked for this one.
    pub fn by(tx: &mut dyn Tx, first: &Claim, was_in_doubt: bool, now: Time) -> TxResult<Self> {
        let (mut moved, mut looks) = (None, vec![next_look(first, was_in_doubt, now)]);
        for reservation in ledger::live(&tx.entries(first.account, first.subject)?) {
            let later = (reservation.claim != first.id).then(|| tx.claim(reservation.claim));
            let later = later.transpose()?.flatten();
            let claim = later.as_ref().unwrap_or(first);
            looks.push(next_look(claim, was_in_doubt, now));
            if matches!(
                claim.standing(),
                Some(Standing::Done | Standing::AwaitingPrice | Standing::Undone)
            ) {
                moved = Some(reservation);
            }
        }
        // These only change what a later invoice asks for, and that is counted when it is paid.
        let kind = first.movement.content.as_ref().map(|content| content.kind);
        let moved =
            moved.filter(|_| !matches!(kind, Some(Kind::InvoiceItem | Kind::BalanceTransaction)));
        Ok(Self { moved, next_look: looks.into_iter().flatten().min() })
    }
}

fn next_look(claim: &Claim, was_in_doubt: bool, now: Time) -> Option<Time> {
    let age = now.since(claim.last_sent_at);
    let soon = now + Span(age.0 / 4).clamp(SOONEST_LOOK, Span::hours(1));
    match claim.state {
        State::InFlight { .. } | State::Unknown => Some(soon),
        // A payment that was written off can still turn out to have happened.
        State::Failed { .. } | State::WrittenOff => {
            (was_in_doubt && age < Span::days(1)).then_some(soon)
        }
        State::Executed { standing, .. } => {
            claim.due_at.filter(|_| standing.is_open()).map(|due| due.max(now) + SOONEST_LOOK)
        }
    }
}
