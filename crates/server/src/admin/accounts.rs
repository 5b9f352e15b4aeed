//! Vendor accounts. Each is registered once, since a second would have a history of its own.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Json,
    extract::{Path, State},
};
use http::StatusCode;
use onceward_core::{Account, AccountId, Cap, Digest, Holder, Policy, Secret, Tx, TxResult};
use onceward_host::now;
use onceward_store::{Lock, NewCaps, Recount, Session};
use onceward_vendors::{Identification, stripe::organisation::CONTEXT_SETTING};
use serde_json::{Value, json};

use super::{
    Admin, actions, check_name,
    error::{ApiError, ApiResult, Created, Filter, Input, check_seen},
    events,
    paging::part_of,
    policy::check_policy,
    recount::{self, Attempt},
};
use crate::{
    api::{AccountChange, AccountView, List, NewAccount, NewSecret, PageQuery},
    checks, is_key_secret,
    node::{Node, vendor_of},
    reads::{AccountReader, Pace},
};

fn view(account: &Account) -> AccountView {
    AccountView {
        id: account.id,
        name: account.name.clone(),
        vendor: account.vendor.clone(),
        base_url: account.base_url.clone(),
        settings: account.settings.clone(),
        caps: account.caps.clone(),
        identity: account.vendor_id.clone(),
        vendor_idempotency: account.vendor_idempotency,
        stopped: account.stopped,
        created_at: account.created_at,
        events: None,
    }
}

fn with_events(tx: &mut Session<'_>, account: &Account) -> TxResult<AccountView> {
    Ok(AccountView { events: events::view(&tx.following(account.id)?), ..view(account) })
}

fn settings(values: [Option<String>; 3]) -> BTreeMap<String, String> {
    let given = ["account_sid", "api_key_sid", CONTEXT_SETTING].into_iter().zip(values);
    given.filter_map(|(name, value)| Some((name.to_owned(), value?.trim().to_owned()))).collect()
}

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(page): Filter<PageQuery>,
) -> ApiResult<Json<List<AccountView>>> {
    let load = move |tx: &mut Session<'_>| {
        part_of(page, |skip, most| {
            tx.some_accounts(skip, most)?.iter().map(|own| with_events(tx, own)).collect()
        })
    };
    admin.node.look(load).await.map(Json)
}

pub(super) async fn create(
    State(admin): State<Admin>,
    Input(new): Input<NewAccount>,
) -> ApiResult<Created<AccountView>> {
    add_account(&admin.node, new).await.map(Created)
}

pub(crate) async fn add_account(node: &Node, new: NewAccount) -> ApiResult<AccountView> {
    check_name(&new.name)?;
    let vendor = onceward_vendors::named(&new.vendor)?;
    let mut account = Account {
        id: AccountId::new(now(), rand::random()),
        name: new.name,
        vendor: vendor.name().to_owned(),
        base_url: checks::base_url(new.base_url.as_deref().unwrap_or(vendor.default_base_url()))
            .map_err(|why| ApiError::from(why).at("base_url"))?,
        secret: Secret::new(new.secret.expose().trim()),
        vendor_id: None,
        settings: settings([new.account_sid, new.api_key_sid, new.stripe_context]),
        caps: new.caps.unwrap_or_default(),
        vendor_idempotency: vendor.has_idempotency() && new.vendor_idempotency != Some(false),
        salt: Digest(rand::random()),
        stopped: false,
        is_followed: false,
        event_secrets: Vec::new(),
        created_at: now(),
    };
    check_caps(&account.caps, &account)?;
    let others = node.store.read(|tx| tx.accounts()).await?;
    let others: Vec<_> =
        others.into_iter().filter(|other| other.vendor == account.vendor).collect();
    match identify(node, &account).await? {
        Identification::Known(vendor_id) => account.vendor_id = Some(vendor_id),
        // Without the vendor's word, this could be a second registration of another account. A
        // first account cannot be, so it is let in, and identified when a second is added.
        Identification::Unreachable
            if others.iter().any(|other| other.base_url == account.base_url) =>
        {
            return Err(unreachable(&account));
        }
        Identification::Unreachable | Identification::Withheld | Identification::Rejected => {}
    }
    identify_the_unknown(node, &account).await?;
    let add = move |tx: &mut Session<'_>| {
        check_is_new(tx, &account)?;
        tx.put_account(&account)?;
        Ok(account.id)
    };
    let id = node.change(Lock::Registry, add).await?;
    events::begin(node, id).await;
    node.look(move |tx| Ok(tx.account(id).and_then(|own| with_events(tx, &own))?)).await
}

