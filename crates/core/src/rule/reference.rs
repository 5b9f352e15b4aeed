//! References: the orders, periods and subscriptions that a request names.

use super::{
    names::is_id_word,
    text::{Shape, Token, tokens},
};
use crate::{Span, Time, text_serde::named_enum};

named_enum!(
    /// What a reference is to. The most particular come first.
    pub(super) Subject {
        Return = "return",
        Order = "order",
        Invoice = "invoice",
        Booking = "booking",
        Cart = "cart",
        Purchase = "purchase",
        TransferGroup = "transfer group",
        Subscription = "subscription",
        Period = "period",
        /// `refund-1` and `refund-2` may be two attempts, so this one never tells requests apart.
        Refund = "refund",
    }
);

const NOUNS: &[(Subject, &[&str])] = &[
    (Subject::Return, &["return", "rma", "creditnote", "cn"]),
    (Subject::Order, &["order", "ord", "so"]),
    (Subject::Invoice, &["invoice", "inv"]),
    (Subject::Booking, &["booking", "reservation", "bk"]),
    (Subject::Cart, &["cart", "basket"]),
    (Subject::Purchase, &["purchase", "po"]),
    (Subject::Subscription, &["subscription", "sub"]),
    (Subject::Refund, &["refund"]),
];
const NO_VALUE: &[&str] = &["0", "null", "none", "nil", "undefined", "unknown", "n-a", "na"];
/// The source of references in the application's idempotency key.
pub(super) const IN_KEY: &str = "";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reference<'a> {
    pub subject: Subject,
    /// The name of the field that carries it, or [`IN_KEY`].
    pub source: &'a str,
    pub value: String,
}

impl Subject {
    pub(super) fn of_noun(word: &str) -> Option<Self> {
        let names = |nouns: &[&str]| nouns.iter().any(|noun| noun.eq_ignore_ascii_case(word));
        NOUNS.iter().find(|(_, nouns)| names(nouns)).map(|(subject, _)| *subject)
    }

    /// `head` is the name's last word before any such as `id`.
    pub(super) fn of_name(words: &[String], head: &str) -> Option<Self> {
        let follows = |first: &str| words.iter().any(|word| word == first);
        match head {
            "group" if follows("transfer") => Some(Self::TransferGroup),
            "note" if follows("credit") => Some(Self::Return),
            "order" if follows("sort") => None,
            _ => Self::of_noun(head),
        }
    }

    pub(super) fn tells_apart(self) -> bool {
        self != Self::Refund
    }

    pub(super) fn is_order(self) -> bool {
        !matches!(self, Self::Subscription | Self::Period)
    }

    pub(super) fn is_return(self) -> bool {
        matches!(self, Self::Return | Self::Refund)
    }
}

impl Reference<'_> {
    pub(super) fn names_the_same_as(&self, other: &Self) -> bool {
        // A day lies in its month.
        let is_within = |inner: &str, outer: &str| inner.starts_with(outer);
        let overlaps = is_within(&self.value, &other.value) || is_within(&other.value, &self.value);
        self.subject == other.subject
            && (self.value == other.value || (self.subject == Subject::Period && overlaps))
    }
}

/// The value of a field that is named for `subject`, in the spelling that a sentence would give.
pub(super) fn field_value(subject: Subject, value: &str, arrived_at: Time) -> Option<String> {
    let tokens = tokens(value);
    let value = if subject == Subject::Period {
        let is_year = value.len() == 4 && value.starts_with("20") && value.parse::<u16>().is_ok();
        let periods: Vec<String> = tokens.iter().filter_map(|t| period(t, arrived_at)).collect();
        if is_year { value.to_owned() } else { periods.join("/") }
    } else {
        let mut parts: Vec<&str> = tokens.iter().map(|token| token.text).collect();
        if let Some(first) = parts.first_mut()
            && let Some((_, rest)) = noun_of(first).filter(|(own, _)| *own == subject)
        {
            *first = rest;
        }
        parts.retain(|part| !part.is_empty());
        parts.join("-")
    };
    let is_blank = value.is_empty() || NO_VALUE.iter().any(|no| no.eq_ignore_ascii_case(&value));
    (!is_blank).then_some(value)
}

