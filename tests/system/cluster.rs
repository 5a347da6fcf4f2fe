//! Three master processes and a worker process.

use crate::harness::{
    Cluster, Scratch,
    definitions::{chain, script, shell},
    is_alive, wait_until,
};

#[test]
fn any_master_answers_any_request() {
    let scratch = Scratch::with_script("echo said=hello");
    let cluster = Cluster::start(&scratch);
    for (index, api) in cluster.apis.iter().enumerate() {
        let id = api.start(&scratch, "app");
        for reader in &cluster.apis {
            assert_eq!(reader.job(&id).err(), None, "a read missed a write that was answered before it");
        }
        let other = &cluster.apis[(index + 1) % 3];
        other.ended(&id).assert_succeeded();
        let mut logs = scratch.howdah(&["logs", &format!("{id}@a"), "-oozie", &other.url()]);
        assert_eq!((logs.exit_code(), logs.stdout().as_str()), (Some(0), "said=hello\n"));
    }
}

#[test]
fn an_action_is_launched_once_though_the_leader_and_then_the_agent_are_killed() {
    let scratch = Scratch::with_script("launched; await go; echo answer=42");
    let next = shell("<exec>touch</exec><argument>${root}/${wf:actionData('a')['answer']}</argument>");
    scratch.workflow(&[&script("run.sh"), &next.replace("${root}", scratch.path("").to_str().unwrap())]);
    let mut cluster = Cluster::start(&scratch);
    let id = cluster.apis[0].start(&scratch, "app");
    let launch = scratch.first_launch();

    let leader = cluster.leader();
    let survivor = (leader + 1) % 3;
    cluster.masters[leader].kill();
    cluster.apis[survivor].wait_until_ready();
    cluster.worker.kill();
    cluster.restart_worker();
    wait_until("the new agent to connect", || cluster.worker.stderr().contains("the worker is connected"));
    assert!(is_alive(launch.script), "the action did not last through the faults");

    scratch.write("go", "");
    cluster.apis[survivor].ended(&id).assert_succeeded();
    assert_eq!(scratch.launches().len(), 1);
    assert!(scratch.path("42").exists(), "the captured output did not reach the next action");
    cluster.restart_master(leader);
    cluster.apis[leader].ended(&id).assert_succeeded();
}

#[test]
fn a_wiped_worker_never_gets_the_same_attempt_again() {
    let scratch = Scratch::with_script("launched; await go");
    scratch.write("other/workflow.xml", chain(&[&shell("<exec>true</exec>")]));
    let mut cluster = Cluster::start(&scratch);
    let id = cluster.apis[0].start(&scratch, "app");
    scratch.first_launch();
    cluster.destroy_worker();
    cluster.restart_worker();

    let api = &cluster.apis[0];
    let says_why = || api.job(&id).is_ok_and(|job| job.field("a", "reason").contains("unreachable"));
    wait_until("the old worker to be missed", says_why);
    api.ended(&api.start(&scratch, "other")).assert_succeeded();
    assert_eq!(scratch.launches().len(), 1);
    assert_eq!(api.job(&id).unwrap().ending("a"), "RUNNING RUNNING");
}

#[test]
fn a_worker_that_knows_only_a_follower_finds_the_leader() {
    let scratch = Scratch::with_script("echo said=hello");
    let mut cluster = Cluster::start(&scratch);
    let leader = cluster.leader();
    let follower = &cluster.apis[(leader + 1) % 3].address;
    cluster.worker.kill();
    cluster.worker = scratch.howdah(&["worker", "--masters", follower, "--data", "worker"]);
    let api = &cluster.apis[leader];
    api.ended(&api.start(&scratch, "app")).assert_succeeded();
}
