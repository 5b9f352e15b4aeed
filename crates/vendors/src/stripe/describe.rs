//! Turns a request into a description that knows nothing of Stripe.

use std::{borrow::Cow, sync::Arc};

use onceward_core::{
    Account, Aftermath, Alias, ClientKey, Code, Cost, Description, Digest, Effect, Headers,
    Movement, Needs, Price, Refusal, Request, SecurityCodes,
};
use percent_encoding::percent_decode_str;

use super::{
    IDEMPOTENCY_KEY, Stripe, content,
    objects::CONTEXT,
    operations::{self, Class, Operation},
    params::Params,
    parties::Parties,
    price::Pricing,
    reads::{Reads, Stop},
    upload,
};
use crate::{
    Context,
    form::{self, malformed},
    route::unknown_endpoint,
};

const MOST_KEY_CHARS: usize = 255;
/// The proxy reads each of these, so Stripe must not find a second one.
const SINGLE_HEADERS: &[&str] =
    &[IDEMPOTENCY_KEY, "stripe-account", "stripe-context", "stripe-version", "content-type"];
const REINTERPRETING_HEADERS: &[&str] =
    &["x-http-method-override", "x-http-method", "x-method-override", "content-encoding"];

pub(super) async fn fill_in(
    description: &mut Description,
    context: &Context<'_>,
) -> Result<Effect, Stop> {
    let (request, needs) = (description.request.clone(), context.needs);
    let path = segments(request.path())?;
    let Some(operation) = operations::find(&request.method, &path) else {
        (description.namespace, description.history) =
            addressed(&request.headers, context.account)?;
        return Ok(unknown_endpoint(description, &Stripe)?);
    };
    description.operation = Some(operation.name);
    let params = &read_request(description, context)?;
    description.sensitive = sensitivity(operation, params);
    if matches!(operation.name, "customers.create" | "customers.update") {
        let email = params.iter().find(|(name, value)| *name == "email" && value.contains('@'));
        description.introduces = email.map(|(_, address)| Alias::hash_of(address));
    }
    let classes = operation.classes(params).filter(|(class, _)| *class != Class::Sensitive);
    let (class, parameter) = classes.max().unwrap_or((Class::Write, None));
    check_is_unambiguous(&request, params, class, needs)?;

    let locator = operation.locator_in(&path);
    let (locator, mut parties) = (locator.as_ref(), Vec::new());
    let effect = async {
        let reads = &Reads::new(description, context);
        let (moves_money, found) = (class > Class::Write, &mut parties);
        Parties { params, locator, reads, needs, moves_money, found }.find(operation).await?;
        effect_of(operation, (class, parameter), &Pricing { params, locator, reads, needs }).await
    };
    let effect = effect.await;
    description.parties = parties;
    effect
}

async fn effect_of(
    operation: &Operation,
    (class, parameter): (Class, Option<&str>),
    pricing: &Pricing<'_>,
) -> Result<Effect, Stop> {
    let target = pricing.locator.map(|locator| locator.id.to_owned());
    Ok(match class {
        Class::Read => Effect::Read,
        Class::Write | Class::Sensitive => Effect::Write { target },
        Class::Priced(priced) => Effect::Moves(Arc::new(pricing.movement(priced).await?)),
        Class::Unpriced(direction) => {
            let part_of = pricing.changed_invoice().await?;
            let price = no_price(operation, pricing.params, parameter);
            Effect::Moves(Arc::new(Movement {
                content: pricing.unpriced_content(operation.name)?,
                cost: Some(Cost { price, count: Some(1), direction }),
                aftermath: Aftermath::Touches(target.into_iter().collect()),
                part_of,
                ..Movement::default()
            }))
        }
    })
}

