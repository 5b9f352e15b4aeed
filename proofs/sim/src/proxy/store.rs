//! The shared store, whose commits can fail or lie.

use std::{
    cell::{Ref, RefCell},
    collections::BTreeMap,
    rc::Rc,
    sync::Arc,
};

use onceward_core::{
    Account, AccountId, CallId, Cap, Credential, Decimal, Digest, Direction, Key, KeyId, Limit,
    MemoryTx, Per, Policy, Secret, StoreError, Time, TxResult, machine::Failure, rule::flow::Flows,
};

use super::describe::{OPERATIONS, usd};
use crate::{
    fault::{Bug, Fault},
    history::Event,
    plan::{self, Period, Plan},
    world::World,
};

pub(super) const ACCOUNT: AccountId = AccountId(0);

pub(super) struct Store {
    world: Rc<World>,
    bug: Option<Bug>,
    tx: RefCell<MemoryTx>,
}

impl Store {
    pub(super) fn new(world: Rc<World>, bug: Option<Bug>) -> Self {
        Self { tx: RefCell::new(registry(&world.plan)), world, bug }
    }

    pub(super) fn view(&self) -> Ref<'_, MemoryTx> {
        self.tx.borrow()
    }

    /// Drops what the machine says that nothing can replay any more.
    pub(super) fn prune(&self, confirmed: Time) {
        let MemoryTx { claims, answers, requests, .. } = &mut *self.tx.borrow_mut();
        let is_kept = |id| {
            claims
                .get(&id)
                .is_some_and(|own| !own.is_settled() || own.replayable_until >= confirmed)
        };
        answers.retain(|(id, _), _| is_kept(*id));
        requests.retain(|id, _| is_kept(*id));
    }

    pub(super) fn teach(&self, flows: &mut Flows, call: CallId) {
        let mut tx = self.tx.borrow_mut();
        let row = tx.audit.get(&call).cloned();
        if let Some(Err(error)) = row.map(|row| flows.learn_from_call(&mut *tx, &row)) {
            self.world.log(Event::Broke(error.to_string()));
        }
    }

    pub(super) fn write<T>(
        &self,
        work: impl FnOnce(&mut MemoryTx) -> TxResult<T>,
    ) -> Result<T, Failure<T>> {
        let mut tx = self.tx.borrow_mut();
        let before = self.world.strikes(Fault::CommitFails).then(|| tx.clone());
        let result = match work(&mut tx) {
            Ok(result) => result,
            Err(error) => {
                self.world.log(Event::Broke(error.to_string()));
                return Err(Failure { error, in_doubt: None });
            }
        };
        let is_reported_failed = match before {
            Some(before) => {
                let undone = std::mem::replace(&mut *tx, before);
                if self.bug == Some(Bug::LeakedTotal) {
                    tx.totals = undone.totals;
                }
                self.bug != Some(Bug::LostCommit)
            }
            None => self.world.strikes(Fault::CommitSucceedsButReportsFailure),
        };
        let error = StoreError::Passing("the commit failed".into());
        if is_reported_failed { Err(Failure { error, in_doubt: Some(result) }) } else { Ok(result) }
    }
}

pub(super) fn key_id(key: usize) -> KeyId {
    KeyId(key as u128)
}

pub(super) fn credential(key: usize) -> Digest {
    Digest(key_id(key).0.to_be_bytes())
}

fn registry(plan: &Plan) -> MemoryTx {
    let caps_of = |key| plan.caps.iter().filter(|cap| cap.measure.key == key).map(cap).collect();
    let account = Account {
        id: ACCOUNT,
        name: "shop".into(),
        vendor: "model".into(),
        base_url: String::new(),
        secret: Secret::new(""),
        settings: BTreeMap::new(),
        caps: caps_of(None),
        vendor_id: None,
        vendor_idempotency: plan.vendor_idempotency,
        salt: Digest([7; 16]),
        stopped: false,
        is_followed: false,
        event_secrets: Vec::new(),
        created_at: Time::EPOCH,
    };
    let mut tx = MemoryTx::default();
    tx.accounts.insert(ACCOUNT, Arc::new(account));
    for (number, parent) in plan.parents.iter().enumerate() {
        let allow = OPERATIONS.parse().into_iter().collect();
        let key = Key {
            id: key_id(number),
            name: number.to_string(),
            account: ACCOUNT,
            parent: parent.map(key_id),
            policy: Policy { allow, caps: caps_of(Some(number)), ..Policy::default() },
            created_at: Time::EPOCH,
            expires_at: None,
            revoked_at: None,
            stopped: false,
        };
        tx.credentials.insert(credential(number), Credential { key: key.id, retires_at: None });
        tx.keys.insert(key.id, Arc::new(key));
    }
    tx
}

pub(super) fn direction(direction: plan::Direction) -> Direction {
    match direction {
        plan::Direction::In => Direction::In,
        plan::Direction::Out => Direction::Out,
    }
}

fn cap(plan::Cap { measure, most }: &plan::Cap) -> Cap {
    let money = Limit::Money(Decimal::from_minor((*most).into(), 2), usd(0).currency);
    Cap {
        limit: if measure.is_count { Limit::Count(*most) } else { money },
        per: match measure.period {
            Period::Call => Per::Call,
            Period::Hour => Per::Hour,
            Period::Day => Per::Day,
            Period::Lifetime => Per::Lifetime,
        },
        time_zone: None,
        direction: measure.direction.map(direction),
        per_counterparty: measure.per_party,
        counts: onceward_core::Counts::Strict,
    }
}
