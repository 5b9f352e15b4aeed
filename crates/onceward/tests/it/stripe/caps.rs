use super::*;

/// Dollars, and the call that moves or commits them.
const COUNTED: &str = "
    12.00 charges amount=1200&currency=usd&customer=$CUSTOMER&capture=false
    40.00 charges/$HOLD/capture
    12.00 payment_intents amount=1200&currency=usd
    25.00 payment_intents/$INTENT amount=2500
    20.00 payment_intents/$INTENT/confirm
    20.00 payment_intents/$AUTHORISED/capture
    23.00 payment_intents/$AUTHORISED/capture amount_to_capture=2300
    35.00 payment_intents/$AUTHORISED/increment_authorization amount=3500
    30.00 refunds charge=$CHARGE
    30.00 charges/$CHARGE/refund
    30.00 charges/$CHARGE/refunds
    12.00 transfers amount=1200&currency=usd&destination=acct_seller
    25.00 transfers/$TRANSFER/reversals
    12.00 payouts amount=1200&currency=usd
    12.00 topups amount=1200&currency=usd
    3.00  application_fees/$FEE/refunds
    3.00  application_fees/$FEE/refund
    30.00 subscriptions customer=$CUSTOMER&items[0][price]=$PRICE&items[0][quantity]=2
    15.00 subscriptions customer=$CUSTOMER&items[0][price]=$PRICE&trial_period_days=1&expand[]=latest_invoice
    30.00 customers/$CUSTOMER/subscriptions items[0][price]=$PRICE&add_invoice_items[0][price]=$PRICE
    12.00 invoiceitems customer=$CUSTOMER&amount=-1200&currency=usd
    45.00 invoiceitems customer=$CUSTOMER&pricing[price]=$PRICE&quantity=3
    9.00  invoices/$DRAFT/finalize
    9.00  invoices/$DRAFT/pay
    9.00  invoices/$DRAFT auto_advance=true
    5.00  credit_notes invoice=$PAID&amount=500&refund_amount=500
    4.00  credit_notes invoice=$PAID&lines[0][amount]=400&credit_amount=400
    12.00 customers/$CUSTOMER/balance_transactions amount=-1200&currency=usd
    12.00 customers/$CUSTOMER balance=-1200
    12.00 customers balance=-1200
    45.00 checkout/sessions mode=subscription&line_items[0][price]=$PRICE&line_items[0][quantity]=3
";
/// The sandbox does not serve these, so only their refusal is seen.
const PRICED: &str = r#"
    payment_intents/$INTENT/apply_customer_balance
    payment_intents/$INTENT/verify_microdeposits amounts[]=32&amounts[]=45
    invoices/$DRAFT/send
    payouts/$PAYOUT/reverse
    disputes/dp_1/close
    climate/orders amount=1200&currency=usd
    billing/credit_grants amount[monetary][value]=1200&amount[monetary][currency]=usd
    treasury/outbound_payments amount=1200&currency=usd
    treasury/outbound_transfers amount=1200&currency=usd
    treasury/inbound_transfers amount=1200&currency=usd
    v2/money_management/outbound_payments {"amount":{"value":1200,"currency":"usd"}}
    v2/money_management/inbound_transfers {"amount":{"value":1200,"currency":"usd"}}
    v2/money_management/payout_intents {"amount":{"value":1200,"currency":"usd"}}
    v2/money_management/payout_intents/poi_1/confirm
"#;
const UNPRICED: &str = "
    subscriptions/$PLAN items[0][quantity]=9 | customers/$CUSTOMER/subscriptions/$PLAN trial_end=now
    subscriptions/$PLAN/resume | subscriptions/$PLAN/pause | subscriptions/$PLAN/migrate
    DELETE subscriptions/$PLAN?invoice_now=true | DELETE subscriptions/$PLAN?prorate=true
    subscription_items | subscription_items/si_1 | subscription_schedules | quotes/qt_1/accept | payment_links
    invoices auto_advance=true | invoices/$DRAFT/add_lines | invoices/$DRAFT/update_lines | invoices/$DRAFT/lines/il_1
    invoiceitems/$DRAFT_ITEM amount=9000 | checkout/sessions/cs_1 line_items[0][quantity]=9
    billing/meter_events | v2/billing/meter_events | v2/billing/meter_event_stream | coupons | promotion_codes | sources
    terminal/readers/tmr_1/process_payment_intent | terminal/readers/tmr_1/confirm_payment_intent
    terminal/readers/tmr_1/refund_payment | terminal/refunds | charges/$CHARGE/dispute/close | climate/orders metric_tons=9
    treasury/credit_reversals | treasury/debit_reversals | treasury/financial_accounts/fa_1/close
    issuing/authorizations/iauth_1/approve | issuing/cards | issuing/cardholders | issuing/disputes
    issuing/disputes/idp_1/submit | v2/money_management/payout_intents/poi_1
";
const SENSITIVE: &str = "
    webhook_endpoints | v2/core/event_destinations | ephemeral_keys | apps/secrets | GET apps/secrets/find
    accounts | accounts/acct_1 external_account=btok_1 | accounts/acct_1/external_accounts | accounts/acct_1/bank_accounts
    external_accounts/ba_1 | balance_settings | v2/core/accounts | v2/core/vault/us_bank_accounts
    v2/money_management/outbound_setup_intents | account_links | v2/core/account_links | accounts/acct_1/login_links
    account_sessions | customer_sessions | billing_portal/sessions | terminal/connection_tokens
    v2/billing/meter_event_session | GET issuing/cards/ic_1?expand[]=number | forwarding/requests | file_links
    subscriptions/$PLAN transfer_data[destination]=acct_1 | invoices/$DRAFT on_behalf_of=acct_1