/// Fills in what the headers and parameters say by themselves.
fn read_request(description: &mut Description, context: &Context<'_>) -> Result<Params, Refusal> {
    let request = &description.request;
    check_headers(&request.headers)?;
    (description.namespace, description.history) = addressed(&request.headers, context.account)?;
    description.api_version = request.headers.get("stripe-version").map(str::to_owned);
    // An upload's key is left to Stripe, since each attempt may have another boundary.
    if request.method == "POST" && request.path() == upload::PATH {
        check_has_no_query(request)?;
        return Params::named(upload::part_names(request, context.spooled)?);
    }
    description.client_key = client_key(request)?;
    let params = Params::of(request)?;
    let endpoint = [request.method.as_str(), request.path()];
    // The digest is stored, and three digits could be guessed back from it.
    let storable = params.iter().filter(|(name, _)| !content::is_security_code(name));
    description.digest = Digest::of(endpoint.into_iter().chain(storable.flat_map(<[_; 2]>::from)));
    description.security_codes = security_codes(request, &params);
    description.has_card_details = params.iter().any(|(name, _)| content::is_card_detail(name));
    Ok(params)
}

fn security_codes(request: &Request, params: &Params) -> SecurityCodes {
    let count = params.iter().filter(|(name, _)| content::is_security_code(name)).count();
    let places = if count == 0 {
        Vec::new()
    } else {
        form::places(&request.body, content::is_security_code)
    };
    if places.len() == count { SecurityCodes::At(places) } else { SecurityCodes::Elsewhere }
}

/// `parameter` is the one that makes the call unpriceable, unless the operation itself is.
fn no_price(operation: &Operation, params: &Params, parameter: Option<&str>) -> Price {
    let with = parameter.map(|name| format!("with `{name}`, ")).unwrap_or_default();
    let why = format!("{with}Stripe works out the amount, now or later");
    // Naming the operation must not let an amount that can be counted slip through beside it.
    if operation.classes(params).any(|(class, _)| matches!(class, Class::Priced(_))) {
        Price::Unknown(format!("{why}; send that parameter in a call of its own"))
    } else {
        Price::Unpriceable(why)
    }
}

fn sensitivity(operation: &Operation, params: &Params) -> Option<String> {
    let (_, parameter) = operation.classes(params).find(|(class, _)| *class == Class::Sensitive)?;
    let with = parameter.map(|name| format!("has `{name}`, and so ")).unwrap_or_default();
    Some(format!("{with}hands out a credential or changes where money or data goes"))
}

/// Where an amount or a scope is at stake, Stripe must not be able to read other parameters.
fn check_is_unambiguous(
    request: &Request,
    params: &Params,
    class: Class,
    needs: Needs,
) -> Result<(), Refusal> {
    let is_scoped = needs.customers || needs.destinations;
    match class {
        Class::Priced(_) => check_has_no_query(request)?,
        Class::Read if is_scoped && !request.body.is_empty() => {
            return Err(malformed(
                "Stripe may ignore the body of a GET. Put its parameters in the query.",
            ));
        }
        _ if !is_scoped => return Ok(()),
        _ => {}
    }
    params.check_each_is_given_once()
}

fn check_has_no_query(request: &Request) -> Result<(), Refusal> {
    let advice = "Stripe would merge the query with the body. Put every parameter in the body.";
    if request.query().is_empty() { Ok(()) } else { Err(malformed(advice)) }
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

/// The namespace, which says how to address it, and the connected account whose history that is.
fn addressed(headers: &Headers, account: &Account) -> Result<(String, String), Refusal> {
    let own_id = account.vendor_id.as_deref().and_then(|id| id.split(' ').next());
    let own_id = super::context_of(account).or(own_id);
    let given =
        |name| headers.get(name).filter(|value| !value.is_empty() && Some(*value) != own_id);
    match (given("stripe-account"), given("stripe-context")) {
        (Some(_), Some(_)) => Err(malformed("Give Stripe-Account or Stripe-Context, not both.")),
        (None, Some(context)) => {
            let from_own = own_id.and_then(|id| context.strip_prefix(id)?.strip_prefix('/'));
            Ok((format!("{CONTEXT}{context}"), from_own.unwrap_or(context).to_owned()))
        }
        (connected, None) => Ok([connected.unwrap_or_default(); 2].map(str::to_owned).into()),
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
    Ok(Some(key_from(text)))
}

pub(super) fn key_from(text: &str) -> ClientKey {
    let is_gos = |(nanos, random): (&str, &str)| {
        nanos.len() == 19 && nanos.bytes().all(|byte| byte.is_ascii_digit()) && random.len() == 6
    };
    let generated =
        text.starts_with("stripe-node-retry-") || text.split_once('_').is_some_and(is_gos);
    ClientKey { text: text.to_owned(), generated }
}
