//! The rig's workers, which obey at once and launch nothing.

use std::collections::BTreeMap;

use howdah_common::names;
use howdah_proto::ASSIGNMENT_VERSION;
use howdah_proto::worker::{self, leader_message::Message};

use super::Rig;
use crate::{Input, SessionId};

#[derive(Default)]
pub struct Worker {
    pub hello: worker::Hello,
    /// By attempt id.
    pub held: BTreeMap<String, worker::Assignment>,
    pub(super) session: Option<SessionId>,
    unreleased: BTreeMap<String, worker::Outcome>,
}

impl Worker {
    /// Its name is its id, up to a slash.
    pub(super) fn new(id: &str) -> Self {
        let hello = worker::Hello {
            worker_id: id.into(),
            name: id.split('/').next().unwrap().into(),
            slots: 2,
            action_types: vec!["shell".into(), "fs".into(), "email".into()],
            assignment_version: ASSIGNMENT_VERSION,
            release: "1.2.3".into(),
            ..Default::default()
        };
        Self { hello, ..Self::default() }
    }

    pub fn running(&self) -> impl Iterator<Item = &worker::Assignment> {
        self.held.values().filter(|held| !self.unreleased.contains_key(&held.attempt_id))
    }

    /// Such as `slots=4` or `hadoop`.
    pub(super) fn take_on(&mut self, word: &str) {
        let (hello, list) = (&mut self.hello, |text: &str| text.split(',').map(str::to_owned).collect());
        match word.split_once('=').unwrap_or((word, "")) {
            ("slots", count) => hello.slots = count.parse().unwrap(),
            ("memory", megabytes) => hello.memory_mb = megabytes.parse().unwrap(),
            ("version", version) => hello.assignment_version = version.parse().unwrap(),
            ("labels", labels) => hello.labels = list(labels),
            ("types", types) => hello.action_types = list(types),
            ("hadoop", _) => hello.action_types.extend(["map-reduce", names::SWEEP_TYPE].map(str::to_owned)),
            _ => panic!("no such trait of a worker: {word}"),
        }
    }
}

impl Rig {
    /// Its place among the workers. One that is not known is added.
    pub(super) fn worker(&mut self, id: &str) -> usize {
        self.workers.iter().position(|worker| worker.hello.worker_id == id).unwrap_or_else(|| {
            self.workers.push(Worker::new(id));
            self.workers.len() - 1
        })
    }

    pub(super) fn connect(&mut self, index: usize) {
        self.sessions += 1;
        let (worker, session) = (&mut self.workers[index], SessionId(self.sessions));
        worker.session = Some(session);
        let hello = worker::Hello { attempt_ids: worker.held.keys().cloned().collect(), ..worker.hello.clone() };
        self.feed(Input::WorkerJoined(session, hello));
        for (id, outcome) in self.workers[index].unreleased.clone() {
            self.report(&id, outcome);
        }
    }

    pub(super) fn disconnect(&mut self, index: usize) {
        if let Some(session) = self.workers[index].session.take() {
            self.feed(Input::WorkerLeft(session));
        }
    }

    pub(super) fn tell_trouble(&mut self, index: usize, trouble: String) {
        self.workers[index].hello.trouble.clone_from(&trouble);
        self.feed(Input::Condition(self.workers[index].session.unwrap(), worker::Condition { trouble }));
    }

    pub fn report(&mut self, attempt_id: &str, outcome: worker::Outcome) {
        let Some(worker) = self.workers.iter_mut().find(|worker| worker.held.contains_key(attempt_id)) else { return };
        worker.unreleased.insert(attempt_id.to_owned(), outcome.clone());
        if let Some(session) = worker.session {
            self.feed(report(session, attempt_id, outcome));
        }
    }

    /// The attempts whose processes would be running.
    pub fn running(&self) -> Vec<worker::Assignment> {
        self.workers.iter().flat_map(Worker::running).cloned().collect()
    }

    pub(super) fn obey(&mut self, session: SessionId, order: Message) {
        let Some(worker) = self.workers.iter_mut().find(|worker| worker.session == Some(session)) else { return };
        match order {
            Message::Assignment(assignment) if !worker.held.contains_key(&assignment.attempt_id) => {
                worker.held.insert(assignment.attempt_id.clone(), assignment.clone());
                self.launched.push(assignment);
            }
            Message::Kill(worker::Kill { attempt_id }) if !worker.unreleased.contains_key(&attempt_id) => {
                let outcome = worker::Outcome { ending: worker::outcome::Ending::Killed.into(), ..Default::default() };
                worker.unreleased.insert(attempt_id.clone(), outcome.clone());
                self.note(&format!("the worker kills {attempt_id}"));
                self.engine.accept(report(session, &attempt_id, outcome), self.now);
            }
            Message::Release(release) => {
                worker.held.remove(&release.attempt_id);
                worker.unreleased.remove(&release.attempt_id);
            }
            _ => {}
        }
    }
}

fn report(session: SessionId, attempt_id: &str, outcome: worker::Outcome) -> Input {
    let report = worker::Report { attempt_id: attempt_id.into(), outcome: Some(outcome), child_ids: Vec::new() };
    Input::Report(session, report)
}
