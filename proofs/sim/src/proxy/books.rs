//! Copies what the store holds into plain data, for the checker.

use onceward_core::{
    Claim, Delivery, Holder, KeyId, MemoryTx, Meter, Price, ReviewKind, State, Time,
};

use super::{
    Cluster,
    describe::{call_number, object_named},
    store::direction,
};
use crate::{
    history::{Booked, Books, Bucket, ClaimState, Entry, Spend},
    plan::{DAY, Direction, HOUR, Measure, Period},
};

impl Cluster {
    pub(crate) fn books(&self) -> Books {
        let tx = self.store.view();
        let total = |(meter, total): (_, &u64)| Some((self.bucket(&tx, meter)?, *total));
        Books {
            claims: tx.claims.values().filter_map(|claim| self.claim(&tx, claim)).collect(),
            entries: tx.entries.values().flatten().filter_map(|entry| self.entry(entry)).collect(),
            totals: tx.totals.iter().filter_map(total).collect(),
        }
    }

    fn claim(&self, tx: &MemoryTx, claim: &Claim) -> Option<Booked> {
        let open = tx.reviews.iter().filter(|(_, item)| {
            item.latest.claim == Some(claim.id)
                && (item.resolution.is_none() || item.latest.kind != ReviewKind::Unknown)
        });
        Some(Booked {
            call: call_number(claim.id),
            action: self.maker(claim.id)?.action,

            object: claim.object.as_deref().and_then(object_named),
            state: match claim.state {
                State::InFlight { .. }
                | State::Executed { delivery: Delivery::Pending { .. }, .. } => ClaimState::Busy,
                State::Unknown => ClaimState::Unknown,
                State::Executed { .. } => ClaimState::Succeeded,
                State::Failed { .. } | State::WrittenOff => ClaimState::Failed,
            },
            flags: open.map(|((_, kind), _)| kind.as_str()).collect(),
        })
    }

    fn entry(&self, entry: &onceward_core::Entry) -> Option<Entry> {
        let (own, call) = (&entry.reservation, self.maker(entry.reservation.claim)?);
        let Price::Known(money) = &own.cost.price else { return None };
        Some(Entry {
            subject: call_number(entry.subject),
            send: (call.number, own.send),
            is_void: entry.action == onceward_core::Action::Void,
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
            let claim = tx.claims.values().find(|own| own.counterparties.contains(&digest))?;
            Some(self.maker(claim.id)?.job.party)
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
