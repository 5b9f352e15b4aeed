//! The reasons for which a payment fails.

pub(crate) struct Decline {
    pub(super) code: &'static str,
    /// The issuer's `decline_code`.
    pub(super) reason: &'static str,
    pub(super) message: &'static str,
}

const DECLINED: &str = "Your card was declined.";
pub(super) const GENERIC: Decline =
    Decline { code: "card_declined", reason: "generic_decline", message: DECLINED };
pub(super) const UNAUTHENTICATED: Decline = Decline {
    code: "authentication_required",
    reason: "authentication_required",
    message: "Your card was declined. This transaction requires authentication.",
};
pub(super) const NO_FUNDS: Decline = Decline {
    reason: "insufficient_funds",
    message: "Your card has insufficient funds.",
    ..GENERIC
};
pub(super) const LOST: Decline = Decline { reason: "lost_card", ..GENERIC };
pub(super) const STOLEN: Decline = Decline { reason: "stolen_card", ..GENERIC };
pub(super) const EXPIRED: Decline =
    Decline { code: "expired_card", reason: "expired_card", message: "Your card has expired." };
pub(super) const WRONG_CVC: Decline = Decline {
    code: "incorrect_cvc",
    reason: "incorrect_cvc",
    message: "Your card's security code is incorrect.",
};
pub(super) const PROCESSING: Decline = Decline {
    code: "processing_error",
    reason: "processing_error",
    message: "An error occurred while processing your card.",
};
pub(super) const FAILED_CHALLENGE: Decline = Decline {
    code: "payment_intent_authentication_failure",
    message: "The provided payment method has failed authentication.",
    ..GENERIC
};
pub(super) const RETURNED_DEBIT: Decline = Decline {
    code: "insufficient_funds",
    reason: "insufficient_funds",
    message: "The customer's account has insufficient funds to cover this payment.",
};
