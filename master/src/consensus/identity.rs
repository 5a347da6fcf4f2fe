//! The cluster's id, which keeps masters and workers of different clusters apart.

use howdah_proto::raft::{Batch, Change, Identity};
use prost::Message;

use super::{CommitError, Consensus};
use crate::store::{Reader, StoreError};

/// No table of the engine's starts with this byte, so masters of every release carry the record along untouched.
pub(super) const KEY: &[u8] = b"#identity";

/// `None` until the first leader has named the cluster.
pub(crate) fn identity(records: &Reader) -> Result<Option<Identity>, StoreError> {
    let stored = records.get(KEY)?.map(Identity::decode).transpose();
    stored.map_err(|error| StoreError::Database(format!("the cluster's id: {error}")))
}

/// A new id, for the cluster that takes over from `former`.
pub(super) fn successor(former: Option<Identity>) -> Identity {
    let former_ids = former.into_iter().flat_map(|former| former.former_ids.into_iter().chain([former.cluster_id]));
    Identity { cluster_id: uuid::Uuid::new_v4().to_string(), former_ids: former_ids.collect() }
}

impl Consensus {
    /// `None` until this master has learned it.
    pub fn cluster_id(&self) -> Option<String> {
        self.peers.cluster_id.get().cloned()
    }

    /// Gives the cluster an id, unless it has one. Call it after [`Self::settle`], before deciding anything else.
    pub(crate) async fn name_cluster(&self, term: u64) -> Result<(), CommitError> {
        if self.cluster_id().is_some() {
            return Ok(());
        }
        let revision = *self.store.applied().borrow();
        let change = Change { key: KEY.into(), value: Some(successor(None).encode_to_vec().into()) };
        self.commit(Batch { term, revision, changes: vec![change] }).await
    }
}
