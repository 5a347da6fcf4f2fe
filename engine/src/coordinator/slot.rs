//! One slot's way from waiting to the end of its workflow.

use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::Diagnostic;
use howdah_common::location;
use howdah_common::names;
use howdah_common::time::Timestamp;
use howdah_proto::model::{JobStatus, SlotStatus};
use howdah_proto::record::{Slot, slot::Output};

use super::inputs::{Check, data_of};
use super::roster::Roster;
use crate::facts::{About, FaultKind, FileFault};
use crate::messages::Effect;
use crate::records::JOBS;
use crate::turn::{Outcome, refusal};
use crate::workflow;

/// An output that is not a full path only formats a date, and is left alone.
pub fn deleted_by_rerun(outputs: &[Output]) -> impl Iterator<Item = &String> {
    let uris = outputs.iter().filter(|output| !output.survives_rerun).flat_map(|output| &output.uris);
    uris.filter(|uri| location::is_absolute(uri))
}

impl Roster<'_, '_> {
    pub fn move_on(&mut self, mut slot: Slot) -> Outcome {
        self.watch_lateness(&mut slot)?;
        match slot.status() {
            SlotStatus::Waiting | SlotStatus::Submitted if self.state.is_held || self.state.is_killing => Ok(()),
            SlotStatus::Waiting => self.wait(slot),
            SlotStatus::Submitted if slot.must_clean => self.clean(slot),
            SlotStatus::Submitted => self.start_workflow(slot),
            SlotStatus::Unspecified | SlotStatus::Ready | SlotStatus::Timedout | SlotStatus::Skipped => Ok(()),
            _ => self.mirror(slot),
        }
    }

    fn wait(&mut self, mut slot: Slot) -> Outcome {
        let (now, task, before) = (self.turn.now, self.slot_task(slot.number), slot.clone());
        let plan = self.plan(slot.revision)?;
        match self.skip_time(&plan.schedule(), slot.number, slot.nominal_time) {
            Some(overtaken) if overtaken <= now => {
                return self.shift(&mut slot, SlotStatus::Skipped, "its time has passed");
            }
            Some(overtaken) => self.turn.wake_at(overtaken, task.clone()),
            None => {}
        }
        if slot.nominal_time > now.millis() {
            self.turn.wake_at(Timestamp::from_millis(slot.nominal_time), task);
            return Ok(());
        } else if slot.must_clean && self.state.backfill.is_none() {
            // A backfill makes its slots far ahead, so it leaves the old outputs until each is about to run.
            return self.clean(slot);
        }
        let finding = Check::run(self.turn, &self.job.user, &plan, &mut slot)?;
        // A slot from before the job's submission was never due in the present, and neither is a rerun.
        let is_rerun = slot.due_time > slot.nominal_time.max(slot.created_time);
        if !slot.is_checked && !is_rerun && slot.nominal_time >= self.job.created_time {
            self.turn.out.effects.push(Effect::FellDue(Timestamp::from_millis(slot.nominal_time)));
        }
        let deadline = Timestamp::from_millis(slot.deadline());
        if finding.is_met {
            return self.shift(&mut slot, SlotStatus::Ready, "");
        } else if finding.is_unfinished {
            self.turn.wake_after_commit(task);
        } else if deadline <= now {
            slot.error_message =
                format!("its timeout of {} min has passed, and it still {}", slot.timeout_minutes, slot.want());
            let cause = slot.error_message.clone();
            self.shift(&mut slot, SlotStatus::Timedout, &cause)?;
            return self.alert_of_ending(&slot);
        } else {
            self.turn.wake_at(finding.look_again.map_or(deadline, |at| at.min(deadline)), task);
            self.turn.out.awaited = finding.awaited;
        }
        if !std::mem::replace(&mut slot.is_checked, true) {
            self.turn.wake(self.task());
        }
        if slot == before { Ok(()) } else { self.put(&mut slot) }
    }

