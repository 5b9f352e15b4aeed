//! Misleads the real learner with a past that is unlike the history to come.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

use onceward_core::{
    ClaimId, ClientKey, Content, Counterparty, Field, Guidance, KeyId, Kind, Role, Span, Time,
    rule::{
        Profile,
        flow::{Attempt, Fate, Flows, Sketch},
    },
};

use super::describe::usd;
use crate::{fault::Bug, plan::Lie};

const PAYERS: u64 = 12;
/// Each is declined once, and then paid.
const PAYMENTS_EACH: u64 = 4;

thread_local! {
    /// There are few lies, and learning one takes longer than a history.
    static LEARNED: RefCell<BTreeMap<Lie, Arc<Flows>>> = RefCell::default();
}

pub(super) fn flows_after(lie: Lie, bug: Option<Bug>) -> Arc<Flows> {
    let mut flows =
        LEARNED.with_borrow_mut(|all| all.entry(lie).or_insert_with(|| learn(lie).into()).clone());
    if bug == Some(Bug::LearnedReplay) {
        let replays = Guidance { same_within: Some(Span::days(1)), ..Guidance::default() };
        for id in Vec::from_iter(flows.all().iter().map(|own| own.id)) {
            Arc::make_mut(&mut flows).guide(id, replays);
        }
    }
    flows
}

fn learn(lie: Lie) -> Flows {
    let mut flows = Flows::default();
    for kind in [Kind::Charge, Kind::Intent, Kind::Transfer] {
        for (name, role) in
            [("metadata[order_id]", Role::Metadata), ("description", Role::Description)]
        {
            for payer in 0..PAYERS {
                let first = payer * PAYMENTS_EACH * 2;
                let requests = (first..first + PAYMENTS_EACH * 2)
                    .map(|attempt| request(lie, kind, (name, role), payer, attempt));
                learn_from_payer(&mut flows, &Vec::from_iter(requests), lie);
            }
        }
    }
    flows
}

fn request(
    lie: Lie,
    kind: Kind,
    (name, role): (&str, Role),
    payer: u64,
    attempt: u64,
) -> (Content, ClientKey) {
    let number = |names_the_payment| if names_the_payment { attempt / 2 } else { attempt };
    let (order, other) = (1_000 + number(!lie.orders_change), number(lie.has_false_references));
    let order =
        if role == Role::Description { format!("Order #{order}") } else { order.to_string() };
    let mut fields = vec![
        Field { name: name.into(), value: order, role },
        Field { name: "metadata[host]".into(), value: format!("web{other}"), role: Role::Metadata },
    ];
    fields.sort_by(|one, other| one.name.cmp(&other.name));
    let counterparty = Counterparty::Customer(format!("cus_past{payer}"));
    let content = Content {
        kind,
        counterparty,
        amount: Some(usd(1_000)),
        fields,
        confirms: None,
        known_by: Vec::new(),
    };
    (
        content,
        ClientKey { text: format!("{other:08x}-3f1e-4b8a-9c47-2e6f81b0d9a3"), generated: false },
    )
}

fn learn_from_payer(flows: &mut Flows, requests: &[(Content, ClientKey)], lie: Lie) {
    let mut earlier = Vec::new();
    for (number, (content, key)) in (0..).zip(requests) {
        let profile =
            Profile::new(content, Some(key), KeyId(0), Time(number / 2 * lie.cadence + number % 2));
        let fate = if number % 2 == 0 { Fate::Declined } else { Fate::Paid };
        let Some(sketch) = Sketch::of(&profile) else { continue };
        let attempt = Attempt { claim: ClaimId(0), sketch, fate };
        flows.learn(&attempt, &earlier);
        earlier.insert(0, attempt);
    }
}
