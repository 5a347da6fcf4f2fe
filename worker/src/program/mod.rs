//! What the actions that run a program share: the work folder, `action.xml`, `prepare`, and the process itself.

mod archive;
mod capture;
mod configuration;
mod prepare;
mod process;
mod shipping;
mod tree;

use std::{ffi::OsString, io::Write, path::Path, process::ExitStatus};

use howdah_common::{configuration::Configuration, xml::Element};

use self::{capture::Capture, tree::Tree};
use crate::{
    actions::{Context, number},
    failure::Failure,
    processes::CONFIGURATION_VARIABLE,
};

const CAPTURE_LIMIT_SETTING: &str = "oozie.action.max.output.data";

/// An action whose work folder is ready.
pub(crate) struct Job<'a> {
    context: &'a Context<'a>,
    action: &'a Element,
    configuration: Configuration,
    /// The launcher's own, which an action's variables override.
    variables: Vec<(String, OsString)>,
    tree: Tree,
}

pub(crate) struct Program {
    /// Looked for in the work folder, and then on the path.
    pub name: String,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, OsString)>,
}

pub(crate) struct Exit {
    pub status: ExitStatus,
    pub capture: Capture,
}

impl<'a> Job<'a> {
    /// Fills the work folder. It changes nothing outside it.
    pub async fn stage(context: &'a Context<'a>, action: &'a Element) -> Result<Self, Failure> {
        let configuration = configuration::complete(context.assignment, action);
        let mut variables = configuration::launcher_variables(&configuration, action)?;
        let tree = Tree::create(context.work_folder).map_err(|error| Failure::local("make a work folder", &error))?;
        shipping::ship(context, action, &configuration, &tree).await?;
        // An application may ship an `action.xml` of its own.
        let name = if tree.holds("action.xml") { ".oozie-action.xml" } else { "action.xml" };
        variables.push((CONFIGURATION_VARIABLE.to_owned(), context.work_folder.join(name).into()));
        variables.extend(["USER", "LOGNAME"].map(|name| (name.to_owned(), context.assignment.user.clone().into())));
        let job = Self { context, action, configuration, variables, tree };
        job.write(name, &job.configuration_xml())?;
        Ok(job)
    }

    pub fn folder(&self) -> &Path {
        self.context.work_folder
    }

    /// The action's value, or else the site's.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings(name).get(name)
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.configuration.get_bool(name).or(self.context.site.get_bool(name))
    }

    fn settings(&self, name: &str) -> &Configuration {
        if self.configuration.contains(name) { &self.configuration } else { self.context.site }
    }

    pub fn configuration_xml(&self) -> String {
        configuration::to_xml(&self.configuration)
    }

    /// Adds a file to the work folder.
    pub fn write(&self, name: &str, text: &str) -> Result<(), Failure> {
        let written = self.tree.file(Path::new(name), 0o600).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|error| Failure::local(&format!("write {name}"), &error))
    }

    /// Runs `<prepare>` and then the program, to its end.
    pub async fn run(&self, program: &Program) -> Result<Exit, Failure> {
        let mut capture = match self.action.child("capture-output") {
            Some(_) => Capture::new(number(self.settings(CAPTURE_LIMIT_SETTING), CAPTURE_LIMIT_SETTING)?),
            None => Capture::Off,
        };
        prepare::run(self.context, self.action).await?;
        let child = process::spawn(self.folder(), program, &self.variables)?;
        let status = process::follow(child, self.context.output, &mut capture).await.map_err(Failure::thrown)?;
        Ok(Exit { status, capture })
    }

    /// Says how a program that failed really ended.
    pub fn explain(&self, name: &str, status: ExitStatus) -> String {
        let flaw = process::script_flaw(self.folder(), name).map(|flaw| format!("; {flaw}"));
        format!("{name} ended with {status}{}", flaw.unwrap_or_default())
    }
}
