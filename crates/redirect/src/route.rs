//! How the child would have reached other hosts: directly, or through its own proxy.

use std::sync::Arc;

use http::uri::Authority;
use http::{Request, Response, Uri};
use hyper::body::Incoming;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tower_service::Service;

use crate::authority::provider;
use crate::vendor::to_origin_form;
use crate::{BoxError, Error};

type Stream = TokioIo<MaybeHttpsStream<TokioIo<TcpStream>>>;

/// A proxy that the user had set for HTTPS.
pub(crate) struct UserProxy {
    /// The variable or property that names it.
    pub(crate) setting: &'static str,
    pub(crate) url: String,
    /// Hosts that skip it, written as in `NO_PROXY`.
    pub(crate) exceptions: String,
}

pub(crate) struct Route {
    proxy: Option<Matcher>,
    connector: HttpsConnector<HttpConnector>,
    tls: TlsConnector,
}

impl Route {
    pub(crate) fn new(
        proxy: Option<UserProxy>,
        trusted: &[CertificateDer<'static>],
    ) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let tls = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls.clone())
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp);
        Ok(Self { proxy: proxy.map(matcher).transpose()?, connector, tls: Arc::new(tls).into() })
    }

    /// Opens a byte stream to `target`.
    pub(crate) async fn connect(&self, target: &Authority) -> Result<Stream, BoxError> {
        let address = format!("{}:{}", target.host(), target.port_u16().unwrap_or(443));
        let destination: Uri = format!("https://{address}").parse()?;
        let mut connector = self.connector.clone();
        let Some(proxy) = self.proxy.as_ref().and_then(|proxy| proxy.intercept(&destination))
        else {
            // The connector adds TLS for `https` only, and the child brings its own.
            return Ok(TokioIo::new(connector.call(format!("http://{address}").parse()?).await?));
        };
        let stream = if let Some(scheme @ ("socks5" | "socks5h")) = proxy.uri().scheme_str() {
            let host = proxy.uri().host().unwrap_or_default();
            let server = format!("http://{host}:{}", proxy.uri().port_u16().unwrap_or(1080));
            let mut socks = SocksV5::new(server.parse()?, connector).local_dns(scheme == "socks5");
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            socks.call(destination).await.map_err(|error| error.to_string())?
        } else {
            let mut tunnel = Tunnel::new(proxy.uri().clone(), connector);
            if let Some(credentials) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            tunnel.call(destination).await?
        };
        Ok(TokioIo::new(stream))
    }

    /// Sends a request that the child left to its proxy to encrypt.
    pub(crate) async fn send(
        &self,
        target: &Authority,
        mut request: Request<Incoming>,
    ) -> Result<Response<Incoming>, BoxError> {
        let name = ServerName::try_from(target.host().trim_matches(['[', ']']).to_owned())?;
        let stream = self.tls.connect(name, self.connect(target).await?).await?;
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        to_origin_form(&mut request, target.as_str())?;
        Ok(sender.send_request(request).await?)
    }
}

/// Refuses a proxy that cannot be used, because going around it might break the user's policy.
fn matcher(proxy: UserProxy) -> Result<Matcher, Error> {
    if proxy.url.starts_with("socks4") {
        return Err(Error::Proxy(proxy.setting));
    }
    let builder = Matcher::builder().https(proxy.url).no(proxy.exceptions);
    builder.build_strict().map_err(|_| Error::Proxy(proxy.setting))
}
