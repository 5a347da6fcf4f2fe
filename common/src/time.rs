//! Moments in time, as the rest of Howdah passes them around.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

use chrono::{DateTime, FixedOffset, NaiveDate, Utc};

use crate::calendar::Zone;
use crate::diagnostic::excerpt;

/// Milliseconds since the Unix epoch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    /// How long after `earlier` this is; zero if it is not later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).max(0).unsigned_abs())
    }

    /// The same moment for calendar arithmetic, clamped to the years that `chrono` can hold.
    pub fn utc(self) -> DateTime<Utc> {
        let limit = if self.0 < 0 { DateTime::<Utc>::MIN_UTC } else { DateTime::<Utc>::MAX_UTC };
        DateTime::from_timestamp_millis(self.0).unwrap_or(limit)
    }
}

/// In the unit of [`Timestamp::millis`], and clamped to what that can hold.
pub fn millis_of(span: Duration) -> i64 {
    span.as_millis().try_into().unwrap_or(i64::MAX)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(millis_of(span)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(millis_of(span)))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(0) + time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}

/// To the second, in UTC: `2024-01-31T12:00:00Z`.
impl fmt::Display for Timestamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.utc().format("%Y-%m-%dT%H:%M:%SZ").fmt(out)
    }
}

/// `oozie.processing.timezone`: the fixed offset in which definitions write their times, to the minute.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ProcessingZone(Option<FixedOffset>);

impl ProcessingZone {
    /// Takes `UTC`, or an offset such as `GMT+0530`.
    pub fn parse(name: &str) -> Option<Self> {
        match name.strip_prefix("GMT") {
            Some(offset) if offset.len() == "+0000".len() => offset.parse().ok().map(|offset| Self(Some(offset))),
            _ => (name == "UTC").then_some(Self(None)),
        }
    }

    /// `2024-01-31T12:00Z`, or `2024-01-31T17:30+0530`.
    pub fn format(self, time: Timestamp) -> String {
        match self.0 {
            Some(offset) => time.utc().with_timezone(&offset).format("%Y-%m-%dT%H:%M%z").to_string(),
            None => time.utc().format("%Y-%m-%dT%H:%MZ").to_string(),
        }
    }

    pub fn zone(self) -> Zone {
        self.0.map_or(Zone::UTC, Zone::Fixed)
    }

    /// Says that [`read`](Self::read) does not take `text`.
    pub fn misread(self, text: &str) -> String {
        format!("\"{}\" is not a time such as {}", excerpt(text), self.format(Timestamp(1_706_702_400_000)))
    }

    /// The midnight that begins a day such as `2024-01-31`.
    pub fn read_day(self, day: &str) -> Option<Timestamp> {
        self.read(&format!("{day}T00:00{}", self.suffix()))
    }

    fn suffix(self) -> String {
        self.0.map_or("Z".to_owned(), |offset| offset.to_string().replace(':', ""))
    }

    /// Reads what [`format`](Self::format) writes. Like Oozie, refuses any other offset than this zone's.
    pub fn read(self, text: &str) -> Option<Timestamp> {
        // Each field may have any number of digits.
        let mut rest = text.trim().strip_suffix(&self.suffix())?;
        let mut field = |end: Option<char>| {
            let digits;
            (digits, rest) = end.map_or(Some((rest, "")), |end| rest.split_once(end))?;
            digits.parse::<u16>().ok().filter(|_| !digits.starts_with('+')).map(u32::from)
        };
        let year = field(Some('-')).filter(|year| (1..=9999).contains(year))?;
        let day = NaiveDate::from_ymd_opt(year.cast_signed(), field(Some('-'))?, field(Some('T'))?)?;
        let local = day.and_hms_opt(field(Some(':'))?, field(None)?, 0)?;
        let offset_seconds = self.0.map_or(0, |offset| offset.local_minus_utc());
        Some(Timestamp(local.and_utc().timestamp_millis() - i64::from(offset_seconds) * 1000))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_written_and_read_in_the_processing_zone() {
        let (noon, india) = (Timestamp(1_706_702_400_000), ProcessingZone::parse("GMT+0530").unwrap());
        assert_eq!(india.format(noon), "2024-01-31T17:30+0530");
        assert_eq!(india.read("2024-01-31T17:30+0530"), Some(noon));
        assert_eq!(india.read("2024-01-31T12:00Z"), None);
        assert_eq!(ProcessingZone::default().read("2024-01-31T12:00Z"), Some(noon));
    }
}
