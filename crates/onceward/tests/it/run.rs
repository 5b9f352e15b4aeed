//! `onceward run` around shell commands: signals, exit status, the key's life and the environment.

use std::{
    fs,
    process::{Command, Output},
};

use rustix::process::Signal;
use serde_json::Value;

use crate::support::*;

const PATH: &str = "/usr/bin:/bin";
const CAP: [&str; 2] = ["--cap", "50usd"];

fn run(world: &World, flags: &[&str], script: &str) -> Command {
    let mut command = world.home.command(env!("CARGO_BIN_EXE_onceward"));
    command.env("PATH", PATH).arg("run").args(flags).args(["--", "sh", "-c", script]);
    command
}

fn texts(output: &Output) -> [String; 2] {
    [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned())
}

/// One field of each key that a run made.
fn keys(world: &World, field: &str) -> Vec<Value> {
    let list = world.home.json("keys list");
    let made = list["data"].as_array().unwrap().iter().filter(|key| key["name"] != "billing");
    made.map(|key| key[field].clone()).collect()
}

#[test]
fn the_exit_status_passes_through_and_the_key_is_revoked() {
    let world = World::start();
    for (script, code) in [("exit 0", 0), ("exit 42", 42), ("kill -KILL $$", 137)] {
        let output = run(&world, &CAP, script).output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        let [_, remarks] = texts(&output);
        assert!(remarks.contains("saw no requests") && remarks.contains("two users"), "{remarks}");
    }
    assert_eq!(world.home.spawn("run --cap 50usd -- no-such-program").wait().code(), Some(127));

    assert_eq!(keys(&world, "status"), ["revoked"; 4]);
    assert!(keys(&world, "expires_at").iter().all(Value::is_string));
}

#[test]
fn a_signal_reaches_the_child_and_the_key_is_revoked() {
    let world = World::start();
    let script = "trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done";
    fs::write(world.home.scratch().join("job.sh"), script).unwrap();
    let mut process = world.home.with("PATH", PATH).spawn("run --cap 50usd -- sh job.sh");
    until("the script to start", || process.stdout().contains("ready"));
    let while_running = keys(&world, "status");
    process.signal(Signal::TERM);

    assert_eq!(process.wait().code(), Some(7));
    assert_eq!([while_running, keys(&world, "status")], [["active"], ["revoked"]]);
}

#[test]
fn the_child_inherits_no_secret() {
    let world = World::start();
    let master_key = world.home.scratch().join("given.key");
    fs::write(&master_key, "ab".repeat(32)).unwrap();
    let resend = format!("re_a1B2c3D4_{}", "x1".repeat(12));
    let secrets = [
        ("ONCEWARD_ADMIN_TOKEN", ADMIN_TOKEN),
        ("HEADER", &format!("Bearer {ADMIN_TOKEN}")),
        ("ONCEWARD_MASTER_KEY_FILE", master_key.to_str().unwrap()),
        ("COPY_OF_MASTER", &"ab".repeat(32)),
        ("ONCEWARD_DATABASE_URL", "postgres://onceward:hunter2@db/onceward"),
        ("STRIPE_SECRET_KEY", "sk_test_shop"),
        ("STRIPE_SECRET_KEY_FILE", "no-such-folder/stripe"),
        ("TWILIO_AUTH_TOKEN", "0123456789abcdef0123456789abcdef"),
        ("SMS_URL", "twilio://AC1:0123456789abcdef0123456789abcdef@default"),
        ("MAIL_KEY", &resend),
    ];
    let mut command = run(&world, &["--cap", "50usd", "--key-env", "PAY_KEY"], "env");
    command.envs(secrets).env("STRIPE_WEBHOOK_SECRET", "whsec_1");
    let [variables, remarks] = texts(&command.output().unwrap());

    for (name, value) in secrets {
        assert!(!variables.contains(value) && !remarks.contains(value), "{name}");
    }
    assert!(!variables.contains("ONCEWARD_"), "{variables}");
    assert!(variables.contains("PAY_KEY=rk_test_Onceward"), "{remarks}");
    assert!(variables.contains("STRIPE_WEBHOOK_SECRET=whsec_1"));
    assert!(remarks.contains("MAIL_KEY"));
}

#[test]
fn an_existing_key_is_passed_on_and_left_alive() {
    let world = World::start();
    let (secret, file) = (world.key.as_str(), world.home.scratch().join("job.key"));
    fs::write(&file, format!("\u{feff}{secret}\r\n")).unwrap();
    let script = "printf %s \"$STRIPE_SECRET_KEY\"";

    let from_file = run(&world, &["--key-file", file.to_str().unwrap()], script).output().unwrap();
    let inherited = run(&world, &[], script).env("STRIPE_SECRET_KEY", secret).output().unwrap();
    assert_eq!([from_file.stdout, inherited.stdout], [secret.as_bytes(); 2]);
    let mut beside = run(&world, &[], "printf %s \"$STRIPE_TEST_SECRET_KEY\"");
    beside.envs([("STRIPE_SECRET_KEY", secret), ("STRIPE_TEST_SECRET_KEY", secret)]);
    assert_eq!(beside.output().unwrap().stdout, secret.as_bytes());
    assert_eq!(world.home.json("keys show billing")["status"], "active");
}

#[test]
fn without_a_scoped_key_nothing_runs() {
    let world = World::start();
    for (flags, cure) in [
        (&[][..], "--cap 50usd"),
        (&["--expires", "1h"], "give a cap"),
        (&["--key-file", "job.key", "--cap", "50usd"], "cannot be used with"),
        (&["--cap", "50usd", "--proxy-url", "localhost:1"], "of the form http://"),
        (&["--key-env", "vault_key_1"], "not its value"),
    ] {
        let mut command = run(&world, flags, "echo ran");
        let output = command.env("STRIPE_SECRET_KEY", "sk_test_shop").output().unwrap();
        let [printed, remarks] = texts(&output);
        assert!(!output.status.success() && printed.is_empty(), "{flags:?}");
        assert!(remarks.contains(cure), "{remarks}");
    }
    assert!(keys(&world, "status").is_empty());
}
