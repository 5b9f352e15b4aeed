//! Twilio's two kinds of list: `api` links by path, and the product hosts by whole URL.

use http::StatusCode;
use serde_json::{Value, json};

use crate::{form::Form, messaging::Reply};

pub(super) struct Page<'a> {
    form: &'a Form,
    number: usize,
    size: usize,
    items: Vec<Value>,
    has_next: bool,
}

impl<'a> Page<'a> {
    pub(super) fn of(all: impl Iterator<Item = Value>, form: &'a Form) -> Self {
        let read = |name| form.get(name).and_then(|text| text.parse::<usize>().ok());
        let size = read("PageSize").unwrap_or(50).clamp(1, 1000);
        let number = read("Page").unwrap_or(0).min(1_000_000);
        let mut rest = all.skip(number * size);
        let items = rest.by_ref().take(size).collect();
        Self { form, number, size, items, has_next: rest.next().is_some() }
    }

    fn link(&self, base: &str, number: usize) -> String {
        let filters = ["To", "From"].map(|name| Some(name).zip(self.form.get(name)));
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(filters.into_iter().flatten())
            .append_pair("PageSize", &self.size.to_string())
            .append_pair("Page", &number.to_string())
            .finish();
        format!("{base}?{query}")
    }

    pub(super) fn relative(&self, key: &str, path: &str) -> Reply {
        let start = self.number * self.size;
        let page = json!({
            key: self.items,
            "page": self.number,
            "page_size": self.size,
            "start": start,
            "end": start + self.items.len().saturating_sub(1),
            "uri": self.link(path, self.number),
            "first_page_uri": self.link(path, 0),
            "previous_page_uri": self.number.checked_sub(1).map(|number| self.link(path, number)),
            "next_page_uri": self.has_next.then(|| self.link(path, self.number + 1)),
        });
        Reply::executed(StatusCode::OK, page)
    }

    pub(super) fn absolute(&self, key: &str, url: &str) -> Reply {
        let meta = json!({
            "key": key,
            "page": self.number,
            "page_size": self.size,
            "url": self.link(url, self.number),
            "first_page_url": self.link(url, 0),
            "previous_page_url": self.number.checked_sub(1).map(|number| self.link(url, number)),
            "next_page_url": self.has_next.then(|| self.link(url, self.number + 1)),
        });
        Reply::executed(StatusCode::OK, json!({key: self.items, "meta": meta}))
    }
}
