//! What has failed, is late, waits or runs, across all jobs.

use std::cmp::Reverse;
use std::collections::HashMap;

use howdah_common::id::{JobId, JobKind};
use howdah_proto::model::{JobStatus, SlotStatus};
use howdah_proto::record::{self, job::Detail};

use super::{Reading, Status, Verdict};
use crate::coordinator::slots::{self, Stage};
use crate::jobs;
use crate::records::{ENDINGS, JOBS, LISTINGS, LIVE_JOBS, Order, SLAS, StorageFault};

const MAX_SHOWN_PER_SECTION: usize = 25;
/// Of one coordinator's slots, or of the workflows of one name, so that one job cannot hide the others.
const MAX_SHOWN_PER_JOB: usize = 3;
const MAX_JOBS_READ_PER_KIND: usize = 10_000;
const MAX_SLOTS_READ: usize = 50_000;
/// Failures are sought among the slots that changed lately, and always among the newest, which may have been rerun.
const SLOTS_READ_PER_COORDINATOR: std::ops::Range<usize> = 48..1000;

#[derive(Debug, Default)]
pub struct Attention {
    /// The newest first.
    pub failed: Concerns,
    /// These have the oldest first.
    pub late: Concerns,
    pub waiting: Concerns,
    pub running: Concerns,
    pub has_jobs: bool,
    /// There was too much to look at it all.
    pub is_partial: bool,
}

impl Attention {
    pub const FAILURES_SHOWN_FOR_HOURS: i64 = 72;
}

#[derive(Debug, Default)]
pub struct Concerns {
    pub total: usize,
    pub shown: Vec<Concern>,
}

#[derive(Debug)]
pub struct Concern {
    /// Of a job or a slot.
    pub id: String,
    pub name: String,
    pub user: String,
    pub status: Status,
    pub nominal_time: Option<i64>,
    /// When it failed, fell due or started.
    pub since: i64,
    /// What makes it late: its SLA's verdict and deadline. A slot without one is late once the next is due.
    pub deadline: Option<(Verdict, i64)>,
    pub reason: String,
    /// Of a failed action's stderr.
    pub last_line: String,
    /// How many more of the same job are like it, and are not listed.
    pub others: u64,
}

impl Concern {
    fn of_job(job: &record::Job, since: i64) -> Self {
        let (id, name, user, status) = (job.id.clone(), job.name.clone(), job.user.clone(), Status::Job(job.status()));
        let (reason, last_line) = Default::default();
        Self { id, name, user, status, nominal_time: None, since, deadline: None, reason, last_line, others: 0 }
    }

    fn of_slot(job: &record::Job, slot: &record::Slot, since: i64) -> Self {
        let (id, status) = (format!("{}@{}", job.id, slot.number), Status::Slot(slot.status()));
        Self { id, status, nominal_time: Some(slot.nominal_time), ..Self::of_job(job, since) }
    }
}

struct Survey<'r, 'a> {
    reading: &'r Reading<'a>,
    /// Earlier failures are old news.
    since: i64,
    slots_read: usize,
    found: Attention,
}

