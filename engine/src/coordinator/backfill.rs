//! A backfill: a coordinator job of its own, which runs another's definition at listed times.
//!
//! So it has its own concurrency, progress and kill, and survives a failover as any coordinator does.

use howdah_common::calendar::MINUTE_MILLIS;
use howdah_common::code::Code;
use howdah_common::id::JobKind;
use howdah_common::names;
use howdah_common::time::Timestamp;
use howdah_proto::api::Backfill;
use howdah_proto::model::{self, Execution, JobStatus, Property, SlotStatus, event};
use howdah_proto::record::{self, job::Detail};

use super::first_from;
use super::roster::Roster;
use super::slots::Stage;
use crate::agenda::Task;
use crate::messages::Rejection;
use crate::records::{JOBS, Order, SETUPS};
use crate::requests::{Caller, need_version};
use crate::turn::Outcome;
use crate::version::MIGRATION_VERSION;
use crate::{definitions, jobs};

pub const MAX_BACKFILL_SLOTS: usize = 10_000;
const MAX_CONCURRENCY: u32 = 1000;
/// How many of its backfills a coordinator lists, and so how many may be under way.
const MAX_LISTED: usize = 16;
const MAX_LINKS: usize = 64;

fn invalid(message: String, remedy: &str) -> Outcome {
    Err(Rejection::invalid(Code::E0303, message).advising(remedy).into())
}

impl Roster<'_, '_> {
    pub fn check_is_no_backfill(&self, verb: &str) -> Outcome {
        let Some(backfill) = &self.state.backfill else { return Ok(()) };
        invalid(format!("{} is a backfill, and cannot be {verb}", self.job.id), &format!("name {}", backfill.source_id))
    }

    /// Gives the new job's id.
    pub fn start_backfill(&mut self, request: &Backfill, caller: Caller) -> Outcome<String> {
        need_version(self.turn, MIGRATION_VERSION)?;
        self.check_is_no_backfill("backfilled")?;
        self.check_request(request)?;
        self.check_times_are_free(&request.times)?;
        let (first, last) = (request.times[0], request.times[request.times.len() - 1]);
        let mut setup = SETUPS.get(self.turn.records, &self.job.id)?.unwrap_or_default();
        setup.times.clone_from(&request.times);
        setup.properties.push(Property::new(names::BACKFILL_OF, &self.job.id));
        let schedule = model::Schedule {
            start_time: first,
            end_time: last + MINUTE_MILLIS,
            pause_time: None,
            execution: Execution::Fifo.into(),
            concurrency: request.concurrency.cast_signed(),
            ..self.schedule().clone()
        };
        let backfill = record::Backfill {
            source_id: self.job.id.clone(),
            slots: request.times.len() as u32,
            keeps_outputs: request.keep_outputs,
            is_in_order: request.in_order,
            leaders: request.after.clone(),
            followers: Vec::new(),
        };
        let (schedule, backfill) = (Some(schedule), Some(backfill));
        let state = record::Coordinator { schedule, next_time: Some(first), backfill, ..Default::default() };
        let record::Job { app_path, user, acl, .. } = self.job.clone();
        let name = format!("{} (backfill)", self.job.name);
        let job = record::Job { name, app_path, user, acl, ..jobs::blank(self.turn, JobKind::Coordinator)? };
        definitions::share(self.turn, &job.id, &setup)?;
        for leader in &request.after {
            let follow = |leader: &mut Roster| {
                let followers = leader.state.backfill.as_mut().map(|it| &mut it.followers);
                Ok(followers.filter(|all| all.len() < MAX_LINKS).map(|all| all.push(job.id.clone())))
            };
            if *leader == self.job.id || Roster::edit(self.turn, leader, follow)?.flatten().is_none() {
                let message = format!("{leader} is no backfill, or {MAX_LINKS} wait for it already");
                invalid(message, "wait only for backfills")?;
            }
        }
        let mut new = Roster::new(self.turn, job, state);
        new.log(format!("a backfill of {}, {}", self.job.id, caller.did("started")));
        new.turn.wake(new.task());
        let id = new.close()?;
        self.log(format!("the backfill {id} of {} slots was {}", request.times.len(), caller.did("started")));
        self.state.backfills.push(id.clone());
        Ok(id)
    }

    fn check_request(&self, Backfill { times, concurrency, after, .. }: &Backfill) -> Outcome {
        let is_past_minute = |time: &i64| time % MINUTE_MILLIS == 0 && (0..=self.turn.now.millis()).contains(time);
        if !(1..=MAX_BACKFILL_SLOTS).contains(&times.len()) {
            let message = format!("a backfill has 1 to {MAX_BACKFILL_SLOTS} slots, and this has {}", times.len());
            invalid(message, "choose another range")
        } else if !times.is_sorted_by(|one, next| one < next) || !times.iter().all(is_past_minute) {
            invalid("the times of a backfill must rise, and be whole minutes of the past".into(), "plan it first")
        } else if !(1..=MAX_CONCURRENCY).contains(concurrency) {
            invalid(format!("the concurrency cannot be {concurrency}"), &format!("use 1 to {MAX_CONCURRENCY}"))
        } else if after.len() > MAX_LINKS {
            invalid(format!("a backfill waits for at most {MAX_LINKS} others"), "do it in parts")
        } else {
            Ok(())
        }
    }

