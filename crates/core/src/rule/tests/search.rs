//! Step 2 in a crowd: complete, and at a cost that does not grow with it.

use proptest::{prelude::*, sample::select};

use crate::{
    Digest, Duplicates, Span, Time, Tx,
    rule::{
        Finding, Index, Inquiry, Ruling,
        finding::judge,
        findings,
        flow::{Flows, Reach},
        tags_of,
    },
    testing::{World, Written, rows, seeded},
};

/// Sends everything, so that a crowd can grow.
const OBSERVE: &str = r#""duplicates": {"mode": "observe"}"#;
const CROWD: usize = 40;

const SHAPES: &[&str] = &[
    "",
    "key=",
    "[order_id]=N",
    "[order_id]=N&[run_id]={uuid}&key=",
    "[order_id]=N&amount=5",
    "[order_id]=N&customer=cus_B",
    "[order_id]=N-retry-1&card=b",
    "key=order-N-{uuid}",
    "key=order-N:order-1:{ms}",
    "key=invoice-N:{uuid}",
    "key=cus_A:2026-0N:{uuid}",
    "key=cus_A:2026-0N:2026-10-07:{uuid}",
    "[month]=2026-0N",
    "[payment_id]=N&[at]={ms}",
    "description=Seat N at {%F %T}",
    "source_transaction=ch_N",
    "key=hash-N-{ms}",
];
const WAITS: &[&str] = &["", "", "", "1s", "1s", "1s", "50s", "3m", "11m", "7h", "3d"];

/// The strongest ruling that stops a request, by the index and by comparing with every payment.
fn both_ways(world: &mut World, request: &str, policy: &Duplicates) -> [Option<Ruling>; 2] {
    let written = Written::new(request, world.now, 9_999);
    let profile = written.profile();
    let index = Index::new(world.account(), "", &profile);
    let (flows, reach, now) = (&Flows::default(), &Reach::default(), world.now);
    let inquiry = Inquiry {
        index: &index,
        identity: None,
        policy,
        same_key: None,
        now,
        flows,
        sketch: None,
        reach,
    };
    let all = world.tx.claims.values().filter(|claim| claim.can_match());
    let by_comparing = all.filter_map(|claim| judge(claim.clone(), &inquiry)).collect();
    [findings(&mut world.tx, &inquiry).unwrap(), by_comparing].map(|found: Vec<Finding>| {
        found.iter().map(Finding::in_force).max().filter(|ruling| *ruling >= Ruling::Hold)
    })
}

fn request() -> impl Strategy<Value = String> {
    (select(SHAPES), 1..4u8).prop_map(|(shape, number)| shape.replace('N', &number.to_string()))
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn the_index_finds_what_comparing_with_everything_finds(
        history in prop::collection::vec(
            (select(WAITS), request(), select(vec!["", "", "", "", "hang up", "decline"])),
            20,
        ),
        probes in prop::collection::vec((select(WAITS), request()), 8),
    ) {
        let mut world = World::new(OBSERVE);
        for (wait, request, fault) in history {
            world.wait(wait);
            world.send(&format!("{request}&intent={{uuid}}"), fault);
        }
        for (wait, request) in probes {
            world.wait(wait);
            let [indexed, compared] = both_ways(&mut world, &request, &Duplicates::default());
            prop_assert_eq!(indexed, compared, "{}", request);
        }
    }
}

/// Sends `count` requests, numbered from 1001 in place of `N`, without judging them by content.
fn crowd(world: &mut World, shape: &str, count: usize, gap: Span) {
    for number in 1001..1001 + count {
        let request = format!("{}&intent={{uuid}}", shape.replace('N', &number.to_string()));
        assert_eq!(world.send(&request, ""), "new");
        world.now = world.now + gap;
    }
}

