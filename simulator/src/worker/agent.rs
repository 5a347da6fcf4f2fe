//! One life of an agent: it lends a simulated journal and launchers to the real rules of `howdah_custody`.

use std::cell::RefCell;
use std::io;
use std::ops::Deref;
use std::rc::Rc;
use std::time::Duration;

use howdah_custody::journal::{Entry, State};
use howdah_custody::{Attempts, Host, Lane, LastWords, Mishap, Signal};
use howdah_proto::worker::{Assignment, Outcome, outcome::Ending};
use tokio::sync::{Notify, Semaphore};

use super::launcher::{self, Socket};
use super::{Folder, Machine, session};
use crate::runtime::Process;
use crate::tally::{Step, Work};
use crate::world::{Place, World};

const LAUNCHER_IDLE_LIMIT: Duration = Duration::from_secs(5);
const MAX_UNSLOTTED_ATTEMPTS: usize = 32;

#[derive(Clone)]
pub(super) struct Agent(Rc<Life>);

pub(super) struct Life {
    pub world: Rc<World>,
    pub index: usize,
    pub process: Process,
    pub folder: Rc<Folder>,
    pub attempts: Attempts,
    pub hello_outdated: Notify,
    boot_id: String,
    slots: Semaphore,
    unslotted: Semaphore,
    /// Each with the time since which it is.
    idle: RefCell<Vec<(Socket, Duration)>>,
}

impl Deref for Agent {
    type Target = Life;

    fn deref(&self) -> &Life {
        &self.0
    }
}

/// Does nothing if the machine has one.
pub fn start_agent(world: &Rc<World>, index: usize) {
    let machine = &world.machines[index];
    if machine.has_agent() {
        return;
    }
    let agent = Agent(Rc::new(Life {
        world: world.clone(),
        index,
        process: Process::default(),
        folder: machine.folder.borrow().clone(),
        attempts: Attempts::default(),
        hello_outdated: Notify::new(),
        boot_id: machine.boots.get().to_string(),
        slots: Semaphore::new(machine.profile.slots as usize),
        unslotted: Semaphore::new(MAX_UNSLOTTED_ATTEMPTS),
        idle: RefCell::default(),
    }));
    machine.agent.replace(Some(agent.clone()));
    // Opening the journal writes it anew, and the files of launchers that it does not name are removed.
    let journal = agent.folder.attempts();
    let entries = journal.iter().map(|(id, state)| Entry { attempt_id: id.clone(), state: Some(state.clone()) });
    agent.folder.journal.replace(entries.collect());
    agent.folder.synced.set(journal.len());
    agent.folder.launcher_files.borrow_mut().retain(|name, _| agent.folder.intended_for(name).next().is_some());
    agent.note(format_args!("starts an agent, whose journal has {:?}", journal.keys()));
    if !journal.is_empty() {
        agent.reach(Step::Recovering);
    }
    howdah_custody::recover(&agent, journal).into_iter().for_each(|task| agent.spawn(task));
    agent.spawn(session::run(agent.clone()));
}

impl Agent {
    pub fn machine(&self) -> &Machine {
        &self.world.machines[self.index]
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.world.runtime.spawn(&self.process, task);
    }

    pub fn note(&self, what: std::fmt::Arguments) {
        self.world.note(Place::Worker(self.index), what);
    }

    pub fn reach(&self, step: Step) {
        self.world.traps.reach(step, Place::Worker(self.index));
    }

