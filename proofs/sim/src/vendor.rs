//! A vendor that does as it is told, as often as it is told.

use std::{collections::BTreeMap, rc::Rc};

use crate::{
    history::{Call, Object},
    plan::{Action, DAY, Millis},
};

const KEY_LIFETIME: Millis = DAY;
/// The status for a key that was first used with other parameters.
pub(crate) const KEY_MISMATCH: u16 = 422;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Open,
    /// It waits for its customer to authenticate.
    Challenged,
    Authorised,
    Paid,
    Refunded,
    Cancelled,
}

#[derive(Clone)]
pub(crate) struct Record {
    pub id: Object,
    pub status: Status,
    pub cents: u64,
    pub made_by: Rc<Call>,
    pub made_at: Millis,
}

/// The object as the request left it, or an HTTP status.
pub(crate) type Response = Result<Record, u16>;

impl Record {
    /// The vendor answers with 402, and the intent.
    pub(crate) fn is_declined(&self) -> bool {
        (self.made_by.action, self.status) == (Action::Pay, Status::Open)
    }
}

#[derive(Default)]
pub(crate) struct Vendor {
    pub records: Vec<Record>,
    /// What each idempotency key last did, whatever it was answered. A decline has no object.
    pub events: BTreeMap<String, (Millis, Option<Object>)>,
    saved: BTreeMap<String, (Millis, Option<Object>, Response)>,
}

impl Vendor {
    /// Under one key, only the target of a job's request can change.
    pub(crate) fn saved(&self, key: &str, request: &Call, now: Millis) -> Option<Response> {
        let (_, target, response) =
            self.saved.get(key).filter(|(at, ..)| now - at < KEY_LIFETIME)?;
        Some(if *target == request.target { response.clone() } else { Err(KEY_MISMATCH) })
    }

    pub(crate) fn save(&mut self, key: &str, request: &Call, now: Millis, response: &Response) {
        self.saved.insert(key.to_owned(), (now, request.target, response.clone()));
    }

    pub(crate) fn make(&mut self, request: &Rc<Call>, status: Status, now: Millis) -> Record {
        let (id, cents) = (self.records.len(), request.job.cents_for(request.action));
        let record = Record { id, status, cents, made_by: request.clone(), made_at: now };
        self.records.push(record.clone());
        record
    }

    pub(crate) fn apply(&mut self, request: &Rc<Call>, now: Millis) -> Response {
        use {Action::*, Status::*};

        let cents = request.job.cents_for(request.action);
        if let Some(target) = request.target {
            let record = self.records.get_mut(target).ok_or(404_u16)?;
            record.status = match (request.action, record.status) {
                (Raise, Open) => Open,
                (Confirm, Open) | (Capture, Authorised) => Paid,
                (Authorise, Open) => Authorised,
                (Cancel | CancelOutside, Open | Authorised) => Cancelled,
                (RefundAll, Paid) => Refunded,
                _ => return Err(400),
            };
            if request.action == Raise {
                record.cents = cents;
            }
            if request.action != RefundAll {
                return Ok(record.clone());
            }
        }
        Ok(self.make(request, if request.action == Create { Open } else { Paid }, now))
    }
}
