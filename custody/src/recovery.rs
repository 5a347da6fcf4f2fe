//! Settles the attempts that an earlier agent left in the journal. None of them is ever launched from here.

use std::{borrow::Borrow, collections::BTreeMap};

use howdah_proto::worker::Outcome;

use crate::{
    attempt::Attempt,
    host::{Host, Lane},
    journal::{Entry, Intent, State},
};

/// What the file of a launcher that is gone says of an attempt.
pub(crate) enum Recorded {
    Ended(Outcome),
    /// The launcher retired in good order, and the assignment never reached it.
    NeverReceived,
    Nothing,
}

/// Holds all that the journal lists, and gives a task for each. Call it before the first `Hello`.
pub fn recover<H: Host>(host: &H, journal: BTreeMap<String, State>) -> Vec<impl Future<Output = ()> + use<H>> {
    let tasks = journal.into_iter().filter_map(|(id, state)| {
        let attempt = Attempt::hold(host, &id)?;
        let intent = match state {
            State::Intended(intent) => Some(intent),
            State::Ended(outcome) => {
                host.attempts().end(attempt.key.borrow(), outcome);
                None
            }
        };
        Some(async move {
            match intent {
                Some(intent) => attempt.reattach(intent).await,
                None => attempt.tidy().await,
            }
        })
    });
    tasks.collect()
}

impl<H: Host> Attempt<H> {
    pub(crate) fn recorded(&self, intent: &Intent) -> Recorded {
        match self.host.last_words(&intent.launcher) {
            Some(words) if words.attempt_id == self.id => words.outcome.map_or(Recorded::Nothing, Recorded::Ended),
            // It cannot have gone on to a later attempt: that intent's sync would have covered this one's outcome.
            Some(words) if words.retired => Recorded::NeverReceived,
            _ => Recorded::Nothing,
        }
    }

    async fn reattach(mut self, intent: Intent) {
        let host = self.host.clone();
        let same_boot = intent.boot_id == host.boot_id();
        let mut session = None;
        // Held beyond the launcher's end, since its processes may outlive it.
        let slot = intent.takes_slot.then(|| host.turns(Lane::Slots).try_acquire());
        if same_boot && let Some(ending) = host.watch_launcher(&intent.launcher) {
            host.reattached(&self.id);
            self.supervise(intent.pid, ending).await;
            session = Some(intent.pid);
        }
        let outcome = match self.recorded(&intent) {
            Recorded::Ended(outcome) => outcome,
            Recorded::NeverReceived => return self.hand_back(&intent),
            Recorded::Nothing if same_boot => self.abandon(session, "its launcher was killed").await,
            Recorded::Nothing => self.abandon(session, "the worker's machine was restarted").await,
        };
        self.end(host.settle(&self.id, outcome).await);
        drop(slot);
        host.discard_launcher(&intent.launcher);
        self.tidy().await;
    }

    /// The leader sends the assignment again when a new session's `Hello` does not list it.
    fn hand_back(&self, intent: &Intent) {
        self.host.append(Entry::forgotten(&self.id));
        self.host.attempts().withdraw(self.key.borrow());
        self.host.outdate_hello();
        self.host.discard_launcher(&intent.launcher);
    }
}
