//! `onceward apply`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use onceward_core::{PolicyPatch, Secret};
use onceward_server::api::{AccountChange, AccountView, KeyChange, KeyView, List, NewKey};
use serde_json::{Value, json};

use crate::{
    admin_client::{AdminClient, segment},
    output::{is_confirmed, say},
    policy_file::{self, Action, Change, Wanted},
    secrets::read_text,
    settings::Settings,
};

const MOST_BYTES: u64 = 16 << 20;

#[derive(Args)]
pub(crate) struct Apply {
    /// TOML, with a [keys.NAME] or [accounts.NAME] table for each
    file: PathBuf,
    /// Make the changes without asking
    #[arg(long, short)]
    yes: bool,
    /// Only show the changes
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
}

impl Apply {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let text = read_text(&self.file, MOST_BYTES)?;
        let accounts: List<AccountView> = admin.get("/accounts", &()).await?;
        let keys: List<KeyView> = admin.get("/keys", &()).await?;
        let changes = policy_file::plan(&text, &accounts.data, &keys.data)
            .with_context(|| self.file.display().to_string())?;
        if !settings.json {
            say!("{}", described(&changes))?;
        }
        let is_wanted = !changes.is_empty() && !self.dry_run;
        ensure!(
            !is_wanted || self.yes || is_confirmed("Make these changes?")?,
            "nothing was changed; add --yes to make these changes"
        );

        let (mut secrets, mut outcome) = (serde_json::Map::new(), Ok(()));
        for change in changes.iter().filter(|_| is_wanted) {
            match make(admin, change).await {
                Ok(secret) => {
                    secrets.extend(secret.map(|secret| (change.name.clone(), json!(secret))))
                }
                Err(error) => {
                    outcome = Err(error.context(format!(
                        "the changes before `{}` were made, and the rest were not",
                        change.name
                    )));
                    break;
                }
            }
        }
        // Secrets are printed even after a failure, since a new key's secret is never shown again.
        if settings.json {
            say!(
                "{:#}",
                json!({"changes": changes, "applied": is_wanted && outcome.is_ok(), "secrets": secrets})
            )?;
        } else if is_wanted {
            let shown = |(name, secret): (&String, &Value)| {
                format!(
                    "\nThe secret of `{name}`, shown only now: {}",
                    secret.as_str().unwrap_or_default()
                )
            };
            say!(
                "{}{}",
                if outcome.is_ok() { "Applied." } else { "" },
                secrets.iter().map(shown).collect::<String>()
            )?;
        }
        outcome
    }
}

fn described(changes: &[Change]) -> String {
    let mut lines = Vec::new();
    for Change { name, action, differences } in changes {
        lines.push(match action {
            Action::SetAccountCaps { .. } => format!("change account `{name}`"),
            Action::CreateKey(_) => format!("create key `{name}`"),
            Action::ChangeKey(_) => format!("change key `{name}`"),
        });
        for difference in differences {
            let old = (!matches!(action, Action::CreateKey(_))).then_some(("-", &difference.from));
            let sides = old
                .into_iter()
                .chain([("+", &difference.to)])
                .filter(|(_, value)| !value.is_null());
            lines.extend(
                sides.map(|(sign, value)| format!("  {sign} {} = {value}", difference.field)),
            );
        }
    }
    if lines.is_empty() {
        "The server already matches the file.".to_owned()
    } else {
        lines.join("\n")
    }
}

/// Returns a new key's secret.
async fn make(admin: &AdminClient, Change { name, action, .. }: &Change) -> Result<Option<Secret>> {
    let Wanted { account, parent, policy } = match action {
        Action::CreateKey(wanted) | Action::ChangeKey(wanted) => wanted.clone(),
        Action::SetAccountCaps { caps } => {
            let change = AccountChange { caps: caps.clone() };
            return admin
                .patch::<AccountView>(&format!("/accounts/{}", segment(name)), &change)
                .await
                .map(|_| None);
        }
    };
    let mut policy = PolicyPatch::from(policy);
    policy.duplicates.take_if(|_| parent.is_some());
    let key: KeyView = if matches!(action, Action::CreateKey(_)) {
        let (name, account) = (name.clone(), Some(account));
        admin.post("/keys", &NewKey { name, account, parent, expires_in: None, policy }).await?
    } else {
        let change = KeyChange { policy, ..KeyChange::default() };
        admin.patch(&format!("/keys/{}", segment(name)), &change).await?
    };
    Ok(key.secret)
}
