//! The life of an attempt: queued, assigned, and then reported, withdrawn or given up.

use howdah_common::names;
use howdah_proto::worker::leader_message::Message;
use howdah_proto::{record, worker};

use super::index::{Holding, News};
use super::needs::Needs;
use super::placement::{Offer, Queued};
use super::sweeps;
use crate::agenda::Task;
use crate::messages::{Effect, SessionId};
use crate::open::edit_any;
use crate::records::{ATTEMPTS, PLACEMENTS};
use crate::turn::{Outcome, Turn};
use crate::{hold, jobs, sla, workflow};

/// What is made of an attempt whose outcome nobody knows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Retry,
    Fail,
    /// It counts as done.
    Pass,
}

/// Numbers the attempt within its job, and returns its id.
pub fn queue(turn: &mut Turn, job: &mut record::Job, mut assignment: worker::Assignment) -> String {
    job.attempts += 1;
    let id = format!("{}.{}{}", job.id, job.attempts, hold::attempt_suffix(turn, job));
    assignment.attempt_id.clone_from(&id);
    let queued_time = turn.now.millis();
    turn.out.news.push(News::Queued(Needs::of(&assignment, turn.settings), Queued::new(&assignment, queued_time)));
    ATTEMPTS.put(
        turn.records,
        &id,
        &record::Attempt { assignment: Some(assignment), queued_time, ..Default::default() },
    );
    id
}

/// A queued attempt leaves its queue while its job is suspended, and then gets its old place again.
pub fn requeue(turn: &mut Turn, id: &str, may_start: bool) -> Outcome {
    if let Some(attempt) = ATTEMPTS.get(turn.records, id)?.filter(|it| it.worker_id.is_empty() && !it.in_doubt) {
        tell_queue(turn, &attempt, if may_start { News::Queued } else { News::Unqueued });
    }
    Ok(())
}

fn tell_queue(turn: &mut Turn, attempt: &record::Attempt, news: fn(Needs, Queued) -> News) {
    if let Some(assignment) = &attempt.assignment {
        turn.out.news.push(news(Needs::of(assignment, turn.settings), Queued::new(assignment, attempt.queued_time)));
    }
}

/// A worker that still has the attempt is told to kill it when it next connects.
pub fn remove(turn: &mut Turn, id: &str, attempt: &record::Attempt) {
    ATTEMPTS.delete(turn.records, id);
    let worker = attempt.worker_id.clone();
    if worker.is_empty() {
        return tell_queue(turn, attempt, News::Unqueued);
    } else if turn.fleet.member(&worker).is_some_and(|member| member.sessions.is_empty()) {
        turn.wake(Task::Grace { worker: worker.clone() });
    }
    turn.out.news.push(News::Released { worker, attempt: id.to_owned() });
}

pub fn kill_order(id: &str) -> Message {
    Message::Kill(worker::Kill { attempt_id: id.to_owned() })
}

/// Has an attempt killed. It keeps its slot until its worker reports, if there is a worker that will.
pub fn withdraw(turn: &mut Turn, id: &str) -> Outcome {
    let Some(mut attempt) = ATTEMPTS.get(turn.records, id)? else { return Ok(()) };
    if attempt.worker_id.is_empty() || attempt.in_doubt || attempt.stranded_since.is_some() {
        remove(turn, id, &attempt);
    } else {
        attempt.unwanted = true;
        ATTEMPTS.put(turn.records, id, &attempt);
        turn.out.orders.push((attempt.worker_id, kill_order(id)));
    }
    Ok(())
}

pub fn assign(turn: &mut Turn, offer: &Offer) -> Outcome {
    let attempt = ATTEMPTS.get(turn.records, &offer.attempt)?.filter(|it| it.worker_id.is_empty() && !it.in_doubt);
    let (Some(attempt), Some(member)) = (attempt, turn.fleet.member(&offer.worker)) else { return Ok(()) };
    let Some(assignment) = attempt.assignment.clone() else { return Ok(()) };
    if assignment.node.is_empty() || workflow::launch(turn, &assignment, &member.record.name)? {
        place(turn, attempt, &member.record);
        turn.out.orders.push((offer.worker.clone(), Message::Assignment(assignment)));
    }
    Ok(())
}

/// Stores that the attempt is with this worker.
pub fn place(turn: &mut Turn, mut attempt: record::Attempt, worker: &record::Worker) {
    attempt.worker_id.clone_from(&worker.id);
    let Some(assignment) = &attempt.assignment else { return };
    let id = &assignment.attempt_id;
    ATTEMPTS.put(turn.records, id, &attempt);
    let placement = record::Placement { worker_id: worker.id.clone(), worker_name: worker.name.clone() };
    PLACEMENTS.put(turn.records, (&assignment.job_id, id), &placement);
    let holding = Holding::new(&assignment.user, &Needs::of(assignment, turn.settings));
    turn.out.news.push(News::Held { worker: placement.worker_id, attempt: id.clone(), holding });
}

/// A report that comes twice is released twice, and counts once.
pub fn take_report(turn: &mut Turn, session: SessionId, report: &worker::Report) -> Outcome {
    // The worker sends it again in its next session.
    let Some(member) = turn.fleet.member_of(session) else { return Ok(()) };
    let id = &report.attempt_id;
    let attempt = ATTEMPTS.get(turn.records, id)?.filter(|it| it.worker_id == member.record.id && !it.in_doubt);
    let Some(outcome) = report.outcome.clone() else {
        let assignment = attempt.and_then(|attempt| attempt.assignment).filter(|it| !it.node.is_empty());
        return assignment.map_or(Ok(()), |it| workflow::note_children(turn, &it, &report.child_ids));
    };
    if let Some(attempt) = attempt {
        remove(turn, id, &attempt);
        match attempt.assignment.filter(|_| !attempt.unwanted) {
            Some(it) if it.action_type == names::SWEEP_TYPE => sweeps::take_outcome(turn, &it, &outcome)?,
            Some(it) if it.node.is_empty() => sla::take_outcome(turn, &it, &outcome)?,
            Some(it) => workflow::take_outcome(turn, &it, outcome)?,
            None => {}
        }
    } else {
        hold::note_stray_ending(turn, id, outcome.ending())?;
    }
    let release = Message::Release(worker::Release { attempt_id: id.clone() });
    turn.out.effects.push(Effect::Tell(session, Box::new(release)));
    Ok(())
}

/// Gives up an attempt that is stranded or in doubt. `cause` is such as "retried by alice".
pub fn conclude(turn: &mut Turn, id: &str, verdict: Verdict, cause: &str) -> Outcome {
    let Some(attempt) = ATTEMPTS.get(turn.records, id)? else { return Ok(()) };
    remove(turn, id, &attempt);
    let Some(assignment) = attempt.assignment else { return Ok(()) };
    if !assignment.node.is_empty() {
        return workflow::give_up(turn, &assignment, verdict, cause);
    }
    edit_any(turn, &assignment.job_id.clone(), |turn, job| {
        jobs::log(turn, job, format!("attempt {id} was {cause}"), None);
        if verdict == Verdict::Retry {
            queue(turn, job, assignment);
        }
        Ok(())
    })
}
