//! Step 1.1.

use crate::{
    Span, Time,
    testing::{START, story},
};

const NEXT_HOUR: Time = Time(START.0 + Span::seconds(1133).0);
const UUID: &str = "key=5d0c7a52-3f1e-4b8a-9c47-2e6f81b0d9a3";

#[test]
fn a_key_decides_for_24_hours() {
    let world = story(
        "",
        "     | key=a                | | new
              | key=a&amount=5       | | idempotency_error
              | key=a&kind=update    | | idempotency_error
              | key=a&account=acct_1 | | new
         24h- | key=a&as=2           | | same #1
         1ms  | key=a                | | new",
    );
    assert_eq!(world.open_reviews(), "", "the application declared that replay");
}

#[test]
fn a_uuid_key_that_succeeded_is_replayed_for_30_days() {
    for key in [UUID, "sdk_key=1791366067000000000_a1b2c3"] {
        let table = format!("| {key} | | new \n 30d- | {key} | | same #1 \n 1ms | {key} | | new");
        assert_eq!(story("", &table).claim(1).replayable_until, NEXT_HOUR + Span::days(30));
    }
    story("", &format!("| {UUID} | | new \n 24h | {UUID}&amount=5 | | new"));
    let as_long = format!("key={}", "x".repeat(36));
    story("", &format!("| {as_long} | | new \n 24h | {as_long} | | new"));
    story("", &format!("| {UUID} | decline | decline \n 24h | {UUID} | | new"));
}

#[test]
fn an_answer_is_kept_for_as_long_as_anything_can_replay_it() {
    let world = story("", "| key= | | new \n | key=a&customer=b | | new \n | intent=a | | new");
    let kept = [1, 2, 3].map(|call| world.claim(call).replayable_until);
    assert_eq!(kept, [START + Span::minutes(1202), NEXT_HOUR + Span::hours(24), Time::NEVER]);
}

#[test]
fn a_decline_is_replayed_to_its_own_key_alone() {
    story(
        "",
        "| key=a          | decline | decline
         | key=a          |         | same decline
         | key=a&amount=5 |         | idempotency_error
         | key=b          |         | new",
    );
}

#[test]
fn what_the_vendor_would_not_remember_uses_up_no_key() {
    story(
        r#""caps": [{"amount": "50", "currency": "usd", "per": "call"}]"#,
        "| key=a             | invalid     | invalid
         | key=a&amount=5    | unreachable | unreachable
         | key=a&amount=9000 |             | spend_cap_exceeded
         | key=a             |             | new
         | key=b             |             | held #4
         | key=b&customer=b  |             | new",
    );
}

#[test]
fn a_key_that_was_replayed_by_content_stands_for_that_payment() {
    story(
        "",
        "   | key=          | | new
            | key=a         | | same #1
         3h | key=a         | | same #1
            | key=a&card=b  | | idempotency_error",
    );
}

#[test]
fn a_write_that_moves_no_money_takes_its_key_once_it_succeeds() {
    story(
        "",
        "    | kind=update&key=a | invalid | passed
             | key=a             |         | new
             | kind=update&key=b |         | passed
             | kind=read&key=c   |         | passed
             | key=c&customer=c  |         | new
         23h | kind=update&key=b |         | passed
             | key=b             |         | idempotency_error
         1h  | kind=update&key=b |         | passed
         1h  | key=b             |         | idempotency_error
         23h | key=b             |         | new",
    );
    let update = "| kind=update&key=a | | passed";
    story("", &format!("{update} \n 23h {update} \n 1h | key=a | | new"));
}
