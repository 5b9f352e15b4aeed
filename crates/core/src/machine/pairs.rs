//! Lists two completed payments that the rule calls one, where it was not asked before the second.

use super::update::claims_on;
use crate::{
    access::{Account, Duplicates},
    records::{Claim, Concern, ReviewKind, Standing},
    rule::{
        Finding, Index, Inquiry, Profile, Ruling, findings,
        flow::{Flows, Sketch},
        tags_at_sending,
    },
    storage::{Lineage, Tx, TxResult},
    values::Time,
};

/// An offer that a browser has paid is an earlier payment for any request, and may repeat one itself.
pub(super) fn note_paid_offer(
    tx: &mut dyn Tx,
    before: &Claim,
    flows: &Flows,
    now: Time,
) -> TxResult<()> {
    let was_open =
        before.movement.offer.is_some() && before.standing().is_some_and(Standing::may_yet_be_paid);
    let claim =
        was_open.then(|| tx.claim(before.id)).transpose()?.flatten().filter(has_moved_money);
    let Some((mut claim, object)) = claim.zip(before.object.as_ref()) else { return Ok(()) };
    let account = tx.account(claim.account)?;
    // A confirm that crossed the proxy already stands for it.
    if claims_on(tx, &account, object)?
        .iter()
        .any(|own| own.movement.content.is_some() && own.can_match())
    {
        return Ok(());
    }
    let mut tags = tags_at_sending(&account, &claim);
    tags.retain(|own| !claim.further_tags.contains(own));
    tx.file(&tags, claim.sent_at, claim.id)?;
    claim.further_tags.extend(tags);
    tx.put_claim(&claim)?;
    list_repeats(tx, &account, flows, &claim, now)
}

/// For a payment that a webhook showed, and that has waited for the rest of its events.
pub(super) fn list_put_off(
    tx: &mut dyn Tx,
    before: &Claim,
    flows: &Flows,
    now: Time,
) -> TxResult<()> {
    let was_put_off = before.origin.is_some() && before.has_news;
    let Some(claim) = was_put_off.then(|| tx.claim(before.id)).transpose()?.flatten() else {
        return Ok(());
    };
    let account = tx.account(claim.account)?;
    list_repeats(tx, &account, flows, &claim, now)
}

/// For a claim that has just been found paid. It may be the earlier of the two.
pub(super) fn list_repeats(
    tx: &mut dyn Tx,
    account: &Account,
    flows: &Flows,
    claim: &Claim,
    now: Time,
) -> TxResult<()> {
    for later in list_if_repeat(tx, account, flows, claim, now)? {
        list_if_repeat(tx, account, flows, &later, now)?;
    }
    Ok(())
}

/// Returns the later claims that resemble it, since those were judged without it.
fn list_if_repeat(
    tx: &mut dyn Tx,
    account: &Account,
    flows: &Flows,
    claim: &Claim,
    now: Time,
) -> TxResult<Vec<Claim>> {
    if !has_moved_money(claim) {
        return Ok(Vec::new());
    }
    let (earlier, later): (Vec<_>, Vec<_>) = likenesses(tx, account, flows, claim)?
        .into_iter()
        .filter(|own| own.in_force() >= Ruling::Hold)
        .partition(|own| (own.claim.sent_at, own.claim.id) < (claim.sent_at, claim.id));
    if let Some(first) = earlier.first().filter(|_| !claim.is_separate)
        && tx.review(claim.id.into(), ReviewKind::Suspected)?.is_none()
    {
        let reason =
            format!("{} was paid too: {}", claim.name(), first.reason(Ruling::Hold, claim.sent_at));
        let concern = Concern::about(claim, ReviewKind::Suspected, &reason, now);
        Concern { pairing: first.pairing.clone(), resembles: Some(first.claim.id), ..concern }
            .raise(tx)?;
    }
    Ok(later.into_iter().map(|own| own.claim).collect())
}

/// The other paid payments, before or after it, that the rule does not tell from this one.
pub(super) fn likenesses(
    tx: &mut dyn Tx,
    account: &Account,
    flows: &Flows,
    claim: &Claim,
) -> TxResult<Vec<Finding>> {
    let Some(profile) = Profile::of(claim) else {
        return Ok(Vec::new());
    };
    let (index, sketch) = (Index::new(account, claim.history(), &profile), Sketch::of(&profile));
    let policy = &match claim.origin {
        Some(_) => Duplicates::default(),
        None => Lineage::of(tx, claim.key)?.duplicates().clone(),
    };
    let inquiry = Inquiry {
        index: &index,
        identity: claim.identity,
        policy,
        same_key: None,
        now: claim.sent_at,
        flows,
        sketch: sketch.as_ref(),
        reach: &sketch.as_ref().map(|own| flows.reach(own, policy)).unwrap_or_default(),
    };
    let mut all = findings(tx, &inquiry)?;
    all.retain(|own| {
        own.in_force() > Ruling::Forward
            && has_moved_money(&own.claim)
            && own.claim.object != claim.object
    });
    Ok(all)
}

/// A session does not: its charge is a claim of its own.
fn has_moved_money(claim: &Claim) -> bool {
    claim.standing().is_some_and(Standing::is_paid) && !claim.movement.pays_by_another
}
