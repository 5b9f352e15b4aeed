//! Signed webhooks. They go out only on demand, so that a test decides how late, how often and in
//! which order.

use std::{error::Error, net::SocketAddr, time::Duration};

use bytes::Bytes;
use http::Uri;
use http_body_util::Full;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use ring::hmac;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{net::TcpStream, time::timeout};

use super::{auth::authenticate, row::Row};
use crate::{exchange::Request, state::State};

const ANSWERED_WITHIN: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Order {
    url: String,
    secret: String,
    /// Only the types that start with this. The others wait.
    #[serde(default)]
    only: String,
    #[serde(default)]
    newest_first: bool,
    #[serde(default)]
    twice: bool,
}

/// Sends the events of the caller's account, and of its connected accounts, that no endpoint has taken.
pub(crate) async fn deliver(
    state: &State,
    request: &Request,
    order: Order,
) -> Result<Value, String> {
    let url: Uri = order.url.parse().unwrap_or_default();
    let address = url.authority().and_then(|own| own.as_str().parse::<SocketAddr>().ok());
    // Anyone may call the control API, so it must not reach other machines.
    let address = address
        .filter(|own| own.ip().is_loopback() && url.scheme_str() == Some("http"))
        .ok_or("Give a `url` on loopback, as in http://127.0.0.1:7482/events/stripe.")?;
    let events = waiting(state, request, &order)?;
    let mut sent = Vec::new();
    for event in events.iter().chain(events.iter().filter(|_| order.twice)) {
        let (body, at) = (event.to_string(), state.world.lock().now_ms() / 1000);
        let key = hmac::Key::new(hmac::HMAC_SHA256, order.secret.as_bytes());
        let tag = hex::encode(hmac::sign(&key, format!("{at}.{body}").as_bytes()));
        let posted = post(address, &url, format!("t={at},v1={tag}"), body);
        let status = timeout(ANSWERED_WITHIN, posted).await.ok().and_then(Result::ok);
        let id = event.get("id").and_then(Value::as_str).unwrap_or_default();
        if status.is_some_and(|own| (200..300).contains(&own)) {
            state.stripe.lock().delivered.insert(id.into());
        }
        sent.push(json!({"id": id, "type": event.get("type"), "status": status}));
    }
    Ok(json!({"sent": sent}))
}

fn waiting(state: &State, request: &Request, order: &Order) -> Result<Vec<Value>, String> {
    let caller = authenticate(request).map_err(|error| error.message.to_string())?;
    let (stripe, mut events) = (state.stripe.lock(), Vec::new());
    for (whose, space) in stripe.spaces.iter().filter(|(whose, _)| whose.owner == caller.owner) {
        for event in space.books.events.all() {
            let mut shown = event.render();
            if let Some(fields) = shown.as_object_mut().filter(|_| whose.account != whose.owner) {
                fields.insert("account".into(), json!(whose.account));
            }
            let kind = shown.get("type").and_then(Value::as_str).unwrap_or_default();
            if kind.starts_with(&order.only) && !stripe.delivered.contains(event.id()) {
                events.push((event.created(), shown));
            }
        }
    }
    events.sort_by_key(|(created, _)| -created);
    if !order.newest_first {
        events.reverse();
    }
    Ok(events.into_iter().map(|(_, event)| event).collect())
}

async fn post(
    address: SocketAddr,
    url: &Uri,
    signature: String,
    body: String,
) -> Result<u16, Box<dyn Error + Send + Sync>> {
    let stream = TokioIo::new(TcpStream::connect(address).await?);
    let (mut sender, connection) = http1::handshake(stream).await?;
    tokio::spawn(connection);
    let request = http::Request::post(url.path_and_query().map_or("/", |own| own.as_str()))
        .header("host", address.to_string())
        .header("content-type", "application/json; charset=utf-8")
        .header("stripe-signature", signature)
        .body(Full::new(Bytes::from(body)))?;
    Ok(sender.send_request(request).await?.status().as_u16())
}
