//! The items that a restore has left in doubt, as the records give them.

use std::collections::HashMap;

use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_proto::api::overview::{Item, item::Kind};
use howdah_proto::record::{self, SlotRange, job::Detail};
use howdah_proto::worker::outcome::Ending;

use crate::cache::Cache;
use crate::records::{ATTEMPTS, DOUBTS, JOBS, NODES, Order, PLACEMENTS, STRAYS, Snapshot, StorageFault};
use crate::{coordinator, jobs};

const MAX_NODES_NAMED: usize = 3;

pub struct Entry {
    pub item: Item,
    /// For an attempt of a node, `JOB@NODE`.
    pub alias: Option<String>,
    pub slots: Option<SlotRange>,
}

fn entry(kind: Kind, name: &str, (job_id, job_name): (&str, &str), detail: String) -> Entry {
    let [name, job_id, job_name] = [name, job_id, job_name].map(str::to_owned);
    Entry {
        item: Item { name, kind: kind.into(), job_id, job_name, detail, undecided: true },
        alias: None,
        slots: None,
    }
}

pub fn name_of_slots(job: &str, (first, last): (u64, u64)) -> String {
    if first == last { format!("{job}@{first}") } else { format!("{job}@{first}-{last}") }
}

/// Reads on from "it".
pub fn in_words(ending: Ending) -> &'static str {
    match ending {
        Ending::Unspecified => "runs",
        Ending::Succeeded => "succeeded",
        Ending::Killed => "was killed",
        _ => "failed",
    }
}

/// By job, with a job's attempts before the job itself.
pub fn list(
    records: &dyn Snapshot,
    settings: &Settings,
    cache: &mut Cache,
    restore: &record::Restore,
) -> Result<Vec<Entry>, StorageFault> {
    let mut entries = strays(records)?;
    if restore.is_holding {
        let mut found: HashMap<String, Vec<String>> = HashMap::new();
        for attempt in ATTEMPTS.scan(records, (), Order::Ascending)? {
            let record::Attempt { assignment, in_doubt, worker_id, unwanted, .. } = attempt?;
            let Some(it) = assignment.filter(|_| in_doubt || !(worker_id.is_empty() || unwanted)) else { continue };
            let worker = PLACEMENTS.get(records, (&it.job_id, &it.attempt_id))?.map(|placement| placement.worker_name);
            if !in_doubt {
                found.entry(it.job_id).or_default().push(it.attempt_id);
                continue;
            }
            let subject = if it.node.is_empty() { format!("its {} task", it.action_type) } else { it.node.clone() };
            let place = worker.map_or("queued".to_owned(), |name| format!("with the worker {name}"));
            let entry =
                entry(Kind::Attempt, &it.attempt_id, (&it.job_id, &it.job_name), format!("{subject} was {place}"));
            entries.push(Entry { alias: Some(format!("{}@{}", it.job_id, it.node)), ..entry });
        }
        for doubt in DOUBTS.all(records, ())? {
            let Some(job) = JOBS.get(records, &doubt.job_id)?.filter(jobs::is_live) else { continue };
            let own = |kind, detail| entry(kind, &job.id, (&job.id, &job.name), detail);
            match &job.detail {
                Some(Detail::Workflow(_)) => entries.push(own(Kind::Workflow, progress(records, &job, &found)?)),
                Some(Detail::Coordinator(state)) => {
                    let ranges = coordinator::undecided(records, settings, cache, (&job.id, state), doubt, restore)?;
                    entries.extend(ranges.into_iter().map(|range| of_slots(settings, &job, range)));
                }
                _ => entries.push(own(Kind::Bundle, "it was due to start, so any of its slots may have run".into())),
            }
        }
    }
    entries.sort_by_cached_key(|entry| (entry.item.job_id.clone(), entry.item.kind));
    Ok(entries)
}

fn strays(records: &dyn Snapshot) -> Result<Vec<Entry>, StorageFault> {
    let listed = |stray: record::Stray| {
        let job = jobs::of_attempt(&stray.attempt_id);
        let name = JOBS.get(records, job)?.unwrap_or_default().name;
        let detail = format!("it is newer than the backup, and {} on {}", in_words(stray.ending()), stray.worker_name);
        let mut entry = entry(Kind::Stray, &stray.attempt_id, (job, &name), detail);
        entry.item.undecided = !stray.is_decided;
        Ok(entry)
    };
    STRAYS.all(records, ())?.into_iter().map(listed).collect()
}

/// `found` has, by job, the attempts that workers have turned out to hold.
fn progress(
    records: &dyn Snapshot,
    job: &record::Job,
    found: &HashMap<String, Vec<String>>,
) -> Result<String, StorageFault> {
    let mut nodes = NODES.all(records, &job.id)?;
    nodes.retain(|node| !node.status().has_ended());
    let mut parts: Vec<_> =
        nodes.iter().take(MAX_NODES_NAMED).map(|it| format!("{} ({})", it.name, it.status())).collect();
    parts.extend((nodes.len() > MAX_NODES_NAMED).then(|| format!("{} more", nodes.len() - MAX_NODES_NAMED)));
    let held = found.get(&job.id).map(|ids| format!("; a worker still holds {}", ids.join(", ")));
    Ok(format!("it is {} at {}, and may have gone further{}", job.status(), parts.join(", "), held.unwrap_or_default()))
}

fn of_slots(settings: &Settings, job: &record::Job, range: SlotRange) -> Entry {
    let [from, to] =
        [range.first_time, range.last_time].map(|it| settings.processing_zone.format(Timestamp::from_millis(it)));
    let detail = match range.last - range.first + 1 {
        1 => format!("the slot of {from} was due"),
        count => format!("the {count} slots from {from} through {to} were due"),
    };
    let (name, detail) =
        (name_of_slots(&job.id, (range.first, range.last)), format!("{detail}; the job is {}", job.status()));
    Entry { slots: Some(range), ..entry(Kind::Slots, &name, (&job.id, &job.name), detail) }
}
