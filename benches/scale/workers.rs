//! `workers`: whether a leader keeps touch with many busy workers, and what they cost a real worker's steps.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use howdah_client::Property;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::agent::{Agent, LABEL, MAX_SILENCE, Tally};
use crate::chain::{self, CHAINS, Gap};
use crate::dev::{Layout, Server, USER};
use crate::jobs::{PATIENCE, SLOTS, WORKFLOW_PATH, all_succeed, start_many};
use crate::size::Scale;
use crate::table::{Run, median, most};
use crate::workload::{eventually, workflow};

const AGENTS: u64 = 500;
const ACTIONS_PER_AGENT: u32 = 40;
const HOLD_SECONDS: u64 = 60;
const PAUSE_BETWEEN_CHAINS: Duration = Duration::from_secs(1);

pub async fn run(scale: Scale) -> Result<Run> {
    let server = Server::fresh(Layout::Masters(1), SLOTS, &[]).await?;
    let before = chain::step_millis(&server).await?;
    let (count, tally, (finish, is_done)) = (scale.count(AGENTS, 2), Arc::<Tally>::default(), watch::channel(false));
    let mut agents = JoinSet::new();
    for number in 0..count {
        let (name, address) = (format!("{LABEL}-{number}"), server.addresses[0].clone());
        agents.spawn(
            Agent { name, address, slots: ACTIONS_PER_AGENT, tally: tally.clone(), is_done: is_done.clone() }.run(),
        );
    }
    let mut run = tokio::select! {
        run = hold(&server, count, scale.seconds(HOLD_SECONDS, 2 * MAX_SILENCE.as_secs()), &tally, finish) => run?,
        Some(fault) = agents.join_next() => match fault?? {},
    };
    run.figure("Between two steps before the agents came, ms", before);
    Ok(run)
}

async fn hold(server: &Server, agents: u64, time: Duration, tally: &Tally, finish: watch::Sender<bool>) -> Result<Run> {
    let actions = agents * u64::from(ACTIONS_PER_AGENT);
    let mut run =
        Run::new(format!("{agents} simulated agents hold {actions} running actions for {} s.", time.as_secs()));
    eventually("the agents to connect", PATIENCE, async || {
        Ok((server.client.overview().await?.workers.len() as u64 == agents + 1).then_some(()))
    })
    .await?;
    let (path, began) = (server.write("held", &workflow(&["false"]))?, Instant::now());
    let job = vec![Property::new(WORKFLOW_PATH, path), Property::new("howdah.action.labels", LABEL)];
    start_many(server, actions, |_| (USER.to_owned(), job.clone())).await?;
    let all_assigned = async || Ok((tally.assigned.load(Relaxed) >= actions).then_some(()));
    eventually("every assignment", PATIENCE, all_assigned).await?;
    let placing = began.elapsed();

    // The agents are full, so the chains can only go to the real worker.
    let (master, began, mut gaps, mut chains) = (&server.masters[0], Instant::now(), Vec::new(), CHAINS as u64);
    let used = master.core_seconds()?;
    while began.elapsed() < time {
        gaps.extend(chain::run(server).await?.into_iter().map(Gap::millis));
        chains += 1;
        tokio::time::sleep(PAUSE_BETWEEN_CHAINS).await;
    }
    let busy = (master.core_seconds()? - used) / began.elapsed().as_secs_f64();
    let overview = server.client.overview().await?;
    let held: u64 = overview.workers.iter().map(|worker| u64::from(worker.attempts)).sum();
    ensure!(held == actions, "the leader counts {held} attempts on its workers, of {actions}");

    let began = Instant::now();
    finish.send(true)?;
    all_succeed(server, actions + chains).await?;
    let ending = began.elapsed();
    let all_released = async || Ok((tally.released.load(Relaxed) >= actions).then_some(()));
    eventually("every release", PATIENCE, all_released).await?;
    let (assigned, kills) = (tally.assigned.load(Relaxed), tally.kills.load(Relaxed));
    ensure!((assigned, kills) == (actions, 0), "{actions} actions had {assigned} attempts and {kills} kills");

    run.figure("False losses", tally.lost_sessions.load(Relaxed) as f64);
    run.figure("From the first submission to the last assignment, s", placing.as_secs_f64());
    run.figure("From the actions' end to that of the last job, s", ending.as_secs_f64());
    run.figure("The master while they hold, % of a core", busy * 100.0);
    run.figure("Its peak memory, MiB", master.peak_mebibytes()?);
    run.figure("Between two steps of the real worker, ms", median(gaps.clone())?);
    run.figure("The longest, ms", most(gaps)?);
    Ok(run)
}
