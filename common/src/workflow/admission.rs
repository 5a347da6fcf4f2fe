//! Decides whether a job is accepted, and what is stored for it.

use super::definition::Definition;
use super::sla::{self, Sla};
use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, Diagnostics, MAX_REPORTED_PROBLEMS};
use crate::el;
use crate::names;
use crate::parameters;
use crate::settings::Settings;
use crate::text::trim;

const MAX_ALL_SLAS_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Run,
    DryRun,
    Rerun,
}

impl Purpose {
    /// What Oozie's clients see for a refusal that has no code of its own.
    pub(super) fn general_code(self) -> Code {
        if self == Self::Rerun { Code::E1007 } else { Code::E0803 }
    }
}

/// A file that the caller has read.
#[derive(Debug, Clone, Copy)]
pub struct File<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
}

#[derive(Debug)]
pub struct Submission<'a> {
    pub purpose: Purpose,
    /// The definition's file, for diagnostics.
    pub file: &'a str,
    /// For a rerun, the stored properties with the new ones laid over them.
    pub properties: Configuration,
    /// Those of [`Application::default_files`](super::Application::default_files) that exist, in that order.
    pub defaults: &'a [File<'a>],
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Admitted {
    pub name: String,
    /// Merged and substituted, without the empty ones.
    pub properties: Configuration,
    /// What the files of defaults add to the configuration of actions.
    pub action_defaults: Configuration,
    pub slas: Vec<Sla>,
    pub warnings: Vec<Diagnostic>,
}

/// What a client submitted, trimmed and substituted. `user` is who the request was authenticated as, if anyone.
pub fn requested_properties(
    sent: &Configuration,
    user: Option<&str>,
    settings: &Settings,
) -> Result<Configuration, Diagnostic> {
    // An empty value lets a default through. A blank one does not, although it ends up empty.
    let given = sent.iter().filter(|(_, value)| !value.is_empty());
    let mut properties: Configuration = given.map(|(name, value)| (trim(name), trim(value))).collect();
    user.into_iter().for_each(|user| properties.set_default(names::USER, user));
    let mut properties = properties.resolved(settings.max_substitutions)?;
    properties.extend(user.map(|user| (names::USER, user)));
    if properties.get(names::USER).is_none_or(str::is_empty) {
        return Err(Diagnostic::error(Code::E0401, format!("the job has no {}", names::USER)));
    }
    let paths = [names::APP_PATH, names::COORDINATOR_APP_PATH, names::BUNDLE_APP_PATH];
    let given_paths: Vec<_> = paths.into_iter().filter(|name| properties.contains(name)).collect();
    if given_paths.len() > 1 {
        let message = format!("the job has {}", given_paths.join(" and "));
        return Err(Diagnostic::error(Code::E0302, message).with_remedy("set only one application path"));
    }
    if let Some(acl) = properties.get(names::ACL).map(str::to_owned) {
        properties.set(names::GROUP, acl);
    }
    Ok(properties)
}

/// Reports every fault that it can. The first is the one that Oozie would report.
pub fn admit(
    definition: &Definition,
    submission: Submission<'_>,
    settings: &Settings,
) -> Result<Admitted, Diagnostics> {
    let Submission { purpose, file, properties, defaults } = submission;
    let admitted = Admitted {
        name: String::new(),
        properties,
        action_defaults: Configuration::new(),
        slas: Vec::new(),
        warnings: Vec::new(),
    };
    let mut admission = Admission { definition, settings, purpose, file, admitted, problems: Vec::new() };
    // On a rerun Oozie reads the defaults only after the definition, so that they reach no action.
    if purpose == Purpose::Rerun {
        admission.check_definition();
        admission.add_defaults(defaults);
        admission.admitted.action_defaults = Configuration::new();
    } else {
        admission.add_defaults(defaults);
        admission.check_definition();
    }
    admission.resolve();
    let Admission { mut admitted, problems, .. } = admission;
    Diagnostics::check(problems)?;
    admitted.properties.retain(|_, value| !value.is_empty());
    Ok(admitted)
}

struct Admission<'a> {
    definition: &'a Definition,
    settings: &'a Settings,
    purpose: Purpose,
    file: &'a str,
    admitted: Admitted,
    problems: Vec<Diagnostic>,
}

