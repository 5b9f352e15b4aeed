//! Holds what the application heard against the sandbox's journal. The proxy has no say here.

use std::collections::{BTreeMap, HashMap};

use onceward_sandbox::Journal;

use crate::{
    finding::{Finding, Kind},
    orders::{Key, Order},
};

/// All that is known of one order.
pub(crate) struct History {
    pub order: Order,
    pub attempts: usize,
    pub acknowledgements: Vec<Acknowledgement>,
    pub was_over_cap: bool,
    /// The objects that moved money for it, with their amounts.
    pub moved: Vec<(String, i64)>,
}

pub(crate) struct Acknowledgement {
    pub object: String,
    /// The idempotency key that got the answer. Absent if a hold named the object.
    pub key: Option<u128>,
    /// What that key got once the faults had stopped.
    pub repeated: Option<String>,
}

impl History {
    pub(crate) fn of(order: Order) -> Self {
        Self { order, attempts: 0, acknowledgements: vec![], was_over_cap: false, moved: vec![] }
    }

    pub(crate) fn moved_cents(&self) -> i64 {
        self.moved.iter().map(|(_, cents)| cents).sum()
    }

    pub(crate) fn was_given_up(&self) -> bool {
        self.acknowledgements.is_empty() && !self.was_over_cap
    }
}

pub(crate) fn add_movements(histories: &mut [History], journal: &Journal) {
    let mut by_reference: HashMap<_, _> =
        histories.iter_mut().map(|own| (own.order.reference.clone(), own)).collect();
    for movement in &journal.movements {
        let reference = movement.metadata.get("order_id").unwrap_or_default();
        if let Some(history) = by_reference.get_mut(&reference) {
            let object = movement.payment_intent.as_ref().unwrap_or(&movement.id);
            history.moved.push((object.to_string(), movement.amount));
        }
    }
}

pub(crate) fn by_key(histories: &[History]) -> BTreeMap<Key, Vec<&History>> {
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    for history in histories {
        keys.entry(history.order.key).or_default().push(history);
    }
    keys
}

pub(crate) fn moved_cents(histories: &[&History]) -> i64 {
    histories.iter().map(|own| own.moved_cents()).sum()
}

pub(crate) fn findings(histories: &[History]) -> Vec<Finding> {
    let of_keys = by_key(histories).into_iter().filter_map(|(key, own)| of_key(key, &own));
    histories.iter().flat_map(of_order).chain(of_keys).collect()
}

fn of_order(history: &History) -> Vec<Finding> {
    let History { order, acknowledgements, moved, .. } = history;
    let mut found = Vec::new();
    let mut find = |kind, what: String| {
        found.push(Finding { kind, detail: format!("order {}: {what}", order.reference) });
    };
    if moved.len() > 1 {
        find(Kind::Double, format!("paid by {moved:?}"));
    }
    for Acknowledgement { object, key, repeated } in acknowledgements {
        if !moved.contains(&(object.clone(), order.cents)) {
            find(Kind::Swallowed, format!("told of {object}, and paid by {moved:?}"));
        }
        if key.is_some() && repeated.as_ref() != Some(object) {
            find(Kind::LostAcknowledgement, format!("told of {object}, and later of {repeated:?}"));
        }
    }
    found
}

fn of_key(key: Key, histories: &[&History]) -> Option<Finding> {
    let (moved, cap) = (moved_cents(histories), key.cap_cents());
    // An order that was given up may still hold room.
    let must_be_full = histories.iter().any(|own| own.was_over_cap)
        && !histories.iter().any(|own| own.was_given_up());
    let kind = match moved {
        _ if moved > cap => Kind::Overshoot,
        _ if moved < cap && must_be_full => Kind::Undershoot,
        _ => return None,
    };
    Some(Finding { kind, detail: format!("key {}: {moved} of {cap} cents moved", key.name()) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::orders::Client;

    const KEY: Key = Key { account: 0, crowd: Some(0) };

    /// One order that has taken its key's whole cap.
    fn sound() -> History {
        let (key, cents, client) = (KEY, KEY.cap_cents(), Client::Retries);
        let order =
            Order { reference: "a".into(), key, cents, customer: 0, is_intent: false, client };
        let told =
            Acknowledgement { object: "ch_1".into(), key: Some(1), repeated: Some("ch_1".into()) };
        let moved = vec![("ch_1".into(), cents)];
        History { acknowledgements: vec![told], moved, ..History::of(order) }
    }

    fn kinds(spoil: impl FnOnce(&mut History)) -> Vec<Kind> {
        let mut history = sound();
        spoil(&mut history);
        findings(&[history]).iter().map(|finding| finding.kind).collect()
    }

    #[test]
    fn each_broken_promise_is_found() {
        use Kind::*;
        assert_eq!(kinds(|_| ()), []);
        assert_eq!(kinds(|own| own.moved.push(("ch_2".into(), 1))), [Double, Overshoot]);
        assert_eq!(kinds(|own| own.moved.clear()), [Swallowed]);
        assert_eq!(kinds(|own| own.moved[0].0 = "ch_2".into()), [Swallowed]);
        for later in [None, Some("ch_2".into())] {
            assert_eq!(
                kinds(|own| own.acknowledgements[0].repeated = later),
                [LostAcknowledgement]
            );
        }
        let refused = |own: &mut History| {
            *own = History { was_over_cap: true, ..History::of(own.order.clone()) };
        };
        assert_eq!(kinds(refused), [Undershoot]);
    }
}
