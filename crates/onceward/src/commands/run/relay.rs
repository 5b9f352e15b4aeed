//! Passes the command's vendor requests to the proxy, and its answers back, as they stream.

use anyhow::{Context, Result};
use bytes::Bytes;
use http::{Response, Uri};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use onceward_core::{Code, Refusal};
use onceward_host::explain;
use onceward_redirect::VendorCall;
use onceward_server::{HttpClient, http_client, is_loopback};
use onceward_vendors::Vendor;

use crate::output::note;

type Body = Either<Incoming, Full<Bytes>>;

#[derive(Clone)]
pub(super) struct Relay {
    client: HttpClient<Incoming>,
    proxy_url: String,
}

pub(crate) fn checked_proxy_url(proxy_url: &str) -> Result<String> {
    let proxy_url = proxy_url.trim().trim_end_matches('/').to_owned();
    let is_base =
        |url: &Uri| matches!(url.scheme_str(), Some("http" | "https")) && url.query().is_none();
    let url = proxy_url.parse().ok().filter(is_base);
    let url = url.context("the proxy's URL must be of the form http://127.0.0.1:7480")?;
    if url.scheme_str() == Some("http") && !is_loopback(&url) {
        note("onceward: the key and its payments cross the network in the clear; use https://.");
    }
    Ok(proxy_url)
}

impl Relay {
    pub(super) fn to(proxy_url: &str) -> Result<Self> {
        Ok(Self { client: http_client()?, proxy_url: checked_proxy_url(proxy_url)? })
    }

    /// Dropping this closes its connection, which is how the proxy learns that the command hung up.
    pub(super) async fn relay(self, call: VendorCall) -> Result<Response<Body>> {
        let VendorCall { host, mut request } = call;
        let mut vendors = onceward_vendors::ALL.iter().copied();
        let vendor = vendors.find(|vendor| vendor.hosts().contains(&host.as_str()));
        let vendor = vendor.context("not a vendor's host")?;
        *request.uri_mut() =
            format!("{}/{}{}", self.proxy_url, vendor.name(), request.uri()).parse()?;
        match self.client.request(request).await {
            Ok(response) => Ok(response.map(Either::Left)),
            Err(error) if error.is_connect() => self.unreachable(vendor, &explain(&error)),
            // The payment may have been made, so the command's connection breaks as this one did.
            Err(error) => Err(error.into()),
        }
    }

    fn unreachable(&self, vendor: &dyn Vendor, cause: &str) -> Result<Response<Body>> {
        let message = format!(
            "The proxy at {} cannot be reached, so nothing was sent. Is `onceward serve` running? \
             ({cause})",
            self.proxy_url
        );
        note(format_args!("onceward: {message}"));
        let answer = vendor.refusal(&Refusal::new(Code::VendorUnreachable, message));
        let mut response = Response::builder().status(answer.status);
        for (name, value) in answer.headers.iter() {
            response = response.header(name, value);
        }
        Ok(response.body(Either::Right(Full::new(answer.body)))?)
    }
}
