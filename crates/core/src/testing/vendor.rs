//! A vendor that remembers idempotency keys, and misbehaves as a story's third column says.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Answer, Claim, Headers, Standing, Time,
    machine::{Conclusion, KEY_LIFETIME, Miss, Outcome, Reading, Success, Ticket},
};

#[derive(Default)]
pub(crate) struct Vendor {
    pub objects: BTreeMap<String, Standing>,
    /// The upstream key of every send.
    pub received: Vec<String>,
    pub reads: usize,
    /// Upstream keys that it answers with a saved 500.
    pub saved_errors: BTreeSet<String>,
    /// Upstream keys that its records show to have failed.
    pub failed: BTreeSet<String>,
    by_key: BTreeMap<String, (Time, Success)>,
}

/// Its body names the object, and says how it stands unless it is paid.
pub(crate) fn answer(object: &str, standing: Standing) -> Answer {
    let body = if standing.is_paid() { object.to_owned() } else { format!("{object} {standing}") };
    Answer { status: 200, headers: Headers::default(), body: body.into() }
}

pub(crate) fn success(object: &str, standing: Standing) -> Success {
    let (answer, object) = (Some(answer(object, standing)), Some(object.to_owned()));
    Success { answer, object, standing, actual: None, receipt: None, was_replayed: false }
}

impl Vendor {
    /// A new object is called `name`. `fault` may also be the standing that the object is left in.
    pub(crate) fn send(&mut self, ticket: &Ticket, name: &str, fault: &str) -> Outcome {
        self.received.push(ticket.claim.upstream_key.clone());
        let key = &(ticket.claim.history().to_owned() + &ticket.claim.upstream_key);
        let failed = |status, saved| Outcome::Failed {
            answer: Answer { status, headers: Headers::default(), body: fault.to_owned().into() },
            saved,
        };
        match fault {
            "unreachable" => return Outcome::NeverSent,
            "lose request" | "down" => return Outcome::Unknown("a time-out".into()),
            "decline" => return failed(402, true),
            "invalid" => return failed(400, false),
            "429" => return Outcome::Inert { saved: false },
            _ if self.saved_errors.contains(key) => return Outcome::Inert { saved: true },
            _ => {}
        }
        let object = ticket.claim.movement.target.as_deref().unwrap_or(name);
        if let "declined" | "authentication" = fault {
            self.objects.insert(object.to_owned(), Standing::Idle);
            let (answer, keeps_room) =
                (answer(object, Standing::Declined), fault == "authentication");
            return Outcome::Declined { answer, object: object.to_owned(), keeps_room };
        }
        let standing = match ticket.request.path() {
            "/draft" => Standing::Idle,
            "/cancel" => Standing::Cancelled,
            _ => fault.parse().unwrap_or(Standing::Done),
        };
        let now = ticket.claim.last_sent_at;
        let remembered = self
            .by_key
            .get(key)
            .filter(|(at, _)| ticket.account.vendor_idempotency && now.since(*at) < KEY_LIFETIME);
        let done = remembered.map(|(_, first)| Success { was_replayed: true, ..first.clone() });
        let done = done.unwrap_or_else(|| {
            self.objects.insert(object.to_owned(), standing);
            self.by_key.insert(key.clone(), (now, success(object, standing)));
            success(object, standing)
        });
        match fault {
            "lose answer" | "500" => Outcome::Unknown("a time-out".into()),
            _ => Outcome::Succeeded(done),
        }
    }

    /// The application pays without the proxy.
    pub(crate) fn pay_directly(&mut self, key: &str, object: &str, at: Time) {
        self.objects.insert(object.to_owned(), Standing::Done);
        self.by_key.insert(key.to_owned(), (at, success(object, Standing::Done)));
    }

    pub(crate) fn read(&mut self, claim: &Claim) -> Result<Reading, Miss> {
        self.reads += 1;
        let found = claim.object.as_ref().and_then(|object| self.objects.get_key_value(object));
        let (object, standing) = found.ok_or(Miss::NotShown)?;
        Ok(Reading {
            standing: *standing,
            actual: None,
            receipt: None,
            answer: answer(object, *standing),
        })
    }

    pub(crate) fn search(&mut self, claim: &Claim) -> Result<Conclusion, Miss> {
        self.reads += 1;
        if self.failed.contains(&claim.upstream_key) {
            return Ok(Conclusion::DidNotHappen);
        }
        let (_, success) = self.by_key.get(&claim.upstream_key).ok_or(Miss::NotShown)?;
        Ok(Conclusion::Happened(success.clone()))
    }
}
