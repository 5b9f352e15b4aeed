//! Step 4: the verdict of the cold rule, which knows nothing of the application.

use super::{Comparison, Difference, Ids, KeyChange, Relation};
use crate::{access::Windows, calls::Kind, values::Span};

/// Among several earlier payments, the greatest wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ruling {
    Forward,
    /// Forward, and list for review.
    Suspect,
    Hold,
    Replay,
}

/// What is known of the earlier payment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Earlier {
    pub since_sent: Span,
    /// Absent while its success has not reached the application.
    pub since_seen: Option<Span>,
    /// Nobody knows whether it happened.
    pub is_unknown: bool,
    /// A request like this one was held against it, and not released.
    pub has_held: bool,
    pub object: Object,
}

/// Which object the earlier payment's answer is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Object {
    /// Each request would make its own, so the earlier one's can stand for both.
    Made,
    /// The intent or invoice that the request names.
    Named,
    /// Not the one that the request names, so its answer cannot be replayed.
    Another,
}

impl Earlier {
    /// One that made an object, and whose answer arrived at once.
    pub fn seen(age: Span) -> Self {
        let (since_seen, object) = (Some(age), Object::Made);
        Self { since_sent: age, since_seen, is_unknown: false, has_held: false, object }
    }
}

#[rustfmt::skip]
pub fn ruling(pair: &Comparison, earlier: Earlier, within: &Windows) -> Ruling {
    use Ruling::{Hold, Replay, Suspect};

    let unseen = earlier.since_seen.is_none();
    let (age, since_seen) = (earlier.since_sent, earlier.since_seen.unwrap_or(Span::ZERO));
    let repeat = pair.relation == Relation::Repeat && earlier.object != Object::Another;
    let quick = repeat && !unseen && !pair.kind.comes_in_runs();
    // Something besides its timing says that it is a retry.
    let backed = pair.one_order || pair.one_period || pair.counts_attempts
        || pair.kind == Kind::Subscription || earlier.object == Object::Named;
    let bare_window = within.replay_bare.min(within.replay);
    // Two equal partial refunds are ordinary.
    let plain_refund = pair.kind.gives_back() && !unseen && !pair.one_return;
    let alike = pair.relation <= Relation::Doubtful;
    let (alike_refund, alike) = (alike && plain_refund, alike && !plain_refund);
    let keys_agree = pair.key_change != KeyChange::Disagree;
    let changed = pair.relation == Relation::Changed;
    let Ids { share_one, share_one_in_keys, only_card, only_one_random, only_random, are_numbered } = pair.ids;
    let one_sum = pair.is_one_sum && pair.relation < Relation::Distinct;
    let one_sale = one_sum && pair.both_collect && pair.one_order && (pair.one_payer || (pair.are_guests && only_card));
    let one_id = one_sum && pair.both_collect && (only_card || only_one_random)
        && if pair.one_payer { share_one } else { pair.are_guests && share_one_in_keys };
    // A guest's card has a new id each time that it is typed.
    let retyped = only_card && pair.differences.contains(&Difference::Payer);
    let renamed = pair.is_for_the_same && only_random && !pair.differences.contains(&Difference::TrustedKey);
    let subscribed = pair.kind == Kind::Subscription && one_sum && pair.one_payer && (alike || only_card);
    let other = pair.relation == Relation::Other && pair.both_collect && unseen;
    let worth_a_look = !are_numbered && pair.kind != Kind::InvoiceItem;
    let nearby = pair.relation == Relation::Other && pair.one_customer;

    let table = [
        (Replay,  quick,                                 since_seen, bare_window),
        (Replay,  quick && backed,                       since_seen, within.replay),
        (Replay,  repeat && unseen,                      age,        within.replay_unseen),
        (Hold,    repeat && !unseen,                     since_seen, within.replay),
        (Hold,    alike,                                 age,        within.hold),
        (Hold,    alike && unseen,                       age,        within.hold_unseen),
        (Hold,    alike && pair.one_order && keys_agree, age,        within.hold_same_order),
        (Hold,    alike && pair.one_period,              age,        within.hold_same_period),
        (Hold,    subscribed,                            age,        within.hold_subscription),
        (Hold,    alike_refund,                          age,        within.hold_refund),
        (Hold,    earlier.has_held,                      age,        within.hold_again),
        (Hold,    (changed || renamed) && unseen,        age,        within.changed_unseen),
        (Hold,    one_sale,                              age,        within.changed_same_order),
        (Hold,    one_id || (one_sum && retyped),        age,        within.changed_same_id),
        (Hold,    other && pair.one_order,               age,        within.other_same_order),
        (Hold,    other && pair.one_customer,            age,        within.other_same_customer),
        (Suspect, changed && worth_a_look,               age,        within.suspect_changed),
        (Suspect, nearby && worth_a_look,                age,        within.suspect_other),
    ];
    let same_message = pair.relation <= Relation::Doubtful;
    let for_messages = [
        (Replay,  same_message && !unseen,               since_seen, within.replay_message),
        (Replay,  same_message && unseen,                age,        within.replay_unseen),
        (Hold,    same_message && earlier.is_unknown,    age,        within.hold_unseen),
    ];
    let mut rows = if pair.kind == Kind::Message { for_messages.iter() } else { table.iter() };
    rows.find(|(_, applies, age, window)| *applies && age < window).map_or(Ruling::Forward, |row| row.0)
}
