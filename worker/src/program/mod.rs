//! What the actions that run a program share: the work folder, `action.xml`, `prepare`, and the process itself.

mod archive;
pub(crate) mod cache;
mod capture;
mod cause;
pub(crate) mod children;
pub(crate) mod cluster;
mod configuration;
mod defaults;
mod description;
pub(crate) mod jvm;
mod prepare;
mod process;
pub(crate) mod secrets;
mod sharelib;
mod shipping;
mod tree;
pub(crate) mod watch;

use std::{
    ffi::OsString,
    fs,
    io::Write,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::ExitStatus,
};

use howdah_common::{configuration::Configuration, xml::Element};
use howdah_proto::worker::outcome::Ending;

pub(crate) use self::{capture::Capture, cluster::Hadoop, shipping::Shipped};
use self::{
    secrets::Secrets,
    tree::Tree,
    watch::{Found, Watch},
};
use crate::{
    actions::{Context, number},
    failure::Failure,
    layout::Private,
    processes::CONFIGURATION_VARIABLE,
    tools,
};

pub(crate) const CONFIGURATION_NAME: &str = "action.xml";
const CAPTURE_LIMIT_SETTING: &str = "oozie.action.max.output.data";

/// An action whose work folder is ready.
pub(crate) struct Job<'a> {
    pub context: &'a Context<'a>,
    pub action: &'a Element,
    pub configuration: Configuration,
    pub shipped: Vec<Shipped>,
    /// Masked in the program's output.
    pub secrets: Secrets,
    /// The launcher's own, which an action's variables override.
    variables: Vec<(String, OsString)>,
    tree: Tree,
}

#[derive(Default)]
pub(crate) struct Program {
    /// A name is looked for in the work folder, and then on the path.
    pub name: PathBuf,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, OsString)>,
    pub hadoop: Hadoop,
    /// `<capture-output/>` reads its stdout.
    pub prints_output: bool,
    /// Its stdin stays open while it runs, so that it can tell when the launcher has gone.
    pub is_tethered: bool,
}

pub(crate) struct Exit {
    pub status: ExitStatus,
    pub found: Found,
}

impl<'a> Job<'a> {
    /// Fills the work folder. It changes nothing outside it.
    pub async fn stage(context: &'a Context<'a>, action: &'a Element) -> Result<Self, Failure> {
        cluster::check_allowed(context.site, action)?;
        let configuration = configuration::complete(context, action)?;
        let mut variables = configuration::launcher_variables(&configuration, action, context.work_folder)?;
        variables.extend(["USER", "LOGNAME"].map(|name| (name.to_owned(), context.assignment.user.clone().into())));
        let tree = Tree::of_attempt(context.work_folder, context.spare)
            .map_err(|error| Failure::local("make a work folder", &error))?;
        let shipped = shipping::ship(context, action, &configuration, &tree).await?;
        let mut job = Self { context, action, configuration, shipped, secrets: Secrets::default(), variables, tree };
        job.variables.push((CONFIGURATION_VARIABLE.to_owned(), job.folder().join(job.configuration_name()).into()));
        Ok(job)
    }

    /// For one of Hadoop's tools, which may print its configuration. Gives the tool too.
    pub async fn for_tool(context: &'a Context<'a>, action: &'a Element) -> Result<(Self, PathBuf), Failure> {
        let tool = tools::for_type(context.site, &action.name)?;
        let mut job = Self::stage(context, action).await?;
        job.secrets.add(job.configuration.iter().flat_map(|(name, value)| secrets::in_setting(name, value)));
        for option in jvm::options(&job.configuration, action)? {
            let property = option.strip_prefix("-D").and_then(|pair| pair.split_once('='));
            job.secrets.add(property.into_iter().flat_map(|(name, value)| secrets::in_setting(name, value)));
        }
        // These are written for a container, as in `SPARK_HOME=.`, and would break the installed tool's scripts.
        let is_installed = |home: &Path| home.is_absolute() && home.join("bin").is_dir();
        job.variables.retain(|(name, value)| !name.ends_with("_HOME") || is_installed(value.as_ref()));
        // A service often has no locale, and a JVM then garbles every argument that is not ASCII.
        if ["LC_ALL", "LC_CTYPE", "LANG"].iter().all(|name| std::env::var_os(name).is_none()) {
            job.variables.insert(0, ("LANG".to_owned(), "C.UTF-8".into()));
        }
        Ok((job, tool))
    }

