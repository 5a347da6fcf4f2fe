//! Fills a server, through its API, with the jobs that a large site would have.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use howdah_client::api::job::Detail;
use howdah_client::model::{JobStatus, SlotStatus};
use howdah_client::{Mode, Property};
use howdah_common::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::dev::Server;
use crate::workload::{action, application, coordinator, eventually, spelled, workflow};

/// Each submits its next workflow when its last has ended. They keep the worker's slots full.
const SUBMITTERS: usize = 64;
const SUBJECTS: [&str; 9] =
    ["orders", "clicks", "billing", "stock", "payments", "sessions", "returns", "prices", "shipments"];
const STAGES: [&str; 4] = ["ingest", "clean", "rollup", "export"];
/// One workflow in so many fails, and one in so many has an SLA. They are prime, so that every name has some.
const FAILING_ONE_IN: u64 = 47;
const SLA_ONE_IN: u64 = 101;
/// With their forks and joins, and the start, kill and end nodes, they make 500 nodes.
const FORKS: usize = 71;
const BRANCHES: usize = 5;
/// 2024-01-01T00:00Z, where every calendar starts.
const START_MS: i64 = 1_704_067_200_000;
const BUNDLE_SLOTS: u64 = 48;
const LOG_LINE: &str = "2024-01-01 00:00:00,000 INFO [main] loader.Batch: wrote 4096 rows to partition day=2024-01-01";
/// Only the log's last line has it.
pub const LAST_WORDS: &str = "all batches are committed";
const SETTLING_TIME: Duration = Duration::from_secs(900);

#[derive(Serialize, Deserialize)]
pub struct Sizes {
    pub workflows: u64,
    pub slots: u64,
    pub log_bytes: u64,
}

/// The ids of the jobs that have views of their own.
#[derive(Serialize, Deserialize)]
pub struct History {
    pub sizes: Sizes,
    pub coordinator: String,
    pub bundle: String,
    /// The bundle's coordinator whose slots wait.
    pub waiting: String,
    pub failed: String,
    pub wide: String,
    /// Their node `s0` printed the large log. The worker still has the first, and only the archive the second.
    pub loud: [String; 2],
}

pub async fn fill(server: &Server, sizes: Sizes) -> Result<History> {
    eprintln!("running {} workflows", sizes.workflows);
    let failed = run_workflows(server, sizes.workflows).await?;
    eprintln!("running {} slots", sizes.slots);
    let coordinator = run_coordinator(server, sizes.slots).await?;
    eprintln!("running the bundle, the wide workflow and the large logs");
    let (bundle, waiting) = run_bundle(server).await?;
    let wide = run(server, "wide", &wide_workflow()).await?;
    let script = format!("yes '{LOG_LINE}' | head -c {}; echo; echo {LAST_WORDS}", sizes.log_bytes);
    let xml = workflow(&[&script]);
    let loud = [run(server, "loud", &xml).await?, run(server, "loud", &xml).await?];
    leave_to_archive(server, &loud[1]).await?;
    Ok(History { sizes, coordinator, bundle, waiting, failed, wide, loud })
}

async fn run(server: &Server, name: &str, xml: &str) -> Result<String> {
    let id = server.submit("wf", name, xml).await?;
    ensure!(server.client.wait(&id).await?.status() == JobStatus::Succeeded, "{name} did not succeed, as {id}");
    Ok(id)
}

fn sla(nominal_time: &str) -> String {
    format!(
        "<info xmlns='uri:oozie:sla:0.2'><nominal-time>{nominal_time}</nominal-time><should-end>30</should-end></info>"
    )
}

/// Gives one that failed.
async fn run_workflows(server: &Server, count: u64) -> Result<String> {
    let node = action("load", "echo loading; ${check} || ls /no/such/input", "end", "fail");
    let plain = server.write("plain", &application("${name}", "load", &node, ""))?;
    let promised = server.write("promised", &application("${name}", "load", &node, &sla("${due}")))?;
    let names: Vec<_> = SUBJECTS.iter().flat_map(|subject| STAGES.map(|stage| format!("{subject}-{stage}"))).collect();
    let run_one = async |(number, name): (u64, &String)| {
        let fails = number % FAILING_ONE_IN == 0;
        // Every other SLA is missed.
        let due = Timestamp::from(std::time::SystemTime::now()).plus_minutes(if number % 2 == 0 { 0 } else { -60 });
        let properties = vec![
            Property::new("oozie.wf.application.path", if number % SLA_ONE_IN == 0 { &promised } else { &plain }),
            Property::new("name", name),
            Property::new("check", (!fails).to_string()),
            Property::new("due", spelled(due)),
        ];
        let id = server.client.submit(properties, Mode::Start).await?.job_id;
        let status = server.client.wait(&id).await?.status();
        ensure!(status == if fails { JobStatus::Killed } else { JobStatus::Succeeded }, "{id} is {status}");
        Ok(fails.then_some(id))
    };
    let runs = stream::iter((0..count).zip(names.iter().cycle())).map(run_one).buffer_unordered(SUBMITTERS);
    runs.try_fold(None, async |last, failed| Ok(failed.or(last))).await?.context("there must be a workflow")
}

fn hourly(slots: u64) -> String {
    let start = Timestamp::from_millis(START_MS);
    format!("frequency='60' start='{}' end='{}'", spelled(start), spelled(start.plus_minutes(60 * slots.cast_signed())))
}

