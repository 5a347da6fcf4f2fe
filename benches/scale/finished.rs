//! `history`: filters, start-up, steps and memory on a store of many finished jobs.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use howdah_client::model::{JobKind, JobStatus};
use howdah_client::{ListQuery, Property};
use howdah_common::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::chain;
use crate::dev::{ANY_PORT, MEBIBYTE, Server, USER};
use crate::jobs::{PATIENCE, WORKFLOW_PATH, disk_bytes, drain, start_many};
use crate::size::Scale;
use crate::table::{Run, median, most};
use crate::workload::{application, clock, spelled};

const JOBS: u64 = 2_000_000;
/// These are prime, so that every name meets every user, group and status.
const NAMES: u64 = 997;
const USERS: u64 = 53;
const GROUPS: u64 = 7;
const KILLED_ONE_IN: u64 = 19;
const FAILED_ONE_IN: u64 = 101;
const PAGE_JOBS: u64 = 50;
const FETCHES: usize = 5;

/// What a job is like follows from its number, and so does how many match a filter.
struct Traits {
    name: String,
    user: String,
    status: JobStatus,
}

impl Traits {
    fn of(number: u64) -> Self {
        // The first job's name is its own, so a search for it has the furthest to go.
        let name = if number == 0 { "oldest".to_owned() } else { format!("load-{:03}", number % NAMES) };
        let status = match (number % FAILED_ONE_IN, number % KILLED_ONE_IN) {
            (0, _) => JobStatus::Failed,
            (_, 0) => JobStatus::Killed,
            _ => JobStatus::Succeeded,
        };
        Self { name, user: format!("user{:02}", number % USERS), status }
    }
}

/// What only the server could tell about a filled folder.
#[derive(Serialize, Deserialize)]
struct Landmarks {
    middle_id: String,
    /// When the first, the middle and the last job were created.
    created_millis: [i64; 3],
}

enum Matches {
    /// Also the chains of this run and of earlier ones.
    All,
    Such(fn(&Traits) -> bool),
    One,
    /// Some, as the server's clock has decided.
    Created(i64, i64),
}

fn filters(landmarks: &Landmarks) -> Vec<(&'static str, String, Matches)> {
    use JobStatus::{Failed, Killed};
    use Matches::{All, Created, One, Such};
    let minutes = landmarks.created_millis.map(|millis| Timestamp::from_millis(millis - millis % 60_000));
    let [first, middle, last] = minutes.map(|minute| {
        let end = minute.plus_minutes(1);
        let filter = format!("startcreatedtime={};endcreatedtime={}", spelled(minute), spelled(end));
        (filter, Created(minute.millis(), end.millis()))
    });
    let plain = |filter: &str, matches| (filter.to_owned(), matches);
    let is_7_or_8 = |job: &Traits| matches!(&*job.user, "user07" | "user08") && matches!(job.status, Killed | Failed);
    let filters = [
        ("No filter", plain("", All)),
        ("Name", plain("name=load-007", Such(|job| job.name == "load-007"))),
        ("The oldest job's name", plain("name=oldest", Such(|job| job.name == "oldest"))),
        ("User", plain("user=user07", Such(|job| job.user == "user07"))),
        ("Group, which Oozie ignores", plain("group=group3", All)),
        ("Status", plain("status=KILLED", Such(|job| job.status == Killed))),
        ("A rare status", plain("status=FAILED", Such(|job| job.status == Failed))),
        ("Id", (format!("id={}", landmarks.middle_id), One)),
        ("Created in the first minute", first),
        ("Created in the middle minute", middle),
        ("Created in the last minute", last),
        ("Text", plain("text=ad-00", Such(|job| job.name.contains("ad-00")))),
        ("Sorted by creation", plain("sortby=createdtime", All)),
        ("Sorted by change", plain("sortby=lastmodifiedtime", All)),
        ("User, sorted by change", plain("user=user07;sortby=lastmodifiedtime", Such(|job| job.user == "user07"))),
        (
            "Name and user",
            plain("name=load-007;user=user07", Such(|job| job.name == "load-007" && job.user == "user07")),
        ),
        ("Two users and two statuses", plain("user=user07;user=user08;status=KILLED;status=FAILED", Such(is_7_or_8))),
        (
            "Text, status and time",
            (
                format!("text=ad-00;status=KILLED;startcreatedtime={}", spelled(minutes[0].plus_minutes(-1))),
                Such(|job| job.name.contains("ad-00") && job.status == Killed),
            ),
        ),
        ("A name that none has", plain("name=nowhere", Such(|_| false))),
        ("A text that none has", plain("text=nowhere", Such(|_| false))),
        ("A name and a user that never meet", plain("name=oldest;user=user07", Such(|_| false))),
    ];
    filters.into_iter().map(|(label, (filter, matches))| (label, filter, matches)).collect()
}

