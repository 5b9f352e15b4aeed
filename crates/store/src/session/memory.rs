//! Rows that a session has read or written, and need not load and decrypt again.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use onceward_core::{Account, AccountId, Answer, Claim, ClaimId, Credential, Digest, Key, KeyId};

/// It lasts for one transaction or, where no other process writes these rows, until a rollback.
#[derive(Default)]
pub(crate) struct Memory {
    pub(super) accounts: Recent<AccountId, Arc<Account>, 1_000>,
    pub(super) keys: Recent<KeyId, Arc<Key>, 1_000>,
    pub(super) credentials: Recent<Digest, Credential, 1_000>,
    pub(super) claims: Recent<ClaimId, Claim, 1_000>,
    pub(super) answers: Recent<(ClaimId, u8), Option<Answer>, 16>,
}

/// Holds the last `N` entries at least, and twice as many at most.
pub(super) struct Recent<K, V, const N: usize> {
    newer: HashMap<K, V>,
    older: HashMap<K, V>,
}

impl<K, V, const N: usize> Default for Recent<K, V, N> {
    fn default() -> Self {
        Self { newer: HashMap::new(), older: HashMap::new() }
    }
}

impl<K: Hash + Eq, V: Clone, const N: usize> Recent<K, V, N> {
    pub(super) fn get(&self, name: &K) -> Option<V> {
        self.newer.get(name).or_else(|| self.older.get(name)).cloned()
    }

    pub(super) fn holds(&self, name: &K, value: &V) -> bool
    where
        V: PartialEq,
    {
        self.newer.get(name).or_else(|| self.older.get(name)) == Some(value)
    }

    pub(super) fn keep(&mut self, name: K, value: &V) {
        if self.newer.len() >= N {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.insert(name, value.clone());
    }

    pub(super) fn forget(&mut self, name: &K) {
        self.newer.remove(name);
        self.older.remove(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_the_latest_or_gone_and_the_size_is_bounded() {
        let mut recent = Recent::<u8, u8, 2>::default();
        [(1, 10), (2, 20), (3, 30), (1, 11)]
            .iter()
            .for_each(|(name, value)| recent.keep(*name, value));
        assert_eq!([1, 2, 3].map(|name| recent.get(&name)), [Some(11), Some(20), Some(30)]);
        recent.forget(&1);
        assert_eq!(recent.get(&1), None);
        (4..8).for_each(|name| recent.keep(name, &0));
        assert_eq!([2, 3].map(|name| recent.get(&name)), [None, None]);
    }
}
