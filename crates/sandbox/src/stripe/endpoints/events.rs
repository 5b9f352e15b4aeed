//! Events: how a caller finds out what a request with a lost answer did.

use crate::stripe::{body::Outcome, call::Call, error::Error, params::Params};

const MAX_TYPES: usize = 20;

pub(crate) fn list(call: &mut Call) -> Outcome {
    let pattern = call.params.get("type");
    let names: Vec<&str> = call.params.children("types").map(|(_, name)| name).collect();
    if pattern.is_some() && !names.is_empty() {
        return Err(Error::invalid("Give only one of type and types.").code("parameters_exclusive"));
    }
    if names.len() > MAX_TYPES {
        return Err(Error::invalid(format!("Give at most {MAX_TYPES} types.")).param("types"));
    }
    let wanted = |kind: &str| {
        pattern.map_or(names.is_empty() || names.contains(&kind), |pattern| matches(pattern, kind))
    };
    let events = &call.books.events;
    let types = events.tags().filter(|(name, kind)| *name == "type" && wanted(kind));
    events.list(call.path, call.params, &[types.cloned().collect()])
}

/// The same list, without the events after this time.
pub(crate) fn until(params: Params, latest: i64) -> Params {
    match params.integer("created[lte]") {
        Ok(asked) => params.with("created[lte]", asked.unwrap_or(latest).min(latest)),
        Err(_) => params,
    }
}

/// `*` stands for any run of characters.
fn matches(pattern: &str, kind: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == kind };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = kind.strip_prefix(prefix).and_then(|kind| kind.strip_suffix(suffix));
    between.is_some_and(|between| {
        middle.split('*').try_fold(between, |left, part| Some(left.split_once(part)?.1)).is_some()
    })
}
