//! How fast coordinators react, on the real binary: `cargo bench --bench schedules`.
//!
//! Times come from shell actions that stamp the clock, so each includes the launch of a process.

mod dev;
mod workload;

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use howdah_common::time::Timestamp;

use dev::{ANY_PORT, Server};
use workload::{clock, coordinator, spelled, stamp, stamps, workflow};

const RUNS: usize = 5;
/// Enough to outlast the catch-up.
const CHAIN_STEPS: usize = 5000;
/// Long enough for the consumer's probes to have backed off, so that only the producer's end can wake it in time.
const PRODUCER_SECONDS: u32 = 4;

/// The mean milliseconds between the stamps from `from` to `to`.
fn pace(stamps: &[f64], from: f64, to: f64) -> Result<f64> {
    let within: Vec<_> = stamps.iter().filter(|stamp| (from..to).contains(stamp)).collect();
    let [first, .., last] = within[..] else { anyhow::bail!("the chain took no two steps in that time") };
    Ok((last - first) * 1000.0 / (within.len() - 1) as f64)
}

/// A year of one-minute slots under LAST_ONLY, beside a chain of steps.
async fn catch_up() -> Result<[f64; 5]> {
    let folder = tempfile::tempdir()?;
    let server = Server::start(folder.path(), ANY_PORT)?;
    let start = spelled(Timestamp::from(SystemTime::now()).plus_minutes(-365 * 1440));
    let calendar = format!("frequency='* * * * *' start='{start}' end='2099-01-01T00:00Z'");
    let controls = "<controls><execution>LAST_ONLY</execution></controls>";
    let backlog = coordinator("bench", &calendar, controls, &server.write("empty", &workflow(&[]))?, "");
    let chain = server.submit("wf", "chain", &workflow(&[stamp("${folder}/steps").as_str(); CHAIN_STEPS])).await?;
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

    let steps = stamps(&server.folder.join("steps"))?;
    let paces = (pace(&steps, began - 1.5, began)?, pace(&steps, began, caught_up)?);
    Ok([caught_up - began, server.masters[0].peak_mebibytes()?, paces.0, paces.1, kill_millis])
}

/// From the last command of a producer's action to the first of its consumer's.
async fn hand_over() -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let server = Server::start(folder.path(), ANY_PORT)?;
    let calendar = "frequency='60' start='2024-01-01T00:00Z' end='2024-01-01T00:01Z'";
    let event = |list: &str, kind: &str| {
        format!(
            "<datasets><dataset name='d' frequency='60' initial-instance='2024-01-01T00:00Z' timezone='UTC'>\
             <uri-template>${{folder}}/out</uri-template></dataset></datasets>\
             <{list}><{kind} name='d' dataset='d'><instance>${{coord:current(0)}}</instance></{kind}></{list}>"
        )
    };
    let stamp = stamp("${folder}/ends");
    let produce = format!("sleep {PRODUCER_SECONDS}; mkdir ${{folder}}/out; touch ${{folder}}/out/_SUCCESS; {stamp}");
    let consumer = coordinator(
        "bench",
        calendar,
        &event("input-events", "data-in"),
        &server.write("read", &workflow(&[&stamp]))?,
        "",
    );
    let producer = coordinator(
        "bench",
        calendar,
        &event("output-events", "data-out"),
        &server.write("make", &workflow(&[&produce]))?,
        "",
    );
    let consumer = server.submit("coord", "consumer", &consumer).await?;
    server.submit("coord", "producer", &producer).await?;
    server.follow(&consumer, false).await?;
    let [produced, consumed] = stamps(&server.folder.join("ends"))?[..] else { anyhow::bail!("an action did not run") };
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
