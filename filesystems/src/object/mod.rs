//! Object stores as file systems, with the folders that Hadoop's connectors make and see.

mod azure;
mod google;
mod s3;

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use howdah_common::hadoop::Cluster;
use object_store::{
    Attribute, Attributes, ClientOptions, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload, RetryConfig,
    buffered::BufWriter,
    client::{HttpClient, HttpConnector, HttpError},
    path::Path as Key,
};
use tokio::io::AsyncWriteExt;

use crate::{Error, ErrorKind, FileSystem, Result, Status, Uri, http, transfer};

const PARALLEL_REQUESTS: usize = 16;
/// S3 copies no more in one request, so a larger object passes through this machine.
const MAX_COPY_BYTES: u64 = 5 << 30;
const COPY_LOOK_INTERVAL: Duration = Duration::from_secs(1);
const MAX_COPY_LOOKS: u32 = 600;
const FOLDER_ATTRIBUTE: &str = "hdi_isfolder";

/// How a folder is stored, so that it exists even while it is empty.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Marker {
    /// An empty object whose key ends in a slash.
    Slash,
    /// An empty object of the folder's own name, with an attribute. Every folder has one.
    Attribute,
}

pub(crate) struct ObjectFiles {
    store: Arc<dyn ObjectStore>,
    marker: Marker,
    block_size_bytes: u64,
    user: String,
}

/// A folder's files, and its folders with each before those inside it.
#[derive(Default)]
struct Contents {
    files: Vec<Status>,
    folders: Vec<Uri>,
}

impl ObjectFiles {
    /// `None` if only Hadoop's own classes know the scheme, or can get its credentials.
    pub fn connect(root: &Uri, user: &str, cluster: &Cluster) -> Result<Option<Self>> {
        let (store, marker, block_size_bytes) = match root.scheme().unwrap_or_default() {
            "s3a" => (s3::connect(root, cluster)?, Marker::Slash, 32 << 20),
            "gs" => (google::connect(root, cluster)?, Marker::Slash, 64 << 20),
            "wasb" | "wasbs" => (azure::connect(root, cluster)?, Marker::Attribute, 512 << 20),
            "abfs" | "abfss" => (azure::connect(root, cluster)?, Marker::Attribute, 256 << 20),
            _ => return Ok(None),
        };
        Ok(store.map(|store| Self { store, marker, block_size_bytes, user: user.to_owned() }))
    }

    fn file(&self, uri: Uri, object: &ObjectMeta) -> Status {
        let status = Status::remote(uri, false, object.size, object.last_modified.timestamp_millis().unsigned_abs());
        Status { block_size_bytes: self.block_size_bytes, tag: object.e_tag.clone(), ..status }
    }

