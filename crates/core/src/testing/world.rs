//! An account, two keys and a store in memory, on which stories are played.
//!
//! A story is a table of `wait | request | fault | outcome`. Calls are numbered from 1, and the
//! object that call 3 makes is `#3`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{START, Written, rows, runner::Outage, span, vendor::Vendor};
use crate::{
    Account, AccountId, AuditRow, Call, CallId, Caller, Claim, ClaimId, Completion, Credential,
    Digest, Invalid, Key, KeyId, Lineage, MemoryTx, NodeId, Policy, Review, ReviewKind, Secret,
    Time, Totals,
    ledger::{live, weigh},
    machine::{self, Outcome, Progress, Resolution, Step, Ticket},
    rule::flow::{Flows, Judgement},
};

pub(crate) const NODE: NodeId = NodeId(1);

pub(crate) struct World {
    pub tx: MemoryTx,
    pub vendor: Vendor,
    pub now: Time,
    pub calls: usize,
    pub outage: Option<Outage>,
    pub flows: Arc<Flows>,
}

/// Plays a story on a new world, whose keys 1 and 2 both have `policy`.
#[track_caller]
pub(crate) fn story(policy: &str, table: &str) -> World {
    let mut world = World::new(policy);
    world.play(table);
    world
}

impl World {
    /// `policy` is the inside of a JSON object, with what differs from allowing everything.
    pub(crate) fn new(policy: &str) -> Self {
        let mut tx = MemoryTx::default();
        let account = Account {
            id: AccountId(1),
            name: "shop".into(),
            vendor: "vendor".into(),
            base_url: String::new(),
            secret: Secret::new("secret"),
            settings: [].into(),
            caps: Vec::new(),
            vendor_id: None,
            vendor_idempotency: true,
            salt: Digest([7; 16]),
            stopped: false,
            is_followed: false,
            event_secrets: Vec::new(),
            created_at: START,
        };
        tx.accounts.insert(account.id, Arc::new(account));
        let mut world = Self {
            tx,
            vendor: Vendor::default(),
            now: START,
            calls: 0,
            outage: None,
            flows: Arc::default(),
        };
        world.add_key(1, None, policy);
        world.add_key(2, None, policy);
        world
    }

    pub(crate) fn policy(changes: &str) -> Policy {
        let resources = ["charges", "payment_intents", "refunds", "transfers", "messages"];
        let mut policy = json!(Policy::default());
        policy["allow"] = resources.iter().map(|resource| format!("{resource}.*")).collect();
        let changes: Value = serde_json::from_str(&format!("{{{changes}}}")).unwrap();
        policy.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        serde_json::from_value(policy).unwrap()
    }

    pub(crate) fn add_key(&mut self, number: u128, parent: Option<u128>, policy: &str) {
        let key = Key {
            id: KeyId(number),
            name: format!("k{number}"),
            account: AccountId(1),
            parent: parent.map(KeyId),
            policy: Self::policy(policy),
            created_at: START,
            expires_at: None,
            revoked_at: None,
            stopped: false,
        };
        let credential = Credential { key: key.id, retires_at: None };
        self.tx.credentials.insert(Credential::hash(&key.name), credential);
        self.tx.keys.insert(key.id, Arc::new(key));
    }

    pub(crate) fn key(&mut self, number: u128) -> &mut Key {
        Arc::make_mut(self.tx.keys.get_mut(&KeyId(number)).unwrap())
    }

    pub(crate) fn account(&mut self) -> &mut Account {
        Arc::make_mut(self.tx.accounts.get_mut(&AccountId(1)).unwrap())
    }

    pub(crate) fn claim(&self, call: u128) -> Claim {
        self.tx.claims[&ClaimId(call)].clone()
    }

    pub(crate) fn row(&self, call: u128) -> &AuditRow {
        &self.tx.audit[&CallId(call)]
    }

    /// Such as `held 1, unseen 3`.
    pub(crate) fn open_reviews(&self) -> String {
        let open = self.tx.reviews.iter().filter(|(_, review)| review.resolution.is_none());
        let mut open: Vec<_> = open
            .map(|((id, kind), item)| (item.latest.claim.map_or(id.0, |own| own.0), kind))
            .collect();
        open.sort_unstable();
        open.iter().map(|(number, kind)| format!("{kind} {number}")).collect::<Vec<_>>().join(", ")
    }

