//! Compares the list with a vendor's records. A busy month takes minutes to read, so the work
//! outlives the request that starts it, and the same query joins it.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use axum::{Json, extract::State};
use onceward_core::{
    Account, Answer, Blindness, Request, Span, Time,
    books::Payment,
    machine::Urgency,
    reconcile::{Discrepancy, Records, Sides, compare},
};
use onceward_host::now;
use onceward_store::{PaymentFilter, Session, Stretch};
use onceward_vendors::{Pending, Reader, StatementQuery};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::{
    Admin, account_named,
    error::{ApiError, ApiResult, Filter},
    events,
    paging::LARGEST_PAGE,
    period::{last_month, period},
    reports::await_whole_list,
};
use crate::{
    api::{OtherChange, ReconcileQuery, Reconciled, Reconciliation},
    node::{Node, lock, vendor_of},
    reads::AccountReader,
};

const ANSWERS_WITHIN: Duration = Duration::from_secs(5);
/// For a caller who was between two requests when it ended.
const RESULT_KEPT_FOR: Duration = Duration::from_secs(10);
const MOST_AT_ONCE: usize = 4;
/// How far beyond the period a listed payment is looked for, nearest first. A bank debit or an
/// authorisation can take weeks.
const MARGINS: [Span; 3] = [Span::ZERO, Span::days(1), Span::days(32)];

#[derive(Clone, Default)]
pub(super) struct Jobs(Arc<Mutex<HashMap<ReconcileQuery, Job>>>);

#[derive(Clone)]
struct Job {
    reads: Arc<AtomicU64>,
    result: watch::Receiver<Option<ApiResult<Reconciled>>>,
}

struct Counting<'a>(AccountReader<'a>, &'a AtomicU64);

impl Reader for Counting<'_> {
    fn read(&self, request: Request) -> Pending<'_, Option<Answer>> {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.read(request)
    }
}

pub(super) async fn show(
    State(admin): State<Admin>,
    Filter(query): Filter<ReconcileQuery>,
) -> ApiResult<Json<Reconciliation>> {
    let (since, until) = match period(query.month.as_deref(), query.since, query.until)? {
        (None, None) => last_month(now()),
        bounds => bounds,
    };
    let both = || ApiError::invalid("give `month`, or both `since` and `until`");
    let (since, until) = since.zip(until).ok_or_else(both)?;
    let connected_account = query.connected_account.clone();
    let is_an_id =
        |id: &String| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !connected_account.iter().all(is_an_id) {
        return Err(ApiError::invalid("`connected_account` is an id such as acct_1Nv0"));
    }
    let name = query.account.clone();
    let find = move |tx: &mut Session<'_>| match (&name, tx.accounts()?.as_slice()) {
        (Some(name), _) => account_named(tx, name),
        (None, [only]) => Ok(only.clone()),
        (None, _) => {
            Err(ApiError::invalid("say which `account`; `onceward accounts list` shows them"))
        }
    };
    let account = admin.node.look(find).await?;
    let asked = StatementQuery { period: since..until, connected_account };
    let mut job = admin.reconciling.join(&admin.node, &query, account.clone(), asked)?;
    _ = timeout(ANSWERS_WITHIN, job.result.wait_for(Option::is_some)).await;
    let result = job.result.borrow().clone();
    if result.is_some() {
        admin.reconciling.forget(&query, &job.reads);
    }
    let (account, reads) = (account.name.clone(), job.reads.load(Ordering::Relaxed));
    Ok(Json(Reconciliation { account, since, until, reads, result: result.transpose()? }))
}

impl Jobs {
    fn join(
        &self,
        node: &Arc<Node>,
        query: &ReconcileQuery,
        account: Arc<Account>,
        asked: StatementQuery,
    ) -> ApiResult<Job> {
        let mut all = lock(&self.0);
        if let Some(job) = all.get(query) {
            return Ok(job.clone());
        }
        if all.values().filter(|job| job.result.borrow().is_none()).count() >= MOST_AT_ONCE {
            let advice = "other periods are being reconciled; try again when they are done";
            return Err(ApiError::conflict(advice));
        }
        let (done, result) = watch::channel(None);
        let job = Job { reads: Arc::default(), result };
        all.insert(query.clone(), job.clone());
        let (jobs, own, query, reads) =
            (self.clone(), node.clone(), query.clone(), job.reads.clone());
        node.tasks.spawn(node.draining.clone().run_until_cancelled_owned(async move {
            _ = done.send(Some(reconcile(&own, &account, asked, &reads).await));
            sleep(RESULT_KEPT_FOR).await;
            jobs.forget(&query, &reads);
        }));
        Ok(job)
    }

