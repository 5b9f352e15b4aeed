//! What the sandbox was asked to do, what money it moved and what it sent.

use serde::{Deserialize, Serialize};

use crate::{
    faults::FaultKind,
    fields::{Fields, Text},
};

/// Each list is oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Journal {
    pub requests: Vec<RequestRecord>,
    pub movements: Vec<Movement>,
    pub sends: Vec<Sent>,
    /// Unlike `movements`, these leave out what is only authorised.
    #[serde(default)]
    pub balance_changes: Vec<BalanceChange>,
}

/// One of Stripe's balance transactions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BalanceChange {
    pub time_ms: i64,
    pub account: Text,
    /// The transaction's `type`.
    pub kind: Text,
    pub source: Text,
    /// In the currency's minor unit, and below zero for money that left.
    pub amount: i64,
    pub currency: Text,
}

/// One write request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestRecord {
    /// Milliseconds since 1970 on the sandbox's clock.
    pub time_ms: i64,
    pub request_id: Text,
    /// The account acted on. `None` if the secret was refused.
    pub account: Option<Text>,
    pub method: Text,
    pub path: Text,
    pub idempotency_key: Option<Text>,
    /// Decoded, under flat names such as `metadata[order]`, with card details masked.
    pub params: Fields,
    pub fault: Option<FaultKind>,
    /// The status of the answer, even if that was then lost. `None` for a lost request.
    pub status: Option<u16>,
    pub handling: Handling,
    /// The object that the request made, changed or replayed.
    pub object_id: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Handling {
    /// The endpoint ran, whether or not it succeeded.
    Executed,
    /// The answer is the one saved under the idempotency key.
    Replayed,
    /// The request was turned away, or lost, before the endpoint ran.
    Rejected,
}

/// One movement of money. An authorisation counts when it is made, and not again at capture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Movement {
    pub time_ms: i64,
    /// Empty if a bank or a customer finished the payment later.
    pub request_id: Text,
    pub account: Text,
    pub kind: MovementKind,
    pub id: Text,
    pub payment_intent: Option<Text>,
    /// The charge of a refund, or the transfer of a reversal.
    pub reverses: Option<Text>,
    /// In the currency's minor unit.
    pub amount: i64,
    pub currency: Text,
    pub customer: Option<Text>,
    pub destination: Option<Text>,
    pub metadata: Fields,
    pub description: Option<Text>,
    pub idempotency_key: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MovementKind {
    Charge,
    Refund,
    Transfer,
    Payout,
    Reversal,
    Topup,
}

/// One message, call, verification or e-mail that went out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sent {
    pub time_ms: i64,
    pub request_id: Text,
    pub account: Text,
    pub kind: SentKind,
    pub id: Text,
    pub from: Option<String>,
    /// Every recipient, copies included. A broadcast names its segment.
    pub to: Vec<String>,
    /// A message's body, a verification's code or an e-mail's subject.
    pub text: String,
    /// What Twilio will bill, in millionths of a dollar.
    pub price_micros: u64,
    /// The decoded size of an e-mail's attachments.
    pub attachment_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SentKind {
    Message,
    Call,
    Verification,
    Email,
    Broadcast,
}
