//! Oozie's cron: five fields in the dialect of Quartz, where weekday 1 is Sunday.

use chrono::{Datelike, NaiveDate, NaiveDateTime, TimeDelta, Timelike, Weekday};

use super::Zone;
use crate::diagnostic::excerpt;
use crate::time::Timestamp;

/// The calendar repeats its weekdays and leap days within this, so an expression that has not fired by then never will.
const MAX_SEARCH_DAYS: usize = 41 * 366;
const EVERY_HOUR: u64 = (1 << 24) - 1;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cron {
    minutes: u64,
    hours: u64,
    months: u64,
    /// A day fires if any of these holds.
    days: Vec<Days>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Days {
    OfMonth(u64),
    /// `L`, `L-3`, `LW`.
    FromEnd {
        back: u32,
        working: bool,
    },
    /// `15W`.
    NearestWorking(u32),
    OfWeek(u64),
    /// `6L`.
    LastOfWeek(u32),
    /// `6#3`.
    NthOfWeek {
        weekday: u32,
        nth: u32,
    },
}

struct Field {
    name: &'static str,
    low: u32,
    high: u32,
    words: &'static [&'static str],
}

const MINUTE: Field = Field { name: "minute", low: 0, high: 59, words: &[] };
const HOUR: Field = Field { name: "hour", low: 0, high: 23, words: &[] };
const DAY: Field = Field { name: "day of the month", low: 1, high: 31, words: &[] };
const MONTH_WORDS: [&str; 12] = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const MONTH: Field = Field { name: "month", low: 1, high: 12, words: &MONTH_WORDS };
const WEEKDAY_WORDS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const WEEKDAY: Field = Field { name: "day of the week (1 is Sunday)", low: 1, high: 7, words: &WEEKDAY_WORDS };

impl Cron {
    /// The error says what is wrong with which field.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_uppercase();
        let [minutes, hours, day, months, weekday] = text.split(' ').collect::<Vec<_>>()[..] else {
            return Err("a cron expression has five fields, with one space between them".to_owned());
        };
        let days = match (day, weekday) {
            ("?", "?") => return Err("only one of the two day fields can be ?".to_owned()),
            (_, "?") => vec![days_of_month(day)?],
            ("?" | "*", _) => vec![days_of_week(weekday)?],
            (_, "*") => vec![days_of_month(day)?],
            _ => vec![days_of_month(day)?, days_of_week(weekday)?],
        };
        Ok(Self { minutes: MINUTE.set(minutes)?, hours: HOUR.set(hours)?, months: MONTH.set(months)?, days })
    }

    /// The first firing after `time`, on the clock of `zone`.
    ///
    /// A time that the clock skips fires just after the change. One that it repeats fires once, unless the
    /// expression fires in every hour.
    pub fn next_after(&self, time: Timestamp, zone: Zone) -> Option<Timestamp> {
        let now = zone.local(time);
        // The usual case, and a catch-up comes here twice for each slot that it skips.
        if zone == Zone::UTC || matches!(zone, Zone::Fixed(_)) {
            let next = self.next_on_clock(now)?.and_utc().timestamp_millis();
            return Some(Timestamp::from_millis(next - zone.offset_millis(time)));
        }
        let coming_repeat = (zone.offset_millis(time) - zone.offset_millis(time.plus_minutes(180))).max(0);
        let mut local = now.checked_sub_signed(TimeDelta::milliseconds(coming_repeat))?;
        let mut best: Option<Timestamp> = None;
        while best.is_none() || local <= now {
            local = self.next_on_clock(local)?;
            let (first, last) = zone.moments(local);
            let moments = [Some(first), (self.hours == EVERY_HOUR).then_some(last)];
            best = moments.into_iter().flatten().filter(|moment| *moment > time).chain(best).min();
        }
        best
    }

    /// How many firings lie strictly between two times, and the last of them, or else `after`.
    pub fn count_between(&self, after: Timestamp, before: Timestamp, zone: Zone) -> (u64, Timestamp) {
        let in_a_day = u64::from(self.hours.count_ones() * self.minutes.count_ones());
        let last_of_day = i64::from(self.hours.ilog2() * 60 + self.minutes.ilog2());
        let (mut count, mut last) = (0, after);
        while let Some(next) = self.next_after(last, zone).filter(|next| *next < before) {
            let midnight = next.plus_minutes(-i64::from(zone.local(next).num_seconds_from_midnight() / 60));
            let day_end = midnight.plus_minutes(last_of_day);
            let is_steady = zone.offset(midnight.plus_minutes(-1440)) == zone.offset(midnight.plus_minutes(2880));
            (count, last) = match is_steady && last < midnight && day_end < before {
                true => (count + in_a_day, day_end),
                false => (count + 1, next),
            };
        }
        (count, last)
    }

    fn next_on_clock(&self, after: NaiveDateTime) -> Option<NaiveDateTime> {
        let from = after.checked_add_signed(TimeDelta::minutes(1))?;
        from.date().iter_days().take(MAX_SEARCH_DAYS).filter(|day| self.fires_on(*day)).find_map(|day| {
            let (hour, minute) = if day == from.date() { (from.hour(), from.minute()) } else { (0, 0) };
            let this_hour = first_from(self.minutes, minute).filter(|_| has(self.hours, hour)).map(|at| (hour, at));
            let (hour, minute) =
                this_hour.or_else(|| first_from(self.hours, hour + 1).zip(first_from(self.minutes, 0)))?;
            day.and_hms_opt(hour, minute, 0)
        })
    }

    fn fires_on(&self, day: NaiveDate) -> bool {
        has(self.months, day.month()) && self.days.iter().any(|days| days.include(day))
    }
}

