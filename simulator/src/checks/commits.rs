//! Checks each commit against those before it, and against what really ran.

use howdah_proto::model::{Event, JobStatus, NodeStatus, event::What};
use howdah_proto::raft::Change;
use howdah_proto::record::{self, node::Try};
use howdah_proto::worker::outcome::Ending;
use prost::Message;

use super::{Broken, Checked, Ledger, Promise, descends, require};
use crate::tally::Work;
use crate::worker;
use crate::world::World;

/// The first bytes of keys. They are part of the stored format.
const CLUSTER: u8 = b'c';
const JOB: u8 = b'j';
const EVENT: u8 = b'e';
const ATTEMPT: u8 = b'a';
const PLACEMENT: u8 = b'p';
const NODE: u8 = b'n';
const WORKER: u8 = b'w';
/// Ends each text in a key.
const TEXT_END: u8 = 0xFE;
/// Brought labels and memory budgets.
const PLACEMENT_VERSION: u32 = 2;

/// The first two texts of a key, and its record. A deletion has none.
type Row<R> = ([String; 2], Option<R>);

/// The changes to one table.
fn table<R: Message + Default>(changes: &[Change], prefix: u8) -> Result<Vec<Row<R>>, Broken> {
    let read = |change: &Change| {
        let mut texts = change.key[1..].split(|byte| *byte == TEXT_END).map(String::from_utf8_lossy);
        let texts = [(); 2].map(|()| texts.next().unwrap_or_default().into_owned());
        let record = change.value.clone().map(R::decode).transpose();
        Ok((texts, record.map_err(|error| Broken { promise: Promise::NoOwnFault, detail: error.to_string() })?))
    };
    changes.iter().filter(|change| change.key.first() == Some(&prefix)).map(read).collect()
}

impl Ledger {
    pub fn note_commit(&mut self, world: &World, changes: &[Change]) -> Checked {
        for ([job, _], event) in table(changes, EVENT)? {
            self.note_event(world, job, event)?;
        }
        let mut changed_jobs = Vec::new();
        for ([id, _], job) in table(changes, JOB)? {
            self.note_job(world, &id, job)?;
            changed_jobs.push(id);
        }
        let mut closed = Vec::new();
        for ([id, _], attempt) in table(changes, ATTEMPT)? {
            closed.extend(attempt.is_none().then(|| id.clone()));
            self.note_attempt(world, id, attempt)?;
        }
        for ([_, attempt], placement) in table::<record::Placement>(changes, PLACEMENT)? {
            self.note_placement(world, attempt, placement.unwrap_or_default().worker_id)?;
        }
        closed.retain(|id| self.placements.get(id).is_some_and(|worker| self.has_had_grace(world, worker)));
        self.were_overdue.extend(closed);
        for ([job, name], node) in table(changes, NODE)? {
            self.note_node((job, name), node)?;
        }
        changed_jobs.iter().try_for_each(|id| self.check_job(&self.jobs[id]))?;
        for ([id, _], worker) in table(changes, WORKER)? {
            match worker {
                Some(worker) => self.workers.insert(id, worker),
                None => self.workers.remove(&id),
            };
        }
        // Last, since the same commit may hold placements from before the rise.
        for (_, cluster) in table::<record::Cluster>(changes, CLUSTER)? {
            let (old, new) = (self.version, cluster.unwrap_or_default().version);
            require!(new >= old, Promise::FinishedStays, "the cluster's version falls from {old} to {new}");
            require!(new < 2 || world.is_upgraded.get(), Promise::WellPlaced, "the version rises before the upgrade");
            self.version = new;
        }
        Ok(())
    }

    fn note_event(&mut self, world: &World, job: String, event: Option<Event>) -> Checked {
        let (Event { sequence, message, what, .. }, count) =
            (event.unwrap_or_default(), self.event_counts.entry(job.clone()).or_default());
        world.note(&job, format_args!("{message}"));
        *count += 1;
        require!(sequence == *count, Promise::FinishedStays, "{job} stores event {sequence} in place of {count}");
        if matches!(what, Some(What::Node(changed)) if changed.status() == NodeStatus::StartManual) {
            self.were_held.insert(job);
        }
        Ok(())
    }

