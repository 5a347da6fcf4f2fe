//! Operators' requests, and retries.

use expect_test::expect;

use howdah_proto::api::SubmitRequest;
use howdah_proto::model::Property;

use super::{check, rig};
use crate::Request;

const CHAIN: &str = "shell a b fail; shell b end fail";

#[test]
fn a_submitted_job_waits_and_starts_once() {
    check(
        "shell a end fail",
        "submit; why; suspend; resume; rerun; start; start; kill; start",
        expect![[r#"
        00:00 W1 read file:///app/workflow.xml for alice
        00:00 why: submitted, and waits to be started
        00:00 refused: E0805 W1 is PREP; wait for it to end, or kill it, before a rerun
        00:00 W1 the job is RUNNING: started by alice
        00:00 W1 :start: ended OK, and leads to a
        00:00 W1 a runs on edge, as attempt W1.1
        00:00 refused: E0801 the workflow W1 is already running; wait for it to end, or kill it
        00:00 W1 a ended KILLED
        00:00 W1 the job is KILLED: killed by alice
        00:00 the worker kills W1.1
    "#]],
    );
}

#[test]
fn a_dry_run_makes_no_job() {
    check(
        "shell a end fail | ${day}",
        "dryrun; dryrun day=monday",
        expect![[r#"
        00:00 refused: file:///app/workflow.xml:2:1: E0803 variable [day] cannot be resolved; give the job a property of that name, with a value that is not empty
        00:00 OK
    "#]],
    );
}

#[test]
fn a_suspended_job_lets_work_finish_and_launches_nothing() {
    check(
        "fork f a b c; shell a j fail; shell b j fail; shell c j fail; join j end",
        "run; quiet; suspend; ok a; why; resume",
        expect![[r#"
            00:00 W1 the job is SUSPENDED: suspended by alice
            00:00 W1 a is done, and goes on when the job is resumed
            00:00 why: suspended by alice; waits to be resumed
            00:00 W1 the job is RUNNING: resumed by alice
            00:00 W1 a ended OK, and leads to j
            00:00 W1 c runs on edge, as attempt W1.3
        "#]],
    );
}

#[test]
fn suspension_goes_up_and_a_kill_goes_down() {
    check(
        "sub s end fail /child --- shell c end fail",
        "run; quiet; suspend W2; resume W2; why; kill",
        expect![[r#"
        00:00 W1 the job is SUSPENDED: its sub-workflow W2 was suspended
        00:00 W2 the job is SUSPENDED: suspended by alice
        00:00 W2 the job is RUNNING: resumed by alice
        00:00 why: its sub-workflow W2 was suspended; waits to be resumed
        00:00 W1 s ended KILLED
        00:00 W1 the job is KILLED: killed by alice
        00:00 W2 c ended KILLED
        00:00 W2 the job is KILLED: its parent W1 is KILLED
        00:00 the worker kills W2.1
    "#]],
    );
}

#[test]
fn a_job_can_ask_to_stop_before_a_node() {
    check(
        CHAIN,
        "run oozie.suspend.on.nodes=b; quiet; ok a; why; resume",
        expect![[r#"
        00:00 W1 a ended OK, and leads to b
        00:00 W1 the job is SUSPENDED: oozie.suspend.on.nodes stops it before b
        00:00 why: oozie.suspend.on.nodes stops it before b; waits to be resumed
        00:00 W1 the job is RUNNING: resumed by alice
        00:00 W1 b runs on edge, as attempt W1.2
    "#]],
    );
}

#[test]
fn a_listed_error_is_retried_with_backoff_and_another_is_not() {
    check(
        "shell a end fail retry-max='3' retry-interval='1' retry-policy='exponential'",
        "run; quiet; error a JA018; why; wait 60; error a JA018; wait 119; wait 1; error a 1",
        expect![[r#"
            00:00 W1 a is retried at 2024-01-01T00:01:00Z (1 of 3), after: JA018
            00:00 why: a is retried at 2024-01-01T00:01:00Z, after: JA018
            01:00 W1 a runs on edge, as attempt W1.2
            01:00 W1 a is retried at 2024-01-01T00:03:00Z (2 of 3), after: JA018
            03:00 W1 a runs on edge, as attempt W1.3
            03:00 W1 a ended ERROR, and leads to fail: 1
            03:00 W1 fail ended OK: a went wrong
            03:00 W1 the job is KILLED: it reached the kill node fail
        "#]],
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
        expect![[r#"
            00:00 W1 a is retried at 2024-01-01T00:00:10Z (1 of 1), after: JA009
            00:10 W1 a runs on edge, as attempt W1.2
            00:10 W1 a needs an operator, after: JA009
            00:10 W1 the job is SUSPENDED: a needs an operator, after: JA009
            16:49 why: a needs an operator, after: JA009; waits to be resumed
            16:49 W1 the job is RUNNING: resumed by alice
            16:49 W1 a runs on edge, as attempt W1.3
            16:49 W1 a ended OK, and leads to end
            16:49 W1 end ended OK
            16:49 W1 the job is SUCCEEDED: it reached end
        "#]],
    );
}

#[test]
fn a_rerun_of_failed_nodes_keeps_what_succeeded() {
    let mut rig = rig("shell a b fail; shell b end fail | ${wf:actionData('a')['k']}-${wf:run()}-${day}");
    expect![[r#"
        00:00 W1 read file:///app/workflow.xml for alice
        00:00 W1 the job is RUNNING: rerun by alice
        00:00 W1 b runs on edge, as attempt W1.3
        00:00 W1 b ended OK, and leads to end
        00:00 W1 end ended OK
        00:00 W1 the job is SUCCEEDED: it reached end
    "#]]
    .assert_eq(&rig.play("run day=mon; ok a k=v; error b 1; quiet; rerun oozie.wf.rerun.failnodes=true day=tue; ok b"));
    assert!(rig.launched[2].action_xml.contains("<argument>v-1-tue</argument>"), "{}", rig.launched[2].action_xml);
}

#[test]
fn a_rerun_skips_only_nodes_that_took_a_transition() {
    check(
        CHAIN,
        "run; error a 1; quiet; rerun oozie.wf.rerun.skip.nodes=a,b;
         rerun oozie.wf.rerun.skip.nodes=a oozie.wf.rerun.failnodes=true; rerun oozie.wf.rerun.skip.nodes=a",
        expect![[r#"
            00:00 refused: E0807 "b" never ran, and cannot be skipped; remove it from oozie.wf.rerun.skip.nodes
            00:00 refused: E0404 the job has both oozie.wf.rerun.failnodes and oozie.wf.rerun.skip.nodes; an option stays with the job: set oozie.wf.rerun.failnodes=false to use the list
            00:00 W1 read file:///app/workflow.xml for alice
            00:00 W1 the job is RUNNING: rerun by alice
            00:00 W1 :start: ended OK, and leads to a
            00:00 W1 fail ended OK:  went wrong
            00:00 W1 the job is KILLED: it reached the kill node fail
        "#]],
    );
}

#[test]
fn a_rerun_of_failed_nodes_reruns_the_same_child() {
    check(
        &format!("sub s end fail /child --- {CHAIN}"),
        "run; ok a; error b 1; quiet; rerun oozie.wf.rerun.failnodes=true; ok b",
        expect![[r#"
            00:00 W1 read file:///app/workflow.xml for alice
            00:00 W1 the job is RUNNING: rerun by alice
            00:00 W1 s started the sub-workflow W2
            00:00 W2 read file:///child/workflow.xml for alice
            00:00 W2 the job is RUNNING: rerun by W1
            00:00 W2 b runs on edge, as attempt W2.3
            00:00 W1 s ended OK, and leads to end
            00:00 W1 end ended OK
            00:00 W1 the job is SUCCEEDED: it reached end
            00:00 W2 b ended OK, and leads to end
            00:00 W2 end ended OK
            00:00 W2 the job is SUCCEEDED: it reached end
        "#]],
    );
}

#[test]
fn safe_mode_refuses_changes_and_launches_nothing() {
    check(
        CHAIN,
        "run; quiet; mode SAFEMODE; kill; ok a; why; mode NORMAL",
        expect![[r#"
        00:00 refused: E0002 the system is in safe mode, and takes no changes; wait until an administrator sets the system mode back to NORMAL
        00:00 W1 a ended OK, and leads to b
        00:00 why: b is queued, and starts when the system leaves safe mode
        00:00 W1 b runs on edge, as attempt W1.2
    "#]],
    );
}

#[test]
fn a_definition_in_the_properties_is_written_where_there_is_none() {
    let mut rig = rig("");
    let properties =
        [("oozie.wf.application.path", "/new"), ("oozie.jobs.api.generated.xml", &super::definition(CHAIN))];
    let properties = properties.map(|(name, value)| Property::new(name, value)).to_vec();
    rig.request(Request::Submit(SubmitRequest { user: "alice".into(), properties, ..Default::default() }))
        .unwrap()
        .unwrap();
    assert_eq!(rig.files.contents["/new/workflow.xml"], super::definition(CHAIN));
}
