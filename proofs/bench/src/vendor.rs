//! An upstream that makes a new 3 kB payment for every POST that it does not decline, and counts them.

use std::{
    net::SocketAddr,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Result;
use memchr::memmem::find;
use tokio::net::TcpSocket;

use crate::wire::Link;

pub(crate) const CENTS: u64 = 1_999;
/// Starts the id of a customer whose card is declined.
pub(crate) const DECLINED: &str = "cus_no";

/// With a real intent's names and variety, so that it parses and compresses as one does.
static DETAILS: LazyLock<String> = LazyLock::new(|| {
    let token = |prefix: &str| format!("{prefix}_{:x}", rand::random::<u128>());
    let text = include_str!("intent.json").trim_matches(['{', '}', '\n']);
    ["secret", "ch", "pm", "txn", "receipt"]
        .iter()
        .fold(text.to_owned(), |text, kind| text.replace(&format!("${kind}"), &token(kind)))
});

#[derive(Default)]
pub(crate) struct Counts {
    pub payments: AtomicU64,
    pub delay_ms: AtomicU64,
}

pub(crate) struct Vendor {
    pub address: SocketAddr,
    pub counts: Arc<Counts>,
}

pub(crate) fn intent(id: &str, customer: &str) -> String {
    format!(
        "{{\n  \"id\": \"{id}\",\n  \"object\": \"payment_intent\",\n  \"amount\": {CENTS},\n  \"currency\": \"usd\",\n  \
         \"customer\": \"{customer}\",\n  \"status\": \"succeeded\",\n{}\n}}",
        *DETAILS
    )
}

fn unpaid(id: &str, customer: &str) -> String {
    let asked = intent(id, customer).replacen("succeeded", "requires_payment_method", 1);
    asked.replace(&format!("\"amount_received\": {CENTS}"), "\"amount_received\": 0")
}

pub(crate) fn new_id() -> String {
    format!("pi_{:024x}", rand::random::<u128>() >> 32)
}

impl Vendor {
    pub(crate) fn start() -> Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        let (address, counts) = (socket.local_addr()?, Arc::new(Counts::default()));
        let (listener, shared) = (socket.listen(8192)?, counts.clone());
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(Link::new(stream)?, shared.clone()));
            }
            anyhow::Ok(())
        });
        Ok(Self { address, counts })
    }
}

/// The word that starts with `prefix`.
fn id_in<'a>(text: &'a [u8], prefix: &str) -> Option<&'a str> {
    let word =
        text.get(find(text, prefix.as_bytes())?..)?.split(|byte| b" &?".contains(byte)).next()?;
    str::from_utf8(word).ok()
}

async fn serve(mut link: Link, counts: Arc<Counts>) -> Result<()> {
    loop {
        let request = link.receive().await?;
        let customer = id_in(request.body, "cus_").unwrap_or_default();
        let (status, body) = match id_in(request.head, "pi_") {
            _ if customer.starts_with(DECLINED) => {
                let intent = unpaid(&new_id().replace("pi_", "pi_no"), customer);
                let error = r#""type": "card_error", "code": "card_declined""#;
                (
                    "402 Payment Required",
                    format!(r#"{{"error": {{{error}, "payment_intent": {intent}}}}}"#),
                )
            }
            _ if request.head.starts_with(b"POST") => {
                counts.payments.fetch_add(1, Relaxed);
                ("200 OK", intent(&new_id(), customer))
            }
            Some(id) if id.starts_with("pi_no") => ("200 OK", unpaid(id, DECLINED)),
            Some(id) => ("200 OK", intent(id, "cus_read")),
            None => ("200 OK", r#"{"id": "acct_bench", "data": [], "has_more": false}"#.into()),
        };
        let answer = format!(
            "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nRequest-Id: req_{:014x}\r\n\
             Stripe-Version: 2026-12-16.endive\r\nCache-Control: no-cache, no-store\r\nContent-Length: {}\r\n\r\n{body}",
            rand::random::<u64>() >> 8,
            body.len()
        );
        match counts.delay_ms.load(Relaxed) {
            0 => {}
            delay => tokio::time::sleep(Duration::from_millis(delay)).await,
        }
        link.send(answer.as_bytes()).await?;
    }
}
