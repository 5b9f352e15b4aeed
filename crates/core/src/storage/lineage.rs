//! A key with its ancestors and its account. A call has to satisfy every one of them.

use std::sync::Arc;

use crate::{
    access::{Account, Cap, Duplicates, Endpoint, Key, Mode, PartyKind, Scope},
    calls::{Leniency, Needs},
    records::Holder,
    storage::{Tx, TxResult},
    values::{KeyId, Time},
};

pub struct Lineage {
    pub key: Arc<Key>,
    /// The parent first.
    pub ancestors: Vec<Arc<Key>>,
    pub account: Arc<Account>,
}

impl Lineage {
    /// A parent is older than its child and never changes, so this ends.
    pub fn of(tx: &mut dyn Tx, key: KeyId) -> TxResult<Self> {
        let (key, mut ancestors) = (tx.key(key)?, Vec::<Arc<Key>>::new());
        while let Some(parent) = ancestors.last().unwrap_or(&key).parent {
            ancestors.push(tx.key(parent)?);
        }
        Ok(Self { account: tx.account(key.account)?, key, ancestors })
    }

    pub fn keys(&self) -> impl Iterator<Item = &Arc<Key>> {
        [&self.key].into_iter().chain(&self.ancestors)
    }

    /// Each with its name and its caps.
    pub fn holders(&self) -> impl Iterator<Item = (Holder, &str, &[Cap])> {
        let keys = self
            .keys()
            .map(|key| (Holder::Key(key.id), key.name.as_str(), key.policy.caps.as_slice()));
        let account = &self.account;
        keys.chain([(Holder::Account(account.id), account.name.as_str(), account.caps.as_slice())])
    }

    /// Each as a message calls it, with the time at which it was made, and its caps.
    pub(crate) fn titled_holders(&self) -> impl Iterator<Item = (Holder, String, Time, &[Cap])> {
        let made = self.keys().map(|key| ("key", key.created_at));
        let made = made.chain([("account", self.account.created_at)]);
        self.holders().zip(made).map(|((holder, name, caps), (kind, at))| {
            (holder, format!("{kind} `{name}`"), at, caps)
        })
    }

    pub fn caps(&self) -> impl Iterator<Item = &Cap> {
        self.holders().flat_map(|(_, _, caps)| caps)
    }

    pub fn asks_approval(&self) -> bool {
        self.keys().any(|key| !key.policy.approval_above.is_empty())
    }

    /// The root's, since a child that judged duplicates its own way could let more through.
    pub fn duplicates(&self) -> &Duplicates {
        &self.ancestors.last().unwrap_or(&self.key).policy.duplicates
    }

    /// What an operator has to do, unless every key already allows the call by its exact name.
    pub(crate) fn how_to_name(&self, call: &Endpoint<'_>) -> Option<String> {
        let key = self.keys().find(|key| !key.policy.names(call))?;
        Some(format!("name it exactly: {}", key.command_to_allow(call)))
    }

    pub fn needs(&self) -> Needs {
        use PartyKind::{Customer, Destination, Phone, Recipient, Sender};

        let by_party = self.caps().any(|cap| cap.per_counterparty);
        let limits = |kind| by_party || self.keys().any(|key| key.policy.scope.limits(kind));
        // An approval is for an amount and a customer.
        let customers = limits(Customer) || self.asks_approval();
        let destinations = [Destination, Phone, Sender, Recipient].into_iter().any(limits);
        let price = self.caps().next().is_some() || self.asks_approval();
        Needs { price, customers, destinations, leniency: self.leniency(customers || destinations) }
    }

    fn leniency(&self, needs_parties: bool) -> Leniency {
        let strict = || self.caps().filter(|cap| cap.is_strict());
        let is_free =
            |key: &Arc<Key>| key.policy.allows_everything() && key.policy.scope == Scope::default();
        if self.asks_approval() || strict().any(|cap| cap.currency().is_some()) {
            Leniency::Nothing
        } else if needs_parties || self.duplicates().mode == Mode::Enforce {
            Leniency::Price
        } else if strict().next().is_some() || !self.keys().all(is_free) {
            Leniency::LookUps
        } else {
            Leniency::Meaning
        }
    }
}
