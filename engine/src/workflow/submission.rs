//! Makes a workflow job of an application. Everything is read and checked before anything is written.

use std::sync::Arc;

use bytes::Bytes;
use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::{Diagnostic, Diagnostics};
use howdah_common::id::JobKind;
use howdah_common::names;
use howdah_common::workflow::{self as language, Admitted, Application, Definition, Purpose, Submission};
use howdah_common::xml::Element;
use howdah_proto::api::{self, submit_request::Mode};
use howdah_proto::record;

use super::flow::Flow;
use super::scope::JobScope;
use crate::definitions::{self, unreadable};
use crate::facts::About;
use crate::turn::{Outcome, Stop, Turn};
use crate::{jobs, sla};

/// An application that has been read and admitted.
pub struct Prepared {
    application: Application,
    definition: Arc<Definition>,
    hash: Bytes,
    admitted: Admitted,
    libraries: Vec<String>,
}

pub fn submit(
    turn: &mut Turn,
    mut properties: Configuration,
    request: &api::SubmitRequest,
) -> Outcome<api::SubmitReply> {
    definitions::place_generated(turn, &mut properties);
    let (mode, given_text) = (request.mode(), Some(request.definition.as_str()).filter(|text| !text.is_empty()));
    let prepared =
        prepare(turn, properties, if mode == Mode::DryRun { Purpose::DryRun } else { Purpose::Run }, given_text)?;
    let warnings = prepared.admitted.warnings.iter().map(ToString::to_string).collect();
    if mode == Mode::DryRun {
        dry_run(turn, &prepared)?;
        return Ok(api::SubmitReply { job_id: String::new(), dry_run: "OK".to_owned(), warnings });
    }
    let mut job = jobs::blank(turn, JobKind::Workflow)?;
    job.parent_id = prepared.admitted.properties.get(names::PARENT_ID).unwrap_or_default().to_owned();
    let mut flow = Flow::new(turn, job, record::Workflow { has_no_file: given_text.is_some(), ..Default::default() });
    flow.adopt(prepared)?;
    if mode == Mode::Start {
        flow.start("started at submission")?;
    }
    Ok(api::SubmitReply { job_id: flow.close()?, dry_run: String::new(), warnings })
}

/// `given_text` takes the place of the definition's file.
pub fn prepare(
    turn: &mut Turn,
    mut properties: Configuration,
    purpose: Purpose,
    given_text: Option<&str>,
) -> Outcome<Prepared> {
    let user = properties.get(names::USER).unwrap_or_default().to_owned();
    let application = Application::named(&properties, &turn.settings.default_file_system)?;
    let (file, default_paths) = (&application.file, application.default_files(&properties, purpose));
    // All three are asked before any is awaited. The libraries are asked again below, if the defaults add some.
    let generated = definitions::generated(turn, &mut properties, &user, file)?;
    let given_text = given_text.or(generated.as_deref()).map(str::as_bytes);
    let bytes =
        given_text.map_or_else(|| definitions::read(turn, &user, file, Code::E0307).map(|bytes| &bytes[..]), Ok);
    let defaults = definitions::read_present(turn, &user, &default_paths, Code::E0803);
    _ = list_libraries(turn, &user, &application.library_folders(&properties));

    let (decoded, defaults) = (Definition::decode(file, bytes?, turn.settings)?, defaults?);
    let hash = definitions::hash(&decoded.text);
    let definition = turn.cache.workflow(&hash, file, &decoded.text, turn.settings)?;
    let submission = Submission { purpose, file, properties, defaults: &defaults };
    let mut admitted = language::admit(&definition, submission, turn.settings)?;
    admitted.warnings.extend(decoded.warning);
    let listed = list_libraries(turn, &user, &application.library_folders(&admitted.properties))?;
    let libraries = Application::libraries(listed, &admitted.properties, turn.settings);
    if let Some(xml) = generated.filter(|_| purpose != Purpose::DryRun) {
        definitions::write(turn, &user, file, xml)?;
    }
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

impl Flow<'_, '_> {
    /// Makes the application this job's, at its submission or a rerun.
    pub fn adopt(&mut self, prepared: Prepared) -> Outcome {
        let Prepared { application, definition, hash, admitted, libraries } = prepared;
        jobs::describe(&mut self.job, admitted.name, &admitted.properties, names::APP_PATH);
        self.job.external_id = admitted.properties.get(names::EXTERNAL_ID).unwrap_or_default().to_owned();
        jobs::log_reading(self.turn, &mut self.job, &application.file, &admitted.warnings);
        self.state.has_slas |= !admitted.slas.is_empty();
        for language::Sla { node, xml } in &admitted.slas {
            let is_kept =
                node.as_deref().map(|node| self.node(node)).transpose()?.flatten().is_some_and(|node| node.skipped);
            if !is_kept {
                let block = Element::parse(xml).map_err(|error| error.diagnostic(Code::E1007, &application.file))?;
                sla::register(self.turn, sla::Subject::workflow(&self.job, node.as_deref()), &block)?;
            }
        }
        let setup = record::Setup {
            definition: hash,
            file: application.file,
            folder: application.folder,
            properties: jobs::properties(&admitted.properties),
            action_defaults: jobs::properties(&admitted.action_defaults),
            libraries,
            ..Default::default()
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
