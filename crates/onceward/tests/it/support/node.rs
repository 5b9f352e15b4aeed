//! `onceward` processes.

use std::{
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use http::Method;
use onceward_core::TxResult;
use onceward_store::{Folder, Location, Lock, Session, Store};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Answer, Call, RUNTIME, eventually};

pub(crate) const ADMIN_TOKEN: &str = "admin-token-of-the-tests";
const BINARY: &str = env!("CARGO_BIN_EXE_onceward");

/// A data folder, and the whole environment of the processes that use it.
#[derive(Clone)]
pub(crate) struct Home {
    scratch: Arc<TempDir>,
    variables: Vec<(String, String)>,
}

/// Killed when dropped.
pub(crate) struct Process {
    child: Child,
    stdout: Arc<Mutex<String>>,
    stderr: Arc<Mutex<String>>,
    readers: Vec<JoinHandle<()>>,
}

pub(crate) struct Node {
    pub process: Process,
    pub url: String,
    pub admin_url: String,
}

impl Home {
    pub(crate) fn new() -> Self {
        let home = Self { scratch: tempfile::tempdir().unwrap().into(), variables: Vec::new() };
        home.with("ONCEWARD_DATA_DIR", home.data().to_str().unwrap())
            .with("ONCEWARD_LISTEN", "127.0.0.1:0")
            .with("ONCEWARD_ADMIN_LISTEN", "127.0.0.1:0")
    }

    pub(crate) fn with(&self, name: &str, value: &str) -> Self {
        let mut home = self.clone();
        home.variables.push((name.into(), value.into()));
        home
    }

    /// For a test's own files. The data folder is within it.
    pub(crate) fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub(crate) fn data(&self) -> PathBuf {
        self.scratch().join("data")
    }

    /// For what only damage, another version or the passing of time would do.
    pub(crate) fn sqlite(&self) -> rusqlite::Connection {
        let db = rusqlite::Connection::open(self.data().join("onceward.db")).unwrap();
        db.busy_timeout(super::PATIENCE).unwrap();
        db
    }

    /// For what is sealed, and so cannot be reached in SQL.
    pub(crate) fn unsealed<T: Send + 'static>(
        &self,
        work: impl Fn(&mut Session<'_>) -> TxResult<T> + Send + 'static,
    ) -> T {
        let master = self.variables.iter().rfind(|(name, _)| name == "ONCEWARD_MASTER_KEY");
        let master = master.map(|(_, key)| key.parse().unwrap());
        let store = Store::visit(&Location::Sqlite(Folder::new(self.data())), master).unwrap();
        RUNTIME.block_on(store.write(Lock::Registry, work)).map_err(|failed| failed.error).unwrap()
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables.clone()).current_dir(self.scratch());
        command
    }

    /// `arguments` are split at spaces.
    pub(crate) fn spawn(&self, arguments: &str) -> Process {
        Process::start(self.command(BINARY).args(arguments.split(' ')))
    }

    /// The standard output of a command that has to succeed.
    #[track_caller]
    pub(crate) fn run(&self, arguments: &str) -> String {
        let mut process = self.spawn(arguments);
        assert!(process.wait().success(), "{arguments}: {}", process.output());
        process.stdout()
    }

    #[track_caller]
    pub(crate) fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"))).unwrap()
    }

    /// The output of a command that has to fail, and not by a panic.
    #[track_caller]
    pub(crate) fn fail(&self, arguments: &str) -> String {
        let mut process = self.spawn(arguments);
        assert!(matches!(process.wait().code(), Some(1 | 2)), "{arguments}: {}", process.output());
        process.output()
    }

    pub(crate) fn serve(&self) -> Node {
        Node::when_ready(self.with("ONCEWARD_ADMIN_TOKEN", ADMIN_TOKEN).spawn("serve"))
    }

    /// Serves after these commands of the shell, which can set a limit or a umask.
    pub(crate) fn serve_after(&self, commands: &str) -> Node {
        Node::when_ready(self.spawn_after(commands, "serve"))
    }

    pub(crate) fn spawn_after(&self, commands: &str, arguments: &str) -> Process {
        let mut shell = self.with("ONCEWARD_ADMIN_TOKEN", ADMIN_TOKEN).command("/bin/sh");
        let script = format!("{commands} && exec \"$0\" {arguments}");
        Process::start(shell.args(["-c", &script, BINARY]))
    }
}

