//! The programs installed on this machine, and so the action types that it can run.

use std::{
    cell::Cell,
    env,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use howdah_common::{configuration::Configuration, settings::SITE_ACTION_PREFIX};
use nix::unistd::{AccessFlags, access};

use crate::failure::Failure;

/// With `true`, the worker takes actions whose tool it lacks, and fails them. For where no other worker can come.
pub const TAKES_EVERY_TYPE: &str = "howdah.worker.takes.every.type";
const TOOL_PREFIX: &str = "howdah.tool.";
const SEARCH_INTERVAL: Duration = Duration::from_secs(1);

/// Each type, and the tools of which it needs one, the preferred first.
const NEEDS: [(&str, &[&str]); 15] = [
    ("shell", &[]),
    ("fs", &[]),
    ("email", &[]),
    ("java", &["hadoop", "java"]),
    ("map-reduce", &["hadoop"]),
    ("distcp", &["hadoop"]),
    ("pig", &["pig"]),
    ("hive", &["hive"]),
    ("hive2", &["beeline"]),
    ("sqoop", &["sqoop"]),
    ("spark", &["spark-submit"]),
    ("spark3", &["spark3-submit", "spark-submit"]),
    ("ssh", &["ssh"]),
    ("git", &["git"]),
    (howdah_common::names::SWEEP_TYPE, &["hadoop"]),
];

pub(crate) fn is_executable(file: &Path) -> bool {
    file.is_file() && access(file, AccessFlags::X_OK).is_ok()
}

/// Never a file that an application ships, whatever it is named.
fn locate(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain([PathBuf::from("/")]).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(program.trim())).find(|file| is_executable(file))
}

/// Where the site says that it is, or else on the worker's `PATH`.
pub(crate) fn find(site: &Configuration, tool: &str) -> Option<PathBuf> {
    locate(site.get(&format!("{TOOL_PREFIX}{tool}")).unwrap_or(tool))
}

/// Every program's start asks, and a search of the path is a tenth of a launcher's work. A launcher has only one site.
pub(crate) fn has_hadoop(site: &Configuration) -> bool {
    thread_local!(static LAST_MISSED: Cell<Option<Instant>> = const { Cell::new(None) });
    if LAST_MISSED.get().is_some_and(|time| time.elapsed() < SEARCH_INTERVAL) {
        return false;
    }
    let is_found = find(site, "hadoop").is_some();
    LAST_MISSED.set((!is_found).then(Instant::now));
    is_found
}

/// The program that runs actions of this type.
pub(crate) fn for_type(site: &Configuration, action_type: &str) -> Result<PathBuf, Failure> {
    let (found, remedy) = match NEEDS.iter().find(|(name, _)| *name == action_type) {
        Some((_, tools @ [first, ..])) => (
            tools.iter().find_map(|tool| find(site, tool)),
            format!("put `{first}` on its PATH, or set {TOOL_PREFIX}{first} in its --oozie-site"),
        ),
        _ => (
            site.get(&format!("{SITE_ACTION_PREFIX}{action_type}")).and_then(locate),
            format!("set {SITE_ACTION_PREFIX}{action_type} in its --oozie-site to an executable"),
        ),
    };
    found.ok_or_else(|| Failure::unsupported(format_args!("this worker cannot run {action_type} actions; {remedy}")))
}

pub(crate) fn action_types(site: &Configuration) -> Vec<String> {
    let own = site.iter().filter_map(|(name, _)| Some((name.strip_prefix(SITE_ACTION_PREFIX)?, true)));
    let all = NEEDS.iter().map(|(name, tools)| (*name, !tools.is_empty())).chain(own);
    let takes_all = site.get_bool(TAKES_EVERY_TYPE) == Some(true);
    let runs = |(name, needs_tool): &(&str, bool)| takes_all || !needs_tool || for_type(site, name).is_ok();
    all.filter(runs).map(|(name, _)| name.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_offered_only_with_its_tool() {
        let site = Configuration::from_iter([
            ("howdah.tool.pig", "/bin/sh"),
            ("howdah.tool.hive", "/no/such/hive"),
            ("howdah.action.type.impala", "sh"),
            ("howdah.action.type.flink", "/no/such/flink"),
        ]);
        let offered = action_types(&site);
        let offers = |name: &str| offered.iter().any(|it| it == name);
        assert_eq!(["shell", "pig", "impala", "hive", "flink"].map(offers), [true, true, true, false, false]);
    }
}
