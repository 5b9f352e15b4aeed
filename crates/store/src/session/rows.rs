//! The rows that decisions read, as a transaction has found or written them.
//!
//! To add a kind, implement [`Lookup`] for its name and list it in `shelves!`. Read it with `look_up`,
//! and call `hold` beside each write. A read in plain SQL also works, at a round trip each.

use std::{collections::HashMap, hash::Hash};

use onceward_core::{AccountId, ClaimId, KeyId, Meter, NodeId, TxResult};
use quick_cache::{OptionsBuilder, UnitWeighter, unsync::Cache};

use super::{
    Session,
    bodies::{AnswerOf, RequestOf},
    claims::{BindingOf, EmailOf},
    filing::{Filed, Refilings, Unseen},
    ledger::BookOf,
    listed::ListedAs,
    registry::{CounterOf, CredentialOf, Stop},
    reviews::ReviewOf,
    roll_up::TalliedOf,
};
use crate::{
    connection::{Row, Statement, Value},
    desk::Want,
    vault::Vault,
};

/// The name of a row, or of a short list.
pub(super) trait Lookup: Clone + Eq + Hash + 'static {
    type Found: Clone;
    const SQL: &str;
    const TRUST: Trust = Trust::Never;
    const CACHED: usize = 2_000;
    /// See [`Want::names_claims`].
    const NAMES_CLAIMS: bool = false;

    fn values(&self) -> Vec<Value>;
    fn parse(&self, rows: Vec<Row>, vault: &Vault) -> TxResult<Self::Found>;
    /// Only what is small is cached, so that a cache's count bounds its size.
    fn is_small(_: &Self::Found) -> bool {
        true
    }
}

/// How long a session that can ask the database goes by what it has seen instead. At a desk, rows
/// hold for the transaction, and the cache only supplies guesses.
#[derive(PartialEq, Eq)]
pub(super) enum Trust {
    Never,
    /// Another process may write it, as `onceward verify --repair` does.
    ForTransaction,
    /// Until a rollback, if the database has no other writer.
    WhileCached,
}

/// What a transaction holds, with the running job's changes kept apart until it ends.
pub(super) struct Layers<K, V> {
    of_job: HashMap<K, V>,
    of_transaction: HashMap<K, V>,
}

impl<K, V> Default for Layers<K, V> {
    fn default() -> Self {
        Self { of_job: HashMap::new(), of_transaction: HashMap::new() }
    }
}

impl<K: Eq + Hash, V: Clone> Layers<K, V> {
    pub(super) fn get(&self, name: &K) -> Option<&V> {
        self.of_job.get(name).or_else(|| self.of_transaction.get(name))
    }

    /// For the running job to change.
    pub(super) fn edit(&mut self, name: K, otherwise: impl FnOnce() -> V) -> &mut V {
        let copy = |name: &K| self.of_transaction.get(name).cloned().unwrap_or_else(otherwise);
        self.of_job.entry(name).or_insert_with_key(copy)
    }

    pub(super) fn end_job(&mut self, counts: bool) {
        self.of_transaction.extend(self.of_job.drain().filter(|_| counts));
    }
}

pub(super) struct Shelf<L: Lookup> {
    /// With whether each has yet to be written.
    held: Layers<L, (L::Found, bool)>,
    cache: Option<Cache<L, L::Found>>,
}

impl<L: Lookup> Default for Shelf<L> {
    fn default() -> Self {
        Self { held: Layers::default(), cache: None }
    }
}

/// Most rows are needed again within a second and then never, so half of the room is for new ones.
fn new_cache<K: Eq + Hash, V>(rows: usize) -> Cache<K, V> {
    let mut options = OptionsBuilder::new();
    options.estimated_items_capacity(rows).weight_capacity(rows as u64).hot_allocation(0.5);
    let with = |own| Cache::with_options(own, UnitWeighter, Default::default(), Default::default());
    options.build().map_or_else(|_| Cache::new(rows), with)
}

impl<L: Lookup> Shelf<L> {
    fn cached(&self, name: &L) -> Option<&L::Found> {
        self.cache.as_ref()?.get(name)
    }

    fn cache(&mut self, name: L, found: L::Found) {
        let cache = self.cache.get_or_insert_with(|| new_cache(L::CACHED));
        if L::is_small(&found) { cache.insert(name, found) } else { _ = cache.remove(&name) }
    }

    fn commit(&mut self) {
        self.held.end_job(true);
        for (name, (found, _)) in std::mem::take(&mut self.held.of_transaction) {
            self.cache(name, found);
        }
    }
}

pub(super) trait Shelved: Lookup {
    fn shelf(rows: &mut Rows) -> &mut Shelf<Self>;
}

macro_rules! shelves {
    ($($field:ident: $name:ty),+ $(,)?) => {
        #[derive(Default)]
        pub(crate) struct Rows {
            $($field: Shelf<$name>,)+
            pub(super) refilings: Refilings,
        }

        $(impl Shelved for $name {
            fn shelf(rows: &mut Rows) -> &mut Shelf<Self> {
                &mut rows.$field
            }
        })+

        impl Rows {
            /// If its run does not count, its writes are rolled back.
            pub(crate) fn end_job(&mut self, counts: bool) {
                $(self.$field.held.end_job(counts);)+
                self.refilings.end_job(counts);
            }

            /// Leaves only the caches.
            pub(crate) fn drop_writes(&mut self) {
                $(self.$field.held = Layers::default();)+
                self.refilings = Refilings::default();
            }

            /// Moves all that the transaction held to the caches.
            pub(crate) fn commit(&mut self) {
                $(self.$field.commit();)+
                self.refilings = Refilings::default();
            }
        }
    };
}

