//! Watches the disk of the data folder, makes room on it, and stops new work from coming while it is full.

use std::{io, sync::Arc, time::Duration};

use howdah_filesystems::disk::Room;
use tokio::time::{Instant, sleep};

use super::{Agent, cleanup, profile::MIN_FREE_SETTING};

const LOOK_INTERVAL: Duration = Duration::from_millis(500);
/// For what costs more than a look: a trial write, and going through the folders.
const EFFORT_INTERVAL: Duration = Duration::from_secs(5);
const DEFAULT_MIN_FREE_BYTES: u64 = 100 << 20;
/// The default is at most one part in so many of the disk, so that a small one is not full from the start.
const MIN_FREE_PARTS: u64 = 20;

pub(super) async fn watch(agent: Arc<Agent>) {
    let mut last_effort = Instant::now();
    loop {
        sleep(LOOK_INTERVAL).await;
        let (owner, try_hard) = (Arc::clone(&agent), last_effort.elapsed() > EFFORT_INTERVAL);
        let _ = tokio::task::spawn_blocking(move || look(&owner, try_hard)).await;
        if try_hard {
            last_effort = Instant::now();
        }
    }
}

/// Brings [`Agent::trouble`] up to date. The text has no figure that moves, because each change costs a commit.
pub(super) fn look(agent: &Agent, try_hard: bool) {
    let (folder, was_troubled) = (agent.layout.root().display(), !agent.trouble.borrow().is_empty());
    let mut lack = shortage(agent, was_troubled);
    if lack.is_some() && (try_hard || !was_troubled) {
        cleanup::make_room(agent, || shortage(agent, true).map_or(0, |(bytes, _)| bytes));
        lack = shortage(agent, was_troubled);
    }
    let trouble = match lack {
        Some((_, min_bytes)) => format!(
            "the disk of {folder} is full; the worker takes work again once {} MiB are free (see {MIN_FREE_SETTING})",
            (2 * min_bytes).div_ceil(1 << 20)
        ),
        None if !try_hard && !was_troubled => return,
        None => try_write(agent).err().map(|error| format!("cannot write to {folder}: {error}")).unwrap_or_default(),
    };
    if *agent.trouble.borrow() != trouble {
        match &*trouble {
            "" => tracing::info!("the worker can write to {folder}, and takes work again"),
            _ => tracing::error!("the worker takes no new work: {trouble}"),
        }
        agent.trouble.send_replace(trouble);
    }
}

/// The bytes that are lacking, and the least that must be free. To recover takes twice that, or work would start
/// and stop at each look.
fn shortage(agent: &Agent, to_recover: bool) -> Option<(u64, u64)> {
    // Some file systems give no figures. The trial write still speaks for those.
    let room = Room::around(agent.layout.root()).ok().filter(|room| room.disk_bytes > 0)?;
    let default = DEFAULT_MIN_FREE_BYTES.min(room.disk_bytes / MIN_FREE_PARTS);
    let min_bytes = agent.profile.min_free_bytes.unwrap_or(default).min(u64::MAX / 2);
    let wanted = if to_recover { 2 * min_bytes } else { min_bytes };
    (room.free_bytes < wanted).then(|| (wanted - room.free_bytes, min_bytes))
}

/// Finds what the free space does not show: a quota, or a disk that has turned read-only.
fn try_write(agent: &Agent) -> io::Result<()> {
    io::Write::write_all(&mut tempfile::tempfile_in(agent.layout.root())?, b"?")
}
