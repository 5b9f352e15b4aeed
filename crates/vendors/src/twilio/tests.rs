use onceward_core::{Code, Needs, Party, Price, Standing, machine::Conclusion};
use proptest::prelude::*;

use super::*;
use crate::{
    form::FORM,
    route::json_answer,
    testing::{self, EVERYTHING, ready, refusal},
};

const SID: &str = "AC0123456789abcdef0123456789abcdef";
const TOKEN: &str = "0123456789abcdef0123456789abcdef";
const SEND: &str = "POST ~/Messages.json";
const DIAL: &str = "POST ~/Calls.json";
const TEXT: &str = "To=%2B14155552671&From=%2B15005550006&Body=Hi";
const CALL: &str = "To=%2B14155552671&From=%2B15005550006&Url=https://a.test";

fn account() -> Account {
    testing::account(TOKEN, &[(ACCOUNT_SID, SID)])
}

fn request(line: &str, body: &str) -> Request {
    testing::request(&line.replace('~', &format!("{ACCOUNTS}{SID}")), FORM, body)
}

fn described_with(line: &str, body: &str, needs: Needs, read: Value) -> (Description, Vec<String>) {
    let (description, reads) = testing::describe(
        &Twilio,
        &account(),
        &request(line, body),
        needs,
        &json_answer(200, &read),
    );
    (description, reads.into_iter().map(|read| read.target).collect())
}

/// Under a cap, at 0.02 a segment or 0.014 a minute.
fn described(line: &str, body: &str) -> Description {
    let carrier = |price| json!({"prices": [{"current_price": "0.001"}, {"current_price": price}]});
    let list = if line == DIAL {
        json!({"price_unit": "USD", "outbound_call_prices": [{"current_price": 0.014}]})
    } else {
        json!({"price_unit": "usd", "outbound_sms_prices": [carrier("0.02"), carrier("0.005")]})
    };
    described_with(line, body, EVERYTHING, list).0
}

fn price(description: &Description) -> Price {
    description.movement().unwrap().cost.clone().unwrap().price
}

#[test]
fn the_worst_case_is_reserved() {
    let long = |text: &str, times| format!("{TEXT}{}", text.repeat(times));
    let table = [
        (SEND, TEXT.to_owned(), "0.03000 USD"),
        (SEND, format!("{TEXT}&MaxPrice=0.001&SendAsMms=false"), "0.03000 USD"),
        (SEND, long("a", 159), "0.06000 USD"),
        // Toll-free segments are shorter.
        (SEND, long("a", 304), "0.09000 USD"),
        (SEND, long("%D0%B6", 69), "0.06000 USD"),
        (SEND, long("%E2%80%A6", 68) + "&SmartEncoded=true", "0.06000 USD"),
        (DIAL, CALL.to_owned(), "3.36000 USD"),
        (DIAL, format!("{CALL}&TimeLimit=61"), "0.02800 USD"),
    ];
    for (line, body, reserved) in table {
        let money = described(line, &body).movement().unwrap().money().unwrap().to_string();
        assert_eq!(money, reserved, "{body}");
    }
}

#[test]
fn what_the_price_list_does_not_cover_has_no_price() {
    let extras = [
        "MediaUrl=a&MediaUrl=b",
        "SendAsMms=true",
        "ContentSid=HX1",
        "ShortenUrls=true",
        "FallbackFrom=1",
        "NewThing=1",
    ];
    let messages = extras.map(|extra| (SEND, format!("{TEXT}&{extra}")));
    let calls =
        ["Record=true", "MachineDetection=Enable", "AsyncAmd=true", "TimeLimit=0", "TimeLimit=1h"]
            .map(|extra| (DIAL, format!("{CALL}&{extra}")));
    let addresses = [
        "To=whatsapp:%2B14155552671",
        "To=%2B14155552671&From=rcs:shop",
        "To=4155552671",
        "To=%2B870773111632",
    ];
    let addressed = addresses.map(|own| (SEND, format!("{own}&Body=Hi")));
    for (line, body) in [&messages[..], &calls, &addressed].concat() {
        assert!(matches!(price(&described(line, &body)), Price::Unknown(_)), "{body}");
    }
    for list in [
        json!({}),
        json!({"price_unit": "usd", "outbound_sms_prices": [{"prices": [{"current_price": null}]}]}),
    ] {
        assert!(matches!(
            price(&described_with(SEND, TEXT, EVERYTHING, list).0),
            Price::Unknown(_)
        ));
    }
}

