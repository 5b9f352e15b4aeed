use onceward_core::{
    Standing,
    machine::{Miss, Outcome},
};

use super::*;
use crate::stripe::{outcome::outcome, standing::standing};

#[test]
fn only_an_error_that_proves_failure_releases_a_payment() {
    let table = "
        402 card_declined => saved saved
        400 amount_too_small => saved saved
        400 parameter_unknown => failed unknown
        401 - => failed unknown
        403 - => failed unknown
        429 rate_limit => failed unknown
        409 idempotency_key_in_use => unknown unknown
        408 - => unknown unknown
        424 - => unknown unknown
        500 - => unknown unknown
        302 - => unknown unknown
    ";
    let charge = claim("charges amount=1&currency=usd");
    check(table, |case| {
        let (status, code) = case.split_once(' ').unwrap();
        let answer = answer(status.parse().unwrap(), &json!({"error": {"code": code}}));
        let on_send_and_resend =
            [false, true].map(|is_resend| match outcome(&charge, is_resend, &answer) {
                Outcome::Failed { saved: true, .. } => "saved",
                Outcome::Failed { saved: false, .. } => "failed",
                Outcome::Unknown(_) | Outcome::Inert { .. } => "unknown",
                other => panic!("{other:?}"),
            });
        on_send_and_resend.join(" ")
    });
}

#[test]
fn a_decline_leaves_its_intent_alive_and_v2_saves_no_failure() {
    let table = r#"
        payment_intents amount=1&currency=usd&confirm=true | card_declined requires_payment_method => declined pi_1, no room
        payment_intents amount=1&currency=usd&confirm=true | authentication_required requires_payment_method => declined pi_1, room
        payment_intents/pi_1/confirm | card_declined requires_payment_method => declined pi_1, no room
        payment_intents/pi_1/confirm | card_declined canceled => saved
        subscriptions customer=c | card_declined requires_payment_method => saved
        /v2/money_management/outbound_payments {"amount":{"value":1,"currency":"usd"}} | insufficient_funds - => failed
    "#;
    check(table, |case| {
        let (line, (code, status)) = case
            .split_once(" | ")
            .map(|(line, rest)| (line, rest.split_once(' ').unwrap()))
            .unwrap();
        let intent = json!({"id": "pi_1", "object": "payment_intent", "status": status});
        match outcome(
            &claim(line),
            false,
            &answer(402, &json!({"error": {"code": code, "payment_intent": intent}})),
        ) {
            Outcome::Declined { object, keeps_room, .. } => {
                format!("declined {object}, {}", if keeps_room { "room" } else { "no room" })
            }
            Outcome::Failed { saved, .. } => if saved { "saved" } else { "failed" }.into(),
            other => panic!("{other:?}"),
        }
    });
}

#[test]
fn a_200_can_be_a_decline_or_a_debit_that_is_under_way() {
    let table = r#"
        subscriptions customer=c | "object":"subscription","status":"incomplete" => idle
        subscriptions customer=c&payment_behavior=default_incomplete | "object":"subscription","status":"incomplete" => awaiting_customer
        checkout/sessions | UNPAID => processing
        checkout/sessions | UNPAID,"payment_intent":{"object":"payment_intent","status":"processing"} => processing
        checkout/sessions | UNPAID,"payment_intent":{"object":"payment_intent","status":"requires_payment_method"} => cancelled
    "#;
    let unpaid = r#""object":"checkout.session","status":"complete","payment_status":"unpaid""#;
    check(table, |case| {
        let (line, fields) = case.split_once(" | ").unwrap();
        let object = serde_json::from_str(&format!(
            r#"{{"id":"x_1",{}}}"#,
            fields.replace("UNPAID", unpaid)
        ))
        .unwrap();
        let Outcome::Succeeded(success) = outcome(&claim(line), false, &answer(200, &object))
        else {
            panic!()
        };
        success.standing.to_string()
    });
}

