//! Finds the payments that may be one payer's. The rule still decides that for each pair.

use onceward_core::rule::compare;

use crate::{
    hash,
    payment::{Names, Payment, WhichName},
};

/// An address with more cards than this, or a card with more addresses, is the shop's or a test's.
const MOST_COMPANIONS: usize = 20;
/// What more guests than this have paid for is a product, and no order.
const MOST_OF_AN_ORDER: usize = 8;

/// Gives each payment its `payer`. Returns how many names were too common to be one payer's.
pub(crate) fn identify(payments: &mut [Payment]) -> usize {
    let mut sets = Sets((0..).take(payments.len()).collect());
    let mut common = 0;
    for sharers in sharing(payments, |own| named(own.parts().names.email)).groups() {
        if is_common(payments, sharers, |own| [own.fingerprint, own.customer, own.card]) {
            forget(payments, sharers, |names| &mut names.email);
            common += 1;
        } else {
            sets.join(sharers);
        }
    }
    for sharers in sharing(payments, |own| named(own.parts().names.fingerprint)).groups() {
        if is_common(payments, sharers, |own| [own.email, own.customer, ""]) {
            forget(payments, sharers, |names| &mut names.fingerprint);
            common += 1;
        } else {
            sets.join(sharers);
        }
    }
    sharing(payments, |own| named(own.parts().names.customer)).groups().for_each(|g| sets.join(g));
    sharing(payments, |own| named(own.parts().names.card)).groups().for_each(|g| sets.join(g));
    for sharers in sharing(payments, nameless_sale).groups() {
        let first = sharers.first().and_then(|(_, place)| payments.get(*place as usize));
        if sharers.len() <= MOST_OF_AN_ORDER && first.is_some_and(names_an_order) {
            sets.join(sharers);
        }
    }
    for (place, payment) in (0..).zip(payments) {
        payment.payer = payment.payer.map(|_| sets.root(place));
    }
    common
}

fn named(name: &str) -> Option<u64> {
    (!name.is_empty()).then(|| hash(name))
}

/// A guest who tries another card, and gives no address, is known only by the order.
fn nameless_sale(payment: &Payment) -> Option<u64> {
    let parts = payment.parts();
    let is_nameless = parts.names.customer.is_empty() && parts.names.email.is_empty();
    is_nameless.then(|| hash((payment.amount, parts.details)))
}

fn names_an_order(payment: &Payment) -> bool {
    let content = payment.content();
    let profile = payment.profile(&content);
    compare(&profile, &profile, false).one_order
}

/// A name's hash, and the place of a payment that has it.
type Sharer = (u64, u32);

/// Sorted. For a million names that takes a fraction of a map's memory.
struct Sharing(Vec<Sharer>);

fn sharing(payments: &[Payment], name: impl Fn(&Payment) -> Option<u64>) -> Sharing {
    let compared = (0..).zip(payments).filter(|(_, own)| own.payer.is_some());
    let mut all: Vec<_> = compared.filter_map(|(place, own)| Some((name(own)?, place))).collect();
    all.sort_unstable();
    Sharing(all)
}

impl Sharing {
    fn groups(&self) -> impl Iterator<Item = &[Sharer]> {
        self.0.chunk_by(|own, next| own.0 == next.0).filter(|sharers| sharers.len() > 1)
    }
}

/// Of each payment's `companions`, the first that it has counts.
fn is_common(payments: &[Payment], sharers: &[Sharer], companions: fn(Names) -> [&str; 3]) -> bool {
    let mut seen = Vec::new();
    let mut all = sharers.iter().filter_map(|(_, place)| {
        let names = payments.get(*place as usize)?.parts().names;
        companions(names).into_iter().find(|name| !name.is_empty())
    });
    sharers.len() > MOST_COMPANIONS
        && all.any(|name| {
            seen.extend((!seen.contains(&name)).then_some(name));
            seen.len() > MOST_COMPANIONS
        })
}

fn forget(payments: &mut [Payment], sharers: &[Sharer], which: WhichName) {
    for (_, place) in sharers {
        payments.get_mut(*place as usize).into_iter().for_each(|own| own.forget(which));
    }
}

/// Disjoint sets of places. Each has a parent, and a set's least place is its own.
struct Sets(Vec<u32>);

impl Sets {
    fn root(&mut self, mut place: u32) -> u32 {
        loop {
            let parent_of = |own: u32| self.0.get(own as usize).copied().unwrap_or(own);
            let grandparent = parent_of(parent_of(place));
            if grandparent == place {
                return place;
            }
            self.adopt(place, grandparent);
            place = grandparent;
        }
    }

    fn adopt(&mut self, place: u32, parent: u32) {
        self.0.get_mut(place as usize).into_iter().for_each(|own| *own = parent);
    }

    fn join(&mut self, sharers: &[Sharer]) {
        for ((_, one), (_, other)) in sharers.iter().zip(sharers.iter().skip(1)) {
            let (one, other) = (self.root(*one), self.root(*other));
            self.adopt(one.max(other), one.min(other));
        }
    }
}
