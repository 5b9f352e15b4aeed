//! Says what was charged twice. The sandbox's journal is the only witness of what moved.

use std::collections::HashMap;

use onceward_core::{
    Kind, Money, redact,
    rule::{Difference, KeyChange},
};
use onceward_sandbox::{Handling, Journal};

use crate::{
    Attempt, Faults, Pass, Payment, Verdict,
    payments::{Group, Link, Request, Try},
};

const NO_CALL: &str = "The command made no payment call. Either it does not pay, or its requests \
    went around the drill, as they do when the code sets a base URL, a proxy or a trust store.";
const NO_CALL_ANY_MORE: &str = "The command paid without faults but not in this pass, so no retry \
    was tested. If it remembers what it has paid, have it start from the same state each time, as \
    in `onceward drill -- sh -c './reset && ./job'`.";
const NOTHING_MOVED: &str = "No payment succeeded, so no retry was tested. The sandbox takes the \
    key that the drill sets, and starts empty in each pass.";
const COMMAND_FAILED: &str = "The command failed without any fault, so it may not have reached all \
    of its payments. Its own output says why.";

/// What one pass did, by the request that did it.
struct Witness<'a> {
    movements: HashMap<&'a str, Moved<'a>>,
    objects: HashMap<&'a str, Moved<'a>>,
}

/// Times are places in the journal's list of requests.
#[derive(Clone, Copy)]
struct Moved<'a> {
    id: &'a str,
    at: usize,
    /// When it was cancelled, or refunded or reversed in full.
    undone_at: Option<usize>,
}

impl<'a> Witness<'a> {
    fn of(journal: &'a Journal) -> Self {
        let requests = || journal.requests.iter().enumerate();
        let places: HashMap<&str, usize> = requests().map(|(at, r)| (&*r.request_id, at)).collect();
        let cancelled: HashMap<&str, usize> = requests()
            .filter(|(_, request)| request.status == Some(200))
            .filter(|(_, request)| {
                request.path.ends_with("/cancel") || &*request.method == "DELETE"
            })
            .filter_map(|(at, request)| Some((request.object_id.as_deref()?, at)))
            .collect();
        let mut returned = HashMap::<&str, (i64, Option<usize>)>::new();
        for movement in &journal.movements {
            if let Some(original) = &movement.reverses {
                let (sum, last) = returned.entry(original).or_default();
                *sum = sum.saturating_add(movement.amount);
                *last = places.get(&*movement.request_id).copied();
            }
        }
        let moved = journal.movements.iter().filter_map(|movement| {
            let (id, request) = (&*movement.id, &*movement.request_id);
            let in_full = returned.get(id).filter(|(sum, _)| *sum >= movement.amount);
            let object = movement.payment_intent.as_deref().unwrap_or(id);
            let undone_at = in_full.and_then(|(_, at)| *at).or(cancelled.get(object).copied());
            Some((request, Moved { id, at: *places.get(request)?, undone_at }))
        });
        let made = requests().filter(|(_, request)| {
            request.handling == Handling::Executed && request.status == Some(200)
        });
        let made = made.filter_map(|(at, request)| {
            let id = request.object_id.as_deref()?;
            Some((&*request.request_id, Moved { id, at, undone_at: cancelled.get(id).copied() }))
        });
        Self { movements: moved.collect(), objects: made.collect() }
    }

    fn moved(&self, attempt: &Try) -> Option<Moved<'a>> {
        let request = attempt.reply.as_ref()?.request_id.as_deref()?;
        // An invoice item moves its money later. An intent that waits for its customer may never.
        let commits = !matches!(attempt.request.content.kind, Kind::Charge | Kind::Intent);
        self.movements.get(request).or(self.objects.get(request).filter(|_| commits)).copied()
    }

    /// The attempts that moved money while an earlier one's movement stood.
    fn repeats<'g>(&self, group: &'g Group) -> Vec<&'g Try> {
        let all: Vec<_> = group.tries.iter().filter_map(|t| Some((t, self.moved(t)?))).collect();
        let stands_at = |at: usize| {
            all.iter().any(|(_, old)| old.at < at && old.undone_at.is_none_or(|end| end > at))
        };
        all.iter().filter(|(_, moved)| stands_at(moved.at)).map(|(attempt, _)| *attempt).collect()
    }
}

