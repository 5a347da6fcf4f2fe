//! The leader's index over the stored workers and attempts.
//!
//! A turn only reads it. What the turn changes comes back as [`News`] once the turn is kept, so that one which is
//! taken back leaves no trace here.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_proto::record;
use howdah_proto::worker::{Hello, leader_message::Message};

use super::needs::{Needs, free_memory_mb};
use super::placement::{Queued, Queues};
use crate::agenda::Task;
use crate::messages::{Effect, SessionId};
use crate::records::{ATTEMPTS, Draft, LOADS, Order, StorageFault, WORKERS};
use crate::version::{FLEET_VERSION, cluster_version};

pub(crate) enum News {
    Queued(Needs, Queued),
    Unqueued(Needs, Queued),
    Held {
        worker: String,
        attempt: String,
        holding: Holding,
    },
    Released {
        worker: String,
        attempt: String,
    },
    Stored(record::Worker),
    Forgotten(String),
    Opened(SessionId, String),
    Closed(SessionId),
    /// What the worker says of itself in this session is now in force.
    Said(SessionId, Hello),
    /// The cluster has reached [`FLEET_VERSION`].
    Risen,
}

/// What one attempt takes of its worker, and of its user's share.
pub(crate) struct Holding {
    user: String,
    takes_slot: bool,
    /// A backfill's slots would put its owner's live attempts behind those of other users.
    counts_in_share: bool,
    memory_mb: u64,
}

impl Holding {
    pub fn new(user: &str, needs: &Needs) -> Self {
        let Needs { takes_slot, memory_mb, gives_way, .. } = *needs;
        Self { user: user.to_owned(), takes_slot, counts_in_share: takes_slot && !gives_way, memory_mb }
    }
}

#[derive(Default)]
pub(crate) struct Member {
    pub record: record::Worker,
    /// Version 1 cannot store all of it.
    pub said: Hello,
    /// It obeys only its newest, and a delayed `Hello` hides which one that is. So all of them get its orders.
    pub sessions: Vec<SessionId>,
    pub held: BTreeMap<String, Holding>,
    slots_used: u32,
    memory_used_mb: u64,
    /// The attempt for which its free memory is being saved up.
    pub kept_for: Option<String>,
}

impl Member {
    pub fn free_slots(&self) -> u32 {
        self.record.slots.saturating_sub(self.slots_used)
    }

    pub fn free_memory_mb(&self) -> u64 {
        free_memory_mb(&self.record, self.memory_used_mb)
    }

    pub fn can_spare_room_for(&self, needs: &Needs) -> bool {
        needs.leaves_half_of(&self.record, self.slots_used, self.memory_used_mb)
    }

    fn load(&self) -> Option<record::Load> {
        (self.slots_used > 0 || self.kept_for.is_some()).then(|| record::Load {
            worker_id: self.record.id.clone(),
            slots: self.slots_used,
            memory_mb: self.memory_used_mb,
            kept_for: self.kept_for.clone().unwrap_or_default(),
        })
    }
}

#[derive(Default)]
pub(crate) struct Fleet {
    pub(super) members: BTreeMap<String, Member>,
    /// What the worker has said of itself in each.
    pub(super) sessions: HashMap<SessionId, Hello>,
    pub(super) queues: Queues,
    /// Whether the cluster is at [`FLEET_VERSION`] or later.
    pub has_risen: bool,
    /// The workers whose stored load may be out of date.
    unsaved: BTreeSet<String>,
}

impl Fleet {
    /// No worker has a session with a new leader, so each gets a whole grace period from now.
    pub fn recover(records: &mut Draft, settings: &Settings, now: Timestamp) -> Result<Self, StorageFault> {
        let mut fleet = Self { has_risen: cluster_version(records)? >= FLEET_VERSION, ..Self::default() };
        for stored in WORKERS.all(records, ())? {
            let mut record = stored.clone();
            record.silent_since.get_or_insert(now.millis());
            if fleet.has_risen && !record.is_retired {
                record.grace_end = Some((now + settings.grace).millis());
            }
            if record != stored {
                WORKERS.put(records, &record.id, &record);
            }
            fleet.hear(News::Stored(record));
        }
        for attempt in ATTEMPTS.scan(records, (), Order::Ascending)? {
            let record::Attempt { assignment, worker_id: worker, queued_time, in_doubt, .. } = attempt?;
            let Some(assignment) = assignment.filter(|_| !in_doubt) else { continue };
            let needs = Needs::of(&assignment, settings);
            fleet.hear(if worker.is_empty() {
                News::Queued(needs, Queued::new(&assignment, queued_time))
            } else {
                News::Held { worker, holding: Holding::new(&assignment.user, &needs), attempt: assignment.attempt_id }
            });
        }
        Ok(fleet)
    }