/// One first look takes 8 payments. A search that read the crowd would take them all.
#[test]
fn a_crowd_costs_a_few_reads_and_hides_nobody() {
    let table = "
        [order_id]=N                          |
        key=order-N-{ms}                      |
        [payment_id]=N                        |
        description=Seat N                    |
        kind=transfer&transfer_group=N        |
        kind=transfer&source_transaction=ch_N |
        kind=intent&transfer_group=N          |
        key=hashN                             | trust_client_keys";
    for (line, [shape, trust]) in rows(table) {
        let policy = format!(r#""duplicates": {{"trust_client_keys": {}}}"#, !trust.is_empty());
        let mut world = World::new(&policy);
        crowd(&mut world, shape, CROWD, Span(100));
        let retry = if shape.starts_with("kind=transfer") { "held #1" } else { "same #1" };
        for (number, expected) in [("1001", retry), ("1999", "new")] {
            world.tx.claims_read = 0;
            assert_eq!(world.send(&shape.replace('N', number), ""), expected, "{line}");
            assert!(world.tx.claims_read <= 12, "{} reads: {line}", world.tx.claims_read);
        }
    }
}

/// No cover thins these crowds, since their requests differ only in a key or a time.
#[test]
fn a_crowd_that_nothing_thins_costs_the_same_at_any_size() {
    for shape in ["key=ride:N", "[starts]=2031-01-01T00:00:00Z&[until]=190000N", "[at]=190000N"] {
        let reads = [80, 400].map(|count| {
            let mut world = World::new(OBSERVE);
            for number in 1001..1001 + count {
                world.tx.claims_read = 0;
                world.send(&shape.replace('N', &number.to_string()), "");
                world.wait("100ms");
            }
            world.tx.claims_read
        });
        assert!(reads[1] <= reads[0].max(12) && reads[1] <= 80, "{reads:?} reads: {shape}");
    }
}

#[test]
fn a_crowd_of_equals_is_read_only_as_far_as_it_can_matter() {
    let table = "
        // crowd            | then after | request             | outcome
        key=                |            | key=                | same #40
        key=                | 5m         | key=                | held #40
        key=                | 6d         | key=                | new
        kind=message&text=a | 5m         | kind=message&text=a | new";
    for (line, [shape, wait, request, expected]) in rows(table) {
        let mut world = World::new("");
        crowd(&mut world, shape, CROWD, Span(100));
        world.wait(wait);
        world.tx.claims_read = 0;
        assert_eq!(world.send(request, ""), expected, "{line}");
        assert!(world.tx.claims_read <= 20, "{} reads: {line}", world.tx.claims_read);
    }
}

#[test]
fn an_order_id_that_every_customer_shares_is_read_only_so_far() {
    let mut world = World::new("");
    crowd(&mut world, "[cart_id]=1&customer=cus_N", 70, Span(100));
    world.tx.claims_read = 0;
    assert_eq!(world.send("[cart_id]=1", ""), "new");
    assert!((64..70).contains(&world.tx.claims_read));
}

#[test]
fn what_lies_behind_a_crowd_is_found() {
    let table = "
        // first                   | fault   | crowd                | wait | later                    | outcome
        card=a                     | hang up | [order_id]=N         | 3h   | card=b                   | held #1
        key=                       |         | key=hashN            |      | key=other                | same #1
        key=a:b                    |         | key=hashN            | 10s  | key=a:b:{uuid}           | same #1
        key=order-7                |         | key=order-N          | 5d   | key=order-7-{uuid}       | held #1
        description=Seat 7         |         | description=Seat N   |      | description=Seat 7 try 2 | same #1
        [month]=2026-10            |         | amount=N             | 399d | [month]=2026-10          | held #1
        key=order-7:order-8        |         | key=order-N          | 1h   | key=order-7              | held #1
        key=order-7                |         | key=order-N          | 1h   | key=order-7:order-8      | held #1
        key=order-7:order-8        | hang up | key=order-N          | 2d   | key=order-7              | held #1
        [order]=7&customer=a       | hang up | [order]=7&customer=N | 19h  | [order]=7                | held #1
        kind=intent&mandate=m_1    |         | kind=intent&card=N   | 1h   | kind=confirm&on=pi&a=b_c | held #1";
    for (line, [first, fault, shape, wait, later, expected]) in rows(table) {
        let mut world = World::new("");
        world.send(first, fault);
        world.wait("1s");
        crowd(&mut world, shape, 10, Span(100));
        world.wait(wait);
        assert_eq!(world.send(later, ""), expected, "{line}");
    }
}

#[test]
fn a_payment_that_was_seen_late_is_replayed_from_behind_a_crowd() {
    let mut world = World::new("");
    world.play("| key=a:b | hang up | new");
    world.wait("3h");
    crowd(&mut world, "key=hashN", 10, Span(100));
    world.play(
        "1h  | key=a:b:{uuid} | | same #1
         15s- | key=a:b:{uuid} | | same #1
         1ms | key=a:b:{uuid} | | held #11",
    );
}

#[test]
fn so_is_a_message_that_was_seen_a_little_late() {
    let mut world = World::new("");
    world.play("| kind=message&text=a | hang up | new \n 2m | kind=message&text=a | | same #1");
    crowd(&mut world, "kind=message&text=N", 10, Span(100));
    world.play("28s | kind=message&text=a | | same #1");
}

#[test]
fn one_identity_many_times_over_is_read_only_to_the_first_that_decides() {
    let mut world = World::new(OBSERVE);
    (0..20).for_each(|_| _ = world.send("intent=a", ""));
    world.tx.claims_read = 0;
    assert_eq!(world.send("intent=a", ""), "listed");
    assert!(world.tx.claims_read <= 12);
}

#[test]
fn only_the_orders_of_charges_and_intents_are_filed_across_payers() {
    for (request, count) in [("[order]=1&key=sub_1", 1), ("kind=transfer&[order]=1", 0)] {
        let written = Written::new(request, Time::EPOCH, 1);
        let profile = written.profile();
        assert_eq!(Index::within(Digest([0; 16]), &profile).order_tags().count(), count);
    }
}

/// A store removes a payment's index entries by these, so none may be left out.
#[test]
fn a_payment_knows_every_tag_that_it_is_filed_under() {
    let mut world = World::new("");
    world.play("| [order]=1&intent=a&key= | hang up | new \n 1h | [order]=1&intent=a | | same #1");
    let (claim, account) = (world.claim(1), world.account().clone());
    let tags = tags_of(&account, &claim);
    // Party, group, twin, what the key names, no key, the field, the order, identity, object, seen late.
    assert_eq!(tags.len(), 10);
    for (tag, at) in tags {
        assert_eq!(world.tx.filed(tag, Time::EPOCH, 2).unwrap(), [(at, claim.id)]);
    }
}
