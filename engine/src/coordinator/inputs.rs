//! Whether a slot's inputs are there. What has been found is kept, and not looked for again.

use howdah_common::coordinator::{Data, Dataset, Logic, Operator, Threshold};
use howdah_common::time::Timestamp;
use howdah_proto::record::{Slot, slot};

use super::roster::Plan;
use crate::facts::Pending;
use crate::turn::{Outcome, Stop, Turn};
use crate::watches::Awaited;

/// How many paths one turn asks about at once, and how many instances it looks at for one search.
const MAX_PROBES_PER_TURN: usize = 1024;
/// Beyond these, a slot looks again at the check interval.
const MAX_WATCHES_PER_SLOT: usize = 32;

#[derive(Default)]
pub struct Finding {
    pub is_met: bool,
    /// A search has more instances to look at.
    pub is_unfinished: bool,
    /// The paths that were not found, and whether the look at each was faulty.
    pub awaited: Vec<(Awaited, bool)>,
    /// When the answer may change without any of those paths appearing.
    pub look_again: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Met,
    Unmet,
    /// Unmet, and no alternative may be taken yet: it is within its `wait`, or a file system gave no answer.
    Undecided,
}

pub struct Check<'c, 'a> {
    turn: &'c Turn<'a>,
    user: &'c str,
    plan: &'c Plan,
    slot: &'c mut Slot,
    finding: Finding,
}

impl<'c, 'a> Check<'c, 'a> {
    pub fn run(turn: &'c Turn<'a>, user: &'c str, plan: &'c Plan, slot: &'c mut Slot) -> Outcome<Finding> {
        slot.file_fault.clear();
        let mut check = Self { turn, user, plan, slot, finding: Finding::default() };
        let verdict = match &plan.coordinator.logic {
            Some(logic) => check.part(logic)?,
            None => check.everything()?,
        };
        Ok(Finding { is_met: verdict == Verdict::Met, ..check.finding })
    }

    /// In order, up to the first that is missing. Searches come last, as they are costly and their results go stale.
    fn everything(&mut self) -> Outcome<Verdict> {
        let inputs = 0..self.slot.inputs.len();
        for input in inputs.clone() {
            if !self.instances(input, false)? {
                return Ok(Verdict::Unmet);
            }
        }
        for input in inputs {
            if !self.searches(input)? {
                return Ok(Verdict::Unmet);
            }
        }
        Ok(Verdict::Met)
    }

    fn part(&mut self, logic: &Logic) -> Outcome<Verdict> {
        let (parts, go_on_while) = match &logic.operator {
            Operator::And(parts) => (parts, Verdict::Met),
            Operator::Or(parts) => (parts, Verdict::Unmet),
            Operator::Input(input, threshold) => {
                let is_whole = self.instances(*input, threshold.min.is_some())? && self.searches(*input)?;
                return Ok(self.judge(is_whole, logic, *threshold));
            }
            Operator::Combine(inputs, threshold) => {
                let is_whole = self.combination(inputs, threshold.min.is_some())?;
                return Ok(self.judge(is_whole, logic, *threshold));
            }
        };
        for part in parts {
            let verdict = self.part(part)?;
            if verdict != go_on_while {
                return Ok(verdict);
            }
        }
        Ok(go_on_while)
    }

    fn judge(&mut self, is_whole: bool, leaf: &Logic, threshold: Threshold) -> Verdict {
        let patience =
            Timestamp::from_millis(self.slot.due_time).plus_minutes(threshold.wait_minutes.unwrap_or(0).into());
        if is_whole {
            Verdict::Met
        } else if !self.slot.file_fault.is_empty() || self.finding.is_unfinished {
            Verdict::Undecided
        } else if patience > self.turn.now {
            self.look_again(patience);
            Verdict::Undecided
        } else if chosen(self.slot, leaf).is_some() {
            Verdict::Met
        } else {
            Verdict::Unmet
        }
    }

    fn look_again(&mut self, at: Timestamp) {
        self.finding.look_again = self.finding.look_again.into_iter().chain([at]).min();
    }

    fn look_again_later(&mut self) {
        self.look_again(self.turn.now + self.turn.settings.coordinators.input_check_interval);
    }

