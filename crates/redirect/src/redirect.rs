//! Ties the listeners, the temporary files and the child's environment to one lifetime.

use std::future::Future;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::listener::Listener;
use crate::route::Route;
use crate::runtimes::{Files, hooks, jvm, proxy, trust};
use crate::vendor::Vendors;
use crate::{Authority, BoxError, Environment, Error, VendorCall};

/// A running redirect. Dropping it closes its ports and connections and removes its files.
pub struct Redirect {
    environment: Environment,
    vendors: Arc<Vendors>,
    _files: Files,
    _stop: DropGuard,
}

impl Redirect {
    /// Starts sending requests for the authority's hosts to `handler`.
    ///
    /// `environment` is what the child would have had. An error from `handler` gives the child no
    /// answer and closes its connection. If the child hangs up, the handler's future is dropped.
    pub async fn start<F, B, E>(
        authority: &Authority,
        mut environment: Environment,
        handler: impl Fn(VendorCall) -> F + Send + Sync + 'static,
    ) -> Result<Self, Error>
    where
        F: Future<Output = Result<Response<B>, E>> + Send + 'static,
        B: hyper::body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
        E: Into<BoxError>,
    {
        let vendors = Arc::new(Vendors::new(authority, handler)?);
        let files = Files::new()?;
        let (socket, address) = bind().await?;
        // The JVM ignores `HTTPS_PROXY`, so its way to other hosts differs and needs its own port.
        let (jvm_socket, jvm_address) = bind().await?;

        let roots = trust::extend(&mut environment, authority, &files)?;
        let user_proxy = proxy::replace(&mut environment, authority.hosts(), address)?;
        let jvm_proxy = jvm::redirect(&mut environment, authority, jvm_address, &roots, &files)?;
        hooks::install(&mut environment, authority.hosts(), address, &files)?;

        let stop = CancellationToken::new();
        let guard = stop.clone().drop_guard();
        for (socket, proxy) in [(socket, user_proxy), (jvm_socket, jvm_proxy)] {
            let route = Route::new(proxy, &roots)?;
            Listener { vendors: vendors.clone(), route, stop: stop.clone() }.start(socket);
        }
        Ok(Self { environment, vendors, _files: files, _stop: guard })
    }

    /// The environment to run the child in.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// How many requests reached the handler. Zero may mean that the child went around it.
    pub fn vendor_requests(&self) -> u64 {
        self.vendors.requests()
    }
}

async fn bind() -> Result<(TcpListener, SocketAddr), Error> {
    let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Error::Listen)?;
    let address = socket.local_addr().map_err(Error::Listen)?;
    Ok((socket, address))
}