#[test]
fn a_price_is_read_only_under_a_cap() {
    let table = [
        (SEND, TEXT, EVERYTHING, vec!["/v1/Messaging/Countries/US"]),
        (SEND, TEXT, Needs::default(), vec![]),
        (DIAL, CALL, EVERYTHING, vec!["/v2/Voice/Numbers/%2B14155552671"]),
        (DIAL, CALL, Needs::default(), vec![]),
    ];
    for (line, body, needs, expected) in table {
        assert_eq!(described_with(line, body, needs, json!({})).1, expected);
    }
}

#[test]
fn a_request_goes_to_twilio_as_it_was_written() {
    let too_long = format!("{TEXT}{}", "a".repeat(1_599));
    let table = [
        (DIAL, CALL),
        (DIAL, "To=%2B14155552671&TimeLimit=0"),
        // The numbering library would add a 9 and drop the 15, and drop the 0.
        (SEND, "To=whatsapp:%2B54111523456789&Body=Hi"),
        (SEND, "To=%2B44+(0)20+7946+0958&Body=a%20b"),
        (SEND, &too_long),
        ("GET ~/Messages.json?To=%2B4402079460958&DateSent%3E=2026-01-01", ""),
    ];
    for ((line, body), needs) in
        table.iter().flat_map(|row| [(row, EVERYTHING), (row, Needs::default())])
    {
        let (description, given) =
            (described_with(line, body, needs, json!({})).0, request(line, body));
        assert_eq!(refusal(&description), None, "{body:.80}");
        let sent = description.request;
        assert_eq!((sent.target, sent.body), (given.target, given.body));
    }
}

#[test]
fn only_a_cap_keeps_a_call_from_being_given_longer() {
    let lengthen =
        |needs| described_with("POST ~/Calls/CA1.json", "TimeLimit=14400", needs, json!({})).0;
    assert_eq!(refusal(&lengthen(Needs::default())), None);
    assert_eq!(refusal(&lengthen(EVERYTHING)), Some(Code::OperationNotAllowed));
}

#[test]
fn a_call_that_never_connected_gives_its_room_back() {
    let actual = |line, body, status| {
        let claim = testing::claim(&described(line, body));
        match records::outcome(&claim, &json_answer(201, &json!({"status": status}))) {
            Outcome::Succeeded(success) => success.actual.map(|money| money.minor),
            other => panic!("{other:?}"),
        }
    };
    for status in ["busy", "no-answer", "failed", "canceled"] {
        assert_eq!(actual(DIAL, CALL, status), Some(0), "{status}");
    }
    // Twilio has yet to state these prices. It charges a fee for a message that failed.
    assert_eq!([actual(DIAL, CALL, "completed"), actual(SEND, TEXT, "failed")], [None; 2]);
}

#[test]
fn a_number_has_its_own_country() {
    let table = [
        ("+14155552671", Some(("+14155552671", Some("US")))),
        (" +1 (415) 555-2671", Some(("+14155552671", Some("US")))),
        ("+14165550123", Some(("+14165550123", Some("CA")))),
        ("+18682911234", Some(("+18682911234", Some("TT")))),
        ("+17872345678", Some(("+17872345678", Some("PR")))),
        ("whatsapp:+923012345678", Some(("+923012345678", Some("PK")))),
        ("+870773111632", Some(("+870773111632", None))),
        ("4155552671", None),
        ("+14155552671,+923012345678", None),
        ("+1800FLOWERS", None),
        ("sip:+14155552671@a.test", None),
    ];
    for (address, expected) in table {
        let expected = expected.map_or(Party::Unbounded(PartyKind::Phone), |(number, country)| {
            Party::Phone { number: number.into(), country: country.map(Into::into) }
        });
        assert_eq!(phone::party(Some(address)), expected, "{address}");
    }
}

#[test]
fn a_read_is_about_whoever_is_at_the_other_end() {
    let record =
        |direction| json!({"direction": direction, "to": "+14155552671", "from": "+447400123456"});
    let table = [
        ("GET ~/Messages/SM1.json", record("outbound-api"), Some("+14155552671")),
        ("DELETE ~/Messages/SM1.json", record("inbound"), Some("+447400123456")),
        ("GET ~/Calls/CA1.json", json!({}), None),
        ("GET ~/Messages.json?To=%2B14155552671", json!({}), Some("+14155552671")),
        ("GET ~/Messages.json?From=%2B14155552671", json!({}), None),
        ("GET /v2/Services/VA1/Verifications/+14155552671", json!({}), Some("+14155552671")),
    ];
    for (line, read, number) in table {
        let (description, _) = described_with(line, "", EVERYTHING, read);
        assert_eq!(
            description.parties.iter().map(Party::id).collect::<Vec<_>>(),
            [number],
            "{line}"
        );
        assert!(description.sensitive.is_some(), "{line}");
    }
}

