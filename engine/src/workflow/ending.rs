//! What follows when an action's work is over: a transition, a retry, a suspension or the job's failure.

use std::time::Duration;

use howdah_common::code::Code;
use howdah_common::names;
use howdah_common::settings::{Retries, RetryPolicy};
use howdah_common::workflow::{Fault, FaultClass};
use howdah_proto::model::{JobStatus, NodeStatus};
use howdah_proto::record::{self, node::Phase};
use howdah_proto::worker::outcome::Ending;

use super::flow::Flow;
use crate::facts::Pending;
use crate::turn::{Outcome, Stop};

/// Oozie's limit, which `wf:errorMessage` shows. It spares what a kill node says.
const MAX_MESSAGE_CHARS: usize = 500;

pub fn cut_message(node: &mut record::Node) {
    if node.error_code != Code::E0729.as_str()
        && let Some((end, _)) = node.error_message.char_indices().nth(MAX_MESSAGE_CHARS)
    {
        node.error_message.truncate(end);
    }
}

/// Why an action did not get as far as a worker.
pub struct Mishap {
    pub ending: Ending,
    pub code: String,
    pub message: String,
}

impl Mishap {
    pub fn new(ending: Ending, code: &str, message: impl Into<String>) -> Self {
        Self { ending, code: code.to_owned(), message: message.into() }
    }

    /// Oozie repeats most codes at the front of their messages.
    pub fn coded(ending: Ending, code: &str, cause: impl std::fmt::Display) -> Self {
        Self::new(ending, code, format!("{code}: {cause}"))
    }
}

/// Why starting a node went no further.
pub enum Halt {
    /// The node fails, and the turn goes on.
    Mishap(Mishap),
    Stop(Stop),
}

impl Halt {
    pub fn mishap(self) -> Outcome<Mishap> {
        match self {
            Self::Mishap(mishap) => Ok(mishap),
            Self::Stop(stop) => Err(stop),
        }
    }
}

impl From<Mishap> for Halt {
    fn from(mishap: Mishap) -> Self {
        Self::Mishap(mishap)
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        let ending = match fault.class {
            FaultClass::Transient => Ending::Transient,
            FaultClass::Error => Ending::Error,
            FaultClass::Failed => Ending::Failed,
        };
        Mishap::new(ending, fault.code, fault.message).into()
    }
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<Pending> for Halt {
    fn from(_: Pending) -> Self {
        Self::Stop(Stop::Pending)
    }
}

impl Flow<'_, '_> {
    pub fn suffer(&mut self, mut node: record::Node, mishap: Mishap) -> Outcome {
        (node.error_code, node.error_message) = (mishap.code, mishap.message);
        if mishap.ending == Ending::Error {
            node.external_status = NodeStatus::Error.to_string();
        }
        self.conclude(node, mishap.ending)
    }

    /// Sets the node's ending aside, to be [concluded](Self::conclude) once the job is running.
    pub fn note_done(&mut self, mut node: record::Node, ending: Ending) {
        node.phase = Some(Phase::Done(record::node::Done { ending: ending.into() }));
        node.end_try(self.turn.now.millis());
        if self.job.status() == JobStatus::Running {
            self.put(&node);
            self.wake(&node.name);
        } else {
            self.record(&node, "is done, and goes on when the job is resumed");
        }
    }

    pub fn conclude(&mut self, mut node: record::Node, ending: Ending) -> Outcome {
        node.end_try(self.turn.now.millis());
        if ending == Ending::Transient {
            return self.retry_transient(node);
        }
        node.transient_retries = 0;
        match ending {
            Ending::Succeeded => self.leave(node, NodeStatus::Ok),
            Ending::NonTransient => self.hold(node),
            _ if self.may_retry(&node) => self.retry_for_user(node),
            Ending::Failed => {
                let cause = format!("{} failed: {}", node.name, node.fault());
                self.end_node(&mut node, NodeStatus::Failed)?;
                self.end(JobStatus::Failed, &cause)
            }
            _ => {
                self.state.last_error_node.clone_from(&node.name);
                self.leave(node, NodeStatus::Error)
            }
        }
    }

    fn may_retry(&self, node: &record::Node) -> bool {
        i64::from(node.user_retries) < node.user_retry_max.into()
            && self.turn.settings.retries_error(Some(&node.error_code))
    }

    fn retry_for_user(&mut self, mut node: record::Node) -> Outcome {
        let interval = Duration::from_secs(60 * u64::try_from(node.user_retry_minutes).unwrap_or(0));
        let policy = if node.user_retry_doubles { RetryPolicy::Exponential } else { RetryPolicy::Periodic };
        let wait = Retries { interval, policy, ..self.turn.settings.user_retry }.wait(node.user_retries);
        node.user_retries += 1;
        // As in Oozie, an action that failed while starting has no external status until it has ended.
        if node.external_status == NodeStatus::Error.name() {
            node.external_status.clear();
        }
        if let Some(last) = node.tries.last_mut() {
            last.retried = true;
        }
        let count = format!("{} of {}", node.user_retries, node.user_retry_max);
        self.pause(node, wait, true, &count)
    }

    fn retry_transient(&mut self, mut node: record::Node) -> Outcome {
        let (captured, defaults) = (self.captured()?, self.turn.settings.action_retry);
        let number = |name| captured.properties.get(name).and_then(|value| value.parse::<u32>().ok());
        let max = number(names::ACTION_MAX_RETRIES).unwrap_or(defaults.max);
        if node.transient_retries >= max {
            node.transient_retries = 0;
            return self.hold(node);
        }
        let interval = number(names::ACTION_RETRY_INTERVAL).map(|seconds| Duration::from_secs(seconds.into()));
        let wait = Retries { interval: interval.unwrap_or(defaults.interval), ..defaults }.wait(node.transient_retries);
        node.transient_retries += 1;
        let count = format!("{} of {max}", node.transient_retries);
        self.pause(node, wait, false, &count)
    }

    fn pause(&mut self, mut node: record::Node, wait: Duration, by_user: bool, count: &str) -> Outcome {
        let until = self.turn.now + wait;
        let news = format!("is retried at {until} ({count}), after: {}", node.fault());
        node.phase = Some(Phase::Pausing(record::node::Pausing { until: until.millis(), by_user }));
        cut_message(&mut node);
        self.record(&node, &news);
        self.turn.wake_at(until, self.task(&node.name));
        Ok(())
    }

    fn hold(&mut self, mut node: record::Node) -> Outcome {
        let news = format!("needs an operator, after: {}", node.fault());
        node.phase = Some(Phase::Held(record::node::Held {}));
        cut_message(&mut node);
        self.record(&node, &news);
        self.suspend(&format!("{} {news}", node.name))
    }
}
