//! What a backfill would run and delete: the slots of one coordinator, and those of others that read their outputs.

use std::collections::{BTreeSet, HashSet};

use howdah_common::code::Code;
use howdah_common::coordinator::Dataset;
use howdah_common::diagnostic::Diagnostic;
use howdah_common::location;
use howdah_common::text::counted;
use howdah_common::time::Timestamp;
use howdah_proto::api::{BackfillPlan, PlanBackfillRequest, backfill_plan};
use howdah_proto::model::{JobStatus, SlotStatus};
use howdah_proto::record::{self, job::Detail};

use super::{Reading, ViewError};
use crate::coordinator::{MAX_BACKFILL_SLOTS, Plan, deleted_by_rerun, first_from, slots};
use crate::records::Order;

const MAX_PARTS: usize = 50;
/// How far a slot's inputs are taken to reach after its own time, and before it.
const MAX_LEAD_MINUTES: i64 = 62 * 1440;
const MAX_LAG_MINUTES: i64 = 400 * 1440;
const MAX_INSTANCES_READ: usize = 2_000_000;

struct Part {
    job: record::Job,
    state: record::Coordinator,
    plan: Plan,
    times: BTreeSet<Timestamp>,
    /// Those that the coordinator itself has yet to finish.
    live: BTreeSet<Timestamp>,
    after: BTreeSet<usize>,
    notes: BTreeSet<String>,
}

struct Planner<'r, 'a> {
    reading: &'r Reading<'a>,
    parts: Vec<Part>,
    /// Set if the range begins before the first coordinator does. The others then go as far back.
    earliest: Option<Timestamp>,
    instances_read: usize,
}

fn too_much(what: String) -> ViewError {
    Diagnostic::error(Code::E0302, format!("the backfill has more than {what}")).with_remedy("do it in parts").into()
}

impl Reading<'_> {
    pub fn plan_backfill(&self, request: &PlanBackfillRequest) -> Result<BackfillPlan, ViewError> {
        let (job, state) = self.find_coordinator(&request.job_id)?;
        let unfit =
            |what: &str, remedy| Diagnostic::error(Code::E0303, format!("{} {what}", job.id)).with_remedy(remedy);
        if let Some(backfill) = &state.backfill {
            return Err(unfit("is itself a backfill", format!("name {}", backfill.source_id)).into());
        }
        let plan =
            self.plan(&job.id)?.ok_or_else(|| unfit("has a definition that cannot be read", "update it".into()))?;
        let start = plan.coordinator.header.start;
        let (from, to) = (self.bound(&request.from, 0)?.unwrap_or(start), self.bound(&request.to, 1439)?);
        if to.is_some_and(|to| to < from) || from.millis() < 0 {
            return Err(Diagnostic::error(Code::E0308, "the range ends before it starts, or starts before 1970").into());
        }
        let end = state.schedule.as_ref().map_or(0, |schedule| schedule.end_time);
        let to = to.unwrap_or(Timestamp::from_millis(end - 1)).min(self.now);
        let mut first = Part::new(job, state, plan);
        if request.failed_only {
            let low = first_from(self.records, &first.job.id, &first.state, from.millis())?;
            for slot in slots::scan(self.records, &request.job_id, (low, u64::MAX), Order::Ascending)? {
                match slot.map(|slot| (Timestamp::from_millis(slot.nominal_time), slot.status()))? {
                    (time, _) if time > to => break,
                    (time, status) if status.is_failure() => first.add(self, time, true)?,
                    _ => {}
                }
            }
        } else {
            let mut times = first.plan.schedule().times_from(from).take_while(|time| *time <= to);
            times.try_for_each(|time| first.add(self, time, true))?;
        }
        let earliest = Some(from).filter(|from| *from < start);
        let mut planner = Planner { reading: self, parts: vec![first], earliest, instances_read: 0 };
        if request.downstream {
            planner.spread(0)?;
        }
        planner.finish()
    }

    /// A day stands for the moment so many minutes into it.
    fn bound(&self, text: &str, minutes: i64) -> Result<Option<Timestamp>, Diagnostic> {
        let zone = self.zone();
        let time = zone.read(text).or_else(|| Some(zone.read_day(text.trim())?.plus_minutes(minutes)));
        match time {
            None if !text.is_empty() => {
                Err(Diagnostic::error(Code::E0308, format!("{}, nor a day", zone.misread(text))).with_remedy(""))
            }
            time => Ok(time),
        }
    }
}

impl Part {
    fn new(job: record::Job, state: record::Coordinator, plan: Plan) -> Self {
        let (times, live, after, notes) = Default::default();
        Self { job, state, plan, times, live, after, notes }
    }

