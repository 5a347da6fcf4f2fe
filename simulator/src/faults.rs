//! Strikes processes and machines, mostly at a chosen step of the protocol, and later undoes the damage.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::oneshot;

use crate::master;
use crate::network::{self, MAX_SILENCE};
use crate::tally::{Fault, Step, Work};
use crate::worker;
use crate::world::{Place, World};

const MASTER_STEPS: &[Step] = &[Step::TookOffice, Step::Proposed, Step::Appended, Step::Committed, Step::Acted];
/// A fault whose step does not come by then strikes anyway.
const MAX_AMBUSH: Duration = Duration::from_secs(30);
const FAULTS_PER_LAUNCH: u64 = 2;

/// The faults that lie in wait for a step.
#[derive(Default)]
pub struct Traps(RefCell<Vec<(Step, oneshot::Sender<Place>)>>);

impl Traps {
    /// The caller must let time pass before its next step, since the fault strikes within the same instant.
    pub fn reach(&self, step: Step, place: Place) {
        let mut traps = self.0.borrow_mut();
        traps.retain(|(_, trap)| !trap.is_closed());
        if let Some(index) = traps.iter().position(|(awaited, _)| *awaited == step) {
            _ = traps.remove(index).1.send(place);
        }
    }

    async fn await_step(&self, step: Step) -> Option<Place> {
        let (trap, sprung) = oneshot::channel();
        self.0.borrow_mut().push((step, trap));
        sprung.await.ok()
    }
}

/// Each run has some kinds of fault only, since one kind can hide what another would show.
pub async fn storm(world: Rc<World>) {
    let mut kinds = Vec::from_iter(Fault::ALL.iter().copied().filter(|_| world.dice.percent(45)));
    kinds.push(world.dice.pick(&[Fault::Election, Fault::MasterCrash, Fault::AgentCrash]));
    let max_gap = world.dice.pick(&[2000, 5000, 10_000]);
    while world.is_storming() {
        world.spawn(ambush(world.clone(), world.dice.pick(&kinds)));
        world.dally(if world.dice.percent(30) { 1..=500 } else { 1..=max_gap }).await;
        while world.is_storming() && has_outrun_work(&world) {
            world.dally(1..=max_gap).await;
        }
    }
}

/// A cluster that is always down shows nothing, so the faults let it work in between.
fn has_outrun_work(world: &World) -> bool {
    let tally = world.tally.borrow();
    tally.faults.total() > FAULTS_PER_LAUNCH * (tally.work.of(Work::Launch) + 1)
}

async fn ambush(world: Rc<World>, fault: Fault) {
    use Fault::{AgentCrash, AgentPause, FullDisk, LauncherCrash, Reboot, Wipe, WorkerPartition};
    let hits_worker =
        matches!(fault, AgentCrash | AgentPause | LauncherCrash | Reboot | Wipe | WorkerPartition | FullDisk);
    let steps = Vec::from_iter(Step::ALL.iter().copied().filter(|step| MASTER_STEPS.contains(step) != hits_worker));
    let step = world.dice.pick(&steps);
    let limit = if world.dice.percent(75) { MAX_AMBUSH } else { Duration::ZERO };
    let sprung = world.within(limit, world.traps.await_step(step)).await.flatten();
    let index = match sprung {
        Some(Place::Master(index) | Place::Worker(index)) => index,
        _ if hits_worker => world.dice.below(world.machines.len()),
        _ => world.raft.leader().filter(|_| world.dice.percent(60)).unwrap_or(world.dice.below(world.masters.len())),
    };
    if world.is_storming() {
        let place = if hits_worker { Place::Worker(index) } else { Place::Master(index) };
        Blow { world: &world, fault, index, place, step: sprung.map(|_| step) }.strike().await;
    }
}

struct Blow<'a> {
    world: &'a Rc<World>,
    fault: Fault,
    index: usize,
    place: Place,
    step: Option<Step>,
}

