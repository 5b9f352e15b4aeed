//! One account, one key with a cap of a dollar, and payments that are made by the real decisions.

use onceward_core::{
    Account, AccountId, Answer, Call, CallId, Caller, ClientKey, Code, Completion, Content, Cost,
    Counterparty, Credential, Description, Digest, Direction, Effect, Headers, Holder, Key, KeyId,
    Kind, MemoryTx, Meter, Money, Movement, Needs, NodeId, Policy, Price, Refusal, Request, Secret,
    Standing, StoreError, Time, Tx, TxResult,
    machine::{self, Outcome, Progress, Step, Success, Ticket},
};

pub(super) const ACCOUNT: AccountId = AccountId(1);
pub(super) const KEY: KeyId = KeyId(2);
pub(super) const SCOPED_KEY: &str = "vault_key_of_the_contract";
pub(super) const START: Time = Time(1_800_000_000_000);
const OPERATION: &str = "charges.create";

pub(super) fn account() -> Account {
    Account {
        id: ACCOUNT,
        name: "shop".into(),
        vendor: "stripe".into(),
        base_url: "http://127.0.0.1".into(),
        secret: Secret::new("sk_test_of_the_contract"),
        settings: [].into(),
        vendor_id: None,
        is_followed: false,
        event_secrets: Vec::new(),
        vendor_idempotency: true,
        salt: Digest([7; 16]),
        caps: Vec::new(),
        stopped: false,
        created_at: START,
    }
}

pub(super) fn key() -> Key {
    let caps =
        serde_json::from_str(r#"[{"amount": "1.00", "currency": "usd", "per": "lifetime"}]"#);
    let allow = vec![OPERATION.parse().unwrap()];
    Key {
        id: KEY,
        name: "billing".into(),
        account: ACCOUNT,
        parent: None,
        policy: Policy { allow, caps: caps.unwrap(), ..Policy::default() },
        created_at: START,
        expires_at: None,
        revoked_at: None,
        stopped: false,
    }
}

/// It has the account and the key.
pub(super) fn in_memory() -> MemoryTx {
    let mut tx = MemoryTx::default();
    tx.accounts.insert(ACCOUNT, account().into());
    tx.keys.insert(KEY, key().into());
    tx.credentials.insert(Credential::hash(SCOPED_KEY), Credential { key: KEY, retires_at: None });
    tx
}

/// That of the key's cap.
pub(super) fn meter() -> Meter {
    Meter::of_cap(Holder::Key(KEY), &key().policy.caps[0], START).unwrap()
}

pub(super) fn digest(number: u8) -> Digest {
    Digest([number; 16])
}

pub(super) fn request(body: &'static [u8]) -> Request {
    let (method, target) = ("POST".into(), "/v1/charges".into());
    Request { method, target, headers: Headers::default(), body: body.into(), large_body: None }
}

pub(super) fn answer(body: &'static [u8]) -> Answer {
    Answer {
        status: 200,
        headers: Headers::from_iter([("a".into(), "b".into())]),
        body: body.into(),
    }
}

/// A charge at [`START`], with a customer and an idempotency key of its own.
pub(super) fn charge(number: u16, cents: u64) -> Call {
    let money = Money { minor: cents, currency: "usd".parse().unwrap(), decimals: 2 };
    let content = Content {
        known_by: Vec::new(),
        kind: Kind::Charge,
        counterparty: Counterparty::Customer(format!("cus_{number}")),
        amount: Some(money.clone()),
        fields: Vec::new(),
        confirms: None,
    };
    let cost = Some(Cost { price: Price::Known(money), count: Some(1), direction: Direction::In });
    let movement =
        Movement { cost, content: Some(content), is_immediate: true, ..Movement::default() };
    Call {
        id: CallId::new(START, u128::from(number) << 64),
        node: NodeId(3),
        arrived_at: START,
        caller: Caller::Holder(Credential::hash(SCOPED_KEY)),
        declared_intent: None,
        run_id: None,
        described_for: Needs { price: true, ..Needs::default() },
        description: Description {
            operation: Some(OPERATION),
            client_key: Some(ClientKey { text: format!("key {number}"), generated: false }),
            effect: Effect::Moves(movement.into()),
            ..Description::refused(request(b"form"), Refusal::new(Code::Stopped, ""))
        },
    }
}

/// Nothing if the cap has no room for it.
pub(super) fn claim(tx: &mut dyn Tx, number: u16, cents: u64) -> TxResult<Option<Ticket>> {
    Ok(match machine::admit(tx, &charge(number, cents), &Progress::default(), START)? {
        Step::Send(ticket) => Some(Ticket::clone(&ticket)),
        Step::Refuse(Refusal { code: Code::SpendCapExceeded, .. }) => None,
        other => return Err(StoreError::Lasting(format!("{other:?}"))),
    })
}

pub(super) fn success(ticket: &Ticket) -> Outcome {
    Outcome::Succeeded(Success {
        answer: Some(answer(b"paid")),
        object: Some(format!("ch_{}", ticket.claim.id)),
        standing: Standing::Done,
        actual: None,
        receipt: None,
        was_replayed: false,
    })
}

pub(super) fn settle(tx: &mut dyn Tx, ticket: &Ticket, outcome: &Outcome) -> TxResult<()> {
    machine::settle(tx, ticket, outcome, &Completion::default(), START)
}
