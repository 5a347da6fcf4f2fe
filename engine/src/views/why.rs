//! Follows the reason of a job, node or slot through the jobs that it depends on, down to what someone can act on.

use std::collections::HashSet;

use howdah_common::id::JobId;
use howdah_common::time::Timestamp;
use howdah_proto::api::{Explanation, explanation::Step};
use howdah_proto::model::{JobStatus, NodeStatus, SlotStatus, SystemMode};
use howdah_proto::record::{self, job::Detail, node::Phase};

use super::{Reading, ViewError, no_such};
use crate::coordinator::slots::{self, Stage};
use crate::records::{ATTEMPTS, JOBS, NODES, Order};

const MAX_STEPS: usize = 30;
/// How many of a workflow's nodes, a slot's paths or a bundle's coordinators are followed.
const MAX_BRANCHES: usize = 3;
const MAX_STDERR_LINES: usize = 8;
const MAX_SLOTS_SEARCHED: usize = 1000;

type Outcome = Result<(), ViewError>;

struct Inquiry<'r, 'a> {
    reading: &'r Reading<'a>,
    found: Explanation,
    /// Coordinators may wait for each other in a ring.
    seen: HashSet<String>,
}

impl Reading<'_> {
    pub fn why(&self, id: &str) -> Result<Explanation, ViewError> {
        let (job, part) = JobId::split(id);
        let (job, absent) = (self.find(job.as_str())?, || no_such("Action", id));
        let mut inquiry = Inquiry { reading: self, found: Explanation::default(), seen: HashSet::new() };
        match (&job.detail, part) {
            (_, None) => inquiry.job(&job, 0)?,
            (Some(Detail::Workflow(_)), Some(name)) => {
                inquiry.node(&job, &NODES.get(self.records, (&job.id, name))?.ok_or_else(absent)?, 0)?;
            }
            (Some(Detail::Coordinator(_)), Some(number)) => {
                let slot = slots::get(self.records, &job.id, number.parse().map_err(|_| absent())?)?;
                inquiry.slot(&job, &slot.ok_or_else(absent)?, "", 0)?;
            }
            _ => return Err(absent()),
        }
        Ok(inquiry.found)
    }
}

/// Such as `is RUNNING: REASON`.
fn standing(status: impl std::fmt::Display, reason: &str) -> String {
    if reason.is_empty() { format!("is {status}") } else { format!("is {status}: {reason}") }
}

impl Inquiry<'_, '_> {
    /// Whether `id` is new, and there is room to go on from it.
    fn enter(&mut self, id: &str) -> bool {
        self.found.steps.len() < MAX_STEPS && self.seen.insert(id.to_owned())
    }

    fn say(&mut self, id: &str, depth: u32, text: String, stderr: &str) -> Outcome {
        let lines: Vec<_> = stderr.trim_end().lines().collect();
        let stderr_tail = lines[lines.len().saturating_sub(MAX_STDERR_LINES)..].join("\n");
        let mut step = Step { id: id.to_owned(), depth, text, stderr_tail };
        self.reading.hide_secrets(JobId::split(id).0.as_str(), [&mut step.text, &mut step.stderr_tail].into_iter())?;
        self.found.steps.push(step);
        Ok(())
    }

    fn advise(&mut self, command: String) {
        if !self.found.commands.contains(&command) {
            self.found.commands.push(command);
        }
    }

    fn time(&self, millis: i64) -> String {
        self.reading.zone().format(Timestamp::from_millis(millis))
    }

    /// One that has been purged, or that the viewer may not see, is passed over.
    fn follow(&mut self, id: &str, depth: u32) -> Outcome {
        match JOBS.get(self.reading.records, id)? {
            Some(job) if self.reading.shows(id)? => self.job(&job, depth),
            _ => Ok(()),
        }
    }

    fn job(&mut self, job: &record::Job, depth: u32) -> Outcome {
        if !self.enter(&job.id) {
            return Ok(());
        }
        match &job.detail {
            Some(Detail::Coordinator(state)) => self.coordinator(job, state, depth),
            Some(Detail::Bundle(state)) => self.bundle(job, state, depth),
            _ => self.workflow(job, depth),
        }
    }