/// The controls, datasets and events of a coordinator that reads one dataset, if any, and writes another.
fn head(reads: Option<&str>, writes: &str) -> String {
    let dataset = |name: &str| {
        format!(
            "<dataset name='{name}' frequency='60' initial-instance='2024-01-01T00:00Z' timezone='UTC'>\
             <uri-template>${{folder}}/{name}/${{YEAR}}-${{MONTH}}-${{DAY}}T${{HOUR}}</uri-template></dataset>"
        )
    };
    let event = |list: &str, kind: &str, name: &str| {
        format!(
            "<{list}><{kind} name='{name}' dataset='{name}'><instance>${{coord:current(0)}}</instance></{kind}></{list}>"
        )
    };
    format!(
        "<controls><timeout>-1</timeout><concurrency>32</concurrency><throttle>100</throttle></controls>\
         <datasets>{}{}</datasets>{}{}",
        reads.map(dataset).unwrap_or_default(),
        dataset(writes),
        reads.map(|name| event("input-events", "data-in", name)).unwrap_or_default(),
        event("output-events", "data-out", writes)
    )
}

/// A few slots in each month fail.
async fn run_coordinator(server: &Server, slots: u64) -> Result<String> {
    let nodes = [
        action("extract", "echo extracting", "split", "fail"),
        "<fork name='split'><path start='clean'/><path start='count'/></fork>".to_owned(),
        action("clean", "case ${time} in *3T0[34]*) ls /no/such/input;; esac", "meet", "fail"),
        action("count", "true", "meet", "fail"),
        "<join name='meet' to='publish'/>".to_owned(),
        action("publish", "true", "end", "fail"),
    ];
    let path = server.write("hourly", &application("hourly-report", "extract", &nodes.concat(), ""))?;
    let xml = coordinator("hourly-report", &hourly(slots), &head(None, "reports"), &path, "");
    let id = server.submit("coord", "reports", &xml).await?;
    server.follow(&id, false).await?;
    Ok(id)
}

/// Each coordinator reads what the one before it writes. The last has more slots than they, which are left waiting.
async fn run_bundle(server: &Server) -> Result<(String, String)> {
    let (mut members, mut reads) = (String::new(), None);
    for (name, slots) in [("raw", BUNDLE_SLOTS), ("cleaned", BUNDLE_SLOTS), ("summary", BUNDLE_SLOTS + 6)] {
        let script = format!("to=${{folder}}/{name}/$(echo ${{time}} | cut -c1-13); mkdir -p $to; touch $to/_SUCCESS");
        let xml = application(name, "write", &action("write", &script, "end", "fail"), "");
        let path = server.write(&format!("{name}-flow"), &xml)?;
        let xml = coordinator(name, &hourly(slots), &head(reads, name), &path, &sla("${coord:nominalTime()}"));
        members +=
            &format!("<coordinator name='{name}'><app-path>{}</app-path></coordinator>", server.write(name, &xml)?);
        reads = Some(name);
    }
    let xml = format!("<bundle-app xmlns='uri:oozie:bundle:0.2' name='warehouse'>{members}</bundle-app>");
    let bundle = server.submit("bundle", "warehouse", &xml).await?;
    let last = eventually("the bundle's slots to run", SETTLING_TIME, async || {
        let Some(Detail::Bundle(found)) = server.client.job(&bundle).await?.detail else { return Ok(None) };
        let Some(last) = found.coordinators.into_iter().find(|member| member.name == "summary") else {
            return Ok(None);
        };
        let Some(Detail::Coordinator(state)) = last.detail else { return Ok(None) };
        let is_done = state.counts.iter().any(|it| it.status() == SlotStatus::Succeeded && it.slots == BUNDLE_SLOTS);
        Ok(is_done.then_some(last.id))
    });
    let last = last.await?;
    Ok((bundle, last))
}

fn wide_workflow() -> String {
    let stage = |number: usize| {
        let names = (0..BRANCHES).map(|branch| format!("table-{number}-{branch}"));
        let paths: String = names.clone().map(|name| format!("<path start='{name}'/>")).collect();
        let actions: String = names.map(|name| action(&name, "echo done", &format!("join-{number}"), "fail")).collect();
        let next = if number + 1 == FORKS { "end".to_owned() } else { format!("fork-{}", number + 1) };
        format!("<fork name='fork-{number}'>{paths}</fork>{actions}<join name='join-{number}' to='{next}'/>")
    };
    application("wide", "fork-0", &(0..FORKS).map(stage).collect::<String>(), "")
}

/// Removes the worker's copy of a job's output, as its clean-up would in time. All archiving is over by then, and so
/// does not compete with what is measured.
async fn leave_to_archive(server: &Server, job: &str) -> Result<()> {
    // A worker is released from an attempt, and so queues its output, before it is given the next.
    run(server, "last", &workflow(&["true"])).await?;
    let worker = server.folder.join("data/worker");
    // The worker lists an attempt there only once it has waited for up to two seconds.
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    eventually("the archive", SETTLING_TIME, async || {
        Ok(fs::read_dir(worker.join("unarchived"))?.next().is_none().then_some(()))
    })
    .await?;
    for file in fs::read_dir(worker.join("output"))? {
        let file = file?;
        if file.file_name().to_string_lossy().starts_with(job) {
            fs::remove_file(file.path())?;
        }
    }
    let archived_bytes = server.client.attempt(&format!("{job}.1")).await?.stdout_bytes;
    ensure!(archived_bytes > 0, "the archive did not take the log; see {}/data.log", server.folder.display());
    Ok(())
}
