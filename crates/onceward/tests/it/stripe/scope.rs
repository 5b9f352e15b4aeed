use super::*;

/// Each passes for `$CUSTOMER`'s key.
const OF_A_CUSTOMER: &str = "
    GET customers/$CUSTOMER
    GET charges/$CHARGE
    GET charges?customer=$CUSTOMER
    GET refunds/$REFUND
    GET refunds?charge=$CHARGE
    GET invoices/$PAID
    GET payment_methods/$METHOD
    charges amount=100&currency=usd&customer=$CUSTOMER
    charges/$HOLD/capture
    payment_intents/$INTENT/confirm
    refunds charge=$CHARGE&amount=100
    charges/$CHARGE/refunds amount=200
    payment_methods/$METHOD/attach customer=$CUSTOMER
    invoices/$DRAFT/pay
    credit_notes invoice=$PAID&amount=100
    customers/$CUSTOMER/balance_transactions amount=-100&currency=usd
    customers/$CUSTOMER/subscriptions items[0][price]=$PRICE
    DELETE subscriptions/$PLAN
";
const OF_ANY_CUSTOMER: &str = "
    GET customers
    GET charges
    GET charges/search?query=amount%3E0
    GET events
    GET transfers/$TRANSFER?expand[]=source_transaction
    customers
    charges amount=100&currency=usd&source=tok_visa
    payment_intents/$INTENT customer=cus_other
    refunds charge=$CHARGE&customer=cus_other
";
/// Each passes for the seller's key.
const OF_A_DESTINATION: &str = "
    GET transfers/$TRANSFER
    GET transfers?destination=acct_seller
    transfers amount=100&currency=usd&destination=acct_seller
    transfers/$TRANSFER/reversals
    payouts amount=100&currency=usd&destination=ba_seller
    application_fees/$FEE/refunds
    charges amount=100&currency=usd&source=tok_visa&destination[account]=acct_seller
    payment_intents amount=100&currency=usd&transfer_data[destination]=acct_seller&application_fee_amount=10
    payment_intents amount=100&currency=usd&on_behalf_of=acct_seller
    payment_intents/$INTENT/confirm
    subscriptions customer=$CUSTOMER&items[0][price]=$PRICE&transfer_data[destination]=acct_seller
    checkout/sessions mode=payment&line_items[0][price]=$PRICE&payment_intent_data[transfer_data][destination]=acct_seller
";
const OF_ANY_DESTINATION: &str = "
    GET transfers
    payouts amount=100&currency=usd
    treasury/outbound_payments amount=100&currency=usd
    payment_links
";

fn check(list: &str, own: &[&str], of_one: &str, of_any: &str) {
    let shop = Shop::open();
    let own: Vec<String> = own.iter().map(|id| shop.fill(id)).collect();
    let [inside, outside] = [json!(own), json!(["another"])]
        .map(|ids| shop.key(json!({"caps": [], "scope": {list: ids}})));
    rows(of_any).for_each(|line| shop.assert_refused(&inside, line, "out_of_scope"));
    for line in rows(of_one) {
        shop.assert_refused(&outside, line, "out_of_scope");
        let answer = shop.call(&inside, line).send();
        assert_eq!(
            (answer.status, answer.verdict()),
            (200, "forwarded"),
            "{line}: {}",
            answer.body
        );
    }
    shop.call(&outside, "GET prices/$PRICE").send().made("forwarded");
}

#[test]
fn a_scope_on_customers_holds_by_name_by_id_and_on_reads() {
    check("customers", &["$CUSTOMER"], OF_A_CUSTOMER, OF_ANY_CUSTOMER);
}

#[test]
fn a_scope_on_destinations_holds_by_name_by_id_and_on_reads() {
    check("destinations", &["acct_seller", "ba_seller"], OF_A_DESTINATION, OF_ANY_DESTINATION);
}

#[test]
fn a_scope_on_connected_accounts_holds_in_headers_and_paths() {
    let shop = Shop::open();
    let key =
        shop.key(json!({"caps": [], "scope": {"connected_accounts": ["self", "acct_seller"]}}));
    let charge = || shop.call(&key, "charges amount=100&currency=usd&source=tok_visa");
    charge().header("stripe-account", "acct_seller").send().made("forwarded");
    for header in ["stripe-account", "stripe-context"] {
        charge().header(header, "acct_other").send().assert_error(403, "out_of_scope");
    }
    for line in ["GET accounts/acct_other", "GET accounts"] {
        shop.assert_refused(&key, line, "out_of_scope");
    }
}

#[test]
fn a_cap_per_counterparty_follows_a_customer_through_its_objects() {
    let shop = Shop::open();
    let mut policy = cap("25");
    policy["caps"][0]["per_counterparty"] = json!(true);
    let key = shop.key(policy);
    shop.call(&key, "refunds charge=$CHARGE&amount=2000").send().made("forwarded");
    shop.assert_refused(&key, "invoices/$DRAFT/pay", "spend_cap_exceeded");
    shop.call(&key, "charges amount=2000&currency=usd&customer=cus_other").send().made("forwarded");
}
