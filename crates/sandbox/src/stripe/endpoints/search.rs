//! Searching customers: exact matches, joined by `AND`, and negated by `-`. All are on one page.

use serde_json::{Value, json};

use crate::stripe::{
    body::{Body, Outcome},
    call::Call,
    error::Error,
    row::Row,
};

struct Clause {
    is_negated: bool,
    pointer: String,
    value: String,
}

impl Clause {
    fn parse(text: &str) -> Option<Self> {
        let unquoted = |text: &str| {
            let quote = text.chars().next().filter(|first| ['"', '\''].contains(first))?;
            let inner = text.strip_prefix(quote)?.strip_suffix(quote)?;
            Some(inner.replace(&format!("\\{quote}"), &quote.to_string()))
        };
        let positive = text.trim().trim_start_matches('-');
        let (pointer, value) = match positive.strip_prefix("metadata[") {
            Some(rest) => {
                let (key, value) = rest.split_once("]:")?;
                (
                    format!("/metadata/{}", unquoted(key)?.replace('~', "~0").replace('/', "~1")),
                    value,
                )
            }
            None => {
                let (field, value) = positive.split_once(':')?;
                ["email", "name", "phone"].contains(&field).then(|| (format!("/{field}"), value))?
            }
        };
        Some(Self { is_negated: positive != text.trim(), pointer, value: unquoted(value)? })
    }

    fn holds_for(&self, object: &Value) -> bool {
        let found = object.pointer(&self.pointer).and_then(Value::as_str);
        found.is_some_and(|found| found.eq_ignore_ascii_case(&self.value)) != self.is_negated
    }
}

pub(crate) fn customers(call: &mut Call) -> Outcome {
    let query = call.params.required("query")?;
    let clauses = query.split(" AND ").map(Clause::parse).collect::<Option<Vec<_>>>();
    let clauses = clauses.filter(|_| !query.contains(" OR ")).ok_or_else(|| {
        let message = r#"The sandbox searches only by email:"…", name, phone and metadata["key"]:"…", joined by AND."#;
        Error::invalid(message).param("query")
    })?;
    let limit = call.params.amount("limit")?.and_then(|limit| usize::try_from(limit).ok());
    let all = call.books.customers.all().map(|customer| customer.render());
    let found = all.filter(|customer| clauses.iter().all(|clause| clause.holds_for(customer)));
    let data: Vec<Value> = found.take(limit.unwrap_or(usize::MAX)).collect();
    Ok(Body::Json(
        json!({"object": "search_result", "data": data, "has_more": false, "next_page": null, "url": call.path}),
    ))
}
