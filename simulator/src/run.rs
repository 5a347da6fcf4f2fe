//! One run: it builds a cluster from the seed, storms it, heals it, and waits for the work to finish.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use howdah_common::settings::{Settings, names};

use crate::checks::{Broken, Promise};
use crate::master::{self, Master};
use crate::tally::{Glitch, Tally, Work};
use crate::worker::{self, Machine, Profile};
use crate::world::{Dice, World};
use crate::{clients, faults, operator, raft};

const MASTERS: usize = 3;
/// The storm goes on until it has seen this much, times the run's scale.
const MIN_LAUNCHES: u64 = 5;
const MIN_FAULTS: u64 = 5;
/// Small runs find most bugs soonest. A few are this much longer and busier, for those that need a backlog.
const LARGE_SCALE: u64 = 4;
const LARGE_PERCENT: u64 = 3;
const MAX_STORM: Duration = Duration::from_secs(3600);
/// A timer that was set on a clock an hour ahead fires an hour late.
const MAX_RECOVERY: Duration = Duration::from_secs(3 * 3600);
const LOOK_INTERVAL: Duration = Duration::from_secs(5);
/// Ends a run that spins.
const MAX_STEPS: u64 = 2_000_000;

#[derive(Debug, PartialEq, Eq)]
pub struct Run {
    pub verdict: Result<(), Broken>,
    pub tally: Tally,
    /// What happened, one event to a line. Empty unless it was asked for.
    pub trace: String,
}

pub fn run(seed: u64) -> Run {
    play(seed, false, MAX_STORM)
}

/// The same run, with its trace.
pub fn trace(seed: u64) -> Run {
    play(seed, true, MAX_STORM)
}

pub(crate) fn play(seed: u64, is_traced: bool, max_storm: Duration) -> Run {
    let world = match build(seed, is_traced) {
        Ok(world) => Rc::new(world),
        Err(broken) => return Run { verdict: Err(broken), tally: Tally::default(), trace: String::new() },
    };
    world.spawn(direct(world.clone(), max_storm));
    let steps = || {
        (0..MAX_STEPS).any(|_| !world.runtime.step(|ready| world.dice.below(ready)) || world.verdict.borrow().is_some())
    };
    match catch_unwind(AssertUnwindSafe(steps)) {
        Ok(_) => world.fail(Promise::AllFinishes, format!("the run hangs, or takes more than {MAX_STEPS} steps")),
        Err(_) => world.fail(Promise::NoOwnFault, "it panicked; see the message above"),
    }
    world.runtime.clear();
    world.machines.iter().for_each(Machine::clear);
    let trace = world.trace.as_ref().map(RefCell::take).unwrap_or_default();
    Run { verdict: world.verdict.take().unwrap_or(Ok(())), tally: world.tally.take(), trace }
}

fn build(seed: u64, is_traced: bool) -> Result<World, Broken> {
    let dice = Dice::new(seed);
    let grace = dice.within(10..=40).to_string();
    let site =
        [(names::GRACE_SECONDS, &*grace), ("oozie.service.LiteWorkflowStoreService.user.retry.error.code", "ALL")];
    let settings = Settings::from_site(&site.into_iter().collect())
        .map_err(|problems| Broken { promise: Promise::NoOwnFault, detail: problems.to_string() })?;
    let machine = |_| {
        let labels = ["gpu", "east"].into_iter().filter(|_| dice.percent(40)).map(str::to_owned).collect();
        let (slots, memory_mb) = (dice.within(1..=3) as u32, dice.pick(&[0, 3072, 4096]));
        Machine::new(Profile { slots, memory_mb, labels, has_hadoop: dice.percent(50) })
    };
    Ok(World {
        settings: Arc::new(settings),
        masters: (0..MASTERS).map(|_| Master::default()).collect(),
        machines: (0..dice.within(1..=3)).map(machine).collect(),
        glitch_rates: Glitch::ALL.iter().map(|glitch| (*glitch, dice.pick(&[0, 5, 20, 60]))).collect(),
        trace: is_traced.then(RefCell::default),
        dice,
        runtime: Default::default(),
        network: Default::default(),
        raft: Default::default(),
        office_taken: Default::default(),
        files: Default::default(),
        traps: Default::default(),
        is_upgraded: Default::default(),
        is_healed: Default::default(),
        ledger: Default::default(),
        tally: Default::default(),
        verdict: Default::default(),
    })
}

async fn direct(world: Rc<World>, max_storm: Duration) {
    world.note("cluster", format_args!("has a grace period of {:?}", world.settings.grace));
    (0..MASTERS).for_each(|index| master::start(&world, index));
    for (index, machine) in world.machines.iter().enumerate() {
        world.note(worker::worker_id(&world, index), format_args!("offers {:?}", machine.profile));
        worker::start_agent(&world, index);
    }
    let upgrade_delay = if world.dice.percent(65) { Duration::ZERO } else { world.dice.time(1..=60_000) };
    let scale = if world.dice.percent(LARGE_PERCENT) { LARGE_SCALE } else { 1 };
    world.spawn(raft::run(world.clone()));
    world.spawn(operator::upgrade(world.clone(), upgrade_delay));
    world.spawn(operator::drain_workers(world.clone()));
    world.spawn(operator::attend(world.clone()));
    world.spawn(clients::submit_work(world.clone(), scale));
    world.spawn(faults::storm(world.clone()));
    let verdict = async {
        outlast_storm(&world, scale, max_storm).await?;
        world.note("cluster", format_args!("is HEALED"));
        world.is_healed.send_replace(true);
        await_quiet(&world).await?;
        world.ledger.borrow().check_complete()
    };
    world.decide(verdict.await);
}

async fn outlast_storm(world: &World, scale: u64, limit: Duration) -> Result<(), Broken> {
    loop {
        world.sleep(LOOK_INTERVAL).await;
        let (tally, now) = (world.tally.borrow(), world.runtime.now());
        let (launches, faults) = (tally.work.of(Work::Launch), tally.faults.total());
        if launches >= scale * MIN_LAUNCHES && faults >= scale * MIN_FAULTS {
            return Ok(());
        } else if now >= limit {
            let detail = format!("{launches} launches and {faults} faults in a storm of {} s", now.as_secs());
            return Err(Broken { promise: Promise::EnoughDone, detail });
        }
    }
}

async fn await_quiet(world: &World) -> Result<(), Broken> {
    let deadline = world.runtime.now() + MAX_RECOVERY;
    loop {
        world.sleep(LOOK_INTERVAL).await;
        let quiet = world.ledger.borrow().check_quiet(world);
        if quiet.is_ok() || world.runtime.now() >= deadline {
            return quiet;
        }
    }
}
