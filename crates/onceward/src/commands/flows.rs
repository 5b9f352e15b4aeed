//! `onceward flows`.

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use onceward_core::{Guidance, Invalid, Span};
use onceward_server::api::{AnswerQuery, Example, Fact, FlowQuery, FlowView, List, OpenQuestion};

use crate::{
    admin_client::{AdminClient, segment},
    output::{or_dash, table, to_the_second},
    settings::Settings,
};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Flows {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Args)]
struct Filter {
    /// Only this account's
    #[arg(long)]
    account: Option<String>,
    /// Only those that have an open question
    #[arg(long)]
    asking: bool,
}

#[derive(Subcommand)]
enum Action {
    /// List the open questions, and then every flow [default]
    List(Filter),
    /// Show a flow's example, its evidence, and its entry for a policy file
    Show { flow: String },
    /// Answer a flow's open question
    Answer {
        flow: String,
        /// `separate`, `same` or `hold`, as the question offers
        choice: String,
    },
    /// Set or change a flow's answer by hand. What is not given stays as it is
    Set {
        flow: String,
        #[command(flatten)]
        answer: AnswerFlags,
    },
    /// Remove a flow's answer. What it has learned stays, and settled items stay settled
    Undo { flow: String },
}

#[derive(Args)]
#[group(required = true)]
struct AnswerFlags {
    /// Equal payments this far apart are separate, unless they share a reference. As 30m, or `none`
    #[arg(long, value_name = "TIME", value_parser = time)]
    separate_after: Option<TimeOrNone>,
    /// Payments this far apart are separate, though they share a reference. Or `none`
    #[arg(long, value_name = "TIME", value_parser = time)]
    reference_recurs_after: Option<TimeOrNone>,
    /// A repeat gets the first answer this soon, and for as long as it would be held. Or `none`
    #[arg(long, value_name = "TIME", value_parser = time)]
    same_within: Option<TimeOrNone>,
    /// With --same-within, also hold a repeat whose amount or words have changed
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    even_if_changed: Option<bool>,
    /// No request of another flow repeats a payment of this one
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    apart_from_other_flows: Option<bool>,
    /// Leave the verdicts as they are, and ask no question
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    asks_nothing: Option<bool>,
}

/// Named, since clap gives `Option<Option<_>>` a meaning of its own.
type TimeOrNone = Option<Span>;

fn time(text: &str) -> Result<TimeOrNone, Invalid> {
    (text != "none").then(|| text.parse()).transpose()
}

impl AnswerFlags {
    fn onto(self, old: Guidance) -> Guidance {
        let same_within = self.same_within.unwrap_or(old.same_within);
        Guidance {
            separate_after: self.separate_after.unwrap_or(old.separate_after),
            reference_recurs_after: self
                .reference_recurs_after
                .unwrap_or(old.reference_recurs_after),
            same_within,
            even_if_changed: self
                .even_if_changed
                .unwrap_or(old.even_if_changed && same_within.is_some()),
            apart_from_other_flows: self
                .apart_from_other_flows
                .unwrap_or(old.apart_from_other_flows),
            asks_nothing: self.asks_nothing.unwrap_or(old.asks_nothing),
        }
    }
}

impl Flows {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let path = |flow: &str, rest: &str| format!("/flows/{}{rest}", segment(flow));
        let get = async |flow: &str| admin.get::<FlowView>(&path(flow, ""), &()).await;
        let put = async |old: &FlowView, answer: Guidance| {
            let seen = Some(serde_json::json!({"answer": old.answer}).to_string());
            let query = serde_urlencoded::to_string(AnswerQuery { seen })?;
            admin.put(&format!("/flows/{}/answer?{query}", old.id), &answer).await
        };
        let flow: FlowView = match self.action.unwrap_or(Action::List(self.filter)) {
            Action::List(Filter { account, asking }) => {
                let query =
                    FlowQuery { account, asking: asking.then_some(true), ..FlowQuery::default() };
                return settings
                    .show(&admin.get("/flows", &query).await?, |all| listed(all, asking));
            }
            Action::Show { flow } => return settings.show(&get(&flow).await?, described),
            Action::Answer { flow, choice } => {
                let old = get(&flow).await?;
                put(&old, chosen(&old, &choice)?).await?
            }
            Action::Set { flow, answer } => {
                let old = get(&flow).await?;
                put(&old, answer.onto(old.policy_entry.guidance)).await?
            }
            Action::Undo { flow } => admin.delete(&path(&flow, "/answer")).await?,
        };
        settings.show(&flow, answered)
    }
}

