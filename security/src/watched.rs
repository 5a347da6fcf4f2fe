//! A value that is read from files, and read again when they change.

use std::{
    os::unix::fs::MetadataExt,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use crate::Error;

/// Each file's inode, size and time of change.
type Stamps = Vec<Option<(u64, u64, i64, i64)>>;

pub struct Watched<T> {
    files: Vec<PathBuf>,
    load: Box<dyn Fn() -> Result<T, Error> + Send + Sync>,
    last: Mutex<(Stamps, Arc<T>)>,
}

impl<T> Watched<T> {
    pub fn new(
        files: Vec<PathBuf>,
        load: impl Fn() -> Result<T, Error> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let last = Mutex::new((stamps(&files), Arc::new(load()?)));
        Ok(Self { files, load: Box::new(load), last })
    }

    /// Keeps the last good value while the files make no sense: a certificate and its key are not replaced at once.
    pub fn get(&self) -> Arc<T> {
        let (mut last, now) = (self.last.lock().unwrap_or_else(PoisonError::into_inner), stamps(&self.files));
        if last.0 != now {
            last.0 = now;
            match (self.load)() {
                Ok(value) => last.1 = Arc::new(value),
                Err(error) => {
                    tracing::error!("a changed file is not used, and what it held before still counts: {error}")
                }
            }
        }
        Arc::clone(&last.1)
    }
}

fn stamps(files: &[PathBuf]) -> Stamps {
    let stamp = |file: &PathBuf| file.metadata().ok().map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()));
    files.iter().map(stamp).collect()
}
