//! Where an attempt is, or why it has no worker yet.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use howdah_common::diagnostic::excerpt;
use howdah_common::time::Timestamp;
use howdah_proto::model::SystemMode;
use howdah_proto::record::{self, Load, Worker};

use super::Reading;
use super::reasons::HOLD;
use crate::fleet::{Needs, free_memory_mb, is_available};
use crate::records::{ATTEMPTS, LOADS, Order, StorageFault, WORKERS};
use crate::version::FLEET_VERSION;

const MAX_WORKERS_NAMED: usize = 3;

pub(super) struct Workers {
    all: Vec<Worker>,
    loads: HashMap<String, Load>,
}

impl Reading<'_> {
    fn workers(&self) -> Result<&Workers, StorageFault> {
        let read = || {
            let loads = LOADS.all(self.records, ())?.into_iter().map(|load| (load.worker_id.clone(), load)).collect();
            Ok(Workers { all: WORKERS.all(self.records, ())?, loads })
        };
        self.workers.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// Why queued attempts have no worker at all, each cause with one of its attempts.
    pub fn unplaceable(&self) -> Result<BTreeMap<String, String>, StorageFault> {
        let (workers, mut seen, mut lacks) = (self.workers()?, BTreeSet::new(), BTreeMap::new());
        for attempt in ATTEMPTS.scan(self.records, (), Order::Ascending)? {
            let attempt = attempt?;
            let Some(assignment) = attempt.assignment.filter(|_| attempt.worker_id.is_empty()) else { continue };
            let needs = Needs::of(&assignment, self.settings);
            if seen.insert(needs.clone())
                && let Err(lack) = workers.candidates(&needs)
            {
                lacks.entry(lack).or_insert(assignment.attempt_id);
            }
        }
        Ok(lacks)
    }

    /// Reads on from the name of its node.
    pub(super) fn reason_of_attempt(&self, id: &str, suspended: bool) -> Result<String, StorageFault> {
        let attempt = ATTEMPTS.get(self.records, id)?.unwrap_or_default();
        let (workers, cluster) = (self.workers()?, self.cluster()?);
        Ok(match workers.all.iter().find(|worker| worker.id == attempt.worker_id) {
            _ if attempt.in_doubt => {
                format!("may have run since the backup, and waits for `howdah cluster run {id}` or `skip`")
            }
            Some(worker) => workers.of_assigned(worker, id, &attempt),
            None if suspended => "is queued, and starts when the job is resumed".to_owned(),
            None if self.is_holding()? => format!("is queued, and {HOLD}"),
            None if cluster.mode() == SystemMode::Safemode => {
                "is queued, and starts when the system leaves safe mode".to_owned()
            }
            None => {
                let needs = Needs::of(&attempt.assignment.unwrap_or_default(), self.settings);
                match workers.candidates(&needs) {
                    Ok(candidates) => workers.of_room(&candidates, &needs, id, cluster.version >= FLEET_VERSION),
                    Err(lack) => format!("waits for a worker: {lack}"),
                }
            }
        })
    }
}

impl Workers {
    fn of_assigned(&self, worker: &Worker, id: &str, attempt: &record::Attempt) -> String {
        let name = &worker.name;
        let Some(since) = worker.silent_since.map(Timestamp::from_millis) else {
            return format!("runs on the worker {name}");
        };
        let mut silence = format!("the worker {name}, which has been unreachable since {since}");
        if self.all.iter().any(|other| other.name == *name && other.silent_since.is_none()) {
            silence += " (the connected worker of that name has another data folder)";
        }
        match (attempt.stranded_since, worker.grace_end.map(Timestamp::from_millis)) {
            (Some(_), _) => {
                format!(
                    "is stranded on {silence}; it waits for that worker, or for `howdah cluster retry {id}` or `fail`"
                )
            }
            (None, Some(end)) => format!("is with {silence}; its grace period ends at {end}"),
            (None, None) => format!("is with {silence}"),
        }
    }

