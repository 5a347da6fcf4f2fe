//! Reads applications' files for a submission, and stores each definition once.

use std::time::Duration;

use bytes::Bytes;
use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::Diagnostic;
use howdah_common::parameters::{Request, Resolved};
use howdah_common::workflow::{Application, Definition, File};
use howdah_common::{location, names};
use howdah_proto::record;
use sha2::{Digest, Sha256};

use crate::facts::{About, FaultKind, FileFault};
use crate::jobs;
use crate::messages::{Rejection, RejectionKind};
use crate::records::{DEFINITION_USES, DEFINITIONS, SETUPS};
use crate::turn::{Outcome, Stop, Turn};

/// For `config-default.xml`, `job-xml` and their like.
pub const MAX_CONFIGURATION_BYTES: u64 = 10 << 20;

/// The definition, from a client that has no way to write it to the application path.
const GENERATED_XML: &str = "oozie.jobs.api.generated.xml";
const GENERATED_ROOT: &str = "oozie.fluent-job-api.generated.path";
const DEFAULT_GENERATED_ROOT: &str = "/user/${user.name}/oozie-fluent-job-api-generated";
const ABSENT: &str = "check the path; one that does not end in .xml is taken for the application's folder";

pub fn hash(text: &str) -> Bytes {
    Bytes::copy_from_slice(&Sha256::digest(text))
}

/// A file system that does not answer is no fault of the job's, so the caller is told to try again.
pub fn unreadable(fault: &FileFault, code: Code) -> Stop {
    let problem = Diagnostic::error(code, format!("cannot read {fault}"));
    match fault.kind {
        FaultKind::Unreachable => {
            let problem = problem.with_remedy("check the file system, and submit again");
            Rejection { kind: RejectionKind::Busy { retry_after: Duration::from_secs(10) }, problems: problem.into() }
                .into()
        }
        FaultKind::Denied => problem.with_remedy("let the job's user read it").into(),
        FaultKind::TooLarge | FaultKind::Other => problem.into(),
    }
}

/// A definition's bytes. `missing` is the code for a file that is absent or cannot be read.
pub fn read<'a>(turn: &Turn<'a>, user: &str, file: &str, missing: Code) -> Outcome<&'a Bytes> {
    match turn.facts.content(user, file, turn.settings.max_definition_bytes as u64)? {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => Err(Diagnostic::error(missing, "the file does not exist").in_file(file).with_remedy(ABSENT).into()),
        Err(fault) if fault.kind == FaultKind::TooLarge => Err(unreadable(&fault, Code::E0736)),
        Err(fault) => Err(unreadable(&fault, missing)),
    }
}

/// Gives a workflow that came in the properties a folder, if they name none. That is named after the text, not the
/// time, because a turn that waits for a file is taken again and must then ask about the same one.
pub fn place_generated(turn: &Turn, properties: &mut Configuration) {
    let Some(xml) = properties.get(GENERATED_XML) else { return };
    let root = turn.settings.site.get(GENERATED_ROOT).unwrap_or(DEFAULT_GENERATED_ROOT).trim();
    let root = root.replace("${user.name}", properties.get(names::USER).unwrap_or_default());
    properties.set_default(names::APP_PATH, format!("{root}/gen_app_{:x}", hash(xml).slice(..16)));
}

/// Takes out of the properties any definition that came in them. It counts only where there is no such `file`.
pub fn generated(turn: &Turn, properties: &mut Configuration, user: &str, file: &str) -> Outcome<Option<String>> {
    Ok(match properties.remove(GENERATED_XML) {
        Some(xml) if turn.facts.status(user, file)?.is_ok_and(|status| status.is_none()) => Some(xml),
        _ => None,
    })
}

pub fn write(turn: &Turn, user: &str, file: &str, xml: String) -> Outcome {
    let written = turn.facts.files(user, file, About::Creation(xml.into()))?;
    Ok(written.map(drop).map_err(|fault| Diagnostic::error(Code::E0307, format!("cannot write {fault}")))?)
}

/// Those of the files that exist. All are asked for at once.
pub fn read_present<'p, 'a: 'p>(
    turn: &Turn<'a>,
    user: &str,
    paths: &'p [String],
    code: Code,
) -> Outcome<Vec<File<'p>>> {
    let answers: Vec<_> = paths.iter().map(|path| turn.facts.content(user, path, MAX_CONFIGURATION_BYTES)).collect();
    let mut files = Vec::new();
    for (name, answer) in paths.iter().zip(answers) {
        files.extend(answer?.map_err(|fault| unreadable(&fault, code))?.map(|bytes| File { name, bytes }));
    }
    Ok(files)
}

