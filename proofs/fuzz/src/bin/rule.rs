//! The duplicate rule's reading of keys, descriptions and metadata.
//!
//! An input is two requests with a blank line between: a key, a description, then `name=value`s.
#![no_main]

use std::collections::BTreeMap;

use onceward_core::{
    ClientKey, Content, Counterparty, Digest, Field, KeyId, Kind, Role, Span, Time,
    rule::{Index, Profile, Relation, compare},
};

const NOW: Time = Time(1_790_000_000_000);

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (first, later) = text.split_once("\n\n").unwrap_or((text, ""));
    let (first, later) = (request(first), request(later));
    let (first, again, later) =
        (profile(&first, NOW), profile(&first, NOW), profile(&later, NOW + Span::seconds(3)));

    let same = compare(&first, &again, false);
    assert_eq!((same.relation, same.differences), (Relation::Repeat, vec![]));

    let (forth, back) = (compare(&first, &later, false), compare(&later, &first, false));
    assert_eq!(forth.relation == Relation::Distinct, back.relation == Relation::Distinct);
    assert_eq!((forth.one_order, forth.one_period), (back.one_order, back.one_period));

    // In a crowd, the rule reads any one cover in place of all payments of that amount.
    if forth.relation <= Relation::Doubtful {
        let scope = Digest([0; 16]);
        let tags = Index::within(scope, &first).tags();
        for cover in Index::within(scope, &later).covers(false) {
            assert!(cover.iter().any(|tag| tags.contains(tag)), "a crowd would hide the first");
        }
    }
});

fn profile((content, key): &(Content, Option<ClientKey>), at: Time) -> Profile<'_> {
    Profile::new(content, key.as_ref(), KeyId(0), at)
}

fn request(text: &str) -> (Content, Option<ClientKey>) {
    let mut lines = text.lines();
    let key = lines.next().filter(|key| !key.is_empty());
    let description = lines.next().map(|value| ("description".into(), (value, Role::Description)));
    let metadata = lines.filter_map(|line| line.split_once('='));
    let metadata =
        metadata.map(|(name, value)| (format!("metadata[{name}]"), (value, Role::Metadata)));
    let by_name: BTreeMap<String, _> = metadata.chain(description).collect();
    let given = by_name.into_iter().filter(|(_, (value, _))| !value.is_empty());
    let content = Content {
        known_by: Vec::new(),
        kind: Kind::Charge,
        counterparty: Counterparty::Customer("cus_A".into()),
        amount: None,
        fields: given
            .map(|(name, (value, role))| Field { name, value: value.into(), role })
            .collect(),
        confirms: None,
    };
    (content, key.map(|text| ClientKey { text: text.into(), generated: false }))
}
