//! An operator gives back a payment that was listed as a duplicate.

use super::{admission::check_account_stops, pairs::likenesses, update::touch};
use crate::{
    records::{Claim, ReviewKind, Standing},
    rule::flow::Flows,
    storage::{Tx, TxResult},
    values::Invalid,
};

/// The other payments, paid when they were last read, of which this one may be a duplicate.
pub fn originals(tx: &mut dyn Tx, flows: &Flows, claim: &Claim) -> TxResult<Vec<Claim>> {
    let account = tx.account(claim.account)?;
    let mut all =
        Vec::from_iter(likenesses(tx, &account, flows, claim)?.into_iter().map(|own| own.claim));
    if let Some((first, _)) = claim.would_repeat {
        all.extend(tx.claim(first)?.filter(|own| own.standing().is_some_and(Standing::is_paid)));
    }
    Ok(all)
}

/// For a payment that has just been read. `is_one_of_two` if one of its originals still stands.
pub fn check_refund(
    tx: &mut dyn Tx,
    claim: &Claim,
    standing: Standing,
    is_one_of_two: bool,
) -> TxResult<Result<(), Invalid>> {
    let (name, account) = (claim.name(), tx.account(claim.account)?);
    let why = match (check_account_stops(tx.everything_is_stopped()?, &account), standing) {
        (Err(stop), _) => stop.message.trim_end_matches('.').to_owned(),
        (_, Standing::Done) if is_one_of_two => return Ok(Ok(())),
        (_, Standing::Done) => format!(
            "No other payment like {name} still stands, so its customer would have paid nothing. \
             Close the item, or refund it at the vendor"
        ),
        (_, Standing::Processing) => {
            format!("{name} is still under way; refund it once it is paid")
        }
        (_, Standing::Authorised) => format!("{name} is not captured; cancel it at the vendor"),
        _ => format!("{name} is not paid; close the item"),
    };
    Ok(Err(Invalid(format!("no money moved. {why}"))))
}

pub fn note_refund(tx: &mut dyn Tx, claim: &Claim, how: &str) -> TxResult<()> {
    let account = tx.account(claim.account)?;
    touch(tx, &account, claim.object.as_slice(), Some(Standing::Undone))?;
    tx.note_change(claim.subject)?;
    tx.close_review(claim.id.into(), ReviewKind::Suspected, how)
}
