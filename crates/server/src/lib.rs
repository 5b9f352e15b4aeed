//! Onceward's proxy, admin API and background work. It knows no one vendor's details.

mod admin;
mod alerts;
pub mod api;
mod budget;
pub mod checks;
mod credentials;
mod dashboard;
mod event_listener;
mod following;
mod indexing;
mod key_secret;
mod learning;
mod listener;
mod mask;
mod mcp;
mod metrics;
mod node;
mod probe;
mod proxy;
mod pruning;
mod reads;
mod room;
mod runner;
mod server;
mod tls;
mod turnaways;
mod upstream;
mod witness;
mod worker;

pub use key_secret::is_key_secret;
pub use mcp::serve_stdio;
pub use probe::{Probe, probe_vendors};
pub use server::{AdminConfig, Config, Server, StartError};
pub use tls::TlsFiles;
pub use upstream::{HttpClient, http_client, is_loopback, outbound_client};
