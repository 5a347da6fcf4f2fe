//! `admin`: the cluster's mode, settings and figures.

use std::collections::BTreeMap;

use anyhow::{Context, bail, ensure};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::flags::Common;
use super::layout::{items, plain};
use super::server::{Call, Refused, Server};
use super::{Answer, Session};

const DUMP_RULE: &str = "******************************************\n";
const HISTOGRAM: [(&str, &str); 11] = [
    ("999th percentile", "p999"),
    ("99th percentile", "p99"),
    ("98th percentile", "p98"),
    ("95th percentile", "p95"),
    ("75th percentile", "p75"),
    ("50th percentile", "p50"),
    ("mean", "mean"),
    ("max", "max"),
    ("min", "min"),
    ("count", "count"),
    ("standard deviation", "stddev"),
];
const RATES: [(&str, &str); 6] = [
    ("15 minute rate", "m15_rate"),
    ("5 minute rate", "m5_rate"),
    ("1 minute rate", "m1_rate"),
    ("mean rate", "mean_rate"),
    ("duration units", "duration_units"),
    ("rate units", "rate_units"),
];
const TIMER: [(&str, &str); 9] = [
    ("own time standard deviation", "ownTimeStdDev"),
    ("own average time", "ownTimeAvg"),
    ("own max time", "ownMaxTime"),
    ("own min time", "ownMinTime"),
    ("total time standard deviation", "totalTimeStdDev"),
    ("total average time", "totalTimeAvg"),
    ("total max time", "totalMaxTime"),
    ("total min time", "totalMinTime"),
    ("ticks", "ticks"),
];

/// Look at the cluster, or change its mode
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  howdah admin -status
  howdah admin -systemmode SAFEMODE
  howdah admin -metrics --json
  howdah admin -purge 'wf=30;coord=7;bundle=7'")]
pub struct Args {
    #[command(flatten, next_help_heading = "Operations, of which one is given")]
    operation: Operation,
    #[command(flatten)]
    pub common: Common,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct Operation {
    /// Show the mode
    #[arg(long)]
    status: bool,
    /// Set it: NORMAL, NOWEBSERVICE (refuse changes) or SAFEMODE (also launch nothing)
    #[arg(long, value_name = "MODE")]
    systemmode: Option<String>,
    /// Show the server's version
    #[arg(long)]
    version: bool,
    /// List the masters
    #[arg(long)]
    servers: bool,
    /// Show the server's settings
    #[arg(long)]
    configuration: bool,
    /// Show what the server tells of its environment
    #[arg(long)]
    osenv: bool,
    /// Show what it has in place of Java's properties
    #[arg(long)]
    javasysprops: bool,
    /// List the shared libraries
    #[arg(long, value_name = "REGEX", num_args = 0..=1)]
    shareliblist: Option<Option<String>>,
    /// Ask the server to look at the shared libraries again
    #[arg(long)]
    sharelibupdate: bool,
    /// List the actions that wait for a worker
    #[arg(long)]
    queuedump: bool,
    /// Show the server's figures
    #[arg(long)]
    metrics: bool,
    /// Show them in Oozie's older form
    #[arg(long)]
    instrumentation: bool,
    /// Delete finished jobs older than so many days: wf=N;coord=N;bundle=N;limit=N;oldcoordaction=BOOL
    #[arg(long, value_name = "AGES")]
    purge: Option<String>,
}

type Layout = fn(&Value) -> String;

pub async fn run(args: &Args, session: &Session) -> anyhow::Result<Answer> {
    let (server, given) = (Server::new(&args.common, session)?, &args.operation);
    if let Some(mode) = &given.systemmode {
        let mode = mode.to_uppercase();
        server.json(change("status").with("systemmode", &mode)).await?;
        return Ok(Answer::line(format!("System mode: {mode}"), json!({ "systemMode": mode })));
    } else if let Some(ages) = &given.purge {
        let reply = server.json(purge(ages)?).await?;
        return Ok(Answer::line(plain(&reply["purge"]), reply));
    }
    let read = |resource| Call::get(&["v2", "admin", resource]);
    let pattern = given.shareliblist.clone().flatten();
    let reads: [(bool, Call, Layout); 11] = [
        (given.status, read("status"), |reply| format!("System mode: {}\n", plain(&reply["systemMode"]))),
        (given.version, read("build-version"), |reply| format!("Oozie server build version: {}\n", reply["buildInfo"])),
        (given.servers, read("available-oozie-servers"), map),
        (given.configuration, read("configuration"), map),
        (given.osenv, read("os-env"), map),
        (given.javasysprops, read("java-sys-properties"), map),
        (given.shareliblist.is_some(), read("list_sharelib").with_any("lib", pattern), libraries),
        (given.sharelibupdate, read("update_sharelib").with("allservers", true), library_update),
        (given.queuedump, read("queue-dump"), queues),
        (given.metrics, read("metrics"), metrics),
        (given.instrumentation, read("instrumentation"), instrumentation),
    ];
    let Some((_, call, layout)) = reads.into_iter().find(|(is_given, ..)| *is_given) else {
        return Ok(Answer::new("", json!({})));
    };
    let is_off = |error: &anyhow::Error| {
        let refused = error.downcast_ref::<Refused>();
        !args.common.json && refused.is_some_and(|refused| refused.status == StatusCode::SERVICE_UNAVAILABLE)
    };
    match server.json(call).await {
        Err(error) if given.metrics && is_off(&error) => {
            Ok(Answer::line("Metrics are unavailable.  Try Instrumentation (-instrumentation) instead", Value::Null))
        }
        Err(error) if given.instrumentation && is_off(&error) => {
            Ok(Answer::line("Instrumentation is unavailable.  Try Metrics (-metrics) instead", Value::Null))
        }
        reply => reply.map(|reply| Answer::new(layout(&reply), reply)),
    }
}

fn change(resource: &str) -> Call {
    Call::new(Method::PUT, &["v2", "admin", resource])
}

/// A misspelled age must not fall back to the default, which may delete more.
fn purge(ages: &str) -> anyhow::Result<Call> {
    const NAMES: [&str; 5] = ["wf", "coord", "bundle", "limit", "oldcoordaction"];
    ensure!(!ages.trim().is_empty(), "INVALID_INPUT : -purge is empty; write such as wf=30;coord=7;bundle=7");
    ages.split(';').filter(|pair| !pair.trim().is_empty()).try_fold(change("purge"), |call, pair| {
        let parts = pair.split_once('=').filter(|(_, value)| !value.trim().is_empty());
        let (name, value) = parts.with_context(|| format!("INVALID_INPUT : \"{pair}\" in -purge is not NAME=VALUE"))?;
        match NAMES.into_iter().find(|known| known.eq_ignore_ascii_case(name.trim())) {
            Some(name) => Ok(call.with(name, value.trim())),
            None => bail!("INVALID_INPUT : -purge has no \"{name}\"; it takes {}", NAMES.join(", ")),
        }
    })
}

fn sorted(object: &Value) -> BTreeMap<String, &Value> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), value)).collect()
}

