//! Drives a redirect as a child would, over loopback and with made-up hosts.
#![cfg(test)]

mod child;
mod environment;
mod jvm;
mod other_hosts;
mod vendor_hosts;