    /// A slot that was skipped runs only if it `is_named`, since it has nothing that could be out of date.
    fn add(&mut self, reading: &Reading, time: Timestamp, is_named: bool) -> Result<(), ViewError> {
        let number = first_from(reading.records, &self.job.id, &self.state, time.millis())?;
        let own = slots::get(reading.records, &self.job.id, number)?.filter(|slot| slot.nominal_time == time.millis());
        match own.map(|slot| slot.status()) {
            Some(SlotStatus::Skipped) if !is_named => false,
            Some(status) if !status.has_ended() => self.live.insert(time),
            None if self.state.has_yet_to_make(time.millis()) => self.live.insert(time),
            _ => self.times.insert(time),
        };
        if self.times.len() + self.live.len() > MAX_BACKFILL_SLOTS {
            return Err(too_much(format!("{MAX_BACKFILL_SLOTS} slots of {}", self.job.name)));
        }
        Ok(())
    }

    fn outputs(&self, time: Timestamp, now: Timestamp) -> Vec<record::slot::Output> {
        self.plan.foresee_outputs(&self.job.id, (1, time.millis()), now)
    }

    /// The places among its inputs of those that lie in any of `writer`'s outputs.
    fn inputs_from(&self, writer: &Self) -> Vec<usize> {
        let is_written = |read: &Dataset| {
            let mut written = writer.plan.coordinator.outputs.iter().map(|output| output.dataset.template());
            written.any(|template| location::is_absolute(template) && location::within(read.template(), template))
        };
        let inputs = self.plan.coordinator.inputs.iter().enumerate();
        inputs.filter(|(_, input)| is_written(&input.dataset)).map(|(place, _)| place).collect()
    }
}

impl Planner<'_, '_> {
    /// Adds the slots that read the outputs of the part at `from`.
    fn spread(&mut self, from: usize) -> Result<(), ViewError> {
        let (writer, now) = (&self.parts[from], self.reading.now);
        let outputs = writer.times.iter().flat_map(|time| writer.outputs(*time, now));
        let written: Vec<_> = outputs.flat_map(|output| output.uris).collect();
        let examples = written.iter().take(writer.plan.coordinator.outputs.len()).map(String::as_str);
        for (job, plan) in self.reading.possible_users(examples, "input-events")? {
            let Some(Detail::Coordinator(state)) = job.detail.clone() else { continue };
            let is_retired = state.verdict() != JobStatus::Unspecified || !job.tenure().is_ours();
            let reader = Part::new(job, state, plan);
            let inputs = reader.inputs_from(&self.parts[from]);
            let known = self.parts.iter().position(|part| part.job.id == reader.job.id);
            if inputs.is_empty() || is_retired || reader.state.backfill.is_some() || known == Some(from) {
                continue;
            } else if known.is_some_and(|known| self.leads_to(known, from)) {
                let note = format!("{} reads this too, but is upstream of it, and is not run again", reader.job.name);
                self.parts[from].notes.insert(note);
                continue;
            }
            let times = self.slots_that_read(&reader, &inputs, &written, from)?;
            if times.is_empty() {
                continue;
            }
            let to = known.unwrap_or(self.parts.len());
            self.parts.extend(known.is_none().then_some(reader));
            if self.parts.len() > MAX_PARTS {
                return Err(too_much(format!("{MAX_PARTS} coordinators")));
            }
            let (part, reading) = (&mut self.parts[to], self.reading);
            let before = part.times.len();
            part.after.insert(from);
            times.into_iter().try_for_each(|time| part.add(reading, time, false))?;
            if part.times.len() > before {
                self.spread(to)?;
            }
        }
        Ok(())
    }

    /// Whether `to` waits for `from`, directly or not.
    fn leads_to(&self, from: usize, to: usize) -> bool {
        let (mut ahead, mut seen) = (vec![to], HashSet::new());
        while let Some(next) = ahead.pop().filter(|_| !seen.contains(&from)) {
            ahead.extend(self.parts[next].after.iter().filter(|earlier| seen.insert(**earlier)));
        }
        seen.contains(&from)
    }

