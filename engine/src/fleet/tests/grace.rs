//! Silent workers, and their stranded attempts. The grace period is ten minutes.

use expect_test::{Expect, expect};
use howdah_proto::api::AdministerRequest;
use howdah_proto::api::administer_request::{Operation, Selection};

use super::{ONE_ACTION, check, rig};
use crate::coordinator::tests::{self as coordinators, PAST, coordinator};
use crate::selection::MAX_SUBJECTS_PER_REQUEST;
use crate::{Reply, Request};

const STRAND: &str = "run; connect spare; disconnect; wait 600; quiet";

fn check_log(script: &str, trace: Expect) {
    trace.assert_eq(&rig(ONE_ACTION).play(script));
}

#[test]
fn a_worker_that_returns_in_time_loses_nothing() {
    check_log(
        "run; connect spare; quiet; disconnect; wait 599; why; connect; wait 600; why; disconnect; ok a; wait 599;
         connect",
        expect![[r#"
            09:59 why: a is with the worker edge, which has been unreachable since 2024-01-01T00:00:00Z; its grace period ends at 2024-01-01T00:10:00Z
            19:59 why: a runs on the worker edge
            29:58 W1 a ended OK, and leads to end
            29:58 W1 end ended OK
            29:58 W1 the job is SUCCEEDED: it reached end
        "#]],
    );
}

#[test]
fn the_end_of_the_grace_period_suspends_the_job_and_moves_nothing() {
    check_log(
        "run; connect spare; quiet; disconnect; wait 3000; why; cluster stranded; cluster status",
        expect![[r#"
        10:00 W1 the job is SUSPENDED: a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z
        10:00 alert: the attempt W1.1 of a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z; bring it back, or use `howdah cluster retry` or `fail`
        50:00 why: a is stranded on the worker edge, which has been unreachable since 2024-01-01T00:00:00Z; it waits for that worker, or for `howdah cluster retry W1.1` or `fail`
        50:00 stranded: W1.1 on edge
        50:00 status: edge 1/2 silent W1.1; spare 0/2
    "#]],
    );
}

#[test]
fn each_election_renews_the_grace_period_and_strands_nothing_twice() {
    check(
        "run; disconnect; wait 599; failover; wait 599; why; wait 1; failover; wait 601; cluster stranded; slots",
        expect![[r#"
            19:58 why: a is with the worker edge, which has been unreachable since 2024-01-01T00:00:00Z; its grace period ends at 2024-01-01T00:19:59Z
            19:59 alert: the attempt W1.1 of a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z; bring it back, or use `howdah cluster retry` or `fail`
            30:00 stranded: W1.1 on edge
            30:00 SUSPENDED: OK RUNNING
        "#]],
    );
}

#[test]
fn a_returning_workers_result_counts_until_an_operator_decides() {
    check_log(
        &format!("{STRAND}; ok a; connect; cluster stranded; cluster retry W1"),
        expect![[r#"
        10:00 W1 a is with the worker edge again
        10:00 W1 the job is RUNNING: it has no stranded attempt any more
        10:00 W1 a ended OK, and leads to end
        10:00 W1 end ended OK
        10:00 W1 the job is SUCCEEDED: it reached end
        10:00 stranded: none
        10:00 refused: E0303 "W1" names no stranded attempt; `howdah cluster stranded` lists them
    "#]],
    );
}

#[test]
fn a_retry_is_a_new_attempt_and_the_old_process_is_killed() {
    check_log(
        &format!("{STRAND}; cluster retry W1@a; connect; cluster status; ok W1.2"),
        expect![[r#"
        10:00 W1 a: attempt W1.1 was retried by olga
        10:00 W1 the job is RUNNING: it has no stranded attempt any more
        10:00 W1 a runs on spare, as attempt W1.2
        10:00 retry done: W1.1
        10:00 the worker kills W1.1
        10:00 status: edge 0/2; spare 1/2 W1.2
        10:00 W1 a ended OK, and leads to end
        10:00 W1 end ended OK
        10:00 W1 the job is SUCCEEDED: it reached end
    "#]],
    );
}

#[test]
fn a_result_that_comes_after_the_decision_changes_nothing() {
    check(
        &format!("{STRAND}; cluster retry --all; error W1.1 1; connect; slots; cluster status"),
        expect![[r#"
        10:00 retry done: W1.1
        10:00 RUNNING: OK RUNNING
        10:00 status: edge 0/2; spare 1/2 W1.2
    "#]],
    );
}

#[test]
fn a_failed_attempt_takes_the_error_transition() {
    check_log(
        &format!("{STRAND}; cluster fail W1.1; connect; cluster status"),
        expect![[r#"
        10:00 W1 a: attempt W1.1 was failed by olga
        10:00 W1 the job is RUNNING: it has no stranded attempt any more
        10:00 W1 a ended ERROR, and leads to fail: HW004: attempt W1.1 was failed by olga, and may have done part or all of its work
        10:00 W1 fail ended OK: a went wrong
        10:00 W1 the job is KILLED: it reached the kill node fail
        10:00 fail done: W1.1
        10:00 the worker kills W1.1
        10:00 status: edge 0/2; spare 0/2
    "#]],
    );
}

#[test]
fn a_retry_leaves_the_actions_own_retries_untouched() {
    let script = format!("{STRAND}; cluster retry W1; error W1.2 JA018; error W1.3 JA018; slots");
    expect![[r#"
        10:00 retry done: W1.1
        10:00 KILLED: OK ERROR OK
    "#]]
    .assert_eq(&rig("shell a end fail retry-max='1' retry-interval='0'").ask(&script));
}

#[test]
fn an_idempotent_action_is_retried_without_an_operator() {
    check_log(
        "run howdah.action.idempotent=true;
         run howdah.action.idempotent=true own.name=howdah.action.idempotent own.value=no;
         connect spare; quiet; disconnect; wait 599; cluster status; wait 1; connect",
        expect![[r#"
            09:59 status: edge 2/2 silent W1.1 W2.1; spare 0/2
            10:00 W1 a: attempt W1.1 was retried, as it is idempotent and the worker edge has been unreachable since 2024-01-01T00:00:00Z
            10:00 W1 a runs on spare, as attempt W1.2
            10:00 W2 the job is SUSPENDED: a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z
            10:00 alert: the attempt W2.1 of a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z; bring it back, or use `howdah cluster retry` or `fail`
            10:00 W2 a is with the worker edge again
            10:00 W2 the job is RUNNING: it has no stranded attempt any more
            10:00 the worker kills W1.1
        "#]],
    );
}

#[test]
fn a_job_goes_on_only_when_its_last_stranded_attempt_is_settled() {
    let mut rig = rig("fork f a b; shell a j fail; shell b j fail; join j end");
    let script =
        format!("{STRAND}; cluster retry W1@a; slots; cluster status; cluster retry W1; slots; cluster status");
    expect![[r#"
        10:00 retry done: W1.1
        10:00 SUSPENDED: OK OK PREP RUNNING
        10:00 status: edge 1/2 silent W1.1 W1.2; spare 0/2
        10:00 retry done: W1.2
        10:00 RUNNING: OK OK RUNNING RUNNING
        10:00 status: edge 0/2 silent W1.1 W1.2; spare 2/2 W1.3 W1.4
    "#]]
    .assert_eq(&rig.ask(&script));
}

#[test]
fn a_job_that_someone_suspended_waits_for_them() {
    check(
        "run; run; suspend W1; disconnect; wait 600; suspend W2; quiet; connect; why W1; why W2",
        expect![[r#"
        10:00 why: suspended by alice; waits to be resumed
        10:00 why: suspended by alice; waits to be resumed
    "#]],
    );
}

#[test]
fn a_stranded_job_can_be_resumed_and_killed() {
    check(
        &format!("{STRAND}; resume; slots; cluster stranded; kill; cluster stranded; connect; cluster status"),
        expect![[r#"
        10:00 RUNNING: OK RUNNING
        10:00 stranded: W1.1 on edge
        10:00 stranded: none
        10:00 the worker kills W1.1
        10:00 status: edge 0/2; spare 0/2
    "#]],
    );
}

#[test]
fn an_attempt_that_was_killed_in_the_silence_is_dropped_and_not_stranded() {
    check(
        "run; disconnect; kill; cluster status; wait 600; cluster status; cluster stranded; connect",
        expect![[r#"
        00:00 status: edge 1/2 silent W1.1
        10:00 status: edge 0/2 silent W1.1
        10:00 stranded: none
        10:00 the worker kills W1.1
    "#]],
    );
}

#[test]
fn a_bad_selection_changes_nothing() {
    check(
        &format!("{STRAND}; run; cluster retry; cluster retry W1 --all; cluster fail W1 W2 W1@b; cluster stranded"),
        expect![[r#"
            10:00 refused: E0305 the request names nothing; give names, or choose all
            10:00 refused: E0303 the request has names, and chooses all; do one or the other
            10:00 refused: E0303 "W2" names no stranded attempt; `howdah cluster stranded` lists them
            E0303 "W1@b" names no stranded attempt; `howdah cluster stranded` lists them
            10:00 stranded: W1.1 on edge
        "#]],
    );
}

#[test]
fn a_large_selection_is_settled_in_parts() {
    let branches: Vec<_> = (0..MAX_SUBJECTS_PER_REQUEST / 50).map(|branch| format!("n{branch}")).collect();
    let actions: String = branches.iter().map(|name| format!("shell {name} j fail;")).collect();
    let mut rig = rig(&format!("fork f {}; {actions} join j end", branches.join(" ")));
    rig.play(&format!("connect edge slots=9999; {} disconnect; wait 600", "run;".repeat(51)));
    let names: Vec<_> = rig.jobs().into_iter().map(|job| job.id).collect();
    let mut retry = |is_sequel| {
        let operation = Some(Operation::Retry(Selection { names: names.clone(), all: false, is_sequel }));
        let reply = rig.request(Request::Administer(AdministerRequest { operation, ..Default::default() }));
        let Some(Ok(Reply::Administer(reply))) = reply else { panic!("{reply:?}") };
        (reply.subjects.len(), reply.has_more)
    };
    assert_eq!(
        [false, true, true].map(&mut retry),
        [(MAX_SUBJECTS_PER_REQUEST, true), (branches.len(), false), (0, false)]
    );
}

#[test]
fn another_worker_kills_the_applications_of_a_stranded_attempt() {
    let mut rig = rig(ONE_ACTION);
    let script = "connect edge hadoop; run own.name=yarn.resourcemanager.ha.id own.value=two; run; quiet; disconnect;
                  connect plain; wait 600; cluster status; connect spare hadoop; ok W1.2; transient W2.2 JA009; slots";
    expect![[r#"
        10:00 W1 attempt W1.2 is to kill the YARN applications of attempt W1.1
        10:00 W1 the job is SUSPENDED: a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z
        10:00 W2 attempt W2.2 is to kill the YARN applications of attempt W2.1
        10:00 W2 the job is SUSPENDED: a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z
        10:00 alert: the attempt W1.1 of a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z; bring it back, or use `howdah cluster retry` or `fail`
        10:00 alert: the attempt W2.1 of a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z; bring it back, or use `howdah cluster retry` or `fail`
        10:00 status: edge 2/2 silent W1.1 W2.1; plain 0/2
        10:00 W1 attempt W1.1 has no tagged YARN application left
        10:00 W2 the YARN applications of attempt W2.1 may still run: 
        10:00 alert: the YARN applications of attempt W2.1 may still run; the job's log says why
        10:00 SUSPENDED: OK RUNNING
    "#]].assert_eq(&rig.play(script));
    let sweep = &rig.launched[2];
    let addresses = "<job-tracker>rm</job-tracker><name-node>file://</name-node>";
    assert_eq!(
        sweep.action_xml,
        format!("<sweep><attempt>{}</attempt>{addresses}</sweep>", rig.launched[0].attempt_id)
    );
    let settings: Vec<_> = sweep.configuration.iter().map(|it| format!("{}={}", it.name, it.value)).collect();
    expect!["as alice: yarn.resourcemanager.ha.id=two oozie.use.system.libpath=false"].assert_eq(&format!(
        "as {}: {}",
        sweep.user,
        settings.join(" ")
    ));
}

#[test]
fn applications_are_spared_if_their_worker_returns_before_the_kill() {
    check(
        "connect edge hadoop; run; disconnect; wait 600; quiet; connect; cluster status; slots",
        expect![[r#"
        10:00 status: edge 1/2 W1.1
        10:00 RUNNING: OK RUNNING
    "#]],
    );
}

#[test]
fn the_applications_of_an_attempt_that_is_retried_or_killed_are_killed_too() {
    check(
        "connect edge hadoop; run howdah.action.idempotent=true; run; disconnect; kill W2; connect spare hadoop;
         wait 600;
         cluster status; ok W1.2; ok W2.2; cluster status",
        expect![[r#"
            10:00 status: edge 0/2 silent W1.1 W2.1; spare 1/2 W1.2 W1.3 W2.2
            10:00 status: edge 0/2 silent W1.1 W2.1; spare 1/2 W1.3
        "#]],
    );
}

#[test]
fn forgetting_a_worker_ends_its_grace_period_and_then_its_record() {
    check(
        "run; connect spare; disconnect; cluster forget edge; failover; connect spare; cluster status; cluster retry W1;
         cluster status; connect; cluster status",
        expect![[r#"
            00:00 alert: the attempt W1.1 of a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z; bring it back, or use `howdah cluster retry` or `fail`
            00:00 forget done: edge
            00:00 status: edge 1/2 silent W1.1; spare 0/2
            00:00 retry done: W1.1
            00:00 status: spare 1/2 W1.2
            00:00 the worker kills W1.1
            00:00 status: edge 0/2; spare 1/2 W1.2
        "#]],
    );
}

#[test]
fn a_wiped_worker_is_a_new_one_and_replaces_the_old_once_that_has_nothing() {
    check(
        "run; disconnect; connect edge/2; why; wait 600; cluster status; cluster fail W1; cluster status",
        expect![[r#"
        00:00 why: a is with the worker edge, which has been unreachable since 2024-01-01T00:00:00Z (the connected worker of that name has another data folder); its grace period ends at 2024-01-01T00:10:00Z
        10:00 alert: the attempt W1.1 of a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z; bring it back, or use `howdah cluster retry` or `fail`
        10:00 status: edge 1/2 silent W1.1; edge/2 0/2
        10:00 fail done: W1.1
        10:00 status: edge/2 0/2
    "#]],
    );
}

#[test]
fn a_stranded_workflow_keeps_its_place_in_its_coordinator() {
    let mut rig = coordinators::rig(coordinator(PAST, "concurrency=1", "", "x"));
    let script = "rise; coordinator; connect spare; disconnect; wait 600; slots; failover; connect spare; slots;
                  cluster retry --all; slots; ok W2.2; slots";
    expect![[r#"
        10:00 alert: the attempt W2.1 of a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z; bring it back, or use `howdah cluster retry` or `fail`
        10:00 RUNNING: SUSPENDED READY READY
        10:00 RUNNING: SUSPENDED READY READY
        10:00 retry done: W2.1
        10:00 RUNNING: RUNNING READY READY
        10:00 RUNNING: SUCCEEDED RUNNING READY
    "#]].assert_eq(&rig.ask(script));
}

#[test]
fn a_suspended_coordinator_keeps_a_settled_workflow_suspended() {
    let mut rig = coordinators::rig(coordinator(PAST, "concurrency=1", "", "x"));
    let script =
        "rise; coordinator; connect spare; disconnect; wait 600; suspend; cluster retry --all; why W2; resume; why W2";
    expect![[r#"
        10:00 alert: the attempt W2.1 of a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z; bring it back, or use `howdah cluster retry` or `fail`
        10:00 retry done: W2.1
        10:00 why: its coordinator was suspended; waits to be resumed
        10:00 why: a runs on the worker spare
    "#]].assert_eq(&rig.ask(script));
}
