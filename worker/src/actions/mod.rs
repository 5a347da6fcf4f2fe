//! The action types, one module each, and what every one of them is given.

mod counters;
mod distcp;
mod email;
mod fs;
mod git;
mod hive;
mod hive2;
mod java;
mod map_reduce;
mod pig;
mod script;
mod shell;
mod site;
mod spark;
mod sqoop;
mod ssh;
mod sweep;

use std::{path::Path, str::FromStr, sync::Arc};

use howdah_common::{configuration::Configuration, xml::Element};
use howdah_filesystems::{FileSystem, FileSystems, Status, Uri};
use howdah_proto::{
    ASSIGNMENT_VERSION,
    worker::{Assignment, Outcome, outcome::Ending},
};

use crate::{
    failure::Failure,
    launcher::{output::Output, spare::Spare},
    layout::Layout,
};

const BAD_SETTING: &str = "HW003";
const DEFAULT_MAX_GLOB_MATCHES: usize = 50_000;

pub(crate) struct Context<'a> {
    pub assignment: &'a Assignment,
    /// `oozie-site.xml`.
    pub site: &'a Configuration,
    pub file_systems: &'a FileSystems,
    pub layout: &'a Layout,
    /// May not exist until an action that needs it makes it.
    pub work_folder: &'a Path,
    /// Can make it at less cost.
    pub spare: Option<&'a Spare>,
    pub output: &'a Output<'a>,
    /// Set if this process runs under the account of the job's user.
    pub own_uid: Option<u32>,
    /// Whether this process's environment names a file of the user's delegation tokens.
    pub has_tokens: bool,
}

#[derive(Default)]
pub(crate) struct Success {
    pub captured_output: Option<String>,
    /// For `hadoop:counters`, as JSON.
    pub counters: String,
    /// The counters again, if the action shows them to clients.
    pub stats: String,
}

impl Success {
    fn capturing(captured_output: Option<String>) -> Self {
        Self { captured_output, ..Self::default() }
    }
}

impl From<Success> for Outcome {
    fn from(Success { captured_output, counters, stats }: Success) -> Self {
        Self { ending: Ending::Succeeded.into(), captured_output, counters, stats, ..Self::default() }
    }
}

pub(crate) async fn run(context: &Context<'_>) -> Result<Success, Failure> {
    let Assignment { version, action_type, action_xml, .. } = context.assignment;
    if *version > ASSIGNMENT_VERSION {
        return Err(Failure::unsupported("the worker is older than its masters; upgrade it"));
    }
    let action = &Element::parse(action_xml).map_err(|error| Failure::error("JA007", error.message))?;
    let plain = |()| Success::default();
    match action_type.as_str() {
        "shell" => shell::run(context, action).await,
        "fs" => fs::run(context, action).await.map(plain),
        "email" => email::run(context, action).await.map(plain),
        "java" => java::run(context, action).await,
        "map-reduce" => map_reduce::run(context, action).await,
        "pig" => pig::run(context, action).await,
        "hive" => hive::run(context, action).await.map(plain),
        "hive2" => hive2::run(context, action).await.map(plain),
        "sqoop" => sqoop::run(context, action).await,
        "spark" | "spark3" => spark::run(context, action).await.map(plain),
        "distcp" => distcp::run(context, action).await.map(plain),
        "ssh" => ssh::run(context, action).await,
        "git" => git::run(context, action).await.map(plain),
        howdah_common::names::SWEEP_TYPE => sweep::run(context, action).await.map(plain),
        _ => site::run(context, action).await,
    }
}

impl Context<'_> {
    /// The file system of `path`, as the job's user and with the action's settings.
    pub fn files(&self, path: &Uri) -> howdah_filesystems::Result<Arc<dyn FileSystem>> {
        let settings = self.assignment.configuration.iter().map(|property| {
            (property.name.strip_prefix("oozie.launcher.").unwrap_or(&property.name), property.value.as_str())
        });
        self.file_systems.open_with(path, &self.assignment.user, settings)
    }

    /// A relative path starts at the application's folder, and one without a scheme is on its file system.
    pub fn in_application(&self, path: &str) -> howdah_filesystems::Result<Uri> {
        Uri::parse(&self.assignment.app_folder)?.join(path)
    }

    /// A folder of libraries that does not exist is skipped, as in Oozie.
    pub async fn list_if_present(&self, folder: &Uri) -> Result<Vec<Status>, Failure> {
        match self.files(folder).map_err(Failure::fetching)?.list(folder).await {
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            listed => listed.map_err(Failure::fetching),
        }
    }

    /// A script that came with the submission, as `oozie pig` sends it. It takes the place of `<script>`.
    pub fn submitted_script(&self) -> Option<&str> {
        let name = format!("oozie.{}.script", self.assignment.action_type);
        self.assignment.job_settings.iter().find(|property| property.name == name).map(|property| &*property.value)
    }

    pub fn max_glob_matches(&self) -> Result<usize, Failure> {
        Ok(number(self.site, "oozie.action.fs.glob.max")?.unwrap_or(DEFAULT_MAX_GLOB_MATCHES))
    }
}

/// A numeric setting, if it is set.
pub(crate) fn number<T: FromStr>(settings: &Configuration, name: &str) -> Result<Option<T>, Failure> {
    let bad = |text| Failure::error(BAD_SETTING, format_args!("[{name}] is [{text}], which is not a number in range"));
    settings.get(name).map(|text| text.trim().parse().map_err(|_| bad(text))).transpose()
}
