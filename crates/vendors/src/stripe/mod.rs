//! Stripe.

mod content;
mod currency;
mod describe;
mod follow;
mod gist;
mod objects;
mod operations;
pub mod organisation;
mod outcome;
mod params;
mod parties;
mod price;
mod reads;
mod receipt;
mod resource;
mod search;
mod standing;
mod statement;
mod upload;

use onceward_core::{
    Account, Answer, Blindness, Claim, Code, Currency, Description, Headers, Invalid, Look,
    PartyKind, Pattern, Refusal, Request, Secret, Sighting, Span, Time,
    machine::{Miss, Outcome, Reading, Success, Ticket},
    reconcile::Trace,
};
use serde_json::{Map, json};

use self::organisation::CONTEXT_SETTING;
use crate::{
    Context, Draft, Found, Identification, Listing, Page, Pending, Presentation, Reader, Refunded,
    Statement, StatementQuery, Vendor, compose::Encoding, form::malformed,
};

pub struct Stripe;

/// For a call that must name a version, if its caller named none.
const API_VERSION: &str = "2026-12-16.endive";
const FILES: &str = "https://files.stripe.com";
const OAUTH: &str = "/oauth/";
/// A price can gain a currency, which would then go unseen for this long.
const PRICES_KEPT_FOR: Span = Span::minutes(10);
const IDEMPOTENCY_KEY: &str = "idempotency-key";
const REPLAYED: &str = "idempotent-replayed";

