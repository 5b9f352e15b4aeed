//! A rotation leaves nothing that the old data key opens, and stops no running node.

use onceward_core::{Secret, Slot, Swallowed, Tx, TxResult};

use super::{
    bench::{Bench, Database, LOCK, wait},
    fixtures::*,
};
use crate::{
    MasterKey, Session, Webhook,
    connection::{Sql, Value},
};

on_each_database!(Bench::on:
    every_sealed_value_changes_and_a_running_node_goes_on,
    a_node_that_was_handed_no_key_writes_nothing,
);

/// Every value that is sealed, in any table.
fn sealed_values(db: &mut dyn Sql) -> TxResult<Vec<Value>> {
    let schema = [
        include_str!("../../migrations/V1__first.sql"),
        include_str!("../../migrations/V2__second.sql"),
    ]
    .concat();
    let tables =
        schema.split("CREATE TABLE ").filter_map(|rest| rest.split_once(';')?.0.split_once(' '));
    let sealed = tables.filter(|(_, columns)| columns.contains("sealed BLOB NOT NULL"));
    let reads = sealed.map(|(table, _)| format!("SELECT sealed FROM {table}"));
    let mut values = Vec::new();
    for sql in reads.chain(["SELECT value FROM settings WHERE name = 'a secret'".into()]) {
        let rows = db.query(&sql, &[])?;
        assert!(!rows.is_empty(), "this test has to give a row to `{sql}`");
        values.extend(rows.into_iter().flat_map(|row| row.0));
    }
    Ok(values)
}

fn fill(tx: &mut Session<'_>) -> TxResult<onceward_core::ClaimId> {
    claim(tx, 1, 10)?;
    let paid = claim(tx, 2, 10)?.unwrap();
    settle(tx, &paid, &success(&paid))?;
    onceward_core::machine::deliver(tx, paid.claim.id, Some(START), START)?;
    tx.put_swallowed(
        paid.claim.id,
        &Swallowed { call: paid.call(), key: KEY, request: request(b"") },
    )?;
    tx.put_secret("a secret", b"its value")?;
    tx.change_flows(ACCOUNT, |_| ())?;
    tx.add_webhook(&Webhook { name: "a".into(), url: Secret::new("b"), signing_secret: None })?;
    Ok(paid.claim.id)
}

fn every_sealed_value_changes_and_a_running_node_goes_on(bench: &Bench) {
    let id = bench.write(fill);
    let all = move |tx: &mut Session<'_>| {
        let opened =
            (tx.claim(id)?, tx.answer(id, Slot::First)?, tx.swallowed(id)?, tx.secret("a secret")?);
        let (db, vault) = tx.db_and_vault();
        Ok((opened, vault.key, sealed_values(db)?))
    };
    let (opened, old_key, old_values) = wait(bench.store.read(all)).unwrap();

    let visitor = bench.database.visit();
    wait(visitor.replace_data_key(vec![MasterKey::generate()])).unwrap();
    assert_eq!(wait(bench.store.read(all)).unwrap().0, opened);
    wait(visitor.renew_seals()).unwrap();
    let (still, key, values) = wait(bench.store.read(all)).unwrap();
    assert_eq!((still, values.len()), (opened, old_values.len()));
    assert!(key != old_key && !values.iter().any(|value| old_values.contains(value)));

    // What the node writes now needs no renewing.
    bench.decide(|tx| claim(tx, 3, 10)).unwrap();
    let written = wait(visitor.read(all)).unwrap().2;
    wait(visitor.renew_seals()).unwrap();
    assert!(wait(visitor.read(all)).unwrap().2.iter().all(|value| written.contains(value)));
}

fn a_node_that_was_handed_no_key_writes_nothing(bench: &Bench) {
    bench.write(|tx| tx.db_and_vault().0.run("DELETE FROM handovers", &[]));
    wait(bench.database.visit().replace_data_key(vec![MasterKey::generate()])).unwrap();
    let failed = wait(bench.store.write(LOCK, |tx| claim(tx, 1, 10))).unwrap_err();
    assert!(failed.error.to_string().contains("restart it with the new key"), "{failed:?}");
}
