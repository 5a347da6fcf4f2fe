//! `jobs`: lists of jobs, and changes to a page of one.

use anyhow::{Context, ensure};
use reqwest::Method;
use serde_json::Value;

use super::dates::Dates;
use super::flags::{Common, Display};
use super::layout::Field::{Date, Text};
use super::layout::{Column, Label, Page, items};
use super::server::{Call, Server};
use super::{Answer, Session};

const WORKFLOWS: &[Column] = &[
    ("Job ID", 41, Text("id")),
    ("App Name", 13, Text("appName")),
    ("Status", 10, Text("status")),
    ("User", 10, Text("user")),
    ("Group", 10, Text("group")),
    ("Started", 24, Date("startTime")),
    ("Ended", 24, Date("endTime")),
];
const VERBOSE_WORKFLOWS: &[Column] = &[
    ("Job ID", 0, Text("id")),
    ("App Name", 0, Text("appName")),
    ("App Path", 0, Text("appPath")),
    ("Console URL", 0, Text("consoleUrl")),
    ("User", 0, Text("user")),
    ("Group", 0, Text("group")),
    ("Run", 0, Text("run")),
    ("Created", 0, Date("createdTime")),
    ("Started", 0, Date("startTime")),
    ("Status", 0, Text("status")),
    ("Last Modified", 0, Date("lastModTime")),
    ("Ended", 0, Date("endTime")),
];
const COORDINATORS: &[Column] = &[
    ("Job ID", 41, Text("coordJobId")),
    ("App Name", 15, Text("coordJobName")),
    ("Status", 10, Text("status")),
    ("Freq", 5, Text("frequency")),
    ("Unit", 13, Text("timeUnit")),
    ("Started", 24, Date("startTime")),
    ("Next Materialized", 24, Date("nextMaterializedTime")),
];
const VERBOSE_COORDINATORS: &[Column] = &[
    ("Job ID", 0, Text("coordJobId")),
    ("App Name", 0, Text("coordJobName")),
    ("App Path", 0, Text("coordJobPath")),
    ("Console URL", 0, Text("consoleUrl")),
    ("User", 0, Text("user")),
    ("Group", 0, Text("group")),
    ("Concurrency", 0, Text("concurrency")),
    ("Frequency", 0, Text("frequency")),
    ("Time Unit", 0, Text("timeUnit")),
    ("Time Zone", 0, Text("timeZone")),
    ("Time Out", 0, Text("timeOut")),
    ("Started", 0, Date("startTime")),
    ("Next Materialize", 0, Date("nextMaterializedTime")),
    ("Status", 0, Text("status")),
    ("Last Action", 0, Date("lastAction")),
    ("Ended", 0, Date("endTime")),
];
const BUNDLES: &[Column] = &[
    ("Job ID", 41, Text("bundleJobId")),
    ("Bundle Name", 15, Text("bundleJobName")),
    ("Status", 10, Text("status")),
    ("Kickoff", 20, Date("kickoffTime")),
    ("Created", 20, Date("createdTime")),
    ("User", 13, Text("user")),
    ("Group", 13, Text("group")),
];
const VERBOSE_BUNDLES: &[Column] = &[
    ("Job ID", 0, Text("bundleJobId")),
    ("Bundle Name", 0, Text("bundleJobName")),
    ("Bundle Path", 0, Text("bundleJobPath")),
    ("User", 0, Text("user")),
    ("Group", 0, Text("group")),
    ("Status", 0, Text("status")),
    ("Kickoff", 0, Date("kickoffTime")),
    ("Pause", 0, Date("pauseTime")),
    ("Created", 0, Date("createdTime")),
    ("Console URL", 0, Text("consoleUrl")),
];
const BULK: &[Column] = &[
    ("Bundle Name", 13, Text("bulkbundle/bundleJobName")),
    ("Bundle ID", 38, Text("bulkbundle/bundleJobId")),
    ("Coord Name", 13, Text("bulkcoord/coordJobName")),
    ("Coord Action ID", 41, Text("bulkaction/id")),
    ("Status", 10, Text("bulkaction/status")),
    ("External ID", 38, Text("bulkaction/externalId")),
    ("Created Time", 21, Date("bulkaction/createdTime")),
    ("Error Message", 38, Text("bulkaction/errorMessage")),
];
const VERBOSE_BULK: &[Label] = &[
    ("Bundle ID", Text("bulkbundle/bundleJobId")),
    ("Coordinator Name", Text("bulkcoord/coordJobName")),
    ("Coord Action ID", Text("bulkaction/id")),
    ("Action Status", Text("bulkaction/status")),
    ("External ID", Text("bulkaction/externalId")),
    ("Created Time", Date("bulkaction/createdTime")),
    ("User", Text("bulkbundle/user")),
    ("Error Message", Text("bulkaction/errorMessage")),
];

