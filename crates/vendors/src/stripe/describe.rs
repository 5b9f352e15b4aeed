//! Turns a request into a description that knows nothing of Stripe.

use std::borrow::Cow;

use onceward_core::{
    Account, Answer, ClientKey, Code, Description, Digest, Effect, Headers, Refusal, Request,
};
use percent_encoding::percent_decode_str;

use super::{
    IDEMPOTENCY_KEY, malformed,
    objects::CONTEXT,
    operations::{self, Class, Operation},
    params::Params,
    price::Pricing,
};

const MOST_KEY_CHARS: usize = 255;
/// The proxy reads each of these, so Stripe must not find a second one.
const SINGLE_HEADERS: &[&str] =
    &[IDEMPOTENCY_KEY, "stripe-account", "stripe-context", "stripe-version", "content-type"];
const REINTERPRETING_HEADERS: &[&str] =
    &["x-http-method-override", "x-http-method", "x-method-override", "content-encoding"];

pub(super) fn describe(request: Request, account: &Account, read: Option<&Answer>) -> Description {
    let mut description = Description::refused(request, malformed(""));
    description.effect = fill_in(&mut description, account, read).unwrap_or_else(Effect::Refused);
    description
}

fn fill_in(
    description: &mut Description,
    account: &Account,
    read: Option<&Answer>,
) -> Result<Effect, Refusal> {
    let request = description.request.clone();
    let path = segments(request.path())?;
    let operation = operations::find(&request.method, &path).ok_or_else(|| {
        let message =
            "Onceward does not know this endpoint, so it cannot tell whether it moves money.";
        Refusal::new(Code::OperationNotAllowed, message)
    })?;
    description.operation = Some(operation.name);
    check_headers(&request.headers)?;
    description.namespace = namespace(&request.headers, account)?;
    description.api_version = request.headers.get("stripe-version").map(str::to_owned);
    description.client_key = client_key(&request)?;

    let params = Params::of(&request)?;
    description.has_card_details =
        params.iter().any(|(name, _)| name.ends_with("[number]") || name.ends_with("[cvc]"));
    let endpoint = [request.method.as_str(), request.path()];
    description.digest =
        Digest::of(endpoint.into_iter().chain(params.iter().flat_map(<[_; 2]>::from)));
    let id = operation.id_in(&path);
    match class_of(operation, &params)? {
        Class::Priced(_) if !request.query().is_empty() => Err(malformed(
            "Stripe would merge the query with the body. Put every parameter in the body.",
        )),
        Class::Priced(priced) => {
            params.check_each_is_given_once()?;
            Ok(Pricing { description, params: &params, id, read }.effect(priced))
        }
        Class::Read => Ok(Effect::Read),
        Class::Write | Class::Unpriced | Class::Sensitive => {
            Ok(Effect::Write { target: id.map(str::to_owned) })
        }
    }
}

/// Refuses what is not priced, and what is sensitive.
fn class_of(operation: &Operation, params: &Params) -> Result<Class, Refusal> {
    let given = operation.with_parameter.iter().filter(|(name, _)| params.has(name));
    let with_given = given.map(|(name, class)| (*class, Some(*name)));
    let (class, parameter) = with_given
        .fold((operation.class, None), |own, other| if other.0 > own.0 { other } else { own });
    let why = match class {
        Class::Unpriced => "moves or commits money in an amount that Onceward does not work out",
        Class::Sensitive => "hands out a credential, or changes where money or data goes",
        Class::Read | Class::Write | Class::Priced(_) => return Ok(class),
    };
    let with = parameter.map(|name| format!(" with `{name}`")).unwrap_or_default();
    let message = format!(
        "{}{with} {why}, so no scoped key may call it. Call Stripe directly for this.",
        operation.name
    );
    Err(Refusal::new(Code::OperationNotAllowed, message))
}

fn segments(path: &str) -> Result<Vec<Cow<'_, str>>, Refusal> {
    let is_plain = |segment: &Cow<'_, str>| {
        !segment.chars().all(|c| c == '.')
            && !segment.contains(|c: char| c.is_control() || "/\\;".contains(c))
    };
    let decode = |raw| percent_decode_str(raw).decode_utf8().ok().filter(is_plain);
    let all: Option<Vec<_>> = path.split('/').skip(1).map(decode).collect();
    all.ok_or_else(|| {
        malformed(
            "The path has an empty, `..` or escaped `/` segment. Write it plainly, as /v1/charges.",
        )
    })
}

fn check_headers(headers: &Headers) -> Result<(), Refusal> {
    if let Some(name) = SINGLE_HEADERS.iter().find(|name| headers.all(name).count() > 1) {
        return Err(malformed(format!("The {name} header is given more than once. Give it once.")));
    }
    match REINTERPRETING_HEADERS.iter().find(|name| headers.get(name).is_some()) {
        Some(name) => Err(malformed(format!(
            "The {name} header changes how a request is read. Leave it out."
        ))),
        None => Ok(()),
    }
}

fn namespace(headers: &Headers, account: &Account) -> Result<String, Refusal> {
    let own_id = account.identity.as_deref().and_then(|identity| identity.split(' ').next());
    let given =
        |name| headers.get(name).filter(|value| !value.is_empty() && Some(*value) != own_id);
    match (given("stripe-account"), given("stripe-context")) {
        (Some(_), Some(_)) => Err(malformed("Give Stripe-Account or Stripe-Context, not both.")),
        (None, Some(context)) => Ok(format!("{CONTEXT}{context}")),
        (connected, None) => Ok(connected.unwrap_or_default().to_owned()),
    }
}

fn client_key(request: &Request) -> Result<Option<ClientKey>, Refusal> {
    let text = request
        .headers
        .get(IDEMPOTENCY_KEY)
        .filter(|key| request.method == "POST" && !key.is_empty());
    let Some(text) = text else { return Ok(None) };
    if text.chars().count() > MOST_KEY_CHARS {
        let message =
            format!("An Idempotency-Key may have {MOST_KEY_CHARS} characters. Shorten or hash it.");
        return Err(Refusal::new(Code::IdempotencyError, message));
    }
    let is_gos = |(nanos, random): (&str, &str)| {
        nanos.len() == 19 && nanos.bytes().all(|byte| byte.is_ascii_digit()) && random.len() == 6
    };
    let generated =
        text.starts_with("stripe-node-retry-") || text.split_once('_').is_some_and(is_gos);
    Ok(Some(ClientKey { text: text.to_owned(), generated }))
}
