use onceward_sim::{Bug, Property, check, simulate};

fn assert_sound(seeds: impl IntoIterator<Item = u64>) {
    for seed in seeds {
        let history = simulate(seed, None);
        let violations = check(&history).violations;
        assert!(violations.is_empty(), "{history}\nseed {seed}: {violations:#?}");
    }
}

fn assert_caught(bug: Bug, property: Property) {
    let breaks_it = |seed| {
        let violations = check(&simulate(seed, Some(bug))).violations;
        violations.iter().any(|violation| violation.property == property)
    };
    assert!((0..300).any(breaks_it), "no history showed {bug:?} to break {property:?}");
}

#[test]
fn the_first_hundred_histories_keep_every_promise() {
    assert_sound(0..100);
}

#[test]
fn the_second_hundred_histories_keep_every_promise() {
    assert_sound(100..200);
}

#[test]
fn histories_that_reach_rare_turns_keep_every_promise() {
    assert_sound([
        13_176, 81_630, 117_753, 218_542, 317_967, 494_540, 573_923, 632_754, 704_499, 744_543,
        864_256, 886_139, 891_665, 891_725,
    ]);
}

#[test]
fn a_seed_decides_its_history() {
    for seed in 0..5 {
        let history = simulate(seed, None);
        assert_eq!(history, simulate(seed, None));
        assert_ne!(history, simulate(seed + 1, None));
    }
}

#[test]
fn a_double_send_is_caught() {
    assert_caught(Bug::DoubleSend, Property::Once);
}

#[test]
fn a_cap_race_is_caught() {
    assert_caught(Bug::CapRace, Property::WithinCaps);
}

#[test]
fn a_swallowed_order_is_caught() {
    assert_caught(Bug::IgnoredReference, Property::NotSwallowed);
}

#[test]
fn a_lost_acknowledgement_is_caught() {
    assert_caught(Bug::LostCommit, Property::Stable);
}

#[test]
fn an_abandoned_payment_is_caught() {
    assert_caught(Bug::IdleWorker, Property::AtRest);
}

#[test]
fn a_wrong_total_is_caught() {
    assert_caught(Bug::LeakedTotal, Property::Counted);
}

#[test]
fn a_stale_unpaid_state_that_decides_is_caught() {
    assert_caught(Bug::StaleUnpaid, Property::Once);
}

#[test]
fn a_send_under_another_key_than_the_applications_is_caught() {
    assert_caught(Bug::OwnKey, Property::NeverWorse);
}

#[test]
fn a_replay_that_rests_on_learning_alone_is_caught() {
    assert_caught(Bug::LearnedReplay, Property::NotSwallowed);
}
