//! The URLs that a job asks to have called as it moves. Each stays stored until it has been tried, so that a change
//! of leader may repeat a call and never loses one.

use howdah_common::configuration::Configuration;
use howdah_common::names;
use howdah_proto::record;

use crate::jobs;
use crate::messages::Effect;
use crate::open::edit_any;
use crate::records::NOTIFICATIONS;
use crate::turn::{Outcome, Turn};

/// The job properties that hold a URL and its proxy.
pub struct Channel {
    url: &'static str,
    proxy: &'static str,
}

pub const WORKFLOW: Channel =
    Channel { url: names::WORKFLOW_NOTIFICATION_URL, proxy: names::WORKFLOW_NOTIFICATION_PROXY };
pub const NODE: Channel = Channel { url: names::ACTION_NOTIFICATION_URL, proxy: names::WORKFLOW_NOTIFICATION_PROXY };
pub const SLOT: Channel =
    Channel { url: "oozie.coord.action.notification.url", proxy: "oozie.coord.action.notification.proxy" };

impl Channel {
    /// Announces the job's latest event, if the job asks for that. `tokens` are such as `("$status", "RUNNING")`.
    pub fn announce(&self, turn: &mut Turn, job: &record::Job, properties: &Configuration, tokens: &[(&str, &str)]) {
        let Some(template) = properties.get(self.url) else { return };
        let url = tokens.iter().fold(template.to_owned(), |url, (token, value)| url.replace(token, value));
        let proxy = properties.get(self.proxy).or(turn.settings.notification_proxy.as_deref()).unwrap_or_default();
        let call = record::Notification { job_id: job.id.clone(), sequence: job.events, url, proxy: proxy.to_owned() };
        NOTIFICATIONS.put(turn.records, (&job.id, job.events), &call);
        turn.out.effects.push(Effect::Notify(call));
    }
}

/// A call that was given up goes into the job's log, and changes nothing else.
pub fn settle(turn: &mut Turn, call: &record::Notification, result: &Result<(), String>) -> Outcome {
    NOTIFICATIONS.delete(turn.records, (&call.job_id, call.sequence));
    let Err(cause) = result else { return Ok(()) };
    edit_any(turn, &call.job_id, |turn, job| {
        jobs::log(turn, job, format!("the notification of event {} was given up: {cause}", call.sequence), None);
        Ok(())
    })
}
