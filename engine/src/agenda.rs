//! What the engine has yet to look at: now, at a set time, or once its questions are answered.
//!
//! Nothing here is stored. A new leader rebuilds it from the records.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use howdah_common::time::Timestamp;
use howdah_proto::{record, worker};

use crate::facts::{Answer, Ask, AskId, Facts, Question};
use crate::messages::{Request, SessionId, Ticket};

/// "Look at this, and move it on if it can move." A task reads all that it needs from the records, so running one
/// early or twice is harmless.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Task {
    /// Wakes whatever of the job was under way when this leader took office.
    Recover {
        job: String,
    },
    Node {
        job: String,
        run: u32,
        name: String,
    },
    ExpireReceipts,
}

impl Task {
    /// The job to fail if the task meets a fault.
    pub fn job(&self) -> Option<&str> {
        match self {
            Self::Recover { job } | Self::Node { job, .. } => Some(job),
            Self::ExpireReceipts => None,
        }
    }
}

#[derive(Debug)]
pub(crate) enum Work {
    Task(Task),
    Request(Ticket, Request),
    WorkerJoined(SessionId, worker::Hello),
    WorkerLeft(SessionId),
    Report(SessionId, worker::Report),
    Notified(record::Notification, Result<(), String>),
}

struct Parked {
    work: Work,
    facts: Facts,
    unanswered: usize,
}

#[derive(Default)]
pub(crate) struct Agenda {
    ready: VecDeque<(Work, Facts)>,
    /// The tasks that are ready or parked. Each will read the records anew, so waking it again adds nothing.
    awake: HashSet<Task>,
    requests: usize,
    timers: BTreeSet<(Timestamp, Task)>,
    timer_of: HashMap<Task, Timestamp>,
    parked: HashMap<u64, Parked>,
    asked: HashMap<AskId, (u64, Question)>,
    unsent: Vec<Ask>,
    last_id: u64,
}

impl Agenda {
    pub fn push(&mut self, work: Work) {
        if self.enter(&work) {
            self.ready.push_back((work, Facts::default()));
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
        !self.ready.is_empty()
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
        self.timers.first().map(|(at, _)| *at)
    }

    pub fn fire_timers(&mut self, now: Timestamp) {
        while self.next_timer().is_some_and(|at| at <= now)
            && let Some((_, task)) = self.timers.pop_first()
        {
            self.timer_of.remove(&task);
            self.push(Work::Task(task));
        }
    }

    /// Sets `work` aside until everything that it wants to know has been answered.
    pub fn park(&mut self, work: Work, mut facts: Facts) {
        self.enter(&work);
        let (place, wanted) = (self.next_id(), facts.take_wanted());
        self.parked.insert(place, Parked { work, facts, unanswered: wanted.len() });
        for question in wanted {
            let id = AskId(self.next_id());
            self.asked.insert(id, (place, question.clone()));
            self.unsent.push(Ask { id, question });
        }
    }

    pub fn answer(&mut self, id: AskId, answer: Answer) {
        let Some((place, question)) = self.asked.remove(&id) else { return };
        let Some(mut parked) = self.parked.remove(&place) else { return };
        parked.facts.learn(question, answer);
        parked.unanswered -= 1;
        if parked.unanswered == 0 {
            self.ready.push_back((parked.work, parked.facts));
        } else {
            self.parked.insert(place, parked);
        }
    }

    pub fn take_asks(&mut self) -> Vec<Ask> {
        std::mem::take(&mut self.unsent)
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}
