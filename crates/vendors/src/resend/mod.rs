//! Resend: e-mail, counted by recipient.

mod address;
mod describe;
mod operations;
mod outline;
mod tap;

use onceward_core::{
    Account, Answer, Claim, Code, Currency, Description, Invalid, PartyKind, Pattern, Refusal,
    Request, Secret, Standing,
    machine::{Miss, Outcome, Reading, Success, Ticket},
};
use serde_json::{Value, json};

use crate::{
    Context, Draft, Found, Identification, Listing, Pending, Presentation, Reader, Vendor,
    compose::Encoding,
    form::malformed,
    route::{self, IDEMPOTENCY_KEY, text},
};

pub struct Resend;

impl Vendor for Resend {
    fn name(&self) -> &'static str {
        "resend"
    }

    fn default_base_url(&self) -> &'static str {
        "https://api.resend.com"
    }

    fn hosts(&self) -> &'static [&'static str] {
        &["api.resend.com"]
    }

    fn claims(&self, target: &str) -> bool {
        let path = describe::plain_path(target);
        ["/emails", "/broadcasts", "/domains"].iter().any(|start| path.starts_with(start))
    }

    fn secret_variable(&self) -> &'static str {
        "RESEND_API_KEY"
    }

    fn has_idempotency(&self) -> bool {
        true
    }

    fn party_kinds(&self) -> &'static [PartyKind] {
        &[PartyKind::Sender, PartyKind::Recipient]
    }

    fn default_allow(&self) -> &'static [&'static str] {
        &["emails.send", "batch.send"]
    }

    fn has_operation(&self, pattern: &Pattern) -> bool {
        operations::TABLE.iter().any(|operation| pattern.matches(operation.name))
    }

    /// It states no prices, so a key is capped by count.
    fn decimals(&self, _currency: &Currency) -> Option<u8> {
        None
    }

    fn body_limit(&self, target: &str) -> usize {
        match describe::plain_path(target) {
            // Python may write 40 MiB of attachments as a list of numbers, at five bytes each.
            "/emails" => 208 << 20,
            "/emails/batch" => 64 << 20,
            _ => 1 << 20,
        }
    }

    fn check_account(&self, account: &Account) -> Result<(), Invalid> {
        let secret = account.secret.expose();
        let is_whole = secret.len() > 8 && secret.bytes().all(|byte| byte.is_ascii_graphic());
        if !is_whole || !secret.starts_with("re_") {
            return Err(Invalid("the secret is not one of Resend's; use an API key (re_…)".into()));
        }
        match account.settings.keys().next() {
            Some(name) => Err(Invalid(format!("a Resend account has no `{name}`; leave it out"))),
            None => Ok(()),
        }
    }

    fn mode(&self, _secret: &Secret) -> &'static str {
        "live"
    }

    /// Resend's own keys have an id of eight characters in the middle.
    fn key_prefix(&self, _secret: &Secret) -> &'static str {
        "re_vaultkey_"
    }

    /// No endpoint names the team.
    fn identify<'a>(
        &self,
        _account: &'a Account,
        from: &'a dyn Reader,
    ) -> Pending<'a, Identification> {
        Box::pin(async move {
            let Some(answer) = from.read(Request::new("GET", "/domains")).await else {
                return Identification::Unreachable;
            };
            match text(&route::json(&answer), "name") {
                Some("validation_error" | "invalid_api_key") => Identification::Rejected,
                _ => Identification::Withheld,
            }
        })
    }

    fn listings(&self, _account: &Account) -> Vec<Listing> {
        operations::TABLE.iter().map(route::Route::listing).collect()
    }

    fn compose(&self, draft: Draft) -> Result<Request, Refusal> {
        draft.encode(Encoding::Json, None)
    }

    fn describe<'a>(&self, request: Request, context: &'a Context<'a>) -> Pending<'a, Description> {
        let mut description = Description::refused(request, malformed(""));
        Box::pin(async move {
            let filled = describe::fill_in(&mut description, context).await;
            Description { effect: filled.unwrap_or_else(|stop| *stop.0), ..description }
        })
    }

    fn authorise(&self, request: &mut Request, account: &Account, upstream_key: Option<&str>) {
        request.headers.set("authorization", format!("Bearer {}", account.secret.expose()));
        // Resend refuses a request that has none.
        if request.headers.get("user-agent").is_none_or(str::is_empty) {
            request.headers.set("user-agent", "onceward");
        }
        if let Some(key) = upstream_key {
            request.headers.set(IDEMPOTENCY_KEY, key);
        }
    }

    fn outcome(&self, ticket: &Ticket, answer: &Answer) -> Outcome {
        outcome(ticket.is_resend(), answer)
    }

    fn request_id<'a>(&self, _answer: &'a Answer) -> Option<&'a str> {
        None
    }

    fn present(&self, answer: &mut Answer, to: &Presentation<'_>) {
        route::mark_replay(answer, to);
    }

    fn refusal(&self, refusal: &Refusal) -> Answer {
        let (status, name) = match refusal.code {
            Code::IdempotencyError => (409, json!("invalid_idempotent_request")),
            Code::RateLimited => (429, json!("rate_limit_exceeded")),
            code => (code.status(), json!(code)),
        };
        let mut error = route::details(refusal);
        error.insert("statusCode".into(), json!(status));
        error.insert("name".into(), name);
        error.insert("message".into(), json!(format!("Onceward: {}", refusal.message)));
        route::json_answer(status, &Value::Object(error))
    }

    /// An e-mail has no price to learn.
    fn refresh<'a>(
        &self,
        _payment: &'a Claim,
        _from: &'a dyn Reader,
    ) -> Pending<'a, Result<Reading, Miss>> {
        Box::pin(async { Err(Miss::NotShown) })
    }

    /// Its list has no filter. A repeat settles a lost send, by resending under the same key.
    fn search<'a>(&self, claims: &'a [Claim], _from: &'a dyn Reader) -> Pending<'a, Vec<Found>> {
        Box::pin(async { vec![Err(Miss::NotShown); claims.len()] })
    }

    fn fetch<'a>(
        &self,
        claim: &'a Claim,
        object: &'a str,
        from: &'a dyn Reader,
    ) -> Pending<'a, Result<Success, Invalid>> {
        Box::pin(fetch(claim, object, from))
    }
}

