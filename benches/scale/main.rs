//! Speed and room, on the real binary: `cargo bench --bench scale [-- NAME...]`. `benches/README.md` gives the method.

#[path = "../dev/mod.rs"]
mod dev;
#[path = "../workload/mod.rs"]
mod workload;

mod agent;
mod chain;
mod due;
mod finished;
mod graphs;
mod jobs;
mod output;
mod overload;
mod size;
mod soak;
mod steps;
mod table;
mod waiting;
mod workers;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::future::LocalBoxFuture;
use tokio::signal::unix::{SignalKind, signal};

use size::Scale;
use table::Run;

/// It is given a folder for what it keeps from one run to the next.
type Workload = (&'static str, fn(Scale, &Path) -> LocalBoxFuture<Result<Run>>);

const WORKLOADS: [Workload; 10] = [
    ("steps", |scale, _| Box::pin(steps::run(scale))),
    ("due", |scale, _| Box::pin(due::run(scale))),
    ("waiting", |scale, _| Box::pin(waiting::run(scale))),
    ("history", |scale, home| Box::pin(finished::run(scale, home))),
    ("workers", |scale, _| Box::pin(workers::run(scale))),
    ("output", |scale, _| Box::pin(output::run(scale))),
    ("graphs", |scale, _| Box::pin(graphs::run(scale))),
    ("overload", |scale, _| Box::pin(overload::beyond_accepting(scale))),
    ("backlog", |scale, _| Box::pin(overload::beyond_finishing(scale))),
    ("soak", |scale, _| Box::pin(soak::run(scale))),
];
const DEFAULT_RUNS: usize = 5;

fn above_zero<T: FromStr + PartialOrd + Default>(variable: &str, default: T) -> Result<T> {
    let Some(text) = std::env::var_os(variable) else { return Ok(default) };
    let number = text.to_str().and_then(|text| text.parse().ok()).filter(|number| *number > T::default());
    number.with_context(|| format!("{variable} is {text:?}; give a number above 0"))
}

/// Those that the arguments name, or all.
fn chosen() -> Result<Vec<Workload>> {
    // Cargo adds `--bench`.
    let names = std::env::args().skip(1).filter(|word| word != "--bench");
    let find = |name: String| {
        let unknown = || anyhow!("there is no workload {name:?}; use {}", WORKLOADS.map(|(name, _)| name).join(", "));
        WORKLOADS.into_iter().find(|(known, _)| *known == name).ok_or_else(unknown)
    };
    let named: Vec<_> = names.map(find).collect::<Result<_>>()?;
    Ok(if named.is_empty() { WORKLOADS.to_vec() } else { named })
}

async fn measure((name, workload): Workload, scale: Scale, count: usize, home: &Path) -> Result<()> {
    let mut runs = Vec::new();
    for number in 1..=count {
        let run = workload(scale, home).await.with_context(|| format!("run {number} of {name} failed"))?;
        eprintln!("{name}, run {number} of {count}:\n{run}");
        runs.push(run);
    }
    println!("## {name}\n\n{}", table::markdown(&runs)?);
    Ok(())
}

/// A workload that fails does not cost the hours of those after it.
async fn measure_all() -> Result<()> {
    let (workloads, runs) = (chosen()?, above_zero("BENCH_RUNS", DEFAULT_RUNS)?);
    let scale = Scale(above_zero("BENCH_SCALE", 1.0)?);
    let scratch = tempfile::tempdir()?;
    let home = std::env::var_os("BENCH_DATA").map_or_else(|| scratch.path().to_owned(), PathBuf::from);
    std::fs::create_dir_all(&home).with_context(|| format!("{} cannot be made", home.display()))?;
    let home = home.canonicalize()?;
    println!("`{}` on {} cores\n", dev::binary().display(), std::thread::available_parallelism()?);
    let mut failed = Vec::new();
    for workload in workloads {
        if let Err(error) = measure(workload, scale, runs, &home).await {
            eprintln!("FAILED: {error:#}");
            failed.push(workload.0);
        }
    }
    ensure!(failed.is_empty(), "these workloads failed: {}", failed.join(", "));
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut termination = signal(SignalKind::terminate())?;
    // Dropping the work stops its servers, and removes their folders.
    tokio::select! {
        outcome = measure_all() => outcome,
        _ = tokio::signal::ctrl_c() => bail!("interrupted"),
        _ = termination.recv() => bail!("terminated"),
    }
}
