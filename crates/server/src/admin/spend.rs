//! What each key has spent, read from the running totals.

use std::{collections::BTreeSet, sync::Arc};

use axum::{Json, extract::State};
use onceward_core::{
    Account, Cap, Currency, Decimal, Holder, Key, Limit, Lineage, Meter, Span, StoreError, Time,
    TxResult,
};
use onceward_host::now;
use onceward_store::{Peak, Session};

use super::{
    Admin, account_named,
    error::{ApiError, ApiResult, Filter},
    key_named,
    keys::has_ended,
    paging::{LARGEST_PAGE, checked, place},
};
use crate::{
    api::{List, Spend, SpendQuery},
    node::{Node, vendor_of},
};

/// A cursor is the place of an account or a key among all of them, times this, plus the place of
/// a row among its own. So a page starts in the store, and not by working out the rows before it.
const ROWS_OF_ONE: usize = 1 << 20;

/// An account, or one of its keys.
#[derive(Clone, Copy)]
struct Spender<'a> {
    account: &'a Account,
    key: Option<&'a Key>,
}

impl Spender<'_> {
    fn holder(&self) -> Holder {
        self.key.map_or(Holder::Account(self.account.id), |key| Holder::Key(key.id))
    }
}

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(query): Filter<SpendQuery>,
) -> ApiResult<Json<List<Spend>>> {
    admin.node.look(move |tx| page(tx, &query)).await.map(Json)
}

/// The use of every cap that a key's calls count against.
pub(crate) async fn caps_over(node: &Node, lineage: Arc<Lineage>) -> TxResult<Vec<Spend>> {
    let read = node.store.read(move |tx| {
        let keys = lineage.keys().map(|key| Some(&**key)).chain([None]);
        let spenders: Vec<_> =
            keys.map(|key| Spender { account: &lineage.account, key }).enumerate().collect();
        ApiError::split(rows_of(tx, &spenders, 0))
    });
    let rows = read.await?.map_err(|error| StoreError::Lasting(error.message))?;
    Ok(rows.into_iter().map(|(_, row)| row).filter(|row| row.cap.is_some()).collect())
}

/// Accounts' own caps come first, and then keys, oldest first.
pub(super) fn page(tx: &mut Session<'_>, query: &SpendQuery) -> ApiResult<List<Spend>> {
    let (limit, start) = (checked(query.limit)?.unwrap_or(usize::MAX), place(query.cursor)?);
    let account = query.account.as_deref().map(|name| account_named(tx, name)).transpose()?;
    let key = query.key.as_deref().map(|name| key_named(tx, name)).transpose()?;
    let mut accounts = tx.some_accounts(0, usize::MAX)?;
    accounts.retain(|own| {
        account.as_ref().is_none_or(|asked| asked.id == own.id)
            && key.as_ref().is_none_or(|key| key.account == own.id)
    });
    let wholes = accounts.iter().map(|account| Spender { account, key: None });
    let mut rows = rows_of(tx, &wholes.enumerate().collect::<Vec<_>>(), start)?;

    let mut skip = (start / ROWS_OF_ONE).saturating_sub(accounts.len());
    let (at_once, mut has_more_keys) = (limit.max(LARGEST_PAGE), true);
    while has_more_keys && rows.len() <= limit {
        let keys = match &key {
            Some(key) => Vec::from_iter((skip == 0).then(|| Key::clone(key))),
            None => tx.some_keys(skip, at_once)?,
        };
        let mut spenders = Vec::new();
        for (own, place) in keys.iter().zip(accounts.len() + skip..) {
            let account = accounts.iter().find(|account| account.id == own.account);
            if key.is_some() || !has_ended(tx, own)? {
                spenders
                    .extend(account.map(|account| (place, Spender { account, key: Some(own) })));
            }
        }
        rows.extend(rows_of(tx, &spenders, start)?);
        (skip, has_more_keys) = (skip + keys.len(), keys.len() == at_once);
    }
    let next_cursor = rows.get(limit).and_then(|(cursor, _)| i64::try_from(*cursor).ok());
    let data = rows.into_iter().take(limit).map(|(_, row)| row).collect();
    Ok(List { data, has_more: next_cursor.is_some(), next_cursor })
}

/// Each with its cursor, from `start` on.
fn rows_of(
    tx: &mut Session<'_>,
    spenders: &[(usize, Spender<'_>)],
    start: usize,
) -> ApiResult<Vec<(usize, Spend)>> {
    let holders: Vec<Holder> = spenders.iter().map(|(_, spender)| spender.holder()).collect();
    let (now, mut rows) = (now(), Vec::new());
    let mut peaks = tx.peaks(&holders, now)?;
    for (place, spender) in spenders {
        let own = spend_of(spender, &peaks.remove(&spender.holder()).unwrap_or_default(), now)?;
        let numbered = own
            .into_iter()
            .enumerate()
            .map(|(row, spend)| (place.saturating_mul(ROWS_OF_ONE).saturating_add(row), spend));
        rows.extend(numbered.filter(|(cursor, _)| *cursor >= start));
    }
    Ok(rows)
}

/// A row for each cap, and then this month's spend in each currency that has no cap.
fn spend_of(spender: &Spender<'_>, peaks: &[Peak], now: Time) -> ApiResult<Vec<Spend>> {
    let (Spender { account, key }, holder) = (*spender, spender.holder());
    let vendor = vendor_of(account)?;
    let (caps, born) =
        key.map_or((&account.caps, account.created_at), |key| (&key.policy.caps, key.created_at));
    let row = |meter: &Meter, cap: Option<&Cap>| {
        let decimals =
            meter.currency.as_ref().and_then(|currency| vendor.decimals(currency)).unwrap_or(0);
        let is_by_party = cap.is_some_and(|cap| cap.per_counterparty);
        let is_meant =
            |peak: &&Peak| peak.is_by_counterparty == is_by_party && peak.meter == *meter;
        let spent = peaks.iter().find(is_meant).map_or(0, |peak| peak.total);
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
    let wholes = peaks.iter().filter(|peak| !peak.is_by_counterparty).map(|peak| &peak.meter);
    let uncapped: BTreeSet<&Meter> = wholes.filter(is_this_month).collect();
    rows.extend(uncapped.into_iter().map(|meter| row(meter, None)));
    Ok(rows)
}

/// What will have been spent by the period's end, at the pace since its start or since the key was
/// made. `None` until a twentieth of the period has been seen.
fn forecast(spent: u64, born: Time, meter: &Meter, now: Time) -> Option<u64> {
    let least = Span(meter.until.since(meter.from).0 / 20);
    meter.at_this_pace(spent, born, now, least).filter(|_| now.since(born.max(meter.from)) >= least)
}

#[cfg(test)]
mod tests {
    use onceward_core::KeyId;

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
