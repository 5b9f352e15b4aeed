//! What a caller is told when its call could not be seen through.

use super::LONGEST_WAIT;
use crate::{
    calls::{Code, Refusal},
    storage::StoreError,
};

/// The caller has gone, so only the audit log shows this.
pub(super) fn caller_gone() -> Refusal {
    Refusal::new(Code::CallerGone, "The caller hung up before this call left. Nothing was sent.")
}

pub(super) fn never_sent() -> Refusal {
    let message = "Onceward could not reach the vendor. Nothing was sent. It is safe to retry.";
    Refusal::new(Code::VendorUnreachable, message)
}

pub(super) fn answer_lost() -> Refusal {
    let message = "The call was sent, and the vendor's answer was lost. Retry it with the same \
                   Idempotency-Key to get its result.";
    Refusal::new(Code::OutcomeUnknown, message)
}

pub(super) fn look_up_failed() -> Refusal {
    let message = "What this call names could not be read from the vendor, so it could not be \
                   checked. Nothing was sent. It is safe to retry.";
    Refusal::new(Code::VendorUnreachable, message)
}

pub(super) fn waited_in_vain() -> Refusal {
    let message = format!(
        "An earlier call that this one may repeat was still with the vendor after {LONGEST_WAIT}. \
         Nothing was sent. It is safe to retry."
    );
    Refusal::new(Code::OutcomeUnknown, message)
}

pub(super) fn too_many_wait() -> Refusal {
    let message = "Too many calls are already waiting for earlier ones that they may repeat. \
                   Nothing was sent. Retry shortly.";
    Refusal::new(Code::RateLimited, message)
}

/// The cause is for the operator's log, and not for the caller.
impl From<&StoreError> for Refusal {
    fn from(error: &StoreError) -> Self {
        match error {
            StoreError::Overloaded => {
                let message = "More calls are waiting than Onceward's store can take. Nothing was sent. Retry shortly.";
                Self::new(Code::RateLimited, message)
            }
            StoreError::Passing(_) | StoreError::Lasting(_) => {
                let message = "Onceward cannot reach its store. It is safe to retry: no payment is made twice.";
                Self::new(Code::StoreUnavailable, message)
            }
        }
    }
}
