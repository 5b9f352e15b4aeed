//! One request to the proxy, as a vendor's module describes it.

use serde::{Deserialize, Serialize};

use crate::{Answer, CallId, Content, Cost, Digest, Money, NodeId, Price, Refusal, Request, Time};

#[derive(Debug, Clone)]
pub struct Call {
    /// Its random bits also make the key that is sent upstream unique.
    pub id: CallId,
    pub node: NodeId,
    pub arrived_at: Time,
    /// The hash of the scoped key, if the caller sent one.
    pub credential: Option<Digest>,
    /// The `Onceward-Intent` header.
    pub declared_intent: Option<String>,
    pub description: Description,
}

#[derive(Debug, Clone)]
pub struct Description {
    /// What is to be sent to the vendor.
    pub request: Request,
    /// Absent if the vendor's table has no such operation.
    pub operation: Option<&'static str>,
    /// The part of the account that is addressed, such as a connected account. Empty for its root.
    pub namespace: String,
    /// The version of the vendor's API that the caller speaks, if it says.
    pub api_version: Option<String>,
    pub client_key: Option<ClientKey>,
    /// Of the endpoint and its decoded parameters.
    pub digest: Digest,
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
    Moves(Box<Movement>),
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

impl Movement {
    pub fn money(&self) -> Option<&Money> {
        match &self.cost.as_ref()?.price {
            Price::Known(money) => Some(money),
            Price::Unknown(_) => None,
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
            api_version: None,
            client_key: None,
            digest: Digest([0; 16]),
            effect: Effect::Refused(refusal),
        }
    }

    pub fn movement(&self) -> Option<&Movement> {
        match &self.effect {
            Effect::Moves(movement) => Some(movement),
            _ => None,
        }
    }
}
