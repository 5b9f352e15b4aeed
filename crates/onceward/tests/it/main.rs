//! The `onceward` binary from outside. Tests that need PostgreSQL run with `-- --ignored`.

#![cfg(test)]

mod accounts;
mod admin_access;
mod admin_edits;
mod admin_reports;
mod admin_review;
mod agents;
mod audit;
mod books;
mod cli;
mod clocks;
mod cluster;
mod database;
mod database_strain;
mod database_tls;
mod events;
mod flows;
mod http;
mod keys;
mod limits;
mod maintenance;
mod operating;
mod outage;
mod outbound;
mod policy;
mod recovery;
mod remember;
mod resending;
mod run;
mod schema_1;
mod secrets;
mod store;
mod stories;
mod strain;
mod stripe;
mod support;
mod upgrading;