    pub fn folder(&self) -> &Path {
        self.context.work_folder
    }

    pub fn ships(&self, name: &str) -> Option<&Shipped> {
        self.shipped.iter().find(|item| item.name == name)
    }

    /// An application may ship an `action.xml` of its own.
    pub fn configuration_name(&self) -> &'static str {
        if self.ships(CONFIGURATION_NAME).is_some() { ".oozie-action.xml" } else { CONFIGURATION_NAME }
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

    /// As in Oozie, it holds the cluster's settings too, since a program may read nothing else.
    pub fn configuration_xml(&self) -> String {
        let (own, mut all) = (self.distributed(), self.cluster().settings.clone());
        all.retain(|name, _| !own.contains(name));
        all.extend(own);
        configuration::to_xml(&all)
    }

    /// Adds a file to the work folder, which only the action's account can read.
    pub fn write(&self, name: impl AsRef<Path>, text: &str) -> Result<(), Failure> {
        let name = name.as_ref();
        let written = self.tree.file(name, 0o600).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|error| Failure::local(&format!("write {}", name.display()), &error))
    }

    /// Gives the file's name, from the work folder.
    pub fn write_private(&self, file: Private, text: &str) -> Result<String, Failure> {
        self.write(file.name(), text).map(|()| file.name())
    }

    pub fn read_private(&self, file: Private) -> Option<String> {
        fs::read(file.within(self.folder())).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn capture(&self) -> Result<Capture, Failure> {
        Ok(match self.action.child("capture-output") {
            Some(_) => Capture::new(number(self.settings(CAPTURE_LIMIT_SETTING), CAPTURE_LIMIT_SETTING)?),
            None => Capture::Off,
        })
    }

    /// Ends what earlier attempts left on YARN, runs `<prepare>`, and then runs the program to its end.
    pub async fn run(&self, program: &Program) -> Result<Exit, Failure> {
        let capture = if program.prints_output { self.capture()? } else { Capture::Off };
        self.write(self.configuration_name(), &self.configuration_xml())?;
        let mut variables = self.join_cluster(&program.hadoop).await?;
        variables.extend(self.variables.iter().cloned());
        prepare::run(self.context, self.action).await?;
        let spawned = process::spawn(self.folder(), program, &variables);
        // After the start, which it would delay, and also if that failed, when the command is most wanted.
        if let Some(details) = self.describe(program, &process::environment(self.folder(), program, &variables)) {
            self.context.output.describe(details);
        }
        let child = spawned?;
        let mut watch = Watch::new(self.context.output, self.folder(), &self.secrets, capture);
        let status = process::follow(child, &mut watch).await.map_err(Failure::thrown)?;
        Ok(Exit { status, found: watch.finish() })
    }

    /// Says how a program that failed really ended.
    pub fn explain(&self, name: &str, status: ExitStatus) -> String {
        let flaw = process::script_flaw(self.folder(), name).map(|flaw| format!("; {flaw}"));
        format!("{name} ended with {status}{}", flaw.unwrap_or_default())
    }
}

impl Exit {
    /// Passes if the tool succeeded. `driver` is the class that Oozie names in its message.
    pub fn of_tool(&self, driver: &str) -> Result<(), Failure> {
        if self.status.success() { Ok(()) } else { Err(self.failure(driver, self.status.code().unwrap_or(1))) }
    }

    /// Oozie's code and words for a tool that failed with `code`, and then the tool's own cause.
    pub fn failure(&self, driver: &str, code: i32) -> Failure {
        let cause = self.found.cause.text();
        if let Some(signal) = self.status.signal() {
            return Failure::lost(&format!("its client was ended by signal {signal}"));
        } else if let Some(cause) = cause.as_ref().filter(|_| self.found.cause.was_thrown()) {
            return Failure::thrown(cause);
        }
        let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
        let message = format!("Main Class [org.apache.oozie.action.hadoop.{driver}], exit code [{code}]{cause}");
        Failure::new(Ending::ProgramFailed, if code == -1 { "JA019".to_owned() } else { code.to_string() }, message)
    }
}
