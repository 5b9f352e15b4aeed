//! Turns a request into a description that knows nothing of Twilio.

use onceward_core::{Answer, Code, Description, Digest, Effect, Price, Refusal, Request};

use super::{
    ACCOUNTS, account_sid,
    operations::{Class, TABLE},
    params::Params,
    phone::{self, Phone},
    price, records,
};
use crate::{
    Context,
    form::malformed,
    route::{self, IDEMPOTENCY_KEY, json},
};

const HEADERS: &[&str] = &["content-type", "user-agent", IDEMPOTENCY_KEY];
const MOST_BODY_CHARS: usize = 1_600;

pub(super) fn fill_in(
    description: &mut Description,
    context: &Context<'_>,
) -> Result<Effect, Refusal> {
    let request = description.request.clone();
    let (operation, ids) = route::find(TABLE, &request)?;
    description.operation = Some(operation.name);
    description.sensitive = operation.sensitive.map(str::to_owned);
    if request.target.starts_with(ACCOUNTS) && ids.first() != Some(&account_sid(context.account)) {
        let message = format!(
            "This key is for Twilio account {} alone. Give the SDK that account SID, with the \
             scoped key as its auth token.",
            account_sid(context.account)
        );
        return Err(Refusal::new(Code::OutOfScope, message));
    }
    route::keep_headers(&mut description.request, HEADERS)?;
    let params = checked_params(description, operation.class)?;
    description.digest = Digest::of([&request.method, request.path(), &params.encode()]);
    let passes =
        if request.method == "GET" { Effect::Read } else { Effect::Write { target: None } };
    let addressed = match operation.class {
        Class::Message | Class::Call | Class::Verification => {
            description.client_key = route::client_key(&request)?;
            description.parties = vec![phone::party(params.get("To"))];
            return send(description, operation.class, params, context);
        }
        Class::Setting => return Ok(passes),
        Class::ByRecipient => params.get("To").map(str::to_owned),
        Class::ByNumber => ids.last().map(|id| id.replace("%2B", "+")),
        Class::ById if !context.needs.destinations => None,
        Class::ById => {
            let read = Request::new("GET", request.path());
            let Some(record) = context.answer_to(&read) else { return Ok(Effect::NeedsRead(read)) };
            records::other_end(&json(record)).map(str::to_owned)
        }
    };
    description.parties = vec![phone::party(addressed.as_deref())];
    Ok(passes)
}

/// Also puts them back into the request, with `To` as the proxy has read it.
fn checked_params(description: &mut Description, class: Class) -> Result<Params, Refusal> {
    let mut params = Params::of(&description.request)?;
    if let Some(phone) = params.get("To").and_then(Phone::parse) {
        params.set("To", phone.address());
    }
    if params.get("RiskCheck").is_some_and(|value| value != "enable") {
        description.sensitive = Some("turns off Twilio's fraud checks".to_owned());
    }
    if class != Class::Call && params.get("TimeLimit").is_some() {
        let message = "A call's cost is reserved when it starts, so give `TimeLimit` then.";
        return Err(Refusal::new(Code::OperationNotAllowed, message));
    }
    if params.get("Body").is_some_and(|body| body.chars().count() > MOST_BODY_CHARS) {
        return Err(malformed(format!("`Body` may have {MOST_BODY_CHARS} characters. Split it.")));
    }
    let request = &mut description.request;
    if request.method == "POST" {
        request.body = params.encode().into();
    } else if !request.query().is_empty() {
        request.target = format!("{}?{}", request.path(), params.encode());
    }
    Ok(params)
}

fn send(
    description: &mut Description,
    class: Class,
    mut params: Params,
    context: &Context<'_>,
) -> Result<Effect, Refusal> {
    if class == Class::Verification {
        // With no content to match, asking for the code again always sends it.
        let price = Price::Unpriceable("Twilio's price list does not cover Verify".to_owned());
        return Ok(route::sends(price, Some(1), None));
    }
    let content = route::message(params.get("To").unwrap_or_default(), params.fields());
    let seconds = (class == Class::Call).then(|| price::time_limit(&params)).transpose()?;
    if !context.needs.price {
        let price = Price::Unknown("no cap asked for its price".to_owned());
        return Ok(route::sends(price, Some(1), Some(content)));
    }
    let quote = seconds.map_or_else(|| price::message(&params), |own| price::call(&params, own));
    let price = match quote {
        Err(why) => Price::Unknown(why),
        Ok(quote) => match context.answer_to(&quote.list) {
            None => return Ok(Effect::NeedsRead(quote.list)),
            Some(list) => quote.at(list).map_or_else(|| no_price(list), Price::Known),
        },
    };
    if let Some(seconds) = seconds {
        params.set("TimeLimit", seconds.to_string());
        description.request.body = params.encode().into();
    }
    Ok(route::sends(price, Some(1), Some(content)))
}

fn no_price(list: &Answer) -> Price {
    Price::Unknown(match list.status {
        401 | 403 => "the account's secret may not read Twilio's Pricing API".to_owned(),
        _ => "Twilio's Pricing API lists no price for this destination".to_owned(),
    })
}
