//! A dataset: a series of times, and the path that each one has.

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};

use super::header;
use crate::calendar::Series;
use crate::code::Code;
use crate::diagnostic::{Diagnostic, excerpt};
use crate::el::{self, Context, Function, Value};
use crate::location;
use crate::time::{ProcessingZone, Timestamp};
use crate::xml::Element;

/// They survive submission, and are filled in for each instance.
pub(super) const TEMPLATE_VARIABLES: [&str; 5] = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dataset {
    pub series: Series,
    template: String,
    /// Empty if the instance's own path is awaited.
    pub done_flag: String,
}

impl Dataset {
    pub(super) fn from_resolved(element: &Element) -> Result<Self, Diagnostic> {
        let (period, first) = (header::period(element)?, header::time(element, "initial-instance")?);
        if first.millis() < 0 {
            let early = Diagnostic::error(Code::E1021, "initial-instance lies before 1970").at(element.position);
            return Err(early.with_remedy("use 1970-01-01T00:00Z or later"));
        }
        let template = element.child_text("uri-template").unwrap_or_default();
        let done_flag = element.child_text("done-flag").unwrap_or_else(|| "_SUCCESS".to_owned());
        // A partition is its own flag.
        let done_flag = if template.starts_with("hcat://") { String::new() } else { done_flag };
        Ok(Self { series: Series::new(first, period, header::zone(element)?), template, done_flag })
    }

    /// The same, as if it had begun ten years before `time`.
    pub(super) fn begun_long_before(&self, time: Timestamp) -> Self {
        Self { series: self.series.reaching_back_to(time.plus_minutes(-10 * 366 * 1440)), ..self.clone() }
    }

    /// With `${YEAR}` and the like still in it.
    pub fn template(&self) -> &str {
        &self.template
    }

    /// Whether both have the same instances, however each spells their paths.
    pub fn is_stored_like(&self, other: &Self) -> bool {
        location::within(&self.template, &other.template) && location::within(&other.template, &self.template)
    }

    /// The time of the instance that `uri` is or lies in, as far as its path tells. A field that it lacks is at its least.
    pub fn time_of(&self, uri: &str, zone: ProcessingZone) -> Option<Timestamp> {
        let (template, place) = (location::place_of(&self.template), location::place_of(uri));
        let mut pieces = template.split("${");
        let (mut rest, mut fields) = (place.strip_prefix(pieces.next()?)?, [1970, 1, 1, 0, 0]);
        for piece in pieces {
            let (variable, literal) = piece.split_once('}')?;
            let field = TEMPLATE_VARIABLES.iter().position(|name| *name == variable.trim())?;
            let (digits, after) = rest.split_at_checked(if field == 0 { 4 } else { 2 })?;
            (fields[field], rest) = (digits.parse().ok()?, after.strip_prefix(literal)?);
        }
        let [year, month, day, hour, minute] = fields;
        let local = NaiveDate::from_ymd_opt(year.try_into().ok()?, month, day)?.and_hms_opt(hour, minute, 0)?;
        Some(zone.zone().moment(local))
    }

    /// The path whose existence says that the instance at `uri` is there.
    pub fn flagged(&self, uri: &str) -> String {
        if self.done_flag.is_empty() { uri.to_owned() } else { format!("{uri}/{}", self.done_flag) }
    }

    /// The instance's URI, as it is passed to the workflow.
    pub fn uri(&self, instance: Timestamp, zone: ProcessingZone) -> Result<String, Diagnostic> {
        let uri = el::evaluate(&self.template, &Instance(zone.zone().local(instance)));
        let uri = uri.map_err(|error| error.diagnostic(Code::E1004))?;
        match illegal_character(&uri) {
            None => Ok(uri),
            Some(character) => {
                let message =
                    format!("the uri-template gives \"{}\", and no URI has {character:?} there", excerpt(&uri));
                Err(Diagnostic::error(Code::E1012, message)
                    .with_remedy("use coord:formatTime for text that is no path"))
            }
        }
    }
}

/// Oozie refuses every space. Howdah allows one in a full path, as the folders of a laptop often have them.
fn illegal_character(uri: &str) -> Option<char> {
    let front = uri.split('/').next().unwrap_or_default();
    if front.contains(':') && !front.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return Some(':');
    }
    let is_path = uri.starts_with('/') || front.ends_with(':');
    uri.chars().find(|next| next.is_control() || "\"<>\\^`{|}".contains(*next) || (*next == ' ' && !is_path))
}

struct Instance(NaiveDateTime);

impl Context for Instance {
    fn variable(&self, name: &str) -> Option<Value> {
        let number = match name {
            "YEAR" => return Some(Value::Integer(self.0.year().into())),
            "MONTH" => self.0.month(),
            "DAY" => self.0.day(),
            "HOUR" => self.0.hour(),
            "MINUTE" => self.0.minute(),
            _ => return None,
        };
        Some(format!("{number:02}").into())
    }

    fn functions() -> impl Iterator<Item = Function<Self>> {
        std::iter::empty()
    }
}
