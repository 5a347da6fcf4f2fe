//! `hcat://HOST:PORT/DATABASE/TABLE/KEY=VALUE;KEY=VALUE`: tables and partitions, which can be looked for and dropped.
//!
//! It uses only calls that pass names, since those are the same in every version of Hive.

mod thrift;

use std::{io, path::Path};

use async_trait::async_trait;
use bytes::Bytes;
use tokio::sync::Semaphore;

use self::thrift::{
    Argument::{self, Flag, Short, Text, Texts},
    Connection, Reply,
};
use crate::{Error, ErrorKind, FileSystem, Result, Status, Uri};

const DEFAULT_PORT: u16 = 9083;
/// Each holds one of the metastore's threads.
const MAX_CONNECTIONS: usize = 8;
const ALL: i16 = -1;

pub(crate) struct Metastore {
    address: String,
    user: String,
    turns: Semaphore,
}

/// A table, or those of its partitions that have these values.
struct Target<'a> {
    uri: &'a Uri,
    database: &'a str,
    table: &'a str,
    values: Vec<(&'a str, &'a str)>,
}

impl<'a> Target<'a> {
    fn parse(uri: &'a Uri) -> Result<Self> {
        let invalid =
            || Error::new(ErrorKind::Invalid, uri, "it is not hcat://HOST:PORT/DATABASE/TABLE/KEY=VALUE;KEY=VALUE");
        let mut names = uri.path().splitn(4, '/').skip(1);
        let (database, table) = names.next().zip(names.next()).ok_or_else(invalid)?;
        let pairs = names.next().unwrap_or_default().split(';').filter(|pair| !pair.is_empty());
        // The metastore takes an empty value for any value, so an undefined variable would drop every partition.
        let values = pairs.map(|pair| pair.split_once('=').filter(|(_, value)| !value.is_empty()));
        Ok(Self { uri, database, table, values: values.collect::<Option<_>>().ok_or_else(invalid)? })
    }

    /// `absent` is the place of `NoSuchObjectException` among the call's exceptions.
    async fn call(
        &self,
        hive: &mut Connection,
        name: &str,
        more: Vec<Argument<'_>>,
        absent: i16,
    ) -> Result<Vec<String>> {
        let arguments: Vec<_> = [Text(self.database), Text(self.table)].into_iter().chain(more).collect();
        match hive.call(name, &arguments).await.map_err(broken(self.uri))? {
            Reply::Texts(texts) => Ok(texts),
            Reply::Thrown(place, _) if place == absent => Ok(Vec::new()),
            Reply::Thrown(_, message) if message.starts_with("NoSuchObjectException") => Ok(Vec::new()),
            Reply::Thrown(_, message) if message.contains("Permission denied") => {
                Err(Error::new(ErrorKind::Denied, self.uri, message))
            }
            Reply::Thrown(_, message) => Err(Error::new(ErrorKind::Other, self.uri, message)),
        }
    }

    async fn table_exists(&self, hive: &mut Connection) -> Result<bool> {
        let names = self.call(hive, "get_tables", Vec::new(), ALL).await?;
        Ok(names.iter().any(|name| name.eq_ignore_ascii_case(self.table)))
    }

    async fn partitions(&self, hive: &mut Connection, max: i16) -> Result<Vec<String>> {
        if !self.table_exists(hive).await? {
            return Ok(Vec::new());
        }
        // The name of any partition shows the table's keys in their order.
        let Some(sample) = self.call(hive, "get_partition_names", vec![Short(1)], ALL).await?.pop() else {
            return Ok(Vec::new());
        };
        let keys: Vec<_> = sample.split('/').filter_map(|pair| pair.split('=').next()).collect();
        if let Some((key, _)) = self.values.iter().find(|(key, _)| !keys.iter().any(|it| it.eq_ignore_ascii_case(key)))
        {
            let cause = format!("the table has no partition key [{key}], only {}", keys.join(", "));
            return Err(Error::new(ErrorKind::Invalid, self.uri, cause));
        }
        let value = |key: &&str| self.values.iter().find(|(known, _)| known.eq_ignore_ascii_case(key)).map(|it| it.1);
        let values: Vec<_> = keys.iter().map(|key| value(key).unwrap_or_default().to_owned()).collect();
        self.call(hive, "get_partition_names_ps", vec![Texts(&values), Short(max)], 2).await
    }
}