#[test]
fn what_twilio_might_read_differently_is_refused() {
    let with = |extra: &str| format!("{TEXT}&{extra}");
    let table = [
        (SEND, with("To=%2B923012345678"), Code::MalformedRequest),
        (SEND, with("to=%2B923012345678"), Code::MalformedRequest),
        (SEND, with("To[]=%2B923012345678"), Code::MalformedRequest),
        (SEND, with("A=1;To=%2B923012345678"), Code::MalformedRequest),
        (SEND, with(&"MediaUrl=a&".repeat(200)), Code::RequestTooLarge),
        ("POST ~/Messages.json?To=%2B923012345678", TEXT.into(), Code::MalformedRequest),
        ("GET ~/Messages.json?_method=POST", String::new(), Code::MalformedRequest),
        ("GET ~/Messages?%5Fmethod=POST", String::new(), Code::MalformedRequest),
        ("POST /2010-04-01/Accounts/AC1/Messages.json", TEXT.into(), Code::OutOfScope),
    ];
    for (line, body, code) in table {
        assert_eq!(refusal(&described(line, &body)), Some(code), "{line} {body:.80}");
    }
    for unknown in ["POST ~/Messages", "POST ~/x/../Messages.json", "GET ~/Messages/..%2FKeys.json"]
    {
        assert_eq!(described(unknown, TEXT).operation, None, "{unknown}");
    }
}

#[test]
fn one_message_is_the_same_in_any_spelling_and_a_verification_is_never_matched() {
    let content = |line, body| described(line, body).movement().unwrap().content.clone();
    let first = content(SEND, "To=%2B14155552671&Body=a+b");
    assert_eq!(first, content(SEND, "Body=a%20b&Attempt=2&To=%2B1+415+555+2671"));
    assert_ne!(first, content(SEND, "To=%2B14155552671&Body=a+c"));
    assert_eq!(content("POST /v2/Services/VA1/Verifications", "To=%2B14155552671"), None);
}

#[test]
fn a_send_stands_by_its_answer_and_its_price() {
    let claim = testing::claim(&described(SEND, TEXT));
    let stands = |status, record| match records::outcome(&claim, &json_answer(status, &record)) {
        Outcome::Succeeded(own) => Ok((own.standing, own.actual.map(|money| money.minor))),
        other => Err(matches!(other, Outcome::Failed { .. })),
    };
    let priced = |price, unit| json!({"price": price, "price_unit": unit});
    assert_eq!(stands(201, json!({"price": null})), Ok((Standing::AwaitingPrice, None)));
    assert_eq!(stands(201, priced("-0.00750", "USD")), Ok((Standing::Done, Some(750))));
    assert_eq!(stands(201, priced("-0.000001", "usd")), Ok((Standing::Done, Some(1))));
    assert_eq!(stands(201, priced("-1", "JPY")), Ok((Standing::AwaitingPrice, None)));
    assert_eq!(stands(201, json!({"status": "canceled"})), Ok((Standing::Undone, Some(0))));
    for (status, has_failed) in [(400, true), (429, true), (302, false), (500, false), (503, false)]
    {
        assert_eq!(stands(status, json!({})), Err(has_failed), "{status}");
    }
}

