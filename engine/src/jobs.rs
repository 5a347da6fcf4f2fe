//! What all kinds of job share: ids, indexes, counts and the log.

use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::Diagnostic;
use howdah_common::id::{JobId, JobKind, MAX_JOB_COUNTER};
use howdah_common::names;
use howdah_common::time::Timestamp;
use howdah_proto::model::{self, Event, JobStatus, Property, event};
use howdah_proto::record::{self, cluster::Count, job::Detail};

use crate::digests;
use crate::records::{
    CHILDREN, CLUSTER, ENDINGS, EVENTS, EXTERNAL_IDS, JOBS, LISTINGS, LIVE_JOBS, Snapshot, StorageFault,
};
use crate::turn::{Outcome, Turn};
use crate::version::FIRST_VERSION;

pub fn kind_of(job: &str) -> JobKind {
    JobId::from(job).kind()
}

/// The id of the attempt's job.
pub fn of_attempt(attempt: &str) -> &str {
    attempt.rsplit_once('.').map_or(attempt, |(job, _)| job)
}

pub fn stored_kind(kind: JobKind) -> model::JobKind {
    match kind {
        JobKind::Workflow => model::JobKind::Workflow,
        JobKind::Coordinator => model::JobKind::Coordinator,
        JobKind::Bundle => model::JobKind::Bundle,
    }
}

pub fn configuration(properties: &[Property]) -> Configuration {
    properties.iter().map(|property| (property.name.as_str(), property.value.as_str())).collect()
}

pub fn properties(configuration: &Configuration) -> Vec<Property> {
    configuration.iter().map(|(name, value)| Property::new(name, value)).collect()
}

/// The id that the next job of this kind will get.
pub fn next_id(turn: &Turn, kind: JobKind) -> Outcome<JobId> {
    Ok(id_from(&numbering(turn)?, turn, kind))
}

fn id_from(cluster: &record::Cluster, turn: &Turn, kind: JobKind) -> JobId {
    JobId::new(cluster.id_counter, Timestamp::from_millis(cluster.id_stamp), &turn.settings.system_id, kind)
}

/// The cluster's record, ready to number a job.
pub fn numbering(turn: &Turn) -> Outcome<record::Cluster> {
    let fresh = || record::Cluster { version: FIRST_VERSION, id_stamp: turn.now.millis(), ..Default::default() };
    let mut cluster = CLUSTER.get(turn.records, ())?.unwrap_or_else(fresh);
    if cluster.id_counter > MAX_JOB_COUNTER {
        // Later than the old stamp even if the clock has gone back, or ids would repeat.
        cluster.id_stamp = turn.now.millis().max(cluster.id_stamp + 1);
        cluster.id_counter = 0;
    }
    Ok(cluster)
}

/// A job in PREP, with the id that [`next_id`] promised. It is stored by [`save`].
pub fn blank(turn: &mut Turn, kind: JobKind) -> Outcome<record::Job> {
    let mut cluster = numbering(turn)?;
    let id = id_from(&cluster, turn, kind).to_string();
    cluster.id_counter += 1;
    cluster.jobs_made += 1;
    digests::note_numbered(turn, cluster.jobs_made);
    CLUSTER.put(turn.records, (), &cluster);
    let (status, created_time) = (JobStatus::Prep.into(), turn.now.millis());
    Ok(record::Job { id, sequence: cluster.jobs_made, status, created_time, ..Default::default() })
}

/// Fills in what a job's record takes from its properties. `path_name` is the property that holds its path.
pub fn describe(job: &mut record::Job, name: String, properties: &Configuration, path_name: &str) {
    let property = |name| properties.get(name).unwrap_or_default().to_owned();
    job.name = name;
    (job.app_path, job.user) = (property(path_name), property(names::USER));
    job.acl = property(if properties.contains(names::ACL) { names::ACL } else { names::GROUP });
}

/// Stores a job if it differs from `before`, and keeps the indexes in step with it.
pub fn save(turn: &mut Turn, before: Option<&record::Job>, job: &mut record::Job) -> Outcome {
    if before == Some(job) {
        return Ok(());
    }
    job.modified_time = turn.now.millis();
    JOBS.put(turn.records, &job.id, job);
    if before.is_some_and(|old| digests::differs(old, job)) {
        digests::outdate(turn, job)?;
    }
    let reference = record::JobRef { id: job.id.clone() };
    if before.is_none_or(|old| (old.status, &old.name, &old.user) != (job.status, &job.name, &job.user)) {
        let record::Job { id, name, user, status, created_time, detail, .. } = job.clone();
        let schedule = if let Some(Detail::Coordinator(state)) = detail { state.schedule } else { None };
        let model::Schedule { frequency, time_unit, .. } = schedule.unwrap_or_default();
        let listing = record::Listing { id, name, user, status, created_time, frequency, time_unit };
        LISTINGS.put(turn.records, (kind_of(&job.id).letter(), job.sequence), &listing);
    }
    if before.is_none_or(|old| old.status != job.status) {
        recount(turn, &job.id, before.map(record::Job::status), Some(job.status()))?;
    }
    match (before.is_some_and(is_live), is_live(job)) {
        (false, true) => LIVE_JOBS.put(turn.records, job.sequence, &reference),
        (true, false) => LIVE_JOBS.delete(turn.records, job.sequence),
        _ => {}
    }
    let (was_ageing, is_ageing) = (before.and_then(ageing), ageing(job));
    if was_ageing != is_ageing {
        was_ageing.into_iter().for_each(|key| ENDINGS.delete(turn.records, key));
        is_ageing
            .into_iter()
            .for_each(|key| ENDINGS.put(turn.records, key, &record::Ending { id: job.id.clone(), time: key.1 }));
    }
    if before.is_none_or(|old| old.external_id != job.external_id) {
        before.into_iter().try_for_each(|old| forget_external_id(turn, old))?;
        if !job.external_id.is_empty() {
            EXTERNAL_IDS.put(turn.records, &job.external_id, &reference);
        }
    }
    Ok(())
}

