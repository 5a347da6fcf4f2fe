//! When a coordinator and its slots call for an alert.

use howdah_common::alerts::{DEFAULT_ENDING_DAYS, Kind};
use howdah_common::diagnostic::Diagnostics;
use howdah_common::time::Timestamp;
use howdah_proto::model::{JobStatus, SlotStatus};
use howdah_proto::record::Slot;

use super::roster::Roster;
use crate::alerts::{Listeners, News};
use crate::records::{JOBS, SLAS};
use crate::turn::Outcome;
use crate::views::Reading;

impl Roster<'_, '_> {
    fn listeners(&mut self, kind: Kind) -> Outcome<Option<Listeners>> {
        Listeners::of(self.turn, &self.job.id, kind)
    }

    fn reading(&self) -> Reading<'_> {
        Reading::new(self.turn.records, self.turn.settings, self.turn.now)
    }

    fn shown(&self, time: i64) -> String {
        self.turn.settings.processing_zone.format(Timestamp::from_millis(time))
    }

    fn news_of(&self, slot: &Slot, what: &str, detail: String) -> News {
        let summary = format!("{}: the slot of {} {what}", self.job.name, self.shown(slot.nominal_time));
        News { subject_id: self.slot_id(slot.number), summary, detail }
    }

    /// For a slot that has just changed by itself. Whoever kills one needs no alert.
    pub fn alert_of_ending(&mut self, slot: &Slot) -> Outcome {
        let (kind, what) = match slot.status() {
            SlotStatus::Timedout => (Kind::TimedOut, "has timed out"),
            SlotStatus::Failed | SlotStatus::Killed => (Kind::Failed, "has failed"),
            _ => return Ok(()),
        };
        let Some(listeners) = self.listeners(kind)? else { return Ok(()) };
        let detail = match JOBS.get(self.turn.records, &slot.workflow_id)? {
            Some(workflow) if self.reading().was_stopped(&workflow)? => return Ok(()),
            Some(workflow) => {
                let cause = self.reading().cause(&workflow.id)?.unwrap_or_default();
                format!("{}\n{}", cause.sentence(), cause.stderr_tail)
            }
            None => slot.error_message.clone(),
        };
        let news = self.news_of(slot, what, detail);
        listeners.tell(self.turn, &mut self.job, news)
    }

    pub fn alert_of_failure(&mut self, fault: &Diagnostics) -> Outcome {
        let Some(listeners) = self.listeners(Kind::Failed)? else { return Ok(()) };
        let summary = format!("{}: the coordinator has failed, and makes no more slots", self.job.name);
        let news = News { subject_id: self.job.id.clone(), summary, detail: fault.to_string() };
        listeners.tell(self.turn, &mut self.job, news)
    }

    /// A slot is late once its SLA's end has passed, or else so many minutes after it fell due.
    pub fn watch_lateness(&mut self, slot: &mut Slot) -> Outcome {
        if slot.is_late || slot.status().has_ended() || self.state.is_held || self.state.backfill.is_some() {
            return Ok(());
        }
        let Some(listeners) = self.listeners(Kind::Late)? else { return Ok(()) };
        let by_sla = match SLAS.get(self.turn.records, (&self.job.id, &self.slot_id(slot.number)))? {
            Some(sla) if sla.is_muted => return Ok(()),
            // A rerun or a catch-up that falls due after that has not been slow.
            sla => sla.map(|sla| sla.nominal_time + sla.should_end).filter(|end| *end > slot.due_time),
        };
        let minutes = listeners.setting(self.turn, |audience| audience.late_minutes);
        let by_setting = minutes.map(|minutes| Timestamp::from_millis(slot.due_time).plus_minutes(minutes.into()));
        match by_sla.map(Timestamp::from_millis).or(by_setting) {
            Some(limit) if limit > self.turn.now => self.turn.wake_at(limit, self.slot_task(slot.number)),
            Some(limit) => {
                let workflow = JOBS.get(self.turn.records, &slot.workflow_id)?;
                if workflow.is_some_and(|workflow| workflow.status().has_ended()) {
                    return Ok(());
                }
                let reason = self.reading().reason_of_slot(&self.state, slot)?;
                let detail = format!("It was to end by {}, and {reason}", self.shown(limit.millis()));
                let news = self.news_of(slot, "is late", detail);
                slot.is_late = true;
                self.put(slot)?;
                listeners.tell(self.turn, &mut self.job, news)?;
            }
            None => {}
        }
        Ok(())
    }

    /// Once for each end time. A job that was submitted with so little time left is meant to be short.
    pub fn watch_ending(&mut self) -> Outcome {
        let (end, now) = (self.schedule().end_time, self.turn.now);
        let is_over = end <= now.millis() || self.state.verdict() != JobStatus::Unspecified;
        if is_over || self.state.alerted_end_time == Some(end) || self.state.backfill.is_some() {
            return Ok(());
        }
        let Some(listeners) = self.listeners(Kind::Ending)? else { return Ok(()) };
        let days = listeners.setting(self.turn, |audience| audience.ending_days).unwrap_or(DEFAULT_ENDING_DAYS);
        let due = Timestamp::from_millis(end).plus_minutes(-1440 * i64::from(days));
        if days == 0 || due.millis() <= self.job.created_time {
            return Ok(());
        } else if due > now {
            self.turn.wake_at(due, self.task());
            return Ok(());
        }
        self.state.alerted_end_time = Some(end);
        let summary = format!("{}: the coordinator ends at {}", self.job.name, self.shown(end));
        let detail = format!("To keep it going: howdah job -change {} -value endtime=TIME", self.job.id);
        let news = News { subject_id: self.job.id.clone(), summary, detail };
        listeners.tell(self.turn, &mut self.job, news)
    }
}
