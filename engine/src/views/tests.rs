//! The views that only the console shows. The clock starts at 2024-01-01T00:00Z.

use expect_test::expect;
use howdah_common::time::Timestamp;
use howdah_proto::api::ListJobsRequest;
use howdah_proto::model::{JobKind, SlotStatus};

use super::{Reading, SlotOrder, Until, Verdict, Viewer};
use crate::coordinator::tests::{PAST, coordinator, events, rig};
use crate::testing::Rig;
use crate::workflow::tests::definition;

fn id(rig: &Rig, sequence: usize) -> String {
    rig.jobs().into_iter().find(|job| job.sequence == sequence as u64).unwrap().id
}

fn named(rig: &Rig, text: String) -> String {
    rig.jobs()
        .iter()
        .fold(text, |text, job| text.replace(&job.id, &format!("{}{}", &job.id[job.id.len() - 1..], job.sequence)))
}

fn attention(rig: &Rig, reading: Reading) -> String {
    let found = reading.attention().unwrap();
    let sections =
        [("failed", found.failed), ("late", found.late), ("waiting", found.waiting), ("running", found.running)];
    let lines = sections.into_iter().flat_map(|(name, section)| {
        section.shown.into_iter().map(move |it| {
            let verdict = it.deadline.map(|(verdict, _)| format!(" {verdict:?}")).unwrap_or_default();
            let others = if it.others > 0 { format!(" +{}", it.others) } else { String::new() };
            format!("{name} {}{verdict}{others}: {}\n", it.id, it.reason)
        })
    });
    named(rig, lines.collect())
}

fn with_sla(rig: &mut Rig, fields: &str) {
    let xml = rig.files.contents.get_mut("/app/workflow.xml").unwrap();
    let block =
        format!("<info xmlns='uri:oozie:sla:0.2'><nominal-time>2024-01-01T00:00Z</nominal-time>{fields}</info>");
    *xml = xml.replace("</workflow-app>", &format!("{block}</workflow-app>"));
}

