use std::net::SocketAddr;
use std::sync::Arc;

use onceward_redirect::{Environment, Error, Redirect};
use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::server::ResolvesServerCert;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::child::*;

/// A certificate for 127.0.0.1, which the redirect's authority could never sign.
fn own_certificate() -> (rcgen::Certificate, Arc<CertifiedKey>) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der()).into();
    let chain = vec![made.cert.der().clone()];
    let key = CertifiedKey::from_der(chain, key, &provider());
    (made.cert, Arc::new(key.unwrap()))
}

/// An HTTPS server that answers with the head of the request.
async fn serve(certificates: Arc<dyn ResolvesServerCert>) -> SocketAddr {
    let config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_cert_resolver(certificates);
    let tls = TlsAcceptor::from(Arc::new(config));
    let (socket, address) = bind().await;
    tokio::spawn(async move {
        loop {
            let Ok(mut stream) = tls.accept(socket.accept().await.unwrap().0).await else {
                continue;
            };
            let head = read_head(&mut stream).await;
            let answer = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{head}", head.len());
            stream.write_all(answer.as_bytes()).await.unwrap();
            stream.shutdown().await.unwrap();
        }
    });
    address
}

async fn other_host() -> (SocketAddr, rcgen::Certificate) {
    let (certificate, key) = own_certificate();
    (serve(Arc::new(SingleCertAndKey::from(key))).await, certificate)
}

async fn bind() -> (TcpListener, SocketAddr) {
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

/// Succeeds only if the far end of `stream` holds the key of a certificate under `root`.
async fn assert_reaches(stream: TcpStream, root: &CertificateDer<'static>, name: &str) {
    let stream = handshake(stream, root.clone(), name, "http/1.1").await.unwrap();
    let answer = Client::over(stream).await.post("/other").await.unwrap().unwrap();
    assert!(answer.starts_with(b"POST /other "));
}

/// Plays the user's proxy for one tunnel through `listener`, and returns what it was asked.
async fn tunnel_through(users_proxy: &TcpListener, listener: SocketAddr) -> String {
    let proxy = async {
        let mut stream = users_proxy.accept().await.unwrap().0;
        let head = read_head(&mut stream).await;
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
        (stream, head)
    };
    let both = async { tokio::join!(tunnel(listener, "shop.test:8443"), proxy) };
    let (near, (mut far, head)) = eventually(both).await;
    near.unwrap().write_u8(7).await.unwrap();
    assert_eq!(far.read_u8().await.unwrap(), 7);
    head
}

#[tokio::test]
async fn other_hosts_are_tunnelled_and_not_decrypted() {
    let redirect = start(&authority(), &[]).await;
    let (host, certificate) = other_host().await;
    let stream = tunnel(address(&redirect), &host.to_string()).await.unwrap();
    assert_reaches(stream, certificate.der(), "127.0.0.1").await;
    assert_eq!(redirect.vendor_requests(), 0);
}

#[tokio::test]
async fn plain_tls_for_another_host_gets_no_certificate() {
    let authority = authority();
    let redirect = start(&authority, &[]).await;
    for name in ["shop.test", "sub.api.vendor.test", "127.0.0.1"] {
        let stream = TcpStream::connect(address(&redirect)).await.unwrap();
        let error = handshake(stream, authority.root(), name, "h2").await.unwrap_err();
        assert!(error.to_string().contains("AccessDenied"), "{name}: {error}");
    }
}

#[tokio::test]
async fn a_server_answers_under_the_vendors_name_and_its_own() {
    let authority = authority();
    let (own, key) = own_certificate();
    let server = serve(authority.resolver(Some(key))).await;
    assert_reaches(TcpStream::connect(server).await.unwrap(), &authority.root(), VENDOR).await;
    assert_reaches(TcpStream::connect(server).await.unwrap(), own.der(), "127.0.0.1").await;
}

#[tokio::test]
async fn a_request_left_to_the_proxy_is_encrypted_and_its_host_verified() {
    let (host, certificate) = other_host().await;
    let url = format!("https://{host}/page?a=1");
    let bundle = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&bundle, certificate.pem()).unwrap();

    let variables = [("NODE_EXTRA_CA_CERTS", bundle.path().to_str().unwrap())];
    let answer = send_plain(address(&start(&authority(), &variables).await), &url).await;
    assert!(answer.contains(&format!("GET /page?a=1 HTTP/1.1\r\nhost: {host}\r\n")), "{answer}");

    let answer = send_plain(address(&start(&authority(), &[]).await), &url).await;
    assert!(answer.starts_with("HTTP/1.1 502") && answer.contains("certificate"), "{answer}");
}

