//! Answers to reads, made from a snapshot of the records alone, so that any master can give them.

mod access;
mod attention;
mod backfill;
mod bundle;
mod causes;
mod coordinator;
mod deadlines;
mod family;
mod filter;
mod grid;
mod lineage;
mod list;
mod log;
mod matching;
mod overview;
mod placement;
mod previews;
mod reasons;
mod runs;
mod sieve;
mod sla;
mod slot_filter;
#[cfg(test)]
mod tests;
mod why;
mod workflow;

use std::cell::OnceCell;

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_common::id::JobId;
use howdah_common::secrets::Secrets;
use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_proto::api::{self, job::Detail as Shown};
use howdah_proto::model::Event;
use howdah_proto::record::{self, job::Detail};

pub use self::access::Viewer;
pub use self::attention::{Attention, Concern, Concerns};
pub use self::causes::Cause;
pub(crate) use self::coordinator::slot_without_reason;
pub use self::deadlines::{SlaBoard, Verdict};
pub use self::family::Relative;
pub use self::grid::{Cell, Column, Grid, Until, is_action};
pub use self::lineage::{DatasetUse, Producer, Want, Wants};
pub use self::log::LogReader;
pub use self::previews::{Preview, SlotOrder};
pub use self::runs::{Run, Status};
use crate::cache::Cache;
use crate::coordinator::{Plan, slots};
use crate::masking;
use crate::messages::{Rejection, RejectionKind};
use crate::records::{ATTEMPTS, CLUSTER, DEFINITIONS, EVENTS, JOBS, Order, PLACEMENTS, SETUPS, Snapshot, StorageFault};
use crate::turn::Stop;

const MAX_EVENTS_PER_READ: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum ViewError {
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error(transparent)]
    Storage(#[from] StorageFault),
}

impl From<Diagnostic> for ViewError {
    fn from(problem: Diagnostic) -> Self {
        Self::Rejected(howdah_common::diagnostic::Diagnostics::from(problem).into())
    }
}

/// One look at the records.
pub struct Reading<'a> {
    records: &'a dyn Snapshot,
    settings: &'a Settings,
    now: Timestamp,
    /// `None` sees everything.
    viewer: Option<&'a Viewer>,
    workers: OnceCell<Result<placement::Workers, StorageFault>>,
    cluster: OnceCell<Result<record::Cluster, StorageFault>>,
}

pub struct Events {
    pub events: Vec<Event>,
    /// Whether these reach the end of the log as it stands.
    pub is_last_page: bool,
    pub job_has_ended: bool,
}

/// Where an attempt's output is.
pub enum Whereabouts {
    Queued,
    Running(record::Placement),
    Ended(record::Placement),
}

fn no_such(what: &str, id: &str) -> ViewError {
    let problem = Diagnostic::error(Code::E0605, format!("{what} does not exist [{}]", excerpt(id)));
    Rejection { kind: RejectionKind::NotFound, problems: problem.into() }.into()
}

impl<'a> Reading<'a> {
    pub fn new(records: &'a dyn Snapshot, settings: &'a Settings, now: Timestamp) -> Self {
        Self { records, settings, now, viewer: None, workers: OnceCell::new(), cluster: OnceCell::new() }
    }

    fn cluster(&self) -> Result<&record::Cluster, StorageFault> {
        let read = || Ok(CLUSTER.get(self.records, ())?.unwrap_or_default());
        self.cluster.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    fn is_holding(&self) -> Result<bool, StorageFault> {
        Ok(self.cluster()?.restore.is_some_and(|restore| restore.is_holding))
    }

    fn find(&self, id: &str) -> Result<record::Job, ViewError> {
        Ok(JOBS.get(self.records, id)?.ok_or_else(|| Rejection::no_such_job(Code::E0604, id))?)
    }

    pub fn secrets(&self, job: &str) -> Result<Secrets, StorageFault> {
        Ok(masking::secrets_among(&SETUPS.get(self.records, job)?.unwrap_or_default().properties))
    }

    fn hide_secrets<'t>(&self, job: &str, texts: impl Iterator<Item = &'t mut String>) -> Result<(), StorageFault> {
        let secrets = self.secrets(job)?;
        texts.for_each(|text| secrets.hide(text));
        Ok(())
    }

