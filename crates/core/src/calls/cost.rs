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
    /// It was not read, for this reason. It never passes under a money cap.
    Unknown(String),
    /// Nothing could tell it, for this reason. It passes under a money cap if the key names it.
    Unpriceable(String),
}
