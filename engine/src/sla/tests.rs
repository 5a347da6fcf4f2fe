use expect_test::expect;
use howdah_proto::api::{ListSlaEventsRequest, ListSlasRequest};

use crate::coordinator::tests::{PAST, coordinator, rig};
use crate::testing::Rig;

fn block(version: &str, fields: &str) -> String {
    let field = |pair: &str| pair.split_once('=').map(|(name, value)| format!("<{name}>{value}</{name}>"));
    format!("<info xmlns='uri:oozie:sla:{version}'>{}</info>", fields.split(' ').filter_map(field).collect::<String>())
}

const LIMITS: &str =
    "should-start=1 should-end=10 max-duration=5 alert-events=end_miss,duration_miss alert-contact=a&amp;b@example.org";

fn workflow_with(block: &str) -> Rig {
    let mut rig = rig(String::new());
    let xml = rig.files.contents.get_mut("/app/workflow.xml").unwrap();
    *xml = xml.replace("</workflow-app>", &format!("{block}</workflow-app>"));
    rig
}

fn from_now() -> Rig {
    workflow_with(&block("0.2", &format!("nominal-time=2024-01-01T00:00Z {LIMITS}")))
}

fn standing(rig: &Rig, filter: &str) -> String {
    let slas = rig.reading().slas(&ListSlasRequest { filter: filter.into(), ..Default::default() }).unwrap().slas;
    slas.iter()
        .map(|sla| format!("{} {} {}", sla.job_status, sla.sla_status, sla.events.join(",")))
        .collect::<Vec<_>>()
        .join("; ")
}

/// The event in the subject of each mail.
fn mailed(rig: &Rig) -> Vec<&str> {
    rig.launched
        .iter()
        .filter_map(|attempt| attempt.action_xml.split_once("OOZIE - SLA ")?.1.split(' ').next())
        .collect()
}

#[test]
fn each_limit_is_judged_when_it_is_certain() {
    let mut rig = from_now();
    let trace = rig.play("run data=x; wait 301; wait 299; ok a");
    expect![[r#"
        00:00 W1 the SLA of W1: START_MET
        05:00 W1 the SLA of W1: DURATION_MISS
        10:00 W1 the SLA of W1: END_MET"#]]
    .assert_eq(&trace.lines().filter(|line| line.contains("SLA")).collect::<Vec<_>>().join("\n"));
    assert_eq!(standing(&rig, "app_name=t%t"), "SUCCEEDED MET START_MET,DURATION_MISS,END_MET");
    assert_eq!(mailed(&rig), ["DURATION_MISS"]);
    assert!(rig.launched[1].action_xml.contains("<to>a&amp;b@example.org</to>"));
}

#[test]
fn a_job_that_fails_early_misses() {
    let mut rig = from_now();
    rig.play("run data=x; error a 1");
    assert_eq!(standing(&rig, "sla_status=MISS"), "KILLED MISS START_MET,DURATION_MET,END_MET");
    assert_eq!(mailed(&rig), ["DURATION_MISS", "END_MISS"]);
}

#[test]
fn an_alert_is_sent_once_whenever_the_leader_is_lost() {
    for script in [
        "outage 700",
        "cutoff; wait 700; failover; connect",
        "disconnect; wait 700; failover; connect",
        "wait 700; outage 1",
    ] {
        let mut rig = from_now();
        rig.play(&format!("submit data=x; {script}; wait 700"));
        assert_eq!(mailed(&rig), ["END_MISS"], "{script}");
    }
}

#[test]
fn an_operator_can_mute_an_sla_or_move_its_deadline() {
    let mut rig = from_now();
    rig.play("submit data=x; sla sla-should-end=${2*HOURS}; wait 7200");
    assert_eq!(standing(&rig, "user_name=alice"), "PREP NOT_STARTED START_MISS");
    rig.play("sla false; wait 1");
    assert_eq!(
        (standing(&rig, "event_status=END_MISS").as_str(), mailed(&rig).len()),
        ("PREP MISS START_MISS,END_MISS", 0)
    );
}

#[test]
fn slots_that_are_made_long_after_their_time_send_no_mail() {
    let info = block("0.2", &format!("nominal-time=${{coord:nominalTime()}} {LIMITS}"));
    let calendar = PAST.replace("frequency='60' start='2023-12-31", "frequency='1440' start='2023-12-29");
    let mut rig =
        rig(coordinator(&calendar, "concurrency=0", "", "").replace("</action>", &format!("{info}</action>")));
    rig.play("coordinator oozie.sla.disable.alerts=3");
    assert_eq!(standing(&rig, &format!("parent_id={}", rig.jobs()[0].id)).matches("READY MISS").count(), 3);
    assert!(mailed(&rig) == ["END_MISS"] && rig.launched[0].action_xml.contains("-C@2)"));
}

#[test]
fn the_first_version_only_lists_events() {
    let contacts = "notification-msg=m alert-contact=a dev-contact=d qa-contact=q se-contact=s";
    let mut rig = workflow_with(&block(
        "0.1",
        &format!("app-name=old nominal-time=2020-01-01T00:00Z should-start=1 should-end=2 {contacts}"),
    ));
    rig.play("run data=x; suspend; resume; ok a");
    let listed = |filter: &str| {
        let request = ListSlaEventsRequest { filter: filter.into(), ..Default::default() };
        rig.reading().sla_events(&request).unwrap().events
    };
    assert_eq!(listed("appname=old").len(), 1, "a workflow is named in its registration alone");
    let events = listed("");
    assert_eq!(events.iter().map(|event| &event.status).collect::<Vec<_>>(), ["CREATED", "STARTED", "SUCCEEDED"]);
    assert_eq!((standing(&rig, "app_name=old").as_str(), mailed(&rig).len()), ("", 0));
}