    /// `reads` tells the job from a later one for the same query.
    fn forget(&self, query: &ReconcileQuery, reads: &Arc<AtomicU64>) {
        lock(&self.0).retain(|own, job| own != query || !Arc::ptr_eq(&job.reads, reads));
    }
}

async fn reconcile(
    node: &Arc<Node>,
    account: &Arc<Account>,
    asked: StatementQuery,
    reads: &AtomicU64,
) -> ApiResult<Reconciled> {
    let vendor = vendor_of(account)?;
    let from =
        Counting(AccountReader::new(node, vendor, account, Urgency::Background.into()), reads);
    // Payments that are made while it reads would be on one side only.
    let period = asked.period.start..asked.period.end.min(now());
    let statement = vendor.statement(&asked, &from).await?;
    let id = account.id;
    let synced = events::catch_up(node, id, None).await;
    let following = node.look(move |tx| Ok(tx.following(id)?)).await?;
    let followed_since = match following.trouble {
        Some(Blindness::Refused) => None,
        _ => {
            synced.map(|()| following.known_since.filter(|_| asked.connected_account.is_none()))?
        }
    };
    await_whole_list(node).await?;
    let mut records = statement.records;
    let mut listed = listed_in(node, account, period.clone()).await?;
    listed.extend(listed_elsewhere(node, account, &listed, &records).await?);
    listed.retain(|own| own.connected_account == asked.connected_account);
    let listed = Vec::from_iter(listed.into_iter().map(|own| {
        let trace = vendor.trace(&own.operation);
        (own, trace)
    }));
    let compared = |records: &Records| {
        compare(&Sides { period: period.clone(), listed: &listed, records, followed_since })
    };
    let mut comparison = compared(&records);
    for (near, far) in MARGINS.into_iter().zip(MARGINS.into_iter().skip(1)) {
        if comparison.differences.iter().all(|own| own.cause != Discrepancy::NotAtVendor) {
            break;
        }
        let Range { start, end } = asked.period;
        for period in [start - far..start - near, end + near..end + far] {
            let beside =
                vendor.statement(&StatementQuery { period, ..asked.clone() }, &from).await?;
            for (object, record) in beside.records {
                records.entry(object).or_insert(record);
            }
        }
        comparison = compared(&records);
    }
    let other = statement.other.into_iter();
    Ok(Reconciled {
        unexplained: comparison.unexplained(),
        comparison,
        other: other
            .map(|((category, _, direction), sum)| OtherChange { category, direction, sum })
            .collect(),
        has_whole_balance: statement.has_whole_balance,
    })
}

async fn listed_in(node: &Node, account: &Account, period: Range<Time>) -> ApiResult<Vec<Payment>> {
    let (since, until) = (Some(period.start), Some(period.end));
    let filter = PaymentFilter { account: Some(account.id), since, until, ..Default::default() };
    let (mut listed, mut past) = (Vec::new(), None);
    loop {
        let (filter, stretch) =
            (filter.clone(), Stretch { past, is_oldest_first: true, limit: LARGEST_PAGE });
        let rows = node.look_at_length(move |tx| Ok(tx.payments(&filter, stretch)?)).await?;
        let Some(last) = rows.last() else { return Ok(listed) };
        past = Some((last.item.at, last.cursor));
        listed.extend(rows.into_iter().map(|row| row.item));
    }
}

/// The payments of other periods that are for the vendor's records of this one.
async fn listed_elsewhere(
    node: &Node,
    account: &Account,
    listed: &[Payment],
    records: &Records,
) -> ApiResult<Vec<Payment>> {
    let known = BTreeSet::from_iter(listed.iter().filter_map(|own| own.object.as_ref()));
    let sought = Vec::from_iter(records.keys().filter(|own| !known.contains(own)).cloned());
    let (account, mut found) = (account.id, Vec::new());
    for objects in sought.chunks(LARGEST_PAGE).map(<[String]>::to_vec) {
        let load = move |tx: &mut Session<'_>| {
            let each = objects.iter().map(|object| Ok(tx.listed_as(account, object)?));
            each.collect::<ApiResult<Vec<_>>>()
        };
        found.extend(node.look_at_length(load).await?.into_iter().flatten());
    }
    Ok(found)
}
