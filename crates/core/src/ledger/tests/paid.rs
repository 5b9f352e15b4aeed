//! Caps that count what a customer pays in a browser once it is paid.

use super::{caps, intents::update};
use crate::{
    Standing,
    testing::{World, story},
};

fn alerts(world: &World) -> Vec<&str> {
    let of_caps = world.tx.alerts.values().filter(|alert| alert.kind() == "cap");
    let mut texts: Vec<&str> =
        of_caps.map(|alert| alert.text.trim_start_matches("The key `k1` ")).collect();
    texts.sort_unstable();
    texts
}

#[test]
fn what_is_unpaid_takes_no_room_and_what_the_server_sends_is_refused_exactly() {
    story(
        &caps("20usd month in paid, 10usd month out paid"),
        "| kind=draft&amount=9000             |                   | new
         | kind=draft&currency=eur            |                   | new
         | kind=draft                         |                   | new
         | customer=b                         | awaiting_customer | new
         | customer=c                         |                   | new
         | kind=confirm&on=#1&amount=9000     |                   | spend_cap_exceeded
         | kind=confirm&on=#3                 |                   | new
         | customer=d&amount=1                |                   | spend_cap_exceeded
         | customer=d&currency=eur            |                   | currency_not_allowed
         | kind=draft                         |                   | new
         | customer=e&price=unknown           |                   | new
         | customer=f&price=unpriceable       |                   | new
         | kind=refund&on=#5                  |                   | new
         | kind=refund&on=#3&amount=1         |                   | spend_cap_exceeded",
    );
}

#[test]
fn a_payment_in_a_browser_counts_once_in_the_period_in_which_it_is_seen() {
    let mut world = story(
        &caps("20usd day paid"),
        "| kind=draft&amount=600 | | new \n | kind=draft&on=#1 | | new \n | kind=draft | | new",
    );
    world.wait("1d");
    update(&mut world, 1, Standing::Done, None);
    update(&mut world, 2, Standing::Done, None);
    update(&mut world, 3, Standing::Cancelled, None);
    world.play("| amount=1001 | | spend_cap_exceeded \n | | | new");
}

#[test]
fn an_intent_that_the_server_confirmed_is_not_counted_again_when_it_is_read() {
    let mut world =
        story(&caps("10usd day paid"), "| kind=draft | | new \n | kind=confirm&on=#1 | | new");
    world.wait("1d");
    update(&mut world, 1, Standing::Done, None);
    world.play("| customer=b | | new");
}

#[test]
fn a_strict_cap_beside_it_counts_as_ever() {
    story(
        &caps("99usd day paid, 10usd day"),
        "| kind=draft          | | new
         | kind=draft          | | spend_cap_exceeded
         | price=unknown       | | operation_not_allowed",
    );
}

#[test]
fn a_normal_month_raises_no_alert_and_a_fast_one_raises_one() {
    let month = |cents: u32, days: u32| {
        let mut world = World::new(&caps("330usd month paid"));
        for day in 0..days {
            assert_eq!(world.send(&format!("amount={cents}&[order_id]={day}"), ""), "new");
            world.wait("1d");
        }
        world
    };
    assert_eq!(alerts(&month(950, 29)), [""; 0]);
    let fast = month(2_000, 12);
    let [alert] = alerts(&fast)[..] else { panic!("{:?}", alerts(&fast)) };
    assert!(alert.starts_with("is on course to reach") && alert.contains("so far"), "{alert}");
}

#[test]
fn a_cap_that_browsers_fill_raises_its_alert() {
    let mut world = story(&caps("10usd month paid"), "| kind=draft | | new");
    assert_eq!(alerts(&world), [""; 0]);
    update(&mut world, 1, Standing::Done, None);
    assert_eq!(alerts(&world), ["has used all of its cap of 10 USD per month (as paid)"]);
}