fn outcome(is_resend: bool, answer: &Answer) -> Outcome {
    let is_in_progress =
        text(&route::json(answer), "name") == Some("concurrent_idempotent_requests");
    match answer.status {
        200..300 => Outcome::Succeeded(success(answer.clone())),
        // A refusal of a resend says nothing of the first attempt.
        400..500 if !is_resend && !is_in_progress && answer.status != 408 => {
            Outcome::Failed { answer: answer.clone(), saved: false }
        }
        status => Outcome::Unknown(format!("Resend answered {status}")),
    }
}

/// A batch goes by its first e-mail's id.
fn success(answer: Answer) -> Success {
    let body = route::json(&answer);
    let object = text(body.pointer("/data/0").unwrap_or(&body), "id").map(str::to_owned);
    Success {
        answer: Some(answer),
        object,
        standing: Standing::Done,
        actual: None,
        receipt: None,
        was_replayed: false,
    }
}

async fn fetch(claim: &Claim, id: &str, from: &dyn Reader) -> Result<Success, Invalid> {
    if claim.operation != "emails.send" || !describe::is_id(id) {
        return Err(Invalid("only a single e-mail can be named, by its id".into()));
    }
    let email = from.read(Request::new("GET", format!("/emails/{id}"))).await;
    let recipient = claim.movement.content.as_ref().map(|content| content.counterparty.token());
    let parties = email.and_then(|email| describe::parties_of(&route::json(&email)));
    if !parties.iter().flatten().any(|party| party.id() == recipient.as_deref()) {
        return Err(Invalid(format!("Resend shows no e-mail `{id}` to this send's recipient")));
    }
    Ok(success(route::json_answer(200, &json!({"id": id}))))
}

#[cfg(test)]
mod tests;
