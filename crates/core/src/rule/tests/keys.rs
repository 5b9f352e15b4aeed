use super::pair;
use crate::{Span, testing::check};

/// An empty second key is the first one again, with its blanks filled anew.
fn change([first, later, _]: [&str; 3]) -> String {
    let later = if later.is_empty() { first } else { later };
    let pair = pair(&format!("key={first}"), Span::seconds(20), &format!("key={later}"));
    format!("{:?}", pair.key_change).to_lowercase()
}

#[test]
fn keys_that_differ_in_noise_agree() {
    let table = "
        a:b                      |                          | same
        a:b                      | &key=                    | missing
        {uuid}                   |                          | generated
        {ms}                     |                          | generated
        retry-{uuid}             |                          | generated
        &sdk_key={ms}000000_a1b2 |                          | generated
        c84e2a19-0d36-5b7f-93a2-91e07b5d6c28 | {uuid}       | generated
        order-1001               | {uuid}                   | uuid
        charge-{uuid}            |                          | uuid
        payment_{uuid}           |                          | uuid
        Request:{uuid}           |                          | uuid
        createCharge-{uuid}      |                          | uuid
        renewal_charge_{uuid}    |                          | uuid
        cus_A:{uuid}             |                          | uuid
        cus_abc:{uuid}           |                          | uuid
        cus_A{uuid}              |                          | uuid
        user_Abc_{uuid}          |                          | uuid
        u-{uuid}                 |                          | uuid
        42:{uuid}                |                          | uuid
        shop-billing-{uuid}      |                          | uuid
        billing:2026-10:{uuid}   |                          | uuid
        order-1001-{uuid}        |                          | uuid
        order1001-{uuid}         |                          | uuid
        ch_1:refund:{uuid}       |                          | uuid
        renewal                  | renewal:retry:{uuid}     | uuid
        a:b:c84e2a19-0d36-5b7f-f3a2-91e07b5d6c28 | a:b:{uuid} | uuid
        cus_A-{ms}               |                          | clock
        cus_A{ms}                |                          | clock
        renewal-{%s}             |                          | clock
        cus_A:{%FT%T}            |                          | clock
        cus_A:{9h %Y%m%d%H%M%S}  |                          | clock
        cus_A-attempt-1          | cus_A-attempt-2          | counter
        order-1001               | order-1001_retry2        | counter
        cus_A:retryCount:0       | cus_A:retryCount:1       | counter
        billing:cus_A:2026-10    | cus_A-billing-202610     | arrangement";
    check(table, change);
}

#[test]
fn keys_with_other_words_disagree() {
    let table = "
        9f2c61d07be3a558         | 03ab7e95c1f8d264         | disagree
        cus_A:1                  | cus_A:2                  | disagree
        ride:88                  | ride:88:tip              | disagree
        seat:1:2                 | seat:2:1                 | disagree
        seat:1                   | seat:1:1                 | disagree
        retry:1001               | retry:1002               | disagree
        delivery-{uuid}          |                          | disagree
        {uuid}:delivery          |                          | disagree
        delivery-{uuid}-try-1    |                          | disagree
        line_item_{uuid}         |                          | disagree
        line-item-{uuid}         |                          | disagree
        delivery_fee_{uuid}      |                          | disagree
        deliveryFee:{uuid}       |                          | disagree
        payout-{uuid}            |                          | disagree
        cus_A:order:{uuid}       |                          | disagree
        order_id:{uuid}:charge   |                          | disagree
        order-{ms}               |                          | disagree
        phone:{14d %s}           |                          | disagree
        a:b:c84e2a19-0d36-5b7f-93a2-91e07b5d6c28 | a:b:{uuid} | disagree";
    check(table, change);
}

#[test]
fn a_reading_from_the_first_attempt_is_still_noise_in_a_late_retry() {
    let (first, later) = ("key=cus_A-{ms}", "key=cus_A-1791366067000-retry");
    assert_eq!(format!("{:?}", pair(first, Span::hours(3), later).key_change), "Counter");
}
