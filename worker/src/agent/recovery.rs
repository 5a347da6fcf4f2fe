//! Finds the launchers that an earlier agent left, and what they have recorded.

use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    path::Path,
    sync::Arc,
};

use howdah_custody::LastWords;
use tokio::sync::oneshot;

use super::{Agent, attempt::Machine, journal::State};
use crate::{
    frame,
    protocol::{RECORD_VERSION, Record},
};

pub(super) fn recover(agent: &Arc<Agent>, attempts: BTreeMap<String, State>) {
    for task in howdah_custody::recover(&Machine(Arc::clone(agent)), attempts) {
        agent.spawn(task);
    }
}

pub(super) fn last_words(launcher_file: &Path) -> Option<LastWords> {
    let (Record { version, attempt_id, outcome, retired }, _) = frame::decode(&fs::read(launcher_file).ok()?)?;
    (version == RECORD_VERSION).then_some(LastWords { attempt_id, outcome, retired })
}

/// The launcher's file, if the launcher still holds it.
pub(super) fn locked(launcher_file: &Path) -> Option<File> {
    File::open(launcher_file).ok().filter(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Waits on a thread of its own, because the runtime would wait at its shutdown for one from its pool.
pub(super) async fn unlocked(file: File) {
    let (done, ended) = oneshot::channel();
    std::thread::spawn(move || {
        while file.lock_shared().is_err_and(|error| error.kind() == std::io::ErrorKind::Interrupted) {}
        let _ = done.send(());
    });
    let _ = ended.await;
}
