//! Real `onceward` processes in front of the sandbox. A test starts from [`World::start`].
//!
//! Everything here blocks, so that a test reads from top to bottom.

mod client;
mod clock;
mod network;
mod node;
mod postgres;
mod relay;
mod tls;
mod vendor;
mod world;

use std::{
    sync::LazyLock,
    thread::sleep,
    time::{Duration, Instant},
};

pub(crate) use client::{Answer, Call, Http2, all_at_once};
pub(crate) use clock::Clock;
pub(crate) use network::Network;
pub(crate) use node::{ADMIN_TOKEN, Home, Node, Process};
pub(crate) use postgres::Postgres;
pub(crate) use relay::{AtCommit, Relay};
pub(crate) use tls::Certificate;
use tokio::runtime::{Builder, Runtime};
pub(crate) use vendor::Vendor;
pub(crate) use world::{SECRET, World, cap, order};

/// Only there so that a broken test ends. Nothing is meant to take nearly this long.
const PATIENCE: Duration = Duration::from_secs(120);

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap());

/// Looks until there is something.
#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        sleep(Duration::from_millis(10) + started.elapsed().min(Duration::from_secs(2)) / 10);
    }
}

#[track_caller]
pub(crate) fn until(what: &str, mut is_so: impl FnMut() -> bool) {
    eventually(what, || is_so().then_some(()));
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

pub(crate) fn holds(bytes: &[u8], part: &str) -> bool {
    bytes.windows(part.len()).any(|window| window == part.as_bytes())
}
