//! Runs the child as if nothing stood between it and its caller.

use std::ffi::{OsStr, c_int};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::iterator::{Handle, SignalsInfo};
use signal_hook::low_level::siginfo::Origin;
use tokio::process::{Child, Command};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::{Environment, Error};

const STOP_SIGNALS: [c_int; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

/// Where the child's standard output goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stdout {
    Inherit,
    /// Leaves this process's standard output free for a report.
    ToStderr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    /// As a shell reports it: the child's status, or 128 plus the signal that killed it.
    pub code: u8,
    /// This process was asked to stop, so the caller should clean up and start nothing more.
    pub interrupted: bool,
}

/// Catches HUP, INT, QUIT, TERM, USR1 and USR2, and passes them to the child.
///
/// Once one exists, those signals never again end this process. Make it before anything that
/// must be cleaned up, such as a key to revoke, and put time limits on that work.
pub struct Supervisor {
    signals: UnboundedReceiver<Origin>,
    catcher: Handle,
}

impl Supervisor {
    pub fn new() -> Result<Self, Error> {
        // A child inherits an ignored signal but not a caught one, and `nohup` relies on that.
        let ignored = ignored_signals().unwrap_or(0);
        let caught = STOP_SIGNALS.into_iter().chain([SIGUSR1, SIGUSR2]);
        let caught = caught.filter(|signal| ignored & (1 << (signal - 1)) == 0);
        let mut arrivals = SignalsInfo::<WithOrigin>::new(caught).map_err(Error::Signals)?;
        let catcher = arrivals.handle();
        let (sender, signals) = unbounded_channel();
        std::thread::Builder::new()
            .spawn(move || arrivals.forever().try_for_each(|origin| sender.send(origin)))
            .map_err(Error::Signals)?;
        Ok(Self { signals, catcher })
    }

    /// Runs `program` to its end, unless a signal to stop has come since the last run.
    pub async fn run(
        &mut self,
        program: impl AsRef<OsStr>,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        environment: &Environment,
        stdout: Stdout,
    ) -> Result<Exit, Error> {
        while let Ok(Origin { signal, .. }) = self.signals.try_recv() {
            if STOP_SIGNALS.contains(&signal) {
                return Ok(Exit { code: shell_code(128 + signal), interrupted: true });
            }
        }
        let failed = |source| Error::Run { program: program.as_ref().into(), source };
        // Or the child could read, in `/proc`, the secrets that were kept out of its environment.
        #[cfg(target_os = "linux")]
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)
            .map_err(|error| failed(error.into()))?;
        let child = Command::new(&program)
            .args(arguments)
            .env_clear()
            .envs(environment.iter())
            .stdout(match stdout {
                Stdout::Inherit => Stdio::inherit(),
                Stdout::ToStderr => io::stderr().into(),
            })
            .kill_on_drop(true)
            .spawn()
            .map_err(failed)?;
        self.wait(child).await.map_err(failed)
    }

    async fn wait(&mut self, mut child: Child) -> io::Result<Exit> {
        let mut interrupted = false;
        loop {
            tokio::select! {
                biased;
                Some(origin) = self.signals.recv() => {
                    interrupted |= STOP_SIGNALS.contains(&origin.signal);
                    pass_on(&origin, &child);
                }
                status = child.wait() => {
                    let status = status?;
                    let code = status.code().unwrap_or(128 + status.signal().unwrap_or(0));
                    return Ok(Exit { code: shell_code(code), interrupted });
                }
            }
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.catcher.close();
    }
}

fn pass_on(origin: &Origin, child: &Child) {
    // A terminal signals the whole process group, and a second Ctrl-C often means "quit at once".
    if matches!(origin.signal, SIGINT | SIGQUIT) && origin.process.is_none() {
        return;
    }
    let pid = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    if let (Some(pid), Some(signal)) = (pid, Signal::from_named_raw(origin.signal)) {
        // This fails only if the child became another user, and then it must still be waited for.
        let _ = kill_process(pid, signal);
    }
}

fn shell_code(code: c_int) -> u8 {
    code.try_into().unwrap_or(u8::MAX)
}

/// A bit for each ignored signal. Only Linux tells this without `unsafe`.
fn ignored_signals() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}