    /// The object of exactly this name.
    async fn head(&self, path: &Uri) -> Result<Option<Status>> {
        match self.store.get_opts(&key(path)?, GetOptions { head: true, ..GetOptions::default() }).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(fault(path)(error)),
            Ok(found) if is_folder(&found.attributes) => Ok(Some(folder(path.clone()))),
            Ok(found) => Ok(Some(self.file(path.clone(), &found.meta))),
        }
    }

    async fn children(&self, path: &Uri) -> Result<Vec<Status>> {
        let own = key(path)?;
        let listed = self.store.list_with_delimiter(Some(&own)).await.map_err(listing_fault(path))?;
        let uri = |key: &Key| path.with_path(&format!("/{key}"));
        let mut children: BTreeMap<_, _> =
            listed.common_prefixes.iter().map(|key| (uri(key), folder(uri(key)))).collect();
        let mut unsure = Vec::new();
        for object in listed.objects.iter().filter(|object| object.location != own) {
            match uri(&object.location) {
                child if children.contains_key(&child) => {}
                // A listing has no attributes, and an empty folder looks like an empty file.
                child if self.marker == Marker::Attribute && object.size == 0 => unsure.push(child),
                child => drop(children.insert(child.clone(), self.file(child, object))),
            }
        }
        let heads = stream::iter(unsure).map(|child| async move { self.head(&child).await });
        let heads: Vec<_> = heads.buffer_unordered(PARALLEL_REQUESTS).try_collect().await?;
        children.extend(heads.into_iter().flatten().map(|status| (status.uri.clone(), status)));
        Ok(children.into_values().collect())
    }

    async fn contents(&self, top: Status) -> Result<Contents> {
        let (mut contents, mut pending) = (Contents::default(), vec![top]);
        while let Some(next) = pending.pop() {
            if next.is_folder() {
                pending.extend(self.children(&next.uri).await?);
                contents.folders.push(next.uri);
            } else {
                contents.files.push(next);
            }
        }
        Ok(contents)
    }

    fn marker_key(&self, path: &Uri) -> Result<Key> {
        // An empty last name is the one way to give a key a closing slash.
        key(path).map(|key| if self.marker == Marker::Slash { key.join("") } else { key })
    }

    async fn mark(&self, path: &Uri) -> Result<()> {
        let mut attributes = Attributes::new();
        if self.marker == Marker::Attribute {
            attributes.insert(Attribute::Metadata(FOLDER_ATTRIBUTE.into()), "true".into());
        }
        let marker = self.marker_key(path)?;
        self.store.put_opts(&marker, PutPayload::new(), attributes.into()).await.map(drop).map_err(fault(path))
    }

    /// Refuses a parent that is a file, and marks those that are missing where every folder has a marker.
    async fn make_parents(&self, path: &Uri) -> Result<()> {
        let mut unmarked = Vec::new();
        for parent in std::iter::successors(path.parent(), Uri::parent).filter(|parent| parent.parent().is_some()) {
            match self.head(&parent).await {
                Ok(Some(found)) if found.is_folder() => break,
                Ok(Some(_)) => {
                    return Err(Error::new(ErrorKind::AlreadyExists, parent, "a file is in the place of a folder"));
                }
                Ok(None) => unmarked.push(parent),
                // A policy may allow only the folders further down.
                Err(error) if error.kind == ErrorKind::Denied => break,
                Err(error) => return Err(error),
            }
        }
        for parent in unmarked.iter().rev().filter(|_| self.marker == Marker::Attribute) {
            self.mark(parent).await?;
        }
        Ok(())
    }

    async fn make_room_for_file(&self, path: &Uri) -> Result<Key> {
        if self.find(path).await?.is_some_and(|found| found.is_folder()) {
            return Err(Error::new(ErrorKind::AlreadyExists, path, "is a folder, not a file"));
        }
        self.make_parents(path).await?;
        key(path)
    }

    async fn remove(&self, top: &Uri, contents: &Contents) -> Result<()> {
        let files = contents.files.iter().map(|file| key(&file.uri)).collect::<Result<Vec<_>>>()?;
        self.remove_keys(top, files).await?;
        // A hierarchical store refuses to delete a folder before those inside it.
        for folder in contents.folders.iter().rev() {
            self.remove_keys(top, vec![self.marker_key(folder)?]).await?;
        }
        // Its last child may have been all that made the parent exist.
        match top.parent() {
            Some(parent) if self.find(&parent).await?.is_none() => self.mark(&parent).await,
            _ => Ok(()),
        }
    }

    async fn remove_keys(&self, top: &Uri, keys: Vec<Key>) -> Result<()> {
        let mut results = self.store.delete_stream(stream::iter(keys).map(Ok).boxed());
        while let Some(result) = results.next().await {
            Error::unless_absent(result.map(drop).map_err(fault(top)))?;
        }
        Ok(())
    }

    async fn copy(&self, source: &Status, target: &Uri) -> Result<()> {
        if source.size_bytes > MAX_COPY_BYTES {
            return self.store_chunks(self.chunks(&source.uri).await?, target).await;
        }
        self.store.copy(&key(&source.uri)?, &key(target)?).await.map_err(fault(&source.uri))?;
        // Azure may answer before it has copied, and the blob is empty until it has.
        for _ in 0..MAX_COPY_LOOKS {
            if self.head(target).await?.is_some_and(|copy| copy.size_bytes == source.size_bytes) {
                return Ok(());
            }
            tokio::time::sleep(COPY_LOOK_INTERVAL).await;
        }
        Err(Error::new(ErrorKind::Other, &source.uri, format_args!("its copy to {target} did not finish")))
    }

    async fn store_chunks(&self, chunks: impl Stream<Item = Result<Bytes>>, path: &Uri) -> Result<()> {
        let (mut writer, mut chunks) = (BufWriter::new(Arc::clone(&self.store), key(path)?), std::pin::pin!(chunks));
        while let Some(chunk) = chunks.next().await {
            writer.put(chunk?).await.map_err(fault(path))?;
        }
        writer.shutdown().await.map_err(|error| Error::new(ErrorKind::Other, path, http::root_cause(&error)))
    }

    async fn chunks<'a>(&self, path: &'a Uri) -> Result<impl Stream<Item = Result<Bytes>> + use<'a>> {
        let a_folder = || Error::new(ErrorKind::Other, path, "is a folder, not a file");
        match self.store.get(&key(path)?).await {
            Ok(found) if is_folder(&found.attributes) => Err(a_folder()),
            Ok(found) => Ok(found.into_stream().map_err(fault(path))),
            Err(object_store::Error::NotFound { .. }) => Err(self.status(path).await.err().unwrap_or_else(a_folder)),
            Err(error) => Err(fault(path)(error)),
        }
    }
}

