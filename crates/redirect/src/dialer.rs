//! Opens connections: directly, or through the proxy that the user has set for HTTPS.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::Uri;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use tokio::net::TcpStream;
use tower_service::Service;

use crate::{BoxError, Environment, Error};

/// Encrypted only as far as a proxy whose own URL is `https`.
pub(crate) type Stream = MaybeHttpsStream<TokioIo<TcpStream>>;

/// A proxy that says nothing has to count as a failure to connect, since nothing was sent.
const TUNNEL_WITHIN: Duration = Duration::from_secs(10);

/// A proxy that the user has set for HTTPS.
pub struct UserProxy {
    /// The variable or property that names it.
    pub(crate) setting: &'static str,
    pub(crate) url: String,
    /// Hosts that skip it, written as in `NO_PROXY`.
    pub(crate) exceptions: String,
}

impl UserProxy {
    /// Lower case wins, as in Python and curl.
    pub fn named_by(environment: &Environment) -> Result<Option<Self>, Error> {
        let exceptions = environment.first(&["no_proxy", "NO_PROXY"])?.map_or("", |(_, list)| list);
        let named = environment.first(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"])?;
        let is_off = exceptions.split(',').any(|entry| entry.trim() == "*");
        Ok(named.filter(|_| !is_off).map(|(setting, url)| Self {
            setting,
            url: url.trim().to_owned(),
            exceptions: exceptions.to_owned(),
        }))
    }

    /// Refuses a proxy that cannot be used, because going around it might break the user's policy.
    fn matcher(self) -> Result<Arc<Matcher>, Error> {
        if self.url.starts_with("socks4") {
            return Err(Error::Proxy(self.setting));
        }
        let builder = Matcher::builder().https(self.url).no(self.exceptions);
        builder.build_strict().map(Arc::new).map_err(|_| Error::Proxy(self.setting))
    }
}

/// Gives a byte stream to a URL's host. Its caller adds TLS. An `http` URL never takes the proxy.
#[derive(Clone)]
pub struct Dialer {
    proxy: Option<Arc<Matcher>>,
    tcp: HttpConnector,
    to_proxy: HttpsConnector<HttpConnector>,
}

impl Dialer {
    /// `tls` is for the proxy itself.
    pub fn new(
        proxy: Option<UserProxy>,
        mut tcp: HttpConnector,
        tls: ClientConfig,
    ) -> Result<Self, Error> {
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let builder = HttpsConnectorBuilder::new().with_tls_config(tls);
        let to_proxy = builder.https_or_http().enable_http1().wrap_connector(tcp.clone());
        Ok(Self { proxy: proxy.map(UserProxy::matcher).transpose()?, tcp, to_proxy })
    }

    pub(crate) async fn dial(mut self, destination: Uri) -> Result<Stream, BoxError> {
        let Some(proxy) = self.proxy.as_ref().and_then(|proxy| proxy.intercept(&destination))
        else {
            return Ok(MaybeHttpsStream::Http(self.tcp.call(destination).await?));
        };
        let opened = tokio::time::timeout(TUNNEL_WITHIN, self.tunnel(&proxy, destination)).await;
        let host = proxy.uri().host().unwrap_or_default().to_owned();
        opened
            .unwrap_or_else(|late| Err(late.into()))
            .map_err(|source| Error::Tunnel { host, source }.into())
    }

    async fn tunnel(self, proxy: &Intercept, destination: Uri) -> Result<Stream, BoxError> {
        if let Some(scheme @ ("socks5" | "socks5h")) = proxy.uri().scheme_str() {
            let host = proxy.uri().host().unwrap_or_default();
            let server = format!("http://{host}:{}", proxy.uri().port_u16().unwrap_or(1080));
            let mut socks =
                SocksV5::new(server.parse()?, self.to_proxy).local_dns(scheme == "socks5");
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            return Ok(socks.call(destination).await.map_err(|error| error.to_string())?);
        }
        let mut tunnel = Tunnel::new(proxy.uri().clone(), self.to_proxy);
        if let Some(credentials) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(credentials.clone());
        }
        Ok(tunnel.call(destination).await?)
    }
}

impl Service<Uri> for Dialer {
    type Response = Stream;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Stream, BoxError>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, destination: Uri) -> Self::Future {
        Box::pin(self.clone().dial(destination))
    }
}
