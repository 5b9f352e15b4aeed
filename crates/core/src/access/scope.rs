//! Whom a key may deal with.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::{Invalid, named_enum};

/// Stands for the account itself in [`Scope::connected_accounts`].
const OWN_ACCOUNT: &str = "self";

named_enum!(pub PartyKind {
    Customer = "customer",
    ConnectedAccount = "connected account",
    /// Where money goes: a connected account, or a bank account.
    Destination = "destination",
    Phone = "phone number",
    Sender = "sender",
    Recipient = "recipient",
});

/// Someone whom a call touches, or whose data it reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Party {
    /// By id, or by bare e-mail address.
    Named(PartyKind, String),
    /// In E.164, with its ISO 3166 country if it has one.
    Phone { number: String, country: Option<String> },
    /// Anyone of this kind, as in a list without a filter, or a payment by a guest.
    Unbounded(PartyKind),
}

/// Allow-lists. One that is absent allows anyone, and one that is empty allows nobody.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub customers: Option<Vec<String>>,
    /// `self` allows calls on the account itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connected_accounts: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destinations: Option<Vec<String>>,
    /// A phone number passes if it has one of these countries or one of the `prefixes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub countries: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefixes: Option<Vec<String>>,
    /// `*.example.com` stands for its subdomains.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender_domains: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recipient_domains: Option<Vec<String>>,
}

impl Party {
    pub(crate) fn of_history(history: &str) -> Self {
        let id = if history.is_empty() { OWN_ACCOUNT } else { history };
        Self::Named(PartyKind::ConnectedAccount, id.to_owned())
    }

    pub fn kind(&self) -> PartyKind {
        match self {
            Self::Named(kind, _) | Self::Unbounded(kind) => *kind,
            Self::Phone { .. } => PartyKind::Phone,
        }
    }

    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Named(_, id) | Self::Phone { number: id, .. } => Some(id),
            Self::Unbounded(_) => None,
        }
    }

    /// Pays, is paid or is written to.
    pub(crate) fn is_counterparty(&self) -> bool {
        !matches!(self.kind(), PartyKind::ConnectedAccount | PartyKind::Sender)
    }
}

impl Scope {
    pub fn limits(&self, kind: PartyKind) -> bool {
        self.list(kind).is_some() || (kind == PartyKind::Phone && self.countries.is_some())
    }

    pub fn allows(&self, party: &Party) -> bool {
        let kind = party.kind();
        let is_listed = |id: &str| {
            self.list(kind).into_iter().flatten().any(|entry| match kind {
                PartyKind::Phone => id.starts_with(entry),
                PartyKind::Sender | PartyKind::Recipient => is_in_domain(id, entry),
                PartyKind::Customer | PartyKind::ConnectedAccount | PartyKind::Destination => {
                    id == entry
                }
            })
        };
        let is_in_country = matches!(party, Party::Phone { country: Some(country), .. }
            if self.countries.iter().flatten().any(|listed| listed.eq_ignore_ascii_case(country)));
        !self.limits(kind) || is_in_country || party.id().is_some_and(is_listed)
    }

