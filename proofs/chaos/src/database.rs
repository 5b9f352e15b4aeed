//! A PostgreSQL primary and its synchronous standby, and what an operator does to them.

use std::mem;

use anyhow::{Result, ensure};
use tempfile::TempDir;
use tokio::process::Command;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/postgres");

pub(crate) struct Database {
    /// Names both servers. The one that starts as the primary is first.
    pub url: String,
    primary: Server,
    standby: Server,
}

/// How a primary is lost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loss {
    /// Its connections break, and new ones are refused.
    Killed,
    /// It takes connections and answers nothing.
    Frozen,
}

/// Stopped and deleted when dropped.
struct Server(TempDir);

impl Server {
    async fn run(&self, action: &str, other: Option<&Self>) -> Result<String> {
        let folders = [self].into_iter().chain(other).map(|server| server.0.path());
        let done = Command::new(SCRIPT).arg(action).args(folders).output().await?;
        ensure!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        Ok(String::from_utf8(done.stdout)?.trim().to_owned())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = std::process::Command::new(SCRIPT).arg("stop").arg(self.0.path()).status();
    }
}

impl Database {
    pub(crate) async fn start() -> Result<Self> {
        let (primary, standby) = (Server(tempfile::tempdir()?), Server(tempfile::tempdir()?));
        primary.run("start", None).await?;
        let url = standby.run("follow", Some(&primary)).await?;
        Ok(Self { url, primary, standby })
    }

    pub(crate) async fn crash_and_restart(&self) -> Result<()> {
        self.primary.run("crash", None).await?;
        self.primary.run("start", None).await.map(drop)
    }

    /// The old primary stays as it is until [`Self::restore_standby`].
    pub(crate) async fn fail_over(&mut self, loss: Loss) -> Result<()> {
        self.primary.run(if loss == Loss::Killed { "crash" } else { "freeze" }, None).await?;
        self.standby.run("promote", None).await?;
        mem::swap(&mut self.primary, &mut self.standby);
        Ok(())
    }

    /// Makes the old primary anew, at its old address, as the standby of the new one.
    pub(crate) async fn restore_standby(&self) -> Result<()> {
        self.standby.run("follow", Some(&self.primary)).await.map(drop)
    }
}
