//! Calls on one object, and prices that change after the call.

use super::caps;
use crate::{
    Holder, KeyId, Meter, Standing,
    machine::{self, Outcome, Reading, Success},
    testing::{World, answer, story, success, usd},
};

/// What key 1 has spent in the month, as it is shown for any key.
fn spent(world: &World) -> u64 {
    let month = Meter::of_month(Holder::Key(KeyId(1)), &usd(0).currency, world.now).unwrap();
    world.tx.totals.get(&month).copied().unwrap_or(0)
}

pub(super) fn update(world: &mut World, call: u128, standing: Standing, actual: Option<u64>) {
    let seen = Reading {
        standing,
        actual: actual.map(usd),
        receipt: None,
        answer: answer("it", standing),
    };
    let before = world.claim(call);
    machine::update(&mut world.tx, &before, &seen, world.now).unwrap();
    world.assert_totals_equal_a_recount();
}

#[test]
fn an_intent_counts_once_when_it_is_made_or_raised() {
    let world = story(
        &caps("10usd day, 1 day"),
        "| kind=draft&amount=600        |            | new
         | kind=draft&amount=1          |            | spend_cap_exceeded
         | kind=draft&on=#1&amount=1001 |            | spend_cap_exceeded
         | kind=draft&on=#1             |            | new
         | kind=confirm&on=#1           | decline    | decline
         | kind=confirm&on=#1           | authorised | new
         | kind=capture&on=#1           |            | new",
    );
    assert_eq!(spent(&world), 1000);
}

#[test]
fn a_confirm_reserves_what_its_key_has_not_counted_in_this_period() {
    let world = story(
        &caps("10usd day"),
        "   | kind=draft                         | | new
         1d | kind=draft&customer=b              | | new
         1d | kind=confirm&on=#1                 | | new
            | kind=confirm&on=#2&customer=b      | | spend_cap_exceeded
            | kind=capture&on=#1&as=2            | | new
            | kind=confirm&on=#2&customer=b&as=2 | | spend_cap_exceeded",
    );
    assert_eq!(spent(&world), 2000);
}

#[test]
fn a_cancelled_intent_gives_its_room_back_to_the_period_that_counted_it() {
    let mut world = story(
        &caps("10usd day, 20usd month"),
        "   | kind=draft        | | new
         1d | kind=draft        | | new
            | kind=cancel&on=#1 | | new
            | kind=draft        | | spend_cap_exceeded
         1d | kind=draft        | | new
         1d | kind=draft        | | spend_cap_exceeded",
    );
    assert_eq!(world.claim(1).standing(), Some(Standing::Cancelled));
    update(&mut world, 2, Standing::Cancelled, None);
    world.play("| kind=draft | | new");
}

#[test]
fn a_refund_gives_no_room_back() {
    let mut world = story("", "| | | new \n | kind=refund&on=#1&whole=yes | | new");
    update(&mut world, 1, Standing::Undone, Some(0));
    assert_eq!(spent(&world), 2000);
}

#[test]
fn the_vendors_own_figure_stands_even_above_the_cap() {
    let mut world = World::new(&caps("10usd day"));
    let ticket = world.begin("");
    let dearer = Success { actual: Some(usd(1200)), ..success("#1", Standing::Authorised) };
    for _ in 0..2 {
        world.settle(&ticket, &Outcome::Succeeded(dearer.clone()));
    }
    assert_eq!(spent(&world), 1200);
    world.play("| kind=capture&on=#1 | | new \n | customer=b&amount=1 | | spend_cap_exceeded");
}

#[test]
fn a_price_that_comes_later_is_taken_once() {
    let mut world = story("", "| kind=message | awaiting_price | new");
    update(&mut world, 1, Standing::AwaitingPrice, Some(1));
    assert_eq!(spent(&world), 1000);
    update(&mut world, 1, Standing::Done, Some(300));
    update(&mut world, 1, Standing::AwaitingPrice, None);
    update(&mut world, 1, Standing::Done, Some(5));
    assert_eq!(spent(&world), 300);
}

#[test]
fn a_total_that_is_too_low_is_an_error_and_no_panic() {
    let mut world = World::new("");
    let ticket = world.begin("");
    world.tx.totals.values_mut().for_each(|total| *total = 1);
    let completion = crate::Completion::default();
    let failed =
        machine::settle(&mut world.tx, &ticket, &Outcome::NeverSent, &completion, world.now);
    assert!(failed.unwrap_err().to_string().contains("onceward verify"));
}
