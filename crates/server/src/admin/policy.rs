//! Checks a policy against its vendor and its parent, so that a mistake shows when it is made.

use onceward_core::{Cap, Currency, Decimal, Duplicates, Key, Limit, Lineage, PartyKind, Tx};
use onceward_store::Session;
use onceward_vendors::Vendor;

use super::error::{ApiError, ApiResult};
use crate::node::vendor_of;

const MOST_CAPS: usize = 100;
const MOST_PATTERNS: usize = 1_000;
const MOST_ANCESTORS: usize = 8;

/// If so the totals are recounted, so that a new kind of cap starts from what is already spent.
pub(super) fn measures_differ(old: &[Cap], new: &[Cap]) -> bool {
    !old.iter().map(Cap::measure).eq(new.iter().map(Cap::measure))
}

/// `duplicates` is what the request gave for them, if anything.
pub(super) fn check_key(
    tx: &mut Session<'_>,
    key: &Key,
    duplicates: Option<&Duplicates>,
) -> ApiResult<()> {
    let (policy, vendor) = (&key.policy, vendor_of(&*tx.account(key.account)?)?);
    policy.check()?;
    check_caps(&policy.caps, vendor)?;
    policy
        .approval_above
        .iter()
        .try_for_each(|above| check_amount(above.amount, &above.currency, vendor))?;
    if policy.allow.len() > MOST_PATTERNS {
        return Err(ApiError::invalid(format!("a key may allow {MOST_PATTERNS} patterns")));
    }
    if let Some(pattern) = policy.allow.iter().find(|pattern| !vendor.has_operation(pattern)) {
        let (name, examples) = (vendor.name(), vendor.default_allow().join(", "));
        return Err(ApiError::invalid(format!(
            "`{pattern}` matches no operation of {name}; use its SDK's names, such as {examples}"
        )));
    }
    if let Some(kind) = PartyKind::ALL
        .iter()
        .find(|kind| policy.scope.limits(**kind) && !vendor.party_kinds().contains(kind))
    {
        return Err(ApiError::invalid(format!(
            "a key for {} cannot be limited by {kind}",
            vendor.name()
        )));
    }
    key.parent.map_or(Ok(()), |parent| check_narrows(key, duplicates, &Lineage::of(tx, parent)?))
}

/// Admission holds a child to its ancestors' policies too, whatever they later become.
fn check_narrows(child: &Key, duplicates: Option<&Duplicates>, parent: &Lineage) -> ApiResult<()> {
    let (name, allowed) = (&parent.key.name, &parent.key.policy.allow);
    let wider =
        child.policy.allow.iter().find(|own| !allowed.iter().any(|pattern| pattern.includes(own)));
    let problem = if child.account != parent.account.id {
        format!("a child has the account of its parent `{name}`")
    } else if parent.ancestors.len() >= MOST_ANCESTORS {
        format!("a key may have {MOST_ANCESTORS} ancestors")
    } else if let Some(pattern) = wider {
        format!("a child can only narrow its parent, and `{name}` does not allow `{pattern}`")
    } else if duplicates.is_some_and(|own| own != parent.duplicates()) {
        format!("a child judges duplicates as its parent does; change that on `{name}`")
    } else {
        return Ok(());
    };
    Err(ApiError::invalid(problem))
}

pub(super) fn check_caps(caps: &[Cap], vendor: &dyn Vendor) -> ApiResult<()> {
    if caps.len() > MOST_CAPS {
        return Err(ApiError::invalid(format!("there may be {MOST_CAPS} caps")));
    }
    caps.iter().try_for_each(|cap| match &cap.limit {
        Limit::Money(amount, currency) => check_amount(*amount, currency, vendor),
        Limit::Count(_) => Ok(()),
    })
}

fn check_amount(amount: Decimal, currency: &Currency, vendor: &dyn Vendor) -> ApiResult<()> {
    let problem = match vendor.decimals(currency) {
        None => format!(
            "{} has no prices in `{currency}`; use one of its currencies, or a cap by count",
            vendor.name()
        ),
        Some(decimals) if amount.to_minor(decimals).is_none() => {
            format!("{amount} is too large, or has more than the {decimals} decimals of {currency}")
        }
        Some(_) => return Ok(()),
    };
    Err(ApiError::invalid(problem))
}