/// `clean` is the pass without faults, unless this is that one.
pub(crate) fn judge(
    faults: Faults,
    exit_status: u8,
    groups: &[Group],
    journal: &Journal,
    clean: Option<&Pass>,
) -> Pass {
    let witness = Witness::of(journal);
    let mut payments: Vec<_> = groups.iter().filter_map(|group| payment(group, &witness)).collect();
    if let Some(clean) = clean {
        // Real second payments are made without faults too. One that only a fault causes is not.
        let (usual, now) = (movements_by_amount(&clean.payments), movements_by_amount(&payments));
        for payment in payments.iter_mut().filter(|payment| payment.verdict == Verdict::Doubtful) {
            let amount = amount_name(payment);
            if now.get(&amount) > usual.get(&amount) {
                payment.verdict = Verdict::Duplicate;
            }
        }
    }
    let inconclusive = match (payments.is_empty(), clean) {
        (true, None) => Some(NO_CALL),
        (true, Some(_)) => Some(NO_CALL_ANY_MORE),
        _ if payments.iter().all(|one| one.verdict == Verdict::Unpaid) => Some(NOTHING_MOVED),
        (false, None) if exit_status != 0 => Some(COMMAND_FAILED),
        (false, _) => None,
    };
    Pass { faults, exit_status, inconclusive: inconclusive.map(str::to_owned), payments }
}

fn amount_name(payment: &Payment) -> Option<String> {
    payment.amount.as_ref().map(Money::to_string)
}

/// Ids may be new in each pass, so only amounts are compared.
fn movements_by_amount(payments: &[Payment]) -> HashMap<Option<String>, usize> {
    let mut counts = HashMap::new();
    for payment in payments {
        let moved = payment.attempts.iter().filter(|attempt| attempt.moved.is_some());
        *counts.entry(amount_name(payment)).or_default() += moved.count();
    }
    counts
}

fn payment(group: &Group, witness: &Witness<'_>) -> Option<Payment> {
    let first = &group.tries.first()?.request;
    let attempts = group.tries.iter().enumerate().map(|(index, attempt)| Attempt {
        idempotency_key: attempt.request.key.as_ref().map(|key| redact(&key.text)),
        status: attempt.reply.as_ref().map(|reply| reply.status),
        answered: attempt.answered,
        moved: witness.moved(attempt).map(|moved| moved.id.to_owned()),
        changes: if index == 0 { Vec::new() } else { changes(first, &attempt.request) },
    });
    let attempts: Vec<_> = attempts.collect();
    let repeats = witness.repeats(group);
    let surest = repeats.iter().max_by_key(|attempt| attempt.link);
    let verdict = match surest.map(|attempt| attempt.link) {
        Some(Link::Certain) => Verdict::Duplicate,
        Some(Link::Likely) => Verdict::Doubtful,
        None if attempts.iter().any(|attempt| attempt.moved.is_some()) => Verdict::Once,
        None => Verdict::Unpaid,
    };
    let amount = first.content.amount.clone();
    let excess = surest.and(amount.as_ref()).and_then(|amount| {
        Some(amount.with_minor(amount.minor.checked_mul(repeats.len().try_into().ok()?)?))
    });
    Some(Payment {
        operation: first.operation,
        counterparty: redact(&first.content.counterparty.to_string()),
        amount,
        verdict,
        excess,
        fix: surest.map(|attempt| fix(first, &attempt.request)),
        attempts,
    })
}

fn changes(first: &Request, later: &Request) -> Vec<String> {
    let pair = later.compared_to(first);
    let of_the_key = (pair.key_change != KeyChange::Same).then(|| pair.key_change.in_words());
    let others = pair.differences.iter().filter(|one| **one != Difference::KeysDisagree);
    let places = later.places_changed_since(first);
    let places = (!places.is_empty()).then(|| format!("it changed {}", places.join(", and ")));
    let all = of_the_key.map(str::to_owned).into_iter().chain(others.map(Difference::in_words));
    all.chain(places).map(|change| redact(&change)).collect()
}

fn fix(first: &Request, later: &Request) -> String {
    let pair = later.compared_to(first);
    let of_the_key = match pair.key_change {
        KeyChange::Same => "Send every attempt to the same endpoint, under one key",
        KeyChange::Missing => "Send an Idempotency-Key with every attempt",
        KeyChange::Generated => "Choose the key yourself, since a random one is new each time",
        KeyChange::Uuid => "Take the random UUID out of the key",
        KeyChange::Clock => "Take the time out of the key",
        KeyChange::Counter => "Take the attempt's number out of the key",
        KeyChange::Arrangement | KeyChange::Disagree => "Build the key in one place",
    };
    let of_the_rest = if pair.differences.iter().all(|one| *one == Difference::KeysDisagree) {
        ""
    } else {
        " Send the same parameters each time, since a known key with others is refused."
    };
    format!(
        "{of_the_key}. Make it from an id that was stored before the first attempt, as in \
         \"collect-\" + invoice.id.{of_the_rest}"
    )
}