pub(super) async fn change(
    State(Admin { node, .. }): State<Admin>,
    Path(name): Path<String>,
    Input(change): Input<AccountChange>,
) -> ApiResult<Json<AccountView>> {
    let id = node.account_named(name).await?.id;
    update(&node, id, move |_, account| changed(account, &change)).await.map(Json)
}

pub(super) fn changed(
    old: Account,
    AccountChange { caps, seen }: &AccountChange,
) -> ApiResult<Account> {
    check_seen(&format!("account `{}`", old.name), seen.as_ref(), &view(&old))?;
    check_caps(caps, &old)?;
    Ok(Account { caps: caps.clone(), ..old })
}

fn check_caps(caps: &[Cap], account: &Account) -> ApiResult<()> {
    check_policy(&Policy { caps: caps.to_vec(), ..Policy::default() }, vendor_of(account)?)
}

pub(super) fn on_record(account: &Account) -> Value {
    json!(view(account))
}

pub(super) async fn set_secret(
    State(Admin { node, .. }): State<Admin>,
    Path(name): Path<String>,
    Input(new): Input<NewSecret>,
) -> ApiResult<Json<AccountView>> {
    let old = node.account_named(name).await?;
    let (vendor, secret) = (vendor_of(&old)?, Secret::new(new.secret.expose().trim()));
    let settings =
        settings([old.settings.get("account_sid").cloned(), new.api_key_sid, new.stripe_context]);
    let renewed = Account { secret: secret.clone(), settings: settings.clone(), ..(*old).clone() };
    let vendor_id = match identify(&node, &renewed).await? {
        Identification::Known(vendor_id) => Some(vendor_id),
        Identification::Unreachable => return Err(unreachable(&old)),
        Identification::Withheld | Identification::Rejected => None,
    };
    if vendor.mode(&secret) != vendor.mode(&old.secret) {
        return Err(of_another(&old));
    }
    identify_the_unknown(&node, &old).await?;
    let replace = move |tx: &mut Session<'_>, old: Account| {
        let account = Account {
            secret: secret.clone(),
            settings: settings.clone(),
            vendor_id: vendor_id.clone(),
            ..old.clone()
        };
        // The new secret may read what the old one could not.
        let mut following = tx.following(old.id)?;
        following.due_at = None;
        tx.put_following(old.id, &following)?;
        match (&old.vendor_id, &account.vendor_id) {
            // The old secret never showed whose account this is, so there is nothing to compare.
            // Refusing would leave a dead secret in place for good.
            (None, _) => check_is_new(tx, &account).map(|()| account),
            (Some(known), Some(new)) if known == new => Ok(account),
            (Some(_), Some(_)) => Err(of_another(&old)),
            (Some(known), None) => Err(ApiError::conflict(format!(
                "{} does not say whether that secret is for {known}; let it read its account",
                old.base_url
            ))),
        }
    };
    update(&node, old.id, replace).await.map(Json)
}

