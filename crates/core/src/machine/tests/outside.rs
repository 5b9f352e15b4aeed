//! Payments that did not cross the proxy, and what a browser does with those that did.

use crate::{
    AccountId, Cause, ClaimId, Moved, Sighting, Span, Standing, Time,
    machine::{self, Road, Work},
    testing::{CAPPED, World, Written, check, story},
};

impl World {
    /// `object` was made `ago` by that request, which did not cross the proxy.
    fn sighting(&mut self, object: &str, request: &str, ago: Span, standing: Standing) -> Sighting {
        let at = self.now - ago;
        let written = Written::new(&format!("key=&{request}"), at, 0);
        let movement = written.description().movement().cloned().unwrap();
        self.vendor.objects.insert(object.into(), standing);
        Sighting {
            object: object.into(),
            ties: Vec::new(),
            order: Vec::new(),
            history: String::new(),
            standing,
            cause: Cause::Request(written.client_key),
            money: Some(Moved {
                id: object.into(),
                at,
                operation: "charges.create",
                movement,
                counterparty: None,
            }),
        }
    }

    fn take_in(&mut self, sightings: &[Sighting]) {
        let account = self.account().clone();
        machine::take_in(&mut self.tx, &account, &self.flows, (sightings, Road::Page), self.now)
            .unwrap();
    }

    fn pay_outside(&mut self, object: &str, request: &str) {
        let seen = self.sighting(object, request, Span::ZERO, Standing::Done);
        self.take_in(&[seen]);
    }

    fn listed(&self) -> Vec<&str> {
        self.tx.reviews.values().filter_map(|own| own.latest.object.as_deref()).collect()
    }

    /// Reads what is due, and gives the number of reads.
    fn attend(&mut self) -> usize {
        let open = machine::attend(&mut self.tx, AccountId(1), self.now).unwrap().open;
        for claim in &open {
            let reading = self.vendor.read(claim).unwrap();
            Work::Update(claim.clone(), reading.into(), self.flows.clone())
                .run(&mut self.tx, self.now)
                .unwrap();
        }
        open.len()
    }
}

#[test]
fn a_payment_made_elsewhere_is_held_against_and_never_replayed() {
    let table = "
        // elsewhere            | wait | request                    | outcome
        card=a                  | 1s   | off_session=true           | held
        card=a                  | 21h  | key=                       | new
        [order]=1               | 5d   | [order]=1&card=b           | held
        [order]=1               | 1s   | [order]=2                  | new
        [month]=2026-10         | 20d  | [month]=2026-10            | held
        kind=refund&on=ch       | 3m   | kind=refund&on=ch          | held
        // The vendor replays these itself.
        key=a                   | 1h   | key=a                      | new
        key=a&[order]=1         | 2d   | key=a&[order]=1            | held";
    check(table, |[first, wait, later, _]| {
        let mut world = World::new("");
        world.pay_outside("direct", first);
        world.wait(wait);
        world.send(later, "").split(' ').next().unwrap().to_owned()
    });
}

#[test]
fn a_paid_order_gets_no_second_offer_and_an_unpaid_one_any_number() {
    let mut world = World::new("");
    (0..20).for_each(|_| assert_eq!(world.send("kind=draft&[order]=1", ""), "new"));
    assert!(world.vendor.reads <= 3 * 20, "{} reads", world.vendor.reads);
    world.vendor.objects.insert("#20".into(), Standing::Done);
    world.play(
        "1m | kind=draft&[order]=1               | | held #20
            | [order]=1                          | | held #20
            | kind=draft&[order]=2               | | new
            | kind=draft&[order]=1&amount=5      | | new
            | kind=draft&[order]=1&customer=b    | | new
            | kind=draft&[order]=1&intent=meant  | | new
            | kind=draft                         | | new",
    );
}

#[test]
fn an_offer_passes_if_the_earlier_one_cannot_be_read_and_a_payment_does_not() {
    let mut world = story("", "| kind=draft&[order]=1 | | new");
    world.vendor.objects.clear();
    world.play("| kind=draft&[order]=1 | | new \n | [order]=1 | | held #1");
}

