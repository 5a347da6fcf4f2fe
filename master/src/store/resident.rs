//! Keeps in memory, verified, the records that are read by the thousand.
//!
//! They are as large as redb's whole cache, so each list would otherwise read them from the file, and drive out the rest.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use howdah_engine::DIGEST_PREFIX;

/// Those beyond it are read like any other record.
const MAX_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Resident(Mutex<Held>);

#[derive(Default)]
struct Held {
    /// Each with a revision since which it has not changed.
    values: HashMap<Vec<u8>, (u64, Bytes)>,
    bytes: usize,
    /// The last revision that changed any such record.
    last_change: u64,
}

/// What one transaction does to such records.
#[derive(Default)]
pub(super) struct Changes {
    keys: Vec<Vec<u8>>,
    pub are_all_gone: bool,
}

fn belongs(key: &[u8]) -> bool {
    key.first() == Some(&DIGEST_PREFIX)
}

impl Changes {
    pub fn note(&mut self, key: &[u8]) {
        if belongs(key) {
            self.keys.push(key.to_vec());
        }
    }
}

impl Resident {
    /// The record as it was at `revision`, which is what `read` gives.
    pub fn get<E>(
        &self,
        key: &[u8],
        revision: u64,
        read: impl FnOnce() -> Result<Option<Bytes>, E>,
    ) -> Result<Option<Bytes>, E> {
        if !belongs(key) {
            return read();
        } else if let Some((_, value)) = self.held().values.get(key).filter(|(since, _)| *since <= revision) {
            return Ok(Some(value.clone()));
        }
        let Some(value) = read()? else { return Ok(None) };
        let held = &mut *self.held();
        if held.last_change <= revision && held.bytes + value.len() <= MAX_BYTES && !held.values.contains_key(key) {
            held.bytes += value.len();
            held.values.insert(key.to_vec(), (held.last_change, value.clone()));
        }
        Ok(Some(value))
    }

    /// Call it before `revision` can be read.
    pub fn forget(&self, changes: Changes, revision: u64) {
        if changes.are_all_gone {
            *self.held() = Held { last_change: revision, ..Held::default() };
        }
        for key in changes.keys {
            let held = &mut *self.held();
            held.bytes -= held.values.remove(&key).map_or(0, |(_, value)| value.len());
            held.last_change = revision;
        }
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
