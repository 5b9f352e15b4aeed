//! One pooled client for all traffic.

use std::{sync::LazyLock, time::Duration};

use anyhow::Result;
use bytes::Bytes;
use http::{header::AUTHORIZATION, request::Builder};
use http_body_util::{BodyExt, Full};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use serde_json::Value;

static CLIENT: LazyLock<Client<HttpConnector, Full<Bytes>>> = LazyLock::new(|| {
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    Client::builder(TokioExecutor::new()).build(tcp)
});

/// As [`exchange`], for an answer in JSON.
pub(crate) async fn send(
    request: Builder,
    secret: &str,
    body: String,
    patience: Duration,
) -> Result<(u16, Value)> {
    let (status, body) = exchange(request, secret, body, patience).await?;
    Ok((status, serde_json::from_slice(&body)?))
}

/// The status and the body. Hangs up after `patience`.
pub(crate) async fn exchange(
    request: Builder,
    secret: &str,
    body: String,
    patience: Duration,
) -> Result<(u16, Bytes)> {
    let request = request.header(AUTHORIZATION, format!("Bearer {secret}")).body(body.into())?;
    let exchange = async {
        let (head, body) = CLIENT.request(request).await?.into_parts();
        Ok((head.status.as_u16(), body.collect().await?.to_bytes()))
    };
    tokio::time::timeout(patience, exchange).await?
}

pub(crate) fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}
