//! Copies of a SQLite store.

use std::{fs, path::Path};

use onceward_core::{NodeId, StoreError, TxResult};
use rusqlite::OpenFlags;

use crate::{
    Folder, MasterKey, Session,
    connection::Connection,
    failed,
    folder::{owner_only, publish},
    sqlite::{Sqlite, explain},
    store::prepare,
};

/// Copies one moment of the store while its server runs. The copy needs the same master key.
pub fn back_up(folder: &Folder, to: &Path) -> TxResult<()> {
    copy(&folder.database(), to, |_| Ok(()))
}

/// The restored store has all traffic stopped, since it has forgotten what came after the backup.
pub fn restore(backup: &Path, folder: &Folder, master: &MasterKey) -> TxResult<()> {
    let _lock = folder.lock()?;
    let wal = folder.log();
    if wal.exists() && !folder.database().exists() {
        return Err(StoreError::Lasting(format!(
            "{} is left from another store; move it away",
            wal.display()
        )));
    }
    copy(backup, &folder.database(), |draft| {
        let mut db = Sqlite::open(draft, NodeId(0))?;
        if !db.has_table("payments")? {
            return Err(StoreError::Lasting(format!(
                "{} is not a backup of Onceward's",
                backup.display()
            )));
        }
        let vault = prepare(&mut db, master)?;
        Session::new(&mut db, &vault, &mut Default::default()).stop_everything(true)
    })
}

fn copy(from: &Path, to: &Path, finish: impl FnOnce(&Path) -> TxResult<()>) -> TxResult<()> {
    if !from.is_file() {
        return Err(StoreError::Lasting(format!("there is no store at {}", from.display())));
    }
    if to.exists() {
        return Err(StoreError::Lasting(format!(
            "{} exists; move it away, or choose another place",
            to.display()
        )));
    }
    let draft = to.with_extension(format!("{}.partial", std::process::id()));
    let doing = format!("{} could not be written", to.display());
    let write = || {
        let name = draft
            .to_str()
            .ok_or_else(|| StoreError::Lasting(format!("{doing}: its name is not UTF-8")))?;
        owner_only().truncate(true).open(&draft).map_err(failed(&doing))?;
        let source = rusqlite::Connection::open_with_flags(from, OpenFlags::SQLITE_OPEN_READ_ONLY);
        source.and_then(|source| source.execute("VACUUM INTO ?1", [name])).map_err(explain)?;
        finish(&draft)?;
        publish(&draft, to).map_err(failed(&doing))
    };
    write().inspect_err(|_| _ = fs::remove_file(&draft))
}