/// `home` outlives the run, so that one filling serves them all.
pub async fn run(scale: Scale, home: &Path) -> Result<Run> {
    let count = scale.count(JOBS, 1000);
    let mut run = Run::new(format!("{count} finished workflows. A filter is timed to its first page of {PAGE_JOBS}."));
    let folder = home.join(format!("finished-{count}"));
    let landmarks = filled(&folder, count).await?;

    let began = clock()?;
    let mut server = Server::start(&folder, ANY_PORT)?;
    server.client = server.client.clone().with_patience(PATIENCE);
    server.client.job(&landmarks.middle_id).await?;
    run.figure("From the start to the first answer, s", clock()? - began);
    let first_step = chain::run(&server).await?.first().context("the chain took no step")?.from;
    run.figure("To a new workflow's first step, s", first_step - began);

    let scratch = tempfile::tempdir()?;
    let empty = Server::start(scratch.path(), ANY_PORT)?;
    let (mut on_full, mut on_empty) = (Vec::new(), Vec::new());
    for _ in 0..2 * chain::CHAINS {
        on_empty.extend(chain::run(&empty).await?);
        on_full.extend(chain::run(&server).await?);
    }
    drop(empty);
    let [on_full, on_empty] = [on_full, on_empty].map(|gaps| median(gaps.into_iter().map(chain::Gap::millis)));
    let (on_full, on_empty) = (on_full?, on_empty?);
    run.figure("Between two steps, ms", on_full);
    run.figure("The same on an empty store, ms", on_empty);
    run.figure("Their ratio", on_full / on_empty);

    let stored = count + page(&server, &format!("user={USER}")).await?.total;
    let mut slowest = 0.0_f64;
    for (label, filter, matches) in filters(&landmarks) {
        let (mut times, mut list) = (Vec::new(), Default::default());
        for _ in 0..FETCHES {
            let began = Instant::now();
            list = page(&server, &filter).await?;
            times.push(began.elapsed().as_secs_f64() * 1000.0);
        }
        let expected = match matches {
            Matches::All => stored,
            Matches::Such(holds) => (0..count).filter(|number| holds(&Traits::of(*number))).count() as u64,
            Matches::One => 1,
            Matches::Created(from, to) => {
                let is_within = list.jobs.iter().all(|job| (from..=to).contains(&job.created_time));
                ensure!(is_within, "{filter:?} lists a job from another time");
                list.total.max(1)
            }
        };
        let found = (list.total, list.jobs.len() as u64);
        ensure!(found == (expected, expected.min(PAGE_JOBS)), "{filter:?} gives {found:?} of {expected} jobs");
        run.cell(label, "Jobs", expected as f64);
        run.cell(label, format!("Median of {FETCHES} fetches, ms"), median(times.clone())?);
        run.cell(label, "Worst, ms", most(times.clone())?);
        slowest = slowest.max(median(times)?);
    }
    run.figure("The slowest filter, ms", slowest);
    run.figure("Peak memory of master and worker, MiB", server.masters[0].peak_mebibytes()?);
    run.figure("Disk, MiB", disk_bytes(&server.masters[0].data) as f64 / MEBIBYTE);
    Ok(run)
}

async fn page(server: &Server, filter: &str) -> Result<howdah_client::api::JobList> {
    let query = ListQuery { filter: filter.to_owned(), limit: Some(PAGE_JOBS as u32), ..ListQuery::default() };
    server.client.list(JobKind::Workflow, query).await.with_context(|| format!("{filter:?} was refused"))
}

/// Fills the folder, unless an earlier run has.
async fn filled(folder: &Path, count: u64) -> Result<Landmarks> {
    let index = folder.join("landmarks.json");
    if index.exists() {
        return Ok(serde_json::from_slice(&fs::read(index)?)?);
    }
    ensure!(!folder.exists(), "{} was not filled to the end; remove it", folder.display());
    fs::create_dir(folder)?;
    let (server, began) = (Server::start(folder, ANY_PORT)?, Instant::now());
    // A job fails by naming a property that it lacks.
    let nodes = "<decision name='first'><switch><case to='end'>${status eq 'SUCCEEDED'}</case>\
         <case to='fail'>${status eq 'KILLED'}</case><default to='broken'/></switch></decision>\
         <decision name='broken'><switch><case to='end'>${undefined}</case><default to='end'/></switch></decision>";
    let path = server.write("finished", &application("${name}", "first", nodes, ""))?;
    let ids = start_many(&server, count, |number| {
        let Traits { name, user, status } = Traits::of(number);
        let (status, group) = (status.to_string(), format!("group{}", number % GROUPS));
        let properties = [(WORKFLOW_PATH, &path), ("name", &name), ("status", &status), ("group.name", &group)];
        (user, properties.map(|(name, value)| Property::new(name, value)).into())
    })
    .await?;
    drain(&server).await?;
    let (seconds, peak) = (began.elapsed().as_secs_f64(), server.masters[0].peak_mebibytes()?);
    eprintln!("filled {} in {seconds:.0} s, with a peak of {peak:.0} MiB", folder.display());

    let mut landmarks = Landmarks { middle_id: ids[ids.len() / 2].clone(), created_millis: [0; 3] };
    for (created, number) in landmarks.created_millis.iter_mut().zip([0, ids.len() / 2, ids.len() - 1]) {
        *created = server.client.job(&ids[number]).await?.created_time;
    }
    fs::write(index, serde_json::to_vec_pretty(&landmarks)?)?;
    Ok(landmarks)
}
