//! Many alerts as one message: signed as Standard Webhooks says, or in Slack's format.

use std::{collections::BTreeMap, time::Duration};

use axum::body::Body;
use base64::{Engine, prelude::BASE64_STANDARD};
use onceward_core::{Alert, Secret, Time, TxResult};
use onceward_host::{explain, now};
use onceward_store::{Letter, Session, Webhook};
use ring::hmac;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::HttpClient;

const SECRET_PREFIX: &str = "whsec_";
const DRAFT: &str = "alert draft";
const MOST_LINES: usize = 10;
const ANSWER_WITHIN: Duration = Duration::from_secs(15);

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Message {
    /// By the review items' kind, `cap` and `refused`.
    counts: BTreeMap<String, u64>,
    /// The first few, with those about caps and refusals first.
    lines: Vec<String>,
}

impl Message {
    pub(crate) fn test() -> Self {
        Self {
            counts: [("test".to_owned(), 1)].into(),
            lines: vec!["This is a test of Onceward's alerts.".to_owned()],
        }
    }

    pub(super) fn load_draft(tx: &mut Session<'_>) -> TxResult<Self> {
        Ok(tx
            .secret(DRAFT)?
            .and_then(|stored| serde_json::from_slice(&stored).ok())
            .unwrap_or_default())
    }

    pub(super) fn save_draft(&self, tx: &mut Session<'_>) -> TxResult<()> {
        tx.put_secret(DRAFT, json!(self).to_string().as_bytes())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    pub(super) fn add(&mut self, alert: &Alert) {
        *self.counts.entry(alert.kind().to_owned()).or_default() += 1;
        let place = if alert.review.is_some() { self.lines.len() } else { 0 };
        self.lines.insert(place, alert.text.clone());
        self.lines.truncate(MOST_LINES);
    }

    pub(super) fn body_for(&self, to: &Webhook, at: Time) -> String {
        if to.signing_secret.is_some() {
            return json!({"type": "onceward.alerts", "timestamp": at, "data": self}).to_string();
        }
        let counts: Vec<String> =
            self.counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        let unlisted = self.counts.values().sum::<u64>().saturating_sub(self.lines.len() as u64);
        let rest = if unlisted > 0 { format!("\n…and {unlisted} more") } else { String::new() };
        let text = format!("Onceward: {}\n• {}{rest}", counts.join(", "), self.lines.join("\n• "));
        // A key's name or a metadata field must not become a link or a mention.
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        json!({"text": text, "mrkdwn": false, "unfurl_links": false}).to_string()
    }
}

pub(crate) fn new_signing_secret() -> Secret {
    Secret::new(format!("{SECRET_PREFIX}{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>())))
}

fn signature(secret: &Secret, id: &str, seconds: i64, body: &str) -> String {
    let key = BASE64_STANDARD
        .decode(secret.expose().trim_start_matches(SECRET_PREFIX))
        .unwrap_or_default();
    let tag = hmac::sign(
        &hmac::Key::new(hmac::HMAC_SHA256, &key),
        format!("{id}.{seconds}.{body}").as_bytes(),
    );
    format!("v1,{}", BASE64_STANDARD.encode(tag))
}

/// The error never quotes the URL, which may be a secret.
pub(crate) async fn post(
    client: &HttpClient<Body>,
    to: &Webhook,
    letter: &Letter,
) -> Result<(), String> {
    let mut request = http::Request::post(to.url.expose())
        .header("content-type", "application/json")
        .header("user-agent", "Onceward");
    if let Some(secret) = &to.signing_secret {
        let (id, seconds) = (format!("msg_{}", letter.id), now().timestamp().as_second());
        request =
            request.header("webhook-signature", signature(secret, &id, seconds, &letter.body));
        request = request.header("webhook-id", id).header("webhook-timestamp", seconds);
    }
    let request = request.body(Body::from(letter.body.clone())).map_err(|error| explain(&error))?;
    match tokio::time::timeout(ANSWER_WITHIN, client.request(request)).await {
        Ok(Ok(answer)) if answer.status().is_success() => Ok(()),
        Ok(Ok(answer)) => Err(format!("it answered {}", answer.status())),
        Ok(Err(error)) => Err(explain(&error)),
        Err(_) => Err(format!("no answer in {} s", ANSWER_WITHIN.as_secs())),
    }
}

#[cfg(test)]
mod tests {
    use onceward_core::{Digest, ItemId, ReviewKind};

    use super::*;

    #[test]
    fn the_signature_is_the_one_in_the_standards_own_example() {
        let secret = Secret::new("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw");
        let signed = signature(
            &secret,
            "msg_p5jXN8AQM9LWM0D4loKWxJek",
            1_614_265_330,
            r#"{"test": 2432232314}"#,
        );
        assert_eq!(signed, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    }

    #[test]
    fn a_storm_is_counted_and_a_cap_is_never_cut_from_it() {
        let alert = |text: &str, review| Alert {
            id: Digest([0; 16]),
            at: Time(0),
            text: text.into(),
            review,
            topic: Default::default(),
        };
        let mut message = Message::default();
        (0..500).for_each(|_| message.add(&alert("held", Some((ItemId(1), ReviewKind::Held)))));
        message.add(&alert("key `<!channel>` is full", None));
        let slack = Webhook { name: "ops".into(), url: Secret::new(""), signing_secret: None };
        let body: serde_json::Value =
            serde_json::from_str(&message.body_for(&slack, Time(0))).unwrap();
        let lines: Vec<&str> = body["text"].as_str().unwrap().lines().collect();
        assert_eq!(lines[..2], ["Onceward: 1 cap, 500 held", "• key `&lt;!channel&gt;` is full"]);
        assert_eq!(lines[11..], ["…and 491 more"]);
    }
}
