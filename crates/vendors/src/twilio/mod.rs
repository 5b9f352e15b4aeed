//! Twilio: messages, calls and verifications.

mod describe;
mod operations;
mod params;
mod phone;
mod price;
mod records;
mod segments;

use base64::{Engine, prelude::BASE64_STANDARD};
use onceward_core::{
    Account, Answer, Claim, Currency, Description, Invalid, PartyKind, Pattern, Refusal, Request,
    Secret, Span,
    machine::{Miss, Outcome, Reading, Success, Ticket},
};
use serde_json::{Value, json};

use crate::{
    Context, Draft, Found, Identification, Listing, Pending, Presentation, Reader, Vendor,
    compose::Encoding,
    form::malformed,
    route::{self, IDEMPOTENCY_KEY},
};

pub struct Twilio;

const ACCOUNT_SID: &str = "account_sid";
const API_KEY_SID: &str = "api_key_sid";
const ACCOUNTS: &str = "/2010-04-01/Accounts/";
/// Starts the proxy's own reads. `authorise` fills in the SID.
const OWN_ACCOUNT: &str = "/2010-04-01/Accounts/{AccountSid}";
const VERIFY: &str = "/v2/Services";

fn account_sid(account: &Account) -> &str {
    account.settings.get(ACCOUNT_SID).map_or("", String::as_str)
}

fn is_price_list(request: &Request) -> bool {
    ["/v1/Messaging/", "/v2/Voice/"].iter().any(|start| request.target.starts_with(start))
}

