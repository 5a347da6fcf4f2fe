//! A coordinator and its slots, as clients see them.

use howdah_common::coordinator::Search;
use howdah_common::time::{ProcessingZone, Timestamp};
use howdah_proto::model::{JobStatus, SlotStatus};
use howdah_proto::{MAX_PAGE_ENTRIES, api, record};

use super::slot_filter::SlotFilter;
use super::{Reading, ViewError};
use crate::coordinator::Scope;
use crate::coordinator::slots::{self, Stage};
use crate::records::{JOBS, Order, StorageFault};

const DEFAULT_PAGE_SLOTS: u32 = 1000;

pub fn summary(job: &record::Job, state: &record::Coordinator) -> api::Coordinator {
    let next_slot_time = job.start_time.and(state.next_time);
    api::Coordinator {
        schedule: state.schedule.clone(),
        next_slot_time,
        counts: state.counts.clone(),
        backfill_of: state.backfill.as_ref().map(|it| it.source_id.clone()).unwrap_or_default(),
        planned_slots: state.backfill.as_ref().map_or(0, |it| it.slots),
        backfills: state.backfills.clone(),
        ..Default::default()
    }
}

pub fn slot_without_reason(job: &str, slot: &record::Slot) -> api::Slot {
    let missing = |input: &record::slot::Input| {
        let expression = |search: &record::slot::Search| match (search.skip, search.last, search.future_limit) {
            (skip, last, Some(limit)) => Search::Future { skip, last, limit }.to_string(),
            (skip, last, None) => Search::Latest { skip, last }.to_string(),
        };
        let expressions = input.searches.iter().filter(|search| !search.is_done()).map(expression).collect();
        api::slot::Missing {
            input: input.name.clone(),
            uris: input.missing().map(|(_, path)| path).collect(),
            expressions,
        }
    };
    // Input logic lets a slot start without some of its inputs, and then they are not missing.
    let has_started =
        !slot.workflow_id.is_empty() || matches!(slot.status(), SlotStatus::Ready | SlotStatus::Submitted);
    api::Slot {
        id: format!("{job}@{}", slot.number),
        number: slot.number,
        status: slot.status,
        reason: String::new(),
        nominal_time: slot.nominal_time,
        created_time: slot.created_time,
        modified_time: slot.modified_time,
        workflow_id: slot.workflow_id.clone(),
        earlier_workflow_ids: slot.earlier_workflow_ids.clone(),
        missing: slot.inputs.iter().filter(|input| !has_started && !input.is_whole()).map(missing).collect(),
        outputs: slot.outputs.iter().flat_map(|output| output.uris.clone()).collect(),
        error_code: slot.error_code.clone(),
        error_message: slot.error_message.clone(),
    }
}

