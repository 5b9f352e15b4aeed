//! What was left open in a store of schema 1. `scripts/make-fixture` says what is in it.

use std::fs;

use onceward_core::Account;
use serde_json::json;

use crate::{support::*, upgrading::for_a_fixture};

/// The fixture, changed by `prepare` while it is still of schema 1, in front of a new vendor.
fn upgraded(prepare: impl FnOnce(&rusqlite::Connection)) -> World {
    let home = for_a_fixture(&Home::new());
    let (backup, vendor) = (home.scratch().join("backup.db"), Vendor::start());
    fs::write(&backup, include_bytes!("../fixtures/schema-1.db")).unwrap();
    prepare(&rusqlite::Connection::open(&backup).unwrap());
    home.run(&format!("restore {}", backup.display()));
    let base_url = vendor.url.clone();
    home.unsealed(move |tx| {
        let old = tx.find_account("stripe")?.unwrap();
        tx.put_account(&Account { base_url: base_url.clone(), ..Account::clone(&old) })
    });
    let node = home.serve();
    home.run("resume");
    World { node, vendor, home, key: include_str!("../fixtures/schema-1.key").trim().into() }
}

#[test]
fn its_swallowed_request_can_be_sent_and_its_hold_confirmed_but_not_released() {
    let world = upgraded(|_| ());
    let [replayed, held] = ["replayed", "held"].map(|kind| world.node.await_review(kind));
    assert_eq!(replayed["payment"], held["payment"]);
    assert_has(&world.home.run(&format!("review send {} --yes", replayed["cursor"])), "resolved");
    assert_eq!((world.vendor.moved(), world.node.spent()), (vec![2_000], "80.00".into()));

    assert_has(&world.home.run("review list --kind held"), "[cannot be released");
    world.home.fail(&format!("review release {}", held["cursor"]));
    world.home.run(&format!("review confirm {}", held["cursor"]));
    world.home.run("verify");
}

#[test]
fn its_payments_are_listed_and_summed_once() {
    // The fixture was saved before any call was added up. Here all were, each attempt by itself.
    let added_up = r#"
        INSERT OR REPLACE INTO settings
            VALUES ('roll-up', CAST('{"round": 1, "cursor": 6, "awaited": {}}' AS BLOB));
        INSERT OR REPLACE INTO tallies
            SELECT 10, 1790000000000, 'a key', id, '"held"', 'usd', 2, 1, 2000 FROM accounts"#;
    assert_is_listed_and_summed(&upgraded(|_| ()));
    assert_is_listed_and_summed(&upgraded(|db| db.execute_batch(added_up).unwrap()));
}

fn assert_is_listed_and_summed(world: &World) {
    let rows = ["paid 1000", "paid 2000", "unknown 0"].map(|own| format!("charges.create {own}"));
    assert_eq!(crate::books::listed(world), rows);
    for (report, expected) in [("spend", ("in", 2, 3_000)), ("duplicates", ("replayed", 1, 2_000))]
    {
        let sums = world.node.list(&format!("/reports/{report}?since=2020-01-01T00:00Z"));
        let sums =
            sums.iter().map(|own| json!([own["measure"], own["count"], own["amount"]["minor"]]));
        assert_eq!(Vec::from_iter(sums), [json!(expected)]);
    }
}

/// Each resend used to add a reservation, which differed from the first in its number.
fn add_resends(db: &rusqlite::Connection, resends: u16) {
    // In MessagePack: the head of a list, an id of 16 bytes with its own head, and that number.
    const NUMBER_AT: usize = 1 + 2 + 16;
    let newest = "SELECT seq, record FROM ledger ORDER BY seq DESC";
    let (seq, first): (i64, Vec<u8>) =
        db.query_row(newest, [], |row| Ok((row.get(0)?, row.get(1)?))).unwrap();
    assert_eq!(first[NUMBER_AT], 1);
    let copy = "INSERT INTO ledger (account_id, subject, payment, send, action, record)
                SELECT account_id, subject, payment, ?2, action, ?3 FROM ledger WHERE seq = ?1";
    let tx = db.unchecked_transaction().unwrap();
    for send in 2..2 + resends {
        let ([high, low], mut record) = (send.to_be_bytes(), first.clone());
        record.splice(NUMBER_AT..=NUMBER_AT, [0xcd, high, low]);
        tx.execute(copy, (seq, send, record)).unwrap();
    }
    tx.commit().unwrap();
}

#[test]
fn a_payment_with_thousands_of_reservations_is_settled_either_way() {
    for (decision, spent) in [("happened", "60.00"), ("did-not-happen", "30.00")] {
        let world = upgraded(|db| add_resends(db, 3_000));
        assert_eq!(world.node.spent(), "60.00");
        let item = &world.node.await_review("unknown")["cursor"];
        world.home.run(&format!("review {decision} {item}"));
        assert_eq!((world.node.reviews("unknown").len(), world.node.spent()), (0, spent.into()));
        world.home.run("verify");
        world.pay(1, 500).send().made("forwarded");
    }
}
