//! What the vendor's events and lists show of an object, whoever made it.

use serde::{Deserialize, Serialize};

use crate::{
    calls::{ClientKey, Field, Movement},
    records::Standing,
    values::{ClaimId, KeyId, Time},
};

/// It may be late, repeated, or older than the sighting before it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sighting {
    /// As a claim would name it. For a charge that has an intent, that is the intent.
    pub object: String,
    /// The other objects of the same payment: a charge's invoice, or a session's intent.
    pub ties: Vec<String>,
    /// What a session says that its payment is for. Its charge does not repeat that.
    pub order: Vec<Field>,
    /// The connected account, if any.
    pub history: String,
    pub standing: Standing,
    pub cause: Cause,
    /// Absent for an object that only leads to a payment, as an invoice or a session does.
    pub money: Option<Moved>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// The vendor acted by itself, or a list does not say.
    NoRequest,
    Request(Option<ClientKey>),
}

/// A charge, a refund, a transfer or their like.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Moved {
    /// Its own. One intent can have several charges.
    pub id: String,
    pub at: Time,
    /// The one that would make such an object, by which it can be read again.
    pub operation: &'static str,
    /// It has no content if the vendor made it for an invoice or on a schedule.
    pub movement: Movement,
    pub counterparty: Option<String>,
}

/// Of a claim that records a payment which was made outside the proxy. It has no call and no key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub by_request: bool,
    /// The proxy's own claim that led to it, as a subscription does to its first charge.
    pub part_of: Option<ClaimId>,
    pub counterparty: Option<String>,
}

impl Origin {
    /// What such a claim has in place of a key. No stored key has this id.
    pub const KEY: KeyId = KeyId(0);
    pub const KEY_NAME: &str = "outside the proxy";
}

impl Cause {
    pub fn key(&self) -> Option<&ClientKey> {
        match self {
            Self::Request(key) => key.as_ref(),
            Self::NoRequest => None,
        }
    }
}
