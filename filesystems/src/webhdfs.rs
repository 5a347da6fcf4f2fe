//! `webhdfs://` and `swebhdfs://`: HDFS over HTTP, on a cluster without Kerberos.

use std::{
    path::Path,
    sync::atomic::{AtomicUsize, Ordering},
};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use howdah_common::hadoop::Cluster;
use reqwest::{Body, Method, RequestBuilder, Response, Url, header, redirect::Policy};
use serde::Deserialize;
use serde_json::Value;

use crate::{Error, ErrorKind, FileSystem, Result, Status, Uri, hdfs, http, transfer};

pub(crate) struct WebHdfs {
    client: reqwest::Client,
    name_nodes: Vec<Url>,
    /// The one that answered last.
    active: AtomicUsize,
    user: String,
    umask: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    path_suffix: String,
    r#type: String,
    length: u64,
    block_size: u64,
    modification_time: u64,
    permission: String,
}

impl Entry {
    fn describe(self, asked: &Uri) -> Status {
        let (uri, is_folder) = (asked.child(&self.path_suffix), self.r#type == "DIRECTORY");
        let permission = u16::from_str_radix(&self.permission, 8).unwrap_or(0) & 0o1777;
        let status = Status::remote(uri, is_folder, self.length, self.modification_time);
        Status { block_size_bytes: self.block_size, permission, ..status }
    }
}

impl WebHdfs {
    pub fn new(root: &Uri, user: &str, cluster: &Cluster) -> Result<Self> {
        let name = root.required_authority()?;
        let (protocol, port) = if root.scheme() == Some("swebhdfs") { ("https", 9871) } else { ("http", 9870) };
        let members = cluster.settings.get_list(&format!("dfs.ha.namenodes.{name}"));
        let address = |member: &str| cluster.get(&format!("dfs.namenode.{protocol}-address.{name}.{}", member.trim()));
        let mut addresses: Vec<_> = members.filter_map(address).map(str::to_owned).collect();
        if addresses.is_empty() {
            addresses.push(if name.contains(':') { name.to_owned() } else { format!("{name}:{port}") });
        }
        let invalid = |cause: String| Error::new(ErrorKind::Invalid, root, cause);
        let urls = addresses.iter().map(|address| Url::parse(&format!("{protocol}://{address}/webhdfs/v1")));
        let name_nodes =
            urls.collect::<std::result::Result<Vec<_>, _>>().map_err(|error| invalid(error.to_string()))?;
        let client = http::client(root, name_nodes[0].as_str())?.no_proxy().redirect(Policy::none()).build();
        let client = client.map_err(|error| invalid(error.to_string()))?;
        Ok(Self { client, name_nodes, active: AtomicUsize::new(0), user: user.to_owned(), umask: hdfs::umask(cluster) })
    }

    /// Tries each name node once. Only a refusal to connect or a standby's answer shows that nothing was done.
    async fn ask(&self, method: Method, path: &Uri, operation: &str, query: &[(&str, &str)]) -> Result<Response> {
        let (first, count) = (self.active.load(Ordering::Relaxed), self.name_nodes.len());
        let mut last = Error::new(ErrorKind::Unreachable, path, "no name node is configured");
        for index in (0..count).map(|step| (first + step) % count) {
            let mut url = self.name_nodes[index].clone();
            if let Ok(mut segments) = url.path_segments_mut() {
                segments.extend(path.path().split('/').skip(1));
            }
            // The server takes a plus sign for a space, and what follows a semicolon for a parameter.
            url.set_path(&url.path().replace('+', "%2B").replace(';', "%3B"));
            url.query_pairs_mut().extend_pairs([("op", operation), ("user.name", &self.user)]).extend_pairs(query);
            match self.client.request(method.clone(), url).header(header::CONTENT_LENGTH, 0).send().await {
                Err(error) if error.is_connect() => last = http::unreachable(path)(error),
                sent => match accepted(sent.map_err(http::unreachable(path))?, path).await {
                    Err(error) if error.kind == ErrorKind::Unreachable => last = error,
                    answer => {
                        self.active.store(index, Ordering::Relaxed);
                        return answer;
                    }
                },
            }
        }
        Err(last)
    }

    async fn json<T: for<'a> Deserialize<'a>>(&self, path: &Uri, operation: &str, pointer: &str) -> Result<T> {
        let reply = json(self.ask(Method::GET, path, operation, &[]).await?, path).await?;
        T::deserialize(reply.pointer(pointer).unwrap_or(&Value::Null)).map_err(|error| misshapen(path, error))
    }

    async fn change(&self, path: &Uri, operation: &str, query: &[(&str, &str)]) -> Result<()> {
        self.ask(Method::PUT, path, operation, query).await.map(drop)
    }

    /// The request to the data node that the name node points to.
    fn onward(&self, method: Method, reply: &Response, path: &Uri) -> Result<RequestBuilder> {
        let location = reply.headers().get(header::LOCATION).and_then(|location| location.to_str().ok());
        Ok(self.client.request(method, location.ok_or_else(|| misshapen(path, "it names no data node"))?))
    }

