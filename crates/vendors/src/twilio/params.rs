//! A request's parameters. Any spelling that Twilio might read differently is refused.

use std::collections::BTreeMap;

use onceward_core::{Code, Digest, Field, Refusal, Request};

use crate::{
    form::{self, malformed},
    route,
};

const MOST_PARAMETERS: usize = 200;
const LISTS: &[&str] = &[
    "MediaUrl",
    "PersistentAction",
    "StatusCallbackEvent",
    "RecordingStatusCallbackEvent",
    "Passports",
];
/// The proxy's decisions rest on these, so Twilio must not find another spelling of one.
const DECISIVE: &[&str] = &["To", "From", "Body", "TimeLimit", "RiskCheck"];

pub(super) struct Params(BTreeMap<String, Vec<String>>);

impl Params {
    pub(super) fn of(request: &Request) -> Result<Self, Refusal> {
        form::check_media_type(request, form::FORM)?;
        let (query, body) = (request.query().as_bytes(), &*request.body);
        let (given, other) = if request.method == "POST" { (body, query) } else { (query, body) };
        if !other.is_empty() {
            return Err(malformed(
                "Put a POST's parameters in its body, and any other's in its query.",
            ));
        }
        let mut params = BTreeMap::<String, Vec<String>>::new();
        for (place, pair) in form::pairs(given).enumerate() {
            if place == MOST_PARAMETERS {
                let message = format!("A call may have {MOST_PARAMETERS} parameters.");
                return Err(Refusal::new(Code::RequestTooLarge, message));
            }
            let (name, value) = pair?;
            check_name(&name)?;
            if params.contains_key(&name) && !LISTS.contains(&name.as_str()) {
                return Err(malformed(format!("`{name}` is given more than once. Give it once.")));
            }
            params.entry(name).or_default().push(value);
        }
        Ok(Self(params))
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.iter().map(String::as_str).find(|value| !value.is_empty())
    }

    /// Given, and not as `false`.
    pub(super) fn is_on(&self, name: &str) -> bool {
        let mut values = self.0.get(name).into_iter().flatten();
        values.any(|value| !value.is_empty() && !value.eq_ignore_ascii_case("false"))
    }

    pub(super) fn set(&mut self, name: &str, value: String) {
        self.0.insert(name.to_owned(), vec![value]);
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(super) fn fields(&self) -> Vec<Field> {
        // `Attempt` counts the application's retries.
        let content = self.0.iter().filter(|(name, _)| *name != "Attempt");
        content.map(|(name, values)| route::field(name, Digest::of(values))).collect()
    }

    pub(super) fn encode(&self) -> String {
        let pairs =
            self.0.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value)));
        form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
    }
}

/// This also keeps out `_method`, which some servers obey in place of the request's own.
fn check_name(name: &str) -> Result<(), Refusal> {
    if let Some(usual) = DECISIVE.iter().find(|own| **own != name && own.eq_ignore_ascii_case(name))
    {
        return Err(malformed(format!("Write `{name}` as `{usual}`.")));
    }
    let is_word = name.len() <= 100
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || ".<>".contains(c));
    if is_word {
        Ok(())
    } else {
        Err(malformed("A parameter's name is not a word such as `MediaUrl`."))
    }
}
