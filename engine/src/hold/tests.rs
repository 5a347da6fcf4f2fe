//! A backup is taken, the cluster goes on, and the backup is restored.

use expect_test::{Expect, expect};

use crate::coordinator::tests::{self as coordinators, coordinator};
use crate::testing::Rig;
use crate::workflow::tests::definition;

fn two_steps() -> Rig {
    let mut rig = Rig::new(&[]);
    rig.files.contents.insert("/app/workflow.xml".into(), definition("shell a b fail; shell b end fail"));
    rig.play("rise");
    rig
}

/// The attempts of the backup's jobs get a suffix, which is the time of the restore.
fn shortened(trace: &str) -> String {
    trace.replace("r1704067", "r")
}

fn check(script: &str, answers: Expect) {
    answers.assert_eq(&shortened(&two_steps().ask(script)));
}

/// The first job's `a` ran at the backup, and the job has ended since.
const FINISHED_SINCE: &str = "run; backup; ok a; ok b; wait 60; restore; connect; quiet";

#[test]
fn nothing_runs_until_each_item_is_decided_and_the_hold_is_released() {
    let mut rig = two_steps();
    let script = "run; run; run; submit; backup; ok a; ok a; ok b; ok b; ok a; ok b; wait 60; restore; connect; run;
                  quiet;
                  cluster held; why W1; why W5; cluster release; cluster run --all; cluster held; wait 7200;
                  failover; connect; why W1";
    expect![[r#"
        01:00 held: W1.1 Attempt: a was with the worker edge
        01:00 held: W1 Workflow: it is RUNNING at a (RUNNING), and may have gone further
        01:00 held: W2.1 Attempt: a was with the worker edge
        01:00 held: W2 Workflow: it is RUNNING at a (RUNNING), and may have gone further
        01:00 held: W3.1 Attempt: a was queued
        01:00 held: W3 Workflow: it is RUNNING at a (RUNNING), and may have gone further
        01:00 why: a may have run since the backup, and waits for `howdah cluster run W1.1` or `skip`
        01:00 why: :start: waits for `howdah cluster release`: the cluster was restored from a backup
        01:00 refused: E0303 W1.1 and 5 more are undecided; list them with `howdah cluster held`, and `run` or `skip` each
        01:00 run done: W1.1 W1 W2.1 W2 W3.1 W3
        01:00 held: none
        121:00 why: a waits for `howdah cluster release`: the cluster was restored from a backup
    "#]].assert_eq(&rig.ask(script));
    assert_eq!(rig.launched.len(), 6);
    expect![[r#"
        121:00 release done:
        121:00 status: edge 2/2 W1.2r260000 W2.2r260000
        121:00 PREP:
        121:00 refused: E0303 the cluster is not on hold; only a restore from a backup puts it on hold
    "#]]
    .assert_eq(&shortened(&rig.ask("cluster release; cluster status; slots W4; cluster release")));
}

#[test]
fn what_is_run_again_gets_ids_that_the_former_cluster_cannot_have_used() {
    let mut rig = two_steps();
    rig.play("run; backup; ok a; ok b; run; ok a; ok b; restore; connect; cluster run --all; cluster release");
    rig.play("ok a; ok b; run; ok a; ok b");
    let mut ids: Vec<_> = rig.launched.iter().map(|attempt| &attempt.attempt_id).collect();
    ids.sort();
    ids.dedup();
    assert_eq!((ids.len(), rig.launched.len()), (8, 8));
}

#[test]
fn a_skipped_attempt_counts_as_done() {
    let script = format!("{FINISHED_SINCE}; cluster skip W1@a; cluster held; cluster run W1; cluster release; ok b");
    expect![[r#"
        01:00 W1 a: attempt W1.1 was skipped by olga, after the restore
        01:00 skip done: W1.1
        01:00 held: W1 Workflow: it is RUNNING at a (DONE), and may have gone further
        01:00 W1 chosen to run by olga, after the restore
        01:00 run done: W1
        01:00 W1 a ended OK, and leads to b
        01:00 W1 b runs on edge, as attempt W1.2r260000
        01:00 release done:
        01:00 W1 b ended OK, and leads to end
        01:00 W1 end ended OK
        01:00 W1 the job is SUCCEEDED: it reached end
    "#]]
    .assert_eq(&shortened(&two_steps().play(&script)));
}

#[test]
fn a_skipped_workflow_is_killed_and_launches_nothing() {
    check(
        &format!("{FINISHED_SINCE}; cluster skip W1; cluster release; slots; cluster status"),
        expect![[r#"
        01:00 skip done: W1.1 W1
        01:00 release done:
        01:00 KILLED: OK KILLED
        01:00 status: edge 0/2
    "#]],
    );
}

#[test]
fn a_job_that_is_killed_during_the_hold_needs_no_decision() {
    check(
        &format!("{FINISHED_SINCE}; kill; cluster held; cluster release; cluster status"),
        expect![[r#"
        01:00 held: none
        01:00 release done:
        01:00 status: edge 0/2
    "#]],
    );
}

#[test]
fn a_name_that_stands_for_nothing_refuses_the_whole_request() {
    check(
        &format!("{FINISHED_SINCE}; cluster skip W1@a W1@b W1@3 nonsense; cluster run; cluster held"),
        expect![[r#"
        01:00 refused: E0303 "W1@b" names no undecided item; `howdah cluster held` lists them
        E0303 "W1@3" names no undecided item; `howdah cluster held` lists them
        E0303 "nonsense" names no undecided item; `howdah cluster held` lists them
        01:00 refused: E0305 the request names nothing; give names, or choose all
        01:00 held: W1.1 Attempt: a was with the worker edge
        01:00 held: W1 Workflow: it is RUNNING at a (RUNNING), and may have gone further
    "#]],
    );
}

#[test]
fn an_attempt_that_its_worker_still_holds_is_taken_up_and_not_run_again() {
    let mut rig = two_steps();
    let script = "run; backup; restore; cluster held; connect; cluster held; ok a; why; cluster run W1;
                  cluster release; ok b; slots";
    expect![[r#"
        00:00 held: W1.1 Attempt: a was with the worker edge
        00:00 held: W1 Workflow: it is RUNNING at a (RUNNING), and may have gone further
        00:00 held: W1 Workflow: it is RUNNING at a (RUNNING), and may have gone further; a worker still holds W1.1
        00:00 why: a waits for `howdah cluster release`: the cluster was restored from a backup
        00:00 run done: W1
        00:00 release done:
        00:00 SUCCEEDED: OK OK OK OK
    "#]]
    .assert_eq(&rig.ask(script));
    assert_eq!(rig.launched.len(), 2);
}

#[test]
fn an_attempt_that_was_queued_in_the_backup_is_taken_up_too() {
    check(
        "disconnect; run; backup; connect; restore; cluster held; connect; cluster held; cluster status",
        expect![[r#"
        00:00 held: W1.1 Attempt: a was queued
        00:00 held: W1 Workflow: it is RUNNING at a (RUNNING), and may have gone further
        00:00 held: W1 Workflow: it is RUNNING at a (RUNNING), and may have gone further; a worker still holds W1.1
        00:00 status: edge 1/2 W1.1
    "#]],
    );
}

#[test]
fn an_attempt_that_was_decided_before_its_worker_returned_is_killed() {
    check(
        "disconnect; run; backup; connect; restore; cluster run --all; connect; cluster held; cluster release;
         cluster status",
        expect![[r#"
        00:00 run done: W1.1 W1
        00:00 the worker kills W1.1
        00:00 held: none
        00:00 release done:
        00:00 status: edge 1/2 W1.2r200001
    "#]],
    );
}

#[test]
fn an_attempt_that_is_newer_than_the_backup_lives_until_an_operator_decides() {
    let stray = "run; backup; ok a; restore; connect";
    check(
        &format!("{stray}; cluster skip W1@a; cluster held; cluster status; cluster skip W1.2; cluster held"),
        expect![[r#"
        00:00 alert: the worker edge holds the attempt W1.2, which is newer than the backup; see `howdah cluster held`
        00:00 skip done: W1.1
        00:00 held: W1 Workflow: it is RUNNING at a (DONE), and may have gone further
        00:00 held: W1.2 Stray: it is newer than the backup, and runs on edge
        00:00 status: edge 0/2 W1.2
        00:00 the worker kills W1.2
        00:00 skip done: W1.2
        00:00 held: W1 Workflow: it is RUNNING at a (DONE), and may have gone further
        00:00 held: W1.2 Stray (decided): it is newer than the backup, and was killed on edge
    "#]],
    );
    check(
        &format!("{stray}; quiet; ok b; cluster held; cluster skip --all; cluster release; cluster held"),
        expect![[r#"
        00:00 held: W1.1 Attempt: a was with the worker edge
        00:00 held: W1 Workflow: it is RUNNING at a (RUNNING), and may have gone further
        00:00 held: W1.2 Stray (decided): it is newer than the backup, and succeeded on edge
        00:00 skip done: W1.1 W1
        00:00 release done:
        00:00 held: none
    "#]],
    );
    check(
        &format!(
            "{stray}; cluster run W1.2; cluster skip W1; cluster release; connect edge; quiet; cluster held; ok b;
             cluster held"
        ),
        expect![[r#"
            00:00 held: W1.2 Stray (decided): it is newer than the backup, and runs on edge
            00:00 alert: the attempt W1.2, which is newer than the backup, succeeded
            00:00 held: none
        "#]],
    );
}

#[test]
fn a_stranded_attempt_of_the_backup_is_in_doubt_like_any_other() {
    check(
        "run; disconnect; wait 600; backup; restore; connect spare; wait 601; quiet; cluster stranded; cluster held;
         cluster run --all; cluster release; why",
        expect![[r#"
            20:01 stranded: none
            20:01 held: W1.1 Attempt: a was with the worker edge
            20:01 held: W1 Workflow: it is SUSPENDED at a (RUNNING), and may have gone further
            20:01 run done: W1.1 W1
            20:01 release done:
            20:01 why: a runs on the worker spare
        "#]],
    );
}

#[test]
fn a_backup_at_version_1_is_restored_at_version_2() {
    let mut rig = coordinators::rig(String::new());
    expect![[r#"
        00:00 skip done: W1.1
        00:00 run done: W1
        00:00 release done:
        00:00 SUCCEEDED: OK OK OK
    "#]]
    .assert_eq(
        &rig.ask("run data=x; backup; ok a; restore; cluster skip W1.1; cluster run W1; cluster release; slots"),
    );
}

/// A slot every ten minutes. The first ran before the backup, and five more are due at the restore.
fn schedule() -> Rig {
    let calendar = "frequency='10' start='2024-01-01T00:00Z' end='2024-01-01T01:10Z' timezone='UTC'";
    let mut rig = coordinators::rig(coordinator(calendar, "", "", "${coord:formatTime(coord:nominalTime(), 'HH:mm')}"));
    rig.play("rise; coordinator; ok a; backup; wait 600; ok a; outage 2500; kill; restore; connect");
    rig.launched.clear();
    rig
}

/// Lets the schedule run out, and gives the times of the slots that were launched.
fn finish(rig: &mut Rig) -> String {
    rig.play("wait 3600");
    while !rig.running().is_empty() {
        rig.play("ok a");
    }
    coordinators::passed(rig).join(" ")
}

#[test]
fn the_slots_due_since_the_backup_are_run_or_skipped_in_any_parts() {
    let mut rig = schedule();
    let script =
        "cluster held; why; cluster skip C1@3-4; cluster held; cluster skip C1@4; cluster skip C1@7; failover; connect;
                  cluster skip C1@6-99; cluster release; cluster run C1; cluster release";
    expect![[r#"
        51:40 held: C1@2-6 Slots: the 5 slots from 2024-01-01T00:10Z through 2024-01-01T00:50Z were due; the job is RUNNING
        51:40 why: waits for `howdah cluster release`: the cluster was restored from a backup
        51:40 skip done: C1@3-4
        51:40 held: C1@2 Slots: the slot of 2024-01-01T00:10Z was due; the job is RUNNING
        51:40 held: C1@5-6 Slots: the 2 slots from 2024-01-01T00:40Z through 2024-01-01T00:50Z were due; the job is RUNNING
        51:40 refused: E0303 "C1@4" names no undecided item; `howdah cluster held` lists them
        51:40 refused: E0303 "C1@7" names no undecided item; `howdah cluster held` lists them
        51:40 skip done: C1@6
        51:40 refused: E0303 C1@2 and 1 more are undecided; list them with `howdah cluster held`, and `run` or `skip` each
        51:40 run done: C1@2 C1@5
        51:40 release done:
    "#]].assert_eq(&rig.ask(script));
    assert_eq!(finish(&mut rig), "00:10 00:40 01:00");
    expect![[r#"
        111:40 SUCCEEDED: SUCCEEDED SUCCEEDED SKIPPED SKIPPED SUCCEEDED SKIPPED SUCCEEDED
    "#]]
    .assert_eq(&rig.ask("slots"));
}

#[test]
fn a_slot_that_falls_due_during_the_hold_is_in_no_doubt() {
    let mut rig = schedule();
    expect![[r#"
        111:40 skip done: C1@2-6
        111:40 release done:
    "#]]
    .assert_eq(&rig.ask("wait 3600; cluster skip --all; cluster release"));
    assert_eq!(finish(&mut rig), "01:00");
}

#[test]
fn a_slot_that_waited_in_the_backup_is_in_doubt_and_one_with_a_workflow_goes_by_that() {
    let mut rig = coordinators::rig(coordinator(coordinators::PAST, "", "", "x"));
    let script =
        "rise; coordinator; backup; ok a; ok a; ok a; quiet; restore; connect; cluster held; cluster skip C1@2;
                  cluster run --all; cluster release; ok a; ok a; slots";
    expect![[r#"
        00:00 held: C1@2-3 Slots: the 2 slots from 2023-12-31T22:00Z through 2023-12-31T23:00Z were due; the job is RUNNING
        00:00 held: W2.1 Attempt: a was with the worker edge
        00:00 held: W2 Workflow: it is RUNNING at a (RUNNING), and may have gone further
        00:00 skip done: C1@2
        00:00 run done: C1@3 W2.1 W2
        00:00 release done:
        00:00 SUCCEEDED: SUCCEEDED SKIPPED SUCCEEDED
    "#]].assert_eq(&rig.ask(script));
}

#[test]
fn a_bundle_that_was_due_to_start_is_in_doubt() {
    let controls = "<controls><kick-off-time>2024-01-01T00:10Z</kick-off-time></controls>";
    let body = format!("{controls}<coordinator name='x'><app-path>/c</app-path></coordinator>");
    let mut rig = coordinators::with_bundle(&body);
    assert_eq!(rig.ask("rise; bundle word=w; bundle word=w; backup; restore; cluster held"), "00:00 held: none\n");
    let script =
        "wait 600; restore; cluster held; cluster skip B1; cluster run B2; cluster release; slots B1; slots B2";
    expect![[r#"
        10:00 held: B1 Bundle: it was due to start, so any of its slots may have run
        10:00 held: B2 Bundle: it was due to start, so any of its slots may have run
        10:00 skip done: B1
        10:00 run done: B2
        10:00 release done:
        10:00 KILLED:
        10:00 RUNNING: RUNNING
    "#]]
    .assert_eq(&rig.ask(script));
}

#[test]
fn a_backup_of_a_held_cluster_keeps_the_first_backups_time() {
    let mut rig = schedule();
    rig.play("backup; wait 60; restore");
    let hold = rig.reading().overview().unwrap().hold.unwrap();
    assert_eq!([hold.backup_time, hold.restore_time], [crate::testing::EPOCH.millis(), rig.now.millis()]);
}
