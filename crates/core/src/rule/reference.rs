//! References: the orders, periods and subscriptions that a request names.

use super::{
    names::{Name, is_id_word},
    text::{Shape, Token, is_one_of, split_number, tokens},
};
use crate::values::{Span, Time, named_enum};

named_enum!(
    /// What a reference is to. The most particular come first.
    pub(super) Referent {
        Return = "return",
        Order = "order",
        Invoice = "invoice",
        Booking = "booking",
        Cart = "cart",
        Purchase = "purchase",
        TransferGroup = "transfer group",
        Funding = "source transaction",
        Subscription = "subscription",
        Period = "period",
        /// `refund-1` and `refund-2` may be two attempts, so this one never tells requests apart.
        Refund = "refund",
        /// Nor does this: a checkout's id, or an order's UUID in a key, may be new on each attempt.
        Sale = "sale",
    }
);

const NOUNS: &[(Referent, &[&str])] = &[
    (Referent::Return, &["return", "rma", "creditnote", "cn"]),
    (Referent::Order, &["order", "ord", "so"]),
    (Referent::Invoice, &["invoice", "inv"]),
    (Referent::Booking, &["booking", "reservation", "bk"]),
    (Referent::Cart, &["cart", "basket"]),
    (Referent::Purchase, &["purchase", "po"]),
    (Referent::Subscription, &["subscription", "sub"]),
    (Referent::Refund, &["refund"]),
];
const NO_VALUE: &[&str] = &["0", "null", "none", "nil", "undefined", "unknown", "n-a", "na"];
/// A number that may be a date counts as one only this close to the present.
const YEARS_AROUND: Span = Span::days(4 * 365);
/// The source of references in the application's idempotency key.
pub(super) const IN_KEY: &str = "";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reference<'a> {
    pub referent: Referent,
    /// The name of the field that carries it, or [`IN_KEY`].
    pub source: &'a str,
    pub value: String,
}

impl Referent {
    pub(super) fn of_noun(word: &str) -> Option<Self> {
        NOUNS.iter().find(|(_, nouns)| is_one_of(nouns, word)).map(|(referent, _)| *referent)
    }

    pub(super) fn tells_apart(self) -> bool {
        !matches!(self, Self::Refund | Self::Sale)
    }

    pub(super) fn is_order(self) -> bool {
        !matches!(self, Self::Funding | Self::Subscription | Self::Period)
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
        self.referent == other.referent
            && (self.value == other.value || (self.referent == Referent::Period && overlaps))
    }
}

/// The value of a field that is named for `referent`, in the spelling that a sentence would give.
pub(super) fn field_value(referent: Referent, value: &str, arrived_at: Time) -> Option<String> {
    let tokens = tokens(value);
    let value = if referent == Referent::Period {
        let is_year = value.len() == 4 && value.starts_with("20") && value.parse::<u16>().is_ok();
        let periods: Vec<String> = tokens.iter().filter_map(|t| period(t, arrived_at)).collect();
        if is_year { value.to_owned() } else { periods.join("/") }
    } else {
        let uncounted = tokens.iter().filter(|token| token.shape != Shape::Counter);
        let mut parts: Vec<&str> = uncounted.map(|token| token.text).collect();
        if let Some(first) = parts.first_mut()
            && let Some((_, rest)) = noun_of(first).filter(|(own, _)| *own == referent)
        {
            *first = rest;
        }
        parts.retain(|part| !part.is_empty());
        parts.join("-")
    };
    let is_blank = value.is_empty() || is_one_of(NO_VALUE, &value);
    (!is_blank).then_some(value)
}

/// A date, a midnight, or a time on the hour that is not the request's own.
fn period(token: &Token<'_>, arrived_at: Time) -> Option<String> {
    match &token.shape {
        Shape::Period(period) if is_surely_a_date(token) => Some(period.clone()),
        Shape::Period(period) => {
            let years = [-YEARS_AROUND.0, YEARS_AROUND.0].map(|span| arrived_at + Span(span));
            let [from, until] = years.map(|time| time.to_string());
            (from..until).contains(period).then(|| period.clone())
        }
        Shape::Clock(clock) if clock.reads.0 % Span::days(1).0 == 0 => {
            clock.reads.to_string().split('T').next().map(str::to_owned)
        }
        Shape::Clock(clock) if clock.reads.0 % Span::hours(1).0 == 0 => {
            (!clock.is_near(arrived_at)).then(|| clock.reads.to_string())
        }
        Shape::Clock(_) | Shape::Word | Shape::Uuid | Shape::Counter => None,
    }
}

/// `204511`, `2045-1` and `2045:11` may as well be an id, with or without a counter.
pub(super) fn is_surely_a_date(token: &Token<'_>) -> bool {
    matches!(token.shape, Shape::Period(_))
        && (token.text.len() > 6 || token.text.contains(char::is_alphabetic))
        && !is_number(token)
        && !token.text.contains(':')
}

fn is_number(token: &Token<'_>) -> bool {
    token.text.bytes().all(|byte| byte.is_ascii_digit())
}

