//! The files of Spark settings that are not the action's own.

use std::{
    env,
    path::{Path, PathBuf},
};

use howdah_common::hadoop::{ANY, authority};
use howdah_filesystems::site_files::folders_by_address;

use crate::{failure::Failure, program::Job};

const FILE: &str = "spark-defaults.conf";

/// The one that the site's Oozie gave to actions on this cluster.
pub(super) fn of_site(job: &Job) -> Result<Option<PathBuf>, Failure> {
    let folders = folders_by_address(job.context.site, "oozie.service.SparkConfigurationService.spark.configurations");
    let folders = folders.map_err(|error| Failure::error("JA007", error))?;
    let manager = authority(job.configuration.get("yarn.resourcemanager.address").unwrap_or_default());
    let of = |wanted: &str| folders.iter().find(|(address, _)| address.eq_ignore_ascii_case(wanted));
    Ok(of(manager).or(of(ANY)).map(|(_, folder)| folder.join(FILE)).filter(|file| file.is_file()))
}

/// The one that `spark-submit` reads by itself, if it is in one of the usual places.
pub(super) fn of_installation(tool: &Path) -> Option<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let beside = tool.canonicalize().ok().and_then(|tool| Some(tool.parent()?.with_file_name("conf")));
    let packaged = tool.file_name().and_then(|name| name.to_str()?.strip_suffix("-submit"));
    let packaged = packaged.map(|name| Path::new("/etc").join(name).join("conf"));
    let folders = [variable("SPARK_CONF_DIR"), variable("SPARK_HOME").map(|home| home.join("conf")), beside, packaged];
    folders.into_iter().flatten().map(|folder| folder.join(FILE)).find(|file| file.is_file())
}
