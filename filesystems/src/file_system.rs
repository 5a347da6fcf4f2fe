//! What every file system can do, with HDFS's semantics.

use std::{
    path::Path,
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Result, Uri};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    /// A pipe, socket, device or broken link. It cannot be read.
    Special,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Status {
    pub uri: Uri,
    pub kind: Kind,
    /// The path is a symbolic link, and the other fields describe what it points to.
    pub is_link: bool,
    /// Zero for anything but a file.
    pub size_bytes: u64,
    pub block_size_bytes: u64,
    pub modified: SystemTime,
    /// The nine permission bits and the sticky bit.
    pub permission: u16,
    /// Changes with the content, on a store whose times are too coarse to show that.
    pub tag: Option<String>,
}

impl Status {
    /// With the permission that Hadoop shows on a store that has none.
    pub(crate) fn remote(uri: Uri, is_folder: bool, size_bytes: u64, modified_ms: u64) -> Self {
        let (kind, size_bytes, permission) =
            if is_folder { (Kind::Folder, 0, 0o777) } else { (Kind::File, size_bytes, 0o666) };
        let modified = SystemTime::UNIX_EPOCH + Duration::from_millis(modified_ms);
        Self { uri, kind, is_link: false, size_bytes, block_size_bytes: 0, modified, permission, tag: None }
    }

    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    pub fn is_file(&self) -> bool {
        self.kind == Kind::File
    }
}

/// One file system, as one user sees it. Paths are absolute, and are never globs.
#[async_trait]
pub trait FileSystem: Send + Sync {
    async fn status(&self, path: &Uri) -> Result<Status>;

    /// A folder's direct children in order of name. A file lists as itself.
    async fn list(&self, path: &Uri) -> Result<Vec<Status>>;

    /// A whole file, or `TooLarge`.
    async fn read(&self, path: &Uri, max_bytes: u64) -> Result<Bytes>;

    /// Streams a file of any size into a new local one.
    async fn download(&self, path: &Uri, destination: &Path) -> Result<()>;

    /// Creates or replaces a file, and creates its parents.
    async fn write(&self, path: &Uri, content: Bytes) -> Result<()>;

    /// As [`Self::write`], from a local file of any size.
    async fn upload(&self, source: &Path, path: &Uri) -> Result<()>;

    /// Creates a folder and its parents. An existing folder is fine.
    async fn mkdirs(&self, path: &Uri) -> Result<()>;

    /// Deletes a file, or a folder with all that it holds. A missing path is fine. The root is refused.
    async fn delete(&self, path: &Uri) -> Result<()>;

    /// Gives `source` exactly the name `target`. It never overwrites or merges, and creates no parents.
    async fn rename(&self, source: &Uri, target: &Uri) -> Result<()>;

    /// Moves a path into the user's trash.
    async fn trash(&self, path: &Uri) -> Result<()>;

    async fn set_permission(&self, path: &Uri, permission: u16) -> Result<()>;

    async fn set_group(&self, path: &Uri, group: &str) -> Result<()>;

    /// A file system without replicas accepts this and changes nothing.
    async fn set_replication(&self, path: &Uri, replicas: u16) -> Result<()>;

    /// The status, or `None` if the path is known to be absent.
    async fn find(&self, path: &Uri) -> Result<Option<Status>> {
        match self.status(path).await {
            Err(error) if error.is_not_found() => Ok(None),
            status => status.map(Some),
        }
    }

    /// The status of each path, where that is cheaper than a call for each. `None` if it is not, or takes too long.
    async fn statuses(&self, _paths: &[Uri]) -> Option<Vec<Result<Status>>> {
        None
    }
}
