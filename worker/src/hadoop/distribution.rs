//! Hands what an action ships on to its YARN tasks, through MapReduce's distributed cache.

use std::path::Path;

use howdah_common::configuration::Configuration;
use howdah_filesystems::Uri;

use crate::program::Shipped;

/// Each setting, with the older name under which a user may have set it too.
const CACHED_FILES: [&str; 2] = ["mapreduce.job.cache.files", "mapred.cache.files"];
const CACHED_ARCHIVES: [&str; 2] = ["mapreduce.job.cache.archives", "mapred.cache.archives"];
const CLASS_PATH: [&str; 2] = ["mapreduce.job.classpath.files", "mapred.job.classpath.files"];

/// Nodes fetch what is on a shared file system themselves, and keep it. The client uploads what is local.
pub(crate) fn add(configuration: &mut Configuration, shipped: &[Shipped], work_folder: &Path) {
    for item in shipped {
        let (uri, is_jar) = (item.source_or_copy(work_folder), item.is_jar());
        let linked = linked(&uri, &item.name);
        match (uri.is_local(), item.is_archive) {
            (true, true) => append(configuration, &["tmparchives"], &linked),
            (true, false) if is_jar => append(configuration, &["tmpjars"], &encoded(&uri)),
            (true, false) => append(configuration, &["tmpfiles"], &linked),
            (false, true) => append(configuration, &CACHED_ARCHIVES, &linked),
            (false, false) => {
                append(configuration, &CACHED_FILES, &linked);
                if is_jar {
                    append(configuration, &CLASS_PATH, &uri.to_string());
                }
            }
        }
    }
}

/// Such a setting must reach a tool through the site files alone, where it has what the action ships.
pub(crate) fn is_cache_list(name: &str) -> bool {
    [CACHED_FILES, CACHED_ARCHIVES, CLASS_PATH].as_flattened().contains(&name)
        || ["tmpjars", "tmpfiles", "tmparchives"].contains(&name)
}

fn append(configuration: &mut Configuration, names: &[&str], entry: &str) {
    let mut entries: Vec<_> = names.iter().filter_map(|name| configuration.remove(name)).collect();
    entries.retain(|earlier| !earlier.trim().is_empty());
    entries.push(entry.to_owned());
    configuration.extend(names.first().map(|name| (*name, entries.join(","))));
}

/// `URI#name`, as Java parses it.
pub(crate) fn linked(uri: &Uri, name: &str) -> String {
    format!("{}#{}", encoded(uri), escaped(name))
}

pub(crate) fn encoded(uri: &Uri) -> String {
    format!("{}{}", uri.with_path("/"), escaped(uri.path().trim_start_matches('/')))
}

/// A comma is escaped too, since it separates the entries of a list.
fn escaped(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_.~+=@".contains(&byte);
    text.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shipped_files_join_those_that_the_user_caches() {
        let item = |uri: &str, name: &str, is_archive| Shipped {
            uri: Uri::parse(uri).unwrap(),
            name: name.into(),
            is_archive,
            is_folder: false,
        };
        let shipped = [
            item("hdfs://nn/my app/a,b.txt", "c.txt", false),
            item("hdfs://nn/lib/udf.jar", "udf.jar", false),
            item("file:///app/lib/own.jar", "own.jar", false),
            item("file:///app/env.zip", "env", true),
        ];
        let mut settings = Configuration::from_iter([("mapred.cache.files", "/theirs#t")]);
        add(&mut settings, &shipped, Path::new("/work"));
        let expected = [
            (CACHED_FILES[0], "/theirs#t,hdfs://nn/my%20app/a%2Cb.txt#c.txt,hdfs://nn/lib/udf.jar#udf.jar"),
            (CLASS_PATH[0], "hdfs://nn/lib/udf.jar"),
            ("tmpjars", "file:///work/own.jar"),
            ("tmparchives", "file:///app/env.zip#env"),
        ];
        assert_eq!(settings, Configuration::from_iter(expected));
    }
}
