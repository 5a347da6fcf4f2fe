//! `graphs`: how time and memory grow with the length of a chain and the width of a fork.

use anyhow::{Context, Result};

use crate::chain;
use crate::dev::{Layout, Server};
use crate::jobs::{SLOTS, all_succeed, await_stamps, launches};
use crate::size::Scale;
use crate::table::Run;
use crate::workload::{action, application, clock, stamp, workflow};

/// Of the smaller graphs. The larger have ten times as many.
const CHAIN_NODES: u64 = 1000;
const FORK_PATHS: u64 = 100;
const STAMPS: &str = "${folder}/graph";

pub async fn run(scale: Scale) -> Result<Run> {
    let mut run = Run::new(format!("Workflows of shell actions on {SLOTS} slots, each on a new server."));
    let shapes =
        [("chain", scale.count(CHAIN_NODES, 2), line as fn(u64) -> String), ("fork", scale.count(FORK_PATHS, 2), fork)];
    for (shape, size, define) in shapes {
        let (small, large) = (measure(size, &define(size)).await?, measure(10 * size, &define(10 * size)).await?);
        let rows = [
            (format!("A {shape} of {size}"), small),
            (format!("A {shape} of {}", 10 * size), large),
            (format!("The ratio of the {shape}s"), [large[0] / small[0], large[1] / small[1], large[2] / small[2]]),
        ];
        for (row, figures) in rows {
            for (column, figure) in ["Time, s", "Growth of peak memory, MiB", "Peak memory, MiB"].iter().zip(figures) {
                run.cell(&row, column, figure);
            }
        }
    }
    Ok(run)
}

fn line(nodes: u64) -> String {
    workflow(&vec![stamp(STAMPS).as_str(); nodes as usize])
}

fn fork(paths: u64) -> String {
    let starts: String = (0..paths).map(|path| format!("<path start='p{path}'/>")).collect();
    let actions: String = (0..paths).map(|path| action(&format!("p{path}"), &stamp(STAMPS), "meet", "fail")).collect();
    application(
        "fork",
        "split",
        &format!("<fork name='split'>{starts}</fork>{actions}<join name='meet' to='end'/>"),
        "",
    )
}

/// The seconds from its submission to its end, and the growth and height of the peak memory in MiB.
async fn measure(actions: u64, xml: &str) -> Result<[f64; 3]> {
    let server = Server::fresh(Layout::Dev, SLOTS, &[]).await?;
    chain::run(&server).await?;
    let (process, file) = (&server.masters[0], server.folder.join("graph"));
    let (before, began) = (process.reset_peak()?, clock()?);
    let id = server.submit("wf", "graph", xml).await?;
    await_stamps(&file, actions).await?;
    all_succeed(&server, 2).await?;
    // First, since a reply with every node takes memory too.
    let peak = process.peak_mebibytes()?;
    let ended = server.client.job(&id).await?.end_time.context("the workflow has no end time")?;
    launches(&file, actions)?;
    Ok([ended as f64 / 1000.0 - began, peak - before, peak])
}
