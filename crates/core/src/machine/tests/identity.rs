//! Step 1.2.

use crate::testing::{World, check, story};

const PER_MONTH: &str = r#""duplicates": {"identity": ["customer"], "per": "month"}"#;

#[test]
fn a_declared_identity_decides_with_no_time_limit() {
    let world = story(
        "",
        "     | intent=a&[order]=1&key=x  | | new
              | intent=b&[order]=1        | | new
         900d | intent=a&[order]=1&card=b | | same #1
              | intent=a&key=y            | | same #1
              | intent=a&amount=5         | | held #1
              | intent=a&customer=b       | | held #1
              | intent=a&[order]=2        | | held #1
              | intent=a&[cart]=1         | | held #1
              | intent=a&as=2             | | held #1
              | intent=a&kind=transfer    | | new
              | intent=a&account=acct_1   | | new",
    );
    assert_eq!(world.open_reviews(), ["held 1"; 5].join(", "));
    assert!(world.row(3).reason.contains("both declare one identity"));
}

#[test]
fn the_header_is_a_way_through_a_hold() {
    story("", "| | | new \n 1h | | | held #1 \n | intent=second | | new");
}

#[test]
fn an_identity_outranks_trusted_keys() {
    story(
        r#""duplicates": {"trust_client_keys": true}"#,
        "| intent=a&key=x | | new \n | intent=a&key=y | | same #1",
    );
}

#[test]
fn a_payment_that_failed_or_was_undone_frees_its_identity() {
    story(
        "",
        "| intent=a                    | decline | decline
         | intent=a                    |         | new
         | kind=refund&on=#2&whole=yes |         | new
         | intent=a                    |         | new
         | intent=a                    |         | same #4",
    );
}

#[test]
fn an_identity_is_found_behind_many_declines() {
    let mut world = story("", "| intent=a | awaiting_customer | new");
    for _ in 0..9 {
        world.play("1ms | intent=a&card=b | decline | decline");
    }
    world.vendor.objects.insert("#1".into(), crate::Standing::Done);
    world.play("1m | intent=a | | same #1");
}

#[test]
fn one_identity_never_replays_another_intent() {
    story("", "| kind=confirm&on=a&intent=x | | new \n | kind=confirm&on=b&intent=x | | held #1");
}

#[test]
fn one_payment_for_each_customer_in_each_month() {
    story(
        PER_MONTH,
        "    |             | | new
             | customer=b  | | new
             | amount=5    | | held #1
         24d |             | | same #1
         1d  |             | | new",
    );
}

#[test]
fn the_order_of_the_fields_does_not_matter_and_a_missing_one_leads_to_step_2() {
    let mut world = World::new(r#""duplicates": {"identity": ["customer", "metadata[plan]"]}"#);
    world.add_key(2, None, r#""duplicates": {"identity": ["metadata[plan]", "customer"]}"#);
    world.play(
        "    | [plan]=a          | | new
             | [plan]=b          | | new
             |                   | | same #2
         50d | [plan]=a&as=2     | | same #1
             |                   | | new
             | [plan]=c          | | listed",
    );
}

#[test]
fn a_calendar_boundary_alone_does_not_part_two_requests() {
    let table = "
        month | 2026-10-31T22:00:00Z | 4h   | held #1
        month | 2026-10-31T22:00:00Z | 20h- | held #1
        month | 2026-10-31T22:00:00Z | 20h  | new
        month | 2026-10-31T23:59:59Z | 2s   | same #1
        month | 2026-10-01T00:30:00Z | 31d  | new
        day   | 2026-10-31T22:00:00Z | 6h-  | held #1
        day   | 2026-10-31T22:00:00Z | 6h   | new
        day   | 2026-10-31T10:00:00Z | 15h  | new
        hour  | 2026-10-31T10:50:00Z | 14m  | held #1
        hour  | 2026-10-31T10:50:00Z | 15m  | new";
    check(table, |[per, start, wait, _]| {
        let mut world = World::new(&PER_MONTH.replace("month", per));
        world.now = start.parse().unwrap();
        world.play("| | | new");
        world.wait(wait);
        world.send("", "")
    });
}
