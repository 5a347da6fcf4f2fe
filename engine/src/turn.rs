//! One transaction of the engine: all of what it decides counts, or none of it.

use howdah_common::diagnostic::{Diagnostic, Diagnostics};
use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_proto::record::Restore;
use howdah_proto::worker::leader_message::Message;

use crate::agenda::Task;
use crate::cache::Cache;
use crate::facts::{Facts, Pending};
use crate::fleet::{Fleet, News};
use crate::messages::{Effect, Rejection};
use crate::records::{Draft, StorageFault};
use crate::views::ViewError;
use crate::watches::Awaited;
use crate::workflow::Cascade;

pub(crate) struct Turn<'a> {
    pub now: Timestamp,
    pub settings: &'a Settings,
    pub facts: &'a Facts,
    /// As it was before this turn.
    pub fleet: &'a Fleet,
    /// The last restore from a backup, if there was one.
    pub restore: Option<Restore>,
    pub records: &'a mut Draft,
    pub cache: &'a mut Cache,
    /// Carried out before the turn ends, when no job is open.
    pub cascades: Vec<Cascade>,
    pub out: Outbox,
}

/// What a turn wants done outside the records. It is held back until the turn has ended well.
#[derive(Default)]
pub(crate) struct Outbox {
    pub effects: Vec<Effect>,
    pub woken: Vec<Task>,
    pub deferred: Vec<Task>,
    /// The paths that this turn's task waits for from now on, and whether the look at each was faulty.
    pub awaited: Vec<(Awaited, bool)>,
    /// Outputs that may just have been written.
    pub written: Vec<String>,
    /// The reply to a request that is refused, although what it changed stands.
    pub refusal: Option<Rejection>,
    pub timers: Vec<(Timestamp, Task)>,
    pub news: Vec<News>,
    /// Set if the turn changed it.
    pub restore: Option<Restore>,
    /// By worker id.
    pub orders: Vec<(String, Message)>,
}

impl Turn<'_> {
    pub fn wake(&mut self, task: Task) {
        self.out.woken.push(task);
    }

    /// For long work that is done a batch at a time, so that each commit stays small and others get their turn.
    pub fn wake_after_commit(&mut self, task: Task) {
        self.out.deferred.push(task);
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

impl From<ViewError> for Stop {
    fn from(error: ViewError) -> Self {
        match error {
            ViewError::Rejected(rejection) => Self::Rejected(rejection),
            ViewError::Storage(fault) => Self::Storage(fault),
        }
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
