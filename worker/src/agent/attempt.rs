//! Lends the agent's journal, launchers and processes to the rules of `howdah_custody`, which carry out each attempt.

use std::{borrow::Borrow, io, sync::Arc, time::Duration};

use howdah_custody::{Attempts, Host, Lane, LastWords, Mishap, Signal, journal::Entry};
use howdah_proto::worker::{Assignment, Outcome};
use nix::{
    sys::signal::{SIGKILL, kill},
    unistd::Pid,
};
use tokio::sync::Semaphore;

use super::{Agent, cleanup, launchers::Launcher, recovery, settling};
use crate::{
    details,
    failure::Failure,
    layout::Key,
    processes::Processes,
    protocol::{Answer, KILL_ATTEMPT},
};

#[derive(Clone)]
pub(super) struct Machine(pub Arc<Agent>);

/// Starts an assignment, unless the worker holds it already.
pub(super) fn assign(agent: &Arc<Agent>, assignment: Assignment) {
    if let Some(task) = howdah_custody::assign(&Machine(Arc::clone(agent)), assignment) {
        agent.spawn(task);
    }
}

/// The archive's queue has the attempt before the worker lets it go, so that no clean-up finds it with neither.
pub(super) fn release(agent: &Arc<Agent>, attempt_id: &str) {
    let key = Key::of(attempt_id);
    let has_ended = agent.attempts.progress(&key).is_some_and(|progress| *progress.borrow());
    if has_ended && agent.profile.archives && agent.unarchived.add(attempt_id) {
        // The journal has it until the archive or a link does.
        agent.attempts.release(key.borrow());
    } else {
        howdah_custody::release(&Machine(Arc::clone(agent)), attempt_id);
    }
}

impl Host for Machine {
    type Key = Key;
    type Launcher = Launcher;

    fn key(attempt_id: &str) -> Key {
        Key::of(attempt_id)
    }

    fn attempts(&self) -> &Attempts {
        &self.0.attempts
    }

    fn turns(&self, lane: Lane) -> &Semaphore {
        match lane {
            Lane::Slots => &self.0.slots,
            Lane::Mail => &self.0.mail_turns,
            Lane::Files => &self.0.file_turns,
        }
    }

    fn boot_id(&self) -> &str {
        &self.0.boot_id
    }

    async fn sleep(&self, time: Duration) {
        tokio::time::sleep(time).await;
    }

    fn outdate_hello(&self) {
        self.0.hello_outdated.notify_one();
    }

    fn append(&self, entry: Entry) {
        self.0.journal.append(entry);
    }

    async fn sync(&self, entry: Option<Entry>) -> io::Result<()> {
        self.0.journal.sync_with(entry).await
    }

    async fn take_launcher(&self) -> io::Result<Launcher> {
        self.0.launchers.take().await
    }

    fn identify(launcher: &Launcher) -> (&str, i32) {
        (&launcher.name, launcher.pid.as_raw())
    }

    async fn run(&self, launcher: &mut Launcher, assignment: &Assignment) -> io::Result<Outcome> {
        let Answer { outcome, details } = launcher.run(assignment).await?;
        let key = Key::of(&assignment.attempt_id);
        match self.0.profile.archives {
            true => self.0.unarchived.keep_details(key, details),
            false => details::add(&self.0.layout, &key, &details),
        }
        Ok(outcome)
    }

    fn put_back(&self, launcher: Launcher) {
        self.0.launchers.put_back(launcher);
    }

    async fn end_launcher(&self, launcher: Launcher) {
        launcher.end().await;
    }

    fn signal(&self, pid: i32, signal: Signal) {
        // It may have ended already.
        let _ = kill(Pid::from_raw(pid), if signal == Signal::KillAttempt { KILL_ATTEMPT } else { SIGKILL });
    }

    fn watch_launcher(&self, name: &str) -> Option<impl Future<Output = ()>> {
        recovery::locked(&self.0.layout.launcher(name)).map(recovery::unlocked)
    }

    fn last_words(&self, launcher: &str) -> Option<LastWords> {
        recovery::last_words(&self.0.layout.launcher(launcher))
    }

    fn discard_launcher(&self, name: &str) {
        cleanup::remove_launcher_files(&self.0, vec![self.0.layout.launcher(name)]);
    }

    async fn kill_processes(&self, key: &Key, session: Option<i32>) {
        let processes = Processes { work_folder: self.0.layout.work_folder(key), session: session.map(Pid::from_raw) };
        let _ = tokio::task::spawn_blocking(move || processes.kill()).await;
    }

    async fn settle(&self, attempt_id: &str, outcome: Outcome) -> Outcome {
        settling::settle(&self.0, attempt_id, outcome).await
    }

    fn describe(&self, attempt_id: &str, mishap: Mishap) -> Outcome {
        match mishap {
            Mishap::Killed => Failure::killed().into(),
            Mishap::Local(doing, error) => Failure::local(doing, &error).into(),
            Mishap::Lost(cause) => {
                tracing::warn!(attempt = attempt_id, "an attempt is lost: {cause}");
                Failure::lost(cause).into()
            }
        }
    }

    fn reattached(&self, attempt_id: &str) {
        tracing::info!(attempt = attempt_id, "re-attached to a running attempt");
        self.0.attempts.announce_children(Key::of(attempt_id).borrow(), &self.0.layout);
    }

    async fn remove_work_folder(&self, key: &Key) {
        cleanup::remove_work_folder(self.0.layout.work_folder(key)).await;
    }
}
