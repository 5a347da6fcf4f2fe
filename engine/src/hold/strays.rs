//! What the former cluster's workers turn out to hold.

use howdah_proto::record;
use howdah_proto::worker::{self, leader_message::Message, outcome::Ending};

use crate::messages::Effect;
use crate::records::{ATTEMPTS, NODES, PLACEMENTS, STRAYS};
use crate::turn::{Outcome, Turn};
use crate::{fleet, jobs, workflow};

/// For an attempt that a worker lists, and that this cluster has not given it. False if it is to be killed.
pub fn lets_live(turn: &mut Turn, worker: &record::Worker, id: &str) -> Outcome<bool> {
    if turn.restore.is_none() {
        return Ok(false);
    }
    let job = jobs::of_attempt(id);
    if let Some(attempt) = ATTEMPTS.get(turn.records, id)? {
        let is_its_own = attempt.in_doubt && (attempt.worker_id.is_empty() || attempt.worker_id == worker.id);
        if is_its_own {
            let assignment = attempt.assignment.clone().unwrap_or_default();
            fleet::place(turn, record::Attempt { in_doubt: false, ..attempt }, worker);
            workflow::reclaim(turn, &assignment, &worker.name)?;
        }
        return Ok(is_its_own);
    } else if let Some(stray) = STRAYS.get(turn.records, id)? {
        return Ok(!stray.unwanted);
    } else if was_given_up(turn, job, id)? {
        return Ok(false);
    }
    // Killing it could leave half-written output that no record accounts for.
    let (attempt_id, worker_id, worker_name) = (id.to_owned(), worker.id.clone(), worker.name.clone());
    STRAYS.put(turn.records, id, &record::Stray { attempt_id, worker_id, worker_name, ..Default::default() });
    let alert = format!("the worker {} holds the attempt {id}, which is newer than the backup", worker.name);
    turn.out.effects.push(Effect::Alert(format!("{alert}; see `howdah cluster held`")));
    Ok(true)
}

/// Whether this cluster knew the attempt, which has no record now.
fn was_given_up(turn: &Turn, job: &str, id: &str) -> Outcome<bool> {
    let has_tried = |node: &record::Node| node.tries.iter().any(|it| it.attempt_id == id);
    Ok(PLACEMENTS.get_encoded(turn.records, (job, id))?.is_some()
        || NODES.all(turn.records, job)?.iter().any(has_tried))
}

/// Its outcome moves no job. It is kept as evidence for as long as the hold lasts.
pub fn note_stray_ending(turn: &mut Turn, id: &str, ending: Ending) -> Outcome {
    let Some(restore) = turn.restore else { return Ok(()) };
    let Some(stray) = STRAYS.get(turn.records, id)? else { return Ok(()) };
    if restore.is_holding {
        STRAYS.put(turn.records, id, &record::Stray { ending: ending.into(), is_decided: true, ..stray });
    } else {
        STRAYS.delete(turn.records, id);
        let ended = super::items::in_words(ending);
        turn.out.effects.push(Effect::Alert(format!("the attempt {id}, which is newer than the backup, {ended}")));
    }
    Ok(())
}

pub fn decide(turn: &mut Turn, id: &str, unwanted: bool) -> Outcome {
    let Some(stray) = STRAYS.get(turn.records, id)? else { return Ok(()) };
    if unwanted {
        turn.out.orders.push((stray.worker_id.clone(), Message::Kill(worker::Kill { attempt_id: id.to_owned() })));
    }
    STRAYS.put(turn.records, id, &record::Stray { is_decided: true, unwanted, ..stray });
    Ok(())
}
