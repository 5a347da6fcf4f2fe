//! What a slot waits for, and what it then passes on.

use expect_test::expect;

use super::{PAST, check, coordinator, events, passed, rig};

const ONE_SLOT: &str = "frequency='60' start='2024-01-01T00:00Z' end='2024-01-01T00:01Z' timezone='UTC'";

/// What the one slot passes as `x`, if it starts, once `present` exist and `script` has run.
fn chosen(inputs: &str, logic: &str, present: &str, script: &str) -> String {
    let mut rig = rig(coordinator(ONE_SLOT, "", &events(inputs, logic), "${coord:dataIn('x')}"));
    present.split_whitespace().for_each(|path| drop(rig.play(&format!("touch /{path}"))));
    rig.play(&format!("coordinator; {script}"));
    passed(&rig).join("|")
}

#[test]
fn a_slot_says_what_it_waits_for_and_times_out() {
    check(
        coordinator(ONE_SLOT, "timeout=5", &events("in=current(-2)..current(0)", ""), ""),
        "coordinator; why; touch /in/01-00; wait 1; why; remove /in/01-00; wait 358; slots; wait 1; slots",
        expect![[r#"
            00:00 why: slot 1 waits for /in/01-00 (and 2 more), until 2024-01-01T00:06Z
            00:01 why: slot 1 waits for /in/31-23 (and 1 more), until 2024-01-01T00:06Z
            05:59 RUNNING: WAITING
            06:00 DONEWITHERROR: TIMEDOUT
        "#]],
    );
}

#[test]
fn one_probe_serves_every_slot_that_waits_on_a_path_and_backs_off() {
    let mut rig = rig(coordinator(PAST, "", &events("in=offset(0,'DAY')", "").replace("/${DAY}-${HOUR}", "/gate"), ""));
    rig.play("coordinator; coordinator; coordinator");
    let before = rig.files.questions_answered;
    rig.play("wait 600");
    // After 1, 3, 7, 15, 31 and 63 seconds, and then once a minute.
    assert_eq!(rig.files.questions_answered - before, 14);
    rig.play("touch /in/gate; wait 60");
    assert_eq!(rig.jobs().len(), 6);
}

#[test]
fn a_finished_slot_wakes_those_that_wait_for_its_output_at_once() {
    let mut rig = rig(coordinator(ONE_SLOT, "", &events("", ""), "producer"));
    rig.play("coordinator");
    let consumer = events("in=current(0)", "").replacen(
        "/in/${DAY}-${HOUR}</uri-template><done-flag/>",
        "file:///made//${DAY}-${HOUR}</uri-template>",
        1,
    );
    rig.files.contents.insert("/c/coordinator.xml".into(), coordinator(ONE_SLOT, "", &consumer, "consumer"));
    rig.play("coordinator; wait 500; touch /made/01-00/_SUCCESS; touch /made//01-00/_SUCCESS; ok a");
    assert_eq!(passed(&rig), ["producer", "consumer"]);
}

#[test]
fn latest_and_future_count_the_instances_that_exist() {
    assert_eq!(chosen("x=latest(-1)..latest(0)", "", "x/31-20 x/31-05 x/30-00", ""), "/x/31-20,/x/31-05");
    assert_eq!(chosen("x=future(1,3)", "", "x/01-01 x/01-04", ""), "");
    assert_eq!(chosen("x=future(1,3)", "", "x/01-01 x/01-04", "touch /x/01-03; wait 1"), "/x/01-03");
}

#[test]
fn latest_searches_far_back_a_batch_at_a_time() {
    let mut rig = rig(coordinator(
        ONE_SLOT,
        "",
        &events("x=latest(0)", "").replace("/${DAY}", "/${MONTH}-${DAY}"),
        "${coord:dataIn('x')}",
    ));
    rig.play("touch /x/09-01-00; coordinator");
    assert_eq!(passed(&rig), ["/x/09-01-00"]);
}

#[test]
fn a_path_that_gives_no_answer_is_not_passed_over() {
    let mut rig = rig(coordinator(ONE_SLOT, "", &events("x=latest(0)", ""), "${coord:dataIn('x')}"));
    expect![[r#"
        01:40 why: slot 1 cannot reach /x/31-23: no answer, until 2024-01-01T02:01Z
    "#]]
    .assert_eq(&rig.ask("touch /x/31-22; touch /x/31-23; hang /x/31-23; coordinator; wait 100; why; unhang; wait 60"));
    assert_eq!(passed(&rig), ["/x/31-23"]);
    let either = "<or name='x'><data-in dataset='a'/><data-in dataset='b'/></or>";
    let mut rig = super::rig(coordinator(ONE_SLOT, "", &events("a=current(0) b=current(0)", either), ""));
    rig.play("touch /b/01-00; hang /a; coordinator; wait 100");
    assert_eq!(rig.launched, []);
}

#[test]
fn input_logic_picks_among_inputs() {
    let (a, b) = ("<data-in dataset='a'/>", "<data-in dataset='b'/>");
    for (logic, present, script, wanted) in [
        (format!("<or name='x'>{a}{b}</or>"), "a/01-00 b/01-00 b/31-23", "", "/b/01-00,/b/31-23"),
        (format!("<and name='x'>{a}{b}</and>"), "a/01-00 a/31-23 b/01-00", "", ""),
        (format!("<and name='x' min='1'>{a}{b}</and>"), "a/31-23 b/01-00", "", "/b/01-00,/a/31-23"),
        (format!("<combine name='x'>{a}{b}</combine>"), "a/31-23 b/31-23 b/01-00", "", "/b/01-00,/a/31-23"),
        (format!("<or name='x'><data-in dataset='a' wait='10'/>{b}</or>"), "b/01-00 b/31-23", "wait 599", ""),
        (
            format!("<or name='x'><data-in dataset='a' wait='10'/>{b}</or>"),
            "b/01-00 b/31-23",
            "wait 600",
            "/b/01-00,/b/31-23",
        ),
        (
            "<data-in name='x' dataset='a' min='1' wait='9'/>".into(),
            "a/31-23",
            "touch /a/01-00; wait 1",
            "/a/31-23,/a/01-00",
        ),
    ] {
        let inputs = "a=current(-1)..current(0) b=current(-1)..current(0)";
        assert_eq!(chosen(inputs, &logic, present, script), wanted, "{logic} {script}");
    }
}

#[test]
fn the_lag_of_a_slot_is_told_once_and_only_if_it_fell_due_after_the_submission() {
    let calendar = "frequency='60' start='2023-12-31T23:00Z' end='2024-01-01T02:00Z' timezone='UTC'";
    let mut rig = rig(coordinator(calendar, "", &events("in=current(0)", ""), ""));
    rig.play("coordinator; wait 3500");
    rig.now = rig.now + std::time::Duration::from_secs(130);
    rig.play("wait 600");
    assert_eq!(rig.lags.iter().map(|lag| lag.as_secs()).collect::<Vec<_>>(), [0, 30]);
}