#[test]
fn only_a_lone_message_with_the_same_text_settles_an_unknown_send() {
    let record = |body: &str, time: &str| {
        json!({"sid": "SM1", "direction": "outbound-api", "from": "+15005550006", "body": body,
               "date_created": format!("Thu, 01 Jan 1970 {time} +0000")})
    };
    let same = record("Hi", "00:00:01");
    let with_media = format!("{TEXT}&MediaUrl=a");
    let table = [
        (SEND, TEXT, vec![record("Other", "00:00:01"), same.clone()], "likely"),
        (SEND, TEXT, vec![same.clone(), same.clone()], "hint"),
        (SEND, TEXT, vec![record("", "00:00:01")], "hint"),
        (SEND, &with_media, vec![same.clone()], "hint"),
        (DIAL, CALL, vec![same], "hint"),
        (SEND, TEXT, vec![record("Hi", "00:10:00")], "nothing"),
        (SEND, TEXT, vec![], "nothing"),
    ];
    for (line, body, records, expected) in table {
        let list = json_answer(200, &json!({"messages": records, "calls": records}));
        let found = match ready(Twilio.search(&[testing::claim(&described(line, body))], &list))
            .remove(0)
        {
            Ok(Conclusion::Likely(_)) => "likely",
            Ok(Conclusion::Hint(_)) => "hint",
            Err(Miss::NotShown) => "nothing",
            other => panic!("{other:?}"),
        };
        assert_eq!(found, expected, "{records:?}");
    }
}

#[test]
fn sends_to_one_recipient_share_a_read_and_its_failure() {
    let claims = [TEXT, &TEXT.replace("2671", "2672"), &TEXT.replace("Hi", "Bye")];
    let claims = claims.map(|body| testing::claim(&described(SEND, body)));
    for (status, miss) in [(200, Miss::NotShown), (401, Miss::Unreadable)] {
        let list = json_answer(status, &json!({"messages": []}));
        let from = testing::Noting::new(&list);
        assert_eq!(ready(Twilio.search(&claims, &from)), vec![Err(miss); 3]);
        assert_eq!(from.reads().len(), 2);
    }
}

#[test]
fn an_answer_loses_its_token_and_links_back_to_the_proxy() {
    let body = |token: Value, host| json!({"auth_token": token, "meta": {"key": "services", "next_page_url": format!("{host}/v2/Services?Page=1")}});
    let mut answer = json_answer(200, &body(json!("other"), "https://verify.twilio.com"));
    let (request, origin) = (&request("GET ~.json", ""), "http://proxy.test/twilio");
    Twilio.present(
        &mut answer,
        &Presentation { request, client_key: None, is_replay: false, origin },
    );
    assert_eq!(route::json(&answer), body(Value::Null, origin));
}

#[test]
fn each_product_has_its_own_host() {
    for (line, host) in
        [(SEND, "api"), ("GET /v2/Services", "verify"), ("GET /v2/Voice/Numbers/1", "pricing")]
    {
        assert_eq!(
            Twilio.default_base_url_for(&request(line, "")),
            format!("https://{host}.twilio.com")
        );
    }
}

#[test]
fn an_api_key_signs_in_as_itself_and_acts_on_the_account() {
    let account = testing::account("secret", &[(ACCOUNT_SID, SID), (API_KEY_SID, "SK1")]);
    let mut read = Request::new("GET", format!("{OWN_ACCOUNT}/Calls.json"));
    Twilio.authorise(&mut read, &account, None);
    assert_eq!(read.target, request("GET ~/Calls.json", "").target);
    let basic = format!("Basic {}", BASE64_STANDARD.encode("SK1:secret"));
    assert_eq!(read.headers.get("authorization"), Some(basic.as_str()));
}

#[test]
fn an_account_needs_its_sid_and_a_whole_secret() {
    assert!(Twilio.check_account(&account()).is_ok());
    let wrong = [
        testing::account(TOKEN, &[]),
        testing::account(TOKEN, &[(ACCOUNT_SID, "AC1/../x")]),
        testing::account(TOKEN, &[(ACCOUNT_SID, SID), (API_KEY_SID, SID)]),
        testing::account(SID, &[(ACCOUNT_SID, SID)]),
    ];
    for account in wrong {
        assert!(Twilio.check_account(&account).is_err(), "{:?}", account.settings);
    }
}

proptest! {
    #![proptest_config(testing::seeded())]

    #[test]
    fn no_request_panics_and_none_is_rewritten(
        line in prop::sample::select(vec![SEND, DIAL, "POST /v2/Services/VA1/Verifications"]),
        body in "((To|Body|TimeLimit|MediaUrl|\\PC{0,3})=(%2B[0-9]{0,18}|[0-9]{1,11}|\\PC{0,9})&){0,4}",
    ) {
        prop_assert_eq!(described(line, &body).request.body, body);
    }

    #[test]
    fn segments_are_never_fewer_than_plain_division(text in "(\\PC|\u{200d}|[a-z]{40}){0,80}") {
        let least = text.chars().count().div_ceil(160) as u64;
        prop_assert!(segments::count(&text, segments::Header::Usual) >= least);
    }
}