    /// Later slots read later instances, so only those between two bounds need a closer look.
    fn slots_that_read(
        &mut self,
        reader: &Part,
        inputs: &[usize],
        written: &[String],
        from: usize,
    ) -> Result<Vec<Timestamp>, ViewError> {
        let (zone, now, header) = (self.reading.zone(), self.reading.now, &reader.plan.coordinator.header);
        let (writer, places) =
            (&self.parts[from], HashSet::<_>::from_iter(written.iter().map(|uri| location::place_of(uri))));
        let datasets = || writer.plan.coordinator.outputs.iter().map(|output| &output.dataset);
        let time_of = |uri: &str| datasets().find_map(|dataset| dataset.time_of(uri, zone));
        let instances: BTreeSet<_> = written.iter().filter_map(|uri| time_of(uri)).collect();
        let has_years = datasets().any(|dataset| dataset.template().contains("YEAR"));
        let (Some(first), Some(last), true) = (instances.first().copied(), instances.last().copied(), has_years) else {
            let note = format!("{} reads this too, and is not followed, since the paths have no date", reader.job.name);
            self.parts[from].notes.extend((!written.is_empty()).then_some(note));
            return Ok(Vec::new());
        };
        let (mut has_searches, mut instances_read) = (false, self.instances_read);
        let mut read = |time: Timestamp| {
            let slot = record::Slot {
                number: 1,
                nominal_time: time.millis(),
                created_time: now.millis(),
                ..Default::default()
            };
            let made = reader.plan.coordinator.materialise(&reader.plan.occasion(&reader.job.id, &slot)).ok();
            let Some(made) = made.filter(|_| instances_read <= MAX_INSTANCES_READ) else { return Vec::new() };
            has_searches |= inputs.iter().any(|input| !made.searches[*input].is_empty());
            instances_read += made.data.inputs.iter().map(|(_, uris)| uris.len()).sum::<usize>();
            inputs.iter().flat_map(|input| made.data.inputs[*input].1.clone()).collect::<Vec<_>>()
        };
        let low =
            first.plus_minutes(-MAX_LEAD_MINUTES).max(self.earliest.map_or(header.start, |it| it.min(header.start)));
        let end = Timestamp::from_millis(reader.state.schedule.as_ref().map_or(0, |schedule| schedule.end_time - 1));
        let high = last.plus_minutes(MAX_LAG_MINUTES).min(now).min(end);
        let candidates: Vec<_> = reader.plan.schedule().times_from(low).take_while(|time| *time <= high).collect();
        let mut reach = |time: &Timestamp| {
            let times: BTreeSet<_> = read(*time).iter().filter_map(|uri| time_of(uri)).collect();
            (times.first().copied().unwrap_or(*time), times.last().copied().unwrap_or(*time))
        };
        let candidates = &candidates[candidates.partition_point(|time| reach(time).1 < first)..];
        let candidates = &candidates[..candidates.partition_point(|time| reach(time).0 <= last)];
        let is_written = |uri: &String| {
            let place = location::place_of(uri);
            place.match_indices('/').any(|(slash, _)| places.contains(&place[..=slash]))
        };
        let times = candidates.iter().copied().filter(|time| read(*time).iter().any(is_written)).collect();
        self.instances_read = instances_read;
        if has_searches {
            let note =
                format!("{} reads this through coord:latest or coord:future, which is not followed", reader.job.name);
            self.parts[from].notes.insert(note);
        }
        if instances_read > MAX_INSTANCES_READ {
            Err(too_much(format!("{MAX_INSTANCES_READ} inputs")))
        } else {
            Ok(times)
        }
    }

    fn finish(self) -> Result<BackfillPlan, ViewError> {
        let (mut order, reading) = (Vec::new(), self.reading);
        let is_next = |order: &[usize], place: &usize| {
            !order.contains(place) && self.parts[*place].after.iter().all(|earlier| order.contains(earlier))
        };
        while let Some(next) = (0..self.parts.len()).find(|place| is_next(&order, place)) {
            order.push(next);
        }
        let mut parts = Vec::new();
        for part in order.iter().map(|place| &self.parts[*place]) {
            let outputs: Vec<_> = part.times.iter().flat_map(|time| part.outputs(*time, reading.now)).collect();
            let mut deleted: Vec<_> = deleted_by_rerun(&outputs).cloned().collect();
            reading.hide_secrets(&part.job.id, deleted.iter_mut())?;
            let shown = |time: Option<&Timestamp>| time.map(|time| reading.zone().format(*time)).unwrap_or_default();
            let in_order = !part.inputs_from(part).is_empty();
            let live = (!part.live.is_empty()).then(|| {
                let (count, first) = (counted(part.live.len() as u64, "slot"), shown(part.live.first()));
                format!("the coordinator itself has yet to finish {count} from {first} on, so the backfill leaves that to it")
            });
            let own = in_order.then(|| "it reads its own outputs, so its slots run one at a time".to_owned());
            parts.push(backfill_plan::Part {
                job_id: part.job.id.clone(),
                name: part.job.name.clone(),
                times: part.times.iter().map(|time| time.millis()).collect(),
                first: shown(part.times.first()),
                last: shown(part.times.last()),
                deleted,
                after: (0..).zip(&order).filter(|(_, place)| part.after.contains(place)).map(|(at, _)| at).collect(),
                in_order,
                notes: live.into_iter().chain(own).chain(part.notes.iter().cloned()).collect(),
            });
        }
        Ok(BackfillPlan { parts })
    }
}
