//! Scoped keys, their caps and the stop switches.

use http::Method;
use serde_json::json;

use crate::support::*;

#[test]
fn a_key_expires() {
    let world = World::start();
    let key = world.node.new_key("brief", json!({"caps": [], "expires_in": "1h"}));
    let call = world.node.charge(&key, &order(1, 500));
    call.clone().send().made("forwarded");
    world.home.run("keys update brief --expires 1s");
    until("expiry", || world.home.json("keys show brief")["status"] == "expired");
    call.send().assert_error(401, "key_expired");
}

#[test]
fn a_revoked_key_gets_nothing_from_the_next_request_not_even_a_replay() {
    let mut world = World::start();
    world.pay(1, 500).send().made("forwarded");
    world.home.run("keys revoke billing");
    world.pay(1, 500).send().assert_error(401, "key_revoked");
    world.crash_and_restart();
    world.pay(2, 500).send().assert_error(401, "key_revoked");
    assert_has(&world.home.fail("keys rotate billing"), "revoked");
    assert_eq!(world.vendor.writes(), 1);
}

#[test]
fn rotation_keeps_the_spend_and_the_history_and_ends_the_old_secret_after_its_grace() {
    let world = World::start();
    let rotate = |grace| {
        let key = world.home.json(&format!("keys rotate billing --grace {grace}"));
        key["secret"].as_str().unwrap().to_owned()
    };
    let id = world.pay(1, 6_000).send().made("forwarded");
    let second = rotate("1h");
    world.pay(2, 1_000).send().made("forwarded");
    assert_eq!(world.pay(1, 6_000).bearer(&second).send().made("replayed"), id);
    world.pay(3, 3_001).bearer(&second).send().assert_error(403, "spend_cap_exceeded");

    let third = rotate("1s");
    for old in [&world.key, &second] {
        until("the grace to end", || world.pay(1, 6_000).bearer(old).send().status != 200);
        world.pay(3, 3_000).bearer(old).send().assert_error(401, "key_expired");
    }
    world.pay(3, 3_000).bearer(&third).send().made("forwarded");
    assert_eq!(world.node.spent(), "100.00");
}

#[test]
fn a_new_cap_starts_from_what_the_key_has_already_spent() {
    let world = World::start();
    let key = world.node.new_key("free", json!({"caps": []}));
    let pay = |number, cents| world.node.charge(&key, &order(number, cents)).send();
    let set = |caps| world.node.admin(Method::PATCH, "/keys/free", &caps).ok();
    pay(1, 700).made("forwarded");

    set(cap("10"));
    pay(2, 301).assert_error(403, "spend_cap_exceeded");
    pay(2, 300).made("forwarded");
    set(json!({"caps": [{"count": 3, "per": "lifetime"}]}));
    pay(3, 5_000).made("forwarded");
    pay(4, 100).assert_error(403, "spend_cap_exceeded");
    set(cap("61"));
    pay(4, 101).assert_error(403, "spend_cap_exceeded");
    pay(4, 100).made("forwarded");
    world.home.run("verify");
}

#[test]
fn racing_calls_fill_a_cap_exactly() {
    let world = World::start();
    let answers = all_at_once((0..20).map(|number| world.pay(number, 1_250)));
    for refused in answers.iter().filter(|answer| answer.status != 200) {
        refused.assert_error(403, "spend_cap_exceeded");
    }
    assert_eq!(world.vendor.moved(), [1_250; 8]);
}

#[test]
fn a_stop_holds_for_its_target_alone_until_it_is_lifted_and_across_a_crash() {
    let mut world = World::start();
    let sibling = world.node.new_key("sibling", json!({"caps": []}));
    let add = format!("accounts add other --base-url {}", world.vendor.url);
    world.home.with("STRIPE_SECRET_KEY", "sk_test_other").run(&add);
    let stranger = world.home.json("keys create stranger --account other --no-cap");
    let keys = [world.key.clone(), sibling, stranger["secret"].as_str().unwrap().to_owned()];
    let passing = |node: &Node| {
        keys.clone().map(|key| {
            let answer = node.post(&key, "/v1/customers", "name=Ada").send();
            answer.status == 200 || {
                answer.assert_error(403, "stopped");
                false
            }
        })
    };
    for (target, expected) in [
        ("--key billing", [false, true, true]),
        ("--account shop", [false, false, true]),
        ("--all", [false; 3]),
    ] {
        world.home.run(&format!("stop {target}"));
        assert_eq!(passing(&world.node), expected, "{target}");
        world.crash_and_restart();
        assert_eq!(passing(&world.node), expected, "{target}");
        world.home.run(&format!("resume {target}"));
        assert_eq!(passing(&world.node), [true; 3], "{target}");
    }
}

#[test]
fn a_stop_reaches_a_twin_that_is_already_waiting_and_lets_the_first_call_finish() {
    let world = World::start();
    let (first, stalled) = world.vendor.stall(|| world.pay(1, 500).start());
    let twin = world.pay(1, 500).start();
    world.home.run("stop");
    twin.answer().assert_error(403, "stopped");
    drop(stalled);
    first.answer().made("forwarded");
}

#[test]
fn the_admin_api_takes_only_its_own_token() {
    let world = World::start();
    let keys = Call::get(&format!("{}/api/v1/keys", world.node.admin_url));
    for call in [keys.clone(), keys.clone().bearer(&world.key), keys.bearer("")] {
        assert_eq!(call.send().status, 401);
    }
    world.pay(1, 500).bearer(ADMIN_TOKEN).send().assert_error(401, "invalid_key");
}

#[test]
fn a_mistake_in_a_new_key_or_a_change_names_its_field() {
    let world = World::start();
    for (mut body, expected) in [
        (json!({"expires": "1h"}), "`expires_in`, `allow`"),
        (json!({"caps": [{"amount": 5, "currency": "usd", "per": "day"}]}), "caps[0].amount"),
    ] {
        let changed = world.node.admin(Method::PATCH, "/keys/billing", &body);
        (body["name"], body["account"]) = (json!("new"), json!("shop"));
        for answer in [changed, world.node.admin_post("/keys", body)] {
            assert_eq!(answer.status, 400);
            assert_has(&answer.body, expected);
        }
    }
}

#[test]
fn what_a_limit_refused_passes_as_soon_as_the_limit_is_lifted() {
    let world = World::start();
    let sid = world.add_twilio();
    let create = "keys create dialler --account texts --allow calls.update --count-cap 5/day";
    let key = world.home.json(create)["secret"].as_str().unwrap().to_owned();
    let path = format!("/2010-04-01/Accounts/{sid}/Calls/CA1.json");
    let lengthen = world.node.post(&key, &path, "TimeLimit=3600");
    assert_eq!(lengthen.clone().send().verdict(), "refused");
    world.home.run("keys update dialler --no-cap");
    assert_eq!(lengthen.send().verdict(), "forwarded");
}