#[test]
fn a_failure_is_of_concern_until_it_is_rerun_ignored_or_old() {
    let mut rig = rig(coordinator(PAST, "", "", ""));
    rig.play("coordinator; error a 7; wait 1; error a 8");
    expect![[r#"
        failed C1@2: a: 8
        failed C1@1: a: 7
        running C1@3: a runs on the worker edge
    "#]]
    .assert_eq(&attention(&rig, rig.reading()));
    rig.play("kill 3; ignore 2");
    assert_eq!(attention(&rig, rig.reading()), "failed C1@1: a: 7\n", "what an operator killed did not fail");
    rig.play("again 1; error a 9; wait 259100");
    assert_eq!(attention(&rig, rig.reading()), "failed C1@1: a: 9\n");
    rig.play("wait 200");
    assert_eq!(attention(&rig, rig.reading()), "");
}

#[test]
fn one_job_cannot_hide_the_others_and_nobody_sees_those_of_another_user() {
    let mut rig = rig(String::new());
    rig.play(&"run data=x; error a 1; wait 1;".repeat(5));
    rig.play("run data=x; kill W6; submit data=x ~bob");
    expect![[r#"
        failed W5: a: 1
        failed W4: a: 1
        failed W3 +2: a: 1
        waiting W7: submitted, and waits to be started
    "#]]
    .assert_eq(&attention(&rig, rig.reading()));
    assert_eq!(rig.reading().attention().unwrap().failed.total, 5);
    let bob = Viewer { user: "bob".into(), groups: Vec::new() };
    assert_eq!(attention(&rig, rig.reading().seen_by(Some(&bob))), "waiting W7: submitted, and waits to be started\n");
}

#[test]
fn a_slot_without_an_sla_is_late_once_the_next_is_due() {
    let mut rig = rig(coordinator(PAST, "timeout=600", &events("in=current(0)", ""), ""));
    rig.play("coordinator");
    expect![[r#"
        late C1@1: waits for /in/31-21, until 2024-01-01T10:01Z
        late C1@2: waits for /in/31-22, until 2024-01-01T10:01Z
        waiting C1@3: waits for /in/31-23, until 2024-01-01T10:01Z
    "#]]
    .assert_eq(&attention(&rig, rig.reading()));
    rig.play("suspend");
    assert_eq!(attention(&rig, rig.reading()), "waiting C1: suspended by alice; waits to be resumed\n");
}

#[test]
fn an_sla_is_at_risk_then_overdue_and_then_missed() {
    let mut rig = rig(String::new());
    with_sla(&mut rig, "<should-end>10</should-end>");
    let mut after = |script| {
        rig.play(script);
        let board = rig.reading().sla_board("", 0, None, 0..9).unwrap();
        assert_eq!(board.counts.iter().sum::<usize>(), board.page.len());
        (board.page.iter().map(|row| row.0).collect::<Vec<_>>(), rig.reading().attention().unwrap().late.total)
    };
    assert_eq!(after("run data=x; ok a; run data=x; wait 479"), (vec![Verdict::OnTrack, Verdict::Met], 0));
    assert_eq!(after("wait 1"), (vec![Verdict::AtRisk, Verdict::Met], 1));
    assert_eq!(after("wait 121"), (vec![Verdict::Overdue, Verdict::Met], 1));
    assert_eq!(after("ok a"), (vec![Verdict::Missed, Verdict::Met], 0));
    let count = |text, since| rig.reading().sla_board(text, since, Some(Verdict::Met), 0..9).unwrap().page.len();
    assert_eq!([count("tes", 0), count("other", 0), count("", rig.now.millis())], [1, 0, 0]);
}

#[test]
fn a_cause_is_sought_in_sub_workflows_and_keeps_secrets() {
    let mut rig = rig(String::new());
    rig.files.contents.insert("/app/workflow.xml".into(), definition("sub s end fail /child"));
    rig.files.contents.insert("/child/workflow.xml".into(), definition("shell a b b; shell b end fail"));
    rig.play("run password=hunter2222; error a 1; error b bad-hunter2222; run; error a 1; kill W3");
    let cause = |sequence| rig.reading().cause(&id(&rig, sequence)).unwrap().unwrap();
    assert_eq!((cause(1).workflow_id, cause(1).sentence()), (id(&rig, 2), "b: bad-**MASKED**".to_owned()));
    assert!(cause(3).node.is_empty() && cause(3).message.contains("killed by alice"), "{:?}", cause(3));
    assert_eq!(rig.reading().ancestors(&id(&rig, 2)).unwrap()[0].id, id(&rig, 1));
    assert_eq!(rig.reading().children(&id(&rig, 1)).unwrap()[0].id, id(&rig, 2));
}

#[test]
fn a_grid_pages_by_number_time_and_status() {
    let calendar = "frequency='60' start='2023-12-27T21:00Z' end='2024-01-01T02:30Z' timezone='UTC'";
    let mut rig = rig(coordinator(calendar, "", "", ""));
    rig.play(&format!("coordinator; error a 1; {} error a 1", "ok a;".repeat(97)));
    let job = id(&rig, 1);
    let span = |until, only| {
        let grid = rig.reading().grid(&job, until, only).unwrap();
        let numbers: Vec<_> = grid.columns.iter().map(|column| column.slot.number).collect();
        (grid.earlier, numbers[0], numbers[numbers.len() - 1], grid.later)
    };
    assert_eq!(span(Until::Slot(100), None).0, Some(52));
    assert_eq!(span(Until::Slot(52), None), (Some(4), 5, 52, Some(100)));
    assert_eq!(span(Until::Time(rig.now.plus_minutes(-96 * 60).millis()), None), (None, 1, 4, Some(52)));
    assert_eq!(span(Until::Newest, Some(SlotStatus::Killed)), (None, 1, 99, None));
    let grid = rig.reading().grid(&job, Until::Slot(99), None).unwrap();
    assert_eq!(grid.columns[47].slot.reason, "a: 1");
    assert_eq!((grid.rows, grid.columns[47].cells["a"].status.name()), (vec!["a".to_owned()], "ERROR"));
    assert_eq!(
        grid.coming,
        [101, 102].map(|number| (number, rig.now.plus_minutes(60 * (number as i64 - 100)).millis()))
    );

    let list = rig.reading().list(&ListJobsRequest { kind: JobKind::Coordinator.into(), ..Default::default() });
    let runs = rig.reading().recent_runs(&list.unwrap().jobs).unwrap().remove(0);
    assert_eq!(runs[9..].iter().map(|run| run.status.name()).collect::<Vec<_>>(), ["SUCCEEDED", "KILLED", "RUNNING"]);
}

#[test]
fn a_preview_names_exactly_what_a_rerun_deletes() {
    let mut rig = rig(coordinator(PAST, "", &events("", ""), ""));
    rig.play("coordinator; ok a; error a 1; touch /made/31-21; touch /made/31-22; touch /made/31-23");
    let job = id(&rig, 1);
    let numbers = |order, only| rig.reading().preview(&job, "1-9", only, order).unwrap().numbers();
    assert_eq!([SlotOrder::Rerun, SlotOrder::Kill, SlotOrder::Ignore].map(|it| numbers(it, None)), ["1-2", "3", "2"]);
    assert_eq!(numbers(SlotOrder::Rerun, Some(SlotStatus::Killed)), "2");

    let xml = rig.files.contents.get_mut("/c/coordinator.xml").unwrap();
    *xml = xml.replace("/made/", "/moved/");
    rig.play("update");
    let preview = rig.reading().preview(&job, "1-3", None, SlotOrder::Rerun).unwrap();
    assert_eq!(preview.deleted, ["/made/31-21", "/made/31-22"]);
    assert_eq!(preview.deleted_on_refresh, ["/moved/31-21", "/moved/31-22"]);
    rig.play(&format!("again {}", preview.numbers()));
    assert_eq!(rig.files.contents.keys().filter(|path| path.starts_with("/made")).collect::<Vec<_>>(), ["/made/31-23"]);
}

/// Gives the producer of what the first slot of a consumer waits for.
fn producer(calendar: &str, template: &str, written: &str, read: &str) -> Option<(u64, String, Option<SlotStatus>)> {
    let dataset = |host: &str| {
        format!(
            "<datasets><dataset name='d' frequency='60' initial-instance='2023-01-01T00:00Z' timezone='UTC'>\
             <uri-template>{host}{template}</uri-template></dataset></datasets>"
        )
    };
    let event = |host, kind: &str, instance| {
        let data = format!(
            "<data-{kind} name='e' dataset='d'><instance>${{coord:current({instance})}}</instance></data-{kind}>"
        );
        format!("{}<{kind}put-events>{data}</{kind}put-events>", dataset(host))
    };
    let mut rig = rig(coordinator(&format!("{calendar} timezone='UTC'"), "", &event("file://", "out", written), ""));
    rig.play("coordinator");
    rig.files
        .contents
        .insert("/c/coordinator.xml".into(), coordinator(PAST, "", &event("/", "in", read).replace(">//", ">/"), ""));
    rig.play("coordinator");
    let consumer = rig.jobs().into_iter().rfind(|job| job.id.ends_with("-C")).unwrap().id;
    let uses = rig.reading().datasets([id(&rig, 1).as_str(), &consumer].into_iter()).unwrap();
    assert_eq!((uses.len(), &uses[0].writers[0].id, &uses[0].readers[0].id), (1, &id(&rig, 1), &consumer));
    let found = rig.reading().wants(&consumer, 1).unwrap().first.remove(0).producer?;
    Some((found.number, Timestamp::from_millis(found.nominal_time).to_string(), found.status))
}

#[test]
fn the_producer_of_a_missing_path_is_found_whatever_the_offsets_and_whether_or_not_it_was_made() {
    let (hourly, by_hour) = (
        "frequency='60' start='2023-12-31T20:00Z' end='2024-02-01T00:00Z'",
        "/raw/v2/${YEAR}/${MONTH}${DAY}/h=${HOUR}",
    );
    let at = |number, time: &str, status| Some((number, format!("{time}:00:00Z"), status));
    assert_eq!(producer(hourly, by_hour, "0", "-1"), at(1, "2023-12-31T20", Some(SlotStatus::Running)));
    assert_eq!(producer(hourly, by_hour, "-2", "0"), at(4, "2023-12-31T23", Some(SlotStatus::Ready)));
    assert_eq!(producer(hourly, by_hour, "0", "48"), at(50, "2024-01-02T21", None));
    assert_eq!(producer(hourly, by_hour, "0", "-2"), None, "before its start");
    assert_eq!(producer(hourly, by_hour, "0", "9000"), None, "after its end");
    let daily = "frequency='0 3 * * *' start='2023-12-01T00:00Z' end='2024-02-01T00:00Z'";
    assert_eq!(
        producer(daily, "/day/${YEAR}-${MONTH}-${DAY}", "-24", "72").map(|it| it.1).unwrap(),
        "2024-01-04T03:00:00Z"
    );
    assert_eq!(producer(daily, by_hour, "0", "0"), None, "it writes only one hour of the day");
}
