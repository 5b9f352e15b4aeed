//! Copies SQLite's log into its database on a thread of its own, so that a commit seldom has to.

use std::{
    path::PathBuf,
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::Duration,
};

use onceward_core::TxResult;

use crate::{connection::Connection, failed};

const EVERY: Duration = Duration::from_millis(500);
/// A smaller log is not worth the two syncs that a checkpoint takes.
const LEAST_BYTES: u64 = 8 << 20;

/// Dropping it ends the thread.
pub(crate) struct Checkpoints(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Checkpoints {
    pub(crate) fn start(mut db: Box<dyn Connection>, log: PathBuf) -> TxResult<Self> {
        let (line, ended) = mpsc::channel();
        let thread = thread::Builder::new().name("checkpoints".into()).spawn(move || {
            while ended.recv_timeout(EVERY) == Err(RecvTimeoutError::Timeout) {
                if log.metadata().is_ok_and(|file| file.len() >= LEAST_BYTES) {
                    // If it fails, the writer's own checkpoint reports why.
                    _ = db.query("PRAGMA wal_checkpoint(PASSIVE)", &[]);
                }
            }
        });
        Ok(Self(Some((line, thread.map_err(failed("a store thread could not be started"))?))))
    }
}

impl Drop for Checkpoints {
    fn drop(&mut self) {
        if let Some((line, thread)) = self.0.take() {
            drop(line);
            _ = thread.join();
        }
    }
}
