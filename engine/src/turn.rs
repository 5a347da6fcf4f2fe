//! One transaction of the engine: all of what it decides counts, or none of it.

use howdah_common::diagnostic::{Diagnostic, Diagnostics};
use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_proto::worker::leader_message::Message;

use crate::agenda::Task;
use crate::cache::Cache;
use crate::facts::{Facts, Pending};
use crate::fleet::Queued;
use crate::messages::{Effect, Rejection};
use crate::records::{Draft, StorageFault};

pub(crate) struct Turn<'a> {
    pub now: Timestamp,
    pub settings: &'a Settings,
    pub facts: &'a Facts,
    pub records: &'a mut Draft,
    pub cache: &'a mut Cache,
    pub out: Outbox,
}

/// What a turn wants done outside the records. It is held back until the turn has ended well.
#[derive(Default)]
pub(crate) struct Outbox {
    pub effects: Vec<Effect>,
    pub woken: Vec<Task>,
    pub timers: Vec<(Timestamp, Task)>,
    pub queued: Vec<Queued>,
    /// By worker id.
    pub orders: Vec<(String, Message)>,
}

impl Turn<'_> {
    /// Where paths without a scheme lie.
    pub fn default_file_system(&self) -> &str {
        "file://"
    }

    pub fn wake(&mut self, task: Task) {
        self.out.woken.push(task);
    }

    pub fn wake_at(&mut self, at: Timestamp, task: Task) {
        self.out.timers.push((at, task));
    }
}

/// Why a turn is taken back.
#[derive(Debug)]
pub(crate) enum Stop {
    /// It is taken again when the facts have come.
    Pending,
    /// A request gets this as its reply. A task fails its job with it.
    Rejected(Rejection),
    Storage(StorageFault),
}

pub(crate) type Outcome<T = ()> = Result<T, Stop>;

impl From<Pending> for Stop {
    fn from(_: Pending) -> Self {
        Self::Pending
    }
}

impl From<Rejection> for Stop {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

impl From<Diagnostics> for Stop {
    fn from(problems: Diagnostics) -> Self {
        Self::Rejected(problems.into())
    }
}

impl From<Diagnostic> for Stop {
    fn from(problem: Diagnostic) -> Self {
        Diagnostics::from(problem).into()
    }
}

impl From<StorageFault> for Stop {
    fn from(fault: StorageFault) -> Self {
        Self::Storage(fault)
    }
}

/// Separates a refusal, which the caller deals with, from what must stop the turn. Sound only around code that
/// writes nothing before it refuses.
pub(crate) fn refusal<T>(outcome: Outcome<T>) -> Outcome<Result<T, Rejection>> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Stop::Rejected(rejection)) => Ok(Err(rejection)),
        Err(stop) => Err(stop),
    }
}
