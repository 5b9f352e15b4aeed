//! The proxy's verdicts and its own errors. Each vendor's module gives them that vendor's shape.

use crate::values::named_enum;

named_enum!(pub Verdict {
    Forwarded = "forwarded",
    Replayed = "replayed",
    Held = "held",
    Refused = "refused",
});

named_enum!(pub Code {
    MalformedRequest = "malformed_request",
    /// A key that was first used with other parameters.
    IdempotencyError = "idempotency_error",
    InvalidKey = "invalid_key",
    KeyRevoked = "key_revoked",
    KeyExpired = "key_expired",
    SpendCapExceeded = "spend_cap_exceeded",
    CurrencyNotAllowed = "currency_not_allowed",
    OperationNotAllowed = "operation_not_allowed",
    OutOfScope = "out_of_scope",
    ApprovalRequired = "approval_required",
    PossibleDuplicate = "possible_duplicate",
    Stopped = "stopped",
    RequestTooLarge = "request_too_large",
    RateLimited = "rate_limited",
    CallerGone = "caller_gone",
    VendorUnreachable = "vendor_unreachable",
    /// What had to be read before the call could be judged was not to be had.
    VendorUnreadable = "vendor_unreadable",
    StoreUnavailable = "store_unavailable",
    OutcomeUnknown = "outcome_unknown",
});

impl Code {
    pub fn status(self) -> u16 {
        match self {
            Self::MalformedRequest | Self::IdempotencyError => 400,
            Self::InvalidKey | Self::KeyRevoked | Self::KeyExpired => 401,
            Self::SpendCapExceeded
            | Self::CurrencyNotAllowed
            | Self::OperationNotAllowed
            | Self::OutOfScope
            | Self::ApprovalRequired
            | Self::PossibleDuplicate
            | Self::Stopped => 403,
            Self::RequestTooLarge => 413,
            Self::RateLimited => 429,
            Self::CallerGone => 499,
            Self::VendorUnreachable => 502,
            Self::VendorUnreadable | Self::StoreUnavailable => 503,
            Self::OutcomeUnknown => 504,
        }
    }

    pub fn invites_retry(self) -> bool {
        self.status() >= 500
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub code: Code,
    pub message: String,
    /// Facts from the message, for a program to read.
    pub details: Vec<(&'static str, String)>,
}

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), details: Vec::new() }
    }

    pub fn verdict(&self) -> Verdict {
        if self.code == Code::PossibleDuplicate { Verdict::Held } else { Verdict::Refused }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.details.push((name, value.to_string()));
        self
    }
}
