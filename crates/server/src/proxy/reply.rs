//! The answer to a caller, and whether it was taken.

use http::{HeaderName, HeaderValue, StatusCode};
use onceward_core::{Answer, CallId, Code, Refusal, StoreError, Verdict};
use onceward_vendors::Vendor;
use tokio::sync::oneshot;

use super::outflow::Outflow;
use crate::room::Room;

pub(crate) struct Reply {
    pub answer: Answer,
    pub verdict: Verdict,
    /// Present if the answer is the proxy's own error.
    pub code: Option<Code>,
    /// Fired when the connection takes the body. Dropped unfired if the caller has gone.
    pub taken: Option<oneshot::Sender<()>>,
}

impl Reply {
    pub(super) fn new(answer: Answer, verdict: Verdict) -> Self {
        Self { answer, verdict, code: None, taken: None }
    }

    pub(super) fn refusal(vendor: &dyn Vendor, refusal: &Refusal) -> Self {
        Self { code: Some(refusal.code), ..Self::new(vendor.refusal(refusal), refusal.verdict()) }
    }

    /// The cause goes to the operator's log, and not to the caller.
    pub(super) fn store_unavailable(vendor: &dyn Vendor, error: &StoreError) -> Self {
        tracing::error!(%error, "a call was turned away, since the store is unavailable");
        Self::refusal(vendor, &error.into())
    }

    pub(super) fn interrupted(vendor: &dyn Vendor) -> Self {
        let message = "Onceward was interrupted. It is safe to retry: no payment is made twice.";
        Self::refusal(vendor, &Refusal::new(Code::OutcomeUnknown, message))
    }

    pub(super) fn into_response(self, call: CallId, room: &Room) -> http::Response<Outflow> {
        let Answer { status, headers, body } = self.answer;
        let mut response = http::Response::new(Outflow::new(body, self.taken, room));
        *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
        let call = call.to_string();
        let own =
            [("onceward-request-id", call.as_str()), ("onceward-verdict", self.verdict.as_str())];
        let parse = |(name, value): (&str, &str)| {
            HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok())
        };
        for (name, value) in headers.iter().chain(own).filter_map(parse) {
            response.headers_mut().append(name, value);
        }
        response
    }
}
