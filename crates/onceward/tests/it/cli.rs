//! The command line.

use std::fs;

use serde_json::Value;

use crate::support::*;

#[test]
fn a_first_start_needs_only_the_vendors_secret() {
    let (home, vendor) = (Home::new(), Vendor::start());
    let serve = format!("serve --stripe-base-url {}", vendor.url);
    let mut node = Node::when_ready(home.with("STRIPE_SECRET_KEY", SECRET).spawn(&serve));
    until("the next step", || node.process.stdout().contains("onceward keys create"));
    assert_has(&node.process.stdout(), "billing --mode observe");

    let printed = home.run("keys create billing --expected-monthly 50000");
    assert_has(&printed, &node.url);
    let mut words = printed.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let key = words.find(|word| word.starts_with("rk_test_Onceward")).unwrap();
    node.charge(key, &order(1, 500)).send().made("forwarded");
    assert_eq!(home.json("keys show billing")["caps"][0]["amount"], "55000.00");
    assert!(!home.run("keys show billing --json").contains(key));

    node.shut_down();
    let node = Node::when_ready(home.with("STRIPE_SECRET_KEY", "sk_test_other").spawn(&serve));
    node.charge(key, &order(1, 500)).send().made("replayed");
    assert_eq!(home.json("accounts list")["data"].as_array().unwrap().len(), 1);
    let token = fs::read_to_string(home.data().join("admin.token")).unwrap();
    Call::get(&format!("{}/api/v1/keys", node.admin_url)).bearer(token.trim()).send().ok();
}

#[test]
fn lists_are_tables_or_json() {
    let world = World::start();
    let id = world.pay(1, 1_999).send().made("forwarded");
    world.pay(1, 1_999).send().made("replayed");
    for (command, heading, cell) in [
        ("accounts list", "NAME", "shop"),
        ("keys list", "NAME", "billing"),
        ("spend", "LEFT", "80.01"),
        ("log", "VERDICT", &id),
        ("review", "KIND", "replayed"),
    ] {
        let table = world.home.run(command);
        let (header, rows) = table.split_once('\n').unwrap();
        assert_has(header, heading);
        assert_has(rows, cell);
        assert_has(&world.home.json(command)["data"][0].to_string(), cell);
    }
}

#[test]
fn the_log_can_be_filtered() {
    let world = World::start();
    let id = world.pay(1, 500).send().made("forwarded");
    world.pay(1, 500).send().made("replayed");
    world.post("/v1/customers", "name=Ada").send().ok();
    world.pay(2, 500).bearer("vault_key_unknown").send();
    for (filter, count) in [
        ("--since 1h", 4),
        ("--since 2200-01-01", 0),
        ("--key billing", 3),
        ("--account shop --verdict forwarded", 2),
        ("--operation customers.create", 1),
        (&format!("--object {id}"), 2),
        ("-n 1", 1),
    ] {
        let rows = &world.home.json(&format!("log {filter}"))["data"];
        assert_eq!(rows.as_array().unwrap().len(), count, "{filter}");
    }
    assert_has(&world.home.fail("log --key nobody"), "there is no key `nobody`");
}

#[test]
fn following_the_log_prints_each_call_once_as_it_ends() {
    let world = World::start();
    let earlier = world.pay(1, 500).send().made("forwarded");
    let follower = world.home.spawn("log --follow --json");
    let (slow, stalled) = world.vendor.stall(|| world.pay(2, 600).start());
    let quick = world.pay(3, 700).send().made("forwarded");
    until("the quick call", || follower.stdout().contains(&quick));
    drop(stalled);
    let slow = slow.answer().made("forwarded");
    until("the slow call", || follower.stdout().contains(&slow));
    let object = |line| serde_json::from_str::<Value>(line).unwrap()["object"].clone();
    assert_eq!(follower.stdout().lines().map(object).collect::<Vec<_>>(), [earlier, quick, slow]);
}

