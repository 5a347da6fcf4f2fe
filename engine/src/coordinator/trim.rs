//! Drops the old slots of a coordinator that is still running.
//!
//! Only the oldest go, so those that remain keep their numbers and lie together.

use super::materialise::MAX_SLOTS_PER_TURN;
use super::roster::Roster;
use super::slots;
use crate::agenda::Task;
use crate::records::{EVENTS, Order, SLOTS};
use crate::turn::{Outcome, Turn};
use crate::{retention, sla};

pub fn trim(turn: &mut Turn, job: &str, days: u32) -> Outcome {
    let cutoff = retention::cutoff(turn.now, days);
    let trim = |roster: &mut Roster| {
        let oldest = SLOTS.first(roster.turn.records, job, MAX_SLOTS_PER_TURN)?;
        let mut dropped = 0;
        for run in oldest.iter().take_while(|run| run.status().has_ended() && run.modified_time < cutoff) {
            SLOTS.delete(roster.turn.records, (job, run.number));
            sla::forget(roster.turn, job, &roster.slot_id(run.number));
            retention::disown(roster.turn, (job, run.number), usize::MAX)?;
            roster.state.slots_purged = slots::last_number(run);
            dropped += 1;
        }
        let events = EVENTS.scan(roster.turn.records, job, Order::Ascending)?.take(5 * MAX_SLOTS_PER_TURN);
        let events: Vec<_> =
            events.take_while(|event| event.as_ref().map_or(true, |event| event.time < cutoff)).collect();
        if dropped == MAX_SLOTS_PER_TURN || events.len() == 5 * MAX_SLOTS_PER_TURN {
            roster.turn.wake_after_commit(Task::Trim { job: job.to_owned(), days });
        }
        for event in events {
            EVENTS.delete(roster.turn.records, (job, event?.sequence));
        }
        Ok(())
    };
    Roster::edit(turn, job, trim).map(drop)
}