fn key(path: &Uri) -> Result<Key> {
    Key::parse(path.path()).map_err(|error| Error::new(ErrorKind::Invalid, path, error))
}

fn folder(uri: Uri) -> Status {
    Status::remote(uri, true, 0, 0)
}

fn is_folder(attributes: &Attributes) -> bool {
    attributes.get(&Attribute::Metadata(FOLDER_ATTRIBUTE.into())).is_some()
}

fn fault(path: &Uri) -> impl Fn(object_store::Error) -> Error {
    use object_store::Error as Store;
    move |error| {
        let cause = http::root_cause(&error).split_whitespace().collect::<Vec<_>>().join(" ");
        let has_status = |prefixes: &[&str]| prefixes.iter().any(|it| cause.contains(&format!("status code: {it}")));
        let kind = match &error {
            Store::NotFound { .. } => return Error::absent(path),
            Store::PermissionDenied { .. } | Store::Unauthenticated { .. } => ErrorKind::Denied,
            Store::AlreadyExists { .. } => ErrorKind::AlreadyExists,
            _ if has_status(&["401", "403"]) => ErrorKind::Denied,
            _ if has_status(&["429", "5"]) || http::causes(&error).any(|it| it.is::<HttpError>()) => {
                ErrorKind::Unreachable
            }
            _ => ErrorKind::Other,
        };
        Error::new(kind, path, cause)
    }
}

/// A folder that does not exist lists as empty, so what was not found is the bucket.
fn listing_fault(path: &Uri) -> impl Fn(object_store::Error) -> Error {
    move |error| match fault(path)(error) {
        error if error.is_not_found() => Error::new(ErrorKind::Other, path, "the bucket or container does not exist"),
        error => error,
    }
}

/// Short, so that the cause is told before the call's time limit hides it.
fn retries() -> RetryConfig {
    RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(15), ..RetryConfig::default() }
}

#[derive(Debug)]
struct Connector(reqwest::Client);

impl Connector {
    fn to(root: &Uri, endpoint: &str) -> Result<Self> {
        http::client(root, endpoint)?.build().map(Self).map_err(|error| Error::new(ErrorKind::Other, root, error))
    }
}

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

fn built(root: &Uri, store: object_store::Result<impl ObjectStore>) -> Result<Option<Arc<dyn ObjectStore>>> {
    match store {
        Ok(store) => Ok(Some(Arc::new(store))),
        Err(error) => Err(Error::new(ErrorKind::Invalid, root, format_args!("its settings cannot be used: {error}"))),
    }
}

