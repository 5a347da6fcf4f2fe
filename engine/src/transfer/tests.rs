//! A coordinator that Oozie has run since 21:00 comes, and goes back. It is midnight.

use expect_test::expect;
use howdah_proto::api::administer_request::Operation;
use howdah_proto::api::{AdministerRequest, OozieJob, OozieSlot, Transfer, transfer::Step};
use howdah_proto::model::{JobStatus, Property, SlotStatus};

use crate::coordinator::tests::{coordinator, events, passed, rig};
use crate::testing::{EPOCH, Rig};
use crate::{Reply, Request};

const ID: &str = "0000007-231231000000000-oozie-oozi-C";
const CALENDAR: &str = "frequency='60' start='2023-12-31T21:00Z' end='2024-01-02T00:00Z' timezone='UTC'";

fn hour(number: u64) -> i64 {
    EPOCH.plus_minutes(60 * (number as i64 - 4)).millis()
}

fn job(statuses: &[SlotStatus]) -> OozieJob {
    let slot = |(number, status): (u64, &SlotStatus)| OozieSlot {
        number,
        status: (*status).into(),
        nominal_time: hour(number),
        created_time: hour(number),
        ..Default::default()
    };
    OozieJob {
        id: ID.into(),
        name: "test".into(),
        user: "alice".into(),
        status: JobStatus::Running.into(),
        created_time: hour(1),
        definition: coordinator(CALENDAR, "", &events("in=current(0)", ""), "${coord:nominalTime()}"),
        properties: vec![Property::new("oozie.coord.application.path", "/gone")],
        end_time: hour(28),
        concurrency: 2,
        timeout_minutes: 600,
        next_time: Some(hour(statuses.len() as u64 + 1)),
        slots: (1..).zip(statuses).map(slot).collect(),
        ..Default::default()
    }
}

fn ready() -> Rig {
    let mut rig = rig(String::new());
    rig.play("rise; touch /in/31-21; touch /in/31-22; touch /in/31-23; touch /in/01-00");
    rig
}

