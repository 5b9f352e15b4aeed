//! The JSON API under `/_sandbox/`, for tests written in other languages.

use bytes::Bytes;
use http::{
    Method, Response, StatusCode,
    header::{CONTENT_TYPE, LOCATION},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use crate::{
    exchange::{MAX_BODY_BYTES, Request, json_response},
    faults::{Fault, FaultKind},
    settings::Settings,
    state::State,
    stripe,
    world::{Locked, World},
};

pub(crate) const PREFIX: &str = "/_sandbox/";
/// Followed by the id of a Checkout Session.
pub(crate) const CHECKOUT_PAGE: &str = "/_sandbox/checkout/";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Injection {
    faults: Vec<Fault>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ending {
    #[serde(alias = "setup_intent", alias = "checkout_session")]
    payment_intent: String,
    paid: bool,
}

pub(crate) async fn handle(state: &State, request: &Request) -> Response<Bytes> {
    if let Some(id) = request.path().strip_prefix(CHECKOUT_PAGE) {
        let page = checkout_page(state, &request.head.method, id);
        return page.unwrap_or_else(|message| refusal(StatusCode::BAD_REQUEST, &message));
    }
    let world = &state.world;
    let result = match (request.head.method.as_str(), request.path().strip_prefix(PREFIX)) {
        ("GET", Some("journal")) => encode(&state.journal()),
        ("POST", Some("faults")) => inject(world, request),
        ("POST", Some("settings")) => configure(world, request),
        ("POST", Some("finish")) => finish(state, request),
        ("POST", Some("webhooks")) => send_webhooks(state, request).await,
        ("POST", Some("reset")) => {
            state.reset();
            encode(&json!({}))
        }
        _ => {
            let known = "Use GET /_sandbox/journal, or POST /_sandbox/faults, finish, webhooks, settings or reset.";
            return refusal(StatusCode::NOT_FOUND, known);
        }
    };
    match result {
        Ok(body) => json_response(StatusCode::OK, body),
        Err(message) => refusal(StatusCode::BAD_REQUEST, &message),
    }
}

/// Stands in for Stripe's hosted page: one button, which pays and goes on to `success_url`.
fn checkout_page(state: &State, method: &Method, id: &str) -> Result<Response<Bytes>, String> {
    let checkout = stripe::open_checkout(&state.world, &state.stripe, id)?;
    let page = Response::builder().header(CONTENT_TYPE, "text/html; charset=utf-8");
    let html = |body: &str| format!("<!doctype html><title>Sandbox Checkout</title>{body}").into();
    let response = if method == Method::POST {
        stripe::finish(&state.world, &state.stripe, id, true)?;
        match checkout.success_url {
            Some(url) => {
                page.status(StatusCode::SEE_OTHER).header(LOCATION, url).body(Bytes::new())
            }
            None => page.body(html("Paid.")),
        }
    } else {
        // A currency is three letters, so it cannot be markup.
        let (amount, currency) = (checkout.amount, checkout.currency);
        page.body(html(&format!("<form method=post><p>Due now: {amount}, in the smallest unit of {currency}.<p><button>Pay</button></form>")))
    };
    response.map_err(|error| format!("It is paid, and its success_url cannot be followed: {error}"))
}

fn inject(world: &Locked<World>, request: &Request) -> Result<Vec<u8>, String> {
    let Injection { faults } = decode(request)?;
    check_faults(&faults)?;
    world.lock().faults.enqueue(faults);
    encode(&json!({}))
}

fn finish(state: &State, request: &Request) -> Result<Vec<u8>, String> {
    let Ending { payment_intent, paid } = decode(request)?;
    stripe::finish(&state.world, &state.stripe, &payment_intent, paid)?;
    encode(&json!({}))
}

async fn send_webhooks(state: &State, request: &Request) -> Result<Vec<u8>, String> {
    encode(&stripe::webhooks::deliver(state, request, decode(request)?).await?)
}

/// Settings that the request leaves out stay as they are.
fn configure(world: &Locked<World>, request: &Request) -> Result<Vec<u8>, String> {
    let changes: Map<String, Value> = decode(request)?;
    let mut world = world.lock();
    let mut merged = json!(world.settings());
    if let Some(fields) = merged.as_object_mut() {
        fields.extend(changes);
    }
    let settings = Settings::deserialize(merged).map_err(|error| error.to_string())?;
    if let Some(random) = &settings.random_faults {
        check_faults(&random.faults)?;
        if !(0.0..=1.0).contains(&random.rate) {
            return Err("`rate` is a share of requests: give a number from 0 to 1.".to_owned());
        }
    }
    world.configure(settings);
    encode(world.settings())
}

fn check_faults(faults: &[Fault]) -> Result<(), String> {
    if faults.iter().any(|fault| fault.kind == FaultKind::Slow && fault.ms == 0) {
        return Err(r#"A slow fault needs its wait, as in {"kind":"slow","ms":500}."#.to_owned());
    }
    Ok(())
}

fn decode<T: DeserializeOwned>(request: &Request) -> Result<T, String> {
    let body = request.body.as_ref().ok_or(format!("The body is over {MAX_BODY_BYTES} bytes."))?;
    serde_json::from_slice(body)
        .map_err(|error| format!("The JSON body was not understood: {error}"))
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>, String> {
    serde_json::to_vec(value).map_err(|error| error.to_string())
}

fn refusal(status: StatusCode, message: &str) -> Response<Bytes> {
    json_response(status, json!({"error": {"message": message}}).to_string())
}
