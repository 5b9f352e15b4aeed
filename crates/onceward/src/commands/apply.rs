//! `onceward apply`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use onceward_core::{PolicyPatch, Secret};
use onceward_server::api::{
    AccountChange, AccountView, Applied, KeyChange, KeyView, List, NewKey, Plan, Step,
};
use serde_json::json;

use crate::{
    admin_client::AdminClient,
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

        let steps = changes.iter().map(|change| step(change, &accounts.data, &keys.data)).collect();
        let Applied { secrets } = match is_wanted {
            true => admin.post("/apply", &Plan { steps }).await?,
            false => Applied::default(),
        };
        if settings.json {
            say!("{:#}", json!({"changes": changes, "applied": is_wanted, "secrets": secrets}))?;
        } else if is_wanted {
            let shown = |(name, secret): (&String, &Secret)| {
                format!("\nThe secret of `{name}`, shown only now: {}", secret.expose())
            };
            say!("Applied.{}", secrets.iter().map(shown).collect::<String>())?;
        }
        Ok(())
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

/// It carries what the change was worked out from, so that the server refuses it if that is stale.
fn step(Change { name, action, .. }: &Change, accounts: &[AccountView], keys: &[KeyView]) -> Step {
    let Wanted { account, parent, policy } = match action {
        Action::CreateKey(wanted) | Action::ChangeKey(wanted) => wanted.clone(),
        Action::SetAccountCaps { caps } => {
            let seen = accounts.iter().find(|own| own.name == *name).map(AccountView::seen);
            let change = AccountChange { caps: caps.clone(), seen };
            return Step::ChangeAccount { account: name.clone(), change };
        }
    };
    let (name, mut policy) = (name.clone(), PolicyPatch::from(policy));
    policy.duplicates.take_if(|_| parent.is_some());
    if matches!(action, Action::CreateKey(_)) {
        Step::CreateKey(NewKey { name, account: Some(account), parent, expires_in: None, policy })
    } else {
        let seen = keys.iter().rfind(|own| own.name == name).map(KeyView::seen);
        Step::ChangeKey { key: name, change: KeyChange { policy, seen, ..KeyChange::default() } }
    }
}
