//! The list of payments: what the claims of one subject come to. Every total is a sum over it.

use std::{collections::BTreeSet, ops::Range};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    access::{Account, Direction},
    calls::{Aftermath, Kind, Price},
    ledger,
    records::{AuditRow, Claim, Origin, PaymentState, Standing, State},
    rule::object_tag,
    storage::{Tx, TxResult, claims_filed},
    values::{AccountId, ClaimId, Digest, KeyId, Money, Span, Time, named_enum, redact},
};

const SOONEST_LOOK: Span = Span::seconds(2);
/// Of the claims on one object, the newest are read. Stripe allows far fewer attempts on an intent.
const MOST_CLAIMS: usize = 100;
/// A session, or a subscription's first invoice, can be paid for this long.
const PAYABLE_FOR: Span = Span::days(1);
/// A bank debit's charge is made this long before it has paid, at most.
const LONGEST_DEBIT: Span = Span::days(21);
/// A later claim can be dated this long before an earlier one, by a clock that was set back.
const WRONG_CLOCK: Span = Span::days(6);
const CLOCKS_DIFFER_BY: Span = Span::minutes(1);

named_enum!(
    /// Who asked for a payment.
    pub Initiator {
        Proxy = "proxy",
        /// A request that did not cross the proxy, as from the Dashboard.
        Outside = "outside",
        /// The vendor by itself, as in a renewal, or its lists do not say who.
        Vendor = "vendor",
    }
);

/// One row of the list. It is stored in the clear.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Payment {
    pub id: ClaimId,
    /// When its money moved, or else when it was sent.
    pub at: Time,
    pub account_id: AccountId,
    /// Absent for the account's own balance.
    pub connected_account: Option<String>,
    pub origin: Initiator,
    /// Absent if no key asked for it.
    pub key: Option<KeyId>,
    pub run_id: Option<String>,
    pub operation: String,
    /// Who paid or was paid. For a refund, the customer who gets it.
    pub payer: Option<String>,
    pub object: Option<String>,
    pub state: PaymentState,
    pub direction: Direction,
    /// What moved, or else what is asked for. Absent if that is not known.
    pub amount: Option<Money>,
    /// The subscription, invoice, session or credit note whose money this is.
    pub part_of: Option<ClaimId>,
    /// The last call that asked for its money, as a payment's id.
    pub request: ClaimId,
    /// The vendor moves its money by another object. It leaves the list once that is in it.
    pub is_stand_in: bool,
}

/// All claims on one object.
pub struct Subject {
    first: Claim,
    /// Oldest first.
    later: Vec<Claim>,
    /// The proxy's own claim that led to it, if it was seen from outside.
    whole: Option<Claim>,
    /// Another subject stands for the same object.
    is_a_copy: bool,
}

/// What one claim knows of its object.
struct View {
    state: PaymentState,
    amount: Option<Money>,
    /// Of two views the higher stands, and then the later.
    weight: (u8, Time),
}

impl Payment {
    /// Zero unless it was paid.
    pub fn moved(&self) -> Option<Money> {
        let has_moved = self.state.has_moved();
        self.amount.as_ref().map(|own| if has_moved { own.clone() } else { own.with_minor(0) })
    }

    /// Whether this may be the money of a stand-in of the same payer. The vendor's events do not
    /// always tie a charge to its invoice, and its lists never do.
    pub fn may_be_money_of(&self, stand_in: &Self) -> bool {
        (self.account_id, &self.connected_account, self.direction)
            == (stand_in.account_id, &stand_in.connected_account, stand_in.direction)
            && (stand_in.is_stand_in && !self.is_stand_in)
            && (self.state.has_moved() && stand_in.state.has_moved())
            && (stand_in.amount.is_none() || stand_in.amount == self.amount)
    }

    /// When a stand-in for this payment can have been listed.
    pub fn times_of_stand_ins(&self) -> Range<Time> {
        self.at - PAYABLE_FOR..self.at + LONGEST_DEBIT
    }
}

