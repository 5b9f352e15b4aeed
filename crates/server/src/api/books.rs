//! The list of payments, and its comparison with a vendor's records.

use onceward_core::{
    Direction, FlowId, Money, PaymentState, Time,
    books::{Initiator, Payment},
    reconcile::{Comparison, Sum},
};
use onceward_store::Paged;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::List;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PaymentQuery {
    pub account: Option<String>,
    pub key: Option<String>,
    pub origin: Option<Initiator>,
    pub state: Option<PaymentState>,
    pub direction: Option<Direction>,
    /// The whole of a payment's id, an object or a payer.
    pub search: Option<String>,
    /// As 2026-10, in UTC. It stands for `since` and `until`.
    pub month: Option<String>,
    pub since: Option<Time>,
    /// Only what is before this.
    pub until: Option<Time>,
    pub cursor: Option<i64>,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Payments {
    #[serde(flatten)]
    pub rows: List<PaymentRow>,
    /// False while the newest calls are still being listed.
    pub is_current: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PaymentRow {
    #[serde(flatten)]
    pub row: Paged<Payment>,
    pub account: String,
    pub key_name: Option<String>,
    pub flow: Option<FlowId>,
    pub flow_name: Option<String>,
    /// Zero unless it is paid or refunded. Absent if its amount is not known.
    pub moved: Option<Money>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReconcileQuery {
    /// It may be left out if there is only one.
    pub account: Option<String>,
    /// Its balance is compared in place of the account's own.
    pub connected_account: Option<String>,
    /// As 2026-10, in UTC. It stands for `since` and `until`. Last month if no period is given.
    pub month: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Reconciliation {
    pub account: String,
    pub since: Time,
    pub until: Time,
    /// How often it has read from the vendor.
    pub reads: u64,
    /// Absent while it is under way. Ask again, with the same query.
    pub result: Option<Reconciled>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Reconciled {
    #[serde(flatten)]
    pub comparison: Comparison,
    pub unexplained: usize,
    /// What else changed the balance, in its own currency.
    pub other: Vec<OtherChange>,
    /// False if the balance could not be read. Lists of payments were, and `other` is then empty.
    pub has_whole_balance: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct OtherChange {
    /// The vendor's name for it, such as `fee` or `dispute`.
    pub category: String,
    pub direction: Direction,
    #[serde(flatten)]
    pub sum: Sum,
}
