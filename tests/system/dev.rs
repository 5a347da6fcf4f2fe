//! `howdah dev`, as the tests of users' own pipelines use it.

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::harness::{Api, Process, Scratch, is_alive, wait_for, wait_until};

fn printed_api(dev: &Process) -> Api {
    let line = wait_for("the address", || dev.stdout().strip_suffix("/oozie\n").map(str::to_owned));
    Api::new(line.strip_prefix("Howdah is serving http://").unwrap())
}

#[test]
fn it_answers_at_the_printed_address_and_leaves_no_file_or_process_behind() {
    let scratch = Scratch::with_script("launched; await never");
    let temporary = || scratch.tree("").into_iter().filter(|name| name.starts_with("howdah-")).count();
    let mut dev = scratch.howdah(&["dev", "--listen", "127.0.0.1:0"]);
    printed_api(&dev).start(&scratch, "app");
    let launch = scratch.first_launch();
    assert_ne!(temporary(), 0);

    dev.signal(Signal::SIGTERM);
    assert_eq!(dev.exit_code(), Some(0));
    assert!(!is_alive(launch.script));
    wait_until("the launcher to end", || !is_alive(launch.launcher));
    assert_eq!(temporary(), 0);
}

#[test]
fn as_json_each_line_of_the_log_is_an_object() {
    let scratch = Scratch::new();
    let mut dev = scratch.howdah(&["dev", "--listen", "127.0.0.1:0", "--log-format", "json"]);
    printed_api(&dev);
    dev.signal(Signal::SIGTERM);
    assert_eq!(dev.exit_code(), Some(0));
    let lines: Vec<Value> = dev.stderr().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().all(|line| line["timestamp"].is_string()));
    assert!(lines.iter().any(|line| line["level"] == "INFO" && line["message"] == "the master has stopped"));
}