    /// Deletes a rerun slot's outputs.
    fn clean(&mut self, mut slot: Slot) -> Outcome {
        let removals =
            deleted_by_rerun(&slot.outputs).map(|uri| self.turn.facts.files(&self.job.user, uri, About::Removal));
        let answers: Vec<_> = removals.collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?;
        match answers.into_iter().find_map(Result::err) {
            Some(FileFault { kind: FaultKind::Unreachable, message }) => self.try_later(slot, message),
            Some(fault) => Err(Diagnostic::error(Code::E0907, format!("cannot delete {fault}")).into()),
            None => {
                (slot.must_clean, slot.file_fault) = Default::default();
                self.turn.wake(self.slot_task(slot.number));
                self.put(&mut slot)
            }
        }
    }

    fn try_later(&mut self, mut slot: Slot, fault: String) -> Outcome {
        let pause = self.turn.settings.coordinators.input_check_interval;
        self.turn.wake_at(self.turn.now + pause, self.slot_task(slot.number));
        self.turn.wake(self.task());
        (slot.file_fault, slot.is_checked) = (fault, true);
        self.put(&mut slot)
    }

    fn start_workflow(&mut self, mut slot: Slot) -> Outcome {
        let (plan, id) = (self.plan(slot.revision)?, self.slot_id(slot.number));
        let data = data_of(&slot, plan.coordinator.logic.as_ref());
        let mut properties: Configuration =
            plan.coordinator.workflow_properties(&plan.occasion(&self.job.id, &slot), &data)?;
        let resumable = slot.earlier_workflow_ids.last().filter(|_| slot.resumes_workflow);
        let started = match resumable {
            // A backfill's workflow would report to the backfill.
            Some(earlier) if JOBS.get(self.turn.records, earlier)?.is_some_and(|it| it.parent_id == id) => {
                properties.set(names::RERUN_FAIL_NODES, "true");
                workflow::rerun_child(self.turn, earlier, &properties, &id)
            }
            _ => workflow::start_for_slot(self.turn, properties, &self.job.id, slot.number),
        };
        match refusal(started)? {
            Ok(workflow) => {
                slot.earlier_workflow_ids.retain(|earlier| *earlier != workflow);
                (slot.workflow_id, slot.file_fault) = (workflow.clone(), String::new());
                self.shift(&mut slot, SlotStatus::Running, &format!("it started {workflow}"))
            }
            Err(rejection) if rejection.is_passing() => {
                self.try_later(slot, rejection.problems.first().message.clone())
            }
            Err(rejection) => {
                let recode = |problem: Diagnostic| match problem.code {
                    Code::E0307 => problem.with_code(Code::E1005).with_remedy(Code::E1005.remedy()),
                    _ => problem,
                };
                Err(rejection.problems.map(recode).into())
            }
        }
    }

    /// An ended slot follows its workflow again only if someone has rerun that directly.
    fn mirror(&mut self, mut slot: Slot) -> Outcome {
        let workflow = JOBS.get(self.turn.records, &slot.workflow_id)?;
        let status = match workflow.map_or(JobStatus::Failed, |workflow| workflow.status()) {
            JobStatus::Succeeded => SlotStatus::Succeeded,
            JobStatus::Killed => SlotStatus::Killed,
            JobStatus::Failed => SlotStatus::Failed,
            JobStatus::Suspended => SlotStatus::Suspended,
            _ => SlotStatus::Running,
        };
        if status == SlotStatus::Suspended {
            // One that is no longer stranded gives up its place, with no change of status.
            self.turn.wake(self.task());
        }
        if status == slot.status() || (status.has_ended() && slot.status().has_ended()) {
            return Ok(());
        } else if slot.status().has_ended() {
            self.reopen();
        } else if status.has_ended() {
            self.turn.out.written.extend(slot.outputs.iter().flat_map(|output| output.uris.clone()));
        }
        let cause = format!("so is {}", slot.workflow_id);
        self.shift(&mut slot, status, &cause)?;
        self.alert_of_ending(&slot)
    }

    /// For when an ended job gets a slot to run again.
    pub fn reopen(&mut self) {
        if self.state.verdict() != JobStatus::Ignored && !self.state.is_killing {
            self.state.set_verdict(JobStatus::Unspecified);
        }
    }
}
