//! Makes slots as their times come near, and gives the ready ones their places.

use howdah_common::calendar::{MINUTE_MILLIS, Schedule};
use howdah_common::coordinator::Search;
use howdah_common::diagnostic::Diagnostic;
use howdah_common::time::{Timestamp, millis_of};
use howdah_proto::model::{Execution, JobStatus, SlotStatus, event};
use howdah_proto::record::{self, job::Detail, slot};

use super::roster::{Plan, Roster};
use super::slots::{self, Stage};
use crate::records::{JOBS, Order};
use crate::turn::Outcome;
use crate::{jobs, sla};

/// What one turn does. The rest waits for the next commit, so that a catch-up never holds up other jobs.
pub const MAX_SLOTS_PER_TURN: usize = 100;
const MAX_SKIPS_PER_TURN: usize = 1000;
/// Oozie's throttle does not count READY slots. Without this, a long catch-up would make all of its slots at once.
const MAX_READY_SLOTS: u64 = 1000;

impl Roster<'_, '_> {
    /// When the slot is overtaken, under an execution order that skips slots.
    pub fn skip_time(&mut self, calendar: &Schedule, number: u64, nominal: i64) -> Option<Timestamp> {
        let (nominal, tolerance) =
            (Timestamp::from_millis(nominal), self.turn.settings.coordinators.none_tolerance_minutes);
        let end = self.schedule().end_time;
        match self.schedule().execution() {
            Execution::LastOnly => calendar.after(number, nominal).filter(|next| next.millis() <= end),
            Execution::None => Some(nominal.plus_minutes(tolerance)),
            _ => None,
        }
    }

    /// The number and time of the next slot, if it may be made at some point without a change to the job.
    fn next_slot(&mut self) -> Option<(u64, i64)> {
        let pause = self.schedule().pause_time;
        let time = self
            .state
            .next_time
            .filter(|time| !self.state.has_made_all() && pause.is_none_or(|pause| *time < pause))?;
        Some((self.state.slots_made + 1, time))
    }

    fn count_made(&mut self, calendar: &Schedule, number: u64, time: i64) {
        self.state.slots_made = number;
        self.state.next_time = calendar.after(number, Timestamp::from_millis(time)).map(Timestamp::millis);
    }

    /// Where the slots that are yet to be made begin.
    fn unmade_time(&mut self) -> Option<Timestamp> {
        let time = if self.job.start_time.is_some() { self.state.next_time } else { Some(self.schedule().start_time) };
        time.map(Timestamp::from_millis)
    }

    /// From when on the next slots are to be made, unless something holds them back.
    pub fn making_time(&mut self) -> Option<Timestamp> {
        self.unmade_time().map(|from| from - self.turn.settings.coordinators.lookahead)
    }

    pub fn materialise(&mut self) -> Outcome {
        let (now, window) = (self.turn.now.millis(), self.turn.settings.coordinators.window);
        if let Some(pause) = self.schedule().pause_time.filter(|pause| *pause > now) {
            self.turn.wake_at(Timestamp::from_millis(pause), self.task());
        }
        if self.state.is_held || self.state.verdict() != JobStatus::Unspecified || self.state.has_made_all() {
            return Ok(());
        }
        if let Some(due) = self.making_time().filter(|due| *due > self.turn.now) {
            self.turn.wake_at(due, self.task());
            return Ok(());
        }
        let until = (self.unmade_time().unwrap_or(self.turn.now) + window).millis();
        self.job.start_time.get_or_insert(now);
        let plan = self.plan(self.state.revision)?;
        let calendar = plan.schedule();
        if !self.skip_chosen(&calendar) && !self.skip_backlog(&calendar) {
            self.make_some(&plan, until.max(now + 1))?;
        }
        Ok(())
    }

    /// Makes the slots before `until`, as far as the throttle allows. If one of them cannot be made, the job fails without any.
    fn make_some(&mut self, plan: &Plan, until: i64) -> Outcome {
        let waiting = self.state.count(|status| status == SlotStatus::Waiting);
        let room = u64::try_from(self.schedule().throttle).unwrap_or(1).saturating_sub(waiting);
        let room = room.min(MAX_READY_SLOTS.saturating_sub(self.state.count(|status| status == SlotStatus::Ready)));
        let backfill = self.state.backfill.as_ref();
        let room = match backfill.is_some_and(|it| it.is_in_order) {
            true => u64::from(self.state.count(|status| !status.has_ended()) == 0),
            false => room,
        };
        let (calendar, must_clean) = (plan.schedule(), backfill.is_some_and(|it| !it.keeps_outputs));
        for _ in 0..room.min(MAX_SLOTS_PER_TURN as u64) {
            let next = self.next_slot().filter(|(number, time)| *time < until && !self.is_to_be_skipped(*number));
            let Some((number, nominal_time)) = next else { break };
            let mut slot = record::Slot { number, nominal_time, must_clean, ..Default::default() };
            self.fill(plan, &mut slot, self.turn.now.millis())?;
            self.count_made(&calendar, number, nominal_time);
            self.begin_waiting(plan, slot, "")?;
        }
        // With no room, the next slot that stops waiting wakes this again.
        if room > 0 && self.next_slot().is_some() {
            self.turn.wake_after_commit(self.task());
        }
        Ok(())
    }