    /// The latest item of a kind.
    pub(crate) fn review(&mut self, kind: ReviewKind) -> &mut Review {
        let of_kind = self.tx.reviews.values_mut().filter(|review| review.latest.kind == kind);
        of_kind.max_by_key(|review| review.latest.at).unwrap()
    }

    /// As an operator would the latest open item of a kind.
    pub(crate) fn resolve(
        &mut self,
        kind: ReviewKind,
        resolution: Resolution,
    ) -> Result<(), Invalid> {
        let item = self.review(kind).latest.item;
        machine::resolve(&mut self.tx, item, kind, resolution, self.now).unwrap()
    }

    pub(crate) fn grant(&mut self, kind: ReviewKind) {
        let resolution =
            if kind == ReviewKind::Held { Resolution::Release } else { Resolution::Approve };
        self.resolve(kind, resolution).unwrap();
    }

    pub(crate) fn wait(&mut self, time: &str) {
        self.now = self.now + span(time);
    }

    pub(crate) fn call(&mut self, request: &str) -> Call {
        self.calls += 1;
        let written = Written::new(request, self.now, self.calls);
        let lineage = Lineage::of(&mut self.tx, written.sender());
        Call {
            id: CallId(self.calls as u128),
            node: NODE,
            arrived_at: self.now,
            caller: Caller::Holder(Credential::hash(&format!("k{}", written.sender().0))),
            declared_intent: written.get("intent").map(str::to_owned),
            run_id: None,
            description: written.description(),
            described_for: lineage.map(|lineage| lineage.needs()).unwrap_or_default(),
        }
    }

    /// A call's first step.
    pub(crate) fn admit(&mut self, call: &Call) -> Step {
        machine::admit(&mut self.tx, call, &Progress::default(), self.now).unwrap()
    }

    /// Leaves a request in flight.
    #[track_caller]
    pub(crate) fn begin(&mut self, request: &str) -> Ticket {
        let call = self.call(request);
        match self.admit(&call) {
            Step::Send(ticket) => Ticket::clone(&ticket),
            other => panic!("{request} was not sent: {other:?}"),
        }
    }

    pub(crate) fn settle(&mut self, ticket: &Ticket, outcome: &Outcome) {
        machine::settle(&mut self.tx, ticket, outcome, &Completion::default(), self.now).unwrap()
    }

    #[track_caller]
    pub(crate) fn play(&mut self, table: &str) {
        for (line, [wait, request, fault, outcome]) in rows(table) {
            self.wait(wait);
            assert_eq!(self.send(request, fault), outcome, "call {}: {line}", self.calls);
        }
        self.assert_totals_equal_a_recount();
    }

    pub(crate) fn send(&mut self, request: &str, fault: &str) -> String {
        let call = self.call(request);
        self.drive(&call, fault)
    }

    /// The flows take the call in at once.
    pub(crate) fn send_and_learn(&mut self, request: &str, fault: &str) -> String {
        let outcome = self.send(request, fault);
        let row = self.row(self.calls as u128).clone();
        Arc::make_mut(&mut self.flows).learn_from_call(&mut self.tx, &row).unwrap();
        outcome
    }

    /// As an operator would, with `remember`, on the item of the latest call.
    pub(crate) fn remember(&mut self, judgement: Judgement) {
        let likeness = self.row(self.calls as u128).likeness.clone().unwrap();
        let (first, pairing) = (self.claim(likeness.claim.0), likeness.pairing.unwrap());
        Arc::make_mut(&mut self.flows).remember(&first, &pairing, judgement).unwrap();
    }

    #[track_caller]
    pub(crate) fn assert_totals_equal_a_recount(&mut self) {
        let mut recount = Totals::new();
        for entries in self.tx.entries.clone().values() {
            for (meter, weight) in weigh(&mut self.tx, &live(entries)).unwrap() {
                *recount.entry(meter).or_default() += weight;
            }
        }
        let mut running = self.tx.totals.clone();
        running.retain(|_, total| *total > 0);
        recount.retain(|_, total| *total > 0);
        assert_eq!(running, recount);
    }
}
