//! Runs finished slots again.

use howdah_common::code::Code;
use howdah_proto::api::control_request::RerunSlots;
use howdah_proto::model::{JobStatus, SlotStatus};
use howdah_proto::record::Slot;

use super::Scope;
use super::roster::Roster;
use crate::messages::Rejection;
use crate::turn::Outcome;

impl Roster<'_, '_> {
    /// Gives the slots' numbers. If one cannot be rerun, none is.
    pub fn rerun(&mut self, scope: &Scope, options: &RerunSlots, cause: &str) -> Outcome<Vec<u64>> {
        let slots = self.rerunnable(scope)?;
        if slots.is_empty() {
            return Err(Rejection::invalid(Code::E1018, "the scope has no slot that has ended").into());
        }
        self.rerun_these(slots, options, cause)
    }

    pub fn rerunnable(&self, scope: &Scope) -> Outcome<Vec<Slot>> {
        let refuse = |cause: String| Err(Rejection::wrong_state(Code::E1018, cause).into());
        if matches!(self.job.status(), JobStatus::Prep | JobStatus::Ignored) {
            return refuse(format!("{} is {}", self.job.id, self.job.status()));
        } else if self.state.is_killing {
            return refuse(format!("the slots of {} are still being killed", self.job.id));
        }
        let slots = self.select(scope, |slot| slot.status().has_ended() && slot.status() != SlotStatus::Skipped)?;
        match slots.iter().find(|slot| !slot.status().has_ended()) {
            Some(slot) => refuse(format!("slot {} is {}", slot.number, slot.status())),
            None => Ok(slots),
        }
    }

    pub fn rerun_these(&mut self, slots: Vec<Slot>, options: &RerunSlots, cause: &str) -> Outcome<Vec<u64>> {
        let numbers = slots.iter().map(|slot| slot.number).collect();
        for mut slot in slots {
            self.reopen();
            if options.refresh || slot.is_bare {
                let present = self.plan(self.state.revision)?;
                self.fill(&present, &mut slot, self.turn.now.millis())?;
            }
            let workflow = std::mem::take(&mut slot.workflow_id);
            slot.earlier_workflow_ids.extend(Some(workflow).filter(|id| !id.is_empty()));
            (slot.error_code, slot.error_message, slot.file_fault) = Default::default();
            slot.must_clean = !options.keep_outputs && !options.failed_nodes;
            slot.resumes_workflow = options.failed_nodes;
            let plan = self.plan(slot.revision)?;
            self.begin_waiting(&plan, slot, cause)?;
        }
        Ok(numbers)
    }
}
