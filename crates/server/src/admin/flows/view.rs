//! A flow as the API shows it. Names and words come from callers, so all of them are redacted.

use std::collections::{BTreeMap, btree_map::Entry};

use onceward_core::{
    Account, Claim, Guidance, Key, KeyId, Lineage, Origin, Tx, TxResult, WrittenGuidance, redact,
    rule::flow::{Flow, PlaceLore, Sketch},
};
use onceward_store::Session;
use serde_json::json;

use super::wording;
use crate::{
    admin::calls::descriptive_fields,
    api::{Certainty, Example, FlowView},
};

/// Reads each key's lineage once, however many payments are asked about.
#[derive(Default)]
pub(in crate::admin) struct Policies(BTreeMap<KeyId, Lineage>);

impl Policies {
    fn lineage(&mut self, tx: &mut dyn Tx, key: KeyId) -> TxResult<Option<&Lineage>> {
        Ok(match self.0.entry(key) {
            _ if key == Origin::KEY => None,
            Entry::Occupied(known) => Some(known.into_mut()),
            Entry::Vacant(new) => Some(new.insert(Lineage::of(tx, key)?)),
        })
    }

    /// What the key's policy says of such a request, with the name of the key that has the policy.
    pub(in crate::admin) fn answer_for(
        &mut self,
        tx: &mut dyn Tx,
        key: KeyId,
        request: &Sketch<'_>,
    ) -> TxResult<Option<(String, Guidance)>> {
        let Some(lineage) = self.lineage(tx, key)? else { return Ok(None) };
        let written = request.guidance_in(&lineage.duplicates().flows);
        Ok(written.map(|answer| (root(lineage).name.clone(), answer)))
    }
}

/// The key whose `duplicates` count.
fn root(lineage: &Lineage) -> &Key {
    lineage.ancestors.last().unwrap_or(&lineage.key)
}

pub(super) fn all(
    tx: &mut Session<'_>,
    account: &Account,
    flows: &[&Flow],
) -> TxResult<Vec<FlowView>> {
    let examples = tx.claims(flows.iter().map(|flow| flow.example))?;
    let mut policies = Policies::default();
    let mut views = Vec::new();
    for flow in flows {
        let example = examples.get(&flow.example);
        let written = match example.and_then(|claim| Some((claim.key, Sketch::of_claim(claim)?))) {
            Some((key, request)) => policies.answer_for(tx, key, &request)?,
            None => None,
        };
        let lineage = example.map(|claim| policies.lineage(tx, claim.key)).transpose()?;
        views.push(one(account, flow, example.zip(lineage), written));
    }
    Ok(views)
}

fn one(
    account: &Account,
    flow: &Flow,
    example: Option<(&Claim, Option<&Lineage>)>,
    written: Option<(String, Guidance)>,
) -> FlowView {
    let lore = flow.lore();
    let answer = Some(flow.guidance).filter(|own| *own != Guidance::default());
    let policy_answer = written.as_ref().map(|(_, answer)| *answer);
    let redacted = |own: &PlaceLore| {
        let mut own = own.clone();
        own.place.field = redact(&own.place.field);
        own
    };
    let references: Vec<_> = lore.references().map(redacted).collect();
    let certainty = if policy_answer.unwrap_or(flow.guidance) != Guidance::default() {
        Certainty::Answered
    } else if !references.is_empty() {
        Certainty::Sure
    } else if lore.cadence.is_some() || lore.is_quick {
        Certainty::Unsure
    } else {
        Certainty::Learning
    };
    let policy_entry = entry(flow);
    let key_name = example.and_then(|(_, lineage)| lineage).map(root);
    // A key that ends, such as one made for a run, is in no policy file.
    let key_name = key_name.filter(|own| own.ends_at().is_none()).map_or("NAME", |own| &own.name);
    FlowView {
        id: flow.id,
        account: account.name.clone(),
        name: wording::name(flow, example.map(|(claim, _)| claim)),
        example: example.map(|(claim, lineage)| Example {
            payment: claim.id,
            key_name: lineage.map_or(Origin::KEY_NAME, |own| &own.key.name).to_owned(),
            operation: claim.operation.clone(),
            amount: claim.movement.money().cloned(),
            idempotency_key: claim.client_key.as_ref().map(|key| redact(&key.text)),
            fields: descriptive_fields(claim),
        }),
        first_seen: flow.first_seen,
        last_seen: flow.last_seen,
        payments: flow.payments,
        duplicates: flow.duplicates,
        references,
        cadence: lore.cadence,
        certainty,
        gist: wording::gist(lore),
        facts: wording::facts(flow, certainty, written.as_ref()),
        question: flow.question().filter(|_| written.is_none()).map(wording::question),
        answer,
        policy_answer,
        policy_toml: as_toml(key_name, &policy_entry),
        policy_entry,
    }
}

fn entry(flow: &Flow) -> WrittenGuidance {
    let WrittenGuidance { kind, words, mut parameters, guidance } = flow.written();
    // A masked name would fit no request.
    parameters.retain(|name| redact(name) == *name);
    WrittenGuidance { kind, words, parameters, guidance: guidance.without_overlap() }
}

/// JSON's strings and lists of strings are TOML's too, once control characters are ruled out.
fn as_toml(
    key: &str,
    WrittenGuidance { kind, words, parameters, guidance }: &WrittenGuidance,
) -> String {
    let list = |all: &[String]| all.iter().map(|one| json!(one).to_string()).collect::<Vec<_>>();
    let (words, parameters) = (list(words).join(", "), list(parameters).join(", "));
    let is_bare = key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    let key = if is_bare { key.to_owned() } else { json!(key).to_string() };
    let answer = json!(guidance);
    let said = answer.as_object().into_iter().flatten();
    let said = said.filter(|(_, value)| !value.is_null() && **value != false);
    let said: Vec<_> = said.map(|(name, value)| format!(" {name} = {value}")).collect();
    let hint = if said.is_empty() { r#" # such as separate_after = "1h""# } else { "" };
    format!(
        "[[keys.{key}.duplicates.flows]]\nkind = \"{kind}\"\nwords = [{words}]\nparameters = [{parameters}]\nanswer = {{{} }}{hint}\n",
        said.join(",")
    )
}
