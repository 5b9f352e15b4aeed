//! Starts the programs that a run needs, and talks to them.

use std::{
    net::{SocketAddr, TcpListener},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use crate::wire::{Link, request};

pub(crate) const TOKEN: &str = "bench-admin-token";
pub(crate) const MEASURED_CORE: &str = "0";
/// For the load, the vendor and the database.
pub(crate) const OTHER_CORE: &str = "1";

/// Ended by SIGTERM, so that nginx takes its worker with it and Onceward closes its store.
pub(crate) struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = Command::new("kill").arg(self.0.id().to_string()).status();
        _ = self.0.wait();
    }
}

pub(crate) fn pinned(core: &str, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new("taskset");
    command.args(["-c", core]).arg(program).stdout(Stdio::null());
    command
}

pub(crate) fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}

pub(crate) async fn await_listener(address: SocketAddr) -> Result<()> {
    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(120) {
        if Link::to(address).await.is_ok() {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    bail!("nothing listens at {address}")
}

pub(crate) async fn ask(
    address: SocketAddr,
    method: &str,
    path: &str,
    body: &str,
) -> Result<Value> {
    let mut link = Link::to(address).await?;
    link.send(request(method, path, TOKEN, "", body).as_bytes()).await?;
    let answer = link.receive().await?;
    ensure!(answer.is_success(), "{method} {path}: {}", String::from_utf8_lossy(answer.body));
    Ok(serde_json::from_slice(answer.body).unwrap_or_default())
}