    pub fn grace_tasks(&self) -> impl Iterator<Item = Task> {
        self.members.keys().map(|worker| Task::Grace { worker: worker.clone() })
    }

    pub fn member(&self, worker: &str) -> Option<&Member> {
        self.members.get(worker)
    }

    pub fn member_of(&self, session: SessionId) -> Option<&Member> {
        self.members.get(&self.sessions.get(&session)?.worker_id)
    }

    pub fn hear(&mut self, news: News) {
        match news {
            News::Queued(needs, queued) => self.queues.add(needs, queued),
            News::Unqueued(needs, queued) => self.unqueue(&needs, &queued),
            News::Held { worker, attempt, holding } => self.change(&worker, |member, queues| {
                if !member.held.contains_key(&attempt) {
                    member.slots_used += u32::from(holding.takes_slot);
                    member.memory_used_mb += holding.memory_mb;
                    queues.shares.count(&holding.user, holding.counts_in_share, 1);
                    member.held.insert(attempt, holding);
                }
            }),
            News::Released { worker, attempt } => self.change(&worker, |member, queues| {
                if let Some(holding) = member.held.remove(&attempt) {
                    member.slots_used -= u32::from(holding.takes_slot);
                    member.memory_used_mb -= holding.memory_mb;
                    queues.shares.count(&holding.user, holding.counts_in_share, -1);
                }
            }),
            News::Stored(record) => {
                let id = record.id.clone();
                self.members.entry(id.clone()).or_default();
                self.change(&id, |member, queues| {
                    // It may no longer suit what it was kept for.
                    queues.unkeep(member);
                    member.record = record;
                });
            }
            News::Forgotten(worker) => {
                self.members.remove(&worker);
                self.unsaved.insert(worker);
            }
            News::Opened(session, worker) => self.members.entry(worker).or_default().sessions.push(session),
            News::Closed(session) => {
                if let Some(member) = self.sessions.remove(&session).and_then(|it| self.members.get_mut(&it.worker_id))
                {
                    member.sessions.retain(|open| *open != session);
                }
            }
            News::Said(session, said) => {
                self.members.entry(said.worker_id.clone()).or_default().said.clone_from(&said);
                self.sessions.insert(session, said);
            }
            News::Risen => {
                self.has_risen = true;
                self.unsaved.extend(self.members.keys().cloned());
            }
        }
    }

    /// Changes a member, and keeps what depends on it in step.
    pub(super) fn change(&mut self, worker: &str, change: impl FnOnce(&mut Member, &mut Queues)) {
        let Some(member) = self.members.get_mut(worker) else { return };
        self.queues.close(member);
        change(member, &mut self.queues);
        self.queues.open(member);
        self.unsaved.insert(worker.to_owned());
    }

    /// Stores the workers' loads, from which any master can say why an attempt waits. Call it between turns.
    pub fn save_loads(&mut self, records: &mut Draft) -> Result<(), StorageFault> {
        for worker in std::mem::take(&mut self.unsaved).into_iter().filter(|_| self.has_risen) {
            match self.members.get(&worker).and_then(Member::load) {
                load if load == LOADS.get(records, &worker)? => {}
                Some(load) => LOADS.put(records, &worker, &load),
                None => LOADS.delete(records, &worker),
            }
        }
        records.keep();
        Ok(())
    }

    /// The effects that give `order` to the worker, if it is connected.
    pub fn address(&self, worker: &str, order: Message) -> impl Iterator<Item = Effect> {
        let sessions = self.members.get(worker).map_or(&[][..], |member| &member.sessions);
        let copies = std::iter::repeat_n(order, sessions.len());
        sessions.iter().zip(copies).map(|(session, order)| Effect::Tell(*session, Box::new(order)))
    }
}
