//! Every drill of `howdah drill`, once.

use serde_json::Value;

use crate::harness::Scratch;

/// `faults` is how many the drill must have caused, and `excused` whether workflows may fail by them.
#[track_caller]
fn check(drill: &str, faults: u64, excused: bool) {
    let scratch = Scratch::new();
    // The drill has time limits of its own.
    let output = scratch.command(&["drill", drill, "--json"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let count = |name: &str| report["drills"][0][name].as_u64().unwrap();
    assert_eq!((count("passed"), count("faults"), count("excused") > 0), (1, faults, excused), "{report:#}");
    assert!(count("launches") >= 60 && count("slots") > 0, "{report:#}");
    assert_eq!(scratch.tree(""), [""; 0], "the drill left files behind");
}

#[test]
fn masters_are_killed() {
    ["kill-leader", "kill-follower", "kill-all-masters", "wipe-master"].iter().for_each(|drill| check(drill, 1, false));
}

#[test]
fn the_leader_is_paused_or_cut_off() {
    ["pause-leader", "partition-leader"].iter().for_each(|drill| check(drill, 1, false));
}

#[test]
fn a_worker_is_away_for_a_while() {
    ["kill-agent", "partition-worker"].iter().for_each(|drill| check(drill, 1, false));
}

#[test]
fn a_workers_actions_are_lost() {
    ["kill-launchers", "strand-worker", "wipe-worker"].iter().for_each(|drill| check(drill, 1, true));
}

#[test]
fn every_node_is_restarted_in_turn() {
    check("rolling-restart", 5, false);
}

#[test]
fn a_loaded_cluster_is_upgraded_node_by_node_and_its_version_rises() {
    check("rolling-upgrade", 5, false);
}
