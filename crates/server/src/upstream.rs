//! Requests to a vendor: to its account's base URL and nowhere else, with no redirect followed.

use std::{net::IpAddr, time::Duration};

use axum::body::Body;
use bytes::Bytes;
use http::{HeaderMap, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Body as _;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Builder, Client, ResponseFuture, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use onceward_core::{Account, Answer, Headers, Request};
use onceward_host::explain;
use onceward_redirect::{Dialer, Environment, UserProxy};
use onceward_vendors::Vendor;
use tokio_util::io::ReaderStream;

use crate::{
    StartError,
    mask::without_secret,
    proxy::Spool,
    room::{IfFull, NoRoom, Room},
    witness::Witness,
};

/// For the proxy's own reads, behind which a call may be waiting.
pub(crate) const READ_WITHIN: Duration = Duration::from_secs(10);
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// Well under the time after which vendors close an idle connection. A payment that is sent just as
/// they do has an unknown outcome.
const IDLE_FOR: Duration = Duration::from_secs(20);
/// A quiet connection is probed this often, and given up after so many probes with no reply. A vendor
/// that is merely slow is not affected, since its kernel replies.
const PROBE_EVERY: Duration = Duration::from_secs(2);
const PROBES: u32 = 3;
const MOST_ANSWER_BYTES: usize = 32 << 20;
/// Headers that are not passed on, since they describe one connection or its framing.
const HOP_HEADERS: &[&str] = &[
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "http2-settings",
    "expect",
    "host",
    "content-length",
];

pub type HttpClient<B = Full<Bytes>> = Client<HttpsConnector<Dialer>, B>;

/// Pooled, with certificates verified. It repeats only a request of which nothing was written.
/// It connects directly, which suits calls to Onceward itself.
pub fn http_client<B>() -> Result<HttpClient<B>, StartError>
where
    B: hyper::body::Body<Data: Send> + Send,
{
    Ok(pooled().build(connector(None)?))
}

/// As [`http_client`], for calls to a vendor: it follows `HTTPS_PROXY` and `NO_PROXY`.
pub fn outbound_client() -> Result<HttpClient, StartError> {
    Ok(pooled().build(outbound_connector()?))
}

fn pooled() -> Builder {
    let mut builder = Client::builder(TokioExecutor::new());
    builder.pool_idle_timeout(IDLE_FOR).pool_timer(TokioTimer::new());
    builder
}

fn outbound_connector() -> Result<HttpsConnector<Dialer>, StartError> {
    connector(UserProxy::named_by(&Environment::inherited())?)
}

fn connector(proxy: Option<UserProxy>) -> Result<HttpsConnector<Dialer>, StartError> {
    let mut tcp = HttpConnector::new();
    tcp.set_connect_timeout(Some(CONNECT_WITHIN));
    tcp.set_keepalive(Some(PROBE_EVERY));
    tcp.set_keepalive_interval(Some(PROBE_EVERY));
    tcp.set_keepalive_retries(Some(PROBES));
    // No probe is sent while data waits to be acknowledged.
    #[cfg(target_os = "linux")]
    tcp.set_tcp_user_timeout(Some(PROBE_EVERY * (PROBES + 1)));
    let tls = onceward_host::tls_client()?;
    let builder = HttpsConnectorBuilder::new().with_tls_config(tls.clone());
    Ok(builder.https_or_http().enable_http1().wrap_connector(Dialer::new(proxy, tcp, tls)?))
}

pub fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The headers to pass on: none about the connection, and no `onceward-` ones, which only the proxy
/// may set.
pub(crate) fn end_to_end(headers: &HeaderMap) -> Headers {
    let passes = |name: &str| !HOP_HEADERS.contains(&name) && !name.starts_with("onceward-");
    let kept = headers.iter().filter(|(name, _)| passes(name.as_str()));
    let text = |value: &[u8]| String::from_utf8_lossy(value).into_owned();
    kept.map(|(name, value)| (name.as_str().to_owned(), text(value.as_bytes()))).collect()
}

/// Why there is no answer from the vendor.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SendError {
    #[error("not sent: {0}")]
    NeverSent(String),
    /// The vendor may have acted on it.
    #[error("sent, then: {0}")]
    Lost(String),
}

pub(crate) struct Upstream {
    pub pooled: HttpClient<Body>,
    /// Opens a connection for each request.
    unpooled: HttpClient<Body>,
    room: Room,
    pub witness: Witness,
}

