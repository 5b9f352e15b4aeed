//! Metadata, and the free-text parameters that an object only repeats.

use serde_json::{Value, json};

use super::{error::Error, params::Params};
use crate::fields::{Fields, Text};

const MAX_KEYS: usize = 50;
const MAX_KEY_CHARACTERS: usize = 40;
const MAX_VALUE_CHARACTERS: usize = 500;

const REPEATED: [&str; 11] = [
    "description",
    "email",
    "name",
    "on_behalf_of",
    "phone",
    "receipt_email",
    "setup_future_usage",
    "statement_descriptor",
    "statement_descriptor_suffix",
    "transfer_data[destination]",
    "transfer_group",
];

#[derive(Clone, Default)]
pub(crate) struct Labels {
    pub(super) metadata: Fields,
    texts: Fields,
}

impl Labels {
    pub(super) fn new(params: &Params) -> Result<Self, Error> {
        Self::default().updated(params)
    }

    /// An empty value removes its field, and an empty `metadata` removes all metadata.
    pub(super) fn updated(&self, params: &Params) -> Result<Self, Error> {
        let invalid = |message: String| Err(Error::invalid(message).param("metadata"));
        let mut metadata = match params.raw("metadata") {
            None => self.metadata.to_map(),
            Some("") => Default::default(),
            Some(_) => {
                return invalid("Invalid object: send metadata as metadata[key]=value.".to_owned());
            }
        };
        for (key, value) in params.children("metadata") {
            if key.chars().count() > MAX_KEY_CHARACTERS || key.contains(['[', ']']) {
                return invalid(format!(
                    "Metadata keys can have up to {MAX_KEY_CHARACTERS} characters, and no square brackets."
                ));
            }
            if value.chars().count() > MAX_VALUE_CHARACTERS {
                return invalid(format!(
                    "Metadata values can have up to {MAX_VALUE_CHARACTERS} characters."
                ));
            }
            metadata.insert(key.to_owned(), value.to_owned());
        }
        metadata.retain(|_, value| !value.is_empty());
        if metadata.len() > MAX_KEYS {
            return invalid(format!("Metadata can have up to {MAX_KEYS} keys."));
        }
        let mut texts = self.texts.to_map();
        texts.extend(
            REPEATED
                .iter()
                .filter_map(|&name| Some((name.to_owned(), params.raw(name)?.to_owned()))),
        );
        texts.retain(|_, value| !value.is_empty());
        Ok(Self { metadata: metadata.into(), texts: texts.into() })
    }

    pub(super) fn text(&self, name: &str) -> Option<Text> {
        self.texts.get(name).map(Text::from)
    }

    pub(super) fn transfer_data(&self) -> Option<Value> {
        self.text("transfer_data[destination]").map(|account| json!({"destination": account}))
    }

    /// An object's JSON: its constant `shape`, filled with these labels and its own `fields`.
    pub(super) fn render(&self, shape: &Value, fields: Value) -> Value {
        let mut object = shape.as_object().cloned().unwrap_or_default();
        for (name, value) in self.texts.to_map() {
            object.entry(name).and_modify(|slot| *slot = value.into());
        }
        object.insert("metadata".to_owned(), json!(self.metadata));
        if let Value::Object(fields) = fields {
            object.extend(fields);
        }
        object.into()
    }
}

/// The constant fields of an object, from `shapes/NAME.json`.
macro_rules! shape {
    ($name:literal) => {{
        static SHAPE: std::sync::LazyLock<serde_json::Value> = std::sync::LazyLock::new(|| {
            serde_json::from_str(include_str!(concat!("shapes/", $name, ".json")))
                .unwrap_or_default()
        });
        &*SHAPE
    }};
}
pub(super) use shape;
