use onceward_core::{Code, Party, PartyKind};

use super::*;
use crate::{
    Offline,
    testing::{Noting, refusal},
};

const REFUND: &str = "refunds charge=ch_1&customer=cus_stated";

#[test]
fn a_look_up_that_fails_leaves_what_was_known_before_it() {
    let (description, reads) =
        testing::describe(&Stripe, &account(), &request(REFUND), ALL, &Offline);
    assert!(matches!(&description.effect, Effect::NeedsRead(read) if reads == [read.clone()]));
    assert_eq!(description.operation, Some("refunds.create"));
    assert_eq!(description.parties, [Party::Named(PartyKind::Customer, "cus_stated".into())]);
}

#[test]
fn a_look_up_is_vetoed_by_its_operation_before_any_read() {
    let (account, from) = (account(), Noting::new(&*SHOP));
    let may_look_up = &|so_far: &Description| so_far.operation != Some("refunds.create");
    let context = Context { may_look_up, ..Context::new(&account, ALL, &from) };
    let effect = |line| ready(Stripe.describe(request(line), &context)).effect;
    assert!(matches!(effect(REFUND), Effect::NeedsRead(_)));
    assert_eq!(from.reads(), []);
    assert!(matches!(effect("charges/ch_1/capture"), Effect::Moves(_)));
}

#[test]
fn a_call_may_have_256_look_ups() {
    let price = answer(200, &json!({"unit_amount": 5, "currency": "usd"}));
    // One is of the list of prices.
    for (lines, expected) in [(255, None), (256, Some(Code::RequestTooLarge))] {
        let form: String = (0..lines).map(|n| format!("&line_items[{n}][price]=p_{n}")).collect();
        let session = request(&format!("checkout/sessions mode=payment{form}"));
        let (description, reads) = testing::describe(&Stripe, &account(), &session, PRICE, &price);
        assert_eq!((refusal(&description), reads.len()), (expected, 256));
    }
}

#[test]
fn many_prices_are_taken_from_the_list_and_the_rest_read_alone() {
    let price = |n| json!({"id": format!("p_{n}"), "unit_amount": 5, "currency": "usd"});
    let listed = json!({"data": Vec::from_iter((1..100).map(price)), "has_more": true});
    let stripe = Fake(json!({"/v1/prices": listed, "/v1/prices/p_0": price(0)}));
    let form: String = (0..100).map(|n| format!("&line_items[{n}][price]=p_{n}")).collect();
    let (session, reads) = stripe.describe(&request(&format!("checkout/sessions {form}")), PRICE);
    assert_eq!((summary(&session), reads.len()), ("in 5.00 USD".into(), 2));
}

/// Every call allocates one.
#[test]
fn each_vendors_future_is_small() {
    let account = account();
    let context = Context::new(&account, ALL, &Offline);
    for vendor in crate::ALL {
        let size = size_of_val(&*vendor.describe(request("charges"), &context));
        assert!(size <= 2048, "{}: {size}", vendor.name());
    }
}
