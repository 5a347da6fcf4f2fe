//! Dates as Oozie writes them in JSON, in the zone that `timezone=` names.

use chrono::{FixedOffset, Offset};
use chrono_tz::Tz;
use howdah_common::time::Timestamp;

const LAYOUT: &str = "%a, %d %b %Y %H:%M:%S";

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

#[derive(Clone, Copy)]
pub enum Zone {
    Named(Tz),
    Fixed(FixedOffset),
}

impl Zone {
    /// Like Java, takes an id that it does not know for GMT.
    pub fn parse(id: &str) -> Self {
        let named = || id.parse().ok().or_else(|| JAVA_IDS.iter().find(|(java, _)| *java == id).map(|(_, zone)| *zone));
        custom_offset(id).map_or_else(|| Self::Named(named().unwrap_or(Tz::GMT)), Self::Fixed)
    }

    /// Such as `Wed, 31 Jan 2024 12:00:00 GMT`.
    pub fn format(self, millis: i64) -> String {
        let time = Timestamp::from_millis(millis).utc();
        let offset = match self {
            Self::Fixed(offset) => offset,
            Self::Named(zone) => {
                let local = time.with_timezone(&zone);
                let abbreviation = local.offset().to_string();
                // The tz database has only digits for many zones, and no client parses `+04`.
                if abbreviation.starts_with(char::is_alphabetic) {
                    return format!("{} {abbreviation}", local.format(LAYOUT));
                }
                local.offset().fix()
            }
        };
        format!("{} GMT{offset}", time.with_timezone(&offset).format(LAYOUT))
    }
}

/// Java's `GMT+5`, `GMT-0700` and `GMT+05:30`.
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
