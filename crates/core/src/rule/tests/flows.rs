//! Step 5: what a flow learns from its past, and from a person.

use crate::{
    Claim, Duplicates, Guidance, Span, Tx,
    rule::flow::Judgement,
    testing::{Business, World, check},
};

fn after(business: &Business<'_>) -> World {
    let mut world = World::new("");
    world.observe(&[*business]);
    world
}

#[test]
fn a_past_mends_what_the_cold_rule_gets_wrong() {
    let table = "
        // request                          | owed after | repeats   | cold / learned
        key=                                | 30d 31d    | 5s 21h 3d | doubled 21h, doubled 3d /
        [pedido]=<serial>&card=<nonce>      | 70s 3d     | 15m 2d    | doubled 15m, doubled 2d /
        description=Nr <serial>-<nonce>     | 10m 7d     | 3h        | doubled 3h /
        key=trip:<code>:<declined>          | 1m 9h      | 30s 2d    | doubled 2d, blocked 1m, blocked 9h /
        kind=transfer&key=fee-<guid>-<declined> | 1s 40m | 5m 2d     | doubled 2d, blocked 1s, blocked 40m /
        [invoice_id]=<row>                  | 30d        | 1s 20m    | doubled 1s, doubled 20m /
        [order_id]=<row>                    | 3h 2d      | 2s 1m     | doubled 2s, doubled 1m /
        [verwerking]=<run>                  | 30d        | 26h       | doubled 26h /
        [machine]=VM4                       | 8s 25s 1d  |           | swallowed 8s, blocked 25s / blocked 8s, blocked 25s
        description=Credits                 | 5h 21h     | 2s        | blocked 5h / blocked 5h";
    check(table, |[request, again, repeats, _]| {
        let business = Business::new(request, again, repeats);
        let (cold, learned) =
            (World::new("").mistakes(&business), after(&business).mistakes(&business));
        format!("{cold} / {learned}").trim().to_owned()
    });
}

#[test]
fn each_verdict_says_what_it_rested_on() {
    let table = "
        // request                     | owed after | probe | says
        [pedido]=<serial>              | 3d         | 9d    | retries kept metadata[pedido], which is the same here
        key=                           | 30d        | 9d    | a payer pays again after about 30 days
        [machine]=VM4                  | 8s 1d      | 8s    | equal payments in quick succession are common";
    for (line, [request, again, gap, says]) in crate::testing::rows(table) {
        let business = Business::new(request, again, "");
        let mut world = after(&business);
        assert_eq!(world.probe(&business, "", gap, false), "held", "{line}");
        let reason = &world.row(world.calls as u128).reason;
        assert!(reason.contains(says), "{reason}");
    }
}

#[test]
fn a_reference_decides_after_a_lost_answer_too() {
    let business = Business::new("[beleg]=<serial>&[hash]=<nonce>", "30d", "");
    let mut world = after(&business);
    assert_eq!(world.probe(&business, "hang up", "5s", true), "new");
    assert_eq!(world.probe(&business, "hang up", "5s", false), "held");
    world.remember(Judgement::Same);
    assert_eq!(world.probe(&business, "hang up", "5s", false), "same");
    assert_eq!(world.probe(&business, "", "3d", false), "same");
    assert_eq!(world.probe(&business, "", "5s", true), "new");
}

#[test]
fn a_correct_key_stays_a_reference_though_some_lost_answers_are_never_retried() {
    let business = Business::new("key=trip:<code>:<declined>", "1m 9h", "2d");
    let mut world = after(&business);
    for payer in ["a", "b"] {
        world.send_and_learn(&format!("customer=cus_{payer}&key=trip:K000001{payer}:0"), "hang up");
        world.wait("1m");
        world.send_and_learn(&format!("customer=cus_{payer}&key=trip:K000002{payer}:0"), "");
    }
    assert_eq!(world.mistakes(&business), "");
}

