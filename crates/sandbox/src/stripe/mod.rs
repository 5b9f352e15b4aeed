//! The stand-in for Stripe's v1 API.

mod auth;
mod body;
mod books;
mod call;
mod cards;
mod declines;
mod endpoints;
mod error;
mod expand;
mod finish;
mod idempotency;
mod ids;
mod labels;
mod objects;
mod origin;
mod params;
mod pipeline;
mod routes;
mod row;
mod spaces;
mod table;
mod version;
pub(crate) mod webhooks;

pub(crate) use self::{
    finish::{finish, open_checkout},
    pipeline::handle,
    spaces::Stripe,
};
