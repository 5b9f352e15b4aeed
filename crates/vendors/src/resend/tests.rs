use onceward_core::{Needs, Party};
use proptest::prelude::*;

use super::*;
use crate::{
    form::JSON,
    route::json_answer,
    testing::{self, EVERYTHING, ready, refusal},
};

const SEND: &str = "POST /emails";
const BATCH: &str = "POST /emails/batch";
const ID: &str = "4ef9a417-02e9-4d39-ad75-9611e0fcc33c";

fn described_with(line: &str, body: &str, needs: Needs, read: &Value) -> Description {
    let request = testing::request(&line.replace('~', ID), JSON, body);
    let account = testing::account("re_secret", &[]);
    testing::describe(&Resend, &account, &request, needs, &json_answer(200, read)).0
}

fn described(line: &str, body: &str) -> Description {
    described_with(line, body, Needs::default(), &Value::Null)
}

/// An e-mail with these fields as well.
fn email(extra: &str) -> String {
    format!(r#"{{"from":"Shop <a@shop.test>","to":"b@x.test"{extra}}}"#)
}

fn ids(description: &Description) -> Vec<&str> {
    description.parties.iter().map(|party| party.id().unwrap_or("anyone")).collect()
}

#[test]
fn every_recipient_counts() {
    let copies =
        email(r#","cc":["C <c@x.test>","b@x.test"],"bcc":"D@Y.test","reply_to":"e@z.test""#);
    let table = [
        (SEND, email(r#","cc":null,"bcc":"""#), Some(1)),
        ("POST //emails", copies.clone(), Some(4)),
        (SEND, email(r#","b\u0063c":"d@y.test""#), Some(2)),
        (BATCH, format!("[{copies},{}]", email("")), Some(5)),
        ("POST /broadcasts/~/send", String::new(), None),
        ("POST /broadcasts", r#"{"send":"true"}"#.into(), None),
    ];
    for (line, body, count) in table {
        let description = described(line, &body);
        assert_eq!(description.movement().unwrap().cost.as_ref().unwrap().count, count, "{body}");
        assert_eq!(description.operation == Some("broadcasts.send"), count.is_none());
    }
    let parties = ["c@x.test", "b@x.test", "d@y.test", "a@shop.test"];
    assert_eq!(ids(&described(SEND, &copies))[1..], parties);
    assert!(described("POST /broadcasts", r#"{"send":false}"#).movement().is_none());
}

#[test]
fn a_string_names_one_address_or_is_refused() {
    let plain = [
        "j@x.test",
        " J@X.test ",
        "<j@x.test>",
        "\"Doe, Jane\" <j@x.test>",
        "Jane @ Acme <j@x.test>",
        "Zoë<j@x.test>",
    ];
    for written in plain {
        assert_eq!(address::all(&json!(written)), Some(vec!["j@x.test".into()]), "{written}");
    }
    let unclear = [
        "e@y.test,j@x.test",
        "e@y.test j@x.test",
        "e@y.test, J <j@x.test>",
        "<e@y.test> <j@x.test>",
        "\"e@y.test\"@x.test",
        "group:e@y.test;",
        "e@y.test(j@x.test)",
        "=?utf-8?q?e=40y.test?=@x.test",
        "J\r\nBcc: e <j@x.test>",
        "nobody",
    ];
    for written in unclear {
        assert_eq!(address::all(&json!([written])), None, "{written}");
    }
}

#[test]
fn what_resend_might_read_differently_is_refused() {
    let many = json!(vec!["c@x.test"; 150]);
    let table = [
        (SEND, email(r#","to":"e@y.test""#), Code::MalformedRequest),
        (SEND, email(r#","BCC":"e@y.test""#), Code::MalformedRequest),
        (SEND, email(r#","bcc":[{"email":"e@y.test"}]"#), Code::MalformedRequest),
        (SEND, email(r#","headers":{"Bcc":"e@y.test"}"#), Code::MalformedRequest),
        (SEND, email(r#","headers":{"X":"1\r\nBcc: e@y.test"}"#), Code::MalformedRequest),
        (SEND, email(&format!(r#","cc":{many}"#)), Code::MalformedRequest),
        (SEND, email("") + &email(""), Code::MalformedRequest),
        (SEND, format!("[{}]", email("")), Code::MalformedRequest),
        (SEND, "{}".into(), Code::MalformedRequest),
        (BATCH, format!("[{}]", vec![email(""); 101].join(",")), Code::MalformedRequest),
        ("POST /emails?to=e@y.test", email(""), Code::MalformedRequest),
        (SEND, email(&format!(r#","subject":"{}""#, "a".repeat(1 << 20))), Code::RequestTooLarge),
        (SEND, email(&format!(r#","attachments":{}"#, "[".repeat(2 << 20))), Code::RequestTooLarge),
        (SEND, email(&format!(r#","{}":1"#, "a".repeat(5_000))), Code::RequestTooLarge),
    ];
    for (line, body, code) in table {
        assert_eq!(refusal(&described(line, &body)), Some(code), "{line} {body:.120}");
    }
    for unknown in ["POST /emails/", "GET /emails/receiving"] {
        assert_eq!(described(unknown, &email("")).operation, None, "{unknown}");
    }
}

#[test]
fn one_email_is_the_same_in_any_spelling_and_differs_by_any_byte() {
    let content = |body: &str| described(SEND, body).movement().unwrap().content.clone();
    let respelled =
        r#"{ "html": "\u00e9", "cc": null, "to": ["b@x.test"], "from": "Shop <a@shop.test>" }"#;
    assert_eq!(content(&email(r#","html":"é""#)), content(respelled));
    assert_ne!(content(&email(r#","html":"e""#)), content(respelled));
    let attached = |first: &str, last: &str| {
        let filler = "A".repeat(200_000);
        content(&email(&format!(r#","attachments":[{{"content":"{first}{filler}{last}"}}]"#)))
    };
    assert_eq!(attached("A", "A"), attached("A", "A"));
    assert_ne!(attached("A", "A"), attached("B", "A"));
    assert_ne!(attached("A", "A"), attached("A", "B"));
}

#[test]
fn parties_that_the_request_does_not_show_are_read_or_unbounded() {
    let shown = json!({"from": "Shop <a@shop.test>", "to": ["b@x.test"], "cc": null});
    let by_id = |read| described_with("POST /emails/~/cancel", "", EVERYTHING, read);
    assert_eq!(ids(&by_id(&shown)), ["b@x.test", "a@shop.test"]);
    assert_eq!(ids(&by_id(&json!({"name": "not_found"}))), ["anyone", "anyone"]);
    assert_eq!(ids(&described("GET /emails", "")), ["anyone", "anyone"]);
    let templated = described(SEND, r#"{"to":"b@x.test","template":{"id":"t"}}"#);
    assert_eq!(templated.parties[1], Party::Unbounded(PartyKind::Sender));
}

#[test]
fn only_a_refusal_of_the_first_send_is_a_failure() {
    let table = [
        (false, 422, "validation_error", true),
        (false, 429, "daily_quota_exceeded", true),
        (false, 409, "concurrent_idempotent_requests", false),
        (false, 500, "application_error", false),
        (true, 429, "rate_limit_exceeded", false),
        (true, 409, "invalid_idempotent_request", false),
    ];
    for (is_resend, status, name, has_failed) in table {
        let outcome = outcome(is_resend, &json_answer(status, &json!({"name": name})));
        assert_eq!(matches!(outcome, Outcome::Failed { .. }), has_failed, "{name}");
        assert_eq!(matches!(outcome, Outcome::Unknown(_)), !has_failed, "{name}");
    }
}

#[test]
fn an_operator_can_name_only_an_email_to_the_same_recipient() {
    let claim = testing::claim(&described(SEND, &email("")));
    for (to, is_taken) in [("b@x.test", true), ("c@x.test", false)] {
        let shown = json_answer(200, &json!({"to": [to]}));
        assert_eq!(ready(Resend.fetch(&claim, ID, &shown)).is_ok(), is_taken);
    }
}

#[test]
fn a_user_agent_is_always_sent() {
    let mut request = Request::new("GET", "/domains");
    Resend.authorise(&mut request, &testing::account("re_secret", &[]), None);
    assert_eq!(request.headers.get("user-agent"), Some("onceward"));
}

proptest! {
    #![proptest_config(testing::seeded())]

    #[test]
    fn no_body_panics_and_whatever_passes_is_json(
        extra in r#"(,"(cc|html|headers|attachments|\PC{0,3})":("[a-c@.<>, ]{0,9}"|null|[\[\]{}"1,:]{1,5})){0,3}"#,
    ) {
        let body = email(&extra);
        if refusal(&described(SEND, &body)).is_none() {
            prop_assert!(serde_json::from_str::<Value>(&body).is_ok());
        }
    }

    #[test]
    fn an_address_that_passes_has_one_at_sign(written in "[a@.<>,\" ]{0,12}|\\PC{0,20}") {
        for address in address::all(&json!(written)).into_iter().flatten() {
            prop_assert_eq!(address.matches('@').count(), 1);
        }
    }
}
