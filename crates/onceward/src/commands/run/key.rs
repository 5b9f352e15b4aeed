//! The scoped key of one run: one that exists, or one that is made for it and then revoked.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::{ArgMatches, Args, Command, FromArgMatches, parser::ValueSource};
use onceward_core::{KeyId, Secret, Span};
use onceward_server::{
    api::{AccountView, KeyView, List},
    is_key_secret,
};
use serde_json::json;

use crate::{
    admin_client::AdminClient,
    commands::{keys, policy_flags::PolicyFlags},
    output::note,
    secrets,
    settings::Settings,
};

/// A key that is made for a run expires, in case the run is killed before it can revoke it.
const DEFAULT_LIFETIME: Span = Span::hours(24);
/// For a request to the admin API. Ctrl-C cannot interrupt one, since signals are being caught.
const ADMIN_WITHIN: Duration = Duration::from_secs(15);

#[derive(Args)]
pub(super) struct KeyFlags {
    /// A file with an existing scoped key [default: the key is already in its variable]
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// The account of a key that is made for this run. Needed if there is more than one
    #[arg(long)]
    account: Option<String>,
    #[command(flatten, next_help_heading = "A key for this run alone (24h unless --expires)")]
    policy: GivenPolicy,
}

/// Absent unless one of its flags is given. Clap's `Option` does not see nested flags.
struct GivenPolicy(Option<PolicyFlags>);

impl FromArgMatches for GivenPolicy {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let flags = PolicyFlags::augment_args(Command::new("run"));
        let mut sources =
            flags.get_arguments().map(|flag| matches.value_source(flag.get_id().as_str()));
        let is_given = sources.any(|source| source == Some(ValueSource::CommandLine));
        is_given.then(|| PolicyFlags::from_arg_matches(matches)).transpose().map(Self)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

impl Args for GivenPolicy {
    fn augment_args(command: Command) -> Command {
        PolicyFlags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        PolicyFlags::augment_args_for_update(command)
    }
}

pub(crate) struct RunKey {
    pub variable: String,
    pub secret: Secret,
    to_revoke: Option<(AdminClient, KeyId)>,
}

impl KeyFlags {
    pub(super) async fn into_key(
        self,
        settings: &Settings,
        variable: Option<&str>,
    ) -> Result<RunKey> {
        let GivenPolicy(Some(policy)) = self.policy else {
            ensure!(self.account.is_none(), "--account is for a new key, so give --cap too");
            return existing(self.key_file, variable)?.with_context(|| {
                format!(
                    "the command needs a scoped key. Make one for this run with `--cap 50usd --expires 1h`, \
                     or put an existing one in {} or --key-file",
                    variable.unwrap_or(onceward_vendors::DEFAULT.secret_variable())
                )
            });
        };
        ensure!(
            self.key_file.is_none(),
            "--key-file cannot be used with a new key's flags; give one or the other"
        );
        let making = make(AdminClient::find(settings)?, self.account, policy, variable);
        tokio::time::timeout(ADMIN_WITHIN, making).await.context("the admin API did not answer")?
    }
}

pub(crate) fn existing(file: Option<PathBuf>, variable: Option<&str>) -> Result<Option<RunKey>> {
    let key =
        |variable: &str, secret| RunKey { variable: variable.into(), secret, to_revoke: None };
    let is_scoped = |secret: &Secret| is_key_secret(secret.expose());
    let usual = variable.unwrap_or(onceward_vendors::DEFAULT.secret_variable());
    if let Some(file) = file {
        let secret = secrets::from_file(&file)?;
        ensure!(
            is_scoped(&secret),
            "{} must hold a scoped key from `onceward keys create`, whole",
            file.display()
        );
        return Ok(Some(key(usual, secret)));
    }
    let names =
        onceward_vendors::ALL.iter().map(|vendor| variable.unwrap_or(vendor.secret_variable()));
    let mut held = names.filter_map(|name| Some(key(name, secrets::from_env(name)?)));
    Ok(held.find(|key| is_scoped(&key.secret)))
}

async fn make(
    admin: AdminClient,
    account: Option<String>,
    mut policy: PolicyFlags,
    variable: Option<&str>,
) -> Result<RunKey> {
    policy.expires.get_or_insert(DEFAULT_LIFETIME);
    let accounts: List<AccountView> = admin.get("/accounts", &()).await?;
    let name = format!("run-{}", hex::encode(rand::random::<[u8; 6]>()));
    let key = keys::create(&admin, name, account, &policy).await?;
    let account = accounts.data.iter().find(|account| account.name == key.account);
    let vendor = onceward_vendors::named(&account.context("the key has no account")?.vendor)?;
    Ok(RunKey {
        variable: variable.unwrap_or(vendor.secret_variable()).to_owned(),
        secret: key.secret.context("the new key has no secret")?,
        to_revoke: Some((admin, key.id)),
    })
}

impl RunKey {
    /// A failure is only reported, since the exit status is the command's.
    pub(super) async fn end(self) {
        let Some((admin, id)) = self.to_revoke else { return };
        let (path, body) = (format!("/keys/{id}/revoke"), json!({}));
        let revoked = tokio::time::timeout(ADMIN_WITHIN, admin.post::<KeyView>(&path, &body)).await;
        if let Err(error) = revoked.unwrap_or_else(|late| Err(late.into())) {
            note(format_args!(
                "onceward: this run's key works until it expires, or until you run \
                 `onceward keys revoke {id}`. It could not be revoked: {error:#}"
            ));
        }
    }
}
