//! The engine's records in memory, at a cost that does not hide the engine's own.

use std::collections::BTreeMap;
use std::ops::Bound::Excluded;
use std::sync::{Arc, PoisonError, RwLock};

use bytes::Bytes;
use howdah_engine::{Entries, Order, Range, Snapshot, StorageFault};
use howdah_proto::raft::Change;

/// Clones share the records. So it is a true snapshot only if the engine reads nothing between a change and being told.
#[derive(Clone, Default)]
pub struct Store(Arc<RwLock<BTreeMap<Bytes, Bytes>>>);

impl Store {
    pub fn apply(&self, changes: Vec<Change>) {
        let mut records = self.0.write().unwrap_or_else(PoisonError::into_inner);
        for Change { key, value } in changes {
            match value {
                Some(value) => records.insert(key, value),
                None => records.remove(&key),
            };
        }
    }
}

impl Snapshot for Store {
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, StorageFault> {
        Ok(self.0.read().unwrap_or_else(PoisonError::into_inner).get(key).cloned())
    }

    fn scan(&self, (low, high): Range, order: Order) -> Result<Entries<'_>, StorageFault> {
        let mut rest = (low.map(Bytes::from), high.map(Bytes::from));
        // One at a time, since the engine often wants only the first.
        Ok(Box::new(std::iter::from_fn(move || {
            let records = self.0.read().unwrap_or_else(PoisonError::into_inner);
            let mut entries = records.range(rest.clone());
            let (key, value) = if order == Order::Ascending { entries.next() } else { entries.next_back() }?;
            *(if order == Order::Ascending { &mut rest.0 } else { &mut rest.1 }) = Excluded(key.clone());
            Some(Ok((key.clone(), value.clone())))
        })))
    }
}
