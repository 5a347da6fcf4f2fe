//! Write transactions on the store.

use redb::{Database, Durability, Table};

use super::reader::Progress;
use super::resident::{Changes, Resident};
use super::seal::seal;
use super::{PROGRESS, PROGRESS_KEY, RECORDS, StoreError};

pub(crate) struct Writer<'a> {
    records: Table<'a, &'static [u8], &'static [u8]>,
    pub progress: Progress,
    changes: Changes,
}

impl Writer<'_> {
    pub fn put(&mut self, key: &[u8], value: &[u8]) -> Result<(), StoreError> {
        self.changes.note(key);
        self.records.insert(key, seal(key, value).as_slice()).map(drop).map_err(StoreError::database)
    }

    pub fn delete(&mut self, key: &[u8]) -> Result<(), StoreError> {
        self.changes.note(key);
        self.records.remove(key).map(drop).map_err(StoreError::database)
    }

    /// `None` deletes the record.
    pub fn set(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<(), StoreError> {
        match value {
            Some(value) => self.put(key, value),
            None => self.delete(key),
        }
    }

    pub fn clear(&mut self) -> Result<(), StoreError> {
        self.changes.are_all_gone = true;
        self.records.retain(|_, _| false).map_err(StoreError::database)
    }

    /// Stores `sealed` as it is, as a failing disk or another build would.
    #[cfg(test)]
    pub fn put_raw(&mut self, key: &[u8], sealed: &[u8]) -> Result<(), StoreError> {
        self.records.insert(key, sealed).map(drop).map_err(StoreError::database)
    }
}

/// Runs `change` in one transaction that is not synced. Returns its result and the new revision.
pub(super) fn transact<T>(
    database: &Database,
    resident: &Resident,
    change: impl FnOnce(&mut Writer) -> Result<T, StoreError>,
) -> Result<(T, u64), StoreError> {
    let mut transaction = database.begin_write().map_err(StoreError::database)?;
    transaction.set_durability(Durability::None).map_err(StoreError::database)?;
    let outcome = {
        let mut progress = transaction.open_table(PROGRESS).map_err(StoreError::database)?;
        let records = transaction.open_table(RECORDS).map_err(StoreError::database)?;
        let mut writer = Writer { records, progress: Progress::load(&progress)?, changes: Changes::default() };
        let result = change(&mut writer)?;
        let sealed = seal(PROGRESS_KEY, &writer.progress.to_bytes());
        progress.insert(PROGRESS_KEY, sealed.as_slice()).map_err(StoreError::database)?;
        resident.forget(writer.changes, writer.progress.revision);
        (result, writer.progress.revision)
    };
    transaction.commit().map_err(StoreError::database)?;
    Ok(outcome)
}

pub(super) fn sync(database: &Database) -> Result<(), StoreError> {
    let mut transaction = database.begin_write().map_err(StoreError::database)?;
    // Otherwise a start after a crash reads the whole file to find its free pages.
    transaction.set_quick_repair(true);
    transaction.commit().map_err(StoreError::database)
}
