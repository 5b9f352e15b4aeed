//! Scoped keys: what applications hold in place of a vendor's secret.

use serde::{Deserialize, Serialize};

use crate::{
    access::{Endpoint, Policy},
    values::{AccountId, Digest, KeyId, Time, named_enum},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    pub id: KeyId,
    pub name: String,
    pub account: AccountId,
    /// A child can do nothing that its parent cannot, and counts against its caps.
    pub parent: Option<KeyId>,
    pub policy: Policy,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub revoked_at: Option<Time>,
    pub stopped: bool,
}

named_enum!(
    /// What a key's rate limit and its breaker count.
    pub Counted {
        Calls = "calls",
        Refusals = "refusals",
        Duplicates = "duplicates",
    }
);

impl Key {
    /// When it was revoked or expires, whichever is first.
    pub fn ends_at(&self) -> Option<Time> {
        self.revoked_at.into_iter().chain(self.expires_at).min()
    }

    /// By its id, which needs no quoting and is never another key's.
    pub(crate) fn command_to_allow(&self, call: &Endpoint<'_>) -> String {
        format!("`onceward keys update {} --add-allow '{}'`", self.id, call.pattern())
    }

    pub fn counter(&self, what: Counted) -> Digest {
        Digest::of([what.as_str(), &self.id.to_string()])
    }
}

/// One secret of a key. Rotation adds another, so the key keeps its spend.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Credential {
    pub key: KeyId,
    /// The end of its grace period, once it has been rotated out.
    pub retires_at: Option<Time>,
}

impl Credential {
    /// What is stored in a secret's place. Secrets are long and random, so a quick hash will do.
    pub fn hash(secret: &str) -> Digest {
        Digest::of(["credential", secret])
    }
}
