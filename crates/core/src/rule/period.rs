//! Dates that can name a billing period, in the spellings that programs give them.

use std::sync::LazyLock;

use regex::Regex;

use super::text::whole_token;
use crate::values::constant_regex;

const MONTHS: &str =
    "january february march april may june july august september october november december";

/// Longest spelling first. `part` is a quarter, a half, a week or a month's name.
static SPELLINGS: LazyLock<[Regex; 11]> = LazyLock::new(|| {
    [
        "YEAR[-/_.](?<month>0[1-9]|1[0-2])[-/_.](?<day>[0-2][0-9]|3[01])",
        "YEAR:(?<month>0[1-9]|1[0-2]):(?<day>[0-2][0-9]|3[01])",
        "YEAR(?<month>0[1-9]|1[0-2])(?<day>[0-2][0-9]|3[01])?",
        "YEAR(?:[-/_.:]|-?m)(?<month>1[0-2]|0?[1-9])",
        "(?:fy)?YEAR[-/_.: ]?(?<part>q[1-4]|h[12]|w[0-5]?[0-9]|[a-z]{3,9})",
        "(?<part>q[1-4]|h[12]|[a-z]{3,9})(?:[-/_. ]|, )?(?:fy)?YEAR",
        "(?<day>[0-3]?[0-9])[- ](?<part>[a-z]{3,9})[- ]YEAR",
        "(?<part>[a-z]{3,9})[- ](?<day>[0-3]?[0-9])(?:[- ]|, )YEAR",
        // Which of the two is the day matters little, since an application keeps to one order.
        "(?<month>[0-3]?[0-9])[-/.](?<day>[0-3]?[0-9])[-/.]YEAR",
        "(?<month>0?[1-9]|1[0-2])/YEAR",
        "(?<month>0[1-9]|1[0-2])[-_.]YEAR",
    ]
    .map(|spelling| spelling.replace("YEAR", "(?<year>20[2-9][0-9])"))
    .map(|spelling| constant_regex(&format!("(?i-u)^{spelling}")))
});

/// The length of the date that `text` starts with, and that date as `2026-10`, `2026-10-01` or
/// `2026-q4`.
pub(super) fn at_start_of(text: &str) -> Option<(usize, String)> {
    // Most tokens are ids, and need none of the patterns.
    let head = text.as_bytes().get(..text.len().min(18))?;
    head.windows(3).any(|start| matches!(start, [b'2', b'0', b'2'..=b'9'])).then_some(())?;
    SPELLINGS.iter().find_map(|pattern| {
        let found = whole_token(pattern, text)?;
        let group = |name: &str| found.name(name).map(|part| part.as_str().to_ascii_lowercase());
        let part = match group("part") {
            Some(name) if name.bytes().all(|byte| byte.is_ascii_alphabetic()) => {
                month_number(&name)?.to_string()
            }
            Some(part) => part,
            None => group("month")?,
        };
        let day = group("day").map(|day| format!("-{day:0>2}")).unwrap_or_default();
        Some((found.get_match().end(), format!("{}-{part:0>2}{day}", group("year")?)))
    })
}

pub(super) fn month_number(name: &str) -> Option<usize> {
    let name = name.to_ascii_lowercase();
    Some(MONTHS.split(' ').position(|month| month.starts_with(&name))? + 1)
}
