//! Balance transactions in shapes that the sandbox does not make.

use onceward_core::{Answer, Request, Time};
use serde_json::{Value, json};

use crate::{Pending, Reader, StatementQuery, Vendor, stripe::Stripe, testing::ready};

/// Gives one transaction a page.
struct Balance(Vec<Value>);

impl Reader for Balance {
    fn read(&self, request: Request) -> Pending<'_, Option<Answer>> {
        let after = request.target.split_once("starting_after=txn_");
        let place = after.map_or(0, |(_, last)| last.parse::<usize>().unwrap() + 1);
        let mut transaction = self.0[place].clone();
        transaction["id"] = format!("txn_{place}").into();
        let page = json!({"data": [transaction], "has_more": place + 1 < self.0.len()});
        let answer =
            Answer { status: 200, headers: Default::default(), body: page.to_string().into() };
        Box::pin(async { Some(answer) })
    }
}

#[test]
fn a_payment_has_its_sources_amount_and_the_rest_is_summed_apart() {
    let transaction = |category: &str, amount: i64, fee: i64, source: Value| json!({"reporting_category": category, "amount": amount, "fee": fee, "currency": "usd", "source": source});
    let object = |kind: &str, id: &str, amount: i64, status: &str, mut rest: Value| {
        let all = json!({"object": kind, "id": id, "amount": amount, "currency": "usd", "status": status});
        for (name, value) in all.as_object().unwrap() {
            rest.as_object_mut().unwrap().entry(name).or_insert(value.clone());
        }
        rest
    };
    let in_yen = json!({"currency": "jpy", "payment_intent": "pi_yen"});
    let reversal =
        object("transfer_reversal", "trr_1", 30, "", json!({"balance_transaction": "txn_6"}));
    let balance = Balance(vec![
        transaction(
            "charge",
            671,
            49,
            object("charge", "ch_yen", 1000, "succeeded", in_yen.clone()),
        ),
        transaction("charge", 671, 0, object("charge", "py_yen", 1000, "failed", in_yen)),
        transaction(
            "partial_capture_reversal",
            -600,
            -9,
            object("refund", "re_rest", 600, "succeeded", json!({})),
        ),
        transaction(
            "charge",
            1000,
            59,
            object("charge", "ch_part", 1000, "succeeded", json!({"amount_captured": 400})),
        ),
        transaction("dispute", -400, 1500, object("dispute", "dp_1", 400, "lost", json!({}))),
        transaction("payout_reversal", 900, 0, object("payout", "po_1", 900, "failed", json!({}))),
        transaction(
            "transfer_reversal",
            30,
            0,
            object("transfer", "tr_1", 80, "", json!({"reversals": {"data": [reversal]}})),
        ),
        transaction("fee", -200, 0, Value::Null),
    ]);
    let query = StatementQuery { period: Time::EPOCH..Time::NEVER, connected_account: None };
    let statement = ready(Stripe.statement(&query, &balance)).unwrap();
    let records =
        statement.records.iter().map(|(id, own)| format!("{id} {} {}", own.direction, own.moved));
    assert_eq!(
        Vec::from_iter(records),
        ["ch_part in 4.00 USD", "pi_yen in 1000 JPY", "po_1 out 0.00 USD", "trr_1 in 0.30 USD"]
    );
    let other = statement
        .other
        .iter()
        .map(|((name, _, way), sum)| format!("{name} {way} {}", sum.amount.minor));
    assert_eq!(Vec::from_iter(other), ["dispute out 400", "fee in 9", "fee out 1808"]);
}
