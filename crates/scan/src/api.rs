//! Reads an account's charges from Stripe's API. The only request is `GET /v1/charges`.

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use http::{Request, Response, StatusCode, header};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use onceward_core::{Invalid, Secret, Span, Time};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::{
    History,
    payment::{Names, Payment, Shown, Standing},
};

/// From 2025 on, a charge names no invoice, and counts what was never captured as not refunded.
const API_VERSION: &str = "2024-06-20";
const ANSWER_WITHIN: Duration = Duration::from_secs(80);
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// The live application shares the rate limit, so a scan is patient with it.
const TRIES_WHEN_LIMITED: u32 = 12;
const TRIES_WHEN_FAILING: u32 = 5;

/// One account's API. `send` makes a request, or says why there was no answer.
pub struct Api<'a, F> {
    pub base_url: &'a str,
    pub secret: &'a Secret,
    pub send: F,
}

#[derive(Deserialize)]
struct Page {
    data: Vec<Listed>,
    has_more: bool,
}

/// The rest is read apart, so that one odd charge does not spoil its page.
#[derive(Deserialize)]
struct Listed {
    id: String,
    created: i64,
    #[serde(flatten)]
    rest: Value,
}

#[derive(Deserialize)]
struct Charge {
    amount: u64,
    amount_refunded: u64,
    currency: String,
    status: String,
    captured: bool,
    customer: Option<String>,
    payment_method: Option<String>,
    description: Option<String>,
    invoice: Option<String>,
    transfer_group: Option<String>,
    receipt_email: Option<String>,
    metadata: Option<BTreeMap<String, String>>,
}

impl<F: AsyncFn(Request<()>) -> Result<Response<Bytes>, String>> Api<'_, F> {
    /// All charges since then, or an error: never a part of them. A terminal shows the progress.
    pub async fn read(&self, since: Time, now: Time) -> Result<History, Invalid> {
        let secret = self.secret.expose();
        if secret.starts_with("pk_") || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            let advice =
                "that is not a secret key (sk_…) or a restricted key (rk_…); copy it again";
            return Err(Invalid(advice.into()));
        }
        let bar = progress_bar(now.since(since));
        let mut history = History::default();
        history.since = Some(since);
        let mut cursor: Option<String> = None;
        loop {
            let mut query = form_urlencoded::Serializer::new(String::new());
            query.append_pair("limit", "100");
            query.append_pair("created[gte]", &since.timestamp().as_second().to_string());
            query.extend_pairs(cursor.iter().map(|id| ("starting_after", id)));
            let url = format!("{}/v1/charges?{}", self.base_url, query.finish());
            let page = self.page(&url, &bar).await?;
            for listed in &page.data {
                match listed.payment(&mut history) {
                    Ok(payment) => history.payments.push(payment),
                    Err(why) => {
                        history.odd_rows.add(Invalid(format!("charge {:?}: {why}", listed.id)))
                    }
                }
            }
            match page.data.last() {
                _ if !page.has_more => return history.arranged(),
                Some(last) if cursor.as_ref() != Some(&last.id) => {
                    bar.set_position(now.since(last.at()).0.unsigned_abs());
                    bar.set_message(format!("{} payments", history.payments.len()));
                    cursor = Some(last.id.clone());
                }
                _ => return Err(self.not_stripe("its list of charges does not move on")),
            }
        }
    }

    async fn page(&self, url: &str, bar: &ProgressBar) -> Result<Page, Invalid> {
        let (mut tries, mut wait) = (0, FIRST_WAIT);
        loop {
            let request = Request::get(url)
                .header(header::AUTHORIZATION, format!("Bearer {}", self.secret.expose()))
                .header("stripe-version", API_VERSION)
                .body(())
                .map_err(|error| self.not_stripe(&error.to_string()))?;
            let sent = timeout(ANSWER_WITHIN, (self.send)(request)).await;
            let (most_tries, trouble, asked) = match sent
                .unwrap_or_else(|_| Err("timed out".into()))
            {
                Err(cause) => (TRIES_WHEN_FAILING, format!("gave no answer ({cause})"), None),
                Ok(answer) if answer.status() == StatusCode::TOO_MANY_REQUESTS => {
                    (TRIES_WHEN_LIMITED, "is limiting requests (429)".into(), retry_after(&answer))
                }
                Ok(answer) if answer.status().is_server_error() => {
                    let trouble = format!("answered {}", answer.status());
                    (TRIES_WHEN_FAILING, trouble, retry_after(&answer))
                }
                Ok(answer) => return self.understand(&answer),
            };
            tries += 1;
            if tries >= most_tries {
                return Err(Invalid(format!(
                    "after {tries} tries, {} {trouble}; try again later, or scan a CSV export",
                    self.base_url
                )));
            }
            bar.set_message("waiting for Stripe");
            sleep(wait.max(asked.unwrap_or_default()).min(LONGEST_WAIT)).await;
            wait *= 2;
        }
    }

    fn understand(&self, answer: &Response<Bytes>) -> Result<Page, Invalid> {
        let advice = match answer.status() {
            StatusCode::OK => {
                let page = serde_json::from_slice(answer.body());
                return page.map_err(|_| self.not_stripe("its answer is not a list of charges"));
            }
            StatusCode::UNAUTHORIZED => "Stripe does not know this secret; copy it again".into(),
            StatusCode::FORBIDDEN => {
                "this key may not read charges; give it Read on Charges in Stripe's Dashboard"
                    .into()
            }
            status => {
                let body: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
                let message = body.pointer("/error/message").and_then(Value::as_str);
                let message = message.unwrap_or_default().replace(self.secret.expose(), "[secret]");
                return Err(self.not_stripe(&format!("it answered {status} {message:?}")));
            }
        };
        Err(Invalid(advice))
    }

    fn not_stripe(&self, why: &str) -> Invalid {
        Invalid(format!("{} could not be read: {why}; check --base-url", self.base_url))
    }
}