/// How a coordinator's or bundle's files are named.
pub struct Kind {
    pub path_name: &'static str,
    pub file_name: &'static str,
    pub defaults_name: &'static str,
}

/// A coordinator or bundle that has been read and resolved.
pub struct Source {
    pub application: Application,
    pub resolved: Resolved,
    text: String,
    /// It came with the request, and is written to its file if the job is made.
    is_generated: bool,
}

impl Source {
    /// `given_text` takes the place of the definition's file, and of the defaults beside that.
    pub fn read(
        turn: &Turn,
        kind: &Kind,
        (mut properties, given_text): (Configuration, Option<&str>),
        resolve: impl FnOnce(&Request) -> Outcome<Resolved>,
    ) -> Outcome<Self> {
        let user = properties.get(names::USER).unwrap_or_default().to_owned();
        let application =
            Application::of_kind(&properties, kind.path_name, kind.file_name, &turn.settings.default_file_system)?;
        let (file, defaults_path) = (&application.file, [location::resolve(&application.folder, kind.defaults_name)]);
        let generated = generated(turn, &mut properties, &user, file)?.filter(|_| given_text.is_none());
        let stored = || read(turn, &user, file, Code::E0307).map(|bytes| &bytes[..]);
        let bytes = given_text.or(generated.as_deref()).map_or_else(stored, |xml| Ok(xml.as_bytes()));
        let defaults = read_present(turn, &user, if given_text.is_some() { &[] } else { &defaults_path }, Code::E0702);
        let decoded = Definition::decode(file, bytes?, turn.settings)?;
        let mut resolved = resolve(&Request { file, text: &decoded.text, properties, defaults: defaults?.pop() })?;
        resolved.warnings.extend(decoded.warning);
        Ok(Self { text: decoded.text.into_owned(), application, resolved, is_generated: generated.is_some() })
    }

    pub fn warnings(&self) -> Vec<String> {
        self.resolved.warnings.iter().map(ToString::to_string).collect()
    }

    /// Makes it the job's.
    pub fn capture(self, turn: &mut Turn, job: &mut record::Job, path_name: &str) -> Outcome {
        let Self { application: Application { file, folder }, resolved, text, is_generated } = self;
        jobs::describe(job, resolved.name, &resolved.properties, path_name);
        if is_generated {
            write(turn, &job.user, &file, text.clone())?;
        }
        jobs::log_reading(turn, job, &file, &resolved.warnings);
        let properties = jobs::properties(&resolved.properties);
        let setup = record::Setup {
            definition: hash(&text),
            resolved: hash(&resolved.xml),
            file,
            folder,
            properties,
            ..Default::default()
        };
        hold(turn, &setup.resolved, &resolved.xml)?;
        capture(turn, &job.id, &text, &setup)
    }
}

/// Stores a job's setup, with `text` as its definition, in place of any earlier one.
pub fn capture(turn: &mut Turn, job: &str, text: &str, setup: &record::Setup) -> Outcome {
    hold(turn, &setup.definition, text)?;
    if let Some(earlier) = SETUPS.get(turn.records, job)? {
        release(turn, &earlier)?;
    }
    SETUPS.put(turn.records, job, setup);
    Ok(())
}

/// Gives `job` a setup whose definitions another job has stored.
pub fn share(turn: &mut Turn, job: &str, setup: &record::Setup) -> Outcome {
    hold(turn, &setup.resolved, "")?;
    capture(turn, job, "", setup)
}

fn hold(turn: &mut Turn, hash: &Bytes, text: &str) -> Outcome {
    let jobs = DEFINITION_USES.get(turn.records, hash)?.unwrap_or_default().jobs;
    if jobs == 0 {
        DEFINITIONS.put(turn.records, hash, &record::Definition { xml: text.to_owned() });
    }
    DEFINITION_USES.put(turn.records, hash, &record::DefinitionUses { jobs: jobs + 1 });
    Ok(())
}

/// Lets go of the setup's definitions. One that nobody else uses is deleted.
pub fn release(turn: &mut Turn, setup: &record::Setup) -> Outcome {
    for hash in [&setup.definition, &setup.resolved].into_iter().filter(|hash| !hash.is_empty()) {
        match DEFINITION_USES.get(turn.records, hash)?.unwrap_or_default().jobs {
            0 | 1 => {
                DEFINITION_USES.delete(turn.records, hash);
                DEFINITIONS.delete(turn.records, hash);
            }
            jobs => DEFINITION_USES.put(turn.records, hash, &record::DefinitionUses { jobs: jobs - 1 }),
        }
    }
    Ok(())
}
