//! The record of one thing that is asked of a vendor and must not happen twice: a payment, a
//! cancellation, a text. It is written before the first byte is sent.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    calls::{ClientKey, Movement, Verdict},
    records::{Origin, Paid, Receipt, Reservation},
    values::{AccountId, CallId, ClaimId, Digest, ItemId, KeyId, NodeId, Time, named_enum},
};

/// Stored encrypted as a whole, since its content is the application's data. The order of its fields,
/// and of theirs, is part of the stored format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub id: ClaimId,
    pub account: AccountId,
    pub key: KeyId,
    pub operation: String,
    pub namespace: String,
    pub api_version: Option<String>,
    pub movement: Arc<Movement>,
    /// Salted, for caps per counterparty.
    pub counterparties: Vec<Digest>,
    pub client_key: Option<ClientKey>,
    pub identity: Option<Identity>,
    /// Where the duplicate rule looks for it while it is unseen.
    pub filing: Option<Filing>,
    pub upstream_key: String,
    /// The id of the first claim on the same object. The ledger counts all claims of a subject as
    /// one.
    pub subject: ClaimId,
    /// The vendor's id for what was made or acted on.
    pub object: Option<String>,
    /// When its request reached the proxy. A time in its parameters that is close to this is noise.
    pub arrived_at: Time,
    pub sent_at: Time,
    pub last_sent_at: Time,
    /// The call that sent it last. No other call can declare it failed.
    pub sender: CallId,
    pub sends: u32,
    pub state: State,
    /// When the background worker should next look at it.
    pub due_at: Option<Time>,
    /// After this no rule can replay its answer.
    pub replayable_until: Time,
    /// As in its [`Description`](crate::Description). Schema 1 has none, and went by `namespace`.
    #[serde(default)]
    pub history: Option<String>,
    /// The requests that were held against it.
    #[serde(default)]
    pub holds: Vec<Hold>,
    /// Tags that its content does not give, such as those of the references that its flow had learned.
    #[serde(default)]
    pub further_tags: Vec<Digest>,
    /// It passed on a reference or a person's word, where the cold rule would have stopped it.
    #[serde(default)]
    pub is_separate: bool,
    /// In observe mode: the claim that enforcing would have stopped it against, and how.
    #[serde(default)]
    pub would_repeat: Option<(ClaimId, Verdict)>,
    /// In observe mode: when enforcing would have delivered its lost answer to a retry.
    #[serde(default)]
    pub would_be_seen_at: Option<Time>,
    /// An event has shown its object to have changed, and it has not been read since.
    #[serde(default)]
    pub has_news: bool,
    /// Present if it did not cross the proxy.
    #[serde(default)]
    pub origin: Option<Origin>,
    /// What its object had moved when it was last seen.
    #[serde(default)]
    pub receipt: Option<Receipt>,
    /// The keys of the calls that resent it, and were given its decline.
    #[serde(default)]
    pub declined_keys: Vec<ClientKey>,
    /// Its object did not exist before it was sent, so no older claim is about that.
    #[serde(default)]
    pub has_made_object: bool,
    /// When it was first recorded that it had failed, or that its answer was lost.
    #[serde(default)]
    pub faltered_at: Option<Time>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    InFlight {
        node: NodeId,
    },
    /// It was sent, and nobody knows what came of it. It keeps its room.
    Unknown,
    /// The vendor carried it out. `standing` says whether that has moved money.
    #[serde(rename = "succeeded")]
    Executed {
        standing: Standing,
        /// When the vendor last vouched for `standing`.
        checked_at: Time,
        delivery: Delivery,
    },
    Failed {
        /// The vendor saved the error under the key, so a new attempt needs another key.
        saved: bool,
    },
    /// An operator says that it never happened. It has no room, and a retry still goes under its
    /// key, so that the vendor can prove the operator wrong.
    WrittenOff,
}

named_enum!(
    /// What has become of the vendor's object.
    pub Standing {
        Done = "done",
        /// A bank debit that is under way. It can still fail, days later.
        Processing = "processing",
        /// Done, at a price that the vendor has yet to state.
        AwaitingPrice = "awaiting_price",
        /// The money is set aside, and can still be let go.
        Authorised = "authorised",
        AwaitingCustomer = "awaiting_customer",
        /// An intent that nobody is paying at present.
        Idle = "idle",
        /// An intent whose attempt failed. Its customer can still pay it, outside the proxy.
        Declined = "declined",
        /// Refunded, reversed or returned. It still counts against caps.
        Undone = "undone",
        /// It failed or was cancelled, and can never be paid. It gives its room back.
        Cancelled = "cancelled",
    }
);

/// Whether the application has heard of a success.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// This node is writing the answer, and will say how that went.
    Pending {
        node: NodeId,
        since: Time,
    },
    Unseen,
    Seen {
        at: Time,
    },
}