    fn find_coordinator(&self, id: &str) -> Result<(record::Job, record::Coordinator), ViewError> {
        let job = self.find(id)?;
        match job.detail.clone() {
            Some(Detail::Coordinator(state)) => Ok((job, state)),
            _ => Err(no_such("Coordinator", id)),
        }
    }

    /// `None` if this release cannot read it, which the job's own status then says.
    fn plan(&self, coordinator: &str) -> Result<Option<Plan>, StorageFault> {
        match Plan::of(self.records, self.settings, &mut Cache::default(), coordinator) {
            Err(Stop::Storage(fault)) => Err(fault),
            plan => Ok(plan.ok()),
        }
    }

    /// A job without its properties and parts.
    fn summary(&self, job: &record::Job) -> Result<api::Job, StorageFault> {
        let mut view = self.outline(job)?;
        if !view.reason.is_empty() {
            self.secrets(&job.id)?.hide(&mut view.reason);
        }
        Ok(view)
    }

    /// The same, with any secret that its reason quotes.
    fn outline(&self, job: &record::Job) -> Result<api::Job, StorageFault> {
        let detail = job.detail.as_ref().map(|detail| match detail {
            Detail::Workflow(state) => Shown::Workflow(api::Workflow { run: state.run, nodes: Vec::new() }),
            Detail::Coordinator(state) => Shown::Coordinator(coordinator::summary(job, state)),
            Detail::Bundle(state) => Shown::Bundle(api::Bundle {
                kick_off_time: state.kick_off_time,
                pause_time: state.pause_time,
                coordinators: Vec::new(),
            }),
        });
        Ok(api::Job {
            id: job.id.clone(),
            name: job.name.clone(),
            app_path: job.app_path.clone(),
            user: job.user.clone(),
            acl: job.acl.clone(),
            status: job.status,
            reason: self.reason_of_job(job)?,
            external_id: job.external_id.clone(),
            parent_id: job.parent_id.clone(),
            created_time: job.created_time,
            start_time: job.start_time,
            end_time: job.end_time,
            modified_time: job.modified_time,
            properties: Vec::new(),
            detail,
            tenure: job.tenure,
        })
    }

    fn with_properties(&self, job: &record::Job) -> Result<api::Job, StorageFault> {
        self.completed(self.outline(job)?)
    }

    /// Adds the properties, and hides the secrets.
    fn completed(&self, mut view: api::Job) -> Result<api::Job, StorageFault> {
        view.properties = SETUPS.get(self.records, &view.id)?.unwrap_or_default().properties;
        let secrets = masking::secrets_among(&view.properties);
        masking::hide_in_job(&mut view, secrets);
        Ok(view)
    }

    pub fn job(&self, request: &api::GetJobRequest) -> Result<api::Job, ViewError> {
        let (id, part) = JobId::split(&request.id);
        let absent = || no_such("Action", &request.id);
        let job = if part.is_some() {
            JOBS.get(self.records, id.as_str())?.ok_or_else(absent)?
        } else {
            self.find(id.as_str())?
        };
        let mut view = self.outline(&job)?;
        match (&job.detail, &mut view.detail, part) {
            (_, Some(Shown::Workflow(shown)), Some(name)) => {
                shown.nodes = vec![self.node(&job, name)?.ok_or_else(absent)?]
            }
            (_, Some(Shown::Workflow(shown)), None) => shown.nodes = self.nodes(&job, request.skip, request.limit)?,
            (Some(Detail::Coordinator(state)), Some(Shown::Coordinator(shown)), _) => {
                let (total, page) = match part.map(str::parse) {
                    Some(number) => {
                        (1, vec![slots::get(self.records, &job.id, number.map_err(|_| absent())?)?.ok_or_else(absent)?])
                    }
                    None => self.slot_page(&job.id, state, request)?,
                };
                (shown.total, shown.slots) =
                    (total, page.iter().map(|slot| self.slot(&job.id, state, slot)).collect::<Result<_, _>>()?);
            }
            (Some(Detail::Bundle(state)), Some(Shown::Bundle(shown)), None) => {
                shown.coordinators =
                    self.members(state)?.iter().map(|member| self.with_properties(member)).collect::<Result<_, _>>()?;
            }
            _ => return Err(absent()),
        }
        Ok(self.completed(view)?)
    }