    fn need_room(&self) -> io::Result<()> {
        if *self.machine().is_disk_full.borrow() { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    async fn end_idle_launchers(self) {
        self.world.sleep(LAUNCHER_IDLE_LIMIT).await;
        let has_expired =
            |(_, since): &mut (Socket, Duration)| *since + LAUNCHER_IDLE_LIMIT <= self.world.runtime.now();
        let expired = Vec::from_iter(self.idle.borrow_mut().extract_if(.., has_expired));
        for (socket, _) in expired {
            launcher::kill(&self.world, self.index, socket.pid);
            self.discard_launcher(&socket.name);
        }
    }
}

impl Host for Agent {
    type Key = String;
    type Launcher = Socket;

    fn key(attempt_id: &str) -> String {
        attempt_id.to_owned()
    }

    fn attempts(&self) -> &Attempts {
        &self.attempts
    }

    fn turns(&self, lane: Lane) -> &Semaphore {
        if lane == Lane::Slots { &self.slots } else { &self.unslotted }
    }

    fn boot_id(&self) -> &str {
        &self.boot_id
    }

    async fn sleep(&self, time: Duration) {
        self.world.sleep(time).await;
    }

    fn outdate_hello(&self) {
        self.world.count(Work::HandedBack);
        self.note(format_args!("hands an attempt back"));
        self.hello_outdated.notify_one();
    }

    fn append(&self, entry: Entry) {
        self.folder.journal.borrow_mut().push(entry);
    }

    async fn sync(&self, entry: Option<Entry>) -> io::Result<()> {
        let is_intent = |entry: &&Entry| matches!(entry.state, Some(State::Intended(_)));
        let intended = entry.as_ref().filter(is_intent).map(|entry| entry.attempt_id.clone());
        self.folder.journal.borrow_mut().extend(entry);
        let written = self.folder.journal.borrow().len();
        intended.iter().for_each(|_| self.reach(Step::IntentWritten));
        self.world.dally(1..=20).await;
        if let Err(error) = self.need_room() {
            intended.into_iter().for_each(|attempt| self.world.ledger.borrow_mut().excuse(attempt));
            return Err(error);
        }
        self.folder.synced.set(self.folder.synced.get().max(written));
        intended.iter().for_each(|_| self.reach(Step::IntentSynced));
        self.world.dally(1..=2).await;
        Ok(())
    }

    async fn take_launcher(&self) -> io::Result<Socket> {
        self.idle.borrow_mut().retain(|(socket, _)| !socket.assignments.is_closed());
        if let Some((socket, _)) = self.idle.borrow_mut().pop() {
            return Ok(socket);
        }
        self.world.dally(1..=30).await;
        self.need_room().map(|()| launcher::start(&self.world, self.index, &self.folder))
    }

    fn identify(socket: &Socket) -> (&str, i32) {
        (&socket.name, socket.pid)
    }

    async fn run(&self, socket: &mut Socket, assignment: &Assignment) -> io::Result<Outcome> {
        _ = socket.assignments.send(assignment.clone());
        socket.outcomes.recv().await.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }

    fn put_back(&self, socket: Socket) {
        self.idle.borrow_mut().push((socket, self.world.runtime.now()));
        self.spawn(self.clone().end_idle_launchers());
    }

    async fn end_launcher(&self, socket: Socket) {
        launcher::kill(&self.world, self.index, socket.pid);
        self.world.dally(1..=5).await;
    }

    fn signal(&self, pid: i32, signal: Signal) {
        match signal {
            Signal::KillAttempt => {
                _ = self.machine().launchers.borrow().get(&pid).map(|it| it.kill_attempt.notify_one())
            }
            Signal::KillLauncher => launcher::kill(&self.world, self.index, pid),
        }
    }

    fn watch_launcher(&self, name: &str) -> Option<impl Future<Output = ()>> {
        let mut lock = self.machine().launchers.borrow().values().find(|it| it.name == name)?.lock.clone();
        Some(async move { _ = lock.changed().await })
    }

    fn last_words(&self, launcher: &str) -> Option<LastWords> {
        self.folder.launcher_files.borrow().get(launcher)?.clone()
    }

    fn discard_launcher(&self, name: &str) {
        let (agent, name) = (self.clone(), name.to_owned());
        self.spawn(async move {
            if agent.sync(None).await.is_ok() {
                agent.folder.launcher_files.borrow_mut().remove(&name);
            }
        });
    }

    async fn kill_processes(&self, attempt: &String, _: Option<i32>) {
        self.world.dally(1..=50).await;
        launcher::kill_action(&self.world, self.index, attempt);
    }

    async fn settle(&self, _: &str, outcome: Outcome) -> Outcome {
        self.world.dally(self.world.dice.pick(&[1..=2, 1..=2, 1..=5000])).await;
        outcome
    }

    fn describe(&self, attempt_id: &str, mishap: Mishap) -> Outcome {
        self.note(format_args!("ends {attempt_id} itself: {mishap:?}"));
        let (ending, code) = match mishap {
            Mishap::Killed => (Ending::Killed, ""),
            Mishap::Local(..) => (Ending::NonTransient, "JA003"),
            Mishap::Lost(_) => {
                self.world.count(Work::Lost);
                (Ending::ProgramFailed, "HW001")
            }
        };
        Outcome { ending: ending.into(), error_code: code.to_owned(), ..Outcome::default() }
    }

    fn reattached(&self, attempt_id: &str) {
        self.world.count(Work::Reattached);
        self.note(format_args!("re-attaches to {attempt_id}"));
    }

    async fn remove_work_folder(&self, _: &String) {}
}
