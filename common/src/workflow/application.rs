//! Where the files of a workflow application lie.

use super::Purpose;
use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, excerpt};
use crate::location::{self, file_name, resolve};
use crate::names;
use crate::settings::Settings;

/// Both are full URIs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Application {
    pub file: String,
    pub folder: String,
}

impl Application {
    /// The application that a job's properties name. As in Oozie, a path that ends in `.xml` is the definition, and
    /// any other is a folder that holds `workflow.xml`. `default_file_system` is such as `file://`.
    pub fn named(properties: &Configuration, default_file_system: &str) -> Result<Self, Diagnostic> {
        Self::of_kind(properties, names::APP_PATH, "workflow.xml", default_file_system)
    }

    /// The same for any kind of job, whose path is in the property `path_name`.
    pub fn of_kind(
        properties: &Configuration,
        path_name: &str,
        file_name: &str,
        default_file_system: &str,
    ) -> Result<Self, Diagnostic> {
        let Some(path) = properties.get(path_name) else {
            let problem = Diagnostic::error(Code::E0307, "the job has no application path");
            return Err(problem.with_remedy(format!("set {path_name}")));
        };
        if !location::is_absolute(path) {
            let message = format!("the application path \"{}\" is not absolute", excerpt(path));
            let remedy = "start it with a scheme or a slash, and define every ${name} in it";
            return Err(Diagnostic::error(Code::E0307, message).with_remedy(remedy));
        }
        let uri = resolve(default_file_system, path);
        Ok(if path.ends_with(".xml") { Self::of_file(&uri) } else { Self::of_file(&resolve(&uri, file_name)) })
    }

    pub fn of_file(uri: &str) -> Self {
        Self { file: uri.to_owned(), folder: resolve(uri, "..") }
    }

    /// The files of default properties, in the order that [`admit`](super::admit) takes them. Any may be missing.
    pub fn default_files(&self, properties: &Configuration, purpose: Purpose) -> Vec<String> {
        let shared = properties.get_list(names::DEFAULT_CONFIGURATION_PATH).filter(|_| purpose != Purpose::Rerun);
        shared.chain(["config-default.xml"]).map(|path| resolve(&self.folder, path)).collect()
    }

    /// The folders whose direct contents go with every action, given the admitted properties. Any may be missing.
    pub fn library_folders(&self, properties: &Configuration) -> Vec<String> {
        ["lib"]
            .into_iter()
            .chain(properties.get_list(names::LIB_PATH))
            .map(|path| resolve(&self.folder, path))
            .collect()
    }

    /// The job's libraries: what was `listed` in its folders, then those of its parent that it inherits.
    pub fn libraries(listed: Vec<String>, properties: &Configuration, settings: &Settings) -> Vec<String> {
        let inherits =
            properties.get_bool(names::CLASSPATH_INHERITANCE).unwrap_or(settings.sub_workflow_inherits_libraries);
        let own_names: std::collections::HashSet<_> = listed.iter().map(|path| file_name(path)).collect();
        let parents =
            properties.get_list(names::APP_LIBRARIES).filter(|path| inherits && !own_names.contains(file_name(path)));
        let all: indexmap::IndexSet<_> = listed.iter().map(String::as_str).chain(parents).collect();
        all.into_iter().map(str::to_owned).collect()
    }
}
