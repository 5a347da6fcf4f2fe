//! The life of an attempt: queued, assigned, and reported or withdrawn.

use howdah_proto::worker::leader_message::Message;
use howdah_proto::{record, worker};

use super::{Fleet, Offer, Queued};
use crate::messages::{Effect, SessionId};
use crate::records::{ATTEMPTS, PLACEMENTS};
use crate::turn::{Outcome, Turn};
use crate::{sla, workflow};

/// Numbers the attempt within its job, and returns its id.
pub fn queue(turn: &mut Turn, job: &mut record::Job, mut assignment: worker::Assignment) -> String {
    job.attempts += 1;
    let id = format!("{}.{}", job.id, job.attempts);
    assignment.attempt_id.clone_from(&id);
    let queued_time = turn.now.millis();
    turn.out.queued.push(Queued::new(&assignment, queued_time));
    ATTEMPTS.put(
        turn.records,
        &id,
        &record::Attempt { assignment: Some(assignment), queued_time, ..Default::default() },
    );
    id
}

/// Gives an attempt that was passed over, while its job was suspended, its old place in the queue.
pub fn requeue(turn: &mut Turn, id: &str) -> Outcome {
    if let Some(attempt) = ATTEMPTS.get(turn.records, id)?.filter(|attempt| attempt.worker_id.is_empty()) {
        turn.out.queued.push(Queued::new(&attempt.assignment.unwrap_or_default(), attempt.queued_time));
    }
    Ok(())
}

/// Drops a queued attempt, and has an assigned one killed. That one keeps its slot until its worker reports.
pub fn withdraw(turn: &mut Turn, id: &str) -> Outcome {
    let Some(mut attempt) = ATTEMPTS.get(turn.records, id)? else { return Ok(()) };
    if attempt.worker_id.is_empty() {
        ATTEMPTS.delete(turn.records, id);
    } else {
        attempt.unwanted = true;
        ATTEMPTS.put(turn.records, id, &attempt);
        turn.out.orders.push((attempt.worker_id, Message::Kill(worker::Kill { attempt_id: id.to_owned() })));
    }
    Ok(())
}

pub fn assign(turn: &mut Turn, fleet: &mut Fleet, offer: &Offer) -> Outcome {
    let id = &offer.queued.attempt;
    let Some(mut attempt) = ATTEMPTS.get(turn.records, id)?.filter(|attempt| attempt.worker_id.is_empty()) else {
        return Ok(());
    };
    let (Some(member), Some(assignment)) = (fleet.members.get_mut(&offer.worker), attempt.assignment.clone()) else {
        return Ok(());
    };
    if !assignment.node.is_empty() && !workflow::launch(turn, &assignment, &member.record.name)? {
        return Ok(());
    }
    attempt.worker_id.clone_from(&offer.worker);
    ATTEMPTS.put(turn.records, id, &attempt);
    let placement = record::Placement { worker_id: attempt.worker_id, worker_name: member.record.name.clone() };
    PLACEMENTS.put(turn.records, (&assignment.job_id, id), &placement);
    member.hold(&assignment);
    turn.out.orders.push((placement.worker_id, Message::Assignment(assignment)));
    Ok(())
}

/// A report that comes twice is released twice, and counts once.
pub fn take_report(turn: &mut Turn, fleet: &mut Fleet, session: SessionId, report: &worker::Report) -> Outcome {
    // The worker sends it again in its newer session.
    let Some(member) = fleet.sessions.get(&session).and_then(|id| fleet.members.get_mut(id)) else { return Ok(()) };
    let id = &report.attempt_id;
    let attempt = ATTEMPTS.get(turn.records, id)?.filter(|attempt| attempt.worker_id == member.record.id);
    let Some(outcome) = report.outcome.clone() else {
        let assignment = attempt.and_then(|attempt| attempt.assignment).filter(|it| !it.node.is_empty());
        return assignment.map_or(Ok(()), |it| workflow::note_children(turn, &it, &report.child_ids));
    };
    if let Some(attempt) = attempt {
        ATTEMPTS.delete(turn.records, id);
        if let (false, Some(assignment)) = (attempt.unwanted, &attempt.assignment) {
            match assignment.node.as_str() {
                "" => sla::take_outcome(turn, assignment, &outcome)?,
                _ => workflow::take_outcome(turn, assignment, outcome)?,
            }
        }
        member.release(id);
    }
    let release = Message::Release(worker::Release { attempt_id: id.clone() });
    turn.out.effects.push(Effect::Tell(session, Box::new(release)));
    Ok(())
}
