//! What `onceward doctor` looks at: the store, the secrets' permissions, the clock and each credential.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use onceward_core::{Span, Tx, TxResult};
use onceward_host::{explain, now};
use onceward_server::{Probe, api::EventsView, probe_vendors};
use onceward_store::{CallFilter, Location, MasterKey, Page, Store, Unwell};
use onceward_vendors::Identification;
use serde::Serialize;

use crate::commands::events;

/// Recovery searches the vendor's events around the time of a lost payment, so a clock that is
/// further off could miss it.
const CLOCK_TOLERANCE: Span = Span::seconds(30);
/// Even an account with no payments is read more often than this.
const EVENTS_READ_WITHIN: Span = Span::hours(1);

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Grade {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
pub(crate) struct Finding {
    pub grade: Grade,
    pub subject: String,
    pub detail: String,
}

fn finding(grade: Grade, subject: impl Into<String>, detail: impl Into<String>) -> Finding {
    Finding { grade, subject: subject.into(), detail: detail.into() }
}

/// `secret_files` are those outside the data folder.
pub(crate) async fn examine(
    location: &Location,
    master: Option<MasterKey>,
    folder: &Path,
    secret_files: &[PathBuf],
) -> Vec<Finding> {
    let mut all = vec![permissions(folder, secret_files)];
    let opened = match Store::visit(location, master) {
        Ok(store) => of_store(location, &store).await.map(|found| (store, found)),
        Err(error) => Err(error),
    };
    match opened {
        Ok((store, found)) => {
            all.extend(found);
            match probe_vendors(store).await {
                Ok(probes) if probes.is_empty() => all.push(finding(
                    Grade::Warning,
                    "accounts",
                    "there is none; run `onceward accounts add`",
                )),
                Ok(probes) => all.extend(probes.iter().flat_map(of_account)),
                Err(error) => all.push(finding(Grade::Problem, "accounts", explain(&error))),
            }
        }
        Err(error) => all.push(finding(Grade::Problem, "store", error.to_string())),
    }
    all
}

fn permissions(folder: &Path, others: &[PathBuf]) -> Finding {
    let inside = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    // A mounted secret is often readable by its group, which holds the server alone.
    let files =
        inside.map(|path| (path, 0o077)).chain(others.iter().map(|path| (path.clone(), 0o007)));
    let is_open = |(path, forbidden): &(PathBuf, u32)| {
        fs::metadata(path)
            .is_ok_and(|own| own.is_file() && own.permissions().mode() & forbidden != 0)
    };
    let open: Vec<String> =
        files.filter(is_open).map(|(path, _)| path.display().to_string()).collect();
    if open.is_empty() {
        finding(Grade::Ok, "permissions", "no other user can read the store or the secrets")
    } else {
        finding(
            Grade::Problem,
            "permissions",
            format!("other users have access; run `chmod 600` on {}", open.join(", ")),
        )
    }
}

async fn of_store(location: &Location, store: &Store) -> TxResult<Vec<Finding>> {
    let problem = |problem| finding(Grade::Problem, "store", problem);
    let mut all: Vec<Finding> = location.check_up()?.into_iter().map(problem).collect();
    match store.check_for_room().await {
        Err(Unwell::WrongClock(by)) => all.push(clock_problem(by, "the database")),
        Err(why) => all.push(problem(why.to_string())),
        Ok(()) if matches!(location, Location::Postgres(_)) => {
            all.push(clock(Span::ZERO, "the database"));
        }
        Ok(()) => {}
    }
    let read = store.read(|tx| {
        let drifts = tx
            .account_ids()?
            .into_iter()
            .map(|account| Ok(tx.verify(account)?.len()))
            .sum::<TxResult<usize>>()?;
        Ok((
            drifts,
            tx.everything_is_stopped()?,
            tx.calls(&CallFilter::default(), Page { before: None, after: None, limit: 1 })?.pop(),
        ))
    });
    let (drifts, is_stopped, newest) = read.await?;
    if drifts > 0 {
        all.push(finding(
            Grade::Problem,
            "store",
            format!("{drifts} running totals differ from the ledger; run `onceward verify`"),
        ));
    } else if all.iter().all(|one| one.subject != "store") {
        all.push(finding(
            Grade::Ok,
            "store",
            "it opens with the master key, is sound, and its totals agree with the ledger",
        ));
    }
    if is_stopped {
        all.push(finding(
            Grade::Warning,
            "traffic",
            "all of it is stopped; `onceward resume` lifts that",
        ));
    }
    if let Some(call) = newest.filter(|call| call.item.at.since(now()) > CLOCK_TOLERANCE) {
        all.push(finding(
            Grade::Problem,
            "clock",
            format!("it is behind the newest call, of {}; set it by NTP", call.item.at),
        ));
    }
    Ok(all)
}

fn clock(difference: Span, other: &str) -> Finding {
    if difference <= CLOCK_TOLERANCE {
        finding(Grade::Ok, "clock", format!("it agrees with {other}"))
    } else {
        clock_problem(difference, other)
    }
}

fn clock_problem(difference: Span, other: &str) -> Finding {
    let detail = format!("it is {} away from {other}; set it by NTP", difference.roughly());
    finding(Grade::Problem, "clock", detail)
}

fn of_account(probe: &Probe) -> impl Iterator<Item = Finding> {
    let Probe { account, base_url, stored_vendor_id, .. } = probe;
    let (grade, detail) = match &probe.identification {
        Identification::Known(identity)
            if stored_vendor_id.as_ref().is_some_and(|stored| stored != identity) =>
        {
            (
                Grade::Problem,
                format!(
                    "its secret is now for {identity}, another account than its history; check {base_url}"
                ),
            )
        }
        Identification::Known(identity) => (Grade::Ok, format!("its secret works, for {identity}")),
        Identification::Withheld => {
            (Grade::Ok, "its secret is accepted, and may not read whose it is".to_owned())
        }
        Identification::Rejected => (
            Grade::Problem,
            format!("{base_url} rejects its secret; run `onceward accounts set-secret`"),
        ),
        Identification::Unreachable => (
            Grade::Problem,
            format!("{base_url} did not answer; check the network and the certificates"),
        ),
    };
    [finding(grade, format!("account {account}"), detail)]
        .into_iter()
        .chain(probe.clock_difference.map(|by| clock(by, base_url)))
        .chain(probe.events.as_ref().map(|events| of_events(account, events)))
}

fn of_events(account: &str, events: &EventsView) -> Finding {
    let (summary, reads) = (events::summary(events), events.reads);
    let is_behind = events.read_until.is_none_or(|until| now().since(until) > EVENTS_READ_WITHIN);
    let (grade, detail) = match &events.problem {
        Some(problem) => (Grade::Warning, problem.clone()),
        None if is_behind => (Grade::Warning, format!("{summary}; a running server reads them")),
        None => (Grade::Ok, summary),
    };
    finding(grade, format!("events of {account}"), format!("{detail}. Reads so far: {reads}"))
}
