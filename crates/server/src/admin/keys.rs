//! Scoped keys.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_core::{
    Credential, Holder, Key, KeyId, Lineage, Mode, Policy, Secret, Span, Time, Tx, TxResult,
};
use onceward_host::now;
use onceward_store::{KeyFilter, Lock, NewCaps, Recount, Session};
use serde_json::{Value, json};

use super::{
    Admin, account_named, actions, check_name,
    error::{ApiError, ApiResult, Created, Filter, Input, check_seen},
    key_named,
    paging::part_of,
    policy::check_key,
    recount::{self, Attempt},
};
use crate::{
    api::{KeyChange, KeyQuery, KeyStatus, KeyView, List, NewKey, PageQuery, Rotation, StopTarget},
    checks::{edited, starting_policy},
    key_secret,
    node::{Node, vendor_of},
};

const DEFAULT_GRACE: Span = Span::hours(1);

/// Keys that are at hand, or not stored yet. They stand in for the store's.
#[derive(Default)]
pub(super) struct Known {
    by_id: BTreeMap<KeyId, Arc<Key>>,
    by_name: BTreeMap<String, Arc<Key>>,
}

impl Known {
    pub(super) fn add(&mut self, key: Arc<Key>) {
        self.by_name.insert(key.name.clone(), key.clone());
        self.by_id.insert(key.id, key);
    }

    pub(super) fn named(&self, tx: &mut Session<'_>, name: &str) -> ApiResult<Arc<Key>> {
        let key = self.by_name.get(name).cloned().map_or_else(|| key_named(tx, name), Ok)?;
        Ok(self.by_id.get(&key.id).cloned().unwrap_or(key))
    }

    pub(super) fn lineage(&self, tx: &mut Session<'_>, key: Arc<Key>) -> TxResult<Lineage> {
        let mut ancestors = Vec::new();
        while let Some(parent) = ancestors.last().unwrap_or(&key).parent {
            ancestors.push(self.by_id.get(&parent).cloned().map_or_else(|| tx.key(parent), Ok)?);
        }
        Ok(Lineage { account: tx.account(key.account)?, key, ancestors })
    }
}

fn is_over(key: &Key) -> bool {
    key.revoked_at.is_some() || key.expires_at.is_some_and(|at| at <= now())
}

/// The key itself or the nearest ancestor that is revoked or has expired. Either ends the key.
fn ended(lineage: &Lineage) -> Option<&Arc<Key>> {
    lineage.keys().find(|key| is_over(key))
}

pub(super) fn has_ended(tx: &mut Session<'_>, key: &Key) -> TxResult<bool> {
    if key.parent.is_none() {
        return Ok(is_over(key));
    }
    Ok(ended(&Known::default().lineage(tx, Arc::new(key.clone()))?).is_some())
}

fn check_is_live(lineage: &Lineage) -> ApiResult<()> {
    let Some(end) = ended(lineage) else { return Ok(()) };
    let (name, how) = (&lineage.key.name, "is revoked or has expired");
    Err(ApiError::conflict(match end.id == lineage.key.id {
        true => format!("key `{name}` {how}; create a new one"),
        false => format!("key `{name}` ended with `{}`, which {how}; create a new one", end.name),
    }))
}

fn view(tx: &mut Session<'_>, key: &Key) -> TxResult<KeyView> {
    let old_secrets = tx.old_secrets((key.id, key.id), now())?;
    let lineage = Lineage::of(tx, key.id)?;
    view_of(tx, &lineage, old_secrets.into_iter().map(|(_, until)| until).collect())
}

fn view_of(tx: &mut Session<'_>, lineage: &Lineage, old_secrets: Vec<Time>) -> TxResult<KeyView> {
    let (account, none) = (&lineage.account, StopTarget::default);
    let keys = lineage.keys().filter(|key| key.stopped);
    let stopped_by: Vec<StopTarget> = keys
        .map(|key| StopTarget { key: Some(key.name.clone()), ..none() })
        .chain(
            account.stopped.then(|| StopTarget { account: Some(account.name.clone()), ..none() }),
        )
        .chain(tx.everything_is_stopped()?.then(|| StopTarget { all: true, ..none() }))
        .collect();
    let revoked_at = lineage.keys().filter_map(|key| key.revoked_at).min();
    let status = match (revoked_at, ended(lineage)) {
        (Some(_), _) => KeyStatus::Revoked,
        (None, Some(_)) => KeyStatus::Expired,
        (None, None) if stopped_by.is_empty() => KeyStatus::Active,
        (None, None) => KeyStatus::Stopped,
    };
    let Key { id, name, policy, created_at, expires_at, .. } = Key::clone(&lineage.key);
    Ok(KeyView {
        id,
        name,
        account: account.name.clone(),
        parent: lineage.ancestors.first().map(|parent| parent.name.clone()),
        parent_id: lineage.key.parent,
        status,
        policy: Policy { duplicates: lineage.duplicates().clone(), ..policy },
        created_at,
        expires_at,
        revoked_at,
        stopped_by,
        old_secrets_until: if ended(lineage).is_none() { old_secrets } else { Vec::new() },
        secret: None,
    })
}

