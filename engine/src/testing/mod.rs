//! Drives the engine as a master would, with records and files in memory and a clock that moves only when told.

mod inquiries;
mod memory;
mod operator;
mod script;
mod workers;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::Arc;

use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_proto::model::Event;
use howdah_proto::record::alert::Recipient;
use howdah_proto::worker;

pub use self::memory::{Files, Memory};
use self::workers::Worker;
use crate::records::{EVENTS, JOBS};
use crate::{Effect, Engine, Input, Rejection, Reply, Request, Ticket};

/// 2024-01-01T00:00Z
pub const EPOCH: Timestamp = Timestamp::from_millis(1_704_067_200_000);

/// A cluster of one master and at first one worker, `edge`. Attempts end when the test says so.
pub struct Rig {
    pub files: Files,
    pub stored: Memory,
    pub now: Timestamp,
    /// The jobs' logs and the effects, as they were committed.
    pub trace: String,
    pub workers: Vec<Worker>,
    /// Every attempt that a worker has launched.
    pub launched: Vec<worker::Assignment>,
    /// How late each slot that fell due got its first look.
    pub lags: Vec<std::time::Duration>,
    /// How many more decisions are committed. Later ones are lost, as when a leader is cut off.
    pub commits_left: usize,
    /// The most turns in one decision. A small number puts the end of a commit between any two of them.
    pub batch_turns: usize,
    pub settings: Arc<Settings>,
    /// Whether questions about files are left open.
    is_stalled: bool,
    /// Whether alerts reach their recipients.
    is_heard: bool,
    engine: Engine,
    sessions: u64,
    /// The records, their time, and how much of their logs had been traced.
    backup: Option<(Memory, Timestamp, BTreeMap<String, u64>)>,
    reply: Option<Result<Reply, Rejection>>,
    traced_events: BTreeMap<String, u64>,
}

impl Rig {
    pub fn new(site: &[(&str, &str)]) -> Self {
        let settings = Arc::new(Settings::from_site(&site.iter().copied().collect()).unwrap());
        let mut rig = Self {
            engine: Engine::take_office(Box::new(Memory::default()), settings.clone(), EPOCH).unwrap(),
            settings,
            files: Files::default(),
            stored: Memory::default(),
            now: EPOCH,
            trace: String::new(),
            workers: vec![Worker::new("edge")],
            launched: Vec::new(),
            lags: Vec::new(),
            commits_left: usize::MAX,
            batch_turns: 256,
            is_stalled: false,
            is_heard: true,
            sessions: 0,
            backup: None,
            reply: None,
            traced_events: BTreeMap::new(),
        };
        rig.connect(0);
        rig
    }

    /// `None` if the reply was lost.
    pub fn request(&mut self, request: Request) -> Option<Result<Reply, Rejection>> {
        self.feed(Input::Request(Ticket(0), request));
        self.reply.take()
    }

    /// A new leader takes over, with nothing but what was committed.
    pub fn fail_over(&mut self) {
        self.commits_left = usize::MAX;
        self.engine = Engine::take_office(Box::new(self.stored.clone()), self.settings.clone(), self.now).unwrap();
        self.workers.iter_mut().for_each(|worker| worker.session = None);
        self.settle();
    }

    pub fn back_up(&mut self) {
        self.backup = Some((self.stored.clone(), self.now, self.traced_events.clone()));
    }

    /// A new cluster starts from the backup. The workers keep what they hold.
    pub fn restore(&mut self) {
        let time;
        (self.stored, time, self.traced_events) = self.backup.clone().unwrap();
        self.stored.apply(crate::hold::restore(Box::new(self.stored.clone()), self.now, time).unwrap());
        self.fail_over();
    }

    /// Time passes with no leader at all.
    pub fn stop_until(&mut self, end: Timestamp) {
        self.now = end;
        self.fail_over();
        self.connect(0);
    }

    pub fn advance_to(&mut self, end: Timestamp) {
        while let Some(due) = self.engine.next_timer().filter(|due| *due <= end) {
            self.now = self.now.max(due);
            self.settle();
        }
        self.now = end;
    }

    /// Oldest first.
    pub fn jobs(&self) -> Vec<howdah_proto::record::Job> {
        let mut jobs = JOBS.all(&self.stored, ()).unwrap();
        jobs.sort_by_key(|job| job.sequence);
        jobs
    }

    /// Adds a line to the trace, with the minutes and seconds since the start.
    pub fn note(&mut self, line: &str) {
        let seconds = self.now.since(EPOCH).as_secs();
        writeln!(self.trace, "{:02}:{:02} {line}", seconds / 60, seconds % 60).unwrap();
    }

    pub fn feed(&mut self, input: Input) {
        self.engine.accept(input, self.now);
        self.settle();
    }

    fn settle(&mut self) {
        self.engine.turns_per_call = self.batch_turns;
        loop {
            self.engine.work(self.now).unwrap();
            let asks = self.engine.take_asks();
            let decision = self.engine.seal();
            let is_due = self.engine.next_timer().is_some_and(|due| due <= self.now);
            if asks.is_empty() && decision.is_none() && !self.engine.has_work() && !is_due {
                return;
            }
            for ask in asks.into_iter().filter(|_| !self.is_stalled) {
                self.engine.accept(Input::Answer(ask.id, self.files.answer(&ask.question)), self.now);
            }
            if let Some(decision) = decision.filter(|_| self.commits_left > 0) {
                self.commits_left -= 1;
                let jobs: BTreeSet<_> = decision.changes.iter().filter_map(Memory::job_of).collect();
                self.stored.apply(decision.changes);
                self.engine.committed(Box::new(self.stored.clone()));
                jobs.iter().for_each(|job| self.trace_events(job));
                decision.effects.into_iter().for_each(|effect| self.start(effect));
            }
        }
    }

    fn trace_events(&mut self, job: &String) {
        let traced = self.traced_events.get(job).copied().unwrap_or(0);
        let fresh = EVENTS.between(&self.stored, (job, traced + 1), job, crate::Order::Ascending).unwrap();
        for Event { sequence, message, .. } in fresh.map(Result::unwrap).collect::<Vec<_>>() {
            self.traced_events.insert(job.clone(), sequence);
            self.note(&format!("{job} {message}"));
        }
    }

    fn start(&mut self, effect: Effect) {
        match effect {
            Effect::Reply(_, reply) => self.reply = Some(reply),
            Effect::Tell(session, order) => self.obey(session, *order),
            Effect::Notify(call) => {
                self.note(&format!("GET {}", call.url));
                if !call.url.contains("unanswered") {
                    self.engine.accept(Input::Notified(call, Ok(())), self.now);
                }
            }
            Effect::Deliver(alert) => {
                let (Some(Recipient::Webhook(to) | Recipient::Mailbox(to)), is_heard) =
                    (&alert.recipient, self.is_heard)
                else {
                    panic!("an alert is for nobody")
                };
                self.note(format!("{} to {to}: {}. {}", alert.kind, alert.summary, alert.detail).trim_end());
                let result = if is_heard { Ok(()) } else { Err("nobody answers".to_owned()) };
                self.engine.accept(Input::Delivered(alert, result), self.now);
            }
            Effect::Ask(_) if self.is_stalled => {}
            Effect::Ask(ask) => self.engine.accept(Input::Answer(ask.id, self.files.answer(&ask.question)), self.now),
            Effect::FellDue(time) => self.lags.push(self.now.since(time)),
            Effect::Alert(fault) if fault.starts_with('E') => panic!("{fault}"),
            Effect::Alert(message) => self.note(&format!("alert: {message}")),
        }
    }
}
