//! The business that one history is about: its keys, its caps, and what it means to pay.

use std::{collections::BTreeMap, iter};

use crate::{
    dice::Dice,
    fault::{Fault, draw_rates},
};

/// Times and their differences are in milliseconds.
pub(crate) type Millis = i64;

pub(crate) const SECOND: Millis = 1_000;
pub(crate) const MINUTE: Millis = 60 * SECOND;
pub(crate) const HOUR: Millis = 60 * MINUTE;
pub(crate) const DAY: Millis = 24 * HOUR;
/// How far a node's clock may be from the vendor's.
pub(crate) const MOST_SKEW: Millis = 90 * MINUTE;
/// The first of October 2026.
const A_MIDNIGHT: Millis = 20_727 * DAY;

#[derive(Debug, PartialEq)]
pub(crate) struct Plan {
    pub start: Millis,
    pub nodes: usize,
    pub vendor_idempotency: bool,
    /// The vendor can say what a given idempotency key did.
    pub has_events: bool,
    /// Now and then an operator acts on a review item, rightly or not.
    pub has_operator: bool,
    /// What the account's flows have wrongly learned before this history.
    pub lie: Option<Lie>,
    /// The parent of each scoped key.
    pub parents: Vec<Option<usize>>,
    pub caps: Vec<Cap>,
    pub jobs: Vec<Job>,
    pub fault_rates: BTreeMap<Fault, i64>,
}

