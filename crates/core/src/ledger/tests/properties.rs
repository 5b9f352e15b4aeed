use std::collections::BTreeMap;

use proptest::{prelude::*, sample::select};

use super::{cap_the_account, caps};
use crate::{
    Span,
    testing::{World, seeded},
};

const KINDS: &[&str] = &["charge", "transfer", "draft", "confirm&on=a", "capture&on=a"];
const FAULTS: &[&str] =
    &["", "", "hang up", "decline", "unreachable", "lose request", "lose answer"];

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn totals_equal_a_recount_and_the_vendor_stays_under_the_cap(
        history in prop::collection::vec(
            (select(vec!["", "", "3m", "40m"]), select(KINDS), 1..4u8, select(FAULTS)),
            24,
        ),
    ) {
        let mut world = World::new(&caps("30usd hour, 20usd hour each"));
        world.add_key(3, Some(1), &caps("10usd hour out, 2 hour"));
        cap_the_account(&mut world, "40usd hour");
        // Each object is for 10 USD, and counts in the hour in which the vendor first had it.
        let mut made_in_hour: BTreeMap<i64, usize> = BTreeMap::new();
        for (wait, kind, number, fault) in history {
            let before = world.vendor.objects.len();
            world.wait(wait);
            world.send(&format!("kind={kind}&customer=c{number}&as={number}"), fault);
            *made_in_hour.entry(world.now.0 / Span::hours(1).0).or_default() +=
                world.vendor.objects.len() - before;
            world.assert_totals_equal_a_recount();
        }
        prop_assert!(made_in_hour.values().all(|made| *made <= 4), "{:?}", made_in_hour);
    }
}
