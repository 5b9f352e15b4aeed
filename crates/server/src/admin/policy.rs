//! Checks a key against its vendor and its parent.

use onceward_core::{DuplicatesPatch, Invalid, Lineage, Policy, PolicyPatch};
use onceward_vendors::Vendor;
use serde_json::{Value, json};

use super::error::{ApiError, ApiResult};
use crate::{checks, node::vendor_of};

const MOST_ANCESTORS: usize = 8;
/// A long list is blamed as a whole.
const MOST_ENTRIES_TRIED: usize = 200;

/// `duplicates` is what the request itself set, if anything. A child may only repeat its parent's.
pub(super) fn check_key(lineage: &Lineage, duplicates: Option<&DuplicatesPatch>) -> ApiResult<()> {
    let Lineage { key, ancestors, account } = lineage;
    check_policy(&key.policy, vendor_of(account)?)?;
    let Some(parent) = ancestors.first() else { return Ok(()) };
    let (name, inherited) = (&parent.name, lineage.duplicates());
    let (field, problem) = if key.account != parent.account {
        ("account", format!("a child has the account of its parent `{name}`"))
    } else if ancestors.len() > MOST_ANCESTORS {
        ("parent", format!("a key may have {MOST_ANCESTORS} ancestors"))
    } else if duplicates.is_some_and(|own| own.clone().onto(inherited) != *inherited) {
        (
            "duplicates",
            format!("a child judges duplicates as its parent does; change that on `{name}`"),
        )
    } else {
        // Admission holds a child to its ancestors' policies too, whatever they later become.
        let narrows = checks::narrows(&key.policy.allow, &parent.policy.allow, name);
        return narrows.map_err(|why| ApiError::from(why).at("allow"));
    };
    Err(ApiError::invalid(problem).at(field))
}

/// An error names the smallest part of the policy that makes the same mistake by itself.
pub(super) fn check_policy(policy: &Policy, vendor: &dyn Vendor) -> ApiResult<()> {
    let Err(Invalid(mistake)) = checks::policy(policy, vendor) else { return Ok(()) };
    let makes_it = |alone: Value| {
        let alone =
            serde_json::from_value(alone).map(|own: PolicyPatch| own.onto(Policy::default()));
        alone.is_ok_and(|own| checks::policy(&own, vendor).is_err_and(|why| why.0 == mistake))
    };
    let guilty = parts(&json!(policy)).into_iter().find(|(_, alone)| makes_it(alone.clone()));
    let error = ApiError::invalid(&*mistake);
    Err(match guilty {
        Some((path, _)) => error.at(path.trim_start_matches('.')),
        None => error,
    })
}

/// Each with its path, and with all else taken away. A part comes before the one that holds it.
fn parts(whole: &Value) -> Vec<(String, Value)> {
    let mut all = Vec::new();
    for (name, part) in whole.as_object().into_iter().flatten() {
        let within = parts(part).into_iter().chain([(String::new(), part.clone())]);
        all.extend(within.map(|(path, alone)| (format!(".{name}{path}"), json!({name: alone}))));
    }
    let entries = whole.as_array().into_iter().flatten().take(MOST_ENTRIES_TRIED).enumerate();
    all.extend(entries.map(|(place, entry)| (format!("[{place}]"), json!([entry]))));
    all
}
