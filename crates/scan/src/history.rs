//! An account's past payments, and what could not be read of them.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use onceward_core::{Invalid, Time};
use onceward_vendors::{Vendor, stripe::Stripe};
use serde::Serialize;

use crate::{
    hash, payers,
    payment::{Payment, Standing, Unit},
};

const MOST_NAMED: usize = 100;

/// The payments of one account, as read from its API or its export.
#[derive(Debug, Default)]
pub struct History {
    /// With the failed attempts.
    pub(crate) payments: Vec<Payment>,
    pub(crate) never_attempted: usize,
    pub(crate) odd_rows: OddRows,
    pub(crate) since: Option<Time>,
    /// What this source in particular does not show.
    pub(crate) gaps: Vec<String>,
    units: BTreeMap<String, Arc<Unit>>,
}

/// Rows that could not be read, or not be compared.
#[derive(Debug, Default, Serialize)]
pub(crate) struct OddRows {
    pub count: usize,
    /// The first of them, each with its place, its cause and its cure.
    pub named: Vec<String>,
}

impl OddRows {
    pub(crate) fn add(&mut self, why: Invalid) {
        self.count += 1;
        self.named.extend((self.named.len() < MOST_NAMED).then_some(why.0));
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

    /// Leaves each attempt once, by payer and then by time, whatever order they were read in.
    /// It is an error if there were rows, and none could be read.
    pub(crate) fn arranged(mut self) -> Result<Self, Invalid> {
        if let Some(first) = self.odd_rows.named.first().filter(|_| self.payments.is_empty()) {
            return Err(Invalid(first.clone()));
        }
        let since = self.since.unwrap_or(Time::EPOCH);
        self.payments.retain(|payment| payment.at >= since);
        self.payments.shrink_to_fit();
        let is_unattempted = |payment: &Payment| payment.status == Standing::Unattempted;
        // Of two exports that overlap, the later one knows of more failures, refunds and captures.
        self.payments.sort_by_cached_key(|own| {
            let news = (!is_unattempted(own), !own.succeeded(), own.refunded, own.kept() > 0);
            (hash(own.id()), Reverse(news), own.at)
        });
        self.payments.dedup_by(|own, other| own.id() == other.id() && !own.id().is_empty());
        self.never_attempted = self.payments.extract_if(.., |own| is_unattempted(own)).count();
        let common_names = payers::identify(&mut self.payments);
        self.gaps.extend((common_names > 0).then(|| crate::limits::common_names(common_names)));
        // Within one second a failure comes first, and the payment that somebody refunded last.
        self.payments.sort_unstable_by(|own, other| {
            let place = |own: &Payment| (own.payer, own.at, own.succeeded(), Reverse(own.kept()));
            place(own).cmp(&place(other)).then_with(|| own.id().cmp(other.id()))
        });
        Ok(self)
    }

    /// Each payer's attempts, oldest first.
    pub(crate) fn by_payer(&self) -> impl Iterator<Item = &[Payment]> {
        let all = self.payments.chunk_by(|own, next| own.payer == next.payer);
        all.filter(|attempts| attempts.first().is_some_and(|own| own.payer.is_some()))
    }
}
