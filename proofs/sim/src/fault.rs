//! What goes wrong by chance, and what can be broken on purpose.

use std::collections::BTreeMap;

use clap::ValueEnum;

use crate::dice::Dice;

/// `ValueEnum` lists these, so a new one is drawn too. Their order decides what a seed means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Fault {
    #[value(skip)]
    Crash(Point),
    #[value(skip)]
    Freeze(Point),
    ClockAhead,
    ClockBack,
    /// By over a year, until it leaps back.
    ClockLeaps,
    CommitFails,
    CommitSucceedsButReportsFailure,
    QueueLong,
    QueueFull,
    TooManyWait,
    BudgetSpent,
    VendorUnreachable,
    RequestLost,
    RequestDelayed,
    AnswerLost,
    Saved500BeforeMoving,
    Saved500AfterMoving,
    RateLimited,
    Declined,
    /// 3-D Secure.
    Challenged,
    /// A run with stable keys goes straight to the vendor.
    ProxyBypassed,
    ReadFails,
    CallerHangsUp,
    /// The proxy handed its answer over, and it got no further.
    ReplyLost,
}

/// Where in its work a node can crash or freeze.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Point {
    Arrived,
    Admitted,
    /// It has checked that its ticket is fresh, so it will send however late it wakes.
    AboutToSend,
    Sent,
    Heard,
    Recorded,
    Answered,
    /// It has read from the vendor, and not yet recorded what it saw.
    Read,
}

/// A mistake in the simulated node, which the checker has to notice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Bug {
    /// Sends again under a new key when an answer is lost
    DoubleSend,
    /// Checks caps against the totals as they were when the call arrived
    CapRace,
    /// Leaves order references out of what is compared
    IgnoredReference,
    /// Reports a commit that did not happen
    LostCommit,
    /// Runs no background work
    IdleWorker,
    /// Keeps the totals of a transaction that was rolled back
    LeakedTotal,
    /// Lets a stored "not paid" decide, without reading the object
    StaleUnpaid,
    /// Sends under a key of the proxy's in place of the application's
    OwnKey,
    /// Flows replay what they have learned to hold, with no person's word.
    LearnedReplay,
}

/// In thousandths. Each history has only some faults, so that one kind does not hide another.
pub(crate) fn draw_rates(dice: &Dice) -> BTreeMap<Fault, i64> {
    use Fault::*;
    let of_nodes = Point::value_variants().iter().flat_map(|&point| [Crash(point), Freeze(point)]);
    let most = |fault| match fault {
        Crash(_) | Freeze(_) | ClockAhead | ClockBack => 60,
        ClockLeaps => 5,
        _ => 250,
    };
    let share = dice.pick([10, 30, 60]);
    of_nodes
        .chain(Fault::value_variants().iter().copied())
        .filter(|_| dice.percent(share))
        .map(|fault| (fault, dice.within(1..most(fault))))
        .collect()
}
