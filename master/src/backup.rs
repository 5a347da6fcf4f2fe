//! Backups: taken from a running master, kept in a file, and restored as a new cluster.

mod file;
mod restore;
mod tally;

use std::io;
use std::ops::Bound::Unbounded;

use howdah_proto::cluster::BackupPart;
use howdah_proto::cluster::backup_part::{Header, Part, Piece, Record};

use crate::consensus::Consensus;
pub use file::BackupWriter;
pub use restore::{Restored, restore};
use tally::Tally;

const FORMAT_VERSION: u32 = 1;
/// Only a single record or batch that is larger makes a larger piece.
const PIECE_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("{}: {cause}", path.display())]
    File { path: std::path::PathBuf, cause: String },
    #[error(transparent)]
    Store(#[from] crate::store::StoreError),
    #[error(transparent)]
    Records(#[from] howdah_engine::StorageFault),
}

/// Gives `send` all that this master's store holds, and then the rest of its log if `with_log_tail`.
pub(crate) fn take(
    consensus: &Consensus,
    time: i64,
    with_log_tail: bool,
    mut send: impl FnMut(BackupPart) -> io::Result<()>,
) -> io::Result<()> {
    let mut send = |part| send(BackupPart { part: Some(part) });
    let records = consensus.store().read().map_err(io::Error::other)?;
    let (cluster_id, master_id) = (consensus.cluster_id().unwrap_or_default(), consensus.id());
    send(Part::Header(Header { version: FORMAT_VERSION, cluster_id, master_id, time }))?;

    let (mut tally, mut revision) = (Tally::default(), records.revision());
    let mut send_piece = |records| {
        let piece = Piece { records };
        tally.add(&piece);
        send(Part::Piece(piece))
    };
    let (mut piece, mut bytes) = (Vec::new(), 0);
    for row in records.scan((Unbounded, Unbounded)).map_err(io::Error::other)? {
        let (key, value) = row.map_err(io::Error::other)?;
        if bytes > 0 && bytes + value.len() > PIECE_BYTES {
            send_piece(std::mem::take(&mut piece))?;
            bytes = 0;
        }
        bytes += key.len() + value.len();
        piece.push(Record { key, value: Some(value) });
    }
    send_piece(piece)?;
    if with_log_tail {
        consensus.read_log_tail(&records, |changes| {
            revision += 1;
            send_piece(changes.into_iter().map(|change| Record { key: change.key, value: change.value }).collect())
        })?;
    }
    send(Part::Trailer(tally.trailer(revision)))
}
