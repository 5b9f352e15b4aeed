//! The objects of one kind in order of creation, indexed so that no list scans them all.

use std::{collections::HashMap, ops::Range, sync::Arc};

use super::{
    body::{Body, Outcome},
    error::Error,
    params::Params,
    row::Row,
};
use crate::fields::Text;

const DEFAULT_LIMIT: usize = 10;
const MAX_LIMIT: usize = 100;
/// Of all lists. Each route accepts only its own.
#[rustfmt::skip]
const FILTERS: &[&str] = &[
    "charge", "customer", "destination", "email", "invoice", "payment_intent", "pending",
    "product", "source", "status", "subscription", "transfer_group", "type", "active",
];

/// A list parameter and a value for it.
pub(crate) type Tag = (&'static str, Text);

/// A condition on a list: the object has at least one of these tags.
pub(crate) type AnyOf = Vec<Tag>;

pub(crate) struct Table<T> {
    noun: &'static str,
    rows: Vec<Arc<T>>,
    by_id: HashMap<Text, usize>,
    /// Positions in `rows`, ascending.
    by_tag: HashMap<Tag, Vec<usize>>,
}

fn every_row() -> Tag {
    ("", Text::default())
}

fn tags(row: &impl Row) -> Vec<Tag> {
    let filters = row.filters().into_iter().filter_map(|(name, value)| Some((name, value?)));
    filters.chain([every_row()]).filter(|_| row.listed()).collect()
}

/// A condition for each filter that the request gives.
pub(super) fn conditions(params: &Params) -> Vec<AnyOf> {
    let given = FILTERS.iter().filter_map(|&name| Some((name, params.text(name)?)));
    let tag = |(name, value): Tag| match name {
        "active" => Some((name, value.to_ascii_lowercase().into())),
        "status" if &*value == "all" => None,
        _ => Some((name, value)),
    };
    let lookup_keys: AnyOf =
        params.children("lookup_keys").map(|(_, key)| ("lookup_key", key.into())).collect();
    given
        .filter_map(tag)
        .map(|tag| vec![tag])
        .chain([lookup_keys])
        .filter(|any| !any.is_empty())
        .collect()
}

impl<T: Row + 'static> Table<T> {
    pub(super) fn new(noun: &'static str) -> Self {
        Self { noun, rows: Vec::new(), by_id: HashMap::new(), by_tag: HashMap::new() }
    }

    pub(super) fn get(&self, id: &str) -> Result<Arc<T>, Error> {
        let row = self.by_id.get(id).and_then(|&position| self.rows.get(position));
        row.cloned().ok_or_else(|| Error::no_such(self.noun, id))
    }

    /// Adds an object, or replaces it with its next version.
    pub(super) fn put(&mut self, row: T) -> Arc<T> {
        let row = Arc::new(row);
        let position = *self.by_id.entry(row.id().clone()).or_insert(self.rows.len());
        let old_tags = match self.rows.get_mut(position) {
            Some(slot) => tags(&*std::mem::replace(slot, row.clone())),
            None => {
                self.rows.push(row.clone());
                Vec::new()
            }
        };
        let new_tags = tags(&*row);
        for tag in old_tags.iter().filter(|tag| !new_tags.contains(tag)) {
            if let Some(index) = self.by_tag.get_mut(tag)
                && let Ok(place) = index.binary_search(&position)
            {
                index.remove(place);
            }
        }
        for tag in new_tags.into_iter().filter(|tag| !old_tags.contains(tag)) {
            let index = self.by_tag.entry(tag).or_default();
            index.insert(index.partition_point(|&other| other < position), position);
        }
        row
    }

    pub(super) fn tags(&self) -> impl Iterator<Item = &Tag> {
        self.by_tag.keys()
    }

    /// Those that lists show, newest first.
    pub(super) fn all(&self) -> impl Iterator<Item = &Arc<T>> {
        self.rows.iter().rev().filter(|row| row.listed())
    }

    pub(super) fn tagged(&self, tag: &Tag) -> impl Iterator<Item = &T> + use<'_, T> {
        let positions = self.by_tag.get(tag).into_iter().flatten();
        positions.filter_map(|&position| self.rows.get(position)).map(Arc::as_ref)
    }

    /// One page, newest first, of the objects that meet every condition.
    pub(super) fn list(&self, url: &str, params: &Params, conditions: &[AnyOf]) -> Outcome {
        let limit = params
            .integer("limit")?
            .map_or(DEFAULT_LIMIT, |limit| usize::try_from(limit).unwrap_or(0).clamp(1, MAX_LIMIT));
        let span = self.span(params)?;
        let everything = vec![every_row()];
        let mut conditions: Vec<Vec<&[usize]>> = conditions
            .iter()
            .chain([&everything])
            .map(|tags| tags.iter().filter_map(|tag| self.within(tag, &span)).collect())
            .collect();
        conditions.sort_by_key(|indexes| indexes.iter().map(|index| index.len()).sum::<usize>());
        let meets_all = |position: &&usize| {
            conditions
                .iter()
                .all(|indexes| indexes.iter().any(|index| index.binary_search(position).is_ok()))
        };

        // Walk only the narrowest condition, from the end that is next to the cursor.
        let oldest_first = params.get("ending_before").is_some();
        let mut found: Vec<usize> = Vec::new();
        for index in conditions.first().into_iter().flatten() {
            let matches = index.iter().filter(meets_all);
            if oldest_first {
                found.extend(matches.take(limit + 1));
            } else {
                found.extend(matches.rev().take(limit + 1));
            }
        }
        found.sort_unstable_by(|a, b| if oldest_first { a.cmp(b) } else { b.cmp(a) });
        let has_more = found.len() > limit;
        found.truncate(limit);
        if oldest_first {
            found.reverse();
        }
        let rows = found.into_iter().filter_map(|position| self.rows.get(position));
        Ok(Body::List {
            url: url.into(),
            items: rows.map(|row| Body::of(row.clone())).collect(),
            has_more,
        })
    }

    fn within(&self, tag: &Tag, span: &Range<usize>) -> Option<&[usize]> {
        let index = self.by_tag.get(tag)?;
        let place = |bound| index.partition_point(|&position| position < bound);
        index.get(place(span.start)..place(span.end))
    }

    /// The positions that the cursor and the `created` filter leave.
    fn span(&self, params: &Params) -> Result<Range<usize>, Error> {
        let before = |time| self.rows.partition_point(|row| row.created() < time);
        let through = |time| self.rows.partition_point(|row| row.created() <= time);
        let cursor = |name| {
            let position = |id| {
                self.by_id.get(id).copied().ok_or_else(|| {
                    Error::invalid(format!("No such {}: '{id}'", self.noun))
                        .code("resource_missing")
                        .param(name)
                })
            };
            params.get(name).map(position).transpose()
        };
        let (after, until) = (cursor("starting_after")?, cursor("ending_before")?);
        if after.is_some() && until.is_some() {
            return Err(Error::invalid("Give only one of starting_after and ending_before.")
                .code("parameters_exclusive"));
        }
        let exact = params.integer("created")?;
        let starts = [
            exact.map(before),
            params.integer("created[gte]")?.map(before),
            params.integer("created[gt]")?.map(through),
            until.map(|position| position + 1),
        ];
        let ends = [
            exact.map(through),
            params.integer("created[lte]")?.map(through),
            params.integer("created[lt]")?.map(before),
            after,
        ];
        Ok(starts.into_iter().flatten().max().unwrap_or(0)
            ..ends.into_iter().flatten().min().unwrap_or(self.rows.len()))
    }
}
