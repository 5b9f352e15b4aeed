use super::*;

/// Sorted. `customer?` is any customer.
fn parties(line: &str, needs: Needs) -> String {
    let description = describe(line, needs);
    if matches!(description.effect, Effect::Refused(_) | Effect::Missing(_)) {
        return summary(&description);
    }
    let name = |party: &onceward_core::Party| {
        party.id().map_or(format!("{}?", party.kind()), str::to_owned)
    };
    let mut names: Vec<String> = description.parties.iter().map(name).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn a_write_concerns_whom_it_names_and_whose_objects_it_names() {
    let table = r#"
        charges amount=1&currency=usd&customer=cus_A&metadata[destination]=x => cus_A
        charges amount=1&currency=usd&source=tok_visa&customer= => customer?
        charges amount=1&currency=usd&customer=cus_A&destination[account]=acct_A => acct_A cus_A
        payment_intents amount=1&currency=usd&customer=cus_A&transfer_data[destination]=acct_A&on_behalf_of=acct_B => acct_A acct_B cus_A
        payment_intents/pi_1/confirm => acct_A cus_A
        payment_intents/pi_1 customer=cus_B => acct_A cus_A cus_B
        checkout/sessions customer=cus_A&payment_intent_data[transfer_data][destination]=acct_B => acct_B cus_A
        refunds charge=ch_1&customer=cus_B => cus_A cus_B
        refunds charge=ch_guest&customer=cus_A => cus_A customer?
        refunds charge=ch_hidden => customer? destination?
        refunds charge=ch_none => missing
        charges/ch_1/refund => cus_A
        customers => customer?
        customers/cus_B/balance_transactions amount=1&currency=usd => cus_B
        payment_methods type=card =>
        payment_methods/pm_new/attach customer=cus_A => cus_A
        payment_methods/pm_1/detach => cus_B
        invoices/in_1/pay => cus_A
        invoices customer=cus_B&from_invoice[invoice]=in_1 => cus_A cus_B
        invoiceitems customer=cus_A&subscription=sub_1&amount=1 => cus_A cus_B
        credit_notes invoice=in_1&amount=1 => cus_A
        DELETE subscriptions/sub_1 => cus_B
        subscription_items/si_1 quantity=2 => cus_B
        transfers amount=1&currency=usd&destination=acct_B => acct_B
        transfers/tr_1/reversals => acct_A
        application_fees/fee_1/refunds => acct_A
        payouts amount=1&currency=usd => destination?
        payouts/po_1/cancel => ba_1
        /v2/money_management/outbound_payments {"amount":{"value":1,"currency":"usd"},"to":{"recipient":"acct_B"}} => acct_B
        accounts/acct_B/external_accounts => acct_B destination?
        payment_links => customer? destination?
        payment_methods/pm_new/attach?customer=cus_B customer=cus_A => malformed_request
    "#;
    check(table, |line| parties(line, ALL));
}

#[test]
fn a_read_needs_an_owner_or_a_filter() {
    let table = "
        GET customers/cus_B/payment_methods => cus_B
        GET charges/ch_1 => cus_A
        GET refunds/re_1 => cus_A
        GET disputes/dp_1 => cus_A
        GET charges?customer=cus_A => cus_A
        GET charges?customer= => customer?
        GET charges => customer?
        GET charges customer=cus_A => malformed_request
        GET charges?customer=cus_A&customer= => malformed_request
        GET refunds?charge=ch_1 => cus_A
        GET refunds?customer=cus_A => cus_A customer?
        GET charges/search?query=x => customer? destination?
        GET events => customer? destination?
        GET transfers => destination?
        GET transfers/tr_1?expand[]=source_transaction => acct_A customer?
        GET accounts => connected account?
        GET prices?expand[]=data.product =>
        GET balance =>
    ";
    check(table, |line| parties(line, ALL));
}

#[test]
fn an_owner_is_read_only_for_a_scope_that_asks() {
    let reads = |line, needs| SHOP.describe(&request(line), needs).1.len();
    let by_destination = Needs { destinations: true, ..NOTHING };
    assert_eq!(
        [PRICE, by_destination, ALL].map(|needs| reads("GET refunds/re_1", needs)),
        [0, 0, 2]
    );
    assert_eq!(reads("payment_intents/pi_1/confirm", ALL), 1);
}

#[test]
fn look_ups_go_to_the_account_that_the_call_addresses() {
    for (header, value) in [("stripe-account", "acct_A"), ("stripe-context", "acct_A/acct_B")] {
        let mut addressed = request("subscriptions customer=cus_A");
        addressed.headers.set(header, value);
        assert_eq!(SHOP.describe(&addressed, ALL).1[0].headers.get(header), Some(value));
    }
}

#[test]
fn what_hands_out_a_credential_or_reroutes_money_is_sensitive() {
    let table = "
        webhook_endpoints => true
        GET apps/secrets/find => true
        accounts/acct_A external_account=btok_1 => true
        GET issuing/cards/ic_1?expand[]=number => true
        GET issuing/cards/ic_1 => false
        subscriptions/sub_1 transfer_data[destination]=acct_B => true
        invoices/in_1 on_behalf_of=acct_B => true
        treasury/outbound_payments amount=1&currency=usd&destination_payment_method_data[type]=x => true
        payment_intents amount=1&currency=usd&transfer_data[destination]=acct_A&application_fee_amount=1 => false
        transfers amount=1&currency=usd&destination=acct_A => false
    ";
    check(table, |line| describe(line, PRICE).sensitive.is_some().to_string());
    let both =
        "treasury/outbound_payments amount=1&currency=usd&destination_payment_method_data[type]=x";
    assert_eq!(summary(&describe(both, PRICE)), "out 0.01 USD as transfer");
}
