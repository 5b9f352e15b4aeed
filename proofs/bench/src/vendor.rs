//! An upstream that makes a new 3 kB payment for every POST, and counts them.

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
        let body = if request.head.starts_with(b"POST") {
            counts.payments.fetch_add(1, Relaxed);
            intent(&new_id(), id_in(request.body, "cus_").unwrap_or_default())
        } else {
            intent(id_in(request.head, "pi_").unwrap_or("acct_bench"), "cus_read")
        };
        let answer = format!(
            "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nRequest-Id: req_{:014x}\r\n\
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