pub(crate) struct Outgoing<'a> {
    pub request: Request,
    /// Holds the body, if that is large.
    pub spool: Option<&'a Spool>,
    pub upstream_key: Option<&'a str>,
    pub within: Duration,
    /// The proxy reads this for itself, and not for a caller.
    pub is_own_read: bool,
}

impl Upstream {
    pub(crate) fn new(room: Room) -> Result<Self, StartError> {
        let connector = outbound_connector()?;
        let unpooled = pooled().pool_max_idle_per_host(0).build(connector.clone());
        Ok(Self { pooled: pooled().build(connector), unpooled, room, witness: Witness::default() })
    }

    pub(crate) async fn send(
        &self,
        vendor: &dyn Vendor,
        account: &Account,
        outgoing: Outgoing<'_>,
    ) -> Result<Answer, SendError> {
        let (within, is_read) = (outgoing.within, outgoing.request.method == "GET");
        // A kept connection may have died unnoticed. A write that is lost on one has an unknown
        // outcome, which only a resend can settle for certain.
        let client =
            if is_read || account.vendor_idempotency { &self.pooled } else { &self.unpooled };
        // A caller can repeat its own read. Payments depend on every other answer.
        let if_full =
            if is_read && !outgoing.is_own_read { IfFull::Refuse } else { IfFull::Overdraw };
        let request = outgoing.into_http(vendor, account)?;
        let authorization = request.headers().get(http::header::AUTHORIZATION).cloned();
        let exchange = read_answer(client.request(request), &self.room, if_full);
        let too_slow = |_| Err(SendError::Lost(format!("no answer in {} s", within.as_secs())));
        let answer = tokio::time::timeout(within, exchange).await.unwrap_or_else(too_slow)?;
        let answer = answer.unwrap_or_else(|no_room| vendor.refusal(&no_room.into()));
        self.witness.hear(&answer);
        Ok(without_secret(answer, &account.secret, authorization.as_ref()))
    }
}

impl Outgoing<'_> {
    fn into_http(
        self,
        vendor: &dyn Vendor,
        account: &Account,
    ) -> Result<http::Request<Body>, SendError> {
        let Self { mut request, spool, upstream_key, .. } = self;
        vendor.authorise(&mut request, account, upstream_key);
        let is_default = account.base_url == vendor.default_base_url();
        let base_url =
            if is_default { vendor.default_base_url_for(&request) } else { &account.base_url };
        let mut builder = http::Request::builder()
            .method(request.method.as_str())
            .uri(format!("{base_url}{}", request.target));
        for (name, value) in request.headers.iter() {
            builder = builder.header(name, value);
        }
        let (length, body) = match spool {
            Some(spool) => {
                let file = spool.reopen().map_err(|error| SendError::NeverSent(explain(&error)))?;
                (
                    spool.body.length,
                    Body::from_stream(ReaderStream::with_capacity(
                        tokio::fs::File::from_std(file),
                        64 << 10,
                    )),
                )
            }
            None => (request.body.len() as u64, Body::from(request.body)),
        };
        if length > 0 || request.method == "POST" {
            builder = builder.header(http::header::CONTENT_LENGTH, length);
        }
        builder.body(body).map_err(|error| SendError::NeverSent(explain(&error)))
    }
}

async fn read_answer(
    response: ResponseFuture,
    room: &Room,
    if_full: IfFull,
) -> Result<Result<Answer, NoRoom>, SendError> {
    let response = response.await.map_err(|error| match error.is_connect() {
        true => SendError::NeverSent(explain(&error)),
        false => SendError::Lost(explain(&error)),
    })?;
    let (status, headers) = (response.status().as_u16(), end_to_end(response.headers()));
    let mut body = Limited::new(response.into_body(), MOST_ANSWER_BYTES);
    let stated = usize::try_from(body.size_hint().lower()).unwrap_or(MOST_ANSWER_BYTES);
    let Ok(mut buffer) = room.buffer(stated, if_full) else { return Ok(Err(NoRoom)) };
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| SendError::Lost(explain(&*error)))?;
        if buffer.push(&frame.into_data().unwrap_or_default()).is_err() {
            return Ok(Err(NoRoom));
        }
    }
    Ok(Ok(Answer { status, headers, body: buffer.freeze() }))
}
