//! The child's side of a redirect, and a redirect to try it on.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use onceward_redirect::{Authority, BoxError, Environment, Redirect, VendorCall};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

pub(crate) const VENDOR: &str = "api.vendor.test";
pub(crate) const PROTOCOLS: [&str; 2] = ["http/1.1", "h2"];

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but needs only a C compiler")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub(crate) fn authority() -> Authority {
    Authority::generate([VENDOR, "files.vendor.test"]).unwrap()
}

/// Answers with a description of the call.
pub(crate) async fn describe(call: VendorCall) -> Result<Response<Full<Bytes>>, BoxError> {
    let (head, body) = call.request.into_parts();
    assert_eq!(head.headers["host"], call.host);
    let body = String::from_utf8(body.collect().await?.to_bytes().into())?;
    Ok(Response::new(format!("{} {} {} {body}", call.host, head.method, head.uri).into()))
}

pub(crate) async fn start(authority: &Authority, variables: &[(&str, &str)]) -> Redirect {
    Redirect::start(authority, Environment::from_iter(variables.to_vec()), describe).await.unwrap()
}

pub(crate) fn variable<'a>(redirect: &'a Redirect, name: &str) -> &'a str {
    redirect.environment().get(name).unwrap().to_str().unwrap()
}

/// The last value of a system property in `JAVA_TOOL_OPTIONS`, if the redirect set it.
pub(crate) fn property<'a>(redirect: &'a Redirect, name: &str) -> Option<&'a str> {
    let (_, rest) = variable(redirect, "JAVA_TOOL_OPTIONS").rsplit_once(&format!("-D{name}=\""))?;
    rest.split('"').next()
}

pub(crate) fn address(redirect: &Redirect) -> SocketAddr {
    variable(redirect, "HTTPS_PROXY").strip_prefix("http://").unwrap().parse().unwrap()
}

pub(crate) fn jvm_address(redirect: &Redirect) -> SocketAddr {
    let part = |name| property(redirect, name).unwrap();
    format!("{}:{}", part("https.proxyHost"), part("https.proxyPort")).parse().unwrap()
}

pub(crate) async fn read_head(stream: &mut (impl AsyncRead + Unpin)) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await.unwrap().into());
    }
    head
}

/// Asks `proxy` for a tunnel, and gives the head of its answer if it refuses.
pub(crate) async fn tunnel(proxy: SocketAddr, target: &str) -> Result<TcpStream, String> {
    let mut stream = TcpStream::connect(proxy).await.unwrap();
    let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    let head = read_head(&mut stream).await;
    if head.starts_with("HTTP/1.1 200") { Ok(stream) } else { Err(head) }
}

/// Sends one request in the clear and reads until the connection closes.
pub(crate) async fn send_plain(proxy: SocketAddr, url: &str) -> String {
    let mut stream = TcpStream::connect(proxy).await.unwrap();
    let request = format!("GET {url} HTTP/1.1\r\nHost: ignored\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

pub(crate) async fn handshake(
    stream: TcpStream,
    root: CertificateDer<'static>,
    name: &str,
    protocol: &str,
) -> io::Result<TlsStream<TcpStream>> {
    let mut roots = RootCertStore::empty();
    roots.add(root).unwrap();
    let mut config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.alpn_protocols = vec![protocol.into()];
    TlsConnector::from(Arc::new(config)).connect(name.to_owned().try_into().unwrap(), stream).await
}

enum Sender {
    Http1(http1::SendRequest<Full<Bytes>>),
    Http2(http2::SendRequest<Full<Bytes>>),
}

pub(crate) struct Client {
    sender: Sender,
    /// Ends when the connection closes.
    pub(crate) connection: JoinHandle<hyper::Result<()>>,
}

impl Client {
    pub(crate) async fn over(stream: TlsStream<TcpStream>) -> Self {
        if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
            let handshake = http2::handshake(TokioExecutor::new(), TokioIo::new(stream));
            let (sender, connection) = handshake.await.unwrap();
            return Self { sender: Sender::Http2(sender), connection: tokio::spawn(connection) };
        }
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await.unwrap();
        Self { sender: Sender::Http1(sender), connection: tokio::spawn(connection) }
    }

    pub(crate) async fn to_vendor(redirect: &Redirect, ca: &Authority, protocol: &str) -> Self {
        let stream = tunnel(address(redirect), &format!("{VENDOR}:443")).await.unwrap();
        let stream = handshake(stream, ca.root(), VENDOR, protocol).await.unwrap();
        assert_eq!(stream.get_ref().1.alpn_protocol(), Some(protocol.as_bytes()));
        Self::over(stream).await
    }

    /// Sends at once. The future is the answer's body.
    pub(crate) fn post(&mut self, path: &str) -> JoinHandle<hyper::Result<Bytes>> {
        async fn body(
            answer: impl Future<Output = hyper::Result<Response<Incoming>>>,
        ) -> hyper::Result<Bytes> {
            Ok(answer.await?.collect().await?.to_bytes())
        }
        let request = |uri: &str| Request::post(uri).body("amount=5".into()).unwrap();
        match &mut self.sender {
            Sender::Http1(sender) => tokio::spawn(body(sender.send_request(request(path)))),
            Sender::Http2(sender) => {
                tokio::spawn(body(sender.send_request(request(&format!("https://{VENDOR}{path}")))))
            }
        }
    }
}

/// Turns a test that would hang into one that fails.
pub(crate) async fn eventually<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(std::time::Duration::from_secs(60), future).await.expect("still waiting")
}