/// Makes the admin action's own change, and puts it on record.
pub(super) async fn update(
    node: &Node,
    id: AccountId,
    change: impl Fn(&mut Session<'_>, Account) -> ApiResult<Account> + Send + Sync + 'static,
) -> ApiResult<AccountView> {
    actions::note_subject(&node.account_named(id.to_string()).await?.name);
    let (old, new) = rewrite(node, id, change).await?;
    actions::note_change(&on_record(&old), &on_record(&new));
    Ok(view(&new))
}

/// Returns the account as it was, and as it is.
async fn rewrite(
    node: &Node,
    id: AccountId,
    change: impl Fn(&mut Session<'_>, Account) -> ApiResult<Account> + Send + Sync + 'static,
) -> ApiResult<(Arc<Account>, Account)> {
    let write = move |tx: &mut Session<'_>, recount: Option<&Recount>| {
        let old = tx.account(id)?;
        let account = change(tx, (*old).clone())?;
        let new = NewCaps { account: id, holder: Holder::Account(id), caps: account.caps.clone() };
        if !recount::make_ready(tx, &old.caps, &new, recount)? {
            return Ok(Attempt::NeedsRecount(new));
        }
        tx.put_account(&account)?;
        Ok(Attempt::Done((old, account)))
    };
    recount::change(node, id, write).await
}

/// Asks whose each stored secret at this vendor is, where that is not known yet, so that a new
/// secret can be compared with it.
async fn identify_the_unknown(node: &Node, like: &Account) -> ApiResult<()> {
    let is_unknown = |other: &Account| {
        other.vendor_id.is_none() && other.vendor == like.vendor && other.base_url == like.base_url
    };
    for other in node.store.read(|tx| tx.accounts()).await?.iter().filter(|own| is_unknown(own)) {
        match identify(node, other).await {
            Ok(Identification::Known(vendor_id)) => {
                let learn = move |_: &mut Session<'_>, mut other: Account| {
                    other.vendor_id.get_or_insert_with(|| vendor_id.clone());
                    Ok(other)
                };
                rewrite(node, other.id, learn).await?;
            }
            Ok(Identification::Unreachable) => return Err(unreachable(other)),
            Ok(Identification::Withheld | Identification::Rejected) | Err(_) => {}
        }
    }
    Ok(())
}

fn of_another(account: &Account) -> ApiError {
    ApiError::conflict(format!(
        "that secret is for another account or mode than `{}`; add it as an account of its own",
        account.name
    ))
}

/// A secret that is malformed, or that the vendor rejects, is an error.
async fn identify(node: &Node, account: &Account) -> ApiResult<Identification> {
    let vendor = vendor_of(account)?;
    if is_key_secret(account.secret.expose()) {
        return Err(ApiError::invalid(
            "that is a scoped key of Onceward's; use the vendor's own secret",
        )
        .at("secret"));
    }
    vendor.check_account(account)?;
    let reader = AccountReader::new(node, vendor, account, Pace::Unmetered);
    match vendor.identify(account, &reader).await {
        Identification::Rejected => Err(ApiError::invalid(format!(
            "{} rejects that secret; check that it is whole and current{}",
            account.base_url,
            account
                .settings
                .get(CONTEXT_SETTING)
                .map(|id| format!(", and reaches {id}"))
                .unwrap_or_default()
        ))
        .at("secret")),
        other => Ok(other),
    }
}

fn unreachable(account: &Account) -> ApiError {
    let message = format!(
        "{} could not be asked whose secret this is; try again when it answers",
        account.base_url
    );
    ApiError::new(StatusCode::BAD_GATEWAY, "vendor_unreachable", message)
}

fn check_is_new(tx: &mut Session<'_>, account: &Account) -> ApiResult<()> {
    for other in tx.accounts()?.iter().filter(|other| other.id != account.id) {
        let is_the_same = (other.vendor_id.is_some() && other.vendor_id == account.vendor_id)
            || (other.secret == account.secret
                && other.base_url == account.base_url
                && other.settings.get(CONTEXT_SETTING) == account.settings.get(CONTEXT_SETTING));
        if other.name == account.name {
            return Err(ApiError::conflict(format!(
                "there is already an account `{}`; choose another name",
                other.name
            ))
            .at("name"));
        } else if is_the_same && other.vendor == account.vendor {
            return Err(ApiError::conflict(format!(
                "that vendor account is already registered as `{}`, and a second would not see its \
                 payments; make a key for that one, or use `onceward accounts set-secret`",
                other.name
            )));
        }
    }
    Ok(())
}
