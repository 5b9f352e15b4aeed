//! Stands between a node and PostgreSQL, and breaks one chosen commit.

use std::{
    io,
    sync::{Arc, Mutex, mpsc},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};

use super::{Home, PATIENCE, Postgres, RUNTIME, holds};

/// How the price starts in a ledger entry, and how a charge's id does in the record of its call.
const MARKS: [&[u8]; 2] = [b"\x81\xa5known", b"\0\0\0\x1bch_"];

#[derive(Debug, Clone, Copy)]
pub(crate) enum AtCommit {
    /// The database commits, and the node's connection breaks before it hears so.
    LoseReply,
    /// The connection breaks before the database hears the commit.
    LoseRequest,
    /// The database hears nothing more, and the transaction stays open with its locks.
    GoSilent,
}

type Plan = Arc<Mutex<Option<(AtCommit, mpsc::Sender<()>)>>>;

pub(crate) struct Relay {
    /// For a node that reaches the database through the relay.
    pub home: Home,
    plan: Plan,
    server: JoinHandle<()>,
}

impl Relay {
    pub(crate) fn to(postgres: &Postgres) -> Self {
        let socket = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let home = postgres.home_by(&socket.local_addr().unwrap().to_string());
        let target = postgres.address();
        let plan = Plan::default();
        let shared = plan.clone();
        let server = RUNTIME.spawn(async move {
            while let Ok((node, _)) = socket.accept().await {
                tokio::spawn(relay(node, target.clone(), shared.clone()));
            }
        });
        Self { home, plan, server }
    }

    /// Returns once that has befallen the next commit of a claim or of its outcome.
    pub(crate) fn break_commit<T>(&self, how: AtCommit, cause: impl FnOnce() -> T) -> T {
        let (broken, was_broken) = mpsc::channel();
        *self.plan.lock().unwrap() = Some((how, broken));
        let caused = cause();
        was_broken.recv_timeout(PATIENCE).expect("no such commit came");
        caused
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn relay(mut node: TcpStream, target: String, plan: Plan) -> io::Result<()> {
    let mut database = TcpStream::connect(target).await?;
    node.set_nodelay(true).and(database.set_nodelay(true))?;
    let (mut asked, mut answered, mut is_marked) = (Vec::new(), Vec::new(), false);
    let (how, broken) = loop {
        asked.reserve(1 << 16);
        tokio::select! {
            read = node.read_buf(&mut asked) => if read? == 0 { return Ok(()) },
            read = database.read_buf(&mut answered) => if read? == 0 { return Ok(()) },
        }
        is_marked |= MARKS.iter().any(|mark| asked.windows(mark.len()).any(|part| part == *mark));
        if holds(&asked, "COMMIT\0")
            && std::mem::take(&mut is_marked)
            && let Some(planned) = plan.lock().unwrap().take()
        {
            break planned;
        }
        database.write_all(&std::mem::take(&mut asked)).await?;
        node.write_all(&std::mem::take(&mut answered)).await?;
    };
    if let AtCommit::LoseReply = how {
        database.write_all(&asked).await?;
        database.read_u8().await?;
    }
    _ = broken.send(());
    if let AtCommit::GoSilent = how {
        tokio::io::copy(&mut database, &mut node).await?;
    }
    Ok(())
}
