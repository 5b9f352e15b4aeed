//! Follows the audit log and keeps the list and its tallies current, so that payments write nothing
//! for either.
//!
//! A round is planned on a snapshot and then applied in a short write, unless another node got
//! there first. What each subject last added to the tallies is kept. Looking at one again therefore
//! adds only the difference, and the tallies stay the sums of the list.

use std::collections::BTreeMap;

use onceward_core::{
    AuditRow, CallId, ClaimId, Span, Time, Tx, TxResult,
    books::{Payment, Subject},
    redact,
    spend::{Measure, Share},
};

use super::{
    Session,
    codec::{pack, unpack},
    follow::Follower,
    listed::{ListedAs, row_of},
    rows::Lookup,
    tallies::Changes,
};
use crate::{
    batched::Batched,
    connection::{Row, Value, values},
    vault::Vault,
};

const PROGRESS: &str = "roll-up";
const AT_ONCE: usize = 500;
/// Of one payment's repeats, this many are read again when an operator has spoken.
const MOST_REPEATS: usize = 100;
const PAYER_WITHIN: Span = Span::minutes(1);

static PUT_TALLIED: Batched = Batched::insert(
    "tallied",
    &["subject", "look_at", "share", "stopped"],
    1,
    "ON CONFLICT (subject) DO UPDATE
     SET look_at = excluded.look_at, share = excluded.share, stopped = excluded.stopped",
);

/// What the list and the tallies have yet to take in.
#[derive(Debug, Clone)]
pub struct Round {
    follower: Follower,
    /// The rows of `changed` that it covers.
    notes: Vec<i64>,
    /// The stored claims that it covers, while the list is being made anew.
    relisted: Option<Vec<ClaimId>>,
    changes: Changes,
    /// The cells of their rows.
    subjects: Vec<Value>,
    listed: Vec<Value>,
    unlisted: Vec<ClaimId>,
    /// Claims whose object was found after their calls had ended.
    recovered: Vec<(ClaimId, String)>,
    /// Subjects whose rows depend on others that this round writes.
    look_again: Vec<ClaimId>,
    /// More was waiting than one round takes.
    pub is_partial: bool,
}

/// Why a subject is looked at.
#[derive(Default)]
struct News {
    /// Calls that were stopped as its duplicates.
    stopped: Vec<Share>,
    changed_with_no_call: bool,
}

/// What a subject has added to the tallies.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Tallied {
    due_at: Option<Time>,
    moved: Option<Share>,
    stopped: Option<Share>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct TalliedOf(ClaimId);

impl Lookup for TalliedOf {
    type Found = Option<Tallied>;
    const SQL: &str = "SELECT look_at, share, stopped FROM tallied WHERE subject = ?1";

    fn values(&self) -> Vec<Value> {
        vec![self.0.into()]
    }

    fn parse(&self, mut rows: Vec<Row>, _: &Vault) -> TxResult<Self::Found> {
        let Some(row) = rows.first_mut() else { return Ok(None) };
        let due_at = row.take()?;
        let mut share = || row.take::<Option<Vec<u8>>>()?.map(unpack).transpose();
        Ok(Some(Tallied { due_at, moved: share()?, stopped: share()? }))
    }
}

