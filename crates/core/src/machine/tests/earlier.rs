//! Step 2 as the flow applies it: what was undone, what waits for a customer, and what is read.

use crate::{
    ClaimId, ReviewKind, Standing,
    machine::{self, Outcome, Reading, Resolution},
    testing::{World, answer, story, success},
};

#[test]
fn a_replay_beats_a_hold_which_beats_a_forward() {
    story(
        "",
        "| key=a:x&intent=1      | | new
         | key=b:x&intent=2      | | new
         | key=c&card=c&intent=3 | | new
         | key=a:x:{uuid}        | | same #1
         | key=d                 | | held #2",
    );
}

#[test]
fn of_two_repeats_the_whole_one_wins_and_then_the_unseen_one() {
    story("", "| intent=1 | | new \n | [a]=1&intent=2 | | new \n | | | same #1");
    story("", "| intent=1 | hang up | new \n | intent=2 | | new \n | | | same #1");
}

#[test]
fn a_replay_makes_a_payment_seen_and_starts_its_15_seconds() {
    let mut world = story("", "| | hang up | new \n 5h | | hang up | same #1");
    assert_eq!(world.open_reviews(), "replayed 1, unseen 1");
    world.play("5h | | | same #1 \n 15s- | | | same #1 \n 1ms | | | held #1");
    assert_eq!(world.open_reviews(), "held 1, replayed 1");
}

#[test]
fn an_operator_can_make_a_payment_seen() {
    let mut world = story("", "| | hang up | new \n 1h | card=b | | held #1");
    world.resolve(ReviewKind::Unseen, Resolution::MarkSeen).unwrap();
    world.play("| | | held #1 \n | description=b | | listed");
    assert_eq!(world.open_reviews(), "held 1, suspected 4");
}

#[test]
fn only_a_payment_that_moved_money_is_listed_as_unseen() {
    for (request, standing) in [("kind=draft", "done"), ("kind=intent", "awaiting_customer")] {
        let mut world = World::new("");
        let ticket = world.begin(request);
        world.settle(&ticket, &Outcome::Succeeded(success("#1", standing.parse().unwrap())));
        machine::deliver(&mut world.tx, ClaimId(1), None, world.now).unwrap();
        assert_eq!(world.open_reviews(), "", "{request}");
    }
}

#[test]
fn a_state_older_than_ten_seconds_is_read_before_it_decides() {
    let mut world = story("", "| | | new \n 10s | | | same #1");
    assert_eq!(world.vendor.reads, 0);
    world.play("1ms | | | same #1 \n 4s | | | same #1 \n 7s | card=b | | listed");
    assert_eq!(world.vendor.reads, 1);
    for (standing, outcome) in [("undone", "new"), ("cancelled", "new"), ("idle", "new")]
        .into_iter()
        .chain([("done", "held #1"), ("authorised", "held #1")])
    {
        let mut world = story("", "| | | new");
        world.vendor.objects.insert("#1".into(), standing.parse().unwrap());
        world.play(&format!("1h | | down | held #1 \n | | | {outcome}"));
    }
}

#[test]
fn a_call_reads_eight_paid_objects_at_most() {
    let mut world = World::new("");
    for number in 1..=9 {
        world.play(&format!("| intent={number} | | new"));
        world.vendor.objects.insert(format!("#{number}"), Standing::Undone);
    }
    world.play("1h | | | held #1");
    assert_eq!(world.vendor.reads, 8);
}

#[test]
fn a_call_on_an_object_has_it_read_again() {
    for call in ["kind=refund&on=#1", "kind=update&on=#1", "kind=capture&on=#1"] {
        let mut world = story("", "| | | new");
        world.send(call, "");
        world.play("| | | same #1");
        assert_eq!(world.vendor.reads, 1, "{call}");
    }
}

#[test]
fn a_whole_refund_undoes_a_payment_once_it_is_made() {
    story("", "| | | new \n | kind=refund&on=#1&whole=yes | | new \n | | down | unknown");
    story("", "| | | new \n | kind=refund&on=#1&whole=yes | idle | new \n | | | same #1");
}

#[test]
fn an_intent_that_waits_for_the_customer_causes_no_hold() {
    story(
        "",
        "   | kind=intent&[order]=1        | awaiting_customer | new
            | kind=intent&[order]=1        |                   | same #1 awaiting_customer
            | kind=intent&[order]=1&card=b | decline           | decline
         3m | kind=intent&[order]=1        |                   | new",
    );
}

#[test]
fn a_repeat_gets_the_paid_object_and_the_first_key_its_first_answer() {
    let mut world = story("", "| kind=intent&key=a | awaiting_customer | new");
    world.vendor.objects.insert("#1".into(), Standing::Done);
    world.play(
        "11s | kind=intent       | | same #1
            | kind=intent&key=a | | same #1 awaiting_customer",
    );
}

#[test]
fn a_read_leaves_the_answer_of_a_paid_payment_as_it_was() {
    let world = story("", "| | | new \n 11s | | | same #1");
    assert_eq!((world.vendor.reads, world.tx.answers.len()), (1, 1));
}

#[test]
fn a_call_searches_for_eight_claims_at_most() {
    let mut world = World::new("");
    for number in 1..=9 {
        world.send(&format!("intent={number}"), "down");
        world.vendor.failed.insert(world.claim(number).upstream_key);
    }
    world.play("| card=b | | held #1");
    assert_eq!(world.vendor.reads, 8);
}

#[test]
fn a_confirm_is_replayed_only_for_its_own_intent_once_that_is_paid() {
    story(
        "",
        "| kind=confirm&on=a | awaiting_customer | new
         | kind=confirm&on=a |                   | new
         | kind=confirm&on=a |                   | same a
         | kind=confirm&on=b |                   | held #2
         | kind=intent       |                   | held #2",
    );
    story("", "| kind=intent | | new \n | kind=confirm&on=b | | held #1");
}

#[test]
fn a_read_that_began_before_a_change_is_old_news() {
    let mut world = story("", "| | | new");
    let before = world.claim(1);
    world.play("| kind=refund&on=#1&whole=yes | | new");
    let standing = Standing::Done;
    let stale = Reading { standing, actual: None, receipt: None, answer: answer("#1", standing) };
    machine::update(&mut world.tx, &before, &stale, world.now).unwrap();
    assert_eq!(world.claim(1).standing(), Some(Standing::Undone));
}

#[test]
fn a_grant_lets_one_held_request_through_and_no_retry() {
    let cap = r#""caps": [{"count": 1, "per": "hour"}]"#;
    let mut world = story(cap, "| key=a | | new \n | key=b | | held #1");
    world.grant(ReviewKind::Held);
    world.play(
        "    |       | | same #1
             | key=b | | spend_cap_exceeded
         30m | key=b | | new
             | key=c | | held #5",
    );
    assert!(world.row(5).reason.starts_with("an operator let this through"));
    assert_eq!(world.row(5).likeness.as_ref().unwrap().claim, ClaimId(1));
    assert!(world.tx.reviews.values().all(|item| item.granted_until.is_none()));
}

#[test]
fn a_message_is_replayed_for_30_seconds_or_while_unseen() {
    story(
        "",
        "     | kind=message&text=a            |         | new
              | kind=message&text=b            | hang up | new
              | kind=message&text=a&customer=b |         | new
         30s- | kind=message&text=a            |         | same #1
         1ms  | kind=message&text=a            |         | new
         5h   | kind=message&text=b            |         | same #2",
    );
}
