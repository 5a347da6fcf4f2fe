//! A bundle as clients see it, and the slots across its coordinators.

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_common::id::JobKind;
use howdah_common::time::Timestamp;
use howdah_proto::api::{self, bundle_slot_list::Entry};
use howdah_proto::model::SlotStatus;
use howdah_proto::record::{self, job::Detail};

use super::list::page_range;
use super::{Reading, ViewError};
use crate::coordinator::slots;
use crate::messages::Rejection;
use crate::records::{JOBS, LISTINGS, Order, StorageFault};

const MAX_MEMBERS_NAMED: usize = 3;

/// Oozie's `bulk` filter. Values are comma lists.
struct Filter<'a> {
    bundles: Vec<&'a str>,
    coordinators: Vec<&'a str>,
    statuses: Vec<SlotStatus>,
    created: (i64, i64),
    nominal: (i64, i64),
}

impl Reading<'_> {
    pub(super) fn members(&self, state: &record::Bundle) -> Result<Vec<record::Job>, StorageFault> {
        state.members.iter().filter_map(|id| JOBS.get(self.records, id).transpose()).collect()
    }

    pub(super) fn reason_of_bundle(&self, job: &record::Job, state: &record::Bundle) -> Result<String, StorageFault> {
        Ok(match state.kick_off_time.map(Timestamp::from_millis) {
            _ if job.status().has_ended() || !state.fault.is_empty() => state.fault.clone(),
            _ if job.status().is_suspended() => format!("{}; waits to be resumed", job.suspension),
            Some(at) if job.start_time.is_none() && at > self.now => {
                format!("waits for its kick-off time, {}", self.settings.processing_zone.format(at))
            }
            _ if job.start_time.is_none() => "waits for its coordinators' files to be read".to_owned(),
            _ => {
                let open = self
                    .members(state)?
                    .into_iter()
                    .filter(|member| !member.status().has_ended())
                    .take(MAX_MEMBERS_NAMED);
                let parts = open.map(|member| Ok(format!("{}: {}", member.name, self.reason_of_job(&member)?)));
                parts.collect::<Result<Vec<_>, StorageFault>>()?.join("; ")
            }
        })
    }

    pub fn bundle_slots(&self, request: &api::ListBundleSlotsRequest) -> Result<api::BundleSlotList, ViewError> {
        let (filter, wanted) = (self.bulk_filter(&request.filter)?, page_range(request.skip, request.limit));
        let names = |listed: &[&str], job: (&str, &str)| listed.iter().any(|one| *one == job.0 || *one == job.1);
        let (mut list, mut is_known) = (api::BundleSlotList::default(), false);
        let bundles = LISTINGS.scan(self.records, JobKind::Bundle.letter(), Order::Descending)?;
        for listing in self.shown(bundles, |bundle| &bundle.id) {
            let listing = listing?;
            let bundle =
                JOBS.get(self.records, &listing.id)?.filter(|_| names(&filter.bundles, (&listing.id, &listing.name)));
            let Some(bundle @ record::Job { detail: Some(Detail::Bundle(state)), .. }) = &bundle else { continue };
            is_known = true;
            for member in self.members(state)? {
                if filter.coordinators.is_empty() || names(&filter.coordinators, (&member.id, &member.name)) {
                    self.add_slots(&mut list, &filter, &wanted, (bundle, &member))?;
                }
            }
        }
        if is_known { Ok(list) } else { Err(Rejection::no_such_job(Code::E0603, &filter.bundles.join(",")).into()) }
    }

    fn add_slots(
        &self,
        list: &mut api::BundleSlotList,
        filter: &Filter,
        wanted: &std::ops::Range<u64>,
        (bundle, member): (&record::Job, &record::Job),
    ) -> Result<(), StorageFault> {
        let Some(Detail::Coordinator(state)) = &member.detail else { return Ok(()) };
        let within = |(from, to): (i64, i64), time| (from..=to).contains(&time);
        for slot in slots::scan(self.records, &member.id, (0, u64::MAX), Order::Ascending)? {
            let slot = slot?;
            if filter.statuses.contains(&slot.status())
                && within(filter.created, slot.created_time)
                && within(filter.nominal, slot.nominal_time)
            {
                if wanted.contains(&list.total) {
                    let (bundle, coordinator) = (Some(self.summary(bundle)?), Some(self.summary(member)?));
                    list.entries.push(Entry { bundle, coordinator, slot: Some(self.slot(&member.id, state, &slot)?) });
                }
                list.total += 1;
            }
        }
        Ok(())
    }

    fn bulk_filter<'f>(&self, text: &'f str) -> Result<Filter<'f>, Diagnostic> {
        let (always, zone) = ((i64::MIN, i64::MAX), self.settings.processing_zone);
        let mut filter = Filter {
            bundles: Vec::new(),
            coordinators: Vec::new(),
            statuses: Vec::new(),
            created: always,
            nominal: always,
        };
        for term in text.split(';').filter(|term| !term.is_empty()) {
            let fault =
                |cause: &str| Diagnostic::error(Code::E0420, format!("the filter \"{}\" {cause}", excerpt(term)));
            let (name, value) = term.split_once('=').ok_or_else(|| fault("is not NAME=VALUE"))?;
            let (values, time) = (value.split(',').map(str::trim), || {
                zone.read(value).map(Timestamp::millis).ok_or_else(|| fault("has no valid time"))
            });
            match name.to_ascii_lowercase().as_str() {
                "bundle" => filter.bundles.extend(values),
                "coordinators" => filter.coordinators.extend(values),
                "actionstatus" => filter.statuses.extend(
                    values
                        .map(SlotStatus::from_name)
                        .collect::<Option<Vec<_>>>()
                        .ok_or_else(|| fault("has no such status"))?,
                ),
                "startcreatedtime" => filter.created.0 = time()?,
                "endcreatedtime" => filter.created.1 = time()?,
                "startscheduledtime" => filter.nominal.0 = time()?,
                "endscheduledtime" => filter.nominal.1 = time()?,
                _ => return Err(fault("has an unknown name")),
            }
        }
        if filter.bundles.is_empty() {
            return Err(Diagnostic::error(Code::E0305, "the filter names no bundle").with_remedy("add bundle=NAME"));
        } else if filter.statuses.is_empty() {
            filter.statuses = vec![SlotStatus::Killed, SlotStatus::Failed];
        }
        Ok(filter)
    }
}