    /// An entry in the wrong form would match nobody, and refuse calls for no visible reason.
    pub fn check(&self) -> Result<(), Invalid> {
        let is_id = |id: &str| !id.is_empty() && !id.contains(char::is_whitespace);
        let is_country =
            |code: &str| code.len() == 2 && code.chars().all(|c| c.is_ascii_alphabetic());
        let is_prefix =
            |text: &str| text.strip_prefix('+').is_some_and(|digits| digits.parse::<u64>().is_ok());
        let is_domain = |text: &str| {
            let name = text.strip_prefix("*.").unwrap_or(text);
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '.' || c == '-')
        };
        let check = |list: &Option<Vec<String>>, is_valid: &dyn Fn(&str) -> bool, form: &str| {
            let wrong = list.iter().flatten().find(|entry| !is_valid(entry));
            wrong.map_or(Ok(()), |entry| Err(Invalid(format!("`{entry}` is not {form}"))))
        };
        check(&self.customers, &is_id, "a customer's id")?;
        check(&self.connected_accounts, &is_id, "a connected account's id, or `self`")?;
        check(&self.destinations, &is_id, "a destination's id")?;
        check(&self.countries, &is_country, "a country's code, such as US")?;
        check(&self.prefixes, &is_prefix, "a prefix such as +1415")?;
        check(&self.sender_domains, &is_domain, "a domain such as example.com")?;
        check(&self.recipient_domains, &is_domain, "a domain such as example.com")
    }

    fn list(&self, kind: PartyKind) -> Option<&Vec<String>> {
        match kind {
            PartyKind::Customer => self.customers.as_ref(),
            PartyKind::ConnectedAccount => self.connected_accounts.as_ref(),
            PartyKind::Destination => self.destinations.as_ref(),
            PartyKind::Phone => self.prefixes.as_ref(),
            PartyKind::Sender => self.sender_domains.as_ref(),
            PartyKind::Recipient => self.recipient_domains.as_ref(),
        }
    }
}

fn is_in_domain(address: &str, entry: &str) -> bool {
    let (address, entry) = (address.to_lowercase(), entry.to_lowercase());
    address.rsplit_once('@').is_some_and(|(_, domain)| match entry.strip_prefix('*') {
        Some(parent) => domain.ends_with(parent),
        None => domain == entry,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::check;

    fn scope(members: &str) -> Scope {
        serde_json::from_str(&format!("{{{members}}}")).unwrap()
    }

    #[test]
    fn a_list_allows_its_own_and_limits_no_other_kind() {
        let table = r#"
            "customers": ["a"]                          | customer     | a               | true
            "customers": ["a"]                          | customer     | ab              | false
            "customers": ["a"]                          | customer     |                 | false
            "customers": []                             | customer     | a               | false
            "customers": []                             | destination  |                 | true
            "destinations": ["a"]                       | destination  | b               | false
            "countries": ["us"]                         | phone number | +14155550100 US | true
            "countries": ["us"]                         | phone number | +18765550100 JM | false
            "countries": ["us"]                         | phone number |                 | false
            "countries": ["us"]                         | customer     | a               | true
            "countries": ["us"], "prefixes": ["+1876"]  | phone number | +18765550100 JM | true
            "prefixes": ["+1415"]                       | phone number | +12125550100 US | false
            "sender_domains": ["a.example"]             | sender       | x@A.example     | true
            "sender_domains": ["a.example"]             | sender       | x@b.a.example   | false
            "sender_domains": ["a.example"]             | sender       | a.example       | false
            "recipient_domains": ["*.a.example"]        | recipient    | x@b.a.example   | true
            "recipient_domains": ["*.a.example"]        | recipient    | x@ba.example    | false
            "recipient_domains": ["a.example"]          | recipient    | x@a.example@b   | false"#;
        check(table, |[members, kind, id, _]| {
            let party = match (kind.parse().unwrap(), id.split_once(' ')) {
                (kind, _) if id.is_empty() => Party::Unbounded(kind),
                (_, Some((number, country))) => {
                    Party::Phone { number: number.into(), country: Some(country.into()) }
                }
                (kind, None) => Party::Named(kind, id.into()),
            };
            scope(members).allows(&party).to_string()
        });
    }

    #[test]
    fn an_entry_that_could_match_nobody_is_refused() {
        let table = "
            customers          | cus_1           | true
            customers          | cus 1           | false
            connected_accounts |                 | false
            destinations       | a b             | false
            countries          | us              | true
            countries          | USA             | false
            countries          | +1              | false
            prefixes           | +1415           | true
            prefixes           | 1415            | false
            sender_domains     | *.a-b.example   | true
            sender_domains     | *.              | false
            recipient_domains  | me@shop.example | false";
        check(table, |[list, entry, _]| {
            scope(&format!(r#""{list}": ["{entry}"]"#)).check().is_ok().to_string()
        });
    }
}
