//! How one job, node or slot is shown, and the lists that belong to one.

use serde_json::Value;

use super::dates::Dates;
use super::layout::Field::{Date, FirstMissing, Raw, Text};
use super::layout::{Column, Label, Page, items, plain};

const WORKFLOW: &[Label] = &[
    ("Workflow Name", Text("appName")),
    ("App Path", Text("appPath")),
    ("Status", Text("status")),
    ("Run", Text("run")),
    ("User", Text("user")),
    ("Group", Text("group")),
    ("Created", Date("createdTime")),
    ("Started", Date("startTime")),
    ("Last Modified", Date("lastModTime")),
    ("Ended", Date("endTime")),
    ("CoordAction ID", Text("parentId")),
];
const NODES: &[Column] = &[
    ("ID", 78, Text("id")),
    ("Status", 10, Text("status")),
    ("Ext ID", 23, Text("externalId")),
    ("Ext Status", 11, Text("externalStatus")),
    ("Err Code", 10, Text("errorCode")),
];
const VERBOSE_NODES: &[Column] = &[
    ("ID", 0, Text("id")),
    ("Console URL", 0, Text("consoleUrl")),
    ("Error Code", 0, Text("errorCode")),
    ("Error Message", 0, Text("errorMessage")),
    ("External ID", 0, Text("externalId")),
    ("External Status", 0, Text("externalStatus")),
    ("Name", 0, Text("name")),
    ("Retries", 0, Text("retries")),
    ("Tracker URI", 0, Text("trackerUri")),
    ("Type", 0, Text("type")),
    ("Started", 0, Date("startTime")),
    ("Status", 0, Text("status")),
    ("Ended", 0, Date("endTime")),
];
const NODE: &[Label] = &[
    ("Console URL", Text("consoleUrl")),
    ("Error Code", Text("errorCode")),
    ("Error Message", Text("errorMessage")),
    ("External ID", Text("externalId")),
    ("External Status", Text("externalStatus")),
    ("Name", Text("name")),
    ("Retries", Text("userRetryCount")),
    ("Tracker URI", Text("trackerUri")),
    ("Type", Text("type")),
    ("Started", Date("startTime")),
    ("Status", Text("status")),
    ("Ended", Date("endTime")),
];
const VERBOSE_NODE: &[Label] = &[("External Stats", Raw("stats")), ("External ChildIDs", Raw("externalChildIDs"))];
const COORDINATOR: &[Label] = &[
    ("Job Name", Text("coordJobName")),
    ("App Path", Text("coordJobPath")),
    ("Status", Text("status")),
    ("Start Time", Date("startTime")),
    ("End Time", Date("endTime")),
    ("Pause Time", Date("pauseTime")),
    ("Concurrency", Text("concurrency")),
];
const SLOTS: &[Column] = &[
    ("ID", 43, Text("id")),
    ("Status", 10, Text("status")),
    ("Ext ID", 37, Text("externalId")),
    ("Err Code", 10, Text("errorCode")),
    ("Created", 21, Date("createdTime")),
    ("Nominal Time", 21, Date("nominalTime")),
];
const VERBOSE_SLOTS: &[Column] = &[
    ("ID", 0, Text("id")),
    ("Action Number", 0, Text("actionNumber")),
    ("Console URL", 0, Text("consoleUrl")),
    ("Error Code", 0, Text("errorCode")),
    ("Error Message", 0, Text("errorMessage")),
    ("External ID", 0, Text("externalId")),
    ("External Status", 0, Text("externalStatus")),
    ("Job ID", 0, Text("coordJobId")),
    ("Tracker URI", 0, Text("trackerUri")),
    ("Created", 0, Date("createdTime")),
    ("Nominal Time", 0, Date("nominalTime")),
    ("Status", 0, Text("status")),
    ("Last Modified", 0, Date("lastModifiedTime")),
    ("Missing Dependencies", 0, FirstMissing),
];
const SLOT: &[Label] = &[
    ("Action Number", Text("actionNumber")),
    ("Console URL", Text("consoleUrl")),
    ("Error Code", Text("errorCode")),
    ("Error Message", Text("errorMessage")),
    ("External ID", Text("externalId")),
    ("External Status", Text("externalStatus")),
    ("Job ID", Text("coordJobId")),
    ("Tracker URI", Text("trackerUri")),
    ("Created", Date("createdTime")),
    ("Nominal Time", Date("nominalTime")),
    ("Status", Text("status")),
    ("Last Modified", Date("lastModifiedTime")),
    ("First Missing Dependency ", FirstMissing),
];
const RUNS: &[Column] = &[
    ("Job ID", 41, Text("id")),
    ("Status", 10, Text("status")),
    ("Started", 24, Date("startTime")),
    ("Ended", 24, Date("endTime")),
];
const BUNDLE: &[Label] =
    &[("Job Name", Text("bundleJobName")), ("App Path", Text("bundleJobPath")), ("Status", Text("status"))];
const MEMBERS: &[Column] = &[
    ("Job ID", 41, Text("coordJobId")),
    ("Status", 15, Text("status")),
    ("Freq", 5, Text("frequency")),
    ("Unit", 13, Text("timeUnit")),
    ("Started", 24, Date("startTime")),
    ("Next Materialized", 24, Date("nextMaterializedTime")),
];
const CHANGED_SLOTS: &[Column] = &[("Action ID", 0, Text("id")), ("Nominal Time", 0, Date("nominalTime"))];
const IGNORED_SLOTS: &[Column] =
    &[("Action ID", 0, Text("id")), ("Nominal Time", 0, Date("nominalTime")), ("Status", 0, Text("status"))];