fn map(reply: &Value) -> String {
    sorted(reply).iter().map(|(name, value)| format!("{name} : {}\n", plain(value))).collect()
}

fn libraries(reply: &Value) -> String {
    let mut text = "[Available ShareLib]\n".to_owned();
    for library in items(&reply["sharelib"]) {
        text += &format!("{}\n", plain(&library["name"]));
        text.extend(items(&library["files"]).iter().map(|file| format!("\t{}\n", plain(file))));
    }
    text + "\n"
}

fn library_update(reply: &Value) -> String {
    let mut text = "[ShareLib update status]\n".to_owned();
    for server in if reply.is_array() { items(reply) } else { std::slice::from_ref(reply) } {
        text.extend(
            sorted(&server["sharelibUpdate"]).iter().map(|(name, value)| format!("\t{name} = {}\n", plain(value))),
        );
        text.push('\n');
    }
    text + "\n"
}

fn queues(reply: &Value) -> String {
    let dump = |title, name, list: &str, key: &str| match items(&reply[list]) {
        [] => format!("[Server {title} Dump]:\nThe {name} dump is empty, nothing to display.\n"),
        entries => {
            entries.iter().fold(format!("[Server {title} Dump]:\n"), |text, entry| text + &plain(&entry[key]) + "\n")
        }
    };
    let queue = dump("Queue", "queue", "queueDump", "callableDump");
    let unique = dump("Uniqueness Map", "uniqueness map", "uniqueMapDump", "uniqueEntryDump");
    ["", &queue, &unique, ""].join(DUMP_RULE)
}

fn metrics(reply: &Value) -> String {
    format!(
        "COUNTERS\n--------\n{}\nGAUGES\n------\n{}\nTIMERS\n------\n{}\nHISTOGRAMS\n----------\n{}",
        values(sorted(&reply["counters"]), "count"),
        values(sorted(&reply["gauges"]), "value"),
        blocks(sorted(&reply["timers"]), &[&HISTOGRAM[..], &RATES].concat()),
        blocks(sorted(&reply["histograms"]), &HISTOGRAM),
    )
}

fn instrumentation(reply: &Value) -> String {
    let section = |key: &str| {
        let entries =
            items(&reply[key]).iter().flat_map(|group| items(&group["data"]).iter().map(move |entry| (group, entry)));
        entries.map(|(group, entry)| (format!("{}.{}", plain(&group["group"]), plain(&entry["name"])), entry)).collect()
    };
    format!(
        "COUNTERS\n--------\n{}\nVARIABLES\n---------\n{}\nSAMPLERS\n---------\n{}\nTIMERS\n---------\n{}",
        values(section("counters"), "value"),
        values(section("variables"), "value"),
        values(section("samplers"), "value"),
        blocks(section("timers"), &TIMER),
    )
}

fn values(entries: BTreeMap<String, &Value>, key: &str) -> String {
    entries.iter().map(|(name, entry)| format!("{name} : {}\n", plain(&entry[key]))).collect()
}

fn blocks(entries: BTreeMap<String, &Value>, fields: &[(&str, &str)]) -> String {
    let lines = |entry: &Value| {
        fields.iter().map(|(label, key)| format!("\t{label} : {}\n", plain(&entry[key]))).collect::<String>()
    };
    entries.iter().map(|(name, entry)| format!("{name}\n{}", lines(entry))).collect()
}
