//! Lists of jobs, newest first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use howdah_common::id::JobKind;
use howdah_proto::{MAX_PAGE_ENTRIES, api, model};

use super::filter::Filter;
use super::matching::{Match, Search};
use super::{Reading, ViewError};
use crate::jobs;
use crate::records::{EXTERNAL_IDS, JOBS, StorageFault};

const DEFAULT_PAGE_ENTRIES: u32 = 50;

impl Reading<'_> {
    pub fn list(&self, request: &api::ListJobsRequest) -> Result<api::JobList, ViewError> {
        let kind = match request.kind() {
            model::JobKind::Unspecified | model::JobKind::Workflow => JobKind::Workflow,
            model::JobKind::Coordinator => JobKind::Coordinator,
            model::JobKind::Bundle => JobKind::Bundle,
        };
        let (total, ids) = if request.external_id.is_empty() {
            let filter = Filter::parse(&request.filter, kind, self.now, self.settings.processing_zone)?;
            page(self, kind, &filter, page_range(request.skip, request.limit))?
        } else {
            let found = EXTERNAL_IDS.get(self.records, &request.external_id)?.map(|job| Ok(job.id));
            let ids: Vec<_> = self.shown(found.into_iter(), String::as_str).collect::<Result<_, _>>()?;
            (ids.len() as u64, ids)
        };
        let show = if kind == JobKind::Bundle { Self::with_properties } else { Self::summary };
        let mut jobs = Vec::with_capacity(ids.len());
        for id in &ids {
            jobs.extend(JOBS.get(self.records, id)?.map(|job| show(self, &job)).transpose()?);
        }
        Ok(api::JobList { total, jobs })
    }
}

pub fn page_range(skip: u32, limit: u32) -> Range<u64> {
    let limit = if limit == 0 { DEFAULT_PAGE_ENTRIES } else { limit.min(MAX_PAGE_ENTRIES) };
    u64::from(skip)..u64::from(skip) + u64::from(limit)
}

/// How many jobs match, and the ids of those on the page.
fn page(
    reading: &Reading,
    kind: JobKind,
    filter: &Filter,
    wanted: Range<u64>,
) -> Result<(u64, Vec<String>), StorageFault> {
    let search = Search::new(reading, kind, filter)?;
    if filter.sorts_by_change {
        return page_by_change(&search, wanted);
    }
    // Where the census knows the total, the search can stop at the page's end and not at the oldest job.
    let counted = (filter.only_by_status() && reading.viewer.is_none())
        .then(|| jobs::count(reading.records, kind, |status| filter.admits(status)));
    let counted = counted.transpose()?;
    let (mut seen, mut ids, mut blocks) = (0, Vec::new(), search.blocks()?);
    while counted.is_none_or(|total| seen < total.min(wanted.end))
        && let Some(block) = blocks.next().transpose()?
    {
        let on_page = block.matches().take(wanted.end.saturating_sub(seen) as usize);
        for found in on_page.skip(wanted.start.saturating_sub(seen) as usize) {
            ids.push(search.id_of(found.sequence)?);
        }
        seen += block.count();
    }
    Ok((counted.unwrap_or(seen), ids))
}

/// Reads the record of each job that may still be changing, and of ended ones in the blocks that changed last.
fn page_by_change(search: &Search, wanted: Range<u64>) -> Result<(u64, Vec<String>), StorageFault> {
    // The earliest comes first, to be dropped when there are more than reach the page's end.
    let mut latest = BinaryHeap::new();
    let consider = |latest: &mut BinaryHeap<_>, found: Match| {
        let job = search.job(found.sequence)?;
        latest.push(Reverse((job.modified_time, found.sequence, job.id)));
        if latest.len() as u64 > wanted.end {
            latest.pop();
        }
        Ok::<_, StorageFault>(())
    };
    let (mut total, mut settled) = (0, Vec::new());
    for block in search.blocks()? {
        let block = block?;
        total += block.count();
        block.matches().filter(|found| !found.is_settled).try_for_each(|found| consider(&mut latest, found))?;
        settled.extend(block.last_modified_time.filter(|_| block.count() > 0).map(|time| (time, block.number)));
    }
    settled.sort_unstable();
    while let Some((time, number)) = settled.pop()
        && ((latest.len() as u64) < wanted.end || latest.peek().is_some_and(|Reverse((last, ..))| *last <= time))
    {
        let block = search.block(number)?;
        block.matches().filter(|found| found.is_settled).try_for_each(|found| consider(&mut latest, found))?;
    }
    let page = latest.into_sorted_vec().into_iter().skip(wanted.start as usize);
    Ok((total, page.map(|Reverse((.., id))| id).collect()))
}
