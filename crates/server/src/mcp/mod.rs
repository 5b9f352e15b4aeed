//! The Model Context Protocol, for agents. It keeps no session, so any node serves any request.
//!
//! `tools` says what an agent is offered. The proxy's listener runs those in `endpoint`, and `stdio`
//! passes them on to that listener.

mod advice;
mod catalogue;
mod endpoint;
mod stdio;
mod tools;

pub(crate) use endpoint::{PATH, answer};
pub use stdio::serve_stdio;
