//! Changes a coordinator's end, pause time, concurrency or status.

use std::collections::HashSet;

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_common::time::ProcessingZone;
use howdah_proto::model::{JobStatus, SlotStatus};
use howdah_proto::record::Slot;

use super::roster::Roster;
use super::slots::{self, Stage};
use crate::messages::{Rejection, RejectionKind};
use crate::records::Order;
use crate::sla;
use crate::turn::Outcome;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Change {
    pub end: Option<i64>,
    /// `Some(None)` clears it.
    pub pause: Option<Option<i64>>,
    pub concurrency: Option<i32>,
    pub status: Option<JobStatus>,
}

impl Change {
    pub fn parse(text: &str, zone: ProcessingZone) -> Result<Self, Diagnostic> {
        let (mut change, mut seen) = (Self::default(), HashSet::new());
        for term in text.trim_end_matches(';').split(';') {
            let unfit =
                |cause: &str| Diagnostic::error(Code::E1015, format!("cannot change \"{}\": {cause}", excerpt(term)));
            let (name, value) = term.split_once('=').ok_or_else(|| unfit("it is not NAME=VALUE"))?;
            let time = || zone.read(value).map(|time| time.millis()).ok_or_else(|| unfit(&zone.misread(value)));
            match name.trim() {
                name if !seen.insert(name) => return Err(unfit("it is given twice")),
                "endtime" => change.end = Some(time()?),
                "pausetime" => change.pause = Some(if value.is_empty() { None } else { Some(time()?) }),
                "concurrency" => {
                    change.concurrency = Some(value.parse().map_err(|_| unfit("it is not a whole number"))?)
                }
                "status" => {
                    let status =
                        JobStatus::from_name(value).filter(|it| matches!(it, JobStatus::Running | JobStatus::Ignored));
                    change.status = Some(status.ok_or_else(|| unfit("a status can become RUNNING or IGNORED"))?);
                }
                _ => return Err(unfit("no such setting can be changed")),
            }
        }
        Ok(change)
    }
}

impl Roster<'_, '_> {
    /// Nothing is written before a refusal.
    pub fn change(&mut self, change: &Change, cause: &str) -> Outcome {
        self.check_status(change)?;
        let cut = change.end.into_iter().chain(change.pause.flatten()).min();
        for slot in cut.map_or(Ok(Vec::new()), |cut| self.slots_from(cut))? {
            self.remove(slot.number)?;
            sla::forget(self.turn, &self.job.id, &self.slot_id(slot.number));
            self.turn.wake(self.slot_task(slot.number));
            (self.state.slots_made, self.state.next_time) = (slot.number - 1, Some(slot.nominal_time));
        }
        let schedule = self.schedule();
        schedule.end_time = change.end.unwrap_or(schedule.end_time);
        schedule.pause_time = change.pause.unwrap_or(schedule.pause_time);
        schedule.concurrency = change.concurrency.unwrap_or(schedule.concurrency);
        if change.status == Some(JobStatus::Ignored) {
            self.state.set_verdict(JobStatus::Ignored);
        } else if change.status.or(change.end.map(|_| JobStatus::Running)).is_some() {
            self.state.set_verdict(JobStatus::Unspecified);
            self.state.makes_no_more = false;
        }
        if change.status == Some(JobStatus::Running) {
            // If it has nothing left to do, it then ends anew, with the status that its slots give it.
            self.set_status(JobStatus::Running, cause);
        } else {
            self.note_request(cause);
        }
        // The end decides whether the last slot of LAST_ONLY is overtaken.
        self.wake_all(if change.end.is_some() { &[Stage::Unchecked, Stage::Waiting] } else { &[] })
    }

    fn check_status(&self, change: &Change) -> Result<(), Rejection> {
        use JobStatus::{Failed, Ignored, Killed, Running};
        let (id, status) = (&self.job.id, self.job.status());
        let is_only_status = *change == Change { status: change.status, ..Change::default() };
        let refuse = |message, remedy| {
            let problem = Diagnostic::error(Code::E1015, message).with_remedy(remedy);
            Err(Rejection { kind: RejectionKind::WrongState, problems: problem.into() })
        };
        match (change.status, status) {
            (_, Killed | Ignored) if !is_only_status => {
                Err(Rejection::wrong_state(Code::E1016, format!("{id} is {status}")))
            }
            (Some(_), _) if self.state.is_killing => {
                refuse(format!("{id} is still being killed"), "try again in a moment")
            }
            (None, _) | (Some(_), Failed | Killed) | (Some(Running), Ignored) => Ok(()),
            (Some(wanted), _) => refuse(
                format!("{id} is {status}, and cannot become {wanted}"),
                "only a FAILED, KILLED or IGNORED job changes its status",
            ),
        }
    }

    /// The slots at or after `time`, newest first. None of them may have started.
    fn slots_from(&self, time: i64) -> Outcome<Vec<Slot>> {
        let mut doomed = Vec::new();
        for slot in slots::scan(self.turn.records, &self.job.id, (0, u64::MAX), Order::Descending)? {
            let slot = slot?;
            if slot.nominal_time < time {
                break;
            } else if !matches!(slot.status(), SlotStatus::Waiting | SlotStatus::Ready) {
                let message = format!("slot {} lies at or after that time, and is {}", slot.number, slot.status());
                return Err(Rejection::wrong_state(Code::E1022, message).into());
            }
            doomed.push(slot);
        }
        Ok(doomed)
    }
}
