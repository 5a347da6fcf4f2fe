//! The two ends of a restore: all that one master holds, and the folder of a cluster that starts from it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use howdah_engine::office::is_current;
use howdah_proto::raft::Change;
use openraft::{BasicNode, EntryPayload, StoredMembership};
use prost::Message;

use super::machine::read_position;
use super::wire::{self, Membership, Position, Proposal};
use super::{Consensus, identity, start};
use crate::store::{Folder, Reader, Store, StoreError};

impl Consensus {
    /// Calls `take` with each batch of this master's log that `records` do not show yet, committed or not.
    ///
    /// Without a majority nobody can tell which of them were acknowledged, so all of them must count.
    pub(crate) fn read_log_tail(
        &self,
        records: &Reader,
        mut take: impl FnMut(Vec<Change>) -> io::Result<()>,
    ) -> io::Result<()> {
        let position = read_position(records.position()).map_err(io::Error::other)?;
        let (mut next, mut revision) = (position.last_log_id.map_or(0, |id| id.index + 1), records.revision());
        let end = self.log.end()?;
        while next < end {
            let entries = self.log.entries_from(next, end)?;
            if entries.first().is_none_or(|first| first.log_id.index != next) {
                return Err(io::Error::other("the log changed while it was read; try again"));
            }
            for entry in entries {
                next += 1;
                if let EntryPayload::Normal(Proposal(batch)) = entry.payload
                    && is_current(&batch, entry.log_id.leader_id.term, revision)
                {
                    revision += 1;
                    take(batch.changes)?;
                }
            }
        }
        Ok(())
    }
}

/// A data folder that is being filled. No master starts on it until it is complete.
pub(crate) struct Foundation {
    store: Store,
    id: u64,
}

impl Foundation {
    /// Refuses a folder that a master has used.
    pub fn lay(data: &Path, id: u64) -> Result<Self, StoreError> {
        let (store, _) = start::open(Folder::open_for_restore(data, id)?)?;
        Ok(Self { store, id })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Makes it the folder of a new cluster, whose only master is at `address`. Returns that cluster's id.
    pub fn complete(&self, address: &str, revision: u64) -> Result<String, StoreError> {
        let identity = identity::successor(identity::identity(&self.store.read()?)?);
        let nodes = BTreeMap::from([(self.id, BasicNode::new(address))]);
        let members = Membership::new(vec![BTreeSet::from([self.id])], nodes);
        let members = members.map_err(|error| StoreError::Database(error.to_string()))?;
        // Past the first entry, so that the log cannot be taken for all there is: a newcomer is sent the store.
        let last_log_id = Some(wire::log_id(0, 1));
        let position = Position { last_log_id, last_membership: StoredMembership::new(last_log_id, members) };
        self.store.write(|writer| {
            writer.progress.revision = revision;
            writer.progress.position = wire::encode_position(&position).encode_to_vec();
            writer.put(identity::KEY, &identity.encode_to_vec())
        })?;
        self.store.sync()?;
        self.store.folder().finish_restore()?;
        Ok(identity.cluster_id)
    }
}
