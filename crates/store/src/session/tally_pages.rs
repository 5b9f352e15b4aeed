//! Tallies by run and by counterparty. A month has too many to sum row by row, so they are moved
//! into pages of thousands. A name's sum is that of all its rows and all its lines in pages.

use std::{cmp::Reverse, collections::BTreeMap, hash::BuildHasher};

use foldhash::{HashMap, HashMapExt, fast::FixedState};
use onceward_core::TxResult;

use super::{
    Conditions, Grouping, Session, Tally, TallyFilter, Topic,
    codec::pack,
    tallies::{CELL, blank_tally},
};
use crate::connection::{Row, Value, damaged, values};

/// A sheet's rows are moved once it has this many.
const PAGE: usize = if cfg!(test) { 3 } else { 2_000 };
const USUAL_LINE_BYTES: usize = 24;
const LINES_IN_A_PART: usize = if cfg!(test) { 2 } else { 8_000 };
const KIND: &str = "account_id, measure, currency, decimals";

/// A name, a count and an amount.
type Line<N> = (N, i64, i64);

/// Takes the rest of a row, which is a line.
fn line(row: &mut Row) -> TxResult<Line<String>> {
    Ok((row.take()?, row.take()?, row.take()?))
}

impl Session<'_> {
    /// Only reads. It gives a sheet that has a page's worth of rows.
    pub fn sheet_to_page(&mut self) -> TxResult<Option<i64>> {
        let sql = "SELECT sheet FROM tallies WHERE sheet = ?1 LIMIT 1 OFFSET ?2";
        for topic in [Topic::Spend, Topic::Duplicates] {
            for by in [Grouping::Counterparty, Grouping::Run] {
                if let Some(sheet) = self.one(sql, values![by.sheet(topic), PAGE])? {
                    return Ok(Some(sheet));
                }
            }
        }
        Ok(None)
    }

    /// Moves its oldest rows.
    pub fn page_tallies(&mut self, sheet: i64) -> TxResult<()> {
        let sql = format!(
            "DELETE FROM tallies WHERE ({CELL}) IN
                 (SELECT {CELL} FROM tallies WHERE sheet = ?1 ORDER BY {CELL} LIMIT ?2)
             RETURNING name, count, amount, sheet, at, {KIND}"
        );
        let mut pages = HashMap::<Vec<Value>, Vec<Line<String>>>::default();
        for mut row in self.db.query(&sql, values![sheet, PAGE])? {
            let line = line(&mut row)?;
            pages.entry(row.0.collect()).or_default().push(line);
        }
        let sql = format!(
            "INSERT INTO tally_pages (sheet, at, {KIND}, lines) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"
        );
        for (mut row, lines) in pages {
            row.push(pack(&lines)?.into());
            self.run(&sql, &row)?;
        }
        Ok(())
    }

    pub(super) fn tallies_by_name(
        &mut self,
        filter: TallyFilter,
        skip: usize,
        most: usize,
    ) -> TxResult<Vec<Tally>> {
        let Conditions { sql, values } = filter.conditions();
        let mut kinds = BTreeMap::<_, (Tally, Vec<Vec<u8>>, Vec<Line<String>>)>::new();
        for (rest, is_paged) in
            [("lines FROM tally_pages", true), ("name, count, amount FROM tallies", false)]
        {
            for mut row in
                self.db.query(&format!("SELECT {KIND}, {rest} WHERE TRUE{sql}"), &values)?
            {
                let blank = blank_tally(&mut row)?;
                let name = (unit_of(&blank), blank.account, blank.measure);
                let (_, pages, lines) =
                    kinds.entry(name).or_insert((blank, Vec::new(), Vec::new()));
                if is_paged { pages.push(row.take()?) } else { lines.push(line(&mut row)?) }
            }
        }
        let mut tallies = Vec::new();
        for (blank, pages, lines) in kinds.values() {
            let largest = largest(pages, lines, skip.saturating_add(most))?.into_iter();
            tallies.extend(largest.map(|(name, count, minor)| blank.of(name.into(), count, minor)));
        }
        tallies.sort_by_cached_key(|own| {
            let size = Reverse((own.amount.as_ref().map(|amount| amount.minor), own.count));
            (unit_of(own), size, own.group.clone(), own.account, own.measure)
        });
        Ok(tallies.into_iter().skip(skip).take(most).collect())
    }
}

/// In the order of a report.
fn unit_of(tally: &Tally) -> (Reverse<Option<String>>, Option<u8>) {
    let amount = tally.amount.as_ref();
    (Reverse(amount.map(|own| own.currency.to_string())), amount.map(|own| own.decimals))
}

/// The `most` names with the largest sums, in no order.
fn largest<'a>(
    pages: &'a [Vec<u8>],
    lines: &'a [Line<String>],
    most: usize,
) -> TxResult<Vec<Line<&'a str>>> {
    // One map of all names would miss the processor's cache at each line.
    let expected = pages.iter().map(Vec::len).sum::<usize>() / USUAL_LINE_BYTES + lines.len();
    let (count, hasher) = (expected / LINES_IN_A_PART + 1, FixedState::default());
    let mut parts = Vec::from_iter((0..count).map(|_| Vec::with_capacity(expected / count)));
    let mut add = |line: Line<&'a str>| {
        let part = usize::try_from(hasher.hash_one(line.0) % count as u64).unwrap_or(0);
        parts.get_mut(part).into_iter().for_each(|part| part.push(line));
    };
    lines.iter().for_each(|(name, count, minor)| add((name, *count, *minor)));
    for page in pages {
        let lines: Vec<Line<&str>> =
            rmp_serde::from_slice(page).map_err(|_| damaged("a page of tallies does not parse"))?;
        lines.into_iter().for_each(&mut add);
    }
    let (mut sums, mut all) = (HashMap::<&str, (i64, i64)>::new(), Vec::new());
    for part in parts {
        for (name, count, minor) in part {
            let sum = sums.entry(name).or_default();
            *sum = (sum.0.saturating_add(count), sum.1.saturating_add(minor));
        }
        let counted = sums.drain().filter(|(_, (count, _))| *count > 0);
        all.extend(counted.map(|(name, (count, minor))| (name, count, minor)));
        keep_largest(&mut all, most);
    }
    Ok(all)
}

fn keep_largest(all: &mut Vec<Line<&str>>, most: usize) {
    if most < all.len() {
        all.select_nth_unstable_by_key(most, |(name, count, minor)| {
            (Reverse((*minor, *count)), *name)
        });
        all.truncate(most);
    }
}
