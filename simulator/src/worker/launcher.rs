//! A launcher and the action that it runs. Launches are counted here, and not from any record.

use std::rc::Rc;

use howdah_custody::LastWords;
use howdah_proto::worker::{Assignment, Outcome, outcome::Ending};
use tokio::sync::{Notify, mpsc, oneshot, watch};

use super::{Folder, id_of};
use crate::runtime::Process;
use crate::tally::{Step, Work};
use crate::world::{Place, World};

/// The process, as its machine knows it.
pub(super) struct Launcher {
    pub name: String,
    pub process: Process,
    pub kill_attempt: Rc<Notify>,
    /// Closes when the process ends.
    pub lock: watch::Receiver<()>,
}

/// The agent's end of a launcher's socket.
pub struct Socket {
    pub name: String,
    pub pid: i32,
    pub assignments: mpsc::UnboundedSender<Assignment>,
    pub outcomes: mpsc::UnboundedReceiver<Outcome>,
}

pub(super) fn start(world: &Rc<World>, index: usize, folder: &Rc<Folder>) -> Socket {
    let mut launchers = world.machines[index].launchers.borrow_mut();
    let pid = world.machines[index].last_pid.get() + 1;
    world.machines[index].last_pid.set(pid);
    let (name, process) = (format!("launcher{}", world.runtime.next_id()), Process::default());
    let ((assignments, mut inbox), (answers, outcomes)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    let ((held_lock, lock), kill_attempt) = (watch::channel(()), Rc::new(Notify::new()));
    folder.launcher_files.borrow_mut().insert(name.clone(), None);
    launchers.insert(
        pid,
        Launcher { name: name.clone(), process: process.clone(), kill_attempt: kill_attempt.clone(), lock },
    );
    let life = Life { world: world.clone(), index, folder: folder.clone(), name: name.clone(), kill_attempt };
    world.runtime.spawn(&process, async move {
        let mut words = LastWords::default();
        while let Some(assignment) = inbox.recv().await {
            let outcome = life.run(&assignment).await;
            (words.attempt_id, words.outcome) = (assignment.attempt_id, Some(outcome.clone()));
            life.record(&words);
            life.pass(Step::Recorded).await;
            if answers.send(outcome).is_err() {
                break;
            }
        }
        life.world.dally(1..=50).await;
        life.record(&LastWords { retired: true, ..words });
        life.world.machines[index].launchers.borrow_mut().remove(&pid);
        drop(held_lock);
    });
    Socket { name, pid, assignments, outcomes }
}

pub(super) fn kill(world: &World, index: usize, pid: i32) {
    let launcher = world.machines[index].launchers.borrow_mut().remove(&pid);
    launcher.inspect(|launcher| world.runtime.kill(&launcher.process));
}

pub(super) fn kill_action(world: &World, index: usize, attempt: &str) {
    let Some(action) = world.machines[index].actions.borrow_mut().remove(attempt) else { return };
    world.runtime.kill(&action);
    world.note(Place::Worker(index), format_args!("sees {attempt} killed"));
    world.ledger.borrow_mut().note_exit(attempt, Ending::Killed);
}

struct Life {
    world: Rc<World>,
    index: usize,
    folder: Rc<Folder>,
    name: String,
    kill_attempt: Rc<Notify>,
}

impl Life {
    async fn pass(&self, step: Step) {
        self.world.traps.reach(step, Place::Worker(self.index));
        self.world.dally(1..=3).await;
    }

    fn record(&self, words: &LastWords) {
        if *self.world.machines[self.index].is_disk_full.borrow() {
            let mut ledger = self.world.ledger.borrow_mut();
            self.folder.intended_for(&self.name).chain([words.attempt_id.clone()]).for_each(|id| ledger.excuse(id));
        } else if let Some(file) = self.folder.launcher_files.borrow_mut().get_mut(&self.name) {
            *file = Some(words.clone());
        }
    }

    async fn run(&self, assignment: &Assignment) -> Outcome {
        let world = &self.world;
        self.pass(Step::HandedOver).await;
        let ending = tokio::select! {
            biased;
            () = self.kill_attempt.notified() => {
                // Now and then it takes longer than its agent waits.
                world.dally(if world.dice.percent(85) { 1..=3000 } else { 10_000..=15_000 }).await;
                kill_action(world, self.index, &assignment.attempt_id);
                world.count(Work::Killed);
                Ending::Killed
            }
            ending = async { self.launch(assignment).await } => ending.unwrap_or(Ending::Killed),
        };
        self.pass(Step::Exited).await;
        let error_code = match ending {
            Ending::ProgramFailed => "1",
            Ending::Transient => "JA009",
            _ => "",
        };
        Outcome { ending: ending.into(), error_code: error_code.to_owned(), ..Outcome::default() }
    }

    fn launch(&self, assignment: &Assignment) -> oneshot::Receiver<Ending> {
        let (world, index, attempt) = (self.world.clone(), self.index, assignment.attempt_id.clone());
        let (process, (exit, exited)) = (Process::default(), oneshot::channel());
        world.note(Place::Worker(index), format_args!("LAUNCHES {attempt}, for {}", assignment.node));
        world.count(Work::Launch);
        world.check(|ledger| ledger.note_launch(&world, &id_of(index, &self.folder), assignment));
        world.machines[index].actions.borrow_mut().insert(attempt.clone(), process.clone());
        world.traps.reach(Step::Launched, Place::Worker(index));
        self.world.runtime.spawn(&process, async move {
            world.dally(world.dice.pick(&[1..=50, 1..=1000, 1..=5000, 1..=15_000, 1..=60_000])).await;
            let ending = match world.dice.within(0..=99) {
                0..6 => Ending::ProgramFailed,
                6..10 => Ending::Transient,
                _ => Ending::Succeeded,
            };
            world.note(Place::Worker(index), format_args!("sees {attempt} end: {ending:?}"));
            world.ledger.borrow_mut().note_exit(&attempt, ending);
            world.machines[index].actions.borrow_mut().remove(&attempt);
            _ = exit.send(ending);
        });
        exited
    }
}
