//! Turns the records of a backup into those of a restored cluster.

use howdah_common::time::Timestamp;
use howdah_proto::model::JobStatus;
use howdah_proto::raft::Change;
use howdah_proto::record::{self, job::Detail};

use crate::records::{ATTEMPTS, CLUSTER, DOUBTS, Draft, JOBS, LIVE_JOBS, Snapshot, StorageFault};
use crate::version::{CLUSTER_VERSION, check_version};

/// The changes that put the records of a backup on hold, and mark what may have run since `backup_time`.
pub fn restore(
    records: Box<dyn Snapshot>,
    now: Timestamp,
    backup_time: Timestamp,
) -> Result<Vec<Change>, StorageFault> {
    check_version(&*records)?;
    let mut records = Draft::new(records);
    let mut cluster = CLUSTER.get(&records, ())?.unwrap_or_default();
    // The backup of a cluster that was itself on hold is no newer than that cluster's own.
    let earlier = cluster.restore.filter(|earlier| earlier.is_holding).map(|earlier| earlier.backup_time);
    let backup_time = earlier.unwrap_or(backup_time.millis());
    // Later than the old stamp even if this machine's clock is behind, or ids would repeat.
    cluster.id_stamp = now.millis().max(cluster.id_stamp + 1);
    let time = cluster.id_stamp.max(backup_time);
    cluster.restore = Some(record::Restore { time, backup_time, jobs_made: cluster.jobs_made, is_holding: true });
    cluster.version = CLUSTER_VERSION;
    CLUSTER.put(&mut records, (), &cluster);

    for attempt in ATTEMPTS.all(&records, ())? {
        if let Some(id) = attempt.assignment.as_ref().filter(|_| !attempt.unwanted).map(|it| it.attempt_id.clone()) {
            ATTEMPTS.put(&mut records, &id, &record::Attempt { in_doubt: true, stranded_since: None, ..attempt });
        }
    }
    for record::JobRef { id } in LIVE_JOBS.all(&records, ())? {
        if JOBS.get(&records, &id)?.is_some_and(|job| may_have_gone_on(&job, time)) {
            DOUBTS.put(&mut records, &id, &record::Doubt { job_id: id.clone(), ..Default::default() });
        }
    }
    records.keep();
    Ok(records.seal())
}

fn may_have_gone_on(job: &record::Job, until: i64) -> bool {
    match &job.detail {
        // It does nothing until someone starts it again.
        Some(Detail::Workflow(_)) => job.status() != JobStatus::Prep,
        // One that has started only follows its coordinators.
        Some(Detail::Bundle(state)) => job.start_time.is_none() && state.kick_off_time.is_none_or(|at| at <= until),
        _ => true,
    }
}
