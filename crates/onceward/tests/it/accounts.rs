//! Vendor accounts and their secrets.

use http::Response;
use serde_json::json;

use crate::support::*;

const ROLLED: &str = "sk_test_51RolledInTheDashboard";

/// In the sandbox each secret is an account of its own. Here they all belong to one.
fn give_all_secrets_to_one_account(world: &World) {
    let own = Call::get(&format!("{}/v1/account", world.vendor.sandbox.url())).bearer(SECRET);
    let body = own.send().body;
    world.vendor.intercept(move |request| {
        (request.uri() == "/v1/account").then(|| Response::new(body.clone()))
    });
}

fn add(world: &World, name: &str, secret: &str) -> Answer {
    let url = &world.vendor.url;
    let account = json!({"name": name, "vendor": "stripe", "secret": secret, "base_url": url});
    world.node.admin_post("/accounts", account)
}

#[test]
fn one_account_is_never_registered_twice() {
    let world = World::start();
    give_all_secrets_to_one_account(&world);
    for secret in [SECRET, ROLLED] {
        let refusal = add(&world, "again", secret);
        assert_eq!(refusal.status, 409);
        assert_has(&refusal.body, "already registered as `shop`");
    }
    world.vendor.refuse_reads("/v1/account", 403);
    assert_eq!(add(&world, "again", SECRET).status, 409);
    world.vendor.refuse_reads("/v1/account", 500);
    assert_eq!(add(&world, "again", ROLLED).status, 502);
    assert_eq!(world.node.list("/accounts").len(), 1);

    give_all_secrets_to_one_account(&world);
    assert_eq!(add(&world, "live", "sk_live_51ItsOtherMode").status, 201);
}

#[test]
fn a_secret_that_cannot_work_is_refused_with_the_reason() {
    let world = World::start();
    assert_has(&add(&world, "other", "pk_test_51Publishable").body, "publishable key");
    assert_has(&add(&world, "other", "sk_unknown_to_it").body, "rejects that secret");
    assert_has(&add(&world, "other", &world.key).body, "scoped key");
    assert_eq!(world.node.list("/accounts").len(), 1);
}

#[test]
fn a_new_secret_is_used_at_once_and_keeps_the_history() {
    let world = World::start();
    let id = world.pay(1, 500).send().made("forwarded");
    let with_new = world.home.with("STRIPE_SECRET_KEY", ROLLED);
    assert_has(&with_new.fail("accounts set-secret shop"), "another account");

    give_all_secrets_to_one_account(&world);
    with_new.run("accounts set-secret shop");
    assert_eq!(world.pay(1, 500).send().made("replayed"), id);
    world.pay(2, 500).send().made("forwarded");
    let sent = world.vendor.received().pop().unwrap();
    assert_eq!(sent.headers()["authorization"], format!("Bearer {ROLLED}"));
    assert_eq!(world.node.spent(), "10.00");
}

const OWN_RESTRICTED: &str = "rk_test_of_51TheVendorsOwnSecret";
const OTHERS_RESTRICTED: &str = "rk_test_of_51AnotherShop";

fn set_secret(world: &World, name: &str, secret: &str) -> Answer {
    world.node.admin_post(&format!("/accounts/{name}/secret"), json!({"secret": secret}))
}

#[test]
fn a_key_that_may_not_read_its_account_is_known_by_the_refusal() {
    let world = World::start();
    assert_has(&set_secret(&world, "shop", OTHERS_RESTRICTED).body, "another account");
    assert_has(&add(&world, "again", OWN_RESTRICTED).body, "already registered as `shop`");
    assert_eq!(set_secret(&world, "shop", OWN_RESTRICTED).status, 200);
    assert_eq!(add(&world, "other", OTHERS_RESTRICTED).status, 201);
    assert_has(&add(&world, "again", "sk_test_51AnotherShop").body, "registered as `other`");

    world.vendor.refuse_reads("/v1/account", 403);
    assert_has(&set_secret(&world, "shop", ROLLED).body, "does not say whether");
}

/// As `World::start`, but Stripe was down when the account was added.
fn with_an_unidentified_account() -> World {
    let (home, vendor) = (Home::new(), Vendor::start());
    vendor.refuse_reads("/v1/account", 500);
    let world = World::around(home.serve(), home, vendor);
    world.vendor.behave();
    world
}

fn answer_the_old_secret_with(world: &World, status: u16) {
    world.vendor.intercept(move |request| {
        let is_old = request.headers()["authorization"] == format!("Bearer {SECRET}");
        is_old.then(|| Response::builder().status(status).body("{}".to_owned()).unwrap())
    });
}

