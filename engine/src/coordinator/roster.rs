//! One coordinator job, open for change, with the book-keeping of its slots and its status.

use std::sync::Arc;

use howdah_common::calendar::Schedule;
use howdah_common::coordinator::{Coordinator, Occasion};
use howdah_common::diagnostic::Diagnostics;
use howdah_common::settings::Settings;
use howdah_common::time::{ProcessingZone, Timestamp};
use howdah_proto::model::{self, JobStatus, SlotCount, SlotStatus, event};
use howdah_proto::record::{self, job::Detail, slot::Output};

use super::slots::{self, Stage};
use crate::agenda::Task;
use crate::cache::{Cache, Captured};
use crate::open::{Open, State};
use crate::records::{Order, Snapshot};
use crate::turn::Outcome;
use crate::{jobs, notifications, sla};

pub type Roster<'t, 'a> = Open<'t, 'a, record::Coordinator>;

/// One revision of what a coordinator runs.
pub struct Plan {
    pub captured: Arc<Captured>,
    pub coordinator: Arc<Coordinator>,
    pub processing: ProcessingZone,
}

impl Plan {
    /// The job's present one.
    pub fn of(records: &dyn Snapshot, settings: &Settings, cache: &mut Cache, job: &str) -> Outcome<Self> {
        let captured = cache.captured(records, job)?;
        Ok(Self { coordinator: cache.coordinator(records, &captured)?, captured, processing: settings.processing_zone })
    }

    pub fn schedule(&self) -> Schedule {
        match &self.captured.times {
            times if times.is_empty() => self.coordinator.header.schedule(&self.captured.properties, self.processing),
            times => Schedule::Listed(times.clone()),
        }
    }

    pub fn occasion<'a>(&'a self, job_id: &'a str, slot: &record::Slot) -> Occasion<'a> {
        let [nominal, created] = [slot.nominal_time, slot.created_time].map(Timestamp::from_millis);
        let (properties, processing) = (&self.captured.properties, self.processing);
        Occasion { job_id, number: slot.number, nominal, created, properties, processing }
    }

    pub fn stored_outputs(&self, made: Vec<(String, Vec<String>)>) -> Vec<Output> {
        let outputs = self.coordinator.outputs.iter().zip(made);
        outputs.map(|(event, (name, uris))| Output { name, uris, survives_rerun: event.survives_rerun }).collect()
    }

    /// What the slot would write if it were made now. Nothing, if it could not be made.
    pub fn foresee_outputs(&self, job_id: &str, (number, nominal_time): (u64, i64), now: Timestamp) -> Vec<Output> {
        let slot = record::Slot { number, nominal_time, created_time: now.millis(), ..Default::default() };
        let made = self.coordinator.materialise(&self.occasion(job_id, &slot));
        made.map(|made| self.stored_outputs(made.data.outputs)).unwrap_or_default()
    }
}

impl State for record::Coordinator {
    fn from_detail(detail: Detail) -> Option<Self> {
        if let Detail::Coordinator(state) = detail { Some(state) } else { None }
    }

    fn into_detail(self) -> Detail {
        Detail::Coordinator(self)
    }

    fn settle(roster: &mut Roster) -> Outcome {
        let (status, cause) = roster.due_status();
        if status != roster.job.status() {
            roster.set_status(status, &cause);
        }
        if status.has_ended() {
            roster.wake_followers();
        }
        Ok(())
    }
}

impl Roster<'_, '_> {
    pub fn plan(&mut self, revision: u32) -> Outcome<Plan> {
        let (cache, records) = (&mut *self.turn.cache, &*self.turn.records);
        if revision == self.state.revision {
            return Plan::of(records, self.turn.settings, cache, &self.job.id);
        }
        let captured = cache.captured_earlier(records, &self.job.id, revision)?;
        Ok(Plan {
            coordinator: cache.coordinator(records, &captured)?,
            captured,
            processing: self.turn.settings.processing_zone,
        })
    }

    pub fn schedule(&mut self) -> &mut model::Schedule {
        self.state.schedule.get_or_insert_default()
    }

    pub fn slot(&self, number: u64) -> Outcome<Option<record::Slot>> {
        Ok(slots::get(self.turn.records, &self.job.id, number)?)
    }

    pub fn slot_id(&self, number: u64) -> String {
        format!("{}@{number}", self.job.id)
    }

    /// At most `limit` of the slots at a stage.
    pub fn at_stage(&self, stage: Stage, order: Order, limit: usize) -> Outcome<Vec<record::SlotRef>> {
        Ok(stage.slots(self.turn.records, &self.job.id, order)?.take(limit).collect::<Result<_, _>>()?)
    }

    pub fn task(&self) -> Task {
        Task::Coordinator { job: self.job.id.clone() }
    }

    pub fn slot_task(&self, number: u64) -> Task {
        Task::Slot { job: self.job.id.clone(), number }
    }

    /// Wakes the job, and its slots at these stages.
    pub fn wake_all(&mut self, stages: &[Stage]) -> Outcome {
        self.wake_slots(stages)?;
        self.turn.wake(self.task());
        Ok(())
    }

    pub fn wake_slots(&mut self, stages: &[Stage]) -> Outcome {
        let mut occupied = stages.iter().filter(|stage| self.state.count(|status| stage.admits(status)) > 0);
        occupied.try_for_each(|stage| stage.wake(self.turn, &self.job.id))
    }

