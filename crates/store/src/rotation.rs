//! Replaces the data key under running nodes.
//!
//! Whoever has the old master key and a copy of the store knows all that a node has on disk. So each
//! process makes a key pair in memory and stores the public half, to which a rotation seals the new
//! data key. Every transaction starts by seeing whether there is one.

use crypto_box::{PublicKey, SecretKey, aead::OsRng};
use onceward_core::{ClaimId, NodeId, StoreError, TxResult};

use crate::{
    Lock, MasterKey, Session, Store,
    batched::{next_rows, placeholders},
    connection::{Row, Sql, Statement, Value, damaged, values},
    session::{Part, place_of_body, place_of_flows, place_of_webhook},
    vault::{FORMER_KEYS, Vault},
};

const ROWS_AT_ONCE: usize = 200;

/// A table with a sealed column.
struct Sealed {
    table: &'static str,
    column: &'static str,
    key: &'static [&'static str],
    /// What a value is sealed to, from its row's key.
    place: fn(&mut Row) -> TxResult<Vec<u8>>,
}

const fn sealed(
    table: &'static str,
    key: &'static [&'static str],
    place: fn(&mut Row) -> TxResult<Vec<u8>>,
) -> Sealed {
    Sealed { table, column: "sealed", key, place }
}

fn part(row: &mut Row) -> TxResult<Vec<u8>> {
    let claim: ClaimId = row.take()?;
    Ok(place_of_body(claim, u8::try_from(row.take::<i64>()?).map_err(damaged)?))
}

/// The secrets come first.
static ALL_SEALED: [Sealed; 9] = [
    sealed("accounts", &["id"], Row::take),
    Sealed {
        column: "value",
        ..sealed("settings", &["name"], |row| Ok(row.take::<String>()?.into()))
    },
    sealed("webhooks", &["name"], |row| {
        Ok(place_of_webhook(&row.take::<String>()?).to_be_bytes().into())
    }),
    sealed("requests", &["payment"], |row| Ok(place_of_body(row.take()?, Part::Request as u8))),
    sealed("swallowed", &["payment", "call"], |row| {
        Ok(place_of_body(row.take()?, Part::Swallowed as u8))
    }),
    sealed("bodies", &["payment", "part"], part),
    sealed("under_way", &["id"], Row::take),
    sealed("payments", &["id"], Row::take),
    sealed("flows", &["account_id"], |row| Ok(place_of_flows(row.take()?))),
];

/// One connection's data key, and the means to receive the next.
#[derive(Clone)]
pub(crate) struct Keyring {
    pub vault: Vault,
    node: NodeId,
    own: SecretKey,
}

impl Keyring {
    pub(crate) fn announce(db: &mut dyn Sql, vault: Vault) -> TxResult<Self> {
        let (node, own) = (db.node(), SecretKey::generate(&mut OsRng));
        let sql = "INSERT INTO handovers (node, public_key) VALUES (?1, ?2)";
        db.execute(sql, values![node, own.public_key().as_bytes().to_vec()])?;
        Ok(Self { vault, node, own })
    }

    /// Its rows are for [`Self::keep_up`].
    pub(crate) fn question(&self) -> Statement {
        let sql = "SELECT value, (SELECT sealed FROM handovers WHERE node = ?2) FROM settings WHERE name = ?1";
        Statement::new(sql, values![FORMER_KEYS, self.node])
    }

    pub(crate) fn keep_up(&mut self, mut rows: Vec<Row>) -> TxResult<()> {
        let Some(row) = rows.first_mut() else { return Ok(()) };
        let (former, handed): (_, Option<Vec<u8>>) = (row.take()?, row.take()?);
        if former != self.vault.sealed_former {
            let key = handed.and_then(|sealed| self.own.unseal(&sealed).ok()?.try_into().ok());
            let advice =
                "the master key was rotated without this process; restart it with the new key";
            self.vault = key
                .and_then(|key| Vault::new(key, former))
                .ok_or_else(|| StoreError::Passing(advice.into()))?;
        }
        Ok(())
    }
}

fn hand_over(db: &mut dyn Sql, key: &[u8; 32]) -> TxResult<()> {
    for mut row in db.query("SELECT node, public_key FROM handovers", &[])? {
        let (node, public): (NodeId, Vec<u8>) = (row.take()?, row.take()?);
        let public = PublicKey::from_slice(&public).map_err(damaged)?;
        let sealed = public.seal(&mut OsRng, key).map_err(damaged)?;
        db.run("UPDATE handovers SET sealed = ?2 WHERE node = ?1", values![node, sealed])?;
    }
    Ok(())
}

impl Sealed {
    /// Seals the rows after the key `past` anew. Returns the last one's key, if there were any.
    fn renew(&self, tx: &mut Session<'_>, past: &[Value]) -> TxResult<Option<Vec<Value>>> {
        let (Self { table, column, place, .. }, (db, vault)) = (self, tx.db_and_vault());
        let (key, width) = (self.key.join(", "), self.key.len());
        let (places, columns) = (placeholders(1, width), format!("{column}, {key}"));
        // A row that a node has written meanwhile is under the new key already.
        let update = format!(
            "UPDATE {table} SET {column} = ?{} WHERE ({key}) = {places} AND {column} = ?{}",
            width + 1,
            width + 2
        );
        let mut last = None;
        for mut row in next_rows(db, (&columns, table, &key), past, ROWS_AT_ONCE)? {
            let old: Vec<u8> = row.take()?;
            let key = last.insert(Vec::from_iter(row.0.clone()));
            let place = place(&mut row)?;
            if let Some(plain) = vault.open_former(&place, &old) {
                let new = vault.seal(&place, &plain)?;
                db.run(&update, &[key.as_slice(), &[new.into(), old.into()]].concat())?;
            }
        }
        Ok(last)
    }
}

impl Store {
    /// From now on a new data key seals all that is written, and only these master keys open it.
    pub async fn replace_data_key(&self, masters: Vec<MasterKey>) -> TxResult<()> {
        // With every account's lock, no payment is still being written under the old key.
        let accounts = self.read(|tx| tx.account_ids()).await?;
        let replace = move |tx: &mut Session<'_>| {
            let (db, vault) = tx.db_and_vault();
            let key = vault.replace(db, &masters)?;
            hand_over(db, &key)
        };
        self.write_across(&accounts, replace).await
    }

    /// Has this master key alone open the present data key.
    pub async fn seal_under(&self, master: MasterKey) -> TxResult<()> {
        let seal = move |tx: &mut Session<'_>| {
            let (db, vault) = tx.db_and_vault();
            vault.seal_under(db, std::slice::from_ref(&master))
        };
        Ok(self.write(Lock::Registry, seal).await?)
    }

    /// Seals anew, in small transactions, all that is under a former data key.
    pub async fn renew_seals(&self) -> TxResult<()> {
        for sealed in &ALL_SEALED {
            let mut next = Some(Vec::new());
            while let Some(past) = next {
                let began = std::time::Instant::now();
                next = self.write(Lock::Nothing, move |tx| sealed.renew(tx, &past)).await?;
                // SQLite gives its lock to whoever asks first, and a server has to get its turns.
                tokio::time::sleep(began.elapsed()).await;
            }
        }
        Ok(())
    }
}
