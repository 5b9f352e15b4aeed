//! A key's policy, as flags.

use anyhow::{Context, Result, ensure};
use clap::Args;
use onceward_core::{
    Breaker, Duplicates, Invalid, Mode, Pattern, Per, Policy, PolicyPatch, Rate, Scope, Span,
    Threshold, Windows,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::cap_flags::{CapFlags, money};
use crate::output::joined;

/// Removes a limit.
const NONE: &str = "none";

#[derive(Args)]
pub(crate) struct PolicyFlags {
    /// The whole allow-list, of entries such as charges.create, 'refunds.*', reads,
    /// 'POST /v1/things/*/ship' or '*' [default: '*' in observe mode; else, for Stripe, charges,
    /// payment intents and customers]
    #[arg(long, value_delimiter = ',', value_name = "OPERATION")]
    allow: Option<Vec<Pattern>>,
    #[command(flatten)]
    pub caps: CapFlags,
    /// Make a child of this key. It can only narrow its parent, and counts against its caps
    #[arg(long, value_name = "KEY")]
    pub parent: Option<String>,
    /// End the key after this long, as 1h or 90d
    #[arg(long, alias = "expires-in", value_name = "TIME")]
    pub expires: Option<Span>,
    /// An allow-list, as customers=cus_1,cus_2, or connected_accounts, destinations, countries,
    /// prefixes, sender_domains or recipient_domains. `customers=any` lifts one. Repeatable
    #[arg(long, value_name = "NAME=LIST")]
    scope: Vec<String>,
    /// Calls above this, as 500usd, wait for an operator. Repeatable, or `none`
    #[arg(long, value_name = "AMOUNT")]
    approval_above: Option<Vec<String>>,
    /// As 100/minute or 20/5s, or `none`
    #[arg(long, value_name = "RATE")]
    rate_limit: Option<String>,
    /// Stop the key past a rate, as refusals=50,duplicates=20,per=5m, or `none`
    #[arg(long, value_name = "RATES")]
    breaker: Option<String>,
    /// `observe` forwards every duplicate, and records what `enforce` would have done. A new
    /// observing key needs no other flag
    #[arg(long)]
    mode: Option<Mode>,
    /// Parameters that together name one payment, as customer,metadata[plan_id], or `none`
    #[arg(long, value_delimiter = ',', value_name = "FIELD")]
    identity: Option<Vec<String>>,
    /// The identity names one payment in each hour, day, week or month
    #[arg(long, value_name = "PERIOD")]
    per: Option<Per>,
    /// Take different idempotency keys to mean different payments
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    trust_client_keys: Option<bool>,
    #[arg(long, value_name = "NAME=TIME", help = window_help())]
    window: Vec<String>,
}

impl PolicyFlags {
    /// What the flags change of `old`, caps aside.
    pub(crate) fn change_to(&self, old: &Policy) -> Result<PolicyPatch> {
        let threshold =
            |text: &String| money(text).map(|(amount, currency)| Threshold { amount, currency });
        let thresholds = self
            .approval_above
            .as_ref()
            .map(|all| all.iter().filter(|text| *text != NONE).map(threshold).collect());
        Ok(PolicyPatch {
            allow: self.allow.clone(),
            caps: None,
            duplicates: Some(self.duplicates(&old.duplicates)?)
                .filter(|new| *new != old.duplicates)
                .map(Into::into),
            scope: Some(self.scope(&old.scope).context("a --scope is wrong")?),
            approval_above: Option::<Result<_, Invalid>>::transpose(thresholds)
                .context("--approval-above is wrong")?,
            rate_limit: unless_none(self.rate_limit.as_deref(), rate)
                .context("write --rate-limit as 100/minute")?,
            breaker: unless_none(self.breaker.as_deref(), breaker)
                .context("write --breaker as refusals=50,duplicates=20,per=5m")?,
        })
    }

    fn duplicates(&self, old: &Duplicates) -> Result<Duplicates> {
        let named =
            self.identity.clone().map(|all| all.into_iter().filter(|name| name != NONE).collect());
        Ok(Duplicates {
            mode: self.mode.unwrap_or(old.mode),
            per: self.per.or(old.per.filter(|_| named.is_none())),
            identity: named.unwrap_or_else(|| old.identity.clone()),
            trust_client_keys: self.trust_client_keys.unwrap_or(old.trust_client_keys),
            windows: with_fields(&old.windows, &self.window, |length| json!(length))
                .context("a --window is wrong")?,
            flows: old.flows.clone(),
        })
    }

    fn scope(&self, old: &Scope) -> Result<Scope> {
        with_fields(old, &self.scope, |list| match list {
            "any" => Value::Null,
            _ => list.split(',').map(str::trim).filter(|entry| !entry.is_empty()).collect(),
        })
    }
}

fn window_help() -> String {
    let defaults = as_flags(&json!(Windows::default()), &Value::Null);
    format!("Change a window of the duplicate rule. Repeatable [defaults: {defaults}]")
}

/// The fields that differ from `usual`, spelt as the flags take them.
pub(super) fn as_flags(fields: &Value, usual: &Value) -> String {
    fn plain(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Array(all) => all.iter().map(plain).collect::<Vec<_>>().join(","),
            other => other.to_string(),
        }
    }
    let set = fields.as_object().into_iter().flatten();
    let set = set.filter(|(name, value)| !value.is_null() && usual.get(name) != Some(value));
    joined(&set.map(|(name, value)| format!("{name}={}", plain(value))).collect::<Vec<_>>())
}

/// `old`, with each `name=value` set. A name that it does not have gets the list of those it has.
fn with_fields<T: DeserializeOwned>(
    old: &impl Serialize,
    pairs: &[impl AsRef<str>],
    read: impl Fn(&str) -> Value,
) -> Result<T> {
    let (mut fields, mut given): (Map<_, _>, _) = (serde_json::from_value(json!(old))?, Vec::new());
    for pair in pairs {
        let (name, value) = pair.as_ref().split_once('=').context("write NAME=VALUE")?;
        let name = name.trim().replace('-', "_");
        ensure!(!given.contains(&name), "`{name}` is given twice");
        given.push(name.clone());
        fields.insert(name, read(value.trim()));
    }
    Ok(serde_json::from_value(fields.into())?)
}

fn unless_none<T>(
    text: Option<&str>,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<Option<Option<T>>> {
    text.map(|text| (text != NONE).then(|| parse(text)).transpose()).transpose()
}

fn rate(text: &str) -> Result<Rate> {
    let (count, per) = text.split_once('/').context("it has no `/`")?;
    Ok(Rate {
        count: count.trim().parse()?,
        per: per.parse().or_else(|_| format!("1 {}", per.trim()).parse())?,
    })
}

fn breaker(text: &str) -> Result<Breaker> {
    let pairs: Vec<&str> = text.split(',').collect();
    with_fields(&json!({}), &pairs, |value| {
        value.parse::<u32>().map_or_else(|_| json!(value), |count| json!(count))
    })
}
