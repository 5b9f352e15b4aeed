//! One past payment, in one compact shape whichever source it came from.

use std::sync::Arc;

use onceward_core::{
    Alias, Content, Counterparty, Currency, Field, KeyId, Kind, Money, Role, Time, rule::Profile,
};

/// Stripe's description of a subscription's first invoice.
const NEW_SUBSCRIPTION: &str = "Subscription creation";
const DESCRIPTION: &str = "description";
const TRANSFER_GROUP: &str = "transfer_group";
const SEPARATOR: char = '\0';

/// A currency, with Stripe's scale for it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Unit {
    pub currency: Currency,
    pub decimals: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Taken,
    /// Authorised, and not captured.
    Reserved,
    /// Refunded in full, or released.
    Refunded,
    /// Attempted, and declined or abandoned.
    Failed,
    /// An intent that nobody tried to pay.
    Unattempted,
}

#[derive(Debug)]
pub(crate) struct Payment {
    pub at: Time,
    /// Equal for payments that a chain of shared names joins. Absent where it cannot be compared.
    pub payer: Option<u32>,
    pub unit: Arc<Unit>,
    pub amount: u64,
    pub refunded: u64,
    pub status: Standing,
    /// All of its text in one allocation, since a million of these are held at once.
    text: Box<str>,
}

/// What a charge shows of the request that made it. What it lacks is empty.
#[derive(Default)]
pub(crate) struct Shown<'a> {
    pub id: &'a str,
    pub names: Names<'a>,
    pub invoice: &'a str,
    pub description: &'a str,
    pub transfer_group: &'a str,
}

/// What a payer goes by. What a charge lacks is empty.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Names<'a> {
    pub customer: &'a str,
    /// A card has a new id each time that it is typed, and keeps its fingerprint.
    pub card: &'a str,
    pub fingerprint: &'a str,
    pub email: &'a str,
}

pub(crate) type WhichName = for<'n, 'a> fn(&'n mut Names<'a>) -> &'n mut &'a str;

/// A payment's text.
#[derive(Clone, Copy)]
pub(crate) struct Parts<'a> {
    pub id: &'a str,
    pub names: Names<'a>,
    pub invoice: &'a str,
    /// The description, the transfer group and the metadata, packed.
    pub details: &'a str,
}

impl Unit {
    pub(crate) fn money(&self, minor: u64) -> Money {
        Money { minor, currency: self.currency.clone(), decimals: self.decimals }
    }
}

impl<'a> Names<'a> {
    pub(crate) fn all(self) -> [&'a str; 4] {
        [self.customer, self.card, self.fingerprint, self.email]
    }

    /// Empty if there is none.
    pub(crate) fn foremost(self) -> &'a str {
        self.all().into_iter().find(|name| !name.is_empty()).unwrap_or_default()
    }

    pub(crate) fn counterparty(self) -> Counterparty {
        match self.customer {
            "" => Counterparty::Object(self.foremost().to_owned()),
            id => Counterparty::Customer(id.to_owned()),
        }
    }
}

impl<'a> Parts<'a> {
    /// Names and values. A metadata key stands in brackets.
    pub(crate) fn fields(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut parts = self.details.split(SEPARATOR);
        std::iter::from_fn(move || parts.next().zip(parts.next()))
    }

    pub(crate) fn description(self) -> &'a str {
        self.fields().find(|(name, _)| *name == DESCRIPTION).map_or("", |(_, value)| value)
    }
}

