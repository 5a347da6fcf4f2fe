//! A cluster under full load, which a fourth master then joins: `cargo bench --bench cluster [-- JOBS SECONDS]`.
//!
//! It fails if there is an election, if the newcomer is sent no snapshot, or if it ends with other records.

mod dev;
mod workload;

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use futures::TryStreamExt;
use howdah_client::{Client, Mode, Property};
use howdah_proto::cluster::backup_part::{Part, Trailer};
use tokio::task::JoinSet;

use dev::{Layout, Server};
use workload::workflow;

/// The load lasts until it has reached both.
const JOBS: u64 = 200_000;
const SECONDS: u64 = 600;
/// Each submits its next workflow when its last has ended. They keep the worker's slots full.
const SUBMITTERS: usize = 64;
const SLOTS: usize = 16;
const LOOK_INTERVAL: Duration = Duration::from_millis(200);
/// Work that follows the last job's end, such as archiving, may still change the records.
const SETTLING_TIME: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Load {
    finished: AtomicU64,
    is_stopping: AtomicBool,
}

async fn submit_in_turn(client: Client, path: String, load: Arc<Load>) -> Result<()> {
    while !load.is_stopping.load(Relaxed) {
        let id = client.submit(vec![Property::new("oozie.wf.application.path", &path)], Mode::Start).await?.job_id;
        client.events(&id, 0, true).try_for_each(async |_| Ok(())).await?;
        load.finished.fetch_add(1, Relaxed);
    }
    Ok(())
}

/// The ticks that the machine's cores have spent idle or waiting for a disk, and in all.
fn ticks() -> Result<(f64, f64)> {
    let stat = fs::read_to_string("/proc/stat")?;
    let kinds: Vec<f64> = stat.split_whitespace().skip(1).take(8).map(str::parse).collect::<Result<_, _>>()?;
    Ok((kinds[3] + kinds[4], kinds.iter().sum()))
}

async fn summary_of_records(address: &str) -> Result<Trailer> {
    let parts = Client::connect([address])?.backup(false).await?;
    match parts.try_fold(None, async |_, next| Ok(next.part)).await? {
        Some(Part::Trailer(trailer)) => Ok(trailer),
        _ => bail!("the backup of {address} has no end"),
    }
}

/// Gives how many records both masters hold.
async fn compare(leader: &str, newcomer: &str) -> Result<u64> {
    let start = Instant::now();
    loop {
        let (ours, theirs) = tokio::try_join!(summary_of_records(leader), summary_of_records(newcomer))?;
        if ours.revision == theirs.revision {
            ensure!(ours == theirs, "the leader holds {ours:?}, and the newcomer {theirs:?}");
            return Ok(ours.records);
        }
        ensure!(start.elapsed() < SETTLING_TIME, "the records keep changing");
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut given = std::env::args().filter_map(|word| word.parse().ok());
    let (jobs, seconds) = (given.next().unwrap_or(JOBS), given.next().unwrap_or(SECONDS));
    let mut server = Server::fresh(Layout::Masters(3), SLOTS, &[]).await?;
    let (client, path) = (server.client.clone(), server.write("workflow", &workflow(&["echo done"]))?);

    let (first, start, ticks_before) = (client.describe().await?, Instant::now(), ticks()?);
    let (load, mut submitters) = (Arc::new(Load::default()), JoinSet::new());
    for _ in 0..SUBMITTERS {
        submitters.spawn(submit_in_turn(client.clone(), path.clone(), load.clone()));
    }
    while load.finished.load(Relaxed) < jobs || start.elapsed().as_secs() < seconds {
        tokio::time::sleep(LOOK_INTERVAL).await;
        submitters.try_join_next().transpose()?.transpose()?;
    }
    let (loaded, finished, ticks_after) = (start.elapsed().as_secs_f64(), load.finished.load(Relaxed), ticks()?);
    let busy = 1.0 - (ticks_after.0 - ticks_before.0) / (ticks_after.1 - ticks_before.1);
    println!(
        "| | |\n|---|--:|\n| Full load lasted, s | {loaded:.0} |\n| The cores were busy, % | {:.0} |",
        busy * 100.0
    );
    println!("| Workflows finished | {finished} |\n| Elections | {} |", client.describe().await?.term - first.term);

    let start = Instant::now();
    server.add_master().await?;
    println!("| From the fourth master's start to its vote, s | {:.1} |", start.elapsed().as_secs_f64());
    println!("| Workflows finished meanwhile | {} |", load.finished.load(Relaxed) - finished);
    load.is_stopping.store(true, Relaxed);
    submitters.join_all().await.into_iter().collect::<Result<()>>()?;
    let leader = server.leader().await?;
    println!("| Peak memory of the fourth master, MiB | {:.0} |", server.masters[3].peak_mebibytes()?);
    println!("| Peak memory of the leader, MiB | {:.0} |", server.masters[leader].peak_mebibytes()?);
    let store = fs::metadata(server.masters[leader].data.join("store.redb"))?;
    println!("| The leader's store, MiB | {} |", store.len() >> 20);
    println!("| Records, the same on both | {} |", compare(&server.addresses[leader], &server.addresses[3]).await?);

    let log = fs::read_to_string(server.folder.join("master4.log"))?;
    ensure!(log.contains("installed the leader's snapshot"), "the newcomer was sent no snapshot");
    ensure!(client.describe().await?.term == first.term, "there was an election");
    Ok(())
}
