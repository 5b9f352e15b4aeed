//! A successful answer. It points at versions of objects and becomes JSON only when it is sent,
//! so saving it under an idempotency key costs a few words rather than a few kilobytes.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{error::Error, row::Row};
use crate::fields::Text;

pub(crate) type Outcome = Result<Body, Error>;

#[derive(Clone)]
pub(crate) enum Body {
    Object { row: Arc<dyn Row>, expanded: Vec<(String, Body)> },
    List { url: Text, items: Vec<Body>, has_more: bool },
    Json(Value),
}

impl Body {
    pub(super) fn of(row: Arc<impl Row + 'static>) -> Self {
        Self::Object { row, expanded: Vec::new() }
    }

    pub(super) fn object_id(&self) -> Option<&Text> {
        match self {
            Self::Object { row, .. } => Some(row.id()),
            Self::List { .. } | Self::Json(_) => None,
        }
    }

    pub(super) fn render(&self) -> Value {
        match self {
            Self::Object { row, expanded } => {
                let mut object = row.render();
                if let Some(fields) = object.as_object_mut() {
                    fields
                        .extend(expanded.iter().map(|(name, body)| (name.clone(), body.render())));
                }
                object
            }
            Self::List { url, items, has_more } => {
                let data: Vec<Value> = items.iter().map(Self::render).collect();
                json!({"object": "list", "data": data, "has_more": has_more, "url": url})
            }
            Self::Json(value) => value.clone(),
        }
    }
}
