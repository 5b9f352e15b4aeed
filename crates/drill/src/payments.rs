//! Groups one pass's attempts into payments, and picks the answers to hide.

use std::collections::HashMap;

use onceward_core::{
    ClientKey, Content, KeyId, Time,
    rule::{Comparison, Profile, Relation, compare, flow::Sketch},
};

use crate::{Answered, Faults};

/// A request that would move money now.
pub(crate) struct Request {
    pub operation: &'static str,
    pub namespace: String,
    pub content: Content,
    pub key: Option<ClientKey>,
    pub arrived_at: Time,
}

pub(crate) struct Reply {
    pub status: u16,
    pub request_id: Option<String>,
}

/// How surely an attempt is a retry of a payment's first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Link {
    /// It differs in more than noise, so it may be a real second payment.
    Likely,
    Certain,
}

pub(crate) struct Try {
    pub request: Request,
    pub link: Link,
    pub reply: Option<Reply>,
    pub answered: Answered,
}

pub(crate) struct Group {
    /// Never empty.
    pub tries: Vec<Try>,
    hidden: Option<Hidden>,
    /// A success has reached the command.
    is_seen: bool,
}

/// The key of the first success, and how many answers under it have been hidden.
struct Hidden {
    key: Option<ClientKey>,
    count: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Place {
    group: usize,
    attempt: usize,
}

pub(crate) struct Payments {
    faults: Faults,
    failures: u32,
    pub groups: Vec<Group>,
    /// By namespace and idempotency key.
    by_key: HashMap<(String, String), usize>,
}

impl Request {
    pub(crate) fn compared_to(&self, first: &Self) -> Comparison {
        compare(&first.profile(), &self.profile(), false)
    }

    /// The places of `first` that this attempt did not keep, in a flow's own words.
    pub(crate) fn places_changed_since(&self, first: &Self) -> Vec<String> {
        let both = Sketch::of(&first.profile()).zip(Sketch::of(&self.profile()));
        let places = both.map(|(first, later)| first.changes_in(&later)).unwrap_or_default();
        places.iter().map(ToString::to_string).collect()
    }

    fn profile(&self) -> Profile<'_> {
        Profile::new(&self.content, self.key.as_ref(), KeyId(0), self.arrived_at)
    }
}

impl Group {
    fn is_unseen(&self) -> bool {
        self.hidden.is_some() && !self.is_seen
    }

    fn link(&self, request: &Request) -> Option<Link> {
        let first = &self.tries.first()?.request;
        let (old, new) = (&first.content, &request.content);
        let may_match = old.counterparty == new.counterparty || self.is_unseen();
        if !may_match || first.namespace != request.namespace || old.amount != new.amount {
            return None;
        }
        if new.confirms.is_some() && new.confirms == old.confirms {
            return Some(Link::Certain);
        }
        let pair = request.compared_to(first);
        let is_likely = match pair.relation {
            Relation::Repeat => return Some(Link::Certain),
            Relation::Doubtful | Relation::Changed => {
                self.is_unseen() || pair.one_order || pair.one_period
            }
            // As when a retry makes a new customer, or falls back from an intent to a charge.
            Relation::Other => {
                self.is_unseen() && pair.both_collect && (pair.one_order || pair.one_customer)
            }
            Relation::Distinct => false,
        };
        is_likely.then_some(Link::Likely)
    }
}

impl Payments {
    /// `failures` is how many answers under a payment's first key are hidden.
    pub(crate) fn new(faults: Faults, failures: u32) -> Self {
        Self { faults, failures, groups: Vec::new(), by_key: HashMap::new() }
    }

    pub(crate) fn arrive(&mut self, request: Request) -> Place {
        let key = request.key.as_ref().map(|key| (request.namespace.clone(), key.text.clone()));
        let under_key = key.as_ref().and_then(|key| self.by_key.get(key));
        let found = under_key.map(|&group| (Link::Certain, group)).or_else(|| {
            let groups = self.groups.iter().enumerate();
            groups.filter_map(|(index, group)| Some((group.link(&request)?, index))).max()
        });
        let (link, group) = found.unwrap_or((Link::Certain, self.groups.len()));
        self.by_key.extend(key.map(|key| (key, group)));

        let attempt = Try { request, link, reply: None, answered: Answered::Truly };
        let Some(known) = self.groups.get_mut(group) else {
            self.groups.push(Group { tries: vec![attempt], hidden: None, is_seen: false });
            return Place { group, attempt: 0 };
        };
        known.tries.push(attempt);
        Place { group, attempt: known.tries.len() - 1 }
    }

    /// Records the sandbox's reply, and says what the command is to get.
    pub(crate) fn answer(&mut self, place: Place, reply: Reply) -> Answered {
        let Some(group) = self.groups.get_mut(place.group) else { return Answered::Truly };
        let Some(attempt) = group.tries.get_mut(place.attempt) else { return Answered::Truly };
        let succeeded = (200..300).contains(&reply.status);
        attempt.reply = Some(reply);
        let fault = match self.faults {
            Faults::LostAnswers if succeeded => Answered::Lost,
            Faults::ServerErrors if succeeded => Answered::ServerError,
            Faults::None | Faults::LostAnswers | Faults::ServerErrors => return Answered::Truly,
        };
        let key = &attempt.request.key;
        let hidden = group.hidden.get_or_insert_with(|| Hidden { key: key.clone(), count: 0 });
        // Without a key, a second request has already moved the money again.
        let most = if key.is_some() { self.failures } else { 1 };
        if hidden.key == *key && hidden.count < most {
            hidden.count += 1;
            attempt.answered = fault;
        } else {
            group.is_seen = true;
        }
        attempt.answered
    }
}
