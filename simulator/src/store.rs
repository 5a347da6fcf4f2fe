//! The committed records, with every earlier revision, so that a snapshot costs nothing to take.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

use bytes::Bytes;
use howdah_engine::{Entries, Order, Range, Snapshot, StorageFault};
use howdah_proto::raft::Change;

/// Each value with the revision that wrote it, oldest first.
type History = Vec<(u64, Option<Bytes>)>;

/// A clone stays at the revision at which it was made.
#[derive(Clone, Default)]
pub struct Store {
    records: Arc<RwLock<BTreeMap<Bytes, History>>>,
    revision: u64,
}

impl Store {
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn apply(&mut self, changes: &[Change]) {
        self.revision += 1;
        let mut records = self.records.write().unwrap_or_else(PoisonError::into_inner);
        for Change { key, value } in changes {
            records.entry(key.clone()).or_default().push((self.revision, value.clone()));
        }
    }

    fn value(&self, history: &History) -> Option<Bytes> {
        history.iter().rfind(|(revision, _)| *revision <= self.revision)?.1.clone()
    }
}

impl Snapshot for Store {
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, StorageFault> {
        Ok(self.records.read().unwrap_or_else(PoisonError::into_inner).get(key).and_then(|history| self.value(history)))
    }

    fn scan(&self, (low, high): Range, order: Order) -> Result<Entries<'_>, StorageFault> {
        let records = self.records.read().unwrap_or_else(PoisonError::into_inner);
        let histories = records.range((low.map(Bytes::from), high.map(Bytes::from)));
        let entries = histories.filter_map(|(key, history)| self.value(history).map(|value| Ok((key.clone(), value))));
        let entries = entries.collect::<Vec<_>>().into_iter();
        Ok(if order == Order::Ascending { Box::new(entries) } else { Box::new(entries.rev()) })
    }
}
