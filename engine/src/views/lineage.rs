//! Which coordinator writes the data that another waits for.

use howdah_common::coordinator::Dataset;
use howdah_common::id::JobKind;
use howdah_common::location;
use howdah_common::time::Timestamp;
use howdah_proto::model::SlotStatus;
use howdah_proto::record::{self, job::Detail};

use super::{Reading, Relative, ViewError, no_such};
use crate::coordinator::{Plan, slots};
use crate::records::{DEFINITIONS, JOBS, LISTINGS, Order, SETUPS, StorageFault};

const MAX_WANTS_SHOWN: usize = 12;
const MAX_COORDINATORS_SEARCHED: usize = 10_000;
const MAX_DEFINITIONS_PARSED: usize = 200;
/// Each guess at the slot corrects the last by how far its output was off. Months and clock changes need a second.
const MAX_GUESSES: usize = 4;

#[derive(Debug, Default)]
pub struct Wants {
    pub first: Vec<Want>,
    pub total: usize,
}

#[derive(Debug)]
pub struct Want {
    pub input: String,
    /// With its done-flag.
    pub path: String,
    pub producer: Option<Producer>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Producer {
    pub coordinator: Relative,
    pub number: u64,
    pub nominal_time: i64,
    /// Unset if the slot has not been made, or has been purged.
    pub status: Option<SlotStatus>,
}

#[derive(Debug)]
pub struct DatasetUse {
    pub template: String,
    pub writers: Vec<Relative>,
    pub readers: Vec<Relative>,
}

impl Reading<'_> {
    /// The paths that a slot lacks, each with the slot that is to write it.
    pub fn wants(&self, id: &str, number: u64) -> Result<Wants, ViewError> {
        let slot = slots::get(self.records, id, number)?.ok_or_else(|| no_such("Action", &format!("{id}@{number}")))?;
        let missing = || {
            let of = |input| record::slot::Input::missing(input).map(move |(place, path)| (input, place, path));
            slot.inputs.iter().flat_map(of)
        };
        let shown: Vec<_> = missing().take(MAX_WANTS_SHOWN).collect();
        let uris = shown.iter().map(|(input, place, _)| input.instances[*place].uri.as_str());
        let writers = self.possible_users(uris, "output-events")?;
        let mut wants = Wants { first: Vec::new(), total: missing().count() };
        for (input, _, path) in shown {
            let mut found = writers.iter().map(|(job, plan)| self.producer(job, plan, &path, slot.nominal_time));
            let producer = found.find_map(Result::transpose).transpose()?;
            wants.first.push(Want { input: input.name.clone(), path, producer });
        }
        self.hide_secrets(id, wants.first.iter_mut().map(|want| &mut want.path))?;
        Ok(wants)
    }

