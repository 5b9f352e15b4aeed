//! A live business switches the proxy on, as docs/getting-started.md says.

use super::*;

/// What five billing libraries send, read from their source by a model, and some calls of a shop's own.
const LIBRARY_CALLS: &str = include_str!("../../fixtures/library-calls.tsv");
/// The objects that those calls name, each with the call that makes it.
const NAMED: &str = "
    cus   customers
    pm    payment_methods type=card
    price prices currency=usd&unit_amount=1500&recurring[interval]=month
    once  prices currency=usd&unit_amount=900
    cs    checkout/sessions mode=payment&line_items[0][price]={once}&line_items[0][quantity]=1
    sub   subscriptions customer={cus}&items[0][price]={price}
    sub2  subscriptions customer={cus}&items[0][price]={price}
    inv   invoices customer={cus}
    item  invoiceitems customer={cus}&invoice={inv}&amount=900&currency=usd
    pi    payment_intents amount=2000&currency=usd&customer={cus}&confirm=true&payment_method=pm_card_visa
    upi   payment_intents amount=2000&currency=usd
    ch    charges amount=4000&currency=usd&customer={cus}
    tr    transfers amount=2500&currency=usd&destination=acct_seller
";
const PAYOUT: &str = "payouts amount=100&currency=usd";

impl Shop {
    /// Made by a command, with these flags.
    fn key_from(&self, flags: &str) -> Key {
        let made = self.world.home.json(&format!("keys create app {flags}"));
        Key { name: "app".into(), secret: made["secret"].as_str().unwrap().to_owned() }
    }

    /// Each round is for objects of its own, so that it repeats no payment of another.
    fn send_library_calls(&mut self, key: &Key, round: u8) {
        self.ids = vec![("_1".into(), format!("_{round}")), ("{evt}".into(), "evt_0".into())];
        for row in rows(NAMED) {
            let (name, line) = row.split_once(' ').unwrap();
            let made = self.directly(line.trim()).send().ok();
            self.ids.push((format!("{{{name}}}"), made["id"].as_str().unwrap().to_owned()));
        }
        let calls: Vec<Vec<&str>> =
            LIBRARY_CALLS.lines().skip(1).map(|row| row.split('\t').collect()).collect();
        assert_eq!(calls.len(), 92);
        for call in calls {
            let (method, form) = (call[0].parse().unwrap(), self.fill(call[2]).replace('"', "%22"));
            let (target, body) = match self.fill(call[1]) {
                path if method == Method::POST || form.is_empty() => (path, form),
                path => (format!("{path}?{form}"), String::new()),
            };
            self.assert_passes_unchanged(key, method, &target, &body);
        }
    }

    #[track_caller]
    fn assert_passes_unchanged(&self, key: &Key, method: Method, target: &str, body: &str) {
        let before = self.world.vendor.received().len();
        let answer =
            Call::new(method.clone(), &format!("{}{target}", self.world.node.url), body.to_owned())
                .header("content-type", "application/x-www-form-urlencoded")
                .bearer(&key.secret)
                .fresh_key()
                .send();
        assert_eq!(answer.verdict(), "forwarded", "{method} {target} {body}: {}", answer.body);
        let has_arrived = self.world.vendor.received()[before..].iter().any(|own| {
            (own.method(), own.uri().to_string(), &own.body()[..])
                == (&method, target.to_owned(), body.as_bytes())
        });
        assert!(has_arrived, "{method} {target} {body}");
    }
}

#[test]
fn the_calls_of_billing_libraries_pass_an_observing_key_and_then_its_suggested_policy() {
    let mut shop = Shop::open();
    let key = shop.key_from("--mode observe");
    assert_has(&shop.world.home.run("keys show app"), "everything that the vendor's secret can do");
    assert_has(&shop.world.home.fail("keys suggest app"), "has made no call");
    shop.send_library_calls(&key, 1);

    assert_has(&shop.world.home.run("keys suggest app"), "would have refused none");
    assert_eq!(shop.world.home.json("keys show app")["allow"], json!(["*"]));
    let suggestion = shop.world.node.admin(Method::GET, "/keys/app/suggestion", &Value::Null).ok();
    shop.world.home.run("keys suggest app --enforce");
    let shown = shop.world.home.json("keys show app");
    assert_eq!(suggestion, json!({"allow": shown["allow"], "caps": shown["caps"]}));
    assert_eq!(shown["duplicates"]["mode"], "enforce");
    let kind = |cap: &Value| {
        ["currency", "direction", "counts"].map(|name| cap[name].as_str().unwrap()).join(" ")
    };
    let caps: Vec<String> = shown["caps"].as_array().unwrap().iter().map(kind).collect();
    assert_eq!(caps, ["eur in paid", "eur out paid", "usd in paid", "usd out paid"]);

    shop.send_library_calls(&key, 2);
    shop.assert_refused(&key, PAYOUT, "operation_not_allowed");
    shop.assert_refused(&key, "charges amount=99999999&currency=usd", "spend_cap_exceeded");
    assert_has(&shop.world.home.run("keys suggest app"), "payouts.create");
    shop.world.home.run("verify");
}

