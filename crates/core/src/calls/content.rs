//! What a request asks for, in the terms that the duplicate rule compares.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::values::{Digest, Money, named_enum};

named_enum!(
    /// Only calls of one kind can be retries of each other.
    pub Kind {
        Charge = "charge",
        /// Confirmed as it is created, or by a later call.
        Intent = "intent",
        Refund = "refund",
        Transfer = "transfer",
        Payout = "payout",
        Subscription = "subscription",
        InvoiceItem = "invoice_item",
        InvoicePayment = "invoice_payment",
        InvoiceFinalisation = "invoice_finalisation",
        BalanceTransaction = "balance_transaction",
        CreditNote = "credit_note",
        Reversal = "reversal",
        FeeRefund = "fee_refund",
        TopUp = "top_up",
        OutboundPayment = "outbound_payment",
        InboundTransfer = "inbound_transfer",
        SubscriptionItem = "subscription_item",
        /// A report of what a customer has used, to be billed later.
        Usage = "usage",
        /// A text, a call or an e-mail. People do ask for the same one twice.
        Message = "message",
    }
);

/// The fields of [`Kind::Usage`] that the rule reads.
pub mod usage {
    pub const IDENTIFIER: &str = "identifier";
    pub const QUANTITY: &str = "quantity";
    /// In seconds since 1970, or as RFC 3339.
    pub const TIMESTAMP: &str = "timestamp";
}

impl Kind {
    /// A refund or its like, of which two equal ones are ordinary.
    pub fn gives_back(self) -> bool {
        matches!(self, Self::Refund | Self::CreditNote | Self::Reversal | Self::FeeRefund)
    }

    /// Applications make equal ones in a loop, one for each line, sale or seat.
    pub fn comes_in_runs(self) -> bool {
        matches!(self, Self::Transfer | Self::InvoiceItem | Self::BalanceTransaction)
    }

    /// What its flow goes by. Finalising an invoice and paying it are one payment.
    pub fn of_flow(self) -> Option<Self> {
        match self {
            Self::Message | Self::Usage => None,
            Self::InvoiceFinalisation => Some(Self::InvoicePayment),
            _ => Some(self),
        }
    }

    /// It takes money from a payer: a charge or an intent.
    pub fn collects(self) -> bool {
        matches!(self, Self::Charge | Self::Intent)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Counterparty {
    Customer(String),
    /// A token, a charge or a destination, by its id.
    Object(String),
    /// Card or bank details, which are not kept.
    Details(Digest),
    /// As for a payout to the account's default bank.
    Default,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// One entry of the application's metadata.
    Metadata,
    /// A sentence for people.
    Description,
    /// What is paid with.
    Instrument,
    /// Anything else that bears on the payment.
    Setting,
    /// Shapes only the answer, or where a browser goes next.
    Presentation,
}

impl Role {
    pub fn is_descriptive(self) -> bool {
        matches!(self, Self::Metadata | Self::Description)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Alias {
    /// By its id, as a guest's is in [`Counterparty::Object`].
    Card(String),
    Email(Digest),
}

impl Alias {
    pub fn hash_of(email: &str) -> Digest {
        Digest::of([email.trim().to_lowercase()])
    }

    /// As [`Counterparty::token`].
    pub fn token(&self) -> String {
        match self {
            Self::Card(id) => id.clone(),
            Self::Email(digest) => digest.to_string(),
        }
    }
}

/// A decoded parameter, in one spelling whichever SDK sent it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub value: String,
    pub role: Role,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    pub kind: Kind,
    pub counterparty: Counterparty,
    /// Absent where the request leaves it to the vendor, as in "refund the rest".
    pub amount: Option<Money>,
    /// Sorted by name.
    pub fields: Vec<Field>,
    /// The intent or invoice that it pays, from which the other fields were read. Only an answer
    /// about that same object can be replayed to it.
    pub confirms: Option<String>,
    /// What else its payer goes by. Two requests that share one have one payer.
    #[serde(default)]
    pub known_by: Vec<Alias>,
}

impl Content {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// Each name that its payer goes by, the counterparty first.
    pub fn payers(&self) -> impl Iterator<Item = String> {
        [self.counterparty.token()].into_iter().chain(self.known_by.iter().map(Alias::token))
    }

    pub fn is_for_the_same_as(&self, other: &Self) -> bool {
        (self.kind, &self.counterparty, &self.amount)
            == (other.kind, &other.counterparty, &other.amount)
    }
}

impl Counterparty {
    /// Tells counterparties apart. Unlike `Display`, it is not for people's eyes.
    pub fn token(&self) -> String {
        match self {
            Self::Customer(id) | Self::Object(id) => id.clone(),
            Self::Details(digest) => digest.to_string(),
            Self::Default => String::new(),
        }
    }
}

impl fmt::Display for Counterparty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Customer(id) | Self::Object(id) => id,
            Self::Details(_) => "(card or bank details)",
            Self::Default => "(default)",
        })
    }
}
