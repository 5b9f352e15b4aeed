//! Many changes to keys and accounts, made in one transaction.

use std::{collections::BTreeSet, sync::Arc};

use axum::{Json, extract::State};
use onceward_core::{Account, Cap, Holder, Key, Lineage, Secret, Tx};
use onceward_store::{NewCaps, Recount, Session};
use serde_json::{Value, json};

use super::{
    Admin, account_named, accounts, actions,
    error::{ApiError, ApiResult, Input},
    keys::{self, Known, on_record},
};
use crate::api::{Applied, Plan, Step};

/// A step that has passed its checks.
enum Write {
    NewKey(Arc<Key>, Secret),
    Key { old: Arc<Key>, new: Arc<Key> },
    Account { old: Arc<Account>, new: Box<Account> },
}

pub(super) async fn apply(
    State(Admin { node, .. }): State<Admin>,
    Input(plan): Input<Plan>,
) -> ApiResult<Json<Applied>> {
    let (plan, mut recounts) = (Arc::new(plan), Arc::new(Vec::new()));
    let writes = loop {
        let accounts = node.store.read(|tx| tx.account_ids()).await?;
        let (plan, counted) = (plan.clone(), recounts.clone());
        let work = move |tx: &mut Session<'_>| ApiError::split(attempt(tx, &plan, &counted));
        let wanted = match node.store.write_across(&accounts, work).await?? {
            Ok(writes) => break writes,
            Err(wanted) => wanted,
        };
        let count = move |tx: &mut Session<'_>| {
            wanted.iter().map(|new| tx.plan_recount(new.clone())).collect()
        };
        recounts = Arc::new(node.store.read_at_length(count).await?);
    };
    let mut applied = Applied::default();
    for write in writes {
        let (name, [old, new]) = write.for_the_record();
        actions::note_change(&json!({&name: old}), &json!({&name: new}));
        if let Write::NewKey(key, secret) = write {
            applied.secrets.insert(key.name.clone(), secret);
        }
    }
    Ok(Json(applied))
}

/// Writes all, or else nothing and returns the caps whose totals have to be counted first.
fn attempt(
    tx: &mut Session<'_>,
    plan: &Plan,
    recounts: &[Recount],
) -> ApiResult<Result<Vec<Write>, Vec<NewCaps>>> {
    let (mut known, mut holders, mut writes) = (Known::default(), BTreeSet::new(), Vec::new());
    for step in &plan.steps {
        let name = match step {
            Step::CreateKey(new) => &new.name,
            Step::ChangeKey { key: name, .. } | Step::ChangeAccount { account: name, .. } => name,
        };
        let about = format!("nothing was changed, because of `{name}`");
        let write = checked(tx, &mut known, step).map_err(|error| error.within(&about))?;
        if !holders.insert(write.caps().0.holder) {
            return Err(ApiError::invalid("it has two steps; make them one").within(&about));
        }
        writes.push(write);
    }
    let changed =
        writes.iter().map(Write::caps).filter(|(new, old)| !Cap::measure_alike(old, &new.caps));
    let wanted: Vec<NewCaps> = changed.map(|(new, _)| new).collect();
    let ready = wanted.iter().map(|new| recounts.iter().find(|own| own.is_for(new)));
    let Some(ready) = ready.collect::<Option<Vec<_>>>() else { return Ok(Err(wanted)) };
    ready.into_iter().try_for_each(|recount| tx.apply_recount(recount))?;
    for write in &writes {
        match write {
            Write::NewKey(key, secret) => keys::store_new(tx, key, secret),
            Write::Key { new, .. } => tx.put_key(new),
            Write::Account { new, .. } => tx.put_account(new),
        }?;
    }
    Ok(Ok(writes))
}

fn checked(tx: &mut Session<'_>, known: &mut Known, step: &Step) -> ApiResult<Write> {
    Ok(match step {
        Step::CreateKey(new) => {
            let (key, secret) = keys::created(tx, known, new)?;
            known.add(key.clone());
            Write::NewKey(key, secret)
        }
        Step::ChangeKey { key, change } => {
            let old = known.named(tx, key)?;
            // Its sender saw the stored ancestors, and not what earlier steps make of them.
            let stored: Lineage = Known::default().lineage(tx, old.clone())?;
            keys::check_is_fresh(tx, &stored, change)?;
            let new = Arc::new(keys::changed(known.lineage(tx, old.clone())?, change)?);
            known.add(new.clone());
            Write::Key { old, new }
        }
        Step::ChangeAccount { account, change } => {
            let old = account_named(tx, account)?;
            Write::Account { new: Box::new(accounts::changed(Account::clone(&old), change)?), old }
        }
    })
}

impl Write {
    /// With those that its holder's totals go by now. A new key has spent nothing to count.
    fn caps(&self) -> (NewCaps, &[Cap]) {
        let (account, holder, new, old) = match self {
            Self::NewKey(key, _) => {
                (key.account, Holder::Key(key.id), &key.policy.caps, &key.policy.caps)
            }
            Self::Key { old, new } => {
                (new.account, Holder::Key(new.id), &new.policy.caps, &old.policy.caps)
            }
            Self::Account { old, new } => (new.id, Holder::Account(new.id), &new.caps, &old.caps),
        };
        (NewCaps { account, holder, caps: new.clone() }, old)
    }

    fn for_the_record(&self) -> (String, [Value; 2]) {
        match self {
            Self::NewKey(key, _) => {
                (format!("new key {}", key.name), [&keys::blank(key), key].map(on_record))
            }
            Self::Key { old, new } => (format!("key {}", new.name), [&**old, new].map(on_record)),
            Self::Account { old, new } => {
                (format!("account {}", new.name), [&**old, new].map(accounts::on_record))
            }
        }
    }
}
