//! Operators' requests, and retries.

use expect_test::expect;

use super::{check, rig};

const CHAIN: &str = "shell a b fail; shell b end fail";

#[test]
fn a_submitted_job_waits_and_starts_once() {
    check("shell a end fail", "submit; why; suspend; resume; rerun; start; start; kill; start", expect![""]);
}

#[test]
fn a_dry_run_makes_no_job() {
    check("shell a end fail | ${day}", "dryrun; dryrun day=monday", expect![""]);
}

#[test]
fn a_suspended_job_lets_work_finish_and_launches_nothing() {
    check(
        "fork f a b c; shell a j fail; shell b j fail; shell c j fail; join j end",
        "run; quiet; suspend; ok a; why; resume",
        expect![""],
    );
}

#[test]
fn suspension_goes_up_and_a_kill_goes_down() {
    check("sub s end fail /child --- shell c end fail", "run; quiet; suspend W2; resume W2; why; kill", expect![""]);
}

#[test]
fn a_job_can_ask_to_stop_before_a_node() {
    check(CHAIN, "run oozie.suspend.on.nodes=b; quiet; ok a; why; resume", expect![""]);
}

#[test]
fn a_listed_error_is_retried_with_backoff_and_another_is_not() {
    check(
        "shell a end fail retry-max='3' retry-interval='1' retry-policy='exponential'",
        "run; quiet; error a JA018; why; wait 60; error a JA018; wait 119; wait 1; error a 1",
        expect![""],
    );
}

#[test]
fn a_retry_keeps_the_values_of_the_first_attempt() {
    let mut rig = rig("shell a end fail retry-max='1' retry-interval='5' | ${timestamp()}");
    rig.play("run; error a JA018; wait 300");
    assert_eq!(rig.launched[0].action_xml, rig.launched[1].action_xml);
    assert_eq!(rig.launched[1].earlier_attempts, 1);
}

#[test]
fn transient_faults_are_retried_and_then_need_an_operator() {
    check(
        "shell a end fail",
        "run oozie.wf.action.max.retries=1; quiet; transient a JA009; wait 10; transient a JA009; wait 999; why; resume; ok a",
        expect![""],
    );
}

#[test]
fn a_rerun_of_failed_nodes_keeps_what_succeeded() {
    let mut rig = rig("shell a b fail; shell b end fail | ${wf:actionData('a')['k']}-${wf:run()}-${day}");
    expect![""].assert_eq(
        &rig.play("run day=mon; ok a k=v; error b 1; quiet; rerun oozie.wf.rerun.failnodes=true day=tue; ok b"),
    );
    assert!(rig.launched[2].action_xml.contains("<argument>v-1-tue</argument>"), "{}", rig.launched[2].action_xml);
}

#[test]
fn a_rerun_skips_only_nodes_that_took_a_transition() {
    check(
        CHAIN,
        "run; error a 1; quiet; rerun oozie.wf.rerun.skip.nodes=a,b;
         rerun oozie.wf.rerun.skip.nodes=a oozie.wf.rerun.failnodes=true; rerun oozie.wf.rerun.skip.nodes=a",
        expect![""],
    );
}

#[test]
fn a_rerun_of_failed_nodes_reruns_the_same_child() {
    check(
        &format!("sub s end fail /child --- {CHAIN}"),
        "run; ok a; error b 1; quiet; rerun oozie.wf.rerun.failnodes=true; ok b",
        expect![""],
    );
}