impl Session<'_> {
    /// Only reads. There is no round if nothing has happened.
    pub fn plan_round(&mut self, now: Time) -> TxResult<Option<Round>> {
        self.rehearse(|tx| tx.next_round(now))
    }

    /// What an ordinary subject needs, in a few round trips for all of them.
    fn fetch_subjects(&mut self, ids: &[ClaimId]) -> TxResult<()> {
        let mut lists = Vec::new();
        for claim in self.claims(ids.iter().copied())?.into_values() {
            let account = self.account(claim.account)?;
            lists.extend(Subject::list_of(&account, &claim));
        }
        self.fetch_filed(
            lists.into_iter().map(|(tag, since, most)| (tag, since..=Time(i64::MAX), most)),
        )?;
        self.look_up_ahead(&Vec::from_iter(ids.iter().copied().map(TalliedOf)))?;
        self.look_up_ahead(&Vec::from_iter(ids.iter().copied().map(ListedAs)))
    }

    fn next_round(&mut self, now: Time) -> TxResult<Option<Round>> {
        let mut follower = self.follower(PROGRESS)?;
        let (calls, has_more_calls) = self.ended_calls(&mut follower, AT_ONCE, now)?;
        let sql = "SELECT subject FROM tallied WHERE look_at <= ?1 LIMIT ?2";
        let due: Vec<ClaimId> = self.column(sql, values![now, AT_ONCE])?;
        let sql = "SELECT seq, subject FROM changed ORDER BY seq LIMIT ?1";
        let notes = self.db.query(sql, values![AT_ONCE])?;
        let relisted = self.next_to_relist()?;
        if !follower.has_moved() && due.is_empty() && notes.is_empty() && relisted.is_none() {
            return Ok(None);
        }
        let mut round = Round {
            is_partial: has_more_calls
                || [due.len(), notes.len(), relisted.as_ref().map_or(0, Vec::len)]
                    .contains(&AT_ONCE),
            relisted,
            follower,
            notes: Vec::new(),
            changes: Changes::default(),
            subjects: Vec::new(),
            listed: Vec::new(),
            unlisted: Vec::new(),
            recovered: Vec::new(),
            look_again: Vec::new(),
        };
        let mut news = BTreeMap::from_iter(due.into_iter().map(|id| (id, News::default())));
        for mut note in notes {
            round.notes.push(note.take()?);
            news.entry(note.take()?).or_default().changed_with_no_call = true;
        }
        for id in round.relisted.iter().flatten() {
            news.entry(*id).or_default().changed_with_no_call = true;
        }
        self.look_up_ahead(&Vec::from_iter(calls.iter().filter_map(|call| call.claim)))?;
        calls.iter().try_for_each(|call| self.hear_of(call, &mut news, &mut round.changes))?;

        self.fetch_subjects(&Vec::from_iter(news.keys().copied()))?;
        let calls = BTreeMap::from_iter(calls.into_iter().map(|call| (call.id, call)));
        for (id, news) in news {
            let found = match Subject::load(self, id)? {
                Some(own) => Some((self.payment_of(&own, &calls, &mut round.recovered)?, own)),
                None => None,
            };
            self.restate(id, found, news, &mut round, now)?;
        }
        round.is_partial |= !round.look_again.is_empty();
        Ok(Some(round))
    }

    /// Returns false, and changes nothing, if another round was applied since this one was planned.
    pub fn apply_round(&mut self, round: &Round) -> TxResult<bool> {
        if !self.save_follower(&round.follower)? {
            return Ok(false);
        }
        self.save_changes(&round.changes)?;
        self.write(&PUT_TALLIED, &round.subjects)?;
        self.save_listed(&round.listed)?;
        round.unlisted.iter().try_for_each(|id| self.unlist(*id))?;
        for (claim, object) in &round.recovered {
            let which = "WHERE (id = ?1 OR earlier = ?1) AND payment = ?1 AND object IS NULL";
            let loosen = "INSERT INTO loose_calls (seq) SELECT seq FROM calls";
            self.run(&format!("{loosen} {which} ON CONFLICT DO NOTHING"), values![*claim])?;
            self.run(
                &format!("UPDATE calls SET object = ?2 {which}"),
                values![*claim, object.as_str()],
            )?;
        }
        match round.relisted.as_ref().map(|ids| ids.get(AT_ONCE - 1)) {
            Some(Some(last)) => self.run("UPDATE relisting SET past = ?1", values![*last])?,
            Some(None) => self.run("DELETE FROM relisting", &[])?,
            None => {}
        }
        for note in &round.notes {
            self.run("DELETE FROM changed WHERE seq = ?1", values![*note])?;
        }
        round.look_again.iter().try_for_each(|id| self.retally(*id))?;
        Ok(true)
    }

    fn next_to_relist(&mut self) -> TxResult<Option<Vec<ClaimId>>> {
        let past: Option<Vec<u8>> = self.one("SELECT past FROM relisting", &[])?;
        let sql = "SELECT id FROM payments WHERE id > ?1 ORDER BY id LIMIT ?2";
        past.map(|past| self.column(sql, values![past, AT_ONCE])).transpose()
    }

    /// Has a round look at a subject that changed with no call. Each note is a row of its own, so
    /// that a round which was planned before it cannot wipe it out.
    pub(super) fn retally(&mut self, subject: ClaimId) -> TxResult<()> {
        self.run("INSERT INTO changed (subject) VALUES (?1)", values![subject])
    }

    fn hear_of(
        &mut self,
        call: &AuditRow,
        news: &mut BTreeMap<ClaimId, News>,
        changes: &mut Changes,
    ) -> TxResult<()> {
        let mut stopped = None;
        match Share::of_duplicate(call) {
            Some(share) if matches!(share.measure, Measure::Replayed | Measure::Held) => {
                stopped = Some(share);
            }
            // In observe mode, each was a payment of its own.
            share => share.iter().for_each(|share| changes.add(share, 1)),
        }
        let Some(claim) = call.claim.map(|id| self.claim(id)).transpose()?.flatten() else {
            return Ok(());
        };
        news.entry(claim.subject).or_default().stopped.extend(stopped);
        for subject in Subject::touched_by(self, &claim)? {
            news.entry(subject).or_default();
        }
        Ok(())
    }

    fn payment_of(
        &mut self,
        subject: &Subject,
        at_hand: &BTreeMap<CallId, AuditRow>,
        recovered: &mut Vec<(ClaimId, String)>,
    ) -> TxResult<Option<Payment>> {
        let mut call_of = |claim: ClaimId| match at_hand.get(&CallId(claim.0)) {
            Some(call) => Ok(Some(call.clone())),
            None => self.call(CallId(claim.0)),
        };
        let whole = subject.whole().map(|own| call_of(own.id)).transpose()?;
        let mut calls = Vec::from_iter(whole.flatten());
        for claim in subject.claims() {
            let Some(call) = call_of(claim.id)? else { continue };
            let found = claim.object.as_deref().filter(|_| claim.standing().is_some());
            let found = found.filter(|_| call.completion.object.is_none());
            recovered.extend(found.map(|object| (claim.id, redact(object))));
            calls.push(call);
        }
        let Some(mut payment) = subject.payment(self, &calls)? else { return Ok(None) };
        if subject.lacks_its_payer(&payment) {
            for object in subject.refunded_objects() {
                let refunded = self.listed_as(payment.account_id, object)?.pop();
                payment.payer = refunded.and_then(|own| own.payer).or(payment.payer);
            }
        }
        Ok(Some(payment))
    }

    /// Adds to the round how a subject's row and shares have changed.
    fn restate(
        &mut self,
        id: ClaimId,
        found: Option<(Option<Payment>, Subject)>,
        news: News,
        round: &mut Round,
        now: Time,
    ) -> TxResult<()> {
        let (old, is_stored) = self.tallied(id)?;
        let new = match found {
            // What was pruned stays in the sums.
            None => {
                Tallied { due_at: None, moved: old.moved.clone(), stopped: old.stopped.clone() }
            }
            Some((mut payment, subject)) => {
                if let Some(own) = &payment
                    && self.is_replaced(&subject, own)?
                {
                    payment = None;
                }
                let moved = payment.as_ref().and_then(Share::of_payment);
                // What it refunds may be in this round, or on the next page of events.
                let lacks_payer = payment.as_ref().is_some_and(|own| subject.lacks_its_payer(own));
                round.look_again.extend((lacks_payer && moved != old.moved).then_some(id));
                let for_payer =
                    (lacks_payer && news.changed_with_no_call).then(|| now + PAYER_WITHIN);
                match &payment {
                    Some(payment) => {
                        round.listed.extend(row_of(payment)?);
                        round.look_again.extend(payment.part_of);
                        if moved != old.moved {
                            round.look_again.extend(self.stand_ins_near(&subject, payment)?);
                        }
                    }
                    None => round.unlisted.push(id),
                }
                Tallied {
                    due_at: subject.next_look(old.due_at.is_some(), now).or(for_payer),
                    moved,
                    stopped: self.stopped(&subject, old.stopped.clone(), news)?,
                }
            }
        };
        if new != old {
            for (tallied, sign) in [(&old, -1), (&new, 1)] {
                let shares = tallied.moved.iter().chain(&tallied.stopped);
                shares.for_each(|share| round.changes.add(share, sign));
            }
            if is_stored || new.due_at.is_some() || new.stopped.is_some() {
                let [moved, stopped] = [new.moved, new.stopped].map(|own| own.as_ref().map(pack));
                let row = values![id, new.due_at, moved.transpose()?, stopped.transpose()?];
                round.subjects.extend_from_slice(row);
            }
        }
        Ok(())
    }

    /// Whether its money is listed by the objects that moved it.
    fn is_replaced(&mut self, subject: &Subject, payment: &Payment) -> TxResult<bool> {
        if subject.may_have_parts() && self.has_listed_part(payment)? {
            return Ok(true);
        }
        if !payment.is_stand_in {
            return Ok(false);
        }
        // If that is another payment after all, the account's events still bring this one's charge.
        let is_followed =
            payment.connected_account.is_none() && self.account(payment.account_id)?.is_followed;
        let others = self.listed_beside(payment, subject.times_of_money(payment))?;
        Ok(others
            .iter()
            .any(|own| own.may_be_money_of(payment) && (is_followed || own.key.is_none())))
    }

    /// Those that this payment may replace. A stand-in may be replaced by one of its own round.
    fn stand_ins_near(&mut self, subject: &Subject, payment: &Payment) -> TxResult<Vec<ClaimId>> {
        if payment.is_stand_in {
            return Ok(vec![payment.id]);
        }
        if !subject.may_replace_a_stand_in() {
            return Ok(Vec::new());
        }
        let others = self.listed_beside(payment, payment.times_of_stand_ins())?;
        Ok(others.iter().filter(|own| payment.may_be_money_of(own)).map(|own| own.id).collect())
    }

    /// With whether it has a row of its own. For most subjects, the list's row tells it all.
    fn tallied(&mut self, subject: ClaimId) -> TxResult<(Tallied, bool)> {
        if let Some(tallied) = self.look_up(&TalliedOf(subject))? {
            return Ok((tallied, true));
        }
        let moved = self.look_up(&ListedAs(subject))?.as_ref().and_then(Share::of_payment);
        Ok((Tallied { moved, ..Tallied::default() }, false))
    }

    /// The first repeat of a subject that was stopped and stayed so. It stands for all of them.
    fn stopped(
        &mut self,
        subject: &Subject,
        counted: Option<Share>,
        news: News,
    ) -> TxResult<Option<Share>> {
        let mut repeats = Vec::from_iter(counted);
        for claim in subject.claims().filter(|_| news.changed_with_no_call) {
            let calls = self.repeats_of(claim.id, MOST_REPEATS)?;
            repeats.extend(calls.iter().filter_map(Share::of_duplicate));
        }
        repeats.extend(news.stopped);
        Share::first_that_stayed_stopped(self, subject, repeats)
    }
}
