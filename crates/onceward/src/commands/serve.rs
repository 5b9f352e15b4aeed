//! `onceward serve`.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::{Args, builder::BoolishValueParser};
use onceward_core::{Secret, Span, machine::UUID_KEY_LIFETIME};
use onceward_server::{AdminConfig, Config, Server, TlsFiles, api::NewAccount};
use onceward_store::{Location, Store};

use super::accounts::FIRST_STRIPE_POLICY;
use crate::{
    admin_client::CallingCard,
    secrets::{self, STRIPE_SECRET_KEY},
    settings::{ADMIN_TOKEN, LogFormat, MASTER_KEY, Settings, StoreSettings},
    signals::Stop,
};

const TOKEN_FILE: &str = "admin.token";
const FIRST_ACCOUNT: &str = "stripe";

#[derive(Args)]
pub(crate) struct Serve {
    /// Where vendor traffic arrives
    #[arg(long, env = "ONCEWARD_LISTEN", default_value = "127.0.0.1:7480", value_name = "ADDRESS")]
    listen: SocketAddr,
    /// Where the admin API and /healthz are served
    #[arg(
        long,
        env = "ONCEWARD_ADMIN_LISTEN",
        default_value = "127.0.0.1:7481",
        value_name = "ADDRESS"
    )]
    admin_listen: SocketAddr,
    /// A certificate chain in PEM. With it, --listen speaks TLS
    #[arg(long, env = "ONCEWARD_TLS_CERT", requires = "tls_key", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key in PEM
    #[arg(long, env = "ONCEWARD_TLS_KEY", requires = "tls_cert", value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// A further, TLS listener that answers under the vendors' own host names (see `onceward ca`)
    #[arg(long, env = "ONCEWARD_TLS_LISTEN", value_name = "ADDRESS")]
    tls_listen: Option<SocketAddr>,
    /// A listener for Stripe's signed webhooks, at /events/ACCOUNT. With --tls-cert it speaks TLS
    #[arg(long, env = "ONCEWARD_EVENTS_LISTEN", value_name = "ADDRESS")]
    events_listen: Option<SocketAddr>,
    /// A certificate chain in PEM for the admin listener, which needs TLS unless it is on loopback
    #[arg(long, env = "ONCEWARD_ADMIN_TLS_CERT", requires = "admin_tls_key", value_name = "FILE")]
    admin_tls_cert: Option<PathBuf>,
    /// That certificate's private key in PEM
    #[arg(long, env = "ONCEWARD_ADMIN_TLS_KEY", requires = "admin_tls_cert", value_name = "FILE")]
    admin_tls_key: Option<PathBuf>,
    /// Something in front of the admin listener ends TLS for it
    #[arg(long, env = "ONCEWARD_ADMIN_BEHIND_TLS_PROXY", value_parser = BoolishValueParser::new())]
    admin_behind_tls_proxy: bool,
    /// A name by which browsers reach the dashboard. Repeatable
    #[arg(long, env = "ONCEWARD_ADMIN_HOSTS", value_delimiter = ',', value_name = "NAME")]
    admin_host: Vec<String>,
    /// On SIGTERM, go on serving this long while /healthz fails, so that a balancer moves away
    #[arg(long, env = "ONCEWARD_DRAIN_DELAY", default_value = "0s", value_name = "TIME")]
    drain_delay: Span,
    /// How long payments are matched, and audit rows kept
    #[arg(long, env = "ONCEWARD_RETENTION", default_value = "400d", value_name = "TIME")]
    retention: Span,
    /// The most connections, and the most calls under way. Any more get a 429
    #[arg(long, env = "ONCEWARD_MAX_CONNECTIONS", default_value_t = 10_000, value_name = "N")]
    max_connections: u16,
    /// The base URL of the account that STRIPE_SECRET_KEY registers in an empty store
    #[arg(long, env = "ONCEWARD_STRIPE_BASE_URL", value_name = "URL")]
    stripe_base_url: Option<String>,
    /// Which account that is, if STRIPE_SECRET_KEY is an organisation's
    #[arg(long, env = "ONCEWARD_STRIPE_CONTEXT", value_name = "acct_…")]
    stripe_context: Option<String>,
    #[command(flatten)]
    store: StoreSettings,
}

