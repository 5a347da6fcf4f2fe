//! Lists of jobs, newest first.

use std::ops::Range;

use howdah_common::id::JobKind;
use howdah_proto::{MAX_PAGE_ENTRIES, api, model, record};

use super::filter::Filter;
use super::{Reading, ViewError};
use crate::jobs;
use crate::records::{EXTERNAL_IDS, JOBS, LISTINGS, Order, Snapshot, StorageFault};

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
    let records = reading.records;
    // Where the census knows the total, the scan can stop at the page's end and not at the oldest job.
    let counted = (filter.only_by_status() && reading.viewer.is_none())
        .then(|| jobs::count(records, kind, |status| filter.admits(status)));
    let counted = counted.transpose()?;

    let listings = LISTINGS.scan(records, kind.letter(), Order::Descending)?;
    let matches = listings.filter(|listing| listing.as_ref().map_or(true, |listing| filter.matches(listing)));
    let mut matches = reading.shown(matches, |listing| &listing.id);
    let mut by_change;
    let matches: &mut dyn Iterator<Item = _> = if filter.sorts_by_change {
        by_change = sorted_by_change(records, matches)?.into_iter().map(Ok);
        &mut by_change
    } else {
        &mut matches
    };
    let (mut seen, mut ids) = (0, Vec::new());
    while counted.is_none_or(|total| seen < total.min(wanted.end))
        && let Some(listing) = matches.next().transpose()?
    {
        if wanted.contains(&seen) {
            ids.push(listing.id);
        }
        seen += 1;
    }
    Ok((counted.unwrap_or(seen), ids))
}

fn sorted_by_change(
    records: &dyn Snapshot,
    listings: impl Iterator<Item = Result<record::Listing, StorageFault>>,
) -> Result<Vec<record::Listing>, StorageFault> {
    let mut timed = Vec::new();
    for listing in listings {
        let listing = listing?;
        timed.push((JOBS.get(records, &listing.id)?.unwrap_or_default().modified_time, listing));
    }
    timed.sort_by_key(|(modified, _)| std::cmp::Reverse(*modified));
    Ok(timed.into_iter().map(|(_, listing)| listing).collect())
}
