//! A vendor that remembers idempotency keys, and misbehaves as a story's third column says.

use std::collections::BTreeMap;

use crate::{
    Answer, Claim, Headers, Standing,
    machine::{Conclusion, Outcome, Reading, Success, Ticket},
};

#[derive(Default)]
pub(crate) struct Vendor {
    pub objects: BTreeMap<String, Standing>,
    /// The upstream key of every send.
    pub received: Vec<String>,
    pub reads: usize,
    by_key: BTreeMap<String, Success>,
}

/// Its body names the object, and says how it stands unless it is paid.
pub(crate) fn answer(object: &str, standing: Standing) -> Answer {
    let body = if standing.is_paid() { object.to_owned() } else { format!("{object} {standing}") };
    Answer { status: 200, headers: Headers::default(), body: body.into() }
}

pub(crate) fn success(object: &str, standing: Standing) -> Success {
    let (answer, object) = (Some(answer(object, standing)), Some(object.to_owned()));
    Success { answer, object, standing, actual: None, was_replayed: false }
}

impl Vendor {
    /// A new object is called `name`. `fault` may also be the standing that the object is left in.
    pub(crate) fn send(&mut self, ticket: &Ticket, name: &str, fault: &str) -> Outcome {
        let key = &ticket.claim.upstream_key;
        self.received.push(key.clone());
        let failed = |status, saved| Outcome::Failed {
            answer: Answer { status, headers: Headers::default(), body: fault.to_owned().into() },
            saved,
        };
        match fault {
            "unreachable" => return Outcome::NeverSent,
            "lose request" | "down" => return Outcome::Unknown("a time-out".into()),
            "decline" => return failed(402, true),
            "invalid" => return failed(400, false),
            _ => {}
        }
        let object = ticket.claim.movement.target.as_deref().unwrap_or(name);
        let standing = match ticket.request.path() {
            "/draft" => Standing::Idle,
            "/cancel" => Standing::Cancelled,
            _ => fault.parse().unwrap_or(Standing::Done),
        };
        let remembered = self.by_key.get(key).filter(|_| ticket.account.vendor_idempotency);
        let done = remembered.map(|first| Success { was_replayed: true, ..first.clone() });
        let done = done.unwrap_or_else(|| {
            self.objects.insert(object.to_owned(), standing);
            self.by_key.insert(key.clone(), success(object, standing));
            success(object, standing)
        });
        match fault {
            "lose answer" | "500" => Outcome::Unknown("a time-out".into()),
            _ => Outcome::Succeeded(done),
        }
    }

    pub(crate) fn read(&mut self, claim: &Claim) -> Option<Reading> {
        self.reads += 1;
        let (object, standing) = self.objects.get_key_value(claim.object.as_ref()?)?;
        Some(Reading { standing: *standing, actual: None, answer: answer(object, *standing) })
    }

    pub(crate) fn search(&mut self, claim: &Claim) -> Option<Conclusion> {
        self.reads += 1;
        self.by_key.get(&claim.upstream_key).cloned().map(Conclusion::Happened)
    }
}
