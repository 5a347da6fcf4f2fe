//! Drives the engine as a master would, with records and files in memory and a clock that moves only when told.

mod memory;
mod script;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::Arc;

use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_proto::ASSIGNMENT_VERSION;
use howdah_proto::model::Event;
use howdah_proto::worker::{self, leader_message::Message};

pub use self::memory::{Files, Memory};
use crate::records::{EVENTS, JOBS};
use crate::{Effect, Engine, Input, Rejection, Reply, Request, SessionId, Ticket};

/// 2024-01-01T00:00Z
pub const EPOCH: Timestamp = Timestamp::from_millis(1_704_067_200_000);

/// A cluster of one master and one worker, whose attempts end when the test says so.
pub struct Rig {
    pub files: Files,
    pub stored: Memory,
    pub now: Timestamp,
    /// The jobs' logs and the effects, as they were committed.
    pub trace: String,
    /// What the worker holds, by attempt id.
    pub held: BTreeMap<String, worker::Assignment>,
    /// Every attempt that the worker has launched.
    pub launched: Vec<worker::Assignment>,
    /// How late each slot that fell due got its first look.
    pub lags: Vec<std::time::Duration>,
    pub slots: u32,
    /// How many more decisions are committed. Later ones are lost, as when a leader is cut off.
    pub commits_left: usize,
    /// The most turns in one decision. A small number puts the end of a commit between any two of them.
    pub batch_turns: usize,
    pub settings: Arc<Settings>,
    engine: Engine,
    session: Option<SessionId>,
    sessions: u64,
    unreleased: BTreeMap<String, worker::Outcome>,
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
            held: BTreeMap::new(),
            launched: Vec::new(),
            lags: Vec::new(),
            slots: 2,
            commits_left: usize::MAX,
            batch_turns: 256,
            session: None,
            sessions: 0,
            unreleased: BTreeMap::new(),
            reply: None,
            traced_events: BTreeMap::new(),
        };
        rig.connect();
        rig
    }

    /// `None` if the reply was lost.
    pub fn request(&mut self, request: Request) -> Option<Result<Reply, Rejection>> {
        self.feed(Input::Request(Ticket(0), request));
        self.reply.take()
    }

    pub fn connect(&mut self) {
        self.sessions += 1;
        self.session = Some(SessionId(self.sessions));
        let hello = worker::Hello {
            worker_id: "w".into(),
            name: "edge".into(),
            slots: self.slots,
            action_types: vec!["shell".into(), "fs".into(), "email".into()],
            assignment_version: ASSIGNMENT_VERSION,
            attempt_ids: self.held.keys().cloned().collect(),
            ..Default::default()
        };
        self.feed(Input::WorkerJoined(SessionId(self.sessions), hello));
        for (id, outcome) in self.unreleased.clone() {
            self.report(&id, outcome);
        }
    }

    pub fn disconnect(&mut self) {
        if let Some(session) = self.session.take() {
            self.feed(Input::WorkerLeft(session));
        }
    }

    pub fn report(&mut self, attempt_id: &str, outcome: worker::Outcome) {
        self.unreleased.insert(attempt_id.to_owned(), outcome.clone());
        if let Some(session) = self.session {
            self.feed(Input::Report(
                session,
                worker::Report { attempt_id: attempt_id.into(), outcome: Some(outcome), child_ids: Vec::new() },
            ));
        }
    }

    /// The attempts whose processes would be running.
    pub fn running(&self) -> Vec<worker::Assignment> {
        self.held.values().filter(|held| !self.unreleased.contains_key(&held.attempt_id)).cloned().collect()
    }

    /// A new leader takes over, with nothing but what was committed.
    pub fn fail_over(&mut self) {
        self.commits_left = usize::MAX;
        self.engine = Engine::take_office(Box::new(self.stored.clone()), self.settings.clone(), self.now).unwrap();
        self.session = None;
        self.settle();
    }

    /// Time passes with no leader at all.
    pub fn stop_until(&mut self, end: Timestamp) {
        self.now = end;
        self.fail_over();
        self.connect();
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

    fn feed(&mut self, input: Input) {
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
            for ask in asks {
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
            Effect::Tell(session, order) if Some(session) == self.session => self.obey(session, *order),
            Effect::Tell(..) => {}
            Effect::Notify(call) => {
                self.note(&format!("GET {}", call.url));
                if !call.url.contains("unanswered") {
                    self.engine.accept(Input::Notified(call, Ok(())), self.now);
                }
            }
            Effect::Ask(ask) => self.engine.accept(Input::Answer(ask.id, self.files.answer(&ask.question)), self.now),
            Effect::FellDue(time) => self.lags.push(self.now.since(time)),
            Effect::Alert(message) => panic!("{message}"),
        }
    }

    fn obey(&mut self, session: SessionId, order: Message) {
        match order {
            Message::Assignment(assignment) if !self.held.contains_key(&assignment.attempt_id) => {
                self.held.insert(assignment.attempt_id.clone(), assignment.clone());
                self.launched.push(assignment);
            }
            Message::Kill(worker::Kill { attempt_id }) if !self.unreleased.contains_key(&attempt_id) => {
                self.note(&format!("the worker kills {attempt_id}"));
                let outcome = worker::Outcome { ending: worker::outcome::Ending::Killed.into(), ..Default::default() };
                self.unreleased.insert(attempt_id.clone(), outcome.clone());
                self.engine.accept(
                    Input::Report(
                        session,
                        worker::Report { attempt_id, outcome: Some(outcome), child_ids: Vec::new() },
                    ),
                    self.now,
                );
            }
            Message::Release(release) => {
                self.held.remove(&release.attempt_id);
                self.unreleased.remove(&release.attempt_id);
            }
            _ => {}
        }
    }
}
