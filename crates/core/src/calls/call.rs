//! One request to the proxy, as a vendor's module describes it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    access::{Endpoint, Party},
    calls::{Content, Cost, Price, Refusal, SecurityCodes},
    values::{Answer, CallId, Digest, KeyId, Money, NodeId, Request, Time},
};

#[derive(Debug, Clone)]
pub struct Call {
    /// Its random bits also go into the upstream key, where the proxy has to make one.
    pub id: CallId,
    pub node: NodeId,
    pub arrived_at: Time,
    pub caller: Caller,
    /// The `Onceward-Intent` header.
    pub declared_intent: Option<String>,
    /// The `X-Agent-Run-Id` header.
    pub run_id: Option<String>,
    pub description: Description,
    /// What the description was asked to find out.
    pub described_for: Needs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    Anonymous,
    /// By the hash of the scoped key that it sent.
    Holder(Digest),
    /// An operator, acting as this key.
    Operator(KeyId),
}

/// What a key's policy has to know of a call. Finding that out may cost a read from the vendor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Needs {
    pub price: bool,
    pub customers: bool,
    /// Where money or a message goes, and whom a message is from.
    pub destinations: bool,
    pub leniency: Leniency,
}

/// How much a call may leave unknown, and still pass. Each takes in those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leniency {
    #[default]
    Nothing,
    /// No strict cap or approval depends on it.
    Price,
    /// Whatever a failed look-up would have shown. The key observes, and has no scope to check.
    LookUps,
    /// Even what it asks for. The key observes, and may do anything.
    Meaning,
}

impl Needs {
    /// Whether it asks for anything that `other` does not.
    pub fn exceeds(self, other: Self) -> bool {
        (self.price && !other.price)
            || (self.customers && !other.customers)
            || (self.destinations && !other.destinations)
    }
}

#[derive(Debug, Clone)]
pub struct Description {
    /// What is to be sent to the vendor.
    pub request: Request,
    /// Absent if the vendor's table has no such operation.
    pub operation: Option<&'static str>,
    /// The part of the account that is addressed, such as a connected account. Empty for its root.
    pub namespace: String,
    /// The namespace in one spelling, whichever header named it. Only calls of one history are
    /// compared.
    pub history: String,
    /// The version of the vendor's API that the caller speaks, if it says.
    pub api_version: Option<String>,
    pub client_key: Option<ClientKey>,
    /// Of the endpoint and its decoded parameters.
    pub digest: Digest,
    /// Why no wildcard allows it, as the rest of a sentence that starts "This call".
    pub sensitive: Option<String>,
    /// Whom it touches or shows, with a party listed again each time that it occurs. Only the kinds
    /// that [`Needs`] asked for are sure to be complete.
    pub parties: Vec<Party>,
    /// The request has a card's number or code, so it is kept no longer than it must be.
    pub has_card_details: bool,
    pub security_codes: SecurityCodes,
    /// It creates or changes a customer who has this e-mail address, and its answer's `id` names them.
    pub introduces: Option<Digest>,
    pub effect: Effect,
}

/// The application's own idempotency key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClientKey {
    pub text: String,
    /// It has a shape that an SDK makes up, so it says nothing of the payment.
    pub generated: bool,
}

#[derive(Debug, Clone)]
pub enum Effect {
    Read,
    /// Moves no money, though it may change the object that it names.
    Write {
        target: Option<String>,
    },
    Moves(Arc<Movement>),
    /// Cannot be described until this has been read from the vendor.
    NeedsRead(Request),
    /// The object that it names does not exist. This is the vendor's word on that.
    Missing(Answer),
    Refused(Refusal),
}

/// A call that moves money, commits it, or gives it back.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Movement {
    pub cost: Option<Cost>,
    /// Present if the call is matched by content.
    pub content: Option<Content>,
    /// The existing object that it acts on and answers with. Calls on one object count once.
    pub target: Option<String>,
    /// Money moves when this call succeeds, so the application must hear of it.
    pub is_immediate: bool,
    pub aftermath: Aftermath,
    /// The object whose price it changes, as an item does its invoice's.
    #[serde(default)]
    pub part_of: Option<String>,
    /// Present if its price is a sum of parts, as an invoice's is. These are the parts' ids.
    #[serde(default)]
    pub parts: Option<Vec<String>>,
    /// It only lets a customer pay, in a browser.
    #[serde(default)]
    pub waits_for_payer: bool,
    /// What that customer would pay. It is compared only so that a paid order gets no second chance.
    #[serde(default)]
    pub offer: Option<Content>,
    /// The payment will be another object, as a Checkout Session's is.
    #[serde(default)]
    pub pays_by_another: bool,
    #[serde(default)]
    pub refunded: Option<RefundedPayment>,
}

/// What the books need of the payment that a refund gives back. The order of its fields is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefundedPayment {
    pub payer: Option<String>,
    /// If not, the refund only ends an authorisation.
    pub was_captured: bool,
}

/// What a success means for earlier payments.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aftermath {
    #[default]
    Nothing,
    /// These objects may have changed, so they are read before they next decide anything.
    Touches(Vec<String>),
    Undoes(Vec<String>),
}

impl Aftermath {
    pub fn objects(&self) -> &[String] {
        match self {
            Self::Nothing => &[],
            Self::Touches(objects) | Self::Undoes(objects) => objects,
        }
    }
}

impl Movement {
    pub fn money(&self) -> Option<&Money> {
        match &self.cost.as_ref()?.price {
            Price::Known(money) => Some(money),
            Price::Unknown(_) | Price::Unpriceable(_) => None,
        }
    }
}

impl Description {
    /// For a request that is turned away before any vendor's module can read it.
    pub fn refused(request: Request, refusal: Refusal) -> Self {
        Self {
            request,
            operation: None,
            namespace: String::new(),
            history: String::new(),
            api_version: None,
            client_key: None,
            digest: Digest([0; 16]),
            sensitive: None,
            parties: Vec::new(),
            has_card_details: false,
            security_codes: SecurityCodes::default(),
            introduces: None,
            effect: Effect::Refused(refusal),
        }
    }

    pub fn endpoint(&self) -> Endpoint<'_> {
        let Self { request, operation, .. } = self;
        Endpoint { method: &request.method, path: request.path(), operation: *operation }
    }

    /// Whether it was turned down before it was known which endpoint it is for.
    pub(crate) fn is_unread(&self) -> bool {
        self.operation.is_none() && matches!(self.effect, Effect::Refused(_))
    }

    /// Where earlier claims can be. Those of schema 1 are under the namespace as it was spelled.
    pub(crate) fn histories(&self) -> impl Iterator<Item = &str> {
        let spelled = Some(self.namespace.as_str()).filter(|own| *own != self.history);
        [self.history.as_str()].into_iter().chain(spelled)
    }

    /// For people to read.
    pub fn counterparty(&self) -> Option<String> {
        let named = self.parties.iter().filter(|party| party.is_counterparty()).find_map(Party::id);
        let content = self.movement().and_then(|movement| movement.content.as_ref());
        named.map(str::to_owned).or(content.map(|content| content.counterparty.to_string()))
    }

    pub fn movement(&self) -> Option<&Movement> {
        match &self.effect {
            Effect::Moves(movement) => Some(movement),
            _ => None,
        }
    }
}
