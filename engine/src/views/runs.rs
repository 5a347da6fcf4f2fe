//! The last few runs of each job in a list.

use std::collections::HashMap;

use howdah_common::id::JobKind;
use howdah_proto::api;
use howdah_proto::model::{JobStatus, NodeStatus, SlotStatus};
use howdah_proto::record::{self, job::Detail};

use super::Reading;
use crate::coordinator::slots;
use crate::records::{JOBS, LISTINGS, Order, StorageFault};

const RUNS_PER_JOB: usize = 12;
/// A workflow's other runs are sought by name among this many of the newest.
const MAX_WORKFLOWS_SEARCHED: usize = 20_000;
const MAX_MEMBERS_READ: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Job(JobStatus),
    Slot(SlotStatus),
    Node(NodeStatus),
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Job(status) => status.name(),
            Self::Slot(status) => status.name(),
            Self::Node(status) => status.name(),
        }
    }
}

/// A workflow or a slot.
#[derive(Debug, Clone)]
pub struct Run {
    pub id: String,
    pub status: Status,
    /// A slot's nominal time, or when a workflow was submitted.
    pub time: i64,
    /// So far, if it has not ended. Unset if it has not started.
    pub duration_ms: Option<i64>,
}

impl Reading<'_> {
    /// For each job, oldest first: a coordinator's slots, those of a bundle's coordinators, or the workflows that have
    /// the same name and owner.
    pub fn recent_runs(&self, jobs: &[api::Job]) -> Result<Vec<Vec<Run>>, StorageFault> {
        let namesakes = self.namesakes(jobs)?;
        let runs_of = |job: &api::Job| {
            let stored = JOBS.get(self.records, &job.id)?.unwrap_or_default();
            let mut runs = match &stored.detail {
                Some(Detail::Coordinator(_)) => self.last_slots(&job.id)?,
                Some(Detail::Bundle(state)) => {
                    let members = state.members.iter().take(MAX_MEMBERS_READ);
                    members.map(|id| self.last_slots(id)).collect::<Result<Vec<_>, _>>()?.concat()
                }
                _ => namesakes.get(&(job.name.clone(), job.user.clone())).cloned().unwrap_or_default(),
            };
            runs.sort_by_key(|run| std::cmp::Reverse(run.time));
            runs.truncate(RUNS_PER_JOB);
            runs.reverse();
            Ok(runs)
        };
        jobs.iter().map(runs_of).collect()
    }

    pub(super) fn duration_of(&self, job: &record::Job) -> Option<i64> {
        Some(job.end_time.unwrap_or(self.now.millis()) - job.start_time?)
    }

    /// Of those that are due, newest first.
    fn last_slots(&self, coordinator: &str) -> Result<Vec<Run>, StorageFault> {
        let all = slots::scan(self.records, coordinator, (0, u64::MAX), Order::Descending)?;
        let due = all.filter(|slot| slot.as_ref().map_or(true, |slot| slot.nominal_time <= self.now.millis()));
        let run = |slot: record::Slot| {
            Ok(Run {
                id: format!("{coordinator}@{}", slot.number),
                status: Status::Slot(slot.status()),
                time: slot.nominal_time,
                duration_ms: JOBS.get(self.records, &slot.workflow_id)?.and_then(|job| self.duration_of(&job)),
            })
        };
        due.take(RUNS_PER_JOB).map(|slot| run(slot?)).collect()
    }

    /// By name and owner, newest first.
    fn namesakes(&self, jobs: &[api::Job]) -> Result<HashMap<(String, String), Vec<Run>>, StorageFault> {
        let workflows = jobs.iter().filter(|job| matches!(job.detail, Some(api::job::Detail::Workflow(_))));
        let mut found: HashMap<_, _> =
            workflows.map(|job| ((job.name.clone(), job.user.clone()), Vec::new())).collect();
        let mut lacking = found.len() * RUNS_PER_JOB;
        let mut listings =
            LISTINGS.scan(self.records, JobKind::Workflow.letter(), Order::Descending)?.take(MAX_WORKFLOWS_SEARCHED);
        while lacking > 0
            && let Some(listing) = listings.next().transpose()?
        {
            if let Some(runs) = found.get_mut(&(listing.name, listing.user)).filter(|runs| runs.len() < RUNS_PER_JOB)
                && self.shows(&listing.id)?
                && let Some(job) = JOBS.get(self.records, &listing.id)?
            {
                let (status, duration_ms) = (Status::Job(job.status()), self.duration_of(&job));
                runs.push(Run { id: job.id, status, time: job.created_time, duration_ms });
                lacking -= 1;
            }
        }
        Ok(found)
    }
}
