//! From the path that the user gave to the properties that are submitted.

use std::io::Read;
use std::path::{Path, PathBuf};

use howdah_common::code::Code;
use howdah_common::configuration::{Configuration, DEFAULT_MAX_SUBSTITUTIONS};
use howdah_common::diagnostic::{Diagnostic, Diagnostics};
use howdah_common::xml::Element;
use howdah_common::{properties, text};
use howdah_proto::model::Property;
use nix::unistd::{User, getuid};

const MAX_JOB_FILE_BYTES: u64 = 16 << 20;
const JOB_FILES: [&str; 2] = ["job.properties", "job.xml"];
const WORKFLOW_PATH: &str = "oozie.wf.application.path";
const APPLICATION_PATHS: [&str; 3] = [WORKFLOW_PATH, "oozie.coord.application.path", "oozie.bundle.application.path"];

pub struct Application {
    pub properties: Vec<Property>,
    pub warnings: Vec<String>,
}

impl Application {
    pub fn load(path: &Path, definitions: &[(String, String)]) -> Result<Self, Diagnostics> {
        let Source { mut configuration, warning, folder, application } = Source::find(path)?;
        definitions.iter().for_each(|(name, value)| configuration.set(name, value));
        let mut job = as_oozies_client_sends(&configuration);
        job.set_default("user.name", os_user());
        if !APPLICATION_PATHS.iter().any(|name| job.contains(name)) {
            job.set(WORKFLOW_PATH, file_uri(&application)?);
        }
        for name in APPLICATION_PATHS {
            // A value that does not resolve is left for the master to refuse, with the rest of the job's problems.
            if let Ok(Some(path)) = job.substituted(name, DEFAULT_MAX_SUBSTITUTIONS)
                && is_relative(&path)
            {
                let joined = folder.join(path);
                job.set(name, file_uri(&joined.canonicalize().unwrap_or(joined))?);
            }
        }
        let properties = job.iter().map(|(name, value)| Property::new(name, value)).collect();
        Ok(Self { properties, warnings: warning.iter().map(Diagnostic::to_string).collect() })
    }
}

/// What the path holds.
struct Source {
    configuration: Configuration,
    warning: Option<Diagnostic>,
    /// Where relative paths start.
    folder: PathBuf,
    /// What runs if no property names an application.
    application: PathBuf,
}

impl Source {
    fn find(path: &Path) -> Result<Self, Diagnostics> {
        if !path.is_dir() {
            return Self::read(path);
        }
        match JOB_FILES.iter().map(|name| path.join(name)).find(|file| file.exists()) {
            Some(file) => Self::read(&file),
            None => Ok(Self::bare(absolute(path)?)),
        }
    }

    fn bare(folder: PathBuf) -> Self {
        Self { configuration: Configuration::new(), warning: None, application: folder.clone(), folder }
    }

    fn read(file: &Path) -> Result<Self, Diagnostics> {
        let (name, bytes) = (file.display().to_string(), contents(file)?);
        let folder = absolute(file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new(".")))?;
        let (configuration, warning) = match file.extension().and_then(|extension| extension.to_str()) {
            Some("xml") if is_workflow(file, &bytes) => {
                return Ok(Self {
                    application: folder.join(file.file_name().unwrap_or_default()),
                    ..Self::bare(folder)
                });
            }
            Some("xml") => Configuration::from_xml(&name, &bytes)?,
            Some("properties") => properties::read(&name, &bytes)?,
            _ => {
                let problem = Diagnostic::error(Code::E0702, "is neither a .properties nor an .xml file").in_file(name);
                return Err(problem.with_remedy("name a job.properties, a job.xml or an application's folder").into());
            }
        };
        Ok(Self { configuration, warning, ..Self::bare(folder) })
    }
}

fn is_workflow(file: &Path, bytes: &[u8]) -> bool {
    file.ends_with("workflow.xml")
        || Element::parse(&text::decode("", bytes).text).is_ok_and(|root| root.name == "workflow-app")
}

fn contents(file: &Path) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(file).and_then(|open| open.take(MAX_JOB_FILE_BYTES + 1).read_to_end(&mut bytes));
    match read.map_err(|error| unreadable(file, error))? as u64 {
        0..=MAX_JOB_FILE_BYTES => Ok(bytes),
        _ => Err(unreadable(file, format!("it is larger than {MAX_JOB_FILE_BYTES} bytes"))
            .with_remedy("check that it is the job's properties")),
    }
}

