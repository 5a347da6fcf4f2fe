//! Makes a workflow job of an application. Everything is read and checked before anything is written.

use std::sync::Arc;

use bytes::Bytes;
use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::{Diagnostic, Diagnostics};
use howdah_common::id::JobKind;
use howdah_common::names;
use howdah_common::workflow::{self as language, Admitted, Application, Definition, Purpose, Submission};
use howdah_proto::api::{self, submit_request::Mode};
use howdah_proto::record;

use super::flow::Flow;
use super::scope::JobScope;
use crate::definitions::{self, unreadable};
use crate::facts::About;
use crate::jobs;
use crate::turn::{Outcome, Stop, Turn};

/// An application that has been read and admitted.
pub struct Prepared {
    application: Application,
    definition: Arc<Definition>,
    hash: Bytes,
    admitted: Admitted,
    libraries: Vec<String>,
}

pub fn submit(turn: &mut Turn, properties: Configuration, mode: Mode) -> Outcome<api::SubmitReply> {
    let prepared = prepare(turn, properties, if mode == Mode::DryRun { Purpose::DryRun } else { Purpose::Run })?;
    let warnings = prepared.admitted.warnings.iter().map(ToString::to_string).collect();
    if mode == Mode::DryRun {
        dry_run(turn, &prepared)?;
        return Ok(api::SubmitReply { job_id: String::new(), dry_run: "OK".to_owned(), warnings });
    }
    let mut flow = create(turn, prepared, "")?;
    if mode == Mode::Start {
        flow.start("started at submission")?;
    }
    let job_id = flow.job.id.clone();
    flow.close()?;
    Ok(api::SubmitReply { job_id, dry_run: String::new(), warnings })
}

pub fn prepare(turn: &mut Turn, properties: Configuration, purpose: Purpose) -> Outcome<Prepared> {
    let user = properties.get(names::USER).unwrap_or_default().to_owned();
    let application = Application::named(&properties, turn.default_file_system())?;
    let (file, default_paths) = (&application.file, application.default_files(&properties, purpose));
    // All three are asked before any is awaited. The libraries are asked again below, if the defaults add some.
    let bytes = definitions::read(turn, &user, file, Code::E0307);
    let defaults = definitions::read_present(turn, &user, &default_paths, Code::E0803);
    _ = list_libraries(turn, &user, &application.library_folders(&properties));

    let (decoded, defaults) = (Definition::decode(file, bytes?, turn.settings)?, defaults?);
    let hash = definitions::hash(&decoded.text);
    let definition = turn.cache.workflow(&hash, file, &decoded.text)?;
    let submission = Submission { purpose, file, properties, defaults: &defaults };
    let mut admitted = language::admit(&definition, submission, turn.settings)?;
    admitted.warnings.extend(decoded.warning);
    let listed = list_libraries(turn, &user, &application.library_folders(&admitted.properties))?;
    let libraries = Application::libraries(listed, &admitted.properties, turn.settings);
    Ok(Prepared { application, definition, hash, admitted, libraries })
}

fn list_libraries(turn: &Turn, user: &str, folders: &[String]) -> Outcome<Vec<String>> {
    let answers: Vec<_> = folders.iter().map(|folder| turn.facts.files(user, folder, About::Children)).collect();
    let mut libraries = Vec::new();
    for answer in answers {
        libraries.extend(answer?.map_err(|fault| unreadable(&fault, Code::E0712))?.iter().map(|file| file.uri.clone()));
    }
    Ok(libraries)
}

/// A job in PREP. `parent_node` is the node that waits for it, if it is a sub-workflow.
pub fn create<'t, 'a>(turn: &'t mut Turn<'a>, prepared: Prepared, parent_node: &str) -> Outcome<Flow<'t, 'a>> {
    let job = jobs::blank(turn, JobKind::Workflow)?;
    let mut flow = Flow::new(turn, job, record::Workflow { parent_node: parent_node.to_owned(), ..Default::default() });
    flow.job.parent_id = prepared.admitted.properties.get(names::PARENT_ID).unwrap_or_default().to_owned();
    flow.adopt(prepared)?;
    Ok(flow)
}

impl Flow<'_, '_> {
    /// Makes the application this job's, at its submission or a rerun.
    pub fn adopt(&mut self, prepared: Prepared) -> Outcome {
        let Prepared { application, definition, hash, admitted, libraries } = prepared;
        jobs::describe(&mut self.job, admitted.name, &admitted.properties, names::APP_PATH);
        self.job.external_id = admitted.properties.get(names::EXTERNAL_ID).unwrap_or_default().to_owned();
        let news = format!("read {} for {}", application.file, self.job.user);
        for message in std::iter::once(news).chain(admitted.warnings.iter().map(ToString::to_string)) {
            jobs::log(self.turn, &mut self.job, message, None);
        }
        let setup = record::Setup {
            definition: hash,
            file: application.file,
            folder: application.folder,
            properties: jobs::properties(&admitted.properties),
            action_defaults: jobs::properties(&admitted.action_defaults),
            libraries,
        };
        definitions::capture(self.turn, &self.job.id, definition.text(), &setup)
    }
}

fn dry_run(turn: &Turn, prepared: &Prepared) -> Outcome {
    let Prepared { application, definition, admitted, .. } = prepared;
    let Admitted { properties, action_defaults, .. } = admitted;
    let mut job = record::Job { id: jobs::next_id(turn, JobKind::Workflow)?.to_string(), ..Default::default() };
    jobs::describe(&mut job, admitted.name.clone(), properties, names::APP_PATH);
    let (state, settings) = (record::Workflow::default(), turn.settings);
    let scope = JobScope::new(turn, &job, &state, properties, "");
    let admitted = language::Job { definition, properties, action_defaults, settings };
    let stopped = |stop: language::Stop<Diagnostics>| match stop {
        language::Stop::Pending(_) => Stop::Pending,
        language::Stop::Error(problems) => problems.into(),
    };
    let paths = admitted.dry_run(&application.file, &scope).map_err(stopped)?;
    let files = definitions::read_present(turn, &job.user, &paths, Code::E0803)?;
    if let Some(missing) = paths.iter().find(|path| files.iter().all(|file| file.name != *path)) {
        return Err(Diagnostic::error(Code::E0803, "the job-xml does not exist").in_file(missing).into());
    }
    files.into_iter().try_for_each(|file| admitted.dry_run_job_xml(file, &scope).map_err(stopped))
}
