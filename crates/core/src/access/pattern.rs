//! The entries of an allow-list, and the calls that each one covers.

use std::{fmt, str::FromStr};

use crate::values::{Invalid, text_serde};

const EVERYTHING: &str = "*";
const READS: &str = "reads";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    /// Whatever the vendor's secret can do.
    Everything,
    /// Each read in the vendor's table that is not sensitive.
    Reads,
    /// An operation's name, with `*` allowed for its last part.
    Name(String),
    /// A `*` in the path stands for one id.
    Endpoint { method: String, path: String },
}

/// What an allow-list is asked about.
#[derive(Debug, Clone, Copy)]
pub struct Endpoint<'a> {
    pub method: &'a str,
    pub path: &'a str,
    /// Absent if the vendor's table lacks it.
    pub operation: Option<&'a str>,
}

impl Endpoint<'_> {
    pub const METHODS: &'static [&'static str] = &["GET", "POST", "PUT", "PATCH", "DELETE"];

    /// The narrowest entry that covers every call like this one.
    pub fn pattern(&self) -> Pattern {
        if let Some(operation) = self.operation {
            return Pattern::Name(operation.to_owned());
        }
        // The first segment is a version, which has digits and is no id.
        let spelled = |(place, segment)| match place {
            1 if is_plain(segment) => segment,
            _ if is_id(segment) => "*",
            _ => segment,
        };
        let path: Vec<&str> = self.path.split('/').enumerate().map(spelled).collect();
        Pattern::Endpoint { method: self.method.to_owned(), path: path.join("/") }
    }

    fn has_path(&self, pattern: &str) -> bool {
        // Or `/v1/*` would name payouts. Only an unknown endpoint's ids may look like words.
        let fills = |given| is_plain(given) && (self.operation.is_none() || is_id(given));
        let (own, wanted) = (self.path.split('/'), pattern.split('/'));
        own.clone().count() == wanted.clone().count()
            && own.zip(wanted).all(|(own, wanted)| own == wanted || (wanted == "*" && fills(own)))
    }
}

/// No server reads it as a step to another path.
fn is_plain(segment: &str) -> bool {
    !segment.chars().all(|c| c == '.')
        && segment.chars().all(|c| c.is_ascii_alphanumeric() || "_-.+@".contains(c))
}

/// As `cus_A` and `1042` are, and `usage_records` and `Messages.json` are not.
fn is_id(segment: &str) -> bool {
    let is_word = segment.chars().all(|c| c.is_ascii_alphabetic() || "_-.".contains(c));
    !is_word || (segment.contains('_') && segment.contains(char::is_uppercase))
}

impl Pattern {
    pub fn covers(&self, call: &Endpoint<'_>) -> bool {
        match self {
            Self::Everything => true,
            Self::Reads => call.method == "GET" && call.operation.is_some(),
            Self::Name(_) => call.operation.is_some_and(|operation| self.matches(operation)),
            Self::Endpoint { method, path } => method == call.method && call.has_path(path),
        }
    }

    /// Covers it, and is about no other operation.
    pub fn names(&self, call: &Endpoint<'_>) -> bool {
        match self {
            Self::Everything | Self::Reads => false,
            Self::Name(name) => call.operation == Some(name),
            Self::Endpoint { .. } => self.covers(call),
        }
    }

    /// Whether an operation's name alone shows that it is covered.
    pub fn matches(&self, operation: &str) -> bool {
        let (resource, verb) = operation.rsplit_once('.').unwrap_or_default();
        match self {
            Self::Everything => true,
            Self::Reads => ["list", "retrieve", "search"].iter().any(|own| verb.starts_with(own)),
            Self::Name(name) => name == operation || name.strip_suffix(".*") == Some(resource),
            Self::Endpoint { .. } => false,
        }
    }

    /// Whether it covers every call that `other` does.
    pub fn includes(&self, other: &Self) -> bool {
        match other {
            Self::Name(name) => self.matches(name),
            Self::Endpoint { method, path } => {
                self.covers(&Endpoint { method, path, operation: None })
            }
            Self::Everything | Self::Reads => self == other || *self == Self::Everything,
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everything => f.write_str(EVERYTHING),
            Self::Reads => f.write_str(READS),
            Self::Name(name) => f.write_str(name),
            Self::Endpoint { method, path } => write!(f, "{method} {path}"),
        }
    }
}

