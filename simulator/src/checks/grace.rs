//! Checks that nothing is taken from a worker before it has been silent for a whole grace period.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Ledger;
use crate::tally::Fault;
use crate::world::World;

/// What the newest leader has seen of the workers. An election renews every grace period.
#[derive(Default)]
pub(super) struct Contacts {
    term: u64,
    office_time: Duration,
    workers: BTreeMap<String, Contact>,
}

#[derive(Default)]
struct Contact {
    open_sessions: u32,
    last_close: Duration,
}

impl Ledger {
    pub fn note_office(&mut self, term: u64, now: Duration) {
        if term > self.contacts.term {
            self.contacts = Contacts { term, office_time: now, workers: BTreeMap::new() };
        }
    }

    /// The leader of `term` has committed the start of a session.
    pub fn note_welcome(&mut self, term: u64, worker_id: &str) {
        if term == self.contacts.term {
            self.contacts.workers.entry(worker_id.to_owned()).or_default().open_sessions += 1;
        }
    }

    /// A session that was welcomed has ended.
    pub fn note_parting(&mut self, term: u64, worker_id: &str, now: Duration) {
        if let Some(contact) = self.contacts.workers.get_mut(worker_id).filter(|_| term == self.contacts.term) {
            *contact = Contact { open_sessions: contact.open_sessions - 1, last_close: now };
        }
    }

    /// The operator is about to end the worker's grace period.
    pub fn note_forgetting(&mut self, worker_id: String) {
        self.drains.ask_forget(&worker_id);
        self.forgotten_workers.insert(worker_id);
    }

    pub(super) fn has_had_grace(&self, world: &World, worker_id: &str) -> bool {
        let Contact { open_sessions, last_close } =
            *self.contacts.workers.get(worker_id).unwrap_or(&Contact::default());
        let silence = world.runtime.now() - last_close.max(self.contacts.office_time);
        let may_be_short =
            self.forgotten_workers.contains(worker_id) || world.tally.borrow().faults.of(Fault::ClockJump) > 0;
        open_sessions == 0 && (silence >= world.settings.grace || may_be_short)
    }
}
