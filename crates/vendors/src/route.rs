//! What vendors' modules share: a table of exact paths, how a send is described, and JSON answers.

use std::sync::Arc;

use onceward_core::{
    Answer, ClientKey, Content, Cost, Counterparty, Description, Digest, Direction, Effect,
    Endpoint, Field, Kind, Movement, Party, Price, Refusal, Request, Role,
};
use serde_json::{Map, Value};

use crate::{
    Listing, Presentation, Vendor,
    form::{self, malformed},
};

pub(crate) const IDEMPOTENCY_KEY: &str = "idempotency-key";
const MOST_KEY_CHARS: usize = 256;

pub(crate) struct Route<Class> {
    /// The method, a space and the path, where `{}` stands for one id.
    pub(crate) endpoint: &'static str,
    pub(crate) name: &'static str,
    pub(crate) class: Class,
    /// Why no wildcard allows it.
    pub(crate) sensitive: Option<&'static str>,
}

pub(crate) const fn route<C>(
    endpoint: &'static str,
    name: &'static str,
    class: C,
    sensitive: Option<&'static str>,
) -> Route<C> {
    Route { endpoint, name, class, sensitive }
}

impl<Class> Route<Class> {
    pub(crate) fn listing(&self) -> Listing {
        let (method, path) = self.endpoint.split_once(' ').unwrap_or_default();
        Listing {
            name: self.name,
            method,
            path: path.into(),
            is_sensitive: self.sensitive.is_some(),
        }
    }

    /// The ids in the path, if the request is for this route.
    fn ids<'a>(&self, method: &str, path: &'a str) -> Option<Vec<&'a str>> {
        let (_, pattern) = self.endpoint.split_once(' ').filter(|(own, _)| *own == method)?;
        let is_id = |id: &&str| {
            let plain = id.strip_prefix("%2B").or(id.strip_prefix('+')).unwrap_or(id);
            !plain.is_empty() && plain.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        };
        let (mut ids, mut given) = (Vec::new(), path.split('/'));
        for expected in pattern.split('/') {
            let segment = given.next()?;
            match expected.strip_prefix("{}") {
                Some(suffix) => ids.push(segment.strip_suffix(suffix).filter(is_id)?),
                None if segment == expected => {}
                None => return None,
            }
        }
        given.next().is_none().then_some(ids)
    }
}

/// The first route that fits, and the ids in the path.
pub(crate) fn find<'a, Class>(
    table: &'static [Route<Class>],
    request: &'a Request,
) -> Option<(&'static Route<Class>, Vec<&'a str>)> {
    table.iter().find_map(|route| Some((route, route.ids(&request.method, request.path())?)))
}

/// An endpoint that the vendor's table lacks could concern anyone. Its key says whether it passes.
pub(crate) fn unknown_endpoint(
    description: &mut Description,
    vendor: &dyn Vendor,
) -> Result<Effect, Refusal> {
    let request = &description.request;
    if !Endpoint::METHODS.contains(&request.method.as_str()) {
        return Err(malformed(format!("Use one of {}.", Endpoint::METHODS.join(", "))));
    }
    check_is_read_plainly(request)?;
    for pair in form::pairs(request.query().as_bytes()) {
        if pair?.0.trim().eq_ignore_ascii_case("_method") {
            return Err(malformed("`_method` changes how a request is read. Leave it out."));
        }
    }
    description.parties = vendor.party_kinds().iter().copied().map(Party::Unbounded).collect();
    Ok(if request.method == "GET" { Effect::Read } else { Effect::Write { target: None } })
}

fn check_is_read_plainly(request: &Request) -> Result<(), Refusal> {
    let reinterprets = |name: &str| name.contains("-method") || name == "content-encoding";
    request.headers.iter().find(|(name, _)| reinterprets(name)).map_or(Ok(()), |(name, _)| {
        Err(malformed(format!("The {name} header changes how a request is read. Leave it out.")))
    })
}

/// Drops every other header, since it might change how the vendor reads the request.
pub(crate) fn keep_headers(request: &mut Request, kept: &[&str]) -> Result<(), Refusal> {
    check_is_read_plainly(request)?;
    let headers = &mut request.headers;
    if let Some(name) = kept.iter().find(|name| headers.all(name).count() > 1) {
        return Err(malformed(format!("The {name} header is given more than once. Give it once.")));
    }
    headers.retain(|name| kept.contains(&name));
    Ok(())
}

pub(crate) fn client_key(request: &Request) -> Result<Option<ClientKey>, Refusal> {
    match request.headers.get(IDEMPOTENCY_KEY).filter(|key| !key.is_empty()) {
        Some(key) if key.chars().count() > MOST_KEY_CHARS => Err(malformed(format!(
            "An Idempotency-Key may have {MOST_KEY_CHARS} characters. Shorten or hash it."
        ))),
        key => Ok(key.map(|key| ClientKey { text: key.to_owned(), generated: false })),
    }
}

/// An instrument is compared exactly, so no part of a text, such as a time, reads as noise.
pub(crate) fn field(name: &str, value: Digest) -> Field {
    Field { name: name.to_owned(), value: value.to_string(), role: Role::Instrument }
}

/// `fields` are sorted by name.
pub(crate) fn message(recipient: &str, fields: Vec<Field>) -> Content {
    let counterparty = Counterparty::Object(recipient.to_owned());
    Content {
        kind: Kind::Message,
        counterparty,
        amount: None,
        fields,
        confirms: None,
        known_by: Vec::new(),
    }
}

pub(crate) fn sends(price: Price, count: Option<u32>, content: Option<Content>) -> Effect {
    let cost = Some(Cost { price, count, direction: Direction::Out });
    // Nothing repeats a send without content, so nobody has to hear of its success.
    let is_immediate = content.is_some();
    Effect::Moves(Arc::new(Movement { cost, content, is_immediate, ..Movement::default() }))
}

pub(crate) fn mark_replay(answer: &mut Answer, to: &Presentation<'_>) {
    if to.is_replay {
        answer.headers.set("idempotent-replayed", "true");
    }
}

pub(crate) fn details(refusal: &Refusal) -> Map<String, Value> {
    refusal
        .details
        .iter()
        .map(|(name, value)| ((*name).to_owned(), value.as_str().into()))
        .collect()
}

pub(crate) fn json(answer: &Answer) -> Value {
    serde_json::from_slice(&answer.body).unwrap_or_default()
}

pub(crate) fn text<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object.get(name)?.as_str()
}

pub(crate) fn json_answer(status: u16, body: &Value) -> Answer {
    let mut answer = Answer { status, headers: Default::default(), body: body.to_string().into() };
    answer.headers.set("content-type", "application/json");
    answer
}
