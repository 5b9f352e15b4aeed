//! Onceward's proxy, admin API and background work. It knows no one vendor's details.

mod admin;
pub mod api;
mod budget;
mod listener;
mod node;
mod proxy;
mod recovery;
mod server;
mod tls;
mod upstream;
mod worker;

pub use server::{Config, Server, StartError};
pub use tls::TlsFiles;
pub use upstream::{HttpClient, http_client, is_loopback};
