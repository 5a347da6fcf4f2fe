//! The time between two steps, from short chains of shell actions that stamp the clock.

use std::fs;

use anyhow::{Result, ensure};
use howdah_client::model::JobStatus;

use crate::dev::Server;
use crate::jobs::{await_stamps, launches};
use crate::table::median;
use crate::workload::{stamp, workflow};

pub const STEPS: usize = 20;
/// How many chains make one figure.
pub const CHAINS: usize = 5;

/// The stamps of two steps in a row, as seconds since the epoch.
#[derive(Clone, Copy)]
pub struct Gap {
    pub from: f64,
    pub to: f64,
}

impl Gap {
    pub fn millis(self) -> f64 {
        (self.to - self.from) * 1000.0
    }
}

pub fn gaps(stamps: &[f64]) -> impl Iterator<Item = Gap> {
    stamps.array_windows().map(|&[from, to]| Gap { from, to })
}

/// Runs one chain to its end.
pub async fn run(server: &Server) -> Result<Vec<Gap>> {
    let file = server.folder.join("chain.stamps");
    fs::write(&file, "")?;
    let id = server.submit("wf", "chain", &workflow(&[stamp("${folder}/chain.stamps").as_str(); STEPS])).await?;
    // Following its events meanwhile would add to the work of each step.
    await_stamps(&file, STEPS as u64).await?;
    let status = server.client.wait(&id).await?.status();
    ensure!(status == JobStatus::Succeeded, "the chain {id} is {status}");
    Ok(gaps(&launches(&file, STEPS as u64)?).collect())
}

/// The median over several chains, one after another.
pub async fn step_millis(server: &Server) -> Result<f64> {
    let mut gaps = Vec::new();
    for _ in 0..CHAINS {
        gaps.extend(run(server).await?);
    }
    median(gaps.into_iter().map(Gap::millis))
}
