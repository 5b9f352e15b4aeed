//! `onceward run`.

pub(super) mod child;
pub(super) mod key;
pub(super) mod relay;

use std::{fs, process::ExitCode};

use anyhow::{Context, Result};
use clap::Args;
use onceward_redirect::{Authority, Environment, Redirect, Stdout, Supervisor};
use onceward_server::api::Status;

use self::{child::Child, key::KeyFlags, relay::Relay};
use crate::{admin_client::AdminClient, output::note, settings::Settings};

#[derive(Args)]
pub(crate) struct Run {
    /// Where the proxy takes vendor traffic [default: asked of the admin API]
    #[arg(long, env = "ONCEWARD_PROXY_URL", value_name = "URL")]
    proxy_url: Option<String>,
    #[command(flatten)]
    child: Child,
    #[command(flatten)]
    key: KeyFlags,
}

impl Run {
    pub(crate) async fn run(self, settings: &Settings) -> Result<ExitCode> {
        let Self { proxy_url, child, key } = self;
        let mut environment = child::environment_without_secrets(settings)?;
        let relay = Relay::to(&match proxy_url {
            Some(url) => url,
            None => ask_for_proxy_url(settings).await?,
        })?;
        warn_of_data_folder(settings);

        // Signals are caught before a key is made, so that Ctrl-C cannot skip revoking it.
        let mut supervisor = Supervisor::new()?;
        let key = key.into_key(settings, child.key_env.as_deref()).await?;
        environment.set(&key.variable, key.secret.expose());
        let ended = supervise(&child, environment, relay, &mut supervisor).await;
        key.end().await;
        ended.or_else(child::as_a_shell_would)
    }
}

async fn ask_for_proxy_url(settings: &Settings) -> Result<String> {
    let admin = AdminClient::find(settings)
        .context("give --proxy-url, since there is no admin API to ask for it")?;
    Ok(admin.get::<Status>("/status", &()).await?.proxy_url)
}

async fn supervise(
    child: &Child,
    environment: Environment,
    relay: Relay,
    supervisor: &mut Supervisor,
) -> Result<ExitCode> {
    let authority = Authority::generate(onceward_vendors::ALL.iter().flat_map(|v| v.hosts()))?;
    let handler = move |call| relay.clone().relay(call);
    let redirect = Redirect::start(&authority, environment, handler).await?;
    let environment = redirect.environment();
    let exit =
        supervisor.run(&child.program, &child.arguments, environment, Stdout::Inherit).await?;
    if redirect.vendor_requests() == 0 && !exit.interrupted {
        note(
            "onceward: this run saw no requests to a vendor. If the command made some, they went \
             around the proxy with a key that the vendor rejects. Set its SDK's base URL instead.",
        );
    }
    Ok(exit.code.into())
}

fn warn_of_data_folder(settings: &Settings) {
    let Ok(folder) = settings.folder() else { return };
    if fs::read_dir(folder.path()).is_ok_and(|mut entries| entries.next().is_some()) {
        note(format_args!(
            "onceward: the command can read the data folder {}, and so lift its own limits. Unless \
             you trust it, run the server and the command as two users.",
            folder.path().display()
        ));
    }
}
