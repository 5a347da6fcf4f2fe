//! Oozie's filter for lists of jobs: `user=alice;status=RUNNING;status=PREP`.

use std::ops::RangeInclusive;

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, Diagnostics, excerpt};
use howdah_common::id::JobKind;
use howdah_common::time::{ProcessingZone, Timestamp};
use howdah_proto::model::JobStatus;
use howdah_proto::record;

use crate::messages::Rejection;

const NAMES: [&str; 9] =
    ["user", "name", "id", "group", "status", "text", "startcreatedtime", "endcreatedtime", "sortby"];

/// Each with the unit that a coordinator stores for it, and how many of those it is.
const UNITS: [(&str, &str, i64); 4] =
    [("minutes", "MINUTE", 1), ("hours", "MINUTE", 60), ("days", "DAY", 1), ("months", "MONTH", 1)];

/// Repeats of one name are alternatives. Different names must all hold.
#[derive(Default)]
pub struct Filter {
    users: Vec<String>,
    names: Vec<String>,
    ids: Vec<String>,
    statuses: Vec<JobStatus>,
    text: Option<String>,
    frequencies: Vec<i64>,
    unit: Option<(&'static str, &'static str, i64)>,
    created_from: Option<i64>,
    created_until: Option<i64>,
    pub sorts_by_change: bool,
}

impl Filter {
    pub fn parse(text: &str, kind: JobKind, now: Timestamp, zone: ProcessingZone) -> Result<Self, Rejection> {
        let mut filter = Self::default();
        let terms = text.split(';').filter(|term| !term.is_empty());
        Diagnostics::check(terms.filter_map(|term| filter.add(term, kind, now, zone).err()))?;
        if filter.unit.is_some() && filter.frequencies.is_empty() {
            return Err(Rejection::invalid(Code::E0420, "the filter has a unit and no frequency"));
        }
        Ok(filter)
    }

    fn add(&mut self, term: &str, kind: JobKind, now: Timestamp, zone: ProcessingZone) -> Result<(), Diagnostic> {
        let fault = |cause: &str| Diagnostic::error(Code::E0420, format!("the filter \"{}\" {cause}", excerpt(term)));
        let (name, value) = term
            .split_once('=')
            .filter(|(_, value)| !value.is_empty() && !value.contains('='))
            .ok_or_else(|| fault("is not NAME=VALUE"))?;
        let time = || {
            let remedy = "write it as 2024-01-31T12:00Z, or as -2d, -3h or -30m";
            moment(value, now, zone).ok_or_else(|| fault("has no valid time").with_remedy(remedy))
        };
        match name.to_ascii_lowercase().as_str() {
            "user" => self.users.push(value.to_owned()),
            "name" => self.names.push(value.to_owned()),
            "id" => self.ids.push(value.to_owned()),
            "group" => {}
            "frequency" if kind == JobKind::Coordinator => {
                self.frequencies.push(value.parse::<f64>().map_err(|_| fault("has no number"))? as i64);
            }
            "unit" if kind == JobKind::Coordinator => {
                let known = UNITS.into_iter().find(|(name, ..)| name.eq_ignore_ascii_case(value));
                self.unit = Some(
                    known.ok_or_else(|| fault("has no such unit").with_remedy("use minutes, hours, days or months"))?,
                );
            }
            "status" => {
                let unknown = || fault("has no such status").with_remedy("write a status in capitals, such as RUNNING");
                self.statuses.push(JobStatus::from_name(value).ok_or_else(unknown)?);
            }
            "text" if self.text.is_some() => return Err(fault("is a second text").with_remedy("give one text")),
            "text" => self.text = Some(value.to_owned()),
            "startcreatedtime" => self.created_from = Some(time()?),
            "endcreatedtime" => self.created_until = Some(time()?),
            "sortby" if value.eq_ignore_ascii_case("createdtime") => self.sorts_by_change = false,
            "sortby" if value.eq_ignore_ascii_case("lastmodifiedtime") => self.sorts_by_change = true,
            "sortby" => return Err(fault("has no such order").with_remedy("use createdtime or lastmodifiedtime")),
            _ => {
                let known = format!("use one of {}", NAMES.join(", "));
                return Err(fault("has an unknown name").with_remedy(known).suggesting(name, NAMES));
            }
        }
        Ok(())
    }

    pub fn only_by_status(&self) -> bool {
        [&self.users, &self.names, &self.ids].iter().all(|values| values.is_empty())
            && self.text.is_none()
            && self.frequencies.is_empty()
            && self.created_from.or(self.created_until).is_none()
    }

    pub fn admits(&self, status: JobStatus) -> bool {
        self.statuses.is_empty() || self.statuses.contains(&status)
    }

    /// The only jobs that can match, if the filter names some.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    /// A job that has it as its id matches too.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// The only names that can match, if the filter gives some.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn admits_every_user(&self) -> bool {
        self.users.is_empty()
    }

    pub fn admits_user(&self, user: &[u8]) -> bool {
        self.admits_every_user() || self.users.iter().any(|wanted| wanted.as_bytes() == user)
    }

    pub fn created_times(&self) -> RangeInclusive<i64> {
        self.created_from.unwrap_or(i64::MIN)..=self.created_until.unwrap_or(i64::MAX)
    }

    pub fn matches(&self, job: &record::Listing) -> bool {
        let (_, unit, factor) = self.unit.unwrap_or(UNITS[0]);
        let has_frequency =
            |count: &i64| job.time_unit == unit && job.frequency == count.saturating_mul(factor).to_string();
        (self.ids.is_empty() || self.ids.contains(&job.id))
            && self.admits_user(job.user.as_bytes())
            && (self.names.is_empty() || self.names.contains(&job.name))
            && self.admits(job.status())
            && (self.frequencies.is_empty() || self.frequencies.iter().any(has_frequency))
            && self
                .text
                .as_ref()
                .is_none_or(|text| job.name.contains(text) || job.user.contains(text) || job.id == *text)
            && self.created_times().contains(&job.created_time)
    }
}

/// `2024-01-31T12:00Z`, or a number of days, hours or minutes from now.
fn moment(text: &str, now: Timestamp, zone: ProcessingZone) -> Option<i64> {
    for (suffix, unit_minutes) in [('d', 1440), ('h', 60), ('m', 1)] {
        if let Some(count) = text.strip_suffix(suffix) {
            return Some(now.millis() + i64::from(count.parse::<i32>().ok()?) * unit_minutes * 60_000);
        }
    }
    zone.read(text).or(ProcessingZone::default().read(text)).map(Timestamp::millis)
}