fn absolute(folder: &Path) -> Result<PathBuf, Diagnostic> {
    folder.canonicalize().map_err(|error| unreadable(folder, error))
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(Code::E0702, format!("cannot be read: {cause}")).in_file(path.display().to_string())
}

/// Trimmed, and without the properties that are then empty.
fn as_oozies_client_sends(configuration: &Configuration) -> Configuration {
    let mut sent = Configuration::new();
    configuration.iter().for_each(|(name, value)| sent.set(text::trim(name), text::trim(value)));
    sent.retain(|name, value| !name.is_empty() && !value.is_empty());
    sent
}

fn is_relative(path: &str) -> bool {
    let has_scheme = path.split('/').next().is_some_and(|first| first.ends_with(':'));
    !(has_scheme || path.starts_with('/') || path.starts_with("${"))
}

/// As in Hadoop, the path is not percent-encoded.
fn file_uri(path: &Path) -> Result<String, Diagnostic> {
    let text = path.to_str().ok_or_else(|| unreadable(path, "its name is not UTF-8").with_remedy("rename it"))?;
    Ok(format!("file://{text}"))
}

pub fn parse_definition(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.trim().is_empty()).ok_or("write NAME=VALUE")?;
    Ok((text::trim(name).to_owned(), value.to_owned()))
}

/// The account's name, or its number in a container that has no entry for it.
pub fn os_user() -> String {
    User::from_uid(getuid()).ok().flatten().map_or_else(|| getuid().to_string(), |user| user.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is submitted for `path` in a folder that holds `files`, with the folder as DIR and the OS user as ME.
    fn submitted(files: &[(&str, &str)], path: &str, definitions: &[&str]) -> String {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().canonicalize().unwrap().join("données de l'été");
        std::fs::create_dir_all(folder.join("app")).unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.join(name), text).unwrap());
        let definitions: Vec<_> = definitions.iter().map(|text| parse_definition(text).unwrap()).collect();
        let text = match Application::load(&folder.join(path), &definitions) {
            Ok(job) => job.properties.iter().map(|it| format!("{}={};", it.name, it.value)).collect(),
            Err(problems) => problems.to_string(),
        };
        text.replace(folder.to_str().unwrap(), "DIR")
            .replace(&format!("user.name={};", os_user()), "ME;")
            .replace(WORKFLOW_PATH, "APP")
    }

    #[test]
    fn a_folder_or_a_definition_runs_by_itself() {
        assert_eq!(submitted(&[], "", &[]), "ME;APP=file://DIR;");
        assert_eq!(submitted(&[("other.xml", "<workflow-app/>")], "other.xml", &[]), "ME;APP=file://DIR/other.xml;");
    }

    #[test]
    fn a_relative_path_starts_at_the_files_folder() {
        let file = "\u{feff}here=./app \r\noozie.wf.application.path=${here}\r\n";
        assert_eq!(submitted(&[("job.properties", file)], "", &[]), "here=./app;APP=file://DIR/app;ME;");
        for kept in ["hdfs://nn/app", "file:/app", "/app", "${nameNode}/app"] {
            assert_eq!(submitted(&[], "", &[&format!("{WORKFLOW_PATH}={kept}")]), format!("APP={kept};ME;"));
        }
    }

    #[test]
    fn the_last_definition_wins_and_an_empty_one_removes() {
        let property = |name| format!("<property><name>{name}</name><value>file</value></property>");
        let file = format!("<configuration>{}</configuration>", ["a", "b", "user.name"].map(property).concat());
        let job = submitted(&[("job.xml", &file)], "job.xml", &["a=1", "a=x=y", "b="]);
        assert_eq!(job, "a=x=y;user.name=file;APP=file://DIR;");
    }

    #[test]
    fn a_file_that_is_missing_or_of_another_kind_is_named() {
        assert!(submitted(&[], "job.properties", &[]).starts_with("DIR/job.properties: E0702 cannot be read"));
        assert!(submitted(&[("run.sh", "")], "run.sh", &[]).starts_with("DIR/run.sh: E0702 is neither"));
    }
}
