//! `output`: what an action that prints gigabytes costs the agent, the master and other jobs.

use std::cell::Cell;
use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use howdah_client::model::JobStatus;

use crate::chain::{self, Gap};
use crate::dev::{Layout, Server};
use crate::jobs::{PATIENCE, SLOTS, disk_bytes, launches};
use crate::size::Scale;
use crate::table::{Run, median, most};
use crate::workload::{clock, eventually, stamp, workflow};

const MEGABYTES: u64 = 5000;
const LINE: &str = "2024-01-01 00:00:00,000 INFO [main] loader.Batch: wrote 4096 rows to partition day=2024-01-01";
const QUIET_TIME: Duration = Duration::from_secs(5);
/// Without it, the master would grow more by storing these steps than by the output.
const CHAIN_PAUSE: Duration = Duration::from_millis(500);
/// The archive takes no log of over a quarter of its size.
const ARCHIVE_SIZE_IN_LOGS: u64 = 8;

pub async fn run(scale: Scale) -> Result<Run> {
    let megabytes = scale.count(MEGABYTES, 100);
    let mut run = Run::new(format!("An action prints {megabytes} MB, beside chains of other steps."));
    let archive_size = (megabytes * ARCHIVE_SIZE_IN_LOGS).to_string();
    let server = Server::fresh(Layout::Masters(1), SLOTS, &[("howdah.log.archive.size.mb", &archive_size)]).await?;
    chain::run(&server).await?;

    let (is_over, mut gaps) = (Cell::new(false), Vec::new());
    let others = async {
        while !is_over.get() {
            gaps.extend(chain::run(&server).await?);
            tokio::time::sleep(CHAIN_PAUSE).await;
        }
        Ok(())
    };
    let loud = async {
        let began = clock()?;
        tokio::time::sleep(QUIET_TIME).await;
        let memory = [server.worker().reset_peak()?, server.masters[0].reset_peak()?];
        let [printing, printed, archived] = print(&server, megabytes * 1_000_000).await?;
        is_over.set(true);
        anyhow::Ok((memory, [began, printing, printed, archived]))
    };
    let ((), (memory, times)) = tokio::try_join!(others, loud)?;

    let mut quiet = None;
    for (phase, &[from, to]) in ["Before", "While it prints", "While it is archived"].iter().zip(times.array_windows())
    {
        let within: Vec<_> =
            gaps.iter().copied().filter(|gap| gap.to > from && gap.from < to).map(Gap::millis).collect();
        ensure!(!within.is_empty(), "{phase}, no other job took a step");
        let mean = within.iter().sum::<f64>() / within.len() as f64;
        run.cell(phase, "Lasts, s", to - from);
        run.cell(phase, "Median step, ms", median(within.clone())?);
        run.cell(phase, "Mean, ms", mean);
        run.cell(phase, "Longest, ms", most(within)?);
        run.cell(phase, "Ratio of the means", mean / *quiet.get_or_insert(mean));
    }
    run.figure("Extra memory of the agent, MiB", server.worker().peak_mebibytes()? - memory[0]);
    run.figure("Extra memory of the master, MiB", server.masters[0].peak_mebibytes()? - memory[1]);
    Ok(run)
}

/// Gives when the printing began and ended, and when the archive had it all.
async fn print(server: &Server, bytes: u64) -> Result<[f64; 3]> {
    let stamp = stamp("${folder}/loud");
    let id =
        server.submit("wf", "loud", &workflow(&[&format!("{stamp}; yes '{LINE}' | head -c {bytes}; {stamp}")])).await?;
    let status = server.client.wait(&id).await?.status();
    ensure!(status == JobStatus::Succeeded, "{id} is {status}");
    let (attempt, archive) = (format!("{id}.1"), server.masters[0].data.join("archive"));
    // The worker has a link to each attempt's id for as long as it waits for the archive.
    let unarchived = server.worker().data.join("unarchived");
    let is_waiting = || -> Result<bool> {
        let mut ids = fs::read_dir(&unarchived)?.flatten().filter_map(|link| fs::read_link(link.path()).ok());
        Ok(ids.any(|id| id.as_os_str() == attempt.as_str()))
    };
    let has_all = async || Ok((!is_waiting()? && disk_bytes(&archive) >= bytes).then_some(()));
    eventually("the archive to take the output", PATIENCE, has_all).await?;
    let (archived, printed) = (clock()?, server.client.attempt(&attempt).await?.stdout_bytes);
    ensure!(printed == bytes, "the action printed {bytes} bytes, and {printed} are kept");
    let stamps = launches(&server.folder.join("loud"), 2)?;
    Ok([stamps[0], stamps[1], archived])
}
