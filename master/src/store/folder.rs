//! A master's data folder: its lock, its layout, and the record of whose it is.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::StoreError;

const FOLDER_VERSION: u32 = 1;
/// A master that was just stopped may still be closing its files when its successor starts.
const LOCK_WAIT: Duration = Duration::from_secs(2);
const LOCK_RETRY: Duration = Duration::from_millis(10);
/// In the folder from the start of a restore to its end.
const RESTORING_NOTE: &str = "restoring";

/// A data folder, locked until the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Folder {
    path: PathBuf,
    id: u64,
    _lock: Arc<File>,
}

impl Folder {
    /// Creates the folder if need be, and refuses one that master `id` cannot safely use.
    pub fn open(path: &Path, id: u64) -> Result<Self, StoreError> {
        let folder = Self::locked(path, id)?;
        if folder.has_note(RESTORING_NOTE) {
            return Err(folder.error("a restore into it did not finish. Run `howdah cluster restore` again"));
        }
        match fs::read_to_string(folder.identity_path()) {
            Ok(identity) => folder.check(&identity)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(folder.error(error)),
        }
        Ok(folder)
    }

    /// Refuses a folder that a master has used, and clears away what an unfinished restore has left.
    pub fn open_for_restore(path: &Path, id: u64) -> Result<Self, StoreError> {
        let folder = Self::locked(path, id)?;
        let parts = [folder.identity_path(), folder.store_path(), folder.log_path()];
        for part in parts.iter().filter(|part| part.exists()) {
            if !folder.has_note(RESTORING_NOTE) {
                return Err(folder.error("it holds a master's data. Move that away, or restore into another folder"));
            }
            let removed = if part.is_dir() { fs::remove_dir_all(part) } else { fs::remove_file(part) };
            removed.map_err(|error| folder.error(error))?;
        }
        folder.write_note(RESTORING_NOTE)?;
        Ok(folder)
    }

    pub fn finish_restore(&self) -> Result<(), StoreError> {
        self.remove_note(RESTORING_NOTE)
    }

    /// A note is an empty file, which marks a state that must outlast a crash.
    pub fn has_note(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    pub fn write_note(&self, name: &str) -> Result<(), StoreError> {
        File::create(self.path.join(name)).and_then(|_| self.sync()).map_err(|error| self.error(error))
    }

    pub fn remove_note(&self, name: &str) -> Result<(), StoreError> {
        fs::remove_file(self.path.join(name)).and_then(|()| self.sync()).map_err(|error| self.error(error))
    }

    /// Marks the folder as this master's. Call it once the store and the log exist, and before either is used.
    pub fn claim(&self) -> Result<(), StoreError> {
        if self.identity_path().exists() {
            return Ok(());
        }
        self.write_identity().map_err(|error| self.error(error))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn log_path(&self) -> PathBuf {
        self.path.join("raft")
    }

    pub(super) fn store_path(&self) -> PathBuf {
        self.path.join("store.redb")
    }

    pub fn error(&self, cause: impl ToString) -> StoreError {
        StoreError::Folder { path: self.path.clone(), cause: cause.to_string() }
    }

    fn locked(path: &Path, id: u64) -> Result<Self, StoreError> {
        let lock = lock(path).map_err(|cause| StoreError::Folder { path: path.into(), cause: cause.to_string() })?;
        Ok(Self { path: path.into(), id, _lock: Arc::new(lock) })
    }

    fn sync(&self) -> io::Result<()> {
        File::open(&self.path)?.sync_all()
    }

    fn identity_path(&self) -> PathBuf {
        self.path.join("identity")
    }

    fn write_identity(&self) -> io::Result<()> {
        let draft = self.path.join("identity.new");
        let mut file = File::create(&draft)?;
        write!(file, "format={FOLDER_VERSION}\nmaster={}\n", self.id)?;
        file.sync_all()?;
        fs::rename(draft, self.identity_path())?;
        self.sync()?;
        File::open(self.path.join(".."))?.sync_all()
    }

    fn check(&self, identity: &str) -> Result<(), StoreError> {
        let field = |name| identity.lines().find_map(|line| line.strip_prefix(name));
        let unreadable = || self.error("its file `identity` is damaged");
        let found = field("format=").and_then(|text| text.parse().ok()).ok_or_else(unreadable)?;
        if found != FOLDER_VERSION {
            let what = format!("the data folder {}", self.path.display());
            return Err(StoreError::UnknownVersion { what, found, known: FOLDER_VERSION });
        }
        let owner: u64 = field("master=").and_then(|text| text.parse().ok()).ok_or_else(unreadable)?;
        if owner != self.id {
            return Err(self.error(format!(
                "it belongs to master {owner}, not {}. Start with --id {owner}, or give this master a folder of its own",
                self.id
            )));
        }
        // Making either anew would quietly forget jobs, or votes that this master has cast.
        match [self.store_path(), self.log_path()].iter().find(|part| !part.exists()) {
            Some(part) => Err(self.error(format!("{} is missing. Restore it, or empty the folder", part.display()))),
            None => Ok(()),
        }
    }
}

fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    if let Err(error) = howdah_filesystems::disk::make_private(folder, 0o700) {
        tracing::warn!("other users may be able to read the jobs in {}: {error}", folder.display());
    }
    let file = File::options().create(true).append(true).open(folder.join("lock"))?;
    let deadline = Instant::now() + LOCK_WAIT;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(LOCK_RETRY),
            Err(TryLockError::WouldBlock) => return Err(io::Error::other("another master is running on it")),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}
