//! A silent worker's grace period, and the stranding of its attempts when that runs out.

use howdah_common::names;
use howdah_common::time::Timestamp;
use howdah_proto::record;

use super::attempts::{Verdict, conclude, remove, withdraw};
use super::index::{Member, News};
use super::needs::setting;
use super::{sessions, sweeps};
use crate::agenda::Task;
use crate::messages::Effect;
use crate::records::{ATTEMPTS, WORKERS};
use crate::turn::{Outcome, Turn};
use crate::workflow;

pub fn begin(turn: &mut Turn, record: record::Worker) {
    let end = turn.now + turn.settings.grace;
    turn.wake_at(end, Task::Grace { worker: record.id.clone() });
    sessions::store(turn, record::Worker { grace_end: Some(end.millis()), ..record });
}

/// A forgotten worker has no grace, whatever the clock says.
fn is_overdue(turn: &Turn, member: &Member) -> bool {
    member.record.is_retired || member.record.grace_end.is_some_and(|end| end <= turn.now.millis())
}

pub fn watch(turn: &mut Turn, worker: &str) {
    let Some(member) = turn.fleet.member(worker) else { return };
    let (record, task) = (&member.record, Task::Grace { worker: worker.to_owned() });
    if !is_overdue(turn, member) {
        return record.grace_end.into_iter().for_each(|end| turn.wake_at(Timestamp::from_millis(end), task.clone()));
    }
    member.held.keys().for_each(|attempt| turn.wake(Task::Strand { attempt: attempt.clone() }));
    // Workers on one host share a name, so this one may yet return. It then loses nothing, unless it was drained.
    let is_successor = |other: &Member| other.record.name == record.name && !other.sessions.is_empty();
    let is_replaced = || !record.is_draining && turn.fleet.members.values().any(is_successor);
    if member.held.is_empty() && (record.is_retired || is_replaced()) {
        WORKERS.delete(turn.records, worker);
        turn.out.news.push(News::Forgotten(worker.to_owned()));
    }
}

pub fn strand(turn: &mut Turn, id: &str) -> Outcome {
    let attempt = ATTEMPTS.get(turn.records, id)?.filter(|it| it.stranded_since.is_none() && !it.in_doubt);
    let Some(mut attempt) = attempt else { return Ok(()) };
    let member = turn.fleet.member(&attempt.worker_id).filter(|member| is_overdue(turn, member));
    let (Some(Member { record: worker, .. }), Some(assignment)) = (member, attempt.assignment.clone()) else {
        return Ok(());
    };
    let since = Timestamp::from_millis(worker.silent_since.unwrap_or_default());
    let silence = format!("the worker {} has been unreachable since {since}", worker.name);
    attempt.sweep_id = sweeps::send(turn, &assignment, worker)?;
    let is_idempotent =
        setting(&assignment, names::ACTION_IDEMPOTENT).is_some_and(|it| it.eq_ignore_ascii_case("true"));
    if attempt.unwanted {
        remove(turn, id, &attempt);
        Ok(())
    } else if is_idempotent || assignment.node.is_empty() {
        // An alert that is mailed twice, or a second sweep, does no harm.
        conclude(turn, id, Verdict::Retry, &format!("retried, as it is idempotent and {silence}"))
    } else {
        attempt.stranded_since = Some(turn.now.millis());
        ATTEMPTS.put(turn.records, id, &attempt);
        let alert = format!(
            "the attempt {id} of {} is stranded: {silence}; bring it back, or use `howdah cluster retry` or `fail`",
            assignment.node
        );
        turn.out.effects.push(Effect::Alert(alert));
        workflow::strand(turn, &assignment, &silence)
    }
}

/// The worker of a stranded attempt is back before any operator has decided.
pub fn reclaim(turn: &mut Turn, attempt: &mut record::Attempt, worker: &record::Worker) -> Outcome {
    attempt.stranded_since = None;
    withdraw(turn, &std::mem::take(&mut attempt.sweep_id))?;
    let Some(assignment) = &attempt.assignment else { return Ok(()) };
    ATTEMPTS.put(turn.records, &assignment.attempt_id, attempt);
    workflow::reclaim(turn, assignment, &worker.name)
}
