//! `file://`: this machine's files, as the account that runs the process.

mod calls;
#[cfg(test)]
mod tests;

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::Arc,
};

use async_trait::async_trait;
use bytes::Bytes;
use tokio::sync::Semaphore;

use crate::{Error, ErrorKind, FileSystem, Result, Status, Uri};

/// A hung mount keeps each thread that touches it. This leaves the rest of the runtime's threads to others.
const MAX_THREADS: usize = 128;

pub(crate) struct Local {
    threads: Arc<Semaphore>,
}

impl Local {
    pub(crate) fn new() -> Self {
        Self { threads: Arc::new(Semaphore::new(MAX_THREADS)) }
    }

    async fn call<T: Send + 'static>(
        &self,
        uri: &Uri,
        call: impl FnOnce(&Uri, &Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        if !uri.is_absolute() {
            return Err(Error::new(ErrorKind::Invalid, uri, "the path must be absolute"));
        }
        let permit = Arc::clone(&self.threads).acquire_owned().await;
        let owned = uri.clone();
        let done = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            call(&owned, Path::new(owned.path()))
        });
        done.await.unwrap_or_else(|error| Err(error.into())).map_err(|error| Error::from_io(uri, &error))
    }
}

#[async_trait]
impl FileSystem for Local {
    async fn status(&self, path: &Uri) -> Result<Status> {
        self.call(path, calls::status).await
    }

    async fn list(&self, path: &Uri) -> Result<Vec<Status>> {
        self.call(path, calls::list).await
    }

    async fn read(&self, path: &Uri, max_bytes: u64) -> Result<Bytes> {
        self.call(path, move |_, path| calls::read(path, max_bytes)).await.map(Bytes::from)
    }

    async fn download(&self, path: &Uri, destination: &Path) -> Result<()> {
        let destination = destination.to_owned();
        self.call(path, move |_, path| calls::download(path, &destination)).await
    }

    async fn write(&self, path: &Uri, content: Bytes) -> Result<()> {
        self.call(path, move |_, path| calls::write(path, &content)).await
    }

    async fn upload(&self, source: &Path, path: &Uri) -> Result<()> {
        let source = source.to_owned();
        self.call(path, move |_, path| calls::upload(&source, path)).await
    }

    async fn mkdirs(&self, path: &Uri) -> Result<()> {
        self.call(path, |_, path| calls::mkdirs(path)).await
    }

    async fn delete(&self, path: &Uri) -> Result<()> {
        self.call(path, |_, path| calls::delete(path)).await
    }

    async fn rename(&self, source: &Uri, target: &Uri) -> Result<()> {
        let target = target.path().to_owned();
        self.call(source, move |_, source| calls::rename(source, target.as_ref())).await
    }

    async fn trash(&self, path: &Uri) -> Result<()> {
        self.call(path, |_, path| {
            let home = std::env::home_dir().ok_or_else(|| io::Error::other("there is no home folder for a trash"))?;
            calls::trash(path, &home)
        })
        .await
    }

    async fn set_permission(&self, path: &Uri, permission: u16) -> Result<()> {
        self.call(path, move |_, path| fs::set_permissions(path, Permissions::from_mode(permission.into()))).await
    }

    async fn set_group(&self, path: &Uri, group: &str) -> Result<()> {
        let group = group.to_owned();
        self.call(path, move |_, path| calls::set_group(path, &group)).await
    }

    async fn set_replication(&self, path: &Uri, _replicas: u16) -> Result<()> {
        self.status(path).await.map(drop)
    }
}