/// A past that is unlike the present, as after a deploy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lie {
    /// Each attempt had a new order number.
    pub orders_change: bool,
    /// The host's name and the idempotency key named the payment.
    pub has_false_references: bool,
    pub cadence: Millis,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Cap {
    pub measure: Measure,
    /// In cents, or a count.
    pub most: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Measure {
    /// Absent for the account.
    pub key: Option<usize>,
    pub period: Period,
    pub is_count: bool,
    pub direction: Option<Direction>,
    pub per_party: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Period {
    Call,
    Hour,
    Day,
    Lifetime,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Direction {
    In,
    Out,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Party {
    Customer(usize),
    Seller(usize),
    Reader(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Action {
    Charge,
    /// Makes an intent and confirms it. If that does not pay it, its customer still can.
    Pay,
    /// Of a part of an old, large charge.
    Refund,
    /// Of the charge that the same job has just made.
    RefundAll,
    Transfer,
    Message,
    Create,
    Raise,
    Confirm,
    /// A confirm that only sets the money aside.
    Authorise,
    Capture,
    Cancel,
    /// A person cancels it at the vendor, past the proxy.
    CancelOutside,
}

/// One business intent. However often it is run, each of its actions is meant to happen once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Job {
    pub number: usize,
    pub actions: &'static [Action],
    pub party: Party,
    pub cents: u64,
    pub reference: Reference,
    pub keys: Keys,
    pub noise: Noise,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reference {
    None,
    InMetadata,
    InDescription,
    /// In the `Onceward-Intent` header.
    Declared,
}

/// How the application makes its idempotency keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keys {
    None,
    Fresh,
    Stable,
    StableUuid,
}

/// What else changes between its attempts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Noise {
    None,
    AttemptCounter,
    HostLabel,
}

impl Action {
    pub(crate) fn direction(self) -> Direction {
        match self {
            Self::Refund | Self::RefundAll | Self::Transfer | Self::Message => Direction::Out,
            _ => Direction::In,
        }
    }

    /// Money moves or is set aside, or a message leaves.
    pub(crate) fn pays(self) -> bool {
        !matches!(self, Self::Create | Self::Raise | Self::Cancel | Self::CancelOutside)
    }
}

impl Plan {
    pub(crate) fn draw(dice: &Dice) -> Self {
        let keys = 1 + dice.below(4);
        let parent = |key| (key > 0 && dice.percent(70)).then(|| dice.below(key));
        let holders = (0..keys).map(Some).chain([None]);
        let capped = holders.flat_map(|key| iter::repeat_n(key, dice.pick([0, 0, 1, 1, 2])));
        // A crowd of equal payments takes the rule's other way through its indexes.
        let is_crowd = dice.percent(10);
        let jobs = if is_crowd { 10 + dice.below(6) } else { 2 + dice.below(8) };
        Self {
            start: A_MIDNIGHT - dice.within(0..dice.pick([SECOND, MINUTE, 3 * HOUR])),
            nodes: 1 + dice.below(3),
            vendor_idempotency: dice.percent(70),
            has_events: dice.percent(70),
            has_operator: dice.percent(30),
            lie: dice.percent(20).then(|| Lie {
                orders_change: dice.percent(70),
                has_false_references: dice.percent(40),
                cadence: dice.pick([5 * SECOND, 3 * HOUR, 30 * DAY]),
            }),
            parents: (0..keys).map(parent).collect(),
            caps: capped.map(|key| Cap::draw(dice, key, is_crowd)).collect(),
            jobs: (0..jobs).map(|number| Job::draw(dice, number, is_crowd)).collect(),
            fault_rates: draw_rates(dice),
        }
    }

    /// The caps of a key, its ancestors and the account.
    pub(crate) fn caps_over(&self, key: usize) -> impl Iterator<Item = &Cap> {
        let lineage = move || iter::successors(Some(key), |key| *self.parents.get(*key)?);
        let is_over = move |holder| lineage().any(|own| own == holder);
        self.caps.iter().filter(move |cap| cap.measure.key.is_none_or(is_over))
    }
}

impl Cap {
    fn draw(dice: &Dice, key: Option<usize>, is_crowd: bool) -> Self {
        let period = dice.pick([Period::Call, Period::Hour, Period::Day, Period::Lifetime]);
        let is_count = period != Period::Call && dice.percent(30);
        let payments = dice.pick([2, 3, 4, 6, 9]) + if is_crowd { 6 } else { 0 };
        let most = match period {
            Period::Call => dice.pick([1_999, 2_000]),
            _ if is_count => payments,
            _ => payments * 1_000 - dice.pick([0, 1]),
        };
        let direction = dice.pick([None, None, Some(Direction::In), Some(Direction::Out)]);
        let per_party = period != Period::Call && dice.percent(25);
        Self { measure: Measure { key, period, is_count, direction, per_party }, most }
    }
}

impl Job {
    fn draw(dice: &Dice, number: usize, is_crowd: bool) -> Self {
        use Action::*;

        let checkout = dice.pick::<&[Action], _>([
            &[Create],
            &[Create, Confirm],
            &[Create, Raise, Confirm],
            &[Create, Raise, Authorise, Capture],
            &[Create, Authorise, Cancel],
            &[Create, Raise, Cancel],
            &[Create, Authorise, CancelOutside],
            &[Create, CancelOutside],
        ]);
        let who = dice.below(2);
        let (actions, party) = dice.pick::<(&[Action], _), _>([
            (&[Charge], Party::Customer(who)),
            (&[Charge], Party::Customer(who)),
            (&[Pay], Party::Customer(who)),
            (&[Pay], Party::Customer(who)),
            (&[Charge, RefundAll], Party::Customer(who)),
            (checkout, Party::Customer(who)),
            (checkout, Party::Customer(who)),
            (&[Refund], Party::Customer(who)),
            (&[Transfer], Party::Seller(who)),
            (&[Message], Party::Reader(who)),
        ]);
        let named = dice.pick([Reference::InMetadata, Reference::InDescription]);
        let keys =
            dice.pick([Keys::None, Keys::Fresh, Keys::Fresh, Keys::Stable, Keys::StableUuid]);
        // Under one key, other parameters would only be an error.
        let is_noisy = matches!(keys, Keys::None | Keys::Fresh) && actions != [Message];
        let noise = dice.pick([Noise::None, Noise::None, Noise::AttemptCounter, Noise::HostLabel]);
        let job = Self {
            number,
            actions,
            party,
            cents: dice.pick([1_000, 1_000, 2_000]),
            reference: dice.pick([
                Reference::None,
                Reference::None,
                named,
                named,
                Reference::Declared,
            ]),
            keys,
            noise: if is_noisy { noise } else { Noise::None },
        };
        let in_crowd = Self { actions: &[Charge], party: Party::Customer(0), cents: 1_000, ..job };
        if is_crowd { in_crowd } else { job }
    }

    /// An intent that is to be raised starts at half its amount.
    pub(crate) fn cents_for(&self, action: Action) -> u64 {
        let starts_low = action == Action::Create && self.actions.contains(&Action::Raise);
        if starts_low { self.cents / 2 } else { self.cents }
    }

    pub(crate) fn has_stable_keys(&self) -> bool {
        matches!(self.keys, Keys::Stable | Keys::StableUuid)
    }

    pub(crate) fn names_an_order(&self) -> bool {
        matches!(self.reference, Reference::InMetadata | Reference::InDescription)
    }
}
