//! A ruling in words that a developer can act on. They name fields, and never their values.

use super::{
    Basis, Difference, Finding, Ground, KeyChange, Relation, Ruling,
    flow::{Bearing, PlaceLore, Sameness},
};
use crate::{
    records::Likeness,
    values::{Time, redact},
};

/// More fields than this make a sentence that nobody reads.
const MOST_DIFFERENCES: usize = 4;
const MOST_LISTED: usize = 20;

impl KeyChange {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Same => "your Idempotency-Key was the same",
            Self::Missing => "an attempt had no Idempotency-Key",
            Self::Generated => {
                "your Idempotency-Key was made up anew for each attempt, by your code or its SDK"
            }
            Self::Uuid => "your Idempotency-Key changed between attempts in its UUID part",
            Self::Clock => "your Idempotency-Key changed between attempts in its clock reading",
            Self::Counter => "your Idempotency-Key changed between attempts in its attempt counter",
            Self::Arrangement => "your Idempotency-Key was put together differently",
            Self::Disagree => "the two Idempotency-Keys disagree",
        }
    }
}

impl Difference {
    pub fn in_words(&self) -> String {
        match self {
            Self::Noise(name) => format!("{name} differs only in noise"),
            Self::LeftOut(name) => format!("{name} was left out"),
            Self::Label(name) => format!("the label {name} differs"),
            Self::KeysDisagree => KeyChange::Disagree.in_words().to_owned(),
            Self::ScopedKey => {
                "it came from another scoped key or from outside the proxy, with other parameters"
                    .to_owned()
            }
            Self::Payer => "the customer or card differs, and the payer is the same".to_owned(),
            Self::Field(name) => format!("{name} differs"),
            Self::AmountOrCounterparty => "the amount, payer or operation differs".to_owned(),
            Self::Reference(referent) => format!("it names another {referent}"),
            Self::TrustedKey => {
                "its Idempotency-Key differs, and the policy trusts that".to_owned()
            }
        }
    }
}

impl Bearing {
    /// What the flow had learned or been told, for a ruling that rests on that.
    pub fn evidence(&self, ruling: Ruling, basis: Basis) -> Option<String> {
        let Bearing { reference, per_attempt, cadence, repeats, .. } = self;
        Some(match basis {
            Basis::Reference => {
                let (sameness, PlaceLore { place, retries, .. }) = reference.as_ref()?;
                let here = if *sameness == Sameness::Same { "is the same" } else { "differs" };
                let (kept, all) = (retries.kept, retries.total());
                format!("in this flow, {kept} of {all} retries kept {place}, which {here} here")
            }
            Basis::PerAttempt => {
                let PlaceLore { place, retries, .. } = per_attempt.as_ref()?;
                format!("in this flow, {} of {} retries changed {place}", retries.changed, retries.total())
            }
            Basis::Cadence => format!(
                "in this flow, {repeats} repeat payments show that a payer pays again after about {}",
                (*cadence)?.in_words()
            ),
            Basis::QuickSuccession => {
                "in this flow, equal payments in quick succession are common, so timing proves nothing".to_owned()
            }
            Basis::Told if ruling == Ruling::Forward => {
                "a person has said that such payments are separate in this flow".to_owned()
            }
            Basis::Told => "a person has said that such a repeat is one payment in this flow".to_owned(),
        })
    }
}

impl Finding {
    pub(crate) fn likeness(&self) -> Likeness {
        let (pair, in_words) =
            (&self.pair, |difference: &Difference| redact(&difference.in_words()));
        let of_key =
            (pair.key_change != KeyChange::Disagree).then(|| pair.key_change.in_words().to_owned());
        let differences = of_key.into_iter().chain(pair.differences.iter().map(in_words));
        let fix = match pair.relation {
            Relation::Repeat => {
                "Build the Idempotency-Key from what is being paid for, such as the order id or the \
                 customer and period, and from nothing that changes between attempts."
            }
            Relation::Doubtful | Relation::Changed | Relation::Other => {
                "If this was a retry, send the first attempt's Idempotency-Key and parameters again. \
                 If it was a new payment, give it an order id of its own, or an Onceward-Intent header."
            }
            Relation::Distinct => {
                "If this was a retry, keep the order id across attempts, or declare an identity in \
                 the key's policy. Otherwise there is nothing to change."
            }
        };
        Likeness {
            claim: self.claim.id,
            differences: differences.take(MOST_LISTED).collect(),
            fix: fix.to_owned(),
            flow: self.bearing.flow,
            evidence: self.evidence().as_deref().map(redact),
            pairing: self.pairing.clone(),
        }
    }

    fn evidence(&self) -> Option<String> {
        self.bearing.evidence(self.ruling, self.basis?)
    }

    pub(crate) fn reason(&self, ruling: Ruling, now: Time) -> String {
        let (first, pair) = (self.claim.name(), &self.pair);
        let gap = now.since(self.claim.sent_at).roughly();
        let opening = match ruling {
            Ruling::Replay => format!("retry of {first} {gap} later"),
            Ruling::Hold => format!("possible duplicate of {first}, sent {gap} earlier"),
            Ruling::Suspect => format!("resembles {first}, sent {gap} earlier"),
            Ruling::Forward => format!("a new payment, and no retry of {first} from {gap} earlier"),
        };
        let is_hold = ruling == Ruling::Hold;
        let grounds = [
            (self.ground == Ground::Identity, "both declare one identity"),
            (self.ground == Ground::EarlierHold, "such a request was held before"),
            (self.ground == Ground::Confirmation, "an operator confirmed it as a duplicate"),
            (
                self.ground == Ground::WrongClock,
                "the first is dated in the future, so a clock is or was wrong",
            ),
            (is_hold && !self.claim.is_settled(), "the outcome of the first is unknown"),
            (
                is_hold && self.claim.is_settled() && self.claim.seen_at().is_none(),
                "the first one's success never reached the application",
            ),
            (is_hold && pair.one_order, "both name one order"),
            (is_hold && pair.one_period, "both name one period"),
            (
                pair.relation == Relation::Repeat && ruling > Ruling::Forward,
                pair.key_change.in_words(),
            ),
        ];
        let grounds =
            grounds.into_iter().filter(|(is_so, _)| *is_so).map(|(_, text)| text.to_owned());
        let decisive = pair.differences.iter().filter(|one| one.relation() == pair.relation);
        let differences = decisive.take(MOST_DIFFERENCES).map(Difference::in_words);
        [opening]
            .into_iter()
            .chain(self.evidence())
            .chain(grounds)
            .chain(differences)
            .collect::<Vec<_>>()
            .join("; ")
    }
}