#[test]
fn two_payments_that_are_one_are_listed_once_in_whatever_order_they_are_seen() {
    for order in [[0, 1, 2], [2, 1, 0], [1, 0, 2]] {
        let mut world = World::new("");
        world.wait("40d");
        let seen = [("first", 2), ("second", 1), ("last month's", 720)].map(|(object, hours)| {
            world.sighting(object, "description=Plan", Span::hours(hours), Standing::Done)
        });
        for place in order.into_iter().chain(order) {
            world.take_in(&seen[place..=place]);
        }
        assert_eq!((world.listed(), world.tx.claims.len()), (vec!["second"], 3));
    }
}

#[test]
fn a_call_that_passed_before_its_twin_was_seen_is_listed() {
    let mut world = World::new("");
    let seen = world.sighting("direct", "[order]=1", Span::ZERO, Standing::Done);
    world.play("1m | [order]=1 | | new");
    world.take_in(&[seen]);
    assert_eq!(world.listed(), ["#1"]);
}

#[test]
fn two_tabs_that_each_pay_are_listed_after_one_read_of_each() {
    let mut world = story("", "| kind=draft&[order]=1 | | new \n | kind=draft&[order]=1 | | new");
    let seen = ["#1", "#2"].map(|own| world.sighting(own, "[order]=1", Span::ZERO, Standing::Done));
    for reads in [2, 0] {
        world.take_in(&seen);
        assert_eq!(world.attend(), reads);
    }
    assert_eq!((world.listed(), world.tx.claims.len()), (vec!["#2"], 2));
}

#[test]
fn the_proxys_own_payment_is_not_taken_for_another() {
    for fault in ["", "lose answer"] {
        let mut world = World::new("");
        world.send("kind=transfer&key=a", fault);
        world.pay_outside("#1", "kind=transfer&key=a");
        assert_eq!(Vec::from_iter(world.tx.claims.keys()), [&ClaimId(1)]);
        assert!(world.tx.alerts.values().all(|own| own.kind() != "outside"));
    }
}

#[test]
fn a_late_event_takes_nothing_back() {
    let mut world = World::new("");
    let seen = [Standing::Undone, Standing::Processing, Standing::Done]
        .map(|own| world.sighting("direct", "", Span::ZERO, own));
    seen.iter().for_each(|own| world.take_in(std::slice::from_ref(own)));
    assert_eq!(world.send("", ""), "new");
}

#[test]
fn only_new_money_that_leaves_by_a_request_raises_an_alert() {
    let table = "
        kind=refund   | now    | request | 1
        kind=transfer | now    | request | 1
        kind=charge   | now    | request | 0
        kind=transfer | now    |         | 0
        kind=transfer | before | request | 0";
    check(table, |[request, when, cause, _]| {
        let mut world = World::new("");
        let ago = Span::days((when == "before").into());
        let mut seen = world.sighting("direct", request, ago, Standing::Done);
        seen.cause = if cause.is_empty() { Cause::NoRequest } else { seen.cause };
        world.take_in(&[seen.clone(), seen]);
        world.tx.alerts.values().filter(|own| own.kind() == "outside").count().to_string()
    });
}

#[test]
fn the_alert_is_raised_though_a_later_event_came_first() {
    let mut world = World::new("");
    let made = world.sighting("direct", "kind=transfer", Span::ZERO, Standing::Done);
    world.take_in(&[Sighting { cause: Cause::NoRequest, ..made.clone() }]);
    assert!(world.tx.alerts.is_empty());
    world.take_in(&[made]);
    assert_eq!(world.tx.alerts.len(), 1);
}

#[test]
fn an_abandoned_intent_costs_a_few_reads_once_events_are_followed() {
    let reads = [false, true].map(|is_followed| {
        let mut world = World::new(CAPPED);
        world.account().is_followed = is_followed;
        world.send("kind=draft", "");
        let mut reads = 0;
        while let Some(due_at) = world.claim(1).due_at.filter(|own| *own < Time::NEVER) {
            world.now = due_at;
            reads += world.attend();
        }
        reads
    });
    assert!(reads[0] > 40 && reads[1] == 3, "{reads:?}");
}
