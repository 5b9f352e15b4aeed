//! Spend against caps, and sums over a period.

use onceward_core::spend::Measure;
use onceward_core::{Cap, Currency, Decimal, KeyId, Money, Time};
use onceward_store::Grouping;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::List;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SpendQuery {
    pub key: Option<String>,
    pub account: Option<String>,
    pub cursor: Option<i64>,
    pub limit: Option<usize>,
}

/// One cap's use, or a month's spend in a currency that has no cap. It counts what is reserved.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    pub account: String,
    /// Absent for a cap of the whole account.
    pub key: Option<KeyId>,
    pub key_name: Option<String>,
    pub cap: Option<Cap>,
    /// Absent for a count.
    pub currency: Option<Currency>,
    /// Under a cap per counterparty, by the one who has spent most.
    pub spent: Decimal,
    pub left: Option<Decimal>,
    pub resets_at: Option<Time>,
    /// By the period's end, at its pace so far. Absent until a twentieth of it has been seen.
    pub forecast: Option<Decimal>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportQuery {
    pub by: Option<Grouping>,
    /// As 2026-10, in UTC. It stands for `since` and `until`.
    pub month: Option<String>,
    /// Its whole day counts, or its whole minute. Thirty days before the end if absent.
    pub since: Option<Time>,
    /// Days or minutes that start before this count.
    pub until: Option<Time>,
    pub account: Option<String>,
    pub cursor: Option<i64>,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    #[serde(flatten)]
    pub rows: List<ReportRow>,
    /// False while the newest calls are still being added up.
    pub is_current: bool,
}

/// One group's sum for one account, measure and currency.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ReportRow {
    /// A key's id, a run, a counterparty, a day or a minute. Absent for payments that had none.
    pub group: Option<String>,
    pub key_name: Option<String>,
    pub account: String,
    pub measure: Measure,
    pub count: u64,
    /// Absent for what has no known price.
    pub amount: Option<Money>,
}
