//! The attempts that a worker holds, from their assignment until the leader releases them.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use howdah_proto::worker::{Outcome, Report, WorkerMessage, worker_message::Message};
use tokio::sync::{mpsc::UnboundedSender, watch};

/// By [`crate::Host::Key`].
#[derive(Default)]
pub struct Attempts(Mutex<Table>);

#[derive(Default)]
struct Table {
    held: BTreeMap<String, Held>,
    leader: Option<UnboundedSender<WorkerMessage>>,
}

struct Held {
    id: String,
    outcome: Option<Outcome>,
    child_ids: Vec<String>,
    kill: watch::Sender<bool>,
    progress: watch::Sender<bool>,
}

/// Says when the leader has asked for an attempt to be killed.
pub(crate) struct KillRequest(watch::Receiver<bool>);

impl KillRequest {
    pub async fn arrival(&mut self) {
        // The sender lives until the attempt has ended, and nobody waits after that.
        let _ = self.0.wait_for(|asked| *asked).await;
    }

    pub fn has_arrived(&self) -> bool {
        *self.0.borrow()
    }
}

impl Attempts {
    /// `None` if it is held already.
    pub(crate) fn hold(&self, key: &str, id: &str) -> Option<KillRequest> {
        let held = &mut self.table().held;
        if held.contains_key(key) {
            return None;
        }
        let (kill, request) = watch::channel(false);
        let progress = watch::Sender::new(false);
        held.insert(key.to_owned(), Held { id: id.to_owned(), outcome: None, child_ids: Vec::new(), kill, progress });
        Some(KillRequest(request))
    }

    pub fn kill(&self, key: &str) {
        if let Some(held) = self.table().held.get(key) {
            held.kill.send_replace(true);
        }
    }

    /// Reports the outcome now if there is a session, and again in each later one.
    pub(crate) fn end(&self, key: &str, outcome: Outcome) {
        let Table { held, leader } = &mut *self.table();
        if let Some(held) = held.get_mut(key) {
            held.outcome = Some(outcome);
            held.progress.send_replace(true);
            leader.iter().for_each(|leader| held.report(leader));
        }
    }

    /// Forgets an attempt, but only one that has ended: to forget a running one would let it be started again.
    pub fn release(&self, key: &str) -> bool {
        let held = &mut self.table().held;
        held.get(key).is_some_and(|held| held.outcome.is_some()) && held.remove(key).is_some()
    }

    /// Forgets an attempt that is proven not to have started.
    pub(crate) fn withdraw(&self, key: &str) {
        self.table().held.remove(key);
    }

    pub fn holds(&self, key: &str) -> bool {
        self.table().held.contains_key(key)
    }

    /// What `Hello` lists.
    pub fn ids(&self) -> Vec<String> {
        self.table().held.values().map(|held| held.id.clone()).collect()
    }

    pub fn report_to(&self, leader: UnboundedSender<WorkerMessage>) {
        let mut table = self.table();
        table.held.values().for_each(|held| held.report(&leader));
        table.leader = Some(leader);
    }

    pub fn stop_reporting(&self) {
        self.table().leader = None;
    }

    /// Whether it has ended. It also changes with new output, and closes at the release.
    pub fn progress(&self, key: &str) -> Option<watch::Receiver<bool>> {
        self.table().held.get(key).map(|held| held.progress.subscribe())
    }

    /// Reports the Hadoop jobs that a running attempt has started so far.
    pub fn note_children(&self, key: &str, child_ids: Vec<String>) {
        let Table { held, leader } = &mut *self.table();
        if let Some(held) = held.get_mut(key).filter(|held| held.outcome.is_none() && held.child_ids != child_ids) {
            held.child_ids = child_ids;
            leader.iter().for_each(|leader| held.report(leader));
        }
    }

    pub fn announce_output(&self, key: &str) {
        if let Some(held) = self.table().held.get(key) {
            held.progress.send_modify(|_| {});
        }
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Held {
    fn report(&self, leader: &UnboundedSender<WorkerMessage>) {
        if self.outcome.is_some() || !self.child_ids.is_empty() {
            let (outcome, child_ids) = (self.outcome.clone(), self.child_ids.clone());
            let report = Report { attempt_id: self.id.clone(), outcome, child_ids };
            // If the session has just ended, the next one sends it.
            let _ = leader.send(WorkerMessage { message: Some(Message::Report(report)) });
        }
    }
}
