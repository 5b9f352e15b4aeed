//! Fills a store with past payments, through the real admission and settlement.

use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use onceward_core::{
    Account, Answer, Call, CallId, Caller, Completion, Headers, KeyId, Lineage, NodeId, Request,
    Span, StoreError, Time, TxResult,
    machine::{self, Outcome, Progress, Step},
};
use onceward_host::now;
use onceward_store::{Folder, Lock, Pruned, Session, Store};
use onceward_vendors::{Context as Asked, Offline};

use crate::{
    load::{FORM, PATH, REGULAR, form, new_customer, new_key},
    node::{Home, KEY},
    vendor::{Vendor, new_id},
};

const OF_THE_REGULAR: u64 = 100_000;
const CLAIMS_AT_ONCE: u64 = 100_000;
const RETENTION: Span = Span::days(400);
/// The others lie over a year. The regular's are all recent enough to bear on a new payment.
const HISTORY: Span = Span::days(365);
const REGULARS_HISTORY: Span = Span::hours(19);

fn open(home: &Home) -> Result<Store> {
    Ok(Store::open_for_bulk(&Folder::new(&home.folder))?)
}

/// A store that is kept from an earlier run has that run's port for its vendor.
pub(crate) async fn point_at(home: &Home, vendor: &Vendor) -> Result<()> {
    let base_url = format!("http://{}", vendor.address);
    let change = move |tx: &mut Session<'_>| {
        tx.accounts()?.iter().try_for_each(|old| {
            tx.put_account(&Account { base_url: base_url.clone(), ..(**old).clone() })
        })
    };
    Ok(open(home)?.write(Lock::Registry, change).await.map_err(StoreError::from)?)
}

pub(crate) async fn fill(home: &Home, payments: u64) -> Result<()> {
    let (store, end) = (open(home)?, now());
    let key = store.read(|tx| tx.find_key(KEY)).await?.context("the store has no key")?;
    let (key, account) = (key.id, key.account);
    let (node, others) = (store.node(), payments.saturating_sub(OF_THE_REGULAR));
    let moment = move |number: u64| {
        let (start, length, share) = match number.checked_sub(others) {
            None => (end - HISTORY, HISTORY.0 - REGULARS_HISTORY.0, (number, others)),
            Some(own) => (end - REGULARS_HISTORY, REGULARS_HISTORY.0, (own, OF_THE_REGULAR)),
        };
        start + Span((length.unsigned_abs() * share.0 / share.1).cast_signed())
    };
    for first in (0..payments).step_by(usize::try_from(CLAIMS_AT_ONCE)?) {
        let some = move |tx: &mut Session<'_>| {
            (first..payments.min(first + CLAIMS_AT_ONCE)).try_for_each(|number| {
                let customer = if number < others { new_customer() } else { REGULAR.to_owned() };
                pay(tx, node, key, form(&customer, number + 1), moment(number), end)
            })?;
            // As a server would have done over that year.
            while let Some(round) = tx.plan_round(end)? {
                tx.apply_round(&round)?;
            }
            while let Some(sheaf) = tx.plan_sheaf()? {
                tx.apply_sheaf(&sheaf)?;
            }
            while let Some(sheet) = tx.sheet_to_page()? {
                tx.page_tallies(sheet)?;
            }
            while tx.prune_account(account, RETENTION, end)? == Pruned::MoreToDo {}
            while tx.prune_shared(RETENTION, end)? == Pruned::MoreToDo {}
            while tx.age_tags(moment(payments.min(first + CLAIMS_AT_ONCE)))? == Pruned::MoreToDo {}
            Ok(())
        };
        store.write(Lock::Nothing, some).await.map_err(StoreError::from)?;
        eprint!("\rfilling the large store: {first} of {payments}");
    }
    eprintln!();
    Ok(())
}

/// With a short answer, since a real store has pruned all but its last month's.
fn pay(
    tx: &mut Session<'_>,
    node: NodeId,
    key: KeyId,
    form: String,
    at: Time,
    end: Time,
) -> TxResult<()> {
    let (lineage, vendor) = (Lineage::of(tx, key)?, onceward_vendors::DEFAULT);
    let mut request = Request { body: form.into(), ..Request::new("POST", PATH) };
    request.headers.set("content-type", FORM);
    let is_recent = end.since(at) < machine::UUID_KEY_LIFETIME;
    if is_recent {
        request.headers.set("idempotency-key", new_key());
    }
    let (account, needs): (&Arc<Account>, _) = (&lineage.account, lineage.needs());
    let described = vendor.describe(request, &Asked::new(account, needs, &Offline)).now_or_never();
    let description =
        described.ok_or_else(|| StoreError::Lasting("a past payment had to wait".into()))?;
    let call = Call {
        id: CallId::new(at, rand::random()),
        node,
        arrived_at: at,
        caller: Caller::Operator(key),
        declared_intent: None,
        run_id: None,
        description,
        described_for: needs,
    };
    let Step::Send(ticket) = machine::admit(tx, &call, &Progress::default(), at)? else {
        return Err(StoreError::Lasting("a past payment was not admitted".into()));
    };
    let id = new_id();
    let body = format!(r#"{{"id":"{id}","object":"payment_intent","status":"succeeded"}}"#).into();
    let mut outcome =
        vendor.outcome(&ticket, &Answer { status: 200, headers: Headers::default(), body });
    if let Outcome::Succeeded(success) = &mut outcome {
        success.answer.take_if(|_| !is_recent);
    }
    machine::settle(
        tx,
        &ticket,
        &outcome,
        &Completion { status: Some(200), object: Some(id), ..Completion::default() },
        at,
    )?;
    machine::deliver(tx, ticket.claim.id, Some(at), at)
}