/// A date, or a time on the hour that is not the request's own.
fn period(token: &Token<'_>, arrived_at: Time) -> Option<String> {
    match &token.shape {
        Shape::Period(period) => Some(period.clone()),
        Shape::Clock(clock)
            if clock.reads.0 % Span::hours(1).0 == 0 && !clock.is_near(arrived_at) =>
        {
            Some(clock.reads.to_string())
        }
        _ => None,
    }
}

/// References in running text: `order-1001`, `Invoice #INV-7`, `sub_1`. Only a key names periods.
pub(super) fn in_text<'a>(
    tokens: &[Token<'_>],
    source: &'a str,
    arrived_at: Time,
) -> Vec<Reference<'a>> {
    let mut found = Vec::new();
    let mut rest = tokens;
    while let Some((token, after)) = rest.split_first() {
        let named = noun_of(token.text).and_then(|(subject, glued)| match glued {
            "" => {
                value_after(token, subject, after, source == IN_KEY).map(|value| (subject, value))
            }
            digits => Some((subject, digits.to_owned())),
        });
        let dated = period(token, arrived_at).filter(|_| source == IN_KEY);
        let both = named.into_iter().chain(dated.map(|value| (Subject::Period, value)));
        found.extend(both.map(|(subject, value)| Reference { subject, source, value }));
        rest = after;
    }
    found
}

/// Reads `order`, `orderId` and `INV0042`. The second part is the number, if it is glued on.
fn noun_of(word: &str) -> Option<(Subject, &str)> {
    let (letters, digits) =
        word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
    let noun = letters.strip_suffix("Id").or(letters.strip_suffix("No")).unwrap_or(letters);
    Subject::of_noun(noun).zip(digits.bytes().all(|byte| byte.is_ascii_digit()).then_some(digits))
}

fn value_after(
    noun: &Token<'_>,
    subject: Subject,
    after: &[Token<'_>],
    in_key: bool,
) -> Option<String> {
    let has_digit = |token: &Token<'_>| token.text.contains(|c: char| c.is_ascii_digit());
    let is_tight = |token: &Token<'_>| matches!(token.lead, "-" | "_" | "/" | ".");
    let is_filler =
        |t: &&Token<'_>| is_id_word(t.text) || Subject::of_noun(t.text) == Some(subject);
    let rest = after.get(after.iter().take_while(is_filler).count()..)?;
    let (first, second) = (rest.first()?, rest.get(1));
    // A short prefix belongs to the id, as in `WEB-1001`; but `cus_1` is a customer.
    let is_prefix = first.text.len() <= 3 && !has_digit(first) && first.text != "cus";
    let number_at = usize::from(is_prefix && second.is_some_and(|t| is_tight(t) && has_digit(t)));
    let number = rest.get(number_at)?;
    // A UUID or a clock reading in a key may be new on each attempt.
    let is_stable = |token: &Token<'_>| match token.shape {
        Shape::Word | Shape::Period(_) => true,
        Shape::Uuid | Shape::Clock(_) => !in_key,
        Shape::Counter => false,
    };
    let is_subscription_id = noun.text == "sub" && first.lead == "_";
    let is_quantity =
        second.is_some_and(|t| t.lead == " " && t.text.ends_with('s')) && first.lead == " ";
    let is_plain_english = noun.text.len() == 2 && first.lead == " ";
    if !is_stable(number)
        || !(has_digit(number) || is_subscription_id)
        || is_quantity
        || is_plain_english
    {
        return None;
    }
    // In a key, what follows the number may be a counter or a nonce, unless the number is a year.
    let is_dated = matches!(number.shape, Shape::Period(_))
        || (number.text.len() == 4 && number.text.starts_with("202"));
    let continues = |token: &&Token<'_>| {
        let is_serial = is_dated && token.text.bytes().all(|byte| byte.is_ascii_digit());
        is_tight(token) && is_stable(token) && (!in_key || is_serial)
    };
    let (start, tail) = rest.split_at_checked(number_at + 1)?;
    let parts = start.iter().chain(tail.iter().take_while(continues));
    Some(parts.map(|token| token.text).collect::<Vec<_>>().join("-"))
}
