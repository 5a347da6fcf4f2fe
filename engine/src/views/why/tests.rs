//! Each reason that the engine can give, as `howdah why` tells it.

use expect_test::{Expect, expect};

use crate::coordinator::tests::{PAST, READER, coordinator, events, rig, with_bundle, with_reader};
use crate::testing::Rig;
use crate::workflow::tests::definition;

fn of_workflow(nodes: &str, script: &str, answers: Expect) {
    let mut rig = Rig::new(&[]);
    rig.files.contents.insert("/app/workflow.xml".into(), definition(nodes));
    rig.files.contents.insert("/child/workflow.xml".into(), definition("shell c end fail"));
    answers.assert_eq(&rig.ask(script));
}

fn of_coordinator(controls: &str, inputs: &str, script: &str, answers: Expect) {
    answers.assert_eq(&rig(coordinator(PAST, controls, &events(inputs, ""), "")).ask(script));
}

const ONE: &str = "shell a end fail";

#[test]
fn a_workflow_from_submission_to_its_end() {
    of_workflow(
        ONE,
        "submit; explain; start; explain; suspend; explain; ok a; explain; resume; explain; run; kill W2; explain W2; explain W1@b; explain W1@a",
        expect![[r#"
            00:00 The workflow test (W1) is PREP: submitted, and waits to be started
            00:00 $ howdah job -start W1
            00:00 The workflow test (W1) is RUNNING
            00:00   The node a runs on the worker edge
            00:00 The workflow test (W1) is SUSPENDED: suspended by alice; waits to be resumed
            00:00   The node a runs on the worker edge
            00:00 $ howdah job -resume W1
            00:00 The workflow test (W1) is SUSPENDED: suspended by alice; waits to be resumed
            00:00   The node a is done, and goes on when the job is resumed
            00:00 $ howdah job -resume W1
            00:00 The workflow test (W1) is SUCCEEDED
            00:00 the worker kills W2.1
            00:00 The workflow test (W2) is KILLED: killed by alice
            00:00 $ howdah job -rerun W2 -D oozie.wf.rerun.failnodes=true
            00:00 refused: E0605 Action does not exist [W1@b]; check the action's id; a node has none until it is reached
            00:00 The node a is OK
        "#]],
    );
}

#[test]
fn a_failure_is_traced_to_its_node_in_a_sub_workflow() {
    of_workflow(
        "sub s end fail /child",
        "run; explain; error c 1; explain",
        expect![[r#"
        00:00 The workflow test (W1) is RUNNING
        00:00   The node s waits for the sub-workflow W2, which is RUNNING
        00:00     The workflow test (W2) is RUNNING
        00:00       The node c runs on the worker edge
        00:00 The workflow test (W1) is KILLED: it failed at the node c of W2: 1
        00:00 $ howdah job -rerun W1 -D oozie.wf.rerun.failnodes=true
    "#]],
    );
}

#[test]
fn a_node_that_is_retried_or_held() {
    of_workflow(
        "shell a end fail retry-max='1' retry-interval='1'",
        "run; error a JA018; explain; wait 60; ok a; run oozie.wf.action.max.retries=0; transient a JA009; explain W2; run oozie.suspend.on.nodes=a; explain W3",
        expect![[r#"
            00:00 The workflow test (W1) is RUNNING
            00:00   The node a is retried at 2024-01-01T00:01:00Z, after: JA018
            01:00 The workflow test (W2) is SUSPENDED: a needs an operator, after: JA009; waits to be resumed
            01:00   The node a starts again when the job is resumed, after: JA009
            01:00 $ howdah job -resume W2
            01:00 The workflow test (W3) is SUSPENDED: oozie.suspend.on.nodes stops it before a; waits to be resumed
            01:00   The node a starts when the job is resumed
            01:00 $ howdah job -resume W3
        "#]],
    );
    of_workflow(
        "fs f end fail | /far/job.xml",
        "hang /far; run; explain",
        expect![[r#"
        00:00 The workflow test (W1) is RUNNING
        00:00   The node f is retried at 2024-01-01T00:00:10Z, after: JA009: /far/job.xml: no answer
    "#]],
    );
}

#[test]
fn only_the_first_branches_are_followed() {
    of_workflow(
        "fork f a b c d; shell a j fail; shell b j fail; shell c j fail; shell d j fail; join j end",
        "connect edge slots=2; run; explain",
        expect![[r#"
            00:00 The workflow test (W1) is RUNNING
            00:00   The node a runs on the worker edge
            00:00   The node b runs on the worker edge
            00:00   The node c waits for a free slot: all 2 are in use
            00:00   1 more of its nodes have not ended
        "#]],
    );
}

#[test]
fn an_action_that_no_worker_can_take() {
    of_workflow(
        ONE,
        "rise; disconnect; run howdah.action.labels=gpu; explain W1@a; connect edge types=fs; explain W1@a; connect edge types=shell version=0; explain W1@a; disconnect; connect new; explain W1@a; connect small labels=gpu memory=1; explain W1@a; cluster drain small; connect small memory=9000; explain W1@a; trouble small its disk is full; cluster undrain small; explain W1@a",
        expect![[r#"
            00:00 The node a waits for a worker: none that runs shell actions is connected
            00:00 The node a waits for a worker: none of those connected has the tool for shell actions
            00:00 The node a waits for a worker: those that run shell actions are too old for this one
            00:00 The node a waits for a worker: none of those connected that run shell actions has the labels "gpu"
            00:00 The node a waits for a worker: it asks for 2048 MB of launcher memory, and the largest budget is 1 MB
            00:00 drain done: small
            00:00 The node a waits for a worker: small is drained
            00:00 undrain done: small
            00:00 The node a waits for a worker: small takes no new work: its disk is full
        "#]],
    );
}

#[test]
fn an_action_that_waits_for_room() {
    of_workflow(
        ONE,
        "rise; connect edge slots=4 memory=3000; run; run; run; explain W2@a; explain W3@a; suspend W3; explain W3@a; mode SAFEMODE; explain W2@a",
        expect![[r#"
            00:00 The node a waits for 2048 MB of memory: the worker edge is saving up for it, and has 952
            00:00 The node a waits for 2048 MB of memory: no worker with a free slot has more than 952
            00:00 The node a is queued, and starts when the job is resumed
            00:00 $ howdah job -resume W3
            00:00 The node a is queued, and starts when the system leaves safe mode
            00:00 $ howdah admin -systemmode NORMAL
        "#]],
    );
}

#[test]
fn a_worker_that_falls_silent() {
    of_workflow(
        ONE,
        "rise; run; disconnect; explain; wait 601; explain",
        expect![[r#"
        00:00 The workflow test (W1) is RUNNING
        00:00   The node a is with the worker edge, which has been unreachable since 2024-01-01T00:00:00Z; its grace period ends at 2024-01-01T00:10:00Z
        10:00 alert: the attempt W1.1 of a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z; bring it back, or use `howdah cluster retry` or `fail`
        10:01 The workflow test (W1) is SUSPENDED
        10:01   The node a is stranded on the worker edge, which has been unreachable since 2024-01-01T00:00:00Z; it waits for that worker, or for `howdah cluster retry W1.1` or `fail`
        10:01 $ howdah cluster retry W1.1
    "#]],
    );
}

#[test]
fn a_cluster_that_was_restored() {
    of_workflow(
        ONE,
        "rise; disconnect; run; submit; backup; restore; explain; run; explain W3",
        expect![[r#"
        00:00 The workflow test (W1) is RUNNING
        00:00   The node a may have run since the backup, and waits for `howdah cluster run W1.1` or `skip`
        00:00 $ howdah cluster held
        00:00 The workflow test (W3) is RUNNING
        00:00   The node :start: waits for `howdah cluster release`: the cluster was restored from a backup
        00:00 $ howdah cluster held
    "#]],
    );
    of_coordinator(
        "",
        "in=current(0)",
        "rise; coordinator; backup; restore; explain C1@1",
        expect![[r#"
        00:00 The slot 2023-12-31T21:00Z of test (C1@1) is WAITING: it waits for `howdah cluster release`: the cluster was restored from a backup
        00:00   No coordinator here has /in/31-21 among its outputs
        00:00 $ howdah cluster held
    "#]],
    );
}

#[test]
fn a_slot_that_waits_for_its_time_a_path_or_a_place() {
    of_coordinator(
        "",
        "in=current(0)",
        "coordinator; explain C1@1; touch /in/31-21; touch /in/31-22; wait 60; explain C1@2; explain; suspend; explain C1@3; explain; explain C1@9",
        expect![[r#"
            00:00 The slot 2023-12-31T21:00Z of test (C1@1) is WAITING: it waits for /in/31-21, until 2024-01-01T02:01Z
            00:00   No coordinator here has /in/31-21 among its outputs
            01:00 The slot 2023-12-31T22:00Z of test (C1@2) is READY: it has its inputs, and waits for a place: the concurrency is 1
            01:00   The slot 2023-12-31T21:00Z of test (C1@1), which has a place, is RUNNING
            01:00     The workflow test (W2) is RUNNING
            01:00       The node a runs on the worker edge
            01:00 The coordinator test (C1) is RUNNING: its slots are 1 WAITING, 1 READY, 1 RUNNING
            01:00   The slot 2023-12-31T21:00Z of test (C1@1) is RUNNING
            01:00     The workflow test (W2) is RUNNING
            01:00       The node a runs on the worker edge
            01:00   The slot 2023-12-31T23:00Z of test (C1@3) is WAITING: it waits for /in/31-23, until 2024-01-01T02:01Z
            01:00     No coordinator here has /in/31-23 among its outputs
            01:00 The slot 2023-12-31T23:00Z of test (C1@3) is WAITING: it waits for its coordinator to be resumed
            01:00 $ howdah job -resume C1
            01:00 The coordinator test (C1) is SUSPENDED: suspended by alice; waits to be resumed
            01:00 $ howdah job -resume C1
            01:00 refused: E0605 Action does not exist [C1@9]; check the action's id; a node has none until it is reached
        "#]],
    );
    let future = coordinator(
        &PAST.replace("2023-12-31T21:00", "2024-01-01T00:02").replace("01T00:00Z", "02T00:00Z"),
        "",
        "",
        "",
    );
    expect![[r#"
        00:00 The coordinator test (C1) is RUNNING: slot 1 waits for its time, 2024-01-01T00:02Z
        02:00 The coordinator test (C1) is RUNNING: its next slot is at 2024-01-01T01:02Z
        02:00 The coordinator test (C1) is RUNNING: it makes no slots from its pause time, 2024-01-01T00:30Z
        02:00 $ howdah job -change C1 -value pausetime=
    "#]]
    .assert_eq(
        &rig(future).ask("coordinator; explain; wait 120; ok a; explain; change pausetime=2024-01-01T00:30Z; explain"),
    );
}

#[test]
fn a_slot_that_timed_out_was_killed_or_was_skipped() {
    of_coordinator(
        "timeout=1",
        "in=current(0)",
        "coordinator; kill 2; wait 200; explain C1@1; explain C1@2; explain; hang /made; again 1; explain C1@1",
        expect![[r#"
            03:20 The slot 2023-12-31T21:00Z of test (C1@1) is TIMEDOUT: its timeout of 1 min has passed, and it still waits for /in/31-21
            03:20   No coordinator here has /in/31-21 among its outputs
            03:20 $ howdah job -rerun C1 -action 1
            03:20 The slot 2023-12-31T22:00Z of test (C1@2) is KILLED: it was killed before it started
            03:20 $ howdah job -rerun C1 -action 2
            03:20 The coordinator test (C1) is DONEWITHERROR: its slots are 1 KILLED, 2 TIMEDOUT
            03:20   The slot 2023-12-31T23:00Z of test (C1@3) is TIMEDOUT: its timeout of 1 min has passed, and it still waits for /in/31-23
            03:20     No coordinator here has /in/31-23 among its outputs
            03:20 $ howdah job -rerun C1 -action 3
            03:20 The slot 2023-12-31T21:00Z of test (C1@1) is WAITING: it cannot reach /made/31-21: no answer, until 2024-01-01T00:05Z
        "#]],
    );
    of_coordinator(
        "execution=LAST_ONLY",
        "",
        "coordinator; explain C1@1",
        expect![[r#"
        00:00 The slot 2023-12-31T21:00Z of test (C1@1) is SKIPPED: a later slot was due before it could start, or an operator chose so
    "#]],
    );
}

#[test]
fn a_slot_whose_files_cannot_be_read() {
    of_coordinator(
        "",
        "in=current(0)",
        "touch /in/31-21; hang /app; coordinator; explain C1@1; hang /in; wait 70; explain C1@2",
        expect![[r#"
            00:00 The slot 2023-12-31T21:00Z of test (C1@1) is SUBMITTED: it is tried again, after: cannot read /app/workflow.xml: no answer
            01:10 The slot 2023-12-31T22:00Z of test (C1@2) is WAITING: it cannot reach /in/31-22: no answer, until 2024-01-01T02:01Z
        "#]],
    );
}

#[test]
fn the_chain_leads_from_a_missing_path_to_the_node_that_should_have_written_it() {
    let script = format!(
        "coordinator; {READER}; error a 1; explain C3@1; ok a; explain C3@2; suspend C1; explain C3@2; resume C1; ok a; explain C3@2"
    );
    expect![[r#"
        00:00 The slot 2023-12-31T22:00Z of reader (C3@1) is WAITING: it waits for /made/20231231-22 (and 1 more), until 2024-01-01T02:01Z
        00:00   The slot 2023-12-31T22:00Z of test (C1@2), which writes /made/20231231-22, is RUNNING
        00:00     The workflow test (W4) is RUNNING
        00:00       The node a runs on the worker edge
        00:00   The slot 2023-12-31T21:00Z of test (C1@1), which writes /made/20231231-21, is KILLED
        00:00     The workflow test (W2) is KILLED: it failed at the node a: 1
        00:00 $ howdah job -rerun C1 -action 1
        00:00 The slot 2023-12-31T23:00Z of reader (C3@2) is WAITING: it waits for /made/20231231-23 (and 1 more), until 2024-01-01T02:01Z
        00:00   The slot 2023-12-31T23:00Z of test (C1@3), which writes /made/20231231-23, is RUNNING
        00:00     The workflow test (W5) is RUNNING
        00:00       The node a runs on the worker edge
        00:00 The slot 2023-12-31T23:00Z of reader (C3@2) is WAITING: it waits for /made/20231231-23 (and 1 more), until 2024-01-01T02:01Z
        00:00   The slot 2023-12-31T23:00Z of test (C1@3), which writes /made/20231231-23, is SUSPENDED
        00:00     The workflow test (W5) is SUSPENDED: its coordinator was suspended; waits to be resumed
        00:00       The node a runs on the worker edge
        00:00 $ howdah job -resume C1
        00:00 The slot 2023-12-31T23:00Z of reader (C3@2) is WAITING: it waits for /made/20231231-23 (and 1 more), until 2024-01-01T02:01Z
        00:00   The slot 2023-12-31T23:00Z of test (C1@3), which writes /made/20231231-23, is SUCCEEDED: it did not write that, or that has been deleted
        00:00 $ howdah job -rerun C1 -action 3
    "#]].assert_eq(&with_reader(PAST).ask(&script));
}

#[test]
fn a_bundle_is_explained_by_its_coordinators() {
    let member = |name| format!("<coordinator name='{name}'><app-path>/c</app-path></coordinator>");
    let body =
        format!("<controls><kick-off-time>2024-01-01T00:01Z</kick-off-time></controls>{}{}", member("x"), member("y"));
    expect![[r#"
        00:00 The bundle b (B1) is PREP: waits for its kick-off time, 2024-01-01T00:01Z
        01:00 The bundle b (B1) is RUNNING
        01:00   The coordinator x (C2) is KILLED: its slots are 1 KILLED
        01:00     The slot 2023-12-31T23:00Z of x (C2@1) is KILLED
        01:00       The workflow test (W4) is KILLED: it failed at the node a: 1
        01:00   The coordinator y (C3) is RUNNING: its slots are 1 RUNNING
        01:00     The slot 2023-12-31T23:00Z of y (C3@1) is RUNNING
        01:00       The workflow test (W5) is RUNNING
        01:00         The node a runs on the worker edge
        01:00 $ howdah job -rerun C2 -action 1
        01:00 The bundle b (B1) is SUSPENDED: suspended by alice; waits to be resumed
        01:00 $ howdah job -resume B1
    "#]]
    .assert_eq(&with_bundle(&body).ask("bundle word=w; explain; wait 60; error a 1; explain; suspend; explain"));
}

#[test]
fn whatever_waits_for_a_file_system_to_answer() {
    of_workflow(
        "shell a f fail; fs f end fail | /job.xml",
        "run; stall; ok a; explain",
        expect![[r#"
        00:00 The workflow test (W1) is RUNNING
        00:00   The node f is starting, and waits for the files that it names to be read
    "#]],
    );
    of_coordinator(
        "",
        "",
        "coordinator; stall; ok a; explain C1@2; again 1; explain C1@1",
        expect![[r#"
        00:00 The slot 2023-12-31T22:00Z of test (C1@2) is SUBMITTED: it waits for its workflow's files to be read
        00:00 The slot 2023-12-31T21:00Z of test (C1@1) is WAITING: it waits for its old outputs to be deleted
    "#]],
    );
    let body = "<controls><kick-off-time>2024-01-01T00:01Z</kick-off-time></controls>\
                <coordinator name='x'><app-path>/c</app-path></coordinator>";
    expect![[r#"
        01:00 The bundle b (B1) is PREP: waits for its coordinators' files to be read
    "#]]
    .assert_eq(&with_bundle(body).ask("bundle word=w; stall; wait 60; explain"));
}

#[test]
fn an_action_behind_one_that_a_worker_saves_up_for() {
    let sized = definition(ONE).replace(
        "<exec>",
        "<configuration><property><name>oozie.launcher.memory.mb</name><value>${mb}</value></property></configuration><exec>",
    );
    let mut rig = Rig::new(&[]);
    rig.files.contents.insert("/app/workflow.xml".into(), sized);
    expect![[r#"
        00:00 The node a waits its turn: the worker edge is saving up its memory for attempt W2.1
    "#]]
    .assert_eq(&rig.ask("rise; connect edge slots=4 memory=4000; run mb=1000; run mb=4000; run mb=1; explain W3@a"));
}

#[test]
fn the_moments_between_two_commits() {
    let told = |(before, commits): (&str, usize)| {
        let mut rig = Rig::new(&[]);
        rig.files
            .contents
            .insert("/app/workflow.xml".into(), definition("fork f a b; shell a j fail; shell b j fail; join j end"));
        rig.batch_turns = 1;
        rig.ask(&format!("rise; {}; explain", before.replace("CUT", &format!("cutoff {commits}"))))
    };
    let scripts = ["run; suspend; ok a; CUT; resume", "disconnect; run; CUT; connect"];
    let all: String =
        scripts.into_iter().flat_map(|script| (1..4).map(move |commits| (script, commits))).map(told).collect();
    assert!(
        all.contains("a is done, and is about to go on") && all.contains("b is about to be given to a worker"),
        "{all}"
    );
}

#[test]
fn a_coordinator_that_has_failed_and_an_action_that_was_held_back_by_a_restore() {
    let reversed = coordinator(PAST, "", &events("in=current(0)..current(-1)", ""), "");
    expect![[r#"
        00:00 The coordinator test (C1) is FAILED: file:///c/coordinator.xml: E1010 slot 1: data-in in: start-instance comes after end-instance; correct the event's instances, and submit the coordinator again
        00:00 $ howdah job -change C1 -value status=RUNNING
    "#]].assert_eq(&rig(reversed).ask("coordinator; explain"));
    of_workflow(
        ONE,
        "rise; disconnect; run; backup; restore; cluster run --all; explain W1@a",
        expect![[r#"
        00:00 run done: W1.1 W1
        00:00 The node a waits for `howdah cluster release`: the cluster was restored from a backup
        00:00 $ howdah cluster held
    "#]],
    );
}
