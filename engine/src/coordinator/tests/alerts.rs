//! Alerts.

use expect_test::{Expect, expect};

use super::{PAST, coordinator, events, rig_at};

const SITE: [(&str, &str); 1] = [("howdah.alerts.mail", "ops@example.org")];

fn check(definition: String, script: &str, answers: Expect) {
    answers.assert_eq(&rig_at(&SITE, definition).ask(&format!("rise; {script}")));
}

#[test]
fn a_failed_slot_is_told_to_the_site_and_the_job_but_a_killed_one_is_not() {
    check(
        coordinator(PAST, "", "", ""),
        "coordinator howdah.alerts.webhook=http://chat.invalid/a; error a 1; kill 2; ok a",
        expect![[r#"
            00:00 failed to ops@example.org: test: the slot of 2023-12-31T21:00Z has failed. a: 1
            00:00 failed to http://chat.invalid/a: test: the slot of 2023-12-31T21:00Z has failed. a: 1
            00:00 the worker kills W3.1
        "#]],
    );
}

#[test]
fn a_slot_is_late_once_and_then_times_out() {
    check(
        coordinator(PAST, "timeout=30", &events("in=current(0)", ""), ""),
        "touch /in/31-21; touch /in/31-22; coordinator howdah.alerts.late.minutes=10; ok a; ok a; wait 700; failover; connect; wait 1200",
        expect![[r#"
            10:00 late to ops@example.org: test: the slot of 2023-12-31T23:00Z is late. It was to end by 2024-01-01T00:10Z, and waits for /in/31-23, until 2024-01-01T00:31Z
            31:00 timedout to ops@example.org: test: the slot of 2023-12-31T23:00Z has timed out. its timeout of 30 min has passed, and it still waits for /in/31-23
        "#]],
    );
}

#[test]
fn slots_that_were_open_before_the_cluster_had_alerts_can_be_late() {
    let site = [SITE[0], ("howdah.alerts.late.minutes", "10")];
    let mut rig = rig_at(&site, coordinator(PAST, "", &events("in=current(0)", ""), ""));
    assert_eq!(rig.ask("touch /in/31-21; coordinator; slots"), "00:00 RUNNING: RUNNING WAITING WAITING\n");
    let told = rig.ask("rise; wait 700");
    assert_eq!(told.matches("10:00 late to ops@example.org").count(), 3, "{told}");
}

#[test]
fn a_stranded_attempt_is_told() {
    check(
        coordinator(PAST, "", "", ""),
        "coordinator; disconnect; wait 1800",
        expect![[r#"
        10:00 alert: the attempt W2.1 of a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z; bring it back, or use `howdah cluster retry` or `fail`
        10:00 stranded to ops@example.org: test: a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:00Z. It may still be running. Bring the worker back, or use `howdah cluster retry W2.1` or `fail`.
    "#]],
    );
}

#[test]
fn an_end_that_draws_near_is_told_once_for_each_end_time() {
    let calendar = "frequency='${coord:months(1)}' start='2024-01-01T00:00Z' end='2024-02-02T00:00Z' timezone='UTC'";
    let script = "coordinator; ok a; wait 2200000; failover; connect; change endtime=2024-02-10T00:00Z; wait 480000; ok a; wait 700000";
    check(
        coordinator(calendar, "", "", ""),
        script,
        expect![[r#"
        36000:00 ending to ops@example.org: test: the coordinator ends at 2024-02-02T00:00Z. To keep it going: howdah job -change C1 -value endtime=TIME
        47520:00 ending to ops@example.org: test: the coordinator ends at 2024-02-10T00:00Z. To keep it going: howdah job -change C1 -value endtime=TIME
    "#]],
    );
}

#[test]
fn a_new_leader_makes_a_slot_that_is_due_before_it_looks_for_coordinators_that_end() {
    let calendar = "frequency='1440' start='2024-01-${day}T00:00Z' end='2024-02-02T00:00Z' timezone='UTC'";
    let mut rig = rig_at(&SITE, coordinator(calendar, "", "", ""));
    rig.play(&format!("rise; {} coordinator day=27", "coordinator day=30;".repeat(127)));
    let trace = rig.play(&format!("outage {}", 26 * 24 * 3600));
    let (before, after) = trace.split_once("slot 1 (2024-01-27T00:00Z) is WAITING").unwrap();
    let [early, late] = [before, after].map(|part| part.matches("ending to ops@example.org").count());
    assert!(early < late && early + late == 128, "{early} alerts came before the slot, and {late} after it");
}

#[test]
fn an_alert_is_tried_until_it_is_taken_also_by_the_next_leader() {
    check(
        coordinator(PAST, "", "", ""),
        "coordinator; deaf; error a 1; wait 3; failover; hearing; wait 600; failover; wait 10",
        expect![[r#"
            00:00 failed to ops@example.org: test: the slot of 2023-12-31T21:00Z has failed. a: 1
            00:00 alert: an alert about C1@1 is tried again: nobody answers
            00:01 failed to ops@example.org: test: the slot of 2023-12-31T21:00Z has failed. a: 1
            00:03 failed to ops@example.org: test: the slot of 2023-12-31T21:00Z has failed. a: 1
            00:07 failed to ops@example.org: test: the slot of 2023-12-31T21:00Z has failed. a: 1
            10:03 alert: the attempt W3.1 of a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:03Z; bring it back, or use `howdah cluster retry` or `fail`
            10:03 stranded to ops@example.org: test: a is stranded: the worker edge has been unreachable since 2024-01-01T00:00:03Z. It may still be running. Bring the worker back, or use `howdah cluster retry W3.1` or `fail`.
        "#]],
    );
}

#[test]
fn a_job_whose_audience_cannot_be_read_is_refused() {
    check(
        coordinator(PAST, "", "", ""),
        "coordinator howdah.alerts.kinds=slow",
        expect![[r#"
        00:00 refused: E0303 howdah.alerts.kinds has "slow"; use failed, timedout, late, stranded, ending
    "#]],
    );
}
