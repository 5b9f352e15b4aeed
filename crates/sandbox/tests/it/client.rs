//! A client that uses one connection for each request, so that a lost answer is plain to see.

use onceward_sandbox::{MovementKind, Sandbox};
use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

pub(crate) const SECRET: (&str, &str) = ("authorization", "Bearer sk_test_one");
pub(crate) const CHARGE: &str = "amount=1999&currency=usd&customer=cus_1";
pub(crate) const INTENT: &str =
    "amount=1999&currency=usd&customer=cus_1&payment_method=pm_card_visa&confirm=true";

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) json: Value,
    head: String,
}

impl Answer {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    #[track_caller]
    pub(crate) fn id(&self) -> String {
        assert_eq!(self.status, 200, "{}", self.json);
        self.json["id"].as_str().unwrap().to_owned()
    }

    /// The status, and the error's code or else its type.
    pub(crate) fn error(&self) -> (u16, &str) {
        let error = &self.json["error"];
        (self.status, error["code"].as_str().or(error["type"].as_str()).unwrap_or_default())
    }

    #[track_caller]
    pub(crate) fn column(&self, field: &str) -> Vec<Value> {
        assert_eq!(self.status, 200, "{}", self.json);
        self.json["data"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
    }
}

pub(crate) struct Client {
    pub(crate) sandbox: Sandbox,
}

impl Client {
    pub(crate) async fn start() -> Self {
        Self { sandbox: Sandbox::start(([127, 0, 0, 1], 0).into()).await.unwrap() }
    }

    /// Sends a request, such as `GET /v1/account`, and leaves its answer unread.
    pub(crate) async fn open(
        &self,
        request: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> TcpStream {
        let headers: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let length = body.len();
        let text = format!(
            "{request} HTTP/1.1\r\nhost: sandbox\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
        );
        let mut stream = TcpStream::connect(self.sandbox.address()).await.unwrap();
        stream.write_all(text.as_bytes()).await.unwrap();
        stream
    }

    /// `None` if the connection closed without an answer.
    pub(crate) async fn send(
        &self,
        request: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Option<Answer> {
        let mut text = String::new();
        self.open(request, headers, body).await.read_to_string(&mut text).await.unwrap();
        let (head, body) = text.split_once("\r\n\r\n")?;
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Some(Answer { status, json: serde_json::from_str(body).unwrap(), head: head.to_owned() })
    }

    pub(crate) async fn get(&self, path: &str) -> Answer {
        self.send(&format!("GET {path}"), &[SECRET], "").await.unwrap()
    }

    pub(crate) async fn post(&self, path: &str, body: &str) -> Answer {
        self.send(&format!("POST {path}"), &[SECRET], body).await.unwrap()
    }

    pub(crate) async fn keyed(&self, key: &str, path: &str, body: &str) -> Option<Answer> {
        self.send(&format!("POST {path}"), &[SECRET, ("idempotency-key", key)], body).await
    }

    /// The status of the usual charge under this key, or `None` if there was no answer.
    pub(crate) async fn charge(&self, key: &str) -> Option<u16> {
        self.keyed(key, "/v1/charges", CHARGE).await.map(|answer| answer.status)
    }

    pub(crate) fn moved(&self) -> Vec<(MovementKind, i64)> {
        self.sandbox
            .journal()
            .movements
            .iter()
            .map(|movement| (movement.kind, movement.amount))
            .collect()
    }
}
