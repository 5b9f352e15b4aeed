//! What a field's name says about its value.

use super::{reference::Subject, text};
use crate::{Field, Role};

const ID_WORDS: &[&str] =
    &["id", "ids", "no", "nr", "num", "number", "ref", "reference", "code", "key", "uuid", "guid"];
const LABEL_WORDS: &[&str] = &[
    "run",
    "job",
    "batch",
    "task",
    "execution",
    "invocation",
    "workflow",
    "request",
    "req",
    "correlation",
    "host",
    "hostname",
    "pod",
    "container",
    "worker",
    "node",
    "instance",
    "server",
    "thread",
    "process",
    "pid",
];
const TRACE_WORDS: &[&str] =
    &["trace", "traceid", "traceparent", "tracestate", "span", "spanid", "baggage"];
const PERIOD_WORDS: &[&str] = &["period", "month", "cycle", "quarter", "week"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// A counter, or a copy of the idempotency key.
    Noise,
    /// Noise, unless the value also stands in the key.
    Trace,
    /// Of the run, job, request or host, unless the value also stands in the key.
    Label,
    Reference(Subject),
    /// Compared to the letter, even if it looks like a clock reading.
    Id,
    /// Compared without its clock readings and counters.
    Text,
}

pub(super) fn is_id_word(word: &str) -> bool {
    ID_WORDS.iter().any(|id| id.eq_ignore_ascii_case(word))
}

pub(super) fn classify(field: &Field) -> Class {
    let words = words(&field.name);
    let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    let is_id = words.last().is_some_and(|word| is_id_word(word));
    let head =
        words.iter().rev().map(String::as_str).find(|word| !is_id_word(word) && *word != "name");
    let subject = Subject::of_name(&words, head.unwrap_or_default());
    let is_about_retries = words.iter().any(|word| text::is_counter_word(word));
    match (field.role, subject) {
        (Role::Presentation, _) => Class::Noise,
        (Role::Instrument, _) => Class::Id,
        (Role::Description, _) => Class::Text,
        (Role::Metadata, _) if has(&["idempotency", "idempotent", "idempotencykey"]) => {
            Class::Noise
        }
        (Role::Metadata, _) if is_about_retries && is_count(&field.value) => Class::Noise,
        (_, Some(subject)) if is_id || looks_like_an_id(&field.value) => Class::Reference(subject),
        (Role::Setting, _) => Class::Text,
        (Role::Metadata, _) if has(PERIOD_WORDS) => Class::Reference(Subject::Period),
        (Role::Metadata, _) if head.is_some_and(|word| TRACE_WORDS.contains(&word)) => Class::Trace,
        (Role::Metadata, _) if is_about_retries => Class::Label,
        (Role::Metadata, _) if head.is_some_and(|word| LABEL_WORDS.contains(&word)) => Class::Label,
        (Role::Metadata, _) if is_id => Class::Id,
        (Role::Metadata, _) => Class::Text,
    }
}

fn is_count(value: &str) -> bool {
    let is_flag =
        ["true", "false", "yes", "no"].iter().any(|flag| flag.eq_ignore_ascii_case(value));
    is_flag || value.split('/').all(|number| number.trim().parse::<u8>().is_ok())
}

/// `purchase=credits` names no purchase.
fn looks_like_an_id(value: &str) -> bool {
    value.contains('_')
        || value.chars().any(|c| c.is_ascii_digit())
        || !value.contains(char::is_lowercase)
}

/// `metadata[shopOrderID]` gives `metadata`, `shop`, `order`, `id`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut after_lower = false;
    for c in name.chars() {
        if c.is_uppercase() && after_lower {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase();
        spaced.extend(c.to_lowercase());
    }
    let split = spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    split.flat_map(unglue).map(str::to_owned).collect()
}

/// `orderid` gives `order`, `id`.
fn unglue(word: &str) -> impl Iterator<Item = &str> {
    let is_noun = |noun: &&str| Subject::of_noun(noun).is_some() || LABEL_WORDS.contains(noun);
    let parts = ID_WORDS.iter().find_map(|id| Some((word.strip_suffix(id).filter(is_noun)?, *id)));
    parts.map_or([Some(word), None], |(noun, id)| [Some(noun), Some(id)]).into_iter().flatten()
}
