//! An SLA's alert. It is an `email` attempt that belongs to no node, so it is stored until a worker has sent it once.

use howdah_common::calendar::MINUTE_MILLIS;
use howdah_common::time::Timestamp;
use howdah_common::xml::Element;
use howdah_proto::ASSIGNMENT_VERSION;
use howdah_proto::record::{self, Sla};
use howdah_proto::worker::{self, Assignment, outcome::Ending};

use super::Limit;
use crate::open::edit_any;
use crate::turn::{Outcome, Turn};
use crate::{fleet, jobs};

pub fn send(turn: &mut Turn, job: &mut record::Job, sla: &Sla, event: &str) {
    // Mail filters match on Oozie's subject.
    let subject = format!("OOZIE - SLA {event} (AppName={}, JobID={})", sla.app_name, sla.id);
    let mut email = Element::new("email");
    for (name, text) in [("to", &sla.alert_contact), ("subject", &subject), ("body", &body(sla, event))] {
        email.push(Element::new(name).with_text(text));
    }
    let assignment = Assignment {
        version: ASSIGNMENT_VERSION,
        job_id: job.id.clone(),
        job_name: job.name.clone(),
        user: job.user.clone(),
        action_type: "email".to_owned(),
        action_xml: email.to_compact(),
        app_folder: turn.settings.default_file_system.clone(),
        ..Default::default()
    };
    fleet::queue(turn, job, assignment);
}

fn body(sla: &Sla, event: &str) -> String {
    let time =
        |millis: Option<i64>| millis.map(|millis| Timestamp::from_millis(millis).to_string()).unwrap_or_default();
    let minutes = |millis: Option<i64>| millis.map(|millis| (millis / MINUTE_MILLIS).to_string()).unwrap_or_default();
    let fields = [
        ("SLA Status", event.to_owned()),
        ("Job Status", sla.job_status.clone()),
        ("Notification Message", sla.message.clone()),
        ("App Name", sla.app_name.clone()),
        ("App Type", sla.app_type.clone()),
        ("User", sla.user.clone()),
        ("Job ID", sla.id.clone()),
        ("Parent Job ID", sla.parent_id.clone()),
        ("Upstream Apps", sla.upstream_apps.clone()),
        ("Nominal Time", time(Some(sla.nominal_time))),
        ("Expected Start Time", time(Limit::Start.times(sla).0)),
        ("Actual Start Time", time(sla.actual_start)),
        ("Expected End Time", time(Limit::End.times(sla).0)),
        ("Actual End Time", time(sla.actual_end)),
        ("Expected Duration (in mins)", minutes(Limit::expected_duration(sla))),
        ("Actual Duration (in mins)", minutes(sla.actual_end.zip(sla.actual_start).map(|(end, start)| end - start))),
    ];
    fields.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name} - {value}\n")).collect()
}

pub fn take_outcome(turn: &mut Turn, assignment: &Assignment, outcome: &worker::Outcome) -> Outcome {
    let message = match outcome.ending() {
        Ending::Succeeded => "an SLA alert was mailed".to_owned(),
        _ => format!("an SLA alert could not be mailed: {}", outcome.error_message),
    };
    edit_any(turn, &assignment.job_id, |turn, job| {
        jobs::log(turn, job, message, None);
        Ok(())
    })
}
