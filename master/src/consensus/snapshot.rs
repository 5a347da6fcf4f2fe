//! A whole store as a series of chunks, read from a live store or from the file that a follower collects them in.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::ops::Bound::Unbounded;

use howdah_proto::raft::snapshot_part::{Chunk, Record};
use openraft::type_config::alias::SnapshotOf;
use prost::Message;

use super::Types;
use crate::store::seal::{seal, unseal};
use crate::store::{Folder, Reader, StoreError};

/// Only a single record that is larger makes a larger chunk.
const CHUNK_BYTES: usize = 1 << 20;
const SPOOL_KEY: &[u8] = b"chunk of a received snapshot";

pub(super) type Snapshot = SnapshotOf<Types, Records>;

pub(super) struct Records {
    pub revision: u64,
    /// Reads the disk as it goes.
    pub chunks: Box<dyn Iterator<Item = Result<Chunk, StoreError>> + Send>,
}

impl Records {
    pub fn of(reader: &Reader) -> Result<Self, StoreError> {
        let mut rows = reader.scan((Unbounded, Unbounded))?.peekable();
        let mut next_chunk = move || {
            let (mut records, mut bytes) = (Vec::new(), 0);
            while let Some(row) = rows.next_if(|row| row.as_ref().map_or(true, |row| fits(bytes, row.1.len()))) {
                let (key, value) = row?;
                bytes += key.len() + value.len();
                records.push(Record { key, value });
            }
            Ok((!records.is_empty()).then_some(Chunk { records }))
        };
        Ok(Self { revision: reader.revision(), chunks: Box::new(std::iter::from_fn(move || next_chunk().transpose())) })
    }
}

fn fits(chunk_bytes: usize, value_bytes: usize) -> bool {
    chunk_bytes == 0 || chunk_bytes + value_bytes <= CHUNK_BYTES
}

/// Holds a snapshot until all of it has arrived. The file has no name, so a crash leaves nothing behind.
pub(super) struct Spool {
    file: File,
    lengths: Vec<usize>,
    folder: Folder,
}

impl Spool {
    pub fn new(folder: &Folder) -> Result<Self, StoreError> {
        let file = tempfile::tempfile_in(folder.path()).map_err(|error| spool_error(folder, &error))?;
        Ok(Self { file, lengths: Vec::new(), folder: folder.clone() })
    }

    pub fn push(mut self, chunk: &Chunk) -> Result<Self, StoreError> {
        let sealed = seal(SPOOL_KEY, &chunk.encode_to_vec());
        self.file.write_all(&sealed).map_err(|error| spool_error(&self.folder, &error))?;
        self.lengths.push(sealed.len());
        Ok(self)
    }

    pub fn finish(self, revision: u64) -> Result<Records, StoreError> {
        let Self { mut file, lengths, folder } = self;
        file.rewind().map_err(|error| spool_error(&folder, &error))?;
        let chunks = lengths.into_iter().map(move |length| {
            let mut sealed = vec![0; length];
            file.read_exact(&mut sealed).map_err(|error| spool_error(&folder, &error))?;
            Chunk::decode(unseal(SPOOL_KEY, &sealed)?).map_err(|error| spool_error(&folder, &error.into()))
        });
        Ok(Records { revision, chunks: Box::new(chunks) })
    }
}

fn spool_error(folder: &Folder, error: &io::Error) -> StoreError {
    folder.error(format!("it cannot hold the leader's snapshot: {error}"))
}
