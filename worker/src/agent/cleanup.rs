//! Removes what attempts leave behind: work folders, idle launchers, their files, and old output.

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use howdah_common::configuration::Configuration;
use tokio::time::{MissedTickBehavior, interval};

use super::{Agent, journal::State};
use crate::layout::Key;

const RETENTION_SETTING: &str = "howdah.worker.output.retention.days";
const DEFAULT_RETENTION_DAYS: u32 = 30;
const OUTPUT_SWEEP_INTERVAL: Duration = Duration::from_secs(3600);
const LAUNCHER_IDLE_LIMIT: Duration = Duration::from_secs(5);

pub(super) fn retention(site: &Configuration) -> Duration {
    let days = site.get(RETENTION_SETTING).map_or(DEFAULT_RETENTION_DAYS, |text| {
        text.trim().parse().unwrap_or_else(|_| {
            tracing::warn!("{RETENTION_SETTING} is [{text}], not a number of days; no output will be removed");
            u32::MAX
        })
    });
    Duration::from_secs(24 * 3600) * days
}

pub(super) async fn run(agent: Arc<Agent>, retention: Duration) {
    let (mut launchers, mut outputs) = (interval(LAUNCHER_IDLE_LIMIT), interval(OUTPUT_SWEEP_INTERVAL));
    launchers.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            _ = launchers.tick() => {
                agent.java_files.end_idle();
                remove_launcher_files(&agent, agent.launchers.end_idle(LAUNCHER_IDLE_LIMIT).await);
            }
            _ = outputs.tick() => {
                let agent = Arc::clone(&agent);
                tokio::task::spawn_blocking(move || {
                    remove_old_output(&agent.layout.outputs(), retention, |key| agent.attempts.holds(key));
                });
            }
        }
    }
}

/// Must run before the first assignment, whose files it would take for leftovers.
pub(super) fn remove_leftovers(agent: &Agent, attempts: &BTreeMap<String, State>) {
    let mut needed = HashSet::new();
    for (id, state) in attempts {
        needed.insert(agent.layout.work_folder(&Key::of(id)));
        if let State::Intended(intent) = state {
            needed.insert(agent.layout.launcher(&intent.launcher));
        }
    }
    entries(&agent.layout.launchers()).filter(|file| !needed.contains(file)).for_each(|file| remove_file(&file));
    let folders: Vec<_> = entries(&agent.layout.work_folders()).filter(|folder| !needed.contains(folder)).collect();
    agent.spawn(async {
        for folder in folders {
            remove_work_folder(folder).await;
        }
    });
}

/// Such a file may hold the only durable copy of an outcome until the journal is synced.
pub(super) fn remove_launcher_files(agent: &Arc<Agent>, files: Vec<PathBuf>) {
    if files.is_empty() {
        return;
    }
    let owner = Arc::clone(agent);
    agent.spawn(async move {
        if owner.journal.sync().await.is_ok() {
            files.iter().for_each(|file| remove_file(file));
        }
    });
}

pub(super) async fn remove_work_folder(folder: PathBuf) {
    let removal = move || {
        let removed = fs::remove_dir_all(&folder).or_else(|_| unprotect(&folder).and(fs::remove_dir_all(&folder)));
        warn_unless_gone(&folder, removed);
    };
    let _ = tokio::task::spawn_blocking(removal).await;
}

/// An action may leave folders that are read-only, as some build tools do.
fn unprotect(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.is_dir() {
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
        entries(path).try_for_each(|entry| unprotect(&entry))?;
    }
    Ok(())
}

fn remove_old_output(folder: &Path, retention: Duration, is_held: impl Fn(&str) -> bool) {
    for file in entries(folder) {
        let age = fs::metadata(&file).and_then(|metadata| metadata.modified()).ok().and_then(|at| at.elapsed().ok());
        if age.is_some_and(|age| age > retention) && !is_held(&file.file_stem().unwrap_or_default().to_string_lossy()) {
            remove_file(&file);
        }
    }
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
        remove_old_output(folder.path(), retention(&Configuration::new()), |key| key == "held");
        let left = ["old", "held", "new"].map(|name| folder.path().join(format!("{name}.stdout")).exists());
        assert_eq!(left, [false, true, true]);
    }
}
