//! Finds the host that takes writes. All of one node's connections share what is learnt here.

use std::{
    collections::HashSet,
    net::IpAddr,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use onceward_core::{NodeId, Secret, StoreError, TxResult};
use tokio::{net::lookup_host, time::timeout};
use tokio_postgres::{
    Config,
    config::{Host, SslMode, TargetSessionAttrs},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    link::{Link, explain, silent},
    tls::TlsSettings,
};
use crate::failed;

/// For each address, from the first packet to the end of signing in.
const CONNECT_WITHIN: Duration = Duration::from_secs(3);
/// Long enough for one heartbeat to be late.
const SIGHTING_LASTS: Duration = Duration::from_secs(3);
const DEFAULT_PORT: u16 = 5432;

pub(crate) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
    pub(super) node: NodeId,
    pub(super) last_beat: AtomicI64,
    /// The place in the URL of the host that last took a connection.
    last_host: AtomicUsize,
    /// The backends that the last heartbeat saw at work, and when it did.
    working: Mutex<(HashSet<i64>, Instant)>,
}

impl Server {
    pub(crate) fn new(url: &Secret, node: NodeId) -> TxResult<Arc<Self>> {
        let (tls, url) = TlsSettings::taken_from(url.expose());
        let mut config: Config = url
            .parse()
            .map_err(failed("the database URL is not of the form postgres://user@host/name"))?;
        let (mode, tls) = tls.client()?;
        config.ssl_mode(mode);
        Ok(Arc::new(Self {
            config,
            tls: MakeRustlsConnect::new(tls),
            node,
            last_beat: AtomicI64::new(0),
            last_host: AtomicUsize::new(0),
            working: Mutex::new((HashSet::new(), Instant::now())),
        }))
    }

    /// The driver would try the hosts by itself, but would wait for ever on one that hangs.
    pub(super) async fn connect(&self) -> TxResult<Link> {
        let hosts = self.config.get_hosts().len().max(self.config.get_hostaddrs().len());
        let first = self.last_host.load(Relaxed);
        let mut outcome = Err(StoreError::Lasting("the database URL names no host".into()));
        for place in (first..hosts).chain(0..first) {
            outcome = self.connect_to_host(place).await;
            if outcome.is_ok() {
                self.last_host.store(place, Relaxed);
                break;
            }
        }
        outcome
    }

    async fn connect_to_host(&self, place: usize) -> TxResult<Link> {
        let ports = self.config.get_ports();
        let port = ports.get(place).or(ports.first()).copied().unwrap_or(DEFAULT_PORT);
        let (mut config, host) = (self.without_hosts(), self.config.get_hosts().get(place));
        config.port(port);
        match host {
            Some(Host::Tcp(name)) => config.host(name),
            // As in `psql`, a socket on this machine needs no TLS, whatever `sslmode` says.
            Some(Host::Unix(path)) => config.host_path(path).ssl_mode(SslMode::Disable),
            None => &mut config,
        };
        let addresses = match (self.config.get_hostaddrs().get(place), host) {
            (Some(address), _) => vec![*address],
            (None, Some(Host::Tcp(name))) => addresses_of(name).await?,
            (None, _) => return self.connect_with(&config).await,
        };
        let mut outcome = Err(StoreError::Passing("PostgreSQL: its name has no address".into()));
        for address in addresses {
            outcome = self.connect_with(config.clone().hostaddr(address)).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    async fn connect_with(&self, config: &Config) -> TxResult<Link> {
        let connected = timeout(CONNECT_WITHIN, config.connect(self.tls.clone())).await;
        let (client, connection) =
            connected.map_err(|_| silent(CONNECT_WITHIN))?.map_err(explain)?;
        Ok(Link::new(client, tokio::spawn(connection).abort_handle()))
    }

    /// A `Config` can gain a host, but never lose one.
    fn without_hosts(&self) -> Config {
        let (given, mut config) = (&self.config, Config::new());
        given.get_user().map(|user| config.user(user));
        given.get_password().map(|password| config.password(password));
        given.get_dbname().map(|name| config.dbname(name));
        given.get_options().map(|options| config.options(options));
        config
            .ssl_mode(given.get_ssl_mode())
            .ssl_negotiation(given.get_ssl_negotiation())
            .channel_binding(given.get_channel_binding())
            .target_session_attrs(TargetSessionAttrs::ReadWrite)
            .application_name("onceward");
        config
    }

    /// A pooler that lends a backend for one transaction gives two clients the same, or one several.
    pub(super) async fn check_is_not_pooled(&self) -> TxResult<()> {
        let (first, second) = (self.connect().await?, self.connect().await?);
        let own = first.ask_for_backend().await?;
        if second.ask_for_backend().await? == own || first.ask_for_backend().await? != own {
            return Err(pooled());
        }
        Ok(())
    }

    pub(super) fn saw_at_work(&self, backends: HashSet<i64>) {
        *self.working.lock().unwrap_or_else(PoisonError::into_inner) = (backends, Instant::now());
    }

    pub(super) fn is_at_work(&self, backend: i64) -> bool {
        let (backends, seen_at) = &*self.working.lock().unwrap_or_else(PoisonError::into_inner);
        backends.contains(&backend) && seen_at.elapsed() < SIGHTING_LASTS
    }
}

async fn addresses_of(name: &str) -> TxResult<Vec<IpAddr>> {
    let found = timeout(CONNECT_WITHIN, lookup_host((name, 0))).await;
    let found = found.map_err(|_| silent(CONNECT_WITHIN))?.map_err(failed("PostgreSQL"))?;
    Ok(found.map(|address| address.ip()).collect())
}

pub(super) fn pooled() -> StoreError {
    StoreError::Passing(
        "the database URL leads to a pooler in transaction mode, where nodes would run each \
         other's prepared statements. Connect directly, or set `pool_mode = session`"
            .into(),
    )
}
