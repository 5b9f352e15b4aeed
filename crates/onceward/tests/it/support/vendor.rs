//! The sandbox behind a front that shows what the proxy sent, and can answer or stall in its place.

use std::sync::{Arc, Mutex, mpsc};

use bytes::Bytes;
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use onceward_sandbox::{Fault, FaultKind, Sandbox};
use tokio::{net::TcpListener, sync::oneshot, task::JoinHandle};
use tokio_rustls::TlsAcceptor;

use super::{Call, Certificate, PATIENCE, RUNTIME, SECRET, client::Failure};

type Rule = Box<dyn Fn(&Request<Bytes>) -> Option<Response<String>> + Send>;

pub(crate) struct Vendor {
    pub sandbox: Sandbox,
    /// The front's.
    pub url: String,
    front: Arc<Mutex<Front>>,
    server: JoinHandle<()>,
}

#[derive(Default)]
struct Front {
    received: Vec<Request<Bytes>>,
    connections: usize,
    rule: Option<Rule>,
    stall: Option<(mpsc::Sender<()>, oneshot::Receiver<()>)>,
}

/// Dropping it lets the answer go.
pub(crate) struct Stalled {
    _release: oneshot::Sender<()>,
}

impl Vendor {
    pub(crate) fn start() -> Self {
        Self::listen(None)
    }

    pub(crate) fn with_tls(certificate: &Certificate) -> Self {
        Self::listen(Some(certificate.acceptor()))
    }

    fn listen(tls: Option<TlsAcceptor>) -> Self {
        let sandbox = RUNTIME.block_on(Sandbox::start(([127, 0, 0, 1], 0).into())).unwrap();
        let socket = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", socket.local_addr().unwrap());
        let front = Arc::default();
        let server = RUNTIME.spawn(serve(socket, tls, Arc::clone(&front), sandbox.url()));
        Self { sandbox, url, front, server }
    }

    /// Every request that the proxy has made, oldest first.
    pub(crate) fn received(&self) -> Vec<Request<Bytes>> {
        self.front.lock().unwrap().received.clone()
    }

    /// How many the proxy has opened.
    pub(crate) fn connections(&self) -> usize {
        self.front.lock().unwrap().connections
    }

    pub(crate) fn writes(&self) -> usize {
        self.received().iter().filter(|request| request.method() == Method::POST).count()
    }

    /// The amounts that have moved, oldest first.
    pub(crate) fn moved(&self) -> Vec<i64> {
        self.sandbox.journal().movements.iter().map(|movement| movement.amount).collect()
    }

    pub(crate) fn fail_next(&self, kind: FaultKind) {
        self.sandbox.inject([Fault::new(kind)]);
    }

    /// Answers in the sandbox's place wherever `rule` has an answer. It replaces the last rule.
    pub(crate) fn intercept(
        &self,
        rule: impl Fn(&Request<Bytes>) -> Option<Response<String>> + Send + 'static,
    ) {
        self.front.lock().unwrap().rule = Some(Box::new(rule));
    }

    /// Answers each read under this path with an error.
    pub(crate) fn refuse_reads(&self, path: &'static str, status: u16) {
        self.intercept(move |request| {
            let error = || r#"{"error":{"type":"invalid_request_error"}}"#.to_owned();
            (request.method() == Method::GET && request.uri().path().starts_with(path))
                .then(|| Response::builder().status(status).body(error()).unwrap())
        });
    }

    pub(crate) fn behave(&self) {
        self.intercept(|_| None);
    }

    /// Returns once the write that `cause` leads to has been executed, with its answer kept back.
    pub(crate) fn stall<T>(&self, cause: impl FnOnce() -> T) -> (T, Stalled) {
        let ((executed, was_executed), (release, released)) = (mpsc::channel(), oneshot::channel());
        self.front.lock().unwrap().stall = Some((executed, released));
        let caused = cause();
        was_executed.recv_timeout(PATIENCE).expect("no write reached the vendor");
        (caused, Stalled { _release: release })
    }

    /// A write that does not cross the proxy, as from the Dashboard.
    pub(crate) fn directly(&self, path: &str, form: &str) -> Call {
        Call::form(&format!("{}{path}", self.sandbox.url()), form).bearer(SECRET)
    }
}

impl Drop for Vendor {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn serve(
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    front: Arc<Mutex<Front>>,
    to: String,
) {
    loop {
        let (stream, _) = socket.accept().await.unwrap();
        front.lock().unwrap().connections += 1;
        let (tls, front, to) = (tls.clone(), front.clone(), to.clone());
        let service = service_fn(move |request| answer(request, front.clone(), to.clone()));
        tokio::spawn(async move {
            let http = http1::Builder::new();
            match tls {
                None => http.serve_connection(TokioIo::new(stream), service).await.ok(),
                Some(tls) => {
                    let stream = tls.accept(stream).await.ok()?;
                    http.serve_connection(TokioIo::new(stream), service).await.ok()
                }
            }
        });
    }
}

/// An error closes the connection, as the sandbox did.
async fn answer(
    request: Request<Incoming>,
    front: Arc<Mutex<Front>>,
    sandbox: String,
) -> Result<Response<Full<Bytes>>, Failure> {
    let (head, body) = request.into_parts();
    let mut request = Request::from_parts(head, body.collect().await?.to_bytes());
    let stall = {
        let mut front = front.lock().unwrap();
        front.received.push(request.clone());
        if let Some(response) = front.rule.as_ref().and_then(|rule| rule(&request)) {
            return Ok(response.map(Full::from));
        }
        front.stall.take_if(|_| request.method() == Method::POST)
    };
    *request.uri_mut() = format!("{sandbox}{}", request.uri()).parse()?;
    let response = Call { request, trusted: None }.exchange().await;
    if let Some((executed, released)) = stall {
        executed.send(())?;
        _ = released.await;
    }
    Ok(response?.map(Full::new))
}