";

fn cells(table: &str) -> impl Iterator<Item = &str> {
    rows(table).flat_map(|row| row.split(" | "))
}

#[test]
fn each_priced_call_is_refused_past_a_cap_and_counted_within_it() {
    let mut shop = Shop::open();
    let tight = shop.key(cap("1"));
    rows(PRICED).for_each(|line| shop.assert_refused(&tight, line, "spend_cap_exceeded"));
    for row in rows(COUNTED) {
        let (dollars, line) = row.split_once(' ').map(|(own, line)| (own, line.trim())).unwrap();
        shop.restock();
        shop.assert_refused(&tight, line, "spend_cap_exceeded");
        let exact = shop.key(cap(dollars));
        shop.call(&exact, line).send().made("forwarded");
        assert_eq!(shop.spent(&exact), dollars, "{line}");
    }
    shop.assert_refused(&tight, "payment_intents/$INTENT currency=eur", "currency_not_allowed");
}

#[test]
fn what_cannot_be_priced_needs_no_cap_or_its_exact_name() {
    let shop = Shop::open();
    let capped = shop.key(cap("1000"));
    cells(UNPRICED).for_each(|line| shop.assert_refused(&capped, line, "operation_not_allowed"));

    let mut naming = cap("1000");
    naming["allow"] = json!(["subscriptions.update", "subscriptions.create"]);
    let naming = shop.key(naming);
    for key in [&naming, &shop.key(json!({"caps": []}))] {
        shop.call(key, "subscriptions/$PLAN items[0][price]=$PRICE").send().made("forwarded");
    }
    let backdated = "subscriptions customer=$CUSTOMER&items[0][price]=$PRICE&backdate_start_date=1";
    shop.assert_refused(&naming, backdated, "operation_not_allowed");
}

#[test]
fn what_bills_nothing_passes_under_a_full_cap() {
    let shop = Shop::open();
    let tight = shop.key(cap("0.01"));
    let harmless = "
        subscriptions/$PLAN metadata[seat]=1&cancel_at_period_end=true | DELETE subscriptions/$PLAN
        customers/$CUSTOMER source=tok_visa | invoices customer=$CUSTOMER&auto_advance=false
        invoices/$DRAFT/pay paid_out_of_band=true | checkout/sessions mode=setup | payouts/$PAYOUT/cancel
    ";
    cells(harmless).for_each(|line| drop(shop.call(&tight, line).send().made("forwarded")));
    assert_eq!(shop.spent(&tight), "0.00");
}

#[test]
fn no_wildcard_allows_what_is_sensitive() {
    let shop = Shop::open();
    let wild = shop.key(json!({"caps": []}));
    for line in cells(SENSITIVE) {
        shop.assert_refused(&wild, line, "operation_not_allowed");
        assert_has(&shop.call(&wild, line).send().body, "no wildcard allows it");
    }
    let oauth = shop.world.node.post(&wild.secret, "/oauth/token", "").send();
    oauth.assert_error(403, "operation_not_allowed");
    let naming = shop.key(json!({"caps": [], "allow": ["webhook_endpoints.create"]}));
    assert_eq!(shop.call(&naming, "webhook_endpoints").send().verdict(), "forwarded");
}

#[test]
fn calls_on_one_object_count_once_and_its_end_gives_the_room_back() {
    let mut shop = Shop::open();
    let key = shop.key(cap("1000"));
    let steps = "
        9.00  invoices/$DRAFT/finalize
        0.00  invoices/$DRAFT/void
        15.00 checkout/sessions mode=subscription&line_items[0][price]=$PRICE
        0.00  checkout/sessions/$LAST/expire
        25.00 payment_intents/$AUTHORISED/increment_authorization amount=2500
        28.00 payment_intents/$AUTHORISED/capture amount_to_capture=2800
        33.00 invoiceitems customer=$CUSTOMER&amount=500&currency=usd
        33.00 invoices customer=$CUSTOMER&pending_invoice_items_behavior=include
        33.00 invoices/$LAST/finalize
        33.00 invoices/$LAST/pay
    ";
    for step in rows(steps) {
        let (dollars, line) = step.split_once(' ').unwrap();
        let made = shop.call(&key, line.trim()).send().ok();
        shop.ids.retain(|(name, _)| name != "$LAST");
        shop.remember("LAST", &made);
        assert_eq!(shop.spent(&key), dollars, "{line}");
    }
}

#[test]
fn spend_settles_to_the_vendors_figure() {
    let shop = Shop::open();
    let key = shop.key(cap("1000"));
    shop.directly("customers/$CUSTOMER balance=-200").send().ok();
    shop.call(&key, "invoices/$DRAFT/pay").send().made("forwarded");
    assert_eq!((shop.spent(&key), shop.world.vendor.moved().pop()), (json!("7.00"), Some(700)));
}

#[test]
fn an_upload_passes_whole_unless_it_asks_for_a_public_link() {
    let shop = Shop::open();
    let (key, size) = (shop.key(cap("1")), 16 << 20);
    let part = |name, value: &str| {
        format!("--b0und\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
    };
    let upload = |last: String| {
        let body = part("purpose", "pci_document")
            + &part("file", &"x".repeat(size))
            + &last
            + "--b0und--\r\n";
        let call = Call::new(Method::POST, &format!("{}/v1/files", shop.world.node.url), body);
        call.header("content-type", "multipart/form-data; boundary=b0und")
            .bearer(&key.secret)
            .send()
    };
    upload(part("file_link_data[create]", "true")).assert_error(403, "operation_not_allowed");
    assert_eq!(upload(String::new()).ok()["size"], size);
    assert_eq!(shop.writes(), 1);
}
