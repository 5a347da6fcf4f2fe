//! Settles the attempts that an earlier agent left in the journal. None of them is ever launched from here.

use std::{
    borrow::Borrow,
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    sync::Arc,
};

use howdah_proto::worker::Outcome;
use nix::unistd::Pid;
use tokio::sync::oneshot;

use super::{
    Agent,
    attempt::Attempt,
    cleanup,
    journal::{Intent, State},
};
use crate::{
    frame,
    protocol::{Record, VERSION},
};

/// What the file of a launcher that is gone says of an attempt.
pub(super) enum Recorded {
    Ended(Outcome),
    /// The launcher retired in good order, and the assignment never reached it.
    NeverReceived,
    Nothing,
}

pub(super) fn recorded(agent: &Agent, attempt_id: &str, intent: &Intent) -> Recorded {
    let bytes = fs::read(agent.layout.launcher(&intent.launcher)).unwrap_or_default();
    match frame::decode::<Record>(&bytes).filter(|(record, _)| record.version == VERSION) {
        Some((record, _)) if record.attempt_id == attempt_id => {
            record.outcome.map_or(Recorded::Nothing, Recorded::Ended)
        }
        // It cannot have gone on to a later attempt: that intent's sync would have covered this one's outcome.
        Some((record, _)) if record.retired => Recorded::NeverReceived,
        _ => Recorded::Nothing,
    }
}

pub(super) fn recover(agent: &Arc<Agent>, attempts: BTreeMap<String, State>) {
    for (id, state) in attempts {
        let Some(attempt) = Attempt::hold(agent, &id) else { continue };
        match state {
            State::Intended(intent) => agent.spawn(reattach(attempt, intent)),
            State::Ended(outcome) => {
                agent.attempts.end(&attempt.key, outcome);
                agent.spawn(attempt.tidy());
            }
        }
    }
}

async fn reattach(mut attempt: Attempt, intent: Intent) {
    let agent = Arc::clone(&attempt.agent);
    let (path, pid) = (agent.layout.launcher(&intent.launcher), Pid::from_raw(intent.pid));
    let same_boot = intent.boot_id == agent.boot_id;
    let held = |file: &File| same_boot && matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    let mut session = None;
    if let Some(file) = File::open(&path).ok().filter(held) {
        tracing::info!(attempt = attempt.id, "re-attached to a running attempt");
        agent.attempts.announce_children(attempt.key.borrow(), &agent.layout);
        let _slot = intent.takes_slot.then(|| agent.slots.try_acquire());
        attempt.supervise(pid, unlocked(file)).await;
        session = Some(pid);
    }
    match recorded(&agent, &attempt.id, &intent) {
        Recorded::Ended(outcome) => attempt.end(attempt.settle(outcome).await),
        Recorded::NeverReceived => return hand_back(&attempt, &intent),
        Recorded::Nothing => {
            let cause = if same_boot { "its launcher was killed" } else { "the worker's machine was restarted" };
            attempt.end(attempt.settle(attempt.abandon(session, cause).await).await);
        }
    }
    cleanup::remove_launcher_files(&agent, vec![path]);
    attempt.tidy().await;
}

/// The leader sends the assignment again when a new session's `Hello` does not list it.
fn hand_back(attempt: &Attempt, intent: &Intent) {
    let agent = &attempt.agent;
    agent.journal.forget(attempt.id.clone());
    agent.attempts.withdraw(&attempt.key);
    agent.hello_outdated.notify_one();
    cleanup::remove_launcher_files(agent, vec![agent.layout.launcher(&intent.launcher)]);
}

/// Waits on a thread of its own, because the runtime would wait at its shutdown for one from its pool.
async fn unlocked(file: File) {
    let (done, ended) = oneshot::channel();
    std::thread::spawn(move || {
        while file.lock_shared().is_err_and(|error| error.kind() == std::io::ErrorKind::Interrupted) {}
        let _ = done.send(());
    });
    let _ = ended.await;
}
