//! Turns a request into a description that knows nothing of Twilio.

use onceward_core::{Answer, Code, Description, Digest, Effect, Leniency, Price, Refusal, Request};

use super::{
    ACCOUNTS, Twilio, account_sid,
    operations::{Class, TABLE},
    params::Params,
    phone::{self, Phone},
    price, records,
};
use crate::{
    Context,
    look_ups::{LookUps, Stop},
    route::{self, IDEMPOTENCY_KEY, json},
};

const HEADERS: &[&str] = &["content-type", "user-agent", IDEMPOTENCY_KEY];

pub(super) async fn fill_in(
    description: &mut Description,
    context: &Context<'_>,
) -> Result<Effect, Stop> {
    let request = description.request.clone();
    let Some((operation, ids)) = route::find(TABLE, &request) else {
        return Ok(route::unknown_endpoint(description, &Twilio)?);
    };
    description.operation = Some(operation.name);
    description.sensitive = operation.sensitive.map(str::to_owned);
    if request.target.starts_with(ACCOUNTS) && ids.first() != Some(&account_sid(context.account)) {
        let message = format!(
            "This key is for Twilio account {} alone. Give the SDK that account SID, with the \
             scoped key as its auth token.",
            account_sid(context.account)
        );
        return Err(Refusal::new(Code::OutOfScope, message).into());
    }
    route::keep_headers(&mut description.request, HEADERS)?;
    let params = checked_params(description, operation.class, context)?;
    description.digest = Digest::of([&request.method, request.path(), &params.encode()]);
    let passes =
        if request.method == "GET" { Effect::Read } else { Effect::Write { target: None } };
    let addressed = match operation.class {
        Class::Message | Class::Call | Class::Verification => {
            description.client_key = route::client_key(&request)?;
            description.parties = vec![phone::party(params.get("To"))];
            return send(operation.class, &params, description, context).await;
        }
        Class::Setting => return Ok(passes),
        Class::ByRecipient => params.get("To").map(str::to_owned),
        Class::ByNumber => ids.last().map(|id| id.replace("%2B", "+")),
        Class::ById if !context.needs.destinations => None,
        Class::ById => {
            let read = Request::new("GET", request.path());
            let record = LookUps::new(description, context).answer_to(read).await?;
            records::other_end(&json(&record)).map(str::to_owned)
        }
    };
    description.parties = vec![phone::party(addressed.as_deref())];
    Ok(passes)
}

/// With `To` in one spelling, for comparing requests. Twilio gets the request as it was written.
fn checked_params(
    description: &mut Description,
    class: Class,
    context: &Context<'_>,
) -> Result<Params, Refusal> {
    let mut params = Params::of(&description.request)?;
    if let Some(phone) = params.get("To").and_then(Phone::parse) {
        params.set("To", phone.address());
    }
    if params.get("RiskCheck").is_some_and(|value| value != "enable") {
        description.sensitive = Some("turns off Twilio's fraud checks".to_owned());
    }
    if context.needs.price && class != Class::Call && params.get("TimeLimit").is_some() {
        let message =
            "Under a cap, a call's cost is reserved when it starts. Give `TimeLimit` then.";
        return Err(Refusal::new(Code::OperationNotAllowed, message));
    }
    Ok(params)
}

async fn send(
    class: Class,
    params: &Params,
    description: &Description,
    context: &Context<'_>,
) -> Result<Effect, Stop> {
    if class == Class::Verification {
        // With no content to match, asking for the code again always sends it.
        let price = Price::Unpriceable("Twilio's price list does not cover Verify".to_owned());
        return Ok(route::sends(price, Some(1), None));
    }
    let content = route::message(params.get("To").unwrap_or_default(), params.fields());
    let quote = match class {
        _ if !context.needs.price => Err("no cap asked for its price".to_owned()),
        Class::Call => price::call(params),
        _ => price::message(params),
    };
    let price = match quote {
        Err(why) => Price::Unknown(why),
        Ok(quote) => {
            let look_ups = LookUps::new(description, context);
            let list = look_ups.unless_spared(quote.list.clone(), Leniency::Price).await?;
            let price = list.as_ref().and_then(|list| quote.at(list));
            price.map_or_else(|| no_price(list.as_ref()), Price::Known)
        }
    };
    Ok(route::sends(price, Some(1), Some(content)))
}

fn no_price(list: Option<&Answer>) -> Price {
    Price::Unknown(match list.map(|list| list.status) {
        None => "Twilio's Pricing API could not be read".to_owned(),
        Some(401 | 403) => "the account's secret may not read Twilio's Pricing API".to_owned(),
        Some(_) => "Twilio's Pricing API lists no price for this destination".to_owned(),
    })
}
