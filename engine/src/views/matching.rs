//! Finds the jobs that a filter and a viewer admit, a block of sequence numbers at a time.
//!
//! A block is judged by its digest where that is enough, and otherwise by its listings.

use std::collections::BTreeSet;

use howdah_common::id::JobKind;
use howdah_proto::model::JobStatus;
use howdah_proto::record;
use memchr::memmem::Finder;

use super::Reading;
use super::filter::Filter;
use crate::digests::{BLOCK_JOBS, NAME_END, Row};
use crate::records::{DIGESTS, JOBS, LISTINGS, StorageFault};

pub(super) struct Search<'a> {
    reading: &'a Reading<'a>,
    kind: JobKind,
    filter: &'a Filter,
    text: Option<Finder<'a>>,
    /// The blocks of the jobs whose ids the filter gives. Digests have no ids.
    named: BTreeSet<u64>,
    /// By status: whether the filter admits it, and whether it is an ending.
    statuses: [(bool, bool); 256],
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
    /// The places of the matches, newest first, and whether each is settled.
    places: Vec<(u16, bool)>,
    /// The next older block that may have a job.
    next: Option<u64>,
}

impl Block {
    pub fn count(&self) -> u64 {
        self.places.len() as u64
    }

    pub fn matches(&self) -> impl Iterator<Item = Match> {
        let first = self.number * BLOCK_JOBS;
        self.places.iter().map(move |&(place, is_settled)| Match { sequence: first + u64::from(place), is_settled })
    }
}

/// What a filter says of one name or owner.
#[derive(Clone, Copy, Default)]
struct Part {
    is_admitted: bool,
    has_text: bool,
    /// The viewer sees the job only if one that started it names them.
    is_doubtful: bool,
}

impl<'a> Search<'a> {
    pub fn new(reading: &'a Reading<'a>, kind: JobKind, filter: &'a Filter) -> Result<Self, StorageFault> {
        let mut named = BTreeSet::new();
        for id in filter.ids().iter().map(String::as_str).chain(filter.text()) {
            named.extend(JOBS.get(reading.records, id)?.map(|job| job.sequence / BLOCK_JOBS));
        }
        let statuses = std::array::from_fn(|number| {
            let status = JobStatus::try_from(number as i32).unwrap_or_default();
            (filter.admits(status), status.has_ended())
        });
        Ok(Self { reading, kind, filter, text: filter.text().map(Finder::new), named, statuses })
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
        let digest = if may_have_digest { DIGESTS.get(self.reading.records, number)? } else { None };
        let Some(digest) = digest else { return self.by_listings(number) };
        let (wanted, times) = (self.filter.created_times(), [digest.first_created_time, digest.last_created_time]);
        let places = if times.iter().all(|time| wanted.contains(time)) {
            self.by_digest(number, &digest)?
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
                block.places.push(((sequence % BLOCK_JOBS) as u16, false));
            }
        }
        Ok(block)
    }

    fn by_digest(&self, number: u64, digest: &record::Digest) -> Result<Vec<(u16, bool)>, StorageFault> {
        let (names, owners) = (self.judge_names(&digest.names), digest.owners.iter());
        let owners: Vec<_> = owners.map(|owner| self.judge_owner(owner)).collect();
        let mut places = Vec::new();
        if [&names, &owners].iter().any(|parts| parts.iter().all(|part| !part.is_admitted)) {
            return Ok(places);
        }
        places.reserve(BLOCK_JOBS as usize);
        for row in Row::all(digest) {
            let part = |parts: &[Part], place| parts.get(usize::from(place)).copied().unwrap_or_default();
            let (name, owner) = (part(&names, row.name), part(&owners, row.owner));
            let (has_status, has_ended) = self.statuses[usize::from(row.status)];
            if has_status & name.is_admitted & owner.is_admitted & (name.has_text | owner.has_text)
                && (!owner.is_doubtful
                    || self.reading.shows(&self.id_of(number * BLOCK_JOBS + u64::from(row.place))?)?)
            {
                places.push((row.place, has_ended));
            }
        }
        Ok(places)
    }

    fn has_text(&self, bytes: &[u8]) -> bool {
        self.text.as_ref().is_none_or(|text| text.find(bytes).is_some())
    }

    fn judge_names(&self, names: &[u8]) -> Vec<Part> {
        let (may_have_text, mut start) = (self.has_text(names), 0);
        let judge = |end| {
            let name = names.get(std::mem::replace(&mut start, end + 1)..end).unwrap_or_default();
            let has_text = may_have_text && self.has_text(name);
            Part { is_admitted: self.filter.admits_name(name), has_text, is_doubtful: false }
        };
        memchr::memchr_iter(NAME_END, names).map(judge).collect()
    }

    fn judge_owner(&self, owner: &record::digest::Owner) -> Part {
        let text = String::from_utf8_lossy;
        let is_stranger = self.reading.viewer.is_some_and(|it| !it.is_named_by(&text(&owner.user), &text(&owner.acl)));
        let is_admitted = self.filter.admits_user(&owner.user) && (!is_stranger || owner.is_child);
        Part { is_admitted, has_text: self.has_text(&owner.user), is_doubtful: is_stranger }
    }
}

#[cfg(test)]
mod tests;
