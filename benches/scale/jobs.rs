//! Submits jobs in bulk, and checks that they all ran.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use howdah_client::model::{JobKind, JobStatus};
use howdah_client::{Client, Mode, Property};
use reqwest::StatusCode;
use reqwest::header::CONTENT_TYPE;

use crate::dev::{Server, USER};
use crate::workload::{application, configuration, eventually, stamps};

pub const WORKFLOW_PATH: &str = "oozie.wf.application.path";
pub const COORDINATOR_PATH: &str = "oozie.coord.application.path";
/// Of the real worker.
pub const SLOTS: usize = 8;
/// For any wait that ends much sooner on a working server.
pub const PATIENCE: Duration = Duration::from_secs(900);
/// A master takes 200 calls at once on one connection.
pub const CALLS_PER_CONNECTION: usize = 200;
const FILLING_CONNECTIONS: usize = 5;
const REST_CONNECTIONS: usize = 8;
const PROGRESS_JOBS: u64 = 100_000;
/// Counting jobs costs the master something, so a long wait looks seldom.
const COUNT_INTERVAL: Duration = Duration::from_millis(100);
const STALL_TIME: Duration = Duration::from_secs(120);

/// A client on a connection of its own. Like Oozie's, it sends no request id, whose reply would be stored for a day.
pub fn connect(server: &Server) -> Result<Client> {
    Ok(Client::connect(&server.addresses)?.with_user(USER).with_request_id(""))
}

/// Starts jobs as fast as gRPC takes them, and gives their ids. `job` gives the owner and properties for each number.
pub async fn start_many(
    server: &Server,
    count: u64,
    job: impl Fn(u64) -> (String, Vec<Property>),
) -> Result<Vec<String>> {
    let clients: Vec<_> = (0..FILLING_CONNECTIONS).map(|_| connect(server)).collect::<Result<_>>()?;
    let began = Instant::now();
    let start = async |(number, client): (u64, &Client)| {
        if number > 0 && number % PROGRESS_JOBS == 0 {
            eprintln!("submitted {number} of {count} jobs in {} s", began.elapsed().as_secs());
        }
        let (user, properties) = job(number);
        anyhow::Ok((number, client.clone().with_user(user).submit(properties, Mode::Start).await?.job_id))
    };
    let calls = stream::iter((0..count).zip(clients.iter().cycle())).map(start);
    let mut started: Vec<_> = calls.buffer_unordered(FILLING_CONNECTIONS * CALLS_PER_CONNECTION).try_collect().await?;
    started.sort_unstable_by_key(|(number, _)| *number);
    Ok(started.into_iter().map(|(_, id)| id).collect())
}

/// Starts the same job many times, as Oozie's clients would: at the first master, whether or not it leads.
pub async fn start_over_rest(server: &Server, count: u64, properties: &[(&str, &str)]) -> Result<()> {
    let http = reqwest::Client::builder().no_proxy().timeout(PATIENCE).build()?;
    let url = format!("http://{}/oozie/v2/jobs?action=start", server.addresses[0]);
    let body = configuration(&[properties, &[("user.name", USER)]].concat());
    let post = async |_| {
        let reply = http.post(&url).header(CONTENT_TYPE, "application/xml").body(body.clone()).send().await?;
        let (status, text) = (reply.status(), reply.text().await?);
        ensure!(status == StatusCode::CREATED, "a submission was answered with {status}: {text}");
        Ok(())
    };
    stream::iter(0..count).map(post).buffer_unordered(REST_CONNECTIONS).try_collect().await
}

/// A workflow that makes a file named by its id in `folder`, and starts no process.
pub fn touching(folder: &Path) -> Result<String> {
    fs::create_dir_all(folder)?;
    let node = format!(
        "<action name='touch'><fs><touchz path='file://{}/${{wf:id()}}'/></fs><ok to='end'/><error to='fail'/></action>",
        folder.display()
    );
    Ok(application("touch", "touch", &node, ""))
}

/// When each file in `folder` was made, as seconds since the epoch.
pub fn touches(folder: &Path) -> Result<Vec<f64>> {
    let time =
        |file: fs::DirEntry| Ok(file.metadata()?.modified()?.duration_since(SystemTime::UNIX_EPOCH)?.as_secs_f64());
    fs::read_dir(folder)?.map(|file| time(file?)).collect()
}

/// Waits until no workflow is unfinished, for as long as their number falls.
pub async fn drain(server: &Server) -> Result<()> {
    let mut left = u64::MAX;
    while left > 0 {
        let what = format!("one of {left} unfinished workflows to end");
        let fewer = async || {
            tokio::time::sleep(COUNT_INTERVAL).await;
            Ok(Some(server.count(JobKind::Workflow, |status| !status.has_ended()).await?).filter(|now| *now < left))
        };
        left = eventually(&what, STALL_TIME, fewer).await?;
    }
    Ok(())
}

/// Waits for the workflows' ends. The server must then hold just so many, all of which have succeeded.
pub async fn all_succeed(server: &Server, count: u64) -> Result<()> {
    drain(server).await?;
    let stored = server.count(JobKind::Workflow, |_| true).await?;
    let succeeded = server.count(JobKind::Workflow, |status| status == JobStatus::Succeeded).await?;
    ensure!([stored, succeeded] == [count; 2], "of {count} workflows, {stored} are stored and {succeeded} succeeded");
    Ok(())
}

/// The stamps of steps that have ended, of which there must be just so many.
pub fn launches(file: &Path, count: u64) -> Result<Vec<f64>> {
    let stamps = stamps(file)?;
    ensure!(stamps.len() as u64 == count, "{count} steps were launched {} times", stamps.len());
    Ok(stamps)
}

/// Waits for so many stamps, without a call to the server.
pub async fn await_stamps(file: &Path, count: u64) -> Result<()> {
    const STAMP_BYTES: u64 = "1700000000.123456789\n".len() as u64;
    let look = async || Ok(fs::metadata(file).ok().filter(|file| file.len() >= count * STAMP_BYTES));
    eventually(&format!("{count} stamps in {}", file.display()), PATIENCE, look).await.map(drop)
}

/// The bytes that the files at or under `path` take on disk. Files that go while it looks count as none.
pub fn disk_bytes(path: &Path) -> u64 {
    let inside = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| disk_bytes(&entry.path()));
    match fs::symlink_metadata(path) {
        Ok(folder) if folder.is_dir() => folder.blocks() * 512 + inside.sum::<u64>(),
        // Small logs in the archive are links to one file.
        Ok(file) => file.blocks() * 512 / file.nlink().max(1),
        Err(_) => 0,
    }
}
