//! A vendor account, and the secret that only the proxy holds.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString, zeroize::Zeroizing};
use serde::{Deserialize, Serialize, Serializer};

use crate::{
    access::Cap,
    values::{AccountId, Digest, Time},
};

/// Stored encrypted as a whole.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    pub id: AccountId,
    pub name: String,
    pub vendor: String,
    pub base_url: String,
    pub secret: Secret,
    /// What else the vendor needs to know whose call it is, such as `account_sid`.
    pub settings: BTreeMap<String, String>,
    /// For all of its keys together.
    pub caps: Vec<Cap>,
    /// The vendor's own name for the account, where the secret may read it.
    #[serde(rename = "identity")]
    pub vendor_id: Option<String>,
    /// False where sending one key twice could move money twice.
    pub vendor_idempotency: bool,
    /// Salts every index entry, so that a card number cannot be guessed from one.
    pub salt: Digest,
    pub stopped: bool,
    pub created_at: Time,
    /// Its events are being read, so its open objects need no watching.
    #[serde(default)]
    pub is_followed: bool,
    /// Those with which the vendor signs its webhooks.
    #[serde(default)]
    pub event_secrets: Vec<Secret>,
}

/// Text that `Debug` does not print, and that is wiped from memory when it is dropped.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(from = "String")]
#[schemars(with = "String")]
pub struct Secret(SecretString);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        // Shrinking a string to fit could move it, and leave the old copy behind.
        let text = Zeroizing::new(text.into());
        Self(text.as_str().into())
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

/// In the clear. The store seals what holds one, and the API shows one only when it is made.
impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.expose())
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.expose() == other.expose()
    }
}

impl Eq for Secret {}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_shows_only_when_it_is_asked_for() {
        let secret = Secret::new("sk_1");
        assert_eq!((format!("{secret:?}").as_str(), secret.expose()), ("[secret]", "sk_1"));
    }
}
