//! Stripe's documented test cards. Every other card pays.

use super::{new_id, params::Params};
use crate::Text;

pub(super) struct Decline {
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
const NO_FUNDS: Decline = Decline {
    reason: "insufficient_funds",
    message: "Your card has insufficient funds.",
    ..GENERIC
};
const LOST: Decline = Decline { reason: "lost_card", ..GENERIC };
const STOLEN: Decline = Decline { reason: "stolen_card", ..GENERIC };
const EXPIRED: Decline =
    Decline { code: "expired_card", reason: "expired_card", message: "Your card has expired." };
const WRONG_CVC: Decline = Decline {
    code: "incorrect_cvc",
    reason: "incorrect_cvc",
    message: "Your card's security code is incorrect.",
};
const PROCESSING: Decline = Decline {
    code: "processing_error",
    reason: "processing_error",
    message: "An error occurred while processing your card.",
};

#[derive(Clone, Copy)]
pub(super) enum Behaviour {
    Pays,
    Declines(&'static Decline),
    NeedsAuthentication,
}

#[derive(Clone)]
pub(super) struct Card {
    pub(super) id: Text,
    pub(super) behaviour: Behaviour,
}

impl Card {
    /// The card that a request names by id, or spells out.
    pub(super) fn given(params: &Params) -> Option<Self> {
        let first = |names: &[&str]| names.iter().find_map(|name| params.get(name));
        if let Some(id) = first(&["payment_method", "source", "card", "confirmation_token"]) {
            return Some(Self { id: id.into(), behaviour: behaviour(id) });
        }
        let spelled_out = first(&[
            "payment_method_data[card][number]",
            "payment_method_data[card][token]",
            "payment_method_data[type]",
            "source[number]",
            "card[number]",
        ])?;
        Some(Self { id: new_id("pm"), behaviour: behaviour(spelled_out) })
    }

    /// Every customer has a card that pays, so that tests need no set-up.
    pub(super) fn on_file(customer: &str) -> Self {
        Self { id: super::derived_id("card", customer).into(), behaviour: Behaviour::Pays }
    }
}

/// A name counts with any prefix: `tok_`, `pm_card_` or `pm_card_visa_`.
fn behaviour(id_or_number: &str) -> Behaviour {
    Behaviour::Declines(match id_or_number.rsplit('_').next().unwrap_or_default() {
        "chargeDeclined" | "4000000000000002" | "chargeCustomerFail" | "4000000000000341" => {
            &GENERIC
        }
        "chargeDeclinedInsufficientFunds" | "4000000000009995" => &NO_FUNDS,
        "chargeDeclinedLostCard" | "4000000000009987" => &LOST,
        "chargeDeclinedStolenCard" | "4000000000009979" => &STOLEN,
        "chargeDeclinedExpiredCard" | "4000000000000069" => &EXPIRED,
        "chargeDeclinedIncorrectCvc" | "4000000000000127" => &WRONG_CVC,
        "chargeDeclinedProcessingError" | "4000000000000119" => &PROCESSING,
        "authenticationRequired"
        | "4000002760003184"
        | "threeDSecure2Required"
        | "4000000000003220"
        | "threeDSecureRequired" => {
            return Behaviour::NeedsAuthentication;
        }
        _ => return Behaviour::Pays,
    })
}
