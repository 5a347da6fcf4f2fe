//! Puts a time limit on every call to a file system, so that one that hangs holds no caller for ever.

use std::{path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Error, ErrorKind, FileSystem, Result, Status, Uri};

const CALL_LIMIT: Duration = Duration::from_secs(30);
/// One path on a mount that hangs holds up the others of its call for no longer.
const SHARED_CALL_LIMIT: Duration = Duration::from_secs(1);
/// For calls whose work grows with the amount of data.
const BULK_CALL_LIMIT: Duration = Duration::from_secs(3600);

pub(crate) struct TimeLimited(pub(crate) Arc<dyn FileSystem>);

async fn within<T>(limit: Duration, path: &Uri, call: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(limit, call).await.unwrap_or_else(|_| {
        let cause = format!("the file system did not answer within {} s", limit.as_secs());
        Err(Error::new(ErrorKind::Unreachable, path, cause))
    })
}

#[async_trait]
impl FileSystem for TimeLimited {
    async fn status(&self, path: &Uri) -> Result<Status> {
        within(CALL_LIMIT, path, self.0.status(path)).await
    }

    async fn statuses(&self, paths: &[Uri]) -> Option<Vec<Result<Status>>> {
        tokio::time::timeout(SHARED_CALL_LIMIT, self.0.statuses(paths)).await.ok()?
    }

    async fn list(&self, path: &Uri) -> Result<Vec<Status>> {
        within(CALL_LIMIT, path, self.0.list(path)).await
    }

    async fn read(&self, path: &Uri, max_bytes: u64) -> Result<Bytes> {
        within(CALL_LIMIT, path, self.0.read(path, max_bytes)).await
    }

    async fn download(&self, path: &Uri, destination: &Path) -> Result<()> {
        within(BULK_CALL_LIMIT, path, self.0.download(path, destination)).await
    }

    async fn write(&self, path: &Uri, content: Bytes) -> Result<()> {
        within(CALL_LIMIT, path, self.0.write(path, content)).await
    }

    async fn upload(&self, source: &Path, path: &Uri) -> Result<()> {
        within(BULK_CALL_LIMIT, path, self.0.upload(source, path)).await
    }

    async fn mkdirs(&self, path: &Uri) -> Result<()> {
        within(CALL_LIMIT, path, self.0.mkdirs(path)).await
    }

    async fn delete(&self, path: &Uri) -> Result<()> {
        within(BULK_CALL_LIMIT, path, self.0.delete(path)).await
    }

    async fn rename(&self, source: &Uri, target: &Uri) -> Result<()> {
        within(BULK_CALL_LIMIT, source, self.0.rename(source, target)).await
    }

    async fn trash(&self, path: &Uri) -> Result<()> {
        within(BULK_CALL_LIMIT, path, self.0.trash(path)).await
    }

    async fn set_permission(&self, path: &Uri, permission: u16) -> Result<()> {
        within(CALL_LIMIT, path, self.0.set_permission(path, permission)).await
    }

    async fn set_group(&self, path: &Uri, group: &str) -> Result<()> {
        within(CALL_LIMIT, path, self.0.set_group(path, group)).await
    }

    async fn set_replication(&self, path: &Uri, replicas: u16) -> Result<()> {
        within(CALL_LIMIT, path, self.0.set_replication(path, replicas)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn silence_is_unreachable_and_not_absent() {
        let silent = within::<()>(Duration::ZERO, &Uri::local_root(), std::future::pending()).await;
        assert_eq!(silent.unwrap_err().kind, ErrorKind::Unreachable);
    }
}
