//! Scoped keys.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_core::{Credential, Holder, Key, KeyId, Lineage, Mode, Policy, Span, Tx, TxResult};
use onceward_host::now;
use onceward_store::{Lock, NewCaps, Recount, Session};

use super::{
    Admin, account_named, check_name,
    error::{ApiError, ApiResult, Created, Filter, Input},
    key_named,
    paging::part_of,
    policy::check_key,
    recount::{self, Attempt},
};
use crate::{
    api::{KeyChange, KeyStatus, KeyView, List, NewKey, PageQuery, Rotation},
    checks::{edited, starting_policy},
    key_secret,
    node::{Node, vendor_of},
};

const DEFAULT_GRACE: Span = Span::hours(1);

pub(super) fn has_ended(key: &Key) -> bool {
    key.revoked_at.is_some() || key.expires_at.is_some_and(|at| at <= now())
}

fn view(tx: &mut Session<'_>, key: &Key) -> TxResult<KeyView> {
    let lineage = Lineage::of(tx, key.id)?;
    view_of(tx, &lineage)
}

fn view_of(tx: &mut Session<'_>, lineage: &Lineage) -> TxResult<KeyView> {
    let status = if lineage.keys().any(|key| key.revoked_at.is_some()) {
        KeyStatus::Revoked
    } else if lineage.keys().any(|key| has_ended(key)) {
        KeyStatus::Expired
    } else if lineage.keys().any(|key| key.stopped)
        || lineage.account.stopped
        || tx.everything_is_stopped()?
    {
        KeyStatus::Stopped
    } else {
        KeyStatus::Active
    };
    let Key { id, name, policy, created_at, expires_at, .. } = Key::clone(&lineage.key);
    let (account, parent) =
        (lineage.account.name.clone(), lineage.ancestors.first().map(|parent| parent.name.clone()));
    let policy = Policy { duplicates: lineage.duplicates().clone(), ..policy };
    Ok(KeyView { id, name, account, parent, status, policy, created_at, expires_at, secret: None })
}

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(page): Filter<PageQuery>,
) -> ApiResult<Json<List<KeyView>>> {
    admin.node.look(move |tx| part_of(page, |skip, most| views(tx, skip, most))).await.map(Json)
}

/// Only an ancestor that is not among these keys takes a query of its own.
fn views(tx: &mut Session<'_>, skip: usize, most: usize) -> TxResult<Vec<KeyView>> {
    let keys = tx.some_keys(skip, most)?.into_iter();
    let keys: BTreeMap<KeyId, Arc<Key>> = keys.map(|key| (key.id, Arc::new(key))).collect();
    let mut views = Vec::new();
    for key in keys.values() {
        let mut ancestors = Vec::new();
        while let Some(parent) = ancestors.last().unwrap_or(key).parent {
            ancestors.push(keys.get(&parent).cloned().map_or_else(|| tx.key(parent), Ok)?);
        }
        let lineage = Lineage { key: key.clone(), ancestors, account: tx.account(key.account)? };
        views.push(view_of(tx, &lineage)?);
    }
    Ok(views)
}

pub(super) async fn show(
    State(admin): State<Admin>,
    Path(name): Path<String>,
) -> ApiResult<Json<KeyView>> {
    admin.node.look(move |tx| key_named(tx, &name).and_then(|key| Ok(Json(view(tx, &key)?)))).await
}

pub(super) async fn create(
    State(admin): State<Admin>,
    Input(new): Input<NewKey>,
) -> ApiResult<Created<KeyView>> {
    check_name(&new.name)?;
    let add = move |tx: &mut Session<'_>| {
        let key = new_key(tx, new.clone())?;
        check_key(tx, &key, new.policy.duplicates.as_ref())?;
        if tx.find_key(&key.name)?.is_some_and(|other| !has_ended(&other)) {
            let message = format!(
                "there is already a key `{}`; choose another name, or rotate that one",
                key.name
            );
            return Err(ApiError::conflict(message));
        }
        let account = tx.account(key.account)?;
        let secret = key_secret::new(vendor_of(&account)?, &account);
        tx.put_key(&key)?;
        tx.add_credential(key.id, Credential::hash(secret.expose()), now())?;
        Ok(KeyView { secret: Some(secret), ..view(tx, &key)? })
    };
    admin.node.change(Lock::Registry, add).await.map(Created)
}

