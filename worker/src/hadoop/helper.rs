//! The Java helper, whose jar is part of the binary. `worker/helper/` holds its source.

use std::{
    ffi::OsString,
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Stdio,
};

use howdah_common::{configuration::Configuration, settings::names};
use tokio::process::Command;

use crate::{layout::Layout, tools};

const JAR: &[u8] = include_bytes!("../../helper/helper.jar");

/// Writes it on first use. It is named by its content, since a launcher of an earlier release may still use its own.
pub(crate) fn jar(layout: &Layout) -> io::Result<PathBuf> {
    let jar = layout.root().join(format!("helper-{:08x}.jar", crc32fast::hash(JAR)));
    if !fs::read(&jar).is_ok_and(|found| found == JAR) {
        let draft = layout.launchers().join(uuid::Uuid::new_v4().to_string());
        fs::write(&draft, JAR)?;
        // Every user's actions need it.
        fs::set_permissions(&draft, Permissions::from_mode(0o644))?;
        fs::rename(&draft, &jar)?;
    }
    Ok(jar)
}

/// Puts `entries` in front of what the worker was given in this variable.
pub(crate) fn extended(variable: &str, entries: impl IntoIterator<Item = OsString>, separator: &str) -> OsString {
    let all: Vec<_> = entries.into_iter().chain(std::env::var_os(variable)).filter(|it| !it.is_empty()).collect();
    all.join(separator.as_ref())
}

/// Runs a class of the helper, with Hadoop's classes. `None` on a machine without Hadoop.
pub(crate) fn command(
    layout: &Layout,
    site: &Configuration,
    class: &str,
    site_files: Option<&Path>,
) -> io::Result<Option<Command>> {
    let Some(hadoop) = tools::find(site, "hadoop") else { return Ok(None) };
    let mut command = Command::new(hadoop);
    command.arg(class).env("HADOOP_CLASSPATH", extended("HADOOP_CLASSPATH", [jar(layout)?.into()], ":"));
    command.envs(site_files.into_iter().flat_map(|folder| [("HADOOP_CONF_DIR", folder), ("YARN_CONF_DIR", folder)]));
    for (variable, setting) in [("HOWDAH_KEYTAB", names::KEYTAB), ("HOWDAH_PRINCIPAL", names::PRINCIPAL)] {
        command.envs(site.get(setting).map(|value| (variable, value)));
    }
    command.env("HADOOP_ROOT_LOGGER", "ERROR,console").stdin(Stdio::null()).kill_on_drop(true);
    Ok(Some(command))
}

/// What a helper that failed said last.
pub(crate) fn last_words(output: &[u8]) -> String {
    let output = String::from_utf8_lossy(output);
    let is_message = |line: &&str| !line.is_empty() && !line.starts_with(char::is_whitespace);
    output.lines().rfind(is_message).unwrap_or("it printed nothing").to_owned()
}