const RETRY: &[Label] = &[("Attempt", Raw("attempt")), ("Start Time", Raw("startTime")), ("End Time", Raw("endTime"))];

pub fn workflow(job: &Value, dates: Dates, verbose: bool) -> String {
    let mut page = titled("Job ID", &job["id"], dates);
    page.labels(14, WORKFLOW, job);
    match items(&job["actions"]) {
        [] => page.rule(),
        nodes => page.line("").line("Actions").rule().table(if verbose { VERBOSE_NODES } else { NODES }, nodes),
    };
    page.text + "\n"
}

pub fn node(node: &Value, dates: Dates, verbose: bool) -> String {
    let mut page = titled("ID", &node["id"], dates);
    page.labels(18, NODE, node).labels(18, if verbose { VERBOSE_NODE } else { &[] }, node).rule();
    page.text
}

pub fn coordinator(job: &Value, dates: Dates, verbose: bool) -> String {
    let mut page = titled("Job ID", &job["coordJobId"], dates.without_seconds());
    page.labels(12, COORDINATOR, job).rule().dates = dates;
    match verbose {
        true => page.table(VERBOSE_SLOTS, items(&job["actions"])),
        false => page.header(SLOTS).rows(SLOTS, items(&job["actions"])),
    };
    page.text
}

pub fn slot(slot: &Value, dates: &Dates) -> String {
    let mut page = titled("ID", &slot["id"], dates.without_seconds());
    page.labels(21, SLOT, slot).rule();
    page.text
}

pub fn runs(reply: &Value, dates: &Dates) -> String {
    let (mut page, runs) = (Page::new(dates.without_seconds()), items(&reply["workflows"]));
    if !runs.is_empty() {
        page.table(RUNS, runs);
    }
    page.text
}

/// The kick-off time is in the `local` zone, whatever the user chose.
pub fn bundle(job: &Value, dates: Dates, local: &Dates) -> String {
    let mut page = titled("Job ID", &job["bundleJobId"], dates);
    let kick_off = local.show_as_java_does(&job["kickoffTime"]).unwrap_or_else(|| "null".to_owned());
    page.labels(9, BUNDLE, job).line(&format!("Kickoff time   : {kick_off}")).rule();
    page.table(MEMBERS, items(&job["bundleCoordJobs"]));
    page.text
}

/// Those that were rerun or killed.
pub fn changed_slots(reply: &Value, local: Dates) -> String {
    slot_list(reply, local, CHANGED_SLOTS).unwrap_or_else(|| "No Actions match your criteria!\n".to_owned())
}

pub fn ignored_slots(reply: &Value, local: Dates) -> String {
    slot_list(reply, local, IGNORED_SLOTS).unwrap_or_default()
}

pub fn retries(id: &str, reply: &Value, dates: Dates) -> String {
    let (mut page, retries) = (Page::new(dates), items(&reply["retries"]));
    page.line(&format!("ID : {id}"));
    if retries.is_empty() {
        page.line("No Retries");
    }
    for retry in retries {
        page.rule().labels(15, RETRY, retry);
        for (label, key) in [("Console URL", "consoleUrl"), ("Child URL", "externalChildIDs")] {
            if !retry[key].is_null() {
                page.labels(15, &[(label, Raw(key))], retry);
            }
        }
    }
    page.rule();
    page.text
}

pub fn missing_dependencies(reply: &Value) -> String {
    let mut text = String::new();
    for slot in items(&reply["missingDependencies"]) {
        text += &format!("\nCoordAction : {}\n", plain(&slot["id"]));
        text.extend(slot["blockedOn"].as_str().map(|uri| format!("Blocked on  : {uri}\n")));
        for input in items(&slot["dataSets"]) {
            text += &format!("Dataset     : {}\nPending Dependencies : \n", plain(&input["dataSet"]));
            text.extend(items(&input["missingDependencies"]).iter().map(|uri| format!("\t  {}\n", plain(uri))));
            text.push('\n');
        }
    }
    text
}

/// The server's text says by its shape what kind of job it is about.
pub fn dry_run(text: &str) -> String {
    if text == "OK" {
        return "OK\n".to_owned();
    } else if text.contains("<bundle-app") {
        return format!("***Bundle job after parsing: ***\n{text}\n");
    }
    let mut parts = text.split("action for new instance");
    let (job, slots) = (parts.next().unwrap_or_default(), parts.collect::<Vec<_>>());
    let mut shown = format!("***coordJob after parsing: ***\n{job}\n***total coord actions is {} ***\n", slots.len());
    for (slot, number) in slots.iter().zip(1..) {
        shown += &format!("{}\ncoordAction instance: {number}:\n{slot}\n", super::layout::rule());
    }
    shown
}

fn titled(title: &str, id: &Value, dates: Dates) -> Page {
    let mut page = Page::new(dates);
    page.line(&format!("{title} : {}", plain(id))).rule();
    page
}

fn slot_list(reply: &Value, dates: Dates, columns: &[Column]) -> Option<String> {
    let (mut page, slots) = (Page::new(dates), items(&reply["actions"]));
    slots.iter().fold(page.header(columns).rule(), |page, slot| page.row(columns, slot));
    (!slots.is_empty()).then_some(page.text)
}
