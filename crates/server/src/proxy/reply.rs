//! The answer to a caller, and whether it was taken.

use std::{
    convert::Infallible,
    pin::Pin,
    task::{Context, Poll},
};

use bytes::Bytes;
use http::{HeaderName, HeaderValue, StatusCode};
use hyper::body::{Body, Frame, SizeHint};
use onceward_core::{Answer, CallId, Code, Refusal, StoreError, Verdict};
use onceward_vendors::Vendor;
use tokio::sync::oneshot;

pub(super) struct Reply {
    pub answer: Answer,
    pub verdict: Verdict,
    /// Present if the answer is the proxy's own error.
    pub code: Option<Code>,
    /// Fired when the connection takes the body. Dropped unfired if the caller has gone.
    pub taken: Option<oneshot::Sender<()>>,
}

pub(crate) struct ReplyBody {
    bytes: Option<Bytes>,
    taken: Option<oneshot::Sender<()>>,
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
        let message =
            "Onceward cannot reach its store. It is safe to retry: no payment is made twice.";
        Self::refusal(vendor, &Refusal::new(Code::StoreUnavailable, message))
    }

    pub(super) fn interrupted(vendor: &dyn Vendor) -> Self {
        let message = "Onceward was interrupted. It is safe to retry: no payment is made twice.";
        Self::refusal(vendor, &Refusal::new(Code::OutcomeUnknown, message))
    }

    pub(super) fn into_response(self, call: CallId) -> http::Response<ReplyBody> {
        let Answer { status, headers, body } = self.answer;
        let mut response = http::Response::new(ReplyBody { bytes: Some(body), taken: self.taken });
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

impl Body for ReplyBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        if let Some(taken) = self.taken.take() {
            _ = taken.send(());
        }
        Poll::Ready(self.bytes.take().map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        self.bytes.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.bytes.as_ref().map_or(0, |bytes| bytes.len() as u64))
    }
}
