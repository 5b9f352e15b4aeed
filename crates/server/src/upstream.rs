//! Requests to a vendor: to its account's base URL and nowhere else, with no redirect followed.

use std::{net::IpAddr, time::Duration};

use axum::body::Body;
use bytes::Bytes;
use http::{HeaderMap, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, ResponseFuture, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use onceward_core::{Account, Answer, Headers, Request};
use onceward_host::explain;
use onceward_vendors::Vendor;
use tokio_util::io::ReaderStream;

use crate::{mask::without_secret, proxy::Spool};

/// As long as Stripe's SDKs wait.
pub(crate) const SEND_WITHIN: Duration = Duration::from_secs(80);
/// For the proxy's own reads, behind which a call may be waiting.
pub(crate) const READ_WITHIN: Duration = Duration::from_secs(10);
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// A payment sent just as the vendor closes an idle connection has an unknown outcome.
const IDLE_FOR: Duration = Duration::from_secs(20);
const SMALL_ANSWER_BYTES: usize = 8 << 10;
const MOST_ANSWER_BYTES: usize = 32 << 20;
/// They describe one connection, or an encoding that the proxy redoes.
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

pub type HttpClient<B = Full<Bytes>> = Client<HttpsConnector<HttpConnector>, B>;

/// Pooled, with certificates verified. It repeats only a request of which nothing was written.
pub fn http_client<B>() -> Result<HttpClient<B>, rustls::Error>
where
    B: hyper::body::Body<Data: Send> + Send,
{
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_WITHIN));
    let tls = HttpsConnectorBuilder::new().with_tls_config(onceward_host::tls_client()?);
    let connector = tls.https_or_http().enable_http1().wrap_connector(tcp);
    let mut builder = Client::builder(TokioExecutor::new());
    Ok(builder.pool_idle_timeout(IDLE_FOR).pool_timer(TokioTimer::new()).build(connector))
}

pub fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Without those that end at the proxy, and without any that claim to be the proxy's own.
pub(crate) fn end_to_end(headers: &HeaderMap) -> Headers {
    let passes = |name: &str| !HOP_HEADERS.contains(&name) && !name.starts_with("onceward-");
    let kept = headers.iter().filter(|(name, _)| passes(name.as_str()));
    let text = |value: &[u8]| String::from_utf8_lossy(value).into_owned();
    kept.map(|(name, value)| (name.as_str().to_owned(), text(value.as_bytes()))).collect()
}

/// With the cause.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SendError {
    #[error("not sent: {0}")]
    NeverSent(String),
    /// The vendor may have acted on it.
    #[error("sent, then: {0}")]
    Lost(String),
}

pub(crate) struct Upstream(pub HttpClient<Body>);

pub(crate) struct Outgoing<'a> {
    pub request: Request,
    /// Holds the body, if that is large.
    pub spool: Option<&'a Spool>,
    pub upstream_key: Option<&'a str>,
    pub within: Duration,
}

impl Upstream {
    pub(crate) async fn send(
        &self,
        vendor: &dyn Vendor,
        account: &Account,
        outgoing: Outgoing<'_>,
    ) -> Result<Answer, SendError> {
        let within = outgoing.within;
        let request = outgoing.into_http(vendor, account)?;
        let authorization = request.headers().get(http::header::AUTHORIZATION).cloned();
        let exchange = read_answer(self.0.request(request));
        let too_slow = |_| Err(SendError::Lost(format!("no answer in {} s", within.as_secs())));
        let answer = tokio::time::timeout(within, exchange).await.unwrap_or_else(too_slow)?;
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

async fn read_answer(response: ResponseFuture) -> Result<Answer, SendError> {
    let response = response.await.map_err(|error| match error.is_connect() {
        true => SendError::NeverSent(explain(&error)),
        false => SendError::Lost(explain(&error)),
    })?;
    let (status, headers) = (response.status().as_u16(), end_to_end(response.headers()));
    let body = Limited::new(response.into_body(), MOST_ANSWER_BYTES).collect().await;
    let body = body.map_err(|error| SendError::Lost(explain(&*error)))?.to_bytes();
    // A slice of the connection's buffer would hold all of that until the caller is answered.
    let body = if body.len() < SMALL_ANSWER_BYTES { Bytes::copy_from_slice(&body) } else { body };
    Ok(Answer { status, headers, body })
}