/// List jobs, newest first, or change those of a list
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("change").args(["kill", "suspend", "resume"])), after_help = "\
Examples:
  howdah jobs -filter 'user=etl;status=RUNNING'
  howdah jobs -jobtype coordinator -len 500 --json
  howdah jobs -jobtype coordinator -filter name=daily -suspend
  howdah jobs -bulk 'bundle=nightly;actionstatus=FAILED,KILLED'")]
pub struct Args {
    /// wf, coordinator or bundle [default: wf]
    #[arg(long, value_name = "TYPE")]
    jobtype: Option<String>,
    /// NAME=VALUE;... of user, name, id, status, text, frequency, unit, startcreatedtime, endcreatedtime, sortby
    #[arg(long, value_name = "FILTER")]
    filter: Option<String>,
    /// The first to show [default: 1]
    #[arg(long, value_name = "N")]
    offset: Option<i32>,
    /// How many to show or change [default: 50]
    #[arg(long, value_name = "N")]
    len: Option<i32>,
    /// List a bundle's slots, by bundle, coordinators, actionstatus and start/end + createdtime/scheduledtime
    #[arg(long, value_name = "FILTER")]
    bulk: Option<String>,
    /// Kill the jobs that -filter finds
    #[arg(long)]
    kill: bool,
    /// Suspend them
    #[arg(long)]
    suspend: bool,
    /// Resume them
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    display: Display,
    #[command(flatten)]
    pub common: Common,
}

struct Kind {
    name: &'static str,
    key: &'static str,
    columns: &'static [Column],
    verbose_columns: &'static [Column],
}

const KINDS: [Kind; 3] = [
    Kind { name: "wf", key: "workflows", columns: WORKFLOWS, verbose_columns: VERBOSE_WORKFLOWS },
    Kind { name: "coord", key: "coordinatorjobs", columns: COORDINATORS, verbose_columns: VERBOSE_COORDINATORS },
    Kind { name: "bundle", key: "bundlejobs", columns: BUNDLES, verbose_columns: VERBOSE_BUNDLES },
];

pub async fn run(args: &Args, session: &Session) -> anyhow::Result<Answer> {
    let (server, dates) = (Server::new(&args.common, session)?, Dates::chosen(&args.display, session));
    let paged = |method| {
        let call = Call::new(method, &["v2", "jobs"]).with_any("offset", args.offset).with_any("len", args.len);
        call.with_any("timezone", args.common.json.then_some(&dates.zone))
    };
    let changes =
        [(args.kill, "kill", "killed"), (args.suspend, "suspend", "suspended"), (args.resume, "resume", "resumed")];
    let change = changes.into_iter().find(|(is_given, ..)| *is_given);
    if let (Some(filter), None) = (&args.bulk, change) {
        let reply = server.json(paged(Method::GET).with("bulk", filter)).await?;
        return Ok(Answer::new(bulk(&reply, &dates, args.display.verbose), reply));
    }
    let name = args.jobtype.as_deref().unwrap_or("wf").to_lowercase();
    let kind = KINDS.iter().find(|kind| name.contains(kind.name));
    let kind = kind.with_context(|| format!("-jobtype cannot be \"{name}\"; it takes wf, coordinator or bundle"))?;
    let listed = |method| paged(method).with("jobtype", kind.name).with_any("filter", args.filter.as_ref());
    let Some((_, action, done)) = change else {
        let reply = server.json(listed(Method::GET)).await?;
        let columns = if args.display.verbose { kind.verbose_columns } else { kind.columns };
        let text = table(&reply[kind.key], columns, dates.clone());
        return Ok(Answer::new(text.unwrap_or_else(|| "No Jobs match your criteria!\n".to_owned()), reply));
    };
    // A script's unset variable would otherwise mean everyone's newest jobs.
    ensure!(args.filter.as_ref().is_some_and(|filter| filter.contains('=')), "-{action} needs -filter NAME=VALUE");
    let reply = server.json(listed(Method::PUT).with("action", action)).await?;
    let text = match table(&reply[kind.key], kind.columns, dates.without_seconds()) {
        Some(table) => format!("the following jobs have been {done}\n{table}"),
        None => "bulk modify command did not modify any jobs\n".to_owned(),
    };
    Ok(Answer::new(text, reply))
}

fn table(jobs: &Value, columns: &[Column], dates: Dates) -> Option<String> {
    let mut page = Page::new(dates);
    page.table(columns, items(jobs));
    (!items(jobs).is_empty()).then_some(page.text)
}

pub fn bulk(reply: &Value, dates: &Dates, verbose: bool) -> String {
    let (mut page, entries) = (Page::new(dates.without_seconds()), items(&reply["bulkresponses"]));
    if entries.is_empty() {
        page.line("Bulk request criteria did not match any coordinator actions");
    }
    for entry in entries {
        if verbose {
            page.line("").labels(12, &[("Bundle Name", Text("bulkbundle/bundleJobName"))], entry).rule();
            page.labels(17, VERBOSE_BULK, entry).rule();
        } else {
            page.table(BULK, std::slice::from_ref(entry));
        }
    }
    page.text
}
