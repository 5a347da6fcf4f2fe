//! Calendars as Oozie's Java counts them: zones, periods, cron expressions and date patterns.

mod cron;
mod pattern;
mod period;
#[cfg(test)]
mod tests;
mod zone;

pub use cron::Cron;
pub use pattern::format_pattern;
pub use period::{Period, Series, Unit};
pub use zone::Zone;

use std::sync::Arc;

use crate::time::Timestamp;

pub const MINUTE_MILLIS: i64 = 60_000;

/// When a coordinator's slots fall. It has no end: that is the job's, and can be changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Schedule {
    Every(Series),
    Cron {
        cron: Cron,
        zone: Zone,
        start: Timestamp,
    },
    /// These rising times, and no more.
    Listed(Arc<[Timestamp]>),
}

impl Schedule {
    /// The time of slot 1. `None` if a cron expression never fires.
    pub fn first(&self) -> Option<Timestamp> {
        match self {
            Self::Every(series) => Some(series.nth(0)),
            Self::Cron { cron, zone, start } => cron.next_after(start.plus_minutes(-1), *zone),
            Self::Listed(times) => times.first().copied(),
        }
    }

    /// The time of the slot that follows slot `number`, which falls at `time`. It depends on nothing else, so a slot
    /// has the same time whether it is made live or in a catch-up.
    pub fn after(&self, number: u64, time: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Every(series) => Some(series.nth(i64::try_from(number).ok()?)),
            Self::Cron { cron, zone, .. } => cron.next_after(time, *zone),
            Self::Listed(times) => times.get(usize::try_from(number).ok()?).copied(),
        }
    }

    /// Every slot's number and time.
    pub fn slots(&self) -> impl Iterator<Item = (u64, Timestamp)> {
        self.continuing(self.first().map(|time| (1, time)))
    }

    /// The slots at or after `from`, without a walk through the earlier ones.
    pub fn slots_from(&self, from: Timestamp) -> impl Iterator<Item = (u64, Timestamp)> {
        let start = self.last_before(from).or_else(|| self.slots().next());
        self.continuing(start).skip_while(move |(_, time)| *time < from)
    }

    /// The number and time of the last slot before `end`.
    pub fn last_before(&self, end: Timestamp) -> Option<(u64, Timestamp)> {
        match self {
            Self::Every(series) => {
                let near = (series.last_until(end)?.0 - 2).max(0);
                let slots = self.continuing(Some((near.unsigned_abs() + 1, series.nth(near))));
                slots.take_while(|(_, time)| *time < end).last()
            }
            Self::Cron { cron, zone, start } => {
                Some(cron.count_between(start.plus_minutes(-1), end, *zone)).filter(|(count, _)| *count > 0)
            }
            Self::Listed(times) => {
                let count = times.partition_point(|time| *time < end);
                Some((count as u64, *times.get(count.checked_sub(1)?)?))
            }
        }
    }

    /// The times from `from` on, also those that it would have had if it had started earlier.
    pub fn times_from(&self, from: Timestamp) -> impl Iterator<Item = Timestamp> + use<> {
        let earlier = match self.clone() {
            Self::Every(series) => Self::Every(series.reaching_back_to(from)),
            Self::Cron { cron, zone, .. } => Self::Cron { cron, zone, start: from },
            listed @ Self::Listed(_) => listed,
        };
        let first = earlier.slots_from(from).next();
        let next = move |(number, time): &(u64, Timestamp)| Some((number + 1, earlier.after(*number, *time)?));
        std::iter::successors(first, next).map(|(_, time)| time)
    }

    pub fn count_before(&self, end: Timestamp) -> u64 {
        self.last_before(end).map_or(0, |(number, _)| number)
    }

    fn continuing(&self, first: Option<(u64, Timestamp)>) -> impl Iterator<Item = (u64, Timestamp)> {
        std::iter::successors(first, |(number, time)| Some((number + 1, self.after(*number, *time)?)))
    }
}

impl Timestamp {
    pub fn plus_minutes(self, minutes: i64) -> Self {
        Self::from_millis(self.millis().saturating_add(minutes.saturating_mul(MINUTE_MILLIS)))
    }
}
