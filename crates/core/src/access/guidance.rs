//! What a person has said of a flow. It outranks what the flow has learned.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::{Invalid, Span};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Guidance {
    /// Payments that are this far apart are separate, unless they share a reference.
    pub separate_after: Option<Span>,
    /// Payments that are this far apart are separate, though they share a reference.
    pub reference_recurs_after: Option<Span>,
    /// A repeat is one payment with the first: this soon, and for as long as the flow would hold it.
    pub same_within: Option<Span>,
    /// `same_within` also holds a repeat whose amount or words have changed.
    pub even_if_changed: bool,
    /// No request of another flow repeats a payment of this one.
    pub apart_from_other_flows: bool,
    /// A person wants the verdicts left as they are, so the flow asks no question.
    pub asks_nothing: bool,
}

/// Guidance in a key's policy, for the requests that fit this description.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WrittenGuidance {
    /// Such as `charge`, `intent` or `transfer`.
    pub kind: String,
    /// Each stands in the description, the metadata or the idempotency key.
    #[serde(default)]
    pub words: Vec<String>,
    /// Each is among the request's parameters.
    #[serde(default)]
    pub parameters: Vec<String>,
    #[serde(rename = "answer")]
    pub guidance: Guidance,
}

impl Guidance {
    /// For an answer that is typed. One that could be read in two ways is refused.
    pub fn check(&self) -> Result<(), Invalid> {
        if self.even_if_changed && self.same_within.is_none() {
            return Err(Invalid(
                "`even_if_changed` widens `same_within`; give that too, or leave both out".into(),
            ));
        }
        match self.same_within.zip(self.soonest_separate()) {
            Some((within, (after, name))) if within > after => Err(Invalid(format!(
                "a repeat between {after} and {within} later would be both one payment and two; \
                 make `same_within` no longer than `{name}`"
            ))),
            _ => Ok(()),
        }
    }

    /// Two words in review can overlap, and "separate" then stands. This ends the other where that
    /// one begins, so that it passes [`Self::check`].
    pub fn without_overlap(self) -> Self {
        let shortened =
            |within: Span| self.soonest_separate().map_or(within, |(after, _)| within.min(after));
        Self { same_within: self.same_within.map(shortened), ..self }
    }

    fn soonest_separate(&self) -> Option<(Span, &'static str)> {
        let both = [
            self.separate_after.zip(Some("separate_after")),
            self.reference_recurs_after.zip(Some("reference_recurs_after")),
        ];
        both.into_iter().flatten().min()
    }

    /// One sentence for each thing that it says.
    pub fn in_words(&self) -> String {
        let apart = |after: Span| match after {
            Span::ZERO => "however close together".to_owned(),
            _ => format!("if {} or more apart", after.in_words()),
        };
        let separate = self.separate_after.map(|after| {
            format!("Equal payments are separate {}, unless they share a reference.", apart(after))
        });
        let recurs = self
            .reference_recurs_after
            .map(|after| format!("Payments that share a reference are separate {}.", apart(after)));
        let same = self.same_within.map(|within| {
            let other = if self.soonest_separate().is_some() { "Any other" } else { "A" };
            let changed =
                if self.even_if_changed { " It is held if its amount or words changed." } else { "" };
            format!(
                "{other} repeat gets the first answer within {}, and after that wherever it would be held.{changed}",
                within.in_words()
            )
        });
        let flags = [
            (
                self.apart_from_other_flows,
                "No request of another flow repeats one of its payments.",
            ),
            (self.asks_nothing, "Doubtful repeats stay held, and the flow asks no more."),
        ];
        let flags = flags.map(|(is_set, text)| is_set.then(|| text.to_owned()));
        let all = [separate, recurs, same].into_iter().chain(flags).flatten();
        all.reduce(|all, next| format!("{all} {next}")).unwrap_or("None.".to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_says_both_is_refused_until_its_overlap_is_cut() {
        let table = [
            (r#"{"same_within": "1h", "separate_after": "1h"}"#, true),
            (r#"{"same_within": "2h", "even_if_changed": true}"#, true),
            (r#"{"same_within": "2h", "separate_after": "1h"}"#, false),
            (r#"{"same_within": "2h", "reference_recurs_after": "1h"}"#, false),
        ];
        for (text, is_sound) in table {
            let answer: Guidance = serde_json::from_str(text).unwrap();
            assert_eq!(answer.check().is_ok(), is_sound, "{text}");
            assert_eq!(answer.without_overlap() == answer, is_sound, "{text}");
            assert_eq!(answer.without_overlap().check(), Ok(()), "{text}");
        }
    }
}