    /// Two workflows for one time would write the same outputs. It also makes room in the list of backfills.
    fn check_times_are_free(&mut self, times: &[i64]) -> Outcome {
        let zone = self.turn.settings.processing_zone;
        let taken = |time: i64, by: &str| {
            let message = format!("{by} has yet to finish the slot of {}", zone.format(Timestamp::from_millis(time)));
            Err(Rejection::wrong_state(Code::E1018, message).advising("wait for that, or leave it out").into())
        };
        let mut open: Vec<_> =
            times.iter().copied().find(|time| self.state.has_yet_to_make(*time)).into_iter().collect();
        for stage in Stage::ALL {
            open.extend(self.at_stage(stage, Order::Ascending, usize::MAX)?.iter().map(|slot| slot.nominal_time));
        }
        if let Some(time) = open.into_iter().find(|time| times.binary_search(time).is_ok()) {
            return taken(time, &self.job.id);
        }
        let mut oldest_ended = None;
        for (place, other) in self.state.backfills.iter().enumerate() {
            if !JOBS.get(self.turn.records, other)?.is_some_and(|job| jobs::is_live(&job)) {
                oldest_ended.get_or_insert(place);
                continue;
            }
            let theirs = SETUPS.get(self.turn.records, other)?.unwrap_or_default().times;
            if let Some(time) = theirs.into_iter().find(|time| times.binary_search(time).is_ok()) {
                return taken(time, &format!("the backfill {other}"));
            }
        }
        match oldest_ended {
            _ if self.state.backfills.len() < MAX_LISTED => {}
            Some(place) => drop(self.state.backfills.remove(place)),
            None => invalid(format!("{MAX_LISTED} backfills of {} are under way", self.job.id), "wait for one to end")?,
        }
        Ok(())
    }

    /// Until they have written all their outputs anew, this one would read the old ones. It ends if one is killed.
    pub fn waits_for_leaders(&mut self) -> Outcome<bool> {
        while let Some(id) = self.state.backfill.as_ref().and_then(|it| it.leaders.last()).cloned() {
            match JOBS.get(self.turn.records, &id)?.map(|job| (job.status(), job.detail)) {
                Some((status, Some(Detail::Coordinator(state)))) if state.verdict() != JobStatus::Killed => {
                    if !status.has_ended() || !state.has_made_all() || state.count(SlotStatus::is_failure) > 0 {
                        return Ok(true);
                    }
                    self.state.backfill.as_mut().and_then(|it| it.leaders.pop());
                }
                _ => return self.kill(&format!("it was to follow {id}, which was killed")).map(|()| true),
            }
        }
        Ok(false)
    }

    pub fn wake_followers(&mut self) {
        for job in self.state.backfill.iter().flat_map(|it| &it.followers) {
            self.turn.wake(Task::Coordinator { job: job.clone() });
        }
    }

    /// The outputs for that time are now this run's, so the coordinator's own slot shows how it ended.
    pub fn tell_source(&mut self, run: &record::Slot) -> Outcome {
        let has_run = !run.workflow_id.is_empty() && run.status().has_ended() && run.status() != SlotStatus::Ignored;
        let Some(backfill) = self.state.backfill.as_ref().filter(|_| has_run) else { return Ok(()) };
        let adopt = |source: &mut Roster| {
            let number = first_from(source.turn.records, &source.job.id, &source.state, run.nominal_time)?;
            let is_same = |slot: &record::Slot| slot.nominal_time == run.nominal_time && slot.status().has_ended();
            let Some(mut slot) = source.slot(number)?.filter(is_same) else { return Ok(()) };
            let earlier = std::mem::replace(&mut slot.workflow_id, run.workflow_id.clone());
            slot.earlier_workflow_ids.extend(Some(earlier).filter(|id| !id.is_empty() && *id != run.workflow_id));
            (slot.status, slot.error_code, slot.error_message) = (run.status, String::new(), String::new());
            source.put(&mut slot)?;
            let record::Slot { status, nominal_time, workflow_id, .. } = slot;
            let message =
                format!("slot {number} is {}: so is {workflow_id}, of the backfill {}", run.status(), self.job.id);
            let changed = event::SlotChanged { number, last_number: 0, status, nominal_time, workflow_id };
            jobs::log(source.turn, &mut source.job, message, Some(event::What::Slot(changed)));
            let (status, has_verdict) = (source.state.rolled_up(), source.state.verdict() != JobStatus::Unspecified);
            if source.job.status().has_ended() && !has_verdict && status != source.job.status() {
                source.set_status(status, "a backfill has run its slots again");
            }
            Ok(())
        };
        Roster::edit(self.turn, &backfill.source_id, adopt).map(drop)
    }
}
