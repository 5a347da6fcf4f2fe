//! The `coord:` functions that take `hcat://HOST/DATABASE/TABLE/KEY=VALUE;KEY=VALUE` apart.

use super::context::Scope;
use super::functions::{input, output};
use crate::diagnostic::excerpt;
use crate::el::{Arguments, Error, Function, Value};

struct Partition<'a> {
    database: &'a str,
    table: &'a str,
    keys: Vec<(&'a str, &'a str)>,
}

impl<'a> Partition<'a> {
    fn parse(uri: &'a str) -> Option<Self> {
        let mut parts = uri.strip_prefix("hcat://")?.split('/').skip(1);
        let (database, table) = (parts.next()?, parts.next()?);
        let keys = parts.next().unwrap_or_default().split(';').filter(|pair| !pair.is_empty());
        Some(Self { database, table, keys: keys.map(|pair| pair.split_once('=')).collect::<Option<_>>()? })
    }

    fn value(&self, key: &str) -> Option<&'a str> {
        self.keys.iter().find(|(known, _)| *known == key).map(|(_, value)| *value)
    }

    fn joined(&self, pair: impl Fn(&str, &str) -> String, separator: &str) -> String {
        self.keys.iter().map(|(key, value)| pair(key, value)).collect::<Vec<_>>().join(separator)
    }
}

fn partitions(uris: &[String]) -> Result<Vec<Partition<'_>>, Error> {
    let unfit = |uri| Error::Failed(format!("\"{}\" is not hcat://HOST/DATABASE/TABLE/KEY=VALUE", excerpt(uri)));
    uris.iter().map(|uri| Partition::parse(uri).ok_or_else(|| unfit(uri))).collect()
}

/// The empty string if there is no instance.
fn of_first(uris: &[String], text: impl FnOnce(&Partition) -> String) -> Result<Value, Error> {
    Ok(partitions(uris)?.first().map(text).unwrap_or_default().into())
}

fn values<'a>(scope: &Scope<'a>, given: &Arguments) -> Result<Vec<&'a str>, Error> {
    Ok(partitions(input(scope, given)?)?.iter().filter_map(|partition| partition.value(&given.text(1))).collect())
}

pub fn functions<'a>() -> [Function<Scope<'a>>; 10] {
    [
        Function::new("coord:databaseIn", 1, |scope, given| of_first(input(scope, given)?, |it| it.database.into())),
        Function::new("coord:databaseOut", 1, |scope, given| of_first(output(scope, given)?, |it| it.database.into())),
        Function::new("coord:tableIn", 1, |scope, given| of_first(input(scope, given)?, |it| it.table.into())),
        Function::new("coord:tableOut", 1, |scope, given| of_first(output(scope, given)?, |it| it.table.into())),
        Function::new("coord:dataInPartitionMin", 2, |scope, given| Ok(values(scope, given)?.into_iter().min().into())),
        Function::new("coord:dataInPartitionMax", 2, |scope, given| Ok(values(scope, given)?.into_iter().max().into())),
        Function::new("coord:dataInPartitionFilter", 2, |scope, given| {
            let equals = if given.text(1).eq_ignore_ascii_case("pig") { "==" } else { "=" };
            let filter =
                |it: &Partition| format!("({})", it.joined(|key, value| format!("{key}{equals}'{value}'"), " AND "));
            Ok(partitions(input(scope, given)?)?.iter().map(filter).collect::<Vec<_>>().join(" OR ").into())
        }),
        Function::new("coord:dataInPartitions", 2, |scope, given| match input(scope, given)? {
            [_, _, ..] => Err(Error::Failed("coord:dataInPartitions takes a data-in with one instance".to_owned())),
            [_] if given.text(1) != "hive-export" => Err(Error::Failed("the only type is hive-export".to_owned())),
            uris => of_first(uris, |it| it.joined(|key, value| format!("{key}='{value}'"), ",")),
        }),
        Function::new("coord:dataOutPartitions", 1, |scope, given| {
            of_first(output(scope, given)?, |it| format!("'{}'", it.joined(|key, value| format!("{key}={value}"), ",")))
        }),
        Function::new("coord:dataOutPartitionValue", 2, |scope, given| {
            of_first(output(scope, given)?, |it| it.value(&given.text(1)).unwrap_or_default().into())
        }),
    ]
}