#[test]
fn nothing_that_the_proxy_cannot_read_fails_an_observed_call() {
    let shop = Shop::open();
    let key = shop.key_from("--mode observe");
    shop.world.vendor.refuse_reads("/v1/", 500);
    for line in [
        "refunds charge=$CHARGE&amount=100",
        "payment_intents/$INTENT/confirm",
        "invoices/$DRAFT/pay",
    ] {
        shop.call(&key, line).send().made("forwarded");
    }
    shop.world.vendor.behave();
    shop.assert_passes_unchanged(&key, Method::POST, "/v1/refunds", "charge=ch_none");
    shop.assert_passes_unchanged(&key, Method::POST, "/v1/charges?amount=1", "amount=2;a=%zz");
    shop.assert_passes_unchanged(&key, Method::POST, "/v1/things/th_1/ship", "a=1");

    let traffic = shop.world.home.json("keys suggest app --apply");
    assert_eq!(traffic["refused"][0]["operation"], "charges.create");
    shop.assert_passes_unchanged(&key, Method::POST, "/v1/things/th_2/ship", "a=1");
    shop.assert_refused(&key, "things/th_2/sink", "operation_not_allowed");
}

#[test]
fn a_refusal_gives_the_command_that_adds_one_entry() {
    let shop = Shop::open();
    let (key, home) = (shop.key_from("--no-cap --allow reads"), &shop.world.home);
    shop.call(&key, "GET refunds").send().ok();
    shop.assert_refused(&key, "GET apps/secrets", "operation_not_allowed");
    let refusal = shop.call(&key, PAYOUT).send();
    let command = refusal.json["error"]["message"].as_str().unwrap().split('`').nth(3).unwrap();
    home.run(&command.replace("onceward ", "").replace('\'', ""));
    shop.call(&key, PAYOUT).send().made("forwarded");
    assert_eq!(home.json("keys show app")["allow"], json!(["reads", "payouts.create"]));

    assert_has(
        &home.fail("keys update app --remove-allow charges.list"),
        "`reads` would still allow",
    );
    assert_has(&home.fail("keys update app --remove-allow charges.create"), "has no entry");
    assert_eq!(
        home.json("keys update app --remove-allow reads")["allow"],
        json!(["payouts.create"])
    );
    home.run("keys update app --expected-monthly 100");
    let caps = &home.json("keys update app --keep-caps --expected-monthly 9eur")["caps"];
    assert_eq!(caps.as_array().unwrap().len(), 4);
}

#[test]
fn a_suggestion_covers_a_keys_children_and_keeps_its_strict_caps() {
    let shop = Shop::open();
    shop.key_from("--allow * --cap 500usd/day");
    let child = shop.key(json!({"parent": "app", "allow": ["payouts.*"], "caps": []}));
    shop.call(&child, PAYOUT).send().made("forwarded");
    let suggestion = shop.world.node.admin(Method::GET, "/keys/app/suggestion", &Value::Null).ok();
    let caps = json!([
        {"amount": "500", "currency": "usd", "per": "day"},
        {"amount": "35.00", "currency": "usd", "per": "month", "direction": "out", "counts": "paid"},
    ]);
    assert_eq!(suggestion, json!({"allow": ["payouts.create"], "caps": caps}));
}

#[test]
fn sessions_that_nobody_pays_leave_an_expected_month_its_room() {
    let shop = Shop::open();
    let key = shop.key_from("--allow * --expected-monthly 100");
    for _ in 0..10 {
        let upgrade = "checkout/sessions mode=subscription&line_items[0][price]=$PRICE&line_items[0][quantity]=1";
        shop.call(&key, upgrade).send().made("forwarded");
    }
    assert_eq!(shop.spent(&key), "0.00");
    let charge =
        shop.call(&key, "charges amount=11000&currency=usd&customer=$CUSTOMER").send().ok();
    shop.assert_refused(
        &key,
        "charges amount=50&currency=usd&source=tok_visa",
        "spend_cap_exceeded",
    );
    shop.call(&key, &format!("refunds charge={}", charge["id"].as_str().unwrap()))
        .send()
        .made("forwarded");
}

#[test]
fn a_strict_cap_prices_a_hundred_lines_and_reads_each_price_once_for_each_account() {
    let shop = Shop::open();
    shop.world.vendor.intercept(|request| {
        let cents = if request.headers().contains_key("stripe-account") { 200 } else { 100 };
        let price = json!({"currency": "usd", "unit_amount": cents});
        request.uri().path().starts_with("/v1/prices/").then(|| Response::new(price.to_string()))
    });
    let session = |lines: usize| {
        let line = |place| {
            format!("&line_items[{place}][price]=price_{place}&line_items[{place}][quantity]=1")
        };
        format!("checkout/sessions mode=payment{}", (0..lines).map(line).collect::<String>())
    };
    let key = shop.key(cap("1"));
    for _ in 0..2 {
        assert_has(&shop.call(&key, &session(100)).send().body, "needs 100.00 USD");
    }
    let reads = shop.world.vendor.received().into_iter();
    assert_eq!(reads.filter(|own| own.uri().path().starts_with("/v1/prices/")).count(), 100);
    let connected = shop.call(&key, &session(1)).header("stripe-account", "acct_seller").send();
    assert_has(&connected.body, "needs 2.00 USD");
}

#[test]
fn what_a_browser_pays_counts_at_the_amount_that_it_paid() {
    let mut shop = Shop::open();
    let key = shop.key_from("--allow * --expected-monthly 100");
    let intent = shop.call(&key, "payment_intents amount=9000&currency=usd").send().ok();
    shop.remember("CART", &intent);
    shop.call(&key, "payment_intents/$CART amount=7000").send().ok();
    assert_eq!(shop.spent(&key), "0.00");
    shop.directly("payment_intents/$CART/confirm payment_method=pm_card_visa").send().ok();
    until("the payment to count", || {
        // In place of waiting until it is due.
        let hurry = "UPDATE payments SET due_at = 0 WHERE due_at IS NOT NULL";
        shop.world.home.sqlite().execute(hurry, []).unwrap();
        shop.spent(&key) != "0.00"
    });
    assert_eq!(shop.spent(&key), "70.00");
    shop.world.home.run("verify");
}
