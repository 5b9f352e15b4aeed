//! The report for people.

use std::fmt::{self, Display, Formatter};

use crate::{Answered, Attempt, Faults, Outcome, Pass, Payment, Report, Verdict};

/// The command's own text, kept to one line that neither a terminal nor XML takes for markup.
struct Inert<'a>(&'a str);

impl Display for Inert<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '\'' | '"' | '\\' => character.fmt(f),
            _ => character.escape_debug().fmt(f),
        })
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.passes.iter().try_for_each(|pass| writeln!(f, "{pass}"))?;
        f.write_str(match self.outcome {
            Outcome::Passed => "PASSED: the drill found no duplicate.",
            Outcome::Inconclusive => "FAILED: the drill could not test the command's payments.",
            Outcome::Duplicates => "FAILED: money would have moved more than once.",
        })
    }
}

impl Display for Faults {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "Without faults",
            Self::LostAnswers => "With answers lost after commit",
            Self::ServerErrors => "With a 5xx after commit",
        })
    }
}

impl Display for Pass {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} (the command exited with {})", self.faults, self.exit_status)?;
        self.payments.iter().try_for_each(|payment| payment.fmt(f))?;
        self.inconclusive.iter().try_for_each(|why| writeln!(f, "  {why}"))
    }
}

impl Payment {
    pub(crate) fn title(&self) -> String {
        let amount = self.amount.as_ref().map(|amount| format!(" of {amount}")).unwrap_or_default();
        format!("{}{amount} for {}", self.operation, Inert(&self.counterparty))
    }

    pub(crate) fn finding(&self) -> String {
        let excess = self.excess.as_ref().map_or("the payment".to_owned(), ToString::to_string);
        match self.verdict {
            Verdict::Unpaid => "no money moved".to_owned(),
            Verdict::Once => "paid once".to_owned(),
            Verdict::Doubtful => format!("doubtful, {excess} more may be a real second payment"),
            Verdict::Duplicate => format!("DUPLICATE, {excess} too much"),
        }
    }
}

impl Display for Payment {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "  {}: {}", self.title(), self.finding())?;
        for (number, attempt) in (1_usize..).zip(&self.attempts) {
            write!(f, "    {number}. {attempt}")?;
        }
        self.fix.iter().try_for_each(|fix| writeln!(f, "    Fix: {fix}"))
    }
}

impl Display for Attempt {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.idempotency_key {
            Some(key) => write!(f, "key {}: ", Inert(key))?,
            None => f.write_str("no key: ")?,
        }
        match &self.moved {
            Some(id) => write!(f, "made {id}, ")?,
            None => f.write_str("moved nothing, ")?,
        }
        match (self.answered, self.status) {
            (Answered::Truly, Some(status)) => writeln!(f, "answered {status}")?,
            (Answered::Truly, None) => writeln!(f, "not answered")?,
            (Answered::Lost, _) => writeln!(f, "answer lost")?,
            (Answered::ServerError, _) => writeln!(f, "answer replaced by a 5xx")?,
        }
        self.changes.iter().try_for_each(|change| writeln!(f, "       {}", Inert(change)))
    }
}
