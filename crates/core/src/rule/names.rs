//! What a field's name says about its value.

use super::{
    reference::Referent,
    text::{is_counter_word, is_one_of},
};
use crate::calls::{Field, Role};

#[rustfmt::skip]
const ID_WORDS: &[&str] = &[
    "id", "ids", "identifier", "uid", "uuid", "guid", "ulid", "pk", "no", "nr", "num", "number",
    "ref", "reference", "code", "key", "token",
];
#[rustfmt::skip]
const LABEL_WORDS: &[&str] = &[
    "run", "job", "jid", "batch", "task", "cron", "execution", "invocation", "workflow", "pipeline",
    "request", "req", "correlation", "host", "hostname", "machine", "pod", "container", "dyno",
    "replica", "worker", "node", "instance", "server", "thread", "process", "pid",
    "runner", "executor", "deploy", "deployment", "nonce",
];
/// `run_started_at` and `pod_ip` still label the run and the host.
const LABEL_DETAILS: &[&str] = &["at", "date", "time", "timestamp", "ts", "start", "ip"];
const TRACE_WORDS: &[&str] =
    &["trace", "tracing", "traceparent", "tracestate", "tracecontext", "datadog", "otel"];
/// Matched at a word's end, as in `numretries` and `billingperiod`.
const RETRY_ENDINGS: &[&str] =
    &["retry", "retries", "attempt", "attempts", "redelivery", "redelivered", "executions"];
const PERIOD_ENDINGS: &[&str] = &["period", "month", "cycle", "quarter", "qtr", "week"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// A counter, a trace id, or a copy of the idempotency key.
    Noise,
    /// Of the run, job, request or host, unless the value also stands in the key.
    Label,
    Reference(Referent),
    /// Compared to the letter, even if it looks like a clock reading.
    Id,
    /// Compared without its clock readings and counters.
    Text,
}

impl Class {
    /// A clock reading in such a value is part of an id.
    pub(super) fn is_id(self) -> bool {
        self == Self::Id
            || matches!(self, Self::Reference(referent) if referent != Referent::Period)
    }
}

pub(super) fn is_id_word(word: &str) -> bool {
    is_one_of(ID_WORDS, word)
}

pub(super) fn classify(field: &Field) -> Class {
    match field.role {
        Role::Presentation => Class::Noise,
        Role::Instrument => Class::Id,
        Role::Description => Class::Text,
        Role::Setting if field.name == "source_transaction" => Class::Reference(Referent::Funding),
        Role::Setting => {
            let name = Name::of(&field.name);
            let period = name.is_for_a_period().then_some(Referent::Period);
            name.referent(&field.value).or(period).map_or(Class::Text, Class::Reference)
        }
        Role::Metadata => classify_metadata(&Name::of(&field.name), &field.value),
    }
}

fn classify_metadata(name: &Name, value: &str) -> Class {
    match name.referent(value) {
        _ if name.0.iter().any(|word| word.starts_with("idem")) => Class::Noise,
        Some(referent) => Class::Reference(referent),

        None if name.counts_attempts(value) => Class::Noise,
        None if name.is_for_a_trace(value) => Class::Noise,
        None if name.is_about_retries() || name.is_a_label() => Class::Label,
        None if name.is_for_a_period() => Class::Reference(Referent::Period),
        None if name.is_an_id() => Class::Id,
        None => Class::Text,
    }
}

/// A name's words, in lower case.
pub(super) struct Name(Vec<String>);

impl Name {
    /// `metadata[WCOrderID]` gives `metadata`, `wc`, `order`, `id`.
    pub(super) fn of(name: &str) -> Self {
        let mut spaced = String::with_capacity(name.len() + 4);
        let (mut chars, mut before) = (name.chars().peekable(), ' ');
        while let Some(c) = chars.next() {
            // The `s` of `IDs` starts no word.
            let starts_a_word = chars.peek().is_some_and(|n| n.is_lowercase() && *n != 's');
            if c.is_uppercase() && (!before.is_uppercase() || starts_a_word) {
                spaced.push(' ');
            }
            match c.is_ascii() {
                true => spaced.push(c.to_ascii_lowercase()),
                false => spaced.extend(c.to_lowercase()),
            }
            before = c;
        }
        let split = spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Self(split.flat_map(unglue).map(str::to_owned).collect())
    }