fn chosen(flow: &FlowView, name: &str) -> Result<Guidance> {
    let question = flow.question.as_ref();
    let question =
        question.context("this flow asks nothing; `onceward flows set` gives it an answer")?;
    let choice = question.choices.iter().find(|choice| choice.name.eq_ignore_ascii_case(name));
    let offered = || format!("`{name}` is not a choice here\n\n{}", asked(flow, question));
    Ok(choice.with_context(offered)?.answer)
}

fn answered(flow: &FlowView) -> String {
    let now = match flow.answer {
        Some(answer) => format!("{}, from now on: {}", flow.name, answer.in_words()),
        None => format!("{}: no answer.", flow.name),
    };
    match flow.policy_answer {
        Some(answer) => format!("{now}\nA key's policy outranks that: {}", answer.in_words()),
        None => now,
    }
}

fn asked(flow: &FlowView, OpenQuestion { text, choices }: &OpenQuestion) -> String {
    let choices = choices.iter().map(|choice| {
        format!(
            "\n  {}: onceward flows answer {} {}\n    {}",
            choice.label, flow.id, choice.name, choice.effect
        )
    });
    format!("{} ({})\n  {text}{}", flow.name, flow.account, choices.collect::<String>())
}

fn listed(flows: &List<FlowView>, only_questions: bool) -> String {
    let questions = flows.data.iter().filter_map(|flow| Some(asked(flow, flow.question.as_ref()?)));
    let rows = flows.data.iter().map(|flow| {
        [
            flow.name.clone(),
            flow.account.clone(),
            flow.payments.to_string(),
            flow.duplicates.to_string(),
            flow.gist.clone(),
            format!("{:?}", flow.certainty).to_lowercase(),
            flow.id.to_string(),
        ]
    });
    let header = ["FLOW", "ACCOUNT", "PAYMENTS", "DUPLICATES", "LEARNED", "HOW SURE", "ID"];
    let if_empty = match only_questions {
        true => "No flow has a question.",
        false => "No flows yet. Each appears with its first payment.",
    };
    questions.chain([table(header, rows, if_empty)]).collect::<Vec<_>>().join("\n\n")
}

/// As rows of a table.
pub(super) fn facts(flow: &FlowView) -> impl Iterator<Item = [String; 2]> {
    flow.facts.iter().map(|Fact { label, text }| [label.to_lowercase(), text.clone()])
}

fn described(flow: &FlowView) -> String {
    let seen = format!("{} to {}", to_the_second(flow.first_seen), to_the_second(flow.last_seen));
    let rows = [("id", flow.id.to_string()), ("account", flow.account.clone()), ("seen", seen)];
    let rows = rows.map(|(name, value)| [name.to_owned(), value]).into_iter().chain(facts(flow));
    let parts = [
        Some(table(["flow", &flow.name], rows, "")),
        flow.example.as_ref().map(example),
        flow.question.as_ref().map(|question| asked(flow, question)),
        Some(format!("In a policy file:\n\n{}", flow.policy_toml.trim_end())),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

fn example(
    Example { payment, key_name, operation, amount, idempotency_key, fields }: &Example,
) -> String {
    let rows = [
        ("operation", operation.clone()),
        ("key", key_name.clone()),
        ("amount", or_dash(amount.as_ref())),
        ("Idempotency-Key", or_dash(idempotency_key.as_ref())),
    ];
    let rows = rows.map(|(name, value)| [name.to_owned(), value]);
    let fields = fields.iter().map(|(name, value)| [name.clone(), value.clone()]);
    table(["example", &payment.to_string()], rows.into_iter().chain(fields), "")
}
