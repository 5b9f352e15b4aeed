//! An HTTP client that opens one connection for each call, and repeats nothing by itself.

use std::error::Error;

use bytes::Bytes;
use http::{HeaderMap, Method, Request, Response, Uri, Version};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    task::JoinHandle,
};

use super::{Certificate, PATIENCE, RUNTIME, eventually};

pub(super) type Failure = Box<dyn Error + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Call {
    pub(super) request: Request<Bytes>,
    pub(super) trusted: Option<Certificate>,
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub status: u16,
    pub version: Version,
    pub headers: HeaderMap,
    pub body: String,
    /// Null if the body is not JSON.
    pub json: Value,
}

pub(crate) struct Pending(JoinHandle<Result<Response<Bytes>, Failure>>);

impl Call {
    pub(crate) fn new(method: Method, url: &str, body: impl Into<Bytes>) -> Self {
        let request = Request::builder().method(method).uri(url).body(body.into()).unwrap();
        Self { request, trusted: None }
    }

    pub(crate) fn get(url: &str) -> Self {
        Self::new(Method::GET, url, "")
    }

    pub(crate) fn form(url: &str, form: &str) -> Self {
        Self::new(Method::POST, url, form.to_owned())
            .header("content-type", "application/x-www-form-urlencoded")
    }

    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        let name: http::HeaderName = name.parse().unwrap();
        self.request.headers_mut().insert(name, value.parse().unwrap());
        self
    }

    pub(crate) fn bearer(self, secret: &str) -> Self {
        self.header("authorization", &format!("Bearer {secret}"))
    }

    /// The application's bug: a new idempotency key for each attempt.
    pub(crate) fn fresh_key(self) -> Self {
        self.header("idempotency-key", &uuid::Uuid::from_u128(rand::random()).to_string())
    }

    pub(crate) fn http2(mut self) -> Self {
        *self.request.version_mut() = Version::HTTP_2;
        self
    }

    pub(crate) fn trusting(self, certificate: &Certificate) -> Self {
        Self { trusted: Some(certificate.clone()), ..self }
    }

    pub(crate) fn start(self) -> Pending {
        Pending(RUNTIME.spawn(async { tokio::time::timeout(PATIENCE, self.exchange()).await? }))
    }

    #[track_caller]
    pub(crate) fn send(self) -> Answer {
        self.start().answer()
    }

    /// Retries, with a fresh key each time, for as long as the answer invites that.
    #[track_caller]
    pub(crate) fn until_answered(self) -> Answer {
        let attempt = || self.clone().fresh_key().start().outcome().ok();
        eventually("a final answer", || attempt().filter(|answer| answer.status < 500))
    }

    pub(super) async fn exchange(self) -> Result<Response<Bytes>, Failure> {
        let host = self.request.uri().authority().unwrap().to_string();
        let stream = TcpStream::connect(&host).await?;
        match &self.trusted {
            None => over(stream, &host, self.request).await,
            Some(certificate) => {
                let stream = certificate.connect(stream, self.request.version()).await?;
                over(stream, &host, self.request).await
            }
        }
    }
}

async fn over(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    host: &str,
    request: Request<Bytes>,
) -> Result<Response<Bytes>, Failure> {
    let (stream, mut request) = (TokioIo::new(stream), request.map(Full::new));
    let response = if request.version() == Version::HTTP_2 {
        let (mut sender, connection) = http2::handshake(TokioExecutor::new(), stream).await?;
        tokio::spawn(connection);
        sender.send_request(request).await?
    } else {
        *request.uri_mut() = Uri::from(request.uri().path_and_query().unwrap().clone());
        request.headers_mut().insert("host", host.parse()?);
        let (mut sender, connection) = http1::handshake(stream).await?;
        tokio::spawn(connection);
        sender.send_request(request).await?
    };
    whole(response).await
}

async fn whole(response: Response<hyper::body::Incoming>) -> Result<Response<Bytes>, Failure> {
    let (head, body) = response.into_parts();
    Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
}

/// One connection, on which calls go side by side.
pub(crate) struct Http2(http2::SendRequest<Full<Bytes>>);

impl Http2 {
    pub(crate) fn to(url: &str) -> Self {
        RUNTIME.block_on(async {
            let stream = TcpStream::connect(url.trim_start_matches("http://")).await.unwrap();
            let (sender, connection) =
                http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await.unwrap();
            tokio::spawn(connection);
            Self(sender)
        })
    }

    pub(crate) fn start(&self, call: Call) -> Pending {
        let response = self.0.clone().send_request(call.http2().request.map(Full::new));
        Pending(
            RUNTIME.spawn(async { whole(tokio::time::timeout(PATIENCE, response).await??).await }),
        )
    }
}

/// Each call is retried until it has a final answer.
pub(crate) fn all_at_once(calls: impl IntoIterator<Item = Call>) -> Vec<Answer> {
    let retrying = |call: Call| std::thread::spawn(|| call.until_answered());
    let started: Vec<_> = calls.into_iter().map(retrying).collect();
    started.into_iter().map(|thread| thread.join().unwrap()).collect()
}

impl Pending {
    pub(crate) fn hang_up(self) {
        self.0.abort();
        _ = RUNTIME.block_on(self.0);
    }

    pub(crate) fn outcome(self) -> Result<Answer, Failure> {
        let (head, body) = RUNTIME.block_on(self.0)??.into_parts();
        Ok(Answer {
            status: head.status.as_u16(),
            version: head.version,
            headers: head.headers,
            json: serde_json::from_slice(&body).unwrap_or_default(),
            body: String::from_utf8_lossy(&body).into(),
        })
    }

    #[track_caller]
    pub(crate) fn answer(self) -> Answer {
        self.outcome().unwrap()
    }
}

impl Answer {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub(crate) fn verdict(&self) -> &str {
        self.header("onceward-verdict")
    }

    /// The body of a success.
    #[track_caller]
    pub(crate) fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{self:?}");
        self.json
    }

    /// The id of the object in a success that had this verdict.
    #[track_caller]
    pub(crate) fn made(self, verdict: &str) -> String {
        assert_eq!((self.status, self.verdict()), (200, verdict), "{self:?}");
        self.json["id"].as_str().unwrap().to_owned()
    }

    /// One of the proxy's own errors, in Stripe's shape.
    #[track_caller]
    pub(crate) fn assert_error(&self, status: u16, code: &str) {
        let error = &self.json["error"];
        assert_eq!((self.status, error["code"].as_str()), (status, Some(code)), "{self:?}");
        assert!(error["type"].is_string() && error["message"].is_string(), "{self:?}");
        assert_eq!(self.header("stripe-should-retry"), (status >= 500).to_string());
        assert!(self.header("onceward-request-id").starts_with("call_"), "{self:?}");
    }
}
