//! The processes: nodes, with the database that they share.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use ::http::{Method, Request};
use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    sync::watch,
    time::sleep,
};

use crate::{
    database::Database,
    finding::{Finding, Kind},
    http,
    store::Store,
};

/// Longer than the five seconds after which a silent node is taken over.
const FREEZE_FOR: Duration = Duration::from_secs(7);
/// How long the load balancer goes on sending calls to a frozen node.
const UNNOTICED_FOR: Duration = Duration::from_millis(20);

pub(crate) struct Fleet {
    pub store: Store,
    /// The addresses of the nodes that a load balancer would take to be healthy.
    pub healthy: watch::Sender<Vec<String>>,
    binary: PathBuf,
    folder: PathBuf,
    /// Serves as the master key and as the admin token.
    secret: String,
    nodes: Vec<Node>,
    database: Option<Database>,
}

struct Node {
    process: Child,
    url: String,
    admin_url: String,
}

impl Fleet {
    pub(crate) async fn start(binary: &Path, store: Store, scratch: &Path) -> Result<Self> {
        let (database, size) = match store {
            Store::Postgres => (Some(Database::start().await?), 3),
            Store::Sqlite => (None, 1),
        };
        let mut fleet = Self {
            store,
            healthy: watch::Sender::default(),
            binary: binary.to_owned(),
            folder: scratch.join(store.to_string()),
            secret: format!("{:032x}{:032x}", rand::random::<u128>(), rand::random::<u128>()),
            nodes: Vec::new(),
            database,
        };
        fs::create_dir(&fleet.folder)?;
        for _ in 0..size {
            fleet.add_node().await?;
        }
        Ok(fleet)
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.arg(name).env_clear().env("ONCEWARD_DATA_DIR", &self.folder).kill_on_drop(true);
        command.env("ONCEWARD_MASTER_KEY", &self.secret).env("ONCEWARD_ADMIN_TOKEN", &self.secret);
        command.envs(self.database.iter().map(|own| ("ONCEWARD_DATABASE_URL", &own.url)));
        command
    }

    async fn add_node(&mut self) -> Result<()> {
        let log = File::options().create(true).append(true).open(self.folder.join("log"))?;
        let mut command = self.command("serve");
        command.args(["--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"]);
        let mut process = command.stdout(Stdio::piped()).stderr(log).spawn()?;
        let mut lines = BufReader::new(process.stdout.take().context("no output")?).lines();
        let mut address = async |label: &str| loop {
            let line = lines.next_line().await?.context("a node did not start")?;
            if let Some(url) = line.trim().strip_prefix(label) {
                return anyhow::Ok(url.trim().to_owned());
            }
        };
        let (url, admin_url) = (address("vendor traffic").await?, address("admin API").await?);
        self.nodes.push(Node { process, url, admin_url });
        self.announce();
        Ok(())
    }

    fn announce(&self) {
        self.healthy.send_replace(self.nodes.iter().map(|node| node.url.clone()).collect());
    }

    fn take_node(&mut self, choice: usize) -> Result<Node> {
        let place = choice.checked_rem(self.nodes.len()).context("no node is left")?;
        let mut node = self.nodes.remove(place);
        ensure!(node.process.try_wait()?.is_none(), "a node ended by itself");
        Ok(node)
    }

    pub(crate) async fn kill_and_replace(&mut self, choice: usize) -> Result<()> {
        self.take_node(choice)?.process.kill().await?;
        self.announce();
        self.add_node().await
    }

    pub(crate) async fn freeze_and_wake(&mut self, choice: usize) -> Result<()> {
        let node = self.take_node(choice)?;
        let pid = node.process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let pid = pid.context("a node has no process")?;
        kill_process(pid, Signal::STOP)?;
        sleep(UNNOTICED_FOR).await;
        self.announce();
        sleep(FREEZE_FOR).await;
        kill_process(pid, Signal::CONT)?;
        self.nodes.push(node);
        self.announce();
        Ok(())
    }

    pub(crate) fn database(&mut self) -> Result<&mut Database> {
        self.database.as_mut().context("this fleet has no database")
    }

    /// Whether every node says that it could record a call.
    pub(crate) async fn is_ready(&self) -> bool {
        for node in &self.nodes {
            let check = Request::get(format!("{}/healthz", node.admin_url));
            let answer = http::exchange(check, "", String::new(), Duration::from_secs(30)).await;
            if !matches!(answer, Ok((200, _))) {
                return false;
            }
        }
        true
    }

    /// A GET, or a POST if there is a body.
    pub(crate) async fn admin(&self, path: &str, body: Option<Value>) -> Result<Value> {
        let url = &self.nodes.first().context("no node is left")?.admin_url;
        let request = Request::builder()
            .method(if body.is_some() { Method::POST } else { Method::GET })
            .uri(format!("{url}/api/v1{path}"))
            .header("content-type", "application/json");
        let body = body.map(|body| body.to_string()).unwrap_or_default();
        let (status, answer) =
            http::send(request, &self.secret, body, Duration::from_secs(120)).await?;
        ensure!(status < 300, "{path}: {status} {answer}");
        Ok(answer)
    }

    pub(crate) async fn verify(&self) -> Result<Option<Finding>> {
        let done = self.command("verify").output().await?;
        let detail = String::from_utf8([done.stdout, done.stderr].concat())?;
        Ok((!done.status.success()).then_some(Finding { kind: Kind::Drift, detail }))
    }

    pub(crate) async fn stop(&mut self) -> Result<()> {
        while !self.nodes.is_empty() {
            self.take_node(0)?.process.kill().await?;
        }
        Ok(())
    }
}