impl Reading<'_> {
    pub fn zone(&self) -> ProcessingZone {
        self.settings.processing_zone
    }

    pub(super) fn slot(
        &self,
        job: &str,
        state: &record::Coordinator,
        slot: &record::Slot,
    ) -> Result<api::Slot, StorageFault> {
        Ok(api::Slot { reason: self.reason_of_slot(state, slot)?, ..slot_without_reason(job, slot) })
    }

    /// How many slots match, and those on the page.
    pub(super) fn slot_page(
        &self,
        job: &str,
        state: &record::Coordinator,
        request: &api::GetJobRequest,
    ) -> Result<(u64, Vec<record::Slot>), ViewError> {
        let filter = SlotFilter::parse(&request.filter, self.zone())?;
        let (skip, limit) =
            (u64::from(request.skip), request.limit.unwrap_or(DEFAULT_PAGE_SLOTS).min(MAX_PAGE_ENTRIES) as usize);
        let order = if request.newest_first { Order::Descending } else { Order::Ascending };
        let candidates: Box<dyn Iterator<Item = _>> = match Scope::of(request.scope.as_ref(), self.zone())? {
            Some(scope) if request.newest_first => {
                Box::new(scope.select(self.records, (job, state), |_| true)?.into_iter().rev().map(Ok))
            }
            Some(scope) => Box::new(scope.select(self.records, (job, state), |_| true)?.into_iter().map(Ok)),
            None if filter.is_empty() => {
                // Pages go by slot number, so a purge moves no slot to another page.
                let range = if request.newest_first {
                    (0, state.slots_made.saturating_sub(skip))
                } else {
                    (skip + 1, u64::MAX)
                };
                let page = slots::scan(self.records, job, range, order)?.take(limit).collect::<Result<_, _>>()?;
                return Ok((state.slots_made, page));
            }
            None => Box::new(slots::scan(self.records, job, (0, u64::MAX), order)?),
        };
        let (mut total, mut page) = (0, Vec::new());
        for slot in candidates {
            let slot = slot?;
            if filter.matches(&slot) {
                total += 1;
                page.extend((total > skip && page.len() < limit).then_some(slot));
            }
        }
        Ok((total, page))
    }

    /// Reads on from "it".
    pub(crate) fn reason_of_slot(
        &self,
        state: &record::Coordinator,
        slot: &record::Slot,
    ) -> Result<String, StorageFault> {
        let nominal = Timestamp::from_millis(slot.nominal_time);
        Ok(match slot.status() {
            status if status.has_ended() => String::new(),
            SlotStatus::Running | SlotStatus::Suspended => {
                let workflow = JOBS.get(self.records, &slot.workflow_id)?.unwrap_or_default();
                format!("runs {}: {}", slot.workflow_id, self.reason_of_job(&workflow)?)
            }
            _ if state.is_held => "waits for its coordinator to be resumed".to_owned(),
            SlotStatus::Waiting if nominal > self.now => format!("waits for its time, {}", self.zone().format(nominal)),
            _ if self.is_holding()? => super::reasons::HOLD.to_owned(),
            SlotStatus::Waiting if slot.must_clean && slot.file_fault.is_empty() && state.backfill.is_none() => {
                "waits for its old outputs to be deleted".to_owned()
            }
            SlotStatus::Waiting => {
                format!("{}, until {}", slot.want(), self.zone().format(Timestamp::from_millis(slot.deadline())))
            }
            SlotStatus::Ready => {
                let limit = state.schedule.as_ref().map_or(0, |schedule| schedule.concurrency);
                format!("has its inputs, and waits for a place: the concurrency is {limit}")
            }
            _ if slot.must_clean && slot.file_fault.is_empty() => "waits for its old outputs to be deleted".to_owned(),
            _ if slot.file_fault.is_empty() => "waits for its workflow's files to be read".to_owned(),
            _ => format!("is tried again, after: {}", slot.file_fault),
        })
    }

    pub(super) fn reason_of_coordinator(
        &self,
        job: &record::Job,
        state: &record::Coordinator,
    ) -> Result<String, StorageFault> {
        if job.status().has_ended() {
            return Ok(if state.verdict() == JobStatus::Failed { state.fault.clone() } else { String::new() });
        } else if state.is_held {
            return Ok(format!("{}; waits to be resumed", job.suspension));
        } else if let Some(leader) = state.backfill.as_ref().and_then(|it| it.leaders.last()) {
            return Ok(format!("waits for every slot of the backfill {leader} to succeed or be ignored"));
        }
        let mut parts = Vec::new();
        for stage in Stage::ALL {
            let first = stage.slots(self.records, &job.id, Order::Ascending)?.next().transpose()?;
            if let Some(slot) =
                first.map(|entry| slots::get(self.records, &job.id, entry.number)).transpose()?.flatten()
            {
                parts.push(format!("slot {} {}", slot.number, self.reason_of_slot(state, &slot)?));
            }
        }
        let pause = state.schedule.as_ref().and_then(|schedule| schedule.pause_time);
        let shown = |time| self.zone().format(Timestamp::from_millis(time));
        match (state.next_time.filter(|_| !state.has_made_all()), pause) {
            (Some(next), Some(pause)) if next >= pause => {
                parts.push(format!("it makes no slots from its pause time, {}", shown(pause)))
            }
            (Some(next), _) if parts.is_empty() => parts.push(format!("its next slot is at {}", shown(next))),
            _ => {}
        }
        Ok(parts.join("; "))
    }
}
