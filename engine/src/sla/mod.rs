//! Service levels. Jobs, actions and slots register theirs and note their progress; a timer judges the deadlines.

mod adjustment;
mod mail;
#[cfg(test)]
mod tests;
mod verdicts;

use howdah_common::calendar::MINUTE_MILLIS;
use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_common::time::Timestamp;
use howdah_common::xml::Element;
use howdah_proto::model::{JobStatus, NodeStatus, Property, SlaEvent, SlotStatus};
use howdah_proto::record::{self, Sla};

pub(crate) use self::adjustment::Adjustment;
pub(crate) use self::mail::take_outcome;
pub(crate) use self::verdicts::{Limit, Standing};
use crate::agenda::Task;
use crate::jobs;
use crate::open::edit_any;
use crate::records::{CLUSTER, OPEN_SLAS, SLA_EVENTS, SLAS};
use crate::turn::{Outcome, Turn};

const WORKFLOW_ACTION: &str = "WORKFLOW_ACTION";

/// What an SLA is about.
pub struct Subject<'a> {
    job: &'a record::Job,
    id: String,
    parent_id: &'a str,
    app_type: &'static str,
    status: &'static str,
    is_muted: bool,
}

impl<'a> Subject<'a> {
    /// The workflow itself, or one of its actions.
    pub fn workflow(job: &'a record::Job, node: Option<&str>) -> Self {
        let (id, parent_id, app_type) = match node {
            Some(node) => (format!("{}@{node}", job.id), "", WORKFLOW_ACTION),
            None => (job.id.clone(), job.parent_id.as_str(), "WORKFLOW_JOB"),
        };
        Self { job, id, parent_id, app_type, status: JobStatus::Prep.name(), is_muted: false }
    }