/// The differences or the refusal.
fn take(rig: &mut Rig, step: Step) -> String {
    let operation = Some(Operation::Transfer(Transfer { step: Some(step) }));
    match rig.request(Request::Administer(AdministerRequest { user: "olga".into(), operation, ..Default::default() })) {
        Some(Ok(Reply::Administer(reply))) => reply.differences.join("\n"),
        Some(Err(rejection)) => rejection.to_string(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn nothing_runs_before_the_take_over_and_each_open_slot_once_after_it() {
    let (mut rig, given) = (ready(), job(&[SlotStatus::Succeeded, SlotStatus::Failed, SlotStatus::Waiting]));
    for _ in 0..2 {
        assert_eq!(take(&mut rig, Step::Reserve(given.clone())), "");
    }
    expect![[r#"
        01:00 The coordinator test (C1) is PREP: it is still Oozie's, until `howdah import --cutover` has finished
        01:00 refused: E0307 C1 is still Oozie's, until `howdah import --cutover` has finished; `howdah import` moves it, with --cutover or --rollback
    "#]].assert_eq(&rig.ask("wait 60; failover; connect; explain; kill"));
    assert!(rig.launched.is_empty());
    for _ in 0..2 {
        assert_eq!(take(&mut rig, Step::TakeOver(given.clone())), "");
    }
    expect![[r#"
        01:00 RUNNING: SUCCEEDED FAILED SUCCEEDED SUCCEEDED
        01:00 RUNNING: SUCCEEDED SUCCEEDED SUCCEEDED SUCCEEDED
    "#]]
    .assert_eq(&rig.ask("ok a; ok a; slots; again 2; ok a; slots"));
    assert_eq!(passed(&rig), ["2023-12-31T23:00Z", "2024-01-01T00:00Z", "2023-12-31T22:00Z"]);
    assert_eq!(rig.jobs()[0].id, ID);
}

#[test]
fn a_suspended_job_stays_so() {
    let (mut rig, given) = (ready(), OozieJob { status: JobStatus::Suspended.into(), ..job(&[SlotStatus::Ready]) });
    assert_eq!([Step::Reserve(given.clone()), Step::TakeOver(given)].map(|step| take(&mut rig, step)), ["", ""]);
    expect![[r#"
        01:00 SUSPENDED: WAITING
        01:00 The coordinator test (C1) is SUSPENDED: suspended in Oozie; waits to be resumed
        01:00 $ howdah job -resume C1
        01:00 RUNNING: RUNNING RUNNING READY READY
    "#]]
    .assert_eq(&rig.ask("wait 60; slots; explain; resume; slots"));
}

#[test]
fn a_job_is_handed_back_only_once_it_runs_nothing_and_can_come_again() {
    let (mut rig, given) = (ready(), job(&[SlotStatus::Succeeded, SlotStatus::Waiting]));
    assert_eq!([Step::Reserve(given.clone()), Step::TakeOver(given)].map(|step| take(&mut rig, step)), ["", ""]);
    let early =
        [Step::HandBack(ID.into()), Step::Stop(ID.into()), Step::HandBack(ID.into())].map(|step| take(&mut rig, step));
    expect![[r#"
        [
            "E0307 0000007-231231000000000-oozie-oozi-C has not been stopped; `howdah import` moves it, with --cutover or --rollback",
            "",
            "E0307 slot 2 of 0000007-231231000000000-oozie-oozi-C is still running; `howdah import` moves it, with --cutover or --rollback",
        ]
    "#]].assert_debug_eq(&early);
    rig.play("ok a; ok a; wait 7200");
    assert_eq!((take(&mut rig, Step::HandBack(ID.into())).as_str(), rig.launched.len()), ("", 2));
    expect![[r#"
        240:00 IGNORED: SUCCEEDED SUCCEEDED SUCCEEDED
        240:00 The coordinator test (C1) is IGNORED: it was handed back to Oozie
        240:00 refused: E0307 C1 was handed back to Oozie; `howdah import` moves it, with --cutover or --rollback
    "#]]
    .assert_eq(&rig.ask("wait 7200; slots; explain; resume"));

    let back = job(&[SlotStatus::Succeeded, SlotStatus::Ignored, SlotStatus::Ignored, SlotStatus::Waiting]);
    assert_eq!([Step::Reserve(back.clone()), Step::TakeOver(back)].map(|step| take(&mut rig, step)), ["", ""]);
    expect![[r#"
        240:00 RUNNING: SUCCEEDED SUCCEEDED SUCCEEDED RUNNING WAITING WAITING WAITING WAITING
    "#]]
    .assert_eq(&rig.ask("slots"));
    assert_eq!(passed(&rig)[2..], ["2024-01-01T00:00Z"]);
}

#[test]
fn a_slot_that_would_differ_is_named_and_one_at_another_time_stops_the_import() {
    let (mut rig, mut given) = (ready(), job(&[SlotStatus::Succeeded, SlotStatus::Waiting, SlotStatus::Waiting]));
    let app = Property::new("oozie.wf.application.path", "/app");
    given.slots[0].properties = vec![app, Property::new("data", "[2023-12-31T21:00Z]")];
    given.slots[1].missing = vec!["/in/31-22".into()];
    assert_eq!(take(&mut rig, Step::Compare(given.clone())), "");
    given.slots[0].properties[1].value = "other".into();
    given.slots[1].missing = vec!["/in/31-21".into()];
    given.slots[2].nominal_time += 60_000;
    expect![[r#"
        0000007-231231000000000-oozie-oozi-C@3 falls at 2023-12-31T23:01Z in Oozie, and at 2023-12-31T23:00Z in Howdah
        0000007-231231000000000-oozie-oozi-C@2 waits for /in/31-21 in Oozie, and would not in Howdah
        0000007-231231000000000-oozie-oozi-C@1 has data=other in Oozie, and [2023-12-31T21:00Z] in Howdah"#]]
    .assert_eq(&take(&mut rig, Step::Compare(given.clone())));
    expect!["E1003 0000007-231231000000000-oozie-oozi-C@3 falls at 2023-12-31T23:01Z in Oozie, and at 2023-12-31T23:00Z in Howdah; going on would miss or repeat a slot; submit the job to Howdah anew"].assert_eq(&take(&mut rig, Step::Reserve(given)));
    assert!(rig.jobs().is_empty());
}

#[test]
fn a_step_out_of_turn_is_refused() {
    let (mut rig, running) = (ready(), job(&[SlotStatus::Running]));
    let steps = [
        Step::TakeOver(running.clone()),
        Step::Reserve(OozieJob { id: "x\n-C".into(), ..running.clone() }),
        Step::Reserve(running.clone()),
        Step::TakeOver(running),
    ];
    expect![[r#"
        [
            "E0604 Job does not exist [0000007-231231000000000-oozie-oozi-C]; check the job's id; finished jobs are purged in time",
            "E0303 \"x\\n-C\" is not the id of a coordinator or bundle",
            "",
            "E0307 slot 1 is still RUNNING in Oozie; `howdah import` moves it, with --cutover or --rollback",
        ]
    "#]].assert_debug_eq(&steps.map(|step| take(&mut rig, step)));
    assert!(rig.launched.is_empty());
}