    fn note_job(&mut self, world: &World, id: &str, job: Option<record::Job>) -> Checked {
        let Some(job) = job else {
            return Err(Broken { promise: Promise::NoJobLost, detail: format!("{id} is deleted") });
        };
        let name = &job.name;
        if let Some(old) = self.jobs.get(id) {
            require!(old.name == *name, Promise::NoJobLost, "{id} was {}, and is now {name}", old.name);
            // The status of a coordinator or bundle is worked out from its parts, and a kill overrules that.
            let is_final = old.status().has_ended() && (id.ends_with('W') || !descends(name, &self.killed));
            let (was, is) = (old.status(), job.status());
            require!(!is_final || was == is, Promise::FinishedStays, "{id} was {was}, and is now {is}");
        } else {
            let Some(expected) = self.expected.get(name) else {
                return Err(Broken { promise: Promise::NoJobDoubled, detail: format!("nobody asked for {name}") });
            };
            if let Some(first) = self.ids_by_name.insert(name.clone(), id.to_owned()) {
                let promise = if expected.slot_of.is_some() { Promise::NoSlotDoubled } else { Promise::NoJobDoubled };
                require!(false, promise, "{name} is both {first} and {id}");
            }
            let lacks = expected.input.as_ref().filter(|input| world.files.status(input).is_none());
            require!(lacks.is_none(), Promise::WellPlaced, "{name} starts without its input");
            world.count(Work::Job);
            expected.slot_of.iter().for_each(|_| world.count(Work::Slot));
        }
        self.jobs.insert(id.to_owned(), job);
        Ok(())
    }

    fn note_attempt(&mut self, world: &World, id: String, attempt: Option<record::Attempt>) -> Checked {
        let Some(attempt) = attempt else {
            self.attempts.remove(&id);
            self.finished_attempts.insert(id);
            return Ok(());
        };
        require!(!self.finished_attempts.contains(&id), Promise::FinishedStays, "{id} had finished, and is open again");
        if attempt.stranded_since.is_some() && self.were_stranded.insert(id.clone()) {
            world.count(Work::Stranded);
            let worker = &attempt.worker_id;
            require!(self.has_had_grace(world, worker), Promise::GraceKept, "{id} is stranded too soon on {worker}");
        }
        self.attempts.insert(id, attempt);
        Ok(())
    }

    fn note_placement(&mut self, world: &World, id: String, worker_id: String) -> Checked {
        if let Some(first) = self.placements.insert(id.clone(), worker_id.clone()) {
            require!(false, Promise::LaunchedOnce, "{id} was given to {first}, and now to {worker_id:?}");
        }
        require!(!self.drains.bars(&worker_id), Promise::WellPlaced, "{id} goes to the drained {worker_id}");
        let needs_of = |attempt: &record::Attempt| {
            attempt.assignment.as_ref().and_then(|assignment| self.needs(&assignment.job_id, &assignment.node))
        };
        let (Some(needs), Some(machine)) = (self.attempts.get(&id).and_then(needs_of), worker::machine_of(&worker_id))
        else {
            return Ok(());
        };
        let profile = &world.machines[machine].profile;
        let held = Vec::from_iter(self.attempts.values().filter(|it| it.worker_id == worker_id).filter_map(needs_of));
        let (slots, limit) = (held.iter().filter(|needs| needs.takes_slot).count(), profile.slots as usize);
        require!(slots <= limit, Promise::WithinLimits, "{worker_id} is given {slots} actions for {limit} slots");
        if self.version >= PLACEMENT_VERSION && needs.takes_slot {
            let (memory, budget) = (held.iter().map(|needs| needs.memory_mb).sum::<u64>(), profile.memory_mb);
            require!(
                memory <= budget || budget == 0,
                Promise::WithinLimits,
                "{worker_id} is given {memory} of {budget} MB"
            );
            let lacking = needs.label.as_ref().filter(|label| !profile.labels.contains(label));
            require!(lacking.is_none(), Promise::WellPlaced, "{id} goes to {worker_id}, which lacks its label");
        }
        Ok(())
    }