impl Days {
    fn include(self, day: NaiveDate) -> bool {
        let (number, last, weekday) =
            (day.day(), u32::from(day.num_days_in_month()), day.weekday().number_from_sunday());
        match self {
            Self::OfMonth(set) => has(set, number),
            Self::FromEnd { back, working: false } => number + back == last,
            Self::FromEnd { back, working: true } => back < last && number == nearest_working(day, last - back),
            Self::NearestWorking(wanted) => number == nearest_working(day, wanted),
            Self::OfWeek(set) => has(set, weekday),
            Self::LastOfWeek(wanted) => weekday == wanted && number + 7 > last,
            Self::NthOfWeek { weekday: wanted, nth } => weekday == wanted && number.div_ceil(7) == nth,
        }
    }
}

/// The number of the Monday to Friday that is nearest to day `number` of the month that holds `month`, within it.
fn nearest_working(month: NaiveDate, number: u32) -> u32 {
    let days_ahead = (number + 35 - month.day()) % 7;
    match (0..days_ahead).fold(month.weekday(), |weekday, _| weekday.succ()) {
        Weekday::Sat if number == 1 => 3,
        Weekday::Sat => number - 1,
        Weekday::Sun if number == u32::from(month.num_days_in_month()) => number - 2,
        Weekday::Sun => number + 1,
        _ => number,
    }
}

fn has(set: u64, value: u32) -> bool {
    set >> value & 1 == 1
}

fn first_from(set: u64, from: u32) -> Option<u32> {
    (set >> from != 0).then(|| from + (set >> from).trailing_zeros())
}

fn days_of_month(text: &str) -> Result<Days, String> {
    if let Some(rest) = text.strip_prefix('L') {
        let (rest, working) = rest.strip_suffix('W').map_or((rest, false), |rest| (rest, true));
        let back = if rest.is_empty() { Some(0) } else { rest.strip_prefix('-').and_then(|back| back.parse().ok()) };
        let back =
            back.filter(|back| *back <= 30).ok_or_else(|| DAY.fault(text, "is not L, LW or L-DAYS on its own"))?;
        return Ok(Days::FromEnd { back, working });
    }
    let is_working = text.split(',').any(|item| matches!(number(item), Some((_, rest)) if rest.starts_with('W')));
    let set = DAY.set(text)?;
    Ok(if is_working { Days::NearestWorking(set.trailing_zeros()) } else { Days::OfMonth(set) })
}

