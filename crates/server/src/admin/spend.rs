//! What each key has spent, read from the running totals.

use axum::{Json, extract::State};
use onceward_core::{Cap, Currency, Decimal, Key, Limit, Time, Tx, ledger::Meter};
use onceward_store::{Session, now};

use super::{
    Admin, account_named,
    error::{ApiResult, Filter},
    key_named,
    keys::has_ended,
    whole,
};
use crate::{
    api::{List, Spend, SpendQuery},
    node::vendor_of,
};

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(query): Filter<SpendQuery>,
) -> ApiResult<Json<List<Spend>>> {
    let load = move |tx: &mut Session<'_>| {
        let account = query.account.as_deref().map(|name| account_named(tx, name)).transpose()?;
        let keys = match &query.key {
            Some(name) => vec![(*key_named(tx, name)?).clone()],
            None => tx.keys()?.into_iter().filter(|key| !has_ended(key)).collect(),
        };
        let wanted = keys
            .iter()
            .filter(|key| account.as_ref().is_none_or(|account| account.id == key.account));
        Ok(whole(wanted.map(|key| spend_of(tx, key)).collect::<ApiResult<Vec<_>>>()?.concat()))
    };
    admin.node.look(load).await
}

fn spend_of(tx: &mut Session<'_>, key: &Key) -> ApiResult<Vec<Spend>> {
    let (now, vendor) = (now(), vendor_of(&*tx.account(key.account)?)?);
    let totals = tx.totals_of(key.id, now)?;
    let row = |meter: &Meter, cap: Option<&Cap>| {
        let decimals =
            meter.currency.as_ref().and_then(|currency| vendor.decimals(currency)).unwrap_or(0);
        let spent = totals.get(meter).copied().unwrap_or(0);
        let size = cap.and_then(|cap| match &cap.limit {
            Limit::Money(amount, _) => amount.to_minor(decimals),
            Limit::Count(count) => Some((*count).into()),
        });
        Spend {
            key: key.id,
            key_name: key.name.clone(),
            cap: cap.cloned(),
            currency: meter.currency.clone(),
            spent: Decimal::from_minor(spent, decimals),
            left: size.map(|size| Decimal::from_minor(size.saturating_sub(spent), decimals)),
            resets_at: Some(meter.until).filter(|end| *end != Time::NEVER),
        }
    };
    let mut rows: Vec<Spend> = key
        .policy
        .caps
        .iter()
        .filter_map(|cap| Some(row(&Meter::of_cap(key.id, cap, now)?, Some(cap))))
        .collect();
    let is_shown =
        |currency: &Currency| rows.iter().any(|row| row.currency.as_ref() == Some(currency));
    let is_this_month = |meter: &&Meter| {
        let unshown = meter.currency.as_ref().filter(|currency| !is_shown(currency));
        unshown.and_then(|currency| Meter::of_month(key.id, currency, now)).as_ref() == Some(*meter)
    };
    let uncapped: Vec<Spend> =
        totals.keys().filter(is_this_month).map(|meter| row(meter, None)).collect();
    rows.extend(uncapped);
    Ok(rows)
}
