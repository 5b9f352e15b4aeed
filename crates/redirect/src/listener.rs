//! The loopback port that the child takes for its HTTPS proxy.

use std::error::Error as StdError;
use std::future::Future;
use std::iter::successors;
use std::sync::Arc;
use std::time::Duration;

use http::uri::{Authority, Scheme};
use http::{Method, Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

use crate::BoxError;
use crate::route::Route;
use crate::vendor::{Body, Vendors, boxed};

/// The first byte of every TLS connection, and of no HTTP request.
const TLS_HANDSHAKE: u8 = 0x16;
/// Accepting fails while file descriptors are short, and would otherwise spin.
const PAUSE_AFTER_ACCEPT_ERROR: Duration = Duration::from_millis(50);

pub(crate) struct Listener {
    pub(crate) vendors: Arc<Vendors>,
    pub(crate) route: Route,
    pub(crate) stop: CancellationToken,
}

impl Listener {
    pub(crate) fn start(self, socket: TcpListener) {
        let listener = Arc::new(self);
        listener.spawn(listener.clone().accept(socket));
    }

    /// Runs `task` until the redirect ends. Its error reaches the child as a closed connection.
    fn spawn(&self, task: impl Future<Output = Result<(), BoxError>> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(task));
    }

    async fn accept(self: Arc<Self>, socket: TcpListener) -> Result<(), BoxError> {
        loop {
            match socket.accept().await {
                Ok((stream, _)) => self.spawn(self.clone().serve(stream)),
                Err(_) => tokio::time::sleep(PAUSE_AFTER_ACCEPT_ERROR).await,
            }
        }
    }

    async fn serve(self: Arc<Self>, stream: TcpStream) -> Result<(), BoxError> {
        stream.set_nodelay(true)?;
        let mut first = [0];
        stream.peek(&mut first).await?;
        if first == [TLS_HANDSHAKE] {
            return self.vendors.clone().serve(stream).await;
        }
        let service = service_fn(move |request| self.clone().answer(request));
        let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        Ok(connection.with_upgrades().await?)
    }

    async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, BoxError> {
        let is_https = request.uri().scheme() == Some(&Scheme::HTTPS);
        match request.uri().authority().cloned() {
            Some(target) if request.method() == Method::CONNECT => {
                Ok(self.tunnel(&target, request).await)
            }
            // Many releases of axios send `GET https://…` to a proxy in place of CONNECT.
            Some(target) if is_https && self.vendors.include(target.host()) => {
                self.vendors.call(target.host(), request).await
            }
            Some(target) if is_https => Ok(match self.route.send(&target, request).await {
                Ok(response) => response.map(boxed),
                Err(error) => cannot_reach(&target, &*error),
            }),
            _ => Ok(text(StatusCode::BAD_REQUEST, "onceward proxies only HTTPS here\n".into())),
        }
    }

    async fn tunnel(&self, target: &Authority, request: Request<Incoming>) -> Response<Body> {
        let child = async { hyper::upgrade::on(request).await.map(TokioIo::new) };
        if self.vendors.include(target.host()) {
            let vendors = self.vendors.clone();
            self.spawn(async { vendors.serve(child.await?).await });
        } else {
            let mut other_host = match self.route.connect(target).await {
                Ok(stream) => stream,
                Err(error) => return cannot_reach(target, &*error),
            };
            self.spawn(async move {
                tokio::io::copy_bidirectional(&mut child.await?, &mut other_host).await?;
                Ok(())
            });
        }
        text(StatusCode::OK, String::new())
    }
}

fn cannot_reach(target: &Authority, error: &(dyn StdError + 'static)) -> Response<Body> {
    let causes: Vec<_> =
        successors(Some(error), |&error| error.source()).map(ToString::to_string).collect();
    let message = format!("onceward cannot reach {}: {}\n", target.host(), causes.join(": "));
    text(StatusCode::BAD_GATEWAY, message)
}

fn text(status: StatusCode, message: String) -> Response<Body> {
    let mut response = Response::new(boxed(Full::from(message)));
    *response.status_mut() = status;
    response
}