/// All of a key that can change, for the record.
pub(super) fn on_record(key: &Key) -> Value {
    let mut fields = json!(key.policy);
    let more = [
        ("expires_at", json!(key.expires_at)),
        ("revoked_at", json!(key.revoked_at)),
        ("stopped", json!(key.stopped)),
    ];
    if let Some(fields) = fields.as_object_mut() {
        fields.extend(more.map(|(name, value)| (name.to_owned(), value)));
    }
    fields
}

/// What a new key is compared with, so that the record has all that it was given.
pub(super) fn blank(key: &Key) -> Key {
    Key { policy: Policy::default(), expires_at: None, ..key.clone() }
}

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(query): Filter<KeyQuery>,
) -> ApiResult<Json<List<KeyView>>> {
    let KeyQuery { search, stopped, observing, newest_first, cursor, limit } = query;
    let [is_stopped, is_observing, newest_first] =
        [stopped, observing, newest_first].map(|flag| flag == Some(true));
    let filter = KeyFilter { search, is_stopped, is_observing, newest_first };
    let load = move |tx: &mut Session<'_>| {
        part_of(PageQuery { cursor, limit }, |skip, most| views(tx, &filter, skip, most))
    };
    admin.node.look(load).await.map(Json)
}

/// Only an ancestor that is not among these keys takes a query of its own.
pub(super) fn views(
    tx: &mut Session<'_>,
    filter: &KeyFilter,
    skip: usize,
    most: usize,
) -> TxResult<Vec<KeyView>> {
    let keys = Vec::from_iter(tx.keys_like(filter, skip, most)?.into_iter().map(Arc::new));
    let (mut known, mut old_secrets) = (Known::default(), BTreeMap::<KeyId, Vec<Time>>::new());
    keys.iter().for_each(|key| known.add(key.clone()));
    if let (Some(first), Some(last)) = (known.by_id.keys().next(), known.by_id.keys().next_back()) {
        for (key, until) in tx.old_secrets((*first, *last), now())? {
            old_secrets.entry(key).or_default().push(until);
        }
    }
    let view = |key: Arc<Key>| {
        let (own, lineage) = (old_secrets.remove(&key.id), known.lineage(tx, key)?);
        view_of(tx, &lineage, own.unwrap_or_default())
    };
    keys.into_iter().map(view).collect()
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
    let add = move |tx: &mut Session<'_>| {
        let (key, secret) = created(tx, &Known::default(), &new)?;
        store_new(tx, &key, &secret)?;
        Ok((KeyView { secret: Some(secret), ..view(tx, &key)? }, key))
    };
    let (view, key) = admin.node.change(Lock::Registry, add).await?;
    actions::note_change(&on_record(&blank(&key)), &on_record(&key));
    Ok(Created(view))
}

pub(super) fn store_new(tx: &mut Session<'_>, key: &Key, secret: &Secret) -> TxResult<()> {
    tx.put_key(key)?;
    tx.add_credential(key.id, Credential::hash(secret.expose()), now())
}