#[test]
fn another_machine_needs_the_address_and_the_token() {
    let world = World::start();
    let elsewhere = Home::new().with("ONCEWARD_ADMIN_URL", &world.node.admin_url);
    assert_has(&elsewhere.fail("keys list"), "ONCEWARD_ADMIN_TOKEN");
    assert_has(&elsewhere.with("ONCEWARD_ADMIN_TOKEN", "wrong").fail("keys list"), "admin token");
    assert_has(&elsewhere.with("ONCEWARD_ADMIN_TOKEN", ADMIN_TOKEN).run("keys list"), "billing");
}

#[test]
fn a_secret_comes_from_a_file_as_an_editor_saves_it_and_never_from_an_argument() {
    let (home, vendor) = (Home::new(), Vendor::start());
    let _node = home.serve();
    let add = format!("accounts add shop --base-url {}", vendor.url);
    assert_has(&home.fail(&format!("{add} --secret {SECRET}")), "unexpected argument");
    assert_has(&home.fail(&add), "STRIPE_SECRET_KEY");
    fs::write(home.scratch().join("secret.txt"), format!("\u{feff}{SECRET}\r\n")).unwrap();
    home.run(&format!("{add} --secret-file secret.txt"));
    assert_eq!(vendor.received()[0].headers()["authorization"], format!("Bearer {SECRET}"));
}

#[test]
fn the_demo_shows_a_replay_and_a_cap() {
    let mut demo = Home::new().spawn("demo --once");
    assert!(demo.wait().success());
    let printed = demo.output();
    assert!(!printed.contains("WARN"), "{printed}");
    for verdict in ["(forwarded)", "(replayed)", "(refused)"] {
        assert_has(&printed, verdict);
    }
}

#[test]
fn a_key_shows_its_limits_as_the_flags_spell_them() {
    let world = World::start();
    assert!(!world.home.run("keys show billing").contains("windows"));
    let shown = world.home.run(
        "keys update billing --window replay=30s --scope customers=cus_1,cus_2 --breaker refusals=10,per=5m",
    );
    for limit in ["replay=30s\n", "customers=cus_1,cus_2", "refusals=10"] {
        assert_has(&shown, limit);
    }
    assert!(!shown.contains("null"), "{shown}");
}

#[test]
fn a_window_that_a_flag_or_a_file_sets_decides() {
    let world = World::start();
    let shown = world.home.run(
        "keys update billing --window replay_bare=1h --window replay=1h --window hold-again=1d",
    );
    for window in ["replay_bare=1h", "hold_again=1d"] {
        assert_has(&shown, window);
    }
    let pay = || world.post("/v1/charges", "amount=500&currency=usd&customer=cus_ada").send();
    pay().made("forwarded");
    pay().made("replayed");

    let file = world.home.scratch().join("policy.toml");
    let policy = r#"[keys.billing]
        account = "shop"
        caps = []
        duplicates = { windows = { replay_bare = "0s", hold_again = "2d" } }"#;
    std::fs::write(&file, policy).unwrap();
    world.home.run(&format!("apply {} --yes", file.display()));
    assert_has(&world.home.run("keys show billing"), "hold_again=2d");
    pay().assert_error(403, "possible_duplicate");
}

#[test]
fn a_count_is_not_called_payments() {
    let world = World::start();
    world.home.run("keys update billing --count-cap 7");
    let shown = world.home.run("spend");
    assert!(shown.contains("a count of 7") && !shown.contains("payments"), "{shown}");
}

#[test]
fn a_new_webhook_suggests_a_whole_command() {
    let world = World::start();
    let home = world.home.with("ONCEWARD_WEBHOOK_URL", &world.vendor.url);
    assert_has(&home.run("alerts add ops"), "`onceward alerts test \"ops\"`");
}

#[test]
fn postgres_without_a_master_key_points_to_the_generated_one() {
    let home = Home::new();
    home.serve().shut_down();
    // It fails before it connects, so no database need be there.
    let moved = home.with("ONCEWARD_DATABASE_URL", "postgres://127.0.0.1:0/onceward");
    assert_has(&moved.fail("serve"), "give the master.key that is there");
}
