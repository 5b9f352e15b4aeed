//! Starts and stops one node.

use std::{io, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use onceward_core::{Invalid, Secret, Span, StoreError};
use onceward_store::Store;
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::Semaphore,
};
use tokio_rustls::TlsAcceptor;

use crate::{
    TlsFiles, admin, api, event_listener, following,
    listener::{Listener, SPARE_CONNECTIONS},
    node::Node,
    proxy::Proxy,
    tls, turnaways, worker,
};

const DEFAULT_MOST_CONNECTIONS: usize = 10_000;
const MOST_ADMIN_CONNECTIONS: usize = 128;
/// File descriptors set aside for the store, the admin listener and the spare connections.
const OTHER_FILES: u64 = 400;
/// A call that left just before the signal has this long to be answered and recorded.
const DRAIN_WITHIN: Duration = Duration::from_secs(90);
/// Wrong tokens are not rate-limited, so one that other machines can try must be past guessing.
const SHORTEST_EXPOSED_TOKEN: usize = 16;

#[derive(Debug, Clone)]
pub struct Config {
    /// Speaks TLS if there are `tls` files.
    pub listen: SocketAddr,
    /// A further listener for vendor traffic, which always speaks TLS.
    pub tls_listen: Option<SocketAddr>,
    /// For the vendors' webhooks. It speaks TLS if there are `tls` files.
    pub events_listen: Option<SocketAddr>,
    pub tls: Option<TlsFiles>,
    pub admin: AdminConfig,
    /// How long payments are matched, and audit rows kept.
    pub retention: Span,
    /// And as many calls under way, since one HTTP/2 connection can carry many.
    pub most_connections: usize,
    /// How long the node still serves after saying that it is not ready.
    pub drain_delay: Duration,
}

#[derive(Debug, Clone)]
pub struct AdminConfig {
    pub listen: SocketAddr,
    pub tls: Option<TlsFiles>,
    /// Something in front of the listener ends TLS for it.
    pub is_behind_tls_proxy: bool,
    /// Names by which browsers reach the dashboard, besides loopback and the listener's address.
    pub hosts: Vec<String>,
    /// Any of these opens the admin API.
    pub tokens: Vec<Secret>,
}

impl AdminConfig {
    fn check_exposure(&self) -> Result<(), StartError> {
        if self.listen.ip().is_loopback() && !self.is_behind_tls_proxy {
            Ok(())
        } else if self.tls.is_none() && !self.is_behind_tls_proxy {
            Err(StartError::AdminInTheClear(self.listen))
        } else if self.tokens.iter().any(|token| token.expose().len() < SHORTEST_EXPOSED_TOKEN) {
            Err(StartError::AdminTokenIsShort)
        } else {
            Ok(())
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot listen on {address}; stop what is using it, or choose another address")]
    Listen { address: SocketAddr, source: io::Error },
    #[error(
        "the admin listener at {0} would take its token in the clear; give --admin-tls-cert and \
         --admin-tls-key, or --admin-behind-tls-proxy if something in front of it ends TLS"
    )]
    AdminInTheClear(SocketAddr),
    #[error(
        "other machines can reach the admin listener, so its token needs at least \
         {SHORTEST_EXPOSED_TOKEN} characters; make one with `openssl rand -hex 32`"
    )]
    AdminTokenIsShort,
    #[error("{} is not a readable PEM file", path.display())]
    Pem { path: PathBuf, source: rustls::pki_types::pem::Error },
    #[error("TLS could not be set up; check that the key belongs to the certificate")]
    Tls(#[from] rustls::Error),
    #[error(transparent)]
    Proxy(#[from] onceward_redirect::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

struct Unstarted {
    config: Config,
    for_vendors: Vec<(TcpListener, Option<TlsAcceptor>)>,
    for_events: Option<(TcpListener, Option<TlsAcceptor>)>,
    admin_socket: TcpListener,
    admin_tls: Option<TlsAcceptor>,
}

pub struct Server {
    node: Arc<Node>,
    unstarted: Option<Unstarted>,
    drain_delay: Duration,
    pub proxy_url: String,
    pub admin_url: String,
    pub tls_address: Option<SocketAddr>,
    pub events_url: Option<String>,
}

impl Config {
    /// Free loopback ports and default settings.
    pub fn on_loopback(admin_token: Secret) -> Self {
        let any_port = SocketAddr::from(([127, 0, 0, 1], 0));
        Self {
            listen: any_port,
            tls_listen: None,
            events_listen: None,
            tls: None,
            admin: AdminConfig {
                listen: any_port,
                tls: None,
                is_behind_tls_proxy: false,
                hosts: Vec::new(),
                tokens: vec![admin_token],
            },
            drain_delay: Duration::ZERO,
            retention: Span::days(400),
            most_connections: DEFAULT_MOST_CONNECTIONS,
        }
    }
}

fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr), StartError> {
    let open = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let bound = socket.local_addr()?;
        Ok((socket.listen(4096)?, bound))
    };
    open().map_err(|source| StartError::Listen { address, source })
}

