//! What the rules need of the machine that they run on.

use std::{borrow::Borrow, io, time::Duration};

use howdah_proto::worker::{Assignment, Outcome};
use tokio::sync::Semaphore;

use crate::{Attempts, journal::Entry};

/// What an attempt waits its turn in, so that a mail never queues behind a Spark job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Slots,
    Mail,
    Files,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    KillAttempt,
    KillLauncher,
}

/// An ending that no launcher gave.
#[derive(Debug)]
pub enum Mishap {
    Killed,
    /// It is known to be dead, for this cause, and how far it got is not known.
    Lost(&'static str),
    /// The worker could not do this, and the action has not started.
    Local(&'static str, io::Error),
}

/// What a launcher leaves for an agent that was not there to hear it.
#[derive(Debug, Clone, Default)]
pub struct LastWords {
    /// The last attempt that it finished.
    pub attempt_id: String,
    pub outcome: Option<Outcome>,
    /// It saw its agent go, and started nothing after that last attempt.
    pub retired: bool,
}

/// One life of an agent. Clones are the same agent.
pub trait Host: Clone {
    /// An attempt's id, in the form that its files are named by.
    type Key: Borrow<str>;
    /// An idle launcher. Dropping it leaves the process to finish its attempt and retire.
    type Launcher;

    fn key(attempt_id: &str) -> Self::Key;
    fn attempts(&self) -> &Attempts;
    fn turns(&self, lane: Lane) -> &Semaphore;
    /// Changes when the machine restarts.
    fn boot_id(&self) -> &str;
    fn sleep(&self, time: Duration) -> impl Future<Output = ()>;
    /// Ends the session, or else the next one, since its `Hello` lists an attempt that is no longer held.
    fn outdate_hello(&self);

    /// Entries reach the journal in the order of the calls. A crash loses any that were not synced.
    fn append(&self, entry: Entry);
    /// Returns once the entry, if there is one, and all before it are on the disk.
    fn sync(&self, entry: Option<Entry>) -> impl Future<Output = io::Result<()>>;

    fn take_launcher(&self) -> impl Future<Output = io::Result<Self::Launcher>>;
    /// Its name and process id.
    fn identify(launcher: &Self::Launcher) -> (&str, i32);
    /// An error means that the launcher has died.
    fn run(&self, launcher: &mut Self::Launcher, assignment: &Assignment) -> impl Future<Output = io::Result<Outcome>>;
    fn put_back(&self, launcher: Self::Launcher);
    fn end_launcher(&self, launcher: Self::Launcher) -> impl Future<Output = ()>;
    fn signal(&self, pid: i32, signal: Signal);
    /// If the launcher of this name lives, gives the wait for its end.
    fn watch_launcher(&self, name: &str) -> Option<impl Future<Output = ()>>;
    fn last_words(&self, launcher: &str) -> Option<LastWords>;
    /// Removes what holds its last words, once all that has been appended to the journal is synced.
    fn discard_launcher(&self, name: &str);

    /// Ends the attempt's processes, among them those in the session of this launcher.
    fn kill_processes(&self, key: &Self::Key, session: Option<i32>) -> impl Future<Output = ()>;
    /// Ends what an attempt that did not succeed has started elsewhere, and adds to its outcome what is known of that.
    fn settle(&self, attempt_id: &str, outcome: Outcome) -> impl Future<Output = Outcome>;
    /// Puts a mishap into Oozie's classes and codes.
    fn describe(&self, attempt_id: &str, mishap: Mishap) -> Outcome;
    /// The attempt is still running under an earlier agent's launcher.
    fn reattached(&self, attempt_id: &str);
    fn remove_work_folder(&self, key: &Self::Key) -> impl Future<Output = ()>;
}
