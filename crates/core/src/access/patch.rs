//! A change to a policy. The admin API, the flags and policy files all speak in these.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::access::{
    Breaker, Cap, Duplicates, Mode, Pattern, Per, Policy, Rate, Scope, Threshold, Windows,
    WrittenGuidance,
};

// Not a doc comment, which would become part of the description of each type that takes this in.
// What is absent stays as it is. `Some(None)` removes a limit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PolicyPatch {
    /// A new key starts with its parent's, or `*` if it observes, or else the vendor's default.
    pub allow: Option<Vec<Pattern>>,
    /// Required of a new key that does not observe, so that having none is a choice.
    pub caps: Option<Vec<Cap>>,
    /// A child has its parent's.
    pub duplicates: Option<DuplicatesPatch>,
    pub scope: Option<Scope>,
    pub approval_above: Option<Vec<Threshold>>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub rate_limit: Option<Option<Rate>>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub breaker: Option<Option<Breaker>>,
}

/// Replaces a key's `duplicates`, so what is left out returns to its default. Only `flows` stays.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DuplicatesPatch {
    pub mode: Mode,
    pub identity: Vec<String>,
    pub per: Option<Per>,
    pub trust_client_keys: bool,
    pub windows: Windows,
    /// `[]` removes them.
    pub flows: Option<Vec<WrittenGuidance>>,
}

impl DuplicatesPatch {
    pub fn onto(self, old: &Duplicates) -> Duplicates {
        let Self { mode, identity, per, trust_client_keys, windows, flows } = self;
        let flows = flows.unwrap_or_else(|| old.flows.clone());
        Duplicates { mode, identity, per, trust_client_keys, windows, flows }
    }
}

impl From<Duplicates> for DuplicatesPatch {
    fn from(whole: Duplicates) -> Self {
        let Duplicates { mode, identity, per, trust_client_keys, windows, flows } = whole;
        Self { mode, identity, per, trust_client_keys, windows, flows: Some(flows) }
    }
}

/// Tells a `null` from a field that was left out.
pub fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

impl PolicyPatch {
    pub fn onto(self, old: Policy) -> Policy {
        Policy {
            allow: self.allow.unwrap_or(old.allow),
            caps: self.caps.unwrap_or(old.caps),
            duplicates: self
                .duplicates
                .map(|new| new.onto(&old.duplicates))
                .unwrap_or(old.duplicates),
            scope: self.scope.unwrap_or(old.scope),
            approval_above: self.approval_above.unwrap_or(old.approval_above),
            rate_limit: self.rate_limit.unwrap_or(old.rate_limit),
            breaker: self.breaker.unwrap_or(old.breaker),
        }
    }

    /// A patch is read from an object that also has the fields `others`. This adds those to the
    /// names that an "unknown field" error lists.
    pub fn also_expecting(error: &str, others: &[&str]) -> String {
        let others: String = others.iter().map(|name| format!("`{name}`, ")).collect();
        error.replacen("one of `allow`", &format!("one of {others}`allow`"), 1)
    }
}

/// The patch that makes any policy into this one.
impl From<Policy> for PolicyPatch {
    fn from(policy: Policy) -> Self {
        Self {
            allow: Some(policy.allow),
            caps: Some(policy.caps),
            duplicates: Some(policy.duplicates.into()),
            scope: Some(policy.scope),
            approval_above: Some(policy.approval_above),
            rate_limit: Some(policy.rate_limit),
            breaker: Some(policy.breaker),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_keeps_what_it_leaves_out_and_a_whole_one_keeps_nothing() {
        let read = |text: &str| serde_json::from_str::<PolicyPatch>(text).unwrap();
        let full = read(
            r#"{"allow": ["a.b"], "caps": [{"count": 1, "per": "day"}], "duplicates": {"mode": "observe", "flows": []},
                "scope": {"customers": []}, "approval_above": [{"amount": "1", "currency": "usd"}],
                "rate_limit": {"count": 1, "per": "1s"}, "breaker": {"refusals": 1, "per": "1m"}}"#,
        );
        let policy = full.clone().onto(Policy::default());
        assert_eq!(PolicyPatch::from(policy.clone()), full);
        for (patch, expected) in [
            (PolicyPatch::default(), policy.clone()),
            (
                read(r#"{"caps": null, "breaker": null}"#),
                Policy { breaker: None, ..policy.clone() },
            ),
            (Policy::default().into(), Policy::default()),
        ] {
            let sent = read(&serde_json::to_string(&patch).unwrap());
            assert_eq!(sent.onto(policy.clone()), expected);
        }
    }
}
