//! The operation table. Its rows are in `operations.txt`.

use std::{borrow::Cow, collections::BTreeMap, sync::LazyLock};

use onceward_core::{Direction, PartyKind};
use serde::Deserialize;

use super::{
    objects::escape,
    params::{Params, root},
    reads::Locator,
};
use crate::Listing;

pub(super) const ID: &str = "{}";
const ROWS: &str = include_str!("operations.txt");

/// By method and the two segments that start the path.
static TABLE: LazyLock<BTreeMap<[&str; 3], Vec<Operation>>> = LazyLock::new(|| {
    let mut table = BTreeMap::<_, Vec<_>>::new();
    for operation in rows().filter_map(Operation::parse) {
        if let [version, resource, ..] = *operation.segments {
            table.entry([operation.method, version, resource]).or_default().push(operation);
        }
    }
    table
});

/// The greatest that applies to a request, short of `Sensitive`, says how it is priced.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    Read,
    Write,
    Priced(Priced),
    Unpriced(Direction),
    Sensitive,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Priced {
    Balance,
    BalanceTransaction,
    /// Gives back the room that its object took.
    Cancel,
    Charge,
    ChargeCapture,
    Checkout,
    CreditGrant,
    CreditNote,
    FeeRefund,
    IntentCapture,
    IntentConfirm,
    IntentCreate,
    IntentIncrement,
    IntentUpdate,
    InvoiceFinalize,
    InvoiceItem,
    InvoicePay,
    /// Lets Stripe, or the customer, pay it later.
    InvoiceSend,
    Payout,
    Purchase,
    Refund,
    Reversal,
    Subscription,
    TopUp,
    Transfer,
    /// At the amount of the object that it names.
    WholeIn,
    WholeOut,
}

/// A kind of party that an operation concerns.
#[derive(Debug)]
pub(super) struct Owner {
    pub kind: PartyKind,
    /// The parameters that can say which one, or `ID`.
    pub ties: Vec<&'static str>,
}

#[derive(Debug)]
pub(super) struct Operation {
    pub method: &'static str,
    segments: Vec<&'static str>,
    pub name: &'static str,
    class: Class,
    pub owners: Vec<Owner>,
    /// Top-level parameters that give a request another class.
    rules: Vec<(&'static str, Class)>,
}

impl Class {
    fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "read" => Self::Read,
            "write" => Self::Write,
            "unpriced_in" => Self::Unpriced(Direction::In),
            "unpriced_out" => Self::Unpriced(Direction::Out),
            "sensitive" => Self::Sensitive,
            priced => Self::Priced(serde_json::from_value(priced.into()).ok()?),
        })
    }
}

impl Owner {
    fn parse(cell: &'static str) -> Option<Self> {
        let (kind, ties) = cell.split_once(':').unwrap_or((cell, ""));
        let kind = match kind {
            "customer" => PartyKind::Customer,
            "destination" => PartyKind::Destination,
            "account" => PartyKind::ConnectedAccount,
            _ => return None,
        };
        Some(Self { kind, ties: ties.split_terminator(',').collect() })
    }
}

impl Operation {
    fn parse(row: &'static str) -> Option<Self> {
        let mut cells = row.split_whitespace();
        let (method, path, name) = (cells.next()?, cells.next()?, cells.next()?);
        let class = Class::parse(cells.next()?)?;
        let owners = match cells.next()? {
            "nobody" => "",
            "anyone" => "customer+destination",
            owners => owners,
        };
        let owners = owners.split_terminator('+').map(Owner::parse).collect::<Option<_>>()?;
        let rule = |rule: &'static str| {
            rule.split_once('=').and_then(|(name, class)| Some((name, Class::parse(class)?)))
        };
        let rules = cells.flat_map(|cell| cell.split(',')).map(rule).collect::<Option<_>>()?;
        Some(Self {
            method,
            segments: path.split('/').skip(1).collect(),
            name,
            class,
            owners,
            rules,
        })
    }

    /// Every class that a request has, with the parameter that gives it.
    pub(super) fn classes<'a>(
        &self,
        params: &'a Params,
    ) -> impl Iterator<Item = (Class, Option<&'a str>)> {
        let rule_for = |name: &str| self.rules.iter().find(|(own, _)| *own == name);
        let given = params
            .iter()
            .filter(|(name, value)| root(name) != *name || !value.eq_ignore_ascii_case("false"));
        let ruled = given.filter_map(move |(name, _)| {
            let (_, class) = rule_for(root(name)).or_else(|| rule_for("*"))?;
            Some((*class, Some(root(name))))
        });
        let plain = if self.method == "GET" { Class::Read } else { Class::Write };
        ruled.chain([(plain, None), (self.class, None)])
    }

    pub(super) fn listing(&self) -> Listing {
        let (path, is_sensitive) =
            (format!("/{}", self.segments.join("/")), self.class == Class::Sensitive);
        Listing { name: self.name, method: self.method, path, is_sensitive }
    }

    /// The first object that the path names.
    pub(super) fn locator_in<'a>(&self, path: &'a [Cow<'_, str>]) -> Option<Locator<'a>> {
        let place = self.segments.iter().position(|own| *own == ID)?;
        let collection = format!("/{}", self.segments.get(..place)?.join("/"));
        Some(Locator { collection, id: path.get(place)? })
    }

    /// An operation's older paths are longer than its own.
    pub(super) fn depth(&self) -> usize {
        self.segments.len()
    }

    /// With `ids` in place of each `{}`. Nothing if there are too few.
    pub(super) fn path(&self, ids: &[&str]) -> Option<String> {
        let mut ids = ids.iter().map(|id| escape(id).to_string());
        let filled = |own: &&str| if *own == ID { ids.next() } else { Some((*own).to_owned()) };
        let segments: Option<Vec<String>> = self.segments.iter().map(filled).collect();
        Some(format!("/{}", segments?.join("/")))
    }
}

fn rows() -> impl Iterator<Item = &'static str> {
    ROWS.lines().filter(|row| !row.trim().is_empty() && !row.starts_with('#'))
}

pub(super) fn all() -> impl Iterator<Item = &'static Operation> {
    TABLE.values().flatten()
}

/// Where two rows match, the one whose literal segment comes first is meant.
pub(super) fn find(method: &str, path: &[Cow<'_, str>]) -> Option<&'static Operation> {
    let method = ["GET", "POST", "DELETE"].into_iter().find(|known| *known == method)?;
    let [version, resource, ..] = path else { return None };
    let (_, rows) = TABLE.iter().find(|(start, _)| **start == [method, version, resource])?;
    let matches = |row: &&Operation| {
        row.segments.len() == path.len()
            && row.segments.iter().zip(path).all(|(own, given)| *own == ID || own == given)
    };
    rows.iter()
        .filter(matches)
        .min_by_key(|row| row.segments.iter().map(|s| *s == ID).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_parses_and_is_found_by_its_own_path() {
        assert_eq!(all().count(), rows().count());
        for row in all() {
            let path: Vec<Cow<'_, str>> =
                row.segments.iter().map(|s| s.replace("{}", "x_1").into()).collect();
            assert!(std::ptr::eq(find(row.method, &path).unwrap(), row), "{row:?}");
        }
    }
}