impl Subject {
    /// Nothing if `id` names no subject that is still stored.
    pub fn load(tx: &mut dyn Tx, id: ClaimId) -> TxResult<Option<Self>> {
        let Some(first) = tx.claim(id)?.filter(|own| own.subject == id) else { return Ok(None) };
        let list = Self::list_of(&*tx.account(first.account)?, &first);
        let mut later = list.map_or(Ok(Vec::new()), |list| claims_filed(tx, list))?;
        // Of the subjects on one object, the proxy's own and oldest stands.
        let is_a_copy = later.iter().any(|other| {
            (other.subject, &other.object) == (other.id, &first.object)
                && other.origin.is_none()
                && other.standing().is_some()
                && (first.origin.is_some() || other.id < id)
        });
        let whole = first.origin.as_ref().and_then(|own| own.part_of);
        let whole =
            whole.map(|id| tx.claim(id)).transpose()?.flatten().filter(|own| own.subject != id);
        later.retain(|own| own.subject == id && own.id != id);
        later.sort_by_key(|own| own.id);
        Ok(Some(Self { first, later, whole, is_a_copy }))
    }

    /// The subjects whose rows a call on this claim can have changed.
    pub fn touched_by(tx: &mut dyn Tx, claim: &Claim) -> TxResult<Vec<ClaimId>> {
        let others = claims_on(tx, claim.account, claim.movement.aftermath.objects())?;
        Ok(others.iter().chain([claim]).map(|own| own.subject).collect())
    }

    /// The tag under which the claims on this one's object are read, since when, and how many.
    pub fn list_of(account: &Account, claim: &Claim) -> Option<(Digest, Time, usize)> {
        let since = if claim.has_made_object { claim.sent_at - WRONG_CLOCK } else { Time::EPOCH };
        Some((object_tag(account, claim.object.as_deref()?), since, MOST_CLAIMS))
    }

    /// Leaves out a subject whose only claims have failed.
    pub fn all_on(
        tx: &mut dyn Tx,
        account: AccountId,
        object: &str,
    ) -> TxResult<BTreeSet<ClaimId>> {
        Ok(claims_on(tx, account, &[object.to_owned()])?.iter().map(|own| own.subject).collect())
    }

    pub fn claims(&self) -> impl DoubleEndedIterator<Item = &Claim> {
        [&self.first].into_iter().chain(&self.later)
    }

    pub fn whole(&self) -> Option<&Claim> {
        self.whole.as_ref()
    }

    /// Whether its money may have been asked for by an object that the list has a stand-in for.
    pub fn may_replace_a_stand_in(&self) -> bool {
        self.first.origin.is_some() || self.first.movement.target.is_some()
    }

    /// When the money of `payment`, which is its own and a stand-in, can have been listed.
    pub fn times_of_money(&self, payment: &Payment) -> Range<Time> {
        self.first.sent_at - CLOCKS_DIFFER_BY..payment.at + PAYABLE_FOR
    }

    /// The objects that it gives money back on, if it does.
    pub fn refunded_objects(&self) -> &[String] {
        let gives_back = kind(&self.first).is_some_and(Kind::gives_back);
        if gives_back { self.first.movement.aftermath.objects() } else { &[] }
    }

    /// Whether `payment`, which is its own, names what it refunds and not who gets that.
    pub fn lacks_its_payer(&self, payment: &Payment) -> bool {
        payment.payer.as_ref().is_some_and(|payer| self.refunded_objects().contains(payer))
    }

    /// Whether the vendor may move its money by another object, as it does an invoice's.
    pub fn may_have_parts(&self) -> bool {
        use Kind::{Charge, Intent, Message, Payout, Refund, Transfer};

        let is_direct = matches!(
            kind(&self.first),
            Some(Charge | Intent | Message | Payout | Refund | Transfer)
        );
        self.first.origin.is_none() && (!is_direct || self.first.object.is_none())
    }