/// References in running text: `order-1001`, `Invoice #INV-7`, `sub_1`. Only a key names periods.
pub(super) fn in_text<'a>(
    tokens: &[Token<'_>],
    source: &'a str,
    arrived_at: Time,
) -> Vec<Reference<'a>> {
    let (mut found, in_key) = (Vec::new(), source == IN_KEY);
    let mut rest = tokens;
    while let Some((token, after)) = rest.split_first() {
        let named = noun_of(token.text).and_then(|(referent, glued)| {
            let after = without_fillers(referent, after);
            match after.first() {
                _ if !glued.is_empty() => Some((referent, glued.to_owned())),
                Some(id) if in_key && id.shape == Shape::Uuid => {
                    names_an_order(token).then(|| (Referent::Sale, id.text.to_owned()))
                }
                _ => Some((referent, value_after(token, after, in_key.then_some(arrived_at))?)),
            }
        });
        let dated = period(token, arrived_at).filter(|_| in_key);
        let both = named.into_iter().chain(dated.map(|value| (Referent::Period, value)));
        found.extend(both.map(|(referent, value)| Reference { referent, source, value }));
        rest = after;
    }
    found
}

/// Whether an id after this word is that of a thing that is paid for.
pub(super) fn names_an_order(word: &Token<'_>) -> bool {
    noun_of(word.text).is_some_and(|(referent, glued)| {
        glued.is_empty() && referent.is_order() && referent.tells_apart()
    })
}

/// Reads `order`, `orders`, `shopOrderId` and `INV0042`. The second part is a number glued on.
fn noun_of(word: &str) -> Option<(Referent, &str)> {
    let (letters, digits) = split_number(word);
    let within_a_name = || {
        let name = Name::of(letters);
        let head = name.head().strip_suffix('s').unwrap_or(name.head());
        // A random id may end in `So` or `Inv` by chance.
        Referent::of_noun(head).filter(|_| head.len() > 3)
    };
    let may_be_a_name = letters.len() > 4 && letters.bytes().all(|b| b.is_ascii_alphabetic());
    let referent = Referent::of_noun(letters).or_else(|| may_be_a_name.then(within_a_name)?);
    Some((referent?, digits))
}

/// Skips the `no` of `order no 7`, the `INV` of `invoice INV-7` and the `v2` of `order:v2:7`.
fn without_fillers<'t, 'a>(referent: Referent, tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let is_filler = |token: &&Token<'_>| {
        is_id_word(token.text)
            || Referent::of_noun(token.text) == Some(referent)
            || matches!(token.text.as_bytes(), [b'v', b'1'..=b'9'])
    };
    tokens.get(tokens.iter().take_while(is_filler).count()..).unwrap_or_default()
}

/// `key_sent_at` is present if the text is a key.
fn value_after(noun: &Token<'_>, rest: &[Token<'_>], key_sent_at: Option<Time>) -> Option<String> {
    let has_digit = |token: &Token<'_>| token.text.contains(|c: char| c.is_ascii_digit());
    let is_tight = |token: &Token<'_>| matches!(token.lead, "-" | "_" | "/" | ".");
    let is_capitals = |token: &Token<'_>| token.text.bytes().all(|b| b.is_ascii_uppercase());
    // A UUID in a key, or the time in any zone, may be new on each attempt.
    let is_stable = |token: &Token<'_>| match token.shape {
        Shape::Word | Shape::Period(_) => true,
        Shape::Uuid => key_sent_at.is_none(),
        Shape::Clock(clock) => !key_sent_at.is_some_and(|at| clock.is_within(Span::days(1), at)),
        Shape::Counter => false,
    };
    let (first, second) = (rest.first()?, rest.get(1));
    // A short prefix belongs to the id, as in `WEB-1001`; but `cus_1` is a customer.
    let is_prefix = first.text.len() <= 3 && !has_digit(first) && first.text != "cus";
    let has_prefix = is_prefix && second.is_some_and(|t| is_tight(t) && has_digit(t));
    let (start, tail) = rest.split_at_checked(1 + usize::from(has_prefix))?;
    let number = start.last()?;
    let is_id = has_digit(number)
        || (noun.text == "sub" && first.lead == "_")
        || (number.text.len() >= 6 && is_capitals(number) && !is_capitals(noun));
    // `so 2`, and `Purchase 100 credits`.
    let is_english = first.lead == " "
        && (noun.text.len() == 2 || second.is_some_and(|t| t.lead == " " && is_a_unit(t.text)));
    // In a key, what follows the number may be a counter or a nonce, unless the number is a year.
    let is_dated = matches!(number.shape, Shape::Period(_))
        || (number.text.len() == 4 && number.text.starts_with("202"));
    let continues = |token: &&Token<'_>| {
        let is_serial = is_dated && is_number(token);
        is_tight(token) && is_stable(token) && (key_sent_at.is_none() || is_serial)
    };
    let parts: Vec<&Token<'_>> = start.iter().chain(tail.iter().take_while(continues)).collect();
    // Every customer has an `Invoice October 2026`.
    let is_a_date = parts.len() == 1 && is_surely_a_date(number);
    let value = || parts.iter().map(|token| token.text).collect::<Vec<_>>().join("-");
    (is_id && is_stable(number) && !is_english && !is_a_date).then(value)
}

fn is_a_unit(word: &str) -> bool {
    (word.len() > 3 && word.ends_with('s')) || is_one_of(&["x", "month", "year", "seat"], word)
}
