//! Step 3, a test for each row.

use super::{pair, relation};
use crate::{
    Span,
    rule::{Relation, compare},
    testing::{START, Written, check},
};

#[test]
fn a_reference_that_both_carry_makes_them_distinct() {
    let table = "
        [order_id]=1001                 | [order_id]=1002                     | distinct
        [order_id]=1001                 | [orderNo]=1002                      | distinct
        [order_id]=1001                 | key=order-1002                      | distinct
        [order_id]={ms}                 |                                     | distinct
        description=Invoice 7           | description=Invoice 8               | distinct
        transfer_group=a1               | transfer_group=a2                   | distinct
        key=a:2026-Q3:{uuid}            | key=a:2026-Q4:{uuid}                | distinct
        key=sub_1:2026-10               | key=sub_2:2026-10                   | distinct
        [month]=2026-10                 | [month]=2026-11                     | distinct
        [month]=2026-10&key=2026-10-05  | [month]=2026-10&key=2026-10-06      | distinct
        [order]=1&[parent_order]=9      | [order]=2&[parent_order]=9          | distinct
        [order_id]=1001                 | [order_id]=1002&amount=5            | distinct
        [order_id]=1001                 | key=order-1001                      | repeat
        [month]=2026-10                 | key=2026-10-05                      | repeat
        [order_id]=1001                 | key=invoice-1002                    | repeat
        key=a:2026-10                   | key=a:2026-10:retry:2026-10-07      | doubtful
        key=refund-1                    | key=refund-2                        | doubtful
        [order_id]=1001                 | [order_id]=ORD-1001                 | changed
        [checkout_id]=1                 | [checkout_id]=2                     | changed";
    check(table, relation);
}

#[test]
fn noise_and_what_was_left_out_make_a_repeat() {
    let table = "
        key={uuid}                      |                                     | repeat
        [sent_at]={%FT%TZ}              |                                     | repeat
        [ts]={ms}                       | key=                                | repeat
        key=                            | [ts]={ms}                           | repeat
        [local]={9h %F %T}              |                                     | repeat
        [date]={%a %b %d %T UTC %Y}     |                                     | repeat
        [run_at]={%s}                   |                                     | repeat
        [period_end]={30d %s}           |                                     | repeat
        trial_end={14d %s}              |                                     | repeat
        description=Renewal at {%F %T}  |                                     | repeat
        description=Renewal             | description=Renewal (retry 2 of 3)  | repeat
        [attempt]=1                     | [attempt]=2&[retry]=true            | repeat
        [attempt]=1&key=a-attempt-1     | [attempt]=2&key=a-attempt-2         | repeat
        [ts]={ms}&key=a-{ms}            |                                     | repeat
        [trace_id]={uuid}               |                                     | repeat
        [idempotency_key]={uuid}        |                                     | repeat
        return_url=a&expand[0]=x        | return_url=b                        | repeat
        [plan_id]=pro&description=Pro   | key=                                | repeat
        [note]=a                        | [note]=a&as=2                       | repeat";
    check(table, relation);
}

#[test]
fn labels_keys_and_another_scoped_key_make_it_doubtful() {
    let table = "
        [run_id]=a                      | [run_id]=b                          | doubtful
        key=                            | [host]=web-2                        | doubtful
        [request_id]={uuid}&key=        |                                     | doubtful
        [worker]=1&key=a-attempt-1      | [worker]=2&key=a-attempt-2          | doubtful
        [worker]=1&key=web1             | [worker]=2&key=web2                 | doubtful
        [job_id]=701&key=job9701        | [job_id]=702&key=job9702            | doubtful
        key=a:1                         | key=a:2                             | doubtful
        [order_id]=7-retry-1            | [order_id]=7-retry-2                | doubtful
        [payment_ref]=p7                | [payment_ref]=p7-attempt-2          | doubtful
        [note]=private                  | as=2                                | doubtful
        [attempt]=1                     | [attempt]=2&as=2                    | doubtful";
    check(table, relation);
}

#[test]
fn anything_else_is_a_change() {
    let table = "
        payment_method=pm_A             | payment_method=pm_B                 | changed
        payment_method=pm_try_1         | payment_method=pm_try_2             | changed
        payment_method=pm_A             | key=                                | changed
        description=Fee                 | description=A fee                   | changed
        description=Fee, try 1          | description=Tip, try 2              | changed
        description=Grade A+            | description=Grade A-                | changed
        key=                            | description=Fee                     | changed
        key=                            | [order_id]=1001                     | changed
        transfer_group=a1               | key=                                | changed
        [payment_id]={uuid}             |                                     | changed
        [payment_id]={ms}               |                                     | changed
        [payment_id]=a-b                | [payment_id]=a_b                    | changed
        [payment_id]=a-try-1            | [payment_id]=b-try-2                | changed
        [job_id]=701&key=job_701        | [job_id]=702&key=job_702            | changed
        [job_id]=701&key=job701         | [job_id]=702&key=job702             | changed
        [job_id]=701&key=job_701        | [job_id]=702                        | changed
        [request_id]={uuid}             |                                     | changed
        [show]=2026-11-01T19:30         | [show]=2026-11-01T21:30             | changed
        [phone]=2125550100              | [phone]=2125550120                  | changed
        trial_end={14d %s}              | trial_end={30d %s}                  | changed
        amount=1000                     | amount=1001                         | other
        currency=usd                    | currency=eur                        | other
        customer=cus_A                  | customer=cus_B                      | other
        kind=charge                     | kind=intent                         | other";
    check(table, relation);
}

#[test]
fn a_confirm_is_not_judged_by_settings_that_its_intent_does_not_show() {
    let table = "
        kind=intent&off_session=true    | kind=confirm&on=pi                  | repeat
        kind=intent&off_session=true    | kind=intent                         | changed
        kind=intent&receipt_email=a     | kind=confirm&on=pi&receipt_email=b  | changed
        kind=intent&payment_method=a    | kind=confirm&on=pi                  | changed
        kind=intent                     | kind=confirm&on=pi&transfer_group=7 | changed";
    check(table, relation);
}

#[test]
fn trusted_keys_that_differ_are_distinct() {
    let table = [
        ("key=a", "key=b", Relation::Distinct),
        ("key={uuid}", "key={uuid}", Relation::Distinct),
        ("key=a", "key=a", Relation::Repeat),
        ("key=a", "key=", Relation::Repeat),
    ];
    for (first, later, expected) in table {
        let (first, later) = (Written::new(first, START, 1), Written::new(later, START, 2));
        assert_eq!(compare(&first.profile(), &later.profile(), true).relation, expected);
    }
}

#[test]
fn what_both_name() {
    let table = "
        [order_id]=1001     | description=Order #1001 | order
        [order_id]=1001     | [order_id]=10012        |
        [order_id]=7        | [invoice_id]=7          |
        [checkout_id]=7     | [checkout_id]=7         | order
        [return_id]=7       | key=rma-7               | order return
        [refund_id]=7       | [refund_id]=7           | order return
        [month]=2026-10     | key=2026-10-05          | period
        key=2026-10-05      | [month]=Oct 2026        | period
        key=sub_1           | key=sub_1               |";
    check(table, |[first, later, _]| {
        let pair = pair(first, Span::ZERO, later);
        let shared =
            [(pair.one_order, "order"), (pair.one_period, "period"), (pair.one_return, "return")];
        shared.iter().filter(|(is_so, _)| *is_so).map(|one| one.1).collect::<Vec<_>>().join(" ")
    });
}
