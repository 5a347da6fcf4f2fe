//! Reads the folders of Hadoop site files that `oozie-site.xml` or `HADOOP_CONF_DIR` names.

use std::{
    collections::HashSet,
    env, fs,
    path::{Path, PathBuf},
};

use howdah_common::{
    configuration::Configuration,
    hadoop::{ACCESSOR, ANY, Cluster, Clusters},
    text,
    xml::Element,
};

use crate::{Error, ErrorKind, Result};

/// Where the relative folders in Oozie's settings start.
pub const CONFIGURATION_FOLDER: &str = "oozie.config.dir";
const SITE_FILES: [&str; 4] = ["core-site.xml", "hdfs-site.xml", "mapred-site.xml", "yarn-site.xml"];
const MAX_INCLUDE_DEPTH: usize = 8;
/// Hadoop's own limit.
const MAX_SUBSTITUTIONS: usize = 20;

/// Oozie's setting counts where it is given. For the other addresses it is the folder that `hadoop` itself would read.
pub fn load_clusters(site: &Configuration) -> Result<Clusters> {
    let mut folders = folders_by_address(site, &format!("{ACCESSOR}.hadoop.configurations"))?;
    if folders.iter().all(|(address, _)| address != ANY) {
        let variable = |name| env::var_os(name).map(PathBuf::from);
        let installed = [variable("HADOOP_HOME").map(|home| home.join("etc/hadoop")), Some("/etc/hadoop/conf".into())];
        let mut places = [variable("HADOOP_CONF_DIR")].into_iter().chain(installed).flatten();
        folders.extend(places.find(|folder| folder.is_dir()).map(|folder| (ANY.to_owned(), folder)));
    }
    let mut clusters = Clusters::default();
    for (address, folder) in folders {
        clusters.insert(&address, load_cluster(&folder)?);
    }
    Ok(clusters)
}

/// Reads a setting such as `*=hadoop-conf,nn2:8020=/etc/hadoop/two`. Each folder must exist.
pub fn folders_by_address(site: &Configuration, setting: &str) -> Result<Vec<(String, PathBuf)>> {
    let base = Path::new(site.get(CONFIGURATION_FOLDER).unwrap_or("."));
    let entry = |entry: &str| {
        let invalid = |cause| Error::new(ErrorKind::Invalid, setting, format_args!("[{entry}] {cause}"));
        let (address, folder) = entry.split_once('=').ok_or_else(|| invalid("is not ADDRESS=FOLDER".to_owned()))?;
        let folder = base.join(folder.trim()).canonicalize();
        Ok((address.trim().to_lowercase(), folder.map_err(|error| invalid(format!("cannot be used: {error}")))?))
    };
    site.get_list(setting).map(str::trim).filter(|text| !text.is_empty()).map(entry).collect()
}

fn load_cluster(folder: &Path) -> Result<Cluster> {
    let mut reader = Reader::default();
    for file in SITE_FILES.map(|name| folder.join(name)).iter().filter(|file| file.exists()) {
        reader.file(file, 0)?;
    }
    let settings = reader.settings.iter().map(|(name, value)| (name, expand(value, &reader.settings))).collect();
    let folder = std::path::absolute(folder).map_err(|error| Error::from_io(folder.display(), &error))?;
    Ok(Cluster { folder: Some(folder.display().to_string()), settings })
}

/// One file as Hadoop reads it, with `${name}` left as it is.
pub fn read_site_file(file: &Path) -> Result<Configuration> {
    let mut reader = Reader::default();
    reader.file(file, 0).map(|()| reader.settings)
}

#[derive(Default)]
struct Reader {
    settings: Configuration,
    finals: HashSet<String>,
}

impl Reader {
    fn file(&mut self, file: &Path, depth: usize) -> Result<()> {
        let name = file.display().to_string();
        if depth > MAX_INCLUDE_DEPTH {
            let cause = format!("includes nest more than {MAX_INCLUDE_DEPTH} deep");
            return Err(Error::new(ErrorKind::Invalid, name, cause));
        }
        let bytes = fs::read(file).map_err(|error| Error::from_io(&name, &error))?;
        let root = Element::parse(&text::decode_as_declared(&name, &bytes).text);
        self.element(&root.map_err(|error| Error::new(ErrorKind::Invalid, &name, error))?, file, depth)
    }

