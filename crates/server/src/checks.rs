//! Checks what an operator gives, so that a mistake shows when it is made.

use std::collections::{BTreeMap, BTreeSet};

use http::Uri;
use onceward_core::{
    Cap, Currency, Decimal, Invalid, Kind, Limit, Mode, PartyKind, Pattern, Policy,
    WrittenGuidance, rule::flow::MOST_FLOWS,
};
use onceward_vendors::Vendor;

use crate::is_loopback;

const MOST_CAPS: usize = 100;
const MOST_PATTERNS: usize = 1_000;

/// What a new key has wherever it is given nothing else.
pub fn starting_policy(
    vendor: &dyn Vendor,
    parent: Option<&Policy>,
    mode: Mode,
) -> Result<Policy, Invalid> {
    let allow = match parent {
        Some(parent) => parent.allow.clone(),
        None if mode == Mode::Observe => vec![Pattern::Everything],
        None => vendor.default_allow().iter().map(|own| own.parse()).collect::<Result<_, _>>()?,
    };
    Ok(Policy { allow, ..Policy::default() })
}

pub fn policy(policy: &Policy, vendor: &dyn Vendor) -> Result<(), Invalid> {
    policy.check()?;
    flow_entries(&policy.duplicates.flows)?;
    caps(&policy.caps, vendor)?;
    policy
        .approval_above
        .iter()
        .try_for_each(|above| amount(above.amount, &above.currency, vendor))?;
    if policy.allow.len() > MOST_PATTERNS {
        return Err(Invalid(format!("a key may allow {MOST_PATTERNS} patterns")));
    }
    policy.allow.iter().try_for_each(|own| pattern(own, vendor))?;
    let is_foreign =
        |kind: &&PartyKind| policy.scope.limits(**kind) && !vendor.party_kinds().contains(kind);
    let foreign = PartyKind::ALL.iter().find(is_foreign);
    foreign.map_or(Ok(()), |kind| {
        Err(Invalid(format!("a key for {} cannot be limited by {kind}", vendor.name())))
    })
}

/// An entry that could fit no request would leave its flow unanswered without a sign.
fn flow_entries(entries: &[WrittenGuidance]) -> Result<(), Invalid> {
    if entries.len() > MOST_FLOWS {
        return Err(Invalid(format!("a key may have answers for {MOST_FLOWS} flows")));
    }
    let kinds = Kind::ALL.iter().filter(|kind| kind.of_flow() == Some(**kind));
    let kinds: Vec<&str> = kinds.map(|kind| kind.as_str()).collect();
    let is_a_word = |word: &&String| word.len() > 1 && word.chars().all(char::is_alphabetic);
    let mut answers = BTreeMap::new();
    for WrittenGuidance { kind, words, parameters, guidance } in entries {
        guidance.check()?;
        let lowered: BTreeSet<_> = words.iter().map(|word| word.to_lowercase()).collect();
        let earlier = answers.insert((kind, lowered, BTreeSet::from_iter(parameters)), guidance);
        let problem = if !kinds.contains(&kind.as_str()) {
            format!("`{kind}` is not a kind of flow; use one of: {}", kinds.join(", "))
        } else if let Some(odd) = words.iter().find(|word| !is_a_word(word)) {
            format!(
                "`{odd}` is not one word of two or more letters; list a flow's words one by one"
            )
        } else if earlier.is_some_and(|other| other != guidance) {
            format!("two entries describe the same `{kind}` flow, with different answers; keep one")
        } else {
            continue;
        };
        return Err(Invalid(problem));
    }
    Ok(())
}

pub fn pattern(pattern: &Pattern, vendor: &dyn Vendor) -> Result<(), Invalid> {
    if !matches!(pattern, Pattern::Name(_)) || vendor.has_operation(pattern) {
        return Ok(());
    }
    let (name, examples) = (vendor.name(), vendor.default_allow().join(", "));
    Err(Invalid(format!(
        "`{pattern}` matches no operation of {name}; use its SDK's names, such as {examples}"
    )))
}

/// An allow-list with these entries added and those removed.
pub fn edited(
    mut allow: Vec<Pattern>,
    added: &[Pattern],
    removed: &[Pattern],
) -> Result<Vec<Pattern>, Invalid> {
    let absent = removed.iter().find(|own| !allow.contains(own));
    allow.retain(|own| !removed.contains(own));
    for pattern in added {
        allow.extend((!allow.contains(pattern)).then(|| pattern.clone()));
    }
    for pattern in removed {
        if let Some(wider) = allow.iter().find(|own| own.includes(pattern)) {
            return Err(Invalid(format!(
                "`{wider}` would still allow `{pattern}`; remove that too, and add what should stay"
            )));
        }
    }
    absent.map_or(Ok(allow), |own| Err(Invalid(format!("the allow-list has no entry `{own}`"))))
}

pub fn narrows(child: &[Pattern], parent: &[Pattern], parent_name: &str) -> Result<(), Invalid> {
    let wider = child.iter().find(|own| !parent.iter().any(|allowed| allowed.includes(own)));
    wider.map_or(Ok(()), |pattern| {
        Err(Invalid(format!(
            "a child can only narrow its parent, and `{parent_name}` does not allow `{pattern}`"
        )))
    })
}

pub fn caps(caps: &[Cap], vendor: &dyn Vendor) -> Result<(), Invalid> {
    if caps.len() > MOST_CAPS {
        return Err(Invalid(format!("there may be {MOST_CAPS} caps")));
    }
    caps.iter().try_for_each(|cap| match &cap.limit {
        Limit::Money(size, currency) => amount(*size, currency, vendor),
        Limit::Count(_) => Ok(()),
    })
}

fn amount(amount: Decimal, currency: &Currency, vendor: &dyn Vendor) -> Result<(), Invalid> {
    Err(Invalid(match vendor.decimals(currency) {
        None => format!(
            "`{currency}` is not a currency that {} has prices in; use one that is, or a cap by count",
            vendor.name()
        ),
        Some(decimals) if amount.to_minor(decimals).is_none() => {
            format!("{amount} is too large, or has more than the {decimals} decimals of {currency}")
        }
        Some(_) => return Ok(()),
    }))
}

/// Checks a URL that a vendor's secret will be sent to, and returns it without a trailing `/`.
pub fn base_url(text: &str) -> Result<String, Invalid> {
    let text = text.trim().trim_end_matches('/');
    let url = text.parse::<Uri>().ok().filter(|_| !text.contains(['@', '?', '#']));
    let problem = match url.as_ref().and_then(|url| Some((url.scheme_str()?, is_loopback(url)))) {
        Some(("https", _) | ("http", true)) => return Ok(text.to_owned()),
        Some(("http", false)) => {
            "the secret would cross the network in the clear; use an https:// base URL"
        }
        _ => "a base URL is of the form https://host, with no user name or query",
    };
    Err(Invalid(problem.into()))
}
