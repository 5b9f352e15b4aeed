//! Signals reach the whole process, so these tests have a process of their own and take turns.
#![cfg(test)]

use onceward_redirect::{Environment, Error, Exit, Stdout, Supervisor};
use tokio::sync::Mutex;

static TURN: Mutex<()> = Mutex::const_new(());

async fn shell(script: &str, environment: &Environment) -> Exit {
    let _turn = TURN.lock().await;
    Supervisor::new()
        .unwrap()
        .run("/bin/sh", ["-c", script], environment, Stdout::Inherit)
        .await
        .unwrap()
}

#[tokio::test]
async fn the_exit_status_comes_back() {
    for (script, code) in [("exit 0", 0), ("exit 255", 255), ("kill -KILL $$", 137)] {
        let exit = shell(script, &Environment::default()).await;
        assert_eq!(exit, Exit { code, interrupted: false }, "{script}");
    }
}

#[tokio::test]
async fn signals_pass_through() {
    for (signal, interrupted) in [("TERM", true), ("USR1", false), ("USR2", false)] {
        let script = format!(
            "trap 'exit 42' {signal}; kill -{signal} $PPID
             n=0; while [ $((n += 1)) -lt 600 ]; do sleep 0.05; done"
        );
        let exit = shell(&script, &Environment::inherited()).await;
        assert_eq!(exit, Exit { code: 42, interrupted }, "{signal}");
    }
}

#[tokio::test]
async fn the_child_gets_the_given_environment_and_no_other() {
    assert!(std::env::var_os("CARGO_PKG_NAME").is_some());
    let mut environment = Environment::inherited();
    environment.remove("CARGO_PKG_NAME");
    environment.set("GIVEN", "a b");
    let script = r#"[ "$GIVEN" = "a b" ] && [ -z "$CARGO_PKG_NAME" ]"#;
    assert_eq!(shell(script, &environment).await.code, 0);
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let _turn = TURN.lock().await;
    let (mut supervisor, environment) = (Supervisor::new().unwrap(), Environment::default());
    let error = supervisor.run("/no/such", [""; 0], &environment, Stdout::Inherit).await;
    assert!(matches!(error, Err(Error::Run { program, .. }) if program == *"/no/such"));
}