    /// `calls` are those that made its claims, oldest first. Nothing if it is no payment.
    pub fn payment(&self, tx: &mut dyn Tx, calls: &[AuditRow]) -> TxResult<Option<Payment>> {
        let asking = || self.claims().rev().filter(|own| asks_for_money(own));
        let request = asking().find(|own| own.standing().is_some()).or_else(|| asking().next());
        let Some((request, cost)) = request
            .and_then(|own| Some((own, own.movement.cost.as_ref()?)))
            .filter(|_| !self.is_a_copy)
        else {
            return Ok(None);
        };
        let Some(seen) = self.claims().map(view_of).max_by_key(|own| own.weight) else {
            return Ok(None);
        };
        let amount = match seen.amount {
            Some(amount) => Some(amount),
            None => self.counted(tx)?.or_else(|| request.movement.money().cloned()),
        };
        let receipts = || self.claims().rev().filter_map(|own| own.receipt.as_ref());
        let paid_at = receipts().find_map(|own| own.paid_at).filter(|_| seen.state.has_moved());
        let refunded = self.first.movement.refunded.as_ref();
        let payer = receipts().find_map(|own| own.payer.as_deref());
        let outside = self.first.origin.as_ref();
        let payer = payer.or(outside.and_then(|own| own.counterparty.as_deref()));
        let asker = Some(request).filter(|own| own.origin.is_none()).or(self.whole());
        // Before API version 2025-03-31, what a capture or a cancellation lets go shows as a refund.
        let is_let_go = kind(request) == Some(Kind::Refund)
            && self.whole().is_some_and(|own| own.movement.target.is_some());
        let payer = payer.or(refunded.and_then(|own| own.payer.as_deref())).map(redact);
        Ok(Some(Payment {
            id: self.first.id,
            at: request.sent_at.max(paid_at.unwrap_or(Time::EPOCH)),
            account_id: request.account,
            connected_account: Some(redact(request.history())).filter(|own| !own.is_empty()),
            origin: match (asker, outside) {
                (Some(_), _) | (_, None) => Initiator::Proxy,
                (None, Some(Origin { by_request: true, .. })) => Initiator::Outside,
                (None, Some(_)) => Initiator::Vendor,
            },
            key: asker.map(|own| own.key),
            run_id: calls.iter().rev().find_map(|call| call.run_id.clone()),
            operation: request.operation.clone(),
            payer: payer.or_else(|| calls.iter().rev().find_map(|call| call.counterparty.clone())),
            object: self.first.object.as_deref().map(redact),
            state: if is_let_go { PaymentState::NoMoney } else { seen.state },
            direction: cost.direction,
            amount,
            part_of: self.whole().map(|own| own.subject),
            is_stand_in: pays_by_another(request),
            request: self.claims().rev().find(|own| kind(own).is_some()).unwrap_or(request).id,
        }))
    }

    /// The ledger's figure for the latest claim that moved money.
    fn counted(&self, tx: &mut dyn Tx) -> TxResult<Option<Money>> {
        let has_moved =
            |id| self.claims().any(|own| own.id == id && view_of(own).state.has_moved());
        let live = ledger::live(&tx.entries(self.first.account, self.first.id)?);
        Ok(live.into_iter().rfind(|own| has_moved(own.claim)).and_then(|own| {
            match own.cost.price {
                Price::Known(money) => Some(money),
                Price::Unknown(_) | Price::Unpriceable(_) => None,
            }
        }))
    }

    /// When its row could next have changed with no call to show it. `was_in_doubt` says that an
    /// earlier look asked for this one.
    pub fn next_look(&self, was_in_doubt: bool, now: Time) -> Option<Time> {
        self.claims().filter_map(|claim| next_look(claim, was_in_doubt, now)).min()
    }
}

fn kind(claim: &Claim) -> Option<Kind> {
    claim.movement.content.as_ref().map(|content| content.kind)
}

