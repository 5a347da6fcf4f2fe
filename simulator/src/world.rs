//! All that one run holds, and what its parts share: time, chance, the trace and the verdict.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use tokio::sync::{Notify, watch};

use crate::checks::{Broken, Ledger, Promise};
use crate::faults::Traps;
use crate::files::Files;
use crate::master::Master;
use crate::network::Network;
use crate::raft::Raft;
use crate::runtime::{Process, Runtime};
use crate::tally::{Glitch, Tally, Work};
use crate::worker::Machine;

/// 2024-01-01T00:00Z
pub const EPOCH: Timestamp = Timestamp::from_millis(1_704_067_200_000);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Master(usize),
    Worker(usize),
    Client,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Master(index) => write!(out, "master{index}"),
            Self::Worker(index) => write!(out, "worker{index}"),
            Self::Client => out.write_str("client"),
        }
    }
}

/// The run's only source of chance.
pub struct Dice(RefCell<fastrand::Rng>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(RefCell::new(fastrand::Rng::with_seed(seed)))
    }

    pub fn within(&self, range: RangeInclusive<u64>) -> u64 {
        self.0.borrow_mut().u64(range)
    }

    pub fn below(&self, limit: usize) -> usize {
        self.within(0..=limit as u64 - 1) as usize
    }

    pub fn percent(&self, chance: u64) -> bool {
        self.within(0..=99) < chance
    }

    /// `among` must not be empty.
    pub fn pick<T: Clone>(&self, among: &[T]) -> T {
        among[self.below(among.len())].clone()
    }

    pub fn try_pick<T: Clone>(&self, among: &[T]) -> Option<T> {
        (!among.is_empty()).then(|| self.pick(among))
    }

    pub fn time(&self, millis: RangeInclusive<u64>) -> Duration {
        Duration::from_millis(self.within(millis))
    }
}

pub struct World {
    pub runtime: Runtime,
    pub dice: Dice,
    pub settings: Arc<Settings>,
    pub network: Network,
    pub raft: Raft,
    pub masters: Vec<Master>,
    pub office_taken: Notify,
    pub machines: Vec<Machine>,
    pub files: Files,
    pub traps: Traps,
    /// How many in a thousand chances of each are taken.
    pub glitch_rates: BTreeMap<Glitch, u64>,
    /// Whether every master supports the newest cluster version.
    pub is_upgraded: Cell<bool>,
    pub is_healed: watch::Sender<bool>,
    pub ledger: RefCell<Ledger>,
    pub tally: RefCell<Tally>,
    pub trace: Option<RefCell<String>>,
    pub verdict: RefCell<Option<Result<(), Broken>>>,
}

impl World {
    /// For a task that no fault ends.
    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.runtime.spawn(&Process::default(), task);
    }

    pub fn sleep(&self, time: Duration) -> impl Future<Output = ()> {
        self.runtime.sleep_until(self.runtime.now() + time)
    }

    /// Sleeps for a time that the dice choose.
    pub fn dally(&self, millis: RangeInclusive<u64>) -> impl Future<Output = ()> {
        self.sleep(self.dice.time(millis))
    }

    /// Sleeps, but not past the healing.
    pub async fn endure(&self, time: Duration) {
        let mut is_healed = self.is_healed.subscribe();
        self.within(time, is_healed.wait_for(|is_healed| *is_healed)).await;
    }

    pub async fn within<T>(&self, limit: Duration, task: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            result = task => Some(result),
            () = self.sleep(limit) => None,
        }
    }

    pub fn is_storming(&self) -> bool {
        !*self.is_healed.borrow()
    }

    /// Whether it happens this time.
    pub fn glitch(&self, glitch: Glitch, place: Place) -> bool {
        let rate = self.glitch_rates.get(&glitch).copied().unwrap_or(0);
        let happens = self.is_storming() && self.dice.within(0..=999) < rate;
        if happens {
            self.tally.borrow_mut().glitches.add(glitch, 1);
            self.note(place, format_args!("FAULT: {glitch}"));
        }
        happens
    }

    pub fn count(&self, work: Work) {
        self.tally.borrow_mut().work.add(work, 1);
    }

    pub fn note(&self, who: impl fmt::Display, what: fmt::Arguments) {
        if let Some(trace) = &self.trace {
            _ = writeln!(trace.borrow_mut(), "{:9.3} {who} {what}", self.runtime.now().as_secs_f64());
        }
    }

    /// Ends the run. The first verdict stands.
    pub fn decide(&self, verdict: Result<(), Broken>) {
        self.verdict.borrow_mut().get_or_insert(verdict);
    }

    pub fn fail(&self, promise: Promise, detail: impl fmt::Display) {
        self.decide(Err(Broken { promise, detail: detail.to_string() }));
    }

    /// Tells the ledger something, and ends the run if that breaks a promise.
    pub fn check(&self, tell: impl FnOnce(&mut Ledger) -> Result<(), Broken>) {
        if let Err(broken) = tell(&mut self.ledger.borrow_mut()) {
            self.decide(Err(broken));
        }
    }
}
