//! How slots are stored: one to a record, except that a catch-up stores the slots that it skips in runs.

use howdah_common::calendar::MINUTE_MILLIS;
use howdah_proto::model::SlotStatus;
use howdah_proto::record::{Slot, SlotRef};

use crate::agenda::Task;
use crate::records::{Draft, OPEN_SLOTS, Order, SLOTS, Snapshot, StorageFault};
use crate::turn::{Outcome, Turn};

/// The parts of the index of slots that have not ended. The letters are part of the stored format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// WAITING, and not yet looked at since it fell due.
    Unchecked,
    Waiting,
    Ready,
    /// It has a workflow, or is about to.
    Active,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::Active, Self::Ready, Self::Waiting, Self::Unchecked];

    fn of(slot: &Slot) -> Option<Self> {
        Self::of_status(slot.status(), slot.is_checked)
    }

    fn of_status(status: SlotStatus, is_checked: bool) -> Option<Self> {
        match status {
            SlotStatus::Waiting if is_checked => Some(Self::Waiting),
            SlotStatus::Waiting => Some(Self::Unchecked),
            SlotStatus::Ready => Some(Self::Ready),
            status => (!status.has_ended()).then_some(Self::Active),
        }
    }

    /// Whether a slot of this status can be at this stage.
    pub fn admits(self, status: SlotStatus) -> bool {
        Self::of_status(status, self == Self::Waiting) == Some(self)
    }

    fn letter(self) -> char {
        match self {
            Self::Unchecked => 'u',
            Self::Waiting => 'w',
            Self::Ready => 'r',
            Self::Active => 'a',
        }
    }

    /// By number.
    pub fn slots<'a>(
        self,
        records: &'a dyn Snapshot,
        job: &'a str,
        order: Order,
    ) -> Result<impl Iterator<Item = Result<SlotRef, StorageFault>> + use<'a>, StorageFault> {
        OPEN_SLOTS.scan(records, (job, self.letter()), order)
    }

    pub fn wake(self, turn: &mut Turn, job: &str) -> Outcome {
        for slot in OPEN_SLOTS.all(turn.records, (job, self.letter()))? {
            turn.wake(Task::Slot { job: job.to_owned(), number: slot.number });
        }
        Ok(())
    }
}

pub fn last_number(run: &Slot) -> u64 {
    run.number + run.skipped_after.len() as u64
}

/// The slots that a record stands for, oldest first.
fn spread(mut run: Slot) -> Vec<Slot> {
    let mut slots = Vec::with_capacity(run.skipped_after.len() + 1);
    for minutes in std::mem::take(&mut run.skipped_after) {
        slots.push(run.clone());
        run.number += 1;
        run.nominal_time += i64::from(minutes) * MINUTE_MILLIS;
    }
    slots.push(run);
    slots
}

/// One record for skipped slots that follow one another.
pub fn gather(slots: &[Slot]) -> Option<Slot> {
    let gap =
        |(earlier, later): (&Slot, &Slot)| i32::try_from((later.nominal_time - earlier.nominal_time) / MINUTE_MILLIS);
    let skipped_after = slots.iter().zip(slots.iter().skip(1)).flat_map(gap).collect();
    Some(Slot { skipped_after, ..slots.first()?.clone() })
}

fn record_of(records: &dyn Snapshot, job: &str, number: u64) -> Result<Option<Slot>, StorageFault> {
    if let Some(own) = SLOTS.get(records, (job, number))? {
        return Ok(Some(own));
    }
    let before = SLOTS.between(records, job, (job, number), Order::Descending)?.next().transpose()?;
    Ok(before.filter(|run| last_number(run) >= number))
}

pub fn get(records: &dyn Snapshot, job: &str, number: u64) -> Result<Option<Slot>, StorageFault> {
    Ok(record_of(records, job, number)?.and_then(|run| spread(run).into_iter().find(|slot| slot.number == number)))
}

/// The slots from number `low` through `high`.
pub fn scan<'a>(
    records: &'a dyn Snapshot,
    job: &'a str,
    (low, high): (u64, u64),
    order: Order,
) -> Result<impl Iterator<Item = Result<Slot, StorageFault>> + use<'a>, StorageFault> {
    let from = record_of(records, job, low)?.map_or(low, |run| run.number);
    Ok(SLOTS.between(records, (job, from), (job, high), order)?.flat_map(move |run| {
        let mut slots = run.map_or_else(|fault| vec![Err(fault)], |run| spread(run).into_iter().map(Ok).collect());
        slots.retain(|slot| slot.as_ref().map_or(true, |slot| (low..=high).contains(&slot.number)));
        if order == Order::Descending {
            slots.reverse();
        }
        slots
    }))
}

/// Takes the slot out of its record and of the index, and gives the status that it had.
pub fn remove(records: &mut Draft, job: &str, number: u64) -> Result<Option<SlotStatus>, StorageFault> {
    let Some(run) = record_of(records, job, number)? else { return Ok(None) };
    SLOTS.delete(records, (job, run.number));
    if let Some(stage) = Stage::of(&run) {
        OPEN_SLOTS.delete(records, (job, stage.letter(), number));
    }
    let status = run.status();
    for rest in spread(run).split(|slot| slot.number == number).filter_map(gather) {
        SLOTS.put(records, (job, rest.number), &rest);
    }
    Ok(Some(status))
}

/// For a slot that is new, or has been [removed](remove).
pub fn insert(records: &mut Draft, job: &str, slot: &Slot) {
    SLOTS.put(records, (job, slot.number), slot);
    if let Some(stage) = Stage::of(slot) {
        let entry = SlotRef { number: slot.number, nominal_time: slot.nominal_time };
        OPEN_SLOTS.put(records, (job, stage.letter(), slot.number), &entry);
    }
}
