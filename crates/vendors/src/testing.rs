//! What the vendors' table tests share.

use std::{
    collections::BTreeMap,
    pin::pin,
    sync::Mutex,
    task::{self, Poll, Waker},
};

use onceward_core::{
    Account, AccountId, Answer, CallId, Claim, ClaimId, Code, Description, Digest, Effect, KeyId,
    Needs, Request, Secret, State, Time,
};
use proptest::test_runner::{Config, RngSeed};

use crate::{Context, Pending, Reader, Vendor};

pub(crate) const EVERYTHING: Needs = Needs {
    price: true,
    customers: true,
    destinations: true,
    leniency: onceward_core::Leniency::Nothing,
};

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn account(secret: &str, settings: &[(&str, &str)]) -> Account {
    let settings = settings.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    Account {
        id: AccountId::new(Time::EPOCH, 1),
        name: "shop".into(),
        vendor: String::new(),
        base_url: String::new(),
        secret: Secret::new(secret),
        settings: BTreeMap::from_iter(settings),
        caps: Vec::new(),
        vendor_id: None,
        vendor_idempotency: false,
        salt: Digest([0; 16]),
        stopped: false,
        is_followed: false,
        event_secrets: Vec::new(),
        created_at: Time::EPOCH,
    }
}

/// From a line such as `POST /emails`.
pub(crate) fn request(line: &str, content_type: &str, body: impl Into<Vec<u8>>) -> Request {
    let (method, target) = line.split_once(' ').unwrap();
    let mut request = Request { body: body.into().into(), ..Request::new(method, target) };
    request.headers.set("content-type", content_type);
    request
}

/// Notes each read that passes.
pub(crate) struct Noting<'a> {
    from: &'a dyn Reader,
    reads: Mutex<Vec<Request>>,
}

impl<'a> Noting<'a> {
    pub(crate) fn new(from: &'a dyn Reader) -> Self {
        Self { from, reads: Mutex::default() }
    }

    pub(crate) fn reads(&self) -> Vec<Request> {
        self.reads.lock().unwrap().clone()
    }
}

impl Reader for Noting<'_> {
    fn read(&self, request: Request) -> Pending<'_, Option<Answer>> {
        self.reads.lock().unwrap().push(request.clone());
        self.from.read(request)
    }
}

/// With the reads that it took, none of which may be made twice.
pub(crate) fn describe(
    vendor: &dyn Vendor,
    account: &Account,
    request: &Request,
    needs: Needs,
    from: &dyn Reader,
) -> (Description, Vec<Request>) {
    let from = Noting::new(from);
    let description = ready(vendor.describe(request.clone(), &Context::new(account, needs, &from)));
    let reads = from.reads();
    assert!(reads.iter().enumerate().all(|(place, read)| !reads[..place].contains(read)));
    (description, reads)
}

pub(crate) fn refusal(description: &Description) -> Option<Code> {
    match &description.effect {
        Effect::Refused(refusal) => Some(refusal.code),
        _ => None,
    }
}

/// Sent at the start of 1970, with an unknown outcome.
pub(crate) fn claim(description: &Description) -> Claim {
    let id = ClaimId::new(Time::EPOCH, 1);
    Claim {
        id,
        account: AccountId::new(Time::EPOCH, 1),
        key: KeyId::new(Time::EPOCH, 1),
        operation: description.operation.unwrap().into(),
        namespace: String::new(),
        api_version: None,
        movement: description.movement().unwrap().clone().into(),
        counterparties: Vec::new(),
        client_key: None,
        identity: None,
        filing: None,
        upstream_key: String::new(),
        subject: id,
        object: None,
        arrived_at: Time::EPOCH,
        sent_at: Time::EPOCH,
        last_sent_at: Time::EPOCH,
        sender: CallId::new(Time::EPOCH, 1),
        sends: 1,
        state: State::Unknown,
        due_at: None,
        replayable_until: Time::EPOCH,
        history: None,
        holds: Vec::new(),
        further_tags: Vec::new(),
        is_separate: false,
        would_repeat: None,
        would_be_seen_at: None,
        has_news: false,
        declined_keys: Vec::new(),
        has_made_object: false,
        faltered_at: None,
        origin: None,
        receipt: None,
    }
}

/// A vendor that gives this answer to every read.
impl Reader for Answer {
    fn read(&self, _request: Request) -> Pending<'_, Option<Answer>> {
        Box::pin(async { Some(self.clone()) })
    }
}

pub(crate) fn ready<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut task::Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => panic!("a test's reader never waits"),
    }
}
