//! Step 1.2: an identity that the application declares.

use jiff::tz::TimeZone;

use super::{Comparison, Difference, Profile, Relation, Ruling};
use crate::{
    access::Duplicates,
    calls::Content,
    records::Identity,
    values::{Digest, Span, Time},
};

/// A retry may cross a period's end, so a calendar boundary alone does not part two requests that
/// are closer than this. A quarter of the period leaves room for a run that starts a little early.
pub(super) fn boundary(policy: &Duplicates, now: Time) -> Span {
    let period = policy.per.and_then(|per| per.period(now, &TimeZone::UTC));
    period.map_or(Span::ZERO, |(from, until)| Span(until.since(from).0 / 4).min(Span::hours(20)))
}

/// `root` stands for the account. Absent if the request lacks a declared field.
pub(crate) fn declared_identity(
    root: Digest,
    content: &Content,
    header: Option<&str>,
    policy: &Duplicates,
    now: Time,
) -> Option<Identity> {
    let operation = root.and(&["identity", content.kind.as_str()]);
    if let Some(intent) = header {
        let digest = operation.and(&["header", intent]);
        return Some(Identity { digest, just_before: None, from_header: true });
    }
    let mut fields: Vec<[&str; 2]> = Vec::new();
    for name in &policy.identity {
        fields.push([name, &content.field(name)?.value]);
    }
    fields.sort_unstable();
    let named = (!fields.is_empty()).then(|| operation.and(fields.as_flattened()))?;
    let period_of = |at: Time| policy.per.and_then(|per| per.period(at, &TimeZone::UTC));
    let digest_at = |at: Time| match period_of(at) {
        Some((from, until)) => named.and(&[&from.to_string(), &until.to_string()]),
        None => named,
    };
    let fresh_start = period_of(now)
        .map(|(from, _)| from)
        .filter(|from| now.since(*from) < boundary(policy, now));
    let just_before = fresh_start.map(|from| digest_at(from - Span(1)));
    Some(Identity { digest: digest_at(now), just_before, from_header: false })
}

/// For two requests that declare one identity. It has no time limit.
pub(super) fn ruling(first: &Profile<'_>, later: &Profile<'_>, pair: &Comparison) -> Ruling {
    let is_in_first = |own| first.references.iter().any(|other| other.names_the_same_as(own));
    let is_apart = |difference: &Difference| match difference {
        // The identity outranks the key, even a trusted one.
        Difference::TrustedKey => false,
        Difference::ScopedKey => true,
        other => other.relation() >= Relation::Other,
    };
    if later.references.iter().all(is_in_first) && !pair.differences.iter().any(is_apart) {
        Ruling::Replay
    } else {
        Ruling::Hold
    }
}
