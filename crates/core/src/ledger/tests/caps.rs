use super::{cap_the_account, caps};
use crate::{
    Party, PartyKind,
    machine::Step,
    testing::{World, check, story},
};

#[test]
fn a_cap_fills_to_the_cent_and_opens_with_its_next_period() {
    story(
        &caps("20usd day"),
        "          | customer=a          | decline      | decline
                   | customer=a          |              | new
                   | customer=b          | lose request | unknown
                   | customer=a          |              | same #2
                   | customer=c&amount=1 |              | spend_cap_exceeded
                   | customer=c&amount=0 |              | new
                   | customer=d&as=2     |              | new
         51533s-   | customer=e          |              | spend_cap_exceeded
         1ms       | customer=e          |              | new",
    );
}

#[test]
fn each_kind_of_cap_measures_its_own_calls() {
    let table = "
        // caps                    | first                     | second                         | outcome
        10usd call                 | customer=a                |                                | new
        10usd call                 | customer=a                | amount=1001                    | spend_cap_exceeded
        10usd day                  | kind=refund               |                                | spend_cap_exceeded
        10usd day in               | kind=refund               |                                | new
        10usd day out              | customer=a                |                                | new
        10usd day out              | kind=refund               | kind=transfer                  | spend_cap_exceeded
        10usd day in, 10usd day out| customer=a                | kind=transfer                  | new
        90usd day, 10usd month     | customer=a                |                                | spend_cap_exceeded
        10usd day, 10eur day       | customer=a                | currency=eur                   | new
        10usd day                  | customer=a                | currency=eur                   | currency_not_allowed
        10usd day out              | customer=a                | currency=eur                   | currency_not_allowed
        10usd day in, 10eur day out| customer=a                | currency=eur                   | currency_not_allowed
        10usd day each             | customer=a                |                                | new
        10usd day each             | customer=A                | customer=a&kind=refund         | spend_cap_exceeded
        10usd day each             | customer=a,a              | customer=b,a                   | spend_cap_exceeded
        10usd day each             | customer=&payment_method=a| customer=&payment_method=b     | spend_cap_exceeded
        2 day                      | customer=a                | currency=eur                   | new
        2 day                      | customer=a                | count=2                        | spend_cap_exceeded
        2 day each                 | customer=a,b&count=2      | customer=a,c&count=2           | new
        2 day each                 | customer=a,a&count=2      | customer=a                     | spend_cap_exceeded
        2 day each                 | customer=&count=2         | customer=&kind=refund          | spend_cap_exceeded
        0.005usd day               | amount=0&customer=a       | amount=1                       | spend_cap_exceeded";
    check(table, |[list, first, second, _]| {
        story(&caps(list), &format!("| {first} | | new")).send(second, "")
    });
}

#[test]
fn what_cannot_be_measured_passes_only_where_it_is_named() {
    let table = "
        10usd day     | charges.*      | price=unpriceable | operation_not_allowed
        10usd day     | charges.create | price=unpriceable | new
        10usd day     | charges.create | price=unknown     | operation_not_allowed
        10usd day out | charges.*      | price=unknown     | new
        1 day         | charges.*      | price=unknown     | new
        1 day         | charges.*      | price=unpriceable | new
        1 day         | charges.*      | count=many        | operation_not_allowed
        1 day         | charges.create | count=many        | new
        10usd day     | charges.*      | count=many        | new";
    check(table, |[list, allow, request, _]| {
        World::new(&format!(r#"{}, "allow": ["{allow}"]"#, caps(list))).send(request, "")
    });
}

#[test]
fn a_child_counts_against_its_ancestors_and_every_key_against_the_account() {
    let mut world = World::new(&caps("20usd day"));
    world.add_key(3, Some(1), &caps("10usd day"));
    world.add_key(4, Some(1), "");
    world.add_key(5, Some(4), "");
    cap_the_account(&mut world, "3 day");
    world.play(
        "| as=3&customer=a | | new
         | as=3&customer=b | | spend_cap_exceeded
         | as=5&customer=b | | new
         | as=4&customer=c | | spend_cap_exceeded
         | as=1&customer=c | | spend_cap_exceeded
         | as=2&customer=c | | new
         | as=2&customer=d | | spend_cap_exceeded",
    );
    assert!(world.row(2).reason.contains("key `k3`") && world.row(4).reason.contains("key `k1`"));
    assert!(world.row(7).reason.contains("account `shop` has spent or reserved 3 of"));
}

#[test]
fn a_resized_cap_keeps_its_total() {
    let mut world = story(&caps("20usd week"), "| customer=a | | new");
    world.add_key(1, None, &caps("5usd week"));
    world.play("| amount=1 | | spend_cap_exceeded");
    world.add_key(1, None, &caps("15usd week"));
    world.play("| amount=501 | | spend_cap_exceeded \n | amount=500 | | new");
}

#[test]
fn a_refusal_gives_the_cap_the_spend_and_the_reset_time() {
    let table = "
        15usd day Asia/Tokyo | cap 15.00 USD per day (Asia/Tokyo), spent 5.00 USD, resets_at 2026-10-07T15:00:00Z
        15usd lifetime       | cap 15.00 USD per lifetime, spent 5.00 USD
        5usd call            | cap 5.00 USD per call, spent 0.00 USD";
    check(table, |[list, _]| {
        let mut world = story(&caps(&list.replace("usd", ".00usd")), "| amount=500 | | new");
        let call = world.call("amount=1100&customer=b");
        let Step::Refuse(refusal) = world.admit(&call) else { panic!("not refused") };
        assert!(refusal.message.starts_with("This call needs 11.00 USD, and key `k1` has"));
        Vec::from_iter(refusal.details.iter().map(|(name, it)| format!("{name} {it}"))).join(", ")
    });
}

#[test]
fn a_cap_alerts_once_for_each_level_in_each_period() {
    let mut world = World::new(&caps("10usd day"));
    let table = "
           | 799 |
           | 1   | The key `k1` has passed 80% of its cap of 10 USD per day
        1s | 199 |
           | 2   | The key `k1` has refused a call under its cap of 10 USD per day
           | 2   |
           | 1   | The key `k1` has used all of its cap of 10 USD per day
        1d | 999 | The key `k1` has passed 80% of its cap of 10 USD per day";
    check(table, |[wait, amount, _]| {
        let before = world.tx.alerts.clone();
        world.wait(wait);
        world.send(&format!("customer={{uuid}}&amount={amount}"), "");
        let new = world.tx.alerts.values().filter(|alert| !before.contains_key(&alert.id));
        new.map(|alert| alert.text.as_str()).collect()
    });
}

#[test]
fn a_level_that_was_reached_before_queues_no_alert() {
    let mut world = story(&caps("10usd day"), "| amount=800 | | new");
    world.tx.alerts.clear();
    world.play("| amount=1&customer=b | | new");
    assert!(world.tx.alerts.is_empty());
}

#[test]
fn a_sender_is_no_counterparty() {
    let mut world = World::new(&caps("1 day each"));
    for recipient in ["a", "b"] {
        let mut call = world.call(&format!("kind=message&customer={recipient}"));
        call.description.parties.push(Party::Named(PartyKind::Sender, "shop".into()));
        assert_eq!(world.drive(&call, ""), "new");
    }
}
