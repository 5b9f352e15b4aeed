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
mod state;
mod stripe;
mod twilio;
mod world;

use std::{io, net::SocketAddr, sync::Arc};

use tokio::{net::TcpListener, task::JoinHandle};

pub use crate::{
    faults::{Fault, FaultKind, RandomFaults},
    fields::{Fields, Text},
    journal::{
        BalanceChange, Handling, Journal, Movement, MovementKind, RequestRecord, Sent, SentKind,
    },
    settings::Settings,
};

/// A running sandbox. Dropping it closes its port and its connections.
pub struct Sandbox {
    address: SocketAddr,
    state: Arc<state::State>,
    server: JoinHandle<()>,
}

impl Sandbox {
    /// Serves on the current Tokio runtime. Port 0 picks a free port.
    pub async fn start(address: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let address = listener.local_addr()?;
        let state = Arc::<state::State>::default();
        let server = tokio::spawn(server::serve(listener, state.clone()));
        Ok(Self { address, state, server })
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
        self.state.journal()
    }

    /// Adds faults to the end of the queue.
    pub fn inject(&self, faults: impl IntoIterator<Item = Fault>) {
        self.state.world.lock().faults.enqueue(faults);
    }

    /// Ends the wait of an intent in `processing` or `requires_action`, as its bank or its
    /// customer would. Given a Checkout Session, it pays that with a card.
    pub fn finish(&self, id: &str, paid: bool) -> Result<(), String> {
        stripe::finish(&self.state.world, &self.state.stripe, id, paid)
    }

    /// Replaces all settings.
    pub fn configure(&self, settings: Settings) {
        self.state.world.lock().configure(settings);
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.server.abort();
    }
}
