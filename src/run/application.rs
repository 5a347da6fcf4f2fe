//! From the path that the user gave to the properties that are submitted.

use std::io::Read;
use std::path::{Path, PathBuf};

use howdah_common::code::Code;
use howdah_common::configuration::{Configuration, DEFAULT_MAX_SUBSTITUTIONS};
use howdah_common::diagnostic::{Diagnostic, Diagnostics};
use howdah_common::xml::Element;
use howdah_common::{bundle, coordinator, names, properties, text};
use nix::unistd::{User, getuid};

const MAX_JOB_FILE_BYTES: u64 = 16 << 20;
const JOB_FILES: [&str; 2] = ["job.properties", "job.xml"];

/// Of application.
#[derive(Clone, Copy)]
pub struct Kind {
    pub file: &'static str,
    pub root: &'static str,
    pub path_name: &'static str,
}

pub const BUNDLE: Kind = Kind { file: bundle::FILE_NAME, root: "bundle-app", path_name: names::BUNDLE_APP_PATH };
pub const COORDINATOR: Kind =
    Kind { file: coordinator::FILE_NAME, root: "coordinator-app", path_name: names::COORDINATOR_APP_PATH };
pub const WORKFLOW: Kind = Kind { file: "workflow.xml", root: "workflow-app", path_name: names::APP_PATH };
/// Outermost first: a folder that has a coordinator usually has its workflow too.
pub const KINDS: [Kind; 3] = [BUNDLE, COORDINATOR, WORKFLOW];

pub struct Application {
    pub properties: Configuration,
    pub warning: Option<Diagnostic>,
    /// Where relative paths start.
    pub folder: PathBuf,
}

impl Application {
    pub fn load(path: &Path, definitions: &[(String, String)]) -> Result<Self, Diagnostics> {
        let Source { mut configuration, warning, folder, definition } = Source::find(path)?;
        definitions.iter().for_each(|(name, value)| configuration.set(name, value));
        let mut job = as_oozies_client_sends(&configuration);
        job.set_default("user.name", os_user());
        if !KINDS.iter().any(|kind| job.contains(kind.path_name)) {
            let in_folder = || KINDS.into_iter().find(|kind| folder.join(kind.file).exists()).unwrap_or(WORKFLOW);
            let (kind, application) = definition.unwrap_or_else(|| (in_folder(), folder.clone()));
            job.set(kind.path_name, file_uri(&application)?);
        }
        if !job.contains(WORKFLOW.path_name) {
            job.set_default(names::RELATIVE_PATHS, "definition");
        }
        for name in KINDS.map(|kind| kind.path_name) {
            // A value that does not resolve is left for the master to refuse, with the rest of the job's problems.
            if let Ok(Some(path)) = job.substituted(name, DEFAULT_MAX_SUBSTITUTIONS)
                && is_relative(&path)
            {
                let joined = folder.join(path);
                job.set(name, file_uri(&joined.canonicalize().unwrap_or(joined))?);
            }
        }
        Ok(Self { properties: job, warning, folder })
    }
}

/// What the path holds.
struct Source {
    configuration: Configuration,
    warning: Option<Diagnostic>,
    folder: PathBuf,
    /// If the path itself is one.
    definition: Option<(Kind, PathBuf)>,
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
        Self { configuration: Configuration::new(), warning: None, definition: None, folder }
    }

    fn read(file: &Path) -> Result<Self, Diagnostics> {
        let (name, bytes) = (file.display().to_string(), contents(file)?);
        let folder = absolute(file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new(".")))?;
        let (configuration, warning) = match file.extension().and_then(|extension| extension.to_str()) {
            Some("xml") if let Some(kind) = kind_of(file, &bytes) => {
                let definition = Some((kind, folder.join(file.file_name().unwrap_or_default())));
                return Ok(Self { definition, ..Self::bare(folder) });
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

fn kind_of(file: &Path, bytes: &[u8]) -> Option<Kind> {
    let root = Element::parse(&text::decode("", bytes).text).map(|root| root.name).unwrap_or_default();
    let by_name = || KINDS.into_iter().find(|kind| file.ends_with(kind.file));
    KINDS.into_iter().find(|kind| kind.root == root).or_else(by_name)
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
pub fn as_oozies_client_sends(configuration: &Configuration) -> Configuration {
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
            Ok(job) => job.properties.iter().map(|(name, value)| format!("{name}={value};")).collect(),
            Err(problems) => problems.to_string(),
        };
        text.replace(folder.to_str().unwrap(), "DIR")
            .replace(&format!("user.name={};", os_user()), "ME;")
            .replace(names::APP_PATH, "APP")
    }

    #[test]
    fn a_folder_or_a_definition_runs_by_itself() {
        assert_eq!(submitted(&[], "", &[]), "ME;APP=file://DIR;");
        assert_eq!(submitted(&[("other.xml", "<workflow-app/>")], "other.xml", &[]), "ME;APP=file://DIR/other.xml;");
    }

    #[test]
    fn the_outermost_definition_of_a_folder_runs() {
        let files = [("workflow.xml", ""), ("coordinator.xml", ""), ("bundle.xml", "")];
        let relative = "howdah.relative.paths=definition;";
        assert_eq!(submitted(&files, "", &[]), format!("ME;oozie.bundle.application.path=file://DIR;{relative}"));
        assert_eq!(submitted(&files[..2], "", &[]), format!("ME;oozie.coord.application.path=file://DIR;{relative}"));
        assert_eq!(submitted(&files, "workflow.xml", &[]), "ME;APP=file://DIR/workflow.xml;");
    }

    #[test]
    fn a_relative_path_starts_at_the_files_folder() {
        let file = "\u{feff}here=./app \r\noozie.wf.application.path=${here}\r\n";
        assert_eq!(submitted(&[("job.properties", file)], "", &[]), "here=./app;APP=file://DIR/app;ME;");
        for kept in ["hdfs://nn/app", "file:/app", "/app", "${nameNode}/app"] {
            assert_eq!(submitted(&[], "", &[&format!("{}={kept}", names::APP_PATH)]), format!("APP={kept};ME;"));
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
