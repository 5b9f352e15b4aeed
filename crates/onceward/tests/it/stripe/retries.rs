use onceward_sandbox::FaultKind;

use super::*;

/// Events show what came of each of these.
const WITH_EVENTS: &str = "
    subscriptions customer=$CUSTOMER&items[0][price]=$PRICE
    invoiceitems customer=$CUSTOMER&amount=500&currency=usd
    invoices/$DRAFT/finalize
    invoices/$DRAFT/pay
    credit_notes invoice=$PAID&amount=100&refund_amount=100
    topups amount=500&currency=usd
";
/// Only their reference ties these to what they made.
const WITHOUT_EVENTS: &str = "
    customers/$CUSTOMER/balance_transactions amount=-500&currency=usd&metadata[order]=1001
    transfers/$TRANSFER/reversals amount=100&metadata[order]=1001
    application_fees/$FEE/refunds amount=100&metadata[order]=1001
";

#[test]
fn a_retry_under_a_fresh_key_executes_nothing_again() {
    for fault in [None, Some(FaultKind::LoseAnswer), Some(FaultKind::ErrorAfterCommit)] {
        let shop = Shop::open();
        let key = shop.key(json!({"caps": []}));
        let executed = || {
            let requests = shop.world.vendor.sandbox.journal().requests.into_iter();
            let executed =
                requests.filter(|own| own.handling == onceward_sandbox::Handling::Executed);
            executed.map(|own| own.object_id.unwrap().to_string()).collect::<Vec<_>>()
        };
        for line in rows(WITH_EVENTS).chain(rows(WITHOUT_EVENTS)) {
            let before = executed().len();
            fault.into_iter().for_each(|kind| shop.world.vendor.fail_next(kind));
            shop.call(&key, line).send();
            let retry = shop.call(&key, line).until_answered();
            let comes_in_runs =
                line.contains("invoiceitems") || line.contains("balance_transactions");
            let is_held = fault.is_none() && comes_in_runs;
            assert_eq!(
                retry.status,
                if is_held { 403 } else { 200 },
                "{fault:?}, {line}: {}",
                retry.body
            );
            let first =
                if is_held { &retry.json["error"]["duplicate_of"] } else { &retry.json["id"] };
            assert_eq!(executed()[before..], [first.as_str().unwrap()], "{fault:?}, {line}");
        }
    }
}

#[test]
fn a_cancelled_subscription_matches_nothing() {
    let shop = Shop::open();
    let key = shop.key(cap("1000"));
    let subscribe =
        || shop.call(&key, "subscriptions customer=$CUSTOMER&items[0][price]=$PRICE").send();
    let first = subscribe().made("forwarded");
    assert_eq!(subscribe().made("replayed"), first);
    shop.call(&key, &format!("DELETE subscriptions/{first}")).send().made("forwarded");
    assert_ne!(subscribe().made("forwarded"), first);
    assert_eq!(shop.spent(&key), "30.00");
}

#[test]
fn paying_an_invoices_twin_is_held_and_a_declined_invoice_can_be_paid() {
    let shop = Shop::open();
    let key = shop.key(cap("1000"));
    let draft = |order: u32| {
        let line = format!("invoices customer=$CUSTOMER&metadata[order_id]={order}");
        let id = shop.directly(&line).send().ok()["id"].as_str().unwrap().to_owned();
        shop.directly(&format!(
            "invoiceitems customer=$CUSTOMER&invoice={id}&amount=700&currency=usd"
        ))
        .send()
        .ok();
        format!("invoices/{id}/pay")
    };
    let first = draft(1001);
    let declined =
        shop.call(&key, &format!("{first} payment_method=pm_card_chargeDeclined")).send();
    assert_eq!(declined.status, 402);
    shop.call(&key, &first).send().made("forwarded");
    shop.call(&key, &draft(1001)).send().assert_error(403, "possible_duplicate");
    shop.call(&key, &draft(1002)).send().made("forwarded");
    assert_eq!(shop.spent(&key), "14.00");
}

#[test]
fn equal_checkout_sessions_are_never_shared() {
    let shop = Shop::open();
    let key = shop.key(cap("1000"));
    let open =
        || shop.call(&key, "checkout/sessions mode=payment&line_items[0][price]=$PRICE").send();
    assert_ne!(open().made("forwarded"), open().made("forwarded"));
}
