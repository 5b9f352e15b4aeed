//! The verdict in a flow, from what the flow is said to know.

use super::pair;
use crate::{
    Guidance, Place, Span, Windows,
    rule::{
        Earlier, Object,
        flow::{Bearing, Meaning, PlaceLore, Sameness, Votes},
        learned_ruling,
    },
    testing::{check, span},
};

fn bearing(facts: &str) -> Bearing {
    let has = |fact| facts.split(' ').any(|own| own == fact);
    let place = |meaning| PlaceLore {
        place: Place::default(),
        meaning,
        retries: Votes::default(),
        recurs_after: has("recurs").then_some(Span::days(10)),
    };
    Bearing {
        reference: has("reference").then(|| (Sameness::Same, place(Meaning::Reference))),
        per_attempt: has("nonce").then(|| place(Meaning::PerAttempt)),
        cadence: has("monthly").then_some(Span::days(28)),
        is_quick: has("quick"),
        guidance: Guidance {
            same_within: has("same").then_some(Span::minutes(10)),
            even_if_changed: has("changed"),
            separate_after: has("separate").then_some(Span::ZERO),
            ..Guidance::default()
        },
        ..Bearing::default()
    }
}

#[test]
fn each_fact_changes_only_its_own_verdicts() {
    let table = "
        // first          | later             | age  | first was | the flow        | verdict
        key=              | key=              | 1s   |        | quick              | Hold QuickSuccession
        key=              | key=              | 1s   |        | quick reference    | Replay
        [order]=1         | [order]=1         | 1s   |        | quick              | Replay
        [month]=2026-10   | [month]=2026-10   | 1s   |        | quick              | Replay
        [attempt]=1       | [attempt]=2       | 1s   |        | quick              | Replay
        key=              | key=              | 1h   |        | separate           | Forward Told
        key=              | key=              | 1h   |        | separate reference | Hold Reference
        key=              | key=              | 5d-  |        | reference recurs   | Hold Reference
        key=              | key=              | 5d   |        | reference recurs   | Forward
        [id]=1            | [id]=2            | 1s   |        | nonce              | Hold PerAttempt
        [id]=1            | [id]=2            | 1h   |        | nonce              | Forward
        [id]=1            | [id]=2            | 1s   |        | nonce monthly      | Forward
        [id]=1            | [id]=2            | 1s   | unseen | nonce monthly      | Hold
        [order]=1         | [order]=2         | 1s   | unseen | nonce monthly      | Hold PerAttempt
        card=a            | card=b            | 20d  |        | monthly            | Suspect Cadence
        card=a            | card=b            | 21d  |        | monthly            | Forward
        // A person has said that a repeat within ten minutes is one payment.
        key=              | key=              | 5m   |        | same               | Replay Told
        key=              | key=              | 19h  |        | same               | Replay Told
        key=              | key=              | 19h  |        | same monthly       | Hold
        key=              | key=              | 21h  |        | same               | Forward
        key=              | key=              | 21h  | held   | same               | Hold
        [trace_id]=a      | [trace_id]=b      | 5m   |        | same               | Replay Told
        [run]=a           | [run]=b           | 5m   |        | same               | Replay Told
        key=a:1           | key=a:2           | 5m   |        | same               | Hold
        key=              | key=              | 5m   | other  | same               | Hold
        [id]=1            | [id]=2            | 5m   |        | same nonce         | Replay Told
        card=a            | card=b            | 5m   |        | same               | Suspect
        card=a            | card=b            | 5m   |        | same changed       | Hold Told
        key=              | amount=5          | 5m   |        | same               | Forward
        key=              | amount=5          | 5m   |        | same changed       | Hold Told
        [order]=1         | [order]=2         | 5m   |        | same changed       | Forward";
    check(table, |[first, later, age, fate, facts, _]| {
        let earlier = Earlier {
            since_seen: (fate != "unseen").then(|| span(age)),
            has_held: fate == "held",
            object: if fate == "other" { Object::Another } else { Object::Made },
            ..Earlier::seen(span(age))
        };
        let pair = pair(first, span(age), later);
        let (ruling, basis) = learned_ruling(&pair, earlier, &Windows::default(), &bearing(facts));
        basis.map_or(format!("{ruling:?}"), |basis| format!("{ruling:?} {basis:?}"))
    });
}
