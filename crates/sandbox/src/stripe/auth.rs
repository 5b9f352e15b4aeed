//! Who is calling: every test secret is an account of its own.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::StatusCode;

use super::error::Error;
use crate::{exchange::Request, fields::Text};

/// `rk_test_of_NAME` is a key to the account of `sk_test_NAME` that may not read the account itself.
const RESTRICTED: &str = "rk_test_of_";
const ORGANISATION: &str = "sk_org_test_";
const SCOPED: &str = "rk_test_Onceward";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Caller {
    /// The secret's own account.
    pub(super) owner: Text,
    /// The account acted on: the one named by `Stripe-Account` or `Stripe-Context`, or else the owner.
    pub(super) account: Text,
}

pub(super) fn authenticate(request: &Request) -> Result<Caller, Error> {
    let refuse = |message| Error::invalid(message).status(StatusCode::UNAUTHORIZED);
    let secret = request.header("authorization").and_then(|header| secret(&header));
    let secret = secret.ok_or_else(|| {
        refuse(
            "You did not provide an API key. Send it as 'Authorization: Bearer sk_test_...'."
                .to_owned(),
        )
    })?;
    // Stripe does not know a scoped key, so a call that goes around the proxy must fail here too.
    if secret.starts_with(SCOPED) {
        return Err(refuse(format!(
            "Invalid API Key provided: {SCOPED}****. Send a scoped key to the proxy, and not to the sandbox."
        )));
    }
    if !["sk_test_", "rk_test_", ORGANISATION].iter().any(|start| secret.starts_with(start)) {
        let shown: String = secret.chars().take(8).collect();
        return Err(refuse(format!(
            "Invalid API Key provided: {shown}****. The sandbox takes any key that starts with sk_test_, rk_test_ or sk_org_test_."
        )));
    }
    let restricted_to = secret.strip_prefix(RESTRICTED).map(|name| format!("sk_test_{name}"));
    let hash = blake3::hash(restricted_to.as_ref().unwrap_or(&secret).as_bytes());
    let owner: Text = match secret.starts_with(ORGANISATION) {
        true => member(request)?,
        false => format!("acct_{:.16}", hash.to_hex().as_str()).into(),
    };
    let named = request.header("stripe-account").or_else(|| request.header("stripe-context"));
    // A context may be a path from the platform down, as in `acct_platform/acct_seller`.
    let account: Text = match named.as_deref().and_then(|path| path.rsplit('/').next()) {
        Some(account) if account.starts_with("acct_") => account.into(),
        Some(other) => {
            let message = format!("The provided key does not have access to account '{other}'.");
            return Err(Error::invalid(message)
                .status(StatusCode::FORBIDDEN)
                .code("account_invalid"));
        }
        None => owner.clone(),
    };
    if restricted_to.is_some() && request.path() == "/v1/account" {
        return Err(Error::invalid(format!(
            "The provided key 'rk_test_****' does not have the required permissions for this endpoint on account '{account}'. Having the 'rak_accounts_kyc_basic_read' permission would allow this request to continue."
        ))
        .status(StatusCode::FORBIDDEN));
    }
    Ok(Caller { owner, account })
}

/// The account that an organisation's call is for. Every account belongs to every organisation.
fn member(request: &Request) -> Result<Text, Error> {
    let context =
        request.header("stripe-context").filter(|_| request.header("stripe-version").is_some());
    let context = context.ok_or_else(|| {
        Error::invalid("An organization key needs the Stripe-Context and Stripe-Version headers.")
    })?;
    Ok(context.split('/').next().unwrap_or_default().into())
}

fn secret(header: &str) -> Option<String> {
    let (scheme, credential) = header.split_once(' ')?;
    let credential = credential.trim();
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(credential.to_owned());
    }
    if !scheme.eq_ignore_ascii_case("basic") {
        return None;
    }
    // Stripe also takes the bare key after `Basic`.
    let pair = STANDARD.decode(credential).unwrap_or_else(|_| credential.into());
    String::from_utf8_lossy(&pair).split(':').next().map(str::to_owned)
}
