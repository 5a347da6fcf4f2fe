//! A node whose attempt may or may not have run: its worker is silent, or its record came from a backup.

use howdah_common::alerts::Kind;
use howdah_common::id::JobId;
use howdah_proto::model::JobStatus;
use howdah_proto::record::{self, job::Detail, node::Phase};
use howdah_proto::worker::{self, Assignment, outcome::Ending};

use super::flow::Flow;
use crate::alerts::{Listeners, News};
use crate::fleet::Verdict;
use crate::records::{ATTEMPTS, JOBS};
use crate::turn::{Outcome, Turn};

/// The error code of an attempt that an operator has failed.
const GIVEN_UP: &str = "HW004";

fn edit(turn: &mut Turn, attempt: &Assignment, change: impl FnOnce(&mut Flow, record::Node) -> Outcome) -> Outcome {
    let change = |flow: &mut Flow| flow.node_of(attempt)?.map_or(Ok(()), |node| change(flow, node));
    Flow::edit(turn, &attempt.job_id, change).map(drop)
}

/// Suspends the job, because the attempt's process may still be writing.
pub fn strand(turn: &mut Turn, attempt: &Assignment, silence: &str) -> Outcome {
    edit(turn, attempt, |flow, node| {
        let news = format!("{} is stranded: {silence}", node.name);
        if flow.job.status() == JobStatus::Running {
            flow.suspend(&news)?;
            flow.state.is_stranded = true;
        } else {
            flow.log(news.clone());
        }
        let Some(listeners) = Listeners::of(flow.turn, &flow.job.id, Kind::Stranded)? else { return Ok(()) };
        let id = &attempt.attempt_id;
        let detail =
            format!("It may still be running. Bring the worker back, or use `howdah cluster retry {id}` or `fail`.");
        let (subject_id, summary) = (format!("{}@{}", flow.job.id, node.name), format!("{}: {news}", flow.job.name));
        listeners.tell(flow.turn, &mut flow.job, News { subject_id, summary, detail })
    })
}

pub fn reclaim(turn: &mut Turn, attempt: &Assignment, worker: &str) -> Outcome {
    edit(turn, attempt, |flow, node| {
        flow.log(format!("{} is with the worker {worker} again", node.name));
        flow.go_on()
    })
}

/// `cause` is such as "retried by alice".
pub fn give_up(turn: &mut Turn, attempt: &Assignment, verdict: Verdict, cause: &str) -> Outcome {
    edit(turn, attempt, |flow, mut node| {
        let news = format!("attempt {} was {cause}", attempt.attempt_id);
        flow.log(format!("{}: {news}", node.name));
        flow.go_on()?;
        let mut outcome = worker::Outcome { child_ids: node.child_ids.clone(), ..Default::default() };
        match verdict {
            Verdict::Retry => {
                node.end_try(flow.turn.now.millis());
                node.phase = Some(Phase::Reached(record::node::Reached {}));
                node.external_status.clear();
                flow.put(&node);
                flow.wake(&node.name);
                return Ok(());
            }
            Verdict::Fail => {
                outcome.set_ending(Ending::ProgramFailed);
                outcome.error_code = GIVEN_UP.to_owned();
                outcome.error_message = format!("{GIVEN_UP}: {news}, and may have done part or all of its work");
            }
            Verdict::Pass => outcome.set_ending(Ending::Succeeded),
        }
        flow.take_outcome(attempt, outcome)
    })
}

impl Flow<'_, '_> {
    /// Resumes a job that only its stranded attempts have suspended, once it has none.
    fn go_on(&mut self) -> Outcome {
        if !self.state.is_stranded {
            return Ok(());
        }
        for node in self.open_nodes()? {
            if ATTEMPTS.get(self.turn.records, node.attempt_id())?.is_some_and(|it| it.stranded_since.is_some()) {
                return Ok(());
            }
        }
        let coordinator = match self.state.parent_slot {
            0 => None,
            _ => JOBS.get(self.turn.records, JobId::split(&self.job.parent_id).0.as_str())?,
        };
        match coordinator.and_then(|job| job.detail) {
            // Its suspension passed over this job, which was suspended already.
            Some(Detail::Coordinator(state)) if state.is_held => self.suspend("its coordinator was suspended"),
            _ => self.resume("it has no stranded attempt any more"),
        }
    }
}
