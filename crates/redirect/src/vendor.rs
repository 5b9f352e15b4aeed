//! Decrypts connections to the vendors' hosts and hands their requests to the handler.

use std::future::Future;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use http::header::{HOST, HeaderValue};
use http::{Request, Response, Uri, Version};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;

use crate::authority::{canonical, provider};
use crate::{Authority, BoxError, Error};

/// A request that the child meant for a vendor.
#[derive(Debug)]
pub struct VendorCall {
    /// One of [`Authority::hosts`].
    pub host: String,
    /// In HTTP/1.1 form whatever the child spoke: a path and query, and `host` as `Host`.
    pub request: Request<Incoming>,
}

pub(crate) type Body = UnsyncBoxBody<Bytes, io::Error>;
type Answer = Pin<Box<dyn Future<Output = Result<Response<Body>, BoxError>> + Send>>;

pub(crate) struct Vendors {
    hosts: Vec<String>,
    tls: TlsAcceptor,
    handler: Box<dyn Fn(VendorCall) -> Answer + Send + Sync>,
    requests: AtomicU64,
}

impl Vendors {
    pub(crate) fn new<F, B, E>(
        authority: &Authority,
        handler: impl Fn(VendorCall) -> F + Send + Sync + 'static,
    ) -> Result<Self, Error>
    where
        F: Future<Output = Result<Response<B>, E>> + Send + 'static,
        B: hyper::body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
        E: Into<BoxError>,
    {
        let mut tls = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(authority.resolver(None));
        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        let handler = move |call| -> Answer {
            let answer = handler(call);
            Box::pin(async { Ok(answer.await.map_err(Into::into)?.map(boxed)) })
        };
        Ok(Self {
            hosts: authority.hosts().to_vec(),
            tls: Arc::new(tls).into(),
            handler: Box::new(handler),
            requests: AtomicU64::new(0),
        })
    }

    pub(crate) fn include(&self, host: &str) -> bool {
        self.hosts.contains(&canonical(host))
    }

    pub(crate) fn requests(&self) -> u64 {
        self.requests.load(Ordering::Relaxed)
    }

    /// Serves one TLS connection. The handshake fails unless it names a vendor host.
    pub(crate) async fn serve(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> Result<(), BoxError> {
        let stream = self.tls.accept(stream).await?;
        let host = stream.get_ref().1.server_name().ok_or("no server name")?.to_owned();
        let answer_lost = Arc::new(Notify::new());
        let notifier = answer_lost.clone();
        let service = service_fn(move |request| {
            let (answer, notifier) = (self.call(&host, request), notifier.clone());
            async move { answer.await.inspect_err(|_| notifier.notify_one()).map_err(io::Error::other) }
        });
        let server = auto::Builder::new(TokioExecutor::new());
        let mut connection = pin!(server.serve_connection(TokioIo::new(stream), service));
        // On an error hyper closes an HTTP/1.1 connection, but only resets an HTTP/2 stream.
        // That connection closes once its other calls, which may be payments, have their answers.
        tokio::select! {
            result = connection.as_mut() => return result,
            () = answer_lost.notified() => connection.as_mut().graceful_shutdown(),
        }
        connection.await
    }

    pub(crate) fn call(&self, host: &str, mut request: Request<Incoming>) -> Answer {
        self.requests.fetch_add(1, Ordering::Relaxed);
        let host = canonical(host);
        match to_origin_form(&mut request, &host) {
            Ok(()) => (self.handler)(VendorCall { host, request }),
            Err(error) => Box::pin(async { Err(error) }),
        }
    }
}

/// Rewrites a request as an HTTP/1.1 client would send it straight to `host`.
pub(crate) fn to_origin_form(request: &mut Request<Incoming>, host: &str) -> Result<(), BoxError> {
    *request.uri_mut() =
        request.uri().path_and_query().cloned().map_or_else(Uri::default, Uri::from);
    *request.version_mut() = Version::HTTP_11;
    let headers = request.headers_mut();
    headers.insert(HOST, HeaderValue::from_str(host)?);
    headers.remove("proxy-authorization");
    headers.remove("proxy-connection");
    Ok(())
}

pub(crate) fn boxed(
    body: impl hyper::body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
) -> Body {
    body.map_err(io::Error::other).boxed_unsync()
}
