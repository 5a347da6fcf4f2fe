use clap::Parser;
use expect_test::{Expect, expect};

use super::*;

const NOW: &str = "2025-03-28T12:00Z";
const DAILY: &str = "frequency='${coord:days(1)}' start='2025-01-01T05:00Z' end='2025-04-01T00:00Z'";
const HOURS: &str = "<datasets><dataset name='hours' frequency='60' initial-instance='2025-01-01T00:00Z' timezone='UTC'>\
                     <uri-template>/logs/${MONTH}${DAY}/${HOUR}</uri-template></dataset></datasets>";

#[derive(Parser)]
struct Line {
    #[command(flatten)]
    args: Args,
}

fn coordinator(calendar: &str, body: &str, values: &[(&str, &str)]) -> String {
    let row = |(name, value): &(&str, &str)| format!("<property><name>{name}</name><value>{value}</value></property>");
    let rows: String = values.iter().map(row).collect();
    let configuration = if rows.is_empty() { rows } else { format!("<configuration>{rows}</configuration>") };
    format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='c' {calendar} timezone='Europe/Paris'>\n{body}\n\
         <action><workflow><app-path>flow</app-path>{configuration}</workflow></action></coordinator-app>"
    )
}

/// What `howdah plan DIR FLAGS` prints at `NOW`.
fn check(files: &[(&str, &str)], flags: &str, wanted: Expect) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().canonicalize().unwrap().display().to_string();
    files.iter().for_each(|(name, text)| std::fs::write(scratch.path().join(name), text).unwrap());
    let args = Line::parse_from(["plan", &folder].into_iter().chain(flags.split_whitespace())).args;
    let plan = Plan::of(&args, &Settings::default(), ProcessingZone::default().read(NOW).unwrap()).unwrap();
    let findings: String = plan.findings.iter().map(|finding| format!("{finding}\n")).collect();
    wanted.assert_eq(&(text::plan(&plan) + &findings).replace(&folder, "DIR"));
}

