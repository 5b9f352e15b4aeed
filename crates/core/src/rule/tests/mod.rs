mod flows;
mod fooling;
mod ids;
mod keys;
mod learned;
mod names;
mod properties;
mod references;
mod relation;
mod search;
mod text;
mod twins;
mod verdict;

use super::{Comparison, compare};
use crate::{
    Span,
    testing::{START, Written},
};

/// Compares two requests that were sent `gap` apart.
fn pair(first: &str, gap: Span, later: &str) -> Comparison {
    let (first, later) = (Written::new(first, START, 1), Written::new(later, START + gap, 2));
    compare(&first.profile(), &later.profile(), false)
}

/// An empty second request is the first one again, with its blanks filled anew.
fn relation([first, later, _]: [&str; 3]) -> String {
    let later = if later.is_empty() { first } else { later };
    format!("{:?}", pair(first, Span::seconds(20), later).relation).to_lowercase()
}