fn collect(from: impl Read + Send + 'static, into: &Arc<Mutex<String>>) -> JoinHandle<()> {
    let into = into.clone();
    thread::spawn(move || {
        for line in BufReader::new(from).lines() {
            *into.lock().unwrap() += &(line.unwrap() + "\n");
        }
    })
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, stdout, stderr) =
            (command.spawn().unwrap(), Arc::default(), Arc::default());
        let readers = vec![
            collect(child.stdout.take().unwrap(), &stdout),
            collect(child.stderr.take().unwrap(), &stderr),
        ];
        Self { child, stdout, stderr, readers }
    }

    pub(crate) fn stdout(&self) -> String {
        self.stdout.lock().unwrap().clone()
    }

    /// All that it has printed so far, on both streams.
    pub(crate) fn output(&self) -> String {
        self.stdout() + &self.stderr.lock().unwrap()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub(crate) fn wait(&mut self) -> ExitStatus {
        let status = eventually("the process to end", || self.child.try_wait().unwrap());
        self.readers.drain(..).for_each(|reader| reader.join().unwrap());
        status
    }

    pub(crate) fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            eprintln!("--- process {} printed:\n{}", self.child.id(), self.output());
        }
    }
}

impl Node {
    pub(crate) fn when_ready(mut process: Process) -> Self {
        let mut address = |label: &str| {
            eventually("the server to start", || {
                assert!(process.child.try_wait().unwrap().is_none(), "the server ended");
                let printed = process.stdout();
                printed
                    .lines()
                    .find_map(|line| Some(line.trim().strip_prefix(label)?.trim().into()))
            })
        };
        let (url, admin_url) = (address("vendor traffic"), address("admin API"));
        Self { process, url, admin_url }
    }

    pub(crate) fn shut_down(&mut self) {
        self.process.signal(Signal::TERM);
        assert!(self.process.wait().success());
    }

    /// A write to the vendor, through this node.
    pub(crate) fn post(&self, key: &str, path: &str, form: &str) -> Call {
        Call::form(&format!("{}{path}", self.url), form).bearer(key).fresh_key()
    }

    pub(crate) fn charge(&self, key: &str, form: &str) -> Call {
        self.post(key, "/v1/charges", form)
    }

    pub(crate) fn admin(&self, method: Method, path: &str, body: &Value) -> Answer {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        Call::new(method, &format!("{}/api/v1{path}", self.admin_url), body)
            .header("content-type", "application/json")
            .bearer(ADMIN_TOKEN)
            .send()
    }

    pub(crate) fn admin_post(&self, path: &str, body: Value) -> Answer {
        self.admin(Method::POST, path, &body)
    }

    #[track_caller]
    pub(crate) fn list(&self, path: &str) -> Vec<Value> {
        self.admin(Method::GET, path, &Value::Null).ok()["data"].as_array().unwrap().clone()
    }

    pub(crate) fn health(&self) -> u16 {
        Call::get(&format!("{}/healthz", self.admin_url)).send().status
    }

    #[track_caller]
    pub(crate) fn why_unwell(&self) -> String {
        let answer = Call::get(&format!("{}/healthz", self.admin_url)).send();
        assert_eq!(answer.status, 503);
        answer.body
    }

    /// Returns the secret of a new key of the account `shop`, with `policy` among its fields.
    #[track_caller]
    pub(crate) fn new_key(&self, name: &str, mut policy: Value) -> String {
        (policy["name"], policy["account"]) = (json!(name), json!("shop"));
        self.admin_post("/keys", policy).ok()["secret"].as_str().unwrap().to_owned()
    }

    /// What the key `billing` has spent or reserved under its first cap, in dollars.
    pub(crate) fn spent(&self) -> String {
        self.list("/spend?key=billing")[0]["spent"].as_str().unwrap().to_owned()
    }

    /// The open review items of one kind, newest first.
    pub(crate) fn reviews(&self, kind: &str) -> Vec<Value> {
        self.list(&format!("/reviews?kind={kind}"))
    }

    #[track_caller]
    pub(crate) fn await_review(&self, kind: &str) -> Value {
        eventually(&format!("a review item of the kind {kind}"), || self.reviews(kind).pop())
    }
}