fn pays_by_another(claim: &Claim) -> bool {
    use Kind::{CreditNote, InvoiceFinalisation, InvoicePayment, Subscription};

    matches!(kind(claim), Some(CreditNote | InvoiceFinalisation | InvoicePayment | Subscription))
        || claim.movement.pays_by_another
        || claim.movement.parts.is_some()
}

fn claims_on(tx: &mut dyn Tx, account: AccountId, objects: &[String]) -> TxResult<Vec<Claim>> {
    let mut claims = Vec::new();
    for object in objects {
        let tag = object_tag(&*tx.account(account)?, object);
        claims.extend(claims_filed(tx, (tag, Time::EPOCH, MOST_CLAIMS))?);
    }
    Ok(claims)
}

/// Other claims only change what a later invoice asks for, and that is listed when it is paid.
fn asks_for_money(claim: &Claim) -> bool {
    use Kind::{BalanceTransaction, InvoiceItem, SubscriptionItem, Usage};

    match (kind(claim), &claim.movement.cost) {
        (_, None) | (Some(BalanceTransaction | InvoiceItem | SubscriptionItem | Usage), _) => false,
        (None, Some(_)) => claim.origin.is_some() || claim.movement.aftermath == Aftermath::Nothing,
        (Some(_), Some(_)) => true,
    }
}

fn view_of(claim: &Claim) -> View {
    use PaymentState::{Authorised, Cancelled, Failed, NoMoney, Paid, Refunded, Unknown};

    let (standing, checked_at) = match claim.state {
        State::Executed { standing, checked_at, .. } => (standing, checked_at),
        State::InFlight { .. } | State::Unknown => {
            return View { state: Unknown, amount: None, weight: (2, claim.last_sent_at) };
        }
        State::Failed { .. } | State::WrittenOff => {
            return View { state: Failed, amount: None, weight: (0, claim.last_sent_at) };
        }
    };
    let releases_a_hold = claim.movement.refunded.as_ref().is_some_and(|own| !own.was_captured);
    // A later call can change a claim's standing, and leaves its receipt as it was.
    let state = match (claim.receipt.as_ref().map(|own| own.state), standing, kind(claim)) {
        (_, Standing::Cancelled, _) | (Some(Authorised), Standing::Undone, _) => Cancelled,
        (_, Standing::Declined, _) => Failed,
        (None | Some(Paid), _, _) if releases_a_hold => NoMoney,
        (None, Standing::Undone, Some(Kind::Subscription)) => Paid,
        (Some(state), _, Some(Kind::Subscription)) => state,
        (Some(Paid), Standing::Undone, _) => Refunded,
        (Some(state), _, _) => state,
        (None, Standing::Undone, Some(Kind::Payout | Kind::Refund)) => Cancelled,
        (None, _, Some(Kind::CreditNote)) => NoMoney,
        (None, _, _) => standing.into(),
    };
    let rank = match state {
        // Seen from outside, that is one charge of an intent, which may have others.
        Cancelled if claim.origin.is_none() => 4,
        Paid | Refunded | NoMoney => 3,
        _ => 1,
    };
    let amount = claim.receipt.as_ref().and_then(|own| own.amount.clone());
    View { state, amount, weight: (rank, checked_at.max(claim.last_sent_at)) }
}

fn next_look(claim: &Claim, was_in_doubt: bool, now: Time) -> Option<Time> {
    let age = now.since(claim.last_sent_at);
    let soon = now + Span(age.0 / 4).clamp(SOONEST_LOOK, Span::hours(1));
    match claim.state {
        State::InFlight { .. } | State::Unknown => Some(soon),
        // A payment that was written off can still turn out to have happened.
        State::Failed { .. } | State::WrittenOff => {
            (was_in_doubt && age < Span::days(1)).then_some(soon)
        }
        State::Executed { standing, .. } => {
            claim.due_at.filter(|_| standing.is_open()).map(|due| due.max(now) + SOONEST_LOOK)
        }
    }
}
