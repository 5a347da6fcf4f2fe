//! Keeps the files that were fetched from other machines, so that each is fetched once and again when it changes.
//!
//! Launchers are separate processes, so the folder is its own index. An entry is named by what it is a copy of, is
//! complete once it has that name, and is locked while it is filled or read. Its time is that of its last use.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use howdah_filesystems::{FileSystem, Status, disk};
use nix::fcntl::OFlag;
use sha2::{Digest, Sha256};

use crate::{
    actions::{Context, number},
    failure::Failure,
};

pub(crate) const SIZE_SETTING: &str = "howdah.worker.cache.size.mb";
pub(crate) const DEFAULT_SIZE_MB: u64 = 10 << 10;
const LOCK: &str = "lock";
const DRAFT: &str = "draft";

/// Makes `destination` a copy of `source`. With `may_share`, it may be a read-only link instead.
pub(super) async fn fetch(
    context: &Context<'_>,
    files: &dyn FileSystem,
    source: &Status,
    destination: &Path,
    may_share: bool,
) -> Result<(), Failure> {
    let max_bytes = number(context.site, SIZE_SETTING)?.unwrap_or(DEFAULT_SIZE_MB).saturating_mul(1 << 20);
    let local = |error: io::Error| Failure::local(&format!("keep a copy of {}", source.uri), &error);
    if source.uri.is_local() || source.size_bytes > max_bytes {
        files.download(&source.uri, destination).await.map_err(Failure::fetching)?;
        return fs::set_permissions(destination, Permissions::from_mode(0o755)).map_err(local);
    }
    let folder = context.own_uid.map_or_else(|| context.layout.cache(), |uid| context.layout.cache_of(uid));
    let entry = folder.join(key(&context.assignment.user, source));
    let _lock = lock(entry.with_extension(LOCK)).await.map_err(local)?;
    if !entry.exists() {
        trim(&folder, (max_bytes - source.size_bytes, Duration::MAX));
        let draft = entry.with_extension(DRAFT);
        // A launcher that was killed may have left one.
        let _ = fs::remove_file(&draft);
        files.download(&source.uri, &draft).await.map_err(Failure::fetching)?;
        seal(&draft, &entry).map_err(local)?;
    }
    hand_out(&entry, destination, may_share).map_err(local)
}

/// With the user, because to see a file is not to be allowed to read it.
fn key(user: &str, source: &Status) -> String {
    let modified = source.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
    let tag = source.tag.as_deref().unwrap_or_default();
    format!("{:x}", Sha256::digest(format!("{user}\0{}\0{}\0{modified}\0{tag}", source.uri, source.size_bytes)))
}

async fn lock(path: PathBuf) -> io::Result<File> {
    let take = move || loop {
        let file = File::create(&path)?;
        file.lock()?;
        // Whoever held it may have removed it.
        if file.metadata()?.nlink() > 0 {
            return Ok(file);
        }
    };
    tokio::task::spawn_blocking(take).await?
}

/// Synced before it gets its name, or a power cut could leave a short jar that looks complete.
fn seal(draft: &Path, entry: &Path) -> io::Result<()> {
    fs::set_permissions(draft, Permissions::from_mode(0o555))?;
    File::open(draft)?.sync_all()?;
    fs::rename(draft, entry)
}

fn hand_out(entry: &Path, destination: &Path, may_share: bool) -> io::Result<()> {
    File::open(entry)?.set_modified(SystemTime::now())?;
    if may_share {
        return fs::hard_link(entry, destination);
    }
    fs::copy(entry, destination)?;
    fs::set_permissions(destination, Permissions::from_mode(0o755))
}

/// Removes the longest unused entries until the rest are within a size and an age, and gives their size. It spares
/// those that a launcher holds, and those that are linked into a work folder. Users' own folders in it count too.
pub(crate) fn trim(folder: &Path, limits: (u64, Duration)) -> u64 {
    let of_users = || disk::entries(folder).filter(|(_, it)| it.is_dir()).flat_map(|(user, _)| disk::entries(&user));
    let is_entry = |file: &Path, it: &fs::Metadata| it.is_file() && file.extension().is_none_or(|kind| kind == DRAFT);
    let files = || disk::entries(folder).chain(of_users()).filter(move |(file, metadata)| is_entry(file, metadata));
    disk::trim(files, limits, |file, metadata| {
        // It is neither made nor followed: this may be root, in a user's folder.
        let (lock, flags) = (file.with_extension(LOCK), (OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK).bits());
        let opened = File::options().read(true).custom_flags(flags).open(&lock).ok();
        let is_free = metadata.nlink() == 1 && opened.as_ref().is_none_or(|lock| lock.try_lock().is_ok());
        is_free && fs::remove_file(file).inspect(|()| _ = fs::remove_file(&lock)).is_ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_unused_entries_go_unless_they_are_held() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["held", "linked", "old", "new", "newest"];
        for (name, days) in names.into_iter().zip([5, 4, 3, 2, 1]) {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_len(10).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 3600)).unwrap();
        }
        let held = File::create(folder.path().join("held.lock")).unwrap();
        held.lock().unwrap();
        let work = tempfile::tempdir().unwrap();
        fs::hard_link(folder.path().join("linked"), work.path().join("a.jar")).unwrap();
        trim(folder.path(), (4 * disk::footprint(10), Duration::MAX));
        assert_eq!(names.map(|name| folder.path().join(name).exists()), [true, true, false, true, true]);
        trim(folder.path(), (u64::MAX, Duration::from_secs(3600)));
        assert_eq!(names.map(|name| folder.path().join(name).exists()), [true, true, false, false, false]);
    }
}
