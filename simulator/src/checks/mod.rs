//! The ledger: what was asked for, what really ran and what was committed, each held against the others.
//!
//! It works nothing out with the engine's code, so the two cannot share a mistake.

mod commits;
mod drains;
mod ending;
mod grace;
mod launches;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use howdah_proto::model::NodeStatus;
use howdah_proto::record;

use self::drains::Drains;
use self::grace::Contacts;
use self::launches::Launch;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Promise {
    NoJobLost,
    NoJobDoubled,
    NoSlotMissed,
    NoSlotDoubled,
    LaunchedOnce,
    CommittedFirst,
    OutcomeKept,
    FinishedStays,
    WithinLimits,
    WellPlaced,
    GraceKept,
    AllFinishes,
    NoOwnFault,
    EnoughDone,
}

impl fmt::Display for Promise {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::NoJobLost => "an acknowledged job is lost",
            Self::NoJobDoubled => "a job is made twice",
            Self::NoSlotMissed => "a slot is missed",
            Self::NoSlotDoubled => "a slot is doubled",
            Self::LaunchedOnce => "an action is launched twice",
            Self::CommittedFirst => "a launch precedes its commit",
            Self::OutcomeKept => "a record differs from what happened",
            Self::FinishedStays => "something finished has changed",
            Self::WithinLimits => "a limit is exceeded",
            Self::WellPlaced => "work starts where or when it must not",
            Self::GraceKept => "a grace period is cut short",
            Self::AllFinishes => "work is unfinished after the healing",
            Self::NoOwnFault => "Howdah met a fault of its own",
            Self::EnoughDone => "the run did too little",
        })
    }
}

/// Why a run failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Broken {
    pub promise: Promise,
    pub detail: String,
}

impl fmt::Display for Broken {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.promise, self.detail)
    }
}

type Checked = Result<(), Broken>;

macro_rules! require {
    ($condition:expr, $promise:expr, $($detail:tt)*) => {
        if !$condition {
            return Err($crate::checks::Broken { promise: $promise, detail: format!($($detail)*) });
        }
    };
}
use require;

/// What an action's definition asks for.
#[derive(Debug, Clone, Default)]
pub struct Needs {
    pub takes_slot: bool,
    pub memory_mb: u64,
    pub label: Option<String>,
    pub is_idempotent: bool,
}

/// A job that a submission may lead to.
#[derive(Debug, Clone, Default)]
pub struct Expected {
    /// It must be made, unless a client kills what would make it.
    pub is_certain: bool,
    /// The nodes that run on workers.
    pub actions: BTreeMap<String, Needs>,
    /// For a slot's workflow: the coordinator's name and concurrency.
    pub slot_of: Option<(String, u64)>,
    /// A file that must exist before it is made.
    pub input: Option<String>,
}

#[derive(Default)]
pub struct Ledger {
    /// How many clients have requests yet to make.
    pub busy_clients: u32,

    // What was asked for. Jobs are by name.
    expected: BTreeMap<String, Expected>,
    killed: BTreeSet<String>,
    suspended: BTreeSet<String>,
    given_up: BTreeSet<String>,
    forgotten_workers: BTreeSet<String>,
    pub drains: Drains,

    // What happened. Attempts are by id.
    launches: BTreeMap<String, Launch>,
    excused: BTreeSet<String>,
    notifications: BTreeSet<String>,
    contacts: Contacts,

    // What is committed. Jobs are by id.
    version: u32,
    jobs: BTreeMap<String, record::Job>,
    ids_by_name: BTreeMap<String, String>,
    nodes: BTreeMap<(String, String), record::Node>,
    event_counts: BTreeMap<String, u64>,
    /// The workflows that have had a node that needed an operator.
    were_held: BTreeSet<String>,
    attempts: BTreeMap<String, record::Attempt>,
    finished_attempts: BTreeSet<String>,
    were_stranded: BTreeSet<String>,
    /// The attempts that were closed when their worker had outlasted its grace period.
    were_overdue: BTreeSet<String>,
    /// Each attempt's worker, also after the attempt has finished.
    placements: BTreeMap<String, String>,
    workers: BTreeMap<String, record::Worker>,
}

/// Whether `name` is that of a job in `roots`, or of one that follows from such a job.
fn descends(name: &str, roots: &BTreeSet<String>) -> bool {
    roots.contains(name.split(['/', '_']).next().unwrap_or(name))
}

impl Ledger {
    pub fn expect(&mut self, name: String, expected: Expected) {
        self.expected.insert(name, expected);
    }

    pub fn note_acknowledgement(&self, name: &str, id: &str) -> Checked {
        let is_stored = self.jobs.get(id).is_some_and(|job| job.name == name);
        require!(is_stored, Promise::NoJobLost, "{name} is acknowledged as {id}, and the store has no such job");
        Ok(())
    }

    pub fn note_kill(&mut self, name: &str) {
        self.killed.insert(name.to_owned());
    }

    pub fn note_suspension(&mut self, name: &str) {
        self.suspended.insert(name.to_owned());
    }

    /// The operator is about to retry or fail the attempt, although it may be running or may have succeeded.
    pub fn give_up(&mut self, attempt: String) {
        self.given_up.insert(attempt);
    }

    /// A fault may have taken the attempt's process, or the only record of how it ended.
    pub fn excuse(&mut self, attempt: String) {
        self.excused.insert(attempt);
    }

    pub fn note_notification(&mut self, url: &str) {
        self.notifications.insert(url.to_owned());
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn knows_worker(&self, id: &str) -> bool {
        self.workers.contains_key(id)
    }

    pub fn silent_workers(&self) -> Vec<String> {
        self.workers.values().filter(|worker| worker.silent_since.is_some()).map(|worker| worker.id.clone()).collect()
    }

    /// With those whose clients are still at work.
    pub fn open_workflows(&self) -> u64 {
        let open = self.jobs.values().filter(|job| job.id.ends_with('W') && !job.status().has_ended());
        open.count() as u64 + u64::from(self.busy_clients)
    }

    pub fn has_stranded(&self) -> bool {
        self.attempts.values().any(|attempt| attempt.stranded_since.is_some())
    }

    pub fn jobs_with_held_nodes(&self) -> BTreeSet<String> {
        let held = self.nodes.iter().filter(|(_, node)| node.status() == NodeStatus::StartManual);
        held.map(|((job, _), _)| job.clone()).collect()
    }

    fn needs(&self, job_id: &str, node: &str) -> Option<&Needs> {
        self.expected.get(&self.jobs.get(job_id)?.name)?.actions.get(node)
    }

    /// Whether the records may say something else of the attempt than its process did.
    fn may_be_overruled(&self, attempt: &str, needs: Option<&Needs>) -> bool {
        self.excused.contains(attempt) || self.may_be_abandoned(attempt, needs)
    }

    /// Whether its job may go on while it runs.
    fn may_be_abandoned(&self, attempt: &str, needs: Option<&Needs>) -> bool {
        self.given_up.contains(attempt)
            || (needs.is_some_and(|it| it.is_idempotent) && self.were_overdue.contains(attempt))
    }
}
