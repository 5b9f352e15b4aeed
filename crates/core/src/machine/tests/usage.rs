//! Reports of usage, of which equal ones are ordinary.

use crate::testing::{World, story};

fn reports(table: &str) -> World {
    story("", &table.replace("use", "kind=usage&amount=&price=unpriceable"))
}

#[test]
fn equal_reports_are_all_sent() {
    let mut world = reports(
        "    | use&quantity=5                       | | new
             | use&quantity=5                       | | new
             | use&quantity=5&timestamp=1700000001  | | new
         1s  | use&quantity=5&timestamp=1700000001  | | new
             | use&quantity=1&timestamp=1700000002  | | new
             | use&quantity=5&timestamp=1700000100  | | new
             | use&quantity=5&identifier=a          | | new
         1m  | use&quantity=1&timestamp=1700000002  | | new
             | use&quantity=5&timestamp=1700000100  | | new
             | use&quantity=5&timestamp=1700000003  | | new
             | use&quantity=5&identifier=b          | | new",
    );
    let report = "kind=usage&amount=&price=unpriceable&quantity=9";
    world.begin(report);
    assert_eq!(world.send(report, ""), "new");
    world.wait("5s");
    assert_eq!(world.send(report, ""), "waits for #12");
}

#[test]
fn a_report_that_shows_a_retry_is_not_sent_again() {
    reports(
        "    | use&quantity=5&identifier=a&timestamp={%s} |             | new
             | use&quantity=6                             | lose answer | unknown
             | use&quantity=7&timestamp={%s}              | hang up     | new
             | use&quantity=8&timestamp=1700000001        |             | new
             | use&quantity=9&key=job-attempt-1           |             | new
         20s | use&quantity=5&identifier=a&timestamp={%s} |             | same #1
             | use&quantity=6                             |             | same #2
             | use&quantity=6                             |             | new
             | use&quantity=7&timestamp=1700000002        |             | new
             | use&quantity=7&timestamp={%s}              |             | same #3
             | use&quantity=8&timestamp=1700000001        |             | held #4
             | use&quantity=9&key=job-attempt-2           |             | same #5
         2d  | use&quantity=5&identifier=a                |             | held #1",
    );
}
