//! The action types, one module each, and what every one of them is given.

mod email;
mod fs;
mod shell;

use std::{path::Path, str::FromStr, sync::Arc};

use howdah_common::{configuration::Configuration, xml::Element};
use howdah_filesystems::{FileSystem, FileSystems, Uri};
use howdah_proto::{ASSIGNMENT_VERSION, worker::Assignment};

use crate::{failure::Failure, launcher::output::Output};

pub(crate) const TYPES: [&str; 3] = ["shell", "fs", "email"];

const UNSUPPORTED: &str = "HW002";
const BAD_SETTING: &str = "HW003";
const DEFAULT_MAX_GLOB_MATCHES: usize = 50_000;

pub(crate) struct Context<'a> {
    pub assignment: &'a Assignment,
    /// `oozie-site.xml`.
    pub site: &'a Configuration,
    pub file_systems: &'a FileSystems,
    /// Does not exist until an action that needs it makes it.
    pub work_folder: &'a Path,
    pub output: &'a Output<'a>,
}

#[derive(Default)]
pub(crate) struct Success {
    pub captured_output: Option<String>,
}

pub(crate) async fn run(context: &Context<'_>) -> Result<Success, Failure> {
    let Assignment { version, action_type, action_xml, .. } = context.assignment;
    if *version > ASSIGNMENT_VERSION {
        return Err(Failure::error(UNSUPPORTED, "the worker is older than its masters; upgrade it"));
    }
    let action = Element::parse(action_xml).map_err(|error| Failure::error("JA007", error.message))?;
    match action_type.as_str() {
        "shell" => shell::run(context, &action).await,
        "fs" => fs::run(context, &action).await.map(|()| Success::default()),
        "email" => email::run(context, &action).await.map(|()| Success::default()),
        other => Err(Failure::error(
            UNSUPPORTED,
            format_args!("this version of Howdah cannot run [{other}] actions yet; it runs {}", TYPES.join(", ")),
        )),
    }
}

impl Context<'_> {
    /// The file system of `path`, as the job's user.
    pub fn files(&self, path: &Uri) -> howdah_filesystems::Result<Arc<dyn FileSystem>> {
        self.file_systems.open(path, &self.assignment.user)
    }

    /// A relative path starts at the application's folder, and one without a scheme is on its file system.
    pub fn in_application(&self, path: &str) -> howdah_filesystems::Result<Uri> {
        Uri::parse(&self.assignment.app_folder)?.join(path)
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
