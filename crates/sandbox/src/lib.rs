//! Stateful stand-ins for the vendors, with faults on demand and a journal.
//!
//! This crate depends on no other Onceward crate, so that it can be their witness. Each vendor
//! is one module; the server, the faults and the journal are shared.

mod control;
mod exchange;
mod faults;
mod fields;
mod form;
mod journal;
mod messaging;
mod resend;
mod server;
mod settings;
mod stripe;
mod twilio;
mod world;

use std::{io, net::SocketAddr};

use tokio::{net::TcpListener, task::JoinHandle};

pub use crate::{
    faults::{Fault, FaultKind},
    fields::{Fields, Text},
    journal::{Handling, Journal, Movement, MovementKind, RequestRecord, Sent, SentKind},
    settings::{RandomFaults, Settings},
};

/// A running sandbox. Dropping it closes its port and its connections.
pub struct Sandbox {
    address: SocketAddr,
    world: world::Shared,
    server: JoinHandle<()>,
}

impl Sandbox {
    /// Serves on the current Tokio runtime. Port 0 picks a free port.
    pub async fn start(address: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let address = listener.local_addr()?;
        let world = world::Shared::default();
        let server = tokio::spawn(server::serve(listener, world.clone()));
        Ok(Self { address, world, server })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The base URL for an SDK, without a trailing slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// A copy of everything recorded since the start or the last reset.
    pub fn journal(&self) -> Journal {
        self.world.lock().journal.clone()
    }

    /// Adds faults to the end of the queue.
    pub fn inject(&self, faults: impl IntoIterator<Item = Fault>) {
        self.world.lock().faults.enqueue(faults);
    }

    /// Replaces all settings.
    pub fn configure(&self, settings: Settings) {
        self.world.lock().configure(settings);
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.server.abort();
    }
}
