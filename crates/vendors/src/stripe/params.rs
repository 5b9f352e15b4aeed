//! A request's decoded parameters. What the proxy and Stripe might read differently is refused.

use std::collections::BTreeMap;

use onceward_core::{Code, Currency, Refusal, Request};
use percent_encoding::percent_decode;
use serde_json::Value;

use super::malformed;

const MOST_PARAMETERS: usize = 2_000;
const MOST_DEPTH: usize = 12;
const MOST_NAME_BYTES: usize = 1_000;
/// Stripe's own limit is 12.
const MOST_AMOUNT_DIGITS: usize = 15;

/// Sorted by name. `a[]` is numbered, so that it reads as the SDKs' `a[0]`.
#[derive(Debug, Default)]
pub(super) struct Params {
    pairs: Vec<(String, String)>,
    unindexed: BTreeMap<String, usize>,
}

pub(super) fn root(name: &str) -> &str {
    name.split_once('[').map_or(name, |(root, _)| root)
}

impl Params {
    pub(super) fn of(request: &Request) -> Result<Self, Refusal> {
        let mut params = Self::default();
        params.add_form(request.query().as_bytes())?;
        let content_type =
            request.headers.get("content-type").unwrap_or_default().to_ascii_lowercase();
        let (media_type, charset) = content_type.split_once(';').unwrap_or((&content_type, ""));
        let is_utf8 = ["", "charset=utf-8", "charset=\"utf-8\""].contains(&charset.trim());
        let is_v2 = request.target.starts_with("/v2/");
        let expected = if is_v2 { "application/json" } else { "application/x-www-form-urlencoded" };
        if !request.body.is_empty() && (media_type.trim() != expected || !is_utf8) {
            return Err(malformed(format!("Send this call's body as {expected}, in UTF-8.")));
        }
        if is_v2 && !request.body.is_empty() {
            params.add_json(&request.body)?;
        } else {
            params.add_form(&request.body)?;
        }
        params.pairs.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(params)
    }

    fn add_form(&mut self, form: &[u8]) -> Result<(), Refusal> {
        if form.contains(&b';') {
            return Err(malformed("Some servers read `;` as a separator. Write it as %3B."));
        }
        for pair in form.split(|byte| *byte == b'&').filter(|pair| !pair.is_empty()) {
            let mut halves = pair.splitn(2, |byte| *byte == b'=').map(decode);
            let name = halves.next().transpose()?.unwrap_or_default();
            check_name(&name)?;
            let name = self.numbered(name);
            self.push(name, halves.next().transpose()?.unwrap_or_default())?;
        }
        Ok(())
    }

    fn numbered(&mut self, name: String) -> String {
        if !name.contains("[]") {
            return name;
        }
        let seen = self.unindexed.entry(name.clone()).or_default();
        *seen += 1;
        name.replacen("[]", &format!("[{}]", *seen - 1), 1)
    }

    fn add_json(&mut self, body: &[u8]) -> Result<(), Refusal> {
        match serde_json::from_slice(body) {
            Ok(Value::Object(fields)) => {
                fields.iter().try_for_each(|(name, value)| self.add_value(name.clone(), value, 1))
            }
            Ok(_) => Err(malformed("The body must be a JSON object.")),
            Err(problem) => Err(malformed(format!("The body is not JSON: {problem}."))),
        }
    }

