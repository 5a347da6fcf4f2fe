//! Consistent views of the store.

use std::ops::Bound;

use bytes::Bytes;
use redb::{ReadOnlyTable, ReadTransaction, ReadableTable};

use super::seal::{damaged, unseal};
use super::{PROGRESS, PROGRESS_KEY, RECORDS, Store, StoreError};

type Record = Result<(Bytes, Bytes), StoreError>;

/// The records as they were at one revision.
pub struct Reader {
    records: ReadOnlyTable<&'static [u8], &'static [u8]>,
    progress: Progress,
    store: Store,
}

impl Reader {
    pub(super) fn new(transaction: &ReadTransaction, store: Store) -> Result<Self, StoreError> {
        let progress = Progress::load(&transaction.open_table(PROGRESS).map_err(StoreError::database)?)?;
        Ok(Self { records: transaction.open_table(RECORDS).map_err(StoreError::database)?, progress, store })
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Bytes>, StoreError> {
        let found = self.records.get(key).map_err(StoreError::database);
        let value = found.and_then(|found| found.map(|sealed| value_of(key, sealed.value())).transpose());
        self.store.fault().note(value)
    }

    /// Keys and values, in the order of the keys. The iterator may outlive the reader.
    pub fn scan(
        &self,
        range: (Bound<Vec<u8>>, Bound<Vec<u8>>),
    ) -> Result<impl DoubleEndedIterator<Item = Record> + Send + use<>, StoreError> {
        let bounds = (range.0.as_ref().map(Vec::as_slice), range.1.as_ref().map(Vec::as_slice));
        let rows = self.store.fault().note(self.records.range_owned(bounds).map_err(StoreError::database))?;
        let store = self.store.clone();
        Ok(rows.map(move |row| {
            store.fault().note(row.map_err(StoreError::database).and_then(|(key, sealed)| {
                Ok((Bytes::copy_from_slice(key.value()), value_of(key.value(), sealed.value())?))
            }))
        }))
    }

    /// How many batches have been applied.
    pub fn revision(&self) -> u64 {
        self.progress.revision
    }

    pub(crate) fn position(&self) -> &[u8] {
        &self.progress.position
    }
}

fn value_of(key: &[u8], sealed: &[u8]) -> Result<Bytes, StoreError> {
    unseal(key, sealed).map(Bytes::copy_from_slice)
}

/// What is stored with the records in every transaction.
#[derive(Default)]
pub(crate) struct Progress {
    pub revision: u64,
    /// The writer's own note of how much of its log the records reflect. Empty in a new store.
    pub position: Vec<u8>,
}

impl Progress {
    pub(super) fn load(table: &impl ReadableTable<&'static [u8], &'static [u8]>) -> Result<Self, StoreError> {
        let Some(sealed) = table.get(PROGRESS_KEY).map_err(StoreError::database)? else {
            return Ok(Self::default());
        };
        let (revision, position) =
            unseal(PROGRESS_KEY, sealed.value())?.split_first_chunk().ok_or_else(|| damaged(PROGRESS_KEY))?;
        Ok(Self { revision: u64::from_be_bytes(*revision), position: position.to_vec() })
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        [self.revision.to_be_bytes().as_slice(), &self.position].concat()
    }
}
