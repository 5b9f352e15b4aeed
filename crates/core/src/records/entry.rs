//! The ledger's entries, and what its running totals measure.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize};

use crate::{
    access::{Counts, Direction},
    calls::Cost,
    values::{AccountId, ClaimId, Currency, Digest, KeyId, Time},
};

/// The room that one send of one claim takes. The order of its fields is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reservation {
    pub claim: ClaimId,
    pub send: u32,
    pub key: KeyId,
    pub at: Time,
    pub cost: Cost,
    /// Once for each time that they count.
    pub counterparties: Vec<Digest>,
    /// The room that its parts have already taken, as an invoice's items have.
    #[serde(default)]
    pub included: Vec<Reservation>,
    #[serde(default)]
    pub paid: Paid,
}

/// When a cap that counts what is paid takes in a reservation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Paid {
    /// As it is sent.
    #[default]
    Sent,
    /// Its customer has yet to pay it.
    NotYet,
    /// When it was seen that they had.
    At(Time),
}

/// In the order in which they can follow each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Reserve,
    /// The vendor's answer showed another amount, or that it is still unpaid.
    Post,
    /// The vendor stated its price later.
    Reprice,
    Void,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub subject: ClaimId,
    pub action: Action,
    pub reservation: Reservation,
}

impl Entry {
    /// Which reservation it is about.
    pub fn send(&self) -> (ClaimId, u32) {
        (self.reservation.claim, self.reservation.send)
    }

    /// Leaves out each reservation that was voided, with all of its entries.
    pub fn without_void(mut entries: Vec<Self>) -> Vec<Self> {
        let voids = entries.iter().filter(|entry| entry.action == Action::Void);
        let void: BTreeSet<_> = voids.map(Self::send).collect();
        entries.retain(|entry| !void.contains(&entry.send()));
        entries
    }
}

/// Who has a cap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Holder {
    Key(KeyId),
    Account(AccountId),
}

/// What one total measures. A cap's size is no part of it, so resizing a cap keeps its total.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Meter {
    pub holder: Holder,
    pub from: Time,
    pub until: Time,
    /// Absent for a count.
    pub currency: Option<Currency>,
    pub direction: Option<Direction>,
    pub counterparty: Option<Digest>,
    pub counts: Counts,
}

pub type Totals = BTreeMap<Meter, u64>;

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(id) => id.fmt(f),
            Self::Account(id) => id.fmt(f),
        }
    }
}
