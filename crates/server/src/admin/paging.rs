//! Every list takes `limit` and `cursor`, and gives `next_cursor` while there is more.

use onceward_core::TxResult;
use onceward_store::{Page, Paged};

use super::error::{ApiError, ApiResult};
use crate::api::{List, PageQuery};

pub(super) const DEFAULT_PAGE: usize = 50;
pub(super) const LARGEST_PAGE: usize = 1_000;

pub(super) fn checked(limit: Option<usize>) -> ApiResult<Option<usize>> {
    match limit {
        Some(limit) if !(1..=LARGEST_PAGE).contains(&limit) => Err(ApiError::invalid(format!(
            "`limit` is from 1 to {LARGEST_PAGE}; page with `cursor`"
        ))),
        limit => Ok(limit),
    }
}

pub(super) fn place(cursor: Option<i64>) -> ApiResult<usize> {
    usize::try_from(cursor.unwrap_or(0))
        .map_err(|_| ApiError::invalid("`cursor` is a page's `next_cursor`"))
}

/// For rows that carry their own cursors. They come newest first, unless `after` is given.
pub(super) fn by_arrival<T>(
    PageQuery { cursor, limit }: PageQuery,
    (before, after): (Option<i64>, Option<i64>),
    load: impl FnOnce(Page) -> ApiResult<Vec<Paged<T>>>,
) -> ApiResult<List<Paged<T>>> {
    let limit = checked(limit)?.unwrap_or(DEFAULT_PAGE);
    let (before, after) =
        if after.is_some() { (before, cursor.or(after)) } else { (cursor.or(before), None) };
    // One row more than is shown tells whether there are more.
    let mut data = load(Page { before, after, limit: limit + 1 })?;
    let has_more = data.len() > limit;
    data.truncate(limit);
    let next_cursor = data.last().map(|row| row.cursor).filter(|_| has_more);
    Ok(List { data, has_more, next_cursor })
}

/// `load` is told how many rows to skip, and the most to return.
pub(super) fn by_place<T>(
    PageQuery { cursor, limit }: PageQuery,
    default_limit: usize,
    load: impl FnOnce(usize, usize) -> ApiResult<Vec<T>>,
) -> ApiResult<List<T>> {
    let limit = checked(limit)?.unwrap_or(default_limit);
    let skip = place(cursor)?;
    let mut data = load(skip, limit.saturating_add(1))?;
    let has_more = data.len() > limit;
    data.truncate(limit);
    let next_cursor = i64::try_from(skip.saturating_add(limit)).ok().filter(|_| has_more);
    Ok(List { data, has_more, next_cursor })
}

/// For what an operator made, which comes whole unless there is a `limit`.
pub(super) fn part_of<T>(
    page: PageQuery,
    load: impl FnOnce(usize, usize) -> TxResult<Vec<T>>,
) -> ApiResult<List<T>> {
    by_place(page, usize::MAX, |skip, most| Ok(load(skip, most)?))
}