    pub(super) fn has(&self, words: &[&str]) -> bool {
        self.0.iter().any(|word| words.contains(&word.as_str()))
    }

    /// The last word before any such as `id`.
    pub(super) fn head(&self) -> &str {
        let mut words = self.0.iter().rev().map(String::as_str);
        words.find(|word| !is_id_word(word) && *word != "name").unwrap_or_default()
    }

    fn is_an_id(&self) -> bool {
        self.0.last().is_some_and(|word| is_id_word(word))
    }

    fn has_ending(&self, endings: &[&str]) -> bool {
        self.0.iter().any(|word| endings.iter().any(|ending| word.ends_with(ending)))
    }

    fn referent(&self, value: &str) -> Option<Referent> {
        let referent = match self.head() {
            "group" if self.has(&["transfer"]) => Some(Referent::TransferGroup),
            "transfergroup" => Some(Referent::TransferGroup),
            "note" | "memo" if self.has(&["credit"]) => Some(Referent::Return),
            "order" if self.has(&["sort", "display"]) => None,
            "checkout" | "sale" | "bill" | "receipt" if self.is_an_id() => Some(Referent::Sale),
            head => Referent::of_noun(head),
        };
        referent.filter(|_| self.is_an_id() || looks_like_an_id(value))
    }

    /// An attempt's id is a row of the application's, and no count.
    pub(super) fn counts_attempts(&self, value: &str) -> bool {
        self.is_about_retries() && is_count(value) && !self.has(&["id"])
    }

    fn is_about_retries(&self) -> bool {
        self.0.iter().any(|word| is_counter_word(word))
            || self.has_ending(RETRY_ENDINGS)
            || (self.has(&["receive", "dequeue"]) && self.has(&["count"]))
    }

    /// A bank's trace number, a time span and a traveller's baggage are none.
    fn is_for_a_trace(&self, value: &str) -> bool {
        (self.has(TRACE_WORDS) && !self.has(&["number"]))
            || (self.head() == "span" && self.is_an_id())
            || (self.head() == "baggage" && value.contains('='))
    }

    fn is_a_label(&self) -> bool {
        LABEL_WORDS.contains(&self.head())
            || (self.has(LABEL_WORDS) && LABEL_DETAILS.contains(&self.head()))
    }

    /// A card expires in the same month on every bill.
    fn is_for_a_period(&self) -> bool {
        (self.has_ending(PERIOD_ENDINGS) || self.0.iter().any(|word| word.starts_with("period")))
            && !self.has(&["exp", "expiry", "expiration"])
    }
}

fn is_count(value: &str) -> bool {
    let mut numbers = value.split('/').flat_map(|part| part.split("of"));
    is_one_of(&["true", "false", "yes", "no"], value)
        || numbers.all(|number| number.trim().parse::<u8>().is_ok())
}

/// `purchase=credits` names no purchase.
fn looks_like_an_id(value: &str) -> bool {
    value.contains('_')
        || value.chars().any(|c| c.is_ascii_digit())
        || !value.contains(char::is_lowercase)
}

/// `orderid` and `shoporderid` give `order`, `id`.
fn unglue(word: &str) -> impl Iterator<Item = &str> {
    let last = word.as_bytes().last();
    let parts = ID_WORDS.iter().filter(|id| id.as_bytes().last() == last).find_map(|id| {
        let stem = word.strip_suffix(id)?;
        let is_noun = Referent::of_noun(stem).is_some() || LABEL_WORDS.contains(&stem);
        let mut endings = ["order", "invoice", "booking", "request", "trace", "span"].into_iter();
        Some((is_noun.then_some(stem).or_else(|| endings.find(|end| stem.ends_with(end)))?, *id))
    });
    parts.map_or([Some(word), None], |(noun, id)| [Some(noun), Some(id)]).into_iter().flatten()
}
