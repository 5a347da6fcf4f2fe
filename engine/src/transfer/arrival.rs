//! Stores a job that Oozie has run so far, and goes on with it from where Oozie stopped.

use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::excerpt;
use howdah_common::id::{JobId, JobKind};
use howdah_common::names;
use howdah_common::time::Timestamp;
use howdah_proto::api::{OozieJob, OozieSlot};
use howdah_proto::model::{JobStatus, SlotStatus, Tenure};
use howdah_proto::record;

use super::comparison::misplaced;
use super::{out_of_turn, tenure_of};
use crate::bundle::{self, Band};
use crate::coordinator::{self, Plan, Roster};
use crate::jobs;
use crate::messages::Rejection;
use crate::open::edit_any;
use crate::records::JOBS;
use crate::turn::{Outcome, Turn};

const MAX_SLOTS: usize = 20_000;

/// The job's properties, once it is known to be fit for the records.
pub(super) fn checked_properties(job: &OozieJob) -> Outcome<Configuration> {
    let is_in_order = job.slots.is_sorted_by(|one, next| one.number < next.number);
    let is_slot =
        |slot: &OozieSlot| (1..=u32::MAX.into()).contains(&slot.number) && slot.status() != SlotStatus::Unspecified;
    let fault = if !JobId::from(job.id.as_str()).is_well_formed() || job.id.ends_with('W') {
        "is not the id of a coordinator or bundle".to_owned()
    } else if job.user.is_empty() {
        "has no owner".to_owned()
    } else if job.slots.len() > MAX_SLOTS {
        format!("comes with {} slots, and the limit is {MAX_SLOTS}", job.slots.len())
    } else if !is_in_order || !job.slots.iter().all(is_slot) {
        "has slots without a number or a status, or out of order".to_owned()
    } else {
        let mut properties = jobs::configuration(&job.properties);
        properties.set(names::USER, &job.user);
        return Ok(properties);
    };
    Err(Rejection::invalid(Code::E0303, format!("\"{}\" {fault}", excerpt(&job.id))).advising("").into())
}

fn describe(job: &mut record::Job, given: &OozieJob) {
    (job.name, job.acl, job.parent_id) = (given.name.clone(), given.acl.clone(), given.bundle_id.clone());
    job.set_tenure(Tenure::Arriving);
}

pub(super) fn reserve(turn: &mut Turn, given: &OozieJob, cause: &str) -> Outcome {
    let (properties, id) = (checked_properties(given)?, &given.id);
    let is_known = JOBS.get_encoded(turn.records, id)?.is_some();
    if is_known && tenure_of(turn, id)? != Tenure::HandedBack {
        return Ok(());
    }
    let blank = |turn: &mut Turn, kind| {
        jobs::blank(turn, kind).map(|job| record::Job { id: id.clone(), created_time: given.created_time, ..job })
    };
    if jobs::kind_of(id) == JobKind::Bundle {
        let source = bundle::prepare(turn, properties, Some(&given.definition))?;
        let receive = |band: &mut Band| {
            describe(&mut band.job, given);
            let (pause_time, is_held) = (given.pause_time, given.status().is_suspended());
            band.state =
                record::Bundle { pause_time, is_held, kick_off_time: band.state.kick_off_time, ..Default::default() };
            band.job.start_time = None;
            band.log(cause.to_owned());
            Ok(())
        };
        if Band::edit(turn, id, receive)?.is_none() {
            let job = blank(turn, JobKind::Bundle)?;
            let mut band = bundle::create(turn, job, source)?;
            receive(&mut band)?;
            band.close()?;
        }
        return Ok(());
    }
    let prepared = coordinator::prepare(turn, properties, Some(&given.definition))?;
    let receive = |roster: &mut Roster| {
        describe(&mut roster.job, given);
        let schedule = roster.schedule();
        (schedule.concurrency, schedule.pause_time) = (given.concurrency, given.pause_time);
        (schedule.end_time, schedule.timeout_minutes) = (given.end_time, given.timeout_minutes);
        (roster.state.verdict, roster.state.makes_no_more) = Default::default();
        roster.state.is_held = given.status().is_suspended();
        roster.note_request(cause);
        // Better now than when Oozie has been stopped.
        let plan = roster.plan(roster.state.revision)?;
        position(&plan, given).map(drop)
    };
    if is_known {
        return Roster::edit(turn, id, |roster| roster.adopt(prepared, cause).and_then(|()| receive(roster))).map(drop);
    }
    let job = blank(turn, JobKind::Coordinator)?;
    let mut roster = coordinator::create(turn, job, prepared)?;
    receive(&mut roster)?;
    roster.close().map(drop)
}