    /// False if the next slots are no long run of slots that are overtaken already.
    fn skip_backlog(&mut self, calendar: &Schedule) -> bool {
        self.skip_run(calendar, MAX_SLOTS_PER_TURN + 1, "their time has passed", |roster, number, nominal_time| {
            roster.skip_time(calendar, number, nominal_time).is_some_and(|overtaken| overtaken <= roster.turn.now)
        })
    }

    /// Stores the next slots as one run, without evaluating or announcing them, for as long as `skips` says so of their
    /// numbers and times. False if they would be fewer than `min_slots`.
    pub fn skip_run(
        &mut self,
        calendar: &Schedule,
        min_slots: usize,
        cause: &str,
        skips: impl Fn(&mut Self, u64, i64) -> bool,
    ) -> bool {
        let (now, before) = (self.turn.now, (self.state.slots_made, self.state.next_time));
        let (status, time) = (SlotStatus::Skipped.into(), now.millis());
        let blank =
            record::Slot { status, created_time: time, modified_time: time, is_bare: true, ..Default::default() };
        let mut run = Vec::new();
        while run.len() < MAX_SKIPS_PER_TURN
            && let Some((number, nominal_time)) = self.next_slot()
            && skips(self, number, nominal_time)
        {
            run.push(record::Slot { number, nominal_time, ..blank.clone() });
            self.count_made(calendar, number, nominal_time);
        }
        let Some(record) = slots::gather(&run).filter(|_| run.len() >= min_slots) else {
            (self.state.slots_made, self.state.next_time) = before;
            return false;
        };
        slots::insert(self.turn.records, &self.job.id, &record);
        self.tally(SlotStatus::Skipped, run.len().try_into().unwrap_or(i64::MAX));
        let (number, last_number) = (record.number, self.state.slots_made);
        let changed =
            event::SlotChanged { number, last_number, status, nominal_time: record.nominal_time, ..Default::default() };
        let message = format!("slots {number} to {last_number} are SKIPPED: {cause}");
        jobs::log(self.turn, &mut self.job, message, Some(event::What::Slot(changed)));
        self.turn.wake_after_commit(self.task());
        true
    }

    /// Works out the slot's inputs and outputs from `plan`, which must be the job's present one.
    pub fn fill(&mut self, plan: &Plan, slot: &mut record::Slot, created_time: i64) -> Result<(), Diagnostic> {
        (slot.created_time, slot.revision, slot.is_bare) = (created_time, self.state.revision, false);
        slot.timeout_minutes = self.schedule().timeout_minutes;
        let made = plan.coordinator.materialise(&plan.occasion(&self.job.id, slot));
        let made = made.map_err(|problem| Diagnostic {
            message: format!("slot {}: {}", slot.number, problem.message),
            ..problem
        })?;
        let inputs = plan.coordinator.inputs.iter().zip(made.data.inputs).zip(made.searches);
        slot.inputs = Vec::from_iter(inputs.map(|((event, (name, uris)), searches)| slot::Input {
            name,
            done_flag: event.dataset.done_flag.clone(),
            instances: uris.into_iter().map(|uri| slot::Instance { uri, found: 0 }).collect(),
            searches: searches.into_iter().map(stored_search).collect(),
            instances_found: 0,
        }));
        slot.outputs = plan.stored_outputs(made.data.outputs);
        Ok(())
    }

    /// For a slot that is new or is rerun. `plan` is the slot's own.
    pub fn begin_waiting(&mut self, plan: &Plan, mut slot: record::Slot, cause: &str) -> Outcome {
        (slot.due_time, slot.is_checked, slot.is_late) = (slot.nominal_time.max(self.turn.now.millis()), false, false);
        let block =
            plan.coordinator.sla_of(&plan.occasion(&self.job.id, &slot), &super::inputs::data_of(&slot, None))?;
        let block = block.filter(|_| self.state.backfill.is_none());
        slot.has_sla = block.is_some();
        if let Some(block) = block {
            let is_muted = self.state.alerts.map_or_else(|| self.is_muted_at_birth(plan, &slot), |alerts| !alerts);
            let subject = sla::Subject::slot(&self.job, self.slot_id(slot.number), is_muted);
            sla::register(self.turn, subject, &block)?;
        }
        self.shift(&mut slot, SlotStatus::Waiting, cause)
    }

