//! The network between a node and PostgreSQL: it takes time, counts round trips, and can go silent.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::mpsc,
    task::{JoinHandle, JoinSet},
    time::{Instant, sleep_until},
};

use super::{Home, Postgres, RUNTIME, holds};

pub(crate) struct Network {
    /// For a node that reaches the database over it.
    pub home: Home,
    pub address: String,
    state: Arc<State>,
    server: JoinHandle<()>,
}

#[derive(Default)]
struct State {
    round_trip_ms: AtomicUsize,
    connections: AtomicUsize,
    /// Connections with a lower number carry nothing more, and are not closed.
    first_alive: AtomicUsize,
    /// These two are of connections that have carried a payment.
    round_trips: AtomicUsize,
    commits: AtomicUsize,
}

/// Bytes that the node sends after it has heard the answer to round trip `n` are of `n + 1`.
#[derive(Default)]
struct Trips {
    sent: AtomicUsize,
    arrived: AtomicUsize,
    answered: AtomicUsize,
}

impl Network {
    pub(crate) fn to(postgres: &Postgres) -> Self {
        let socket = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, target) = (socket.local_addr().unwrap().to_string(), postgres.address());
        let home = postgres.home_by(&address);
        let state = Arc::<State>::default();
        let shared = state.clone();
        let server = RUNTIME.spawn(async move {
            let mut all = JoinSet::new();
            while let Ok((node, _)) = socket.accept().await {
                all.spawn(connect(node, target.clone(), shared.clone()));
            }
        });
        Self { home, address, state, server }
    }

    pub(crate) fn set_round_trip(&self, milliseconds: usize) {
        self.state.round_trip_ms.store(milliseconds, SeqCst);
    }

    /// As a firewall does that has forgotten them. New ones work.
    pub(crate) fn silence_connections(&self) {
        self.state.first_alive.store(self.state.connections.load(SeqCst), SeqCst);
    }

    /// As a host does that hangs: it still accepts connections.
    pub(crate) fn hang(&self) {
        self.state.first_alive.store(usize::MAX, SeqCst);
    }

    pub(crate) fn round_trips_for_payments(&self) -> usize {
        self.state.round_trips.load(SeqCst)
    }

    pub(crate) fn commits_for_payments(&self) -> usize {
        self.state.commits.load(SeqCst)
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn connect(node: TcpStream, target: String, state: Arc<State>) -> io::Result<()> {
    let number = state.connections.fetch_add(1, SeqCst);
    let database = TcpStream::connect(target).await?;
    node.set_nodelay(true).and(database.set_nodelay(true))?;
    let ((from_node, to_node), (from_database, to_database)) =
        (node.into_split(), database.into_split());
    let (trips, mut is_for_payments) = (Trips::default(), false);
    let asked = |bytes: &[u8]| {
        is_for_payments |= holds(bytes, "INSERT INTO ledger");
        state.commits.fetch_add((is_for_payments && holds(bytes, "COMMIT\0")).into(), SeqCst);
        let trip = trips.answered.load(SeqCst) + 1;
        let is_new = trips.sent.swap(trip, SeqCst) < trip;
        state.round_trips.fetch_add((is_for_payments && is_new).into(), SeqCst);
        trip
    };
    let answering = |_: &[u8]| trips.arrived.load(SeqCst);
    let ended = tokio::try_join!(
        carry(from_node, to_database, (&state, number), asked, &trips.arrived),
        carry(from_database, to_node, (&state, number), answering, &trips.answered),
    );
    ended.map(drop)
}

/// `trip_of` numbers bytes as they leave, and `delivered` is set to that as they arrive.
async fn carry(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    (state, number): (&State, usize),
    mut trip_of: impl FnMut(&[u8]) -> usize,
    delivered: &AtomicUsize,
) -> io::Result<()> {
    let (leaving, mut under_way) = mpsc::unbounded_channel();
    let read = async move {
        loop {
            let mut bytes = Vec::with_capacity(1 << 16);
            let count = from.read_buf(&mut bytes).await.unwrap_or(0);
            if number < state.first_alive.load(SeqCst) {
                return std::future::pending().await;
            } else if count == 0 {
                return Ok(());
            }
            let delay = Duration::from_micros(state.round_trip_ms.load(SeqCst) as u64 * 500);
            _ = leaving.send((Instant::now() + delay, trip_of(&bytes), bytes));
        }
    };
    let write = async {
        while let Some((due, trip, bytes)) = under_way.recv().await {
            sleep_until(due).await;
            delivered.store(trip, SeqCst);
            to.write_all(&bytes).await?;
        }
        to.shutdown().await
    };
    tokio::try_join!(read, write).map(drop)
}
