//! What a flow, and what a person has said of it, means for two requests.

use super::{Flows, Lore, Meaning, PlaceLore, Sketch};
use crate::{
    access::{Duplicates, Guidance, Windows},
    calls::Role,
    rule::{Comparison, Difference, KeyChange, Profile, Relation, reference::IN_KEY},
    values::{FlowId, Span},
};

/// A request is filed under no more of its references than this.
const MOST_FILED: usize = 2;

/// The default is the cold rule's.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bearing {
    /// That of the first request.
    pub flow: Option<FlowId>,
    /// The later request is surely of another.
    pub crosses_flows: bool,
    /// With the place that decided.
    pub reference: Option<(Sameness, PlaceLore)>,
    /// They differ beyond noise, and only in places that are new on each attempt, such as this one.
    pub per_attempt: Option<PlaceLore>,
    pub cadence: Option<Span>,
    /// Nothing that differs could name a payment, so only their timing can tell them apart.
    pub goes_by_timing: bool,
    pub is_quick: bool,
    pub repeats: u64,
    pub guidance: Guidance,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sameness {
    Same,
    Different,
}

/// Where a request's flow sends the search, beyond the cold rule's windows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reach {
    /// How old a payment of the same payer can be, and still matter.
    pub span: Option<Span>,
    /// How long a person wants this payment's answer given to its repeats.
    pub replays_for: Option<Span>,
    /// The fields and values that name this payment.
    pub references: Vec<[String; 2]>,
}

impl Flows {
    pub fn reach(&self, request: &Sketch<'_>, policy: &Duplicates) -> Reach {
        let (own, written) = (self.of(request), request.guidance_in(&policy.flows));
        let retried = self.all.iter().filter(|flow| flow.may_be_retried_as(request, own));
        let spans = retried.flat_map(|flow| [flow.lore().cadence, flow.guidance.same_within]);
        let span = spans.chain(written.map(|own| own.same_within)).max().flatten();
        let lore = own.map(|flow| flow.lore());
        let is_reference = |place: &PlaceLore| place.meaning == Meaning::Reference;
        let named = request
            .values
            .iter()
            .filter(|value| lore.and_then(|own| own.at(value)).is_some_and(is_reference));
        let references: Vec<_> =
            named.take(MOST_FILED).map(|own| [own.field.to_owned(), own.text.clone()]).collect();
        let confirmed =
            written.or(own.map(|flow| flow.guidance_for(request))).and_then(|own| own.same_within);
        let held_for = if references.is_empty() {
            span
        } else {
            span.max(Some(policy.windows.hold_same_order))
        };
        Reach { span, replays_for: confirmed.and(held_for), references }
    }