/// How a program on this machine reaches a listener.
fn url(is_tls: bool, mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip([127, 0, 0, 1].into());
    }
    format!("{}://{address}", if is_tls { "https" } else { "http" })
}

/// Each call needs two sockets, and running out of them would fail the store too.
fn connection_limit(wanted: usize) -> usize {
    let files = rlimit::increase_nofile_limit(
        (wanted as u64).saturating_mul(2).saturating_add(OTHER_FILES),
    );
    let allowed =
        usize::try_from(files.unwrap_or(1024).saturating_sub(OTHER_FILES) / 2).unwrap_or(wanted);
    if allowed < wanted / 2 {
        tracing::warn!(
            "the limit on open files allows only {allowed} connections; raise it with `ulimit -n`"
        );
    }
    allowed.clamp(1, wanted.max(1))
}

impl Server {
    /// Takes its addresses, and answers nothing until [`Server::start`].
    pub async fn bind(config: Config, store: Store) -> Result<Self, StartError> {
        config.admin.check_exposure()?;
        let admin_tls = config.admin.tls.as_ref().map(tls::own_acceptor).transpose()?;
        let (proxy_socket, proxy_address) = bind(config.listen)?;
        let (admin_socket, admin_address) = bind(config.admin.listen)?;
        let (tls_socket, tls_address) = config.tls_listen.map(bind).transpose()?.unzip();
        let acceptor = match config.tls.is_some() || tls_socket.is_some() {
            true => Some(tls::acceptor(&store, config.tls.as_ref()).await?),
            false => None,
        };
        let main_acceptor = acceptor.clone().filter(|_| config.tls.is_some());
        let proxy_url = url(main_acceptor.is_some(), proxy_address);
        let (events_socket, events_address) = config.events_listen.map(bind).transpose()?.unzip();
        let events_url = events_address.map(|address| url(main_acceptor.is_some(), address));
        let for_events = events_socket.map(|socket| (socket, main_acceptor.clone()));
        let for_vendors = [(proxy_socket, main_acceptor)]
            .into_iter()
            .chain(tls_socket.map(|socket| (socket, acceptor)));
        let node = Arc::new(Node::new(store, connection_limit(config.most_connections))?);
        // A node that has just started must judge as the others do.
        node.reload_flows().await?;
        following::catch_up_before_serving(&node).await?;
        Ok(Self {
            admin_url: url(admin_tls.is_some(), admin_address),
            drain_delay: config.drain_delay,
            node,
            unstarted: Some(Unstarted {
                config,
                for_vendors: for_vendors.collect(),
                for_events,
                admin_socket,
                admin_tls,
            }),
            proxy_url,
            tls_address,
            events_url,
        })
    }

    pub fn start(mut self) -> Self {
        let Some(Unstarted { config, for_vendors, for_events, admin_socket, admin_tls }) =
            self.unstarted.take()
        else {
            return self;
        };
        let listener = |limit: usize| Listener {
            tls: None,
            connections: Arc::new(Semaphore::new(limit + SPARE_CONNECTIONS)),
            tasks: self.node.tasks.clone(),
            draining: self.node.draining.clone(),
        };
        let shared = listener(self.node.most_calls);
        for (socket, tls) in for_vendors {
            Listener { tls, ..shared.clone() }.start(socket, Proxy(self.node.clone()));
        }
        if let Some((socket, tls)) = for_events {
            let router = event_listener::router(self.node.clone());
            Listener { tls, ..listener(event_listener::MOST_CONNECTIONS) }.start(socket, router);
        }
        let router = admin::router(self.node.clone(), &config.admin, self.proxy_url.clone());
        Listener { tls: admin_tls, ..listener(MOST_ADMIN_CONNECTIONS) }.start(admin_socket, router);
        self.node.tasks.spawn(turnaways::keep_recording(self.node.clone()));
        worker::start(&self.node, config.retention);
        self
    }

    pub fn store(&self) -> &Store {
        &self.node.store
    }

    /// Registers an account, with the same checks as the admin API.
    pub async fn add_account(&self, new: api::NewAccount) -> Result<api::AccountView, Invalid> {
        admin::add_account(&self.node, new).await.map_err(|error| Invalid(error.message))
    }

    /// Takes no more connections, and waits for the calls under way to be answered and recorded.
    pub async fn shut_down(self) {
        self.node.leaving.cancel();
        tokio::time::sleep(self.drain_delay).await;
        self.node.draining.cancel();
        self.node.tasks.close();
        if tokio::time::timeout(DRAIN_WITHIN, self.node.tasks.wait()).await.is_err() {
            tracing::warn!("some calls were still under way; their outcomes will be looked up");
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.node.draining.cancel();
    }
}
