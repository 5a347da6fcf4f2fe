//! Which queued attempt goes next, and to which worker.
//!
//! The user who has the fewest slots goes first, with their oldest attempt that has somewhere to go. Letting small
//! attempts pass a large one would starve it, and making them all wait would idle the cluster. So one worker saves up
//! its memory for the large one, and the other workers go on.
//!
//! A search costs nothing for each queued attempt, and a queue that found no worker sleeps until one that suits it
//! changes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap};

use howdah_proto::worker::Assignment;

use super::index::{Fleet, Member};
use super::needs::{Needs, is_available};

/// A place in a queue. Longest waiting first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Queued {
    since: i64,
    job: String,
    /// Keeps a job's tenth attempt behind its ninth.
    id_length: usize,
    attempt: String,
    user: String,
}

impl Queued {
    pub fn new(assignment: &Assignment, since: i64) -> Self {
        let (job, attempt) = (assignment.job_id.clone(), assignment.attempt_id.clone());
        Self { since, job, id_length: attempt.len(), attempt, user: assignment.user.clone() }
    }
}

/// A queued attempt, and a worker that has room for it.
pub(crate) struct Offer {
    pub job: String,
    pub attempt: String,
    pub worker: String,
}

/// Of each user who holds or awaits a slot.
#[derive(Default)]
pub(super) struct Shares {
    users: HashMap<String, Share>,
    clock: u64,
}

#[derive(Default)]
struct Share {
    slots: u64,
    waiting: usize,
    /// Held by workers outside their slots. A worker takes any number of these, and they wait there.
    unslotted: usize,
    /// When the user came, or last took or freed a slot. Without it, where there are more users than slots, the one
    /// with the oldest backlog would win every tie.
    turn: u64,
}

impl Shares {
    fn change(&mut self, user: &str, change: impl FnOnce(&mut Share, u64)) {
        self.clock += 1;
        let share = self.users.entry(user.to_owned()).or_insert(Share { turn: self.clock, ..Share::default() });
        change(share, self.clock);
        if share.slots == 0 && share.waiting == 0 && share.unslotted == 0 {
            self.users.remove(user);
        }
    }

    /// Counts an attempt that a worker has taken, or with -1, let go.
    pub fn count(&mut self, user: &str, takes_slot: bool, change: i8) {
        self.change(user, |share, now| match takes_slot {
            true => (share.slots, share.turn) = (share.slots.saturating_add_signed(change.into()), now),
            false => share.unslotted = share.unslotted.saturating_add_signed(change.into()),
        });
    }

    /// The lowest goes first.
    fn rank(&self, user: &str) -> (u64, u64) {
        self.users.get(user).map_or((0, 0), |share| (share.slots, share.turn))
    }
}

/// The attempts that have the same needs.
#[derive(Default)]
struct Queue {
    by_user: BTreeMap<String, BTreeSet<Queued>>,
    is_asleep: bool,
    /// The worker that saves up its memory for them.
    keeper: Option<String>,
}

#[derive(Default)]
pub(super) struct Queues {
    queues: BTreeMap<Needs, Queue>,
    pub shares: Shares,
    /// The workers that take new attempts, those with the most free slots first.
    open: BTreeSet<(Reverse<u32>, String)>,
    /// Those of them that have changed since the last search.
    changed: BTreeSet<String>,
    /// False if a search is sure to find nothing.
    is_stirred: bool,
}

enum Finding {
    Room(String),
    /// It has a slot, and would have the memory if it took nothing else.
    Keeper(String),
    Nothing,
}

impl Queues {
    pub fn add(&mut self, needs: Needs, queued: Queued) {
        let (queue, user) = (self.queues.entry(needs).or_default(), queued.user.clone());
        if queue.by_user.entry(user.clone()).or_default().insert(queued) {
            self.shares.change(&user, |share, _| share.waiting += 1);
            self.is_stirred |= !queue.is_asleep;
        }
    }

    pub fn close(&mut self, member: &Member) {
        self.open.remove(&(Reverse(member.free_slots()), member.record.id.clone()));
    }

    pub fn open(&mut self, member: &Member) {
        if is_available(&member.record) {
            self.open.insert((Reverse(member.free_slots()), member.record.id.clone()));
            self.changed.insert(member.record.id.clone());
            self.is_stirred |= !self.queues.is_empty();
        }
    }

    /// Has the member stop saving up, and its queue look for another.
    pub fn unkeep(&mut self, member: &mut Member) {
        if member.kept_for.take().is_some()
            && let Some(queue) = self.queues.values_mut().find(|it| it.keeper.as_ref() == Some(&member.record.id))
        {
            (queue.keeper, queue.is_asleep, self.is_stirred) = (None, false, true);
        }
    }
}

impl Fleet {
    /// How many of the user's attempts wait for their turn, here or on a worker.
    pub fn backlog_of(&self, user: &str) -> usize {
        self.queues.shares.users.get(user).map_or(0, |share| share.waiting + share.unslotted)
    }

