//! What a scoped key may do, and how its duplicates are judged.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    access::{Cap, Endpoint, Pattern, Per, Scope, WrittenGuidance},
    values::{Currency, Decimal, Invalid, Span, Time, named_enum},
};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Policy {
    pub allow: Vec<Pattern>,
    pub caps: Vec<Cap>,
    pub duplicates: Duplicates,
    pub scope: Scope,
    /// A call for more than this, or in a currency that is not listed, waits for an operator.
    pub approval_above: Vec<Threshold>,
    pub rate_limit: Option<Rate>,
    pub breaker: Option<Breaker>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Threshold {
    pub amount: Decimal,
    pub currency: Currency,
}

/// So many in each of a run of fixed windows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rate {
    pub count: u32,
    pub per: Span,
}

/// Stops a key that has more refusals, or more duplicates, than these in one window.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Breaker {
    pub refusals: Option<u32>,
    pub duplicates: Option<u32>,
    pub per: Span,
}

named_enum!(
    #[derive(Default)]
    pub Mode {
        #[default]
        Enforce = "enforce",
        /// Forward everything, and record what enforcing would have done.
        Observe = "observe",
    }
);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Duplicates {
    pub mode: Mode,
    /// Parameters that together name one payment.
    pub identity: Vec<String>,
    /// An identity names one payment in each such period, in UTC.
    pub per: Option<Per>,
    /// Different idempotency keys mean different payments.
    pub trust_client_keys: bool,
    pub windows: Windows,
    /// Answers about flows. They outrank those that are given in review.
    pub flows: Vec<WrittenGuidance>,
}

/// How long an earlier payment bears on a later request. `rule::verdict` says which applies.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Windows {
    pub replay: Span,
    pub replay_bare: Span,
    pub replay_unseen: Span,
    pub replay_message: Span,
    pub hold: Span,
    pub hold_unseen: Span,
    pub hold_same_order: Span,
    pub hold_same_period: Span,
    pub hold_subscription: Span,
    pub hold_refund: Span,
    pub hold_again: Span,
    pub changed_unseen: Span,
    pub changed_same_order: Span,
    pub changed_same_id: Span,
    pub other_same_order: Span,
    pub other_same_customer: Span,
    pub suspect_changed: Span,
    pub suspect_other: Span,
}

impl Default for Windows {
    fn default() -> Self {
        // 20 hours and 6 days stay under daily and weekly billing.
        Self {
            replay: Span::minutes(2),
            replay_bare: Span::seconds(15),
            replay_unseen: Span::hours(20),
            replay_message: Span::seconds(30),
            hold: Span::hours(20),
            hold_unseen: Span::days(6),
            hold_same_order: Span::days(6),
            hold_same_period: Span::days(400),
            hold_subscription: Span::days(400),
            hold_refund: Span::minutes(10),
            hold_again: Span::days(6),
            changed_unseen: Span::hours(20),
            changed_same_order: Span::hours(20),
            changed_same_id: Span::minutes(10),
            other_same_order: Span::hours(20),
            other_same_customer: Span::minutes(2),
            suspect_changed: Span::hours(2),
            suspect_other: Span::minutes(2),
        }
    }
}

impl Windows {
    /// How long after its first send a payment can still be replayed for its content.
    pub fn longest_replay(&self) -> Span {
        Span(self.replay.max(self.replay_message).0.saturating_add(self.replay_unseen.0))
    }

    /// For a reference that a flow has learned. A policy's own `hold_same_order` outranks that.
    pub fn hold_same_reference(&self) -> Span {
        let is_default = self.hold_same_order == Self::default().hold_same_order;
        if is_default { self.hold_same_period } else { self.hold_same_order }
    }

    /// How far back an earlier payment can matter to a request.
    pub fn reach(&self, names_a_period: bool) -> Span {
        let period = if names_a_period { self.hold_same_period } else { Span::ZERO };
        let holds = [
            self.hold,
            self.hold_unseen,
            self.hold_same_order,
            self.hold_refund,
            self.hold_again,
            period,
        ];
        let changed = [
            self.changed_unseen,
            self.changed_same_order,
            self.changed_same_id,
            self.suspect_changed,
        ];
        let others = [self.other_same_order, self.other_same_customer, self.suspect_other];
        holds.into_iter().chain(changed).chain(others).fold(self.longest_replay(), Span::max)
    }
}

impl Policy {
    pub fn allows(&self, call: &Endpoint<'_>) -> bool {
        self.allow.iter().any(|pattern| pattern.covers(call))
    }

    /// Allows it without a wildcard.
    pub fn names(&self, call: &Endpoint<'_>) -> bool {
        self.allow.iter().any(|pattern| pattern.names(call))
    }

    /// Allows it even if it is sensitive.
    pub fn entrusts(&self, call: &Endpoint<'_>) -> bool {
        self.allows_everything() || self.names(call)
    }

    pub fn allows_everything(&self) -> bool {
        self.allow.contains(&Pattern::Everything)
    }

    /// All that can be checked without knowing the vendor.
    pub fn check(&self) -> Result<(), Invalid> {
        let windows =
            [self.rate_limit.map(|rate| rate.per), self.breaker.map(|breaker| breaker.per)];
        if windows.into_iter().flatten().any(|window| window < Span::seconds(1)) {
            return Err(Invalid("a rate is per second or longer".into()));
        }
        if self.breaker.is_some_and(|breaker| breaker.refusals.or(breaker.duplicates).is_none()) {
            return Err(Invalid(
                "a breaker needs a number of `refusals` or of `duplicates`".into(),
            ));
        }
        self.duplicates.check().and(self.scope.check())
    }
}

impl Rate {
    pub(crate) fn window_start(self, now: Time) -> Time {
        now - Span(now.0.checked_rem_euclid(self.per.0).unwrap_or(0))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} calls in {}", self.count, self.per)
    }
}

impl Duplicates {
    fn check(&self) -> Result<(), Invalid> {
        match self.per {
            Some(_) if self.identity.is_empty() => {
                Err(Invalid("`per` needs `identity` fields, such as [\"customer\"]".into()))
            }
            Some(Per::Call) => Err(Invalid("an identity is per hour, day, week or month".into())),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{World, check};

    #[test]
    fn a_policy_that_could_not_work_is_refused() {
        let table = r#"
            "rate_limit": {"count": 1, "per": "1s"}    | true
            "rate_limit": {"count": 1, "per": "999ms"} | false
            "breaker": {"refusals": 1, "per": "1m"}    | true
            "breaker": {"per": "1m"}                   | false
            "scope": {"countries": ["USA"]}            | false"#;
        check(table, |[policy, _]| World::policy(policy).check().is_ok().to_string());
    }

    #[test]
    fn a_period_needs_an_identity() {
        let identity = vec!["customer".to_owned()];
        let with = |identity, per| Duplicates { identity, per, ..Duplicates::default() }.check();
        assert!(with(vec![], Some(Per::Month)).is_err());
        assert!(with(identity.clone(), Some(Per::Call)).is_err());
        assert!(with(identity, Some(Per::Month)).is_ok());
    }
}
