//! How the child would have reached other hosts: directly, or through its own proxy.

use std::sync::Arc;

use http::uri::Authority;
use http::{Request, Response};
use hyper::body::Incoming;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioIo;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;

use crate::authority::provider;
use crate::dialer::Stream;
use crate::vendor::to_origin_form;
use crate::{BoxError, Dialer, Error, UserProxy};

pub(crate) struct Route {
    dialer: Dialer,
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
        let dialer = Dialer::new(proxy, HttpConnector::new(), tls.clone())?;
        Ok(Self { dialer, tls: Arc::new(tls).into() })
    }

    /// Opens a byte stream to `target`.
    pub(crate) async fn connect(&self, target: &Authority) -> Result<TokioIo<Stream>, BoxError> {
        let url = format!("https://{}:{}", target.host(), target.port_u16().unwrap_or(443));
        Ok(TokioIo::new(self.dialer.clone().dial(url.parse()?).await?))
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
