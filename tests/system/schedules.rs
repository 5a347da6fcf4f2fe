//! Coordinators and SLAs on servers that are stopped and killed.

use howdah_client::{Client, Mode, Property};
use howdah_common::time::Timestamp;
use mail_parser::MessageParser;

use crate::harness::definitions::{configuration, shell};
use crate::harness::schedule::{spelled, this_minute};
use crate::harness::{Api, Cluster, Dev, Mailbox, Scratch, wait_until};

const MISSED_SLOTS: i64 = 3;

/// Runs `app/` each minute, with the slot's time as the property `time`. With a throttle of 1, one coming slot exists.
fn write_coordinator(scratch: &Scratch, (start, end): (Timestamp, Timestamp), sla: &str) {
    let (start, end, time) = (spelled(start), spelled(end), configuration(&[("time", "${coord:nominalTime()}")]));
    let xml = format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='c' frequency='1' start='{start}' end='{end}' timezone='UTC'>
         <controls><throttle>1</throttle></controls>
         <action><workflow><app-path>{}</app-path>{time}</workflow>{sla}</action></coordinator-app>",
        scratch.uri("app")
    );
    scratch.write("app/coordinator.xml", xml);
}

fn submit(scratch: &Scratch, api: &Api) -> String {
    let path = Property::new("oozie.coord.application.path", scratch.uri("app"));
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let client = Client::connect([&api.address]).unwrap().with_user("alice");
        client.submit(vec![path], Mode::Start).await.unwrap().job_id
    })
}

#[track_caller]
fn wait_for_event(scratch: &Scratch, api: &Api, id: &str, words: &str) {
    let log = scratch.howdah(&["logs", id, "-f", "-oozie", &api.url()]);
    wait_until(words, || log.stdout().contains(words));
}

#[test]
fn a_slots_log_is_the_output_of_its_workflow() {
    let scratch = Scratch::new();
    scratch.workflow(&[&shell("<exec>echo</exec><argument>${time}</argument>")]);
    let start = this_minute().plus_minutes(-10);
    write_coordinator(&scratch, (start, start.plus_minutes(3)), "");
    let dev = Dev::start(&scratch);
    let id = submit(&scratch, &dev.api);
    wait_for_event(&scratch, &dev.api, &id, "slot 2 (");
    let mut log = scratch.howdah(&["logs", &format!("{id}@2"), "-f", "-oozie", &dev.api.url()]);
    assert_eq!((log.exit_code(), log.stdout()), (Some(0), spelled(start.plus_minutes(1)) + "\n"));
}

/// It takes two to three minutes, since no calendar is finer than a minute and the clock is the real one.
#[test]
fn each_slot_that_fell_due_while_the_master_was_down_runs_once() {
    let scratch = Scratch::new();
    scratch.script("app/run.sh", "echo $1 >>\"$T/ran\"");
    scratch.workflow(&[&shell("<exec>run.sh</exec><argument>${time}</argument><file>run.sh</file>")]);
    let start = this_minute();
    write_coordinator(&scratch, (start, start.plus_minutes(60)), "");
    let mut dev = Dev::start(&scratch);
    let id = submit(&scratch, &dev.api);
    wait_for_event(&scratch, &dev.api, &id, &format!("slot 1 ({}) is SUCCEEDED", spelled(start)));

    dev.process.kill();
    let stopped = this_minute();
    for minutes in 1..=MISSED_SLOTS {
        wait_until("the next slot's time", || this_minute() >= stopped.plus_minutes(minutes));
    }
    let last = spelled(stopped.plus_minutes(MISSED_SLOTS));
    assert!(!scratch.read("ran").contains(&last));
    dev.restart();
    wait_for_event(&scratch, &dev.api, &id, &format!("({last}) is SUCCEEDED"));

    let ran = scratch.read("ran");
    let wanted: Vec<_> = (0..).map(|minutes| spelled(start.plus_minutes(minutes))).take(ran.lines().count()).collect();
    assert_eq!(Vec::from_iter(ran.lines()), wanted);
    assert!(wanted.contains(&last));
}

#[test]
fn an_sla_alert_arrives_once_whether_it_was_sent_or_queued_when_the_leader_was_killed() {
    let (scratch, mailbox) = (Scratch::with_script("await go"), Mailbox::open(None));
    let port = mailbox.address.port().to_string();
    scratch
        .write("site.xml", configuration(&[("oozie.email.smtp.host", "127.0.0.1"), ("oozie.email.smtp.port", &port)]));
    let sla = "<info xmlns='uri:oozie:sla:0.2'><nominal-time>${coord:nominalTime()}</nominal-time>
               <should-end>1</should-end><alert-events>end_miss</alert-events>
               <alert-contact>ops@example.org</alert-contact></info>";
    let late = this_minute().plus_minutes(-10);
    write_coordinator(&scratch, (late, late.plus_minutes(1)), sla);
    let mut cluster = Cluster::start(&scratch);
    let masters = cluster.apis.iter().map(|api| api.address.as_str()).collect::<Vec<_>>().join(",");
    let mailing_worker =
        || scratch.howdah(&["worker", "--masters", &masters, "--data", "worker", "--oozie-site", "site.xml"]);
    cluster.worker.kill();
    cluster.worker = mailing_worker();
    wait_until("the worker to connect", || cluster.worker.stderr().contains("the worker is connected"));

    let leader = cluster.leader();
    let survivor = &cluster.apis[(leader + 1) % 3];
    let sent = submit(&scratch, survivor);
    wait_for_event(&scratch, survivor, &sent, "an SLA alert was mailed");
    cluster.worker.kill();
    let queued = submit(&scratch, survivor);
    wait_for_event(&scratch, survivor, &queued, "END_MISS");
    cluster.masters[leader].kill();
    survivor.wait_until_ready();
    cluster.worker = mailing_worker();
    wait_for_event(&scratch, survivor, &queued, "an SLA alert was mailed");
    scratch.write("go", "");
    [&sent, &queued].into_iter().for_each(|id| survivor.ended(id).assert_succeeded());

    let subject = |bytes: &[u8]| MessageParser::default().parse(bytes).unwrap().subject().unwrap().to_owned();
    let subjects: Vec<_> = mailbox.take().iter().map(|mail| subject(&mail.bytes)).collect();
    assert_eq!(subjects, [sent, queued].map(|id| format!("OOZIE - SLA END_MISS (AppName=c, JobID={id}@1)")));
}
