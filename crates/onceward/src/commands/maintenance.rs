//! Commands that open the store themselves, and need no running server.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use onceward_core::Meter;
use onceward_host::now;
use onceward_store::{
    Drift, Folder, Location, Lock, MasterKey, Store, back_up, move_to_postgres, restore,
};
use serde_json::json;

use crate::{
    output::{note, or_dash, table},
    secrets,
    settings::{DATABASE_URL, MASTER_KEY, Settings, StoreSettings},
};

const NEW_MASTER_KEY: &str = "ONCEWARD_NEW_MASTER_KEY";

#[derive(Subcommand)]
pub(crate) enum Maintenance {
    /// Recompute every running total from the ledger, and fail if one differs
    Verify {
        /// Set the totals that differ to what the ledger says
        #[arg(long)]
        repair: bool,
        #[command(flatten)]
        store: StoreSettings,
    },
    /// Copy a SQLite store to a new file, even while it is being served
    Backup {
        file: PathBuf,
        #[command(flatten)]
        store: StoreSettings,
    },
    /// Make a backup the store of an empty data folder, with all traffic stopped
    Restore {
        file: PathBuf,
        #[command(flatten)]
        store: StoreSettings,
    },
    /// Replace the master key and the data key. Running nodes go on, and need the new key when they next start
    RotateMasterKey {
        /// The new key, in place of ONCEWARD_NEW_MASTER_KEY. A key in the data folder needs neither
        #[arg(long, value_name = "FILE")]
        new_key_file: Option<PathBuf>,
        #[command(flatten)]
        store: StoreSettings,
    },
    /// Move a stopped SQLite store, whole, to the empty database at ONCEWARD_DATABASE_URL
    MoveToPostgres(StoreSettings),
}

impl Maintenance {
    pub(crate) async fn run(self, settings: &Settings) -> Result<()> {
        let done = |what: String| settings.show(&json!({ "done": what }), |_| what.clone());
        match self {
            Self::Verify { repair, store } => {
                verify(
                    settings,
                    &Store::visit(&store.location(settings)?, store.master_key()?)?,
                    repair,
                )
                .await
            }
            Self::Backup { file, store } => {
                back_up(&sqlite_folder(settings, &store)?, &file)?;
                done(format!(
                    "Wrote {}. It opens only with the present master key, which it does not hold.",
                    file.display()
                ))
            }
            Self::Restore { file, store } => {
                let folder = sqlite_folder(settings, &store)?;
                restore(&file, &folder, &existing_key(&folder, &store)?)?;
                done("Restored, with all traffic stopped. The store has forgotten the payments, spend and \
                      revocations that came after the backup. Start the server, check those, then run \
                      `onceward resume`.".into())
            }
            Self::RotateMasterKey { new_key_file, store } => {
                let new = secrets::from_file_or_env(new_key_file.as_deref(), NEW_MASTER_KEY)?;
                let new = new.map(|text| text.expose().parse()).transpose()?;
                done(rotate(&store.location(settings)?, store.master_key()?, new).await?)
            }
            Self::MoveToPostgres(store) => {
                let (folder, url) = (settings.folder()?, store.database_url()?);
                let url =
                    url.with_context(|| format!("set {DATABASE_URL} to the database to move to"))?;
                let counts = move_to_postgres(&folder, &url, &existing_key(&folder, &store)?)?;
                let rows: u64 = counts.iter().map(|(_, rows)| rows).sum();
                done(format!(
                    "Moved {rows} rows in {} tables, and retired the SQLite store. Start each node with \
                     {DATABASE_URL}, and with the same master key in {MASTER_KEY}.",
                    counts.len()
                ))
            }
        }
    }
}

fn sqlite_folder(settings: &Settings, store: &StoreSettings) -> Result<Folder> {
    match store.location(settings)? {
        Location::Sqlite(folder) => Ok(folder),
        Location::Postgres(_) => {
            bail!("this is for SQLite; back up and restore PostgreSQL with its own tools")
        }
    }
}

fn existing_key(folder: &Folder, store: &StoreSettings) -> Result<MasterKey> {
    let advice = || {
        format!("set {MASTER_KEY}, or put the store's master.key in {}", folder.path().display())
    };
    store.master_key()?.or(folder.master_key()?).with_context(advice)
}

async fn verify(settings: &Settings, store: &Store, repair: bool) -> Result<()> {
    let mut drifts = Vec::new();
    for account in store.read(|tx| tx.account_ids()).await? {
        let found = store.read(move |tx| tx.verify(account)).await?;
        if repair && !found.is_empty() {
            store
                .write(Lock::Account(account), move |tx| tx.repair(account))
                .await
                .map_err(|failed| failed.error)?;
        }
        drifts.extend(found);
    }
    let rows = drifts.iter().map(
        |Drift { meter: Meter { holder, from, currency, .. }, stored, recomputed }| {
            [
                holder.to_string(),
                from.to_string(),
                or_dash(currency.as_ref()),
                stored.to_string(),
                recomputed.to_string(),
            ]
        },
    );
    let rows: Vec<_> = rows.collect();
    let named = |[holder, from, currency, stored, ledger]: &[String; 5]| json!({"holder": holder, "from": from, "currency": currency, "stored": stored, "ledger": ledger});
    let report =
        json!({"differences": rows.iter().map(named).collect::<Vec<_>>(), "repaired": repair});
    let header = ["KEY OR ACCOUNT", "PERIOD FROM", "CURRENCY", "STORED (MINOR UNITS)", "LEDGER"];
    settings
        .show(&report, |_| table(header, rows, "Every running total agrees with the ledger."))?;
    ensure!(
        repair || drifts.is_empty(),
        "these totals differ from the ledger; `onceward verify --repair` resets them"
    );
    Ok(())
}

async fn rotate(
    location: &Location,
    given: Option<MasterKey>,
    new: Option<MasterKey>,
) -> Result<String> {
    let store = Store::visit(location, given.clone())?;
    let old = location.master_key(given.clone())?;
    let outcome = match (location, given, new) {
        (Location::Sqlite(folder), None, new) => {
            // Both keys open the store while the file changes, so a crash here locks nobody out.
            let new = new.unwrap_or_else(MasterKey::generate);
            let former =
                format!("master.key.until-{}", now().timestamp().strftime("%Y%m%dT%H%M%S%.3fZ"));
            folder.write(&former, &old.to_hex())?;
            store.replace_data_key(vec![old, new.clone()]).await?;
            folder.put_master_key(&new)?;
            store.seal_under(new).await?;
            format!(
                "In the data folder, master.key has the new key and {former} the old. Keep a copy of each"
            )
        }
        (_, _, Some(new)) => {
            store.replace_data_key(vec![new]).await?;
            format!("Put the new key in {MASTER_KEY} before any node next starts")
        }
        (_, _, None) => {
            bail!("set {NEW_MASTER_KEY} or --new-key-file; make a key with `openssl rand -hex 32`")
        }
    };
    note(format_args!(
        "The new master key is in force. Encrypting the store anew; if that is cut short, rotate \
         again from the new key."
    ));
    store.renew_seals().await?;
    Ok(format!(
        "The store is under a new data key. {outcome}. Earlier backups still need the old key."
    ))
}
