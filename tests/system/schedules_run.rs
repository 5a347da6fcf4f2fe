//! `howdah run`, `plan` and `check` on the examples of a coordinator and a bundle.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{Process, Scratch, assert_contains, wait_until};

const COORDINATOR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/wait-for-file");
const BUNDLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/producer-consumer");

fn start(scratch: &Scratch, arguments: &[&str]) -> Process {
    scratch.howdah(&[arguments, &["-D", &format!("data={}", scratch.path("données d'été").display())]].concat())
}

fn copy(scratch: &Scratch, example: &str, save: impl Fn(&str, String) -> String) {
    for name in scratch.tree(example).iter().filter(|name| !name.ends_with('/')) {
        scratch.write(&format!("app/{name}"), save(name, scratch.read(&format!("{example}/{name}"))));
    }
}

#[test]
fn the_coordinator_says_which_file_it_waits_for_and_runs_when_that_comes() {
    let scratch = Scratch::new();
    let mut run = start(&scratch, &["run", COORDINATOR]);
    let awaited = "données d'été/2025-03-14/orders.csv";
    wait_until("the reason", || {
        run.stdout().contains(&format!("slot 1 waits for {}", scratch.path(awaited).display()))
    });
    scratch.write("données d'été/2025-03-14/part", "a\nb\nc\n");
    std::fs::rename(scratch.path("données d'été/2025-03-14/part"), scratch.path(awaited)).unwrap();
    assert_eq!(run.exit_code(), Some(0));
    for part in ["slot 1/count | 3 ", "(1 of 1 slot ended)", "wait-for-file SUCCEEDED", ": 1 slot SUCCEEDED"] {
        assert_contains(&run.stdout(), part);
    }
}

#[test]
fn ctrl_c_kills_a_coordinator_that_waits() {
    let scratch = Scratch::new();
    let mut run = start(&scratch, &["run", COORDINATOR, "-D", "end=2025-03-17T00:00Z"]);
    wait_until("the reason", || run.stdout().contains("slot 1 waits for"));
    run.signal(Signal::SIGINT);
    assert_eq!(run.exit_code(), Some(1));
    assert_contains(&run.stderr(), ": 3 slots KILLED");
}

#[test]
fn the_bundles_consumer_reads_what_its_producer_wrote() {
    let scratch = Scratch::new();
    let mut run = start(&scratch, &["run", BUNDLE]);
    assert_eq!(run.exit_code(), Some(0));
    for part in [
        "consumer/slot 1/add-up | total=201",
        "consumer/slot 2/add-up | total=205",
        "(4 of 4 slots ended)",
        "producer SUCCEEDED: 4 slots SUCCEEDED",
    ] {
        assert_contains(&run.stdout(), part);
    }
}

#[test]
fn the_bundle_runs_as_saved_on_windows_and_reports_as_json() {
    let scratch = Scratch::new();
    let windows = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    copy(&scratch, BUNDLE, |name, text| if name.ends_with(".sh") { text } else { windows(text) });
    let mut run = start(&scratch, &["run", "app", "--json"]);
    assert_eq!(run.exit_code(), Some(0));
    let consumer = &serde_json::from_str::<Value>(&run.stdout()).unwrap()["coordinators"][1];
    assert_eq!(consumer["counts"], json!({ "SUCCEEDED": 2 }));
    assert_eq!(consumer["actions"][1]["nominalTime"], "2025-03-14T02:00:00Z");
    assert_eq!(consumer["actions"][1]["workflow"]["status"], "SUCCEEDED");
}

#[test]
fn a_slot_that_fails_is_named_with_its_stderr() {
    let scratch = Scratch::new();
    let fault = "case $1 in */03*) echo the table is locked >&2; exit 3;; esac";
    copy(&scratch, BUNDLE, |name, text| if name.ends_with("add-up.sh") { format!("#!/bin/sh\n{fault}") } else { text });
    let mut run = start(&scratch, &["run", "app"]);
    assert_eq!(run.exit_code(), Some(1));
    let stderr = run.stderr();
    let (_, summary) = stderr.split_once("producer-consumer DONEWITHERROR").unwrap();
    for part in ["1 slot SUCCEEDED, 1 slot KILLED", "consumer/slot 2/add-up failed", "the table is locked"] {
        assert_contains(summary, part);
    }
}

#[test]
fn a_bundle_with_a_refused_coordinator_runs_nothing_and_says_why() {
    let scratch = Scratch::new();
    copy(&scratch, BUNDLE, |_, text| text.replace("coord:current(1)", "coord:curent(1)"));
    for (command, code) in [("run", 1), ("plan", 1), ("check", 0)] {
        let mut process = scratch.howdah(&[command, "app"]);
        assert_eq!(process.exit_code(), Some(code));
        for part in ["consumer/coordinator.xml:11:", "E1004", "curent"] {
            assert_contains(&(process.stdout() + &process.stderr()), part);
        }
    }
}

#[test]
fn the_examples_pass_the_check_and_a_plan_names_their_data() {
    let scratch = Scratch::new();
    let mut check = scratch.howdah(&["check", COORDINATOR, BUNDLE]);
    assert_eq!(check.exit_code(), Some(0));
    assert_contains(&check.stdout(), "0 errors, 0 warnings");
    let mut plan = scratch.howdah(&["plan", BUNDLE, "--from", "2025-03-14T01:00Z", "--json", "-D", "data=/d"]);
    assert_eq!(plan.exit_code(), Some(0));
    let slot = &serde_json::from_str::<Value>(&plan.stdout()).unwrap()["coordinators"][1]["slots"][0];
    assert_eq!(
        (&slot["number"], &slot["properties"]["inputs"]),
        (&json!(2), &json!("/d/2025-03-14/03,/d/2025-03-14/02"))
    );
}
