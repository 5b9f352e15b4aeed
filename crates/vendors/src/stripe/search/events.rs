//! Stripe's events, each of which names the idempotency key of the request that caused it.

use std::collections::{BTreeMap, BTreeSet};

use onceward_core::{
    Claim, Standing,
    machine::{Conclusion, Miss},
};
use serde_json::Value;

use super::{
    Case, Search, open_by,
    sweep::{End, List, Sweep, Window},
};
use crate::{
    Found,
    stripe::{
        objects::{id_of, number, text},
        outcome::success,
        resource,
        standing::standing,
    },
};

/// Objects that the events tie to some request, each with the seconds of those events.
#[derive(Default)]
pub(super) struct MadeByRequests(BTreeMap<String, BTreeSet<u64>>);

/// An event under a claim's own key.
struct Own {
    id: String,
    shown: Option<Conclusion>,
}

impl MadeByRequests {
    pub(super) fn has(&self, id: &str, within: Window) -> bool {
        self.0.get(id).is_some_and(|seconds| seconds.iter().any(|own| within.contains(*own)))
    }
}

impl Search<'_> {
    pub(super) async fn in_events(&mut self, cases: &mut [Case<'_>]) {
        let narrow = |claim: &Claim| {
            // Stand-ins name a nested family's events in their own ways, and the key decides anyway.
            let is_nested = resource::event_family(claim)?.contains('.');
            if is_nested { Some(List::new(claim, "/v1/events?".into())) } else { list_of(claim) }
        };
        let mut refused = BTreeSet::new();
        for (list, group) in open_by(&mut *cases, narrow) {
            if self.sweep_events(&list, Window::narrow, group).await {
                refused.insert(list.namespace);
            }
        }
        for (list, group) in open_by(cases, list_of) {
            if !refused.contains(&list.namespace) {
                self.sweep_events(&list, Window::wide, group).await;
            }
        }
    }

    /// Returns whether Stripe refused to show them.
    async fn sweep_events(
        &mut self,
        list: &List,
        window: fn(&Claim) -> Window,
        cases: Vec<&mut Case<'_>>,
    ) -> bool {
        let mut by_key: BTreeMap<&str, Vec<(usize, &Claim)>> = BTreeMap::new();
        let mut windows = Vec::new();
        for (place, case) in cases.iter().enumerate() {
            by_key.entry(&case.claim.upstream_key).or_default().push((place, case.claim));
            windows.push(window(case.claim));
        }
        let (mut sweep, mut owns) = (Sweep::new(list, windows), BTreeMap::<usize, Own>::new());
        while let Some(page) = sweep.next(self.from).await {
            for event in &page {
                self.note_request(event);
                let keyed = key_of(event).and_then(|key| by_key.get(key));
                for (place, claim) in keyed.into_iter().flatten() {
                    // One request makes several events, in no order, and not each shows its end.
                    if owns.get(place).is_none_or(|own| own.shown.is_none())
                        && let Some(own) = self.own(claim, event)
                    {
                        owns.insert(*place, own);
                        sweep.drop_window(*place);
                    }
                }
            }
        }
        let ends = sweep.ends();
        for (place, case) in cases.into_iter().enumerate() {
            case.found = match owns.remove(&place) {
                Some(Own { shown: Some(conclusion), .. }) => Some(Ok(conclusion)),
                Some(Own { id, .. }) => Some(self.shown_by_object(case.claim, id).await),
                None => (ends.get(place) == Some(&End::Failed)).then_some(Err(Miss::Unreadable)),
            };
        }
        ends.contains(&End::Refused)
    }

    fn note_request(&mut self, event: &Value) {
        let has_request =
            key_of(event).is_some() || event.pointer("/request/id").is_some_and(Value::is_string);
        if let Some(id) = event.pointer("/data/object").and_then(id_of).filter(|_| has_request) {
            let seconds = self.made_by_requests.0.entry(id.to_owned()).or_default();
            seconds.insert(number(event, "created"));
        }
    }

    /// Of an event with the claim's key. Stripe forgets a key after a day, so one from outside the
    /// claim's window can be another payment's.
    fn own(&self, claim: &Claim, event: &Value) -> Option<Own> {
        let object = event.pointer("/data/object")?;
        let id = id_of(object)?.to_owned();
        let is_own = resource::event_family(claim)?.ends_with(text(object, "object")?)
            && claim.movement.target.as_ref().is_none_or(|target| *target == id)
            && Window::wide(claim).contains(number(event, "created"));
        let shown = match text(event, "type") {
            Some("payment_intent.payment_failed") if standing(object).may_yet_be_paid() => {
                Some(Conclusion::Declined(id.clone()))
            }
            Some("charge.failed" | "payment_intent.payment_failed" | "invoice.payment_failed") => {
                Some(Conclusion::DidNotHappen)
            }
            _ => self.without_a_read(claim, object).map(Conclusion::Happened),
        };
        is_own.then_some(Own { id, shown })
    }

    async fn shown_by_object(&self, claim: &Claim, id: String) -> Found {
        let read = resource::read(claim, &id, self.from).await?;
        // An intent is created before it is confirmed, so the confirm may be still to come.
        if claim.movement.is_immediate && standing(&read.object) == Standing::Idle {
            let was_declined = read.object.get("last_payment_error").is_some_and(Value::is_object);
            return was_declined.then_some(Conclusion::Declined(id)).ok_or(Miss::NotShown);
        }
        Ok(Conclusion::Happened(success(claim, &read.object, read.answer)))
    }
}

fn list_of(claim: &Claim) -> Option<List> {
    // A payment shows in the invoice itself, and its other events prove nothing.
    let last = if claim.operation == "invoices.pay" { "payment_failed" } else { "*" };
    Some(List::new(claim, format!("/v1/events?type={}.{last}&", resource::event_family(claim)?)))
}

fn key_of(event: &Value) -> Option<&str> {
    event.pointer("/request/idempotency_key")?.as_str()
}
