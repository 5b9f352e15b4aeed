use onceward_core::Aftermath;

use super::*;

#[track_caller]
fn check_prices(table: &str) {
    check(table, |line| summary(&describe(line, PRICE)));
}

#[test]
fn payments_cost_what_they_state_or_what_their_object_holds() {
    check_prices(
        r#"
        charges amount=1999&currency=USD => in 19.99 USD as charge
        charges amount=1999 => malformed_request
        charges/ch_1/capture => in 50.00 USD on ch_1
        payment_intents amount=1999&currency=usd => in 19.99 USD
        payment_intents amount=1999&currency=usd&confirm=True => in 19.99 USD as intent
        payment_intents/pi_1 amount=4000 => write
        payment_intents/pi_1 amount=6000 => in 60.00 USD on pi_1
        payment_intents/pi_1 currency=eur => in 50.00 EUR on pi_1
        payment_intents/pi_1/confirm => in 50.00 USD as intent on pi_1
        payment_intents/pi_1/confirm amount=1 => malformed_request
        payment_intents/pi_1/capture amount_to_capture=5700 => in 57.00 USD on pi_1
        payment_intents/pi_1/increment_authorization amount=8000 => in 80.00 USD on pi_1
        payment_intents/pi_1/verify_microdeposits amounts[]=32&amounts[]=45 => in 50.00 USD on pi_1
        payment_intents/pi_1/apply_customer_balance => in 50.00 USD on pi_1
        payment_intents/pi_1/cancel => free on pi_1
        payment_intents/pi_none/confirm => missing
        transfers amount=5&currency=usd&destination=acct_A => out 0.05 USD as transfer
        topups amount=5&currency=usd => in 0.05 USD as top_up
        treasury/outbound_payments amount=5&currency=usd => out 0.05 USD as transfer
        climate/orders amount=5&currency=usd => out 0.05 USD
        climate/orders metric_tons=1 => unknown
        /v2/money_management/outbound_payments {"amount":{"value":5,"currency":"usd"}} => out 0.05 USD as transfer
        /v2/money_management/outbound_payments {"amount":{"value":5e3,"currency":"usd"}} => malformed_request
        /v2/money_management/payout_intents/poi_1/confirm => out 6.00 USD on poi_1
    "#,
    );
}

#[test]
fn what_goes_back_costs_what_is_left_unless_it_says() {
    check_prices(
        "
        refunds charge=ch_1 => out 40.00 USD as refund
        charges/ch_1/refund amount=100 => out 1.00 USD as refund
        refunds charge=ch_hidden&amount=100 => unknown as refund
        refunds charge=ch_1&payment_intent=pi_1 => malformed_request
        transfers/tr_1/reversals => in 15.00 USD as reversal
        transfers/tr_1/reversals amount=100 => in 1.00 USD as reversal
        payouts/po_1/reverse => in 8.00 USD as reversal
        application_fees/fee_1/refund => out 2.00 USD as fee_refund
        disputes/dp_1/close => out 40.00 USD on dp_1
        credit_notes invoice=in_1&amount=300&refund_amount=100 => out 3.00 USD as credit_note
        credit_notes invoice=in_1&lines[0][quantity]=1 => out 4.20 USD as credit_note
    ",
    );
    let aftermath = |line| describe(line, PRICE).movement().unwrap().aftermath.clone();
    assert_eq!(
        aftermath("transfers/tr_1/reversals amount=1500"),
        Aftermath::Undoes(vec!["tr_1".into()])
    );
    assert_eq!(
        aftermath("transfers/tr_1/reversals amount=1499"),
        Aftermath::Touches(vec!["tr_1".into()])
    );
    let table = "
        10000 6000 4000 => out 60.00 USD as refund
        10000 4000 6000 => out 40.00 USD as refund
        10000 6000 5000 => out 50.00 USD as refund
        10000 6000 0 => out 60.00 USD as refund
        10000 6000 1000 => out 50.00 USD as refund
        10000 10000 1000 => out 90.00 USD as refund
    ";
    check(table, |case| {
        let sums: Vec<u64> = case.split(' ').map(|sum| sum.parse().unwrap()).collect();
        let charge = json!({"id": "ch_1", "currency": "usd", "captured": true, "amount": sums[0], "amount_captured": sums[1], "amount_refunded": sums[2]});
        let asked = request("refunds charge=ch_1");
        let (description, _) = Fake(json!({"/v1/charges/ch_1": charge})).describe(&asked, PRICE);
        assert_eq!(description.request, asked);
        summary(&description)
    });
}

