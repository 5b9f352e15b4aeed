//! A successful answer. It points at versions of objects and becomes JSON only when it is sent,
//! so saving it under an idempotency key costs a few words rather than a few kilobytes.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{books::Books, error::Error, table::Row};
use crate::Text;

pub(super) type Outcome = Result<Body, Error>;

#[derive(Clone)]
pub(super) enum Body {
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

    /// Follows a path such as `data.latest_charge.customer`. An id of no stored object stays an id.
    pub(super) fn expand(&mut self, path: &[&str], books: &Books) {
        let Some((&field, rest)) = path.split_first() else { return };
        match self {
            Self::Object { row, expanded } => {
                if !expanded.iter().any(|(name, _)| name == field) {
                    expanded
                        .extend(books.linked(&**row, field).map(|body| (field.to_owned(), body)));
                }
                if let Some((_, body)) = expanded.iter_mut().find(|(name, _)| name == field) {
                    body.expand(rest, books);
                }
            }
            Self::List { items, .. } if field == "data" => {
                items.iter_mut().for_each(|item| item.expand(rest, books));
            }
            Self::List { .. } | Self::Json(_) => {}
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
