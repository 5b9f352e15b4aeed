//! Once faults have stopped, nothing is left half done, and no payment is a secret.

use super::{Judgement, Property};
use crate::history::{Booked, ClaimState, Event, History};

pub(super) fn check(history: &History, judgement: &mut Judgement) {
    for event in history.events() {
        if let Event::Broke(why) = event {
            judgement.broke(Property::AtRest, why.clone());
        }
    }
    for claim in &history.books.claims {
        match claim.state {
            ClaimState::Succeeded | ClaimState::Failed => {}
            ClaimState::Unknown if claim.flags.contains(&"unknown") => {
                judgement.remarks.push("at the end: unknown, reserved and flagged");
            }
            ClaimState::Unknown | ClaimState::Busy => {
                judgement
                    .broke(Property::AtRest, format!("neither settled nor flagged: {claim:?}"));
            }
        }
    }
    check_journal(history, judgement);
}

fn check_journal(history: &History, judgement: &mut Judgement) {
    for (place, movement) in history.journal().filter(|(_, own)| own.request.action.pays()) {
        let (request, object) = (&movement.request, movement.object);
        let Some(clearance) = &movement.clearance else { continue };
        if history.undoing(object).is_some() || history.was_written_off((place, movement)) {
            continue;
        }
        let is_its = |claim: &&Booked| claim.call == clearance.claim;
        let claims = || history.books.claims.iter().filter(is_its);
        let is_flagged = |kind| claims().any(|claim| claim.flags.contains(&kind));
        let is_settled =
            claims().any(|own| (own.state, own.object) == (ClaimState::Succeeded, Some(object)));
        // Without events, an equal payment that was wrongly written off can be taken for this one.
        let is_a_twins = |own: &Booked| {
            history
                .journal()
                .any(|twin| Some(twin.1.object) == own.object && history.was_written_off(twin))
        };
        if !history.plan.has_events && claims().any(is_a_twins) {
            continue;
        }
        // Whoever pays in a browser knows of it.
        let is_told = movement.by_browser_after.is_some()
            || history.deliveries(request.action, object).next().is_some();
        if !is_settled && (history.plan.has_events || !is_flagged("unknown")) {
            judgement
                .broke(Property::AtRest, format!("{request} went through, and is not settled"));
        } else if is_settled && !is_told && !is_flagged("unseen") {
            judgement.broke(Property::AtRest, format!("{request} went through, and nobody knows"));
        } else if is_settled && !is_told {
            judgement.remarks.push("at the end: paid, unseen and flagged");
        }
    }
}
