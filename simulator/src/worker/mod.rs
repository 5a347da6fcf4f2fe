//! A worker's machine: its disk and processes, and what each kind of crash leaves of them.

mod agent;
mod launcher;
mod session;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use howdah_custody::LastWords;
use howdah_custody::journal::{Entry, State};
use tokio::sync::watch;

use self::agent::Agent;
pub use self::agent::start_agent;
use self::launcher::Launcher;
use crate::network;
use crate::runtime::Process;
use crate::world::{Dice, Place, World};

/// What a worker offers.
#[derive(Debug, Clone, Default)]
pub struct Profile {
    pub slots: u32,
    /// 0 sets no limit.
    pub memory_mb: u64,
    pub labels: Vec<String>,
    pub has_hadoop: bool,
}

#[derive(Default)]
pub struct Machine {
    pub profile: Profile,
    pub is_disk_full: watch::Sender<bool>,
    boots: Cell<u32>,
    /// Starts again at a reboot, so that a rule which trusts an old process id hits a stranger.
    last_pid: Cell<i32>,
    /// A wipe puts a new one here, and leaves the old to the processes that still have it open.
    folder: RefCell<Rc<Folder>>,
    agent: RefCell<Option<Agent>>,
    /// The living ones, by process id.
    launchers: RefCell<BTreeMap<i32, Launcher>>,
    /// By attempt id. One outlives a launcher that is killed.
    actions: RefCell<BTreeMap<String, Process>>,
}

/// The data folder.
#[derive(Default)]
struct Folder {
    incarnation: u32,
    journal: RefCell<Vec<Entry>>,
    /// How many of those entries no crash can take.
    synced: Cell<usize>,
    /// By launcher name. Only the words of one that has retired are synced.
    launcher_files: RefCell<BTreeMap<String, Option<LastWords>>>,
}

impl Folder {
    fn attempts(&self) -> BTreeMap<String, State> {
        let mut attempts = BTreeMap::new();
        self.journal.borrow().iter().cloned().for_each(|entry| entry.apply_to(&mut attempts));
        attempts
    }

    /// The attempts that the journal says this launcher has.
    fn intended_for(&self, launcher: &str) -> impl Iterator<Item = String> {
        let names_it = move |state: &State| matches!(state, State::Intended(intent) if intent.launcher == launcher);
        self.attempts().into_iter().filter(move |(_, state)| names_it(state)).map(|(id, _)| id)
    }

    fn tear_journal(&self, dice: &Dice) {
        let (mut journal, synced) = (self.journal.borrow_mut(), self.synced.get());
        let kept = synced + dice.below(journal.len() - synced + 1);
        journal.truncate(kept);
    }
}

impl Machine {
    pub fn new(profile: Profile) -> Self {
        Self { profile, ..Self::default() }
    }

    pub fn has_agent(&self) -> bool {
        self.agent.borrow().is_some()
    }

    pub fn agent_process(&self) -> Option<Process> {
        self.agent.borrow().as_ref().map(|agent| agent.process.clone())
    }

    /// An attempt that it still runs, holds or has in its journal.
    pub fn leftover(&self) -> Option<String> {
        let held = self.agent.borrow().as_ref().and_then(|agent| agent.attempts.ids().pop());
        held.or_else(|| self.actions.borrow().keys().next().cloned())
            .or_else(|| self.folder.borrow().attempts().into_keys().next())
    }

    /// The agent holds the world that holds this.
    pub fn clear(&self) {
        self.agent.take();
    }
}

fn id_of(index: usize, folder: &Folder) -> String {
    format!("{}-{}", Place::Worker(index), folder.incarnation)
}

pub fn worker_id(world: &World, index: usize) -> String {
    id_of(index, &world.machines[index].folder.borrow())
}

/// The machine that has, or once had, the data folder of this id.
pub fn machine_of(worker_id: &str) -> Option<usize> {
    worker_id.strip_prefix("worker")?.split_once('-')?.0.parse().ok()
}

/// False if there was none. Its launchers live on.
pub fn crash_agent(world: &World, index: usize) -> bool {
    let Some(agent) = world.machines[index].agent.take() else { return false };
    world.runtime.kill(&agent.process);
    agent.folder.tear_journal(&world.dice);
    true
}

/// False if there was none.
pub fn crash_launcher(world: &World, index: usize) -> bool {
    let machine = &world.machines[index];
    let launchers = Vec::from_iter(machine.launchers.borrow().iter().map(|(pid, it)| (*pid, it.name.clone())));
    let victims = if world.dice.percent(50) { Vec::from_iter(world.dice.try_pick(&launchers)) } else { launchers };
    for (pid, name) in &victims {
        machine.folder.borrow().intended_for(name).for_each(|attempt| world.ledger.borrow_mut().excuse(attempt));
        launcher::kill(world, index, *pid);
    }
    !victims.is_empty()
}

/// Every process ends, and what was not synced may be lost. The agent does not start again by itself.
pub fn cut_power(world: &World, index: usize) {
    let machine = &world.machines[index];
    network::sever(world, Place::Worker(index));
    crash_agent(world, index);
    machine.launchers.take().into_values().for_each(|launcher| world.runtime.kill(&launcher.process));
    let actions = Vec::from_iter(machine.actions.borrow().keys().cloned());
    actions.iter().for_each(|attempt| launcher::kill_action(world, index, attempt));
    let folder = machine.folder.borrow();
    folder.tear_journal(&world.dice);
    for words in folder.launcher_files.borrow_mut().values_mut() {
        words.take_if(|words| !words.retired && world.dice.percent(50));
    }
    folder.attempts().into_keys().for_each(|attempt| world.ledger.borrow_mut().excuse(attempt));
    machine.boots.set(machine.boots.get() + 1);
    machine.last_pid.take();
}

/// The data folder is deleted while no agent runs.
pub fn wipe(world: &World, index: usize) {
    let folder = &world.machines[index].folder;
    let incarnation = folder.borrow().incarnation + 1;
    folder.replace(Rc::new(Folder { incarnation, ..Folder::default() }));
}
