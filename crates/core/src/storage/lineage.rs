//! A key with its ancestors and its account. A call has to satisfy every one of them.

use std::sync::Arc;

use crate::{
    access::{Account, Cap, Duplicates, Key, PartyKind},
    calls::Needs,
    records::Holder,
    storage::{Tx, TxResult},
    values::KeyId,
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

    /// The root's, since a child that judged duplicates its own way could let more through.
    pub fn duplicates(&self) -> &Duplicates {
        &self.ancestors.last().unwrap_or(&self.key).policy.duplicates
    }

    /// Whether every key allows the operation by its exact name.
    pub fn names(&self, operation: &str) -> bool {
        self.keys().all(|key| key.policy.names(operation))
    }

    pub fn needs(&self) -> Needs {
        use PartyKind::{Customer, Destination, Phone, Recipient, Sender};

        let caps = || self.holders().flat_map(|(_, _, caps)| caps);
        let by_party = caps().any(|cap| cap.per_counterparty);
        let limits = |kind| by_party || self.keys().any(|key| key.policy.scope.limits(kind));
        // An approval is for an amount and a customer.
        let asks_approval = self.keys().any(|key| !key.policy.approval_above.is_empty());
        Needs {
            price: caps().next().is_some() || asks_approval,
            customers: limits(Customer) || asks_approval,
            destinations: [Destination, Phone, Sender, Recipient].into_iter().any(limits),
        }
    }
}
