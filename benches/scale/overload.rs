//! `overload` and `backlog`: twice the submissions that a server can accept, and twice those that it can finish.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use futures::future::try_join_all;
use howdah_client::{Client, Error, Mode, Property};
use tokio::task::JoinSet;

use crate::dev::{Layout, MEBIBYTE, Server};
use crate::jobs::{
    CALLS_PER_CONNECTION, SLOTS, WORKFLOW_PATH, all_succeed, connect, disk_bytes, launches, touches, touching,
};
use crate::size::Scale;
use crate::table::Run;
use crate::workload::{stamp, workflow};

const SECONDS: u64 = 300;
const GAUGING_SECONDS: u64 = 10;
/// Each submits again as soon as it can. They are enough to keep the server busy, and too few to be refused.
const GAUGING_SUBMITTERS: usize = 400;
/// Together they carry twice the requests that a leader lets wait.
const CONNECTIONS: usize = 100;
const TICK: Duration = Duration::from_millis(5);
const PERIODS: u32 = 5;
/// With less than this part of the load offered, the run was no overload.
const LEAST_OFFERED: f64 = 0.75;

#[derive(Clone, Copy, PartialEq)]
enum Limit {
    /// The jobs start no process, so that what is accepted can also be finished in a like time.
    Accepting,
    Finishing,
}

pub async fn beyond_accepting(scale: Scale) -> Result<Run> {
    run(scale, Limit::Accepting).await
}

pub async fn beyond_finishing(scale: Scale) -> Result<Run> {
    run(scale, Limit::Finishing).await
}

struct Target {
    server: Server,
    /// They never try again, so that each refusal is seen.
    clients: Vec<Client>,
    job: Vec<Property>,
    /// Where each job leaves its mark.
    marks: PathBuf,
}

impl Target {
    async fn start(limit: Limit) -> Result<Self> {
        let server = Server::fresh(Layout::Masters(1), SLOTS, &[]).await?;
        let marks = server.folder.join("marks");
        let xml = match limit {
            Limit::Accepting => touching(&marks)?,
            Limit::Finishing => workflow(&[&stamp(&marks.to_string_lossy())]),
        };
        let job = vec![Property::new(WORKFLOW_PATH, server.write("job", &xml)?)];
        let clients = (0..CONNECTIONS).map(|_| Ok(connect(&server)?.with_patience(Duration::ZERO)));
        Ok(Self { clients: clients.collect::<Result<_>>()?, server, job, marks })
    }
}

/// The jobs a second that a server of its own accepts or finishes.
async fn gauge(limit: Limit, time: Duration) -> Result<f64> {
    let (target, began) = (Target::start(limit).await?, Instant::now());
    let submitters = if limit == Limit::Accepting { GAUGING_SUBMITTERS } else { 4 * SLOTS };
    let submit = async |client: &Client| {
        let mut jobs = 0_u64;
        while began.elapsed() < time {
            let id = client.submit(target.job.clone(), Mode::Start).await?.job_id;
            if limit == Limit::Finishing {
                client.wait(&id).await?;
            }
            jobs += 1;
        }
        anyhow::Ok(jobs)
    };
    let jobs: u64 = try_join_all(target.clients.iter().cycle().take(submitters).map(submit)).await?.iter().sum();
    let rate = jobs as f64 / began.elapsed().as_secs_f64();
    all_succeed(&target.server, jobs).await?;
    Ok(rate)
}

#[derive(Default)]
struct Answers {
    accepted: u64,
    refused: u64,
    refused_without_hint: u64,
}

impl Answers {
    fn add(&mut self, answer: Result<(), Error>) -> Result<()> {
        match answer {
            Ok(()) => self.accepted += 1,
            Err(Error::Busy { retry_after }) => {
                self.refused += 1;
                self.refused_without_hint += u64::from(retry_after.is_zero());
            }
            Err(error) => bail!("a submission was neither accepted nor refused as too many: {error}"),
        }
        Ok(())
    }
}

async fn run(scale: Scale, limit: Limit) -> Result<Run> {
    let period = scale.seconds(SECONDS / u64::from(PERIODS), 2);
    let (verb, kind) = if limit == Limit::Accepting { ("accept", "fs") } else { ("finish", "shell") };
    let mut run = Run::new(format!(
        "For {} s, twice the workflows of one {kind} action that a master and a worker can {verb}.",
        (period * PERIODS).as_secs()
    ));
    let capacity = gauge(limit, scale.seconds(GAUGING_SECONDS, 2)).await?;
    let Target { server, clients, job, marks } = Target::start(limit).await?;
    let (mut calls, mut answers, mut offered) = (JoinSet::new(), Answers::default(), 0);
    let (mut clients, began) = (clients.iter().cycle(), Instant::now());
    for end in (1..=PERIODS).map(|number| period * number) {
        let (accepted, refused) = (answers.accepted, answers.refused);
        for process in server.processes() {
            process.reset_peak()?;
        }
        while began.elapsed() < end {
            tokio::time::sleep(TICK).await;
            while let Some(answer) = calls.try_join_next() {
                answers.add(answer?)?;
            }
            let owed = (2.0 * capacity * began.elapsed().as_secs_f64()) as usize - offered;
            for client in clients.by_ref().take(owed.min(CONNECTIONS * CALLS_PER_CONNECTION - calls.len())) {
                let (client, job) = (client.clone(), job.clone());
                calls.spawn(async move { client.submit(job, Mode::Start).await.map(drop) });
                offered += 1;
            }
        }
        let (column, seconds) = (format!("To {} s", end.as_secs()), period.as_secs_f64());
        run.cell("Accepted a second", &column, (answers.accepted - accepted) as f64 / seconds);
        run.cell("Refused a second", &column, (answers.refused - refused) as f64 / seconds);
        run.cell("Unanswered at the end", &column, calls.len() as f64);
        run.cell("Peak memory of the master, MiB", &column, server.masters[0].peak_mebibytes()?);
        run.cell("Peak memory of the agent, MiB", &column, server.worker().peak_mebibytes()?);
    }
    let (rate, ended) = (offered as f64 / began.elapsed().as_secs_f64(), Instant::now());
    while let Some(answer) = calls.join_next().await {
        answers.add(answer?)?;
    }
    eprintln!("{} jobs were accepted and {} refused; waiting for their ends", answers.accepted, answers.refused);
    all_succeed(&server, answers.accepted).await?;
    let draining = ended.elapsed();
    let marked = if limit == Limit::Accepting { touches(&marks)? } else { launches(&marks, answers.accepted)? };
    ensure!(marked.len() as u64 == answers.accepted, "{} jobs left {} marks", answers.accepted, marked.len());
    ensure!(
        rate >= LEAST_OFFERED * 2.0 * capacity,
        "only {rate:.0} submissions a second could be offered, to a server that takes {capacity:.0}:\n{run}"
    );

    run.figure(format!("It can {verb}, a second"), capacity);
    run.figure("Offered, a second", rate);
    run.figure("Accepted, all of which finished", answers.accepted as f64);
    run.figure("Refused", answers.refused as f64);
    run.figure("Refused without a retry hint", answers.refused_without_hint as f64);
    run.figure("From the load's end to the last job's, s", draining.as_secs_f64());
    run.figure("The master's disk, MiB", disk_bytes(&server.masters[0].data) as f64 / MEBIBYTE);
    Ok(run)
}
