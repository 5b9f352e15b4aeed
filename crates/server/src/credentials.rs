//! Remembers whose each credential is, so that a call can be described, or turned away, before
//! any transaction. Nothing here admits a call: admission reads the key and the account afresh.

use std::sync::Arc;

use onceward_core::{Digest, Lineage, Refusal, Span, Time, Tx, TxResult, machine};
use onceward_host::now;
use onceward_store::Store;
use quick_cache::sync::Cache;

const MOST_REMEMBERED: usize = 10_000;
/// No command revives a key that has ended, and a new secret is shown only once it is stored. So
/// only a restore or a corrected clock can outdate a refusal, and then for no longer than this.
const REFUSAL_STANDS_FOR: Span = Span::seconds(1);
/// Admission has an outdated key forgotten at once. This ends the use of a vendor's secret that was
/// replaced and still works, which nothing else would notice.
const KEY_STANDS_FOR: Span = Span::minutes(1);

/// Who presents a credential.
#[derive(Clone)]
pub(crate) enum Bearer {
    Unknown,
    /// The key or an ancestor is revoked or has expired, or this secret was rotated out.
    Ended(Arc<Lineage>, Refusal),
    /// As last read. It may have been changed or revoked since.
    Live(Arc<Lineage>),
}

impl Bearer {
    pub(crate) fn lineage(&self) -> Option<&Arc<Lineage>> {
        match self {
            Self::Unknown => None,
            Self::Ended(lineage, _) | Self::Live(lineage) => Some(lineage),
        }
    }

    pub(crate) fn live(self) -> Result<Arc<Lineage>, Refusal> {
        match self {
            Self::Unknown => Err(machine::unknown_key()),
            Self::Ended(_, refusal) => Err(refusal),
            Self::Live(lineage) => Ok(lineage),
        }
    }
}

/// What the store said of a credential.
#[derive(Clone)]
struct Remembered {
    /// With the end of the credential's grace period.
    found: Option<(Arc<Lineage>, Option<Time>)>,
    read_at: Time,
}

impl Remembered {
    fn at(&self, time: Time) -> Bearer {
        let Some((lineage, retires_at)) = &self.found else { return Bearer::Unknown };
        match machine::check_keys(lineage, *retires_at, time) {
            Ok(()) => Bearer::Live(lineage.clone()),
            Err(refusal) => Bearer::Ended(lineage.clone(), refusal),
        }
    }

    /// Absent if the store has to be asked again.
    fn still(&self, now: Time) -> Option<Bearer> {
        let is_within = |span| (self.read_at..self.read_at + span).contains(&now);
        match self.at(now) {
            live @ Bearer::Live(_) => is_within(KEY_STANDS_FOR).then_some(live),
            // A key that was live when it was read may have been given longer since.
            _ if matches!(self.at(self.read_at), Bearer::Live(_)) => None,
            refused => is_within(REFUSAL_STANDS_FOR).then_some(refused),
        }
    }
}

/// The cache keeps what is used again, so a flood of made-up keys does not push out real ones.
pub(crate) struct Credentials(Cache<Digest, Remembered>);

impl Default for Credentials {
    fn default() -> Self {
        Self(Cache::new(MOST_REMEMBERED))
    }
}

impl Credentials {
    pub(crate) async fn bearer(&self, store: &Store, credential: Digest) -> TxResult<Bearer> {
        if let Some(bearer) = self.0.get(&credential).and_then(|known| known.still(now())) {
            return Ok(bearer);
        }
        let read_at = now();
        let find = store.read(move |tx| {
            let Some(found) = tx.credential(credential)? else { return Ok(None) };
            Ok(Some((Arc::new(Lineage::of(tx, found.key)?), found.retires_at)))
        });
        let remembered = Remembered { found: find.await?, read_at };
        let bearer = remembered.at(read_at);
        self.0.insert(credential, remembered);
        Ok(bearer)
    }

    pub(crate) fn forget(&self, credential: Digest) {
        self.0.remove(&credential);
    }

    /// A remembered refusal stays, so that a flood under an ended key does not reach the store.
    pub(crate) fn forget_if_live(&self, credential: Digest) {
        self.0.remove_if(&credential, |known| matches!(known.at(known.read_at), Bearer::Live(_)));
    }
}

#[cfg(test)]
mod tests {
    use onceward_core::{Account, AccountId, Code, Key, KeyId, Policy, Secret};

    use super::*;

    fn second(count: i64) -> Time {
        Time::EPOCH + Span::seconds(count)
    }

    fn lineage(expires_at: Option<Time>) -> Arc<Lineage> {
        let account = Account {
            id: AccountId(1),
            name: "shop".into(),
            vendor: "stripe".into(),
            base_url: String::new(),
            secret: Secret::new(""),
            settings: Default::default(),
            caps: Vec::new(),
            vendor_id: None,
            vendor_idempotency: true,
            salt: Digest::of(["salt"]),
            stopped: false,
            is_followed: false,
            event_secrets: Vec::new(),
            created_at: second(0),
        };
        let key = Key {
            id: KeyId(2),
            name: "billing".into(),
            account: account.id,
            parent: None,
            policy: Policy::default(),
            created_at: second(0),
            expires_at,
            revoked_at: None,
            stopped: false,
        };
        Arc::new(Lineage { key: key.into(), ancestors: Vec::new(), account: account.into() })
    }

    #[test]
    fn only_a_refusal_that_the_store_has_just_confirmed_is_given_from_memory() {
        let (live, ask_again) = (Some(Ok(())), None);
        let (expired, unknown) = (Some(Err(Code::KeyExpired)), Some(Err(Code::InvalidKey)));
        let expiring = Some((lineage(Some(second(10))), None));
        let retiring = Some((lineage(None), Some(second(10))));
        for (found, read_at, now, expected) in [
            (&expiring, 5, 9, live),
            (&expiring, 5, 10, ask_again),
            (&expiring, 10, 10, expired),
            (&expiring, 10, 11, ask_again),
            (&expiring, 10, 9, ask_again),
            (&expiring, -60, 0, ask_again),
            (&retiring, 5, 10, ask_again),
            (&retiring, 10, 10, expired),
            (&None, 10, 10, unknown),
            (&None, 10, 11, ask_again),
            (&None, 10, 9, ask_again),
        ] {
            let remembered = Remembered { found: found.clone(), read_at: second(read_at) };
            let bearer = remembered.still(second(now));
            let said = bearer.map(|bearer| bearer.live().map(drop).map_err(|why| why.code));
            assert_eq!(said, expected, "read at {read_at}, asked at {now}");
        }
    }
}