impl FromStr for Pattern {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let pattern = match *words.as_slice() {
            [EVERYTHING] => Some(Self::Everything),
            [word] if word.eq_ignore_ascii_case(READS) => Some(Self::Reads),
            [name] => name
                .rsplit_once('.')
                .filter(|(resource, last)| {
                    !resource.contains(['*', '/']) && (*last == "*" || !last.contains('*'))
                })
                .map(|_| Self::Name(name.to_ascii_lowercase())),
            [method, path] => endpoint(method.to_ascii_uppercase(), path),
            _ => None,
        };
        pattern.ok_or_else(|| {
            Invalid(format!(
                "`{text}` is not an operation such as charges.create or payment_intents.*, an \
                 endpoint such as \"POST /v1/things/*/ship\", `{READS}` or `{EVERYTHING}`"
            ))
        })
    }
}

/// Vendors' manuals write an id as `{id}` or `:id`.
fn endpoint(method: String, path: &str) -> Option<Pattern> {
    let spelled = |segment| match segment {
        _ if is_plain(segment) => Some(segment),
        _ => (segment == "*" || segment.starts_with(['{', ':'])).then_some("*"),
    };
    let segments: Vec<&str> =
        path.strip_prefix('/')?.split('/').map(spelled).collect::<Option<_>>()?;
    let path = format!("/{}", segments.join("/"));
    Endpoint::METHODS.contains(&method.as_str()).then_some(Pattern::Endpoint { method, path })
}

text_serde!(Pattern);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::check;

    /// From `METHOD PATH [OPERATION]`.
    fn call(text: &str) -> Endpoint<'_> {
        let mut words = text.split(' ');
        let (method, path) = (words.next().unwrap(), words.next().unwrap());
        Endpoint { method, path, operation: words.next() }
    }

    #[test]
    fn each_kind_of_entry_covers_its_calls_and_no_others() {
        let table = "
            *                     | POST /v1/things                      | covers
            reads                 | GET /v1/charges charges.list         | covers
            reads                 | POST /v1/charges charges.create      |
            reads                 | GET /v1/things                       |
            charges.*             | POST /v1/charges charges.create      | covers
            Charges.Create        | POST /v1/charges charges.create      | names
            charges.create        | POST /v1/charges/c charges.capture   |
            customers.*           | POST /v1/c customers.tax_ids.create  |
            payment.*             | POST /v1/p payment_intents.create    |
            post /v1/things/{id}  | POST /v1/things/summer               | names
            POST /v1/things/:id   | POST /v1/things/th_1 things.update   | names
            POST /v1/things/*     | DELETE /v1/things/th_1               |
            POST /v1/things/*     | POST /v1/things/th_1/ship            |
            POST /v1/things/*     | POST /v1/things/..                   |
            POST /v1/things/*     | POST /v1/things/..%2Fpayouts         |
            POST /v1/*            | POST /v1/payouts payouts.create      |";
        check(table, |[pattern, asked, _]| {
            let (pattern, asked) = (pattern.parse::<Pattern>().unwrap(), call(asked));
            assert_eq!(pattern.to_string().parse(), Ok(pattern.clone()));
            match (pattern.names(&asked), pattern.covers(&asked)) {
                (true, true) => "names",
                (false, true) => "covers",
                (_, false) => "",
            }
            .to_owned()
        });
        for bad in ["", "charges", "*.create", "a.cre*", "/v1/a.b", "POST v1", "GO /v1", "GET /a?b"]
        {
            assert!(bad.parse::<Pattern>().is_err(), "{bad}");
        }
    }

    #[test]
    fn an_unknown_endpoint_is_named_without_its_ids() {
        let table = "
            POST /v1/things/th_A/usage_records          | POST /v1/things/*/usage_records
            GET /2010-04-01/Accounts/AC01/Queues.json   | GET /2010-04-01/Accounts/*/Queues.json
            GET /contacts/ada@shop.example              | GET /contacts/*
            GET /';reboot;'/a                           | GET /*/a
            POST /v1/charges charges.create             | charges.create";
        check(table, |[asked, _]| call(asked).pattern().to_string());
    }

    #[test]
    fn a_wide_entry_includes_a_narrow_one_and_never_the_reverse() {
        for pair in [
            ["*", "reads"],
            ["*", "POST /a"],
            ["reads", "a.list"],
            ["a.*", "a.b"],
            ["POST /a/*", "POST /a/b"],
        ] {
            let [wide, narrow] = pair.map(|text| text.parse::<Pattern>().unwrap());
            assert!(wide.includes(&narrow) && wide.includes(&wide), "{pair:?}");
            assert!(!narrow.includes(&wide), "{pair:?}");
        }
    }
}