    async fn chunks<'a>(&self, path: &'a Uri) -> Result<impl Stream<Item = Result<Bytes>> + use<'a>> {
        let mut reply = self.ask(Method::GET, path, "OPEN", &[]).await?;
        // HttpFS and Knox serve the data themselves.
        if reply.status().is_redirection() {
            let sent = self.onward(Method::GET, &reply, path)?.send().await;
            reply = accepted(sent.map_err(http::unreachable(path))?, path).await?;
        }
        Ok(reply.bytes_stream().map_err(http::unreachable(path)))
    }

    async fn create(&self, path: &Uri, body: Body) -> Result<()> {
        if let Some(parent) = path.parent() {
            self.mkdirs(&parent).await?;
        }
        let permission = format!("{:o}", 0o666 & !self.umask);
        let reply =
            self.ask(Method::PUT, path, "CREATE", &[("overwrite", "true"), ("permission", &permission)]).await?;
        let request = self.onward(Method::PUT, &reply, path)?.header(header::CONTENT_TYPE, "application/octet-stream");
        accepted(request.body(body).send().await.map_err(http::unreachable(path))?, path).await.map(drop)
    }
}

async fn json(reply: Response, path: &Uri) -> Result<Value> {
    let body = reply.bytes().await.map_err(http::unreachable(path))?;
    serde_json::from_slice(&body).map_err(|error| misshapen(path, error))
}

fn misshapen(path: &Uri, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Other, path, format_args!("the answer is not WebHDFS's: {cause}"))
}

/// A 404 alone proves nothing: any web server gives it.
async fn accepted(reply: Response, path: &Uri) -> Result<Response> {
    let status = reply.status();
    if status.is_success() || status.is_redirection() {
        return Ok(reply);
    }
    let body = json(reply, path).await.unwrap_or_default();
    let field = |name: &str| body["RemoteException"][name].as_str();
    Err(match (field("javaClassName"), status.as_u16()) {
        (Some(class), _) => Error::from_java(path, class, field("message").unwrap_or_default()),
        (None, 401 | 403) => Error::new(ErrorKind::Denied, path, status),
        (None, 502..=504) => Error::new(ErrorKind::Unreachable, path, status),
        (None, _) => misshapen(path, status),
    })
}

#[async_trait]
impl FileSystem for WebHdfs {
    async fn status(&self, path: &Uri) -> Result<Status> {
        Ok(self.json::<Entry>(path, "GETFILESTATUS", "/FileStatus").await?.describe(path))
    }

    async fn list(&self, path: &Uri) -> Result<Vec<Status>> {
        let entries: Vec<Entry> = self.json(path, "LISTSTATUS", "/FileStatuses/FileStatus").await?;
        Ok(entries.into_iter().map(|entry| entry.describe(path)).collect())
    }

    async fn read(&self, path: &Uri, max_bytes: u64) -> Result<Bytes> {
        transfer::collect(self.chunks(path).await?, path, max_bytes).await
    }

    async fn download(&self, path: &Uri, destination: &Path) -> Result<()> {
        transfer::save(self.chunks(path).await?, destination).await
    }

    async fn write(&self, path: &Uri, content: Bytes) -> Result<()> {
        self.create(path, content.into()).await
    }

    async fn upload(&self, source: &Path, path: &Uri) -> Result<()> {
        self.create(path, Body::wrap_stream(transfer::load(source).await?)).await
    }

    async fn mkdirs(&self, path: &Uri) -> Result<()> {
        let permission = format!("{:o}", 0o777 & !self.umask);
        self.change(path, "MKDIRS", &[("permission", &permission)]).await.map_err(Error::in_making)
    }

    async fn delete(&self, path: &Uri) -> Result<()> {
        path.refuse_root()?;
        Error::unless_absent(self.ask(Method::DELETE, path, "DELETE", &[("recursive", "true")]).await.map(drop))
    }

    async fn rename(&self, source: &Uri, target: &Uri) -> Result<()> {
        // With options, the call neither moves into a folder nor answers a bare `false`.
        self.change(source, "RENAME", &[("destination", target.path()), ("renameoptions", "NONE")]).await
    }

    async fn trash(&self, path: &Uri) -> Result<()> {
        crate::trash::move_to_trash(self, path, &self.user).await
    }

    async fn set_permission(&self, path: &Uri, permission: u16) -> Result<()> {
        self.change(path, "SETPERMISSION", &[("permission", &format!("{permission:o}"))]).await
    }

    async fn set_group(&self, path: &Uri, group: &str) -> Result<()> {
        self.change(path, "SETOWNER", &[("owner", &self.user), ("group", group)]).await
    }

    async fn set_replication(&self, path: &Uri, replicas: u16) -> Result<()> {
        self.change(path, "SETREPLICATION", &[("replication", &replicas.to_string())]).await
    }
}
