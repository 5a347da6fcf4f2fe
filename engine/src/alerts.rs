//! Alerts for people. Each is stored with the change that it tells of, until its recipient has taken it.

use std::time::Duration;

use howdah_common::alerts::{Audience, Kind};
use howdah_common::id::{JobId, JobKind};
use howdah_common::secrets::Secrets;
use howdah_common::time::Timestamp;
use howdah_proto::record::{self, alert::Recipient};

use crate::agenda::Task;
use crate::jobs;
use crate::messages::Effect;
use crate::open::edit_any;
use crate::records::{ALERTS, LIVE_JOBS};
use crate::turn::{Outcome, Turn};
use crate::version::{MIGRATION_VERSION, cluster_version};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(300);
/// It outlasts a long weekend. Without a limit, a mistyped address would have alerts pile up for ever.
const PATIENCE_DAYS: i64 = 7;

pub struct News {
    /// A job, `JOB@SLOT` or `JOB@NODE`.
    pub subject_id: String,
    pub summary: String,
    pub detail: String,
}

/// The site's audience and a job's own, of which at least one wants alerts of this kind.
pub struct Listeners {
    kind: Kind,
    own: Audience,
}

impl Listeners {
    pub fn of(turn: &mut Turn, job: &str, kind: Kind) -> Outcome<Option<Self>> {
        // Only a coordinator's submission checks these properties.
        let own = Audience::read(&turn.cache.captured(turn.records, job)?.properties).unwrap_or_default();
        let is_wanted = own.wants(kind) || turn.settings.alerts.wants(kind);
        Ok((is_wanted && cluster_version(turn.records)? >= MIGRATION_VERSION).then_some(Self { kind, own }))
    }

    /// The job's, or else the site's.
    pub fn setting(&self, turn: &Turn, of: impl Fn(&Audience) -> Option<u32>) -> Option<u32> {
        of(&self.own).or(of(&turn.settings.alerts))
    }

    pub fn tell(self, turn: &mut Turn, job: &mut record::Job, news: News) -> Outcome {
        let secrets = Secrets::among(turn.cache.captured(turn.records, &job.id)?.properties.iter());
        let [summary, detail] = [&news.summary, news.detail.trim_end()].map(|text| secrets.text(text).into_owned());
        jobs::log(turn, job, format!("alert: {summary}"), None);
        let alert = record::Alert {
            id: format!("{}#{}", job.id, job.events),
            kind: self.kind.name().to_owned(),
            time: turn.now.millis(),
            subject_id: news.subject_id,
            job_name: job.name.clone(),
            user: job.user.clone(),
            summary,
            detail,
            ..Default::default()
        };
        let (mut told, site) = (Vec::new(), &turn.settings.alerts);
        for (audience, is_jobs_own) in [(site, false), (&self.own, true)].into_iter().filter(|it| it.0.wants(self.kind))
        {
            let webhooks = audience.webhooks.iter().cloned().map(Recipient::Webhook);
            for recipient in webhooks.chain(audience.mailboxes.iter().cloned().map(Recipient::Mailbox)).map(Some) {
                if !told.contains(&recipient) {
                    told.push(recipient.clone());
                    let copy = record::Alert { copy: told.len() as u32, recipient, is_jobs_own, ..alert.clone() };
                    ALERTS.put(turn.records, key(&copy), &copy);
                    turn.wake(task(&copy));
                }
            }
        }
        Ok(())
    }
}

fn key(alert: &record::Alert) -> (&str, u64) {
    (&alert.id, alert.copy.into())
}

fn task(alert: &record::Alert) -> Task {
    Task::Alert { id: alert.id.clone(), copy: alert.copy }
}

/// For a cluster that has just become able to store alerts: a coordinator may end soon, and any open slot be late.
pub fn begin_watching(turn: &mut Turn) -> Outcome {
    for job in LIVE_JOBS.all(turn.records, ())?.into_iter().filter(|it| jobs::kind_of(&it.id) == JobKind::Coordinator) {
        turn.wake(Task::Recover { job: job.id.clone() });
        turn.wake(Task::RecoverRest { job: job.id });
    }
    Ok(())
}

pub fn deliver(turn: &mut Turn, id: &str, copy: u32) -> Outcome {
    match ALERTS.get(turn.records, (id, u64::from(copy)))? {
        Some(it) if it.next_time > turn.now.millis() => turn.wake_at(Timestamp::from_millis(it.next_time), task(&it)),
        Some(alert) => turn.out.effects.push(Effect::Deliver(alert.into())),
        None => {}
    }
    Ok(())
}

/// Of the failures, only the first and the last go into the logs.
pub fn settle(turn: &mut Turn, tried: &record::Alert, result: &Result<(), String>) -> Outcome {
    let Some(mut alert) = ALERTS.get(turn.records, key(tried))? else { return Ok(()) };
    ALERTS.delete(turn.records, key(tried));
    let Err(fault) = result else { return Ok(()) };
    let fate = if Timestamp::from_millis(alert.time).plus_minutes(PATIENCE_DAYS * 1440) <= turn.now {
        format!("was given up after {PATIENCE_DAYS} days")
    } else {
        let next = turn.now + FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(alert.failed_tries)).min(MAX_PAUSE);
        (alert.failed_tries, alert.next_time, alert.fault) = (alert.failed_tries + 1, next.millis(), fault.clone());
        ALERTS.put(turn.records, key(&alert), &alert);
        turn.wake_at(next, task(&alert));
        if alert.failed_tries > 1 {
            return Ok(());
        }
        "is tried again".to_owned()
    };
    let message = format!("an alert about {} {fate}: {fault}", alert.subject_id);
    turn.out.effects.push(Effect::Alert(message.clone()));
    edit_any(turn, JobId::split(&alert.subject_id).0.as_str(), |turn, job| {
        jobs::log(turn, job, message, None);
        Ok(())
    })
}
