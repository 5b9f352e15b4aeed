//! Says where in the audit log a search has to look. It is built in bulk, so a call writes none of it.
//!
//! A *sheaf* is 16,384 successive calls, and a *leaf* is 64. For each sheaf the index lists the
//! leaves that have each *word*: a key, a verdict, a customer and so on. A search reads those
//! leaves, whatever no sheaf covers yet, and the *loose* calls, whose words could still change.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use onceward_core::{CallId, Time, TxResult};

use super::Session;
use crate::{
    batched::Batched,
    connection::{Value, values},
};

const LEAF: i64 = if cfg!(test) { 2 } else { 64 };
const SHEAF: i64 = LEAF * if cfg!(test) { 8 } else { 256 };
/// A sheaf waits for this many later calls. Few of its own are then under way, and none uncommitted.
const MARGIN: i64 = SHEAF / 4;
/// A search reads one of each sheaf's.
const BUCKETS: u32 = 128;
const COLUMNS: [&str; 10] = [
    "account_id",
    "key_id",
    "verdict",
    "would_be",
    "operation",
    "object",
    "counterparty",
    "run_id",
    "client_key",
    "upstream_key",
];

static PUT_BUCKET: Batched = Batched::insert("call_words", &["bucket", "sheaf", "entries"], 0, "");
static LOOSEN: Batched = Batched::insert("loose_calls", &["seq"], 0, "ON CONFLICT DO NOTHING");

/// A checksum, which is stored. Two words that share one only cost a search some reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Word(u32);

impl Word {
    /// The columns that a search for text goes through give the same word for it.
    pub(super) fn of(column: &str, value: &Value) -> Option<Self> {
        let place = COLUMNS.iter().take(5).take_while(|own| **own != column).count();
        let mut checksum = crc32fast::Hasher::new_with_initial(u32::try_from(place).ok()?);
        checksum.update(match value {
            Value::Text(text) => text.as_bytes(),
            Value::Blob(bytes) => bytes,
            Value::Null | Value::Int(_) | Value::List(_) => return None,
        });
        Some(Self(checksum.finalize()))
    }

    fn bucket(self) -> i64 {
        (self.0 % BUCKETS).into()
    }
}

/// The index of one sheaf, before it is stored.
#[derive(Debug)]
pub struct Sheaf {
    number: i64,
    /// Of its calls, which are not recorded in the order of their ids.
    ids: Option<[CallId; 2]>,
    /// Each entry is a word's four bytes, and then a leaf.
    buckets: BTreeMap<i64, Vec<u8>>,
    loose: Vec<Value>,
}