#[tokio::test]
async fn the_users_proxy_still_carries_other_hosts() {
    let (users_proxy, at) = bind().await;
    for name in ["https_proxy", "HTTPS_PROXY", "ALL_PROXY"] {
        let redirect = start(&authority(), &[(name, &format!("http://ann:p%40ss@{at}"))]).await;
        let head = tunnel_through(&users_proxy, address(&redirect)).await;
        assert!(head.starts_with("CONNECT shop.test:8443 "), "{head}");
        assert!(head.contains("Proxy-Authorization: Basic YW5uOnBAc3M=\r\n"), "{head}");
    }
}

#[tokio::test]
async fn a_socks_proxy_still_carries_other_hosts() {
    let (users_proxy, at) = bind().await;
    let redirect = start(&authority(), &[("ALL_PROXY", &format!("socks5h://{at}"))]).await;
    let proxy = async {
        let mut stream = users_proxy.accept().await.unwrap().0;
        for (expected, reply) in [
            (&b"\x05\x01\x00"[..], &b"\x05\x00"[..]),
            (b"\x05\x01\x00\x03\x09shop.test\x01\xbb", b"\x05\x00\x00\x01\0\0\0\0\0\0"),
        ] {
            let mut received = vec![0; expected.len()];
            stream.read_exact(&mut received).await.unwrap();
            assert_eq!(received, expected);
            stream.write_all(reply).await.unwrap();
        }
    };
    let both = async { tokio::join!(tunnel(address(&redirect), "shop.test:443"), proxy) };
    assert!(eventually(both).await.0.is_ok());
}

#[tokio::test]
async fn exceptions_and_the_jvm_skip_the_users_proxy() {
    let (host, certificate) = other_host().await;
    let (users_proxy, at) = bind().await;
    tokio::spawn(async move { while users_proxy.accept().await.is_ok() {} });
    let (host, proxy) = (host.to_string(), format!("http://{at}"));

    for exceptions in ["shop.test, 127.0.0.0/8", "*"] {
        let variables = [("HTTPS_PROXY", proxy.as_str()), ("NO_PROXY", exceptions)];
        let redirect = start(&authority(), &variables).await;
        let stream = tunnel(address(&redirect), &host).await.unwrap();
        assert_reaches(stream, certificate.der(), "127.0.0.1").await;
    }
    let redirect = start(&authority(), &[("HTTPS_PROXY", &proxy)]).await;
    assert!(tunnel(address(&redirect), &host).await.unwrap_err().starts_with("HTTP/1.1 502"));
    let stream = tunnel(jvm_address(&redirect), &host).await.unwrap();
    assert_reaches(stream, certificate.der(), "127.0.0.1").await;
}

#[tokio::test]
async fn the_jvm_keeps_its_own_proxy() {
    let (users_proxy, at) = bind().await;
    let options = format!("-Dhttps.proxyHost={} -Dhttps.proxyPort={}", at.ip(), at.port());
    let redirect = start(&authority(), &[("JAVA_TOOL_OPTIONS", &options)]).await;
    let head = tunnel_through(&users_proxy, jvm_address(&redirect)).await;
    assert!(head.starts_with("CONNECT shop.test:8443 "), "{head}");
}

#[tokio::test]
async fn an_unusable_proxy_is_named_without_its_password() {
    for url in ["ftp://ann:hunter2@proxy.test", "socks4://ann:hunter2@proxy.test", "not a url"] {
        let environment = Environment::from_iter([("HTTPS_PROXY", url)]);
        let error = Redirect::start(&authority(), environment, describe).await.err().unwrap();
        assert!(matches!(error, Error::Proxy("HTTPS_PROXY")), "{url}");
    }
}
