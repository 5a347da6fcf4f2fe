//! Consistent views of the store.

use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;
use redb::{ReadTransaction, ReadableTable};

use super::scan::{Records, Scan};
use super::seal::{damaged, unseal};
use super::{PROGRESS, PROGRESS_KEY, RECORDS, Store, StoreError, without_panic};

type Record = Result<(Bytes, Bytes), StoreError>;

/// The records as they were at one revision.
pub struct Reader {
    records: Records,
    progress: Progress,
    store: Store,
}

impl Reader {
    pub(super) fn new(transaction: &ReadTransaction, store: Store) -> Result<Self, StoreError> {
        let progress = Progress::load(&transaction.open_table(PROGRESS).map_err(StoreError::database)?)?;
        let records = Arc::new(transaction.open_table(RECORDS).map_err(StoreError::database)?);
        Ok(Self { records, progress, store })
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Bytes>, StoreError> {
        self.store.0.resident.get(key, self.revision(), || self.get_stored(key))
    }

    fn get_stored(&self, key: &[u8]) -> Result<Option<Bytes>, StoreError> {
        let value = without_panic(|| match self.records.get(key).map_err(StoreError::database)? {
            Some(sealed) => unseal(key, sealed.value()).map(|value| Some(Bytes::copy_from_slice(value))),
            // Only a scan can tell a record that is absent from one whose key is damaged.
            None => {
                let mut scan =
                    Scan::new(self.records.clone(), (Bound::Included(key.into()), Bound::Included(key.into())));
                Ok(scan.next().transpose()?.map(|(_, value)| value))
            }
        });
        self.store.fault().note(value)
    }

    /// Keys and values, in the order of the keys. The iterator may outlive the reader.
    pub fn scan(
        &self,
        range: (Bound<Vec<u8>>, Bound<Vec<u8>>),
    ) -> Result<impl DoubleEndedIterator<Item = Record> + Send + use<>, StoreError> {
        let store = self.store.clone();
        Ok(Scan::new(self.records.clone(), range).map(move |row| store.fault().note(row)))
    }

    /// How many batches have been applied.
    pub fn revision(&self) -> u64 {
        self.progress.revision
    }

    pub(crate) fn position(&self) -> &[u8] {
        &self.progress.position
    }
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
