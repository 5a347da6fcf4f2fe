//! The attempts whose output is only on this worker, and how they are remembered over a restart.
//!
//! Most are archived within a moment. Until then they stay in the journal, so a new agent reports them and is released
//! from them once more. One that has to wait gets a symbolic link whose target is its id: one call makes it whole, and
//! it needs no block of a full disk.

use std::{
    collections::{HashMap, VecDeque},
    fs, io,
    os::unix::fs::symlink,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use howdah_custody::journal::Entry;
use howdah_filesystems::disk;
use howdah_proto::archive::Details;
use prost::Message;
use tokio::{sync::Notify, time::sleep};

use super::{Agent, journal::Journal, lock};
use crate::{
    details,
    layout::{Key, Layout},
};

const LINK_DELAY: Duration = Duration::from_secs(1);

pub(super) struct Unarchived {
    layout: Layout,
    pub queue: Mutex<VecDeque<String>>,
    pub added: Notify,
    /// Also has those that are being sent.
    waiting: Mutex<HashMap<Key, Kept>>,
    /// Those that no launcher has put in a file, encoded. They come with the outcome, and so before the release.
    details: Mutex<HashMap<Key, Vec<u8>>>,
}

enum Kept {
    InJournal { attempt_id: String, since: Instant },
    Linked,
}

impl Unarchived {
    pub fn load(layout: &Layout, is_held: impl Fn(&str) -> bool) -> io::Result<Self> {
        if !layout.unarchived().exists() {
            // A release without an archive may have left output here, which is then the only copy.
            let draft = layout.unarchived().with_extension("new");
            fs::create_dir_all(&draft)?;
            for (file, _) in disk::entries(&layout.outputs()) {
                let key = file.file_stem().unwrap_or_default();
                let id = Key::attempt_id(&key.to_string_lossy()).filter(|id| !is_held(id));
                match id.map(|id| symlink(id, draft.join(key))) {
                    Some(Err(error)) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                    _ => {}
                }
            }
            fs::rename(draft, layout.unarchived())?;
        }
        let ids = disk::entries(&layout.unarchived()).filter_map(|(link, _)| fs::read_link(link).ok());
        let queue: VecDeque<_> = ids.filter_map(|id| id.into_os_string().into_string().ok()).collect();
        let waiting = Mutex::new(queue.iter().map(|id| (Key::of(id), Kept::Linked)).collect());
        let (added, details) = Default::default();
        Ok(Self { layout: layout.clone(), queue: Mutex::new(queue), added, waiting, details })
    }

    /// Says whether it is new here.
    pub fn add(&self, attempt_id: &str) -> bool {
        let (key, mut waiting) = (Key::of(attempt_id), lock(&self.waiting));
        if waiting.contains_key(&key) {
            return false;
        }
        waiting.insert(key, Kept::InJournal { attempt_id: attempt_id.to_owned(), since: Instant::now() });
        lock(&self.queue).push_back(attempt_id.to_owned());
        self.added.notify_one();
        true
    }

    pub fn holds(&self, key: &str) -> bool {
        lock(&self.waiting).contains_key(key)
    }

    pub fn count(&self) -> usize {
        lock(&self.waiting).len()
    }

    pub fn keep_details(&self, key: Key, encoded: Vec<u8>) {
        if !encoded.is_empty() {
            lock(&self.details).insert(key, encoded);
        }
    }

    /// Encoded, from memory or else from their file.
    pub fn details(&self, key: &Key) -> io::Result<Vec<u8>> {
        let unfiled = lock(&self.details).get(key).cloned();
        unfiled.map_or_else(|| details::read(&self.layout, key).map(|it: Details| it.encode_to_vec()), Ok)
    }

    /// The archive has it, or will never take it.
    pub fn remove(&self, attempt_id: &str, is_stored: bool, journal: &Journal) {
        let key = Key::of(attempt_id);
        if !is_stored {
            self.file_details(&key);
        }
        let kept = lock(&self.waiting).remove(&key);
        match kept {
            Some(Kept::InJournal { .. }) => journal.append(Entry::forgotten(attempt_id)),
            // A link that stays only has the log sent once more.
            _ => drop(fs::remove_file(self.layout.unarchived().join(key.to_string()))),
        }
        lock(&self.details).remove(&key);
    }

    fn file_details(&self, key: &Key) {
        let mut unfiled = lock(&self.details);
        unfiled.remove(key).into_iter().for_each(|encoded| details::add(&self.layout, key, &encoded));
    }

    fn overdue(&self, delay: Duration) -> Vec<Key> {
        let is_overdue = |kept: &Kept| matches!(kept, Kept::InJournal { since, .. } if since.elapsed() >= delay);
        lock(&self.waiting).iter().filter(|(_, kept)| is_overdue(kept)).map(|(key, _)| key.clone()).collect()
    }

    fn link(&self, key: &Key, journal: &Journal) {
        let mut waiting = lock(&self.waiting);
        let Some(kept) = waiting.get_mut(key) else { return };
        let Kept::InJournal { attempt_id, .. } = std::mem::replace(kept, Kept::Linked) else { return };
        self.file_details(key);
        let link = self.layout.unarchived().join(key.to_string());
        if let Err(error) = symlink(&attempt_id, &link) {
            tracing::warn!("cannot write {}, so a restart would not archive that output: {error}", link.display());
        }
        journal.append(Entry::forgotten(&attempt_id));
    }

    /// Writes down all that is only in memory.
    pub fn close(&self, journal: &Journal) {
        self.overdue(Duration::ZERO).iter().for_each(|key| self.link(key, journal));
        lock(&self.details).drain().for_each(|(key, encoded)| details::add(&self.layout, &key, &encoded));
    }
}

/// Keeps the journal and the agent's memory from growing while the archive is slow or away.
pub(super) async fn link_overdue(agent: Arc<Agent>) {
    loop {
        sleep(LINK_DELAY).await;
        let (overdue, owner) = (agent.unarchived.overdue(LINK_DELAY), Arc::clone(&agent));
        if !overdue.is_empty() {
            let link = move || overdue.iter().for_each(|key| owner.unarchived.link(key, &owner.journal));
            let _ = tokio::task::spawn_blocking(link).await;
        }
        agent.journal.flush();
    }
}
