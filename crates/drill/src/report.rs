//! What a drill found. `--json` prints these types as they stand.

use onceward_core::Money;
use serde::Serialize;

/// What befalls the first successful attempt at each payment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Faults {
    None,
    LostAnswers,
    ServerErrors,
}

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// Nothing was charged twice, but the payment code was not put to the test.
    Inconclusive,
    Duplicates,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Report {
    pub outcome: Outcome,
    pub passes: Vec<Pass>,
}

/// One run of the command.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Pass {
    pub faults: Faults,
    pub exit_status: u8,
    /// Why this pass proves nothing, if that is so.
    pub inconclusive: Option<String>,
    pub payments: Vec<Payment>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Unpaid,
    Once,
    /// Money moved again, for what may be a real second payment. It does not fail the drill.
    Doubtful,
    Duplicate,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Payment {
    pub operation: &'static str,
    pub counterparty: String,
    pub amount: Option<Money>,
    pub verdict: Verdict,
    /// What moved on top of the payment itself.
    pub excess: Option<Money>,
    pub fix: Option<String>,
    pub attempts: Vec<Attempt>,
}

/// One request, whether the application or its SDK sent it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Attempt {
    pub idempotency_key: Option<String>,
    /// The sandbox's, even if the command never saw it.
    pub status: Option<u16>,
    pub answered: Answered,
    /// The charge, refund or other object by which it moved money.
    pub moved: Option<String>,
    /// How it differs from the first attempt, in its key, in its parameters, and then by place.
    pub changes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answered {
    Truly,
    Lost,
    ServerError,
}

impl Report {
    pub(crate) fn of(passes: Vec<Pass>) -> Self {
        let outcome = passes.iter().map(Pass::outcome).max().unwrap_or(Outcome::Inconclusive);
        Self { outcome, passes }
    }
}

impl Pass {
    pub(crate) fn outcome(&self) -> Outcome {
        if self.payments.iter().any(|payment| payment.verdict == Verdict::Duplicate) {
            Outcome::Duplicates
        } else if self.inconclusive.is_some() {
            Outcome::Inconclusive
        } else {
            Outcome::Passed
        }
    }
}
