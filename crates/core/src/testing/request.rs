//! A request as one cell of a table: `kind=refund&amount=500&[order_id]=1001&key=a-{uuid}`.
//!
//! By default it is a charge of 10.00 USD to `cus_A`, under a random key. `[name]` is metadata, and
//! an empty value leaves a parameter out. `{uuid}` is a new UUID, `{ms}` the time, `{%H:%M}` the
//! time in a format, and `{14d %s}` a later time. Besides those of [`Kind`], `kind` can be:
//!
//! | `kind` | Is |
//! |---|---|
//! | `draft` | an unconfirmed intent |
//! | `confirm`, `capture`, `cancel`, `update` | that call on the object that `on` names |
//! | `read` | a read |

use std::sync::Arc;

use std::collections::BTreeMap;

use crate::{
    Aftermath, Alias, ClientKey, Content, Cost, Counterparty, Description, Digest, Direction,
    Effect, Field, KeyId, Kind, Money, Movement, Party, PartyKind, Price, Request, Role,
    SecurityCodes, Time, rule::Profile, testing::span,
};

/// These say how a request is sent, and are none of its parameters.
const ENVELOPE: &[&str] = &[
    "kind", "key", "sdk_key", "as", "intent", "account", "on", "price", "count", "whole",
    "spelled", "parts",
];

pub(crate) struct Written {
    values: BTreeMap<String, String>,
    at: Time,
    pub content: Content,
    pub client_key: Option<ClientKey>,
}

pub(crate) fn usd(minor: u64) -> Money {
    Money { minor, currency: "usd".parse().unwrap(), decimals: 2 }
}

impl Written {
    /// `serial` makes its UUIDs differ from those of other requests.
    pub(crate) fn new(text: &str, at: Time, serial: usize) -> Self {
        let text = fill(&format!("amount=1000&customer=cus_A&key={{uuid}}&{text}"), at, serial);
        let pairs = text.split('&').filter_map(|pair| pair.split_once('='));
        let mut values: BTreeMap<String, String> =
            pairs.map(|(name, value)| (full_name(name), value.to_owned())).collect();
        values.retain(|_, value| !value.is_empty());
        let get = |name: &str| values.get(name).cloned();
        let kind = match get("kind").as_deref() {
            Some("confirm") => Kind::Intent,
            other => other.unwrap_or_default().parse().unwrap_or(Kind::Charge),
        };
        let counterparty = match (get("customer"), get("payment_method")) {
            (Some(customer), _) if kind.collects() => Counterparty::Customer(customer),
            (Some(object), _) | (None, Some(object)) => Counterparty::Object(object),
            (None, None) => Counterparty::Default,
        };
        let currency = get("currency").as_deref().unwrap_or("usd").parse().unwrap();
        let amount = get("amount").map(|minor| Money { currency, ..usd(minor.parse().unwrap()) });
        let parameters = values.iter().filter(|(name, _)| !ENVELOPE.contains(&name.as_str()));
        let field = |(name, value): (&String, &String)| Field {
            name: name.clone(),
            value: value.clone(),
            role: role(name),
        };
        let confirms = get("on").filter(|_| matches!(kind, Kind::Intent | Kind::InvoicePayment));
        let fields = parameters.map(field).collect();
        let known_by = get("receipt_email")
            .map(|own| Alias::Email(Alias::hash_of(&own)))
            .into_iter()
            .collect();
        let content = Content { kind, counterparty, amount, fields, confirms, known_by };
        let generated = get("sdk_key").map(|text| ClientKey { text, generated: true });
        let client_key = generated.or(get("key").map(|text| ClientKey { text, generated: false }));
        Self { values, at, content, client_key }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// The scoped key that sends it: key 1, unless `as` gives another number.
    pub(crate) fn sender(&self) -> KeyId {
        KeyId(self.get("as").map_or(1, |number| number.parse().unwrap()))
    }

    pub(crate) fn profile(&self) -> Profile<'_> {
        Profile::new(&self.content, self.client_key.as_ref(), self.sender(), self.at)
    }

