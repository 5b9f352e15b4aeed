//! Stripe's documented test cards. Every other card pays.

use super::{
    declines::{self, Decline},
    ids::{derived_id, new_id},
    params::Params,
};
use crate::{faults::FaultKind, fields::Text};

#[derive(Clone, Copy)]
pub(crate) enum Behaviour {
    Pays,
    Declines(&'static Decline),
    NeedsAuthentication,
    /// A bank account, whose answer takes days.
    Debits,
}

#[derive(Clone)]
pub(crate) struct Card {
    pub(super) id: Text,
    pub(super) behaviour: Behaviour,
}

impl Card {
    pub(super) fn named(id: &str) -> Self {
        Self { id: id.into(), behaviour: behaviour(id) }
    }

    /// Why an attempt that cannot wait for the customer fails, if it does.
    pub(super) fn decline(&self, fault: Option<FaultKind>) -> Option<&'static Decline> {
        match (fault, self.behaviour) {
            (Some(FaultKind::Decline), _) => Some(&declines::GENERIC),
            (Some(FaultKind::NeedsAction | FaultKind::AuthenticationRequired), _)
            | (_, Behaviour::NeedsAuthentication) => Some(&declines::UNAUTHENTICATED),
            (_, Behaviour::Declines(decline)) => Some(decline),
            (_, Behaviour::Pays | Behaviour::Debits) => None,
        }
    }

    /// The card that a request names by id, or spells out.
    pub(super) fn given(params: &Params) -> Option<Self> {
        let first = |names: &[&str]| names.iter().find_map(|name| params.get(name));
        if let Some(id) = first(&["payment_method", "source", "card", "confirmation_token"]) {
            return Some(Self::named(id));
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
        Self { id: derived_id("card", customer).into(), behaviour: Behaviour::Pays }
    }
}

/// How the test ids and the `type`s of bank accounts start.
const BANK_ACCOUNTS: [&str; 3] = ["pm_usBankAccount", "us_bank_account", "sepa_debit"];

/// A name counts with any prefix: `tok_`, `pm_card_` or `pm_card_visa_`.
fn behaviour(id_or_number: &str) -> Behaviour {
    if BANK_ACCOUNTS.iter().any(|start| id_or_number.starts_with(start)) {
        return Behaviour::Debits;
    }
    Behaviour::Declines(match id_or_number.rsplit('_').next().unwrap_or_default() {
        "chargeDeclined" | "4000000000000002" | "chargeCustomerFail" | "4000000000000341" => {
            &declines::GENERIC
        }
        "chargeDeclinedInsufficientFunds" | "4000000000009995" => &declines::NO_FUNDS,
        "chargeDeclinedLostCard" | "4000000000009987" => &declines::LOST,
        "chargeDeclinedStolenCard" | "4000000000009979" => &declines::STOLEN,
        "chargeDeclinedExpiredCard" | "4000000000000069" => &declines::EXPIRED,
        "chargeDeclinedIncorrectCvc" | "4000000000000127" => &declines::WRONG_CVC,
        "chargeDeclinedProcessingError" | "4000000000000119" => &declines::PROCESSING,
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