impl Session<'_> {
    /// Only reads. Nothing if the index is as far as it can be.
    pub fn plan_sheaf(&mut self) -> TxResult<Option<Sheaf>> {
        let sql = format!(
            "SELECT coalesce((SELECT max(number) FROM sheaves) + 1, (SELECT min(seq) FROM calls) / {SHEAF}, 0),
                    coalesce((SELECT max(seq) FROM calls), 0)"
        );
        let Some(mut row) = self.db.query(&sql, &[])?.pop() else { return Ok(None) };
        let (number, newest): (i64, i64) = (row.take()?, row.take()?);
        if newest < (number + 1) * SHEAF + MARGIN {
            return Ok(None);
        }
        // A call that resends another's claim is recorded again afterwards.
        let sql = format!(
            "SELECT seq, id, CASE WHEN status IS NULL OR (verdict = 'forwarded' AND payment <> id) THEN seq END, {}
             FROM calls WHERE seq >= ?1 AND seq < ?2",
            COLUMNS.join(", ")
        );
        let mut sheaf = Sheaf { number, ids: None, buckets: BTreeMap::new(), loose: Vec::new() };
        let mut entries = Vec::new();
        for mut row in self.db.query(&sql, values![number * SHEAF, (number + 1) * SHEAF])? {
            let (seq, id): (i64, CallId) = (row.take()?, row.take()?);
            sheaf.ids = Some(sheaf.ids.map_or([id, id], |[low, high]| [low.min(id), high.max(id)]));
            sheaf.loose.extend(row.take::<Option<i64>>()?.map(Value::from));
            let leaf = u8::try_from(seq % SHEAF / LEAF).unwrap_or_default();
            let words = COLUMNS.iter().zip(row.0).filter_map(|(name, own)| Word::of(name, &own));
            entries.extend(words.map(|word| (word, leaf)));
        }
        entries.sort_unstable();
        entries.dedup();
        for (word, leaf) in entries {
            let bucket = sheaf.buckets.entry(word.bucket()).or_default();
            bucket.extend(word.0.to_be_bytes().into_iter().chain([leaf]));
        }
        Ok(Some(sheaf))
    }

    /// It changes nothing if another node got there first.
    pub fn apply_sheaf(&mut self, sheaf: &Sheaf) -> TxResult<()> {
        let sql = "INSERT INTO sheaves (number, first_id, last_id) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO NOTHING";
        let [first, last] = sheaf.ids.unwrap_or_default();
        if self.change(sql, values![sheaf.number, first, last])? {
            let row = |(bucket, entries): (&i64, &Vec<u8>)| {
                [(*bucket).into(), sheaf.number.into(), entries.clone().into()]
            };
            self.write(&PUT_BUCKET, &Vec::from_iter(sheaf.buckets.iter().flat_map(row)))?;
            self.write(&LOOSEN, &sheaf.loose)?;
        }
        Ok(())
    }

    /// The parts of `seqs`, in order, outside which only a loose call can have all of the words and
    /// lie in the period.
    pub(super) fn spans_with(
        &mut self,
        words: &[Word],
        seqs: Range<i64>,
        period: Range<Time>,
    ) -> TxResult<Vec<Range<i64>>> {
        let numbers = [(seqs.start / SHEAF).into(), (seqs.end / SHEAF).into()];
        let mut leaves_by_word = Vec::new();
        for word in words {
            leaves_by_word.push(self.leaves_with(*word, &numbers)?);
        }
        let (mut spans, mut next) = (Vec::<Range<i64>>::new(), 0);
        let mut add = |span: Range<i64>| {
            let span = span.start.max(seqs.start)..span.end.min(seqs.end);
            match spans.last_mut() {
                _ if span.is_empty() => {}
                Some(last) if last.end == span.start => last.end = span.end,
                _ => spans.push(span),
            }
        };
        let sql = "SELECT number, first_id, last_id FROM sheaves
                   WHERE number >= ?1 AND number <= ?2 ORDER BY number";
        for mut row in self.db.query(sql, &numbers)? {
            let (start, first, last): (i64, CallId, CallId) =
                (row.take::<i64>()? * SHEAF, row.take()?, row.take()?);
            add(next..start);
            next = start + SHEAF;
            match leaves_by_word.split_first() {
                _ if last.time() < period.start || first.time() >= period.end => {}
                None => add(start..next),
                Some((leaves, others)) => {
                    let is_in_all = |leaf: &&i64| others.iter().all(|own| own.contains(leaf));
                    let shared = leaves.range(start..next).filter(is_in_all);
                    shared.for_each(|leaf| add(*leaf..leaf + LEAF));
                }
            }
        }
        add(next..i64::MAX);
        Ok(spans)
    }

    /// Each by its first call's number.
    fn leaves_with(&mut self, word: Word, [first, last]: &[Value; 2]) -> TxResult<BTreeSet<i64>> {
        let sql = "SELECT sheaf, entries FROM call_words WHERE bucket = ?1 AND sheaf >= ?2 AND sheaf <= ?3";
        let mut leaves = Vec::new();
        for mut row in self.db.query(sql, values![word.bucket(), first.clone(), last.clone()])? {
            let (sheaf, entries): (i64, Vec<u8>) = (row.take()?, row.take()?);
            let own = entries
                .as_chunks::<5>()
                .0
                .iter()
                .filter(|[own @ .., _]| *own == word.0.to_be_bytes());
            leaves.extend(own.map(|[.., leaf]| sheaf * SHEAF + i64::from(*leaf) * LEAF));
        }
        Ok(BTreeSet::from_iter(leaves))
    }

    /// One sheaf at a time, but never the newest, which says where the next begins. Returns `most`
    /// if there may be more.
    pub(super) fn prune_call_index(&mut self, before: Time, most: usize) -> TxResult<u64> {
        let sql = "SELECT number FROM sheaves
                   WHERE last_id < ?1 AND number < (SELECT max(number) FROM sheaves) LIMIT 1";
        let first_kept = CallId::new(before.max(Time::EPOCH), 0);
        let Some(number) = self.one::<i64>(sql, values![first_kept])? else { return Ok(0) };
        for bucket in 0..i64::from(BUCKETS) {
            self.run(
                "DELETE FROM call_words WHERE bucket = ?1 AND sheaf = ?2",
                values![bucket, number],
            )?;
        }
        let seqs = values![number * SHEAF, (number + 1) * SHEAF];
        self.run("DELETE FROM loose_calls WHERE seq >= ?1 AND seq < ?2", seqs)?;
        self.run("DELETE FROM sheaves WHERE number = ?1", values![number]).map(|()| most as u64)
    }
}
