//! What a call weighs under a cap.

use serde::{Deserialize, Serialize};

use crate::{access::Direction, values::Money};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    pub price: Price,
    /// What it adds to a cap by count. Absent if that cannot be known, as for a broadcast.
    pub count: Option<u32>,
    pub direction: Direction,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Price {
    Known(Money),
    /// Finding it out failed, for this reason. The call never passes under a money cap.
    Unknown(String),
    /// No read could tell it, for this reason. The call passes under a money cap only if the key's
    /// allow-list names its operation exactly.
    Unpriceable(String),
}
