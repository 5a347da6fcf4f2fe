//! What follows directly from a stored coordinator or slot.

use crate::model::{JobStatus, SlotStatus};
use crate::record::slot::{Input, Search};
use crate::record::{Coordinator, Slot};

impl Coordinator {
    /// How many of its slots have a status that `counts`.
    pub fn count(&self, counts: impl Fn(SlotStatus) -> bool) -> u64 {
        self.counts.iter().filter(|count| counts(count.status())).map(|count| count.slots).sum()
    }

    pub fn has_made_all(&self) -> bool {
        let end = self.schedule.as_ref().map_or(0, |schedule| schedule.end_time);
        self.makes_no_more || self.next_time.is_none_or(|next| next >= end)
    }

    /// Whether it will still make a slot at `time`, if its calendar has one there.
    pub fn has_yet_to_make(&self, time: i64) -> bool {
        let end = self.schedule.as_ref().map_or(0, |schedule| schedule.end_time);
        self.verdict() == JobStatus::Unspecified
            && !self.has_made_all()
            && self.next_time.is_some_and(|next| (next..end).contains(&time))
    }

    /// The status of a job whose slots have all ended.
    pub fn rolled_up(&self) -> JobStatus {
        let all =
            |like: &[SlotStatus]| self.count(|status| status != SlotStatus::Ignored && !like.contains(&status)) == 0;
        match () {
            () if all(&[SlotStatus::Succeeded, SlotStatus::Skipped]) => JobStatus::Succeeded,
            () if all(&[SlotStatus::Killed]) => JobStatus::Killed,
            () if all(&[SlotStatus::Failed]) => JobStatus::Failed,
            () => JobStatus::Donewitherror,
        }
    }
}

impl Slot {
    /// When it times out. As in Oozie, that is once more than so many whole minutes have passed.
    pub fn deadline(&self) -> i64 {
        self.due_time.saturating_add((i64::from(self.timeout_minutes) + 1) * 60_000)
    }

    /// What it lacks, in words that read on from "it".
    pub fn want(&self) -> String {
        let mut missing = self.inputs.iter().flat_map(|input| input.missing().map(|(_, path)| path));
        let search = self.inputs.iter().find(|input| !input.is_whole());
        match (missing.next(), search) {
            _ if !self.file_fault.is_empty() => format!("cannot reach {}", self.file_fault),
            (Some(first), _) => match missing.count() {
                0 => format!("waits for {first}"),
                more => format!("waits for {first} (and {more} more)"),
            },
            (None, Some(input)) => format!("waits for enough instances of the input {}", input.name),
            (None, None) => "waits for its inputs to be looked for".to_owned(),
        }
    }
}

impl Input {
    /// The path whose existence says that the instance is there.
    pub fn flagged(&self, uri: &str) -> String {
        if self.done_flag.is_empty() { uri.to_owned() } else { format!("{uri}/{}", self.done_flag) }
    }

    /// The place and the flagged path of each instance that has not been found.
    pub fn missing(&self) -> impl Iterator<Item = (usize, String)> {
        self.instances
            .iter()
            .enumerate()
            .filter(|(_, it)| it.found == 0)
            .map(|(place, it)| (place, self.flagged(&it.uri)))
    }

    /// The URIs that its searches have given so far.
    pub fn searched(&self) -> impl Iterator<Item = &String> {
        self.searches.iter().flat_map(|search| search.existing.iter().skip(search.skip as usize))
    }

    pub fn is_whole(&self) -> bool {
        self.missing().next().is_none() && self.searches.iter().all(Search::is_done)
    }
}

impl Search {
    pub fn is_done(&self) -> bool {
        self.existing.len() > self.last as usize
    }
}
