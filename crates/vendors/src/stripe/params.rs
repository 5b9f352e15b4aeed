//! A request's decoded parameters. What the proxy and Stripe might read differently is refused.

use std::collections::{BTreeMap, BTreeSet};

use onceward_core::{Code, Currency, Refusal, Request};
use serde_json::Value;

use crate::form::{self, malformed};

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
        let is_v2 = request.target.starts_with("/v2/");
        form::check_media_type(request, if is_v2 { form::JSON } else { form::FORM })?;
        if is_v2 && !request.body.is_empty() {
            params.add_json(&request.body)?;
        } else {
            params.add_form(&request.body)?;
        }
        params.pairs.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(params)
    }

    /// Of an upload, whose values are not read.
    pub(super) fn named(names: Vec<String>) -> Result<Self, Refusal> {
        let mut params = Self::default();
        for name in names {
            check_name(&name)?;
            params.push(name, String::new())?;
        }
        params.pairs.sort();
        Ok(params)
    }

    fn add_form(&mut self, form: &[u8]) -> Result<(), Refusal> {
        for pair in form::pairs(form) {
            let (name, value) = pair?;
            check_name(&name)?;
            let name = self.numbered(name);
            self.push(name, value)?;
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
            // The parser keeps the last of two equal keys, and Stripe might keep the first.
            Ok(parsed) if quotes(Value::to_string(&parsed).as_bytes()) != quotes(body) => {
                Err(malformed("A JSON key is given more than once. Give it once."))
            }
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
            Value::Null => self.push(name, String::new()),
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
        self.check_lists_are_even()?;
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

    /// In `a[][x]=1&a[][x]=2&a[][y]=3`, only their order says which entry has the `y`.
    fn check_lists_are_even(&self) -> Result<(), Refusal> {
        let mut lengths = BTreeMap::new();
        for (name, length) in &self.unindexed {
            let list = name.split("[]").next().unwrap_or_default();
            if lengths.insert(list, length).is_some_and(|other| other != length) {
                return Err(malformed(format!("Number the entries of `{list}`, as in {list}[0].")));
            }
        }
        Ok(())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// As a value, or as a map or list.
    pub(super) fn has(&self, wanted: &str) -> bool {
        self.iter().any(|(name, _)| root(name) == wanted)
    }

    /// The parameters within a map or list, by what follows its name.
    pub(super) fn under(&self, parent: &str) -> impl Iterator<Item = (&str, &str)> + use<'_> {
        let start = format!("{parent}[");
        let first = self.pairs.partition_point(|(name, _)| *name < start);
        let from_first = self.pairs.get(first..).unwrap_or_default().iter();
        from_first.map_while(move |(name, value)| {
            Some((
                name.get(start.len() - 1..).filter(|_| name.starts_with(&start))?,
                value.as_str(),
            ))
        })
    }

    /// The name of each entry of a list, such as `items[0]`.
    pub(super) fn entries(&self, list: &str) -> BTreeSet<String> {
        let places = self.under(list).filter_map(|(rest, _)| rest.split_inclusive(']').next());
        places.map(|place| format!("{list}{place}")).collect()
    }

    fn get(&self, wanted: &str) -> Option<&str> {
        let place = self.pairs.binary_search_by(|(name, _)| name.as_str().cmp(wanted)).ok()?;
        self.pairs.get(place).map(|(_, value)| value.as_str())
    }

    fn scalar(&self, name: &str) -> Result<Option<&str>, Refusal> {
        match self.get(name) {
            None if self.under(name).next().is_some() => {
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
        self.scalar(name)?.map(|text| whole(text).ok_or_else(|| not_an_amount(name))).transpose()
    }

    /// An amount that is a credit if it is below zero.
    pub(super) fn signed(&self, name: &str) -> Result<Option<i64>, Refusal> {
        let parse = |text: &str| {
            let is_plain = whole(text.strip_prefix('-').unwrap_or(text)).is_some();
            text.parse().ok().filter(|_| is_plain).ok_or_else(|| not_an_amount(name))
        };
        self.text(name)?.map(parse).transpose()
    }

    pub(super) fn currency(&self, name: &str) -> Result<Option<Currency>, Refusal> {
        let parse = |text: &str| {
            text.parse().map_err(|_| malformed(format!("`{name}` must be a code such as usd.")))
        };
        self.text(name)?.map(parse).transpose()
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

/// A leading zero makes a number octal in some languages.
pub(super) fn whole(text: &str) -> Option<u64> {
    let is_plain = text.len() <= MOST_AMOUNT_DIGITS
        && text.bytes().all(|byte| byte.is_ascii_digit())
        && (text == "0" || !text.starts_with('0'));
    text.parse().ok().filter(|_| is_plain)
}

fn not_an_amount(name: &str) -> Refusal {
    malformed(format!(
        "`{name}` must be a whole number of the currency's smallest unit, such as 1999."
    ))
}

/// Twice the number of strings in a JSON text.
fn quotes(json: &[u8]) -> usize {
    let mut is_escaped = false;
    let is_quote = |byte: &&u8| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && **byte == b'\\';
        !was_escaped && **byte == b'"'
    };
    json.iter().filter(is_quote).count()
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
