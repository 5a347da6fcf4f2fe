//! Answers to reads, made from a snapshot of the records alone, so that any master can give them.

mod filter;
mod list;
mod reasons;
mod workflow;

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_common::id::JobId;
use howdah_proto::model::Event;
use howdah_proto::{api, record};

pub use self::list::list;
use crate::messages::{Rejection, RejectionKind};
use crate::records::{ATTEMPTS, DEFINITIONS, EVENTS, JOBS, Order, PLACEMENTS, SETUPS, Snapshot, StorageFault};

const MAX_EVENTS_PER_READ: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum ViewError {
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error(transparent)]
    Storage(#[from] StorageFault),
}

fn find(records: &dyn Snapshot, id: &str, code: Code) -> Result<record::Job, ViewError> {
    Ok(JOBS.get(records, id)?.ok_or_else(|| Rejection::no_such_job(code, id))?)
}

fn no_such(what: &str, id: &str) -> ViewError {
    let problem = Diagnostic::error(Code::E0605, format!("{what} does not exist [{}]", excerpt(id)));
    Rejection { kind: RejectionKind::NotFound, problems: problem.into() }.into()
}

/// A job without its properties and parts.
fn summary(records: &dyn Snapshot, job: &record::Job) -> Result<api::Job, StorageFault> {
    let detail = job.detail.as_ref().map(|detail| match detail {
        record::job::Detail::Workflow(state) => {
            api::job::Detail::Workflow(api::Workflow { run: state.run, nodes: Vec::new() })
        }
    });
    Ok(api::Job {
        id: job.id.clone(),
        name: job.name.clone(),
        app_path: job.app_path.clone(),
        user: job.user.clone(),
        acl: job.acl.clone(),
        status: job.status,
        reason: reasons::Reasons::new(records).of_job(job)?,
        external_id: job.external_id.clone(),
        parent_id: job.parent_id.clone(),
        created_time: job.created_time,
        start_time: job.start_time,
        end_time: job.end_time,
        modified_time: job.modified_time,
        properties: Vec::new(),
        detail,
    })
}

pub fn job(records: &dyn Snapshot, request: &api::GetJobRequest) -> Result<api::Job, ViewError> {
    let (id, part) = JobId::split(&request.id);
    let job = match part {
        Some(_) => JOBS.get(records, id.as_str())?.ok_or_else(|| no_such("Action", &request.id))?,
        None => find(records, id.as_str(), Code::E0604)?,
    };
    let mut view = summary(records, &job)?;
    view.properties = SETUPS.get(records, &job.id)?.unwrap_or_default().properties;
    if let Some(api::job::Detail::Workflow(detail)) = &mut view.detail {
        detail.nodes = match part {
            Some(name) => vec![workflow::node(records, &job, name)?.ok_or_else(|| no_such("Action", &request.id))?],
            None => workflow::nodes(records, &job, request.skip, request.limit)?,
        };
    }
    Ok(view)
}

pub fn definition(records: &dyn Snapshot, id: &str) -> Result<api::Definition, ViewError> {
    let code = if id.ends_with("-W") { Code::E0605 } else { Code::E0604 };
    let setup = SETUPS.get(records, id)?.ok_or_else(|| Rejection::no_such_job(code, id))?;
    Ok(api::Definition { xml: DEFINITIONS.get(records, &setup.definition)?.unwrap_or_default().xml })
}

pub struct Events {
    pub events: Vec<Event>,
    /// Whether these reach the end of the log as it stands.
    pub is_last_page: bool,
    pub job_has_ended: bool,
}

/// The next page of a job's log.
pub fn events(records: &dyn Snapshot, id: &str, after: u64) -> Result<Events, ViewError> {
    let job = find(records, id, Code::E0604)?;
    let page = EVENTS.between(records, (id, after.saturating_add(1)), id, Order::Ascending)?;
    let events = page.take(MAX_EVENTS_PER_READ).collect::<Result<Vec<_>, _>>()?;
    Ok(Events { is_last_page: events.len() < MAX_EVENTS_PER_READ, events, job_has_ended: job.status().has_ended() })
}

/// Whether [`events`] would give an event, or say that none will come.
pub fn has_news(records: &dyn Snapshot, id: &str, after: u64) -> Result<bool, StorageFault> {
    Ok(JOBS.get(records, id)?.is_none_or(|job| job.events > after || job.status().has_ended()))
}

/// Where an attempt's output is.
pub enum Whereabouts {
    Queued,
    Running(record::Placement),
    Ended(record::Placement),
}

pub fn whereabouts(records: &dyn Snapshot, attempt_id: &str) -> Result<Whereabouts, ViewError> {
    let job = attempt_id.rsplit_once('.').map_or(attempt_id, |(job, _)| job);
    match (PLACEMENTS.get(records, (job, attempt_id))?, ATTEMPTS.get_encoded(records, attempt_id)?) {
        (Some(placement), Some(_)) => Ok(Whereabouts::Running(placement)),
        (Some(placement), None) => Ok(Whereabouts::Ended(placement)),
        (None, Some(_)) => Ok(Whereabouts::Queued),
        (None, None) => Err(no_such("Attempt", attempt_id)),
    }
}
