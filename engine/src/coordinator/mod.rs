//! The coordinator's state machine.
//!
//! [`advance`] makes slots and gives the ready ones their places. [`advance_slot`] moves one slot from waiting for its
//! time and its inputs to mirroring its workflow. The job's own status follows from its slots, whenever it is stored.

mod alerting;
mod backfill;
mod change;
mod control;
mod doubts;
mod inputs;
mod materialise;
mod rerun;
mod roster;
mod scope;
mod slot;
pub(crate) mod slots;
mod submission;
#[cfg(test)]
pub(crate) mod tests;
mod trim;

use howdah_common::diagnostic::Diagnostics;
use howdah_proto::model::SlotStatus;

pub(crate) use self::backfill::MAX_BACKFILL_SLOTS;
pub(crate) use self::change::Change;
pub(crate) use self::control::operate;
pub(crate) use self::doubts::{decide, undecided};
pub(crate) use self::roster::{Plan, Roster};
pub(crate) use self::scope::{Scope, first_from};
pub(crate) use self::slot::deleted_by_rerun;
use self::slots::Stage;
pub(crate) use self::submission::{Prepared, create, prepare, submit};
pub(crate) use self::trim::trim;
use crate::agenda::Task;
use crate::turn::{Outcome, Turn};

pub(crate) fn advance(turn: &mut Turn, job: &str) -> Outcome {
    let step = |roster: &mut Roster| {
        if roster.state.is_killing {
            return roster.kill_some();
        } else if !roster.job.tenure().is_ours() || roster.waits_for_leaders()? {
            return Ok(());
        }
        roster.watch_ending()?;
        roster.materialise()?;
        roster.start_ready()
    };
    Roster::edit(turn, job, step).map(drop)
}

pub(crate) fn advance_slot(turn: &mut Turn, job: &str, number: u64) -> Outcome {
    let step = |roster: &mut Roster| roster.slot(number)?.map_or(Ok(()), |slot| roster.move_on(slot));
    Roster::edit(turn, job, step).map(drop)
}

/// It reads no properties and no definition, so that a new leader is soon through with many thousands.
pub(crate) fn recover(turn: &mut Turn, job: &str) -> Outcome {
    let wake = |roster: &mut Roster| {
        roster.wake_bundle();
        roster.wake_slots(&[Stage::Unchecked, Stage::Active])?;
        if roster.state.is_killing || roster.state.count(|status| status == SlotStatus::Ready) > 0 {
            roster.turn.wake(roster.task());
        } else if let Some(due) = roster.making_time() {
            roster.turn.wake_at(due, roster.task());
        }
        Ok(())
    };
    Roster::edit(turn, job, wake).map(drop)
}

pub(crate) fn recover_rest(turn: &mut Turn, job: &str) -> Outcome {
    Stage::Waiting.wake(turn, job)?;
    turn.wake(Task::Coordinator { job: job.to_owned() });
    Ok(())
}

/// No more slots are made. Those that exist go on.
pub(crate) fn fail(turn: &mut Turn, job: &str, fault: &Diagnostics) -> Outcome {
    let fail = |roster: &mut Roster| {
        roster.give_up(fault);
        roster.alert_of_failure(fault)
    };
    Roster::edit(turn, job, fail).map(drop)
}

pub(crate) fn fail_slot(turn: &mut Turn, job: &str, number: u64, fault: &Diagnostics) -> Outcome {
    let fail = |roster: &mut Roster| match roster.slot(number)?.filter(|slot| !slot.status().has_ended()) {
        Some(mut slot) => {
            (slot.error_code, slot.error_message) = (fault.code().to_string(), fault.to_string());
            roster.shift(&mut slot, SlotStatus::Failed, &fault.to_string())?;
            roster.alert_of_ending(&slot)
        }
        None => Ok(()),
    };
    Roster::edit(turn, job, fail).map(drop)
}
