//! The seeds that every build runs, and the simulator's own guarantees.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::{Fault, Glitch, Promise, Step, Tally, Work, run, trace};

const SEEDS: u64 = 300;

#[test]
fn hundreds_of_seeds_pass_and_reach_every_fault_and_step() {
    let mut total = Tally::default();
    for seed in 1..=SEEDS {
        let run = run(seed);
        if let Err(broken) = run.verdict {
            panic!("seed {seed}: {broken}\nreplay it: cargo run -p howdah-simulator -- --trace {seed}");
        }
        total.merge(&run.tally);
    }
    let is_whole = Work::ALL.iter().all(|work| total.work.of(*work) > 0)
        && Glitch::ALL.iter().all(|glitch| total.glitches.of(*glitch) > 0)
        && Fault::ALL.iter().all(|fault| total.faults.of(*fault) > 0)
        && Step::ALL.iter().all(|step| total.crashes.of(*step) > 0);
    assert!(is_whole, "something never happened:\n{total}");
}

/// An agent re-attaches to a launcher that ignores a kill, and has to kill it and its processes itself.
#[test]
fn a_slot_stays_taken_until_the_processes_of_a_killed_launcher_are_gone() {
    assert_eq!(run(93_789).verdict, Ok(()));
}

/// Each run has hash maps with keys of their own, so any reliance on their order shows here.
#[test]
fn a_seed_replays_its_run_whether_or_not_it_is_traced() {
    let mut last = String::new();
    for seed in 1..=15 {
        let (first, second) = (trace(seed), trace(seed));
        let difference = first.trace.lines().zip(second.trace.lines()).find(|(first, second)| first != second);
        assert_eq!(difference, None, "seed {seed}");
        assert_eq!(first, second, "seed {seed}");
        assert_eq!(first.tally, run(seed).tally, "seed {seed}");
        assert!(first.trace.contains("LAUNCHES") && first.trace != last, "seed {seed}");
        last = first.trace;
    }
}

#[test]
fn a_run_that_did_too_little_fails() {
    let verdict = run::play(1, false, Duration::ZERO).verdict;
    assert_eq!(verdict.map_err(|broken| broken.promise), Err(Promise::EnoughDone));
}

#[test]
fn the_planted_bugs_still_apply() {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("plant");
    let output = Command::new(script).arg("--check").output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
    assert!(said.lines().filter(|line| line.ends_with(" applies")).count() >= 5, "{said}");
}
