//! `soak`: whether memory, descriptors and disk level off under a steady load, with retention on.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use howdah_client::model::JobKind;
use howdah_client::{Mode, Property};
use tokio::time::{Instant, sleep_until};

use crate::dev::{Layout, MEBIBYTE, Server};
use crate::jobs::{CALLS_PER_CONNECTION, SLOTS, WORKFLOW_PATH, connect, disk_bytes, drain, launches};
use crate::size::Scale;
use crate::table::Run;
use crate::workload::{stamp, workflow};

const SECONDS: u64 = 1800;
const PERIODS: u32 = 6;
/// A prime, so that the samples fall at all times between two purges.
const SAMPLES_PER_PERIOD: u32 = 7;
const WORKFLOWS_PER_SECOND: u32 = 25;
const STEPS_PER_WORKFLOW: usize = 2;
const PURGE_SECONDS: u64 = 30;
/// If the last job ends later than this after the load, the load was not steady.
const MAX_LAG: Duration = Duration::from_secs(30);

pub async fn run(scale: Scale) -> Result<Run> {
    let (period, purge) = (scale.seconds(SECONDS / u64::from(PERIODS), 3), scale.count(PURGE_SECONDS, 2).to_string());
    let seconds = (period * PERIODS).as_secs();
    let workflows = seconds * u64::from(WORKFLOWS_PER_SECOND);
    let mut run = Run::new(format!(
        "{WORKFLOWS_PER_SECOND} workflows of {STEPS_PER_WORKFLOW} shell steps a second for {seconds} s, with what has \
         ended purged every {purge} s. A cell is the most of {SAMPLES_PER_PERIOD} samples."
    ));
    let site = [
        ("oozie.service.PurgeService.older.than", "0"),
        ("oozie.service.PurgeService.purge.interval", &purge),
        ("howdah.worker.output.retention.days", "0"),
        ("howdah.worker.cleanup.interval.seconds", &purge),
    ];
    let server = Server::fresh(Layout::Masters(1), SLOTS, &site).await?;
    let script = format!("seq 100; {}", stamp(&server.folder.join("steps").to_string_lossy()));
    let path = server.write("steady", &workflow(&[script.as_str(); STEPS_PER_WORKFLOW]))?;

    let (client, began) = (connect(&server)?, Instant::now());
    let submit = async |number: u64| {
        sleep_until(began + Duration::from_secs(number) / WORKFLOWS_PER_SECOND).await;
        client.submit(vec![Property::new(WORKFLOW_PATH, &path)], Mode::Start).await?;
        anyhow::Ok(())
    };
    let load = stream::iter(0..workflows).map(submit).buffer_unordered(CALLS_PER_CONNECTION).try_collect::<()>();
    let watch = async {
        for start in (0..PERIODS).map(|number| period * number) {
            let mut highest = sample(&server).await?.map(|(label, _)| (label, 0.0_f64));
            for number in 1..=SAMPLES_PER_PERIOD {
                sleep_until(began + start + period * number / SAMPLES_PER_PERIOD).await;
                highest.iter_mut().zip(sample(&server).await?).for_each(|((_, most), (_, now))| *most = most.max(now));
            }
            highest
                .into_iter()
                .for_each(|(label, most)| run.cell(label, format!("To {} s", (start + period).as_secs()), most));
        }
        Ok(())
    };
    tokio::try_join!(load, watch)?;
    drain(&server).await?;
    let lag = began.elapsed().saturating_sub(period * PERIODS);
    ensure!(lag < MAX_LAG, "the server did not keep up: its last job ended {} s after the load", lag.as_secs());
    launches(&server.folder.join("steps"), workflows * STEPS_PER_WORKFLOW as u64)?;
    let stored = server.count(JobKind::Workflow, |_| true).await?;
    ensure!(stored < workflows / 2, "retention has left {stored} of {workflows} workflows");
    Ok(run)
}

async fn sample(server: &Server) -> Result<[(&'static str, f64); 9]> {
    let (master, agent) = (&server.masters[0], server.worker());
    let disk = |name: &str| disk_bytes(&master.data.join(name)) as f64 / MEBIBYTE;
    Ok([
        ("Memory of the master, MiB", master.resident_mebibytes()?),
        ("Memory of the agent, MiB", agent.resident_mebibytes()?),
        ("Descriptors of the master", master.descriptors()? as f64),
        ("Descriptors of the agent", agent.descriptors()? as f64),
        ("The store, MiB", disk("store.redb")),
        ("The Raft log, MiB", disk("raft")),
        ("The archive, MiB", disk("archive")),
        ("The worker's folder, MiB", disk_bytes(&agent.data) as f64 / MEBIBYTE),
        ("Stored workflows", server.count(JobKind::Workflow, |_| true).await? as f64),
    ])
}