#[test]
fn the_coming_slots_are_shown_with_their_data() {
    let body = format!(
        "{HOURS}<input-events><data-in name='day' dataset='hours'><start-instance>${{coord:current(-23)}}</start-instance>\
         <end-instance>${{coord:current(0)}}</end-instance></data-in>\
         <data-in name='newest' dataset='hours'><instance>${{coord:latest(0)}}</instance></data-in></input-events>\
         <output-events><data-out name='next' dataset='hours'><instance>${{coord:current(1)}}</instance></data-out></output-events>"
    );
    let values = [("all", "${coord:dataIn('day')}"), ("one", "${coord:dataIn('newest')}"), ("dbPassword", "hunter2")];
    check(
        &[("coordinator.xml", &coordinator(DAILY, &body, &values))],
        "--from 2025-03-30 -n 1",
        expect![[r#"
        Coordinator c: every 1 day by the clock of Europe/Paris
          90 slots from 2025-01-01T05:00Z until before 2025-04-01T00:00Z
          Runs file://DIR/flow, 1 at a time, FIFO
          A slot waits up to 2 hours for its inputs

        Slot 89  2025-03-30T04:00Z  Sun 2025-03-30 06:00 CEST  ** clocks went forward 1 hour since the slot before
          input     day         /logs/0330/04/_SUCCESS
                                /logs/0330/03/_SUCCESS
                                ... 20 more, which --json lists
                                /logs/0329/06/_SUCCESS
                                /logs/0329/05/_SUCCESS
          input     newest      ${coord:latest(0)} (unresolved until the slot is due)
          output    next        /logs/0330/05
          property  all         /logs/0330/04,
                                /logs/0330/03,
                                ... 20 more, which --json lists
                                /logs/0329/06,
                                /logs/0329/05
          property  one         ${coord:dataIn('newest')} (unresolved until the slot is due)
          property  dbPassword  **MASKED**

        1 more slot of c; see --count and --from
    "#]],
    );
}

#[test]
fn a_job_that_has_ended_shows_its_first_slots() {
    let calendar = "frequency='0 6 * * MON' start='2024-10-20T00:00Z' end='2024-11-01T00:00Z'";
    check(
        &[("coordinator.xml", &coordinator(calendar, "", &[]))],
        "",
        expect![[r#"
        Coordinator c: cron "0 6 * * MON" in UTC, not in Europe/Paris (set howdah.cron.timezone=job for that)
          2 slots from 2024-10-20T00:00Z until before 2024-11-01T00:00Z
          Runs file://DIR/flow, 1 at a time, FIFO
          It has ended: no slot falls at or after 2025-03-28T12:00Z. These are its first slots

        Slot 1  2024-10-21T06:00Z  Mon 2024-10-21 08:00 CEST

        Slot 2  2024-10-28T06:00Z  Mon 2024-10-28 07:00 CET  ** clocks went back 1 hour since the slot before
    "#]],
    );
}

#[test]
fn a_bundle_shows_each_coordinator_or_why_it_is_refused() {
    let member = |name| format!("<coordinator name='{name}'><app-path>{name}.xml</app-path></coordinator>");
    let bundle = format!(
        "<bundle-app xmlns='uri:oozie:bundle:0.2' name='b'>{}</bundle-app>",
        ["good", "bad", "gone"].map(member).concat()
    );
    let (good, bad) = (coordinator(DAILY, "", &[]), coordinator(&DAILY.replace("04-01", "04-31"), "", &[]));
    check(
        &[("bundle.xml", &bundle), ("good.xml", &good), ("bad.xml", &bad)],
        "-n 1",
        expect![[r#"
        Bundle b

        Coordinator good: every 1 day by the clock of Europe/Paris
          90 slots from 2025-01-01T05:00Z until before 2025-04-01T00:00Z
          Runs file://DIR/flow, 1 at a time, FIFO

        Slot 88  2025-03-29T05:00Z  Sat 2025-03-29 06:00 CET

        2 more slots of good; see --count and --from
        DIR/bad.xml:1:1: E1003 the coordinator bad: end: "2025-04-31T00:00Z" is not a time such as 2024-01-31T12:00Z; correct the attribute that the message names
        DIR/gone.xml: E0307 the coordinator gone: cannot be read: No such file or directory (os error 2); check the path and its permissions
    "#]],
    );
}

#[test]
fn a_local_copy_stands_in_for_a_file_on_a_cluster() {
    let properties = "oozie.coord.application.path=hdfs://nn/apps/daily";
    let body = "<datasets><include>hdfs://nn/shared/sets.xml</include></datasets>";
    check(
        &[("job.properties", properties), ("coordinator.xml", &coordinator(DAILY, body, &[]))],
        "",
        expect![[r#"
        DIR/coordinator.xml: warning: W0002 is read in place of hdfs://nn/apps/daily/coordinator.xml; check that the two are the same
        hdfs://nn/shared/sets.xml: E1002 a plan reads only local files; put a copy in DIR, or name a local file with -D
    "#]],
    );
}

#[test]
fn a_slot_that_cannot_be_made_ends_the_plan() {
    let body = format!(
        "{HOURS}<input-events><data-in name='in' dataset='hours'><start-instance>${{coord:current(1)}}</start-instance>\
         <end-instance>${{coord:current(0)}}</end-instance></data-in></input-events>"
    );
    check(
        &[("coordinator.xml", &coordinator(DAILY, &body, &[]))],
        "",
        expect![[r#"
        Coordinator c: every 1 day by the clock of Europe/Paris
          90 slots from 2025-01-01T05:00Z until before 2025-04-01T00:00Z
          Runs file://DIR/flow, 1 at a time, FIFO
          A slot waits up to 2 hours for its inputs
        DIR/coordinator.xml: E1010 slot 88 (2025-03-29T05:00Z): data-in in: start-instance comes after end-instance; correct the event's instances, and submit the coordinator again
    "#]],
    );
    check(
        &[("workflow.xml", "")],
        "",
        expect![[r#"
        E0302 this job is no coordinator or bundle, so it has no slots; name a coordinator.xml, or properties that set oozie.coord.application.path
    "#]],
    );
}

#[test]
fn a_copy_of_a_secret_is_masked_in_properties_paths_and_findings() {
    let datasets = HOURS.replace("/logs", "/${key}");
    let inputs = "<input-events><data-in name='in' dataset='hours'><instance>${coord:current(0)}</instance></data-in></input-events>";
    let definition = coordinator(DAILY, &format!("{datasets}{inputs}"), &[("login", "ann ${key}")]);
    let secret = "-n 1 -D db.password=s3cret-word -D key=${db.password}";
    check(
        &[("coordinator.xml", &definition)],
        secret,
        expect![[r#"
        Coordinator c: every 1 day by the clock of Europe/Paris
          90 slots from 2025-01-01T05:00Z until before 2025-04-01T00:00Z
          Runs file://DIR/flow, 1 at a time, FIFO
          A slot waits up to 2 hours for its inputs

        Slot 88  2025-03-29T05:00Z  Sat 2025-03-29 06:00 CET
          input     in     /**MASKED**/0329/05/_SUCCESS
          property  login  **MASKED**

        2 more slots of c; see --count and --from
    "#]],
    );
    let refused = coordinator(DAILY, "<controls><timeout>${key}</timeout></controls>", &[]);
    check(
        &[("coordinator.xml", &refused)],
        secret,
        expect![[r#"
        DIR/coordinator.xml:2:11: E1003 timeout cannot be "**MASKED**": it is not a whole number; correct the attribute that the message names
    "#]],
    );
}
