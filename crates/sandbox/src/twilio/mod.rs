//! The stand-in for Twilio's `api`, `verify` and `pricing` hosts. It has no idempotency.

mod errors;
mod paging;
mod prices;
mod sends;
mod verify;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::StatusCode;
use serde_json::json;

use self::errors::{error, failure, not_found, unauthorised};
use crate::{
    exchange::{Delivery, Request},
    fields::Text,
    form::Form,
    journal::SentKind,
    messaging::{self, Arrival, Reply, Visit},
    world::{Locked, World},
};

/// Every account's objects.
#[derive(Default)]
pub(crate) struct Twilio {
    sends: sends::Sends,
    verifications: verify::Verifications,
}

pub(crate) fn serves(path: &str) -> bool {
    ["/2010-04-01/", "/v2/Services", "/v1/Messaging/", "/v2/Voice/"]
        .iter()
        .any(|prefix| path.starts_with(prefix))
}

pub(crate) fn handle(
    world: &Locked<World>,
    twilio: &Locked<Twilio>,
    request: &Request,
) -> Delivery {
    let query = request.head.uri.query().unwrap_or_default();
    let form = request.body.as_ref().and_then(|body| Form::parse(query, body));
    let arrival = Arrival {
        account: authenticate(request),
        params: form.as_ref().map(Form::masked).unwrap_or_default(),
        failure,
    };
    messaging::serve(world, request, arrival, |world, visit| match &form {
        Some(form) => {
            route(world, &mut twilio.lock(), visit, request, form).unwrap_or_else(|refusal| refusal)
        }
        None => error(StatusCode::PAYLOAD_TOO_LARGE, 20413, "The request is too large."),
    })
}

fn route(
    world: &mut World,
    twilio: &mut Twilio,
    visit: &Visit,
    request: &Request,
    form: &Form,
) -> Result<Reply, Reply> {
    let path = request.path();
    let segments: Vec<&str> =
        path.strip_suffix(".json").unwrap_or(path).split('/').skip(1).collect();
    let kind = |name: &str| if name == "Calls" { SentKind::Call } else { SentKind::Message };
    match (request.head.method.as_str(), segments.as_slice()) {
        (_, ["2010-04-01", "Accounts", sid, ..]) if **sid != *visit.account => Err(unauthorised()),
        ("GET", ["2010-04-01", "Accounts", sid]) => Ok(account(sid)),
        ("POST", ["2010-04-01", _, _, "Messages"]) => {
            sends::message(world, &mut twilio.sends, visit, form)
        }
        ("POST", ["2010-04-01", _, _, "Calls"]) => {
            sends::call(world, &mut twilio.sends, visit, form)
        }
        ("GET", ["2010-04-01", _, _, name @ ("Messages" | "Calls")]) => {
            Ok(sends::list(&twilio.sends, visit, kind(name), path, form))
        }
        ("GET", ["2010-04-01", _, _, name @ ("Messages" | "Calls"), sid]) => {
            sends::fetch(&mut twilio.sends, visit, kind(name), sid)
        }
        ("POST", ["2010-04-01", _, _, name @ ("Messages" | "Calls"), sid]) => {
            sends::update(&mut twilio.sends, visit, kind(name), sid, form)
        }
        ("GET", ["v2", "Services"]) => Ok(verify::services(visit, form)),
        ("POST", ["v2", "Services", service, "Verifications"]) => {
            verify::start(world, &mut twilio.verifications, visit, service, form)
        }
        ("POST", ["v2", "Services", service, "VerificationCheck"]) => {
            verify::check(&mut twilio.verifications, visit, service, form)
        }
        ("GET", ["v1", "Messaging", "Countries", country]) => prices::country(country),
        ("GET", ["v2", "Voice", "Numbers", number]) => Ok(prices::number(number)),
        _ => Err(not_found()),
    }
}

/// An account's token is its SID's digits backwards. It is also the secret of any API key `SK…`.
fn authenticate(request: &Request) -> Result<Text, Reply> {
    let account = || {
        let pair =
            STANDARD.decode(request.header("authorization")?.strip_prefix("Basic ")?).ok()?;
        let (user, token) = std::str::from_utf8(&pair).ok()?.split_once(':')?;
        let sid = format!("AC{}", backwards(token));
        let is_token = token.len() == 32 && token.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_token && (user == sid || user.starts_with("SK"))).then(|| sid.into())
    };
    account().ok_or_else(unauthorised)
}

fn backwards(digits: &str) -> String {
    digits.chars().rev().collect()
}

fn account(sid: &str) -> Reply {
    let account = json!({
        "sid": sid,
        "owner_account_sid": sid,
        "auth_token": sid.strip_prefix("AC").map(backwards),
        "friendly_name": "Sandbox",
        "status": "active",
        "type": "Full",
        "uri": format!("/2010-04-01/Accounts/{sid}.json"),
    });
    Reply::executed(StatusCode::OK, account)
}
