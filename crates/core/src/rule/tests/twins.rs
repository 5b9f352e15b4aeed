//! Observe mode records the verdicts that enforcing gives.

use proptest::{prelude::*, sample::select};

use crate::{
    Verdict,
    testing::{World, seeded},
};

const REQUESTS: &[&str] = &[
    "",
    "",
    "key=",
    "key=a",
    "[order_id]=1",
    "[order_id]=2",
    "[order_id]=1&card=b",
    "amount=5",
    "[run]={uuid}",
    "[try]={ms}",
    "kind=transfer",
    "kind=refund",
    "intent=a",
    "kind=subscription",
    "kind=message&text=a",
];
const WAITS: &[&str] = &["1s", "1s", "10s", "70s", "70s", "11m", "7h", "19h", "3d"];

/// For each call, what was or would have been done with it.
fn verdicts(mode: &str, calls: &[(&str, &str, &str)]) -> Vec<Verdict> {
    let mut world = World::new(&format!(r#""duplicates": {{"mode": "{mode}"}}"#));
    let verdict = |(wait, request, fault): &(&str, &str, &str)| {
        world.wait(wait);
        world.send(request, fault);
        let row = world.row(world.calls as u128);
        row.would_be.unwrap_or(row.verdict)
    };
    calls.iter().map(verdict).collect()
}

#[test]
fn a_repeat_that_would_be_replayed_does_not_lengthen_the_window() {
    let calls = ["", "70s", "70s"].map(|wait| (wait, "[order_id]=1", ""));
    assert_eq!(verdicts("observe", &calls), [Verdict::Forwarded, Verdict::Replayed, Verdict::Held]);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn an_observing_and_an_enforcing_twin_agree(
        calls in prop::collection::vec(
            (select(WAITS), select(REQUESTS), select(vec!["", "", "", "", "hang up", "decline"])),
            1..14,
        ),
    ) {
        prop_assert_eq!(verdicts("observe", &calls), verdicts("enforce", &calls));
    }
}
