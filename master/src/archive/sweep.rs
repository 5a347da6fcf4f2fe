//! Removes archived logs whose jobs are purged, and then the oldest, until the rest fit their limit.

use std::collections::BinaryHeap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use howdah_filesystems::Uri;
use tokio::time::sleep;
use tonic::Status;

use super::shelf::Shelf;
use super::{Keeper, SIZE_SETTING, unavailable};
use crate::consensus::Leadership;

const RETRY_PAUSE: Duration = Duration::from_secs(60);
const MIN_PAUSE: Duration = Duration::from_secs(1);
/// How many of the oldest logs one pass remembers. A list of them all may not fit in memory.
const MAX_CANDIDATES: usize = 50_000;

/// A full archive is cut to this, so that the next log does not start another sweep.
fn target(max_bytes: u64) -> u64 {
    max_bytes / 10 * 9
}

/// Below [`target`], or a repair would bring back what a sweep has just removed.
pub fn repair_limit(max_bytes: u64) -> u64 {
    max_bytes / 10 * 6
}

pub async fn run(keeper: &Keeper) {
    while keeper.ready().await.is_err() {
        sleep(MIN_PAUSE).await;
    }
    // Apart, so that a file system which hangs cannot let this master's own disk fill.
    let own = async {
        loop {
            let homes = keeper.own.homes().await;
            tokio::select! {
                () = sleep(sweep_and_tell(keeper, &keeper.own, homes).await) => {}
                () = async { sleep(MIN_PAUSE).await; keeper.sweep_wanted.notified().await } => {}
            }
        }
    };
    let shared = async {
        let (Some(shelf), mut leadership) = (&keeper.shared, keeper.consensus.leadership()) else { return };
        while leadership.wait_for(|it| matches!(it, Leadership::Leading { .. })).await.is_ok() {
            // Not the folders of earlier ids: the cluster that this one was restored from may still be running.
            let homes = keeper.consensus.cluster_id().iter().map(|id| shelf.home(id)).collect();
            sleep(sweep_and_tell(keeper, shelf, homes).await).await;
        }
    };
    tokio::join!(own, shared);
}

/// Gives the time until the next sweep.
async fn sweep_and_tell(keeper: &Keeper, shelf: &Shelf, homes: Result<Vec<Uri>, String>) -> Duration {
    let swept = async { sweep(keeper, shelf, &homes.map_err(unavailable)?).await };
    match swept.await {
        Ok(0) => {}
        Ok(count) => tracing::info!("the log archive was full, and lost its oldest {count} logs (see {SIZE_SETTING})"),
        Err(status) => {
            tracing::warn!("cannot clean the log archive: {}", status.message());
            return RETRY_PAUSE.min(keeper.settings.purge_interval);
        }
    }
    keeper.settings.purge_interval
}

/// Gives how many logs went for lack of room.
async fn sweep(keeper: &Keeper, shelf: &Shelf, homes: &[Uri]) -> Result<usize, Status> {
    let (mut limit, mut evicted) = (shelf.max_bytes, 0);
    loop {
        let (mut oldest, mut total, before) = (BinaryHeap::new(), 0, shelf.used_bytes.load(Ordering::Relaxed));
        for home in homes {
            for folder in shelf.folders(home).await.map_err(unavailable)? {
                let logs = shelf.entries(&folder).await.map_err(unavailable)?;
                if logs.is_empty() {
                    shelf.remove_if_empty(&folder).await;
                    continue;
                }
                // After the listing, so that the records know every attempt that it shows.
                keeper.ready().await?;
                let workers = keeper.workers_of(logs.iter().map(|log| log.attempt_id.clone()).collect()).await?;
                for (log, worker) in logs.into_iter().zip(workers) {
                    if worker.is_none() {
                        shelf.remove(&log).await.map_err(unavailable)?;
                        continue;
                    }
                    total += log.bytes;
                    oldest.push(log);
                    if oldest.len() > MAX_CANDIDATES {
                        oldest.pop();
                    }
                }
            }
        }
        if total > limit {
            limit = target(shelf.max_bytes);
        }
        for log in oldest.into_sorted_vec() {
            if total > limit {
                shelf.remove(&log).await.map_err(unavailable)?;
                (total, evicted) = (total - log.bytes, evicted + 1);
            }
        }
        // What arrived meanwhile may be counted twice, which only brings the next sweep forward.
        shelf.used_bytes.fetch_add(total.wrapping_sub(before), Ordering::Relaxed);
        if total <= limit {
            return Ok(evicted);
        }
    }
}
