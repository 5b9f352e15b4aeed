//! Reads e-mails in bounded memory, keeping their addresses and a digest of each field.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    io::{ErrorKind, Read},
};

use onceward_core::{Code, Digest, Refusal};
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::{address, tap::Tap};
use crate::form::malformed;

const MOST_TEXT_BYTES: usize = 16 << 20;
const MOST_FIELD_BYTES: usize = 1 << 20;
const MOST_FIELDS: usize = 50;
const MOST_RECIPIENTS: usize = 150;
const MOST_IN_BATCH: usize = 100;
/// The proxy's decisions rest on these, so Resend must not find another spelling of one.
const DECISIVE: &[&str] = &["from", "to", "cc", "bcc", "headers", "send"];
const ADDRESSING_HEADERS: &[&str] = &["from", "sender", "to", "cc", "bcc"];

#[derive(Default)]
pub(super) struct Outline {
    /// Absent where a template supplies it.
    pub(super) sender: Option<String>,
    pub(super) recipients: Vec<String>,
    /// A broadcast that is to go out at once.
    pub(super) says_send: bool,
    /// Without those that are null.
    pub(super) fields: BTreeMap<String, Digest>,
}

/// One outline, or one for each e-mail of a batch.
pub(super) fn read(body: &mut dyn Read, is_batch: bool) -> Result<Vec<Outline>, Refusal> {
    let tap = Tap::new(body);
    let mut parser = serde_json::Deserializer::from_reader(&tap);
    let read = if is_batch {
        parser.deserialize_seq(Batch(&tap))
    } else {
        Email(&tap).deserialize(&mut parser).map(|one| vec![one])
    };
    read.and_then(|all| parser.end().map(|()| all)).map_err(|error| match error.io_error_kind() {
        Some(ErrorKind::FileTooLarge) => Refusal::new(
            Code::RequestTooLarge,
            "`html` and `text` may have 16 MiB each, and any other field but `attachments` 1 MiB.",
        ),
        _ => malformed(format!("The body was not understood: {:.300}.", error.to_string())),
    })
}

impl Outline {
    pub(super) fn digest(&self) -> Digest {
        Digest::of(self.fields.iter().flat_map(|(name, own)| [name.as_bytes(), own.0.as_slice()]))
    }

    fn note(&mut self, name: &str, value: &Value) -> Result<(), String> {
        let unclear = || {
            format!("each string in `{name}` must be one address, as `Name <a@b.com>` or `a@b.com`")
        };
        match name {
            "from" => match address::all(value).ok_or_else(unclear)?.as_slice() {
                [_, _, ..] => return Err("`from` must be one address".to_owned()),
                sender => self.sender = sender.first().cloned(),
            },
            "to" | "cc" | "bcc" => self.recipients.extend(address::all(value).ok_or_else(unclear)?),
            "send" => self.says_send = !matches!(value, Value::Null | Value::Bool(false)),
            "headers" if !are_plain_headers(value) => {
                return Err("`headers` must be an object of single lines that names no sender or \
                            recipient; use `from`, `to`, `cc` and `bcc` for those"
                    .to_owned());
            }
            _ => {}
        }
        if self.recipients.len() > MOST_RECIPIENTS {
            return Err(format!("an e-mail may have {MOST_RECIPIENTS} recipients"));
        }
        Ok(())
    }
}

fn are_plain_headers(headers: &Value) -> bool {
    let is_plain = |(name, value): (&String, &Value)| {
        let name = name.to_ascii_lowercase();
        name.chars().all(|c| c.is_ascii_graphic() && c != ':')
            && !ADDRESSING_HEADERS.contains(&name.strip_prefix("resent-").unwrap_or(&name))
            && value
                .as_str()
                .map_or(!value.is_array() && !value.is_object(), |own| !own.contains(['\r', '\n']))
    };
    match headers {
        Value::Object(headers) => headers.iter().all(is_plain),
        // PHP writes an empty map as a list.
        Value::Array(items) => items.is_empty(),
        other => other.is_null(),
    }
}

struct Email<'a, 'body>(&'a Tap<'body>);

impl<'de> DeserializeSeed<'de> for Email<'_, '_> {
    type Value = Outline;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Outline, D::Error> {
        parser.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Email<'_, '_> {
    type Value = Outline;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Outline, A::Error> {
        let (Self(tap), mut outline, mut seen) = (self, Outline::default(), BTreeSet::new());
        while let Some(name) = map.next_key::<String>()? {
            let folded = name.trim().to_uppercase().to_lowercase();
            if folded != name && DECISIVE.contains(&folded.as_str()) {
                return Err(Error::custom(format!("write `{name}` as `{folded}`")));
            } else if !seen.insert(folded) {
                return Err(Error::custom(format!("`{name}` is given more than once")));
            } else if seen.len() > MOST_FIELDS {
                return Err(Error::custom(format!("an e-mail may have {MOST_FIELDS} fields")));
            }
            let digest = match name.as_str() {
                "attachments" => Some(tap.digest(|| map.next_value::<IgnoredAny>().map(drop))?),
                "html" | "text" => {
                    let text: Option<String> = tap.within(MOST_TEXT_BYTES, || map.next_value())?;
                    text.map(|text| Digest::of([text]))
                }
                _ => {
                    let value: Value = tap.within(MOST_FIELD_BYTES, || map.next_value())?;
                    outline.note(&name, &value).map_err(Error::custom)?;
                    (!value.is_null()).then(|| digest_of(value))
                }
            };
            outline.fields.extend(digest.map(|digest| (name, digest)));
        }
        Ok(outline)
    }
}

/// A list of one is the same as that one, and the order of an object's names does not matter.
fn digest_of(mut value: Value) -> Digest {
    value.sort_all_objects();
    match value.as_array().map(Vec::as_slice) {
        Some([only]) => Digest::of([only.to_string()]),
        _ => Digest::of([value.to_string()]),
    }
}

struct Batch<'a, 'body>(&'a Tap<'body>);

impl<'de> Visitor<'de> for Batch<'_, '_> {
    type Value = Vec<Outline>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of e-mails")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut emails: A) -> Result<Vec<Outline>, A::Error> {
        let mut all = Vec::new();
        while let Some(outline) = emails.next_element_seed(Email(self.0))? {
            if all.len() == MOST_IN_BATCH {
                return Err(Error::custom(format!("a batch may have {MOST_IN_BATCH} e-mails")));
            }
            all.push(outline);
        }
        Ok(all)
    }
}
