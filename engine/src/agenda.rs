//! What the engine has yet to look at: now, at a set time, or once its questions are answered.
//!
//! Nothing here is stored. A new leader rebuilds it from the records.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::time::Duration;

use howdah_common::settings::Retention;
use howdah_common::time::Timestamp;
use howdah_proto::api::InputCheck;
use howdah_proto::{record, worker};

use crate::facts::{Answer, Ask, AskId, Facts, Question};
use crate::messages::{Request, SessionId, Ticket};
use crate::watches::{Awaited, Watches};

const MAX_INHERITED_AT_ONCE: usize = 32;
/// When thousands fall due together, the first jobs then run while the last are still to be looked at. Taken all at
/// once, every job would go through each stage before any reached a worker, and be stored again at each.
const MAX_TIMERS_AT_ONCE: usize = 32;

/// "Look at this, and move it on if it can move." A task reads all that it needs from the records, so running one
/// early or twice is harmless.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Task {
    /// Wakes whatever of the job was under way when this leader took office. Of a coordinator, only what is pressing.
    Recover {
        job: String,
    },
    /// Wakes the rest of a coordinator: its slots that lack an input, and its own task whether it is due or not.
    RecoverRest {
        job: String,
    },
    Node {
        job: String,
        run: u32,
        name: String,
    },
    Coordinator {
        job: String,
    },
    Slot {
        job: String,
        number: u64,
    },
    Bundle {
        job: String,
    },
    Sla {
        job: String,
        id: String,
    },
    /// Strands a silent worker's attempts when its time is up, and drops its record once that is of no use.
    Grace {
        worker: String,
    },
    Strand {
        attempt: String,
    },
    Alert {
        id: String,
        copy: u32,
    },
    ExpireReceipts,
    Digest {
        block: u64,
    },
    /// Makes the digests that are lacking, from the block of this sequence number down.
    Digests {
        from: u64,
    },
    /// Without a policy it is the site's own, and comes round again.
    Purge(Option<Retention>),
    /// Drops a running coordinator's slots that ended more than so many days ago.
    Trim {
        job: String,
        days: u32,
    },
}

#[derive(Debug)]
pub(crate) enum Work {
    Task(Task),
    Request(Ticket, Request),
    WorkerJoined(SessionId, worker::Hello),
    WorkerLeft(SessionId),
    Report(SessionId, worker::Report),
    Condition(SessionId, worker::Condition),
    RaiseVersion(u32),
    Notified(record::Notification, Result<(), String>),
    Delivered(Box<record::Alert>, Result<(), String>),
}

struct Parked {
    work: Work,
    facts: Facts,
    unanswered: usize,
}

/// Who gets an answer.
enum Asker {
    /// By their places among the parked.
    Work(Question, Vec<u64>),
    Watch(Awaited),
}

#[derive(Default)]
pub(crate) struct Agenda {
    pub watches: Watches,
    ready: VecDeque<(Work, Facts)>,
    /// What a new leader has yet to look at. It takes long with many jobs, and must not hold up what is new.
    inherited: VecDeque<Task>,
    /// The tasks that are ready or parked. Each will read the records anew, so waking it again adds nothing.
    awake: HashSet<Task>,
    requests: usize,
    timers: BTreeSet<(Timestamp, Task)>,
    timer_of: HashMap<Task, Timestamp>,
    has_overdue_timers: bool,
    parked: HashMap<u64, Parked>,
    asked: HashMap<AskId, Asker>,
    /// Until a question has left, others can share its answer without that being older than their own would be.
    unsent: HashMap<Question, AskId>,
    unsent_probes: Vec<Ask>,
    last_id: u64,
}

impl Agenda {
    pub fn push(&mut self, work: Work) {
        if self.enter(&work) {
            self.ready.push_back((work, Facts::default()));
        }
    }

    pub fn wake(&mut self, tasks: impl IntoIterator<Item = Task>) {
        tasks.into_iter().for_each(|task| self.push(Work::Task(task)));
    }

    pub fn inherit(&mut self, tasks: Vec<Task>) {
        self.inherited = tasks.into();
    }

    /// Makes the next few inherited tasks ready. They queue behind new work, so neither can starve the other.
    pub fn take_up_inherited(&mut self) {
        let next: Vec<_> = self.inherited.drain(..self.inherited.len().min(MAX_INHERITED_AT_ONCE)).collect();
        self.wake(next);
        if self.inherited.is_empty() {
            self.inherited.shrink_to_fit();
        }
    }

    fn enter(&mut self, work: &Work) -> bool {
        match work {
            Work::Task(task) => return self.awake.insert(task.clone()),
            Work::Request(..) => self.requests += 1,
            _ => {}
        }
        true
    }

    pub fn pop(&mut self) -> Option<(Work, Facts)> {
        let (work, facts) = self.ready.pop_front()?;
        match &work {
            Work::Task(task) => {
                self.awake.remove(task);
                self.cancel_timer(task);
            }
            Work::Request(..) => self.requests -= 1,
            _ => {}
        }
        Some((work, facts))
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty() || !self.inherited.is_empty() || self.has_overdue_timers
    }

    /// How many requests have no reply yet.
    pub fn requests(&self) -> usize {
        self.requests
    }

