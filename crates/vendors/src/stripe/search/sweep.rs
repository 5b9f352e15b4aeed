//! One pass down a list, newest first, that serves the windows of many claims.

use onceward_core::{Claim, Span, Time, machine::LONGEST_SEND};
use serde_json::Value;

use crate::{
    Reader, ask,
    stripe::objects::{self, escape, id_of, number},
};

/// For one claim's window. Where claims share the pages, their own payments fill many.
const MOST_PAGES: usize = 30;
const MOST_SHARED_PAGES: usize = 120;
/// Most payments are made within seconds, and a busy account's events fill many pages a minute.
const PROMPTLY: Span = Span::seconds(5);
const CLOCK_SKEW: Span = Span::minutes(2);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct List {
    pub namespace: String,
    pub api_version: Option<String>,
    /// It ends in `?` or `&`.
    pub target: String,
    pub takes_created: bool,
    /// The field that says when an entry was made.
    pub time: &'static str,
}

/// In Stripe's seconds, with both ends.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub since: u64,
    pub until: u64,
}

/// Why the sweep stopped reading for a window.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    /// It was read whole, or is no longer wanted.
    Complete,
    TooLong,
    /// The account's secret may not read this list.
    Refused,
    /// Stripe could not be asked.
    Failed,
}

struct Wanted {
    window: Window,
    pages: usize,
    end: Option<End>,
}

pub(super) struct Sweep<'a> {
    list: &'a List,
    wanted: Vec<Wanted>,
    /// The target of the query that is being paged, and the last entry that it gave.
    cursor: Option<(String, Value)>,
}

impl List {
    pub(super) fn new(claim: &Claim, target: String) -> Self {
        let (namespace, api_version) = (claim.namespace.clone(), claim.api_version.clone());
        Self { namespace, api_version, target, takes_created: true, time: "created" }
    }
}

impl Window {
    /// When a claim's object was probably made.
    pub(super) fn narrow(claim: &Claim) -> Self {
        Self::new(claim.sent_at - PROMPTLY, claim.sent_at + PROMPTLY)
    }

    /// When it can have been made.
    pub(super) fn wide(claim: &Claim) -> Self {
        Self::new(claim.sent_at - CLOCK_SKEW, claim.last_sent_at + LONGEST_SEND + CLOCK_SKEW)
    }

    fn new(since: Time, until: Time) -> Self {
        let second = |time: Time| u64::try_from(time.timestamp().as_second()).unwrap_or(0);
        Self { since: second(since), until: second(until) + 1 }
    }

    pub(super) fn contains(self, second: u64) -> bool {
        (self.since..=self.until).contains(&second)
    }
}

impl<'a> Sweep<'a> {
    pub(super) fn new(list: &'a List, windows: impl IntoIterator<Item = Window>) -> Self {
        let wanted = windows.into_iter().map(|window| Wanted { window, pages: 0, end: None });
        Self { list, wanted: wanted.collect(), cursor: None }
    }

    /// The next page, until each window has its end. It can hold entries from between the windows.
    pub(super) async fn next(&mut self, from: &dyn Reader) -> Option<Vec<Value>> {
        let since = self.open().map(|own| own.window.since).min()?;
        let until = self.open().map(|own| own.window.until).max()?;
        let List { namespace, api_version, target, takes_created, time } = self.list;
        let (query, after) = match self.cursor.take() {
            // Otherwise no window wants what comes next, and a new query leaps over that.
            Some((query, last)) if !takes_created || number(&last, time) <= until => {
                (query, format!("&starting_after={}", escape(id_of(&last).unwrap_or_default())))
            }
            _ if *takes_created => {
                let created = format!("created[gte]={since}&created[lte]={until}");
                (format!("{target}{created}&limit=100"), String::new())
            }
            _ => (format!("{target}limit=100"), String::new()),
        };
        let request = objects::get(format!("{query}{after}"), namespace, api_version.as_deref());
        let Ok(answer) = ask(from, request).await else { return self.end_all(End::Failed) };
        let mut list = objects::json(&answer);
        let Some(Value::Array(page)) = list.get_mut("data").map(Value::take) else {
            return self.end_all(End::Refused);
        };
        match page.last().filter(|_| list.get("has_more") == Some(&Value::Bool(true))) {
            Some(last) => {
                self.pass(number(last, time), until);
                self.cursor = Some((query, last.clone()));
            }
            None => _ = self.end_all(End::Complete),
        }
        Some(page)
    }

    /// By its place among the windows that were given.
    pub(super) fn drop_window(&mut self, place: usize) {
        if let Some(own) = self.wanted.get_mut(place) {
            own.end = Some(End::Complete);
        }
    }

    /// One for each window, in their order.
    pub(super) fn ends(self) -> Vec<End> {
        self.wanted.into_iter().map(|own| own.end.unwrap_or(End::TooLong)).collect()
    }

    fn open(&mut self) -> impl Iterator<Item = &mut Wanted> {
        self.wanted.iter_mut().filter(|own| own.end.is_none())
    }

    /// Counts a page that went back to `oldest` against the windows that it was read for.
    fn pass(&mut self, oldest: u64, newest_until: u64) {
        let reached = if self.list.takes_created { oldest.min(newest_until) } else { 0 };
        let served: Vec<_> = self.open().filter(|own| own.window.until >= reached).collect();
        let most = if served.len() > 1 { MOST_SHARED_PAGES } else { MOST_PAGES };
        for own in served {
            own.pages += 1;
            if oldest < own.window.since {
                own.end = Some(End::Complete);
            } else if own.pages >= most {
                own.end = Some(End::TooLong);
            }
        }
    }

    fn end_all(&mut self, end: End) -> Option<Vec<Value>> {
        self.open().for_each(|own| own.end = Some(end));
        None
    }
}
