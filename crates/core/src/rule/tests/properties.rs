use proptest::{prelude::*, sample::select};

use super::pair;
use crate::{
    ClientKey, Digest, Field, KeyId, Role, Span, Time, Windows, redact,
    rule::{Earlier, Index, Profile, Relation, Ruling, compare, ruling},
    testing::{START, Written, seeded},
};

const PIECES: &str = "order|sub|INV|retry|of|no|2026|10|07|Q4|Oct|T|09:41:07|1791366067|é|Ⅷ|İ|\
    \u{202f}|PM|+02:00|5d0c7a52-3f1e-4b8a-9c47-2e6f81b0d9a3|-|_|:|/|.| |[|]|Id|period|4242";
const BASES: &[&str] = &[
    "key=cus_A:pro",
    "key=cus_A:team&description=Team",
    "key=order-1001:pay&[run_id]=7",
    "key=order-1002:pay&[run_id]=8",
    "key=cus_A:2026-10&[plan_id]=pro",
    "key=cus_A:pro&payment_method=pm_B",
    "key=cus_A:pro&amount=5",
];
const KEY_NOISE: &[&str] = &["", "-{uuid}", ":{ms}", "_{%FT%TZ}", "-attempt-2", ":retry3:{uuid}"];
const FIELD_NOISE: &[&str] = &[
    "",
    "[attempt]=3",
    "[sentAt]={%F %T}",
    "[trace_id]={uuid}",
    "[idempotency_key]={uuid}",
    "return_url=https://shop.example/{uuid}",
];
const REFERENCES: &[&str] = &[
    "[order_id]=1N",
    "[bookingRef]=BK-N",
    "description=Invoice #N",
    "transfer_group=g_N",
    "[billing_period]=2026-0N",
    "key=cart:N:{uuid}",
    "key=2026-QN:{ms}",
    "key=sub_N",
];

fn any_text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        9 => select(PIECES.split('|').collect::<Vec<_>>()).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

fn with_noise() -> impl Strategy<Value = (&'static str, String)> {
    (select(BASES), select(KEY_NOISE), select(FIELD_NOISE)).prop_map(|(base, in_key, field)| {
        let (key, rest) = base.split_once('&').unwrap_or((base, ""));
        (base, format!("{key}{in_key}&{rest}&{field}"))
    })
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn any_text_is_read_without_a_panic_and_repeats_itself(
        [name, value, key] in [any_text(), any_text(), any_text()],
        role in select(vec![Role::Metadata, Role::Description, Role::Setting, Role::Instrument]),
        at in prop_oneof![Just(START.0), any::<i64>()],
    ) {
        prop_assert!(!redact(&value).contains(char::is_control));
        let mut content = Written::new("", START, 1).content;
        content.fields = vec![Field { name, value, role }];
        let keys = [key.clone(), key + ":"].map(|text| ClientKey { text, generated: false });
        let [first, later] =
            keys.each_ref().map(|key| Profile::new(&content, Some(key), KeyId(1), Time(at)));
        let index = Index::within(Digest([0; 16]), &first);
        let tags = index.tags();
        for cover in index.covers(false) {
            prop_assert!(cover.iter().any(|tag| tags.contains(tag)));
        }
        prop_assert_eq!(compare(&first, &later, false).relation, Relation::Repeat);
    }

    #[test]
    fn noise_never_changes_the_relation(
        (first, noisy_first) in with_noise(),
        (later, noisy_later) in with_noise(),
        gap in (0..400_000_000i64).prop_map(Span),
    ) {
        let (plain, noisy) = (pair(first, gap, later), pair(&noisy_first, gap, &noisy_later));
        prop_assert_eq!(noisy.relation, plain.relation);
    }

    #[test]
    fn a_differing_reference_is_never_replayed_or_held(
        reference in select(REFERENCES),
        noise in select(FIELD_NOISE),
        kind in select(vec!["charge", "refund", "transfer", "subscription"]),
        seconds in 0..200i64,
        is_seen in any::<bool>(),
    ) {
        let request = |number| format!("kind={kind}&{}&{noise}", reference.replace('N', number));
        let age = Span::seconds(seconds);
        let pair = pair(&request("1"), age, &request("2"));
        let earlier =
            Earlier { since_sent: age, since_seen: is_seen.then_some(age), is_unknown: false, ..Earlier::seen(Span::ZERO) };
        prop_assert!(ruling(&pair, earlier, &Windows::default()) < Ruling::Hold);
    }
}
