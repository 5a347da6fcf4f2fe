//! Which state machine gets each piece of work, and what a fault in it fails.

use howdah_common::diagnostic::Diagnostics;
use howdah_common::id::{JobId, JobKind};

use crate::agenda::{Task, Work};
use crate::records::{ALERTS, CLUSTER, LIVE_JOBS, OPEN_SLAS, Snapshot, StorageFault};
use crate::turn::{Outcome, Turn};
use crate::version::{CLUSTER_VERSION, FLEET_VERSION};
use crate::{alerts, bundle, coordinator, digests, fleet, jobs, notifications, requests, retention, sla, workflow};

/// What sets all the stored work going again.
pub fn of_new_leader(records: &dyn Snapshot) -> Result<Vec<Task>, StorageFault> {
    let mut jobs = LIVE_JOBS.all(records, ())?;
    // A workflow may be between two steps, whereas most coordinators are only waiting.
    jobs.sort_by_cached_key(|job| jobs::kind_of(&job.id) != JobKind::Workflow);
    // Waiting slots take most of the time, and their inputs are only looked for once a minute anyway.
    let coordinators = jobs.iter().filter(|job| jobs::kind_of(&job.id) == JobKind::Coordinator);
    let rest = coordinators.map(|job| Task::RecoverRest { job: job.id.clone() });
    let jobs = jobs.iter().map(|job| Task::Recover { job: job.id.clone() });
    let slas = OPEN_SLAS.all(records, ())?.into_iter();
    let slas = slas.map(|sla| Task::Sla { job: JobId::split(&sla.id).0.to_string(), id: sla.id });
    let alerts = ALERTS.all(records, ())?.into_iter().map(|alert| Task::Alert { id: alert.id, copy: alert.copy });
    let upkeep = [Task::ExpireReceipts, Task::Purge(None), digests::ALL];
    Ok(alerts.chain(jobs).chain(slas).chain(rest).chain(upkeep).collect())
}

pub fn run(turn: &mut Turn, work: &Work) -> Outcome {
    match work {
        Work::Task(task) => run_task(turn, task)?,
        Work::Request(ticket, request) => requests::answer(turn, *ticket, request)?,
        Work::WorkerJoined(session, hello) => fleet::join(turn, *session, hello)?,
        Work::WorkerLeft(session) => fleet::leave(turn, *session),
        Work::Report(session, report) => fleet::take_report(turn, *session, report)?,
        Work::Condition(session, condition) => fleet::note_condition(turn, *session, condition),
        Work::RaiseVersion(version) => raise_version(turn, *version)?,
        Work::Notified(notification, result) => notifications::settle(turn, notification, result)?,
        Work::Delivered(alert, result) => alerts::settle(turn, alert, result)?,
    }
    Ok(())
}

fn raise_version(turn: &mut Turn, version: u32) -> Outcome {
    let (mut cluster, version) = (jobs::numbering(turn)?, version.min(CLUSTER_VERSION));
    if version > cluster.version {
        cluster.version = version;
        CLUSTER.put(turn.records, (), &cluster);
        turn.wake(digests::ALL);
        alerts::begin_watching(turn)?;
    }
    if version >= FLEET_VERSION && !turn.fleet.has_risen {
        fleet::rise(turn);
    }
    Ok(())
}

fn run_task(turn: &mut Turn, task: &Task) -> Outcome {
    match task {
        Task::Grace { worker } => {
            fleet::watch(turn, worker);
            Ok(())
        }
        Task::Strand { attempt } => fleet::strand(turn, attempt),
        Task::Alert { id, copy } => alerts::deliver(turn, id, *copy),
        // The end of the hold wakes everything, as a new leader does.
        _ if turn.restore.is_some_and(|restore| restore.is_holding) => Ok(()),
        Task::Recover { job } => match jobs::kind_of(job) {
            JobKind::Workflow => workflow::recover(turn, job),
            JobKind::Coordinator => coordinator::recover(turn, job),
            JobKind::Bundle => bundle::advance(turn, job),
        },
        Task::RecoverRest { job } => coordinator::recover_rest(turn, job),
        Task::Node { job, run, name } => workflow::advance(turn, job, *run, name),
        Task::Coordinator { job } => coordinator::advance(turn, job),
        Task::Slot { job, number } => coordinator::advance_slot(turn, job, *number),
        Task::Bundle { job } => bundle::advance(turn, job),
        Task::Sla { job, id } => sla::judge(turn, job, id),
        Task::Digest { block } => digests::make(turn, *block).map(drop),
        Task::Digests { from } => digests::make_lacking(turn, *from),
        Task::ExpireReceipts => requests::expire_receipts(turn),
        Task::Purge(policy) => retention::purge(turn, *policy),
        Task::Trim { job, days } => coordinator::trim(turn, job, *days),
    }
}

/// Ends the smallest thing that the task is about. Fails with `fault` itself if that is nothing.
pub fn fail(turn: &mut Turn, task: &Task, fault: &Diagnostics) -> Outcome {
    match task {
        Task::Recover { job }
        | Task::RecoverRest { job }
        | Task::Node { job, .. }
        | Task::Coordinator { job }
        | Task::Bundle { job } => match jobs::kind_of(job) {
            JobKind::Workflow => workflow::fail(turn, job, fault),
            JobKind::Coordinator => coordinator::fail(turn, job, fault),
            JobKind::Bundle => bundle::fail(turn, job, fault),
        },
        Task::Slot { job, number } => coordinator::fail_slot(turn, job, *number, fault),
        Task::Strand { attempt } => workflow::fail(turn, jobs::of_attempt(attempt), fault),
        Task::Grace { .. }
        | Task::Sla { .. }
        | Task::Alert { .. }
        | Task::ExpireReceipts
        | Task::Digest { .. }
        | Task::Digests { .. }
        | Task::Purge(_)
        | Task::Trim { .. } => Err(fault.clone().into()),
    }
}
