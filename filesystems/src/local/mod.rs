//! `file://`: this machine's files, as the account that runs the process.

mod calls;
mod roots;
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

pub(crate) use self::roots::Roots;
use crate::{Error, ErrorKind, FileSystem, Result, Status, Uri};

/// A hung mount keeps each thread that touches it. This leaves the rest of the runtime's threads to others.
const MAX_THREADS: usize = 128;

pub(crate) struct Local {
    threads: Arc<Semaphore>,
    roots: Arc<Roots>,
}

impl Local {
    pub(crate) fn new(roots: Roots) -> Self {
        Self { threads: Arc::new(Semaphore::new(MAX_THREADS)), roots: Arc::new(roots) }
    }

    async fn call<T: Send + 'static>(
        &self,
        uri: &Uri,
        call: impl FnOnce(&Roots, &Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        if !uri.is_absolute() {
            return Err(Error::new(ErrorKind::Invalid, uri, "the path must be absolute"));
        }
        let permit = Arc::clone(&self.threads).acquire_owned().await;
        let (owned, roots) = (uri.clone(), Arc::clone(&self.roots));
        let done = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            call(&roots, Path::new(owned.path()))
        });
        done.await.unwrap_or_else(|error| Err(error.into())).map_err(|error| Error::from_io(uri, &error))
    }
}

fn status(roots: &Roots, uri: &Uri) -> io::Result<Status> {
    let path = Path::new(uri.path());
    calls::status(uri, &roots.target(path)?).map(|status| Status { is_link: path.is_symlink(), ..status })
}

#[async_trait]
impl FileSystem for Local {
    async fn status(&self, path: &Uri) -> Result<Status> {
        let uri = path.clone();
        self.call(path, move |roots, _| status(roots, &uri)).await
    }

    /// Waking a thread costs ten times as much as the look itself.
    async fn statuses(&self, paths: &[Uri]) -> Option<Vec<Result<Status>>> {
        let paths = paths.iter().all(Uri::is_absolute).then(|| paths.to_vec())?;
        let look = move |roots: &Roots, _: &Path| {
            Ok(paths.iter().map(|uri| status(roots, uri).map_err(|error| Error::from_io(uri, &error))).collect())
        };
        self.call(&Uri::local_root(), look).await.ok()
    }

    async fn list(&self, path: &Uri) -> Result<Vec<Status>> {
        let uri = path.clone();
        self.call(path, move |roots, path| calls::list(&uri, &roots.target(path)?)).await
    }

    async fn read(&self, path: &Uri, max_bytes: u64) -> Result<Bytes> {
        self.call(path, move |roots, path| calls::read(&roots.target(path)?, max_bytes)).await.map(Bytes::from)
    }

    async fn download(&self, path: &Uri, destination: &Path) -> Result<()> {
        let destination = destination.to_owned();
        self.call(path, move |roots, path| calls::download(&roots.target(path)?, &destination)).await
    }

    async fn write(&self, path: &Uri, content: Bytes) -> Result<()> {
        self.call(path, move |roots, path| calls::write(&roots.file(path)?, &content)).await
    }

    async fn upload(&self, source: &Path, path: &Uri) -> Result<()> {
        let source = source.to_owned();
        self.call(path, move |roots, path| calls::upload(&source, &roots.file(path)?)).await
    }

    async fn mkdirs(&self, path: &Uri) -> Result<()> {
        self.call(path, |roots, path| calls::mkdirs(&roots.folder(path)?)).await
    }

    async fn delete(&self, path: &Uri) -> Result<()> {
        Error::unless_absent(self.call(path, |roots, path| calls::delete(&roots.entry(path)?)).await)
    }

    async fn rename(&self, source: &Uri, target: &Uri) -> Result<()> {
        let target = target.path().to_owned();
        self.call(source, move |roots, source| {
            let (target, from) = (Path::new(&target), roots.entry(source)?);
            let to = roots.entry(target).map_err(|error| calls::not_of_the_source(target, error))?;
            calls::rename(&from, if source == target { &from } else { &to })
        })
        .await
    }

    async fn trash(&self, path: &Uri) -> Result<()> {
        self.call(path, |roots, path| {
            let home = std::env::home_dir().ok_or_else(|| io::Error::other("there is no home folder for a trash"))?;
            calls::trash(&roots.entry(path)?, path, &home)
        })
        .await
    }

    async fn set_permission(&self, path: &Uri, permission: u16) -> Result<()> {
        let permission = Permissions::from_mode(permission.into());
        self.call(path, move |roots, path| fs::set_permissions(&*roots.target(path)?, permission)).await
    }

    async fn set_group(&self, path: &Uri, group: &str) -> Result<()> {
        let group = group.to_owned();
        self.call(path, move |roots, path| calls::set_group(&roots.target(path)?, &group)).await
    }

    async fn set_replication(&self, path: &Uri, _replicas: u16) -> Result<()> {
        self.status(path).await.map(drop)
    }
}
