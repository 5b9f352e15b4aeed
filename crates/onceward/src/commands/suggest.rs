//! `onceward keys suggest`.

use anyhow::{Result, ensure};
use clap::Args;
use onceward_core::{Duplicates, Mode, PolicyPatch, Span, suggestion::MONTH_DAYS};
use onceward_host::now;
use onceward_server::api::{KeyChange, KeyView, Suggestion, SuggestionQuery, Traffic};

use crate::{
    admin_client::{AdminClient, segment},
    output::table,
    settings::Settings,
};

#[derive(Args)]
pub(crate) struct Suggest {
    key: String,
    /// Go by this much of the latest traffic, as 90d [default: all that the log has]
    #[arg(long, value_name = "TIME")]
    since: Option<Span>,
    /// Give the key this allow-list and these caps, which hold at once
    #[arg(long)]
    apply: bool,
    /// Apply it, and enforce the duplicate rule too
    #[arg(long)]
    enforce: bool,
}

impl Suggest {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let key: KeyView = admin.get(&format!("/keys/{}", segment(&self.key)), &()).await?;
        let (path, since) = (format!("/keys/{}", key.id), self.since.map(|span| now() - span));
        let traffic: Traffic =
            admin.get(&format!("{path}/traffic"), &SuggestionQuery { since }).await?;
        let Suggestion { allow, caps } = traffic.suggestion.clone();
        ensure!(
            !allow.is_empty(),
            "key `{}` has made no call to go by; let the application use it for a while first",
            key.name
        );
        let duplicates = Duplicates { mode: Mode::Enforce, ..key.policy.duplicates.clone() };
        let next = if self.apply || self.enforce {
            let duplicates = self.enforce.then(|| duplicates.into());
            let policy = PolicyPatch {
                allow: Some(allow),
                caps: Some(caps),
                duplicates,
                ..Default::default()
            };
            let key: KeyView = admin
                .patch(&path, &KeyChange { policy, seen: Some(key.seen()), ..Default::default() })
                .await?;
            format!(
                "Key `{}` now has this policy, in {} mode.",
                key.name, key.policy.duplicates.mode
            )
        } else {
            "Nothing was changed. Add --apply to give the key this policy, or --enforce to enforce \
             the duplicate rule too."
                .to_owned()
        };
        settings.show(&traffic, |traffic| format!("{}\n\n{next}", described(&key, traffic)))
    }
}

fn described(key: &KeyView, traffic: &Traffic) -> String {
    let Traffic { suggestion, calls, days, would_be_replayed, would_be_held, .. } = traffic;
    let lines = |all: Vec<String>| match all.is_empty() {
        true => "  none".to_owned(),
        false => format!("  {}", all.join("\n  ")),
    };
    let allow = lines(suggestion.allow.iter().map(ToString::to_string).collect());
    let caps = lines(suggestion.caps.iter().map(ToString::to_string).collect());
    let basis = match days {
        0 => {
            "less than a day of traffic, taken for a whole day's, so they may be far too low".into()
        }
        1..MONTH_DAYS => format!("{days} of a month's {MONTH_DAYS} days, scaled up, so check them"),
        _ => format!("the busiest {MONTH_DAYS} of {days} days"),
    };
    format!(
        "Key `{}` has made {calls} calls.\n\nAllow:\n{allow}\n\nCaps, from {basis}:\n\
         {caps}\n\n{}\nThe duplicate rule would have replayed {would_be_replayed} and held {would_be_held}.",
        key.name,
        refusals(traffic)
    )
}

fn refusals(Traffic { refused, over_cap, .. }: &Traffic) -> String {
    let calls = refused
        .iter()
        .map(|own| [own.operation.clone(), own.calls.to_string(), own.reason.clone()]);
    let months = over_cap.iter().map(|own| {
        let month = own.month.timestamp().strftime("%Y-%m");
        [
            format!("payments in {month}"),
            "-".to_owned(),
            format!("{} is over {}", own.total, own.cap),
        ]
    });
    match table(["WHAT", "CALLS", "WHY"], calls.chain(months), "") {
        none if none.is_empty() => "This policy would have refused none of them.".to_owned(),
        rows => format!("This policy would have refused:\n{rows}\n"),
    }
}