impl Payment {
    /// One of no amount yet.
    pub(crate) fn new<'a>(
        (at, unit, status): (Time, Arc<Unit>, Standing),
        shown: &Shown<'_>,
        metadata: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let Shown { id, names, description, transfer_group, .. } = *shown;
        // A subscription that is created twice has two invoices, which its request never named.
        let invoice = if description == NEW_SUBSCRIPTION { "" } else { shown.invoice };
        let email = names.email.to_lowercase();
        let mut text = String::with_capacity(256);
        for part in [id, names.customer, names.card, names.fingerprint, &email, invoice] {
            pack(&mut text, &[part.trim()]);
        }
        let named = [(DESCRIPTION, description), (TRANSFER_GROUP, transfer_group)];
        let named = named.map(|(name, value)| (["", name, ""], value));
        for (name, value) in named.into_iter().chain(metadata.map(|(k, v)| (["[", k, "]"], v))) {
            if !value.trim().is_empty() {
                pack(&mut text, &name);
                pack(&mut text, &[value.trim()]);
            }
        }
        let payer = (!names.foremost().is_empty()).then_some(0);
        Self { at, payer, unit, amount: 0, refunded: 0, status, text: text.as_str().into() }
    }

    pub(crate) fn id(&self) -> &str {
        self.text.split(SEPARATOR).next().unwrap_or_default()
    }

    pub(crate) fn parts(&self) -> Parts<'_> {
        let mut parts = self.text.splitn(7, SEPARATOR);
        let [id, customer, card, fingerprint, email, invoice, details] =
            std::array::from_fn(|_| parts.next().unwrap_or_default());
        Parts { id, names: Names { customer, card, fingerprint, email }, invoice, details }
    }

    /// Takes away a name that has proved to be no payer's own.
    pub(crate) fn forget(&mut self, which: WhichName) {
        let Parts { id, mut names, invoice, details } = self.parts();
        *which(&mut names) = "";
        let is_named = !names.foremost().is_empty();
        let text = [[id].as_slice(), &names.all(), &[invoice, details]].concat().join("\0");
        (self.text, self.payer) = (text.into(), self.payer.filter(|_| is_named));
    }

    /// The request, as far as its charge shows it. The invoice is Stripe's doing, and no part of it.
    pub(crate) fn content(&self) -> Content {
        let parts = self.parts();
        let Names { card, fingerprint, email, .. } = parts.names;
        let field = |(name, value): (&str, &str)| {
            let (name, role) = match name {
                DESCRIPTION => (name.to_owned(), Role::Description),
                TRANSFER_GROUP => (name.to_owned(), Role::Setting),
                key => (["metadata", key].concat(), Role::Metadata),
            };
            Field { name, value: value.to_owned(), role }
        };
        let mut fields: Vec<Field> = parts.fields().map(field).collect();
        let mut cards = [card, fingerprint].into_iter().filter(|name| !name.is_empty()).peekable();
        fields.extend(cards.peek().map(|&card| Field {
            name: "payment_method".into(),
            value: card.into(),
            role: Role::Instrument,
        }));
        fields.sort_by(|own, other| own.name.cmp(&other.name));
        let email = (!email.is_empty()).then(|| Alias::Email(Alias::hash_of(email)));
        Content {
            kind: Kind::Charge,
            counterparty: parts.names.counterparty(),
            amount: Some(self.unit.money(self.amount)),
            fields,
            confirms: None,
            known_by: cards.map(|card| Alias::Card(card.into())).chain(email).collect(),
        }
    }

    /// `content` is its own.
    pub(crate) fn profile<'a>(&self, content: &'a Content) -> Profile<'a> {
        Profile::new(content, None, KeyId(0), self.at)
    }

    pub(crate) fn standing(&self) -> Standing {
        if self.succeeded() && self.refunded > 0 && self.refunded >= self.amount {
            Standing::Refunded
        } else {
            self.status
        }
    }

    pub(crate) fn succeeded(&self) -> bool {
        !matches!(self.status, Standing::Failed | Standing::Unattempted)
    }

    /// What the business still has of it.
    pub(crate) fn kept(&self) -> u64 {
        if self.status == Standing::Taken { self.amount.saturating_sub(self.refunded) } else { 0 }
    }
}

fn pack(text: &mut String, pieces: &[&str]) {
    for piece in pieces {
        if piece.bytes().any(|byte| matches!(byte, b'\0' | b'\r')) {
            text.extend(piece.split([SEPARATOR, '\r']));
        } else {
            text.push_str(piece);
        }
    }
    text.push(SEPARATOR);
}
