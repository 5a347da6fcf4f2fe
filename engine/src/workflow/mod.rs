//! The workflow's state machine.
//!
//! A job moves only by [`advance`], one node at a time. Requests, reports and timers merely change a record and
//! wake the node that it concerns.

mod action;
mod child;
mod control;
mod ending;
mod flow;
mod graph;
mod rerun;
mod scope;
mod stranding;
mod submission;
#[cfg(test)]
pub(crate) mod tests;

use howdah_common::diagnostic::Diagnostics;
use howdah_common::time::Timestamp;
use howdah_proto::model::JobStatus;
use howdah_proto::record::node::Phase;
use howdah_proto::worker::{self, Assignment};

pub(crate) use self::child::{rerun_child, start_for_slot};
pub(crate) use self::control::operate;
pub(crate) use self::flow::{Cascade, Flow, cascade};
pub(crate) use self::stranding::{give_up, reclaim, strand};
pub(crate) use self::submission::submit;
use crate::fleet;
use crate::turn::{Outcome, Turn};

/// Moves a node on, if it can move.
pub(crate) fn advance(turn: &mut Turn, job: &str, run: u32, name: &str) -> Outcome {
    Flow::edit(turn, job, |flow| {
        let Some(node) = flow.node(name)?.filter(|_| flow.state.run == run) else { return Ok(()) };
        let is_running = flow.job.status() == JobStatus::Running;
        match node.phase {
            // A child's end shows even while its parent is suspended.
            Some(Phase::Delegated(_)) => flow.look_at_child(node),
            Some(Phase::Dispatched(_)) => fleet::requeue(flow.turn, node.attempt_id(), is_running),
            _ if !is_running => Ok(()),
            Some(Phase::Pausing(pause)) if pause.until > flow.turn.now.millis() => {
                flow.turn.wake_at(Timestamp::from_millis(pause.until), flow.task(name));
                Ok(())
            }
            None | Some(Phase::Reached(_) | Phase::Pausing(_) | Phase::Held(_)) => flow.start_node(node),
            Some(Phase::Done(done)) => flow.conclude(node, done.ending()),
            Some(Phase::Ended(_)) => Ok(()),
        }
    })
    .map(drop)
}

pub(crate) fn recover(turn: &mut Turn, job: &str) -> Outcome {
    let wake = |flow: &mut Flow| {
        flow.wake_slot();
        flow.wake_open_nodes()
    };
    Flow::edit(turn, job, wake).map(drop)
}

/// Notes that an attempt goes to a worker now. False if it must not, because its job is suspended.
pub(crate) fn launch(turn: &mut Turn, assignment: &Assignment, worker: &str) -> Outcome<bool> {
    Ok(Flow::edit(turn, &assignment.job_id, |flow| flow.launch(assignment, worker))? == Some(true))
}

pub(crate) fn note_children(turn: &mut Turn, assignment: &Assignment, ids: &[String]) -> Outcome {
    Flow::edit(turn, &assignment.job_id, |flow| flow.note_children(assignment, ids)).map(drop)
}

pub(crate) fn take_outcome(turn: &mut Turn, assignment: &Assignment, outcome: worker::Outcome) -> Outcome {
    Flow::edit(turn, &assignment.job_id, |flow| flow.take_outcome(assignment, outcome)).map(drop)
}

/// Ends a job that the engine cannot move on.
pub(crate) fn fail(turn: &mut Turn, job: &str, fault: &Diagnostics) -> Outcome {
    Flow::edit(turn, job, |flow| flow.end(JobStatus::Failed, &fault.to_string())).map(drop)
}