shelves! {
    accounts: AccountId,
    keys: KeyId,
    credentials: CredentialOf,
    stop: Stop,
    nodes: NodeId,
    counters: CounterOf,
    bindings: BindingOf,
    emails: EmailOf,
    claims: ClaimId,
    filed: Filed,
    unseen: Unseen,
    requests: RequestOf,
    answers: AnswerOf,
    books: BookOf,
    totals: Meter,
    reviews: ReviewOf,
    listed: ListedAs,
    tallied: TalliedOf,
}

impl Session<'_> {
    fn trusts_cache<L: Lookup>(&self) -> bool {
        L::TRUST == Trust::WhileCached && !self.db.is_desk()
    }

    /// Never a guess.
    pub(super) fn known<L: Shelved>(&mut self, name: &L) -> Option<&L::Found> {
        let (trusts_cache, shelf) = (self.trusts_cache::<L>(), L::shelf(self.rows));
        let held = shelf.held.get(name).map(|(found, _)| found);
        held.or_else(|| shelf.cached(name).filter(|_| trusts_cache))
    }

    /// A row that was not fetched is guessed at, so that one run shows all that the job will need.
    /// The desk sees to it that such a run does not count.
    pub(super) fn look_up<L: Shelved>(&mut self, name: &L) -> TxResult<L::Found> {
        if let Some(found) = self.known(name) {
            return Ok(found.clone());
        }
        let want = Want { sql: L::SQL, values: name.values(), names_claims: L::NAMES_CLAIMS };
        match self.db.look_up(want)? {
            Some(rows) => name.parse(rows, self.vault).inspect(|found| self.found(name, found)),
            None => match L::shelf(self.rows).cached(name) {
                Some(guess) => Ok(guess.clone()),
                None => name.parse(Vec::new(), self.vault),
            },
        }
    }

    /// Loads these in one round trip, away from a desk. A damaged row is left to fail its own read.
    pub(super) fn look_up_ahead<L: Shelved>(&mut self, names: &[L]) -> TxResult<()> {
        self.look_up_all(names).map(drop)
    }

    /// As `look_up_ahead`, and returns them in order, since a full cache may keep none of them.
    pub(super) fn look_up_all<L: Shelved>(&mut self, names: &[L]) -> TxResult<Vec<L::Found>> {
        let known = Vec::from_iter(names.iter().map(|name| (name, self.known(name).cloned())));
        let new = known.iter().filter(|(_, found)| found.is_none());
        let reads = Vec::from_iter(new.map(|(name, _)| Statement::new(L::SQL, &name.values())));
        let mut fetched = self.db.fetch(&reads)?.into_iter();
        let mut parse = |name: &L| {
            name.parse(fetched.next()?, self.vault).ok().inspect(|found| self.found(name, found))
        };
        Ok(known.into_iter().filter_map(|(name, found)| found.or_else(|| parse(name))).collect())
    }

    /// Notes what the database holds. It stays true if the job is rolled back.
    fn found<L: Shelved>(&mut self, name: &L, found: &L::Found) {
        if self.trusts_cache::<L>() {
            L::shelf(self.rows).cache(name.clone(), found.clone());
        } else if self.db.is_desk() || self.is_rehearsal || L::TRUST == Trust::ForTransaction {
            L::shelf(self.rows).held.of_transaction.insert(name.clone(), (found.clone(), false));
        }
    }

    /// Notes what the job has just written.
    pub(super) fn hold<L: Shelved>(&mut self, name: L, found: impl FnOnce() -> L::Found) {
        if self.trusts_cache::<L>() {
            L::shelf(self.rows).cache(name, found());
        } else if self.db.is_desk() || L::TRUST == Trust::ForTransaction {
            L::shelf(self.rows).held.of_job.insert(name, (found(), false));
        }
    }

    /// For a row that is written once, when the session is flushed, however often it has changed.
    /// Unless it [is unsaved](Self::is_unsaved) already, the caller sets its whole value.
    pub(super) fn unsaved<L: Shelved<Found: Default>>(&mut self, name: L) -> &mut L::Found {
        let (found, is_unsaved) = L::shelf(self.rows).held.edit(name, Default::default);
        *is_unsaved = true;
        found
    }

    pub(super) fn is_unsaved<L: Shelved>(&mut self, name: &L) -> bool {
        L::shelf(self.rows).held.get(name).is_some_and(|(_, is_unsaved)| *is_unsaved)
    }

    /// The caller writes them.
    pub(super) fn take_unsaved<L: Shelved>(&mut self) -> Vec<(L, L::Found)> {
        let held = &mut L::shelf(self.rows).held;
        held.end_job(true);
        let all = held.of_transaction.iter_mut();
        all.filter_map(|(name, (found, is_unsaved))| {
            std::mem::take(is_unsaved).then(|| (name.clone(), found.clone()))
        })
        .collect()
    }

    /// After plain SQL has changed rows of a kind that is trusted. None of them may be unsaved.
    pub(super) fn uncache<L: Shelved>(&mut self) {
        *L::shelf(self.rows) = Shelf::default();
    }
}