#[test]
fn two_flows_of_one_payer_each_have_their_own_pace() {
    let (plan, credits) = (
        Business::new("description=Team plan&amount=4900", "30d", "25h"),
        Business::new("description=Platform credits", "21h 2d", "2s"),
    );
    let mut world = World::new("");
    world.observe(&[plan, credits]);
    assert_eq!([world.mistakes(&plan), world.mistakes(&credits)], ["", ""]);
}

#[test]
fn one_word_answers_for_a_flow() {
    let table = "
        // request          | owed after | word on       | then: gap, fault   | outcome
        description=Credits | 5h 21h     | separate 5h   | 3h       |         | new
        description=Credits | 5h 21h     | separate 5h   | 2h       |         | held
        description=Credits | 5h 21h     | separate 5h   | 3h       | hang up | same
        [machine]=VM4       | 8s 1d      | separate 8s   | 5s       |         | new
        [machine]=VM4       | 8s 1d      | separate 8s   | 1s       |         | held
        key=                | 30d        | same 10m      | 14d      |         | same
        key=                | 30d        | same 10m      | 28d      |         | new";
    check(table, |[request, again, word, gap, fault, _]| {
        let business = Business::new(request, again, "");
        let (mut world, (word, first_gap)) = (after(&business), word.split_once(' ').unwrap());
        assert_eq!(world.probe(&business, "", first_gap, true), "held");
        world.remember(if word == "same" { Judgement::Same } else { Judgement::Separate });
        world.probe(&business, fault, gap, true)
    });
}

#[test]
fn an_answer_does_not_reach_other_code_that_its_young_flow_took_in() {
    let table = "
        // answered for     | then                             | its repeat
        card=a              | card=b                           | new
        card=a              | description=Team plan&[plan]=pro | same
        description=Credits | description=Credits for Bo       | new
        description=Credits | description=Team plan            | same";
    check(table, |[answered, other, _]| {
        let mut world = World::new("");
        world.send_and_learn(&format!("customer=cus_early&{other}"), "");
        assert_eq!(world.probe(&Business::new(answered, "", ""), "", "1s", true), "same");
        world.remember(Judgement::Separate);
        world.probe(&Business::new(other, "", ""), "", "1s", true)
    });
}

#[test]
fn an_answer_in_a_flow_of_many_payers_covers_their_own_words_and_optional_parameters() {
    let business = Business::new("description=Zq<code>&?[coupon]=1", "1h", "");
    let mut world = after(&business);
    assert_eq!(world.probe(&Business::new("description=Ada", "", ""), "", "1h", true), "held");
    world.remember(Judgement::Separate);
    let other = Business::new("description=Bo&[coupon]=1", "", "");
    assert_eq!(world.probe(&other, "", "1h", true), "new");
}

#[test]
fn an_answer_goes_with_its_words_when_a_flow_parts() {
    let [plan, credits] =
        ["description=Team plan", "description=Credits"].map(|own| Business::new(own, "3d", ""));
    let mut world = World::new("");
    assert_eq!(world.probe(&credits, "", "1h", true), "held");
    world.remember(Judgement::Separate);
    world.observe(&[plan, credits]);
    assert_eq!([plan, credits].map(|own| world.probe(&own, "", "1h", true)), ["held", "new"]);
}

#[test]
fn a_payer_with_a_pace_of_their_own_is_not_held_to_the_cadence() {
    let mut world = after(&Business::new("key=", "30d", ""));
    for (earlier, outcome) in [(3, "held"), (4, "new")] {
        for _ in 0..earlier {
            world.send(&format!("customer=cus_{earlier}&key=&intent={{uuid}}"), "");
            world.wait("1d");
        }
        assert!(world.send(&format!("customer=cus_{earlier}&key="), "").starts_with(outcome));
    }
}

#[test]
fn a_learned_reference_is_found_behind_a_year_of_other_payments() {
    let mut world = after(&Business::new("[pedido]=<serial>", "3d", ""));
    for order in 7_000..7_020 {
        assert_eq!(world.send(&format!("[pedido]={order}"), ""), "new");
        world.wait("9d");
    }
    assert!(world.send("[pedido]=7000", "").starts_with("held"));
}

