//! Whether a data folder has room, and how long a sync there takes.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use howdah_filesystems::disk::Room;
use howdah_proto::model::Finding;
use nix::sys::statfs::{TMPFS_MAGIC, statfs};

const SYNCS: usize = 9;
/// Every step waits for two syncs.
const SLOW_SYNC: Duration = Duration::from_millis(25);
/// A follower that is this slow is close to missing an election timeout.
const FAULTY_SYNC: Duration = Duration::from_millis(250);
const LOW_FREE_BYTES: u64 = 1 << 30;

pub fn examine(data: &Path) -> Vec<Finding> {
    let place = data.display();
    let mut findings = vec![match sync_time(data) {
        Ok(time) => judge(time, data),
        Err(error) => {
            Finding::fault("disk", format!("cannot write to {place}: {error}"), "make room, or mend the disk")
        }
    }];
    if statfs(data).is_ok_and(|disk| disk.filesystem_type() == TMPFS_MAGIC) {
        findings.push(Finding::warning(
            "disk",
            format!("{place} is in memory, and a reboot empties it"),
            "put --data on a disk",
        ));
    }
    let room = Room::around(data).ok().filter(|room| room.free_bytes < LOW_FREE_BYTES.min(room.disk_bytes / 10));
    let low = |room: Room| format!("the disk of {place} has only {} MiB free", room.free_bytes >> 20);
    findings.extend(room.map(|room| Finding::warning("disk", low(room), "make room, or shorten the retention")));
    findings
}

/// The median.
fn sync_time(folder: &Path) -> io::Result<Duration> {
    let (file, mut times) = (tempfile::tempfile_in(folder)?, [Duration::ZERO; SYNCS]);
    for time in &mut times {
        let start = Instant::now();
        file.write_all_at(&[1; 4096], 0)?;
        file.sync_data()?;
        *time = start.elapsed();
    }
    times.sort_unstable();
    Ok(times[SYNCS / 2])
}

fn judge(time: Duration, data: &Path) -> Finding {
    let text = format!("a sync in {} takes {:.1} ms", data.display(), time.as_secs_f64() * 1000.0);
    let remedy = "put --data on a local SSD that no DataNode or database keeps busy";
    match time {
        _ if time >= FAULTY_SYNC => Finding::fault("disk", text, remedy),
        _ if time >= SLOW_SYNC => Finding::warning("disk", text, remedy),
        _ => Finding::ok("disk", text),
    }
}

#[cfg(test)]
mod tests {
    use howdah_proto::model::finding::Level;

    use super::*;

    #[test]
    fn a_slow_or_missing_folder_is_found() {
        let levels = [1, 30, 300].map(|millis| judge(Duration::from_millis(millis), Path::new("/d")).level());
        assert_eq!(levels, [Level::Ok, Level::Warning, Level::Fault]);
        assert!(examine(Path::new("/no/such/folder"))[0].text.starts_with("cannot write to /no/such/folder"));
    }
}
