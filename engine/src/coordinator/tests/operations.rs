//! Operators' requests to a coordinator, and the status that its slots give it.

use expect_test::expect;

use super::{PAST, check, coordinator, events, passed, rig, rig_at};

fn gated(controls: &str) -> String {
    coordinator(PAST, controls, &events("in=current(0)", ""), "${word}")
}

const ALL_THERE: &str = "touch /in/31-21; touch /in/31-22; touch /in/31-23; coordinator word=old";

#[test]
fn the_job_ends_as_its_slots_did() {
    for (endings, status) in [
        ("ok a; ok a; ok a", "SUCCEEDED"),
        ("error a 1; error a 1; error a 1", "KILLED"),
        ("ok a; fatal a X; ok a", "DONEWITHERROR"),
    ] {
        let mut rig = rig(gated(""));
        rig.play(&format!("{ALL_THERE}; {endings}"));
        assert_eq!(rig.jobs()[0].status().name(), status);
    }
}

#[test]
fn errors_show_in_an_unfinished_jobs_status_only_if_the_site_asks() {
    let setting = "oozie.service.StatusTransitService.backward.support.for.states.without.error";
    let mut rig = rig_at(&[(setting, "false")], gated(""));
    expect![[r#"
        00:00 RUNNINGWITHERROR: KILLED RUNNING READY
        00:00 SUSPENDEDWITHERROR: KILLED SUSPENDED READY
    "#]]
    .assert_eq(&rig.ask(&format!("{ALL_THERE}; error a 1; slots; suspend; slots")));
}

#[test]
fn suspension_holds_workflows_and_input_checks() {
    check(
        gated(""),
        "touch /in/31-21; coordinator word=w; suspend; touch /in/31-22; ok a; wait 100; slots; slots W2; why; resume; slots",
        expect![[r#"
            01:40 SUSPENDED: SUSPENDED WAITING WAITING
            01:40 SUSPENDED: OK DONE
            01:40 why: suspended by alice; waits to be resumed
            01:40 RUNNING: SUCCEEDED RUNNING WAITING
        "#]],
    );
}

#[test]
fn a_kill_ends_open_slots_and_a_rerun_does_not_restart_the_calendar() {
    check(
        gated("throttle=1"),
        "touch /in/31-21; coordinator word=w; kill; slots; again 1; slots; ok a; slots; kill 1; change status=RUNNING",
        expect![[r#"
            00:00 the worker kills W2.1
            00:00 KILLED: KILLED KILLED
            00:00 RUNNING: RUNNING KILLED
            00:00 DONEWITHERROR: SUCCEEDED KILLED
            00:00 refused: E1015 C1 is DONEWITHERROR, and cannot become RUNNING; only a FAILED, KILLED or IGNORED job changes its status
        "#]],
    );
}

#[test]
fn a_kill_of_many_slots_goes_on_after_a_failover() {
    let calendar = "frequency='1' start='2023-12-31T19:00Z' end='2024-01-01T00:00Z' timezone='UTC'";
    let mut rig = rig(coordinator(calendar, "concurrency=0", "", ""));
    rig.batch_turns = 1;
    assert_eq!(rig.ask("coordinator; cutoff 1; kill; slots").matches("READY").count(), 200);
    assert_eq!(rig.ask("failover; slots").matches("KILLED").count(), 301);
}

#[test]
fn an_earlier_end_or_pause_deletes_waiting_slots_and_a_later_one_makes_them_again() {
    check(
        gated(""),
        "touch /in/31-21; coordinator word=w; change endtime=2023-12-31T21:00Z; change pausetime=2023-12-31T22:00Z; slots; ok a; why;
         change pausetime= endtime=2023-12-31T22:00Z; slots; change endtime=2023-12-31T23:00Z; slots; change colour=red",
        expect![[r#"
            00:00 refused: E1022 slot 1 lies at or after that time, and is RUNNING; choose a later time
            00:00 PAUSED: RUNNING
            00:00 why: it makes no slots from its pause time, 2023-12-31T22:00Z
            00:00 SUCCEEDED: SUCCEEDED
            00:00 RUNNING: SUCCEEDED WAITING
            00:00 refused: E1015 cannot change "colour=red": no such setting can be changed; write NAME=VALUE pairs of endtime, pausetime, concurrency or status, joined by semicolons
        "#]],
    );
}

#[test]
fn a_rerun_deletes_outputs_only_once_it_is_committed() {
    let mut rig = rig(gated(""));
    rig.play(&format!(
        "{ALL_THERE}; ok a; ok a; ok a; touch /made/31-21/part; touch /made/31-22/part; touch /made/31-23/part"
    ));
    rig.play("cutoff; again 3; failover; connect; again 1; again 2 nocleanup");
    let left: Vec<_> = rig.files.contents.keys().filter(|path| path.starts_with("/made")).collect();
    assert_eq!(left, ["/made/31-22/part", "/made/31-23/part"]);
}

#[test]
fn a_rerun_takes_only_finished_slots_and_can_resume_their_workflows() {
    let mut rig = rig(gated(""));
    expect![[r#"
        00:00 refused: E1018 slot 2 is RUNNING; choose slots that have ended
        00:00 refused: E1018 the scope has no slot that has ended; choose slots that have ended
        00:00 refused: E0302 "2-1" is no slot number or range of them; write them as 1,3-5
        00:00 SUCCEEDED: SUCCEEDED SUCCEEDED SUCCEEDED
    "#]]
    .assert_eq(&rig.ask(&format!(
        "{ALL_THERE}; error a 1; again 1-2; again 9; again 2-1; ok a; ok a; again 1 failed; ok a; slots"
    )));
    assert_eq!(rig.jobs().len(), 4);
}

#[test]
fn a_slot_follows_a_workflow_that_is_rerun_by_itself() {
    check(
        gated("concurrency=3"),
        &format!("{ALL_THERE}; error a 1; ok a; ok a; slots; rerun W2; slots; ok a; slots"),
        expect![[r#"
            00:00 DONEWITHERROR: KILLED SUCCEEDED SUCCEEDED
            00:00 RUNNING: RUNNING SUCCEEDED SUCCEEDED
            00:00 SUCCEEDED: SUCCEEDED SUCCEEDED SUCCEEDED
        "#]],
    );
}

#[test]
fn ignored_slots_do_not_count() {
    check(
        gated(""),
        &format!("{ALL_THERE}; error a 1; ignore 1-2; ignore 1; ok a; ok a; slots"),
        expect![[r#"
        00:00 refused: E1024 slot 2 is RUNNING; choose slots by number that are FAILED, KILLED or TIMEDOUT
        00:00 SUCCEEDED: IGNORED SUCCEEDED SUCCEEDED
    "#]],
    );
}

#[test]
fn an_update_reaches_new_and_refreshed_slots_only() {
    let mut rig = rig(gated("throttle=1"));
    rig.play("coordinator word=old; update word=new; touch /in/31-21; touch /in/31-22; wait 1; ok a; ok a");
    rig.play("again 1; ok a; again 1 refresh; ok a");
    assert_eq!(passed(&rig), ["old", "new", "old", "new"]);
    rig.files.contents.insert("/c/coordinator.xml".into(), gated("").replace("'60' start", "'30' start"));
    expect![[r#"
        00:01 refused: E0803 (E1023) an update cannot change the frequency; use change for its end, or submit a new coordinator
    "#]].assert_eq(&rig.ask("update"));
}

#[test]
fn a_workflow_that_cannot_be_read_waits_if_that_may_pass_and_else_fails_its_slot() {
    check(
        gated(""),
        &format!("hang /app; {ALL_THERE}; why; unhang; remove /app/workflow.xml; wait 60; slots"),
        expect![[r#"
            00:00 why: slot 1 is tried again, after: cannot read /app/workflow.xml: no answer; slot 2 has its inputs, and waits for a place: the concurrency is 1
            01:00 FAILED: FAILED FAILED FAILED
        "#]],
    );
}

#[test]
fn slots_are_announced() {
    let script =
        "touch /in/31-21; coordinator word=w oozie.coord.action.notification.url=$actionId/$status; ok a; kill 3";
    check(
        gated(""),
        script,
        expect![[r#"
        00:00 GET C1@1/WAITING
        00:00 GET C1@2/WAITING
        00:00 GET C1@3/WAITING
        00:00 GET C1@1/RUNNING
        00:00 GET C1@1/SUCCEEDED
        00:00 GET C1@3/KILLED
    "#]],
    );
}
