//! The sandbox as its users meet it: over HTTP, on loopback.

#![cfg(test)]

mod accounts;
mod billing;
mod checkout;
mod client;
mod control;
mod faults;
mod idempotency;
mod input;
mod lists;
mod messaging;
mod payments;
mod unfinished;
