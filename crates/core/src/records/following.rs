//! How far one account's events and past have been read, and when to read on.

use serde::{Deserialize, Serialize};

use crate::values::{Span, Time};

const IMPORTS: Span = Span::days(35);
/// Only an event names a request's idempotency key, so the last day of the past is read from those.
const KEYS_MATTER_FOR: Span = Span::hours(25);
/// The vendor keeps its events for 30 days.
const EVENTS_REACH: Span = Span::days(29);
/// An event can be listed late, and clocks differ.
const OVERLAP: Span = Span::minutes(5);

/// The vendor allows a month 500 reads for each payment, and at least 10,000. Looking at this pace
/// takes 1,000 and 25 for each payment, which leaves the other reads room within a fifth of that.
const SLOWEST: Span = Span::minutes(44);
const READS_FOR_A_PAYMENT: i64 = 25;
const FASTEST: Span = Span::seconds(30);
/// With one read to spare, this is the wait. With ten it is a tenth.
const SPENDS_OVER: Span = Span::hours(1);
const MOST_SPARE: i64 = 10_000;
const AFTER_A_FAILURE: Span = Span::minutes(1);
/// The vendor may no longer know the event at which a page begins.
const TRIES_OF_A_PAGE: u32 = 3;
const AFTER_A_REFUSAL: Span = Span::hours(6);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Following {
    /// Every event from before this has been taken in.
    pub read_until: Option<Time>,
    /// The payments from then on are known, once the past has been read.
    pub known_since: Option<Time>,
    pub due_at: Option<Time>,
    /// The passes that are under way.
    events: Option<Look>,
    past: Option<Look>,
    /// How many payments of the past have been read.
    pub imported: u64,
    pub reads: u64,
    /// Reads that the account's payments have earned, and that are not yet spent.
    spare: i64,
    pub trouble: Option<Blindness>,
    failures: u32,
}

/// One page of a pass, which runs from the newest to the oldest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Look {
    pub source: Source,
    pub since: Time,
    pub until: Time,
    /// Where the page before it ended, in the vendor's own terms.
    pub after: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    Events,
    /// The lists of charges, refunds and their like.
    Lists,
}

/// Why a page could not be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Blindness {
    /// The vendor has no events.
    NoEvents,
    /// The account's secret may not read them.
    Refused,
    Unreachable,
}

impl Following {
    /// The past is still being read.
    pub fn is_importing(&self) -> bool {
        self.past.is_some()
    }

    /// When the newest event that it does not know of could have happened, at the earliest.
    pub fn lag(&self, now: Time) -> Option<Span> {
        self.read_until.map(|until| now.since(until))
    }

    /// Whether events are known as far as they would be after a look that began at this time.
    pub fn has_reached(&self, time: Time) -> bool {
        self.events.is_none() && self.read_until >= Some(time)
    }

    /// The page to read next. New events go before the past if they are wanted up to `wanted`.
    pub fn next_look(&mut self, wanted: Option<Time>, now: Time) -> Look {
        // A clock that was far ahead has left a mark that would hide every event until then.
        self.read_until = self.read_until.filter(|until| *until <= now + OVERLAP);
        let is_wanted = self.read_until < wanted || self.lag(now).is_none_or(|lag| lag > OVERLAP);
        if let Some(look) = self.events.as_ref().or(self.past.as_ref().filter(|_| !is_wanted)) {
            return look.clone();
        }
        let since = match self.read_until.filter(|until| now.since(*until) < EVENTS_REACH) {
            Some(until) => until - OVERLAP,
            None => {
                let since = self.read_until.unwrap_or(Time::EPOCH).max(now - IMPORTS);
                if Some(since) != self.read_until {
                    self.known_since = Some(since);
                }
                let until = now - KEYS_MATTER_FOR + OVERLAP;
                self.past = Some(Look { source: Source::Lists, since, until, after: None });
                now - KEYS_MATTER_FOR
            }
        };
        let look = Look { source: Source::Events, since, until: now + OVERLAP, after: None };
        self.events.insert(look).clone()
    }

    /// `next` is where the following page starts. `payments` counts those that were new to the store
    /// or the proxy's own.
    pub fn note_page(&mut self, look: &Look, next: Option<String>, payments: usize, now: Time) {
        let rest = next.map(|after| Look { after: Some(after), ..look.clone() });
        if look.source == Source::Lists || self.read_until.is_none() {
            self.imported = self.imported.saturating_add(payments as u64);
        }
        match look.source {
            Source::Lists => self.past = rest,
            Source::Events => {
                let reached = rest.is_none().then_some(look.until - OVERLAP);
                (self.read_until, self.events) = (reached.or(self.read_until), rest);
            }
        }
        let earned = i64::try_from(payments).unwrap_or(0).saturating_mul(READS_FOR_A_PAYMENT);
        self.spare = self.spare.saturating_add(earned - 1).clamp(0, MOST_SPARE);
        let is_under_way = self.events.is_some() || self.past.is_some();
        let wait = Span(SPENDS_OVER.0 / self.spare.max(1)).clamp(FASTEST, SLOWEST);
        self.due_at = Some(if is_under_way { now } else { now + wait });
        (self.reads, self.trouble, self.failures) = (self.reads.saturating_add(1), None, 0);
    }

    pub fn note_failure(&mut self, why: Blindness, now: Time) {
        let wait = Span(AFTER_A_FAILURE.0 << self.failures.min(8)).min(SLOWEST);
        self.due_at = Some(match why {
            Blindness::NoEvents => Time::NEVER,
            Blindness::Refused => now + AFTER_A_REFUSAL,
            Blindness::Unreachable => now + wait,
        });
        self.reads = self.reads.saturating_add((why != Blindness::NoEvents).into());
        (self.trouble, self.failures) = (Some(why), self.failures.saturating_add(1));
        self.events.take_if(|_| self.failures >= TRIES_OF_A_PAGE);
    }

    /// Later than this, a due time was set by a wrong clock.
    pub const LONGEST_WAIT: Span = AFTER_A_REFUSAL;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::START;

    #[test]
    fn a_page_that_keeps_failing_starts_its_pass_again() {
        let mut following = Following::default();
        let look = following.next_look(None, START);
        following.note_page(&look, Some("gone".into()), 0, START);
        let places = [(); 3].map(|()| {
            following.note_failure(Blindness::Unreachable, START);
            following.next_look(None, START).after.is_some()
        });
        assert_eq!(places, [true, true, false]);
    }

    #[test]
    fn each_pass_overlaps_the_one_before_and_a_gap_is_read_from_the_lists() {
        let mut following = Following::default();
        let mut pass = |now: Time| {
            let look = following.next_look(None, now);
            following.note_page(&look, None, 0, now);
            (look.source, now.since(look.since))
        };
        assert_eq!(pass(START), (Source::Events, Span::hours(25)));
        assert_eq!(pass(START), (Source::Lists, Span::days(35)));
        assert_eq!(pass(START + Span::hours(1)), (Source::Events, Span::minutes(65)));
        let later = START + Span::hours(1) + Span::days(30);
        assert_eq!(pass(later), (Source::Events, Span::hours(25)));
        assert_eq!(pass(later), (Source::Lists, Span::days(30)));
        // The clock is set back.
        assert_eq!(pass(START), (Source::Events, Span::hours(25)));
    }
}
