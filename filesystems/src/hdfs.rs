//! `hdfs://`: Hadoop's own protocol, to one name node or to a name service.

use std::path::Path;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions, client::FileStatus};
use howdah_common::{configuration::Configuration, hadoop::Cluster, settings::names};

use crate::{Error, ErrorKind, FileSystem, Result, Status, Uri, transfer};

const DEFAULT_PORT: u16 = 8020;
/// Holds no site files, so that the library reads none: ours have their `${name}` replaced already.
const NO_FOLDER: &str = "/dev/null";

/// In no file, where an action could find them. The Kerberos library gets new ones from the keytab before they expire.
const TICKETS: &str = "MEMORY:howdah";

pub(crate) struct Hdfs {
    client: Client,
    user: String,
    umask: u32,
}

/// The bits that new paths lack.
pub(crate) fn umask(cluster: &Cluster) -> u32 {
    cluster.get("fs.permissions.umask-mode").and_then(|mask| u32::from_str_radix(mask, 8).ok()).unwrap_or(0o022)
}

impl Hdfs {
    pub fn connect(root: &Uri, user: &str, cluster: &Cluster, site: &Configuration) -> Result<Self> {
        let name = root.required_authority()?;
        let trimmed = |(name, value): (&str, &str)| {
            (name.to_owned(), value.split(',').map(str::trim).collect::<Vec<_>>().join(","))
        };
        let mut settings: Vec<_> = cluster.settings.iter().map(trimmed).collect();
        let service = name.strip_suffix(&format!(":{DEFAULT_PORT}")).unwrap_or(name);
        let address = if cluster.get(&format!("dfs.ha.namenodes.{service}")).is_some() {
            service.to_owned()
        } else {
            // With no other name node to fail over to, waiting would only hide the cause.
            settings.push(("dfs.client.failover.max.attempts".to_owned(), "1".to_owned()));
            match cluster.get(&format!("dfs.namenode.rpc-address.{name}")) {
                Some(federated) => federated.to_owned(),
                None if name.contains(':') => name.to_owned(),
                None => format!("{name}:{DEFAULT_PORT}"),
            }
        };
        let mut builder = ClientBuilder::new().with_url(format!("hdfs://{address}")).with_user(user);
        if let Some((keytab, principal)) = site.get(names::KEYTAB).zip(site.get(names::PRINCIPAL)) {
            builder =
                builder.with_kerberos_keytab(keytab).with_kerberos_principal(principal).with_kerberos_cache(TICKETS);
        }
        let client = builder.with_config_dir(NO_FOLDER).with_config(settings).build().map_err(fault(root))?;
        Ok(Self { client, user: user.to_owned(), umask: umask(cluster) })
    }

    async fn chunks<'a>(&self, path: &'a Uri) -> Result<impl Stream<Item = Result<Bytes>> + use<'a>> {
        let reader = self.client.read(path.path()).await.map_err(fault(path))?;
        Ok(reader.read_range_stream(0, reader.file_length()).map_err(fault(path)))
    }

    async fn create(&self, path: &Uri, chunks: impl Stream<Item = Result<Bytes>>) -> Result<()> {
        let options = WriteOptions::default().overwrite(true).permission(0o666 & !self.umask);
        // The name node would give the parents their own parent's permission, whatever the mask.
        if let Some(parent) = path.parent() {
            self.mkdirs(&parent).await?;
        }
        let mut writer = self.client.create(path.path(), options).await.map_err(fault(path))?;
        let mut chunks = std::pin::pin!(chunks);
        while let Some(chunk) = chunks.next().await {
            writer.write_bytes(chunk?).await.map_err(fault(path))?;
        }
        writer.close().await.map_err(fault(path))
    }
}

fn describe(root: &Uri, found: &FileStatus) -> Status {
    let uri = root.with_path(&found.path);
    let status = Status::remote(uri, found.isdir, found.length as u64, found.modification_time);
    Status { block_size_bytes: found.blocksize.unwrap_or(0), permission: found.permission & 0o1777, ..status }
}

fn fault(path: &Uri) -> impl Fn(HdfsError) -> Error {
    move |error| {
        let kind = match &error {
            HdfsError::RPCError(class, message) | HdfsError::FatalRPCError(class, message) => {
                return Error::from_java(path, class, message);
            }
            HdfsError::FileNotFound(_) => return Error::absent(path),
            HdfsError::AlreadyExists(message) => return Error::from_java(path, "FileAlreadyExistsException", message),
            HdfsError::IOError(_) | HdfsError::DataTransferError(_) | HdfsError::BlocksNotFound(_) => {
                ErrorKind::Unreachable
            }
            HdfsError::SASLError(_) | HdfsError::GSSAPIError(..) | HdfsError::NoSASLMechanism => ErrorKind::Denied,
            HdfsError::InvalidPath(_) | HdfsError::InvalidArgument(_) | HdfsError::UrlParseError(_) => {
                ErrorKind::Invalid
            }
            _ => ErrorKind::Other,
        };
        Error::new(kind, path, error)
    }
}

#[async_trait]
impl FileSystem for Hdfs {
    async fn status(&self, path: &Uri) -> Result<Status> {
        Ok(describe(path, &self.client.get_file_info(path.path()).await.map_err(fault(path))?))
    }

    async fn list(&self, path: &Uri) -> Result<Vec<Status>> {
        let listed = self.client.list_status(path.path(), false).await.map_err(fault(path))?;
        Ok(listed.iter().map(|found| describe(path, found)).collect())
    }

    async fn read(&self, path: &Uri, max_bytes: u64) -> Result<Bytes> {
        transfer::collect(self.chunks(path).await?, path, max_bytes).await
    }

    async fn download(&self, path: &Uri, destination: &Path) -> Result<()> {
        transfer::save(self.chunks(path).await?, destination).await
    }

    async fn write(&self, path: &Uri, content: Bytes) -> Result<()> {
        self.create(path, stream::iter([Ok(content)])).await
    }

    async fn upload(&self, source: &Path, path: &Uri) -> Result<()> {
        self.create(path, transfer::load(source).await?).await
    }

    async fn mkdirs(&self, path: &Uri) -> Result<()> {
        self.client.mkdirs(path.path(), 0o777 & !self.umask, true).await.map_err(fault(path)).map_err(Error::in_making)
    }

    async fn delete(&self, path: &Uri) -> Result<()> {
        path.refuse_root()?;
        Error::unless_absent(self.client.delete(path.path(), true).await.map(drop).map_err(fault(path)))
    }

    async fn rename(&self, source: &Uri, target: &Uri) -> Result<()> {
        self.client.rename(source.path(), target.path(), false).await.map_err(fault(source))
    }

    async fn trash(&self, path: &Uri) -> Result<()> {
        match self.client.trash(path.path()).await {
            // The name node would never empty it, but the data that the user wanted kept is kept.
            Err(HdfsError::TrashNotEnabled) => crate::trash::move_to_trash(self, path, &self.user).await,
            Ok(None) => self.delete(path).await,
            moved => moved.map(drop).map_err(fault(path)),
        }
    }

    async fn set_permission(&self, path: &Uri, permission: u16) -> Result<()> {
        self.client.set_permission(path.path(), permission.into()).await.map_err(fault(path))
    }

    async fn set_group(&self, path: &Uri, group: &str) -> Result<()> {
        self.client.set_owner(path.path(), Some(&self.user), Some(group)).await.map_err(fault(path))
    }

    async fn set_replication(&self, path: &Uri, replicas: u16) -> Result<()> {
        self.client.set_replication(path.path(), replicas.into()).await.map(drop).map_err(fault(path))
    }
}