fn retry_after(answer: &Response<Bytes>) -> Option<Duration> {
    answer.headers().get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}

/// Stripe gives no total, so the bar shows how much of the time has been read.
fn progress_bar(whole: Span) -> ProgressBar {
    let style = ProgressStyle::with_template("Reading {bar:30} {percent}%  {msg}");
    ProgressBar::new(whole.0.unsigned_abs())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}

impl Listed {
    fn at(&self) -> Time {
        Time::EPOCH + Span::seconds(self.created)
    }

    fn payment(&self, history: &mut History) -> Result<Payment, String> {
        let charge = Charge::deserialize(&self.rest).map_err(|error| error.to_string())?;
        let status = match (charge.status.as_str(), charge.captured) {
            ("failed", _) => Standing::Failed,
            (_, true) => Standing::Taken,
            (_, false) => Standing::Reserved,
        };
        let [customer, card, description, invoice, transfer_group, receipt_email] = [
            &charge.customer,
            &charge.payment_method,
            &charge.description,
            &charge.invoice,
            &charge.transfer_group,
            &charge.receipt_email,
        ]
        .map(|text| text.as_deref().unwrap_or_default());
        // It stands under the method's type, such as `card` or `sepa_debit`.
        let methods = self.rest.get("payment_method_details").and_then(Value::as_object);
        let fingerprint =
            methods.and_then(|all| all.values().find_map(|own| own.get("fingerprint")?.as_str()));
        let email = self.rest.pointer("/billing_details/email").and_then(Value::as_str);
        let email = email.filter(|own| !own.is_empty()).unwrap_or(receipt_email);
        let names = Names { customer, card, fingerprint: fingerprint.unwrap_or_default(), email };
        let shown = Shown { id: &self.id, names, invoice, description, transfer_group };
        let metadata = charge.metadata.iter().flatten();
        let metadata = metadata.map(|(name, value)| (name.as_str(), value.as_str()));
        let unit = history.unit(&charge.currency);
        let unit = unit.map_err(|why| format!("{:?} {why}", charge.currency))?;
        let mut payment = Payment::new((self.at(), unit, status), &shown, metadata);
        (payment.amount, payment.refunded) = (charge.amount, charge.amount_refunded);
        Ok(payment)
    }
}