    /// Says what holds up the job as a whole, and how to end that.
    fn introduce(&mut self, noun: &str, job: &record::Job, reason: &str, depth: u32) -> Outcome {
        let reason = &job.tenure().reason().map_or(reason.to_owned(), |elsewhere| format!("it {elsewhere}"));
        self.say(
            &job.id,
            depth,
            format!("The {noun} {} ({}) {}", job.name, job.id, standing(job.status(), reason)),
            "",
        )?;
        self.advise_on(job)
    }

    fn advise_on(&mut self, job: &record::Job) -> Outcome {
        let (id, is_stranded) = (&job.id, matches!(&job.detail, Some(Detail::Workflow(state)) if state.is_stranded));
        if job.status().has_ended() || !job.tenure().is_ours() {
            return Ok(());
        } else if self.reading.is_holding()? {
            self.advise("howdah cluster held".to_owned());
        } else if job.status().is_suspended() && !is_stranded {
            // One that its parent has suspended goes on with that.
            let parent = JOBS.get(self.reading.records, JobId::split(&job.parent_id).0.as_str())?;
            match parent.filter(|it| job.is_child && it.sequence < job.sequence && job.suspension.starts_with("its ")) {
                Some(parent) if parent.status().is_suspended() => self.advise_on(&parent)?,
                _ => self.advise(format!("howdah job -resume {id}")),
            }
        } else if matches!(&job.detail, Some(Detail::Workflow(_))) && job.status() == JobStatus::Prep {
            self.advise(format!("howdah job -start {id}"));
        }
        Ok(())
    }

    fn workflow(&mut self, job: &record::Job, depth: u32) -> Outcome {
        let reading = self.reading;
        if let Some(cause) = reading.cause(&job.id)? {
            let place = if cause.workflow_id == job.id { String::new() } else { format!(" of {}", cause.workflow_id) };
            let fate = match cause.node.as_str() {
                "" => cause.message.trim_start_matches("the job ").to_owned(),
                node => format!("is {}: it failed at the node {node}{place}: {}", job.status(), cause.message),
            };
            self.say(&job.id, depth, format!("The workflow {} ({}) {fate}", job.name, job.id), &cause.stderr_tail)?;
            if depth == 0 {
                self.advise(match JobId::split(&job.parent_id) {
                    (coordinator, Some(number)) if job.is_child => {
                        format!("howdah job -rerun {coordinator} -action {number}")
                    }
                    _ => format!("howdah job -rerun {} -D oozie.wf.rerun.failnodes=true", job.id),
                });
            }
            return Ok(());
        }
        let is_stranded = matches!(&job.detail, Some(Detail::Workflow(state)) if state.is_stranded);
        let is_up_to_nodes = job.status() == JobStatus::Running || is_stranded;
        self.introduce(
            "workflow",
            job,
            &if is_up_to_nodes { String::new() } else { reading.reason_of_job(job)? },
            depth,
        )?;
        let nodes = if job.status().has_ended() { Vec::new() } else { NODES.all(reading.records, &job.id)? };
        let open: Vec<_> = nodes.iter().filter(|node| !node.status().has_ended()).collect();
        open.iter().take(MAX_BRANCHES).try_for_each(|node| self.node(job, node, depth + 1))?;
        match open.len().saturating_sub(MAX_BRANCHES) {
            0 => Ok(()),
            more => self.say(&job.id, depth + 1, format!("{more} more of its nodes have not ended"), ""),
        }
    }

