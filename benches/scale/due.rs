//! `due`: how late the jobs of many coordinators are, when all fall due in the same minute.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use howdah_common::time::Timestamp;

use crate::dev::Server;
use crate::jobs::{COORDINATOR_PATH, PATIENCE, SLOTS, all_succeed, start_over_rest, touches, touching};
use crate::size::Scale;
use crate::steps::LAYOUTS;
use crate::table::{Run, median, most};
use crate::workload::{clock, coordinator, eventually, spelled};

const COORDINATORS: u64 = 10_000;
/// The due minute leaves time for submissions at this rate, and some more.
const SLOWEST_SUBMISSIONS_PER_SECOND: f64 = 300.0;
const SPARE_SECONDS: f64 = 5.0;
/// A file's time comes from a clock that trails the real one by up to a tick of the kernel.
const FILE_CLOCK_LAG_SECONDS: f64 = 0.05;
/// Listing the files takes a core from the server for a while, so it is done seldom.
const LISTING_INTERVAL: Duration = Duration::from_secs(2);

pub async fn run(scale: Scale) -> Result<Run> {
    let count = scale.count(COORDINATORS, 10);
    let mut run = Run::new(format!("{count} coordinators that fall due in the same minute."));
    for (name, layout) in LAYOUTS {
        let server = Server::fresh(layout, SLOTS, &[]).await?;
        let out = server.folder.join("out");
        let earliest = clock()? + count as f64 / SLOWEST_SUBMISSIONS_PER_SECOND + SPARE_SECONDS;
        let due = (earliest / 60.0).ceil() * 60.0;
        let start = spelled(Timestamp::from_millis(due as i64 * 1000));
        let calendar = format!("frequency='${{coord:days(1)}}' start='{start}' end='2099-01-01T00:00Z'");
        let xml = coordinator("due", &calendar, "", &server.write("touch", &touching(&out)?)?, "");

        let (path, began) = (server.write("due", &xml)?, clock()?);
        start_over_rest(&server, count, &[(COORDINATOR_PATH, &path)]).await?;
        let submitted = clock()?;
        ensure!(submitted < due, "the submissions took {:.0} s, until after the due minute", submitted - began);
        tokio::time::sleep(Duration::from_secs_f64(due - submitted)).await;
        eventually("every job's file", PATIENCE, async || {
            tokio::time::sleep(LISTING_INTERVAL).await;
            Ok((fs::read_dir(&out)?.count() as u64 >= count).then_some(()))
        })
        .await?;
        all_succeed(&server, count).await?;

        let late: Vec<_> = touches(&out)?.into_iter().map(|time| time - due).collect();
        ensure!(late.len() as u64 == count, "{count} coordinators made {} files", late.len());
        ensure!(late.iter().all(|seconds| *seconds > -FILE_CLOCK_LAG_SECONDS), "a job ran before its time");
        run.cell(name, "Submissions a second", count as f64 / (submitted - began));
        run.cell(name, "The median job is late by, s", median(late.clone())?);
        run.cell(name, "The last job, s", most(late)?);
        run.cell(name, "Memory, MiB", server.processes().map(|it| it.shared_out_mebibytes()).sum::<Result<f64>>()?);
    }
    Ok(run)
}