fn broken(uri: &Uri) -> impl Fn(io::Error) -> Error {
    move |error| {
        let kind = if error.kind() == io::ErrorKind::InvalidData { ErrorKind::Other } else { ErrorKind::Unreachable };
        Error::new(kind, uri, format_args!("the metastore did not answer: {error}"))
    }
}

fn no_file<T>(uri: &Uri) -> Result<T> {
    Err(Error::new(ErrorKind::Invalid, uri, "a table or partition can only be waited for or deleted"))
}

impl Metastore {
    pub fn new(root: &Uri, user: &str) -> Result<Self> {
        let host = root.required_authority()?;
        let address = if host.contains(':') { host.to_owned() } else { format!("{host}:{DEFAULT_PORT}") };
        Ok(Self { address, user: user.to_owned(), turns: Semaphore::new(MAX_CONNECTIONS) })
    }

    async fn connect(&self, uri: &Uri) -> Result<Connection> {
        let mut hive = Connection::open(&self.address).await.map_err(broken(uri))?;
        hive.call("set_ugi", &[Text(&self.user), Texts(&[])]).await.map_err(broken(uri))?;
        Ok(hive)
    }
}

#[async_trait]
impl FileSystem for Metastore {
    async fn status(&self, path: &Uri) -> Result<Status> {
        let (target, _turn) = (Target::parse(path)?, self.turns.acquire().await);
        let hive = &mut self.connect(path).await?;
        let exists = match target.values[..] {
            [] => target.table_exists(hive).await?,
            _ => !target.partitions(hive, 1).await?.is_empty(),
        };
        if exists { Ok(Status::remote(path.clone(), true, 0, 0)) } else { Err(Error::absent(path)) }
    }

    /// Drops the data too, unless the table is external.
    async fn delete(&self, path: &Uri) -> Result<()> {
        let (target, _turn) = (Target::parse(path)?, self.turns.acquire().await);
        let hive = &mut self.connect(path).await?;
        if target.values.is_empty() {
            return target.call(hive, "drop_table", vec![Flag(true)], 1).await.map(drop);
        }
        for name in target.partitions(hive, ALL).await? {
            target.call(hive, "drop_partition_by_name", vec![Text(&name), Flag(true)], 1).await?;
        }
        Ok(())
    }

    async fn trash(&self, path: &Uri) -> Result<()> {
        self.delete(path).await
    }

    async fn list(&self, path: &Uri) -> Result<Vec<Status>> {
        no_file(path)
    }

    async fn read(&self, path: &Uri, _: u64) -> Result<Bytes> {
        no_file(path)
    }

    async fn download(&self, path: &Uri, _: &Path) -> Result<()> {
        no_file(path)
    }

    async fn write(&self, path: &Uri, _: Bytes) -> Result<()> {
        no_file(path)
    }

    async fn upload(&self, _: &Path, path: &Uri) -> Result<()> {
        no_file(path)
    }

    async fn mkdirs(&self, path: &Uri) -> Result<()> {
        no_file(path)
    }

    async fn rename(&self, source: &Uri, _: &Uri) -> Result<()> {
        no_file(source)
    }

    async fn set_permission(&self, path: &Uri, _: u16) -> Result<()> {
        no_file(path)
    }

    async fn set_group(&self, path: &Uri, _: &str) -> Result<()> {
        no_file(path)
    }

    async fn set_replication(&self, path: &Uri, _: u16) -> Result<()> {
        no_file(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partition_needs_a_value_for_each_key() {
        let values = |path: &str| {
            let uri = Uri::parse(&format!("hcat://host/{path}")).unwrap();
            Target::parse(&uri).map(|target| target.values.len()).ok()
        };
        assert_eq!(
            ["db/t", "db/t/a=1;b=x/y", "db", "db/t/a", "db/t/a="].map(values),
            [Some(0), Some(2), None, None, None]
        );
    }
}