#[async_trait]
impl FileSystem for ObjectFiles {
    async fn status(&self, path: &Uri) -> Result<Status> {
        let is_root = path.parent().is_none();
        if !is_root && let Some(found) = self.head(path).await? {
            return Ok(found);
        }
        let first = self.store.list(Some(&key(path)?)).try_next().await.map_err(listing_fault(path))?;
        if is_root || first.is_some() { Ok(folder(path.clone())) } else { Err(Error::absent(path)) }
    }

    async fn list(&self, path: &Uri) -> Result<Vec<Status>> {
        let children = self.children(path).await?;
        if !children.is_empty() {
            return Ok(children);
        }
        Ok(Vec::from_iter(Some(self.status(path).await?).filter(Status::is_file)))
    }

    async fn read(&self, path: &Uri, max_bytes: u64) -> Result<Bytes> {
        transfer::collect(self.chunks(path).await?, path, max_bytes).await
    }

    async fn download(&self, path: &Uri, destination: &Path) -> Result<()> {
        transfer::save(self.chunks(path).await?, destination).await
    }

    async fn write(&self, path: &Uri, content: Bytes) -> Result<()> {
        let key = self.make_room_for_file(path).await?;
        self.store.put(&key, content.into()).await.map(drop).map_err(fault(path))
    }

    async fn upload(&self, source: &Path, path: &Uri) -> Result<()> {
        self.make_room_for_file(path).await?;
        self.store_chunks(transfer::load(source).await?, path).await
    }

    async fn mkdirs(&self, path: &Uri) -> Result<()> {
        match self.find(path).await? {
            Some(found) if found.is_folder() => Ok(()),
            Some(_) => Err(Error::new(ErrorKind::AlreadyExists, path, "a file is in the place of a folder")),
            None => {
                self.make_parents(path).await?;
                self.mark(path).await
            }
        }
    }

    async fn delete(&self, path: &Uri) -> Result<()> {
        path.refuse_root()?;
        let Some(top) = self.find(path).await? else { return Ok(()) };
        self.remove(path, &self.contents(top).await?).await
    }

    /// Copies everything before it deletes anything, so that a failure loses nothing.
    async fn rename(&self, source: &Uri, target: &Uri) -> Result<()> {
        source.refuse_root()?;
        let top = self.status(source).await?;
        if self.find(target).await?.is_some() {
            return Err(Error::new(ErrorKind::AlreadyExists, source, format_args!("{target} exists")));
        } else if target.below(source).is_some() {
            return Err(Error::new(ErrorKind::Other, source, "a folder cannot be moved into itself"));
        } else if !self.find(&target.child("..")).await?.is_some_and(|parent| parent.is_folder()) {
            return Err(Error::new(ErrorKind::Other, source, format_args!("the parent of {target} is no folder")));
        }
        let contents = self.contents(top).await?;
        let moved = |path: &Uri| target.child(path.below(source).unwrap_or_default());
        for folder in &contents.folders {
            self.mark(&moved(folder)).await?;
        }
        // A consumer starts when it sees a flag such as `_SUCCESS`, so the data must be there first.
        let (flags, data): (Vec<_>, Vec<_>) =
            contents.files.iter().cloned().partition(|it| it.uri.name().starts_with('_'));
        for files in [data, flags] {
            let copies = stream::iter(files).map(|file| async move { self.copy(&file, &moved(&file.uri)).await });
            copies.buffer_unordered(PARALLEL_REQUESTS).try_collect::<()>().await?;
        }
        self.remove(source, &contents).await
    }

    async fn trash(&self, path: &Uri) -> Result<()> {
        crate::trash::move_to_trash(self, path, &self.user).await
    }

    async fn set_permission(&self, path: &Uri, _: u16) -> Result<()> {
        self.status(path).await.map(drop)
    }

    async fn set_group(&self, path: &Uri, _: &str) -> Result<()> {
        self.status(path).await.map(drop)
    }

    async fn set_replication(&self, path: &Uri, _: u16) -> Result<()> {
        self.status(path).await.map(drop)
    }
}