impl Serve {
    pub(crate) async fn run(self, settings: &Settings) -> Result<()> {
        ensure!(
            self.retention >= UUID_KEY_LIFETIME,
            "--retention must be at least {UUID_KEY_LIFETIME}, for which a UUID key is replayed"
        );
        let (given_token, location) = (settings.admin_token()?, self.store.location(settings)?);
        let master_key = self.store.master_key()?;
        if matches!((&location, &master_key), (Location::Postgres(_), None)) {
            point_to_generated_key(settings)?;
        }
        let store = Store::open(&location, master_key)?;
        let local_token = secrets::random_token();
        let config = Config {
            listen: self.listen,
            tls_listen: self.tls_listen,
            events_listen: self.events_listen,
            tls: tls_files(self.tls_cert, self.tls_key),
            admin: AdminConfig {
                listen: self.admin_listen,
                tls: tls_files(self.admin_tls_cert, self.admin_tls_key),
                is_behind_tls_proxy: self.admin_behind_tls_proxy,
                hosts: self.admin_host,
                tokens: vec![
                    given_token.map_or_else(|| stored_token(settings), Ok)?,
                    local_token.clone(),
                ],
            },
            drain_delay: Duration::from_millis(self.drain_delay.0.unsigned_abs()),
            retention: self.retention,
            most_connections: self.max_connections.into(),
        };
        let mut stop = Stop::listen()?;
        let server = Server::bind(config, store).await?;
        let next_step = first_steps(&server, self.stripe_base_url, self.stripe_context).await?;
        let card = CallingCard { admin_url: server.admin_url.clone(), token: local_token };
        if let Err(error) = settings.folder().and_then(|folder| card.leave(&folder)) {
            tracing::warn!("commands on this machine will need {ADMIN_TOKEN}: {error:#}");
        }
        let server = server.start();
        match settings.log_format {
            LogFormat::Text => announce(&server, &location, next_step.as_deref()),
            LogFormat::Json => tracing::info!(
                proxy = server.proxy_url,
                admin = server.admin_url,
                events = server.events_url,
                next_step,
                "ready"
            ),
        }

        stop.asked().await;
        tracing::info!("finishing the calls under way; a second signal stops at once");
        tokio::select! {
            () = server.shut_down() => {}
            () = stop.asked() => {}
        }
        Ok(())
    }
}

/// With no master key for PostgreSQL, the usual advice is to make one. If the data folder has a
/// key, the store may have been moved from there, and only that key opens it.
fn point_to_generated_key(settings: &Settings) -> Result<()> {
    let Ok(folder) = settings.folder() else { return Ok(()) };
    ensure!(
        !matches!(folder.master_key(), Ok(Some(_))),
        "PostgreSQL needs {MASTER_KEY}, the same on every node. If the store was moved from {}, \
         give the master.key that is there. For a new store, make one with `openssl rand -hex 32`",
        folder.path().display()
    );
    Ok(())
}

fn tls_files(certificate: Option<PathBuf>, key: Option<PathBuf>) -> Option<TlsFiles> {
    certificate.zip(key).map(|(certificate, key)| TlsFiles { certificate, key })
}

fn stored_token(settings: &Settings) -> Result<Secret> {
    let folder = settings.folder()?;
    if let Some(token) = folder.read(TOKEN_FILE)?.filter(|token| !token.is_empty()) {
        return Ok(Secret::new(token));
    }
    let token = secrets::random_token();
    folder.write(TOKEN_FILE, token.expose())?;
    Ok(token)
}

/// Registers the first account if the environment has its secret. Returns what to do next.
async fn first_steps(
    server: &Server,
    base_url: Option<String>,
    stripe_context: Option<String>,
) -> Result<Option<String>> {
    let count = || server.store().read(|tx| Ok((tx.account_ids()?.len(), tx.has_keys()?)));
    let make_a_key = format!(
        "make a key for your application:\n  onceward keys create billing {FIRST_STRIPE_POLICY}"
    );
    Ok(match (count().await?, secrets::from_env(STRIPE_SECRET_KEY)) {
        ((0, _), Some(secret)) => {
            let new = NewAccount {
                base_url,
                stripe_context,
                ..NewAccount::new(FIRST_ACCOUNT, "stripe", secret)
            };
            let added = server.add_account(new).await;
            // Another node may have started at the same moment.
            if !count().await.is_ok_and(|(accounts, _)| accounts > 0) {
                added.with_context(|| format!("{STRIPE_SECRET_KEY} could not be registered"))?;
            }
            Some(format!(
                "{STRIPE_SECRET_KEY} is now the account `{FIRST_ACCOUNT}`, and is no longer needed here.\nNext, {make_a_key}"
            ))
        }
        ((0, _), None) => Some(format!(
            "Next, register your Stripe account:\n  onceward accounts add {FIRST_ACCOUNT}"
        )),
        ((_, false), _) => Some(format!("Next, {make_a_key}")),
        ((_, true), _) => None,
    })
}

fn announce(server: &Server, location: &Location, next_step: Option<&str>) {
    let store = match location {
        Location::Sqlite(folder) => format!("SQLite in {}", folder.path().display()),
        Location::Postgres(_) => "PostgreSQL".to_owned(),
    };
    let tls = server
        .tls_address
        .map(|address| format!("\n  with TLS        {address}"))
        .unwrap_or_default();
    let events = server
        .events_url
        .as_ref()
        .map(|url| format!("\n  webhooks        {url}/events/ACCOUNT"))
        .unwrap_or_default();
    let next_step = next_step.map(|step| format!("\n\n{step}")).unwrap_or_default();
    // A service manager may have closed standard output, which is no reason to stop serving.
    _ = crate::output::line(format_args!(
        "Onceward {} is ready.\n  vendor traffic  {}{tls}{events}\n  admin API       {}\n  dashboard       `onceward dashboard` prints a link\n  store           {store}{next_step}",
        env!("CARGO_PKG_VERSION"),
        server.proxy_url,
        server.admin_url,
    ));
}
