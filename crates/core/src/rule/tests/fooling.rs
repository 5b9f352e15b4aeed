//! Applications that are written to mislead the learner. It may hold too much, and never swallows.

use crate::{
    rule::flow::MOST_FLOWS,
    testing::{Business, World, check},
};

#[test]
fn an_odd_past_does_no_harm() {
    let table = "
        // request                                   | owed after | repeats | declines, bugs, payers, each | mistakes
        // Few declines
        [pedido]=<serial>                            | 5s 3d      | 5s 2d   | 0 3 20 2   | doubled 2d
        [pedido]=<serial>                            | 5s 3d      | 5s 2d   | 2 3 150 3  |
        [pedido]=<serial>                            | 30d        | 5s 2d   | 0 3 40 3   |
        // A bug in most of the past
        key=                                         | 30d        | 3s 2d   | 15 33 40 3 |
        key=                                         | 30d        | 3s      | 15 95 40 3 |
        key=                                         | 30d        | 1d      | 15 95 40 3 | doubled 1d
        [pedido]=<serial>                            | 5s 30d     | 3s 2d   | 15 50 40 3 |
        [pedido]=<serial>                            | 5s 30d     | 3s 2d   | 15 95 40 3 | doubled 2d, blocked 5s
        // Free text, which shifts every token
        description=<note> ref <serial> for <name>   | 5s 3d      | 5s 2d   | 15 3 40 3  |
        description=<name> monthly                   | 30d        | 5s 2d   | 15 3 40 3  |
        description=<note>                           | 5s 3d      | 5s 2d   | 15 3 40 3  |
        // Optional parameters
        [pedido]=<serial>&?[coupon]=A&?[gift]=<note> | 5s 3d      | 5s 2d   | 15 3 40 3  |
        ?[coupon]=A&?statement=B                     | 30d        | 5s 2d   | 15 3 40 3  |
        ?[pedido]=<serial>&[app]=shop                | 3d         | 5s      | 15 3 40 3  |
        // One payer
        [pedido]=<serial>                            | 1s 5m      | 5s 2d   | 15 3 1 300 |
        key=                                         | 1d         | 5s      | 15 3 1 100 |";
    check(table, |[request, again, repeats, numbers, _]| {
        let numbers = Vec::from_iter(numbers.split(' ').map(|own| own.parse::<u16>().unwrap()));
        let business = Business {
            declines: numbers[0].try_into().unwrap(),
            bugs: numbers[1].try_into().unwrap(),
            payers: numbers[2].into(),
            payments_each: numbers[3].into(),
            ..Business::new(request, again, repeats)
        };
        let mut world = World::new("");
        world.observe(&[business]);
        world.mistakes(&business)
    });
}

#[test]
fn a_deploy_swallows_nothing_and_is_followed() {
    let table = "
        // before                     | owed | after                         | owed  | at once / after its own past
        [a]=<serial>&[b]=<nonce>      | 3d   | [a]=<nonce>&[b]=<serial>      | 5s 3d | doubled 5s, doubled 2d /
        [a]=<serial>&[b]=<nonce>      | 3d   | [a]=7&[b]=<serial>            | 5s 3d | blocked 5s, blocked 3d /
        [a]=<serial>                  | 3d   | [a]=<serial>&[c]=1&[d]=2&[e]=3 | 5s 3d | doubled 2d /
        [a]=<serial>                  | 3d   | [renamed]=<serial>            | 5s 3d | doubled 2d /
        description=Plan              | 30d  | description=Plan&[a]=<serial> | 5s 3d | blocked 5s, blocked 3d /
        description=Plan              | 30d  | description=Plan              | 7d    | blocked 7d /";
    check(table, |[before, owed_before, after, owed, _]| {
        let (mut world, after) = (World::new(""), Business::new(after, owed, "5s 2d"));
        world.observe(&[Business::new(before, owed_before, "")]);
        let at_once = world.mistakes(&after);
        world.observe(&[Business { payers: 120, ..after }]);
        format!("{at_once} / {}", world.mistakes(&after)).trim().to_owned()
    });
}

#[test]
fn a_learned_reference_does_not_let_an_unseen_order_be_paid_again() {
    for (fault, first, second) in [("hang up", "new", "held"), ("", "new", "new")] {
        let mut world = World::new("");
        world.observe(&[Business::new("[order_id]=77&[part]=<serial>", "3d", "")]);
        let mut pay = |part, fault| {
            let told = world.send(&format!("customer=cus_new&[order_id]=77&[part]={part}"), fault);
            told.split(' ').next().unwrap_or_default().to_owned()
        };
        assert_eq!([pay(9_001, fault), pay(9_002, "")], [first, second]);
    }
}

#[test]
fn thousands_of_shapes_are_bounded_and_push_out_no_flow_that_is_in_use() {
    let (mut world, monthly) = (World::new(""), Business::new("description=Plan", "30d", "3d"));
    world.observe(&[monthly]);
    for number in 0..2_000 {
        world.send_and_learn(
            &format!("customer=cus_{number}&[a{number}]=1&[b{number}]=1&[c{number}]=1"),
            "",
        );
        world.wait("1s");
    }
    assert_eq!(world.flows.all().len(), MOST_FLOWS);
    assert_eq!(world.mistakes(&monthly), "");
}