#[test]
fn an_objects_status_gives_its_standing() {
    let table = "
        payment_intent requires_action => awaiting_customer
        payment_intent requires_capture => authorised
        payment_intent canceled => cancelled
        payment_intent processing => processing
        charge pending => processing
        charge failed => cancelled
        invoice open => authorised
        invoice paid => done
        invoice void => cancelled
        checkout.session open => idle
        checkout.session expired => cancelled
        checkout.session complete => done
        subscription incomplete => awaiting_customer
        subscription incomplete_expired => cancelled
        subscription canceled => undone
        credit_note void => undone
        topup reversed => undone
        payout failed => cancelled
        payout canceled => undone
    ";
    check(table, |case| {
        let (object, status) = case.split_once(' ').unwrap();
        standing(&json!({"object": object, "status": status})).to_string()
    });
    let part_paid = json!({"object": "payment_intent", "status": "canceled", "amount_received": 1});
    assert_eq!(standing(&part_paid), Standing::Done);
}

#[test]
fn a_success_settles_to_stripes_figure_unless_that_would_hide_money() {
    let table = r#"
        invoices/in_1/pay | {"object":"invoice","amount_due":750} => x_1 7.50 USD
        invoiceitems amount=-9&currency=usd | {"object":"invoiceitem","amount":-8} => x_1 0.08 USD
        refunds charge=ch_1 | {"object":"refund","amount":2900} => x_1 29.00 USD
        charges/ch_1/refund | {"object":"charge","id":"ch_1","amount":5000} => - -
        subscriptions customer=c | {"object":"subscription","latest_invoice":FIRST} => x_1 1.00 USD
        subscriptions customer=c&trial_end=9 | {"object":"subscription","latest_invoice":FIRST} => x_1 -
        subscriptions customer=c | {"object":"subscription","latest_invoice":{"amount_due":1,"currency":"usd"}} => x_1 -
        checkout/sessions line_items[0][price]=price_1 | {"object":"checkout.session","status":"open","amount_total":9} => x_1 -
        checkout/sessions line_items[0][price]=price_1 | {"object":"checkout.session","amount_total":9} => x_1 0.09 USD
        checkout/sessions line_items[0][price]=price_1 | {"object":"checkout.session","amount_total":9,"currency":"eur"} => x_1 -
        invoices/in_1/add_lines | {"object":"invoice","amount_due":750} => - -
    "#;
    let first = r#"{"billing_reason":"subscription_create","amount_due":100,"currency":"usd"}"#;
    check(table, |case| {
        let (line, fields) = case.split_once(" | ").unwrap();
        let fields =
            fields.replace("FIRST", first).replacen('{', r#"{"id":"x_1","currency":"usd","#, 1);
        let answer = answer(200, &serde_json::from_str(&fields).unwrap());
        let Outcome::Succeeded(success) = outcome(&claim(line), false, &answer) else { panic!() };
        let shown = [success.object, success.actual.map(|money| money.to_string())];
        shown.map(|part| part.unwrap_or("-".into())).join(" ")
    });
}

#[test]
fn a_refresh_finds_a_first_invoice_and_a_deleted_item() {
    let invoice = json!({"id": "in_1", "billing_reason": "subscription_create", "amount_due": 3400, "currency": "usd"});
    let stripe = Fake(
        json!({"/v1/subscriptions/x_1": {"id": "x_1", "object": "subscription", "latest_invoice": invoice}}),
    );
    let refresh =
        |line| ready(Stripe.refresh(&Claim { object: Some("x_1".into()), ..claim(line) }, &stripe));
    let seen = refresh("subscriptions customer=cus_A").unwrap();
    assert_eq!((seen.standing, seen.actual.unwrap().minor), (Standing::Done, 3400));
    assert_eq!(
        serde_json::from_slice::<Value>(&seen.answer.body).unwrap()["latest_invoice"],
        "in_1"
    );
    assert_eq!(refresh("invoiceitems amount=1&currency=usd").unwrap().standing, Standing::Undone);
    assert_eq!(refresh("charges amount=1&currency=usd"), Err(Miss::NotShown));
}