    fn element(&mut self, element: &Element, file: &Path, depth: usize) -> Result<()> {
        match element.name.as_str() {
            "configuration" | "fallback" => element.elements().try_for_each(|child| self.element(child, file, depth)),
            "include" => {
                let target = element.attribute("href").unwrap_or_default();
                let included = file.with_file_name("").join(target.strip_prefix("file:").unwrap_or(target));
                match element.child("fallback") {
                    Some(fallback) if !included.exists() => self.element(fallback, file, depth),
                    _ => self.file(&included, depth + 1),
                }
            }
            "property" => {
                self.property(element);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn property(&mut self, property: &Element) {
        let field = |name| property.child(name).map(Element::text).or(property.attribute(name).map(str::to_owned));
        let Some(name) = field("name").map(|name| name.trim().to_owned()) else { return };
        if let Some(value) = field("value").filter(|value| !value.is_empty() && !self.finals.contains(&name)) {
            self.settings.set(&name, value);
        }
        if field("final").is_some_and(|flag| flag.trim() == "true") {
            self.finals.insert(name);
        }
    }
}

/// Replaces `${name}`, `${env.NAME}` and `${env.NAME:-default}`, innermost first, up to one that is undefined.
fn expand(written: &str, settings: &Configuration) -> String {
    let mut value = written.to_owned();
    for _ in 0..MAX_SUBSTITUTIONS {
        let reference = value.match_indices('}').find_map(|(end, _)| Some((value[..end].rfind("${")?, end)));
        let Some((start, end)) = reference else { break };
        let Some(replacement) = look_up(&value[start + 2..end], settings) else { break };
        value.replace_range(start..=end, &replacement);
    }
    value
}

fn look_up(name: &str, settings: &Configuration) -> Option<String> {
    let variable = |name: &str| env::var(name).ok();
    match name.strip_prefix("env.") {
        Some(name) => match (name.split_once(":-"), name.split_once('-')) {
            (Some((name, default)), _) => variable(name).filter(|value| !value.is_empty()).or(Some(default.into())),
            (None, Some((name, default))) => variable(name).or(Some(default.into())),
            (None, None) => variable(name),
        },
        // Java's `user.name` is not known here: it is each job's own, so Hadoop's tools replace it themselves.
        None => settings.get(name).map(str::to_owned),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(files: &[(&str, &str)]) -> Result<Clusters> {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("conf")).unwrap();
        for (name, body) in files {
            let namespace = "xmlns:xi='http://www.w3.org/2001/XInclude'";
            let text =
                format!("\u{feff}<?xml version='1.0'?>\r\n<configuration {namespace}>\r\n{body}</configuration>");
            fs::write(folder.path().join("conf").join(name), text).unwrap();
        }
        load_clusters(&Configuration::from_iter([
            (format!("{ACCESSOR}.hadoop.configurations"), "*=conf"),
            (CONFIGURATION_FOLDER.to_owned(), folder.path().to_str().unwrap()),
        ]))
    }

    #[test]
    fn site_files_are_read_as_hadoop_reads_them() {
        let core = "<property><name>fs.defaultFS</name><value>hdfs://${host.${stage}}:${env.NO_SUCH_PORT:-8020}</value>
                    <final>true</final></property><xi:include href='more.xml'/>
                    <xi:include href='absent.xml'><xi:fallback/></xi:include>";
        let more = "<property name='stage' value='prod'/><property name='host.prod' value='nn'/>";
        let hdfs = "<property name='fs.defaultFS' value='hdfs://late'/><property name='a' value='${a}/${user.name}'/>";
        let clusters = load(&[("core-site.xml", core), ("more.xml", more), ("hdfs-site.xml", hdfs)]).unwrap();
        assert_eq!(clusters.default_file_system(), "hdfs://nn:8020");
        assert!(clusters.of([]).get("a").unwrap().starts_with("${a}/${user.name}"));
    }

    #[test]
    fn a_broken_file_is_named() {
        for (body, cause) in [("<property>", "line"), ("<xi:include href='core-site.xml'/>", "includes nest")] {
            let message = load(&[("core-site.xml", body)]).unwrap_err().to_string();
            assert!(message.contains("core-site.xml") && message.contains(cause), "{message}");
        }
    }
}