    pub fn may_have_offer(&self) -> bool {
        self.queues.is_stirred
    }

    /// Takes the attempt off its queue.
    pub fn next_offer(&mut self) -> Option<Offer> {
        while std::mem::take(&mut self.queues.is_stirred) {
            self.wake_queues();
            let (sleepers, found) = self.search();
            for needs in sleepers {
                self.queues.queues.entry(needs).and_modify(|queue| queue.is_asleep = true);
            }
            match found {
                Some((needs, queued, Finding::Room(worker))) => {
                    self.drop_keeper(&needs);
                    self.unqueue(&needs, &queued);
                    self.queues.is_stirred = !self.queues.queues.is_empty();
                    return Some(Offer { job: queued.job, attempt: queued.attempt, worker });
                }
                Some((needs, queued, Finding::Keeper(worker))) => {
                    self.drop_keeper(&needs);
                    self.change(&worker, |member, _| member.kept_for = Some(queued.attempt));
                    self.queues.queues.entry(needs).and_modify(|queue| queue.keeper = Some(worker));
                }
                _ => {}
            }
        }
        None
    }

    pub(super) fn unqueue(&mut self, needs: &Needs, queued: &Queued) {
        let Some(queue) = self.queues.queues.get_mut(needs) else { return };
        let Some(own) = queue.by_user.get_mut(&queued.user) else { return };
        if !own.remove(queued) {
            return;
        } else if own.is_empty() {
            queue.by_user.remove(&queued.user);
        }
        self.queues.shares.change(&queued.user, |share, _| share.waiting -= 1);
        let (keeper, is_empty) = (queue.keeper.as_ref().and_then(|id| self.members.get(id)), queue.by_user.is_empty());
        if keeper.is_some_and(|keeper| keeper.kept_for.as_ref() == Some(&queued.attempt)) {
            self.drop_keeper(needs);
        }
        if is_empty {
            self.queues.queues.remove(needs);
        }
    }

    fn drop_keeper(&mut self, needs: &Needs) {
        if let Some(keeper) = self.queues.queues.get(needs).and_then(|queue| queue.keeper.clone()) {
            self.change(&keeper, |member, queues| queues.unkeep(member));
        }
    }

    fn wake_queues(&mut self) {
        let changed = std::mem::take(&mut self.queues.changed);
        let changed: Vec<_> = changed.iter().filter_map(|worker| self.members.get(worker)).collect();
        for (needs, queue) in self.queues.queues.iter_mut().filter(|(_, queue)| queue.is_asleep) {
            let helps = |it: &&Member| (!needs.takes_slot || it.free_slots() > 0) && needs.suits(&it.record);
            queue.is_asleep = !changed.iter().any(helps);
        }
    }

    /// Goes through the waking queues in the order of their claims. Gives those that found nothing, and the first
    /// that found something.
    fn search(&self) -> (Vec<Needs>, Option<(Needs, Queued, Finding)>) {
        let Queues { queues, shares, .. } = &self.queues;
        let claims = queues.iter().filter(|(_, queue)| !queue.is_asleep).filter_map(|(needs, queue)| {
            let fronts = queue.by_user.values().filter_map(BTreeSet::first);
            let (rank, front) = fronts.map(|front| (shares.rank(&front.user), front)).min()?;
            Some(Reverse(((needs.gives_way, rank), front, needs, queue.keeper.as_deref())))
        });
        let (mut claims, mut sleepers) = (claims.collect::<BinaryHeap<_>>(), Vec::new());
        while let Some(Reverse((_, front, needs, keeper))) = claims.pop() {
            match self.find_worker(needs, keeper) {
                Finding::Nothing => sleepers.push(needs.clone()),
                found => return (sleepers, Some((needs.clone(), front.clone(), found))),
            }
        }
        (sleepers, None)
    }

    fn find_worker(&self, needs: &Needs, keeper: Option<&str>) -> Finding {
        let open = self.queues.open.iter().take_while(|(Reverse(free), _)| !needs.takes_slot || *free > 0);
        let mut nearest = keeper.and_then(|id| self.members.get(id));
        for member in open.filter_map(|(_, id)| self.members.get(id)).filter(|it| needs.suits(&it.record)) {
            let is_kept = needs.takes_slot && member.kept_for.is_some() && keeper != Some(&member.record.id);
            if is_kept || (needs.gives_way && !member.can_spare_room_for(needs)) {
                continue;
            } else if needs.memory_mb <= member.free_memory_mb() {
                return Finding::Room(member.record.id.clone());
            } else if nearest.is_none_or(|nearest| nearest.free_memory_mb() < member.free_memory_mb()) {
                nearest = Some(member);
            }
        }
        let new = nearest.map(|member| &member.record.id).filter(|id| keeper != Some(id));
        new.cloned().map_or(Finding::Nothing, Finding::Keeper)
    }
}
