//! What a key lets pass that cannot be checked, and the alerts for what it does not.

use crate::{
    Code, Effect, KeyId, Lineage, Needs, Party, PartyKind, Refusal, Verdict,
    testing::{World, check, story},
};

/// Spells out the words `observe`, `all`, `strict` and `paid`.
fn world(words: &str) -> World {
    let cap = |counts: &str| {
        format!(
            r#""caps": [{{"amount": "9", "currency": "usd", "per": "day", "counts": "{counts}"}}]"#
        )
    };
    let member = |word: &str| match word.trim() {
        "observe" => r#""duplicates": {"mode": "observe"}"#.to_owned(),
        "all" => r#""allow": ["*"]"#.to_owned(),
        "named" => r#""allow": ["POST /charge"]"#.to_owned(),
        "scope" => r#""scope": {"customers": ["cus_A"]}"#.to_owned(),
        "approval" => r#""approval_above": [{"amount": "9", "currency": "usd"}]"#.to_owned(),
        counts => cap(counts),
    };
    World::new(&Vec::from_iter(words.split_whitespace().map(member)).join(","))
}

#[test]
fn a_key_is_as_lenient_as_its_owners_limits_let_it_be() {
    let table = "
        observe all          | Meaning
        observe all paid     | Meaning
        observe              | LookUps
        observe all scope    | Price
        all paid             | Price
        observe all strict   | Nothing
        observe all approval | Nothing";
    check(table, |[words, _]| {
        format!("{:?}", Lineage::of(&mut world(words).tx, KeyId(1)).unwrap().needs().leniency)
    });
}

#[test]
fn an_unknown_endpoint_passes_where_it_is_allowed_and_no_limit_has_to_see_it() {
    let table = "
        observe        | operation_not_allowed
        all            | passed
        all paid       | passed
        all strict     | operation_not_allowed
        named strict   | passed
        named approval | operation_not_allowed
        named scope    | out_of_scope";
    check(table, |[words, _]| {
        let mut world = world(words);
        let mut call = world.call("");
        let unknown = &mut call.description;
        (unknown.operation, unknown.effect) = (None, Effect::Write { target: None });
        unknown.parties = vec![Party::Unbounded(PartyKind::Customer)];
        let outcome = world.drive(&call, "");
        assert_eq!(world.row(1).operation.as_deref(), Some("POST /charge"));
        outcome
    });
}

#[test]
fn what_cannot_be_understood_passes_an_open_observing_key_if_it_arrived_whole() {
    let table = "
        observe all        | whole | passed
        observe all        | cut   | malformed_request
        observe            | whole | malformed_request
        all                | whole | malformed_request
        observe all strict | whole | malformed_request";
    check(table, |[words, arrival, _]| {
        let mut world = world(words);
        let mut call = world.call("");
        call.description.effect = Effect::Refused(Refusal::new(Code::MalformedRequest, "Odd."));
        if arrival == "cut" {
            call.described_for = Needs::default();
        }
        let outcome = world.drive(&call, "");
        assert_eq!(world.row(1).would_be, (outcome == "passed").then_some(Verdict::Refused));
        outcome
    });
}

#[test]
fn an_observing_key_is_refused_a_currency_only_by_a_strict_cap() {
    assert_eq!(world("observe paid").send("currency=eur", ""), "new");
    assert_eq!(world("observe strict").send("currency=eur", ""), "currency_not_allowed");
}

#[test]
fn the_first_refusal_of_each_operation_and_currency_raises_an_alert() {
    let world = story(
        r#""allow": ["charges.*"], "caps": [{"amount": "99", "currency": "usd", "per": "day"}]"#,
        "| kind=refund        | | operation_not_allowed
         | kind=refund&on=#9  | | operation_not_allowed
         | kind=transfer      | | operation_not_allowed
         | currency=eur       | | currency_not_allowed
         | currency=eur&[a]=1 | | currency_not_allowed",
    );
    let opening =
        |text: &str| text.split(". ").next().unwrap().replace("The key `k1` was refused ", "");
    let mut told = Vec::from_iter(world.tx.alerts.values().map(|alert| opening(&alert.text)));
    told.sort();
    assert_eq!(told, ["a payment in EUR", "refunds.create", "transfers.create"]);
}
