//! Coordinators and bundles, from submission to their purge. The clock starts at 2024-01-01T00:00Z.

mod alerts;
mod backfill;
mod bundles;
mod calendar;
mod inputs;
mod operations;
mod retention;

use expect_test::Expect;

pub use self::bundles::with_bundle;
use crate::testing::Rig;
use crate::workflow::tests::definition;

/// Three hourly slots, all due.
pub const PAST: &str = "frequency='60' start='2023-12-31T21:00Z' end='2024-01-01T00:00Z' timezone='UTC'";

/// `controls` is such as `concurrency=2 throttle=1`. The workflow gets `${data}`, evaluated from `passed`.
pub fn coordinator(calendar: &str, controls: &str, events: &str, passed: &str) -> String {
    let control = |pair: &str| pair.split_once('=').map(|(name, value)| format!("<{name}>{value}</{name}>"));
    format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='test' {calendar}><controls>{}</controls>{events}\
         <action><workflow><app-path>/app</app-path><configuration><property><name>data</name><value>[{passed}]</value>\
         </property></configuration></workflow></action></coordinator-app>",
        controls.split(' ').filter_map(control).collect::<String>()
    )
}

/// Each input is `NAME=FUNCTION` or `NAME=FROM..TO`, over hourly files at `/NAME/DAY-HOUR`. There is an output `out`.
pub fn events(inputs: &str, logic: &str) -> String {
    let inputs: Vec<_> = inputs.split(' ').filter_map(|input| input.split_once('=')).collect();
    let dataset = |name: &str| {
        format!(
            "<dataset name='{name}' frequency='60' initial-instance='2023-01-01T00:00Z' timezone='UTC'>\
             <uri-template>/{name}/${{DAY}}-${{HOUR}}</uri-template><done-flag/></dataset>"
        )
    };
    let data_in = |(name, instances): &(&str, &str)| {
        let instances = match instances.split_once("..") {
            Some((from, to)) => format!(
                "<start-instance>${{coord:{from}}}</start-instance><end-instance>${{coord:{to}}}</end-instance>"
            ),
            None => format!("<instance>${{coord:{instances}}}</instance>"),
        };
        format!("<data-in name='{name}' dataset='{name}'>{instances}</data-in>")
    };
    let section = |name: &str, body: String| if body.is_empty() { body } else { format!("<{name}>{body}</{name}>") };
    let datasets = inputs.iter().map(|(name, _)| dataset(name)).chain([dataset("made")]).collect();
    let output = "<data-out name='out' dataset='made'><instance>${coord:current(0)}</instance></data-out>";
    section("datasets", datasets)
        + &section("input-events", inputs.iter().map(data_in).collect())
        + &section("input-logic", logic.to_owned())
        + &section("output-events", output.to_owned())
}

/// Its workflow has one action, `a`.
pub fn rig_at(site: &[(&str, &str)], coordinator: String) -> Rig {
    let mut rig = Rig::new(site);
    rig.files.contents.insert("/app/workflow.xml".into(), definition("shell a end fail | ${data}"));
    rig.files.contents.insert("/c/coordinator.xml".into(), coordinator);
    rig
}

pub fn rig(coordinator: String) -> Rig {
    rig_at(&[], coordinator)
}

/// `/c` writes `/made`, and the coordinator at `/reader` waits for two hours of that.
pub fn with_reader(calendar: &str) -> Rig {
    let events = |inputs, logic| events(inputs, logic).replace("${DAY}", "${YEAR}${MONTH}${DAY}");
    let mut rig = rig(coordinator(calendar, "", &events("", ""), "${coord:nominalTime()}"));
    let events = events("input=current(-1)..current(0)", "").replace("/made/", "/sums/").replace("/input/", "/made/");
    let reader = coordinator(&calendar.replace("T21", "T22"), "", &events, "sum ${coord:nominalTime()}");
    rig.files.contents.insert("/reader/coordinator.xml".into(), reader.replace("name='test'", "name='reader'"));
    rig
}

pub const READER: &str = "submit oozie.coord.application.path=/reader";

/// What each launch was passed.
pub fn passed(rig: &Rig) -> Vec<&str> {
    rig.launched.iter().filter_map(|attempt| Some(attempt.action_xml.split_once('[')?.1.split_once(']')?.0)).collect()
}

fn check(coordinator: String, script: &str, answers: Expect) {
    answers.assert_eq(&rig(coordinator).ask(script));
}
