//! A job's events as the lines of Oozie's server log, and `logfilter`, which picks among them.

use std::ops::RangeInclusive;

use howdah_common::calendar::MINUTE_MILLIS;
use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_common::id::JobId;
use howdah_common::time::{ProcessingZone, Timestamp};
use howdah_proto::api::{ReadLogRequest, read_log_request::Extent};
use howdah_proto::model::{Event, JobStatus, NodeStatus, SlotStatus, event::What};
use howdah_proto::record;

use super::{Reading, ViewError};
use crate::coordinator::Scope;

const LEVELS: [&str; 7] = ["ALL", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"];

/// How far a client has read, and what it wants.
pub struct LogReader {
    job: record::Job,
    /// A node's name or a slot's number.
    part: Option<String>,
    scope: Option<Scope>,
    extent: Extent,
    levels: Vec<String>,
    text: String,
    times: RangeInclusive<i64>,
    lines_left: usize,
    after: u64,
    is_finished: bool,
}

impl Reading<'_> {
    pub fn log(&self, request: &ReadLogRequest) -> Result<LogReader, ViewError> {
        let (id, part) = JobId::split(&request.id);
        let mut reader = LogReader {
            job: self.find(id.as_str())?,
            part: part.map(str::to_owned),
            scope: Scope::of(request.scope.as_ref(), self.settings.processing_zone)?,
            extent: request.extent(),
            levels: vec!["ALL".to_owned()],
            text: String::new(),
            times: i64::MIN..=i64::MAX,
            lines_left: usize::MAX,
            after: 0,
            is_finished: false,
        };
        // The Java client sends the word for no filter.
        for term in request.filter.split(';').filter(|term| !term.is_empty() && *term != "null") {
            reader.narrow(term, self.now, self.settings.processing_zone).ok_or_else(|| {
                Diagnostic::error(Code::E0302, format!("\"{}\" is no log filter", excerpt(term)))
                    .with_remedy("use loglevel=WARN|ERROR, text=WORDS, limit=10, recent=2h, start=TIME or end=TIME")
            })?;
        }
        Ok(reader)
    }
}

impl LogReader {
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// The wanted lines among the next page of events. There may be none, and yet more to come.
    pub fn read(&mut self, records: &Reading) -> Result<String, ViewError> {
        let page = records.events(&self.job.id, self.after)?;
        let lines = page.events.iter().filter(|event| self.wants(event)).map(|event| self.line(event));
        let lines: Vec<String> = lines.filter(|line| line.contains(&self.text)).take(self.lines_left).collect();
        self.after = page.events.last().map_or(self.after, |event| event.sequence);
        self.lines_left -= lines.len();
        self.is_finished = page.is_last_page || self.lines_left == 0;
        Ok(lines.concat())
    }

    fn narrow(&mut self, term: &str, now: Timestamp, zone: ProcessingZone) -> Option<()> {
        let (name, value) = term.split_once('=').unwrap_or((term, ""));
        let (first, last) = (self.job.start_time.unwrap_or(self.job.created_time), self.job.end_time);
        let moment = || time(value, zone).or_else(|| Some(first + span(value)?));
        match name.to_ascii_lowercase().as_str() {
            "loglevel" if value.is_empty() => {}
            "loglevel" if value.split('|').all(|level| LEVELS.contains(&level)) => {
                self.levels = value.split('|').map(str::to_owned).collect();
            }
            "text" => self.text = value.to_owned(),
            "limit" => self.lines_left = usize::try_from(value.parse::<i32>().ok()?).unwrap_or(usize::MAX),
            "recent" => self.times = last.unwrap_or(now.millis()) - span(value)?..=*self.times.end(),
            "start" => self.times = moment()?..=*self.times.end(),
            "end" => self.times = *self.times.start()..=moment()?,
            "debug" => {}
            _ => return None,
        }
        Some(())
    }

    fn wants(&self, event: &Event) -> bool {
        let in_extent = match self.extent {
            Extent::All => true,
            Extent::Errors => level(event) != "INFO",
            Extent::Audit => part(event).is_none(),
        };
        let in_scope = |scope: &Scope| match &event.what {
            Some(What::Slot(slot)) => scope.touches(slot.number..=slot.number.max(slot.last_number), slot.nominal_time),
            _ => false,
        };
        in_extent
            && (self.part.is_none() || self.part == part(event))
            && self.scope.as_ref().is_none_or(in_scope)
            && self.levels.iter().any(|wanted| wanted == "ALL" || wanted == level(event))
            && self.times.contains(&event.time)
    }

    fn line(&self, event: &Event) -> String {
        let time = Timestamp::from_millis(event.time).utc().format("%Y-%m-%d %H:%M:%S,%3f");
        let record::Job { user, name, id, .. } = &self.job;
        let action = part(event).map(|part| format!("{id}@{part}")).unwrap_or_default();
        let text = format!("USER[{user}] GROUP[-] TOKEN[] APP[{name}] JOB[{id}] ACTION[{action}] {}", event.message);
        // Indented, so that a user's text cannot pass for a line of the log.
        format!("{time} {:>5} Howdah - {}\n", level(event), text.replace('\r', "").replace('\n', "\n\t"))
    }
}

fn part(event: &Event) -> Option<String> {
    match event.what.as_ref()? {
        What::Node(node) => Some(node.name.clone()),
        What::Slot(slot) => Some(slot.number.to_string()),
        What::Job(_) => None,
    }
}

fn level(event: &Event) -> &'static str {
    use NodeStatus::{Error, Failed, StartManual, StartRetry, UserRetry};
    match &event.what {
        Some(What::Job(job)) if job.status() == JobStatus::Failed => "ERROR",
        Some(What::Node(node)) if node.status() == Failed => "ERROR",
        Some(What::Node(node)) if matches!(node.status(), Error | StartManual | StartRetry | UserRetry) => "WARN",
        Some(What::Slot(slot)) if slot.status() == SlotStatus::Failed => "ERROR",
        Some(What::Slot(slot)) if slot.status().is_failure() => "WARN",
        _ => "INFO",
    }
}

/// As a definition writes a time, or as the log does: `2024-01-31 12:00:30`, in UTC.
fn time(text: &str, zone: ProcessingZone) -> Option<i64> {
    let logged = || {
        let (minute, seconds) = text.rsplit_once(':')?;
        let minute = ProcessingZone::default().read(&format!("{}Z", minute.replace(' ', "T")))?;
        Some(minute.millis() + i64::from(seconds.split(',').next()?.parse::<u8>().ok()?) * 1000)
    };
    zone.read(text).or(ProcessingZone::default().read(text)).map(Timestamp::millis).or_else(logged)
}

/// `30m` or `2h`, in milliseconds. A bare number is hours.
fn span(text: &str) -> Option<i64> {
    let (count, unit) = match text.strip_suffix('m') {
        Some(minutes) => (minutes, MINUTE_MILLIS),
        None => (text.strip_suffix('h').unwrap_or(text), 60 * MINUTE_MILLIS),
    };
    Some(i64::from(count.parse::<i32>().ok()?) * unit)
}
