//! Adding minutes, days and months the way `java.util.Calendar` does, clock changes included.

use chrono::{Datelike, Days, Months, NaiveDate, NaiveTime};

use super::{MINUTE_MILLIS, Zone};
use crate::time::Timestamp;

const DAY_MILLIS: i64 = 1440 * MINUTE_MILLIS;
/// Keeps every sum far inside what a date can hold, whatever number a definition gives.
const MAX_SHIFT_MILLIS: i64 = 20_000 * 366 * DAY_MILLIS;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Year,
}

impl Unit {
    pub const ALL: [Self; 6] = [Self::Minute, Self::Hour, Self::Day, Self::Week, Self::Month, Self::Year];

    pub fn name(self) -> &'static str {
        match self {
            Self::Minute => "MINUTE",
            Self::Hour => "HOUR",
            Self::Day => "DAY",
            Self::Week => "WEEK",
            Self::Month => "MONTH",
            Self::Year => "YEAR",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|unit| unit.name() == name)
    }

    /// At least as long as any one of them, clock changes aside.
    fn millis(self) -> i64 {
        match self {
            Self::Minute => MINUTE_MILLIS,
            Self::Hour => 60 * MINUTE_MILLIS,
            Self::Day => DAY_MILLIS,
            Self::Week => 7 * DAY_MILLIS,
            Self::Month => 31 * DAY_MILLIS,
            Self::Year => 366 * DAY_MILLIS,
        }
    }

    /// Minutes and hours are elapsed time. The others keep the time on the zone's clock.
    pub fn add(self, time: Timestamp, count: i64, zone: Zone) -> Timestamp {
        let most = MAX_SHIFT_MILLIS / self.millis();
        let count = count.clamp(-most, most);
        let elapsed = Timestamp::from_millis(time.millis().saturating_add(count * self.millis()));
        match self {
            _ if count == 0 => time,
            Self::Minute | Self::Hour => elapsed,
            Self::Day | Self::Week => keep_clock_time(time, elapsed, zone),
            Self::Month => add_months(time, count, zone).unwrap_or(elapsed),
            Self::Year => add_months(time, count * 12, zone).unwrap_or(elapsed),
        }
    }

    /// The midnight that begins the day, week or month that holds `time`. A week starts on Sunday.
    pub fn start_of(self, time: Timestamp, zone: Zone) -> Timestamp {
        let day = zone.local(time).date();
        let days_in = match self {
            Self::Week => day.weekday().num_days_from_sunday(),
            Self::Month => day.day0(),
            _ => 0,
        };
        midnight(day.checked_sub_days(Days::new(days_in.into())).unwrap_or(day), zone)
    }
}

fn midnight(day: NaiveDate, zone: Zone) -> Timestamp {
    zone.moment(day.and_time(NaiveTime::MIN))
}

/// Corrects by the change of offset, unless that would leave the intended day. So a missing 02:30 becomes 01:30, and
/// a missing midnight 01:00.
fn keep_clock_time(from: Timestamp, elapsed: Timestamp, zone: Zone) -> Timestamp {
    let old_offset = zone.offset(from);
    let change = zone.offset_millis(from) - zone.offset_millis(elapsed);
    let corrected = Timestamp::from_millis(elapsed.millis().saturating_add(change));
    let intended_day = Zone::Fixed(old_offset).local(elapsed).date();
    if zone.local(corrected).date() == intended_day { corrected } else { elapsed }
}

fn add_months(time: Timestamp, count: i64, zone: Zone) -> Option<Timestamp> {
    let (local, months) = (zone.local(time), Months::new(count.unsigned_abs().try_into().ok()?));
    Some(zone.moment(if count < 0 { local.checked_sub_months(months) } else { local.checked_add_months(months) }?))
}

/// A frequency that is a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period {
    /// At least 1.
    pub count: i64,
    pub unit: Unit,
    /// `endOfDays` and its like: the first time is the next start of a unit, even from exactly on one.
    pub from_next_start: bool,
}

/// Times one period apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Series {
    pub first: Timestamp,
    pub period: Period,
    pub zone: Zone,
}

impl Series {
    pub fn new(start: Timestamp, period: Period, zone: Zone) -> Self {
        let next_start = || period.unit.start_of(period.unit.add(start, 1, zone), zone);
        Self { first: if period.from_next_start { next_start() } else { start }, period, zone }
    }

    /// Counted from the first, which is number 0, so that a short month or a clock change causes no drift.
    pub fn nth(&self, index: i64) -> Timestamp {
        self.step(self.first, index)
    }

    /// The same times, and earlier ones back to `time` at least.
    pub fn reaching_back_to(self, time: Timestamp) -> Self {
        if self.first <= time {
            return self;
        }
        // No period is as little as half its usual length.
        let usual_millis = self.period.unit.millis().saturating_mul(self.period.count);
        let periods = 2 * (self.first.millis().saturating_sub(time.millis()) / usual_millis + 1);
        // Four years back, a month has as many days, so the new first time is not moved to the end of a short one.
        let periods = if self.period.unit == Unit::Month { (periods / 48 + 1) * 48 } else { periods };
        Self { first: self.nth(-periods), ..self }
    }

    pub fn step(&self, from: Timestamp, periods: i64) -> Timestamp {
        self.period.unit.add(from, periods.saturating_mul(self.period.count), self.zone)
    }

    /// The index and time of the last one at or before `time`. `None` before the first.
    ///
    /// Like Oozie, it jumps close, steps past, and steps back once. After a short month or a missing hour that can
    /// give another time than [`Self::nth`] does for the index, and `coord:offset` counts from this one.
    pub fn last_until(&self, time: Timestamp) -> Option<(i64, Timestamp)> {
        if time < self.first {
            return None;
        }
        let units = match self.period.unit {
            Unit::Month => {
                let month = |time| self.zone.local(time).year() * 12 + self.zone.local(time).month0().cast_signed();
                i64::from(month(time) - month(self.first))
            }
            unit => (time.millis() - self.first.millis()) / unit.millis(),
        };
        let mut index = if units > 2 { units / self.period.count } else { 0 };
        let mut found = self.nth(index);
        while found <= time {
            (index, found) = (index + 1, self.step(found, 1));
        }
        Some((index - 1, self.step(found, -1)))
    }
}
