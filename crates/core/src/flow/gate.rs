//! Who may call at all, and what.

use crate::{Account, Code, Credential, Key, Refusal, Time};

pub(super) fn unknown_key() -> Refusal {
    let message = "This is not a key of this Onceward server. Send a scoped key (vault_key_…) \
                   from `onceward keys create`, in place of the vendor's secret.";
    Refusal::new(Code::InvalidKey, message)
}

pub(super) fn check_key(key: &Key, credential: Credential, now: Time) -> Result<(), Refusal> {
    let name = &key.name;
    let passed = |deadline: Option<Time>| deadline.filter(|at| *at <= now);
    if let Some(at) = key.revoked_at {
        Err(Refusal::new(Code::KeyRevoked, format!("Key `{name}` was revoked at {at}.")))
    } else if let Some(at) = passed(key.expires_at) {
        Err(Refusal::new(Code::KeyExpired, format!("Key `{name}` expired at {at}.")))
    } else if let Some(at) = passed(credential.retires_at) {
        let message =
            format!("Key `{name}` was rotated, and this secret expired at {at}. Use the new one.");
        Err(Refusal::new(Code::KeyExpired, message))
    } else {
        Ok(())
    }
}

pub(super) fn check_stops(everything: bool, account: &Account, key: &Key) -> Result<(), Refusal> {
    let (what, flag) = if everything {
        ("All traffic".to_owned(), "--all".to_owned())
    } else if account.stopped {
        (format!("Account `{}`", account.name), format!("--account {}", account.name))
    } else if key.stopped {
        (format!("Key `{}`", key.name), format!("--key {}", key.id))
    } else {
        return Ok(());
    };
    let message = format!("{what} is stopped. An operator can run `onceward resume {flag}`.");
    Err(Refusal::new(Code::Stopped, message))
}

pub(super) fn check_operation(key: &Key, operation: Option<&str>) -> Result<(), Refusal> {
    match operation {
        Some(operation) if !key.policy.allows(operation) => Err(Refusal::new(
            Code::OperationNotAllowed,
            format!("Key `{}` may not call {operation}. Add that to its allow-list.", key.name),
        )),
        _ => Ok(()),
    }
}
