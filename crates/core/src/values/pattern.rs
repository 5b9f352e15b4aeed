//! Regular expressions that are written in the source.

#[expect(clippy::expect_used, reason = "each pattern is a constant, and tests run them all")]
pub(crate) fn constant_regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a constant pattern")
}
