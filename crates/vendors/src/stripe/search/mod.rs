//! Finds out, by reading alone, what came of payments whose answers were lost.
//!
//! A claim is looked for in the object that it named, then in the events, then in a list.

mod events;
mod likeness;
mod lists;
mod sweep;
mod target;

use std::collections::BTreeMap;

use onceward_core::{
    Claim, Invalid, Standing,
    machine::{Miss, Success},
};
use serde_json::Value;

use super::{
    outcome::{is_followed, shown_by, success},
    resource,
    standing::standing,
};
use crate::{Found, Reader};

struct Case<'a> {
    claim: &'a Claim,
    /// Nothing while there is somewhere left to look.
    found: Option<Found>,
}

struct Search<'a> {
    from: &'a dyn Reader,
    is_crowd: bool,
    made_by_requests: events::MadeByRequests,
}

pub(super) async fn search(claims: &[Claim], from: &dyn Reader) -> Vec<Found> {
    let mut cases = Vec::new();
    for claim in claims {
        let found = if is_followed(claim) {
            target::shown_by_target(claim, from).await.transpose()
        } else {
            Some(Err(Miss::NotShown))
        };
        cases.push(Case { claim, found });
    }
    let mut search =
        Search { from, is_crowd: claims.len() > 1, made_by_requests: Default::default() };
    search.in_events(&mut cases).await;
    search.in_lists(&mut cases).await;
    cases.into_iter().map(|case| case.found.unwrap_or(Err(Miss::NotShown))).collect()
}

pub(super) async fn fetch(claim: &Claim, id: &str, from: &dyn Reader) -> Result<Success, Invalid> {
    let unreadable =
        |_| Invalid(format!("{id} could not be read from Stripe's {}", resource::name(claim)));
    let read = resource::read(claim, id, from).await.map_err(unreadable)?;
    match &claim.movement.content {
        Some(content)
            if claim.movement.target.as_deref() != Some(id)
                && !likeness::is_for(content, &read.object) =>
        {
            Err(Invalid(format!(
                "{id} has another amount, currency or counterparty than this payment"
            )))
        }
        _ => Ok(success(claim, &read.object, read.answer)),
    }
}

impl Search<'_> {
    /// What an event's or a list's copy of an object shows, where that spares reading the object.
    /// A lone claim may have a caller waiting for the answer, which only that read gives.
    fn without_a_read(&self, claim: &Claim, copy: &Value) -> Option<Success> {
        (self.is_crowd && standing(copy) == Standing::Done).then(|| shown_by(claim, copy))
    }
}

/// The cases that are still open, by where to look for them.
fn open_by<'a, 'b: 'a, K: Ord>(
    cases: impl IntoIterator<Item = &'a mut Case<'b>>,
    place: impl Fn(&Claim) -> Option<K>,
) -> BTreeMap<K, Vec<&'a mut Case<'b>>> {
    let mut groups: BTreeMap<K, Vec<_>> = BTreeMap::new();
    for case in cases.into_iter().filter(|case| case.found.is_none()) {
        if let Some(place) = place(case.claim) {
            groups.entry(place).or_default().push(case);
        }
    }
    groups
}
