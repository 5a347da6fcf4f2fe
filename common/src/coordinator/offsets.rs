//! The instances that `coord:offset` names.
//!
//! Oozie finds them by stepping a period at a time, which drifts after a short month or a missing hour. Sometimes it
//! then names another instance, and pipelines have always had that one. More often it notices, and fails the job.
//! Only in that case is the answer the exact one.

use std::iter::successors;

use super::instances::MAX_INSTANCES_PER_EVENT;
use crate::calendar::{Schedule, Series, Unit};
use crate::time::Timestamp;

pub type Offset = (i64, Unit);

/// The last instance at or before the current one plus the offset.
pub fn single(series: &Series, nominal: Timestamp, (n, unit): Offset) -> Vec<Timestamp> {
    let Some((index, drifted)) = series.last_until(nominal) else { return Vec::new() };
    let exact = round_down(series, unit.add(series.nth(index), n, series.zone));
    choose(series, &[unit.add(drifted, n, series.zone)], exact.map(|(_, time)| time).into_iter().collect())
}

/// Newest first, and cut off just past the limit. The start is rounded up to an instance, and the end down.
pub fn range(series: &Series, nominal: Timestamp, ends: [Offset; 2]) -> Vec<Timestamp> {
    let Some((index, drifted)) = series.last_until(nominal) else { return Vec::new() };
    let around = |current| ends.map(|(n, unit)| unit.add(current, n, series.zone));
    let [from, to] = around(series.nth(index));
    let indexes = round_down(series, to).into_iter().flat_map(|(last, _)| (0..=last).rev());
    let times = indexes.map(|index| series.nth(index)).take_while(|time| *time >= from);
    let exact = times.take(MAX_INSTANCES_PER_EVENT + 1).collect();
    match stepped_range(series, drifted, around(drifted)) {
        Some(moments) => choose(series, &moments, exact),
        None => exact,
    }
}

fn round_down(series: &Series, time: Timestamp) -> Option<(i64, Timestamp)> {
    let (number, found) = Schedule::Every(*series).last_before(Timestamp::from_millis(time.millis() + 1))?;
    Some((number.cast_signed() - 1, found))
}

/// Each step with its count of periods, as far as the limit. Elapsed time cannot drift, so it has none.
fn steps(series: &Series, from: (i64, Timestamp), way: i64) -> impl Iterator<Item = (i64, Timestamp)> {
    let limit = if matches!(series.period.unit, Unit::Minute | Unit::Hour) { 0 } else { MAX_INSTANCES_PER_EVENT };
    successors(Some(from), move |(count, time)| Some((count + way, series.step(*time, way)))).take(limit)
}

/// The moments that Oozie rounds down to the instances of a range, newest first.
fn stepped_range(series: &Series, current: Timestamp, [from, to]: [Timestamp; 2]) -> Option<Vec<Timestamp>> {
    let early = steps(series, (0, current), -1).find(|(_, time)| *time <= from)?;
    let first = steps(series, early, 1).find(|(_, time)| *time >= from)?;
    let (beyond, _) = steps(series, first, 1).find(|(_, time)| *time > to)?;
    Some((first.0..beyond).rev().map(|count| series.step(current, count)).collect())
}

/// The instances at or before `moments` if Oozie would give them, and otherwise `exact`.
fn choose(series: &Series, moments: &[Timestamp], exact: Vec<Timestamp>) -> Vec<Timestamp> {
    let rounded: Vec<_> = moments.iter().map_while(|moment| round_down(series, *moment)).map(|(_, it)| it).collect();
    if rounded == exact {
        return exact;
    }
    let mut walk = steps(series, (0, series.first), 1).peekable();
    let oldest_first = moments.iter().rev().filter(|moment| **moment >= series.first).map(|moment| {
        while walk.next_if(|(_, time)| time < moment).is_some() {}
        let (index, time) = *walk.peek()?;
        let (index, time) = if time > *moment { (index - 1, series.step(time, -1)) } else { (index, time) };
        (series.nth(index) == time).then_some(time)
    });
    oldest_first.collect::<Option<Vec<_>>>().map_or(exact, |times| times.into_iter().rev().collect())
}
