//! One attempt, from its assignment to its outcome: a slot, a launcher, the synced intent, and only then the launch.

use std::{borrow::Borrow, pin::pin, time::Duration};

use howdah_proto::worker::{Assignment, Outcome, outcome::Ending};

use crate::{
    attempts::KillRequest,
    host::{Host, Lane, Mishap, Signal},
    journal::{Entry, Intent},
    recovery::Recorded,
};

/// How long a launcher has to obey a kill before it is killed itself.
const KILL_LIMIT: Duration = Duration::from_secs(10);
/// An outcome that the leader has not taken by then is synced here, so that a power cut does not lose it.
const UNSYNCED_OUTCOME_LIMIT: Duration = Duration::from_secs(1);

pub(crate) struct Attempt<H: Host> {
    pub host: H,
    pub id: String,
    pub key: H::Key,
    kill: KillRequest,
}

/// Gives the task that carries out an assignment, unless the worker holds it already.
pub fn assign<H: Host>(host: &H, assignment: Assignment) -> Option<impl Future<Output = ()> + use<H>> {
    Attempt::hold(host, &assignment.attempt_id).map(|attempt| attempt.run(assignment))
}

/// The leader has committed the attempt's outcome.
pub fn release<H: Host>(host: &H, attempt_id: &str) {
    if host.attempts().release(H::key(attempt_id).borrow()) {
        host.append(Entry::forgotten(attempt_id));
    }
}

impl<H: Host> Attempt<H> {
    pub fn hold(host: &H, id: &str) -> Option<Self> {
        let key = H::key(id);
        let kill = host.attempts().hold(key.borrow(), id)?;
        Some(Self { host: host.clone(), id: id.to_owned(), key, kill })
    }

    async fn run(mut self, assignment: Assignment) {
        let host = self.host.clone();
        let lane = match assignment.action_type.as_str() {
            _ if assignment.takes_slot => Lane::Slots,
            "email" => Lane::Mail,
            _ => Lane::Files,
        };
        let turn = tokio::select! {
            biased;
            () = self.kill.arrival() => None,
            turn = host.turns(lane).acquire() => Some(turn),
        };
        match self.launcher().await {
            Ok(launcher) => self.run_on(launcher, &assignment).await,
            Err(mishap) => self.end(host.describe(&self.id, mishap)),
        }
        drop((turn, assignment));
        self.tidy().await;
    }

    async fn launcher(&self) -> Result<H::Launcher, Mishap> {
        if self.kill.has_arrived() {
            return Err(Mishap::Killed);
        }
        self.host.take_launcher().await.map_err(|error| Mishap::Local("start a launcher", error))
    }

    async fn run_on(&mut self, mut launcher: H::Launcher, assignment: &Assignment) {
        let outcome = self.launch(&mut launcher, assignment).await;
        // After any other ending it may have a signal pending, or a thread still at work on this attempt.
        if outcome.ending() == Ending::Succeeded && !self.kill.has_arrived() {
            self.host.append(Entry::ended(&self.id, outcome.clone()));
            self.host.put_back(launcher);
            self.host.attempts().end(self.key.borrow(), outcome);
        } else {
            let name = H::identify(&launcher).0.to_owned();
            self.host.end_launcher(launcher).await;
            self.end(self.host.settle(&self.id, outcome).await);
            self.host.discard_launcher(&name);
        }
    }

    async fn launch(&mut self, launcher: &mut H::Launcher, assignment: &Assignment) -> Outcome {
        let (host, (name, pid)) = (self.host.clone(), H::identify(launcher));
        let (boot_id, takes_slot) = (host.boot_id().to_owned(), assignment.takes_slot);
        let intent = Intent { launcher: name.to_owned(), pid, boot_id, takes_slot };
        // Sync before launching: a crash in between would leave a process that we have no record of,
        // and the re-sent assignment would start it again.
        if let Err(error) = host.sync(Some(Entry::intended(&self.id, intent.clone()))).await {
            return host.describe(&self.id, Mishap::Local("write its journal", error));
        }
        if let Ok(outcome) = self.supervise(pid, host.run(launcher, assignment)).await {
            return outcome;
        }
        // The launcher is not reaped yet, so its id still names its own session.
        host.signal(pid, Signal::KillLauncher);
        match self.recorded(&intent) {
            Recorded::Ended(outcome) => outcome,
            _ => self.abandon(Some(pid), "its launcher was killed").await,
        }
    }

    /// Waits for a living launcher, and passes a kill on to it.
    pub async fn supervise<T>(&mut self, launcher: i32, ending: impl Future<Output = T>) -> T {
        let mut ending = pin!(ending);
        tokio::select! {
            biased;
            ended = &mut ending => return ended,
            () = self.kill.arrival() => {}
        }
        self.host.signal(launcher, Signal::KillAttempt);
        tokio::select! {
            biased;
            ended = &mut ending => return ended,
            () = self.host.sleep(KILL_LIMIT) => {}
        }
        self.host.signal(launcher, Signal::KillLauncher);
        ending.await
    }

    /// Ends what a dead launcher left running, since the error transition must not run beside the action.
    pub async fn abandon(&self, session: Option<i32>, cause: &'static str) -> Outcome {
        self.host.kill_processes(&self.key, session).await;
        self.host.describe(&self.id, if self.kill.has_arrived() { Mishap::Killed } else { Mishap::Lost(cause) })
    }

    /// The journal comes first, or the release could be written before the outcome.
    pub fn end(&self, outcome: Outcome) {
        self.host.append(Entry::ended(&self.id, outcome.clone()));
        self.host.attempts().end(self.key.borrow(), outcome);
    }

    /// The work that follows the report, and so is off the step's path.
    pub async fn tidy(self) {
        if let Some(mut progress) = self.host.attempts().progress(self.key.borrow()) {
            let is_released = tokio::select! {
                biased;
                _ = progress.wait_for(|_| false) => true,
                () = self.host.sleep(UNSYNCED_OUTCOME_LIMIT) => false,
            };
            if !is_released {
                // The journal logs a failure, and the outcome is still in memory.
                let _ = self.host.sync(None).await;
            }
        }
        self.host.remove_work_folder(&self.key).await;
    }
}