fn new_key(tx: &mut Session<'_>, new: NewKey) -> ApiResult<Key> {
    let parent = new.parent.map(|name| key_named(tx, &name)).transpose()?;
    let account = match (new.account, &parent) {
        (Some(name), _) => account_named(tx, &name)?,
        (None, Some(parent)) => tx.account(parent.account)?,
        (None, None) => return Err(ApiError::invalid("a key needs an `account`, or a `parent`")),
    };
    parent.iter().try_for_each(|parent| check_is_live(parent))?;
    let mode = new.policy.duplicates.as_ref().map(|own| own.mode).unwrap_or_default();
    if new.policy.caps.is_none() && (mode == Mode::Enforce || parent.is_some()) {
        return Err(ApiError::invalid("`caps` is required; give `[]` for a key with no cap"));
    }
    let start =
        starting_policy(vendor_of(&account)?, parent.as_ref().map(|own| &own.policy), mode)?;
    Ok(Key {
        id: KeyId::new(now(), rand::random()),
        name: new.name,
        account: account.id,
        parent: parent.map(|parent| parent.id),
        policy: new.policy.onto(start),
        created_at: now(),
        expires_at: new.expires_in.map(|span| now() + span),
        revoked_at: None,
        stopped: false,
    })
}

pub(super) async fn change(
    State(admin): State<Admin>,
    Path(name): Path<String>,
    Input(change): Input<KeyChange>,
) -> ApiResult<Json<KeyView>> {
    let apply = move |tx: &mut Session<'_>, key: &mut Key| {
        check_is_live(key)?;
        key.expires_at =
            change.expires_in.map_or(key.expires_at, |span| span.map(|span| now() + span));
        key.policy = change.policy.clone().onto(key.policy.clone());
        key.policy.allow =
            edited(key.policy.allow.clone(), &change.add_allow, &change.remove_allow)?;
        check_key(tx, key, change.policy.duplicates.as_ref())
    };
    update(&admin.node, name, apply).await.map(Json)
}

pub(super) async fn revoke(
    State(admin): State<Admin>,
    Path(name): Path<String>,
) -> ApiResult<Json<KeyView>> {
    let revoke = |_: &mut Session<'_>, key: &mut Key| {
        key.revoked_at.get_or_insert_with(now);
        Ok(())
    };
    update(&admin.node, name, revoke).await.map(Json)
}

/// The key keeps its id, and so its spend and its history.
pub(super) async fn rotate(
    State(admin): State<Admin>,
    Path(name): Path<String>,
    Input(rotation): Input<Rotation>,
) -> ApiResult<Json<KeyView>> {
    let key = admin.node.key_named(name.clone()).await?;
    let account = admin.node.account_named(key.account.to_string()).await?;
    let secret = key_secret::new(vendor_of(&account)?, &account);
    let hash = Credential::hash(secret.expose());
    let add_secret = move |tx: &mut Session<'_>, key: &mut Key| {
        check_is_live(key)?;
        Ok(tx.add_credential(key.id, hash, now() + rotation.grace.unwrap_or(DEFAULT_GRACE))?)
    };
    Ok(Json(KeyView { secret: Some(secret), ..update(&admin.node, name, add_secret).await? }))
}

/// Under the account's lock, so that no call is admitted on the old key once this has returned.
pub(super) async fn update(
    node: &Node,
    name: String,
    change: impl Fn(&mut Session<'_>, &mut Key) -> ApiResult<()> + Send + Sync + 'static,
) -> ApiResult<KeyView> {
    let Key { id, account, .. } = *node.key_named(name).await?;
    let write = move |tx: &mut Session<'_>, recount: Option<&Recount>| {
        let old = tx.key(id)?;
        let mut key = (*old).clone();
        change(tx, &mut key)?;
        let new = NewCaps { account, holder: Holder::Key(id), caps: key.policy.caps.clone() };
        if !recount::make_ready(tx, &old.policy.caps, &new, recount)? {
            return Ok(Attempt::NeedsRecount(new));
        }
        tx.put_key(&key)?;
        Ok(Attempt::Done(view(tx, &key)?))
    };
    recount::change(node, account, write).await
}

fn check_is_live(key: &Key) -> ApiResult<()> {
    match has_ended(key) {
        true => Err(ApiError::conflict(format!(
            "key `{}` is revoked or has expired; create a new one",
            key.name
        ))),
        false => Ok(()),
    }
}
