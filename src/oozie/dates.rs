//! The server's dates, in the zone and layout that the user sees.

use chrono::NaiveDateTime;
use howdah_common::calendar::Zone;
use howdah_common::time::Timestamp;
use serde_json::Value;

use super::Session;
use super::flags::Display;

const SERVER_LAYOUT: &str = "%a, %d %b %Y %H:%M:%S GMT";

#[derive(Clone)]
pub struct Dates {
    /// As the user named it.
    pub zone: String,
    pub seconds: bool,
}

impl Dates {
    pub fn chosen(flags: &Display, session: &Session) -> Self {
        let zone = if flags.localtime { Some(Self::local(session).zone) } else { flags.timezone.clone() };
        Self { zone: zone.unwrap_or_else(|| "GMT".to_owned()), seconds: flags.verbose }
    }

    /// In this machine's zone.
    pub fn local(session: &Session) -> Self {
        let set = session.words.settings.get("user.timezone").cloned().or_else(|| std::env::var("TZ").ok());
        let set =
            set.map(|zone| zone.trim_start_matches(':').to_owned()).filter(|zone| Zone::parse_loosely(zone).is_some());
        let zone = set.or_else(|| iana_time_zone::get_timezone().ok()).unwrap_or_else(|| "UTC".to_owned());
        Self { zone, seconds: false }
    }

    pub fn without_seconds(&self) -> Self {
        Self { seconds: false, ..self.clone() }
    }

    /// Such as `2024-01-31 12:00 GMT`, or `2024-01-31 17:30 +05:30`.
    pub fn show(&self, date: &Value) -> Option<String> {
        let (local, zone) = self.read(date)?;
        let zone = zone.strip_prefix("GMT").filter(|offset| !offset.is_empty()).unwrap_or(&zone);
        Some(format!("{} {zone}", local.format(if self.seconds { "%F %T" } else { "%F %R" })))
    }

    /// Such as `Wed Jan 31 12:00:00 UTC 2024`.
    pub fn show_as_java_does(&self, date: &Value) -> Option<String> {
        let (local, zone) = self.read(date)?;
        Some(format!("{} {zone} {}", local.format("%a %b %d %T"), local.format("%Y")))
    }

    /// Like Java, takes a zone that it does not know for GMT.
    fn read(&self, date: &Value) -> Option<(NaiveDateTime, String)> {
        let gmt = NaiveDateTime::parse_from_str(date.as_str()?, SERVER_LAYOUT).ok()?;
        let time = Timestamp::from_millis(gmt.and_utc().timestamp_millis());
        let zoned = Zone::parse_loosely(&self.zone).map(|zone| (zone.local(time), zone.abbreviation(time)));
        Some(zoned.unwrap_or((gmt, "GMT".to_owned())))
    }
}
