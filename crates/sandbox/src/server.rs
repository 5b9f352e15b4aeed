//! The HTTP server: reads a request whole, routes it, and delivers or withholds the answer.

use std::{error::Error, sync::Arc, time::Duration};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{Instant, sleep, sleep_until, timeout},
};

use crate::{
    control,
    exchange::{Request, body_limit},
    resend,
    state::State,
    stripe, twilio,
};

const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub(crate) async fn serve(listener: TcpListener, state: Arc<State>) {
    // Owning the connections ends them when this task is aborted.
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(converse(stream, state.clone()))),
            // Usually a lack of file descriptors, which passes as connections close.
            Err(_) => sleep(ACCEPT_PAUSE).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn converse(
    stream: TcpStream,
    state: Arc<State>,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    stream.set_nodelay(true)?;
    let service = service_fn(move |request| answer(request, state.clone()));
    // With `half_close`, a request that arrived whole executes even if its sender has left.
    Ok(http1::Builder::new()
        .half_close(true)
        .serve_connection(TokioIo::new(stream), service)
        .await?)
}

/// An error makes hyper close the connection without a word.
async fn answer(
    request: http::Request<Incoming>,
    state: Arc<State>,
) -> Result<http::Response<Full<Bytes>>, Box<dyn Error + Send + Sync>> {
    let (head, body) = request.into_parts();
    let body = Limited::new(body, body_limit(head.uri.path()));
    let body = match timeout(BODY_TIMEOUT, body.collect()).await? {
        Ok(body) => Some(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => None,
        Err(error) => return Err(error),
    };
    let request = Request { head, body };
    if request.path().starts_with(control::PREFIX) {
        return Ok(control::handle(&state, &request).await.map(Full::new));
    }
    let delivery = match request.path() {
        path if twilio::serves(path) => twilio::handle(&state.world, &state.twilio, &request),
        path if resend::serves(path) => resend::handle(&state.world, &state.resend, &request),
        _ => stripe::handle(&state.world, &state.stripe, &request),
    };
    // The timer would round no wait at all up to a millisecond.
    if delivery.due > Instant::now() {
        sleep_until(delivery.due).await;
    }
    Ok(delivery.response.ok_or("lost on purpose")?.map(Full::new))
}
