//! Removes what attempts leave behind: work folders, idle launchers, their files, old output and cached files.

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use howdah_filesystems::disk;
use tokio::time::sleep;

use super::{Agent, journal::State};
use crate::{layout::Layout, program::cache};

const LAUNCHER_IDLE_LIMIT: Duration = Duration::from_secs(5);

pub(super) async fn end_idle_helpers(agent: Arc<Agent>) {
    loop {
        sleep(LAUNCHER_IDLE_LIMIT).await;
        agent.java_files.end_idle();
        remove_launcher_files(&agent, agent.launchers.end_idle(LAUNCHER_IDLE_LIMIT).await);
    }
}

pub(super) async fn sweep(agent: Arc<Agent>) {
    loop {
        let owner = Arc::clone(&agent);
        let round = tokio::task::spawn_blocking(move || {
            remove_unused_work_folders(&owner);
            cache::trim(&owner.layout.cache(), owner.profile.cache_limits);
            trim_output(&owner.layout.outputs(), owner.profile.output_limits, |key| needs_output(&owner, key));
        });
        let _ = round.await;
        sleep(agent.profile.sweep_interval).await;
    }
}

/// Gives up what can be had again, until no more bytes are `lacking`.
pub(super) fn make_room(agent: &Agent, lacking: impl Fn() -> u64) {
    let smaller = |trim: &dyn Fn((u64, Duration)) -> u64| {
        if lacking() > 0 {
            trim((trim((u64::MAX, Duration::MAX)).saturating_sub(lacking()), Duration::MAX));
        }
    };
    remove_unused_work_folders(agent);
    smaller(&|limits| cache::trim(&agent.layout.cache(), limits));
    if agent.profile.archives {
        smaller(&|limits| trim_output(&agent.layout.outputs(), limits, |key| needs_output(agent, key)));
    }
}

/// In this order, because an attempt is queued for the archive before it is released.
fn needs_output(agent: &Agent, key: &str) -> bool {
    agent.attempts.holds(key) || agent.unarchived.holds(key)
}

/// An attempt removes its own, unless the agent stops first or a stray process is still writing there.
fn remove_unused_work_folders(agent: &Agent) {
    let is_held = |folder: &PathBuf| agent.attempts.holds(&folder.file_name().unwrap_or_default().to_string_lossy());
    entries(&agent.layout.work_folders()).filter(|folder| !is_held(folder)).for_each(|folder| remove_folder(&folder));
}

/// Must run before the first assignment, whose files it would take for leftovers.
pub(super) fn remove_leftovers(agent: &Agent, attempts: &BTreeMap<String, State>) {
    let launcher = |state: &State| match state {
        State::Intended(intent) => Some(agent.layout.launcher(&intent.launcher)),
        State::Ended(_) => None,
    };
    let needed: HashSet<_> =
        attempts.values().filter_map(launcher).flat_map(|file| [Layout::spare_folder(&file), file]).collect();
    for leftover in entries(&agent.layout.launchers()).filter(|path| !needed.contains(path)) {
        if leftover.is_dir() { remove_folder(&leftover) } else { remove_file(&leftover) }
    }
}

/// Such a file may hold the only durable copy of an outcome until the journal is synced.
pub(super) fn remove_launcher_files(agent: &Arc<Agent>, files: Vec<PathBuf>) {
    if files.is_empty() {
        return;
    }
    let owner = Arc::clone(agent);
    agent.spawn(async move {
        remove_spare_folders(&files).await;
        if owner.journal.sync().await.is_ok() {
            files.iter().for_each(|file| remove_file(file));
        }
    });
}

/// The work folders that the launchers with these files kept for their next attempts.
pub(super) async fn remove_spare_folders(files: &[PathBuf]) {
    for file in files {
        remove_work_folder(Layout::spare_folder(file)).await;
    }
}

pub(super) async fn remove_work_folder(folder: PathBuf) {
    if fs::symlink_metadata(&folder).is_ok() {
        let _ = tokio::task::spawn_blocking(move || remove_folder(&folder)).await;
    }
}

fn remove_folder(folder: &Path) {
    warn_unless_gone(folder, fs::remove_dir_all(folder).or_else(|_| unprotect(folder).and(fs::remove_dir_all(folder))));
}

/// An action may leave folders that are read-only, as some build tools do. Root needs no such help, and a user could
/// swap a folder for a link under it.
fn unprotect(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.is_dir() && !nix::unistd::geteuid().is_root() {
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
        entries(path).try_for_each(|entry| unprotect(&entry))?;
    }
    Ok(())
}

/// An attempt's files go together, or one that is gone would be served as empty, and not from the archive.
fn trim_output(folder: &Path, limits: (u64, Duration), is_needed: impl Fn(&str) -> bool) -> u64 {
    let remove = |file: &Path, _: &fs::Metadata| {
        let may_go = !is_needed(&file.file_stem().unwrap_or_default().to_string_lossy());
        if may_go {
            ["stdout", "stderr", "details"].into_iter().for_each(|kind| remove_file(&file.with_extension(kind)));
        }
        may_go
    };
    disk::trim(|| disk::entries(folder), limits, remove)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn remove_file(file: &Path) {
    warn_unless_gone(file, fs::remove_file(file));
}

fn warn_unless_gone(path: &Path, removed: io::Result<()>) {
    if let Some(error) = removed.err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
        tracing::warn!("cannot remove {}: {error}", path.display());
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_old_output_of_released_attempts_is_removed() {
        let folder = tempfile::tempdir().unwrap();
        let month_ago = SystemTime::now() - Duration::from_secs(31 * 24 * 3600);
        for (name, written) in [("old", month_ago), ("held", month_ago), ("new", SystemTime::now())] {
            fs::File::create(folder.path().join(format!("{name}.stdout"))).unwrap().set_modified(written).unwrap();
        }
        fs::write(folder.path().join("old.stderr"), "").unwrap();
        trim_output(folder.path(), (u64::MAX, Duration::from_secs(30 * 24 * 3600)), |key| key == "held");
        assert!(!folder.path().join("old.stderr").exists());
        let left = ["old", "held", "new"].map(|name| folder.path().join(format!("{name}.stdout")).exists());
        assert_eq!(left, [false, true, true]);
    }
}
