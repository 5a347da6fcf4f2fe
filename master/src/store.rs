//! An ordered key-value store on redb, which holds the replicated records. Of their meaning it knows only which to keep
//! in memory.

mod folder;
mod reader;
mod resident;
mod scan;
pub(crate) mod seal;
#[cfg(test)]
mod tests;
mod writer;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use redb::{Database, ReadableDatabase, TableDefinition};
use tokio::sync::watch;

pub(crate) use folder::Folder;
pub use reader::Reader;
use resident::Resident;
pub(crate) use writer::Writer;

const CACHE_BYTES: usize = 64 << 20;

const RECORDS: TableDefinition<&[u8], &[u8]> = TableDefinition::new("records");
/// Has one row, under [`PROGRESS_KEY`]: the revision, then the position in the log that the records reflect.
const PROGRESS: TableDefinition<&[u8], &[u8]> = TableDefinition::new("progress");
const PROGRESS_KEY: &[u8] = b"progress";

pub(crate) const REFILL: &str =
    "Check the disk, then start this master on an empty data folder, to be refilled by the others, or on a backup";

/// A fault of the data folder. None can be retried: the master stops.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the stored record \"{key}\" is damaged: its checksum does not match. {REFILL}")]
    Damaged { key: String },
    #[error("{what} has format version {found}, and this build knows only {known}. Run the newer Howdah that wrote it")]
    UnknownVersion { what: String, found: u32, known: u32 },
    #[error("cannot use the data folder {}: {cause}", path.display())]
    Folder { path: PathBuf, cause: String },
    #[error("the store failed: {0}")]
    Database(String),
}

impl StoreError {
    fn database(error: impl Into<redb::Error>) -> Self {
        Self::Database(error.into().to_string())
    }
}

/// redb panics on some damaged pages. Left alone, that would fail one request, or one job, and the master would go on.
fn without_panic<T>(read: impl FnOnce() -> Result<T, StoreError>) -> Result<T, StoreError> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(StoreError::Database(format!("a page is damaged. {REFILL}"))))
}

/// This master's copy of the records. Only Raft writes to it.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    database: Database,
    resident: Resident,
    applied: watch::Sender<u64>,
    fault: Fault,
    unsynced: AtomicBool,
    // Declared last, so that the folder stays locked until the database has closed.
    folder: Folder,
}

impl Store {
    pub(crate) fn open(folder: Folder) -> Result<Self, StoreError> {
        let database = without_panic(|| {
            let created = Database::builder().set_cache_size(CACHE_BYTES).create(folder.store_path());
            created.map_err(|error| folder.error(format!("its store does not open: {error}")))
        })?;
        let applied = watch::Sender::new(0);
        let (resident, fault, unsynced) = Default::default();
        let store = Self(Arc::new(Shared { database, resident, applied, fault, unsynced, folder }));
        store.write(|_| Ok(()))?;
        Ok(store)
    }

    /// A view that later writes do not change. The file cannot reuse space while one is held, so drop it soon.
    pub fn read(&self) -> Result<Reader, StoreError> {
        let read = || Reader::new(&self.0.database.begin_read().map_err(StoreError::database)?, self.clone());
        self.0.fault.note(without_panic(read))
    }

    /// The revision, which changes once an apply can be read.
    pub fn applied(&self) -> watch::Receiver<u64> {
        self.0.applied.subscribe()
    }

    pub(crate) fn revision(&self) -> u64 {
        *self.0.applied.borrow()
    }

    /// Makes all of `change` visible, or none of it. A crash can undo it until the next [`Self::sync`].
    pub(crate) fn write<T>(&self, change: impl FnOnce(&mut Writer) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let (result, revision) = self.0.fault.note(writer::transact(&self.0.database, &self.0.resident, change))?;
        self.0.unsynced.store(true, Ordering::SeqCst);
        self.0.applied.send_if_modified(|current| std::mem::replace(current, revision) != revision);
        Ok(result)
    }

    /// Whether anything has been written since the last sync began.
    pub(crate) fn is_unsynced(&self) -> bool {
        self.0.unsynced.load(Ordering::SeqCst)
    }

    /// Makes every earlier write durable.
    pub(crate) fn sync(&self) -> Result<(), StoreError> {
        self.0.unsynced.store(false, Ordering::SeqCst);
        self.0.fault.note(writer::sync(&self.0.database))
    }

    pub(crate) fn folder(&self) -> &Folder {
        &self.0.folder
    }

    pub(crate) fn fault(&self) -> &Fault {
        &self.0.fault
    }
}

/// The first fault that anyone met. It stops the master even if whoever met it was only answering a request.
#[derive(Clone, Default)]
pub(crate) struct Fault(watch::Sender<Option<StoreError>>);

impl Fault {
    pub fn note<T>(&self, result: Result<T, StoreError>) -> Result<T, StoreError> {
        result.inspect_err(|error| {
            self.0.send_modify(|first| {
                first.get_or_insert_with(|| error.clone());
            });
        })
    }

    pub fn watch(&self) -> watch::Receiver<Option<StoreError>> {
        self.0.subscribe()
    }
}
