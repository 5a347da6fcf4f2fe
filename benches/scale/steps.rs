//! `steps`: the time between steps, steps a second and idle memory, beside the same commands with no scheduler.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};

use crate::chain::{self, CHAINS, Gap};
use crate::dev::{Layout, Server};
use crate::jobs::{SLOTS, WORKFLOW_PATH, all_succeed, await_stamps, launches, start_over_rest};
use crate::size::Scale;
use crate::table::{Run, median, most};
use crate::workload::{clock, stamp, workflow};

pub const LAYOUTS: [(&str, Layout); 2] = [("One master", Layout::Dev), ("Three masters", Layout::Masters(3))];
const WORKFLOWS: u64 = 1000;
const STEPS_PER_WORKFLOW: usize = 5;
/// From the warm-up's end until memory counts as idle.
const REST_TIME: Duration = Duration::from_secs(2);
const GAP: &str = "Between two steps, ms";
const RATE: &str = "Steps a second";

pub async fn run(scale: Scale) -> Result<Run> {
    let workflows = scale.count(WORKFLOWS, SLOTS as u64);
    let steps = workflows * STEPS_PER_WORKFLOW as u64;
    let mut run = Run::new(format!(
        "{CHAINS} chains of {} shell steps, then {workflows} workflows of {STEPS_PER_WORKFLOW} on {SLOTS} slots.",
        chain::STEPS
    ));
    let scratch = tempfile::tempdir()?;
    let alone = unscheduled(&scratch.path().join("chain"), (CHAINS * chain::STEPS) as u64, 1)?;
    run.cell("No scheduler", GAP, median(chain::gaps(&alone).map(Gap::millis))?);
    let began = clock()?;
    let last = most(unscheduled(&scratch.path().join("burst"), steps, SLOTS)?)?;
    run.cell("No scheduler", RATE, steps as f64 / (last - began));

    for (name, layout) in LAYOUTS {
        let server = Server::fresh(layout, SLOTS, &[]).await?;
        let path = server.write("burst", &workflow(&[stamp("${stamps}").as_str(); STEPS_PER_WORKFLOW]))?;
        burst(&server, &path, "warm-up", 1).await?;
        tokio::time::sleep(REST_TIME).await;
        let idle = server.processes().map(|process| process.shared_out_mebibytes()).sum::<Result<f64>>()?;
        run.cell(name, GAP, chain::step_millis(&server).await?);
        let began = clock()?;
        burst(&server, &path, "burst", workflows).await?;
        all_succeed(&server, 1 + CHAINS as u64 + workflows).await?;
        run.cell(name, RATE, steps as f64 / (most(launches(&server.folder.join("burst"), steps)?)? - began));
        run.cell(name, "Idle memory, MiB", idle);
    }
    Ok(run)
}

async fn burst(server: &Server, path: &str, stamps: &str, workflows: u64) -> Result<()> {
    let file = server.folder.join(stamps);
    start_over_rest(server, workflows, &[(WORKFLOW_PATH, path), ("stamps", &file.to_string_lossy())]).await?;
    await_stamps(&file, workflows * STEPS_PER_WORKFLOW as u64).await
}

/// Starts the steps itself, `lanes` at a time, and gives their stamps.
fn unscheduled(file: &Path, steps: u64, lanes: usize) -> Result<Vec<f64>> {
    let script = stamp(&file.to_string_lossy());
    let lane = |first: u64| {
        (first..steps).step_by(lanes).try_for_each(|_| {
            ensure!(Command::new("sh").args(["-c", &script]).status()?.success(), "`{script}` failed");
            Ok(())
        })
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..lanes as u64).map(|first| scope.spawn(move || lane(first))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| anyhow!("a lane panicked"))?)
    })?;
    launches(file, steps)
}
