//! The file systems that only Hadoop's own classes can use. Each call goes to a JVM, as a list of fields.
//!
//! A call is: its name, the user, the path, one argument, and then names and values of settings. An answer is `ok` and
//! its values, or a Java class and its message. `worker/helper/src/howdah/Files.java` is the other end.

use std::{os::unix::ffi::OsStrExt, path::Path, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Error, ErrorKind, FileSystem, Result, Status, Uri, registry::Access, transfer};

pub type Fields = Vec<Bytes>;

/// Carries a call to a JVM, on this machine or on a worker.
#[async_trait]
pub trait Delegate: Send + Sync {
    /// Fails with the cause if no JVM answered.
    async fn call(&self, call: Fields) -> std::result::Result<Fields, String>;
}

/// For a program that has no JVM to ask.
pub struct Nobody;

#[async_trait]
impl Delegate for Nobody {
    async fn call(&self, _: Fields) -> std::result::Result<Fields, String> {
        Err("no worker is connected".to_owned())
    }
}

/// The path that a call is about.
pub fn path_of(call: &[Bytes]) -> Option<Uri> {
    Uri::parse(str::from_utf8(call.get(2)?).ok()?).ok()
}

/// Name, kind, size, block size, time and permission.
const STATUS_FIELDS: usize = 6;

pub(crate) struct Delegated {
    access: Access,
    delegate: Arc<dyn Delegate>,
}

impl Delegated {
    pub fn new(access: Access, delegate: Arc<dyn Delegate>) -> Self {
        Self { access, delegate }
    }

    async fn call(&self, name: &str, path: &Uri, argument: &[u8]) -> Result<Fields> {
        let Access { root, user, overrides } = &self.access;
        let qualified = root.with_path(path.path()).to_string();
        let settings = overrides.iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]);
        let fields = [name.as_bytes(), user.as_bytes(), qualified.as_bytes(), argument].into_iter().chain(settings);
        let call = self.delegate.call(fields.map(Bytes::copy_from_slice).collect());
        let answer = call.await.map_err(|cause| Error::new(ErrorKind::Unreachable, path, cause))?;
        match &answer[..] {
            [ok, values @ ..] if ok == "ok" => Ok(values.to_vec()),
            [class, message] => {
                Err(Error::from_java(path, &String::from_utf8_lossy(class), &String::from_utf8_lossy(message)))
            }
            _ => Err(garbled(path)),
        }
    }

    async fn change(&self, name: &str, path: &Uri, argument: impl AsRef<[u8]>) -> Result<()> {
        self.call(name, path, argument.as_ref()).await.map(drop)
    }
}

fn garbled(path: &Uri) -> Error {
    Error::new(ErrorKind::Other, path, "the answer of the Java helper makes no sense")
}

/// The name is empty for the path that was asked about.
fn describe(asked: &Uri, fields: &[Bytes]) -> Option<Status> {
    let text = |index: usize| str::from_utf8(fields.get(index)?).ok();
    let number = |index| text(index)?.parse::<u64>().ok();
    let status = Status::remote(asked.child(text(0)?), text(1)? == "folder", number(2)?, number(4)?);
    Some(Status { block_size_bytes: number(3)?, permission: number(5)? as u16 & 0o1777, ..status })
}

#[async_trait]
impl FileSystem for Delegated {
    async fn status(&self, path: &Uri) -> Result<Status> {
        describe(path, &self.call("status", path, b"").await?).ok_or_else(|| garbled(path))
    }

    async fn list(&self, path: &Uri) -> Result<Vec<Status>> {
        let fields = self.call("list", path, b"").await?;
        let listed: Option<Vec<_>> = fields.chunks(STATUS_FIELDS).map(|fields| describe(path, fields)).collect();
        let mut children = listed.ok_or_else(|| garbled(path))?;
        children.sort_by(|left, right| left.uri.cmp(&right.uri));
        Ok(children)
    }

    async fn read(&self, path: &Uri, max_bytes: u64) -> Result<Bytes> {
        let mut answer = self.call("read", path, max_bytes.to_string().as_bytes()).await?;
        answer.pop().ok_or_else(|| transfer::too_large(path, max_bytes))
    }

    async fn download(&self, path: &Uri, destination: &Path) -> Result<()> {
        self.change("download", path, destination.as_os_str().as_bytes()).await
    }

    async fn write(&self, path: &Uri, content: Bytes) -> Result<()> {
        self.change("write", path, content).await
    }

    async fn upload(&self, source: &Path, path: &Uri) -> Result<()> {
        self.change("upload", path, source.as_os_str().as_bytes()).await
    }

    async fn mkdirs(&self, path: &Uri) -> Result<()> {
        self.change("mkdirs", path, "").await.map_err(Error::in_making)
    }

    async fn delete(&self, path: &Uri) -> Result<()> {
        path.refuse_root()?;
        Error::unless_absent(self.change("delete", path, "").await)
    }

    async fn rename(&self, source: &Uri, target: &Uri) -> Result<()> {
        self.change("rename", source, target.path()).await
    }

    async fn trash(&self, path: &Uri) -> Result<()> {
        crate::trash::move_to_trash(self, path, &self.access.user).await
    }

    async fn set_permission(&self, path: &Uri, permission: u16) -> Result<()> {
        self.change("permission", path, permission.to_string()).await
    }

    async fn set_group(&self, path: &Uri, group: &str) -> Result<()> {
        self.change("group", path, group).await
    }

    async fn set_replication(&self, path: &Uri, replicas: u16) -> Result<()> {
        self.change("replication", path, replicas.to_string()).await
    }
}