impl Vendor for Twilio {
    fn name(&self) -> &'static str {
        "twilio"
    }

    fn default_base_url(&self) -> &'static str {
        "https://api.twilio.com"
    }

    fn default_base_url_for(&self, request: &Request) -> &'static str {
        if request.target.starts_with(VERIFY) {
            "https://verify.twilio.com"
        } else if is_price_list(request) {
            "https://pricing.twilio.com"
        } else {
            self.default_base_url()
        }
    }

    fn hosts(&self) -> &'static [&'static str] {
        &["api.twilio.com", "verify.twilio.com"]
    }

    fn claims(&self, target: &str) -> bool {
        target.starts_with("/2010-04-01/") || target.starts_with(VERIFY)
    }

    fn secret_variable(&self) -> &'static str {
        "TWILIO_AUTH_TOKEN"
    }

    fn has_idempotency(&self) -> bool {
        false
    }

    fn party_kinds(&self) -> &'static [PartyKind] {
        &[PartyKind::Phone]
    }

    fn default_allow(&self) -> &'static [&'static str] {
        // A wildcard leaves out history, and lets nothing past a cap unpriced.
        &["messages.*", "verifications.*", "verification_checks.*"]
    }

    fn has_operation(&self, pattern: &Pattern) -> bool {
        operations::TABLE.iter().any(|operation| pattern.matches(operation.name))
    }

    fn decimals(&self, currency: &Currency) -> Option<u8> {
        iso_currency::Currency::from_code(&currency.as_str().to_ascii_uppercase())
            .map(|_| price::DECIMALS)
    }

    fn body_limit(&self, _target: &str) -> usize {
        128 << 10
    }

    fn check_account(&self, account: &Account) -> Result<(), Invalid> {
        let is_sid = |sid: &str, prefix| {
            let digits = sid.strip_prefix(prefix).unwrap_or_default();
            digits.len() == 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        if !is_sid(account_sid(account), "AC") {
            let problem =
                "a Twilio account needs `account_sid`: AC and 32 hex digits, from the Console";
            return Err(Invalid(problem.into()));
        }
        if account.settings.get(API_KEY_SID).is_some_and(|sid| !is_sid(sid, "SK")) {
            return Err(Invalid("`api_key_sid` is SK and 32 hex digits".into()));
        }
        let secret = account.secret.expose();
        if secret.len() != 32 || !secret.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            let problem = "the secret is not 32 letters and digits; use the account's auth token, \
                           or an API key's secret with its `api_key_sid`";
            return Err(Invalid(problem.into()));
        }
        Ok(())
    }

    /// Test credentials are an account of their own.
    fn mode(&self, _secret: &Secret) -> &'static str {
        "live"
    }

    fn identify<'a>(
        &self,
        account: &'a Account,
        from: &'a dyn Reader,
    ) -> Pending<'a, Identification> {
        Box::pin(async move {
            // Most API keys may not read the account, so a 401 would say nothing of one.
            if !account.settings.contains_key(API_KEY_SID) {
                let answer = from.read(Request::new("GET", format!("{OWN_ACCOUNT}.json"))).await;
                if answer.is_some_and(|answer| answer.status == 401) {
                    return Identification::Rejected;
                }
            }
            Identification::Known(account_sid(account).to_owned())
        })
    }

    /// With the account's SID filled in, since a scoped key does not show it.
    fn listings(&self, account: &Account) -> Vec<Listing> {
        let (any, own) = (format!("{ACCOUNTS}{{}}"), format!("{ACCOUNTS}{}", account_sid(account)));
        let filled = |row: Listing| Listing { path: row.path.replace(&any, &own), ..row };
        operations::TABLE.iter().map(route::Route::listing).map(filled).collect()
    }

    fn compose(&self, draft: Draft) -> Result<Request, Refusal> {
        draft.encode(Encoding::RepeatingForm, None)
    }

    fn describe<'a>(&self, request: Request, context: &'a Context<'a>) -> Pending<'a, Description> {
        let mut description = Description::refused(request, malformed(""));
        Box::pin(async move {
            let filled = describe::fill_in(&mut description, context).await;
            Description { effect: filled.unwrap_or_else(|stop| *stop.0), ..description }
        })
    }

    fn cache_for(&self, read: &Request) -> Option<Span> {
        is_price_list(read).then_some(Span::seconds(3_600))
    }

    fn authorise(&self, request: &mut Request, account: &Account, _upstream_key: Option<&str>) {
        if let Some(rest) = request.target.strip_prefix(OWN_ACCOUNT) {
            request.target = format!("{ACCOUNTS}{}{rest}", account_sid(account));
        }
        let user = account.settings.get(API_KEY_SID).map_or(account_sid(account), String::as_str);
        let pair = BASE64_STANDARD.encode(format!("{user}:{}", account.secret.expose()));
        request.headers.set("authorization", format!("Basic {pair}"));
        request.headers.set("accept", "application/json");
        request.headers.remove(IDEMPOTENCY_KEY);
    }

    fn outcome(&self, ticket: &Ticket, answer: &Answer) -> Outcome {
        records::outcome(&ticket.claim, answer)
    }

    fn request_id<'a>(&self, answer: &'a Answer) -> Option<&'a str> {
        answer.headers.get("twilio-request-id")
    }

    fn present(&self, answer: &mut Answer, to: &Presentation<'_>) {
        route::mark_replay(answer, to);
        let Value::Object(mut body) = route::json(answer) else { return };
        let token = body.get_mut("auth_token").map(Value::take);
        // SDKs follow these links with their credentials attached.
        let links = body.get_mut("meta").and_then(Value::as_object_mut);
        let has_links = links.is_some();
        for link in links.into_iter().flat_map(|meta| meta.values_mut()) {
            let after_host =
                link.as_str().and_then(|url| url.strip_prefix("https://")?.split_once('/'));
            if let Some((_, target)) = after_host {
                *link = json!(format!("{}/{target}", to.origin));
            }
        }
        if token.is_some() || has_links {
            answer.body = Value::Object(body).to_string().into();
        }
    }

    /// Java's SDK needs a numeric `code`, so the proxy's own is in `details`.
    fn refusal(&self, refusal: &Refusal) -> Answer {
        let status = refusal.code.status();
        let code = if status == 401 { 20_003 } else { 20_000 + u32::from(status) };
        let mut details = route::details(refusal);
        details.insert("code".into(), json!(refusal.code));
        let message = format!("Onceward: {}", refusal.message);
        let error = json!({"code": code, "message": message, "more_info": null, "status": status, "details": details});
        route::json_answer(status, &error)
    }

    fn refresh<'a>(
        &self,
        claim: &'a Claim,
        from: &'a dyn Reader,
    ) -> Pending<'a, Result<Reading, Miss>> {
        Box::pin(records::refresh(claim, from))
    }

    fn search<'a>(&self, claims: &'a [Claim], from: &'a dyn Reader) -> Pending<'a, Vec<Found>> {
        Box::pin(records::search(claims, from))
    }

    fn fetch<'a>(
        &self,
        claim: &'a Claim,
        object: &'a str,
        from: &'a dyn Reader,
    ) -> Pending<'a, Result<Success, Invalid>> {
        Box::pin(records::fetch(claim, object, from))
    }
}

#[cfg(test)]
mod tests;