/// Makes every check, and writes nothing.
pub(super) fn created(
    tx: &mut Session<'_>,
    known: &Known,
    new: &NewKey,
) -> ApiResult<(Arc<Key>, Secret)> {
    check_name(&new.name)?;
    let parent = new.parent.as_ref().map(|name| known.named(tx, name)).transpose();
    let parent = parent.map_err(|error| error.at("parent"))?;
    let account = match (&new.account, &parent) {
        (Some(name), _) => account_named(tx, name).map_err(|error| error.at("account"))?,
        (None, Some(parent)) => tx.account(parent.account)?,
        (None, None) => return Err(ApiError::invalid("a key needs an `account`, or a `parent`")),
    };
    if let Some(parent) = &parent {
        check_is_live(&known.lineage(tx, parent.clone())?).map_err(|error| error.at("parent"))?;
    }
    let mode = new.policy.duplicates.as_ref().map(|own| own.mode).unwrap_or_default();
    if new.policy.caps.is_none() && (mode == Mode::Enforce || parent.is_some()) {
        return Err(ApiError::invalid("`caps` is required; give `[]` for a key with no cap"));
    }
    let vendor = vendor_of(&account)?;
    let start = starting_policy(vendor, parent.as_ref().map(|own| &own.policy), mode)?;
    let key = Arc::new(Key {
        id: KeyId::new(now(), rand::random()),
        name: new.name.clone(),
        account: account.id,
        parent: parent.map(|parent| parent.id),
        policy: new.policy.clone().onto(start),
        created_at: now(),
        expires_at: new.expires_in.map(|span| now() + span),
        revoked_at: None,
        stopped: false,
    });
    check_key(&known.lineage(tx, key.clone())?, new.policy.duplicates.as_ref())?;
    let other = known.by_name.get(&key.name).cloned().or(tx.find_key(&key.name)?);
    if other.map(|other| has_ended(tx, &other)).transpose()? == Some(false) {
        let message = format!(
            "there is already a key `{}`; choose another name, or rotate that one",
            key.name
        );
        return Err(ApiError::conflict(message).at("name"));
    }
    Ok((key, key_secret::new(vendor, &account)))
}

pub(super) async fn change(
    State(admin): State<Admin>,
    Path(name): Path<String>,
    Input(change): Input<KeyChange>,
) -> ApiResult<Json<KeyView>> {
    let apply = move |tx: &mut Session<'_>, key: &mut Key| {
        let old = Lineage::of(tx, key.id)?;
        check_is_fresh(tx, &old, &change)?;
        *key = changed(old, &change)?;
        Ok(())
    };
    update(&admin.node, name, apply).await.map(Json)
}

pub(super) fn check_is_fresh(
    tx: &mut Session<'_>,
    old: &Lineage,
    change: &KeyChange,
) -> ApiResult<()> {
    check_is_live(old)?;
    let current = view_of(tx, old, Vec::new())?;
    check_seen(&format!("key `{}`", old.key.name), change.seen.as_ref(), &current)
}

pub(super) fn changed(old: Lineage, change: &KeyChange) -> ApiResult<Key> {
    let mut key = Key::clone(&old.key);
    key.expires_at = change.expires_in.map_or(key.expires_at, |span| span.map(|span| now() + span));
    key.policy = change.policy.clone().onto(key.policy);
    key.policy.allow = edited(key.policy.allow, &change.add_allow, &change.remove_allow)?;
    check_key(&Lineage { key: Arc::new(key.clone()), ..old }, change.policy.duplicates.as_ref())?;
    Ok(key)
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
    let until = now() + rotation.grace.unwrap_or(DEFAULT_GRACE);
    let add_secret = move |tx: &mut Session<'_>, key: &mut Key| {
        check_is_live(&Lineage::of(tx, key.id)?)?;
        Ok(tx.add_credential(key.id, hash, until)?)
    };
    let view = update(&admin.node, name, add_secret).await?;
    actions::note_change(&json!({}), &json!({"grace_ends_at": until}));
    Ok(Json(KeyView { secret: Some(secret), ..view }))
}

/// Under the account's lock, so that no call is admitted on the old key once this has returned.
pub(super) async fn update(
    node: &Node,
    name: String,
    change: impl Fn(&mut Session<'_>, &mut Key) -> ApiResult<()> + Send + Sync + 'static,
) -> ApiResult<KeyView> {
    let found = node.key_named(name).await?;
    actions::note_subject(&found.name);
    let Key { id, account, .. } = *found;
    let write = move |tx: &mut Session<'_>, recount: Option<&Recount>| {
        let old = tx.key(id)?;
        let mut key = (*old).clone();
        change(tx, &mut key)?;
        let new = NewCaps { account, holder: Holder::Key(id), caps: key.policy.caps.clone() };
        if !recount::make_ready(tx, &old.policy.caps, &new, recount)? {
            return Ok(Attempt::NeedsRecount(new));
        }
        tx.put_key(&key)?;
        Ok(Attempt::Done((view(tx, &key)?, old, key)))
    };
    let (view, old, new) = recount::change(node, account, write).await?;
    actions::note_change(&on_record(&old), &on_record(&new));
    Ok(view)
}
