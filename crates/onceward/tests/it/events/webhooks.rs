//! The listener for Stripe's signed webhooks.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use http::Method;
use onceward_sandbox::Settings;
use serde_json::json;

use super::{DEBIT, SIGNING_SECRET, listening};
use crate::support::*;

/// From then on, only webhooks can tell the proxy anything.
fn hide_the_list(world: &World) {
    world.vendor.refuse_reads("/v1/events", 403);
}

#[test]
fn only_a_fresh_event_with_the_accounts_signature_and_mode_is_taken() {
    let world = listening();
    hide_the_list(&world);
    world.elsewhere("/v1/payouts", "amount=300&currency=usd");
    assert_eq!(world.deliver(json!({"secret": "whsec_OfAnotherEndpointAltogether"})), [400].into());
    assert_eq!((Call::form(&world.endpoint(), "{}").send().status, world.alerts()), (400, 0));
    world.hear(json!({"twice": true}));
    assert_eq!(world.alerts(), 1);

    // A test event at a live account's endpoint is taken, so that it is not sent again, and dropped.
    world.vendor.intercept(|_| Some(http::Response::new(r#"{"id":"acct_live"}"#.into())));
    let live = json!({"name": "live", "vendor": "stripe", "secret": "sk_live_NotReal", "base_url": world.vendor.url});
    world.node.admin_post("/accounts", live).ok();
    world
        .node
        .admin_post("/accounts/live/event-secrets", json!({"secrets": [SIGNING_SECRET]}))
        .ok();
    world.elsewhere("/v1/payouts", "amount=400&currency=usd");
    let order = json!({"url": world.endpoint().replace("shop", "live"), "secret": SIGNING_SECRET});
    let sent = world.vendor.directly("/_sandbox/webhooks", &order.to_string()).send().ok();
    assert_eq!((&sent["sent"][0]["status"], world.alerts()), (&json!(200), 1));

    world.elsewhere("/v1/payouts", "amount=500&currency=usd");
    world.vendor.sandbox.configure(Settings { clock_offset_seconds: 600, ..Settings::default() });
    assert_eq!((world.deliver(json!({})), world.alerts()), ([400].into(), 1));
    assert!(!json!(world.node.list("/actions")).to_string().contains(SIGNING_SECRET));
}

#[test]
fn a_large_or_slow_body_is_refused_and_nothing_else_is_served() {
    let world = listening();
    let (endpoint, large) = (world.endpoint(), vec![b' '; (512 << 10) + 1]);
    let address = endpoint.split('/').nth(2).unwrap();
    let mut slow = TcpStream::connect(address).unwrap();
    slow.write_all(b"POST /events/shop HTTP/1.1\r\nhost: a\r\ncontent-length: 9\r\n\r\n{").unwrap();
    assert_eq!(Call::new(Method::POST, &endpoint, large).send().status, 413);
    for path in ["/events/nobody", "/api/v1/accounts", "/v1/charges"] {
        let call = Call::form(&format!("http://{address}{path}"), "").bearer(ADMIN_TOKEN);
        assert_eq!(call.send().status, 404);
    }
    let mut status = [0; 12];
    slow.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    slow.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 408");
}

#[test]
fn a_connected_accounts_payment_is_known_in_its_own_history() {
    let world = listening();
    let as_seller = |call: Call| call.header("stripe-account", "acct_seller").send();
    as_seller(world.vendor.directly("/v1/charges", &order(1, 500))).ok();
    world.hear(json!({}));
    as_seller(world.pay(1, 500)).assert_error(403, "possible_duplicate");
    world.pay(1, 500).send().made("forwarded");
}

#[test]
fn a_debit_whose_failure_is_heard_first_stays_failed() {
    let world = listening();
    hide_the_list(&world);
    let debit = world.elsewhere("/v1/payment_intents", &format!("{}&{DEBIT}", order(1, 500)));
    world.vendor.sandbox.finish(&debit, false).unwrap();
    world.hear(json!({"newest_first": true}));
    // A read of the intent would put a wrong record right.
    world.vendor.refuse_reads("/v1/", 500);
    world.pay(1, 500).send().made("forwarded");
}
