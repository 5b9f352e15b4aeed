//! An invoice and its items, under one cap.

use std::sync::Mutex;

use super::*;

const ITEM: &str = "invoiceitems customer=$CUSTOMER&invoice=$DRAFT&amount=5000&currency=usd";

#[test]
fn an_item_counts_once_with_its_invoice() {
    let shop = Shop::open();
    let key = shop.key(cap("59"));
    shop.call(&key, ITEM).send().made("forwarded");
    assert_eq!(shop.spent(&key), "50.00");
    shop.call(&key, "invoices/$DRAFT/pay").send().made("forwarded");
    assert_eq!((shop.spent(&key), shop.world.vendor.moved().pop()), (json!("59.00"), Some(5_900)));
}

#[test]
fn an_invoice_that_grew_after_its_pricing_does_not_pass_a_cap() {
    let shop = Shop::open();
    let before = Mutex::new(Some(shop.directly("GET invoices/$DRAFT").send().body));
    shop.call(&shop.key(json!({"caps": []})), ITEM).send().made("forwarded");
    // The first read is answered as if it had overtaken the item.
    let path = shop.fill("/v1/invoices/$DRAFT");
    shop.world.vendor.intercept(move |request| {
        before.lock().unwrap().take_if(|_| request.uri().path() == path).map(Response::new)
    });
    shop.assert_refused(&shop.key(cap("20")), "invoices/$DRAFT/pay", "spend_cap_exceeded");
}
