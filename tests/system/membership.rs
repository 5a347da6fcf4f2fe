//! Changing the masters of a running cluster, and keeping clusters apart.

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::harness::{
    Api, Cluster, Operator, Scratch, assert_contains, free_address, start_master, start_newcomer, wait_until,
};

/// Each master's id and role, where "leader" counts as "follower" does.
fn members(status: &Value) -> String {
    let member = |it: &Value| match it["role"].as_str().unwrap() {
        "leader" | "follower" => it["id"].to_string(),
        role => format!("{}:{role}", it["id"]),
    };
    status["masters"].as_array().unwrap().iter().map(member).collect::<Vec<_>>().join(" ")
}

fn until_settled(operator: Operator) -> Value {
    operator.sees("status", "a leader, version 3 and a worker", |it| {
        it["leader"].is_u64() && it["clusterVersion"] == 3 && it["workers"][0]["state"] == "ready"
    })
}

#[test]
fn the_status_says_who_leads_and_who_is_missing_even_without_a_majority() {
    let scratch = Scratch::new();
    let mut cluster = Cluster::start(&scratch);
    let api = Api::new(&cluster.apis[0].address);
    let operator = Operator(&scratch, &api);
    let status = until_settled(operator);
    assert_eq!(members(&status), "1 2 3");
    assert_eq!(status["masters"][status["leader"].as_u64().unwrap() as usize - 1]["role"], "leader");
    assert_eq!(status["masters"][2]["release"], env!("CARGO_PKG_VERSION"));
    assert_contains(
        &operator.does("status"),
        &format!("Cluster {}, at version 3.", status["cluster"].as_str().unwrap()),
    );

    cluster.masters[1].kill();
    cluster.masters[2].kill();
    let status = operator.sees("status", "the leader to be missed", |it| it["leader"].is_null());
    assert_eq!(members(&status), "1 2:unreachable 3:unreachable");
    let (code, said) = operator.tries("status");
    assert_eq!(code, Some(1));
    assert_contains(&said, "NO LEADER");
    assert_contains(&said, "Connection refused");
}

#[test]
fn the_leadership_moves_on_request_and_at_sigterm_and_the_action_runs_on() {
    let scratch = Scratch::with_script("launched; await go");
    let mut cluster = Cluster::start(&scratch);
    let id = cluster.apis[0].start(&scratch, "app");
    scratch.first_launch();
    let operator = Operator(&scratch, &cluster.apis[0]);
    for to in [2, 1, 3] {
        assert_contains(&operator.does(&format!("transfer-leader {to}")), &format!("Master {to} leads"));
    }
    assert_contains(&operator.is_refused("transfer-leader 9"), "master 9 is not among those that vote");

    cluster.masters[2].signal(Signal::SIGTERM);
    assert_eq!(cluster.masters[2].exit_code(), Some(0));
    operator.sees("status", "a successor", |it| it["leader"] == 1 || it["leader"] == 2);
    assert_contains(&operator.is_refused("transfer-leader 3"), "master 3 is not in touch and up to date");
    scratch.write("go", "");
    cluster.apis[0].ended(&id).assert_succeeded();
    assert_eq!(scratch.launches().len(), 1);
}

#[test]
fn every_master_can_be_replaced_while_an_action_runs() {
    let scratch = Scratch::with_script("launched; await go");
    let mut cluster = Cluster::start(&scratch);
    let id = cluster.apis[0].start(&scratch, "app");
    scratch.first_launch();
    until_settled(Operator(&scratch, &cluster.apis[0]));

    for old in 0..3 {
        let (new, address) = (old + 3, free_address());
        cluster.apis.push(Api::new(&address));
        let operator = Operator(&scratch, &cluster.apis[old]);
        cluster.masters.push(start_newcomer(&scratch, &cluster.apis, new, &format!("master{}", new + 1)));
        assert_contains(&operator.does(&format!("add-master {}={address}", new + 1)), "is a member now");
        assert_contains(&operator.does(&format!("add-master {}={address}", new + 1)), "is a member as it is");
        Operator(&scratch, &cluster.apis[new]).does(&format!("remove-master {}", old + 1));
        cluster.masters[old].kill();
    }

    // The worker was told only of the first three.
    scratch.write("go", "");
    cluster.apis[5].ended(&id).assert_succeeded();
    assert_eq!(scratch.launches().len(), 1);
    assert_eq!(members(&until_settled(Operator(&scratch, &cluster.apis[3]))), "4 5 6");
}

#[test]
fn a_change_that_would_cost_the_majority_or_names_no_running_master_is_refused() {
    let scratch = Scratch::new();
    let mut cluster = Cluster::start(&scratch);
    let operator = Operator(&scratch, &cluster.apis[0]);
    until_settled(operator);
    assert_contains(&operator.is_refused(&format!("add-master 4={}", free_address())), "cannot be added");
    assert_contains(&operator.is_refused("add-master 4"), "\"4\" in add-master is not N=HOST:PORT");

    cluster.masters[2].kill();
    assert_contains(&operator.is_refused("remove-master 2"), "only 1 can work now, which is no majority");
    assert_contains(&operator.does("remove-master 3"), "The masters are 1, 2.");
}

#[test]
fn a_wiped_master_does_not_vote_until_both_others_have_answered() {
    let scratch = Scratch::with_script("true");
    let mut cluster = Cluster::start(&scratch);
    // Only masters 1 and 2 have the job. If 2, once wiped, voted for 3, it would be lost.
    cluster.masters[2].kill();
    cluster.apis[0].wait_until_member();
    let id = cluster.apis[0].start(&scratch, "app");
    cluster.apis[0].ended(&id).assert_succeeded();
    cluster.masters[0].kill();
    cluster.masters[1].kill();
    std::fs::remove_dir_all(scratch.path("master2")).unwrap();
    cluster.restart_master(2);
    cluster.restart_master(1);
    wait_until("the wiped master to say why it waits", || {
        cluster.masters[1].stderr().contains("has lost its data, and can rejoin only once 2 of the masters")
    });
    assert_eq!(Operator(&scratch, &cluster.apis[2]).tries("status").0, Some(1));

    cluster.restart_master(0);
    cluster.apis[1].wait_until_member();
    cluster.apis[1].ended(&id).assert_succeeded();
}

#[test]
fn a_master_and_a_worker_of_another_cluster_are_turned_away() {
    let (ours, theirs) = (Scratch::with_script("true"), Scratch::new());
    let other = Cluster::start(&theirs);
    let their_id = until_settled(Operator(&theirs, &other.apis[0]))["cluster"].as_str().unwrap().to_owned();
    wait_until("their worker to connect", || other.worker.stderr().contains("the worker is connected"));
    drop(other);
    let mut cluster = Cluster::start(&ours);
    let operator = Operator(&ours, &cluster.apis[0]);
    until_settled(operator);

    cluster.masters[2].kill();
    let _master = start_master(&theirs, &cluster.apis, 2, "master3");
    let worker = theirs.howdah(&["worker", "--masters", &cluster.apis[0].address, "--data", "worker"]);
    let is_foreign = |said: &str| said.contains(&format!("it belongs to cluster {their_id}"));
    operator
        .sees("status", "the stranger to be named", |it| it["masters"][2]["trouble"].as_str().is_some_and(is_foreign));
    wait_until("the worker to be refused", || is_foreign(&worker.stderr()));
    cluster.apis[0].ended(&cluster.apis[0].start(&ours, "app")).assert_succeeded();
    assert_eq!(until_settled(operator)["workers"].as_array().unwrap().len(), 1);
}
