//! Keeps a folder of this machine within bounds: who may enter it, the room on its disk, and which files go first.

use std::{
    collections::BTreeMap,
    fs::{self, Metadata},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

/// Even an empty file takes an inode, so each counts as whole blocks.
const BLOCK_BYTES: u64 = 4096;
/// Ages are told apart to one part in 2 to this power, so that millions of files need only a few thousand counters.
const AGE_BITS: u32 = 7;
const STICKY: u32 = 0o1000;

#[derive(Debug, Clone, Copy)]
pub struct Room {
    /// What an account other than root can still use. It is 0 when the inodes have run out.
    pub free_bytes: u64,
    pub disk_bytes: u64,
}

impl Room {
    /// Of the disk that holds `folder`.
    pub fn around(folder: &Path) -> io::Result<Self> {
        let disk = rustix::fs::statvfs(folder)?;
        // Btrfs, which has no fixed number of inodes, says that it has none.
        let free_blocks = if disk.f_files > 0 && disk.f_favail == 0 { 0 } else { disk.f_bavail };
        let bytes = |blocks: u64| blocks.saturating_mul(disk.f_frsize);
        Ok(Self { free_bytes: bytes(free_blocks), disk_bytes: bytes(disk.f_blocks) })
    }
}

/// Gives a data folder this mode, unless it is one that all users need.
pub fn make_private(folder: &Path, mode: u32) -> io::Result<()> {
    if folder.metadata()?.permissions().mode() & STICKY != 0 {
        return Err(io::Error::other("it is shared, as /tmp is"));
    }
    fs::set_permissions(folder, fs::Permissions::from_mode(mode))
}

/// Whether a write failed for lack of room, on the disk or in a quota.
pub fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// What a file of this length counts as.
pub fn footprint(length: u64) -> u64 {
    length.div_ceil(BLOCK_BYTES).max(1).saturating_mul(BLOCK_BYTES)
}

/// What a folder holds directly. Whatever cannot be read, or has gone meanwhile, is left out.
pub fn entries(folder: &Path) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|it| Some((it.path(), it.metadata().ok()?)))
}

/// Offers files to `remove`, which says whether it did, until the rest fit `max_bytes` and none is over `max_age`.
/// The oldest go first. It returns what the rest count as.
///
/// `files` is listed more than once, because a list of them all may not fit in memory.
pub fn trim<I: Iterator<Item = (PathBuf, Metadata)>>(
    files: impl Fn() -> I,
    (max_bytes, max_age): (u64, Duration),
    mut remove: impl FnMut(&Path, &Metadata) -> bool,
) -> u64 {
    let now = SystemTime::now();
    let age = |file: &Metadata| file.modified().ok().and_then(|at| now.duration_since(at).ok()).unwrap_or_default();
    // All that are older than this were offered in an earlier round, and are still there because they are in use.
    let mut offered = u128::MAX;
    loop {
        let (mut by_age, mut total, mut has_expired) = (BTreeMap::<u128, u64>::new(), 0, false);
        for (_, file) in files() {
            total += footprint(file.len());
            if rounded(age(&file)) < offered {
                *by_age.entry(rounded(age(&file))).or_default() += footprint(file.len());
                has_expired |= age(&file) > max_age;
            }
        }
        if by_age.is_empty() || (total <= max_bytes && !has_expired) {
            return total;
        }
        let mut left = total;
        let mut enough = by_age.iter().rev().skip_while(|(_, bytes)| {
            left -= **bytes;
            left > max_bytes
        });
        let youngest = enough.next().map_or(0, |(age, _)| *age);
        for (path, file) in files().filter(|(_, file)| rounded(age(file)) < offered) {
            let class = rounded(age(&file));
            let is_excess = class > youngest || (class == youngest && total > max_bytes);
            if (is_excess || age(&file) > max_age) && remove(&path, &file) {
                total = total.saturating_sub(footprint(file.len()));
            }
        }
        if total <= max_bytes {
            return total;
        }
        offered = youngest;
    }
}

fn rounded(age: Duration) -> u128 {
    let dropped = (u128::BITS - age.as_micros().leading_zeros()).saturating_sub(AGE_BITS);
    age.as_micros() >> dropped << dropped
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = Duration::from_secs(24 * 3600);

    /// Files of one block, named by their age in days. Gives those that are left.
    fn check(max_blocks: u64, max_days: u32, in_use: &[&str]) -> String {
        let folder = tempfile::tempdir().unwrap();
        for days in 1..=6 {
            let file = fs::File::create(folder.path().join(days.to_string())).unwrap();
            file.set_modified(SystemTime::now() - DAY * days).unwrap();
        }
        let remove =
            |path: &Path, _: &Metadata| !in_use.iter().any(|it| path.ends_with(it)) && fs::remove_file(path).is_ok();
        let bytes = trim(|| entries(folder.path()), (max_blocks * BLOCK_BYTES, DAY * max_days), remove);
        let left: String = ('1'..='6').filter(|name| folder.path().join(name.to_string()).exists()).collect();
        assert_eq!(bytes, left.len() as u64 * BLOCK_BYTES);
        left
    }

    #[test]
    fn the_oldest_files_go_first_and_those_in_use_stay() {
        assert_eq!(check(6, 7, &[]), "123456");
        assert_eq!(check(4, 7, &[]), "1234");
        assert_eq!(check(6, 3, &["5"]), "125");
        assert_eq!(check(3, 7, &["4", "6"]), "146");
        assert_eq!(check(0, 7, &["2"]), "2");
    }
}
