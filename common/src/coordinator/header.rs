//! A coordinator's calendar and controls.

use chrono::DateTime;

use super::CRON_TIMEZONE;
use crate::calendar::{Cron, Period, Schedule, Series, Unit, Zone};
use crate::code::Code;
use crate::configuration::Configuration;
use crate::diagnostic::{Diagnostic, excerpt};
use crate::time::{ProcessingZone, Timestamp};
use crate::xml::Element;

/// The attributes in which a resolved element keeps what its frequency's function implied.
pub(super) const UNIT: &str = "freq_timeunit";
pub(super) const END_OF: &str = "end_of_duration";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Header {
    /// As written, which is what `coord:name()` gives.
    pub name: String,
    pub frequency: Frequency,
    pub start: Timestamp,
    pub end: Timestamp,
    pub zone: Zone,
    /// The zone as it was spelled.
    pub zone_id: String,
    pub controls: Controls,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Frequency {
    Every(Period),
    Cron { text: String, cron: Cron },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Controls {
    pub timeout_minutes: i32,
    /// Negative means no limit.
    pub concurrency: i32,
    pub throttle: i32,
    pub execution: Execution,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Execution {
    Fifo,
    Lifo,
    LastOnly,
    None,
}

impl Execution {
    const ALL: [Self; 4] = [Self::Fifo, Self::Lifo, Self::LastOnly, Self::None];

    pub fn name(self) -> &'static str {
        match self {
            Self::Fifo => "FIFO",
            Self::Lifo => "LIFO",
            Self::LastOnly => "LAST_ONLY",
            Self::None => "NONE",
        }
    }
}

impl Frequency {
    /// The number or the cron expression.
    pub fn text(&self) -> String {
        match self {
            Self::Every(period) => period.count.to_string(),
            Self::Cron { text, .. } => text.clone(),
        }
    }

    pub fn unit_name(&self) -> &'static str {
        match self {
            Self::Every(period) => period.unit.name(),
            Self::Cron { .. } => "CRON",
        }
    }
}

impl Header {
    pub(super) fn from_resolved(root: &Element) -> Result<Self, Diagnostic> {
        let text = root.attribute("frequency").unwrap_or_default();
        let frequency = match text.parse::<i32>() {
            Ok(_) => Frequency::Every(period(root)?),
            Err(_) => {
                let remedy = "give a number of minutes, a function such as ${coord:days(1)}, or five cron fields";
                let cron =
                    Cron::parse(text).map_err(|cause| invalid(root, "frequency", text, &cause).with_remedy(remedy))?;
                Frequency::Cron { text: text.to_owned(), cron }
            }
        };
        Ok(Self {
            name: root.attribute("name").unwrap_or_default().to_owned(),
            frequency,
            start: time(root, "start")?,
            end: time(root, "end")?,
            zone: zone(root)?,
            zone_id: root.attribute("timezone").unwrap_or_default().to_owned(),
            controls: Controls::from_resolved(root.child("controls").unwrap_or(root))?,
        })
    }

    pub fn schedule(&self, properties: &Configuration, processing: ProcessingZone) -> Schedule {
        match &self.frequency {
            Frequency::Every(period) => Schedule::Every(Series::new(self.start, *period, self.zone)),
            Frequency::Cron { cron, .. } => {
                let zone = if properties.get(CRON_TIMEZONE) == Some("job") { self.zone } else { processing.zone() };
                Schedule::Cron { cron: cron.clone(), zone, start: self.start }
            }
        }
    }
}

impl Controls {
    fn from_resolved(controls: &Element) -> Result<Self, Diagnostic> {
        let control =
            |name| controls.child(name).map_or((controls, String::new()), |found| (found, found.trimmed_text()));
        let number = |name| {
            let (element, text) = control(name);
            text.parse().map_err(|_| invalid(element, name, &text, "it is not a whole number"))
        };
        let (element, order) = control("execution");
        let execution = Execution::ALL.into_iter().find(|known| known.name() == order);
        let unknown =
            || invalid(element, "execution", &order, "no such order").with_remedy("use FIFO, LIFO, LAST_ONLY or NONE");
        Ok(Self {
            timeout_minutes: number("timeout")?,
            concurrency: number("concurrency")?,
            throttle: number("throttle")?,
            execution: execution.ok_or_else(unknown)?,
        })
    }
}

pub(super) fn invalid(element: &Element, name: &str, value: &str, cause: &str) -> Diagnostic {
    Diagnostic::error(Code::E1003, format!("{name} cannot be \"{}\": {cause}", excerpt(value))).at(element.position)
}

pub(super) fn period(element: &Element) -> Result<Period, Diagnostic> {
    let text = element.attribute("frequency").unwrap_or_default();
    let count = text.parse::<i32>().ok().filter(|count| *count > 0);
    Ok(Period {
        count: count.ok_or_else(|| invalid(element, "frequency", text, "it is not a positive whole number"))?.into(),
        unit: element.attribute(UNIT).and_then(Unit::parse).unwrap_or(Unit::Minute),
        from_next_start: element.attribute(END_OF).is_some_and(|flag| flag != "NONE"),
    })
}

/// Takes any offset, so that a stored job still opens after `oozie.processing.timezone` has changed.
pub(super) fn time(element: &Element, name: &str) -> Result<Timestamp, Diagnostic> {
    let text = element.attribute(name).unwrap_or_default();
    let time = DateTime::parse_from_str(text, "%Y-%m-%dT%H:%M%#z");
    Ok(Timestamp::from_millis(time.map_err(|_| invalid(element, name, text, "it is no time"))?.timestamp_millis()))
}

pub(super) fn zone(element: &Element) -> Result<Zone, Diagnostic> {
    let id = element.attribute("timezone").unwrap_or_default();
    Zone::parse(id).ok_or_else(|| {
        let unknown = invalid(element, "timezone", id, "there is no such zone");
        unknown.with_remedy("use an id such as Europe/Paris, or GMT+01:00").suggesting(id, Zone::ids())
    })
}
