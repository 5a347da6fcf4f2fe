//! Which instances of a dataset an event names.

use std::fmt;

use super::context::{Place, Scope, integer};
use super::functions::{frequency, time, unit};
use super::offsets;
use crate::calendar::{Series, Unit};
use crate::code::Code;
use crate::diagnostic::Diagnostic;
use crate::el::{Arguments, Error, Function, Value};
use crate::time::Timestamp;
use crate::xml::Element;

/// More than a month of minutes.
pub const MAX_INSTANCES_PER_EVENT: usize = 50_000;

/// Instances that only a look at the files can name. Both count existing instances from 0, and give those from
/// number `skip` through number `last`, in the order in which they were found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Search {
    /// Back in time.
    Latest { skip: u32, last: u32 },
    /// Forward from the current instance, through `limit` more.
    Future { skip: u32, last: u32, limit: u32 },
}

/// As Oozie shows it among the missing dependencies.
impl fmt::Display for Search {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Latest { skip, last } if skip == last => write!(out, "${{coord:latest({})}}", -i64::from(last)),
            Self::Latest { skip, last } => {
                write!(out, "${{coord:latestRange({},{})}}", -i64::from(last), -i64::from(skip))
            }
            Self::Future { skip, last, limit } if skip == last => write!(out, "${{coord:future({last}, {limit})}}"),
            Self::Future { skip, last, limit } => write!(out, "${{coord:futureRange({skip},{last},'{limit}')}}"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selector {
    Current(i64),
    Offset(i64, Unit),
    Absolute(Timestamp),
    EndOf(Unit, i64),
    Search(Search),
}

pub fn functions<'a>() -> [Function<Scope<'a>>; 11] {
    [
        Function::new("coord:current", 1, |scope, given| select(scope, || Ok(Selector::Current(integer(given, 0)?)))),
        Function::new("coord:offset", 2, |scope, given| {
            select(scope, || Ok(Selector::Offset(integer(given, 0)?, unit(given, 1)?)))
        }),
        Function::new("coord:absolute", 1, |scope, given| {
            select(scope, || Ok(Selector::Absolute(time(scope, given, 0)?)))
        }),
        Function::new("coord:latest", 1, |scope, given| select(scope, || latest(given, 0))),
        Function::new("coord:latestRange", 2, |scope, given| select(scope, || latest(given, 1))),
        Function::new("coord:future", 2, |scope, given| select(scope, || future(given, 0))),
        Function::new("coord:futureRange", 3, |scope, given| select(scope, || future(given, 1))),
        Function::new("coord:endOfDays", 1, |scope, given| end_of(scope, given, Unit::Day)),
        Function::new("coord:endOfWeeks", 1, |scope, given| end_of(scope, given, Unit::Week)),
        Function::new("coord:endOfMonths", 1, |scope, given| end_of(scope, given, Unit::Month)),
        Function::new("coord:currentRange", 2, |scope, given| {
            scope.with_slot("coord:currentRange", &[Place::Instance, Place::RangeEnd], |slot| {
                let range = (integer(given, 0)?, integer(given, 1)?);
                let times = scope.dataset.map(|dataset| current_range(&dataset.series, slot.nominal, range));
                Ok(spell(scope, times.transpose().map_err(Error::Failed)?.unwrap_or_default()))
            })
        }),
    ]
}

/// In an `<instance>`, a time that can be worked out is given as text, which other functions can take.
fn select(scope: &Scope, selector: impl FnOnce() -> Result<Selector, Error>) -> Result<Value, Error> {
    scope.with_slot("a function that names instances", &[Place::Instance, Place::RangeEnd], |slot| {
        let times = match (scope.place, selector()?, scope.dataset.map(|dataset| &dataset.series)) {
            (Place::Instance, Selector::Current(n), Some(series)) => {
                current_range(series, slot.nominal, (n, n)).map_err(Error::Failed)?
            }
            (Place::Instance, Selector::Offset(n, unit), Some(series)) => {
                offsets::single(series, slot.nominal, (n, unit))
            }
            (_, selector, _) => {
                scope.selector.set(Some(selector));
                Vec::new()
            }
        };
        Ok(spell(scope, times))
    })
}

fn spell(scope: &Scope, times: Vec<Timestamp>) -> Value {
    times.into_iter().map(|time| scope.processing.format(time)).collect::<Vec<_>>().join("#").into()
}

fn end_of(scope: &Scope, given: &Arguments, unit: Unit) -> Result<Value, Error> {
    match scope.place {
        Place::Frequency => frequency(scope, given, 1, unit, true),
        _ => select(scope, || Ok(Selector::EndOf(unit, integer(given, 0)?))),
    }
}

fn count(number: i64, rule: &str) -> Result<u32, Error> {
    u32::try_from(number).map_err(|_| Error::Failed(rule.to_owned()))
}

/// `end` is the index of the argument that ends the range.
fn latest(given: &Arguments, end: usize) -> Result<Selector, Error> {
    let back = |index| count(-integer(given, index)?, "coord:latest counts back, from 0 to negative numbers");
    Ok(Selector::Search(Search::Latest { skip: back(end)?, last: back(0)? }))
}

fn future(given: &Arguments, end: usize) -> Result<Selector, Error> {
    let rule = "coord:future takes a number from 0 up, and a limit from 1 up";
    let (skip, last) = (count(integer(given, 0)?, rule)?, count(integer(given, end)?, rule)?);
    Ok(Selector::Search(Search::Future { skip, last, limit: count(integer(given, end + 1)? - 1, rule)? + 1 }))
}

fn too_many() -> String {
    format!("the range has more than {MAX_INSTANCES_PER_EVENT} instances")
}

/// Newest first. It steps from its own start, as in Oozie, so after 31 January it drifts to the 28th.
fn current_range(series: &Series, nominal: Timestamp, (from, to): (i64, i64)) -> Result<Vec<Timestamp>, String> {
    let Some((current, _)) = series.last_until(nominal) else { return Ok(Vec::new()) };
    let count = usize::try_from(to - from + 1).unwrap_or(0);
    if count > MAX_INSTANCES_PER_EVENT {
        return Err(too_many());
    }
    let steps = std::iter::successors(Some(series.nth(current + from)), |time| Some(series.step(*time, 1)));
    let mut times: Vec<_> = steps.take(count).filter(|time| *time >= series.first).collect();
    times.reverse();
    Ok(times)
}

/// Oozie orders the ends of a range by these numbers, which are Java's codes for the units and not their lengths.
fn weighed((n, unit): (i64, Unit)) -> i64 {
    n * match unit {
        Unit::Minute => 12,
        Unit::Hour => 10,
        Unit::Day => 5,
        Unit::Week => 3,
        Unit::Month => 2,
        Unit::Year => 1,
    }
}

fn absolute_range(series: &Series, nominal: Timestamp, start: Timestamp, to: i64) -> Result<Vec<Timestamp>, String> {
    let (Some((first, aligned)), Some((current, _))) = (series.last_until(start), series.last_until(nominal)) else {
        return Err("the range's start, or the slot itself, lies before the dataset's initial-instance".to_owned());
    };
    match first - current {
        _ if aligned != start => Err(format!("the range starts at {start}, which is not an instance of the dataset")),
        from if from > to => Err(REVERSED.to_owned()),
        from => current_range(series, nominal, (from, to)),
    }
}

const REVERSED: &str = "start-instance comes after end-instance";

/// What an event names.
#[derive(Default)]
pub struct Selection {
    pub times: Vec<Timestamp>,
    pub searches: Vec<Search>,
}

/// `scope` must have the slot and the event's dataset.
pub fn of_event(
    event: &Element,
    scope: &mut Scope,
    series: &Series,
    nominal: Timestamp,
) -> Result<Selection, Diagnostic> {
    let mut selection = Selection::default();
    let unfit = |cause: String| Diagnostic::error(Code::E1010, cause);
    let mut evaluate = |place, element: &Element| {
        scope.place = place;
        let text = scope.evaluate(&element.text()).map_err(|error| error.diagnostic(Code::E1004))?;
        Ok::<_, Diagnostic>((text, scope.selector.take(), scope.processing))
    };
    for instance in event.children("instance") {
        match evaluate(Place::Instance, instance)? {
            (_, Some(Selector::Search(search)), _) => selection.searches.push(search),
            (_, Some(_), _) => {
                return Err(unfit("coord:absolute and the endOf functions can only start a range".into()));
            }
            (text, None, zone) => {
                for time in text.split('#').filter(|time| !time.trim().is_empty()) {
                    selection.times.push(zone.read(time).ok_or_else(|| unfit(zone.misread(time)))?);
                }
            }
        }
        if selection.times.len() > MAX_INSTANCES_PER_EVENT {
            return Err(unfit(too_many()));
        }
    }
    if let (Some(start), Some(end)) = (event.child("start-instance"), event.child("end-instance")) {
        let ends = (evaluate(Place::RangeEnd, start)?.1, evaluate(Place::RangeEnd, end)?.1);
        selection.add_range(series, nominal, ends).map_err(unfit)?;
    }
    Ok(selection)
}

impl Selection {
    fn add_range(
        &mut self,
        series: &Series,
        nominal: Timestamp,
        ends: (Option<Selector>, Option<Selector>),
    ) -> Result<(), String> {
        use Selector::{Absolute, Current, EndOf, Offset, Search as Searched};
        let in_order = |is: bool| if is { Ok(()) } else { Err(REVERSED.to_owned()) };
        match ends {
            (Some(Current(from)), Some(Current(to))) => {
                in_order(from <= to)?;
                self.times = current_range(series, nominal, (from, to))?;
            }
            (Some(Offset(from, from_unit)), Some(Offset(to, to_unit))) => {
                let ends = [(from, from_unit), (to, to_unit)];
                in_order(weighed(ends[0]) <= weighed(ends[1]))
                    .map_err(|cause| format!("{cause}, as Oozie compares them; use one unit at both ends"))?;
                self.times = offsets::range(series, nominal, ends);
                if self.times.len() > MAX_INSTANCES_PER_EVENT {
                    return Err(too_many());
                }
            }
            (Some(Absolute(start)), Some(Current(to))) => self.times = absolute_range(series, nominal, start, to)?,
            (Some(EndOf(unit, n)), Some(Current(to))) => {
                let start = unit.add(unit.start_of(nominal, series.zone), n + 1, series.zone);
                self.times = absolute_range(series, nominal, start, to)?;
            }
            (Some(Searched(Search::Latest { last, .. })), Some(Searched(Search::Latest { skip, .. }))) => {
                in_order(skip <= last)?;
                self.searches.push(Search::Latest { skip, last });
            }
            (Some(Searched(Search::Future { skip, .. })), Some(Searched(Search::Future { last, limit, .. }))) => {
                in_order(skip <= last)?;
                self.searches.push(Search::Future { skip, last, limit });
            }
            _ => {
                return Err(
                    "a range has current, offset, latest or future at both ends, or else starts with absolute or \
                            an endOf function and ends with current"
                        .to_owned(),
                );
            }
        }
        Ok(())
    }
}