    fn add_value(&mut self, name: String, value: &Value, depth: usize) -> Result<(), Refusal> {
        check_size(&name, depth)?;
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                fields.iter().try_for_each(|(key, inner)| {
                    self.add_value(format!("{name}[{key}]"), inner, depth + 1)
                })
            }
            Value::Array(items) if !items.is_empty() => {
                (0..).zip(items).try_for_each(|(place, inner)| {
                    self.add_value(format!("{name}[{place}]"), inner, depth + 1)
                })
            }
            Value::String(text) => self.push(name, text.clone()),
            other => self.push(name, other.to_string()),
        }
    }

    fn push(&mut self, name: String, value: String) -> Result<(), Refusal> {
        if self.pairs.len() == MOST_PARAMETERS {
            let message = format!("A call may have {MOST_PARAMETERS} parameters. Split this one.");
            return Err(Refusal::new(Code::RequestTooLarge, message));
        }
        self.pairs.push((name, value));
        Ok(())
    }

    /// Stripe does not say which of two values wins.
    pub(super) fn check_each_is_given_once(&self) -> Result<(), Refusal> {
        let is_given = |name: &str| self.get(name).is_some();
        let repeated = self.pairs.windows(2).find_map(|two| match two {
            [(one, _), (next, _)] if one == next => Some(one.as_str()),
            _ => None,
        });
        let mut parents = self
            .iter()
            .flat_map(|(name, _)| name.match_indices('[').filter_map(|(at, _)| name.get(..at)));
        match repeated.or_else(|| parents.find(|parent| is_given(parent))) {
            Some(name) => {
                Err(malformed(format!("`{name}` is given more than once. Give it once.")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// As a value, or as a map or list.
    pub(super) fn has(&self, wanted: &str) -> bool {
        self.iter().any(|(name, _)| root(name) == wanted)
    }

    fn get(&self, wanted: &str) -> Option<&str> {
        let place = self.pairs.binary_search_by(|(name, _)| name.as_str().cmp(wanted)).ok()?;
        self.pairs.get(place).map(|(_, value)| value.as_str())
    }

    fn scalar(&self, name: &str) -> Result<Option<&str>, Refusal> {
        match self.get(name) {
            None if self.has(name) => {
                Err(malformed(format!("`{name}` must be one value, not a list or map.")))
            }
            value => Ok(value),
        }
    }

    /// Some SDKs send a null as an empty value.
    pub(super) fn text(&self, name: &str) -> Result<Option<&str>, Refusal> {
        Ok(self.scalar(name)?.filter(|value| !value.is_empty()))
    }

    pub(super) fn amount(&self, name: &str) -> Result<Option<u64>, Refusal> {
        let parse = |text: &str| {
            // A leading zero makes a number octal in some languages.
            let is_plain = text.len() <= MOST_AMOUNT_DIGITS
                && text.bytes().all(|byte| byte.is_ascii_digit())
                && (text == "0" || !text.starts_with('0'));
            text.parse().ok().filter(|_| is_plain).ok_or_else(|| {
                malformed(format!(
                    "`{name}` must be a whole number of the currency's smallest unit, such as 1999."
                ))
            })
        };
        self.scalar(name)?.map(parse).transpose()
    }

    pub(super) fn currency(&self) -> Result<Option<Currency>, Refusal> {
        let parse = |text: &str| {
            text.parse().map_err(|_| malformed("`currency` must be a code such as usd."))
        };
        self.text("currency")?.map(parse).transpose()
    }

    pub(super) fn flag(&self, name: &str) -> Result<Option<bool>, Refusal> {
        let parse = |text: &str| {
            text.to_ascii_lowercase()
                .parse()
                .map_err(|_| malformed(format!("`{name}` must be true or false.")))
        };
        self.text(name)?.map(parse).transpose()
    }
}

fn decode(raw: &[u8]) -> Result<String, Refusal> {
    let is_escape =
        |rest: &[u8]| rest.get(..2).is_some_and(|two| two.iter().all(u8::is_ascii_hexdigit));
    if !raw.split(|byte| *byte == b'%').skip(1).all(is_escape) {
        return Err(malformed("A `%` is not followed by two hex digits. Write it as %25."));
    }
    let spaced: Vec<u8> = raw.iter().map(|byte| if *byte == b'+' { b' ' } else { *byte }).collect();
    let text = percent_decode(&spaced).decode_utf8();
    text.map(String::from).map_err(|_| malformed("A parameter is not UTF-8. Encode text as UTF-8."))
}

/// A name is a plain word, then any number of `[keys]`.
fn check_name(name: &str) -> Result<(), Refusal> {
    let mut parts = name.split('[');
    let word = parts.next().unwrap_or_default();
    let is_word = word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_key = |part: &str| part.strip_suffix(']').is_some_and(|key| !key.contains(']'));
    check_size(name, name.split('[').count())?;
    if is_word && parts.all(is_key) {
        Ok(())
    } else {
        Err(malformed("A parameter's name is not of the form `name` or `name[key]`."))
    }
}

fn check_size(name: &str, depth: usize) -> Result<(), Refusal> {
    if depth > MOST_DEPTH || name.len() > MOST_NAME_BYTES {
        let message = format!(
            "A parameter may be nested {MOST_DEPTH} deep, with a name of {MOST_NAME_BYTES} bytes."
        );
        return Err(Refusal::new(Code::RequestTooLarge, message));
    }
    Ok(())
}
