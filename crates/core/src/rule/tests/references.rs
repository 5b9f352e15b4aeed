use crate::testing::{START, Written, check};

fn references([request, _]: [&str; 2]) -> String {
    let written = Written::new(request, START, 1);
    let all = written.profile().references.into_iter();
    all.map(|one| format!("{} {}", one.referent, one.value)).collect::<Vec<_>>().join(", ")
}

#[test]
fn in_a_key() {
    let table = "
        key=order-1001                   | order 1001
        key=ORDER#1001                   | order 1001
        key=order1001                    | order 1001
        key=shop/orders/1001/pay         | order 1001
        key=orderID=1001                 | order 1001
        key=chargeOrder:1001             | order 1001
        key=order_number_1001            | order 1001
        key=order:v2:1001                | order 1001
        key=order:ORD-1001               | order 1001
        key=order-WEB-1001               | order WEB-1001
        key=order-1001-2                 | order 1001
        key=order-1001-{uuid}            | order 1001
        key=order_1000000123             | order 1000000123
        key=booking:QXZPLM               | booking QXZPLM
        key=INV-2026-0042                | invoice 2026-0042
        key=INV-2026-0042-pay            | invoice 2026-0042
        key=order-202-7                  | order 202
        key=billing:sub_Nffr:2026-10     | subscription Nffr, period 2026-10
        key=invoice-2026-10              | period 2026-10
        key=cus_A:2026-Q4:{uuid}         | period 2026-q4
        key=cus_A:202610                 | period 2026-10
        key=cus_A:2026-9                 | period 2026-09
        key=cus_A:2026:10                | period 2026-10
        key=cus_A:2026:10:07             | period 2026-10-07
        key=cus_A:2045-11                | period 2045-11
        key=cus_A:2045Q1                 | period 2045-q1
        key=cus_A:202301                 | period 2023-01
        key=cus_A:1790812800             | period 2026-10-01
        key=slot:2026-10-08T14:00        | period 2026-10-08T14:00:00Z
        key=order:{uuid}                 | sale 00000001-3f1e-4b8a-9c47-2e6f81b0d9a3
        key=refund-7                     | refund 7
        key=user:204511                  |
        key=user:20451101                |
        key=user:202101                  |
        key=user:2045:11                 |
        key=user-2045-1                  |
        key=slot:2026-10-08T14:30        |
        key=order-{ms}                   |
        key=order-{9h %Y%m%d%H%M%S}      |
        key=order-retry-2                |
        key=order:cus_1                  |
        key=order-payment                |
        key=order-PAID                   |
        key=ORDER:CREATE                 |
        key=order:shop:7                 |
        key=order:us:7                   |
        key=sub-total                    |
        key=order_total                  |
        key=refund:{uuid}                |
        key=subscription:{uuid}          |
        key=cus_NffrInv:1                |
        key=cus_NffrSo:1                 |
        key=cus_N4frOrder:1              |
        kind=refund&customer=ch_1&key=refund:ch_1 |
        sdk_key=order-1001               |";
    check(table, references);
}

#[test]
fn in_a_description_or_a_note() {
    let table = "
        description=Shop - Order 1001            | order 1001
        description=Invoice #INV-7               | invoice 7
        description=Payment of order no. 1001.   | order 1001
        description=Order 1001 was paid          | order 1001
        description=Order 1001-A                 | order 1001-A
        description=Order 1001-retry             | order 1001
        description=Order #1001 extras           | order 1001
        description=Order 1001: extras           | order 1001
        description=SO-0001                      | order 0001
        description=Order {ms}                   | order 1791366067000
        description=Order {uuid}                 | order 00000001-3f1e-4b8a-9c47-2e6f81b0d9a3
        description=Invoice 202610               | invoice 202610
        description=Invoice 2026-10-0042         | invoice 2026-10-0042
        description=Order 7, invoice 8           | order 7, invoice 8
        [link]=https://shop.example/orders/1001  | order 1001
        [source_ref]=cart-77                     | cart 77
        description=Invoice October 2026         |
        description=Renewal 2026-10              |
        description=Purchase 100 credits         |
        description=Subscription 1 year          |
        description=and so 2 remain              |
        statement_descriptor=ORDER 1001          |
        [job]=order-1001                         |";
    check(table, references);
}

#[test]
fn in_a_field_that_is_named_for_it() {
    let table = "
        [order_id]=#1001                       | order 1001
        [order_id]=ORD-1001                    | order 1001
        [order_id]=ORD1001                     | order 1001
        [order_id]=INV-1001                    | order INV-1001
        [order_id]=1001-retry-2                | order 1001
        transfer_group=ORDER_5512              | transfer group ORDER-5512
        [billing_period]=October 2026          | period 2026-10
        [period]=2026-10-01..2026-10-31        | period 2026-10-01/2026-10-31
        [period]=2026                          | period 2026
        [period_start]=2026-10-01T00:00:00Z    | period 2026-10-01
        [period_start]=1790838000              | period 2026-10-01T07:00:00Z
        [order_id]=null                        |
        [order_id]=N/A                         |
        [order_id]=0                           |
        [order_id]=-                           |
        [billing_period]=monthly               |
        [month]=October                        |
        [cycle]=20                             |
        [cycle]=1234                           |
        [cycle]=20th                           |
        [period_start]={%s}                    |
        [campaign]=2026-Q4                     |";
    check(table, references);
}

#[test]
fn a_huge_description_names_a_few_references_or_none() {
    let count = |length: usize| {
        let orders: String = (1000..1200).map(|number| format!("order {number};")).collect();
        let written = Written::new(&format!("description={}", orders.split_at(length).0), START, 1);
        written.profile().references.len()
    };
    assert_eq!([count(2_000), count(2_001)], [32, 0]);
}

#[test]
fn the_requests_own_time_is_a_period_only_at_midnight() {
    for (at, names_one) in [("2026-10-01T02:00:00Z", false), ("2026-10-01T00:00:00Z", true)] {
        let written = Written::new("[period_start]={%s}", at.parse().unwrap(), 1);
        assert_eq!(written.profile().has_a_reference_in_its_fields(), names_one, "{at}");
    }
    let only_in_the_key = Written::new("key=order-1", START, 1);
    assert!(!only_in_the_key.profile().has_a_reference_in_its_fields());
}
