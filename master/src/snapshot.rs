//! The store, as the engine reads it.

use bytes::Bytes;
use howdah_engine::{Entries, Order, Range, Snapshot, StorageFault};

use crate::store::{Reader, StoreError};

impl From<StoreError> for StorageFault {
    fn from(error: StoreError) -> Self {
        Self(error.to_string())
    }
}

impl Snapshot for Reader {
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, StorageFault> {
        Ok(Reader::get(self, key)?)
    }

    fn scan(&self, range: Range, order: Order) -> Result<Entries<'_>, StorageFault> {
        let entries = Reader::scan(self, range)?.map(|entry| Ok(entry?));
        Ok(match order {
            Order::Ascending => Box::new(entries),
            Order::Descending => Box::new(entries.rev()),
        })
    }
}