/// Whether anything of it is under way. A coordinator that has failed still runs the slots that it has made.
pub fn is_live(job: &record::Job) -> bool {
    let has_open_slots =
        matches!(&job.detail, Some(Detail::Coordinator(state)) if state.count(|status| !status.has_ended()) > 0);
    !job.status().has_ended() || has_open_slots
}

/// Its key among the jobs that retention looks at, if it is one of them.
fn ageing(job: &record::Job) -> Option<(char, i64, &String)> {
    Some((kind_of(&job.id).letter(), job.end_time.filter(|_| !job.is_child && !is_live(job))?, &job.id))
}

fn forget_external_id(turn: &mut Turn, job: &record::Job) -> Outcome {
    if !job.external_id.is_empty()
        && EXTERNAL_IDS.get(turn.records, &job.external_id)?.is_some_and(|holder| holder.id == job.id)
    {
        EXTERNAL_IDS.delete(turn.records, &job.external_id);
    }
    Ok(())
}

/// Takes a finished job out of the table and its indexes.
pub fn remove(turn: &mut Turn, job: &record::Job) -> Outcome {
    JOBS.delete(turn.records, &job.id);
    digests::outdate(turn, job)?;
    LISTINGS.delete(turn.records, (kind_of(&job.id).letter(), job.sequence));
    ageing(job).into_iter().for_each(|key| ENDINGS.delete(turn.records, key));
    forget_external_id(turn, job)?;
    recount(turn, &job.id, Some(job.status()), None)
}

/// Ties a new job to the one that starts it, and to the slot that does if there is one.
pub fn adopt(turn: &mut Turn, (parent, slot): (&str, u64), child: &mut record::Job) {
    child.is_child = true;
    child.parent_id = if slot == 0 { parent.to_owned() } else { format!("{parent}@{slot}") };
    CHILDREN.put(turn.records, (parent, slot, &child.id), &record::JobRef { id: child.id.clone() });
}

pub fn log_reading(turn: &mut Turn, job: &mut record::Job, file: &str, warnings: &[Diagnostic]) {
    log(turn, job, format!("read {file} for {}", job.user), None);
    warnings.iter().for_each(|warning| log(turn, job, warning.to_string(), None));
}

fn recount(turn: &mut Turn, job: &str, from: Option<JobStatus>, to: Option<JobStatus>) -> Outcome {
    let mut cluster = CLUSTER.get(turn.records, ())?.unwrap_or_default();
    let kind = stored_kind(kind_of(job)).into();
    for (status, change) in [(from, -1), (to, 1)] {
        let Some(status) = status.map(i32::from) else { continue };
        match cluster.census.iter_mut().find(|count| (count.kind, count.status) == (kind, status)) {
            Some(count) => count.jobs = count.jobs.saturating_add_signed(change),
            None => cluster.census.push(Count { kind, status, jobs: 0_u64.saturating_add_signed(change) }),
        }
    }
    CLUSTER.put(turn.records, (), &cluster);
    Ok(())
}

/// How many stored jobs of this kind have a status that `counts`.
pub fn count(records: &dyn Snapshot, kind: JobKind, counts: impl Fn(JobStatus) -> bool) -> Result<u64, StorageFault> {
    let census = CLUSTER.get(records, ())?.unwrap_or_default().census;
    Ok(census.iter().filter(|count| count.kind() == stored_kind(kind) && counts(count.status())).map(|c| c.jobs).sum())
}

pub fn log(turn: &mut Turn, job: &mut record::Job, message: String, what: Option<event::What>) {
    job.events += 1;
    EVENTS.put(
        turn.records,
        (&job.id, job.events),
        &Event { sequence: job.events, time: turn.now.millis(), message, what },
    );
}

/// Logs the new status with its `cause`, such as "killed by alice".
pub fn set_status(turn: &mut Turn, job: &mut record::Job, status: JobStatus, cause: &str) {
    job.set_status(status);
    job.suspension = if status.is_suspended() { cause.to_owned() } else { String::new() };
    let changed = event::What::Job(event::JobChanged { status: status.into() });
    log(turn, job, format!("the job is {status}: {cause}"), Some(changed));
}