    pub fn bearing(
        &self,
        (first, later): (&Profile<'_>, &Sketch<'_>),
        pair: &Comparison,
        policy: &Duplicates,
    ) -> Bearing {
        let sketch = Sketch::of(first).filter(|_| pair.one_payer);
        let Some(sketch) = sketch else { return Bearing::default() };
        let (flow, written) = (self.of(&sketch), sketch.guidance_in(&policy.flows));
        let guidance = written.or(flow.map(|flow| flow.guidance_for(&sketch))).unwrap_or_default();
        let is_one_flow = pair.relation == Relation::Repeat
            || sketch.kind == later.kind
                && flow.map_or(written == later.guidance_in(&policy.flows), |flow| {
                    flow.may_be_retried_as(later, self.of(later))
                });
        let unlearned = Bearing {
            flow: flow.map(|own| own.id),
            crosses_flows: !is_one_flow,
            guidance,
            ..Bearing::default()
        };
        let Some(lore) = flow.filter(|_| is_one_flow).map(|flow| flow.lore()) else {
            return unlearned;
        };

        let places = Places::of(&sketch, later, lore);
        let changes = places.changes(pair);
        let changed = || changes.iter().flat_map(|(_, places)| places.iter().copied());
        let is_per_attempt = changed().all(|own| means(own, Meaning::PerAttempt));
        let is_explained = is_per_attempt
            && pair.is_for_the_same
            && changes.iter().all(|(_, own)| !own.is_empty());
        let is_a_card =
            |field: &str| first.field(field).is_some_and(|(own, _)| own.role == Role::Instrument);
        let may_name_a_payment = |field: &str| {
            let mut of_field = lore.places.iter().filter(|own| own.place.field == field);
            !is_a_card(field)
                && of_field
                    .any(|own| matches!(own.meaning, Meaning::Undecided | Meaning::Reference))
        };
        let could_name_it = changes.iter().any(|(field, places)| {
            places.iter().any(|own| {
                own.map_or(may_name_a_payment(field), |own| own.meaning == Meaning::Undecided)
            })
        });
        let has_a_reference =
            |of: &Sketch<'_>| of.values.iter().any(|own| means(lore.at(own), Meaning::Reference));
        // The cold rule's references stand, unless retries have shown that they are none.
        let is_distinct = pair.relation == Relation::Distinct
            && (!is_per_attempt || pair.differences.contains(&Difference::TrustedKey));
        let defaults = Windows::default();
        Bearing {
            reference: places.decisive_reference(),
            per_attempt: changed()
                .next()
                .flatten()
                .filter(|_| is_explained && !is_distinct)
                .cloned(),
            cadence: lore.cadence.filter(|_| policy.windows.hold == defaults.hold),
            goes_by_timing: !could_name_it
                && !is_distinct
                && !has_a_reference(&sketch)
                && !has_a_reference(later),
            is_quick: lore.is_quick && policy.windows.replay_bare == defaults.replay_bare,
            repeats: lore.repeats,
            ..unlearned
        }
    }
}

fn means(place: Option<&PlaceLore>, meaning: Meaning) -> bool {
    place.is_some_and(|own| own.meaning == meaning)
}

/// Two requests of one flow, place by place.
struct Places<'a> {
    requests: [&'a Sketch<'a>; 2],
    /// For each that both have: its field, whether its value was kept, and what is known of it.
    shared: Vec<(&'a str, bool, Option<&'a PlaceLore>)>,
}

impl<'a> Places<'a> {
    fn of(first: &'a Sketch<'a>, later: &'a Sketch<'a>, lore: &'a Lore) -> Self {
        let shared = first.beside(later);
        let shared = shared.map(|(old, new)| (old.field, old.text == new.text, lore.at(old)));
        Self { requests: [first, later], shared: shared.collect() }
    }

    /// Any that differs parts them. Of those that do not, the one that lasts longest decides.
    fn decisive_reference(&self) -> Option<(Sameness, PlaceLore)> {
        let references = self.shared.iter().filter_map(|(_, is_kept, place)| {
            Some((*is_kept, place.filter(|own| own.meaning == Meaning::Reference)?))
        });
        let (is_kept, place) =
            references.min_by_key(|(is_kept, own)| (*is_kept, own.recurs_after.is_some()))?;
        Some((if is_kept { Sameness::Same } else { Sameness::Different }, place.clone()))
    }

    /// Each field that differs beyond noise, with what is known of each of its places that does.
    /// Where its tokens do not line up, nothing is known.
    fn changes<'p>(&self, pair: &'p Comparison) -> Vec<(&'p str, Vec<Option<&'a PlaceLore>>)> {
        let changes_in = |field: &'p str| {
            let counts =
                self.requests.map(|of| of.values.iter().filter(|own| own.field == field).count());
            let of_field = self.shared.iter().filter(|(own, ..)| *own == field);
            let is_lined_up = counts == [of_field.clone().count(); 2];
            let changed = of_field.filter(|(_, is_kept, _)| !is_kept).map(|(.., place)| *place);
            (field, changed.chain((!is_lined_up).then_some(None)).collect())
        };
        let fields = pair.differences.iter().filter_map(|difference| match difference {
            Difference::Field(name) | Difference::Label(name) => Some(name.as_str()),
            _ => None,
        });
        let key = (pair.key_change == KeyChange::Disagree).then_some(IN_KEY);
        fields.chain(key).map(changes_in).collect()
    }
}
