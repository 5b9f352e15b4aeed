//! Puts things before an operator, and finds what the operator has allowed.

use crate::{
    records::{Alert, Concern, Review, ReviewKind},
    storage::{Tx, TxResult},
    values::{ItemId, Time},
};

impl Concern {
    /// Opens its item, with an alert, or adds to it. Returns the item's count.
    pub(super) fn raise(self, tx: &mut dyn Tx) -> TxResult<u64> {
        let open = tx.review(self.item, self.kind)?.filter(|item| item.resolution.is_none());
        if open.is_none() {
            tx.alert(&Alert::about_review(&self))?;
        }
        let count = open.map_or(0, |item| item.count).saturating_add(1);
        tx.put_review(&Review { latest: self, count, resolution: None, granted_until: None })?;
        Ok(count)
    }
}

pub(super) fn is_granted(
    tx: &mut dyn Tx,
    item: ItemId,
    kind: ReviewKind,
    now: Time,
) -> TxResult<bool> {
    Ok(tx.review(item, kind)?.is_some_and(|review| review.granted_until > Some(now)))
}

pub(super) fn use_grant(tx: &mut dyn Tx, item: ItemId, kind: ReviewKind) -> TxResult<()> {
    let Some(review) = tx.review(item, kind)? else { return Ok(()) };
    tx.put_review(&Review { granted_until: None, ..review })
}
