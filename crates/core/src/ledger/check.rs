//! Whether a reservation fits under the caps of its key, that key's ancestors and their account.

use super::weigh;
use crate::{
    access::{Cap, Limit},
    calls::{Code, Cost, Price, Refusal},
    records::{Alert, Holder, Meter, Reservation, Totals},
    storage::{Lineage, Tx, TxResult},
    values::Time,
};

/// How one reservation would leave one cap.
struct Use<'a> {
    holder: String,
    cap: &'a Cap,
    price: &'a Price,
    /// Absent for a cap per call.
    meter: Option<Meter>,
    spent: u64,
    added: u64,
}

/// `live` is what the same subject has already reserved. Only what `wanted` adds has to fit. If
/// it does, the result has the alerts that reserving it calls for.
pub(crate) fn check(
    tx: &mut dyn Tx,
    lineage: &Lineage,
    operation: &str,
    live: &[Reservation],
    wanted: &Reservation,
) -> TxResult<Result<Vec<Alert>, Refusal>> {
    let (counted, weight) = (weigh(tx, live)?, weigh(tx, std::slice::from_ref(wanted))?);
    let mut alerts = Vec::new();
    for (holder, name, caps) in lineage.holders() {
        let title = format!(
            "{} `{name}`",
            if matches!(holder, Holder::Key(_)) { "key" } else { "account" }
        );
        if let Err(refusal) =
            check_is_measured(&title, caps, &wanted.cost, operation, lineage.names(operation))
        {
            return Ok(Err(refusal));
        }
        for cap in caps {
            for (counterparty, needed) in wanted.uses(cap) {
                let meter = Meter::of_cap(holder, cap, wanted.at)
                    .map(|meter| Meter { counterparty, ..meter });
                let spent = meter.as_ref().map_or(Ok(0), |meter| tx.total(meter))?;
                let on = |totals: &Totals| totals.get(meter.as_ref()?).copied();
                let added = on(&weight).unwrap_or(needed).saturating_sub(on(&counted).unwrap_or(0));
                let used = Use {
                    holder: title.clone(),
                    cap,
                    price: &wanted.cost.price,
                    meter,
                    spent,
                    added,
                };
                if added > 0 && spent.saturating_add(added) > used.size() {
                    used.alert("has refused a call under", wanted.at)
                        .iter()
                        .try_for_each(|alert| tx.alert(alert))?;
                    return Ok(Err(used.refusal()));
                }
                alerts.extend(used.level_reached().and_then(|level| used.alert(level, wanted.at)));
            }
        }
    }
    Ok(Ok(alerts))
}

/// Refuses a call whose price or count a cap needs and lacks. The exception is an operation that
/// can never be measured, if the key's allow-list names it exactly.
fn check_is_measured(
    holder: &str,
    caps: &[Cap],
    cost: &Cost,
    operation: &str,
    is_named: bool,
) -> Result<(), Refusal> {
    let covering = || caps.iter().filter(|cap| cap.covers(cost.direction));
    let has_money_cap = covering().any(|cap| cap.currency().is_some());
    let not_allowed = |message: String| Err(Refusal::new(Code::OperationNotAllowed, message));
    let cure =
        format!("To let it pass uncounted, name {operation} exactly in the key's allow-list.");
    if cost.count.is_none() && !is_named && covering().any(|cap| cap.currency().is_none()) {
        return not_allowed(format!(
            "This call cannot be counted, and {holder} has a cap by count. {cure}"
        ));
    }
    match &cost.price {
        Price::Known(money) => {
            let relevant = caps.iter().filter(|cap| !has_money_cap || cap.covers(cost.direction));
            let mut currencies = relevant.filter_map(Cap::currency).peekable();
            if currencies.peek().is_none() || currencies.any(|currency| *currency == money.currency)
            {
                return Ok(());
            }
            let message = format!(
                "The {holder} has a money cap, and none in {}. Give it one in that currency.",
                money.currency
            );
            Err(Refusal::new(Code::CurrencyNotAllowed, message))
        }
        Price::Unknown(why) if has_money_cap => not_allowed(format!(
            "This call could not be priced, so it does not pass under a cap: {why}."
        )),
        Price::Unpriceable(why) if has_money_cap && !is_named => not_allowed(format!(
            "This call cannot be priced ({why}), and {holder} has a money cap. {cure}"
        )),
        Price::Unknown(_) | Price::Unpriceable(_) => Ok(()),
    }
}

impl Use<'_> {
    /// The cap, in the price's minor units. It is zero if it cannot be expressed in those.
    fn size(&self) -> u64 {
        match (&self.cap.limit, self.price) {
            (Limit::Count(count), _) => (*count).into(),
            (Limit::Money(amount, _), Price::Known(money)) => {
                amount.to_minor(money.decimals).unwrap_or(0)
            }
            (Limit::Money(..), Price::Unknown(_) | Price::Unpriceable(_)) => 0,
        }
    }

    fn show(&self, used: u64) -> String {
        match (&self.cap.limit, self.price) {
            (Limit::Money(..), Price::Known(money)) => money.with_minor(used).to_string(),
            _ => used.to_string(),
        }
    }

    fn resets_at(&self) -> Option<Time> {
        self.meter.as_ref().map(|meter| meter.until).filter(|end| *end != Time::NEVER)
    }

    fn refusal(&self) -> Refusal {
        let (Self { holder, cap, .. }, needs, spent) =
            (self, self.show(self.added), self.show(self.spent));
        let message = match (&self.meter, self.resets_at()) {
            (None, _) => format!("This call needs {needs}, and {holder} has a cap of {cap}."),
            (Some(_), resets_at) => format!(
                "This call needs {needs}, and {holder} has spent or reserved {spent} of its cap of {cap}. The cap {}.",
                resets_at.map_or("does not reset".to_owned(), |at| format!("resets at {at}"))
            ),
        };
        let refusal =
            Refusal::new(Code::SpendCapExceeded, message).with("cap", cap).with("spent", spent);
        self.resets_at().into_iter().fold(refusal, |refusal, at| refusal.with("resets_at", at))
    }

    fn level_reached(&self) -> Option<&'static str> {
        let (before, size) = (u128::from(self.spent), u128::from(self.size()));
        let crosses = |percent: u128| {
            before * 100 < size * percent
                && (before + u128::from(self.added)) * 100 >= size * percent
        };
        [(100, "has used all of"), (80, "has passed 80% of")]
            .into_iter()
            .find(|(percent, _)| crosses(*percent))
            .map(|(_, words)| words)
    }

    /// Its id comes from the level, the period and the cap's size, so that one alert goes out
    /// however many calls or counterparties reach that level.
    fn alert(&self, level: &str, at: Time) -> Option<Alert> {
        let (meter, text) =
            (self.meter.as_ref()?, format!("The {} {level} its cap of {}", self.holder, self.cap));
        Some(Alert::about_cap(&[&meter.holder.to_string(), &meter.from.to_string()], text, at))
    }
}
