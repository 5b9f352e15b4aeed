//! Checks a key against its vendor and its parent.

use onceward_core::{DuplicatesPatch, Key, Lineage, Tx};
use onceward_store::Session;

use super::error::{ApiError, ApiResult};
use crate::{checks, node::vendor_of};

const MOST_ANCESTORS: usize = 8;

/// `duplicates` is what the request itself set, if anything. A child may only repeat its parent's.
pub(super) fn check_key(
    tx: &mut Session<'_>,
    key: &Key,
    duplicates: Option<&DuplicatesPatch>,
) -> ApiResult<()> {
    checks::policy(&key.policy, vendor_of(&*tx.account(key.account)?)?)?;
    let Some(parent) = key.parent.map(|parent| Lineage::of(tx, parent)).transpose()? else {
        return Ok(());
    };
    let name = &parent.key.name;
    let problem = if key.account != parent.account.id {
        format!("a child has the account of its parent `{name}`")
    } else if parent.ancestors.len() >= MOST_ANCESTORS {
        format!("a key may have {MOST_ANCESTORS} ancestors")
    } else if duplicates
        .is_some_and(|own| own.clone().onto(parent.duplicates()) != *parent.duplicates())
    {
        format!("a child judges duplicates as its parent does; change that on `{name}`")
    } else {
        // Admission holds a child to its ancestors' policies too, whatever they later become.
        return Ok(checks::narrows(&key.policy.allow, &parent.key.policy.allow, name)?);
    };
    Err(ApiError::invalid(problem))
}
