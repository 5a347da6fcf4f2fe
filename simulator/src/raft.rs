//! What Raft promises, without how: one log that a majority commits, and leaders that learn late that they are deposed.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use howdah_engine::office;
use howdah_proto::raft::Batch;
use tokio::sync::{Notify, oneshot};

use crate::store::Store;
use crate::tally::{Glitch, Step, Work};
use crate::world::{Place, World};

#[derive(Default)]
pub struct Raft {
    pub store: RefCell<Store>,
    term: Cell<u64>,
    /// Who won that term, for as long as its process lives.
    leader: Cell<Option<usize>>,
    /// The leader's entries that are not committed.
    tail: RefCell<VecDeque<Entry>>,
    is_election_due: Cell<bool>,
    changed: Notify,
}

struct Entry {
    term: u64,
    master: usize,
    /// A leader commits a blank entry to be sure that it has applied all before it.
    batch: Option<Batch>,
    /// Dropped if the entry is lost or rejected.
    applied: oneshot::Sender<()>,
}

impl Raft {
    pub fn leader(&self) -> Option<usize> {
        self.leader.get()
    }

    /// A master has come, gone, or lost its peers.
    pub fn stir(&self) {
        self.changed.notify_one();
    }

    pub fn call_election(&self) {
        self.is_election_due.set(true);
        self.stir();
    }

    pub fn note_crash(&self, master: usize) {
        self.leader.set(self.leader().filter(|leader| *leader != master));
        self.stir();
    }
}

/// Whether the master learns that its entry was applied. If not, it may have been all the same.
pub async fn commit(world: &World, master: usize, batch: Option<Batch>) -> bool {
    let mut belief = world.masters[master].believed_term.subscribe();
    // The entry gets the term that the master has now, which may be later than the one that it was decided in.
    let Some(term) = *belief.borrow_and_update() else { return false };
    let (applied, reply) = oneshot::channel();
    if term == world.raft.term.get() {
        if batch.is_some() {
            world.traps.reach(Step::Appended, Place::Master(master));
        }
        world.raft.tail.borrow_mut().push_back(Entry { term, master, batch, applied });
        world.raft.stir();
    }
    let is_applied = tokio::select! {
        biased;
        reply = reply, if term == world.raft.term.get() => reply.is_ok(),
        _ = belief.changed() => return false,
    };
    world.dally(1..=3).await;
    is_applied && !world.glitch(Glitch::LostCommitReply, Place::Master(master))
}

/// Commits while there is a leader with a majority, and elects one when there is not.
pub async fn run(world: Rc<World>) {
    let raft = &world.raft;
    let voters = || Vec::from_iter((0..world.masters.len()).filter(|index| world.masters[*index].can_vote()));
    let has_majority = || 2 * voters().len() > world.masters.len();
    let is_led =
        || !raft.is_election_due.get() && has_majority() && raft.leader().is_some_and(|it| voters().contains(&it));
    loop {
        if is_led() && !raft.tail.borrow().is_empty() {
            world.dally(if world.dice.percent(90) { 1..=10 } else { 10..=400 }).await;
            if is_led() {
                apply_first(&world);
            }
        } else if !is_led() && has_majority() {
            world.dally(150..=1500).await;
            if !is_led() && has_majority() {
                elect(&world, world.dice.pick(&voters()));
            }
        } else {
            raft.changed.notified().await;
        }
    }
}

fn elect(world: &Rc<World>, winner: usize) {
    let raft = &world.raft;
    // The winner has some of the last leader's entries, and commits them before any of its own.
    let uncommitted = raft.tail.borrow().len();
    let kept = if raft.leader() == Some(winner) { uncommitted } else { world.dice.below(uncommitted + 1) };
    (0..kept).for_each(|_| apply_first(world));
    let lost = raft.tail.take();
    let (term, deposed) = (raft.term.get() + 1, raft.leader.replace(Some(winner)));
    raft.term.set(term);
    raft.is_election_due.set(false);
    world.note(Place::Master(winner), format_args!("wins term {term}; {} entries are lost", lost.len()));
    world.masters[winner].believed_term.send_replace(Some(term));
    if let Some(deposed) = deposed.filter(|deposed| *deposed != winner) {
        let world = world.clone();
        world.clone().spawn(async move {
            world.endure(world.dice.time(if world.dice.percent(50) { 1..=100 } else { 100..=20_000 })).await;
            while !world.masters[deposed].can_vote() {
                world.dally(500..=2000).await;
            }
            world.masters[deposed].believed_term.send_if_modified(|belief| belief.take_if(|it| *it < term).is_some());
            // Only now does it stop waiting for them.
            drop(lost);
        });
    }
}

fn apply_first(world: &World) {
    let Some(Entry { term, master, batch, applied }) = world.raft.tail.borrow_mut().pop_front() else { return };
    if let Some(batch) = batch {
        let mut store = world.raft.store.borrow_mut();
        if !office::is_current(&batch, term, store.revision()) {
            world.note("raft", format_args!("rejects a batch of term {} on revision {}", batch.term, batch.revision));
            return world.count(Work::Fenced);
        }
        store.apply(&batch.changes);
        let (revision, changes) = (store.revision(), batch.changes.len());
        world.note("raft", format_args!("commits revision {revision}, with {changes} changes"));
        world.count(Work::Commit);
        world.check(|ledger| ledger.note_commit(world, &batch.changes));
        world.traps.reach(Step::Committed, Place::Master(master));
    }
    _ = applied.send(());
}
