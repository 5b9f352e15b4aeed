//! Each vendor's reading of a request: paths, forms, JSON, multipart, phone numbers and addresses.
#![no_main]

use onceward_core::{Description, Digest, Effect, LargeBody};
use onceward_fuzz::{Exchange, Spool};
use onceward_vendors::Vendor;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for vendor in onceward_vendors::ALL {
        let Some(exchange) = Exchange::parse(data) else { return };
        check(*vendor, exchange);
    }
});

fn check(vendor: &dyn Vendor, mut exchange: Exchange) {
    let description = exchange.describe(vendor, None);
    if let Effect::Refused(refusal) = &description.effect {
        assert!(!refusal.message.is_empty(), "a refusal gives no reason");
        assert_eq!(vendor.refusal(refusal).status, refusal.code.status());
        return;
    }
    let is_known = description.operation.is_some();
    assert!(is_known || description.movement().is_none(), "a payment has no operation");
    if let Some(content) = description.movement().and_then(|own| own.content.as_ref()) {
        assert!(content.fields.is_sorted_by_key(|field| &field.name), "the rule bisects these");
    }

    // What leaves may be rewritten, and has to mean what was checked.
    let leaving =
        Exchange { request: description.request.clone(), answer: exchange.answer.clone() };
    assert_eq!(checked(&leaving.describe(vendor, None)), checked(&description));

    let body = std::mem::take(&mut exchange.request.body);
    let length = body.len() as u64;
    if vendor.body_limit(&exchange.request.target) > 1 << 20 && length > 0 {
        exchange.request.large_body = Some(LargeBody { digest: Digest::of([&body]), length });
        let spooled = exchange.describe(vendor, Some(&Spool(body.to_vec())));
        if !matches!(spooled.effect, Effect::Refused(_)) {
            assert_eq!(checked(&spooled), checked(&description), "it reads otherwise from disk");
        }
    }
}

/// All that a key's policy is applied to.
fn checked(description: &Description) -> impl PartialEq + std::fmt::Debug + use<> {
    let Description { operation, namespace, parties, sensitive, .. } = description.clone();
    let cost = description.movement().map(|movement| movement.cost.clone());
    (operation, namespace, parties, sensitive, cost)
}
