//! Backfills.

use expect_test::expect;

use super::{PAST, READER, coordinator, events, passed, rig, with_reader};
use crate::testing::Rig;

/// Hourly, and its first slot is due.
fn live() -> Rig {
    let calendar = "frequency='60' start='2024-01-01T00:00Z' end='2024-02-01T00:00Z' timezone='UTC'";
    rig(coordinator(calendar, "", &events("", ""), "${coord:nominalTime()} ${coord:dataOut('out')}"))
}

#[test]
fn a_backfill_before_the_start_runs_beside_live_slots_and_never_takes_their_place() {
    let mut rig = live();
    let script = "rise; connect edge slots=2; coordinator; ok a; touch /made/31-21; touch /made/31-22;
        backfill from=2023-12-31T21:00Z to=2023-12-31T23:00Z concurrency=3; slots C3; explain C3@2;
        wait 3600; slots; failover; connect; ok W4.1; slots C3";
    expect![[r#"
        00:00 plan C1: 3 from 2023-12-31T21:00Z to 2023-12-31T23:00Z, deleting /made/31-21 /made/31-22 /made/31-23
        00:00 RUNNING: RUNNING RUNNING RUNNING
        00:00 The slot 2023-12-31T22:00Z of test (backfill) (C3@2) is RUNNING
        00:00   The workflow test (W5) is RUNNING
        00:00     The node a is part of a backfill, and waits until a worker is less than half busy
        60:00 RUNNING: SUCCEEDED RUNNING
        60:00 RUNNING: SUCCEEDED RUNNING RUNNING
    "#]]
    .assert_eq(&rig.ask(script));
    expect![[r#"
        [
            "2024-01-01T00:00Z /made/01-00",
            "2023-12-31T21:00Z /made/31-21",
            "2024-01-01T01:00Z /made/01-01",
        ]
    "#]]
    .assert_debug_eq(&passed(&rig));
    assert!(!rig.files.contents.contains_key("/made/31-21"));
}

#[test]
fn only_failed_slots_are_run_again_and_the_coordinator_shows_the_result() {
    let mut rig = rig(coordinator(PAST, "", &events("", ""), "${coord:nominalTime()}"));
    expect![[r#"
        00:00 DONEWITHERROR: KILLED SUCCEEDED KILLED
        00:00 plan C1: 2 from 2023-12-31T21:00Z to 2023-12-31T23:00Z, deleting /made/31-21 /made/31-23
        00:00 SUCCEEDED: SUCCEEDED SUCCEEDED
        00:00 SUCCEEDED: SUCCEEDED SUCCEEDED SUCCEEDED
    "#]]
    .assert_eq(
        &rig.ask("rise; coordinator; error a 1; ok a; error a 1; slots; backfill failed; ok a; ok a; slots C5; slots"),
    );
    assert_eq!(passed(&rig)[3..], ["2023-12-31T21:00Z", "2023-12-31T23:00Z"]);
}

#[test]
fn what_is_downstream_waits_until_all_upstream_has_succeeded() {
    let mut rig = with_reader(PAST);
    let touches = "touch /made/20231231-21; touch /made/20231231-22; touch /made/20231231-23";
    rig.play(&format!("rise; coordinator; ok a; ok a; ok a; {touches}; {READER}; ok a; ok a"));
    let script = "backfill from=2023-12-31T21:00Z to=2023-12-31T21:00Z downstream; error a 1; explain C10;
        again C8 1; touch /made/20231231-21; ok a; slots C10; ok a; slots C10";
    expect![[r#"
        00:00 plan C1: 1 from 2023-12-31T21:00Z to 2023-12-31T21:00Z, deleting /made/20231231-21
        00:00 plan C5: 1 from 2023-12-31T22:00Z to 2023-12-31T22:00Z, deleting /sums/20231231-22
        00:00 The coordinator reader (backfill) (C10) is PREP: waits for every slot of the backfill C8 to succeed or be ignored
        00:00   The coordinator test (backfill) (C8) is KILLED: its slots are 1 KILLED
        00:00     The slot 2023-12-31T21:00Z of test (backfill) (C8@1) is KILLED
        00:00       The workflow test (W9) is KILLED: it failed at the node a: 1
        00:00 $ howdah job -rerun C8 -action 1
        00:00 RUNNING: RUNNING
        00:00 SUCCEEDED: SUCCEEDED
    "#]].assert_eq(&rig.ask(script));
    assert_eq!(passed(&rig)[5..], ["2023-12-31T21:00Z", "2023-12-31T21:00Z", "sum 2023-12-31T22:00Z"]);
}

#[test]
fn a_killed_backfill_deletes_and_starts_nothing_more() {
    let mut rig = live();
    rig.play("rise; coordinator; ok a; touch /made/31-21; touch /made/31-23");
    expect![[r#"
        00:00 plan C1: 3 from 2023-12-31T21:00Z to 2023-12-31T23:00Z, deleting /made/31-21 /made/31-22 /made/31-23
        00:00 the worker kills W4.1
        10:00 KILLED: KILLED KILLED KILLED
        10:00 RUNNING: SUCCEEDED
    "#]]
    .assert_eq(&rig.ask("backfill from=2023-12-31T21:00Z to=2023-12-31T23:00Z; kill C3; wait 600; slots C3; slots"));
    assert_eq!(["/made/31-21", "/made/31-23"].map(|path| rig.files.contents.contains_key(path)), [false, true]);
}

#[test]
fn no_time_is_run_by_two_at_once() {
    let script = "coordinator; backfill from=2023-12-31T23:00Z; rise; backfill from=2023-12-31T23:00Z;
        backfill from=2023-12-31T22:00Z; backfill C3; backfill from=soon; backfill from=1971-01-01 plan";
    expect![[r#"
        00:00 plan C1: 1 from 2023-12-31T23:00Z to 2023-12-31T23:00Z, deleting /made/31-23
        00:00 note: the coordinator itself has yet to finish 1 slot from 2024-01-01T00:00Z on, so the backfill leaves that to it
        00:00 refused: E0307 this needs cluster version 3, and the cluster is at 1; upgrade every master; `howdah cluster status` shows their versions
        00:00 plan C1: 1 from 2023-12-31T23:00Z to 2023-12-31T23:00Z, deleting /made/31-23
        00:00 note: the coordinator itself has yet to finish 1 slot from 2024-01-01T00:00Z on, so the backfill leaves that to it
        00:00 plan C1: 2 from 2023-12-31T22:00Z to 2023-12-31T23:00Z, deleting /made/31-22 /made/31-23
        00:00 note: the coordinator itself has yet to finish 1 slot from 2024-01-01T00:00Z on, so the backfill leaves that to it
        00:00 refused: E1018 the backfill C3 has yet to finish the slot of 2023-12-31T23:00Z; wait for that, or leave it out
        00:00 refused: E0303 C3 is itself a backfill; name C1
        00:00 refused: E0308 "soon" is not a time such as 2024-01-31T12:00Z, nor a day
        00:00 refused: E0302 the backfill has more than 10000 slots of test; do it in parts
    "#]].assert_eq(&live().ask(script));
}
