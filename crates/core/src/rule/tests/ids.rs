//! What ids and payers' other names say of two requests for one sum.

use super::pair;
use crate::{
    Span, Windows,
    rule::{Earlier, ruling},
    testing::{World, check},
};

#[test]
fn only_what_looks_like_an_id_joins_or_parts_two_requests() {
    let table = "
        // first                     | later                         | facts
        card=a&[a]=A17               | card=b&[a]=A17                | shared card
        card=a&[a]=A1                | card=b&[a]=A1                 | card
        card=a&[a]=tea               | card=b&[a]=tea                | card
        card=a&[a]=1000              | card=b&[a]=1000               | card
        card=a&[a]=2026-10           | card=b&[a]=2026-10            | card
        [a]=k3Xq9z                   | [a]=p8Lw2v                    | one random
        [a]=k3X                      | [a]=p8L                       |
        [a]=coffee                   | [a]=teapot                    |
        [a]=k3Xq9z                   | [a]=teapot                    |
        [a]=k3Xq9zAA                 | [a]=k3Xq9zBB                  |
        [a]=100001                   | [a]=110000                    | numbered
        [a]=100001                   | [a]=910001                    | one random
        [a]=100001                   | [a]=110001                    | one random
        card=a&key=a:k3Xq9z          | card=b&key=a:p8Lw2v           | card random
        [a]=k3Xq9z&key=a:b           | [a]=p8Lw2v&key=a:c            | one";
    check(table, |[first, later, _]| {
        let ids = pair(first, Span::seconds(20), later).ids;
        let facts = [
            ("shared", ids.share_one),
            ("card", ids.only_card),
            ("one", ids.only_one_random),
            ("random", ids.only_random),
            ("numbered", ids.are_numbered),
        ];
        Vec::from_iter(facts.into_iter().filter(|own| own.1).map(|own| own.0)).join(" ")
    });
}

#[test]
fn two_guests_are_one_only_by_a_long_id_in_both_keys() {
    const GUEST: &str = "customer=&[ref]=9fK2xQ7LmP4zT8wB";
    let table = "
        // first                                    | later                                     | outcome
        payment_method=a&key=9fK2xQ7LmP4zT8wB:{uuid} | payment_method=b&key=9fK2xQ7LmP4zT8wB:{uuid} | held #1
        payment_method=a                             | payment_method=b                             | new
        payment_method=a&key=9fK2xQ7LmP4zT8wB:{uuid} | customer=cus_B&key=9fK2xQ7LmP4zT8wB:{uuid}   | new";
    check(table, |[first, later, _]| {
        let (first, later) = (format!("{GUEST}&{first}"), format!("{GUEST}&{later}"));
        let gap = Span::seconds(20);
        let by_rule = ruling(&pair(&first, gap, &later), Earlier::seen(gap), &Windows::default());
        let mut world = World::new("");
        world.send(&first, "");
        world.wait("20s");
        let outcome = world.send(&later, "");
        assert_eq!(format!("{by_rule:?}") == "Hold", outcome != "new", "{later}");
        outcome
    });
}

#[test]
fn an_address_joins_two_customers() {
    let mut world = World::new("");
    world.play(
        "   | receipt_email=a@b.c                | | new
         1s | receipt_email=a@b.c&customer=cus_B | | held #1
         1s | receipt_email=d@b.c&customer=cus_C | | new",
    );
}
