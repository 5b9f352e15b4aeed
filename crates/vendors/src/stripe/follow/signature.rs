//! The `Stripe-Signature` header.

use onceward_core::{Invalid, Secret, Span, Time};
use ring::hmac;

/// As in Stripe's own libraries.
const TOLERANCE: Span = Span::minutes(5);

pub(super) fn check(
    secrets: &[Secret],
    header: &str,
    body: &[u8],
    now: Time,
) -> Result<(), Invalid> {
    let entries =
        |name: &'static str| header.split(',').filter_map(move |own| own.trim().strip_prefix(name));
    let stamp = entries("t=").next().unwrap_or_default();
    let tags = Vec::from_iter(entries("v1=").filter_map(|own| hex::decode(own).ok()).take(8));
    let signed = [stamp.as_bytes(), b".", body].concat();
    let has_signed = |secret: &Secret| {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.expose().as_bytes());
        tags.iter().any(|tag| hmac::verify(&key, &signed, tag).is_ok())
    };
    let at = Time::EPOCH + Span::seconds(stamp.parse::<u32>().unwrap_or(0).into());
    if !secrets.iter().any(has_signed) {
        Err(Invalid("no secret of this account made that signature; run `onceward accounts set-event-secrets`".into()))
    } else if now.since(at).max(at.since(now)) > TOLERANCE {
        Err(Invalid(
            "the signature is not of the last five minutes; check the proxy's clock".into(),
        ))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_secret_may_have_made_any_fresh_signature() {
        // From `printf '1700000000.{}' | openssl dgst -sha256 -hmac whsec_b`.
        let tag = "c5189ebadc3785f3f35cf54514c1960853eb90d63e53d893af772bcdc3781c6f";
        let secrets = ["whsec_a", "whsec_b"].map(Secret::new);
        let passes = |header: &str, body: &str, late: i64| {
            let now = Time::EPOCH + Span::seconds(1_700_000_000 + late);
            check(&secrets, &header.replace("SIGNED", tag), body.as_bytes(), now).is_ok()
        };
        assert!(passes("t=1700000000,v1=00,v1=SIGNED,v0=1", "{}", 300));
        assert!(!passes("t=1700000000,v1=SIGNED", "{}", 301));
        assert!(!passes("t=1700000000,v1=SIGNED", "{ }", 0));
        assert!(!passes("t=1700000001,v1=SIGNED", "{}", 0));
        assert!(!passes("t=1700000000,v0=SIGNED", "{}", 0));
        assert!(!passes("", "{}", 0));
    }
}
