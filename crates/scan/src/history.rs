//! Past payments, in one compact shape whichever source they came from.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use onceward_core::{Content, Counterparty, Currency, Field, Invalid, Kind, Money, Role, Time};
use onceward_vendors::{Vendor, stripe::Stripe};

const DESCRIPTION: &str = "description";
/// Stripe's description of a subscription's first invoice.
const NEW_SUBSCRIPTION: &str = "Subscription creation";
const SEPARATOR: char = '\0';

/// A currency, with Stripe's scale for it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Unit {
    pub currency: Currency,
    pub decimals: u8,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Payer {
    Customer(Box<str>),
    /// A card's id, or else an e-mail address.
    Guest(Box<str>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Taken,
    /// Authorised, and not captured.
    Reserved,
    /// Refunded in full, or released.
    Refunded,
    /// Declined, or never completed.
    Failed,
}

#[derive(Debug)]
pub(crate) struct Payment {
    pub id: Box<str>,
    pub at: Time,
    /// Absent where the history shows too little to compare this payment with another.
    pub payer: Option<Payer>,
    pub unit: Arc<Unit>,
    pub amount: u64,
    pub refunded: u64,
    pub status: Standing,
    pub fields: Fields,
}

/// Names and values in one allocation, since a million of these are held at once.
#[derive(Debug)]
pub(crate) struct Fields(Box<str>);

/// What a charge shows of the request that made it. What it lacks is empty.
pub(crate) struct Shown<'a> {
    pub description: &'a str,
    pub card: &'a str,
    pub invoice: &'a str,
    pub transfer_group: &'a str,
}

/// The payments of one account, as read from its API or its export.
#[derive(Debug, Default)]
pub struct History {
    pub(crate) payments: Vec<Payment>,
    pub(crate) failed: usize,
    pub(crate) since: Option<Time>,
    /// What this source in particular does not show.
    pub(crate) gaps: Vec<String>,
    units: BTreeMap<String, Arc<Unit>>,
}

impl Unit {
    pub(crate) fn money(&self, minor: u64) -> Money {
        Money { minor, currency: self.currency.clone(), decimals: self.decimals }
    }
}

impl Payer {
    pub(crate) fn of(customer: &str, guest: &str) -> Option<Self> {
        match (customer, guest) {
            ("", "") => None,
            ("", guest) => Some(Self::Guest(guest.into())),
            (customer, _) => Some(Self::Customer(customer.into())),
        }
    }

    pub(crate) fn name(&self) -> &str {
        let (Self::Customer(name) | Self::Guest(name)) = self;
        name
    }
}

impl Fields {
    pub(crate) fn new<'a>(
        shown: &Shown<'_>,
        metadata: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let mut packed = String::with_capacity(256);
        let mut add = |name: &[&str], value: &str| {
            if !value.trim().is_empty() {
                packed.extend(name.iter().flat_map(|part| part.split(SEPARATOR)));
                packed.push(SEPARATOR);
                packed.extend(value.trim().split([SEPARATOR, '\r']));
                packed.push(SEPARATOR);
            }
        };
        add(&[DESCRIPTION], shown.description);
        add(&["payment_method"], shown.card);
        add(&["transfer_group"], shown.transfer_group);
        // A subscription that is created twice has two invoices, which its request never named.
        if shown.description != NEW_SUBSCRIPTION {
            add(&["invoice"], shown.invoice);
        }
        metadata.for_each(|(name, value)| add(&["metadata[", name, "]"], value));
        Self(packed.as_str().into())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut parts = self.0.split(SEPARATOR);
        std::iter::from_fn(move || parts.next().zip(parts.next()))
    }

    pub(crate) fn description(&self) -> &str {
        self.iter().find(|(name, _)| *name == DESCRIPTION).map_or("", |(_, value)| value)
    }
}

pub(crate) fn field(name: &str, value: &str) -> Field {
    let role = match name {
        DESCRIPTION => Role::Description,
        "payment_method" => Role::Instrument,
        _ if name.starts_with("metadata[") => Role::Metadata,
        _ => Role::Setting,
    };
    Field { name: name.to_owned(), value: value.to_owned(), role }
}

impl Payment {
    /// The request, as far as its charge shows it.
    pub(crate) fn content(&self) -> Content {
        let mut fields: Vec<Field> = self.fields.iter().map(|(n, value)| field(n, value)).collect();
        fields.sort_by(|own, other| own.name.cmp(&other.name));
        let counterparty = match &self.payer {
            Some(Payer::Customer(id)) => Counterparty::Customer(id.to_string()),
            Some(Payer::Guest(id)) => Counterparty::Object(id.to_string()),
            None => Counterparty::Default,
        };
        let amount = Some(self.unit.money(self.amount));
        Content {
            kind: Kind::Charge,
            counterparty,
            amount,
            fields,
            confirms: None,
            known_by: Vec::new(),
        }
    }

    pub(crate) fn standing(&self) -> Standing {
        if self.refunded > 0 && self.refunded >= self.amount {
            Standing::Refunded
        } else {
            self.status
        }
    }

    /// What the business still has of it.
    pub(crate) fn kept(&self) -> u64 {
        match self.standing() {
            Standing::Taken => self.amount.saturating_sub(self.refunded),
            Standing::Reserved | Standing::Refunded | Standing::Failed => 0,
        }
    }

    /// Only payments of one group can be duplicates of each other.
    pub(crate) fn group(&self) -> (u64, &Option<Payer>, &Unit) {
        (self.amount, &self.payer, &self.unit)
    }
}

impl History {
    pub(crate) fn unit(&mut self, code: &str) -> Result<Arc<Unit>, Invalid> {
        if let Some(unit) = self.units.get(code) {
            return Ok(unit.clone());
        }
        let known = code.parse().ok().and_then(|own| Some((Stripe.decimals(&own)?, own)));
        let (decimals, currency) =
            known.ok_or_else(|| Invalid("is not a currency's code, such as usd".into()))?;
        let unit = Arc::new(Unit { currency, decimals });
        self.units.insert(code.to_owned(), unit.clone());
        Ok(unit)
    }

    /// Leaves each payment that succeeded once, by group and then by time, whatever order they were read in.
    pub(crate) fn arranged(mut self) -> Self {
        let since = self.since.unwrap_or(Time::EPOCH);
        self.payments.retain(|payment| payment.at >= since);
        let has_failed = |payment: &Payment| payment.status == Standing::Failed;
        // Of two exports that overlap, the later one knows of more failures, refunds and captures.
        let by_id = |own: &Payment, other: &Payment| {
            let news = |payment: &Payment| {
                Reverse((has_failed(payment), payment.refunded, payment.kept()))
            };
            own.id.cmp(&other.id).then_with(|| news(own).cmp(&news(other)))
        };
        self.payments.sort_unstable_by(by_id);
        self.payments.dedup_by(|own, other| own.id == other.id && !own.id.is_empty());
        self.failed = self.payments.extract_if(.., |payment| has_failed(payment)).count();
        // Within one second, the payment that somebody refunded is taken for the later.
        self.payments.sort_unstable_by(|own, other| {
            let place = |payment: &Payment| (payment.at, Reverse(payment.kept()));
            let by_group = own.group().cmp(&other.group());
            by_group.then_with(|| place(own).cmp(&place(other))).then_with(|| own.id.cmp(&other.id))
        });
        self
    }
}