impl Blow<'_> {
    async fn strike(&self) {
        let Self { world, index, place, .. } = *self;
        // A worker's longest are past any grace period.
        let worker_outage = || self.time(&[1..=100, 1..=3000, 1..=20_000, 10_000..=90_000]);
        let master_outage = || self.time(&[1..=1000, 1..=5000, 1..=30_000]);
        match self.fault {
            Fault::Election => {
                self.count();
                world.raft.call_election();
            }
            Fault::MasterCrash | Fault::AllMastersCrash => {
                let is_hit = |other: &usize| *other == index || self.fault == Fault::AllMastersCrash;
                let victims =
                    Vec::from_iter((0..world.masters.len()).filter(is_hit).filter(|it| master::crash(world, *it)));
                if !victims.is_empty() {
                    self.count_crash();
                }
                for victim in victims.iter().filter(|_| world.dice.percent(50)) {
                    network::sever(world, Place::Master(*victim));
                }
                for victim in victims {
                    world.endure(master_outage()).await;
                    master::start(world, victim);
                }
            }
            Fault::MasterPause => {
                let Some(process) = world.masters[index].process.borrow().clone() else { return };
                self.isolate(self.pause(&process)).await;
            }
            Fault::MasterIsolation => {
                self.count();
                self.isolate(master_outage()).await;
            }
            Fault::MasterPartition => {
                self.count();
                let time = master_outage();
                futures::future::join(self.isolate(time), network::partition(world, place, time)).await;
            }
            Fault::ClockJump => {
                self.count();
                let size = self.time(&[1..=2000, 1..=120_000, 1..=120_000, 1..=3_600_000]).as_millis() as i64;
                let error = if world.dice.percent(50) { size } else { -size };
                world.note(place, format_args!("has a clock that is off by {error} ms"));
                world.masters[index].clock_error_millis.set(error);
                world.endure(self.time(&[1..=5000, 1..=120_000])).await;
                world.masters[index].clock_error_millis.set(0);
            }
            Fault::AgentCrash | Fault::Reboot | Fault::Wipe => {
                let had_agent = worker::crash_agent(world, index);
                if self.fault == Fault::Reboot || (self.fault == Fault::Wipe && world.dice.percent(50)) {
                    worker::cut_power(world, index);
                }
                if self.fault == Fault::Wipe {
                    worker::wipe(world, index);
                }
                if had_agent || self.fault != Fault::AgentCrash {
                    self.count_crash();
                    world.endure(worker_outage()).await;
                    worker::start_agent(world, index);
                }
            }
            Fault::AgentPause => _ = world.machines[index].agent_process().map(|process| self.pause(&process)),
            Fault::LauncherCrash => {
                if worker::crash_launcher(world, index) {
                    self.count_crash();
                }
            }
            Fault::WorkerPartition => {
                self.count();
                network::partition(world, place, worker_outage()).await;
            }
            Fault::FullDisk => {
                self.count();
                world.machines[index].is_disk_full.send_replace(true);
                world.endure(worker_outage()).await;
                world.machines[index].is_disk_full.send_replace(false);
            }
        }
    }

    fn time(&self, millis: &[RangeInclusive<u64>]) -> Duration {
        self.world.dice.time(self.world.dice.pick(millis))
    }

    fn pause(&self, process: &crate::runtime::Process) -> Duration {
        self.count();
        let time = self.time(&[1..=2000, 1..=15_000]);
        self.world.runtime.pause(process, time);
        if time > MAX_SILENCE {
            network::sever(self.world, self.place);
        }
        time
    }

    async fn isolate(&self, time: Duration) {
        let isolations = &self.world.masters[self.index].isolations;
        isolations.set(isolations.get() + 1);
        self.world.raft.stir();
        self.world.endure(time).await;
        isolations.set(isolations.get() - 1);
        self.world.raft.stir();
    }

    fn count(&self) {
        self.world.tally.borrow_mut().faults.add(self.fault, 1);
        match self.step {
            Some(step) => self.world.note(self.place, format_args!("FAULT: {}, when {step}", self.fault)),
            None => self.world.note(self.place, format_args!("FAULT: {}", self.fault)),
        }
    }

    fn count_crash(&self) {
        self.count();
        self.step.into_iter().for_each(|step| self.world.tally.borrow_mut().crashes.add(step, 1));
    }
}
