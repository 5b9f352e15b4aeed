//! Sending what was swallowed, and settling what is unknown.

use crate::{
    CallId, ClaimId, Invalid, ReviewKind, Standing, State, Tx,
    machine::{self, Conclusion, Miss, Resolution},
    testing::{CAPPED, World, story, success},
};

/// As the admin API does: the oldest request goes again, under an identity of its own.
fn send(world: &mut World, fault: &str) -> Result<(), Invalid> {
    let swallowed = world.tx.swallowed(ClaimId(1)).unwrap().unwrap().call;
    world.send(&format!("key=&intent={swallowed}"), fault);
    let by = CallId(world.calls as u128);
    let made = world.row(by.0).claim.unwrap();
    machine::sent(&mut world.tx, ClaimId(1), swallowed, (by, made), world.now).unwrap()
}

fn write_off(world: &mut World, found: Result<Conclusion, Miss>) -> Result<(), Invalid> {
    let unknown = world.claim(1);
    machine::write_off(&mut world.tx, &unknown, &found, world.now).unwrap()
}

#[test]
fn each_swallowed_request_can_be_sent_and_the_last_closes_the_item() {
    let mut world = story("", "| | | new \n | | | same #1 \n | | | same #1 \n | | | same #1");
    for _ in 0..3 {
        assert_eq!(world.open_reviews(), "replayed 1");
        send(&mut world, "hang up").unwrap();
    }
    assert_eq!((world.vendor.objects.len(), world.open_reviews()), (4, String::new()));
    world.play("1h | | | held #7");
}

#[test]
fn a_send_that_moved_no_money_leaves_its_item_open() {
    let mut world = story("", "| | | new \n | | | same #1");
    assert!(send(&mut world, "awaiting_customer").is_err());
    assert_eq!(world.open_reviews(), "replayed 1");
    world.vendor.objects.insert("#3".into(), Standing::Done);
    world.wait("1m");
    send(&mut world, "").unwrap();
    assert_eq!((world.vendor.objects.len(), world.open_reviews()), (2, String::new()));
}

#[test]
fn a_confirmed_request_is_never_sent_for_a_later_one_and_none_is_kept_with_a_card() {
    let mut world = story("", "| | | new \n | | | same #1");
    let confirmed = world.tx.swallowed(ClaimId(1)).unwrap();
    world.resolve(ReviewKind::Replayed, Resolution::Confirm).unwrap();
    world.play("| | | same #1");
    assert_ne!(world.tx.swallowed(ClaimId(1)), Ok(confirmed));
    assert_eq!(world.tx.swallowed[&ClaimId(1)].len(), 1);
    assert!(story("", "| card=a | | new \n | card=a | | same #1").tx.swallowed.is_empty());
}

#[test]
fn a_write_off_is_refused_for_what_the_vendor_shows_or_may_show() {
    let mut world = story("", "| | lose answer | unknown");
    let hint = || Ok(Conclusion::Hint("see #1".into()));
    for found in [Err(Miss::Unreadable), hint()] {
        assert!(write_off(&mut world, found).is_err());
        assert_eq!(world.claim(1).state, State::Unknown);
    }
    assert!(
        write_off(&mut world, Ok(Conclusion::Happened(success("#1", Standing::Done)))).is_err()
    );
    world.play("| | | same #1");

    let mut world = story("", "| | lose request | unknown");
    assert_eq!([hint(), hint()].map(|found| write_off(&mut world, found).is_ok()), [false, true]);
}

#[test]
fn a_retry_after_a_write_off_goes_under_the_old_key_and_counts() {
    for (fault, object, items) in
        [("lose answer", "#1", "replayed 1, reopened 1"), ("lose request", "#4", "replayed 1")]
    {
        let mut world = story(CAPPED, &format!("| | {fault} | unknown"));
        write_off(&mut world, Err(Miss::NotShown)).unwrap();
        world.play(&format!(
            "   | customer=b | decline | decline
             1h |            | 429     | outcome_unknown
                |            |         | same {object}
                | customer=b |         | spend_cap_exceeded"
        ));
        assert_eq!((world.vendor.objects.len(), world.open_reviews()), (1, items.into()));
    }
}

#[test]
fn a_retry_after_a_write_off_takes_a_new_key_if_the_old_one_has_a_saved_error() {
    let mut world = story("", "| key=a | lose request | unknown");
    write_off(&mut world, Err(Miss::NotShown)).unwrap();
    world.vendor.saved_errors.insert("a".into());
    world.play("| key=a | | new");
}

#[test]
fn an_operator_cannot_vouch_for_an_object_that_was_not_paid() {
    for (standing, is_taken) in [
        ("idle", false),
        ("awaiting_customer", false),
        ("cancelled", false),
        ("undone", true),
        ("done", true),
    ] {
        let mut world = story("", "| | lose request | unknown");
        let (unknown, object) = (world.claim(1), success("x", standing.parse().unwrap()));
        let vouched = machine::vouch(&mut world.tx, &unknown, object, world.now).unwrap();
        assert_eq!(vouched.is_ok(), is_taken, "{standing}");
    }
}

#[test]
fn a_payment_that_is_no_longer_marked_as_seen_is_replayed_again() {
    for (is_undone, next) in [(false, "1h | | | held #1"), (true, "1h | | | same #1")] {
        let mut world = story("", "| | hang up | new");
        world.resolve(ReviewKind::Unseen, Resolution::MarkSeen).unwrap();
        if is_undone {
            let item = ClaimId(1).into();
            machine::undo(&mut world.tx, item, ReviewKind::Unseen, world.now).unwrap().unwrap();
            assert_eq!(world.open_reviews(), "unseen 1");
        }
        world.play(next);
    }
}
