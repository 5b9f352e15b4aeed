//! Who may call, what, about whom and how often.

use crate::{
    Caller, Code, Credential, Effect, KeyId, Lineage, Needs, Refusal, Request, ReviewKind, Span,
    Standing,
    testing::{START, World, answer, story},
};

const ONE_CUSTOMER: &str = r#""scope": {"customers": ["cus_A"]}"#;

#[test]
fn a_key_that_is_not_valid_gets_nothing_not_even_a_replay() {
    type Change = fn(&mut World);
    let table: [(Change, &str); 7] = [
        (|world| world.key(3).revoked_at = Some(START), "key_revoked"),
        (|world| world.key(1).revoked_at = Some(START), "key_revoked"),
        (|world| world.key(1).expires_at = Some(START), "key_expired"),
        (|world| world.key(1).expires_at = Some(START + Span(1)), "same #1"),
        (|world| world.key(1).stopped = true, "stopped"),
        (|world| world.account().stopped = true, "stopped"),
        (|world| world.tx.everything_is_stopped = true, "stopped"),
    ];
    for (change, outcome) in table {
        let mut world = World::new("");
        world.add_key(3, Some(1), "");
        world.play("| key=a&as=3 | | new");
        change(&mut world);
        world.play(&format!("| key=a&as=3 | | {outcome}"));
    }
}

#[test]
fn a_rotated_secret_lasts_for_its_grace_period() {
    let mut world = World::new("");
    let retiring = Credential { key: KeyId(1), retires_at: Some(START + Span::hours(1)) };
    world.tx.credentials.insert(Credential::hash("k1"), retiring);
    world.play("1h- | | | new \n 1ms | | | key_expired");
    for (caller, outcome) in
        [(Caller::Operator(KeyId(1)), "same #1"), (Caller::Anonymous, "invalid_key")]
    {
        let call = crate::Call { caller, ..world.call("") };
        assert_eq!(world.drive(&call, ""), outcome);
    }
}

