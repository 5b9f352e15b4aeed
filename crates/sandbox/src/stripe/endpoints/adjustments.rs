//! Credit notes, changes to a customer's balance, top-ups, and application fees with their refunds.

use serde_json::json;

use crate::{
    journal::MovementKind,
    stripe::{
        body::{Body, Outcome},
        call::{Call, Store},
        endpoints::{customers, refunds},
        error::Error,
        objects::{charge::Charge, record::Record},
        params::Params,
    },
};

fn credit_note(call: &Call) -> Result<(Record, Record), Error> {
    let invoice = call.record("invoice", call.params.required("invoice")?)?;
    let invoice = invoice.in_status(&["open", "paid"])?;
    let lines = call.params.children("lines").filter(|(key, _)| key.ends_with("[amount"));
    let of_lines = lines.filter_map(|(_, amount)| amount.parse().ok()).reduce(i64::saturating_add);
    let amount = call.params.amount("amount")?.or(of_lines);
    let amount = amount.ok_or_else(|| Error::missing_param("amount"))?;
    let credited = invoice.number("credit_notes_amount").saturating_add(amount);
    if credited > invoice.number("total") {
        return Err(Error::refused("The credit note is for more than is left on the invoice."));
    }
    let fields = json!({
        "amount": amount,
        "currency": invoice.currency(),
        "customer": invoice.text("customer"),
        "invoice": invoice.id,
        "status": "issued",
        "total": amount,
    });
    let remaining = invoice.number("amount_remaining").saturating_sub(amount).max(0);
    let invoice =
        invoice.with(json!({"credit_notes_amount": credited, "amount_remaining": remaining}));
    Ok((call.new_record("credit_note", fields)?, invoice))
}

pub(crate) fn preview_credit_note(call: &mut Call) -> Outcome {
    credit_note(call).map(|(note, _)| Body::of(note.into()))
}

pub(crate) fn create_credit_note(call: &mut Call) -> Outcome {
    let (refund, credit) =
        (call.params.amount("refund_amount")?, call.params.amount("credit_amount")?);
    let (mut note, invoice) = credit_note(call)?;
    if let Some(amount) = refund {
        let unpaid =
            || Error::refused("The invoice has no payment to refund.").param("refund_amount");
        let charge = invoice.text("charge").ok_or_else(unpaid)?;
        let params = Params::default().with("charge", &charge).with("amount", amount);
        let refund = call.within(&params, refunds::create)?.object_id().cloned();
        note = note.with(json!({"refunds": [{"amount_refunded": amount, "refund": refund}]}));
    }
    customers::adjust(call, &note.text("customer").unwrap_or_default(), credit.unwrap_or(0));
    call.books.records.put(invoice);
    Ok(note.store(call, "credit_note.created"))
}

pub(crate) fn change_balance(call: &mut Call) -> Outcome {
    let amount = call.params.integer("amount")?.ok_or_else(|| Error::missing_param("amount"))?;
    let fields = json!({
        "amount": amount,
        "currency": call.params.currency()?.ok_or_else(|| Error::missing_param("currency"))?,
        "customer": call.books.customers.get(call.id).map(|_| call.id)?,
        "ending_balance": customers::balance(call, call.id).saturating_add(amount),
        "type": "adjustment",
    });
    let change = call.new_record("customer_balance_transaction", fields)?;
    customers::adjust(call, call.id, amount.saturating_neg());
    Ok(Body::of(call.books.records.put(change)))
}

/// It stays pending.
pub(crate) fn top_up(call: &mut Call) -> Outcome {
    let (amount, currency) = call.params.money()?;
    let fields = json!({"amount": amount, "currency": currency, "status": "pending"});
    let topup = call.new_record("topup", fields)?;
    call.moved(MovementKind::Topup, &topup.id, amount, &currency, &topup.labels);
    Ok(topup.store(call, "topup.created"))
}

/// Makes the fee that the request asks of a charge, if it asks for one.
pub(crate) fn take_fee(call: &mut Call, charge: &Charge) {
    let Ok(Some(amount)) = call.params.amount("application_fee_amount") else { return };
    let fields = json!({
        "account": call.params.get("transfer_data[destination]").unwrap_or(call.account),
        "amount": amount,
        "amount_refunded": 0,
        "charge": charge.id,
        "currency": charge.terms.currency,
        "refunded": false,
    });
    Record::new("application_fee", call.origin.seconds(), fields)
        .store(call, "application_fee.created");
}

pub(crate) fn refund_fee(call: &mut Call) -> Outcome {
    let fee = call.record("application_fee", call.id)?;
    let left = fee.number("amount") - fee.number("amount_refunded");
    let (amount, currency) = (call.params.amount("amount")?.unwrap_or(left), fee.currency());
    if !(1..=left).contains(&amount) {
        return Err(Error::refused(format!("Only {left} of this fee is left to refund.")));
    }
    let fields = json!({"amount": amount, "currency": currency, "fee": fee.id});
    let refund = call.new_record("fee_refund", fields)?;
    call.credit("application_fee_refund", &refund.id, &currency, -amount);
    let movement = call.moved(MovementKind::Refund, &refund.id, amount, &currency, &refund.labels);
    (movement.destination, movement.reverses) = (fee.text("account"), Some(fee.id.clone()));
    let refunded = fee.number("amount_refunded") + amount;
    fee.with(json!({"amount_refunded": refunded, "refunded": amount == left}))
        .store(call, "application_fee.refunded");
    Ok(Body::of(call.books.records.put(refund)))
}
