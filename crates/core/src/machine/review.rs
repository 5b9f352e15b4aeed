//! Puts things before an operator.

use crate::{
    records::{Alert, Concern},
    storage::{Tx, TxResult},
};

impl Concern {
    /// Opens its item or adds to it. Only an item that opens makes an alert.
    pub(super) fn raise(&self, tx: &mut dyn Tx) -> TxResult<()> {
        if tx.put_concern(self)? { tx.alert(&Alert::about_review(self)) } else { Ok(()) }
    }
}
