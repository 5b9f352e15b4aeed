//! Whether a reservation fits under a key's caps.

use super::{Meter, Price, Reservation, weigh};
use crate::{Cap, Code, Key, Limit, Refusal, Time, Tx, TxResult};

/// `live` is what the same subject has already reserved. Only what `wanted` adds has to fit.
pub fn check(
    tx: &mut dyn Tx,
    live: &[Reservation],
    wanted: &Reservation,
) -> TxResult<Result<(), Refusal>> {
    let key = tx.key(wanted.key)?;
    if let Err(refusal) = check_currency(&key, &wanted.cost.price) {
        return Ok(Err(refusal));
    }
    let counted = weigh(tx, live)?;
    for cap in &key.policy.caps {
        let Some(needed) = wanted.cost.under(cap) else { continue };
        let (spent, added, resets_at) = match Meter::of_cap(key.id, cap, wanted.at) {
            Some(meter) => {
                let added = needed.saturating_sub(*counted.get(&meter).unwrap_or(&0));
                (tx.total(&meter)?, added, Some(meter.until).filter(|end| *end != Time::NEVER))
            }
            None => (0, needed, None),
        };
        if added > 0 && spent.saturating_add(added) > size(cap, &wanted.cost.price) {
            return Ok(Err(exceeded(cap, &wanted.cost.price, spent, added, resets_at)));
        }
    }
    Ok(Ok(()))
}

fn check_currency(key: &Key, price: &Price) -> Result<(), Refusal> {
    let mut capped = key.policy.caps.iter().filter_map(Cap::currency).peekable();
    if capped.peek().is_none() {
        return Ok(());
    }
    match price {
        Price::Known(money) if capped.any(|currency| *currency == money.currency) => Ok(()),
        Price::Known(money) => Err(Refusal::new(
            Code::CurrencyNotAllowed,
            format!(
                "Key `{}` has a money cap, and none in {}. Give it a cap in that currency.",
                key.name, money.currency
            ),
        )),
        Price::Unknown(why) => Err(Refusal::new(
            Code::OperationNotAllowed,
            format!("This call cannot be priced, so it does not pass under a cap: {why}."),
        )),
    }
}

/// In the price's own units. A cap that cannot be put in those lets nothing through.
fn size(cap: &Cap, price: &Price) -> u64 {
    match (&cap.limit, price) {
        (Limit::Count(count), _) => (*count).into(),
        (Limit::Money(amount, _), Price::Known(money)) => {
            amount.to_minor(money.decimals).unwrap_or(0)
        }
        (Limit::Money(..), Price::Unknown(_)) => 0,
    }
}

fn exceeded(cap: &Cap, price: &Price, spent: u64, added: u64, resets_at: Option<Time>) -> Refusal {
    let show = |used: u64| match (&cap.limit, price) {
        (Limit::Money(..), Price::Known(money)) => money.with_minor(used).to_string(),
        _ => used.to_string(),
    };
    let reset = resets_at.map_or("does not reset".to_owned(), |at| format!("resets at {at}"));
    let message = format!(
        "This call needs {}, and this key has spent or reserved {} of its cap of {cap}. \
         The cap {reset}.",
        show(added),
        show(spent),
    );
    let refusal =
        Refusal::new(Code::SpendCapExceeded, message).with("cap", cap).with("spent", show(spent));
    resets_at.into_iter().fold(refusal, |refusal, at| refusal.with("resets_at", at))
}