#[test]
fn an_unidentified_account_is_identified_before_a_secret_is_compared_with_it() {
    let world = with_an_unidentified_account();
    answer_the_old_secret_with(&world, 500);
    assert_eq!(set_secret(&world, "shop", ROLLED).status, 502);
    assert_eq!(add(&world, "again", OWN_RESTRICTED).status, 502);
    world.vendor.behave();
    assert_has(&set_secret(&world, "shop", ROLLED).body, "another account");
    assert_eq!(set_secret(&world, "shop", OWN_RESTRICTED).status, 200);
}

#[test]
fn an_unidentified_account_whose_secret_is_revoked_takes_a_new_one() {
    let world = with_an_unidentified_account();
    answer_the_old_secret_with(&world, 401);
    assert_eq!(set_secret(&world, "shop", OWN_RESTRICTED).status, 200);
    assert_has(&set_secret(&world, "shop", ROLLED).body, "another account");
}

#[test]
fn a_look_up_uses_the_new_secret_once_the_old_one_is_dead() {
    let world = World::start();
    world.home.run("keys update billing --allow charges.create,refunds.create");
    let charge = world.pay(1, 500).send().made("forwarded");
    assert_eq!(set_secret(&world, "shop", OWN_RESTRICTED).status, 200);
    answer_the_old_secret_with(&world, 401);
    world.post("/v1/refunds", &format!("charge={charge}")).send().made("forwarded");
}

#[test]
fn a_key_looks_like_its_vendors_own_and_does_not_work_there() {
    let world = World::start();
    give_all_secrets_to_one_account(&world);
    add(&world, "live", "sk_live_51ItsOtherMode").ok();
    let mail = json!({"name": "mail", "vendor": "resend", "secret": "re_test_team", "base_url": world.vendor.url});
    world.node.admin_post("/accounts", mail).ok();
    world.add_twilio();
    for (account, prefix) in [
        ("shop", "rk_test_"),
        ("live", "rk_live_"),
        ("mail", "re_vaultkey_"),
        ("texts", "vault_key_"),
    ] {
        let new = json!({"name": account, "account": account, "caps": []});
        let made = world.node.admin_post("/keys", new).ok();
        for key in [made, world.node.admin_post(&format!("/keys/{account}/rotate"), json!({})).ok()]
        {
            let secret = key["secret"].as_str().unwrap();
            let rest = secret.strip_prefix(prefix).unwrap();
            assert!(rest.len() == 48 && rest.bytes().all(|byte| byte.is_ascii_alphanumeric()));
            assert_has(&add(&world, "other", secret).body, "scoped key");
        }
    }
    assert_eq!(world.vendor.directly("/v1/customers", "").bearer(&world.key).send().status, 401);
}

#[test]
fn an_organisation_key_serves_each_account_that_it_is_registered_for() {
    let world = World::start();
    let home = world.home.with("STRIPE_SECRET_KEY", "sk_org_test_51TheWholeGroup");
    let add = |rest: &str| format!("accounts add --base-url {} {rest}", world.vendor.url);
    assert_has(&home.fail(&add("east")), "name one with --stripe-context");
    assert_has(&home.fail(&add("east --stripe-context east")), "the id of one account");
    home.run(&add("east --stripe-context acct_East"));
    home.run(&add("west --stripe-context acct_West"));
    assert_has(&home.fail(&add("again --stripe-context acct_East")), "registered as `east`");

    let [east, west] = ["east", "west"].map(|name| {
        let key = home.json(&format!("keys create {name} --account {name} --cap 100usd"));
        world.node.charge(key["secret"].as_str().unwrap(), &order(1, 500))
    });
    let first = east.clone().send().made("forwarded");
    assert_eq!(
        east.clone().fresh_key().header("stripe-context", "acct_East").send().made("replayed"),
        first
    );
    west.send().made("forwarded");
    east.fresh_key().header("stripe-account", "acct_Seller").send().made("forwarded");
    let paid = world.vendor.sandbox.journal().movements;
    let paid: Vec<&str> = paid.iter().map(|movement| &*movement.account).collect();
    assert_eq!(paid, ["acct_East", "acct_West", "acct_Seller"]);

    let scan = format!("scan --base-url {}", world.vendor.url);
    assert_has(&home.fail(&scan), "name one with --stripe-context");
    home.run(&format!("{scan} --stripe-context acct_West"));
    assert_eq!(world.vendor.received().pop().unwrap().headers()["stripe-context"], "acct_West");

    // An account's own key gives way to the organisation's, and its history stays.
    let charge = world.pay(2, 700).send().made("forwarded");
    let identity =
        world.node.list("/accounts")[0]["identity"].as_str().unwrap().replace(" (test)", "");
    assert_has(
        &home.fail("accounts set-secret shop --stripe-context acct_West"),
        "another account",
    );
    home.run(&format!("accounts set-secret shop --stripe-context {identity}"));
    assert_eq!(world.pay(2, 700).send().made("replayed"), charge);
    Call::get(&format!("{}/v1/charges/{charge}", world.node.url)).bearer(&world.key).send().ok();
}
