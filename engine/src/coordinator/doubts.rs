//! The slots that may have run between a backup and its restore, and the skipping of those.

use howdah_common::calendar::Schedule;
use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_proto::model::{JobStatus, SlotStatus};
use howdah_proto::record::{self, SlotRange};

use super::roster::{Plan, Roster};
use super::slots::{self, Stage};
use crate::cache::Cache;
use crate::records::{DOUBTS, Order, Snapshot, StorageFault};
use crate::turn::{Outcome, Stop, Turn};

fn has_no_workflow(slot: &record::Slot) -> bool {
    matches!(slot.status(), SlotStatus::Waiting | SlotStatus::Ready | SlotStatus::Submitted)
}

/// Lowest first. Until an operator has decided on some, they are all that were due at the restore and had no workflow.
/// A suspended or paused job is no exception, since it may have been resumed after the backup.
pub fn undecided(
    records: &dyn Snapshot,
    settings: &Settings,
    cache: &mut Cache,
    (job, state): (&str, &record::Coordinator),
    doubt: record::Doubt,
    restore: &record::Restore,
) -> Result<Vec<SlotRange>, StorageFault> {
    if state.is_killing {
        return Ok(Vec::new());
    } else if !doubt.slots.is_empty() {
        return Ok(doubt.slots);
    }
    let mut due = Vec::new();
    for stage in Stage::ALL {
        for entry in stage.slots(records, job, Order::Ascending)? {
            let record::SlotRef { number, nominal_time: time } = entry?;
            if time <= restore.time && slots::get(records, job, number)?.as_ref().is_some_and(has_no_workflow) {
                due.push(SlotRange { first: number, last: number, first_time: time, last_time: time });
            }
        }
    }
    let makes_more = state.verdict() == JobStatus::Unspecified && !state.has_made_all();
    if let Some(first_time) = state.next_time.filter(|next| makes_more && *next <= restore.time) {
        let end = state.schedule.as_ref().map_or(0, |schedule| schedule.end_time).min(restore.time + 1);
        let last = match Plan::of(records, settings, cache, job) {
            Ok(plan) => plan.schedule().last_before(Timestamp::from_millis(end)),
            Err(Stop::Storage(fault)) => return Err(fault),
            // The job fails with this when it next makes a slot.
            Err(_) => None,
        };
        let first = state.slots_made + 1;
        let last = last.filter(|(last, _)| *last >= first);
        due.extend(last.map(|(last, time)| SlotRange { first, last, first_time, last_time: time.millis() }));
    }
    due.sort_unstable_by_key(|range| range.first);
    due.dedup_by(|next, range| {
        let follows = next.first == range.last + 1;
        if follows {
            (range.last, range.last_time) = (next.last, next.last_time);
        }
        follows
    });
    Ok(due)
}

/// Settles the undecided slots from `low` through `high`. Gives how many stored slots that changed.
pub fn decide(turn: &mut Turn, job: &str, (low, high): (u64, u64), runs: bool, cause: &str) -> Outcome<usize> {
    let (Some(doubt), Some(restore)) = (DOUBTS.get(turn.records, job)?, turn.restore) else { return Ok(0) };
    let decide = |roster: &mut Roster| {
        let Turn { records, settings, cache, .. } = &mut *roster.turn;
        let ranges = undecided(*records, settings, cache, (job, &roster.state), doubt, &restore)?;
        let (mut left, mut changed) = (Vec::new(), 0);
        for range in ranges {
            let (first, last) = (range.first.max(low), range.last.min(high));
            if first > last {
                left.push(range);
                continue;
            } else if range.first < first {
                left.push(SlotRange { last: first - 1, last_time: roster.time_of(first - 1)?, ..range });
            }
            if last < range.last {
                left.push(SlotRange { first: last + 1, first_time: roster.time_of(last + 1)?, ..range });
            }
            roster.log(format!("slots {first} to {last} were {cause}"));
            changed += if runs { 0 } else { roster.skip(first, last, cause)? };
        }
        match left.is_empty() {
            true => DOUBTS.delete(roster.turn.records, job),
            false => DOUBTS.put(roster.turn.records, job, &record::Doubt { job_id: job.to_owned(), slots: left }),
        }
        Ok(changed)
    };
    Ok(Roster::edit(turn, job, decide)?.unwrap_or(0))
}

impl Roster<'_, '_> {
    fn time_of(&mut self, number: u64) -> Outcome<i64> {
        if let Some(slot) = self.slot(number)? {
            return Ok(slot.nominal_time);
        }
        let calendar = self.plan(self.state.revision)?.schedule();
        let next = self.state.next_time.map(Timestamp::from_millis);
        let time = (self.state.slots_made + 1..number).fold(next, |time, earlier| calendar.after(earlier, time?));
        Ok(time.unwrap_or_default().millis())
    }

    /// Those that have not been made are skipped when their turn comes, since slots are made in order.
    fn skip(&mut self, first: u64, last: u64, cause: &str) -> Outcome<usize> {
        let (made, mut changed) = (self.state.slots_made, 0);
        for number in first..=last.min(made) {
            if let Some(mut slot) = self.slot(number)?.filter(has_no_workflow) {
                self.shift(&mut slot, SlotStatus::Skipped, cause)?;
                changed += 1;
            }
        }
        if last > made {
            self.state.skips.push(SlotRange { first: first.max(made + 1), last, ..Default::default() });
            self.state.skips.sort_unstable_by_key(|range| range.first);
        }
        Ok(changed)
    }

    pub fn is_to_be_skipped(&self, number: u64) -> bool {
        self.state.skips.iter().any(|range| (range.first..=range.last).contains(&number))
    }

    /// Stores the next slots as SKIPPED if an operator has chosen so. False if not.
    pub fn skip_chosen(&mut self, calendar: &Schedule) -> bool {
        let made = self.state.slots_made;
        self.state.skips.retain(|range| range.last > made);
        let is_chosen = |roster: &mut Self, number, _| roster.is_to_be_skipped(number);
        self.skip_run(calendar, 1, "an operator chose so after the restore", is_chosen)
    }
}