    fn note_node(&mut self, key: (String, String), node: Option<record::Node>) -> Checked {
        let (node, (job, name)) = (node.unwrap_or_default(), &key);
        if let Some(old) = self.nodes.get(&key) {
            let is_kept = !old.status().has_ended() || *old == node;
            require!(is_kept, Promise::FinishedStays, "{job}@{name} had ended {}, and has changed", old.status());
            // That another try follows is decided later.
            let facts = |it: &Try| (it.attempt_id.clone(), it.start_time, it.end_time);
            for (place, ended) in old.tries.iter().enumerate().filter(|(_, it)| it.end_time.is_some()) {
                let is_kept = node.tries.get(place).map(facts) == Some(facts(ended));
                require!(is_kept, Promise::FinishedStays, "{} had ended, and has changed", ended.attempt_id);
            }
        }
        let (status, attempt, needs) = (node.status(), node.attempt_id(), self.needs(job, name));
        let ending = self.launches.get(attempt).map(|launch| launch.ending);
        let is_true = match status {
            NodeStatus::Ok | NodeStatus::Error if node.r#type == "sub-workflow" => {
                let child = self.jobs.get(&node.external_id).map(record::Job::status);
                child == Some(if status == NodeStatus::Ok { JobStatus::Succeeded } else { JobStatus::Killed })
            }
            _ if needs.is_none() => true,
            NodeStatus::Ok => ending == Some(Some(Ending::Succeeded)),
            NodeStatus::Error | NodeStatus::UserRetry => match ending {
                Some(Some(Ending::ProgramFailed)) => true,
                Some(None) => self.may_be_abandoned(attempt, needs),
                _ => self.may_be_overruled(attempt, needs),
            },
            _ => true,
        };
        let fate =
            ending.map_or("never ran".to_owned(), |it| it.map_or("runs".to_owned(), |it| format!("ended {it:?}")));
        require!(is_true, Promise::OutcomeKept, "{job}@{name} is {status}, and its attempt {attempt} {fate}");
        self.nodes.insert(key, node);
        Ok(())
    }

    fn check_job(&self, job: &record::Job) -> Checked {
        let (id, status, expected) = (&job.id, job.status(), &self.expected[&job.name]);
        require!(status != JobStatus::Failed, Promise::NoOwnFault, "{id} is FAILED, which no action here can cause");
        if status == JobStatus::Succeeded {
            for name in expected.actions.keys() {
                let is_ok = self.nodes.get(&(id.clone(), name.clone())).is_some_and(|it| it.status() == NodeStatus::Ok);
                require!(is_ok, Promise::OutcomeKept, "{id} has SUCCEEDED without {name}");
            }
        } else if status == JobStatus::Killed && id.ends_with('W') {
            let has_error =
                |id: &str| self.nodes.iter().any(|((job, _), it)| job == id && it.status() == NodeStatus::Error);
            let has_cause = descends(&job.name, &self.killed) || has_error(id) || has_error(&job.parent_id);
            require!(has_cause, Promise::OutcomeKept, "{id} is KILLED, without an error or a request");
        }
        let Some((coordinator, limit)) = &expected.slot_of else { return Ok(()) };
        // As in Oozie, a slot that is suspended gives up its place, and runs on without one when it is resumed.
        // One that is only stranded keeps it.
        let has_yielded = |job: &record::Job| descends(&job.name, &self.suspended) || self.were_held.contains(&job.id);
        let is_sibling = |job: &&record::Job| self.expected[&job.name].slot_of == expected.slot_of;
        let open = self.jobs.values().filter(|job| !job.status().has_ended()).filter(is_sibling);
        let running = open.filter(|job| !has_yielded(job)).count() as u64;
        require!(
            running <= *limit,
            Promise::WithinLimits,
            "{coordinator} runs {running} slots, and its limit is {limit}"
        );
        Ok(())
    }
}
