//! The workers, and the attempts that wait for one or are with one.
//!
//! An attempt goes to one worker, for good: no timeout moves it to another, because the first may have launched it.

mod attempts;
mod sessions;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use howdah_common::time::Timestamp;
use howdah_proto::worker::leader_message::Message;
use howdah_proto::{record, worker};

pub(crate) use self::attempts::{assign, queue, requeue, take_report, withdraw};
pub(crate) use self::sessions::{join, leave, note_condition};
use crate::messages::{Effect, SessionId};
use crate::records::{ATTEMPTS, Draft, Order, StorageFault, WORKERS};

/// What an attempt needs of a worker. Each has its own queue, so that a mail never waits behind a Spark job.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Needs {
    action_type: String,
    takes_slot: bool,
    version: u32,
}

impl Needs {
    pub fn of(assignment: &worker::Assignment) -> Self {
        let worker::Assignment { action_type, takes_slot, version, .. } = assignment;
        Self { action_type: action_type.clone(), takes_slot: *takes_slot, version: *version }
    }

    /// Those of `workers` that may get the attempt, connected or not.
    pub fn suited<'a, W: 'a>(
        &self,
        workers: impl Iterator<Item = &'a W>,
        record: fn(&W) -> &record::Worker,
    ) -> impl Iterator<Item = &'a W> {
        let lists = move |worker| record(worker).action_types.contains(&self.action_type);
        workers.filter(move |worker| record(worker).assignment_version >= self.version && lists(worker))
    }
}

/// A place in a queue. Longest waiting first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Queued {
    since: i64,
    job: String,
    /// Keeps a job's tenth attempt behind its ninth.
    id_length: usize,
    attempt: String,
    needs: Needs,
}

impl Queued {
    fn new(assignment: &worker::Assignment, since: i64) -> Self {
        let (job, attempt) = (assignment.job_id.clone(), assignment.attempt_id.clone());
        Self { since, job, id_length: attempt.len(), attempt, needs: Needs::of(assignment) }
    }
}

/// A queued attempt, and a worker that has room for it.
pub(crate) struct Offer {
    queued: Queued,
    worker: String,
}

impl Offer {
    pub fn job(&self) -> &str {
        &self.queued.job
    }
}

#[derive(Default)]
struct Member {
    record: record::Worker,
    session: Option<SessionId>,
    /// Its attempts, and whether each takes a slot.
    held: BTreeMap<String, bool>,
    slots_used: u32,
}

impl Member {
    fn hold(&mut self, assignment: &worker::Assignment) {
        self.held.insert(assignment.attempt_id.clone(), assignment.takes_slot);
        self.slots_used += u32::from(assignment.takes_slot);
    }

    fn release(&mut self, attempt: &str) {
        self.slots_used -= u32::from(self.held.remove(attempt) == Some(true));
    }

    fn free_slots(&self) -> u32 {
        self.record.slots.saturating_sub(self.slots_used)
    }
}

/// The leader's index over the stored workers and attempts.
#[derive(Default)]
pub(crate) struct Fleet {
    members: BTreeMap<String, Member>,
    /// The worker of each session that is its worker's newest.
    sessions: HashMap<SessionId, String>,
    queues: BTreeMap<Needs, BTreeSet<Queued>>,
}

impl Fleet {
    /// No worker has a session with a new leader, so each counts as silent from now.
    pub fn recover(records: &mut Draft, now: Timestamp) -> Result<Self, StorageFault> {
        let mut fleet = Self::default();
        for mut record in WORKERS.all(records, ())? {
            if record.silent_since.is_none() {
                record.silent_since = Some(now.millis());
                WORKERS.put(records, &record.id, &record);
            }
            fleet.members.insert(record.id.clone(), Member { record, ..Member::default() });
        }
        for attempt in ATTEMPTS.scan(records, (), Order::Ascending)? {
            let attempt = attempt?;
            let assignment = attempt.assignment.unwrap_or_default();
            match fleet.members.get_mut(&attempt.worker_id) {
                Some(member) => member.hold(&assignment),
                None => fleet.enqueue(Queued::new(&assignment, attempt.queued_time)),
            }
        }
        Ok(fleet)
    }

    pub fn enqueue(&mut self, queued: Queued) {
        self.queues.entry(queued.needs.clone()).or_default().insert(queued);
    }

    pub fn has_offer(&self) -> bool {
        self.best_offer().is_some()
    }

    /// Takes the attempt off its queue. It may have been withdrawn since it joined: the records decide.
    pub fn next_offer(&mut self) -> Option<Offer> {
        let (queued, member) = self.best_offer()?;
        let offer = Offer { queued: queued.clone(), worker: member.record.id.clone() };
        let queue = self.queues.get_mut(&offer.queued.needs)?;
        queue.pop_first();
        if queue.is_empty() {
            self.queues.remove(&offer.queued.needs);
        }
        Some(offer)
    }

    fn best_offer(&self) -> Option<(&Queued, &Member)> {
        let fronts = self.queues.values().filter_map(BTreeSet::first);
        let offers = fronts.filter_map(|queued| {
            let suited = queued.needs.suited(self.members.values(), |member| &member.record);
            let connected = suited.filter(|member| member.session.is_some());
            let roomiest = connected.max_by_key(|member| member.free_slots())?;
            (!queued.needs.takes_slot || roomiest.free_slots() > 0).then_some((queued, roomiest))
        });
        offers.min_by_key(|(queued, _)| *queued)
    }

    /// The effect that gives `order` to the worker, if it is connected.
    pub fn address(&self, worker: &str, order: Message) -> Option<Effect> {
        Some(Effect::Tell(self.members.get(worker)?.session?, Box::new(order)))
    }
}
