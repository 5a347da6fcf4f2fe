//! The `hive` action. Its command line suits both Hive's own client and Beeline, which `hive` is on Cloudera.

mod beeline;

use howdah_common::{configuration::Configuration, xml::Element};
use howdah_filesystems::site_files::read_site_file;

use super::{Context, script};
use crate::{
    failure::Failure,
    hadoop::distribution::is_cache_list,
    program::{Hadoop, Job, Program, secrets::is_secret},
};

const FORBIDDEN: [&str; 11] =
    ["-d", "--define", "-e", "-f", "-H", "--help", "--hiveconf", "--hivevar", "-s", "--silent", "-D"];
/// Hive's defaults and `hive-site.xml` override Hadoop's site files, so its own settings need the command line.
/// HiveServer2 sees no site files, and refuses the names of a cluster and a user.
const NOT_FOR_HIVE: [&str; 4] = ["user.name", "fs.default.name", "yarn.resourcemanager.address", "mapred.job.name"];
/// Hive reads it after `hive-site.xml`, if it opens the metastore's database itself.
const METASTORE_SITE: &str = "hivemetastore-site.xml";
/// What Hive exits with when it has no number for an error, and the eight bits of it that the system keeps.
const GENERIC_ERROR: i32 = 40_000;

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<(), Failure> {
    let (mut job, name) = Job::for_tool(context, action).await?;
    if job.ships("hive-site.xml").is_some() {
        // The installed `hive` finds its own first.
        let shipped =
            read_site_file(&job.folder().join("hive-site.xml")).map_err(|error| Failure::error("JA007", error))?;
        job.secrets.add(shipped.iter().flat_map(|(name, value)| crate::program::secrets::in_setting(name, value)));
        shipped.iter().for_each(|(name, value)| job.configuration.set_default(name, value));
    }
    job.configuration.set("hive.exec.mode.local.auto", "false");
    let (secret, open): (Vec<_>, Vec<_>) = job.configuration.iter().partition(|(name, value)| is_secret(name, value));
    if !secret.is_empty() && job.ships(METASTORE_SITE).is_none() {
        job.write(METASTORE_SITE, &Configuration::from_iter(secret).to_xml())?;
    }
    let is_passed = |name: &str| !name.starts_with("oozie.") && !NOT_FOR_HIVE.contains(&name) && !is_cache_list(name);
    let mut passed: Vec<_> = open.into_iter().filter(|(name, _)| is_passed(name)).collect();
    if beeline::stands_in(&job) {
        passed = beeline::restrict(&job, passed);
    }
    let mut arguments: Vec<_> =
        passed.iter().flat_map(|(name, value)| ["--hiveconf".to_owned(), format!("{name}={value}")]).collect();
    arguments.extend(["-f".to_owned(), script::file(&job)?]);
    arguments.extend(script::hive_variables(&job)?);
    arguments.extend(script::arguments(&job, "Hive", &FORBIDDEN)?);

    let variables = job.hadoop_variables(&job.java_options()?)?;
    let exit = job.run(&Program { name, arguments, variables, hadoop: Hadoop::Fully, ..Program::default() }).await?;
    match exit.status.code() {
        Some(0) => Ok(()),
        status => Err(exit.failure("HiveMain", whole_code(status.unwrap_or(1), exit.found.cause.text().as_deref()))),
    }
}

/// Workflows see Hive's error number, such as 10001, of which the exit status is the last eight bits.
fn whole_code(status: i32, cause: Option<&str>) -> i32 {
    let numbered = cause.and_then(|cause| cause.split_once("[Error ")?.1.split_once(']')?.0.parse().ok());
    numbered.into_iter().chain([GENERIC_ERROR]).find(|code| code % 256 == status).unwrap_or(status)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_number_is_recovered_from_the_status() {
        let cause = Some("FAILED: SemanticException [Error 10001]: Table not found");
        assert_eq!([whole_code(17, cause), whole_code(2, cause), whole_code(64, None)], [10001, 2, 40000]);
    }
}