/// How many slots Oozie has made, and the time of the next.
fn position(plan: &Plan, given: &OozieJob) -> Outcome<(u64, Option<Timestamp>)> {
    let calendar = plan.schedule();
    let unmade = given.next_time.map(Timestamp::from_millis);
    let Some(last) = given.slots.last() else {
        let made = unmade.and_then(|unmade| calendar.last_before(unmade));
        return Ok(made.map_or((0, calendar.first()), |(number, time)| (number, calendar.after(number, time))));
    };
    if let Some(difference) = misplaced(&calendar, None, last, plan.processing) {
        let refusal = Rejection::invalid(Code::E1003, format!("{}@{} {difference}", given.id, last.number));
        return Err(refusal.advising("going on would miss or repeat a slot; submit the job to Howdah anew").into());
    }
    // Oozie may have purged the newest.
    let (mut made, mut next) = (last.number, calendar.after(last.number, Timestamp::from_millis(last.nominal_time)));
    let purged_until = unmade.map(|unmade| unmade.min(Timestamp::from_millis(given.end_time)));
    while let Some(time) = next.filter(|time| Some(*time) < purged_until && made < last.number + MAX_SLOTS as u64) {
        (made, next) = (made + 1, calendar.after(made + 1, time));
    }
    Ok((made, next))
}

pub(super) fn take_over(turn: &mut Turn, given: &OozieJob, cause: &str) -> Outcome {
    checked_properties(given)?;
    match tenure_of(turn, &given.id)? {
        Tenure::Arriving if jobs::kind_of(&given.id) == JobKind::Bundle => {
            Band::edit(turn, &given.id, |band| take_bundle(band, given, cause)).map(drop)
        }
        Tenure::Arriving => Roster::edit(turn, &given.id, |roster| take_coordinator(roster, given, cause)).map(drop),
        Tenure::Imported => Ok(()),
        _ => Err(out_of_turn(format!("{} has not been reserved", given.id)).into()),
    }
}

fn take_bundle(band: &mut Band, given: &OozieJob, cause: &str) -> Outcome {
    for member in &given.members {
        tenure_of(band.turn, member)?;
        edit_any(band.turn, member, |turn, job| {
            jobs::adopt(turn, (&given.id, 0), job);
            Ok(())
        })?;
    }
    band.state.members.clone_from(&given.members);
    band.job.start_time = (!given.members.is_empty()).then_some(given.created_time);
    band.job.set_tenure(Tenure::Imported);
    band.log(cause.to_owned());
    band.turn.wake(band.task());
    Ok(())
}

fn take_coordinator(roster: &mut Roster, given: &OozieJob, cause: &str) -> Outcome {
    let plan = roster.plan(roster.state.revision)?;
    let (made, next) = position(&plan, given)?;
    if roster.state.slots_made == 0 {
        roster.state.slots_purged = given.slots.first().map_or(made, |first| first.number - 1);
    }
    (roster.state.slots_made, roster.state.next_time) = (made, next.map(Timestamp::millis));
    roster.schedule().end_time = given.end_time;
    roster.job.start_time = (made > 0).then_some(given.created_time);
    roster.job.set_tenure(Tenure::Imported);
    for slot in &given.slots {
        take_slot(roster, &plan, slot, cause)?;
    }
    if matches!(given.status(), JobStatus::Killed | JobStatus::Failed | JobStatus::Ignored) {
        roster.state.set_verdict(given.status());
        roster.state.makes_no_more = given.status() == JobStatus::Killed;
    }
    roster.note_request(cause);
    if roster.state.is_held {
        roster.job.suspension = "suspended in Oozie".to_owned();
    }
    roster.turn.wake(roster.task());
    Ok(())
}

fn take_slot(roster: &mut Roster, plan: &Plan, given: &OozieSlot, cause: &str) -> Outcome {
    let OozieSlot { number, status, nominal_time, created_time, modified_time, .. } = *given;
    let mut slot = record::Slot { number, nominal_time, created_time, ..Default::default() };
    match given.status() {
        SlotStatus::Waiting | SlotStatus::Ready => {
            roster.fill(plan, &mut slot, created_time)?;
            roster.begin_waiting(plan, slot, cause)
        }
        status if !status.has_ended() => Err(out_of_turn(format!("slot {number} is still {status} in Oozie")).into()),
        // A rollback leaves Oozie with these in the place of the slots that Howdah had run.
        SlotStatus::Killed | SlotStatus::Ignored if given.workflow_id.is_empty() && roster.slot(number)?.is_some() => {
            Ok(())
        }
        _ => {
            let OozieSlot { workflow_id, error_code, error_message, .. } = given.clone();
            let (revision, is_bare) = (roster.state.revision, true);
            roster.store(&record::Slot {
                status,
                modified_time,
                workflow_id,
                error_code,
                error_message,
                revision,
                is_bare,
                ..slot
            })
        }
    }
}
