//! What an operator can do to a coordinator.

use howdah_common::code::Code;
use howdah_common::diagnostic::Diagnostic;
use howdah_proto::api;
use howdah_proto::api::control_request::{Operation, SetSla, set_sla};
use howdah_proto::model::{JobStatus, SlotStatus};
use howdah_proto::record::Slot;

use super::materialise::MAX_SLOTS_PER_TURN;
use super::roster::Roster;
use super::slots::Stage;
use super::{Change, Scope};
use crate::messages::Rejection;
use crate::records::Order;
use crate::requests::Caller;
use crate::turn::Outcome;
use crate::workflow::Cascade;
use crate::{sla, views};

pub fn operate(roster: &mut Roster, operation: &Operation, caller: Caller) -> Outcome<api::ControlReply> {
    let scope = |scope: &Option<api::Scope>| Scope::of(scope.as_ref(), roster.turn.settings.processing_zone);
    let nothing = |()| Vec::new();
    let numbers = match operation {
        Operation::Suspend(_) => roster.suspend(&caller.did("suspended")).map(nothing),
        Operation::Resume(_) => roster.resume(&caller.did("resumed")).map(nothing),
        Operation::Kill(kill) => match scope(&kill.scope)? {
            Some(scope) => roster.kill_slots(&scope, &caller.did("killed")),
            None => roster.kill(&caller.did("killed")).map(nothing),
        },
        Operation::RerunSlots(rerun) => {
            let unscoped =
                || Diagnostic::error(Code::E0305, "the rerun names no slots").with_remedy("give numbers or dates");
            let scope = scope(&rerun.scope)?.ok_or_else(unscoped)?;
            roster.rerun(&scope, rerun, &caller.did("rerun"))
        }
        Operation::Change(change) => {
            let change = Change::parse(&change.value, roster.turn.settings.processing_zone)?;
            roster.change(&change, &caller.did("changed")).map(nothing)
        }
        Operation::Ignore(ignore) => match scope(&ignore.scope)? {
            Some(scope) => roster.ignore(&scope, &caller.did("ignored")),
            None => roster
                .change(&Change { status: Some(JobStatus::Ignored), ..Change::default() }, &caller.did("ignored"))
                .map(nothing),
        },
        Operation::SetSla(request) => roster.set_sla(request, caller).map(nothing),
        Operation::Update(update) => {
            return Ok(api::ControlReply { diff: roster.update(update, caller)?, ..Default::default() });
        }
        Operation::Backfill(request) => {
            return Ok(api::ControlReply { job_id: roster.start_backfill(request, caller)?, ..Default::default() });
        }
        Operation::Start(_) => {
            let needless = Diagnostic::error(Code::E0303, "a coordinator cannot be started");
            Err(needless.with_remedy("it runs by its calendar once it is submitted").into())
        }
        Operation::Rerun(_) => Err(Diagnostic::error(Code::E0303, "a coordinator is rerun by its slots")
            .with_remedy("use coord-rerun")
            .into()),
    }?;
    let mut slots = Vec::new();
    for number in numbers {
        slots.extend(roster.slot(number)?.map(|slot| views::slot_without_reason(&roster.job.id, &slot)));
    }
    Ok(api::ControlReply { slots, ..Default::default() })
}

impl Roster<'_, '_> {
    pub fn select(&self, scope: &Scope, suitable: impl Fn(&Slot) -> bool) -> Outcome<Vec<Slot>> {
        Ok(scope.select(self.turn.records, (&self.job.id, &self.state), suitable)?)
    }

    /// Gives the job the status that it now calls for, with an operator's doing as the cause.
    pub fn note_request(&mut self, cause: &str) {
        match self.due_status().0 {
            status if status == self.job.status() => self.log(cause.to_owned()),
            status => self.set_status(status, cause),
        }
    }

    pub fn suspend(&mut self, cause: &str) -> Outcome {
        if self.job.status().has_ended() || self.state.is_held {
            return Ok(());
        }
        self.state.is_held = true;
        self.note_request(cause);
        self.job.suspension = cause.to_owned();
        self.steer_workflows(SlotStatus::Running, SlotStatus::Suspended, |job, cause| Cascade::Suspend { job, cause })
    }

    pub fn resume(&mut self, cause: &str) -> Outcome {
        if !self.job.status().is_suspended() {
            return Ok(());
        }
        self.state.is_held = false;
        self.steer_workflows(SlotStatus::Suspended, SlotStatus::Running, |job, cause| Cascade::Resume { job, cause })?;
        self.note_request(cause);
        Ok(())
    }

