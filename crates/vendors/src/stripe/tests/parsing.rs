use onceward_core::SecurityCodes;

use super::*;

#[test]
fn what_stripe_might_read_another_way_is_refused() {
    let amounts = [
        "",
        "-1",
        "+1",
        "%2B1",
        "01",
        "1.0",
        "1e3",
        "0x10",
        "1_0",
        "%201",
        "%D9%A1",
        "1234567890123456",
    ];
    let amounts = amounts.map(|amount| format!("charges currency=usd&amount={amount}"));
    let additions = [
        "amount=2",
        "amount[]=2",
        "%61mount=2",
        "a=1;amount=2",
        "a=%",
        "a=%ff",
        "[amount]=2",
        "amount]=2",
        "a[b=2",
        "a[b]c=2",
        "+amount=2",
        "=2",
        "metadata=&metadata[a]=1",
    ];
    let additions = additions.map(|more| format!("charges amount=1&currency=usd&{more}"));
    let others = [
        "charges?amount=2 amount=1&currency=usd",
        "charges amount=1&currency=dollars",
        "charges/ amount=1&currency=usd",
        "/v1//charges",
        "customers/../charges",
        "customers/cus_A%2Fsubscriptions",
        "payment_intents amount=1&currency=usd&confirm=1",
        "invoiceitems amount=--1&currency=usd",
        "checkout/sessions line_items[][price]=a&line_items[][price]=b&line_items[][quantity]=9",
        "/v2/core/accounts []",
        "/v2/core/accounts {",
        r#"/v2/money_management/outbound_payments {"amount":{"value":9,"value":1,"currency":"usd"}}"#,
    ];
    for line in amounts.iter().chain(&additions).map(String::as_str).chain(others) {
        assert_eq!(summary(&describe(line, PRICE)), "malformed_request", "{line}");
    }
}

#[test]
fn headers_that_change_the_reading_are_refused() {
    let table = "
        content-type: application/x-www-form-urlencoded; charset=UTF-8 => in 0.01 USD as charge
        content-type: application/x-www-form-urlencoded; charset=utf-16 => malformed_request
        content-type: application/json => malformed_request
        content-type: multipart/form-data; boundary=b => malformed_request
        content-encoding: gzip => malformed_request
        x-http-method-override: DELETE => malformed_request
        stripe-account: acct_A, stripe-account: acct_B => malformed_request
        stripe-account: acct_A, stripe-context: acct_B => malformed_request
    ";
    check(table, |headers| {
        let mut request = request("charges amount=1&currency=usd");
        let pairs: Vec<_> =
            headers.split(", ").map(|header| header.split_once(": ").unwrap()).collect();
        request.headers.remove(pairs[0].0);
        let all = request.headers.iter().chain(pairs);
        request.headers = all.map(|(name, value)| (name.into(), value.into())).collect();
        summary(&SHOP.describe(&request, PRICE).0)
    });
}

#[test]
fn limits_hold_at_their_edge() {
    let many = |count: usize| (0..count).map(|n| format!("a{n}=1&")).collect::<String>();
    let deep = |depth: usize| format!("a{}=1", "[b]".repeat(depth - 1));
    let long = |bytes: usize| "a".repeat(bytes) + "=1";
    for (most, over) in
        [(many(2_000), many(2_001)), (deep(12), deep(13)), (long(1_000), long(1_001))]
    {
        let results =
            [most, over].map(|body| summary(&describe(&format!("customers {body}"), PRICE)));
        assert_eq!(results, ["write", "request_too_large"]);
    }
    let nested = format!("/v2/core/accounts {}1{}", r#"{"a":"#.repeat(13), "}".repeat(13));
    assert_eq!(summary(&describe(&nested, PRICE)), "request_too_large");
    for (length, expected) in [(255, "write"), (256, "idempotency_error")] {
        let mut keyed = request("customers");
        keyed.headers.set("idempotency-key", "é".repeat(length));
        assert_eq!(summary(&SHOP.describe(&keyed, PRICE).0), expected);
    }
}

#[test]
fn every_sdks_spelling_of_a_request_has_one_digest() {
    let digest = |body| describe(&format!("customers {body}"), PRICE).digest;
    let first = digest("name=A+B&expand[0]=x&metadata[k]=%5Bv%5D");
    assert_eq!(first, digest("metadata%5Bk%5D=[v]&expand[]=x&name=A%20B"));
    assert_ne!(first, digest("name=A+C&expand[0]=x&metadata[k]=[v]"));
}

#[test]
fn json_strings_may_hold_quotes_and_backslashes() {
    let line = r#"/v2/core/accounts {"a":"\u0022 \" \\","b":["\\\""]}"#;
    assert_eq!(summary(&describe(line, PRICE)), "write");
}

#[test]
fn a_cards_details_are_no_part_of_its_content() {
    let description = describe(
        "charges amount=1&currency=usd&card[number]=4242424242424242&card[cvc]=987",
        PRICE,
    );
    let fields = &description.movement().unwrap().content.as_ref().unwrap().fields;
    assert!(fields.iter().all(|field| field.value != "987" && !field.value.contains("42424242")));
    assert!(description.has_card_details);
    assert!(!describe("customers metadata[number]=1", PRICE).has_card_details);
}

#[test]
fn one_connected_account_has_one_history_under_either_header() {
    let table = "
        stripe-account acct_X => acct_X
        stripe-context acct_X => acct_X
        stripe-context acct_own/acct_X => acct_X
        stripe-context acct_other/acct_X => acct_other/acct_X
        stripe-context acct_own =>
    ";
    check(table, |case| {
        let (mut asked, (name, value)) =
            (request("charges amount=1&currency=usd"), case.split_once(' ').unwrap());
        asked.headers.set(name, value);
        SHOP.describe(&asked, NOTHING).0.history
    });
}

#[test]
fn a_security_code_is_found_wherever_it_stands_and_is_no_part_of_the_digest() {
    let codes = |line| match describe(line, NOTHING) {
        Description { security_codes: SecurityCodes::At(places), request, .. } => {
            Some(places.into_iter().map(|place| request.body.slice(place)).collect::<Vec<_>>())
        }
        _ => None,
    };
    assert_eq!(
        codes("charges card%5Bcvc%5D=123&amount=1&currency=usd&metadata[cvc]=x"),
        Some(vec!["123".into()])
    );
    assert_eq!(codes("tokens?card[cvc]=123"), None);
    assert_eq!(
        describe("tokens card[cvc]=123", NOTHING).digest,
        describe("tokens card[cvc]=456", NOTHING).digest
    );
}
