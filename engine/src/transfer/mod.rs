//! Moves a coordinator or bundle from Oozie to Howdah, and back.
//!
//! `howdah import` takes the steps, and keeps no state of its own: a job's tenure says how far it has come. Whenever the
//! tenure lets Howdah start slots, Oozie has been told to start none.

mod arrival;
mod comparison;
#[cfg(test)]
mod tests;

use howdah_common::code::Code;
use howdah_common::id::JobKind;
use howdah_proto::api::{AdministerReply, Transfer, transfer::Step};
use howdah_proto::model::{JobStatus, Tenure};

use crate::bundle::Band;
use crate::coordinator::Roster;
use crate::coordinator::slots::Stage;
use crate::messages::Rejection;
use crate::open::edit_any;
use crate::records::{JOBS, Order};
use crate::requests::{Caller, need_version, unknown_operation};
use crate::turn::{Outcome, Turn};
use crate::version::MIGRATION_VERSION;
use crate::{jobs, sla};

pub fn take_step(turn: &mut Turn, transfer: &Transfer, caller: Caller) -> Outcome<AdministerReply> {
    need_version(turn, MIGRATION_VERSION)?;
    let mut reply = AdministerReply::default();
    match transfer.step.as_ref().ok_or_else(unknown_operation)? {
        Step::Compare(job) => reply.differences = comparison::differences(turn, job)?,
        Step::Reserve(job) => arrival::reserve(turn, job, &caller.did("reserved for an import from Oozie"))?,
        Step::TakeOver(job) => arrival::take_over(turn, job, &caller.did("taken over from Oozie"))?,
        Step::Stop(id) => stop(turn, id, &caller.did("stopped for its return to Oozie"))?,
        Step::HandBack(id) => hand_back(turn, id, &caller.did("handed back to Oozie"))?,
    }
    Ok(reply)
}

/// An order for a job that Oozie runs, or is about to, could have both run a slot.
pub fn check_is_ours(turn: &Turn, id: &str) -> Outcome {
    match JOBS.get(turn.records, id)?.and_then(|job| job.tenure().reason()) {
        Some(reason) => Err(out_of_turn(format!("{id} {reason}")).into()),
        None => Ok(()),
    }
}

fn out_of_turn(message: String) -> Rejection {
    Rejection::wrong_state(Code::E0307, message).advising("`howdah import` moves it, with --cutover or --rollback")
}

/// Of a job that came from Oozie.
fn tenure_of(turn: &Turn, id: &str) -> Outcome<Tenure> {
    match JOBS.get(turn.records, id)?.ok_or_else(|| Rejection::no_such_job(Code::E0604, id))?.tenure() {
        Tenure::Unspecified => {
            let native = Rejection::wrong_state(Code::E0307, format!("{id} was submitted to Howdah, and not imported"));
            Err(native.advising("only a job that came from Oozie can be moved").into())
        }
        tenure => Ok(tenure),
    }
}

fn stop(turn: &mut Turn, id: &str, cause: &str) -> Outcome {
    if tenure_of(turn, id)? != Tenure::Imported {
        return Ok(());
    }
    edit_any(turn, id, |turn, job| {
        job.set_tenure(Tenure::Leaving);
        jobs::log(turn, job, cause.to_owned(), None);
        Ok(())
    })
}

fn hand_back(turn: &mut Turn, id: &str, cause: &str) -> Outcome {
    match tenure_of(turn, id)? {
        Tenure::HandedBack => return Ok(()),
        Tenure::Imported => return Err(out_of_turn(format!("{id} has not been stopped")).into()),
        _ => {}
    }
    // As IGNORED, a coordinator no longer counts in its bundle's status.
    let end_bundle = |band: &mut Band| {
        band.job.set_tenure(Tenure::HandedBack);
        band.state.set_verdict(JobStatus::Ignored);
        band.state.fault = cause.to_owned();
        Ok(())
    };
    let end_coordinator = |roster: &mut Roster| {
        if let [slot, ..] = roster.at_stage(Stage::Active, Order::Ascending, 1)?[..] {
            return Err(out_of_turn(format!("slot {} of {id} is still running", slot.number)).into());
        }
        for stage in Stage::ALL {
            for slot in roster.at_stage(stage, Order::Ascending, usize::MAX)? {
                roster.remove(slot.number)?;
                sla::forget(roster.turn, id, &roster.slot_id(slot.number));
                roster.turn.wake(roster.slot_task(slot.number));
            }
        }
        roster.job.set_tenure(Tenure::HandedBack);
        roster.state.set_verdict(JobStatus::Ignored);
        roster.note_request(cause);
        Ok(())
    };
    match jobs::kind_of(id) {
        JobKind::Bundle => Band::edit(turn, id, end_bundle).map(drop),
        _ => Roster::edit(turn, id, end_coordinator).map(drop),
    }
}