impl Vendor for Stripe {
    fn name(&self) -> &'static str {
        "stripe"
    }

    fn default_base_url(&self) -> &'static str {
        "https://api.stripe.com"
    }

    fn hosts(&self) -> &'static [&'static str] {
        &["api.stripe.com", "files.stripe.com", "connect.stripe.com", "meter-events.stripe.com"]
    }

    fn claims(&self, target: &str) -> bool {
        ["/v1/", "/v2/", OAUTH].iter().any(|start| target.starts_with(start))
    }

    fn secret_variable(&self) -> &'static str {
        "STRIPE_SECRET_KEY"
    }

    fn has_idempotency(&self) -> bool {
        true
    }

    fn party_kinds(&self) -> &'static [PartyKind] {
        &[PartyKind::Customer, PartyKind::ConnectedAccount, PartyKind::Destination]
    }

    fn default_allow(&self) -> &'static [&'static str] {
        &["charges.*", "payment_intents.*", "customers.*"]
    }

    fn has_operation(&self, pattern: &Pattern) -> bool {
        operations::all().any(|operation| pattern.matches(operation.name))
    }

    fn decimals(&self, currency: &Currency) -> Option<u8> {
        currency::exists(currency).then(|| currency::decimals(currency))
    }

    fn body_limit(&self, target: &str) -> usize {
        if target == upload::PATH { upload::MOST_BYTES } else { 1 << 20 }
    }

    fn check_account(&self, account: &Account) -> Result<(), Invalid> {
        if let Some(name) = account.settings.keys().find(|name| *name != CONTEXT_SETTING) {
            return Err(Invalid(format!("a Stripe account has no `{name}`")));
        }
        organisation::check_context(&account.secret, context_of(account))?;
        let text = account.secret.expose();
        let is_whole = text.len() > 8 && text.bytes().all(|byte| byte.is_ascii_graphic());
        let advice = "use a secret key (sk_…) or a restricted key (rk_…) from Stripe's Dashboard";
        match text.split('_').next() {
            Some("pk") => Err(Invalid(format!("that is a publishable key; {advice}"))),
            _ if is_whole => Ok(()),
            _ => Err(Invalid(format!(
                "the secret is too short, or has spaces or line breaks; {advice}"
            ))),
        }
    }

    fn mode(&self, secret: &Secret) -> &'static str {
        if secret.expose().contains("_live_") { "live" } else { "test" }
    }

    fn key_prefix(&self, secret: &Secret) -> &'static str {
        if self.mode(secret) == "live" { "rk_live_" } else { "rk_test_" }
    }

    fn identify<'a>(
        &self,
        account: &'a Account,
        from: &'a dyn Reader,
    ) -> Pending<'a, Identification> {
        let mode = self.mode(&account.secret);
        Box::pin(async move {
            let Some(answer) = from.read(objects::get("/v1/account".into(), "", None)).await else {
                return Identification::Unreachable;
            };
            match account_in(&answer) {
                Some(id) => Identification::Known(format!("{id} ({mode})")),
                None if answer.status == 401 => Identification::Rejected,
                None => match context_of(account) {
                    Some(_) if organisation::lacks_account(&answer) => Identification::Rejected,
                    Some(id) => Identification::Known(format!("{id} ({mode})")),
                    None => Identification::Withheld,
                },
            }
        })
    }

    fn listings(&self, _account: &Account) -> Vec<Listing> {
        operations::all().map(operations::Operation::listing).collect()
    }

    fn compose(&self, draft: Draft) -> Result<Request, Refusal> {
        if !draft.path.starts_with("/v2/") {
            return draft.encode(Encoding::IndexedForm, Some("stripe-account"));
        }
        let mut request = draft.encode(Encoding::Json, Some("stripe-context"))?;
        request.headers.set("stripe-version", API_VERSION);
        Ok(request)
    }

    fn describe<'a>(&self, request: Request, context: &'a Context<'a>) -> Pending<'a, Description> {
        let mut description = Description::refused(request, malformed(""));
        Box::pin(async move {
            let filled = describe::fill_in(&mut description, context).await;
            Description { effect: filled.unwrap_or_else(|stop| *stop.0), ..description }
        })
    }

    fn cache_for(&self, read: &Request) -> Option<Span> {
        reads::is_lasting(read).then_some(PRICES_KEPT_FOR)
    }

    fn default_base_url_for(&self, request: &Request) -> &'static str {
        match request.path() {
            upload::PATH if request.method == "POST" => FILES,
            path if path.starts_with("/v1/quotes/") && path.ends_with("/pdf") => FILES,
            path if path.starts_with(OAUTH) => "https://connect.stripe.com",
            "/v2/billing/meter_event_stream" => "https://meter-events.stripe.com",
            _ => self.default_base_url(),
        }
    }

    fn authorise(&self, request: &mut Request, account: &Account, upstream_key: Option<&str>) {
        request.headers.set("authorization", format!("Bearer {}", account.secret.expose()));
        if let Some(own) = context_of(account) {
            organisation::address(&mut request.headers, own);
        }
        if let Some(key) = upstream_key {
            request.headers.set(IDEMPOTENCY_KEY, key);
        }
    }

    fn outcome(&self, ticket: &Ticket, answer: &Answer) -> Outcome {
        outcome::outcome(&ticket.claim, ticket.is_resend(), answer)
    }

    fn request_id<'a>(&self, answer: &'a Answer) -> Option<&'a str> {
        answer.headers.get("request-id")
    }

    fn present(&self, answer: &mut Answer, to: &Presentation<'_>) {
        match to.client_key {
            Some(key) => answer.headers.set(IDEMPOTENCY_KEY, &key.text),
            None => answer.headers.remove(IDEMPOTENCY_KEY),
        }
        if to.is_replay {
            answer.headers.set(REPLAYED, "true");
        }
    }

    fn refusal(&self, refusal: &Refusal) -> Answer {
        let kind = match refusal.code {
            Code::IdempotencyError => "idempotency_error",
            code if code.invites_retry() => "api_error",
            _ => "invalid_request_error",
        };
        let mut error: Map<_, _> = refusal
            .details
            .iter()
            .map(|(name, value)| ((*name).to_owned(), json!(value)))
            .collect();
        error.insert("type".into(), json!(kind));
        error.insert("code".into(), json!(refusal.code));
        error.insert("message".into(), json!(refusal.message));
        let mut headers = Headers::default();
        headers.set("content-type", "application/json");
        headers.set("stripe-should-retry", refusal.code.invites_retry().to_string());
        let body = format!("{:#}\n", json!({ "error": error })).into();
        Answer { status: refusal.code.status(), headers, body }
    }

    fn refresh<'a>(
        &self,
        claim: &'a Claim,
        from: &'a dyn Reader,
    ) -> Pending<'a, Result<Reading, Miss>> {
        Box::pin(async move {
            let id = claim.object.as_deref().ok_or(Miss::NotShown)?;
            let read = resource::read(claim, id, from).await?;
            let actual = match resource::name(claim) {
                "payment_intents" => standing::paid_of_intent(claim, &read.object),
                _ => standing::actual(claim, &read.object),
            };
            Ok(Reading {
                standing: standing::standing_for(claim, &read.object),
                actual,
                receipt: receipt::receipt_for(claim, &read.object),
                answer: read.answer,
            })
        })
    }

    fn search<'a>(&self, claims: &'a [Claim], from: &'a dyn Reader) -> Pending<'a, Vec<Found>> {
        Box::pin(search::search(claims, from))
    }

    fn look<'a>(
        &self,
        look: &'a Look,
        from: &'a dyn Reader,
    ) -> Pending<'a, Result<Page, Blindness>> {
        Box::pin(follow::look(look, from))
    }

    fn hear(
        &self,
        account: &Account,
        headers: &Headers,
        body: &[u8],
        now: Time,
    ) -> Result<Vec<Sighting>, Invalid> {
        follow::hear(account, self.mode(&account.secret) == "live", headers, body, now)
    }

    fn refund_of(&self, claim: &Claim) -> Option<Request> {
        let name = match resource::name(claim) {
            "charges" => "charge",
            "payment_intents" => "payment_intent",
            _ => return None,
        };
        let form = objects::encode([(name, claim.object.as_deref()?), ("reason", "duplicate")]);
        let mut request = objects::get("/v1/refunds".into(), &claim.namespace, None);
        request.headers.set("content-type", "application/x-www-form-urlencoded");
        Some(Request { method: "POST".into(), body: form.into(), ..request })
    }

    fn refunded(&self, answer: &Answer) -> Refunded {
        let body = objects::json(answer);
        let said = |pointer| body.pointer(pointer).and_then(|own| own.as_str()).map(str::to_owned);
        match (answer.status, said("/id"), said("/status").as_deref()) {
            (200, _, Some(status @ ("failed" | "canceled"))) => {
                Refunded::No(said("/failure_reason").unwrap_or(status.to_owned()))
            }
            (200, Some(id), _) => Refunded::As(id),
            // A 409 says that another attempt under the same key is under way.
            (400..=404 | 429, ..) => {
                Refunded::No(said("/error/message").unwrap_or(format!("status {}", answer.status)))
            }
            _ => Refunded::Unknown,
        }
    }

    fn statement<'a>(
        &self,
        query: &'a StatementQuery,
        from: &'a dyn Reader,
    ) -> Pending<'a, Result<Statement, Invalid>> {
        Box::pin(statement::read(query, from))
    }

    fn trace(&self, operation: &str) -> Trace {
        statement::trace(operation)
    }

    fn fetch<'a>(
        &self,
        claim: &'a Claim,
        object: &'a str,
        from: &'a dyn Reader,
    ) -> Pending<'a, Result<Success, Invalid>> {
        Box::pin(search::fetch(claim, object, from))
    }
}

fn context_of(account: &Account) -> Option<&str> {
    account.settings.get(CONTEXT_SETTING).map(String::as_str)
}

/// Whose key read `/v1/account`. A restricted key gets a 403, which says "on account 'acct_…'".
fn account_in(answer: &Answer) -> Option<String> {
    let body = objects::json(answer);
    if answer.is_success() {
        return objects::text(&body, "id").map(str::to_owned);
    }
    let message = objects::text(body.get("error")?, "message").filter(|_| answer.status == 403)?;
    let (id, _) = message.split_once("on account 'acct_")?.1.split_once('\'')?;
    id.bytes().all(|byte| byte.is_ascii_alphanumeric()).then(|| format!("acct_{id}"))
}

#[cfg(test)]
mod tests;