impl Reading<'_> {
    pub fn attention(&self) -> Result<Attention, StorageFault> {
        let since = self.now.plus_minutes(-60 * Attention::FAILURES_SHOWN_FOR_HOURS).millis();
        let mut survey = Survey { reading: self, since, slots_read: 0, found: Attention::default() };
        survey.coordinators()?;
        survey.live_workflows()?;
        survey.endings(JobKind::Workflow)?;
        survey.endings(JobKind::Bundle)?;

        let mut found = survey.found;
        found.has_jobs = self.cluster()?.census.iter().any(|count| count.jobs > 0);
        found.failed.shown.sort_by_key(|it| Reverse(it.since));
        found.late.shown.sort_by_key(|it| (it.deadline.is_none(), it.deadline, it.since));
        found.waiting.shown.sort_by_key(|it| it.since);
        found.running.shown.sort_by_key(|it| it.since);
        for section in [&mut found.failed, &mut found.late, &mut found.waiting, &mut found.running] {
            section.total = section.shown.iter().map(|concern| 1 + concern.others as usize).sum();
            section.shown.truncate(MAX_SHOWN_PER_SECTION);
            section.shown.iter_mut().try_for_each(|concern| self.explain(concern))?;
        }
        Ok(found)
    }

    fn explain(&self, concern: &mut Concern) -> Result<(), StorageFault> {
        let (id, part) = JobId::split(&concern.id);
        let job = JOBS.get(self.records, id.as_str())?.unwrap_or_default();
        let slot = part.and_then(|part| part.parse().ok()).map(|number| slots::get(self.records, &job.id, number));
        let workflow = match (&job.detail, slot.transpose()?.flatten()) {
            (Some(Detail::Coordinator(state)), Some(slot)) => {
                concern.reason = match JOBS.get(self.records, &slot.workflow_id)? {
                    _ if slot.status().has_ended() => slot.error_message.clone(),
                    Some(workflow) => self.summary(&workflow)?.reason,
                    None => self.reason_of_slot(state, &slot)?,
                };
                slot.workflow_id
            }
            (detail, _) => {
                concern.reason = self.reason_of_job(&job)?;
                if matches!(detail, Some(Detail::Workflow(_))) { job.id.clone() } else { String::new() }
            }
        };
        if let Some(cause) = self.cause(&workflow)? {
            (concern.reason, concern.last_line) = (cause.sentence(), cause.last_line().to_owned());
        }
        self.hide_secrets(&job.id, [&mut concern.reason].into_iter())
    }

    /// The worst of these SLAs, if that is cause for concern.
    fn threat(&self, slas: impl IntoIterator<Item = record::Sla>) -> Option<(Verdict, i64)> {
        let judge = |sla: record::Sla| (Verdict::of(&sla, self.now.millis()), sla.nominal_time + sla.should_end);
        slas.into_iter().filter(|sla| !sla.is_old).map(judge).min().filter(|(verdict, _)| *verdict <= Verdict::AtRisk)
    }
}

impl Survey<'_, '_> {
    /// Those that the viewer may see, of the first so many.
    fn jobs(
        &mut self,
        ids: impl Iterator<Item = Result<String, StorageFault>>,
    ) -> Result<Vec<record::Job>, StorageFault> {
        let mut ids = ids.peekable();
        let mut jobs = Vec::new();
        for id in ids.by_ref().take(MAX_JOBS_READ_PER_KIND) {
            let id = id?;
            if self.reading.shows(&id)? {
                jobs.extend(JOBS.get(self.reading.records, &id)?);
            }
        }
        self.found.is_partial |= ids.peek().is_some();
        Ok(jobs)
    }

    fn coordinators(&mut self) -> Result<(), StorageFault> {
        let listings = LISTINGS.scan(self.reading.records, JobKind::Coordinator.letter(), Order::Descending)?;
        for job in self.jobs(listings.map(|listing| Ok(listing?.id)))? {
            let Some(Detail::Coordinator(state)) = &job.detail else { continue };
            if job.modified_time >= self.since && !matches!(state.verdict(), JobStatus::Killed | JobStatus::Ignored) {
                self.failed_slots(&job, state)?;
                if state.verdict() == JobStatus::Failed {
                    self.found.failed.shown.push(Concern::of_job(&job, job.modified_time));
                }
            }
            if state.is_held && !job.status().has_ended() {
                self.found.waiting.shown.push(Concern::of_job(&job, job.modified_time));
            } else if jobs::is_live(&job) {
                self.open_slots(&job, state)?;
            }
        }
        Ok(())
    }

    fn failed_slots(&mut self, job: &record::Job, state: &record::Coordinator) -> Result<(), StorageFault> {
        let (records, mut unseen, mut failed) = (self.reading.records, state.count(SlotStatus::is_failure), Vec::new());
        let mut newest = slots::scan(records, &job.id, (0, u64::MAX), Order::Descending)?.enumerate();
        while unseen > 0
            && let Some((read, slot)) = newest.next()
        {
            let (slot, limits) = (slot?, SLOTS_READ_PER_COORDINATOR);
            let is_recent = slot.modified_time >= self.since;
            self.slots_read += 1;
            if read >= limits.start && !is_recent {
                break;
            } else if read >= limits.end || self.slots_read > MAX_SLOTS_READ {
                self.found.is_partial = true;
                break;
            }
            unseen -= u64::from(slot.status().is_failure());
            let was_stopped = || match JOBS.get(records, &slot.workflow_id)? {
                _ if slot.status() != SlotStatus::Killed => Ok(false),
                Some(workflow) if workflow.status() == JobStatus::Killed => self.reading.was_stopped(&workflow),
                _ => Ok::<_, StorageFault>(true),
            };
            if is_recent && slot.status().is_failure() && !was_stopped()? {
                add(&mut failed, || Concern::of_slot(job, &slot, slot.modified_time));
            }
        }
        self.found.failed.shown.append(&mut failed);
        Ok(())
    }