    fn is_muted_at_birth(&self, plan: &Plan, slot: &record::Slot) -> bool {
        let properties = &plan.captured.properties;
        let hours = properties.get("oozie.sla.disable.alerts.older.than").and_then(|hours| hours.parse::<i32>().ok());
        let site_limit = millis_of(self.turn.settings.sla_alerts_max_lateness);
        let max_lateness = hours.map_or(site_limit, |hours| i64::from(hours) * 60 * MINUTE_MILLIS);
        let lists = |listed: &str| {
            listed.eq_ignore_ascii_case("ALL")
                || super::Scope::guess(listed, plan.processing).is_ok_and(|scope| scope.has(slot))
        };
        (max_lateness > 0 && slot.created_time - slot.nominal_time > max_lateness)
            || properties.get("oozie.sla.disable.alerts").is_some_and(lists)
    }

    pub fn start_ready(&mut self) -> Outcome {
        if self.state.is_held
            || self.state.count(|status| status == SlotStatus::Ready) == 0
            || !self.skip_overtaken()?
        {
            return Ok(());
        }
        let busy = self.state.count(|status| matches!(status, SlotStatus::Submitted | SlotStatus::Running));
        let busy = busy + self.count_stranded()?;
        let room = u64::try_from(self.schedule().concurrency).map_or(u64::MAX, |limit| limit.saturating_sub(busy));
        let order = if self.schedule().execution() == Execution::Fifo { Order::Ascending } else { Order::Descending };
        // Answers about files come in any order. Without this, the order among slots that are due together would be luck.
        let unchecked = Stage::Unchecked.slots(self.turn.records, &self.job.id, order)?;
        let now = self.turn.now.millis();
        let rival =
            { unchecked }.find(|slot| slot.as_ref().map_or(true, |slot| slot.nominal_time <= now)).transpose()?;
        for entry in
            self.at_stage(Stage::Ready, order, MAX_SLOTS_PER_TURN.min(room.try_into().unwrap_or(usize::MAX)))?
        {
            if rival.is_some_and(|rival| (rival.number < entry.number) == (order == Order::Ascending)) {
                break;
            } else if let Some(mut slot) = self.slot(entry.number)? {
                self.shift(&mut slot, SlotStatus::Submitted, "")?;
            }
        }
        Ok(())
    }

    /// As in Oozie, a suspended workflow gives up its place. One that is stranded keeps it, since its process may still
    /// be writing, and so does one whose slot has yet to hear that it runs again.
    fn count_stranded(&self) -> Outcome<u64> {
        let mut count = 0;
        if self.turn.fleet.has_risen && self.state.count(|status| status == SlotStatus::Suspended) > 0 {
            for entry in self.at_stage(Stage::Active, Order::Ascending, usize::MAX)? {
                let Some(slot) = self.slot(entry.number)?.filter(|it| it.status() == SlotStatus::Suspended) else {
                    continue;
                };
                let workflow = JOBS.get(self.turn.records, &slot.workflow_id)?.unwrap_or_default();
                let is_stranded = matches!(&workflow.detail, Some(Detail::Workflow(state)) if state.is_stranded);
                count += u64::from(is_stranded || workflow.status() == JobStatus::Running);
            }
        }
        Ok(count)
    }

    /// False if there may be more READY slots to skip.
    fn skip_overtaken(&mut self) -> Outcome<bool> {
        if !matches!(self.schedule().execution(), Execution::LastOnly | Execution::None) {
            return Ok(true);
        }
        let calendar = self.plan(self.state.revision)?.schedule();
        let oldest = self.at_stage(Stage::Ready, Order::Ascending, MAX_SLOTS_PER_TURN)?;
        for entry in &oldest {
            let Some(overtaken) = self.skip_time(&calendar, entry.number, entry.nominal_time) else { return Ok(true) };
            if overtaken > self.turn.now {
                self.turn.wake_at(overtaken, self.task());
                return Ok(true);
            } else if let Some(mut slot) = self.slot(entry.number)? {
                self.shift(&mut slot, SlotStatus::Skipped, "its time has passed")?;
            }
        }
        Ok(oldest.len() < MAX_SLOTS_PER_TURN)
    }
}

fn stored_search(search: Search) -> slot::Search {
    match search {
        Search::Latest { skip, last } => slot::Search { skip, last, ..Default::default() },
        Search::Future { skip, last, limit } => {
            slot::Search { skip, last, future_limit: Some(limit), ..Default::default() }
        }
    }
}