    /// The coordinators that may name any of `uris` in that section of theirs: live ones first, then the newest.
    /// Parsing every definition would take seconds, so their text is sifted.
    pub(super) fn possible_users<'u>(
        &self,
        uris: impl Iterator<Item = &'u str>,
        section: &str,
    ) -> Result<Vec<(record::Job, Plan)>, StorageFault> {
        let (clues, mut jobs): (Vec<_>, _) = (uris.map(fixed_folders).collect(), Vec::new());
        let listings = LISTINGS.scan(self.records, JobKind::Coordinator.letter(), Order::Descending)?;
        for listing in listings.take(if clues.is_empty() { 0 } else { MAX_COORDINATORS_SEARCHED }) {
            let id = listing?.id;
            let resolved = SETUPS.get(self.records, &id)?.unwrap_or_default().resolved;
            let xml = DEFINITIONS.get(self.records, &resolved)?.unwrap_or_default().xml;
            let events = xml.split_once(section).map_or("", |(_, events)| events);
            if clues.iter().any(|folders| folders.iter().all(|folder| events.contains(folder))) && self.shows(&id)? {
                jobs.extend(JOBS.get(self.records, &id)?);
            }
        }
        jobs.sort_by_key(|job| job.status().has_ended());
        let with_plan = |job: record::Job| Ok(self.plan(&job.id)?.map(|plan| (job, plan)));
        jobs.into_iter().take(MAX_DEFINITIONS_PARSED).map(with_plan).filter_map(Result::transpose).collect()
    }

    fn producer(
        &self,
        job: &record::Job,
        plan: &Plan,
        path: &str,
        near: i64,
    ) -> Result<Option<Producer>, StorageFault> {
        let Some(Detail::Coordinator(record::Coordinator { schedule: Some(schedule), .. })) = &job.detail else {
            return Ok(None);
        };
        let calendar = plan.schedule();
        for (place, output) in plan.coordinator.outputs.iter().enumerate() {
            let Some(wanted) = output.dataset.time_of(path, self.zone()) else { continue };
            let mut guess = near;
            for _ in 0..MAX_GUESSES {
                let before = calendar.last_before(Timestamp::from_millis(guess.saturating_add(1)));
                let Some((number, time)) = before.or_else(|| calendar.slots().next()) else { break };
                let next = calendar.after(number, time).map(|time| (number + 1, time));
                let mut miss = None;
                for (number, time) in [(number, time)].into_iter().chain(next) {
                    let stored = slots::get(self.records, &job.id, number)?;
                    let outputs = match stored.as_ref().filter(|slot| !slot.is_bare) {
                        Some(slot) => slot.outputs.clone(),
                        None => plan.foresee_outputs(&job.id, (number, time.millis()), self.now),
                    };
                    let Some(uri) = outputs.get(place).and_then(|output| output.uris.first()) else { continue };
                    if location::within(path, uri) && (stored.is_some() || time.millis() < schedule.end_time) {
                        let (coordinator, status) = (Relative::of(job), stored.map(|slot| slot.status()));
                        return Ok(Some(Producer { coordinator, number, nominal_time: time.millis(), status }));
                    }
                    let written = output.dataset.time_of(uri, self.zone());
                    miss = miss.or(written.map(|written| time.millis() + wanted.millis() - written.millis()));
                }
                let Some(better) = miss.filter(|better| *better != guess) else { break };
                guess = better;
            }
        }
        Ok(None)
    }

    /// Those that the given coordinators read or write, in the order in which they are first named.
    pub fn datasets<'i>(&self, ids: impl Iterator<Item = &'i str>) -> Result<Vec<DatasetUse>, StorageFault> {
        let mut uses: Vec<(Dataset, DatasetUse)> = Vec::new();
        for id in ids.take(MAX_DEFINITIONS_PARSED) {
            let (Some(job), Some(plan)) = (JOBS.get(self.records, id)?, self.plan(id)?) else { continue };
            let (inputs, outputs) = (plan.coordinator.inputs.iter(), plan.coordinator.outputs.iter());
            for (event, writes) in inputs.map(|it| (it, false)).chain(outputs.map(|it| (it, true))) {
                // A template that is no path only formats a date.
                if !location::is_absolute(event.dataset.template()) {
                    continue;
                }
                let known = uses.iter().position(|(dataset, _)| dataset.is_stored_like(&event.dataset));
                if known.is_none() {
                    let template = self.secrets(id)?.text(event.dataset.template()).into_owned();
                    uses.push((
                        event.dataset.clone(),
                        DatasetUse { template, writers: Vec::new(), readers: Vec::new() },
                    ));
                }
                let place = known.unwrap_or(uses.len() - 1);
                let users = if writes { &mut uses[place].1.writers } else { &mut uses[place].1.readers };
                if users.iter().all(|user| user.id != id) {
                    users.push(Relative::of(&job));
                }
            }
        }
        Ok(uses.into_iter().map(|(_, used)| used).collect())
    }
}

/// The folders that a template of this instance must spell out: those of plain letters above its last number.
fn fixed_folders(uri: &str) -> Vec<String> {
    let place = location::place_of(uri);
    let above = place.rsplit_once(|it: char| it.is_ascii_digit()).map_or(place.as_str(), |(above, _)| above);
    let is_plain = |folder: &&str| folder.chars().all(|it| it.is_ascii_alphabetic() || it == '-' || it == '_');
    above.split('/').filter(is_plain).map(str::to_owned).collect()
}