    fn open_slots(&mut self, job: &record::Job, state: &record::Coordinator) -> Result<(), StorageFault> {
        let (records, now) = (self.reading.records, self.reading.now.millis());
        let (mut late, mut waiting, mut running) = (Vec::new(), Vec::new(), Vec::new());
        for stage in [Stage::Active, Stage::Waiting, Stage::Ready] {
            for entry in stage.slots(records, &job.id, Order::Ascending)?.take(SLOTS_READ_PER_COORDINATOR.start) {
                let Some(slot) = slots::get(records, &job.id, entry?.number)? else { continue };
                let concern = |since| Concern::of_slot(job, &slot, since);
                let deadline = self.reading.threat(SLAS.get(records, (&job.id, &concern(0).id))?);
                let next = slots::get(records, &job.id, slot.number + 1)?.map(|next| next.nominal_time);
                let next = next.or(state.next_time.filter(|_| !state.has_made_all()));
                let is_behind = stage == Stage::Waiting && !slot.has_sla && next.is_some_and(|next| next <= now);
                let is_late = deadline.is_some() || is_behind;
                if is_late {
                    add(&mut late, || Concern { deadline, ..concern(slot.nominal_time) });
                }
                if matches!(slot.status(), SlotStatus::Running | SlotStatus::Submitted) {
                    add(&mut running, || concern(slot.modified_time));
                } else if !is_late {
                    add(&mut waiting, || concern(slot.due_time));
                }
            }
        }
        self.found.late.shown.append(&mut late);
        self.found.waiting.shown.append(&mut waiting);
        self.found.running.shown.append(&mut running);
        Ok(())
    }

    /// A slot's workflow or a sub-workflow is listed only for an SLA of its own, since what started it is listed too.
    fn live_workflows(&mut self) -> Result<(), StorageFault> {
        let ids = LIVE_JOBS.scan(self.reading.records, (), Order::Descending)?.map(|job| Ok(job?.id));
        let is_workflow = |id: &String| jobs::kind_of(id) == JobKind::Workflow;
        for job in self.jobs(ids.filter(|id| id.as_ref().map_or(true, is_workflow)))? {
            let has_slas = matches!(&job.detail, Some(Detail::Workflow(state)) if state.has_slas);
            let deadline =
                self.reading.threat(if has_slas { SLAS.all(self.reading.records, &job.id)? } else { Vec::new() });
            let concern = || Concern::of_job(&job, job.start_time.unwrap_or(job.created_time));
            self.found.late.shown.extend(deadline.map(|_| Concern { deadline, ..concern() }));
            match job.status() {
                _ if job.is_child => {}
                JobStatus::Running => self.found.running.shown.push(concern()),
                _ => self.found.waiting.shown.extend(deadline.is_none().then(concern)),
            }
        }
        Ok(())
    }

    /// Of the jobs that nothing else started.
    fn endings(&mut self, kind: JobKind) -> Result<(), StorageFault> {
        let (records, letter) = (self.reading.records, kind.letter());
        let recent = ENDINGS.between(records, (letter, self.since), letter, Order::Descending)?;
        let mut by_name: HashMap<_, Vec<Concern>> = HashMap::new();
        for job in self.jobs(recent.map(|ending| Ok(ending?.id)))? {
            let has_failed = match (kind, job.status()) {
                (_, JobStatus::Failed) => true,
                (JobKind::Workflow, JobStatus::Killed) => !self.reading.was_stopped(&job)?,
                _ => false,
            };
            if has_failed {
                let namesakes = by_name.entry((job.name.clone(), job.user.clone())).or_default();
                add(namesakes, || Concern::of_job(&job, job.end_time.unwrap_or_default()));
            }
        }
        let mut failed: Vec<_> = by_name.into_values().flatten().collect();
        failed.sort_unstable_by(|one, other| other.id.cmp(&one.id));
        self.found.failed.shown.append(&mut failed);
        Ok(())
    }
}

/// To those of one job. Past the limit it is only counted.
fn add(listed: &mut Vec<Concern>, concern: impl FnOnce() -> Concern) {
    match listed.get_mut(MAX_SHOWN_PER_JOB - 1) {
        Some(last) => last.others += 1,
        None => listed.push(concern()),
    }
}
