//! What the database itself says of its health.

use onceward_core::{NodeId, Time, TxResult};

use crate::{Location, store::off_runtime};

pub struct Checkup {
    /// Each with its cure.
    pub problems: Vec<String>,
    /// The database server's clock, if it has one of its own.
    pub clock: Option<Time>,
}

impl Location {
    pub fn check_up(&self) -> TxResult<Checkup> {
        let (problems, clock) = match self {
            Self::Sqlite(_) => (
                "SELECT 'damaged (' || quick_check || '); restore it from a backup' FROM pragma_quick_check WHERE quick_check <> 'ok'",
                "SELECT NULL",
            ),
            Self::Postgres(_) => (
                "SELECT name || ' is off, so a power cut could lose payments; turn it on' FROM pg_settings
                 WHERE name IN ('fsync', 'full_page_writes') AND setting = 'off'",
                "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint",
            ),
        };
        off_runtime(|| {
            let mut db = self.connector(NodeId(0))?()?;
            let problems = db
                .query(problems, &[])?
                .into_iter()
                .map(|mut row| row.take())
                .collect::<TxResult<_>>()?;
            let clock =
                db.query(clock, &[])?.pop().map(|mut row| row.take()).transpose()?.flatten();
            Ok(Checkup { problems, clock })
        })
    }
}
