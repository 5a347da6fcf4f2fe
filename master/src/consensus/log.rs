//! The Raft log on disk. It is the durable copy of every change: a commit costs one sync here, and no other.

use std::fmt::Debug;
use std::fs::{self, File};
use std::io;
use std::ops::{Bound, RangeBounds};
use std::path::Path;
use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use bytes::Bytes;
use howdah_proto::raft as pb;
use openraft::storage::{IOFlushed, RaftLogStorage};
use openraft::{LogState, RaftLogReader};
use prost::Message;
use raft_log::RaftLog;
use raft_log::api::raft_log_writer::RaftLogWriter;
use tokio::sync::oneshot;

use super::Types;
use super::wire::{self, Entry, LogId, Vote};
use crate::store::{Folder, REFILL, StoreError};

const FILE_BYTES: usize = 16 << 20;
const CACHE_BYTES: usize = 32 << 20;
const READ_BUFFER_BYTES: usize = 1 << 20;
/// The most that one message to a follower carries, unless a single entry is larger.
const MAX_APPEND_BYTES: usize = 1 << 20;
/// What `raft-log` ends each record with.
const CHECKSUM_BYTES: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Disk;

impl raft_log::Types for Disk {
    /// The term and the index.
    type LogId = (u64, u64);
    /// An encoded [`pb::Entry`].
    type LogPayload = Vec<u8>;
    /// The term, whether it is committed, and the master: in this order, a later vote compares greater.
    type Vote = (u64, (bool, u64));
    type Callback = Synced;
    type UserData = ();

    fn log_index(id: &Self::LogId) -> u64 {
        id.1
    }

    fn payload_size(payload: &Self::LogPayload) -> u64 {
        payload.len() as u64
    }
}

struct Synced(Box<dyn FnOnce(io::Result<()>) + Send>);

impl raft_log::Callback for Synced {
    fn send(self, result: io::Result<()>) {
        self.0(result);
    }
}

#[derive(Clone)]
pub(super) struct Log {
    files: Arc<RwLock<RaftLog<Disk>>>,
    // Declared last, so that the folder stays locked until the files have closed.
    _folder: Folder,
}

impl Log {
    pub fn open(folder: Folder) -> Result<Self, StoreError> {
        let path = folder.log_path();
        fs::create_dir_all(&path).map_err(|error| folder.error(error))?;
        let mut config = raft_log::Config::new(path.to_str().ok_or_else(|| folder.error("its path is not UTF-8"))?);
        config.log_cache_capacity = Some(CACHE_BYTES);
        config.wal.chunk_max_size = Some(FILE_BYTES);
        config.wal.read_buffer_size = Some(READ_BUFFER_BYTES);
        // The default waits a millisecond for more to sync, on every step of every job.
        config.wal.flush_batch_wait = Some(Duration::ZERO);
        let config = Arc::new(config);
        let is_damage = |error: &io::Error| error.kind() == io::ErrorKind::InvalidData;
        let mut files = RaftLog::open(config.clone());
        if files.as_ref().is_err_and(is_damage) && drop_unwritten_end(&path).map_err(|error| folder.error(error))? {
            files = RaftLog::open(config);
        }
        let files = files.map_err(|error| {
            let remedy = if is_damage(&error) { format!(". {REFILL}") } else { String::new() };
            folder.error(format!("its Raft log does not open: {error}{remedy}"))
        })?;
        Ok(Self { files: Arc::new(RwLock::new(files)), _folder: folder })
    }

    pub fn bytes_on_disk(&self) -> u64 {
        self.read().map_or(0, |files| files.on_disk_size())
    }

    /// The index after the last entry.
    pub fn end(&self) -> io::Result<u64> {
        Ok(self.read()?.log_state().last().map_or(0, |last| last.1 + 1))
    }

    /// As many of `start..end` as one message would carry.
    pub fn entries_from(&self, start: u64, end: u64) -> io::Result<Vec<Entry>> {
        self.entries(start, end, MAX_APPEND_BYTES)
    }

