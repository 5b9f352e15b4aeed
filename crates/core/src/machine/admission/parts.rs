//! An invoice's price is the sum of its items. They count once, and hold still while it is charged.

use super::{Admission, Decision, Step};
use crate::{
    calls::{Code, Movement, Refusal},
    ledger,
    machine::{attend::catch_up, update::claims_on, update::claims_under},
    records::{Claim, Paid, Reservation, State},
    rule::parts_tag,
    storage::TxResult,
    values::Digest,
};

const MOST_DESCRIPTIONS: usize = 8;

impl Admission<'_> {
    /// A step to take first, if a part and its whole could otherwise cross on the way to the vendor.
    pub(super) fn settle_parts(&mut self, movement: &Movement) -> TxResult<Option<Decision>> {
        if let Some(whole) = &movement.part_of {
            let mut charging = claims_on(self.tx, &self.lineage.account, whole)?;
            charging.retain(|claim| claim.movement.parts.is_some());
            return self.wait_for_any(&mut charging);
        }
        let mut parts =
            if self.lineage.needs().price { self.filed_parts(movement)? } else { Vec::new() };
        if let Some(wait) = self.wait_for_any(&mut parts)? {
            return Ok(Some(wait));
        }
        // No clock says whether the price was read before a part arrived, so it is read again.
        let state = Digest::of(parts.iter().map(|part| format!("{} {}", part.id, part.sends)));
        Ok(if parts.is_empty() || self.progress.priced_parts == Some(state) {
            None
        } else if self.progress.descriptions < MOST_DESCRIPTIONS {
            Some(self.describe(Some(state)))
        } else {
            let message = "The invoice keeps changing, so it could not be priced. Nothing was sent. \
                           Retry once its items have been added.";
            Some(Decision::refuse(Refusal::new(Code::VendorUnreadable, message)))
        })
    }

    /// What the parts of a movement have already taken under the caps.
    pub(super) fn room_of_parts(&mut self, movement: &Movement) -> TxResult<Vec<Reservation>> {
        let mut parts = self.filed_parts(movement)?;
        for object in movement.parts.iter().flatten() {
            parts.extend(claims_on(self.tx, &self.lineage.account, object)?);
        }
        parts.retain(|part| part.movement.money().is_some() && part.standing().is_some());
        parts.sort_by_key(|part| part.subject);
        parts.dedup_by_key(|part| part.subject);
        let (direction, mut room) = (movement.cost.as_ref().map(|cost| cost.direction), Vec::new());
        for part in parts {
            let latest = ledger::live(&self.tx.entries(part.account, part.subject)?).pop();
            let latest = latest.filter(|own| Some(own.cost.direction) == direction);
            // A part that is still unpaid counts by itself once its whole has paid it.
            room.extend(latest.map(|own| match own.paid {
                Paid::NotYet => Reservation { paid: Paid::At(self.now), ..own },
                Paid::Sent | Paid::At(_) => own,
            }));
        }
        Ok(room)
    }

    /// The claims that named the movement's object as their whole.
    fn filed_parts(&mut self, movement: &Movement) -> TxResult<Vec<Claim>> {
        match movement.target.as_ref().filter(|_| movement.parts.is_some()) {
            Some(whole) => claims_under(self.tx, parts_tag(&self.lineage.account, whole)),
            None => Ok(Vec::new()),
        }
    }

    fn wait_for_any(&mut self, claims: &mut [Claim]) -> TxResult<Option<Decision>> {
        for claim in claims {
            catch_up(self.tx, claim, self.now)?;
            if matches!(claim.state, State::InFlight { .. }) {
                return Ok(Some(Decision::interim(Step::Wait(claim.id))));
            }
        }
        Ok(None)
    }
}
