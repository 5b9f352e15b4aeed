//! What the vendor alone would get right stays right: it does a stable key's work once a day.

use super::{Judgement, Property};
use crate::{
    history::{History, Movement},
    plan::DAY,
};

pub(super) fn check(history: &History, judgement: &mut Judgement) {
    if !history.plan.vendor_idempotency {
        return;
    }
    let with_time = |(place, movement): (usize, _)| Some((history.events.get(place)?.0, movement));
    let paid: Vec<(_, &Movement)> =
        history.journal().filter(|(_, own)| is_protected(own)).filter_map(with_time).collect();
    for (count, (at, later)) in paid.iter().enumerate() {
        for (first_at, first) in paid.iter().take(count) {
            let (one, other) = (&first.request, &later.request);
            if one.idempotency_key == other.idempotency_key && at - first_at < DAY {
                judgement.broke(
                    Property::NeverWorse,
                    format!("one key paid twice, in {one} and {other}"),
                );
            }
        }
    }
}

/// The proxy gives up a key only once the vendor answers it with an old error, or a person says so.
fn is_protected(movement: &Movement) -> bool {
    let Movement { request, clearance, by_browser_after, .. } = movement;
    let kept_its_key = clearance
        .as_ref()
        .is_none_or(|own| Some(&own.upstream_key) == request.idempotency_key.as_ref());
    request.job.has_stable_keys()
        && request.action.pays()
        && by_browser_after.is_none()
        && kept_its_key
}