#[test]
fn a_flow_that_appears_later_inherits_no_answer() {
    let (bare, top_up) =
        (Business::new("card=a", "3d", ""), Business::new("description=Wallet top-up", "3d", ""));
    let mut world = after(&bare);
    let separate = Guidance { separate_after: Some(Span::ZERO), ..Guidance::default() };
    let id = world.flows.all()[0].id;
    std::sync::Arc::make_mut(&mut world.flows).guide(id, separate);
    world.observe(&[top_up]);
    let answers = Vec::from_iter(world.flows.all().iter().map(|flow| flow.guidance));
    assert_eq!(answers, [separate, Guidance::default()]);
    assert_eq!([bare, top_up].map(|own| world.probe(&own, "", "1s", true)), ["new", "same"]);
}

#[test]
fn an_order_that_left_before_its_neighbour_failed_is_no_retry_of_it() {
    for (fault, gap, is_a_retry) in
        [("decline", "2s", false), ("hang up", "100ms", false), ("hang up", "2s", true)]
    {
        let mut world = World::new("");
        world.send_and_learn("[order_id]=4001", fault);
        let slow = Claim { faltered_at: Some(world.now + Span::seconds(9)), ..world.claim(1) };
        world.tx.put_claim(&slow).unwrap();
        world.wait(gap);
        world.send_and_learn("[order_id]=4002", "");
        let places = &world.flows.all()[0].lore().places;
        assert_eq!(places.iter().any(|own| own.retries.changed > 0), is_a_retry, "{fault} {gap}");
    }
}

#[test]
fn a_flow_asks_only_what_traffic_cannot_tell() {
    let table = "
        description=Credits | 1h 9h | the same payer and amount came again 60 minutes to 9 hours later. Are these separate payments?
        key=                | 30d   | A payer pays about every 30 days here. Should a repeat within 15 days get the first answer?
        [pedido]=<serial>   | 1h 9h |";
    check(table, |[request, again, _]| {
        let world = after(&Business::new(request, again, ""));
        let asked = world.flows.all()[0].question().map(|own| own.to_string()).unwrap_or_default();
        asked.split_once("times, ").map_or(&*asked, |own| own.1).to_owned()
    });
}

#[test]
fn what_the_application_or_its_policy_says_outranks_what_was_learned() {
    let business = Business::new("key=", "30d", "");
    let mut world = after(&business);
    let mut under = |change: &dyn Fn(&mut Duplicates), request| {
        world.key(1).policy.duplicates = Duplicates::default();
        change(&mut world.key(1).policy.duplicates);
        world.probe(&Business { request, ..business }, "", "3d", true)
    };
    assert_eq!(under(&|_| {}, "key="), "held");
    assert_eq!(under(&|_| {}, "key=&intent=<serial>"), "new");
    assert_eq!(under(&|own| own.trust_client_keys = true, "key={uuid}"), "new");
    assert_eq!(under(&|own| own.windows.hold = Span::hours(1), "key="), "new");
    let mut written = after(&business).flows.all()[0].written();
    written.guidance = Guidance { separate_after: Some(Span::days(1)), ..Guidance::default() };
    assert_eq!(under(&|own| own.flows = vec![written.clone()], "key="), "new");
}

#[test]
fn a_flow_keeps_no_payers_values() {
    let world =
        after(&Business::new("description=Order <code> of Zq<payer>&[user]=<payer>", "3d", ""));
    let stored = serde_json::to_string(&*world.flows).unwrap().to_lowercase();
    let values =
        world.tx.claims.values().flat_map(|own| &own.movement.content.as_ref().unwrap().fields);
    let words = values.flat_map(|own| own.value.split(' ')).filter(|own| own.len() > 7);
    assert_eq!(words.clone().find(|own| stored.contains(&own.to_lowercase())), None);
    assert!(words.count() > 100);
}
