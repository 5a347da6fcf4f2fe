//! Time zones under the names that Java gives them, and wall-clock times in them.

use chrono::{FixedOffset, NaiveDateTime, NaiveTime, Offset, TimeDelta, TimeZone, Timelike};
use chrono_tz::Tz;

use crate::time::Timestamp;

/// The three-letter ids that Java knows and the tz database does not.
const JAVA_IDS: [(&str, Tz); 25] = [
    ("ACT", Tz::Australia__Darwin),
    ("AET", Tz::Australia__Sydney),
    ("AGT", Tz::America__Argentina__Buenos_Aires),
    ("ART", Tz::Africa__Cairo),
    ("AST", Tz::America__Anchorage),
    ("BET", Tz::America__Sao_Paulo),
    ("BST", Tz::Asia__Dhaka),
    ("CAT", Tz::Africa__Harare),
    ("CNT", Tz::America__St_Johns),
    ("CST", Tz::America__Chicago),
    ("CTT", Tz::Asia__Shanghai),
    ("EAT", Tz::Africa__Addis_Ababa),
    ("ECT", Tz::Europe__Paris),
    ("IET", Tz::America__Indiana__Indianapolis),
    ("IST", Tz::Asia__Kolkata),
    ("JST", Tz::Asia__Tokyo),
    ("MIT", Tz::Pacific__Apia),
    ("NET", Tz::Asia__Yerevan),
    ("NST", Tz::Pacific__Auckland),
    ("PLT", Tz::Asia__Karachi),
    ("PNT", Tz::America__Phoenix),
    ("PRT", Tz::America__Puerto_Rico),
    ("PST", Tz::America__Los_Angeles),
    ("SST", Tz::Pacific__Guadalcanal),
    ("VST", Tz::Asia__Ho_Chi_Minh),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Zone {
    Named(Tz),
    Fixed(FixedOffset),
}

impl Zone {
    pub const UTC: Self = Self::Named(Tz::UTC);

    /// As a definition must spell it: a zone's id, `GMT+05:30` or `GMT+0530`.
    pub fn parse(id: &str) -> Option<Self> {
        let is_spelled_out = matches!(id.replace(':', "").len(), 8) && id.find(':').is_none_or(|colon| colon == 6);
        Self::parse_loosely(id).filter(|zone| is_spelled_out || matches!(zone, Self::Named(_)))
    }

    /// As Java itself reads it, which also takes `GMT+5`.
    pub fn parse_loosely(id: &str) -> Option<Self> {
        let java_id = || JAVA_IDS.iter().find(|(java, _)| *java == id).map(|(_, zone)| *zone);
        id.parse().ok().or_else(java_id).map(Self::Named).or_else(|| custom_offset(id).map(Self::Fixed))
    }

    /// The ids that [`Self::parse`] knows by name.
    pub fn ids() -> impl Iterator<Item = &'static str> {
        chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name()).chain(JAVA_IDS.map(|(id, _)| id))
    }

    pub fn offset(self, time: Timestamp) -> FixedOffset {
        match self {
            Self::Named(zone) => zone.offset_from_utc_datetime(&time.utc().naive_utc()).fix(),
            Self::Fixed(offset) => offset,
        }
    }

    pub fn offset_millis(self, time: Timestamp) -> i64 {
        i64::from(self.offset(time).local_minus_utc()) * 1000
    }

    /// Such as `CEST`, or `GMT+04:00` where the zone has no name in letters.
    pub fn abbreviation(self, time: Timestamp) -> String {
        let letters = match self {
            Self::Named(zone) => zone.offset_from_utc_datetime(&time.utc().naive_utc()).to_string(),
            Self::Fixed(_) => String::new(),
        };
        if letters.starts_with(char::is_alphabetic) { letters } else { format!("GMT{}", self.offset(time)) }
    }

    /// What a clock in this zone shows.
    pub fn local(self, time: Timestamp) -> NaiveDateTime {
        Timestamp::from_millis(time.millis().saturating_add(self.offset_millis(time))).utc().naive_utc()
    }

    /// The first and the last moment at which a clock shows `local`. A time that the clock skips counts from before
    /// the change, so 02:30 becomes 03:30.
    pub fn moments(self, local: NaiveDateTime) -> (Timestamp, Timestamp) {
        let millis = local.and_utc().timestamp_millis();
        let by_offset_near = |shift: TimeDelta| {
            Timestamp::from_millis(
                millis - self.offset_millis(Timestamp::from_millis(millis + shift.num_milliseconds())),
            )
        };
        let (before, after) = (by_offset_near(-TimeDelta::days(1)), by_offset_near(TimeDelta::days(1)));
        match (self.local(before) == local, self.local(after) == local) {
            (true, true) => (before, after),
            (false, true) => (after, after),
            (_, false) => (before, before),
        }
    }

    /// 23, 24 or 25, for the day that holds `time`.
    pub fn hours_in_day(self, time: Timestamp) -> i64 {
        let early = self.local(time).date().and_time(NaiveTime::MIN) + TimeDelta::minutes(30);
        match self.local(self.moment(early).plus_minutes(24 * 60)).hour() {
            1 => 23,
            23 => 25,
            _ => 24,
        }
    }

    /// Java's choice: the later of a repeated time.
    pub fn moment(self, local: NaiveDateTime) -> Timestamp {
        self.moments(local).1
    }
}

/// `GMT+5`, `GMT-0700` and `GMT+05:30`.
fn custom_offset(id: &str) -> Option<FixedOffset> {
    let (sign, digits) = match id.strip_prefix("GMT")?.split_at_checked(1)? {
        ("+", digits) => (1, digits),
        ("-", digits) => (-1, digits),
        _ => return None,
    };
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() > 2 => digits.split_at_checked(digits.len() - 2)?,
        None => (digits, "0"),
    };
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok().filter(|minutes| *minutes < 60)?);
    FixedOffset::east_opt(sign * (i32::from(hours) * 3600 + i32::from(minutes) * 60))
}