#[test]
fn an_operation_needs_every_key_of_the_lineage_and_a_sensitive_one_its_exact_name() {
    let mut world = World::new(r#""allow": ["charges.*", "refunds.create"]"#);
    world.add_key(3, Some(1), r#""allow": ["charges.create", "refunds.create", "transfers.*"]"#);
    world.play(
        "| kind=read          | | passed
         | kind=read&as=3     | | operation_not_allowed
         | kind=transfer&as=3 | | operation_not_allowed",
    );
    for (request, outcome) in [("as=3", "operation_not_allowed"), ("kind=refund&as=3", "new")] {
        let mut call = world.call(request);
        call.description.sensitive = Some("redirects money".into());
        assert_eq!(world.drive(&call, ""), outcome);
    }
}

#[test]
fn a_child_judges_duplicates_as_its_root_does() {
    let mut world = World::new("");
    world.add_key(3, Some(1), r#""duplicates": {"mode": "observe"}"#);
    world.add_key(4, Some(3), r#""duplicates": {"mode": "observe"}"#);
    world.play("| as=4 | | new \n | as=4 | | same #1");
}

#[test]
fn scope_holds_for_reads_children_and_stored_answers() {
    let mut world = World::new("");
    world.add_key(1, None, r#""scope": {"customers": ["cus_A"], "connected_accounts": ["self"]}"#);
    world.add_key(3, Some(1), "");
    world.play(
        "| customer=b&key=a&as=2 | | new
         | customer=b&key=a      | | out_of_scope
         | customer=b&as=3       | | out_of_scope
         | kind=read&customer=   | | out_of_scope
         | account=acct_1        | | out_of_scope
         | as=3                  | | new",
    );
    assert!(world.row(4).reason.ends_with("Name or filter by one."));
}

#[test]
fn a_stored_answer_saves_a_look_up_unless_the_scope_needs_it() {
    let effects = [
        (Effect::NeedsRead(Request::new("GET", "/a")), "reads first"),
        (Effect::Missing(answer("none", Standing::Done)), "relayed"),
    ];
    for (effect, without_an_answer) in effects {
        for (policy, key, outcome) in [
            ("", "a", "same #1"),
            ("", "b", without_an_answer),
            (ONE_CUSTOMER, "a", without_an_answer),
            (r#""scope": {"destinations": []}"#, "a", without_an_answer),
        ] {
            let mut world = story(policy, "| key=a | | new");
            let mut call = world.call(&format!("key={key}"));
            call.description.effect = effect.clone();
            assert_eq!(world.drive(&call, ""), outcome, "{policy} {key}");
        }
    }
}

#[test]
fn a_call_is_described_for_what_its_policy_needs() {
    let table = [
        ("", [false, false, false]),
        (r#""caps": [{"count": 1, "per": "day"}]"#, [true, false, false]),
        (r#""caps": [{"count": 1, "per": "day", "per_counterparty": true}]"#, [true, true, true]),
        (r#""approval_above": [{"amount": "1", "currency": "usd"}]"#, [true, true, false]),
        (ONE_CUSTOMER, [false, true, false]),
        (r#""scope": {"destinations": []}"#, [false, false, true]),
        (r#""scope": {"countries": ["US"]}"#, [false, false, true]),
        (r#""scope": {"sender_domains": []}"#, [false, false, true]),
        (r#""scope": {"recipient_domains": []}"#, [false, false, true]),
    ];
    for (policy, [price, customers, destinations]) in table {
        let needs = Lineage::of(&mut World::new(policy).tx, KeyId(1)).unwrap().needs();
        assert_eq!(needs, Needs { price, customers, destinations, ..needs }, "{policy}");
    }
    let mut world = World::new(ONE_CUSTOMER);
    let mut call = crate::Call { described_for: Needs::default(), ..world.call("") };
    assert_eq!(world.drive(&call, ""), "described anew");
    call.description.effect = Effect::Refused(Refusal::new(Code::MalformedRequest, ""));
    assert_eq!(world.drive(&call, ""), "malformed_request");
}

#[test]
fn a_rate_limit_counts_each_call_once_and_childrens_calls_too() {
    let mut world = World::new(r#""rate_limit": {"count": 3, "per": "1m"}"#);
    world.add_key(3, Some(1), "");
    world.play(
        "     |                | | new
         10s  |                | | same #1
              | kind=read&as=3 | | passed
              | kind=read&as=2 | | passed
         43s- | kind=read&as=3 | | rate_limited
         1ms  | kind=read      | | passed",
    );
    assert!(world.row(5).reason.ends_with("Retry at 2026-10-07T09:42:00Z."));
}

#[test]
fn a_breaker_stops_a_key_past_its_rate_of_refusals() {
    let mut world = story(
        r#""breaker": {"refusals": 2, "per": "1h"}, "allow": ["charges.*"]"#,
        "   | kind=refund |      | operation_not_allowed
         1h | kind=refund |      | operation_not_allowed
            | key=a       |      | new
            | key=b       |      | held #3
            | customer=b  | down | unknown
            | customer=b  | down | outcome_unknown
            | kind=refund |      | operation_not_allowed
            | kind=read   |      | passed
            | kind=refund |      | operation_not_allowed
            | kind=read   |      | stopped",
    );
    let reason = &world.review(ReviewKind::Breaker).latest.reason;
    assert_eq!(reason, "the breaker stopped key `k1`: more than 2 refusals in 1h");
    world.key(1).stopped = false;
    world.play(&"| kind=refund | | operation_not_allowed \n".repeat(3));
    world.play("| kind=read | | stopped");
}

#[test]
fn a_breaker_counts_holds_and_undeclared_replays_as_duplicates() {
    story(
        r#""breaker": {"duplicates": 1, "per": "1h"}"#,
        "| key=a | | new
         | key=a | | same #1
         |       | | same #1
         | key=b | | held #1
         | key=a | | stopped",
    );
}

#[test]
fn an_approved_request_passes_once() {
    let mut world = story(
        r#""approval_above": [{"amount": "10", "currency": "usd"}]"#,
        "| customer=b               | | new
         | currency=eur&amount=1    | | approval_required
         | price=unpriceable        | | approval_required",
    );
    world.play("1s | amount=1001 | | approval_required");
    world.grant(ReviewKind::Approval);
    world.play(
        "   | amount=1002      |              | approval_required
            | amount=1001&as=2 |              | approval_required
            | amount=1001      | lose request | unknown
            | amount=1001      |              | same #8
         1s | amount=1001&intent=second |     | approval_required",
    );
}

#[test]
fn an_approved_intent_is_not_asked_about_again_unless_it_grows() {
    let policy = r#""approval_above": [{"amount": "5", "currency": "usd"}]"#;
    let mut world = story(policy, "| kind=draft | | approval_required");
    assert_eq!(world.review(ReviewKind::Approval).latest.amount, Some(crate::testing::usd(1000)));
    world.grant(ReviewKind::Approval);
    world.play(
        "| kind=draft                       | | new
         | kind=confirm&on=#2&amount=1001   | | approval_required
         | kind=confirm&on=#2&currency=eur  | | approval_required
         | kind=confirm&on=#2&as=2          | | approval_required
         | kind=confirm&on=#2               | | new
         | kind=cancel&on=#2                | | new",
    );
}
