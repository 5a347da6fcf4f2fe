//! Deletes finished jobs once they are old enough.
//!
//! A job goes in two steps. First it is retired, in one turn, after which nobody can see or rerun it. Then its many
//! small records are swept away, a batch to a commit. A child stays as long as its parent does.

use howdah_common::calendar::MINUTE_MILLIS;
use howdah_common::id::JobKind;
use howdah_common::settings::Retention;
use howdah_common::time::Timestamp;
use howdah_proto::record;

use crate::agenda::Task;
use crate::records::*;
use crate::turn::{Outcome, Turn};
use crate::{definitions, jobs};

const MAX_JOBS_PER_TURN: usize = 50;
const MAX_RECORDS_PER_TURN: usize = 1000;

/// What ended before this time is more than `days` old.
pub fn cutoff(now: Timestamp, days: u32) -> i64 {
    now.millis() - i64::from(days) * 1440 * MINUTE_MILLIS
}

pub fn purge(turn: &mut Turn, requested: Option<Retention>) -> Outcome {
    let policy = requested.unwrap_or(turn.settings.retention);
    if sweep(turn)? || retire_old(turn, policy)? || drop_sla_events(turn, policy)? {
        turn.wake_after_commit(Task::Purge(requested));
        return Ok(());
    }
    if policy.trims_slots {
        let live =
            LIVE_JOBS.all(turn.records, ())?.into_iter().filter(|job| jobs::kind_of(&job.id) == JobKind::Coordinator);
        live.for_each(|job| turn.wake(Task::Trim { job: job.id, days: policy.workflow_days }));
    }
    if requested.is_none() {
        turn.wake_at(turn.now + turn.settings.purge_interval, Task::Purge(None));
    }
    Ok(())
}

/// Whether it retired any.
fn retire_old(turn: &mut Turn, policy: Retention) -> Outcome<bool> {
    // As in Oozie, a parent stays until its children are old enough too. They ended about when it did.
    let Retention { workflow_days, coordinator_days, bundle_days, .. } = policy;
    let ages = [
        (JobKind::Bundle, bundle_days, bundle_days.max(coordinator_days).max(workflow_days)),
        (JobKind::Coordinator, coordinator_days, coordinator_days.max(workflow_days)),
        (JobKind::Workflow, workflow_days, workflow_days),
    ];
    let mut old = Vec::new();
    for (kind, days, days_with_children) in ages {
        let last = (kind.letter(), cutoff(turn.now, days) - 1);
        for ending in ENDINGS.between(turn.records, kind.letter(), last, Order::Ascending)? {
            let ending = ending?;
            if old.len() == MAX_JOBS_PER_TURN {
                break;
            } else if ending.time < cutoff(turn.now, days_with_children)
                || CHILDREN.first(turn.records, &ending.id, 1)?.is_empty()
            {
                old.push(ending.id);
            }
        }
    }
    old.iter().try_for_each(|id| retire(turn, id))?;
    Ok(!old.is_empty())
}

fn retire(turn: &mut Turn, id: &str) -> Outcome {
    if let Some(job) = JOBS.get(turn.records, id)? {
        jobs::remove(turn, &job)?;
    }
    for setup in EARLIER_SETUPS.all(turn.records, id)?.into_iter().chain(SETUPS.get(turn.records, id)?) {
        definitions::release(turn, &setup)?;
    }
    EARLIER_SETUPS.clear(turn.records, id, usize::MAX)?;
    SETUPS.delete(turn.records, id);
    RETIRED.put(turn.records, id, &record::JobRef { id: id.to_owned() });
    Ok(())
}

/// Whether there was anything to sweep.
fn sweep(turn: &mut Turn) -> Outcome<bool> {
    let retired = RETIRED.first(turn.records, (), MAX_JOBS_PER_TURN)?;
    let mut budget = MAX_RECORDS_PER_TURN;
    for record::JobRef { id } in &retired {
        budget -= disown(turn, id, budget)?;
        budget -= NODES.clear(turn.records, id, budget)?;
        budget -= SLOTS.clear(turn.records, id, budget)?;
        budget -= EVENTS.clear(turn.records, id, budget)?;
        budget -= PLACEMENTS.clear(turn.records, id, budget)?;
        budget -= OPEN_SLAS.clear(turn.records, id, budget)?;
        budget -= SLAS.clear(turn.records, id, budget)?;
        if budget == 0 {
            break;
        }
        RETIRED.delete(turn.records, id);
    }
    Ok(!retired.is_empty())
}

/// Leaves up to `limit` of the children under `parent` to age on their own, and says how many.
pub fn disown(turn: &mut Turn, parent: impl Key, limit: usize) -> Outcome<usize> {
    for child in CHILDREN.first(turn.records, parent, limit)? {
        crate::open::edit_any(turn, &child.id, |_, job| {
            job.is_child = false;
            Ok(())
        })?;
    }
    Ok(CHILDREN.clear(turn.records, parent, limit)?)
}

/// Whether it dropped any.
fn drop_sla_events(turn: &mut Turn, policy: Retention) -> Outcome<bool> {
    let mut oldest = SLA_EVENTS.first(turn.records, (), MAX_RECORDS_PER_TURN)?;
    oldest.retain(|event| event.time < cutoff(turn.now, policy.workflow_days));
    oldest.iter().for_each(|event| SLA_EVENTS.delete(turn.records, event.sequence));
    Ok(!oldest.is_empty())
}
