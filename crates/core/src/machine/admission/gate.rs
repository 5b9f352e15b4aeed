//! Who may call at all, what, about whom and how often.

use crate::{
    access::{Account, Cap, Counted, Endpoint, Key, Party, Rate},
    calls::{Call, Code, Description, Refusal},
    records::{Alert, Concern, ReviewKind},
    storage::{Lineage, Tx, TxResult},
    values::Time,
};

/// What a breaker counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trouble {
    Refusal,
    /// A hold, or a replay that the application did not declare.
    Duplicate,
}

pub fn unknown_key() -> Refusal {
    let message = "This is not a key of this Onceward server. Send a scoped key \
                   from `onceward keys create`, in place of the vendor's secret.";
    Refusal::new(Code::InvalidKey, message)
}

/// `retires_at` is the end of the grace period of the secret that was sent.
pub fn check_keys(lineage: &Lineage, retires_at: Option<Time>, now: Time) -> Result<(), Refusal> {
    let passed = |deadline: Option<Time>| deadline.filter(|at| *at <= now);
    for Key { name, revoked_at, expires_at, .. } in lineage.keys().map(|key| &**key) {
        if let Some(at) = revoked_at {
            return Err(Refusal::new(
                Code::KeyRevoked,
                format!("Key `{name}` was revoked at {at}."),
            ));
        } else if let Some(at) = passed(*expires_at) {
            return Err(Refusal::new(Code::KeyExpired, format!("Key `{name}` expired at {at}.")));
        }
    }
    passed(retires_at).map_or(Ok(()), |at| {
        let message = format!(
            "Key `{}` was rotated, and this secret expired at {at}. Use the new one.",
            lineage.key.name
        );
        Err(Refusal::new(Code::KeyExpired, message))
    })
}

pub(super) fn check_stops(everything: bool, lineage: &Lineage) -> Result<(), Refusal> {
    check_account_stops(everything, &lineage.account)?;
    let key = lineage.keys().find(|key| key.stopped);
    key.map_or(Ok(()), |key| stopped(&format!("Key `{}`", key.name), &format!("--key {}", key.id)))
}

pub(crate) fn check_account_stops(everything: bool, account: &Account) -> Result<(), Refusal> {
    if everything {
        stopped("All traffic", "--all")
    } else if account.stopped {
        stopped(&format!("Account `{}`", account.name), &format!("--account {}", account.id))
    } else {
        Ok(())
    }
}

fn stopped(what: &str, flag: &str) -> Result<(), Refusal> {
    let message = format!("{what} is stopped. An operator can run `onceward resume {flag}`.");
    Err(Refusal::new(Code::Stopped, message))
}

pub(super) fn check_operation(lineage: &Lineage, description: &Description) -> Result<(), Refusal> {
    let call = description.endpoint();
    let message = match lineage.keys().find(|key| !key.policy.allows(&call)) {
        _ if description.is_unread() => None,
        Some(key) => Some(format!(
            "Key `{}` may not call {}{}. To add it to the allow-list, run {}.",
            key.name,
            call.pattern(),
            if call.operation.is_none() { ", which Onceward does not know" } else { "" },
            key.command_to_allow(&call)
        )),
        None if call.operation.is_none() => unknown_write(lineage, &call),
        None => description.sensitive.as_ref().and_then(|why| {
            let command = lineage.keys().find(|key| !key.policy.entrusts(&call))?.command_to_allow(&call);
            Some(format!(
                "This call {why}, so no wildcard allows it, short of `*`. Name it exactly: {command}."
            ))
        }),
    };
    message.map_or(Ok(()), |message| Err(Refusal::new(Code::OperationNotAllowed, message)))
}

/// Why it may not pass, where it could move money that a limit has to see.
fn unknown_write(lineage: &Lineage, call: &Endpoint<'_>) -> Option<String> {
    let cure = match call.method {
        "GET" => None,
        _ if lineage.asks_approval() => Some("use a key with no approval threshold".to_owned()),
        _ => lineage.how_to_name(call).filter(|_| lineage.caps().any(Cap::is_strict)),
    };
    Some(format!(
        "Onceward does not know this endpoint, so it cannot tell whether it moves money. To let it \
         pass uncounted, {}.",
        cure?
    ))
}

/// An application may swallow the error, so a person hears of the first of each kind.
pub(super) fn alert_of(key: &Key, call: &Call, refusal: &Refusal, now: Time) -> Option<Alert> {
    let what = match refusal.code {
        Code::OperationNotAllowed => call.description.endpoint().pattern().to_string(),
        Code::CurrencyNotAllowed => {
            let (_, currency) = refusal.details.iter().find(|(name, _)| *name == "currency")?;
            format!("a payment in {}", currency.to_ascii_uppercase())
        }
        _ => return None,
    };
    Some(Alert::about_refusal(key, &what, refusal, now))
}

/// The message does not name the party, who may have been read from an object that is out of scope.
pub(super) fn check_scope(lineage: &Lineage, description: &Description) -> Result<(), Refusal> {
    let addressed = Party::of_history(&description.history);
    for party in description.parties.iter().chain([&addressed]) {
        if let Some(key) = lineage.keys().find(|key| !key.policy.scope.allows(party)) {
            let (name, kind) = (&key.name, party.kind());
            let message = match party {
                Party::Unbounded(_) => format!(
                    "Key `{name}` is limited by {kind}, and this call is not tied to one. Name or filter by one."
                ),
                _ => format!("This call's {kind} is outside the scope of key `{name}`."),
            };
            return Err(Refusal::new(Code::OutOfScope, message));
        }
    }
    Ok(())
}

/// Counts the call against each limit.
pub(super) fn check_rate(
    tx: &mut dyn Tx,
    lineage: &Lineage,
    now: Time,
) -> TxResult<Result<(), Refusal>> {
    for key in lineage.keys() {
        if let Some(rate) = key.policy.rate_limit
            && count(tx, key, Counted::Calls, rate, now)? > u64::from(rate.count)
        {
            let again = rate.window_start(now) + rate.per;
            let message =
                format!("Key `{}` may make {rate}. Nothing was sent. Retry at {again}.", key.name);
            return Ok(Err(Refusal::new(Code::RateLimited, message)));
        }
    }
    Ok(Ok(()))
}

/// Stops each key whose breaker this trouble takes past its rate.
pub(super) fn note_trouble(
    tx: &mut dyn Tx,
    lineage: &Lineage,
    trouble: Trouble,
    now: Time,
) -> TxResult<()> {
    for key in lineage.keys() {
        let Some(breaker) = key.policy.breaker else { continue };
        let (what, most) = match trouble {
            Trouble::Refusal => (Counted::Refusals, breaker.refusals),
            Trouble::Duplicate => (Counted::Duplicates, breaker.duplicates),
        };
        let Some(rate) = most.map(|count| Rate { count, per: breaker.per }) else { continue };
        // A key that is resumed within the window has its whole allowance again.
        if count(tx, key, what, rate, now)? % (u64::from(rate.count) + 1) == 0 {
            tx.put_key(&Key { stopped: true, ..(**key).clone() })?;
            let reason = format!(
                "the breaker stopped key `{}`: more than {} {what} in {}",
                key.name, rate.count, rate.per
            );
            Concern::new(ReviewKind::Breaker, key.id.into(), key, &reason, now).raise(tx)?;
        }
    }
    Ok(())
}

fn count(tx: &mut dyn Tx, key: &Key, what: Counted, rate: Rate, now: Time) -> TxResult<u64> {
    tx.count(key.counter(what), rate.window_start(now))
}