#[test]
fn billing_is_priced_and_a_credit_goes_out() {
    check_prices("
        subscriptions customer=cus_A&items[0][price]=price_1 => in 33.00 USD as subscription
        subscriptions customer=cus_A&backdate_start_date=1 => unknown as subscription
        invoiceitems customer=cus_A&amount=-250&currency=usd => out 2.50 USD as invoice_item
        invoiceitems amount=1000&currency=usd&tax_rates[0]=txr_1 => in 10.80 USD as invoice_item
        invoiceitems customer=cus_A&amount=250 => in 2.50 EUR as invoice_item
        invoiceitems customer=cus_A&invoice=in_1&amount=250 => in 2.50 USD as invoice_item
        invoiceitems customer=cus_A&pricing[price]=price_1&quantity=3 => in 45.00 USD as invoice_item
        invoiceitems unit_amount_decimal=0.5&quantity_decimal=2.1&currency=usd => in 0.02 USD as invoice_item
        invoiceitems price_data[unit_amount]=7&price_data[currency]=jpy => in 7 JPY as invoice_item
        invoiceitems amount=1&currency=usd&pricing[price]=price_1 => malformed_request
        invoiceitems unit_amount_decimal=1e9&currency=usd => malformed_request
        invoiceitems amount=999999999999999&quantity=999999999999999&currency=usd => malformed_request
        invoiceitems pricing[price]=price_hidden => unknown as invoice_item
        invoices/in_1/finalize => in 7.00 USD as invoice_finalisation on in_1
        invoices/in_1/pay => in 7.00 USD as invoice_payment on in_1
        invoices/in_1/pay paid_out_of_band=true => write
        invoices/in_1/finalize paid_out_of_band=true => in 7.00 USD as invoice_finalisation on in_1
        invoices/in_1/send => in 7.00 USD on in_1
        invoices/in_1 auto_advance=true => in 7.00 USD on in_1
        invoices/in_1/void => free on in_1
        customers/cus_A/balance_transactions amount=-100&currency=usd => out 1.00 USD as balance_transaction
        customers balance=-100 => out 1.00 GBP
        customers balance=0 => write
        customers/cus_A balance=-500 => write
        customers/cus_A balance=100 => in 6.00 EUR
        customers/cus_A balance= => in 5.00 EUR
        customers/cus_hidden balance=0 => unknown
        billing/credit_grants amount[monetary][value]=900&amount[monetary][currency]=usd => out 9.00 USD as balance_transaction
    ");
}

#[test]
fn a_checkout_session_costs_the_most_that_could_be_paid() {
    let table = "
        price_1&line_items[0][quantity]=2 => in 30.00 USD
        price_1&line_items[0][adjustable_quantity][enabled]=true => in 1485.00 USD
        price_1&optional_items[0][price]=price_1&optional_items[0][quantity]=2 => in 45.00 USD
        price_1&line_items[1][price]=price_metered => in 15.00 USD
        price_1&shipping_options[0][shipping_rate]=shr_1&shipping_options[1][shipping_rate_data][fixed_amount][amount]=200 => in 22.00 USD
        price_1&shipping_options[0][shipping_rate_data][fixed_amount][amount]=200 => in 17.00 USD
        price_1&automatic_tax[enabled]=true => in 19.50 USD
        price_1&line_items[0][tax_rates][0]=txr_1 => in 16.20 USD
        price_1&after_expiration[recovery][enabled]=true => unknown
        price_two&currency=eur => in 9.00 EUR
        price_1&subscription_data[items][0][plan]=price_1 => in 30.00 USD
        price_two => unknown
        price_free_choice => unknown
        price_bounded_choice => in 500.00 USD
        price_packaged&line_items[0][quantity]=11 => in 0.15 USD
        price_packaged_down&line_items[0][quantity]=14 => in 0.10 USD
        price_graduated&line_items[0][quantity]=0 => in 20.00 USD
        price_graduated&line_items[0][quantity]=10 => in 120.00 USD
        price_graduated&line_items[0][quantity]=13 => in 132.52 USD
        price_graduated&line_items[0][quantity]=13&currency=eur => in 1.17 EUR
        price_volume&line_items[0][quantity]=10 => in 100.00 USD
        price_volume&line_items[0][quantity]=11 => in 11.00 USD
        price_volume&line_items[0][quantity]=11&line_items[0][adjustable_quantity][enabled]=true => in 100.00 USD
        price_tiers_unread => unknown
        price_hidden => unknown
        price_none => missing
        price_1&mode=setup => write
    ";
    check(table, |rest| {
        summary(&describe(&format!("checkout/sessions line_items[0][price]={rest}"), PRICE))
    });
}

#[test]
fn parameters_decide_whether_a_write_can_bill() {
    check_prices("
        subscriptions/sub_1 metadata[a]=1&cancel_at_period_end=true&default_payment_method=pm_1&description=x => write
        subscriptions/sub_1 metadata[a]=1&items[0][quantity]=9 => in unpriceable
        customers/cus_A/subscriptions/sub_1 not_yet_invented=1 => in unpriceable
        DELETE subscriptions/sub_1?prorate=false => write
        DELETE subscriptions/sub_1?invoice_now=true => in unpriceable
        invoices customer=cus_A&auto_advance=False => write
        invoices customer=cus_A&auto_advance=false&auto_advance=true => in unpriceable
        invoices/in_1 auto_advance=false => write
        invoices/in_1 discounts= => in unpriceable
        customers/cus_A source=tok_visa => write
        customers/cus_A balance=-99999&cash_balance[settings][reconciliation_mode]=manual => unknown
        customers plan=gold => in unpriceable
        customers/cus_A account_balance=-99999 => out unpriceable
        coupons percent_off=100 => out unpriceable
        not_yet_invented => write
        GET not_yet_invented/x_1 => read
        subscription_items subscription=sub_1&price=price_1 => in unpriceable as subscription_item
        billing/meter_events event_name=calls&payload[value]=2 => in unpriceable as usage
        subscription_items/si_1/usage_records quantity=2 => in unpriceable as usage
        subscription_items/si_1/usage_records quantity=2&action=set => in unpriceable
    ");
}

#[test]
fn a_subscription_is_previewed_for_a_whole_period() {
    let line = "customers/cus_A/subscriptions items[0][price]=p&add_invoice_items[0][price]=q&trial_end=9&metadata[a]=1";
    let (_, reads) = SHOP.describe(&request(line), PRICE);
    let asked: Vec<_> =
        form::pairs(&reads[0].body).map(|pair| <[_; 2]>::from(pair.unwrap()).join("=")).collect();
    assert_eq!(
        asked,
        ["customer=cus_A", "invoice_items[0][price]=q", "subscription_details[items][0][price]=p"]
    );
    let older = "subscriptions plan=gold&quantity=2&billing_schedules[0][key]=a&prorate=false";
    let (_, reads) = SHOP.describe(&request(older), PRICE);
    let names: Vec<_> = form::pairs(&reads[0].body).map(|pair| pair.unwrap().0).collect();
    let within = ["[billing_schedules][0][key]", "[items][0][price]", "[items][0][quantity]"];
    assert_eq!(names, within.map(|rest| format!("subscription_details{rest}")));
    let refusing = Fake(json!({"/v1/invoices/create_preview": 400}));
    assert_eq!(summary(&refusing.describe(&request(line), PRICE).0), "unknown as subscription");
}

#[test]
fn a_key_without_a_cap_reads_no_price_and_is_matched_alike() {
    for line in [
        "subscriptions customer=cus_A&items[0][price]=price_1",
        "invoiceitems customer=cus_A&pricing[price]=price_1",
        "credit_notes invoice=in_1&lines[0][quantity]=1",
        "checkout/sessions line_items[0][price]=price_1",
        "customers/cus_A balance=100",
    ] {
        let (uncapped, reads) = SHOP.describe(&request(line), NOTHING);
        let content = |own: &Description| own.movement().and_then(|own| own.content.clone());
        assert_eq!(
            (reads, content(&uncapped)),
            (vec![], content(&describe(line, PRICE))),
            "{line}"
        );
    }
}

#[test]
fn an_alias_has_the_content_of_its_operation() {
    let content = |line| describe(line, PRICE).movement().unwrap().content.clone().unwrap();
    for (alias, own) in [
        (
            "customers/cus_A/subscriptions items[][price]=p",
            "subscriptions items[0][price]=p&customer=cus_A",
        ),
        ("charges/ch_1/refunds amount=1", "refunds amount=1&charge=ch_1"),
        ("application_fees/fee_1/refund", "application_fees/fee_1/refunds"),
    ] {
        assert_eq!(content(alias), content(own));
    }
}

#[test]
fn amounts_have_stripes_scales() {
    let table = "
        usd => 10.00 USD
        jpy => 1000 JPY
        mga => 1000 MGA
        isk => 10.00 ISK
        huf => 10.00 HUF
        kwd => 1.000 KWD
    ";
    check(table, |code| {
        claim(&format!("charges amount=1000&currency={code}")).movement.money().unwrap().to_string()
    });
    assert_eq!(Stripe.decimals(&"xyz".parse().unwrap()), None);
}

#[test]
fn an_invoice_names_its_parts_and_a_part_its_invoice() {
    let line = |item: &str| json!({"id": "il_1", "parent": {"invoice_item_details": {"invoice_item": item}}});
    let stripe = Fake(json!({
        "/v1/invoices/in_1": {
            "id": "in_1", "billing_reason": "subscription_create", "subscription": "sub_1",
            "lines": {"data": [{"invoice_item": "ii_old"}, line("ii_1")], "has_more": true},
        },
        "/v1/invoices/in_1/lines": {"data": [line("ii_2")]},
        "/v1/invoiceitems/ii_1": {"id": "ii_1", "invoice": "in_1"},
    }));
    let table = "
        invoices/in_1/finalize => sub_1 ii_old ii_1 ii_2
        invoiceitems amount=1&currency=usd&invoice=in_1 => in_1
        invoiceitems amount=1&currency=usd =>
        invoiceitems/ii_1 amount=2 => in_1
        invoices/in_1/add_lines => in_1
        invoices/in_1 discounts= => in_1
    ";
    check(table, |line| {
        let movement = stripe.describe(&request(line), PRICE).0.movement().unwrap().clone();
        movement.part_of.or(movement.parts.map(|parts| parts.join(" "))).unwrap_or_default()
    });
}

#[test]
fn without_a_strict_cap_no_call_fails_for_want_of_a_price() {
    let table = "
        payment_intents/pi_none/capture => unknown on pi_none; unknown on pi_none
        invoiceitems pricing[price]=price_none => unknown as invoice_item; unknown as invoice_item
        checkout/sessions line_items[0][price]=price_none => unknown; unknown
        subscriptions customer=cus_A&trial_period_days=9 => unknown as subscription; unknown as subscription
        subscriptions customer=cus_A&trial_end=now => in 33.00 USD as subscription; in 33.00 USD as subscription
        refunds charge=ch_none => missing; unknown as refund
        payment_intents/pi_none/confirm => missing; unknown on pi_none
    ";
    check(table, |line| {
        let under = |leniency| summary(&describe(line, Needs { leniency, ..PRICE }));
        [Leniency::Price, Leniency::LookUps].map(under).join("; ")
    });
}

#[test]
fn only_what_a_browser_pays_waits_for_its_payer() {
    let table = "
        payment_intents amount=1&currency=usd => true
        payment_intents/pi_1 amount=6000 => true
        checkout/sessions line_items[0][price]=price_1 => true
        subscriptions customer=cus_A&payment_behavior=default_incomplete => true
        subscriptions customer=cus_A => false
        payment_intents amount=1&currency=usd&confirm=true => false
        payment_intents/pi_1/confirm => false
        invoices/in_1/finalize => false
    ";
    check(table, |line| describe(line, PRICE).movement().unwrap().waits_for_payer.to_string());
}
