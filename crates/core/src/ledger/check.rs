//! Whether a reservation fits under the caps of its key, that key's ancestors and their account.

use super::{alerts::Gauge, weigh};
use crate::{
    access::{Cap, Counts, Endpoint, Mode},
    calls::{Code, Price, Refusal},
    records::{Alert, Holder, Meter, Paid, Reservation, Totals},
    storage::{Lineage, Tx, TxResult},
    values::Time,
};

/// `live` is what the same subject has already reserved. Only what `wanted` adds has to fit. If
/// it does, the result has the alerts that reserving it calls for.
pub(crate) fn check(
    tx: &mut dyn Tx,
    lineage: &Lineage,
    call: &Endpoint<'_>,
    live: &[Reservation],
    wanted: &Reservation,
) -> TxResult<Result<Vec<Alert>, Refusal>> {
    let (counted, weight) = (weigh(tx, live)?, weigh(tx, std::slice::from_ref(wanted))?);
    let mut alerts = Vec::new();
    for (holder, title, born, caps) in lineage.titled_holders() {
        let measured = check_is_measured(&title, caps, wanted, lineage, call)
            .and_then(|()| check_currency((holder, &title), caps, wanted, lineage));
        if let Err(refusal) = measured {
            return Ok(Err(refusal));
        }
        for cap in caps {
            for (counterparty, needed) in wanted.uses(cap) {
                let meter = Meter::of_cap(holder, cap, wanted.at)
                    .map(|meter| Meter { counterparty, ..meter });
                let spent = meter.as_ref().map_or(Ok(0), |meter| tx.total(meter))?;
                let on = |totals: &Totals| totals.get(meter.as_ref()?).copied();
                let added = on(&weight).unwrap_or(needed).saturating_sub(on(&counted).unwrap_or(0));
                let gauge = Gauge { holder: &title, born, cap, price: &wanted.cost.price, meter };
                if added > 0 && spent.saturating_add(added) > gauge.size() {
                    let alert = gauge.alert("has refused a call under", wanted.at);
                    alert.iter().try_for_each(|alert| tx.alert(alert))?;
                    return Ok(Err(too_much(&gauge, spent, added)));
                }
                alerts.extend(gauge.rising(spent, spent.saturating_add(added), wanted.at));
            }
        }
    }
    Ok(Ok(alerts))
}

/// Refuses a call whose price or count a strict cap needs and lacks. The exception is an operation
/// that can never be measured, if the key's allow-list names it exactly.
fn check_is_measured(
    holder: &str,
    caps: &[Cap],
    Reservation { cost, .. }: &Reservation,
    lineage: &Lineage,
    call: &Endpoint<'_>,
) -> Result<(), Refusal> {
    let strict = || caps.iter().filter(|cap| cap.is_strict() && cap.covers(cost.direction));
    let has_money_cap = strict().any(|cap| cap.currency().is_some());
    let unless_named = |problem: String| {
        let cure = lineage.how_to_name(call)?;
        Some(format!("{problem}. To let it pass uncounted, {cure}."))
    };
    let message = match &cost.price {
        Price::Unknown(why) if has_money_cap => Some(format!(
            "This call could not be priced, so it does not pass under a strict cap: {why}."
        )),
        Price::Unpriceable(why) if has_money_cap => unless_named(format!(
            "This call cannot be priced ({why}), and {holder} has a strict money cap"
        )),
        _ if cost.count.is_none() && strict().any(|cap| cap.currency().is_none()) => {
            unless_named(format!("This call cannot be counted, and {holder} has a cap by count"))
        }
        Price::Known(_) | Price::Unknown(_) | Price::Unpriceable(_) => None,
    };
    message.map_or(Ok(()), |message| Err(Refusal::new(Code::OperationNotAllowed, message)))
}

/// Another currency must not be a way around a money cap.
fn check_currency(
    (holder, title): (Holder, &str),
    caps: &[Cap],
    wanted: &Reservation,
    lineage: &Lineage,
) -> Result<(), Refusal> {
    let Price::Known(money) = &wanted.cost.price else { return Ok(()) };
    let mut relevant: Vec<&Cap> = caps.iter().filter(|cap| cap.currency().is_some()).collect();
    if relevant.iter().any(|cap| cap.covers(wanted.cost.direction)) {
        relevant.retain(|cap| cap.covers(wanted.cost.direction));
    }
    let is_spared = wanted.paid == Paid::NotYet || lineage.duplicates().mode == Mode::Observe;
    if relevant.iter().any(|cap| cap.currency() == Some(&money.currency))
        || relevant.iter().all(|cap| is_spared && cap.counts == Counts::Paid)
    {
        return Ok(());
    }
    let (currency, is_strict) = (&money.currency, relevant.iter().any(|cap| cap.is_strict()));
    let cap = match is_strict {
        true => format!("--cap 1000{currency}/month"),
        false => format!("--expected-monthly 1000{currency}"),
    };
    let cure = match holder {
        Holder::Key(id) => format!(", as in `onceward keys update {id} --keep-caps {cap}`"),
        Holder::Account(_) => String::new(),
    };
    let message = format!(
        "The {title} has a money cap, and none in {currency}. Give it one in that currency{cure}."
    );
    Err(Refusal::new(Code::CurrencyNotAllowed, message).with("currency", currency))
}

fn too_much(gauge: &Gauge<'_>, spent: u64, added: u64) -> Refusal {
    let (Gauge { holder, cap, meter, .. }, needs, spent) =
        (gauge, gauge.show(added), gauge.show(spent));
    let resets_at = meter.as_ref().map(|meter| meter.until).filter(|end| *end != Time::NEVER);
    let message = match meter {
        None => format!("This call needs {needs}, and {holder} has a cap of {cap}."),
        Some(_) => format!(
            "This call needs {needs}, and {holder} has spent or reserved {spent} of its cap of {cap}. The cap {}.",
            resets_at.map_or("does not reset".to_owned(), |at| format!("resets at {at}"))
        ),
    };
    let refusal =
        Refusal::new(Code::SpendCapExceeded, message).with("cap", cap).with("spent", spent);
    resets_at.into_iter().fold(refusal, |refusal, at| refusal.with("resets_at", at))
}
