//! Drops the entries of the log that the store holds and that no follower is likely to need.
//!
//! openraft's own rule counts entries only. It would let large ones fill the disk. It would also drop those that
//! follow a snapshot while that is still being sent, so that a busy leader had to send one after another.

use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use openraft::{Instant, RaftMetrics};

use super::log::Log;
use super::peers::Peers;
use super::{Raft, Types};

const INTERVAL: Duration = Duration::from_secs(1);
const MAX_LOG_BYTES: u64 = 256 << 20;
/// While a follower is catching up.
const MAX_HELD_LOG_BYTES: u64 = 4 << 30;
/// A follower that has not answered for this long is not catching up.
const FOLLOWER_SILENCE: Duration = Duration::from_secs(10);

/// Returns once Raft has stopped.
pub(super) async fn run(raft: &Raft, log: &Log, peers: &Peers, kept_entries: u64) {
    loop {
        tokio::time::sleep(INTERVAL).await;
        let metrics = raft.metrics().borrow_watched().clone();
        let end = |id: Option<super::wire::LogId>| id.map_or(0, |id| id.index + 1);
        let needed = if peers.is_sending_snapshot() { Some(0) } else { first_needed(&metrics) };
        let (start, synced) = (end(metrics.purged), end(metrics.snapshot));
        let bytes = log.bytes_on_disk();
        // Only what is in a snapshot can be dropped, and they are otherwise taken by the count of entries.
        if bytes > MAX_LOG_BYTES && synced < end(metrics.last_applied) && raft.trigger().snapshot().await.is_err() {
            return;
        }
        let first_kept = first_kept(start..synced, bytes, needed, kept_entries);
        if first_kept > start && raft.trigger().purge_log(first_kept - 1).await.is_err() {
            return;
        }
    }
}

/// The first entry that some follower in touch still lacks.
fn first_needed(metrics: &RaftMetrics<Types>) -> Option<u64> {
    let heard = metrics.heartbeat.as_ref()?;
    let is_in_touch = |id| heard.get(id).copied().flatten().is_some_and(|at| Instant::elapsed(&*at) < FOLLOWER_SILENCE);
    let followers = metrics.replication.iter().flatten().filter(|(id, _)| is_in_touch(id));
    followers.map(|(_, matched)| matched.map_or(0, |id| id.index + 1)).min()
}

/// `synced` are the entries of the log that the store holds durably.
fn first_kept(synced: std::ops::Range<u64>, log_bytes: u64, needed: Option<u64>, kept_entries: u64) -> u64 {
    let mut first = synced.end.saturating_sub(kept_entries);
    if log_bytes > MAX_LOG_BYTES {
        first = first.max(synced.start.midpoint(synced.end + 1));
    }
    needed.filter(|_| log_bytes <= MAX_HELD_LOG_BYTES).map_or(first, |needed| first.min(needed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_is_bounded_by_entries_and_bytes_unless_a_follower_is_catching_up() {
        assert_eq!(first_kept(0..1000, 0, None, 100), 900);
        assert_eq!(first_kept(40..60, MAX_LOG_BYTES + 1, None, 100), 50);
        assert_eq!(first_kept(59..60, MAX_LOG_BYTES + 1, None, 100), 60);
        assert_eq!(first_kept(0..1000, MAX_LOG_BYTES + 1, Some(7), 100), 7);
        assert_eq!(first_kept(0..1000, MAX_HELD_LOG_BYTES + 1, Some(7), 100), 900);
    }
}