    pub fn slot(job: &'a record::Job, id: String, is_muted: bool) -> Self {
        Self {
            job,
            id,
            parent_id: &job.id,
            app_type: "COORDINATOR_ACTION",
            status: SlotStatus::Waiting.name(),
            is_muted,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Nothing,
    Started,
    /// With its name among the events of version 0.1: SUCCEEDED, KILLED or FAILED.
    Ended(&'static str),
}

impl Progress {
    const SUCCEEDED: Self = Self::Ended("SUCCEEDED");

    pub fn of_job(status: JobStatus) -> Self {
        match status {
            JobStatus::Running => Self::Started,
            _ if status.has_ended() => Self::Ended(status.name()),
            _ => Self::Nothing,
        }
    }

    pub fn of_node(status: NodeStatus) -> Self {
        match status {
            NodeStatus::Running => Self::Started,
            NodeStatus::Ok => Self::SUCCEEDED,
            _ if status.has_ended() => Self::Ended("FAILED"),
            _ => Self::Nothing,
        }
    }

    pub fn of_slot(status: SlotStatus) -> Self {
        match status {
            SlotStatus::Running => Self::Started,
            SlotStatus::Timedout => Self::Ended("FAILED"),
            SlotStatus::Succeeded | SlotStatus::Killed | SlotStatus::Failed => Self::Ended(status.name()),
            _ => Self::Nothing,
        }
    }
}

/// Starts the SLA afresh, from an evaluated `<sla:info>`.
pub fn register(turn: &mut Turn, subject: Subject, block: &Element) -> Outcome {
    let text = |name| block.child_text(name).unwrap_or_default();
    let span = |name| Some(text(name)).filter(|text| !text.is_empty()).map(|text| span_millis(name, &text)).transpose();
    let (zone, nominal) = (turn.settings.processing_zone, text("nominal-time"));
    let unfit = || Diagnostic::error(Code::E1007, format!("the SLA's nominal-time: {}", zone.misread(&nominal)));
    let is_old = block.namespace.ends_with(":0.1");
    let listed = text("alert-events").replace('"', "").to_uppercase();
    let known = |event: &str| {
        if Limit::ALL.iter().any(|limit| event == limit.miss() || event == limit.met()) { event } else { "END_MISS" }
            .to_owned()
    };
    let sla = Sla {
        id: subject.id,
        parent_id: subject.parent_id.to_owned(),
        app_name: if is_old { text("app-name") } else { subject.job.name.clone() },
        app_type: subject.app_type.to_owned(),
        user: subject.job.user.clone(),
        job_status: subject.status.to_owned(),
        is_old,
        created_time: turn.now.millis(),
        nominal_time: zone.read(&nominal).ok_or_else(unfit)?.millis(),
        should_start: span("should-start")?,
        should_end: span("should-end")?.unwrap_or(0),
        max_duration: span("max-duration").unwrap_or_default(),
        alert_events: if listed.is_empty() {
            turn.settings.sla_alert_events.clone()
        } else {
            listed.split(',').map(|event| known(event.trim())).collect()
        },
        alert_contact: text("alert-contact"),
        is_muted: subject.is_muted,
        message: text("notification-msg"),
        upstream_apps: text("upstream-apps"),
        ..Default::default()
    };
    if is_old {
        let details = block.elements().map(|field| Property::new(&field.name, field.trimmed_text())).collect();
        let (expected_start, expected_end) =
            (sla.should_start.map(|span| sla.nominal_time + span), Some(sla.nominal_time + sla.should_end));
        let (user, group) = (sla.user.clone(), subject.job.acl.clone());
        list(
            turn,
            &sla,
            SlaEvent {
                status: "CREATED".into(),
                user,
                group,
                expected_start,
                expected_end,
                details,
                ..Default::default()
            },
        )?;
    }
    store(turn, &subject.job.id, sla);
    Ok(())
}

/// From a number of minutes, which may have a fraction.
fn span_millis(name: &str, minutes: &str) -> Result<i64, Diagnostic> {
    let unfit = || Diagnostic::error(Code::E1007, format!("the SLA's {name} cannot be \"{}\"", excerpt(minutes)));
    let minutes = minutes.parse::<f64>().ok().filter(|minutes| (0.0..=f64::from(i32::MAX)).contains(minutes));
    Ok((minutes.ok_or_else(unfit)? * MINUTE_MILLIS as f64) as i64)
}

fn store(turn: &mut Turn, job: &str, mut sla: Sla) {
    sla.modified_time = turn.now.millis();
    SLAS.put(turn.records, (job, &sla.id), &sla);
    if !sla.is_old {
        OPEN_SLAS.put(turn.records, (job, &sla.id), &record::JobRef { id: sla.id.clone() });
        turn.wake(Task::Sla { job: job.to_owned(), id: sla.id });
    }
}

/// Adds to the list of events of version 0.1.
fn list(turn: &mut Turn, sla: &Sla, event: SlaEvent) -> Outcome {
    let mut cluster = CLUSTER.get(turn.records, ())?.unwrap_or_default();
    cluster.sla_events += 1;
    CLUSTER.put(turn.records, (), &cluster);
    // As in Oozie, only a slot repeats its application's name after the registration.
    let is_named = event.status == "CREATED" || sla.app_type == "COORDINATOR_ACTION";
    let app_name = if is_named { sla.app_name.clone() } else { String::new() };
    let (sla_id, app_type) = (sla.id.clone(), sla.app_type.clone());
    let event = SlaEvent { sequence: cluster.sla_events, time: turn.now.millis(), sla_id, app_type, app_name, ..event };
    SLA_EVENTS.put(turn.records, event.sequence, &event);
    Ok(())
}

/// Does nothing if `id` has no SLA.
pub fn note(turn: &mut Turn, job: &str, id: &str, status: &str, progress: Progress) -> Outcome {
    let Some(mut sla) = SLAS.get(turn.records, (job, id))? else { return Ok(()) };
    let now = turn.now.millis();
    sla.job_status = status.to_owned();
    let event = match progress {
        Progress::Started if sla.actual_start.is_none() => {
            sla.actual_start = Some(now);
            Some("STARTED")
        }
        Progress::Ended(name) if sla.actual_end.is_none() => {
            (sla.actual_end, sla.succeeded) = (Some(now), progress == Progress::SUCCEEDED);
            // As in Oozie, the list has no ending for an action.
            Some(name).filter(|_| sla.app_type != WORKFLOW_ACTION)
        }
        _ => None,
    };
    if let Some(status) = event.filter(|_| sla.is_old) {
        list(turn, &sla, SlaEvent { status: status.to_owned(), ..Default::default() })?;
    }
    store(turn, job, sla);
    Ok(())
}

pub fn forget(turn: &mut Turn, job: &str, id: &str) {
    SLAS.delete(turn.records, (job, id));
    OPEN_SLAS.delete(turn.records, (job, id));
}

/// Raises each event once, when it is certain. The event and its mail are one commit, so no leader loses or repeats it.
pub fn judge(turn: &mut Turn, job: &str, id: &str) -> Outcome {
    let Some(mut sla) = SLAS.get(turn.records, (job, id))? else { return Ok(()) };
    let (mut fresh, mut next_deadline) = (Vec::new(), None);
    for limit in Limit::ALL
        .into_iter()
        .filter(|limit| sla.raised.iter().all(|event| event != limit.met() && event != limit.miss()))
    {
        match limit.standing(&sla, turn.now.millis()) {
            Standing::Met if sla.succeeded || limit == Limit::Start => fresh.push(limit.met()),
            // A job that failed has missed, however early.
            Standing::Met | Standing::Missed => fresh.push(limit.miss()),
            Standing::Open(_) if sla.actual_end.is_some() => fresh.push(limit.miss()),
            Standing::Open(deadline) => next_deadline = next_deadline.into_iter().chain([deadline + 1]).min(),
            Standing::Unset => {}
        }
    }
    match next_deadline {
        Some(at) => turn.wake_at(Timestamp::from_millis(at), Task::Sla { job: job.to_owned(), id: id.to_owned() }),
        None => OPEN_SLAS.delete(turn.records, (job, id)),
    }
    if fresh.is_empty() {
        return Ok(());
    }
    sla.raised.extend(fresh.iter().map(|event| event.to_string()));
    SLAS.put(turn.records, (job, id), &sla);
    edit_any(turn, job, |turn, job| {
        for event in fresh {
            jobs::log(turn, job, format!("the SLA of {id}: {event}"), None);
            if !sla.is_muted && !sla.alert_contact.is_empty() && sla.alert_events.iter().any(|listed| listed == event) {
                mail::send(turn, job, &sla, event);
            }
        }
        Ok(())
    })
}
