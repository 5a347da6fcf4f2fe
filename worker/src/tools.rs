//! The programs installed on this machine, and so the action types that it can run.

use std::{
    cell::Cell,
    env,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use howdah_common::{configuration::Configuration, names, settings::SITE_ACTION_PREFIX, tools::NEEDS};
use nix::unistd::{AccessFlags, access};

use crate::failure::Failure;

/// With `true`, the worker takes actions whose tool it lacks, and fails them. For where no other worker can come.
pub const TAKES_EVERY_TYPE: &str = "howdah.worker.takes.every.type";
const TOOL_PREFIX: &str = "howdah.tool.";
const SEARCH_INTERVAL: Duration = Duration::from_secs(1);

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

/// The types that users can name: those that this machine has the tools for, and the others.
pub(crate) fn survey(site: &Configuration) -> (Vec<&str>, Vec<&str>) {
    let own = site.iter().filter_map(|(name, _)| name.strip_prefix(SITE_ACTION_PREFIX));
    let all = NEEDS.iter().map(|(name, _)| *name).filter(|name| *name != names::SWEEP_TYPE).chain(own);
    all.partition(|name| NEEDS.contains(&(name, &[])) || for_type(site, name).is_ok())
}

/// The settings that name a program which is not there, with their values.
pub(crate) fn missing(site: &Configuration) -> impl Iterator<Item = (&str, &str)> {
    let names_program = |name: &str| name.starts_with(TOOL_PREFIX) || name.starts_with(SITE_ACTION_PREFIX);
    site.iter().filter(move |(name, program)| names_program(name) && locate(program).is_none())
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
