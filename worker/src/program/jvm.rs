//! The options and class path of a tool's JVM, which stands where Oozie's launcher stood.

use std::ffi::OsString;

use howdah_common::{configuration::Configuration, xml::Element};

use super::Job;
use crate::{actions::number, failure::Failure, hadoop::helper};

/// After `oozie.launcher.`, each with its older names.
const OPTIONS: [&str; 4] =
    ["javaopts", "yarn.app.mapreduce.am.command-opts", "mapreduce.map.java.opts", "mapred.child.java.opts"];
const MEMORY: [&str; 3] = ["memory.mb", "yarn.app.mapreduce.am.resource.mb", "mapreduce.map.memory.mb"];

/// `<java-opts>` and `<java-opt>`, or else the launcher's, split as a shell would split them.
pub(crate) fn options(configuration: &Configuration, action: &Element) -> Result<Vec<String>, Failure> {
    let own = [action.child_texts("java-opts"), action.child_texts("java-opt")].concat().join(" ");
    let inherited = OPTIONS.iter().find_map(|name| configuration.get(&format!("oozie.launcher.{name}")));
    let written = if own.trim().is_empty() { inherited.unwrap_or_default() } else { &own };
    // The text is not quoted, since options often hold secrets.
    shlex::split(written)
        .ok_or_else(|| Failure::error("IllegalArgumentException", "the Java options have an unclosed quote"))
}

/// As in Oozie, four fifths of the launcher's memory. Where none is asked for, the tool's own default stands.
pub(crate) fn heap_mb(configuration: &Configuration) -> Result<Option<u64>, Failure> {
    let names = MEMORY.map(|name| format!("oozie.launcher.{name}"));
    let asked = names.iter().find(|name| configuration.contains(name)).map(|name| number::<u64>(configuration, name));
    Ok(asked.transpose()?.flatten().map(|memory_mb| memory_mb / 5 * 4))
}

impl Job<'_> {
    /// With the heap first, so that an `-Xmx` among them wins.
    pub fn java_options(&self) -> Result<Vec<String>, Failure> {
        let heap = heap_mb(&self.configuration)?.map(|heap_mb| format!("-Xmx{heap_mb}m"));
        Ok(heap.into_iter().chain(options(&self.configuration, self.action)?).collect())
    }

    /// The work folder, the jars in it, and the helper.
    pub fn class_path(&self) -> Result<Vec<OsString>, Failure> {
        let helper = helper::jar(self.context.layout).map_err(|error| Failure::local("write its helper", &error))?;
        let jars = self.shipped.iter().filter(|item| item.is_jar()).map(|item| self.folder().join(&item.name));
        Ok([self.folder().to_owned()].into_iter().chain(jars).chain([helper]).map(OsString::from).collect())
    }

    /// For Hadoop's scripts, and the tools that start through them.
    pub fn hadoop_variables(&self, options: &[String]) -> Result<Vec<(String, OsString)>, Failure> {
        Ok(vec![
            ("HADOOP_CLASSPATH".into(), helper::extended("HADOOP_CLASSPATH", self.class_path()?, ":")),
            self.options_variable("HADOOP_CLIENT_OPTS", options),
        ])
    }

    /// The worker's own options, and then these. A script splits the variable at every space.
    pub fn options_variable(&self, name: &str, options: &[String]) -> (String, OsString) {
        let mut all = std::env::var_os(name).unwrap_or_default();
        for option in options {
            if option.contains(char::is_whitespace) {
                let name = option.split(['=', ' ']).next().unwrap_or_default();
                self.context.output.note(&format!("the Java option {name} is left out, because it holds a space"));
            } else {
                all.extend([" ".as_ref(), option.as_ref()] as [&std::ffi::OsStr; 2]);
            }
        }
        (name.to_owned(), all)
    }
}
