//! A flow in plain words.

use onceward_core::{
    Claim, Guidance, Kind, redact,
    rule::flow::{Flow, Lore, Meaning, PlaceLore, Question},
};

use crate::api::{Certainty, Choice, Fact, OpenQuestion};

/// More words or places than this make a sentence that nobody reads.
const MOST_NAMED: usize = 5;

/// `1 item`, `2 items`.
pub(in crate::admin) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn some_of(all: Vec<String>, separator: &str) -> String {
    let more = (all.len() > MOST_NAMED).then(|| "…".to_owned());
    all.into_iter().take(MOST_NAMED).chain(more).collect::<Vec<_>>().join(separator)
}

/// As `Charges that say “team plan”`. The words come in the order that `example` has them in.
pub(in crate::admin) fn name(flow: &Flow, example: Option<&Claim>) -> String {
    let kind = match flow.kind {
        Kind::Intent => "Payment intents".to_owned(),
        Kind::TopUp => "Top-ups".to_owned(),
        kind => {
            let mut letters = kind.as_str().chars().map(|c| if c == '_' { ' ' } else { c });
            let first = letters.next().map(|c| c.to_ascii_uppercase());
            first.into_iter().chain(letters).chain(['s']).collect()
        }
    };
    let fields = example.and_then(|own| own.movement.content.as_ref()).map(|own| &own.fields);
    let texts = fields.into_iter().flatten().filter(|field| field.role.is_descriptive());
    let text = texts.map(|field| field.value.to_lowercase() + " ").collect::<String>();
    let mut words: Vec<String> = flow.words.iter().cloned().collect();
    words.sort_by_cached_key(|word| text.find(word).unwrap_or(usize::MAX));
    let metadata = flow.names.iter().filter(|name| name.starts_with("metadata["));
    let metadata: Vec<String> = metadata.cloned().collect();
    redact(&if !words.is_empty() {
        format!("{kind} that say “{}”", some_of(words, " "))
    } else if !metadata.is_empty() {
        format!("{kind} with {}", some_of(metadata, ", "))
    } else if flow.optional.iter().any(|name| name.starts_with("metadata[")) {
        format!("{kind} with or without metadata")
    } else {
        format!("{kind} with no metadata")
    })
}

pub(super) fn gist(lore: &Lore) -> String {
    let reference = lore.references().next().map(|own| format!("named by {}", own.place));
    let cadence = lore.cadence.map(|usual| format!("paid again after about {}", usual.in_words()));
    let quick = lore.is_quick.then(|| "often repeated at once".to_owned());
    let all: Vec<_> = [reference, cadence, quick].into_iter().flatten().collect();
    if all.is_empty() { "nothing yet".to_owned() } else { redact(&all.join(", ")) }
}

/// `written` is a policy's answer, with the name of its key.
pub(super) fn facts(
    flow: &Flow,
    certainty: Certainty,
    written: Option<&(String, Guidance)>,
) -> Vec<Fact> {
    let lore = flow.lore();
    let volume = format!(
        "{}, and {}.",
        counted(flow.payments, "payment"),
        counted(flow.duplicates, "suspected duplicate")
    );
    let per_attempt = about(lore, Meaning::PerAttempt, |PlaceLore { place, retries, .. }| {
        format!("{} of {} retries changed {place}.", retries.changed, retries.total())
    });
    let certainty = match certainty {
        Certainty::Answered => "Answered. A person's word outranks what the flow learns.",
        Certainty::Sure => "Sure. A reference tells a retry from a new payment.",
        Certainty::Unsure => {
            "Unsure. Only timing tells payments apart, so a doubtful repeat is held."
        }
        Certainty::Learning => "Still learning, so the rule for a new flow applies.",
    };
    let answer = (flow.guidance != Guidance::default()).then(|| flow.guidance.in_words());
    let written = written.map(|(key, answer)| {
        format!(
            "{} The policy of `{key}` says so, and outranks any other answer.",
            answer.in_words()
        )
    });
    let all = [
        ("Volume", Some(volume)),
        ("Names a payment", Some(reference(lore))),
        ("New on each attempt", per_attempt),
        ("Cadence", Some(cadence(lore))),
        ("How sure", Some(certainty.to_owned())),
        ("Answer", answer),
        ("Answer in a policy", written),
    ];
    let fact = |(label, text): (&str, Option<String>)| {
        Some(Fact { label: label.to_owned(), text: redact(&text?) })
    };
    all.into_iter().filter_map(fact).collect()
}

/// A sentence for each place that has this meaning.
fn about(lore: &Lore, meaning: Meaning, say: impl Fn(&PlaceLore) -> String) -> Option<String> {
    let all: Vec<_> = lore.places.iter().filter(|own| own.meaning == meaning).map(say).collect();
    (!all.is_empty()).then(|| some_of(all, " "))
}

fn reference(lore: &Lore) -> String {
    let known =
        about(lore, Meaning::Reference, |PlaceLore { place, retries, recurs_after, .. }| {
            let recurs = recurs_after.map(|after| {
                format!(", which another payment can have after {}", after.in_words())
            });
            let (kept, all) = (retries.kept, retries.total());
            format!("{kept} of {all} retries kept {place}{}.", recurs.unwrap_or_default())
        });
    let is_open = lore.places.iter().any(|own| own.meaning == Meaning::Undecided);
    let otherwise = if is_open {
        "Not known yet. Retries will show it."
    } else {
        "Nothing in its requests does."
    };
    known.unwrap_or(otherwise.to_owned())
}

fn cadence(Lore { cadence, repeats, is_quick, .. }: &Lore) -> String {
    let seen = counted(*repeats, "repeat payment");
    let quick = if *is_quick { " Equal payments in quick succession are common." } else { "" };
    match cadence {
        Some(usual) => {
            format!("A payer pays again after about {}, going by {seen}.{quick}", usual.in_words())
        }
        None => format!("Not known yet, after {seen}.{quick}"),
    }
}

pub(super) fn question(question: Question) -> OpenQuestion {
    let [yes, no] = match question {
        Question::AreSeparate { .. } => {
            [("separate", "Yes, separate payments"), ("same", "No, duplicates")]
        }
        Question::ShouldReplay { .. } => {
            [("same", "Yes, give the first answer"), ("hold", "No, keep holding them")]
        }
    };
    let choice = |(is_yes, (name, label)): (bool, (&str, &str))| {
        let answer = question.answered(is_yes, Guidance::default());
        Choice { name: name.into(), label: label.into(), effect: answer.in_words(), answer }
    };
    OpenQuestion {
        text: question.to_string(),
        choices: [(true, yes), (false, no)].map(choice).into(),
    }
}
