//! Organisation keys. One reaches many accounts, so each call has to name the one that it is for.

use onceward_core::{Answer, Headers, Invalid, Secret};

use super::{API_VERSION, objects::json};

/// The setting that holds the id of an account whose secret is an organisation's.
pub const CONTEXT_SETTING: &str = "stripe_context";

pub fn is_organisation_key(secret: &Secret) -> bool {
    secret.expose().starts_with("sk_org_")
}

/// An organisation key needs a context, and no other key takes one.
pub fn check_context(secret: &Secret, context: Option<&str>) -> Result<(), Invalid> {
    let is_id = |text: &str| {
        let rest = text.strip_prefix("acct_").unwrap_or_default();
        !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    let problem = match (is_organisation_key(secret), context) {
        (true, None) => {
            "an organisation key reaches many accounts; name one with --stripe-context acct_…"
        }
        (false, Some(_)) => "--stripe-context is for an organisation key (sk_org_…); leave it out",
        (true, Some(context)) if !is_id(context) => {
            "--stripe-context is the id of one account of the organisation, as acct_1A2b3C"
        }
        (true, Some(_)) | (false, None) => return Ok(()),
    };
    Err(Invalid(problem.into()))
}

/// Whether a failed read of the account shows more than that the key may not read it.
pub(super) fn lacks_account(answer: &Answer) -> bool {
    answer.status != 403
        || json(answer).pointer("/error/code").is_some_and(|code| code == "account_invalid")
}

/// Whatever the caller named is taken to lie under the account `own`, so a scoped key cannot reach
/// the organisation's other accounts.
pub(super) fn address(headers: &mut Headers, own: &str) {
    let given = |name| headers.get(name).filter(|value| !value.is_empty() && *value != own);
    let context = match given("stripe-account").or(given("stripe-context")) {
        None => own.to_owned(),
        Some(path) if path.split('/').next() == Some(own) => path.to_owned(),
        Some(path) => format!("{own}/{path}"),
    };
    headers.remove("stripe-account");
    headers.set("stripe-context", context);
    // An organisation has no default version.
    if headers.get("stripe-version").is_none() {
        headers.set("stripe-version", API_VERSION);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_call_stays_under_the_registered_account() {
        for (name, value, sent) in [
            ("accept", "*/*", "acct_A"),
            ("stripe-account", "acct_A", "acct_A"),
            ("stripe-account", "acct_X", "acct_A/acct_X"),
            ("stripe-context", "", "acct_A"),
            ("stripe-context", "acct_A/acct_X", "acct_A/acct_X"),
            ("stripe-context", "acct_AB", "acct_A/acct_AB"),
            ("stripe-context", "acct_B/acct_X", "acct_A/acct_B/acct_X"),
        ] {
            let mut headers = Headers::from_iter([(name.to_owned(), value.to_owned())]);
            address(&mut headers, "acct_A");
            let found = ["stripe-context", "stripe-account"].map(|name| headers.get(name));
            assert_eq!(found, [Some(sent), None], "{name}: {value}");
        }
    }
}
