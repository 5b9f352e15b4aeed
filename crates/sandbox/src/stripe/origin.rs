//! The request behind a change, as events and the journal name it.

use crate::fields::Text;

#[derive(Clone)]
pub(crate) struct Origin {
    pub(super) time_ms: i64,
    /// `None` for a change that no request made, such as the end of a bank debit.
    pub(super) request_id: Option<Text>,
    pub(super) key: Option<Text>,
}

impl Origin {
    pub(super) fn seconds(&self) -> i64 {
        self.time_ms / 1000
    }
}
