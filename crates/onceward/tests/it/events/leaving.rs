//! The alert for money that leaves by a request which did not cross the proxy.

use http::Response;
use serde_json::json;

use super::listening;
use crate::support::*;

#[test]
fn a_transfer_made_elsewhere_reaches_a_person() {
    let (world, receiver) = (World::start(), Vendor::start());
    receiver.intercept(|_| Some(Response::new(String::new())));
    world.home.with("ONCEWARD_WEBHOOK_URL", &receiver.url).run("alerts add ops");
    let transfer = world.elsewhere("/v1/transfers", "amount=700&currency=usd&destination=acct_1");
    world.sync();
    let message = eventually("the alert", || receiver.received().pop()).into_body();
    for part in [r#""outside":1"#, "7.00 USD left", &transfer] {
        assert_has(&String::from_utf8_lossy(&message), part);
    }
}

#[test]
fn a_request_cannot_pass_for_the_proxys_by_its_key() {
    let world = World::start();
    for (number, key) in ["onceward-x", &format!("onceward-{:032x}", 7)].into_iter().enumerate() {
        let form = format!("amount=700&currency=usd&destination=acct_{number}");
        world.vendor.directly("/v1/transfers", &form).header("idempotency-key", key).send().ok();
    }
    world.sync();
    assert_eq!(world.alerts(), 2);
}

#[test]
fn the_proxys_own_money_raises_none_with_or_without_a_key() {
    for has_keys in [true, false] {
        let world = listening();
        let key = world.node.new_key("free", json!({"allow": ["*"], "caps": []}));
        let own = |path: &str, form: &str| {
            let call = Call::form(&format!("{}/v1/{path}", world.node.url), form).bearer(&key);
            let call = call.header("stripe-version", "2024-06-20");
            if has_keys { call.fresh_key() } else { call }.send().made("forwarded")
        };
        own("refunds", &format!("charge={}", own("charges", &order(1, 500))));
        own("transfers", "amount=700&currency=usd&destination=acct_1");
        own("payouts", "amount=300&currency=usd");
        let authorise = |number| {
            let how = "payment_method=pm_card_visa&confirm=true&capture_method=manual";
            own("payment_intents", &format!("{}&{how}", order(number, 900)))
        };
        own(&format!("payment_intents/{}/capture", authorise(2)), "amount_to_capture=600");
        own(&format!("payment_intents/{}/cancel", authorise(3)), "");
        let invoice = own("invoices", "customer=cus_bob");
        own("invoiceitems", &format!("customer=cus_bob&amount=800&currency=usd&invoice={invoice}"));
        own(&format!("invoices/{invoice}/pay"), "");
        own("credit_notes", &format!("invoice={invoice}&amount=100&refund_amount=100"));
        world.hear(json!({"newest_first": true}));
        world.sync();
        assert_eq!(world.alerts(), 0, "with keys: {has_keys}");
    }
}
