//! An invoice and its items.

use crate::testing::{CAPPED, World, story};

const PAY: &str = "kind=invoice_payment&on=in";

#[test]
fn an_item_counts_once_whether_it_named_its_invoice_or_was_pending() {
    let world = story(
        CAPPED,
        &format!(
            "| kind=invoice_item&amount=300&invoice=in | | new
             | kind=invoice_item&amount=400            | | new
             | {PAY}&amount=1001&parts=#2              | | spend_cap_exceeded
             | {PAY}&amount=900&parts=#2               | | new
             | customer=b&amount=101                   | | spend_cap_exceeded
             | customer=b&amount=100                   | | new"
        ),
    );
    assert_eq!(world.vendor.reads, 2, "the invoice is priced again once its items are known");
}

#[test]
fn an_item_that_another_cap_counted_does_not_lighten_this_one() {
    let mut world = World::new(CAPPED);
    world.add_key(2, None, "");
    world.play(&format!("| kind=invoice_item&amount=5000&invoice=in&as=2 | | new \n | {PAY}&amount=5000 | | spend_cap_exceeded"));
}

#[test]
fn an_invoice_and_a_change_to_it_never_cross_on_the_way() {
    let mut world = World::new(CAPPED);
    world.begin("kind=invoice_item&amount=1&invoice=in");
    world.play(&format!("| {PAY}&amount=1 | | waits for #1"));

    let mut world = World::new(CAPPED);
    world.begin(&format!("{PAY}&amount=1"));
    world.play("| kind=invoice_item&amount=1&invoice=in | | waits for #1");
}