    pub fn definition(&self, id: &str) -> Result<api::Definition, ViewError> {
        let code = if id.ends_with("-W") { Code::E0605 } else { Code::E0604 };
        let setup = SETUPS.get(self.records, id)?.ok_or_else(|| Rejection::no_such_job(code, id))?;
        let mut xml = DEFINITIONS.get(self.records, &setup.definition)?.unwrap_or_default().xml;
        // The job's own secrets are not sought here: a definition only refers to them.
        Secrets::default().hide_in_xml(&mut xml);
        Ok(api::Definition { xml })
    }

    /// A workflow's definition as it was read, secrets included, and the nodes that it has reached.
    pub fn graph(&self, id: &str) -> Result<(String, Vec<api::Node>), ViewError> {
        if !id.ends_with("-W") {
            let problem =
                Diagnostic::error(Code::E0306, format!("{} is no workflow, and so has no graph", excerpt(id)));
            return Err(problem.with_remedy("ask for the graph of one of its workflows").into());
        }
        let (job, setup) = (self.find(id)?, SETUPS.get(self.records, id)?.unwrap_or_default());
        Ok((DEFINITIONS.get(self.records, &setup.definition)?.unwrap_or_default().xml, self.nodes(&job, 0, None)?))
    }

    /// The next page of a job's log.
    pub fn events(&self, id: &str, after: u64) -> Result<Events, ViewError> {
        let job = self.find(id)?;
        let page = EVENTS.between(self.records, (id, after.saturating_add(1)), id, Order::Ascending)?;
        let mut events = page.take(MAX_EVENTS_PER_READ).collect::<Result<Vec<_>, _>>()?;
        let secrets = self.secrets(id)?;
        events.iter_mut().for_each(|event| masking::hide_in_event(event, &secrets));
        Ok(Events {
            is_last_page: events.len() < MAX_EVENTS_PER_READ,
            events,
            job_has_ended: !crate::jobs::is_live(&job),
        })
    }

    /// The last `limit` events below the sequence number `before`, newest first.
    pub fn last_events(&self, id: &str, before: u64, limit: usize) -> Result<Vec<Event>, StorageFault> {
        let page = EVENTS.between(self.records, id, (id, before.saturating_sub(1)), Order::Descending)?;
        let (mut events, secrets) = (page.take(limit).collect::<Result<Vec<_>, _>>()?, self.secrets(id)?);
        events.iter_mut().for_each(|event| masking::hide_in_event(event, &secrets));
        Ok(events)
    }

    /// Whether [`Self::events`] would give an event, or say that none will come.
    pub fn has_news(&self, id: &str, after: u64) -> Result<bool, StorageFault> {
        let has_more =
            EVENTS.between(self.records, (id, after.saturating_add(1)), id, Order::Ascending)?.next().is_some();
        Ok(has_more || JOBS.get(self.records, id)?.is_none_or(|job| !crate::jobs::is_live(&job)))
    }

    pub fn whereabouts(&self, attempt_id: &str) -> Result<Whereabouts, ViewError> {
        let job = crate::jobs::of_attempt(attempt_id);
        match (PLACEMENTS.get(self.records, (job, attempt_id))?, ATTEMPTS.get_encoded(self.records, attempt_id)?) {
            (Some(placement), Some(_)) => Ok(Whereabouts::Running(placement)),
            (Some(placement), None) => Ok(Whereabouts::Ended(placement)),
            (None, Some(_)) => Ok(Whereabouts::Queued),
            (None, None) => Err(no_such("Attempt", attempt_id)),
        }
    }
}
