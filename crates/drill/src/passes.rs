//! Runs the command once for each kind of fault.

use std::{ffi::OsString, io, net::Ipv4Addr, sync::Arc, time::Duration};

use onceward_redirect::{Authority, Environment, Redirect, Stdout, Supervisor};
use onceward_sandbox::Sandbox;
use tokio_util::task::TaskTracker;

use crate::{Faults, Pass, Report, Verdict, judge::judge, payments::Payments, relay::Relay};

/// A process that the command left behind could keep a request open for ever.
const LAST_CALLS_WITHIN: Duration = Duration::from_secs(5);

pub struct Drill {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// Before it is redirected, and with a secret that the sandbox takes.
    pub environment: Environment,
    /// How many answers under each payment's first key fail.
    pub failures: u32,
}

pub enum Ending {
    Finished(Report),
    /// By a signal. The command's status may be anything.
    Interrupted,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot start the sandbox on 127.0.0.1")]
    Sandbox(#[source] io::Error),
    #[error(transparent)]
    Redirect(#[from] onceward_redirect::Error),
}

impl Drill {
    /// A secret for which the sandbox has an account.
    pub const SECRET: &str = "sk_test_drill";

    /// `starting` is told of each pass as it begins.
    pub async fn run(&self, starting: impl Fn(Faults)) -> Result<Ending, Error> {
        let mut supervisor = Supervisor::new()?;
        let hosts = onceward_vendors::ALL.iter().flat_map(|vendor| vendor.hosts());
        let authority = Authority::generate(hosts)?;
        let mut passes = Vec::new();
        for faults in [Faults::None, Faults::LostAnswers, Faults::ServerErrors] {
            starting(faults);
            let pass = self.pass(faults, passes.first(), &authority, &mut supervisor).await?;
            let Some(pass) = pass else { return Ok(Ending::Interrupted) };
            let has_paid = pass.payments.iter().any(|payment| payment.verdict != Verdict::Unpaid);
            passes.push(pass);
            // Faults befall only payments that succeed.
            if !has_paid {
                break;
            }
        }
        Ok(Ending::Finished(Report::of(passes)))
    }

    /// Each pass has its own sandbox, or one pass's keys would answer the next one's requests.
    async fn pass(
        &self,
        faults: Faults,
        clean: Option<&Pass>,
        authority: &Authority,
        supervisor: &mut Supervisor,
    ) -> Result<Option<Pass>, Error> {
        let sandbox = Sandbox::start((Ipv4Addr::LOCALHOST, 0).into()).await;
        let sandbox = sandbox.map_err(Error::Sandbox)?;
        let relay = Arc::new(Relay::new(sandbox.url(), Payments::new(faults, self.failures)));
        let tasks = TaskTracker::new();
        let (shared, spawner) = (relay.clone(), tasks.clone());
        let redirect = Redirect::start(authority, self.environment.clone(), move |call| {
            let relay = shared.clone();
            // A task of its own records the answer even if the command has hung up.
            let task = spawner.spawn(async move { relay.relay(call).await });
            async { task.await? }
        })
        .await?;
        let environment = redirect.environment();
        let exit =
            supervisor.run(&self.program, &self.arguments, environment, Stdout::ToStderr).await?;
        drop(redirect);
        tasks.close();
        _ = tokio::time::timeout(LAST_CALLS_WITHIN, tasks.wait()).await;
        let groups = &relay.payments().groups;
        Ok((!exit.interrupted).then(|| judge(faults, exit.code, groups, &sandbox.journal(), clean)))
    }
}
