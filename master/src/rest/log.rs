//! A job's events as the lines of Oozie's server log, and `logfilter`, which picks among them.

use std::time::SystemTime;

use axum::http::header;
use axum::response::IntoResponse;
use chrono::NaiveDateTime;
use futures::{StreamExt, TryStreamExt, future};
use howdah_common::code::Code;
use howdah_common::diagnostic::excerpt;
use howdah_common::time::Timestamp;
use howdah_proto::api::{Job, ReadEventsRequest};
use howdah_proto::model::{Event, JobStatus, NodeStatus, event::What};
use tonic::Request;

use super::Answer;
use super::call::Call;
use super::failure::Failure;

const LEVELS: [&str; 7] = ["ALL", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"];
const MINUTE_MS: i64 = 60_000;

#[derive(Clone, Copy)]
pub enum Extent {
    All,
    Errors,
    JobChanges,
}

pub async fn show(call: &Call, job: &Job, only_node: Option<&str>, extent: Extent) -> Answer {
    let filter = Filter::parse(call.params.get("logfilter").unwrap_or_default(), job)?;
    let request = ReadEventsRequest { user: call.user.clone(), job_id: job.id.clone(), after: 0, follow: false };
    let events = call.jobs.read_events(Request::new(request)).await?.into_inner();
    let lines = events.try_filter_map(|event| {
        let in_extent = match extent {
            Extent::All => true,
            Extent::Errors => level(&event) != "INFO",
            Extent::JobChanges => matches!(event.what, Some(What::Job(_))),
        };
        let wanted = in_extent && only_node.is_none_or(|name| node_name(&event) == Some(name));
        future::ok(wanted.then(|| line(job, &event)).filter(|line| filter.admits(&event, line)))
    });
    let text: String = lines.take(filter.limit).try_collect().await?;
    let headers = [(header::CONTENT_TYPE, "text/plain;charset=UTF-8"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, text).into_response())
}

fn node_name(event: &Event) -> Option<&str> {
    match &event.what {
        Some(What::Node(node)) => Some(&node.name),
        _ => None,
    }
}

fn level(event: &Event) -> &'static str {
    use NodeStatus::{Error, Failed, StartManual, StartRetry, UserRetry};
    match &event.what {
        Some(What::Job(job)) if job.status() == JobStatus::Failed => "ERROR",
        Some(What::Node(node)) if node.status() == Failed => "ERROR",
        Some(What::Node(node)) if matches!(node.status(), Error | StartManual | StartRetry | UserRetry) => "WARN",
        _ => "INFO",
    }
}

fn line(job: &Job, event: &Event) -> String {
    let time = Timestamp::from_millis(event.time).utc().format("%Y-%m-%d %H:%M:%S,%3f");
    let action = node_name(event).map(|name| format!("{}@{name}", job.id)).unwrap_or_default();
    let Job { user, name, id, .. } = job;
    let text = format!("USER[{user}] GROUP[-] TOKEN[] APP[{name}] JOB[{id}] ACTION[{action}] {}", event.message);
    // Indented, so that a user's text cannot pass for a line of the log.
    format!("{time} {:>5} Howdah - {}\n", level(event), text.replace('\r', "").replace('\n', "\n\t"))
}

struct Filter<'a> {
    levels: Vec<&'a str>,
    text: &'a str,
    limit: usize,
    from: i64,
    until: i64,
}

impl<'a> Filter<'a> {
    fn parse(terms: &'a str, job: &Job) -> Result<Self, Failure> {
        let mut filter = Self { levels: vec!["ALL"], text: "", limit: usize::MAX, from: i64::MIN, until: i64::MAX };
        // The Java client sends the word for no filter.
        for term in terms.split(';').filter(|term| !term.is_empty() && *term != "null") {
            filter.add(term, job).ok_or_else(|| {
                let known = "loglevel=WARN|ERROR, text=WORDS, limit=10, recent=2h, start=TIME and end=TIME";
                Failure::new(Code::E0302, format!("\"{}\" is no log filter; there are {known}", excerpt(term)))
            })?;
        }
        Ok(filter)
    }

    fn add(&mut self, term: &'a str, job: &Job) -> Option<()> {
        let (name, value) = term.split_once('=').unwrap_or((term, ""));
        let last = job.end_time.unwrap_or_else(|| Timestamp::from(SystemTime::now()).millis());
        let moment = || time(value).or_else(|| Some(job.start_time.unwrap_or(job.created_time) + span(value)?));
        match name.to_ascii_lowercase().as_str() {
            "loglevel" if value.is_empty() => {}
            "loglevel" if value.split('|').all(|level| LEVELS.contains(&level)) => {
                self.levels = value.split('|').collect()
            }
            "text" => self.text = value,
            "limit" => self.limit = usize::try_from(value.parse::<i32>().ok()?).unwrap_or(usize::MAX),
            "recent" => self.from = last - span(value)?,
            "start" => self.from = moment()?,
            "end" => self.until = moment()?,
            "debug" => {}
            _ => return None,
        }
        Some(())
    }

    fn admits(&self, event: &Event, line: &str) -> bool {
        self.levels.iter().any(|wanted| *wanted == "ALL" || *wanted == level(event))
            && (self.from..=self.until).contains(&event.time)
            && line.contains(self.text)
    }
}

fn time(text: &str) -> Option<i64> {
    let layouts = ["%Y-%m-%dT%H:%MZ", "%Y-%m-%d %H:%M:%S"];
    let parsed = layouts.iter().find_map(|layout| NaiveDateTime::parse_from_str(text, layout).ok())?;
    Some(parsed.and_utc().timestamp_millis())
}

/// `30m` or `2h`, in milliseconds. A bare number is hours.
fn span(text: &str) -> Option<i64> {
    let (count, unit) = match text.strip_suffix('m') {
        Some(minutes) => (minutes, MINUTE_MS),
        None => (text.strip_suffix('h').unwrap_or(text), 60 * MINUTE_MS),
    };
    Some(i64::from(count.parse::<i32>().ok()?) * unit)
}