fn days_of_week(text: &str) -> Result<Days, String> {
    if text == "L" {
        return Ok(Days::OfWeek(1 << 7));
    } else if (text.contains('L') && text.contains(',')) || text.matches('#').count() > 1 {
        return Err(WEEKDAY.fault(text, "has L or # in a list"));
    }
    let set = WEEKDAY.set(text)?;
    for (_, rest) in text.split(',').filter_map(|item| WEEKDAY.word(item).or_else(|| number(item))) {
        if rest.starts_with('L') {
            return Ok(Days::LastOfWeek(set.trailing_zeros()));
        } else if let Some(nth) = rest.strip_prefix('#') {
            let nth = nth.parse().ok().filter(|nth| (1..=5).contains(nth));
            let nth = nth.ok_or_else(|| WEEKDAY.fault(text, "needs a number from 1 to 5 after #"))?;
            return Ok(Days::NthOfWeek { weekday: set.trailing_zeros(), nth });
        }
    }
    Ok(Days::OfWeek(set))
}

/// The number at the front, and what follows it.
fn number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.find(|next: char| !next.is_ascii_digit()).unwrap_or(text.len()));
    Some((digits.parse().ok()?, rest))
}

impl Field {
    fn fault(&self, text: &str, cause: &str) -> String {
        format!("the {} \"{}\" {cause}", self.name, excerpt(text))
    }

    /// The value of the three-letter name at the front, and what follows it.
    fn word<'a>(&self, text: &'a str) -> Option<(u32, &'a str)> {
        (self.low..).zip(self.words).find_map(|(value, word)| Some((value, text.strip_prefix(word)?)))
    }

    /// One bit for each value.
    fn set(&self, text: &str) -> Result<u64, String> {
        let cause = format!("is not a list of values, ranges or steps from {} to {}", self.low, self.high);
        let items = text.split(',').filter(|item| !item.is_empty()).map(|item| self.item(item));
        items.reduce(|left, right| Some(left? | right?)).flatten().ok_or_else(|| self.fault(text, &cause))
    }

    /// Like Quartz, ignores what follows a complete item, such as a step after a name.
    fn item(&self, text: &str) -> Option<u64> {
        let step = |text| number(text).map(|(step, _)| step);
        let open_step = |text| step(text).filter(|step| *step <= self.high);
        let (from, to, step) = if let Some((from, rest)) = self.word(text) {
            (from, rest.strip_prefix('-').map_or(Some(from), |to| Some(self.word(to)?.0))?, 1)
        } else if let Some(by) = text.strip_prefix("*/").or_else(|| text.strip_prefix('/')) {
            (self.low, self.high, open_step(by).filter(|_| by.bytes().all(|byte| byte.is_ascii_digit()))?.max(1))
        } else if text.starts_with('*') {
            (self.low, self.high, 1)
        } else {
            let (from, rest) = number(text)?;
            match rest.split_at_checked(1) {
                Some(("-", rest)) => {
                    let (to, rest) = number(rest)?;
                    (from, to, rest.strip_prefix('/').map_or(Some(1), step)?)
                }
                Some(("/", by)) => (from, self.high, open_step(by)?),
                Some(("L" | "#", _)) if self.name != WEEKDAY.name => return None,
                Some(("W", _)) if self.name != DAY.name => return None,
                _ => (from, from, 1),
            }
        };
        if !(self.low..=self.high).contains(&from) || to > self.high {
            return None;
        }
        let size = self.high - self.low + 1;
        let to = if step == 0 {
            from
        } else if to < from {
            to + size
        } else {
            to
        };
        let values = (from..=to).step_by(step.max(1) as usize).map(|value| self.low + (value - self.low) % size);
        Some(values.fold(0, |set, value| set | 1 << value))
    }
}
