//! `viewfs://`: a table that mounts folders of other file systems.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use howdah_common::hadoop::Cluster;

use crate::{Error, ErrorKind, FileSystem, Result, Status, Uri};

pub(crate) struct View {
    /// The deepest first. A fallback is mounted at the root.
    mounts: Vec<Mount>,
}

struct Mount {
    point: Uri,
    target: Uri,
    files: Arc<dyn FileSystem>,
}

impl Mount {
    fn shown(&self, status: Status) -> Status {
        Status { uri: self.point.child(status.uri.below(&self.target).unwrap_or_default()), ..status }
    }
}

impl View {
    pub fn mount(root: &Uri, cluster: &Cluster, open: impl Fn(&Uri) -> Result<Arc<dyn FileSystem>>) -> Result<Self> {
        let table = format!("fs.viewfs.mounttable.{}.link", root.authority().unwrap_or("default"));
        let mut mounts = Vec::new();
        for (name, target) in cluster.settings.iter() {
            let point = match name.strip_prefix(&table) {
                Some("Fallback" | "MergeSlash") => root.clone(),
                Some(rest) if rest.starts_with("./") => root.with_path(&rest[1..]),
                _ => continue,
            };
            let target = Uri::parse(target.trim())?;
            if matches!(target.scheme(), None | Some("viewfs" | "file")) {
                return Err(Error::new(ErrorKind::Invalid, root, format_args!("{name} must name a remote folder")));
            }
            mounts.push(Mount { point, files: open(&target)?, target });
        }
        if mounts.is_empty() {
            return Err(Error::new(ErrorKind::Invalid, root, format_args!("no setting starts with {table}")));
        }
        mounts.sort_by_key(|mount| std::cmp::Reverse(mount.point.path().len()));
        Ok(Self { mounts })
    }

    fn resolve(&self, path: &Uri) -> Result<(&Mount, Uri)> {
        let found = self.mounts.iter().find_map(|mount| Some((mount, mount.target.child(path.below(&mount.point)?))));
        found.ok_or_else(|| Error::absent(path))
    }

    fn writable(&self, path: &Uri) -> Result<(&dyn FileSystem, Uri)> {
        let refusal = || Error::new(ErrorKind::Denied, path, "it is not below a mount point of the viewfs table");
        let (mount, inner) = self.resolve(path).map_err(|_| refusal())?;
        if mount.point == *path || !self.own_children(path).is_empty() {
            return Err(refusal());
        }
        Ok((&*mount.files, inner))
    }

    /// The folders below `path` that exist only because they lead to a mount point.
    fn own_children(&self, path: &Uri) -> BTreeMap<Uri, Status> {
        let below = self.mounts.iter().filter_map(|mount| mount.point.below(path)?.split('/').next());
        let children = below.filter(|name| !name.is_empty()).map(|name| path.child(name));
        children.map(|child| (child.clone(), Status::remote(child, true, 0, 0))).collect()
    }
}

#[async_trait]
impl FileSystem for View {
    async fn status(&self, path: &Uri) -> Result<Status> {
        if !self.own_children(path).is_empty() {
            return Ok(Status::remote(path.clone(), true, 0, 0));
        }
        let (mount, inner) = self.resolve(path)?;
        Ok(mount.shown(mount.files.status(&inner).await?))
    }

    async fn list(&self, path: &Uri) -> Result<Vec<Status>> {
        let mut children = self.own_children(path);
        let mounted = async {
            let (mount, inner) = self.resolve(path)?;
            Ok::<Vec<_>, Error>(mount.files.list(&inner).await?.into_iter().map(|child| mount.shown(child)).collect())
        };
        let mounted = match mounted.await {
            Err(error) if error.is_not_found() && !children.is_empty() => Vec::new(),
            listed => listed?,
        };
        for child in mounted {
            children.entry(child.uri.clone()).or_insert(child);
        }
        Ok(children.into_values().collect())
    }

    async fn read(&self, path: &Uri, max_bytes: u64) -> Result<Bytes> {
        let (mount, inner) = self.resolve(path)?;
        mount.files.read(&inner, max_bytes).await
    }

    async fn download(&self, path: &Uri, destination: &Path) -> Result<()> {
        let (mount, inner) = self.resolve(path)?;
        mount.files.download(&inner, destination).await
    }

    async fn write(&self, path: &Uri, content: Bytes) -> Result<()> {
        let (files, inner) = self.writable(path)?;
        files.write(&inner, content).await
    }

    async fn upload(&self, source: &Path, path: &Uri) -> Result<()> {
        let (files, inner) = self.writable(path)?;
        files.upload(source, &inner).await
    }

    async fn mkdirs(&self, path: &Uri) -> Result<()> {
        match self.writable(path) {
            Ok((files, inner)) => files.mkdirs(&inner).await,
            Err(refusal) => self.find(path).await?.map(drop).ok_or(refusal),
        }
    }

    async fn delete(&self, path: &Uri) -> Result<()> {
        match self.writable(path) {
            Ok((files, inner)) => files.delete(&inner).await,
            Err(refusal) => self.find(path).await?.map_or(Ok(()), |_| Err(refusal)),
        }
    }

    async fn rename(&self, source: &Uri, target: &Uri) -> Result<()> {
        let ((files, from), (_, to)) = (self.writable(source)?, self.writable(target)?);
        if !from.same_file_system(&to) {
            return Err(Error::new(ErrorKind::Other, source, format_args!("{target} is mounted from elsewhere")));
        }
        files.rename(&from, &to).await
    }

    async fn trash(&self, path: &Uri) -> Result<()> {
        let (files, inner) = self.writable(path)?;
        files.trash(&inner).await
    }

    async fn set_permission(&self, path: &Uri, permission: u16) -> Result<()> {
        let (mount, inner) = self.resolve(path)?;
        mount.files.set_permission(&inner, permission).await
    }

    async fn set_group(&self, path: &Uri, group: &str) -> Result<()> {
        let (mount, inner) = self.resolve(path)?;
        mount.files.set_group(&inner, group).await
    }

    async fn set_replication(&self, path: &Uri, replicas: u16) -> Result<()> {
        let (mount, inner) = self.resolve(path)?;
        mount.files.set_replication(&inner, replicas).await
    }
}
