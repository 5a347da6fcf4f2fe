//! One attempt, from its assignment to its outcome: a slot, a launcher, the synced intent, and only then the launch.

use std::{pin::pin, sync::Arc, time::Duration};

use howdah_proto::worker::{Assignment, Outcome, outcome::Ending};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::time::timeout;

use super::{Agent, attempts::KillRequest, cleanup, journal::Intent, launchers::Launcher, recovery};
use crate::{failure::Failure, layout::Key, processes::Processes, protocol::KILL_ATTEMPT};

/// How long a launcher has to obey a kill before it is killed itself.
const KILL_LIMIT: Duration = Duration::from_secs(10);
/// An outcome that the leader has not taken by then is synced here, so that a power cut does not lose it.
const UNSYNCED_OUTCOME_LIMIT: Duration = Duration::from_secs(1);

pub(super) struct Attempt {
    pub agent: Arc<Agent>,
    pub id: String,
    pub key: Key,
    pub kill: KillRequest,
}

/// Starts an assignment, unless the worker holds it already.
pub(super) fn assign(agent: &Arc<Agent>, assignment: Assignment) {
    if let Some(attempt) = Attempt::hold(agent, &assignment.attempt_id) {
        agent.spawn(attempt.run(assignment));
    }
}

pub(super) fn release(agent: &Agent, attempt_id: String) {
    if agent.attempts.release(&Key::of(&attempt_id)) {
        agent.journal.forget(attempt_id);
    }
}

impl Attempt {
    pub fn hold(agent: &Arc<Agent>, id: &str) -> Option<Self> {
        let key = Key::of(id);
        let kill = agent.attempts.hold(&key, id)?;
        Some(Self { agent: Arc::clone(agent), id: id.to_owned(), key, kill })
    }

    async fn run(mut self, assignment: Assignment) {
        let agent = Arc::clone(&self.agent);
        let turns = match assignment.action_type.as_str() {
            _ if assignment.takes_slot => &agent.slots,
            "email" => &agent.mail_turns,
            _ => &agent.file_turns,
        };
        let turn = tokio::select! {
            turn = turns.acquire() => Some(turn),
            () = self.kill.arrival() => None,
        };
        match self.launcher().await {
            Ok(launcher) => self.run_on(launcher, &assignment).await,
            Err(failure) => self.end(failure.into()),
        }
        drop((turn, assignment));
        self.tidy().await;
    }

    async fn launcher(&self) -> Result<Launcher, Failure> {
        if self.kill.has_arrived() {
            return Err(Failure::killed());
        }
        self.agent.launchers.take().await.map_err(|error| Failure::local("start a launcher", &error))
    }

    async fn run_on(&mut self, mut launcher: Launcher, assignment: &Assignment) {
        let outcome = self.launch(&mut launcher, assignment).await;
        // After any other ending it may have a signal pending, or a thread still at work on this attempt.
        if outcome.ending() == Ending::Succeeded && !self.kill.has_arrived() {
            self.agent.journal.end(&self.id, &outcome);
            self.agent.launchers.put_back(launcher);
            self.agent.attempts.end(&self.key, outcome);
        } else {
            let file = launcher.end().await;
            self.end(self.settle(outcome).await);
            cleanup::remove_launcher_files(&self.agent, vec![file]);
        }
    }

    async fn launch(&mut self, launcher: &mut Launcher, assignment: &Assignment) -> Outcome {
        let intent = Intent {
            launcher: launcher.name.clone(),
            pid: launcher.pid.as_raw(),
            boot_id: self.agent.boot_id.clone(),
            takes_slot: assignment.takes_slot,
        };
        // Sync before launching: a crash in between would leave a process that we have no record of,
        // and the re-sent assignment would start it again.
        if let Err(error) = self.agent.journal.intend(&self.id, intent.clone()).await {
            return Failure::local("write its journal", &error).into();
        }
        let pid = launcher.pid;
        if let Ok(outcome) = self.supervise(pid, launcher.run(assignment)).await {
            return outcome;
        }
        // The launcher is not reaped yet, so its id still names its own session.
        let _ = kill(pid, Signal::SIGKILL);
        match recovery::recorded(&self.agent, &self.id, &intent) {
            recovery::Recorded::Ended(outcome) => outcome,
            _ => self.abandon(Some(pid), "its launcher was killed").await,
        }
    }

    /// Waits for a living launcher, and passes a kill on to it.
    pub async fn supervise<T>(&mut self, launcher: Pid, ending: impl Future<Output = T>) -> T {
        let mut ending = pin!(ending);
        tokio::select! {
            biased;
            ended = &mut ending => return ended,
            () = self.kill.arrival() => {}
        }
        let _ = kill(launcher, KILL_ATTEMPT);
        if let Ok(ended) = timeout(KILL_LIMIT, &mut ending).await {
            return ended;
        }
        let _ = kill(launcher, Signal::SIGKILL);
        ending.await
    }

    /// Ends what a dead launcher left running, since the error transition must not run beside the action.
    pub async fn abandon(&self, session: Option<Pid>, cause: &str) -> Outcome {
        let processes = Processes { work_folder: self.agent.layout.work_folder(&self.key), session };
        let _ = tokio::task::spawn_blocking(move || processes.kill()).await;
        if self.kill.has_arrived() {
            return Failure::killed().into();
        }
        tracing::warn!(attempt = self.id, "an attempt is lost: {cause}");
        Failure::lost(cause).into()
    }

    /// The journal comes first, or the release could be written before the outcome.
    pub fn end(&self, outcome: Outcome) {
        self.agent.journal.end(&self.id, &outcome);
        self.agent.attempts.end(&self.key, outcome);
    }

    /// The work that follows the report, and so is off the step's path.
    pub async fn tidy(self) {
        if let Some(mut progress) = self.agent.attempts.progress(&self.key) {
            let released = progress.wait_for(|_| false);
            if timeout(UNSYNCED_OUTCOME_LIMIT, released).await.is_err() {
                // The journal logs a failure, and the outcome is still in memory.
                let _ = self.agent.journal.sync().await;
            }
        }
        cleanup::remove_work_folder(self.agent.layout.work_folder(&self.key)).await;
    }
}
