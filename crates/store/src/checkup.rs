//! What the database itself says of its health.

use onceward_core::{NodeId, TxResult};

use crate::{Location, store::off_runtime};

impl Location {
    /// Its problems, each with its cure.
    pub fn check_up(&self) -> TxResult<Vec<String>> {
        let sql = match self {
            Self::Sqlite(_) => {
                "SELECT 'damaged (' || quick_check || '); restore it from a backup' FROM pragma_quick_check
                 WHERE quick_check <> 'ok'"
            }
            Self::Postgres(_) => {
                "SELECT name || ' is off, so a power cut could lose payments; turn it on' FROM pg_settings
                 WHERE name IN ('fsync', 'full_page_writes') AND setting = 'off'"
            }
        };
        off_runtime(|| {
            let rows = self.connector(NodeId(0))?()?.query(sql, &[])?;
            rows.into_iter().map(|mut row| row.take()).collect()
        })
    }
}
