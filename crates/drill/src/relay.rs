//! Passes the command's vendor requests to the sandbox, and hides the answers that are due to fail.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{SystemTime, UNIX_EPOCH},
};

use bytes::Bytes;
use http::{HeaderMap, Response, header, request::Parts};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use onceward_core::{
    Account, AccountId, Answer, Code, Digest, Effect, Headers, Needs, Refusal, Request, Secret,
    Time,
};
use onceward_redirect::{BoxError, VendorCall};
use onceward_vendors::{Context, Pending, Reader, Vendor, stripe::Stripe};

use crate::{
    Answered,
    payments::{self, Payments, Reply},
};

/// Far above any payment. It bounds a file upload, which the sandbox would refuse anyway.
const MOST_BODY_BYTES: usize = 32 << 20;

pub(crate) struct Relay {
    sandbox_url: String,
    client: Client<HttpConnector, Full<Bytes>>,
    payments: Mutex<Payments>,
}

impl Relay {
    pub(crate) fn new(sandbox_url: String, payments: Payments) -> Self {
        let client = Client::builder(TokioExecutor::new()).build_http();
        Self { sandbox_url, client, payments: Mutex::new(payments) }
    }

    pub(crate) fn payments(&self) -> MutexGuard<'_, Payments> {
        self.payments.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An error closes the command's connection.
    pub(crate) async fn relay(&self, call: VendorCall) -> Result<Response<Full<Bytes>>, BoxError> {
        let mut vendors = onceward_vendors::ALL.iter().copied();
        let vendor = vendors.find(|vendor| vendor.hosts().contains(&call.host.as_str()));
        let vendor = vendor.ok_or("not a vendor's host")?;
        let (head, body) = call.request.into_parts();
        let request = plain(&head, Limited::new(body, MOST_BODY_BYTES).collect().await?.to_bytes());
        let answer = self.exchange(vendor, request).await?.ok_or("lost on purpose")?;
        let mut response = Response::builder().status(answer.status);
        for (name, value) in answer.headers.iter() {
            response = response.header(name, value);
        }
        Ok(response.body(Full::new(answer.body))?)
    }

    /// Nothing if the answer is lost.
    pub(crate) async fn exchange(
        &self,
        vendor: &dyn Vendor,
        request: Request,
    ) -> Result<Option<Answer>, BoxError> {
        let payment = self.payment_in(vendor, &request).await?;
        let place = payment.map(|payment| self.payments().arrive(payment));
        let answer = self.send(request).await?;
        let request_id = vendor.request_id(&answer).map(str::to_owned);
        let reply = Reply { status: answer.status, request_id };
        Ok(match place.map(|place| self.payments().answer(place, reply)) {
            None | Some(Answered::Truly) => Some(answer),
            Some(Answered::Lost) => None,
            Some(Answered::ServerError) => Some(server_error(vendor)),
        })
    }

    /// Reads the request as the proxy would. Nothing if it moves no money now.
    async fn payment_in(
        &self,
        vendor: &dyn Vendor,
        request: &Request,
    ) -> Result<Option<payments::Request>, BoxError> {
        // Other vendors' calls reach the sandbox too, so that nothing is sent, but meet no faults.
        if vendor.name() != Stripe.name() {
            return Ok(None);
        }
        let (account, needs) = (self.account(vendor), Needs { price: true, ..Needs::default() });
        let credential = request.headers.get("authorization").unwrap_or_default();
        let from = AsTheCommand { relay: self, credential };
        let description =
            vendor.describe(request.clone(), &Context::new(&account, needs, &from)).await;
        let content = match description.effect {
            Effect::NeedsRead(_) => return Err("the sandbox did not answer a look-up".into()),
            // Equal usage is ordinary, so two reports prove no duplicate.
            Effect::Moves(movement) => {
                movement.content.clone().filter(|own| own.kind != onceward_core::Kind::Usage)
            }
            Effect::Read | Effect::Write { .. } | Effect::Missing(_) | Effect::Refused(_) => None,
        };
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH)?;
        let arrived_at = Time(since_epoch.as_millis().try_into()?);
        Ok(content.zip(description.operation).map(|(content, operation)| {
            let (namespace, key) = (description.history, description.client_key);
            payments::Request { operation, namespace, content, key, arrived_at }
        }))
    }

    /// Describing needs an account. Requests keep the command's own secret, so it has none.
    fn account(&self, vendor: &dyn Vendor) -> Account {
        Account {
            id: AccountId(0),
            name: "drill".to_owned(),
            vendor: vendor.name().to_owned(),
            base_url: self.sandbox_url.clone(),
            secret: Secret::new(""),
            settings: BTreeMap::new(),
            caps: Vec::new(),
            vendor_id: None,
            vendor_idempotency: true,
            salt: Digest([0; 16]),
            stopped: false,
            is_followed: false,
            event_secrets: Vec::new(),
            created_at: Time::EPOCH,
        }
    }

    async fn send(&self, request: Request) -> Result<Answer, BoxError> {
        let url = format!("{}{}", self.sandbox_url, request.target);
        let mut builder = http::Request::builder().method(request.method.as_str()).uri(url);
        for (name, value) in request.headers.iter() {
            builder = builder.header(name, value);
        }
        let response = self.client.request(builder.body(Full::new(request.body))?).await?;
        let (head, body) = response.into_parts();
        let body = body.collect().await?.to_bytes();
        Ok(Answer { status: head.status.as_u16(), headers: unframed(&head.headers), body })
    }
}

/// Reads from the sandbox with the command's own secret.
struct AsTheCommand<'a> {
    relay: &'a Relay,
    credential: &'a str,
}

impl Reader for AsTheCommand<'_> {
    fn read(&self, mut request: Request) -> Pending<'_, Option<Answer>> {
        request.headers.set("authorization", self.credential);
        Box::pin(async { self.relay.send(request).await.ok() })
    }
}

fn server_error(vendor: &dyn Vendor) -> Answer {
    let message = "onceward drill put this error in place of the answer.";
    let mut answer = vendor.refusal(&Refusal::new(Code::OutcomeUnknown, message));
    // stripe-node never reads an answer that it retries, and the open socket keeps Node running.
    answer.headers.set("connection", "close");
    answer
}

fn plain(head: &Parts, body: Bytes) -> Request {
    let bare = Request::new(head.method.as_str(), head.uri.to_string());
    Request { headers: unframed(&head.headers), body, ..bare }
}

/// Bodies are passed on whole, however they came.
fn unframed(headers: &HeaderMap) -> Headers {
    let framing = [header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::EXPECT];
    let kept = headers.iter().filter(|(name, _)| !framing.contains(name));
    let text = |value: &[u8]| String::from_utf8_lossy(value).into_owned();
    kept.map(|(name, value)| (name.to_string(), text(value.as_bytes()))).collect()
}