    /// If the answer has not come, it asks about `ahead` in the same round.
    fn exists(&mut self, path: &str, ahead: impl Iterator<Item = String>) -> Result<bool, Pending> {
        let (facts, user) = (self.turn.facts, self.user);
        let answer = facts
            .status(user, path)
            .inspect_err(|_| ahead.take(MAX_PROBES_PER_TURN).for_each(|path| _ = facts.status(user, &path)))?;
        match &answer {
            Ok(Some(_)) => return Ok(true),
            Ok(None) => {}
            Err(fault) => self.slot.file_fault.clone_from(&fault.message),
        }
        if self.finding.awaited.len() < MAX_WATCHES_PER_SLOT {
            self.finding.awaited.push((Awaited::new(user, path), answer.is_err()));
        } else {
            self.look_again_later();
        }
        Ok(false)
    }

    /// Whether all of the input's plain instances are there.
    fn instances(&mut self, place: usize, looks_past_gaps: bool) -> Result<bool, Pending> {
        let Some(input) = self.slot.inputs.get(place) else { return Ok(true) };
        let missing: Vec<_> = input.missing().collect();
        let mut is_whole = true;
        for (seen, (index, path)) in missing.iter().enumerate() {
            // Asking about twice as many each round wastes little if the next is missing, and takes few rounds if not.
            let ahead = missing.iter().skip(seen + 1).take(if looks_past_gaps { usize::MAX } else { seen });
            if self.exists(path, ahead.map(|(_, path)| path.clone()))? {
                self.mark_found(place, *index);
            } else if looks_past_gaps {
                is_whole = false;
            } else {
                return Ok(false);
            }
        }
        Ok(is_whole)
    }

    fn mark_found(&mut self, place: usize, index: usize) {
        if let Some(input) = self.slot.inputs.get_mut(place) {
            input.instances_found += 1;
            input.instances.get_mut(index).into_iter().for_each(|instance| instance.found = input.instances_found);
        }
    }

    fn combination(&mut self, inputs: &[usize], looks_past_gaps: bool) -> Result<bool, Pending> {
        let length =
            inputs.first().and_then(|first| self.slot.inputs.get(*first)).map_or(0, |first| first.instances.len());
        let mut is_whole = true;
        for index in 0..length {
            if at_position(self.slot, inputs, index).is_none() && !self.fill_position(inputs, index)? {
                is_whole = false;
                if !looks_past_gaps {
                    break;
                }
            }
        }
        Ok(is_whole)
    }

    fn fill_position(&mut self, inputs: &[usize], index: usize) -> Result<bool, Pending> {
        for place in inputs {
            let Some(input) = self.slot.inputs.get(*place) else { continue };
            let paths: Vec<_> =
                input.instances.iter().skip(index).take(index + 1).map(|it| input.flagged(&it.uri)).collect();
            let Some((path, ahead)) = paths.split_first() else { continue };
            if self.exists(path, ahead.iter().cloned())? {
                self.mark_found(*place, index);
                return Ok(true);
            } else if !self.slot.file_fault.is_empty() {
                break;
            }
        }
        Ok(false)
    }

    /// Whether all of the input's `latest` and `future` have their instances.
    fn searches(&mut self, place: usize) -> Outcome<bool> {
        let (Some(input), Some(event)) = (self.slot.inputs.get(place), self.plan.coordinator.inputs.get(place)) else {
            return Ok(true);
        };
        let (flags, mut searches) =
            (slot::Input { done_flag: input.done_flag.clone(), ..Default::default() }, input.searches.clone());
        for search in searches.iter_mut().filter(|search| !search.is_done()) {
            self.search(search, &event.dataset, &flags)?;
            if !search.is_done() {
                self.look_again_later();
                break;
            }
        }
        let is_done = searches.iter().all(slot::Search::is_done);
        self.slot.inputs.get_mut(place).into_iter().for_each(|input| input.searches = searches.clone());
        Ok(is_done)
    }

