//! Calls above an amount wait for an operator, and then pass once.

use super::{
    super::review::{is_granted, use_grant},
    Admission,
};
use crate::{
    access::Threshold,
    calls::{Code, Price, Refusal},
    records::{Claim, Concern, Reservation, ReviewKind},
    storage::TxResult,
    values::Money,
};

impl Admission<'_> {
    /// `live` is what the claim's subject has already reserved.
    pub(super) fn check_approval(
        &mut self,
        claim: &Claim,
        live: &[Reservation],
    ) -> TxResult<Result<(), Refusal>> {
        let (key, money) = (&self.lineage.key, claim.movement.money());
        let is_needed = self.lineage.keys().any(|key| is_above(&key.policy.approval_above, money));
        // An intent that was approved when it was made is not asked about again to be confirmed.
        let was_approved = live.iter().any(|earlier| match (&earlier.cost.price, money) {
            (Price::Known(old), Some(new)) => {
                earlier.key == key.id
                    && old.currency == new.currency
                    && old.minor >= new.minor
                    && claim.counterparties.iter().all(|own| earlier.counterparties.contains(own))
            }
            _ => false,
        });
        if !is_needed || was_approved {
            return Ok(Ok(()));
        }
        let amount = money.map_or("an amount that is not known".to_owned(), ToString::to_string);
        let request = self.request_digest().and(&[&claim.namespace, &key.id.to_string(), &amount]);
        let item = request.into();
        if is_granted(self.tx, item, ReviewKind::Approval, self.now)? {
            return use_grant(self.tx, item, ReviewKind::Approval).map(Ok);
        }
        let whom = self
            .call
            .description
            .counterparty()
            .map(|whom| format!(" with {whom}"))
            .unwrap_or_default();
        let reason = format!("key `{}` asks for {} of {amount}{whom}", key.name, claim.operation);
        Concern {
            amount: money.cloned(),
            call: Some(self.call.id),
            ..Concern::new(ReviewKind::Approval, item, key, &reason, self.now)
        }
        .raise(self.tx)?;
        let message = format!(
            "A call for {amount} needs approval, and nothing was sent. Once an operator has approved \
             it (`onceward review`), send the same request again."
        );
        Ok(Err(Refusal::new(Code::ApprovalRequired, message)))
    }
}

/// What cannot be held against a threshold counts as above it.
fn is_above(thresholds: &[Threshold], money: Option<&Money>) -> bool {
    let is_within = |threshold: &Threshold| {
        money.is_some_and(|money| {
            threshold.currency == money.currency
                && threshold.amount.to_minor(money.decimals) >= Some(money.minor)
        })
    };
    !thresholds.is_empty() && !thresholds.iter().any(is_within)
}