    fn read(&self) -> io::Result<RwLockReadGuard<'_, RaftLog<Disk>>> {
        self.files.read().map_err(|error| io::Error::other(error.to_string()))
    }

    fn write(&self) -> io::Result<RwLockWriteGuard<'_, RaftLog<Disk>>> {
        self.files.write().map_err(|error| io::Error::other(error.to_string()))
    }

    async fn sync(&self) -> io::Result<()> {
        let (done, synced) = oneshot::channel();
        self.write()?.flush(true, Some(Synced(Box::new(move |result| drop(done.send(result))))))?;
        synced.await.map_err(io::Error::other)?
    }

    /// The entries of `start..end` that fit in `max_bytes`, and the first of them in any case.
    fn entries(&self, start: u64, end: u64, max_bytes: usize) -> io::Result<Vec<Entry>> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        for row in self.read()?.read(start, end.max(start)) {
            let (_, encoded) = row?;
            bytes += encoded.len();
            if bytes > max_bytes && !entries.is_empty() {
                break;
            }
            entries.push(wire::decode_entry(pb::Entry::decode(Bytes::from(encoded))?).map_err(io::Error::other)?);
        }
        Ok(entries)
    }
}

/// A power cut can leave the start of a record, and zeros where the rest was to go. `raft-log` takes that for damage,
/// but drops a record that merely stops short. No whole record ends like that, so this one was never synced.
fn drop_unwritten_end(log: &Path) -> io::Result<bool> {
    let files = fs::read_dir(log)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    let newest = files.into_iter().filter(|file| file.extension().is_some_and(|it| it == "wal")).max();
    let Some(newest) = newest else { return Ok(false) };
    let bytes = fs::read(&newest)?;
    let zeros = bytes.iter().rev().take_while(|byte| **byte == 0).count();
    if zeros >= CHECKSUM_BYTES {
        File::options().write(true).open(newest)?.set_len((bytes.len() - zeros) as u64)?;
    }
    Ok(zeros >= CHECKSUM_BYTES)
}

fn to_disk(id: LogId) -> (u64, u64) {
    (id.leader_id.term, id.index)
}

fn from_disk(&(term, index): &(u64, u64)) -> LogId {
    wire::log_id(term, index)
}

impl RaftLogReader<Types> for Log {
    async fn try_get_log_entries<R: RangeBounds<u64> + Clone + Debug + Send>(
        &mut self,
        range: R,
    ) -> io::Result<Vec<Entry>> {
        let start = match range.start_bound() {
            Bound::Included(index) => *index,
            Bound::Excluded(index) => index.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(index) => index.saturating_add(1),
            Bound::Excluded(index) => *index,
            Bound::Unbounded => u64::MAX,
        };
        self.entries(start, end, usize::MAX)
    }

    async fn limited_get_log_entries(&mut self, start: u64, end: u64) -> io::Result<Vec<Entry>> {
        self.entries_from(start, end)
    }

    async fn read_vote(&mut self) -> io::Result<Option<Vote>> {
        let stored = self.read()?.log_state().vote().copied();
        Ok(stored.map(|(term, (committed, master))| Vote { committed, ..Vote::new(term, master) }))
    }
}

impl RaftLogStorage<Types> for Log {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        let files = self.read()?;
        let state = files.log_state();
        Ok(LogState { last_purged_log_id: state.purged().map(from_disk), last_log_id: state.last().map(from_disk) })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &Vote) -> io::Result<()> {
        self.write()?.save_vote((vote.leader_id.term, (vote.committed, vote.leader_id.voted_for)))?;
        self.sync().await
    }

    async fn append<I: IntoIterator<Item = Entry> + Send>(
        &mut self,
        entries: I,
        done: IOFlushed<Types>,
    ) -> io::Result<()> {
        let mut files = self.write()?;
        files.append(
            entries.into_iter().map(|entry| (to_disk(entry.log_id), wire::encode_entry(entry).encode_to_vec())),
        )?;
        files.flush(true, Some(Synced(Box::new(move |result| done.io_completed(result)))))
    }

    async fn truncate_after(&mut self, last_kept: Option<LogId>) -> io::Result<()> {
        {
            let mut files = self.write()?;
            let state = files.log_state();
            let first_dropped = last_kept.map(to_disk).max(state.purged().copied()).map_or(0, |id| id.1 + 1);
            if state.last().is_none_or(|last| last.1 < first_dropped) {
                return Ok(());
            }
            files.truncate(first_dropped)?;
        }
        self.sync().await
    }

    async fn purge(&mut self, last_dropped: LogId) -> io::Result<()> {
        self.write()?.purge(to_disk(last_dropped))?;
        self.sync().await
    }
}
