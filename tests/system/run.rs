//! `howdah run`: what it prints, how it exits, and Ctrl-C.

use nix::sys::signal::Signal;

use crate::harness::{Scratch, assert_contains, definitions::chain, is_alive, wait_until};

#[test]
fn output_is_shown_while_the_action_runs() {
    let scratch = Scratch::with_script("echo stage=one; echo warming up >&2; await go; echo stage=two");
    let mut run = scratch.howdah(&["run", "app"]);
    wait_until("live output", || run.stdout().contains("stage=one") && run.stderr().contains("warming up"));
    scratch.write("go", "");
    assert_eq!(run.exit_code(), Some(0));
    assert_contains(&run.stdout(), "stage=two");
    assert_contains(&run.stdout(), "test SUCCEEDED");
    assert!(!scratch.tree("").iter().any(|name| name.starts_with("howdah-")), "its temporary folder is left");
}

#[test]
fn a_failure_exits_with_1_and_ends_with_the_last_of_stderr() {
    let scratch = Scratch::with_script("seq 5000 >&2; echo the table is locked >&2; exit 42");
    let mut run = scratch.howdah(&["run", "app"]);
    assert_eq!(run.exit_code(), Some(1));
    let stderr = run.stderr();
    let last: Vec<_> = stderr.lines().rev().take(3).map(str::trim).collect();
    assert_eq!(last, ["howdah: run.sh ended with exit status: 42", "the table is locked", "5000"]);
}

#[test]
fn a_refusal_exits_with_2_and_names_file_line_and_code() {
    let scratch = Scratch::new();
    scratch.write("app/workflow.xml", chain(&["<fs/>"]).replace("<ok to='end'/>", "<ok to='ned'/>"));
    let mut run = scratch.howdah(&["run", "app"]);
    assert_eq!(run.exit_code(), Some(2));
    for part in ["workflow.xml:4:", "E0708", "ned"] {
        assert_contains(&run.stderr(), part);
    }
    assert_eq!(scratch.howdah(&["run", "absent"]).exit_code(), Some(2));
}

#[test]
fn ctrl_c_kills_the_job_and_its_processes() {
    let scratch = Scratch::with_script("trap 'echo >\"$T/cleaned\"; exit' TERM; launched; await never");
    let mut run = scratch.howdah(&["run", "app"]);
    let launch = scratch.first_launch();
    run.signal(Signal::SIGINT);
    assert_eq!(run.exit_code(), Some(1));
    assert_contains(&run.stderr(), "test KILLED");
    assert!(scratch.path("cleaned").exists(), "the script had no chance to clean up");
    wait_until("the processes to end", || !is_alive(launch.script) && !is_alive(launch.launcher));
}

#[test]
fn a_terminal_that_closes_kills_the_job_too() {
    let scratch = Scratch::with_script("launched; await never");
    // The tests themselves may run under `nohup`.
    let mut command = std::process::Command::new("env");
    command.args(["--default-signal=HUP", env!("CARGO_BIN_EXE_howdah"), "run"]).arg(scratch.path("app"));
    let mut run = crate::harness::Process::spawn(&scratch, command.env_clear().env("TMPDIR", scratch.path("")));
    let launch = scratch.first_launch();
    run.signal(Signal::SIGHUP);
    assert_eq!(run.exit_code(), Some(1));
    wait_until("the script to end", || !is_alive(launch.script));
}

#[test]
fn a_mistyped_log_level_is_refused() {
    let scratch = Scratch::with_script("true");
    let mut run = scratch.howdah(&["run", "app", "--log", "inf"]);
    assert_eq!(run.exit_code(), Some(2));
    assert_contains(&run.stderr(), "try warn, info or debug");
}