    pub fn wake_bundle(&mut self) {
        if self.job.is_child {
            self.turn.wake(Task::Bundle { job: self.job.parent_id.clone() });
        }
    }

    pub fn tally(&mut self, status: SlotStatus, change: i64) {
        let counts = &mut self.state.counts;
        match counts.iter_mut().find(|count| count.status() == status) {
            Some(count) => count.slots = count.slots.saturating_add_signed(change),
            None => counts.push(SlotCount { status: status.into(), slots: 0_u64.saturating_add_signed(change) }),
        }
        counts.retain(|count| count.slots > 0);
        counts.sort_unstable_by_key(|count| count.status);
    }

    pub fn remove(&mut self, number: u64) -> Outcome {
        if let Some(status) = slots::remove(self.turn.records, &self.job.id, number)? {
            self.tally(status, -1);
        }
        Ok(())
    }

    pub fn put(&mut self, slot: &mut record::Slot) -> Outcome {
        slot.modified_time = self.turn.now.millis();
        self.store(slot)
    }

    /// The same, with the time of its last change left as it is.
    pub fn store(&mut self, slot: &record::Slot) -> Outcome {
        self.remove(slot.number)?;
        slots::insert(self.turn.records, &self.job.id, slot);
        self.tally(slot.status(), 1);
        Ok(())
    }

    /// Stores the slot with a new status, and tells all whom that concerns. `cause` may be empty.
    pub fn shift(&mut self, slot: &mut record::Slot, status: SlotStatus, cause: &str) -> Outcome {
        slot.set_status(status);
        self.put(slot)?;
        self.turn.wake(self.task());
        self.tell_source(slot)?;
        // An ended slot's task finds nothing to do, which drops its timer and the paths that it waited for.
        self.turn.wake(self.slot_task(slot.number));
        let id = self.slot_id(slot.number);
        if slot.has_sla {
            sla::note(self.turn, &self.job.id, &id, status.name(), sla::Progress::of_slot(status))?;
        }
        if status == SlotStatus::Submitted {
            return Ok(());
        }
        let (number, nominal_time, workflow_id) = (slot.number, slot.nominal_time, slot.workflow_id.clone());
        let changed = event::SlotChanged { number, last_number: 0, status: status.into(), nominal_time, workflow_id };
        let time = self.turn.settings.processing_zone.format(Timestamp::from_millis(nominal_time));
        let message = format!("slot {number} ({time}) is {status}{}{cause}", if cause.is_empty() { "" } else { ": " });
        jobs::log(self.turn, &mut self.job, message, Some(event::What::Slot(changed)));
        if !matches!(status, SlotStatus::Ready | SlotStatus::Suspended | SlotStatus::Ignored) {
            let captured = self.captured()?;
            let tokens = [("$actionId", id.as_str()), ("$status", status.name())];
            notifications::SLOT.announce(self.turn, &self.job, &captured.properties, &tokens);
        }
        Ok(())
    }

    pub fn give_up(&mut self, fault: &Diagnostics) {
        self.state.set_verdict(JobStatus::Failed);
        self.state.fault = fault.to_string();
    }

    pub fn set_status(&mut self, status: JobStatus, cause: &str) {
        self.job.end_time = status.has_ended().then_some(self.turn.now.millis());
        self.state.is_held &= !status.has_ended();
        jobs::set_status(self.turn, &mut self.job, status, cause);
        self.wake_bundle();
    }

    /// The status that the job's slots and flags call for, and why.
    pub fn due_status(&self) -> (JobStatus, String) {
        use JobStatus::{
            Paused, Pausedwitherror, Prep, Preppaused, Prepsuspended, Running, Runningwitherror, Suspended,
            Suspendedwitherror,
        };
        let state = &self.state;
        let open = state.count(|status| !status.has_ended());
        if state.verdict() != JobStatus::Unspecified {
            return (state.verdict(), state.fault.clone());
        } else if state.has_made_all() && open == 0 {
            // Ignoring a slot of a finished job leaves its status.
            let status =
                Some(self.job.status()).filter(|status| status.has_ended()).unwrap_or_else(|| state.rolled_up());
            return (status, "all its slots have ended".to_owned());
        }
        let is_paused =
            state.schedule.as_ref().and_then(|it| it.pause_time).is_some_and(|at| at <= self.turn.now.millis());
        let is_suspended =
            state.is_held || (state.has_made_all() && open == state.count(|status| status == SlotStatus::Suspended));
        let ([early, plain, with_error], cause) = match (is_suspended, is_paused) {
            (true, _) => {
                ([Prepsuspended, Suspended, Suspendedwitherror], "the workflows of all its open slots are suspended")
            }
            (false, true) => ([Preppaused, Paused, Pausedwitherror], "its pause time has come"),
            (false, false) => ([Prep, Running, Runningwitherror], "it has slots to run"),
        };
        let has_errors =
            state.count(SlotStatus::is_failure) > 0 && self.turn.settings.coordinators.shows_errors_in_status;
        (
            if self.job.start_time.is_none() {
                early
            } else if has_errors {
                with_error
            } else {
                plain
            },
            cause.to_owned(),
        )
    }
}