    /// A task has one timer: the earliest. When it runs, it sets the next.
    pub fn set_timer(&mut self, at: Timestamp, task: Task) {
        if self.timer_of.get(&task).is_none_or(|set| at < *set) {
            self.cancel_timer(&task);
            self.timer_of.insert(task.clone(), at);
            self.timers.insert((at, task));
        }
    }

    fn cancel_timer(&mut self, task: &Task) {
        if let Some((task, at)) = self.timer_of.remove_entry(task) {
            self.timers.remove(&(at, task));
        }
    }

    pub fn next_timer(&self) -> Option<Timestamp> {
        self.timers.first().map(|(at, _)| *at).into_iter().chain(self.watches.next_due()).min()
    }

    /// A slot also looks whenever its task runs, which is all that one does that is not due yet, or that searches.
    pub fn input_check(&self, slot: &Task, now: Timestamp) -> InputCheck {
        let (last, next): (Vec<_>, Vec<_>) = self.watches.looks(slot, now).into_iter().unzip();
        let own = if self.awake.contains(slot) { Some(now) } else { self.timer_of.get(slot).copied() };
        let (last, next) = (last.into_iter().max(), next.into_iter().chain(own).min());
        InputCheck { last_time: last.map(Timestamp::millis), next_time: next.map(Timestamp::millis) }
    }

    pub fn fire_timers(&mut self, now: Timestamp) {
        let is_any_due = |timers: &BTreeSet<(Timestamp, Task)>| timers.first().is_some_and(|(at, _)| *at <= now);
        for _ in 0..MAX_TIMERS_AT_ONCE {
            let Some((_, task)) = is_any_due(&self.timers).then(|| self.timers.pop_first()).flatten() else { break };
            self.timer_of.remove(&task);
            self.push(Work::Task(task));
        }
        self.has_overdue_timers = is_any_due(&self.timers);
        while let Some(path) = self.watches.pop_due(now) {
            let id = AskId(self.next_id());
            self.unsent_probes.push(Ask { id, question: path.question().clone() });
            self.asked.insert(id, Asker::Watch(path));
        }
    }

    /// Sets `work` aside until everything that it wants to know has been answered.
    pub fn park(&mut self, work: Work, mut facts: Facts) {
        self.enter(&work);
        let (place, wanted) = (self.next_id(), facts.take_wanted());
        self.parked.insert(place, Parked { work, facts, unanswered: wanted.len() });
        for question in wanted {
            let fresh = AskId(self.next_id());
            let id = *self.unsent.entry(question.clone()).or_insert(fresh);
            if let Asker::Work(_, places) = self.asked.entry(id).or_insert(Asker::Work(question, Vec::new())) {
                places.push(place);
            }
        }
    }

    pub fn answer(&mut self, id: AskId, answer: &Answer, now: Timestamp, max_pause: Duration) {
        match self.asked.remove(&id) {
            Some(Asker::Work(question, places)) => {
                places.into_iter().for_each(|place| self.teach(place, &question, answer))
            }
            Some(Asker::Watch(path)) => {
                let woken = self.watches.answer(path, answer, now, max_pause);
                self.wake(woken);
            }
            None => {}
        }
    }

    fn teach(&mut self, place: u64, question: &Question, answer: &Answer) {
        let Some(mut parked) = self.parked.remove(&place) else { return };
        parked.facts.learn(question.clone(), answer.clone());
        parked.unanswered -= 1;
        if parked.unanswered == 0 {
            self.ready.push_back((parked.work, parked.facts));
        } else {
            self.parked.insert(place, parked);
        }
    }

    /// In the order in which they were first asked.
    pub fn take_asks(&mut self) -> Vec<Ask> {
        let mut asks = std::mem::take(&mut self.unsent_probes);
        asks.extend(self.unsent.drain().map(|(question, id)| Ask { id, question }));
        asks.sort_unstable_by_key(|ask| ask.id.0);
        asks
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_work_waits_for_only_a_few_of_the_inherited_tasks_and_none_of_those_is_lost() {
        let (mut agenda, mut order) = (Agenda::default(), Vec::new());
        agenda.inherit((0..1000).map(|block| Task::Digest { block }).collect());
        agenda.take_up_inherited();
        agenda.push(Work::RaiseVersion(1));
        while agenda.has_ready() {
            agenda.take_up_inherited();
            order.extend(agenda.pop().map(|(work, _)| matches!(work, Work::RaiseVersion(_))));
        }
        assert_eq!((order.len(), order.iter().position(|is_new| *is_new)), (1001, Some(MAX_INHERITED_AT_ONCE)));
    }

    #[test]
    fn timers_that_fall_due_together_fire_a_few_at_a_time_and_in_order() {
        let (mut agenda, now, mut rounds) = (Agenda::default(), Timestamp::from_millis(1000), Vec::new());
        (0..100).for_each(|block| agenda.set_timer(now, Task::Digest { block }));
        agenda.set_timer(now + Duration::from_millis(1), Task::ExpireReceipts);
        while rounds.is_empty() || agenda.has_ready() {
            agenda.fire_timers(now);
            rounds.push(Vec::from_iter(std::iter::from_fn(|| match agenda.pop()?.0 {
                Work::Task(Task::Digest { block }) => Some(block),
                early => panic!("{early:?}"),
            })));
        }
        assert_eq!((rounds[0].len(), rounds.concat()), (MAX_TIMERS_AT_ONCE, Vec::from_iter(0..100)));
    }
}