    fn node(&mut self, job: &record::Job, node: &record::Node, depth: u32) -> Outcome {
        let (id, reading) = (format!("{}@{}", job.id, node.name), self.reading);
        let fate = match node.status() {
            NodeStatus::Error | NodeStatus::Failed => standing(node.status(), &super::Cause::message_of(node)),
            status if status.has_ended() => standing(status, ""),
            _ => reading.reason_of_node(job, node)?,
        };
        let is_running = matches!(node.phase, Some(Phase::Dispatched(_)));
        self.say(
            &id,
            depth,
            format!("The node {} {fate}", node.name),
            if is_running { "" } else { &node.stderr_tail },
        )?;
        match ATTEMPTS.get(reading.records, node.attempt_id())?.filter(|_| is_running) {
            Some(attempt) if attempt.stranded_since.is_some() => {
                self.advise(format!("howdah cluster retry {}", node.attempt_id()));
            }
            Some(attempt) if attempt.worker_id.is_empty() && reading.mode()? == SystemMode::Safemode => {
                self.advise("howdah admin -systemmode NORMAL".to_owned());
            }
            _ if node.r#type == "sub-workflow" && node.status() != NodeStatus::Ok => {
                self.follow(&node.external_id, depth + 1)?;
            }
            _ => {}
        }
        self.advise_on(job)
    }

    /// `role` is what the slot is to the step before, between commas.
    fn slot(&mut self, job: &record::Job, slot: &record::Slot, role: &str, depth: u32) -> Outcome {
        let (id, reading, status) = (format!("{}@{}", job.id, slot.number), self.reading, slot.status());
        let Some(Detail::Coordinator(state)) = &job.detail else { return Ok(()) };
        let title = format!("The slot {} of {} ({id}){role}", self.time(slot.nominal_time), job.name);
        if !self.enter(&id) {
            let has_room = self.found.steps.len() < MAX_STEPS;
            return if has_room { self.say(&id, depth, format!("{title} is explained above"), "") } else { Ok(()) };
        }
        let has_workflow = JOBS.get_encoded(reading.records, &slot.workflow_id)?.is_some();
        let reason = match status {
            SlotStatus::Succeeded if !role.is_empty() => "it did not write that, or that has been deleted".to_owned(),
            SlotStatus::Skipped => "a later slot was due before it could start, or an operator chose so".to_owned(),
            SlotStatus::Killed if slot.workflow_id.is_empty() => "it was killed before it started".to_owned(),
            _ if status.has_ended() => slot.error_message.clone(),
            SlotStatus::Running | SlotStatus::Suspended => String::new(),
            _ => format!(
                "it {}",
                job.tenure().reason().map_or_else(|| reading.reason_of_slot(state, slot), |it| Ok(it.into()))?
            ),
        };
        self.say(&id, depth, format!("{title} {}", standing(status, &reason)), "")?;
        let is_due = slot.nominal_time <= reading.now.millis();
        match status {
            SlotStatus::Succeeded | SlotStatus::Skipped => {}
            _ if has_workflow => self.follow(&slot.workflow_id, depth + 1)?,
            SlotStatus::Timedout => self.inputs(job, slot, depth + 1)?,
            SlotStatus::Waiting if is_due && !state.is_held && slot.file_fault.is_empty() => {
                self.inputs(job, slot, depth + 1)?
            }
            SlotStatus::Ready if !state.is_held => {
                if let Some(rival) = self.first_at(job, Stage::Active)? {
                    self.slot(job, &rival, ", which has a place,", depth + 1)?;
                }
            }
            _ => {}
        }
        let should_run_again = status.is_failure() || (status.has_ended() && !role.is_empty());
        if should_run_again && job.tenure().is_ours() {
            self.advise(format!("howdah job -rerun {} -action {}", job.id, slot.number));
        } else if !status.has_ended() {
            self.advise_on(job)?;
        }
        Ok(())
    }

    fn inputs(&mut self, job: &record::Job, slot: &record::Slot, depth: u32) -> Outcome {
        let (id, reading) = (format!("{}@{}", job.id, slot.number), self.reading);
        let mut followed = HashSet::new();
        for (place, want) in reading.wants(&job.id, slot.number)?.first.into_iter().enumerate() {
            // The search stops at the first that is missing, so the others may be there.
            let is_missing = place == 0;
            let Some(producer) = want.producer else {
                if is_missing {
                    self.say(&id, depth, format!("No coordinator here has {} among its outputs", want.path), "")?;
                }
                continue;
            };
            let (writer, role) = (reading.find(&producer.coordinator.id)?, format!(", which writes {},", want.path));
            let made = slots::get(reading.records, &writer.id, producer.number)?;
            let has_not_written = made.as_ref().is_some_and(|it| it.status() != SlotStatus::Succeeded);
            let is_telling = (is_missing || has_not_written) && followed.len() < MAX_BRANCHES;
            if !is_telling || !followed.insert((writer.id.clone(), producer.number)) {
                continue;
            }
            match made {
                Some(slot) => self.slot(&writer, &slot, &role, depth)?,
                None => {
                    let is_past =
                        matches!(&writer.detail, Some(Detail::Coordinator(it)) if producer.number <= it.slots_made);
                    let fate = if is_past { "is no longer stored" } else { "has not been made yet" };
                    let text = format!("The slot {} of {}{role} {fate}", self.time(producer.nominal_time), writer.name);
                    self.say(&id, depth, text, "")?;
                    if !is_past {
                        self.job(&writer, depth + 1)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn first_at(&self, job: &record::Job, stage: Stage) -> Result<Option<record::Slot>, ViewError> {
        let first = stage.slots(self.reading.records, &job.id, Order::Ascending)?.next().transpose()?;
        Ok(first.map(|entry| slots::get(self.reading.records, &job.id, entry.number)).transpose()?.flatten())
    }

    fn coordinator(&mut self, job: &record::Job, state: &record::Coordinator, depth: u32) -> Outcome {
        let mut telling = Vec::new();
        if !state.is_held {
            for stage in [Stage::Active, Stage::Ready, Stage::Waiting] {
                telling.extend(self.first_at(job, stage)?.filter(|_| stage != Stage::Ready || telling.is_empty()));
            }
        }
        let counts: Vec<_> = state.counts.iter().map(|count| format!("{} {}", count.slots, count.status())).collect();
        let reason = match self.reading.reason_of_job(job)? {
            reason if reason.is_empty() && counts.is_empty() => reason,
            reason if reason.is_empty() || (!telling.is_empty() && reason.starts_with("slot ")) => {
                format!("its slots are {}", counts.join(", "))
            }
            reason => reason,
        };
        self.introduce("coordinator", job, &reason, depth)?;
        let pause = state.schedule.as_ref().and_then(|schedule| schedule.pause_time);
        if state.verdict() == JobStatus::Failed {
            self.advise(format!("howdah job -change {} -value status=RUNNING", job.id));
        } else if !state.has_made_all() && pause.is_some() && pause <= state.next_time && job.tenure().is_ours() {
            self.advise(format!("howdah job -change {} -value pausetime=", job.id));
        }
        if state.count(SlotStatus::is_failure) > 0 && state.verdict() != JobStatus::Killed {
            let newest = slots::scan(self.reading.records, &job.id, (0, u64::MAX), Order::Descending)?;
            let is_failure = |slot: &Result<record::Slot, _>| slot.as_ref().map_or(true, |it| it.status().is_failure());
            telling.extend(newest.take(MAX_SLOTS_SEARCHED).find(is_failure).transpose()?);
        }
        telling.iter().try_for_each(|slot| self.slot(job, slot, "", depth + 1))?;
        let leader = state.backfill.as_ref().and_then(|it| it.leaders.last()).filter(|_| !job.status().has_ended());
        leader.map_or(Ok(()), |leader| self.follow(leader, depth + 1))
    }

    fn bundle(&mut self, job: &record::Job, state: &record::Bundle, depth: u32) -> Outcome {
        let mut members = self.reading.members(state)?;
        let is_up_to_members = !members.is_empty() && !job.status().is_suspended() && job.tenure().is_ours();
        let reason = if is_up_to_members { String::new() } else { self.reading.reason_of_job(job)? };
        self.introduce("bundle", job, &reason, depth)?;
        let concern = |member: &record::Job| match &member.detail {
            Some(Detail::Coordinator(it)) if it.count(SlotStatus::is_failure) > 0 || !it.fault.is_empty() => 0,
            _ if member.status().is_suspended() => 1,
            _ => 2,
        };
        members.retain(|member| is_up_to_members && member.status() != JobStatus::Succeeded);
        members.sort_by_key(concern);
        members.iter().take(MAX_BRANCHES).try_for_each(|member| self.job(member, depth + 1))?;
        match members.len().saturating_sub(MAX_BRANCHES) {
            0 => Ok(()),
            more => self.say(&job.id, depth + 1, format!("{more} more of its coordinators have not succeeded"), ""),
        }
    }
}

#[cfg(test)]
mod tests;