/// A request that was held against a claim. The application may take a hold for a failure and
/// try again days later, so it is remembered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub item: ItemId,
    /// If the held request differs from the claim, as in its amount, the claim is also filed under
    /// these tags of the request's, so that its repeats find it. Otherwise this is empty.
    pub tags: Vec<Digest>,
    pub word: Word,
}

/// What an operator has said of a hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Word {
    Nothing,
    /// It was a duplicate. Until then, its next attempt gets the claim's answer.
    Confirmed {
        until: Time,
    },
    Released,
}

/// What the application declared a payment to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub digest: Digest,
    /// Early in a period, the digest that this identity had in the one before. A retry may have
    /// crossed the boundary.
    pub just_before: Option<Digest>,
    pub from_header: bool,
}

/// Where an unseen claim is indexed. `slot` is the name of its most specific reference, such as
/// `order_id`, and `value` is that reference. Claims with one slot and different values are
/// distinct.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filing {
    pub party: Digest,
    pub slot: Digest,
    pub value: Digest,
}

/// What an application's idempotency key was first used for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Binding {
    pub request: Digest,
    /// Absent for a write that moved no money, which the vendor replays by itself.
    pub claim: Option<ClaimId>,
    pub at: Time,
}

impl Standing {
    pub fn is_paid(self) -> bool {
        matches!(self, Self::Done | Self::Processing | Self::AwaitingPrice | Self::Authorised)
    }

    /// Its money moved, whether or not that has since been given back.
    pub fn was_paid(self) -> bool {
        self.is_paid() || self == Self::Undone
    }

    /// It was not paid when it was last read, and a browser can change that at any moment.
    pub fn may_yet_be_paid(self) -> bool {
        matches!(self, Self::AwaitingCustomer | Self::Idle | Self::Declined)
    }

    /// Its money has moved or is on its way, and its amount is final.
    pub fn has_moved(self) -> bool {
        matches!(self, Self::Done | Self::Processing | Self::Undone)
    }

    /// What it weighs under a cap can still change outside the proxy.
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Done | Self::Undone | Self::Cancelled)
    }
}

impl Hold {
    /// Whether the held request was a repeat of the claim, or a doubtful one. Such a hold stands
    /// for every request that is as close.
    pub fn is_alike(&self) -> bool {
        self.tags.is_empty()
    }
}

impl Claim {
    pub fn is_settled(&self) -> bool {
        !matches!(self.state, State::InFlight { .. } | State::Unknown)
    }

    pub fn standing(&self) -> Option<Standing> {
        match self.state {
            State::Executed { standing, .. } => Some(standing),
            State::InFlight { .. } | State::Unknown | State::Failed { .. } | State::WrittenOff => {
                None
            }
        }
    }

    /// It failed, was written off, or should have moved money at once and has not.
    pub fn is_fruitless(&self) -> bool {
        match self.standing() {
            Some(standing) => self.movement.is_immediate && !standing.was_paid(),
            None => self.is_settled(),
        }
    }

    /// Its sender is still waiting for the vendor, or writing the answer.
    pub fn is_under_way(&self) -> bool {
        matches!(
            self.state,
            State::InFlight { .. } | State::Executed { delivery: Delivery::Pending { .. }, .. }
        )
    }

    pub fn history(&self) -> &str {
        self.history.as_deref().unwrap_or(&self.namespace)
    }

    pub fn seen_at(&self) -> Option<Time> {
        match self.state {
            State::Executed { delivery: Delivery::Seen { at }, .. } => Some(at),
            _ => None,
        }
    }

    /// A claim that failed or was undone matches nothing. An idle intent may yet be paid.
    pub fn can_match(&self) -> bool {
        !matches!(self.state, State::Failed { .. })
            && !matches!(self.standing(), Some(Standing::Undone | Standing::Cancelled))
    }

    /// Its filing, while it belongs in the index of unseen claims.
    pub fn unseen_filing(&self) -> Option<&Filing> {
        self.filing.as_ref().filter(|_| self.can_match() && self.seen_at().is_none())
    }

    /// The room that its latest send takes, if it costs anything.
    pub(crate) fn reservation(&self, key: KeyId, at: Time) -> Option<Reservation> {
        let (cost, counterparties) = (self.movement.cost.clone()?, self.counterparties.clone());
        let (claim, send) = (self.id, self.sends);
        let paid = if self.movement.waits_for_payer { Paid::NotYet } else { Paid::Sent };
        Some(Reservation { claim, send, key, at, cost, counterparties, included: Vec::new(), paid })
    }

    /// The vendor's id if there is one yet, else the proxy's.
    pub fn name(&self) -> String {
        self.object.clone().unwrap_or_else(|| self.id.to_string())
    }
}
