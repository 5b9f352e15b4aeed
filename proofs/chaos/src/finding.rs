//! A broken promise.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Double,
    /// An order was told of an object that moved no money for it.
    Swallowed,
    Overshoot,
    /// A key refused an order, and yet ended with room for it.
    Undershoot,
    LostAcknowledgement,
    /// The proxy's books do not explain what moved.
    Unaccounted,
    Drift,
    /// The run did not test what it set out to.
    TooThin,
}

pub(crate) struct Finding {
    pub kind: Kind,
    pub detail: String,
}