    /// Takes one pass further. A pass that ends short starts afresh next time, since gaps may have been filled.
    fn search(&mut self, search: &mut slot::Search, dataset: &Dataset, flags: &slot::Input) -> Outcome {
        let (series, zone, settings) = (&dataset.series, self.plan.processing, &self.turn.settings.coordinators);
        let from = match search.future_limit {
            Some(_) => self.slot.nominal_time,
            None if settings.latest_uses_current_time => self.turn.now.millis(),
            None => self.slot.created_time,
        };
        let Some((start, _)) = series.last_until(Timestamp::from_millis(from)) else { return Ok(()) };
        let (step, count) = search.future_limit.map_or((-1, start + 1), |limit| (1, i64::from(limit) + 1));
        let uri = |looked_at: i64| dataset.uri(series.nth(start + step * looked_at), zone);
        let first = std::mem::take(&mut search.looked_at).cast_signed();
        if first == 0 {
            search.existing.clear();
        }
        for (seen, looked_at) in (first..count).enumerate() {
            if seen == MAX_PROBES_PER_TURN {
                (search.looked_at, self.finding.is_unfinished) = (looked_at.cast_unsigned(), true);
                break;
            }
            let ahead = (looked_at + 1..count).take((seen + 3).min(MAX_PROBES_PER_TURN - seen - 1));
            let found = uri(looked_at)?;
            if self
                .exists(&flags.flagged(&found), ahead.flat_map(uri).map(|uri| flags.flagged(&uri)))
                .map_err(Stop::from)?
            {
                search.existing.push(found);
            }
            // Passing over an instance that could not be looked at would pick the wrong one.
            if search.is_done() || !self.slot.file_fault.is_empty() {
                break;
            }
        }
        Ok(())
    }
}

fn at_position<'s>(slot: &'s Slot, inputs: &[usize], index: usize) -> Option<&'s String> {
    let mut instances = inputs.iter().filter_map(|place| slot.inputs.get(*place)?.instances.get(index));
    instances.find(|instance| instance.found > 0).map(|instance| &instance.uri)
}

/// The URIs that satisfy a part of the input logic, by what has been found. `None` if it is not satisfied.
fn chosen(slot: &Slot, logic: &Logic) -> Option<Vec<String>> {
    let enough = |uris: Vec<String>, is_whole: bool, threshold: &Threshold| {
        (is_whole || threshold.min.is_some_and(|min| uris.len() >= min as usize)).then_some(uris)
    };
    match &logic.operator {
        // Oozie lists the last part first.
        Operator::And(parts) => {
            Some(parts.iter().rev().map(|part| chosen(slot, part)).collect::<Option<Vec<_>>>()?.concat())
        }
        Operator::Or(parts) => parts.iter().find_map(|part| chosen(slot, part)),
        Operator::Input(place, threshold) => {
            let input = slot.inputs.get(*place)?;
            let mut found: Vec<_> = input.instances.iter().filter(|instance| instance.found > 0).collect();
            found.sort_by_key(|instance| instance.found);
            let uris = input.searched().chain(found.into_iter().map(|instance| &instance.uri)).cloned().collect();
            enough(uris, input.is_whole(), threshold)
        }
        Operator::Combine(inputs, threshold) => {
            let length = slot.inputs.get(*inputs.first()?)?.instances.len();
            let uris: Vec<_> = (0..length).filter_map(|index| at_position(slot, inputs, index)).cloned().collect();
            enough(uris.clone(), uris.len() == length, threshold)
        }
    }
}

/// What `coord:dataIn` and `coord:dataOut` give.
pub fn data_of(slot: &Slot, logic: Option<&Logic>) -> Data {
    let of_input = |input: &slot::Input| {
        (
            input.name.clone(),
            input.searched().chain(input.instances.iter().map(|instance| &instance.uri)).cloned().collect(),
        )
    };
    let parts = logic.into_iter().flat_map(Logic::parts);
    let named = parts.filter_map(|part| Some((part.name.clone()?, chosen(slot, part).unwrap_or_default())));
    let outputs = slot.outputs.iter().map(|output| (output.name.clone(), output.uris.clone())).collect();
    Data { inputs: slot.inputs.iter().map(of_input).chain(named).collect(), outputs }
}