    /// Those that would take the attempt if they had room, or else what they all lack.
    fn candidates(&self, needs: &Needs) -> Result<Vec<&Worker>, String> {
        let kind = &needs.action_type;
        let connected = narrow(self.all.iter().collect(), |worker| worker.silent_since.is_none())
            .map_err(|_| format!("none that runs {kind} actions is connected"))?;
        let equipped = narrow(connected, |worker| needs.has_tool(worker))
            .map_err(|_| format!("none of those connected has the tool for {kind} actions"))?;
        let recent = narrow(equipped, |worker| needs.is_understood(worker))
            .map_err(|_| format!("those that run {kind} actions are too old for this one"))?;
        let labelled = narrow(recent, |worker| needs.has_labels(worker)).map_err(|_| {
            let labels = needs.labels.join(",");
            format!("none of those connected that run {kind} actions has the labels \"{}\"", excerpt(&labels))
        })?;
        let large = narrow(labelled, |worker| needs.is_within_budget(worker)).map_err(|small| {
            let largest = small.iter().map(|worker| worker.memory_mb).max().unwrap_or_default();
            format!("it asks for {} MB of launcher memory, and the largest budget is {largest} MB", needs.memory_mb)
        })?;
        narrow(large, is_available).map_err(|closed| {
            let cause = |worker: &&Worker| match worker.is_draining {
                true => format!("{} is drained", worker.name),
                false => format!("{} takes no new work: {}", worker.name, worker.trouble),
            };
            let mut causes: Vec<_> = closed.iter().take(MAX_WORKERS_NAMED).map(cause).collect();
            let unnamed = closed.len().saturating_sub(MAX_WORKERS_NAMED);
            causes.extend((unnamed > 0).then(|| format!("{unnamed} more take none")));
            causes.join(", and ")
        })
    }

    /// Version 1 stores no loads, and has no budgets: there, slots are all that an attempt can wait for.
    fn of_room(&self, candidates: &[&Worker], needs: &Needs, id: &str, has_loads: bool) -> String {
        let (idle, asked) = (Load::default(), needs.memory_mb);
        let loaded = candidates.iter().map(|worker| (*worker, self.loads.get(&worker.id).unwrap_or(&idle)));
        let open: Vec<_> = loaded.filter(|(worker, load)| has_loads && load.slots < worker.slots).collect();
        let free = |(worker, load): &&(&Worker, &Load)| free_memory_mb(worker, load.memory_mb);
        let fits = |it: &&(&Worker, &Load)| asked <= free(it);
        let can_spare = |(worker, load): &(&Worker, &Load)| needs.leaves_half_of(worker, load.slots, load.memory_mb);
        if needs.gives_way && !open.iter().any(can_spare) {
            "is part of a backfill, and waits until a worker is less than half busy".to_owned()
        } else if !needs.takes_slot || open.iter().filter(fits).any(|(_, load)| load.kept_for.is_empty()) {
            "is about to be given to a worker".to_owned()
        } else if let Some(own) = open.iter().find(|(_, load)| load.kept_for == id) {
            format!(
                "waits for {asked} MB of memory: the worker {} is saving up for it, and has {}",
                own.0.name,
                free(&own)
            )
        } else if let Some((worker, load)) = open.iter().find(fits) {
            format!("waits its turn: the worker {} is saving up its memory for attempt {}", worker.name, load.kept_for)
        } else if let Some(most) = open.iter().map(|it| free(&it)).max() {
            format!("waits for {asked} MB of memory: no worker with a free slot has more than {most}")
        } else {
            let slots: u64 = candidates.iter().map(|worker| u64::from(worker.slots)).sum();
            format!("waits for a free slot: all {slots} are in use")
        }
    }
}

/// Those that pass. Fails with all of them if none does.
fn narrow(workers: Vec<&Worker>, passes: impl Fn(&Worker) -> bool) -> Result<Vec<&Worker>, Vec<&Worker>> {
    let (passed, failed): (Vec<_>, _) = workers.into_iter().partition(|worker| passes(worker));
    if passed.is_empty() { Err(failed) } else { Ok(passed) }
}
