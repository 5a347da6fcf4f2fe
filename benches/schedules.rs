//! How fast coordinators react, on the real binary: `cargo bench --bench schedules`.
//!
//! Times come from shell actions that stamp the clock, so each includes the launch of a process.

mod workload;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use howdah_client::Client;
use howdah_common::time::{ProcessingZone, Timestamp};
use howdah_proto::api::submit_request::Mode;
use howdah_proto::model::{Property, SlotStatus, event::What};

use workload::{peak_mebibytes, workflow};

const RUNS: usize = 5;
/// Enough to outlast the catch-up.
const CHAIN_STEPS: usize = 5000;
/// Long enough for the consumer's probes to have backed off, so that only the producer's end can wake it in time.
const PRODUCER_SECONDS: u32 = 4;

struct Server {
    process: Child,
    client: Client,
    folder: tempfile::TempDir,
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Server {
    fn start() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_howdah"));
        command.args(["dev", "--listen", "127.0.0.1:0", "--data"]).arg(folder.path().join("data"));
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut line = String::new();
        BufReader::new(process.stdout.take().context("no stdout")?).read_line(&mut line)?;
        let address = line.split_once("http://").and_then(|(_, url)| url.split('/').next()).context("no address")?;
        Ok(Self { client: Client::connect([address])?.with_user("bench"), process, folder })
    }

    fn write(&self, name: &str, xml: &str) -> Result<String> {
        let path = self.folder.path().join(format!("{name}.xml"));
        std::fs::write(&path, xml)?;
        Ok(path.display().to_string())
    }

    async fn submit(&self, kind: &str, name: &str, xml: &str) -> Result<String> {
        let path = Property::new(format!("oozie.{kind}.application.path"), self.write(name, xml)?);
        let folder = Property::new("folder", self.folder.path().display().to_string());
        Ok(self.client.submit(vec![path, folder], Mode::Start).await?.job_id)
    }

    /// Waits for the job's end, or for one of its slots to start.
    async fn follow(&self, job: &str, until_a_slot_runs: bool) -> Result<()> {
        let mut events = std::pin::pin!(self.client.events(job, 0, true));
        while let Some(event) = events.try_next().await? {
            if until_a_slot_runs && matches!(event.what, Some(What::Slot(slot)) if slot.status() == SlotStatus::Running)
            {
                break;
            }
        }
        Ok(())
    }
}

fn coordinator(calendar: &str, head: &str, workflow: &str) -> String {
    format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='bench' {calendar} timezone='UTC'>{head}\
         <action><workflow><app-path>{workflow}</app-path></workflow></action></coordinator-app>"
    )
}

/// Seconds since the epoch, one to a line.
fn stamps(file: &Path) -> Result<Vec<f64>> {
    Ok(std::fs::read_to_string(file)?.lines().map(str::parse).collect::<Result<_, _>>()?)
}

fn clock() -> Result<f64> {
    Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_secs_f64())
}

/// The mean milliseconds between the stamps from `from` to `to`.
fn pace(stamps: &[f64], from: f64, to: f64) -> Result<f64> {
    let within: Vec<_> = stamps.iter().filter(|stamp| (from..to).contains(stamp)).collect();
    let [first, .., last] = within[..] else { anyhow::bail!("the chain took no two steps in that time") };
    Ok((last - first) * 1000.0 / (within.len() - 1) as f64)
}

/// A year of one-minute slots under LAST_ONLY, beside a chain of steps.
async fn catch_up() -> Result<[f64; 5]> {
    let server = Server::start()?;
    let start = ProcessingZone::default().format(Timestamp::from(SystemTime::now()).plus_minutes(-365 * 1440));
    let calendar = format!("frequency='* * * * *' start='{start}' end='2099-01-01T00:00Z'");
    let controls = "<controls><execution>LAST_ONLY</execution></controls>";
    let backlog = coordinator(&calendar, controls, &server.write("empty", &workflow(&[]))?);
    let chain = server.submit("wf", "chain", &workflow(&["date +%s.%N >> ${folder}/steps"; CHAIN_STEPS])).await?;
    tokio::time::sleep(Duration::from_secs(2)).await;

    let began = clock()?;
    let job = server.submit("coord", "backlog", &backlog).await?;
    server.follow(&job, true).await?;
    let caught_up = clock()?;
    let doomed = server.submit("coord", "backlog", &backlog).await?;
    let asked = Instant::now();
    server.client.kill(&doomed).await?;
    let kill_millis = asked.elapsed().as_secs_f64() * 1000.0;
    ensure!(server.client.job(&chain).await?.end_time.is_none(), "the chain ended before the catch-up did");
    server.client.kill(&chain).await?;

    let steps = stamps(&server.folder.path().join("steps"))?;
    let paces = (pace(&steps, began - 1.5, began)?, pace(&steps, began, caught_up)?);
    Ok([caught_up - began, peak_mebibytes(&server.process)?, paces.0, paces.1, kill_millis])
}

/// From the last command of a producer's action to the first of its consumer's.
async fn hand_over() -> Result<f64> {
    let server = Server::start()?;
    let calendar = "frequency='60' start='2024-01-01T00:00Z' end='2024-01-01T00:01Z'";
    let event = |list: &str, kind: &str| {
        format!(
            "<datasets><dataset name='d' frequency='60' initial-instance='2024-01-01T00:00Z' timezone='UTC'>\
             <uri-template>${{folder}}/out</uri-template></dataset></datasets>\
             <{list}><{kind} name='d' dataset='d'><instance>${{coord:current(0)}}</instance></{kind}></{list}>"
        )
    };
    let stamp = "date +%s.%N >> ${folder}/ends";
    let produce = format!("sleep {PRODUCER_SECONDS}; mkdir ${{folder}}/out; touch ${{folder}}/out/_SUCCESS; {stamp}");
    let consumer =
        coordinator(calendar, &event("input-events", "data-in"), &server.write("read", &workflow(&[stamp]))?);
    let producer =
        coordinator(calendar, &event("output-events", "data-out"), &server.write("make", &workflow(&[&produce]))?);
    let consumer = server.submit("coord", "consumer", &consumer).await?;
    server.submit("coord", "producer", &producer).await?;
    server.follow(&consumer, false).await?;
    let [produced, consumed] = stamps(&server.folder.path().join("ends"))?[..] else {
        anyhow::bail!("an action did not run")
    };
    Ok((consumed - produced) * 1000.0)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut columns = [
        "A year of one-minute slots reaches the present, s",
        "Peak memory of master and worker, MiB",
        "A step of another job before the catch-up, ms",
        "A step of another job during the catch-up, ms",
        "A kill during a catch-up is answered, ms",
        "From a producer's end to its consumer's start, ms",
    ]
    .map(|label| (label, Vec::new()));
    for _ in 0..RUNS {
        let figures = catch_up().await?.into_iter().chain([hand_over().await?]);
        columns.iter_mut().zip(figures).for_each(|((_, runs), figure)| runs.push(figure));
    }
    println!("| | Median of {RUNS} | Worst |\n|---|--:|--:|");
    for (label, mut runs) in columns {
        runs.sort_by(f64::total_cmp);
        println!("| {label} | {:.2} | {:.2} |", runs[RUNS / 2], runs[RUNS - 1]);
    }
    Ok(())
}