impl Admission<'_> {
    fn add_defaults(&mut self, files: &[File<'_>]) {
        for file in files {
            if let Err(problem) = self.add_default_file(*file) {
                self.problems.push(problem.in_file(file.name));
            }
        }
    }

    fn add_default_file(&mut self, file: File<'_>) -> Result<(), Diagnostic> {
        let (defaults, warning) = read_defaults(file, self.purpose)?;
        let Admitted { properties, action_defaults, warnings, .. } = &mut self.admitted;
        warnings.extend(warning);
        defaults.iter().for_each(|(name, value)| properties.set_default(name, value));
        // An action gets the file's own value, unless that refers to something that only the job has.
        let limit = self.settings.max_substitutions;
        let own = defaults.resolved(limit)?;
        let with_job =
            if own.iter().any(|(_, value)| value.contains('$')) { properties.resolved(limit)? } else { own.clone() };
        for (name, value) in own.iter() {
            action_defaults.set(name, with_job.get(name).filter(|_| value.contains('$')).unwrap_or(value));
        }
        Ok(())
    }

    fn check_definition(&mut self) {
        let (definition, properties) = (self.definition, &mut self.admitted.properties);
        let mut problems = parameters::apply(definition.parameters(), properties);
        let attribute_fault =
            |text: &str| Some(el::evaluate(text, &el::Properties::new(properties)).err()?.diagnostic(Code::E0703));
        problems.extend(definition.structure_problems(properties, self.settings, attribute_fault));
        self.problems.extend(problems.into_iter().map(|problem| problem.in_file(self.file)));

        let propagates = |body: &crate::xml::Element| body.child("propagate-configuration").is_some();
        if definition.actions().any(|(_, action)| propagates(&action.body))
            && let Ok(Some(global)) = definition.effective_global(properties)
        {
            properties.set(names::GLOBAL_SECTION, global.encode());
        }
    }

    fn resolve(&mut self) {
        let code = self.purpose.general_code();
        let names = self.admitted.properties.iter().map(|(name, _)| name);
        self.problems.extend(names.filter(|name| is_constant(name)).map(|name| reserved(name, self.purpose)));
        match self.admitted.properties.resolved(self.settings.max_substitutions) {
            Ok(resolved) => self.admitted.properties = resolved,
            Err(problem) => return self.problems.push(problem.with_code(code)),
        }
        let properties = &self.admitted.properties;
        match el::evaluate(&self.definition.name, &el::Properties::new(properties)) {
            Ok(name) => self.admitted.name = name,
            Err(error) => {
                let problem = Diagnostic { message: format!("the workflow's name: {error}"), ..error.diagnostic(code) };
                self.problems.push(problem.in_file(self.file).at(self.definition.position));
            }
        }
        self.add_slas();
    }

    fn add_slas(&mut self) {
        let mut total_bytes = 0;
        for sla in sla::evaluate_all(self.definition, &self.admitted.properties, self.purpose, self.settings) {
            total_bytes += sla.as_ref().map_or(0, |sla| sla.xml.len());
            match sla {
                _ if self.problems.len() >= MAX_REPORTED_PROBLEMS => return,
                Ok(_) if total_bytes > MAX_ALL_SLAS_BYTES => {
                    let message = format!("the SLAs are longer than {MAX_ALL_SLAS_BYTES} bytes once evaluated");
                    return self
                        .problems
                        .push(Diagnostic::error(self.purpose.general_code(), message).in_file(self.file));
                }
                Ok(sla) => self.admitted.slas.push(sla),
                Err(problem) => self.problems.push(problem.in_file(self.file)),
            }
        }
    }
}

/// What admission would refuse or warn about in a file of default properties.
pub fn review_defaults(file: File<'_>) -> Option<Diagnostic> {
    read_defaults(file, Purpose::Run).map_or_else(Some, |(_, warning)| warning)
}

fn read_defaults(file: File<'_>, purpose: Purpose) -> Result<(Configuration, Option<Diagnostic>), Diagnostic> {
    let (defaults, warning) = Configuration::from_xml(file.name, file.bytes).map_err(|p| p.with_code(Code::E0803))?;
    match forbidden_default(&defaults) {
        Some(name) => Err(reserved(name, purpose).in_file(file.name)),
        None => Ok((defaults, warning)),
    }
}

fn is_constant(name: &str) -> bool {
    el::Workflow::constant(name).is_some() || sla::CONSTANTS.iter().any(|(constant, _)| *constant == name)
}

/// A name in `defaults` that only the submitter may set, or nobody.
pub(super) fn forbidden_default(defaults: &Configuration) -> Option<&str> {
    let mut names = defaults.iter().map(|(name, _)| name);
    names.find(|name| is_constant(name) || [names::USER, names::MAPREDUCE_USER].contains(name))
}

fn reserved(name: &str, purpose: Purpose) -> Diagnostic {
    let message = format!("the property {name} is reserved (E0808)");
    Diagnostic::error(purpose.general_code(), message).with_remedy("rename or remove it")
}
