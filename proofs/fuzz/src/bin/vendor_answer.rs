//! Each vendor's reading of the answer to a payment.
#![no_main]

use onceward_core::{
    Call, CallId, Caller, Description, Key, KeyId, Lineage, MemoryTx, NodeId, Policy, Time,
    machine::{self, Outcome, Progress, Step, Ticket},
};
use onceward_fuzz::{Exchange, account};
use onceward_vendors::{Presentation, Vendor};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(exchange) = Exchange::parse(data) else { return };
    for vendor in onceward_vendors::ALL {
        check(*vendor, &exchange);
    }
});

fn check(vendor: &dyn Vendor, exchange: &Exchange) -> Option<()> {
    let Exchange { request, answer } = exchange;
    let origin = "http://127.0.0.1:1";
    let mut shown = answer.clone();
    vendor
        .present(&mut shown, &Presentation { request, client_key: None, is_replay: true, origin });
    assert_eq!(shown.is_success(), answer.is_success());

    let looked_up = onceward_core::Answer { status: 200, ..answer.clone() };
    let sent = Exchange { request: request.clone(), answer: looked_up }.describe(vendor, None);
    let mut ticket = admit(sent)?;
    for sends in [1, 2] {
        ticket.claim.sends = sends;
        match vendor.outcome(&ticket, answer) {
            Outcome::Succeeded(_) => assert!(answer.is_success()),
            Outcome::Failed { .. } | Outcome::Declined { .. } => {
                assert!((400..500).contains(&answer.status), "money is released on a guess");
                let is_silent_on_the_first = matches!(answer.status, 401 | 409 | 429);
                assert!(!(ticket.is_resend() && is_silent_on_the_first));
            }
            Outcome::NeverSent => panic!("an answer came, so it was sent"),
            Outcome::Inert { .. } => assert!(ticket.is_resend()),
            Outcome::Unknown(why) => assert!(!why.is_empty()),
        }
    }
    Some(())
}

/// For a key that may do this and has no cap.
fn admit(description: Description) -> Option<Ticket> {
    let (account, now, mut tx) = (account(), Time::EPOCH, MemoryTx::default());
    let key = Key {
        id: KeyId(0),
        name: "all".into(),
        account: account.id,
        parent: None,
        policy: Policy { allow: vec![description.operation?.parse().ok()?], ..Policy::default() },
        created_at: now,
        expires_at: None,
        revoked_at: None,
        stopped: false,
    };
    tx.keys.insert(key.id, key.into());
    tx.accounts.insert(account.id, account.into());
    let call = Call {
        id: CallId(0),
        node: NodeId(0),
        arrived_at: now,
        caller: Caller::Operator(KeyId(0)),
        declared_intent: None,
        run_id: None,
        description,
        described_for: Lineage::of(&mut tx, KeyId(0)).unwrap().needs(),
    };
    match machine::admit(&mut tx, &call, &Progress::default(), now).unwrap() {
        Step::Send(ticket) => Some(Ticket::clone(&ticket)),
        _ => None,
    }
}
