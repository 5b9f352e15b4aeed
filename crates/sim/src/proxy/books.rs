//! Copies what the store holds into plain data, for the checker.

use onceward_core::{
    Delivery, KeyId, MemoryTx, Payment, Price, State, Time,
    ledger::{self, Holder, Meter},
};

use super::{
    Cluster,
    describe::{call_number, object_named},
    store::direction,
};
use crate::{
    history::{Books, Bucket, Claim, ClaimState, Entry, Spend},
    plan::{DAY, Direction, HOUR, Measure, Period},
};

impl Cluster {
    pub(crate) fn books(&self) -> Books {
        let tx = self.store.view();
        let total = |(meter, total): (_, &u64)| Some((self.bucket(&tx, meter)?, *total));
        Books {
            claims: tx.payments.values().filter_map(|payment| self.claim(&tx, payment)).collect(),
            entries: tx.entries.values().flatten().filter_map(|entry| self.entry(entry)).collect(),
            totals: tx.totals.iter().filter_map(total).collect(),
        }
    }

    fn claim(&self, tx: &MemoryTx, payment: &Payment) -> Option<Claim> {
        let open = tx
            .reviews
            .iter()
            .filter(|((id, _), item)| *id == payment.id && item.resolution.is_none());
        Some(Claim {
            call: call_number(payment.id),
            action: self.maker(payment.id)?.action,
            upstream_key: payment.upstream_key.clone(),
            object: payment.object.as_deref().and_then(object_named),
            state: match payment.state {
                State::InFlight { .. }
                | State::Succeeded { delivery: Delivery::Pending { .. }, .. } => ClaimState::Busy,
                State::Unknown => ClaimState::Unknown,
                State::Succeeded { .. } => ClaimState::Succeeded,
                State::Failed { .. } => ClaimState::Failed,
            },
            flags: open.map(|((_, kind), _)| kind.as_str()).collect(),
        })
    }

    fn entry(&self, entry: &ledger::Entry) -> Option<Entry> {
        let (own, call) = (&entry.reservation, self.maker(entry.reservation.payment)?);
        let Price::Known(money) = &own.cost.price else { return None };
        Some(Entry {
            subject: call_number(entry.subject),
            send: (call.number, own.send),
            is_void: entry.action == ledger::Action::Void,
            spend: Spend {
                scoped_key: key_number(own.key)?,
                clock: own.at.0,
                action: call.action,
                party: call.job.party,
                cents: money.minor,
            },
        })
    }

    /// Nothing for the monthly total that each key has for display.
    fn bucket(&self, tx: &MemoryTx, meter: &Meter) -> Option<Bucket> {
        let period = match meter.until.0 - meter.from.0 {
            HOUR => Period::Hour,
            DAY => Period::Day,
            _ if meter.until == Time::NEVER => Period::Lifetime,
            _ => return None,
        };
        let party = meter.counterparty.and_then(|digest| {
            let payment = tx.payments.values().find(|own| own.counterparties.contains(&digest))?;
            Some(self.maker(payment.id)?.job.party)
        });
        let measure = Measure {
            key: match meter.holder {
                Holder::Key(key) => key_number(key),
                Holder::Account(_) => None,
            },
            period,
            is_count: meter.currency.is_none(),
            direction: [Direction::In, Direction::Out]
                .into_iter()
                .find(|own| Some(direction(*own)) == meter.direction),
            per_party: meter.counterparty.is_some(),
        };
        Some(Bucket { measure, from: meter.from.0, party })
    }
}

fn key_number(key: KeyId) -> Option<usize> {
    key.0.try_into().ok()
}
