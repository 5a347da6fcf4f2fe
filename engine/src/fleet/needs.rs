//! What an attempt needs of a worker. Placement and the reasons that jobs give both judge by this.

use std::collections::BTreeSet;

use howdah_common::names;
use howdah_common::settings::{Settings, names::IGNORES_LABELS};
use howdah_proto::model::Property;
use howdah_proto::record::Worker;
use howdah_proto::worker::Assignment;

/// Attempts with the same needs share a queue, so that a mail never waits behind a Spark job.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Needs {
    pub action_type: String,
    pub takes_slot: bool,
    pub version: u32,
    pub labels: Vec<String>,
    pub memory_mb: u64,
    /// It is a backfill's, and takes a slot only when no other attempt could want that.
    pub gives_way: bool,
}

fn value<'a>(properties: &'a [Property], name: &str) -> Option<&'a str> {
    properties.iter().find(|property| property.name == name).map(|property| property.value.trim())
}

/// The action's own value, or else its job's.
pub fn setting<'a>(assignment: &'a Assignment, name: &str) -> Option<&'a str> {
    value(&assignment.configuration, name).or_else(|| value(&assignment.job_settings, name))
}

impl Needs {
    pub fn of(assignment: &Assignment, settings: &Settings) -> Self {
        let Assignment { action_type, takes_slot, version, configuration, .. } = assignment;
        let listed = setting(assignment, names::ACTION_LABELS);
        let listed = listed.filter(|_| settings.site.get_bool(IGNORES_LABELS) != Some(true)).unwrap_or_default();
        let labels: BTreeSet<_> = listed.split(',').map(str::trim).filter(|label| !label.is_empty()).collect();
        // A value that is no number is the worker's to report, where the action's type reads it.
        let asked = names::LAUNCHER_MEMORY_MB.iter().find_map(|name| value(configuration, name));
        let asked = asked.and_then(|text| text.parse::<u32>().ok()).map(u64::from);
        let has_launcher = *takes_slot && action_type != "ssh";
        Self {
            action_type: action_type.clone(),
            takes_slot: *takes_slot,
            version: *version,
            labels: labels.into_iter().map(str::to_owned).collect(),
            memory_mb: if has_launcher { asked.unwrap_or(settings.launcher_memory_mb) } else { 0 },
            gives_way: *takes_slot && value(&assignment.job_settings, names::BACKFILL_OF).is_some(),
        }
    }

    /// Whether the worker is idle, or would still have half of its slots and of its memory free with this attempt.
    pub fn leaves_half_of(&self, worker: &Worker, slots_used: u32, memory_used_mb: u64) -> bool {
        let has_memory = free_memory_mb(worker, memory_used_mb + self.memory_mb) >= worker.memory_mb.div_ceil(2);
        slots_used == 0 || (2 * (slots_used + 1) <= worker.slots && has_memory)
    }

    pub fn has_tool(&self, worker: &Worker) -> bool {
        worker.action_types.contains(&self.action_type)
    }

    pub fn is_understood(&self, worker: &Worker) -> bool {
        worker.assignment_version >= self.version
    }

    pub fn has_labels(&self, worker: &Worker) -> bool {
        self.labels.iter().all(|label| worker.labels.contains(label))
    }

    pub fn is_within_budget(&self, worker: &Worker) -> bool {
        self.memory_mb <= free_memory_mb(worker, 0)
    }

    /// Whether the worker could run the attempt, if it were idle.
    pub fn suits(&self, worker: &Worker) -> bool {
        self.is_understood(worker) && self.is_within_budget(worker) && self.has_labels(worker) && self.has_tool(worker)
    }
}

/// Whether it takes new attempts at all.
pub fn is_available(worker: &Worker) -> bool {
    worker.silent_since.is_none() && !worker.is_draining && worker.trouble.is_empty()
}

pub fn free_memory_mb(worker: &Worker, used_mb: u64) -> u64 {
    if worker.memory_mb == 0 { u64::MAX } else { worker.memory_mb.saturating_sub(used_mb) }
}
