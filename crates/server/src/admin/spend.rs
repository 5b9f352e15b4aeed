//! What each key has spent, read from the running totals.

use axum::{Json, extract::State};
use onceward_core::{Account, Cap, Currency, Decimal, Holder, Key, Limit, Meter, Time};
use onceward_host::now;
use onceward_store::Session;

use super::{
    Admin, account_named,
    error::{ApiResult, Filter},
    key_named,
    keys::has_ended,
    paging::part_of,
};
use crate::{
    api::{List, PageQuery, Spend, SpendQuery},
    node::vendor_of,
};

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(query): Filter<SpendQuery>,
) -> ApiResult<Json<List<Spend>>> {
    let page = PageQuery { cursor: query.cursor, limit: query.limit };
    part_of(admin.node.look(move |tx| rows(tx, &query)).await?, page).map(Json)
}

pub(super) fn rows(tx: &mut Session<'_>, query: &SpendQuery) -> ApiResult<Vec<Spend>> {
    let account = query.account.as_deref().map(|name| account_named(tx, name)).transpose()?;
    let keys = match &query.key {
        Some(name) => vec![(*key_named(tx, name)?).clone()],
        None => tx.keys()?.into_iter().filter(|key| !has_ended(key)).collect(),
    };
    let mut rows = Vec::new();
    for own in
        tx.accounts()?.iter().filter(|own| account.as_ref().is_none_or(|asked| asked.id == own.id))
    {
        let keys: Vec<&Key> = keys.iter().filter(|key| key.account == own.id).collect();
        let whole_account = (query.key.is_none() || !keys.is_empty()).then_some(None);
        for key in whole_account.into_iter().chain(keys.into_iter().map(Some)) {
            rows.extend(spend_of(tx, own, key)?);
        }
    }
    Ok(rows)
}

/// Of one key, or else of the account's own caps.
fn spend_of(tx: &mut Session<'_>, account: &Account, key: Option<&Key>) -> ApiResult<Vec<Spend>> {
    let (now, vendor) = (now(), vendor_of(account)?);
    let (holder, caps) = key.map_or((Holder::Account(account.id), &account.caps), |key| {
        (Holder::Key(key.id), &key.policy.caps)
    });
    let born = key.map_or(account.created_at, |key| key.created_at);
    let totals = tx.totals_of(holder, now)?;
    let row = |meter: &Meter, cap: Option<&Cap>| {
        let decimals =
            meter.currency.as_ref().and_then(|currency| vendor.decimals(currency)).unwrap_or(0);
        let is_by_party = cap.is_some_and(|cap| cap.per_counterparty);
        let is_meant = |own: &Meter| {
            own.counterparty.is_some() == is_by_party
                && *meter == Meter { counterparty: None, ..own.clone() }
        };
        let spent = totals
            .iter()
            .filter(|(own, _)| is_meant(own))
            .map(|(_, total)| *total)
            .max()
            .unwrap_or(0);
        let size = cap.and_then(|cap| match &cap.limit {
            Limit::Money(amount, _) => amount.to_minor(decimals),
            Limit::Count(count) => Some((*count).into()),
        });
        Spend {
            account: account.name.clone(),
            key: key.map(|key| key.id),
            key_name: key.map(|key| key.name.clone()),
            cap: cap.cloned(),
            currency: meter.currency.clone(),
            spent: Decimal::from_minor(spent, decimals),
            left: size.map(|size| Decimal::from_minor(size.saturating_sub(spent), decimals)),
            resets_at: Some(meter.until).filter(|end| *end != Time::NEVER),
            forecast: forecast(spent, born, meter, now)
                .map(|end| Decimal::from_minor(end, decimals)),
        }
    };
    let mut rows: Vec<Spend> = caps
        .iter()
        .filter_map(|cap| Some(row(&Meter::of_cap(holder, cap, now)?, Some(cap))))
        .collect();
    let is_shown =
        |currency: &Currency| rows.iter().any(|row| row.currency.as_ref() == Some(currency));
    let is_this_month = |meter: &&Meter| {
        let unshown = meter.currency.as_ref().filter(|currency| !is_shown(currency));
        unshown.and_then(|currency| Meter::of_month(holder, currency, now)).as_ref() == Some(*meter)
    };
    let uncapped: Vec<Spend> =
        totals.keys().filter(is_this_month).map(|meter| row(meter, None)).collect();
    rows.extend(uncapped);
    Ok(rows)
}

/// A key that was made during the period is judged by its own life.
fn forecast(spent: u64, born: Time, Meter { from, until, .. }: &Meter, now: Time) -> Option<u64> {
    let length = |from: Time, until: Time| u128::from(until.since(from).0.unsigned_abs());
    let start = born.max(*from);
    let seen = Some(length(start, now)).filter(|seen| seen * 20 >= length(*from, *until))?;
    (u128::from(spent) * length(start, *until)).checked_div(seen)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use onceward_core::{KeyId, Span};

    use super::*;

    #[test]
    fn a_forecast_keeps_the_pace_once_there_is_one() {
        let day = |number: i64| "2026-09-01T00:00Z".parse::<Time>().unwrap() + Span::days(number);
        let month =
            Meter::of_month(Holder::Key(KeyId(1)), &"usd".parse().unwrap(), day(0)).unwrap();
        let table = [(-9, 10, Some(3_000)), (20, 25, Some(2_000)), (-9, 1, None), (24, 25, None)];
        for (born, now, expected) in table {
            assert_eq!(forecast(1_000, day(born), &month, day(now)), expected, "{born} {now}");
        }
        let lifetime = Meter { from: Time::EPOCH, until: Time::NEVER, ..month };
        assert_eq!(forecast(1_000, day(0), &lifetime, day(25)), None);
    }
}
