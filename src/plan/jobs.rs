//! Resolves a coordinator, or a bundle's coordinators, as a master does at submission.

use std::collections::HashMap;

use howdah_common::bundle::{self, Bundle, Member};
use howdah_common::calendar::Schedule;
use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::coordinator::{self, Coordinator};
use howdah_common::diagnostic::{Diagnostic, Diagnostics, excerpt};
use howdah_common::parameters::{Request, Resolved};
use howdah_common::settings::Settings;
use howdah_common::time::{ProcessingZone, Timestamp};
use howdah_common::workflow::{self, File, requested_properties};
use howdah_common::{location, names, text};

use super::files::Files;
use crate::run::Application;

/// Stands for the id that a job gets when it is submitted.
pub const NO_ID: &str = "JOB";

#[derive(Default)]
pub struct Jobs {
    pub bundle: Option<BundleHeader>,
    /// Those that would be accepted.
    pub coordinators: Vec<Job>,
    pub findings: Vec<Diagnostic>,
}

pub struct BundleHeader {
    pub name: String,
    pub kick_off: Option<Timestamp>,
}

pub struct Job {
    pub name: String,
    pub coordinator: Coordinator,
    pub properties: Configuration,
    pub processing: ProcessingZone,
}

impl Job {
    pub fn schedule(&self) -> Schedule {
        self.coordinator.header.schedule(&self.properties, self.processing)
    }

    pub fn total_slots(&self) -> u64 {
        self.schedule().count_before(self.coordinator.header.end)
    }
}

impl Jobs {
    pub fn read(application: &Application, settings: &Settings) -> Self {
        let files = Files { folder: &application.folder, max_bytes: settings.max_definition_bytes };
        let jobs = Self { findings: Vec::from_iter(application.warning.clone()), ..Self::default() };
        let mut reader = Reader { files, settings, jobs };
        if let Err(problems) = reader.any(&application.properties) {
            reader.jobs.findings.extend(problems);
        }
        reader.jobs
    }

    /// By the coordinator's name.
    pub fn slot_totals(&self) -> HashMap<String, u64> {
        self.coordinators.iter().map(|job| (job.name.clone(), job.total_slots())).collect()
    }
}

struct Reader<'a> {
    files: Files<'a>,
    settings: &'a Settings,
    jobs: Jobs,
}

impl Reader<'_> {
    fn any(&mut self, sent: &Configuration) -> Result<(), Diagnostics> {
        let properties = requested_properties(sent, None, self.settings)?;
        if properties.contains(names::BUNDLE_APP_PATH) {
            self.bundle(properties)
        } else if properties.contains(names::COORDINATOR_APP_PATH) {
            self.coordinator(properties).map(|job| self.jobs.coordinators.push(job))
        } else {
            let problem = Diagnostic::error(Code::E0302, "this job is no coordinator or bundle, so it has no slots");
            let remedy = format!("name a coordinator.xml, or properties that set {}", names::COORDINATOR_APP_PATH);
            Err(problem.with_remedy(remedy).into())
        }
    }

    fn bundle(&mut self, properties: Configuration) -> Result<(), Diagnostics> {
        let names = [names::BUNDLE_APP_PATH, bundle::FILE_NAME, bundle::DEFAULTS_FILE_NAME];
        let (file, resolved) = self.resolve(names, properties, |me, request| bundle::resolve(request, me.settings))?;
        let bundle = Bundle::parse(&file, &resolved.xml)?;
        if bundle.members.is_empty() {
            return Err(Diagnostic::error(Code::E1318, "no coordinator is enabled").in_file(file).into());
        }
        let kick_off = bundle.kick_off(self.settings.processing_zone)?;
        self.jobs.bundle = Some(BundleHeader { name: resolved.name, kick_off });
        for member in &bundle.members {
            let about = |problem: Diagnostic| Diagnostic {
                message: format!("the coordinator {}: {}", excerpt(&member.name), problem.message),
                ..problem
            };
            match self.member(member, &resolved.properties) {
                Ok(job) => self.jobs.coordinators.push(job),
                Err(problems) => self.jobs.findings.extend(problems.map(about)),
            }
        }
        Ok(())
    }

    fn member(&mut self, member: &Member, of_bundle: &Configuration) -> Result<Job, Diagnostics> {
        let job = self.coordinator(member.properties(NO_ID, of_bundle).resolved(self.settings.max_substitutions)?)?;
        match job.coordinator.is_of_first_schema() {
            true => Err(Diagnostic::error(Code::E1319, "its schema is 0.1").into()),
            false => Ok(Job { name: member.name.clone(), ..job }),
        }
    }

    fn coordinator(&mut self, properties: Configuration) -> Result<Job, Diagnostics> {
        let names = [names::COORDINATOR_APP_PATH, coordinator::FILE_NAME, coordinator::DEFAULTS_FILE_NAME];
        let (file, resolved) = self.resolve(names, properties, |me, request| {
            coordinator::resolve(request, me.settings, &mut |path| me.included(request.file, path))
        })?;
        let (coordinator, processing) = (Coordinator::parse(&file, &resolved.xml)?, self.settings.processing_zone);
        Ok(Job { name: resolved.name, coordinator, properties: resolved.properties, processing })
    }

    fn included(&mut self, definition: &str, path: &str) -> Result<String, Diagnostic> {
        let found = self.files.find(&location::resolve(&location::resolve(definition, ".."), path), Code::E1002)?;
        let bytes = self.files.read(&found.path, Code::E1002)?;
        let decoded = text::decode(&found.path.display().to_string(), &bytes);
        self.jobs.findings.extend(found.substitution.into_iter().chain(decoded.warning));
        Ok(decoded.text.into_owned())
    }

    /// Gives the definition's URI too.
    fn resolve(
        &mut self,
        [path_name, file_name, defaults_name]: [&str; 3],
        properties: Configuration,
        resolve: impl FnOnce(&mut Self, &Request) -> Result<Resolved, Diagnostics>,
    ) -> Result<(String, Resolved), Diagnostics> {
        let root = &self.settings.default_file_system;
        let file = workflow::Application::of_kind(&properties, path_name, file_name, root)?.file;
        let found = self.files.find(&file, Code::E0307)?;
        let (bytes, beside) = (self.files.read(&found.path, Code::E0307)?, found.path.with_file_name(defaults_name));
        let defaults = beside.exists().then(|| self.files.read(&beside, Code::E0702)).transpose()?;
        let (decoded, name) = (text::decode(&file, &bytes), beside.display().to_string());
        self.jobs.findings.extend(found.substitution.into_iter().chain(decoded.warning));
        let defaults = defaults.as_deref().map(|bytes| File { name: &name, bytes });
        let mut resolved = resolve(self, &Request { file: &file, text: &decoded.text, properties, defaults })?;
        self.jobs.findings.append(&mut resolved.warnings);
        Ok((file, resolved))
    }
}
