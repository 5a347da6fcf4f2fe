//! Keeps parsed what would otherwise be parsed at every step.
//!
//! An entry is found by the content that it was made from, so a turn that is taken back cannot leave a wrong one.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use bytes::Bytes;
use howdah_common::configuration::Configuration;
use howdah_common::coordinator::Coordinator;
use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_common::workflow::Definition;

use crate::jobs;
use crate::records::{DEFINITIONS, EARLIER_SETUPS, SETUPS, Snapshot, StorageFault};
use crate::turn::Outcome;

/// Of source text, in each half of each cache. What is parsed from it takes some ten times as much.
const MAX_GENERATION_BYTES: usize = 2 << 20;

/// What was captured when a job was submitted.
pub struct Captured {
    pub definition: Bytes,
    pub resolved: Bytes,
    pub file: String,
    pub folder: String,
    pub properties: Configuration,
    pub action_defaults: Configuration,
    pub libraries: Vec<String>,
    /// Empty unless the job is a backfill.
    pub times: Arc<[Timestamp]>,
}

#[derive(Default)]
pub struct Cache {
    captured: Generations<Bytes, Captured>,
    workflows: Generations<Bytes, Definition>,
    coordinators: Generations<(Bytes, String), Coordinator>,
}

impl Cache {
    pub fn captured(&mut self, records: &dyn Snapshot, job: &str) -> Outcome<Arc<Captured>> {
        self.decode(SETUPS.get_encoded(records, job)?, job)
    }

    /// What a coordinator had before an update.
    pub fn captured_earlier(&mut self, records: &dyn Snapshot, job: &str, revision: u32) -> Outcome<Arc<Captured>> {
        self.decode(EARLIER_SETUPS.get_encoded(records, (job, u64::from(revision)))?, job)
    }

    pub fn coordinator(&mut self, records: &dyn Snapshot, job: &Captured) -> Outcome<Arc<Coordinator>> {
        self.coordinators.get_or_make(&(job.resolved.clone(), job.file.clone()), || {
            let stored = DEFINITIONS.get(records, &job.resolved)?.ok_or_else(|| lost(&job.file))?;
            Ok((Coordinator::parse(&job.file, &stored.xml)?, stored.xml.len()))
        })
    }

    fn decode(&mut self, encoded: Option<Bytes>, job: &str) -> Outcome<Arc<Captured>> {
        let encoded = encoded.ok_or_else(|| lost(&format!("the properties of {job}")))?;
        self.captured.get_or_make(&encoded, || {
            let setup = SETUPS.decode(encoded.clone())?;
            let captured = Captured {
                properties: jobs::configuration(&setup.properties),
                action_defaults: jobs::configuration(&setup.action_defaults),
                definition: setup.definition,
                resolved: setup.resolved,
                file: setup.file,
                folder: setup.folder,
                libraries: setup.libraries,
                times: setup.times.into_iter().map(Timestamp::from_millis).collect(),
            };
            Ok((captured, encoded.len()))
        })
    }

    pub fn stored_workflow(&mut self, records: &dyn Snapshot, job: &Captured) -> Outcome<Arc<Definition>> {
        self.workflows.get_or_make(&job.definition, || {
            let stored = DEFINITIONS.get(records, &job.definition)?.ok_or_else(|| lost(&job.file))?;
            Ok((Definition::parse_stored(&job.file, &stored.xml)?, stored.xml.len()))
        })
    }

    pub fn workflow(&mut self, hash: &Bytes, file: &str, text: &str, settings: &Settings) -> Outcome<Arc<Definition>> {
        let parse = || Definition::parse_on(file, text, |name| settings.has_site_action(name));
        self.workflows.get_or_make(hash, || Ok((parse()?, text.len())))
    }
}

fn lost(what: &str) -> StorageFault {
    StorageFault(format!("the store has a job without {what}"))
}

/// What has not been used for a whole generation is dropped.
struct Generations<K, V> {
    young: HashMap<K, (Arc<V>, usize)>,
    old: HashMap<K, (Arc<V>, usize)>,
    young_bytes: usize,
}

impl<K, V> Default for Generations<K, V> {
    fn default() -> Self {
        Self { young: HashMap::new(), old: HashMap::new(), young_bytes: 0 }
    }
}

impl<K: Hash + Eq + Clone, V> Generations<K, V> {
    /// `make` gives the value and the size of its source.
    fn get_or_make(&mut self, key: &K, make: impl FnOnce() -> Outcome<(V, usize)>) -> Outcome<Arc<V>> {
        if let Some((value, _)) = self.young.get(key) {
            return Ok(value.clone());
        }
        let (value, bytes) =
            self.old.remove(key).map_or_else(|| make().map(|(value, bytes)| (Arc::new(value), bytes)), Ok)?;
        if self.young_bytes > MAX_GENERATION_BYTES {
            (self.old, self.young_bytes) = (std::mem::take(&mut self.young), 0);
        }
        self.young_bytes += bytes;
        self.young.insert(key.clone(), (value.clone(), bytes));
        Ok(value)
    }
}
