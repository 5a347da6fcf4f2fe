//! Finds the jobs that a filter and a viewer admit, a block of sequence numbers at a time.
//!
//! A block is judged by its digest where that is enough, and otherwise by its listings.

use std::collections::BTreeSet;

use howdah_common::id::JobKind;
use howdah_proto::record;

use super::Reading;
use super::filter::Filter;
use super::sieve::{Passed, Sieve};
use crate::digests::{BLOCK_JOBS, Parts};
use crate::records::{DIGESTS, JOBS, LISTINGS, StorageFault};

pub(super) struct Search<'a> {
    reading: &'a Reading<'a>,
    kind: JobKind,
    filter: &'a Filter,
    sieve: Sieve<'a>,
    /// The blocks of the jobs whose ids the filter gives. Digests have no ids.
    named: BTreeSet<u64>,
}

#[derive(Clone, Copy)]
pub(super) struct Match {
    pub sequence: u64,
    /// It was last modified no later than its block says.
    pub is_settled: bool,
}

pub(super) struct Block {
    pub number: u64,
    pub last_modified_time: Option<i64>,
    /// The matches, newest first. Only a digest's count as ended.
    places: Vec<Passed>,
    /// The next older block that may have a job.
    next: Option<u64>,
}

impl Block {
    pub fn count(&self) -> u64 {
        self.places.len() as u64
    }

    pub fn matches(&self) -> impl Iterator<Item = Match> {
        let first = self.number * BLOCK_JOBS;
        self.places.iter().map(move |row| Match { sequence: first + u64::from(row.place), is_settled: row.has_ended })
    }
}

impl<'a> Search<'a> {
    pub fn new(reading: &'a Reading<'a>, kind: JobKind, filter: &'a Filter) -> Result<Self, StorageFault> {
        let mut named = BTreeSet::new();
        for id in filter.ids().iter().map(String::as_str).chain(filter.text()) {
            named.extend(JOBS.get(reading.records, id)?.map(|job| job.sequence / BLOCK_JOBS));
        }
        Ok(Self { reading, kind, filter, sieve: Sieve::new(filter, reading.viewer), named })
    }

    /// The newest first.
    pub fn blocks(&self) -> Result<impl Iterator<Item = Result<Block, StorageFault>>, StorageFault> {
        let mut next = Some(self.reading.cluster()?.jobs_made / BLOCK_JOBS);
        Ok(std::iter::from_fn(move || {
            let mut number = next.take()?;
            if !self.filter.ids().is_empty() {
                number = *self.named.range(..=number).next_back()?;
            }
            Some(self.block(number).inspect(|block| next = block.next))
        }))
    }

    pub fn block(&self, number: u64) -> Result<Block, StorageFault> {
        let may_have_digest = self.kind == JobKind::Workflow && !self.named.contains(&number);
        let digest = if may_have_digest { DIGESTS.get_encoded(self.reading.records, number)? } else { None };
        let Some(digest) = digest else { return self.by_listings(number) };
        let digest = Parts::read(&digest)?;
        let (wanted, times) = (self.filter.created_times(), digest.created_times);
        let places = if times.iter().all(|time| wanted.contains(time)) {
            self.sieve
                .sift(&digest, |place| self.reading.shows(&self.id_of(number * BLOCK_JOBS + u64::from(place))?))?
        } else if times[1] < *wanted.start() || *wanted.end() < times[0] {
            Vec::new()
        } else {
            return self.by_listings(number);
        };
        Ok(Block { number, last_modified_time: Some(digest.last_modified_time), places, next: number.checked_sub(1) })
    }

    pub fn id_of(&self, sequence: u64) -> Result<String, StorageFault> {
        Ok(LISTINGS.get(self.reading.records, (self.kind.letter(), sequence))?.unwrap_or_default().id)
    }

    pub fn job(&self, sequence: u64) -> Result<record::Job, StorageFault> {
        Ok(JOBS.get(self.reading.records, &self.id_of(sequence)?)?.unwrap_or_default())
    }

    fn by_listings(&self, number: u64) -> Result<Block, StorageFault> {
        let (letter, last) = (self.kind.letter(), (number + 1) * BLOCK_JOBS - 1);
        let mut block = Block { number, last_modified_time: None, places: Vec::new(), next: None };
        for listing in LISTINGS.numbered(self.reading.records, letter, (letter, last))? {
            let (sequence, listing) = listing?;
            if sequence / BLOCK_JOBS < number {
                block.next = Some(sequence / BLOCK_JOBS);
                break;
            } else if self.filter.matches(&listing) && self.reading.shows(&listing.id)? {
                block.places.push(Passed { place: (sequence % BLOCK_JOBS) as u16, has_ended: false });
            }
        }
        Ok(block)
    }
}

#[cfg(test)]
mod tests;
