//! A calendar month, or a range of times.

use jiff::{ToSpan, civil::Date};
use onceward_core::{Span, Time};

use super::error::{ApiError, ApiResult};

/// Its start, and the first moment after it.
pub(super) fn period(
    month: Option<&str>,
    since: Option<Time>,
    until: Option<Time>,
) -> ApiResult<(Option<Time>, Option<Time>)> {
    match month {
        Some(_) if since.or(until).is_some() => {
            Err(ApiError::invalid("give `month`, or `since` and `until`, and not both"))
        }
        Some(month) => bounds(month.trim())
            .ok_or_else(|| ApiError::invalid("a month is written as 2026-10, with its year first")),
        None if since.zip(until).is_some_and(|(since, until)| since > until) => {
            Err(ApiError::invalid("`since` is after `until`; swap them"))
        }
        None => Ok((since, until)),
    }
}

pub(super) fn last_month(now: Time) -> (Option<Time>, Option<Time>) {
    let month_of = |time: Time| bounds(&time.timestamp().strftime("%Y-%m").to_string());
    month_of(now).and_then(|(start, _)| month_of(start? - Span::days(1))).unwrap_or_default()
}

fn bounds(month: &str) -> Option<(Option<Time>, Option<Time>)> {
    let first: Date = format!("{month}-01").parse().ok().filter(|_| month.len() == 7)?;
    let start = |day: Date| format!("{day}T00:00Z").parse().ok();
    Some((Some(start(first)?), Some(start(first.checked_add(1.month()).ok()?)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_runs_to_the_start_of_the_next_and_has_one_spelling() {
        let time = |text: &str| text.parse::<Time>().ok();
        assert_eq!(bounds("2026-12"), Some((time("2026-12-01T00:00Z"), time("2027-01-01T00:00Z"))));
        assert_eq!(Some(last_month(time("2027-01-31T23:59Z").unwrap())), bounds("2026-12"));
        for bad in ["2026-13", "10-2026", "2026-1", "2026-10-01", "202610", "9999-12", "", "é026-1"]
        {
            assert_eq!(bounds(bad), None, "{bad}");
        }
    }
}
