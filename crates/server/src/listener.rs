//! Accepts connections, within bounds on their number and on how long they may sit idle.

use std::{
    error::Error,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use hyper::{
    body::{Body, Incoming},
    service::service_fn,
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
    sync::Semaphore,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// So many connections past the limit are still accepted, to be told why they are refused.
pub(crate) const SPARE_CONNECTIONS: usize = 64;
const FIRST_REQUEST_WITHIN: Duration = Duration::from_secs(10);
const IDLE_FOR: Duration = Duration::from_secs(75);
const CLOSE_WITHIN: Duration = Duration::from_secs(2);
/// The proxy's own limits are lower, so that it can refuse in the vendor's error shape.
/// This is also the most that a connection buffers in each direction.
const MOST_HEAD_BYTES: u32 = 64 << 10;
/// How much an HTTP/2 caller may send ahead of what has been read.
const WINDOW_BYTES: u32 = 128 << 10;
const MOST_HEADERS: usize = 400;

/// On each request: what kind of connection it came on.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    pub is_tls: bool,
    pub is_over_limit: bool,
}

#[derive(Clone)]
pub(crate) struct Listener {
    pub tls: Option<TlsAcceptor>,
    /// Holds [`SPARE_CONNECTIONS`] more than the limit.
    pub connections: Arc<Semaphore>,
    pub tasks: TaskTracker,
    pub draining: CancellationToken,
}

/// Answers requests.
pub(crate) trait Handler: Clone + Send + Sync + 'static {
    type Body: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static;

    fn handle(
        &self,
        request: http::Request<Incoming>,
    ) -> impl Future<Output = http::Response<Self::Body>> + Send;
}

impl Listener {
    pub(crate) fn start(self, socket: TcpListener, handler: impl Handler) {
        let (tasks, draining) = (self.tasks.clone(), self.draining.clone());
        tasks.spawn(draining.run_until_cancelled_owned(self.accept(socket, handler)));
    }

    async fn accept(self, socket: TcpListener, handler: impl Handler) {
        loop {
            let stream = match socket.accept().await {
                Ok((stream, _)) => stream,
                Err(error) => {
                    tracing::warn!(%error, "a connection could not be accepted");
                    sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let is_over_limit = self.connections.available_permits() <= SPARE_CONNECTIONS;
            let Ok(permit) = self.connections.clone().try_acquire_owned() else { continue };
            _ = stream.set_nodelay(true);
            let (listener, handler) = (self.clone(), handler.clone());
            self.tasks.spawn(async move {
                match &listener.tls {
                    None => listener.serve(stream, handler, is_over_limit).await,
                    Some(tls) => {
                        if let Ok(Ok(stream)) =
                            Box::pin(timeout(FIRST_REQUEST_WITHIN, tls.accept(stream))).await
                        {
                            listener.serve(Box::new(stream), handler, is_over_limit).await;
                        }
                    }
                }
                drop(permit);
            });
        }
    }

    async fn serve<S>(&self, stream: S, handler: impl Handler, is_over_limit: bool)
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        // The flag says that a request has ended since it was last cleared. Each request under way
        // holds a clone of it, so the count of clones tells whether the connection is busy.
        let was_used = Arc::new(AtomicBool::new(false));
        let arrival = Arrival { is_tls: self.tls.is_some(), is_over_limit };
        let watch = Arc::downgrade(&was_used);
        let service = service_fn(move |mut request: http::Request<Incoming>| {
            let (handler, under_way) = (handler.clone(), watch.upgrade());
            request.extensions_mut().insert(arrival);
            async move {
                let response = handler.handle(request).await;
                under_way.inspect(|was_used| was_used.store(true, Ordering::Relaxed));
                Ok::<_, std::convert::Infallible>(response)
            }
        });
        let is_busy = || Arc::strong_count(&was_used) > 1;
        let mut connection = Box::pin(
            protocols(is_over_limit).serve_connection(TokioIo::new(stream), service).into_owned(),
        );

        let gone_idle = async {
            sleep(FIRST_REQUEST_WITHIN).await;
            while !is_over_limit && (was_used.swap(false, Ordering::Relaxed) || is_busy()) {
                sleep(IDLE_FOR).await;
            }
        };
        tokio::select! {
            _ = &mut connection => return,
            () = gone_idle => {}
            () = self.draining.cancelled() => {}
        }
        connection.as_mut().graceful_shutdown();
        // A peer that neither sends nor reads would keep even a closing connection open.
        while timeout(CLOSE_WITHIN, &mut connection).await.is_err()
            && (is_busy() || was_used.swap(false, Ordering::Relaxed))
        {}
    }
}

fn protocols(is_over_limit: bool) -> Builder<TokioExecutor> {
    let mut builder = Builder::new(TokioExecutor::new());
    builder
        .http1()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_FOR)
        .keep_alive(!is_over_limit);
    builder.http1().max_buf_size(MOST_HEAD_BYTES as usize).max_headers(MOST_HEADERS);
    builder.http2().timer(TokioTimer::new()).max_header_list_size(MOST_HEAD_BYTES);
    builder.http2().max_send_buf_size(MOST_HEAD_BYTES as usize);
    builder
        .http2()
        .initial_connection_window_size(WINDOW_BYTES)
        .initial_stream_window_size(WINDOW_BYTES);
    builder
}