    pub(crate) fn description(&self) -> Description {
        let kind = self.get("kind").unwrap_or("charge");
        let (operation, direction) = match kind {
            "charge" => ("charges.create", Direction::In),
            "read" => ("charges.retrieve", Direction::In),
            "refund" => ("refunds.create", Direction::Out),
            "transfer" => ("transfers.create", Direction::Out),
            "message" => ("messages.create", Direction::Out),
            _ => ("payment_intents.create", Direction::In),
        };
        let effect = match kind {
            "read" => Effect::Read,
            "update" => Effect::Write { target: self.get("on").map(str::to_owned) },
            _ => Effect::Moves(Arc::new(self.movement(kind, direction))),
        };
        let body = format!("{kind} {:?} {:?}", self.get("on"), self.content.fields);
        let named = |id: &str| Party::Named(PartyKind::Customer, id.to_owned());
        Description {
            operation: Some(operation),
            namespace: self.get("spelled").or(self.get("account")).unwrap_or_default().to_owned(),
            history: self.get("account").unwrap_or_default().to_owned(),
            api_version: None,
            security_codes: SecurityCodes::default(),
            introduces: None,
            client_key: self.client_key.clone(),
            digest: Digest::of([&body]),
            sensitive: None,
            parties: self.get("customer").map_or_else(
                || vec![Party::Unbounded(PartyKind::Customer)],
                |ids| ids.split(',').map(named).collect(),
            ),
            has_card_details: self.get("card").is_some(),
            request: Request { body: body.into(), ..Request::new("POST", format!("/{kind}")) },
            effect,
        }
    }

    fn movement(&self, kind: &str, direction: Direction) -> Movement {
        let price = match (self.get("price"), &self.content.amount) {
            (Some("unpriceable"), _) => Price::Unpriceable("it has no price".into()),
            (Some(_), _) | (None, None) => Price::Unknown("no price was found".into()),
            (None, Some(amount)) => Price::Known(amount.clone()),
        };
        let count = self.get("count").map_or(Some(1), |count| count.parse().ok());
        let on = self.get("on").map(str::to_owned);
        let (target, aftermath) = match (kind, self.get("whole")) {
            ("refund", Some(_)) => (None, Aftermath::Undoes(Vec::from_iter(on))),
            ("refund", None) => (None, Aftermath::Touches(Vec::from_iter(on))),
            _ => (on, Aftermath::Nothing),
        };
        Movement {
            cost: (kind != "cancel").then_some(Cost { price, count, direction }),
            content: (!["draft", "capture", "cancel"].contains(&kind))
                .then(|| self.content.clone()),
            target,
            is_immediate: !["draft", "cancel"].contains(&kind),
            aftermath,
            waits_for_payer: kind == "draft",
            offer: (kind == "draft").then(|| self.content.clone()),
            pays_by_another: false,
            refunded: None,
            part_of: self.get("invoice").map(str::to_owned),
            parts: (kind == "invoice_payment")
                .then(|| self.get("parts").map(str::to_owned).into_iter().collect()),
        }
    }
}

fn full_name(name: &str) -> String {
    if name.starts_with('[') { format!("metadata{name}") } else { name.to_owned() }
}

fn role(name: &str) -> Role {
    match name {
        _ if name.starts_with("metadata[") => Role::Metadata,
        "description" => Role::Description,
        "payment_method" | "card" | "text" | "identifier" | "timestamp" => Role::Instrument,
        "return_url" | "expand[0]" => Role::Presentation,
        _ => Role::Setting,
    }
}

fn fill(text: &str, at: Time, serial: usize) -> String {
    let value = |blank: &str| match blank.split_once(" %") {
        _ if blank == "uuid" => format!("{serial:08x}-3f1e-4b8a-9c47-2e6f81b0d9a3"),
        _ if blank == "ms" => at.0.to_string(),
        Some((later, format)) if !blank.starts_with('%') => {
            (at + span(later)).timestamp().strftime(&format!("%{format}")).to_string()
        }
        _ => at.timestamp().strftime(blank).to_string(),
    };
    let filled = |part: &str| match part.split_once('}') {
        Some((blank, rest)) => value(blank) + rest,
        None => part.to_owned(),
    };
    text.split('{').map(filled).collect()
}