    /// The slots change in this same turn. If they followed later, a resumed job would see free places that are not.
    fn steer_workflows(&mut self, from: SlotStatus, to: SlotStatus, cascade: fn(String, String) -> Cascade) -> Outcome {
        let cause = format!("its coordinator was {}", if to == SlotStatus::Running { "resumed" } else { "suspended" });
        for entry in self.at_stage(Stage::Active, Order::Ascending, usize::MAX)? {
            if let Some(mut slot) = self.slot(entry.number)?.filter(|slot| slot.status() == from) {
                self.turn.cascades.push(cascade(slot.workflow_id.clone(), cause.clone()));
                self.shift(&mut slot, to, &cause)?;
            }
        }
        self.wake_all(&[Stage::Unchecked, Stage::Waiting, Stage::Active])
    }

    pub fn kill(&mut self, cause: &str) -> Outcome {
        if self.job.status().has_ended() && self.state.count(|status| !status.has_ended()) == 0 {
            return Ok(());
        }
        self.state.set_verdict(JobStatus::Killed);
        (self.state.is_killing, self.state.makes_no_more) = (true, true);
        self.note_request(cause);
        self.kill_some()
    }

    /// Running slots first.
    pub fn kill_some(&mut self) -> Outcome {
        let mut open = Vec::new();
        for stage in Stage::ALL {
            open.extend(self.at_stage(stage, Order::Ascending, MAX_SLOTS_PER_TURN - open.len())?);
        }
        self.state.is_killing = open.len() == MAX_SLOTS_PER_TURN;
        for entry in open {
            if let Some(slot) = self.slot(entry.number)? {
                self.kill_slot(slot, "its coordinator was killed")?;
            }
        }
        Ok(())
    }

    fn kill_slot(&mut self, mut slot: Slot, cause: &str) -> Outcome {
        self.turn.cascades.push(Cascade::Kill { job: slot.workflow_id.clone(), cause: cause.to_owned() });
        self.shift(&mut slot, SlotStatus::Killed, cause)
    }

    /// As in Oozie, a slot that is named outright is marked KILLED even if it has ended.
    fn kill_slots(&mut self, scope: &Scope, cause: &str) -> Outcome<Vec<u64>> {
        let slots = self.select(scope, |slot| !slot.status().has_ended())?;
        slots
            .into_iter()
            .map(|slot| (slot.number, slot))
            .map(|(number, slot)| self.kill_slot(slot, cause).map(|()| number))
            .collect()
    }

    fn ignore(&mut self, scope: &Scope, cause: &str) -> Outcome<Vec<u64>> {
        if !scope.is_by_number() {
            return Err(Rejection::invalid(Code::E1024, "slots are ignored by number, not by date").into());
        }
        let slots = self.select(scope, |_| true)?;
        match slots.iter().find(|slot| !slot.status().is_failure()) {
            Some(slot) => {
                Err(Rejection::wrong_state(Code::E1024, format!("slot {} is {}", slot.number, slot.status())).into())
            }
            None if slots.is_empty() => Err(Rejection::invalid(Code::E1024, "there are no such slots").into()),
            None => slots
                .into_iter()
                .map(|mut slot| self.shift(&mut slot, SlotStatus::Ignored, cause).map(|()| slot.number))
                .collect(),
        }
    }

    /// Without a scope it is about the slots that have not ended.
    pub fn set_sla(&mut self, request: &SetSla, caller: Caller) -> Outcome {
        let adjustment = sla::Adjustment::of(request, self.turn.settings)?;
        let scope = Scope::of(request.scope.as_ref(), self.turn.settings.processing_zone)?;
        let numbers: Vec<u64> = match &scope {
            Some(scope) => self.select(scope, |_| true)?.iter().map(|slot| slot.number).collect(),
            None => {
                let open = Stage::ALL.map(|stage| self.at_stage(stage, Order::Ascending, usize::MAX));
                open.into_iter().collect::<Outcome<Vec<_>>>()?.iter().flatten().map(|slot| slot.number).collect()
            }
        };
        if let (None, Some(set_sla::Change::Alerts(alerts))) = (scope, &request.change) {
            self.state.alerts = Some(*alerts);
        }
        self.log(caller.did("SLAs changed"));
        numbers
            .into_iter()
            .try_for_each(|number| adjustment.apply(self.turn, &self.job.id, &format!("{}@{number}", self.job.id)))
    }
}
