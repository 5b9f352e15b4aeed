//! A request that resembles an earlier payment, and is sent all the same. In observe mode it leaves
//! the traces that enforcing would have, so that later verdicts are those of enforcing too.

use std::sync::Arc;

use super::{Admission, Decision, Step, claim::Findable, client_key::KeyPast};
use crate::{
    calls::{Movement, Verdict},
    records::{Claim, Concern, ReviewKind},
    rule::{Finding, Inquiry, Ruling},
    storage::TxResult,
};

impl Admission<'_> {
    pub(super) fn forward_and_list(
        &mut self,
        movement: &Arc<Movement>,
        findable: Option<Findable<'_>>,
        past: KeyPast,
        (ruling, finding, inquiry): (Ruling, &Finding, &Inquiry<'_>),
    ) -> TxResult<Decision> {
        let (first, now) = (&finding.claim, self.now);
        let would_be = match ruling {
            Ruling::Replay => Some(Verdict::Replayed),
            Ruling::Hold => Some(Verdict::Held),
            Ruling::Suspect | Ruling::Forward => None,
        };
        let findable = findable
            .map(|own| Findable { would_repeat: would_be.map(|how| (first.id, how)), ..own });
        let decision =
            self.make_claim(movement, findable.as_ref(), past, finding.reason(ruling, now))?;
        let Step::Send(ticket) = &decision.step else { return Ok(decision) };
        let concern = Concern::about(&ticket.claim, ReviewKind::Suspected, &decision.reason, now);
        Concern { pairing: finding.pairing.clone(), ..concern }.raise(self.tx)?;
        if ruling == Ruling::Hold {
            self.remember_hold(finding, inquiry)?;
        } else if ruling == Ruling::Replay && first.seen_at().or(first.would_be_seen_at).is_none() {
            self.tx.put_claim(&Claim { would_be_seen_at: Some(now), ..first.clone() })?;
        }
        Ok(Decision { would_be, likeness: Some(finding.likeness()), ..decision })
    }
}
