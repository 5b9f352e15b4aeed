//! Scoped keys.

use axum::{
    Json,
    extract::{Path, State},
};
use http::StatusCode;
use onceward_core::{
    Account, Cap, Credential, Key, KeyId, Limit, Policy, Secret, Span, Tx, TxResult,
};
use onceward_store::{Lock, Session, now};

use super::{
    Admin, account_named, check_name,
    error::{ApiError, ApiResult, Input},
    key_named, whole,
};
use crate::{
    api::{KEY_PREFIX, KeyChange, KeyStatus, KeyView, List, NewKey, Rotation},
    node::{Node, vendor_of},
};

const DEFAULT_GRACE: Span = Span::hours(1);
const MOST_CAPS: usize = 100;
const MOST_PATTERNS: usize = 1_000;

pub(super) fn has_ended(key: &Key) -> bool {
    key.revoked_at.is_some() || key.expires_at.is_some_and(|at| at <= now())
}

fn view(tx: &mut Session<'_>, key: &Key) -> TxResult<KeyView> {
    let account = tx.account(key.account)?;
    let status = match key.revoked_at {
        Some(_) => KeyStatus::Revoked,
        None if has_ended(key) => KeyStatus::Expired,
        None if key.stopped || account.stopped || tx.everything_is_stopped()? => KeyStatus::Stopped,
        None => KeyStatus::Active,
    };
    let Key { id, name, policy, created_at, expires_at, .. } = key.clone();
    Ok(KeyView {
        id,
        name,
        account: account.name.clone(),
        status,
        policy,
        created_at,
        expires_at,
        secret: None,
    })
}

fn new_secret() -> Secret {
    Secret::new(format!("{KEY_PREFIX}{}", hex::encode(rand::random::<[u8; 24]>())))
}

pub(super) async fn list(State(admin): State<Admin>) -> ApiResult<Json<List<KeyView>>> {
    Ok(whole(
        admin.node.store.read(|tx| tx.keys()?.iter().map(|key| view(tx, key)).collect()).await?,
    ))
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
) -> ApiResult<(StatusCode, Json<KeyView>)> {
    check_name(&new.name)?;
    let no_caps = || ApiError::invalid("`caps` is required; give `[]` for a key with no cap");
    let (caps, secret) = (new.caps.clone().ok_or_else(no_caps)?, new_secret());
    let add = move |tx: &mut Session<'_>| {
        let account = account_named(tx, &new.account)?;
        let defaults = vendor_of(&account)?.default_allow().iter().map(|pattern| pattern.parse());
        let allow = new.allow.clone().map_or_else(|| defaults.collect(), Ok)?;
        let policy = Policy {
            allow,
            caps: caps.clone(),
            duplicates: new.duplicates.clone().unwrap_or_default(),
        };
        check_policy(&policy, &account)?;
        if tx.find_key(&new.name)?.is_some_and(|other| !has_ended(&other)) {
            let message = format!(
                "there is already a key `{}`; choose another name, or rotate that one",
                new.name
            );
            return Err(ApiError::conflict(message));
        }
        let key = Key {
            id: KeyId::new(now(), rand::random()),
            name: new.name.clone(),
            account: account.id,
            policy,
            created_at: now(),
            expires_at: new.expires_in.map(|span| now() + span),
            revoked_at: None,
            stopped: false,
        };
        tx.put_key(&key)?;
        tx.add_credential(key.id, Credential::hash(secret.expose()), now())?;
        Ok(KeyView { secret: Some(secret.clone()), ..view(tx, &key)? })
    };
    Ok((StatusCode::CREATED, Json(admin.node.change(Lock::Registry, add).await?)))
}

pub(super) async fn change(
    State(admin): State<Admin>,
    Path(name): Path<String>,
    Input(change): Input<KeyChange>,
) -> ApiResult<Json<KeyView>> {
    let apply = move |tx: &mut Session<'_>, key: &mut Key| {
        check_is_live(key)?;
        let (KeyChange { allow, caps, expires_in, duplicates }, old) =
            (change.clone(), key.policy.clone());
        key.expires_at = expires_in.map(|span| now() + span).or(key.expires_at);
        key.policy = Policy {
            allow: allow.unwrap_or(old.allow),
            caps: caps.unwrap_or(old.caps),
            duplicates: duplicates.unwrap_or(old.duplicates),
        };
        check_policy(&key.policy, &*tx.account(key.account)?)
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
    let secret = new_secret();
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
    change: impl Fn(&mut Session<'_>, &mut Key) -> ApiResult<()> + Send + 'static,
) -> ApiResult<KeyView> {
    let found = node.key_named(name).await?;
    let lock = Lock::Account(found.account);
    let write = move |tx: &mut Session<'_>| {
        let old = tx.key(found.id)?;
        let mut key = (*old).clone();
        change(tx, &mut key)?;
        tx.put_key(&key)?;
        // A new kind of cap starts from what the key has already spent.
        if !old.policy.caps.iter().map(Cap::measure).eq(key.policy.caps.iter().map(Cap::measure)) {
            tx.recount(key.account)?;
        }
        Ok(view(tx, &key)?)
    };
    node.change(lock, write).await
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

fn check_policy(policy: &Policy, account: &Account) -> ApiResult<()> {
    let vendor = vendor_of(account)?;
    policy.duplicates.check()?;
    if policy.caps.len() > MOST_CAPS || policy.allow.len() > MOST_PATTERNS {
        return Err(ApiError::invalid(format!(
            "a key may have {MOST_CAPS} caps and allow {MOST_PATTERNS} patterns"
        )));
    }
    if let Some(pattern) = policy.allow.iter().find(|pattern| !vendor.has_operation(pattern)) {
        let message = format!(
            "`{pattern}` matches no operation of {}; use its SDK's names, such as {}",
            vendor.name(),
            vendor.default_allow().join(", ")
        );
        return Err(ApiError::invalid(message));
    }
    for cap in &policy.caps {
        let Limit::Money(amount, currency) = &cap.limit else { continue };
        let unknown =
            || ApiError::invalid(format!("`{currency}` is not a currency; use a code such as usd"));
        let decimals = vendor.decimals(currency).ok_or_else(unknown)?;
        if amount.to_minor(decimals).is_none() {
            return Err(ApiError::invalid(format!(
                "{amount} is too large, or has more than the {decimals} decimals of {currency}"
            )));
        }
    }
    Ok(())
}
