//! The `coord:` functions about the job, its frequency, times and data.

use super::context::{Place, Scope, integer};
use crate::calendar::{Unit, Zone, format_pattern};
use crate::diagnostic::excerpt;
use crate::el::{Arguments, Error, Function, Value};
use crate::names;
use crate::time::Timestamp;

const OF_A_SLOT: &[Place] = &[Place::Property, Place::Sla];
const FORMATTING: &[Place] = &[Place::Property, Place::Sla, Place::Instance, Place::RangeEnd];

pub fn all<'a>() -> impl Iterator<Item = Function<Scope<'a>>> {
    let functions: [Function<Scope>; 20] = [
        Function::new("coord:conf", 1, |scope, given| scope.property(&given.text(0))),
        Function::new("coord:user", 0, |scope, _| scope.property(names::USER)),
        Function::new("hadoop:conf", 2, |_, _| Ok("".into())),
        Function::new("coord:minutes", 1, |scope, given| frequency(scope, given, 1, Unit::Minute, false)),
        Function::new("coord:hours", 1, |scope, given| frequency(scope, given, 60, Unit::Minute, false)),
        Function::new("coord:days", 1, |scope, given| frequency(scope, given, 1, Unit::Day, false)),
        Function::new("coord:months", 1, |scope, given| frequency(scope, given, 1, Unit::Month, false)),
        Function::new("coord:nominalTime", 0, |scope, _| {
            scope.with_slot("coord:nominalTime", OF_A_SLOT, |slot| Ok(scope.processing.format(slot.nominal).into()))
        }),
        Function::new("coord:actualTime", 0, |scope, _| {
            scope.with_slot("coord:actualTime", OF_A_SLOT, |slot| Ok(scope.processing.format(slot.created).into()))
        }),
        Function::new("coord:actionId", 0, |scope, _| {
            scope.with_slot("coord:actionId", OF_A_SLOT, |slot| Ok(format!("{}@{}", slot.job_id, slot.number).into()))
        }),
        Function::new("coord:name", 0, |scope, _| scope.with_slot("coord:name", OF_A_SLOT, |_| Ok(scope.job.0.into()))),
        Function::new("coord:dataIn", 1, |scope, given| Ok(input(scope, given)?.join(",").into())),
        Function::new("coord:dataOut", 1, |scope, given| Ok(output(scope, given)?.join(",").into())),
        Function::new("coord:formatTime", 2, |scope, given| {
            scope.with_slot("coord:formatTime", FORMATTING, |_| {
                let text = format_pattern(&given.text(1), time(scope, given, 0)?, scope.processing.zone());
                text.map(Value::from).map_err(Error::Failed)
            })
        }),
        Function::new("coord:epochTime", 2, |scope, given| {
            scope.with_slot("coord:epochTime", FORMATTING, |_| {
                let millis_per_unit = if given.text(1).eq_ignore_ascii_case("true") { 1 } else { 1000 };
                Ok((time(scope, given, 0)?.millis() / millis_per_unit).to_string().into())
            })
        }),
        Function::new("coord:dateOffset", 3, |scope, given| {
            shifted(scope, "coord:dateOffset", || {
                Ok(unit(given, 2)?.add(time(scope, given, 0)?, integer(given, 1)?, scope.processing.zone()))
            })
        }),
        Function::new("coord:dateTzOffset", 2, |scope, given| {
            shifted(scope, "coord:dateTzOffset", || {
                let (time, id) = (time(scope, given, 0)?, given.text(1));
                let zone =
                    Zone::parse(&id).ok_or_else(|| Error::Failed(format!("there is no zone \"{}\"", excerpt(&id))))?;
                Ok(scope.processing.zone().moment(zone.local(time)))
            })
        }),
        Function::new("coord:tzOffset", 0, |scope, _| {
            about_dataset(scope, "coord:tzOffset", 3, |nominal, series| {
                Ok((series.zone.offset_millis(nominal) - scope.job.1.offset_millis(nominal)) / 60_000)
            })
        }),
        Function::new("coord:hoursInDay", 1, |scope, given| {
            about_dataset(scope, "coord:hoursInDay", 24, |nominal, series| {
                Ok(if nominal < series.first {
                    -1
                } else {
                    series.zone.hours_in_day(series.step(nominal, integer(given, 0)?))
                })
            })
        }),
        Function::new("coord:daysInMonth", 1, |scope, given| {
            about_dataset(scope, "coord:daysInMonth", 30, |nominal, series| {
                let day = series.zone.local(series.step(nominal, integer(given, 0)?));
                Ok(if nominal < series.first { -1 } else { chrono::Datelike::num_days_in_month(&day).into() })
            })
        }),
    ];
    functions.into_iter()
}

pub fn frequency(scope: &Scope, given: &Arguments, factor: i64, unit: Unit, end_of: bool) -> Result<Value, Error> {
    let places: &[Place] = if end_of { &[Place::Frequency] } else { &[Place::Frequency, Place::Timeout] };
    scope.allow("a frequency function", places)?;
    let count = integer(given, 0)?;
    if count < 1 {
        return Err(Error::Failed(format!("a frequency function needs a number above 0, and is given {count}")));
    }
    scope.unit.set((unit, end_of));
    Ok(Value::Integer(count * factor))
}

pub fn time(scope: &Scope, given: &Arguments, index: usize) -> Result<Timestamp, Error> {
    let text = given.text(index);
    scope.processing.read(&text).ok_or_else(|| Error::Failed(scope.processing.misread(&text)))
}

pub fn unit(given: &Arguments, index: usize) -> Result<Unit, Error> {
    let name = given.text(index);
    let known = Unit::ALL.map(Unit::name).join(", ");
    Unit::parse(&name).ok_or_else(|| Error::Failed(format!("\"{}\" is not one of the units {known}", excerpt(&name))))
}

fn shifted(scope: &Scope, name: &str, shift: impl FnOnce() -> Result<Timestamp, Error>) -> Result<Value, Error> {
    let shifted = || Ok(scope.processing.format(shift()?).into());
    match (scope.place, scope.occasion) {
        (Place::InitialInstance, _) => shifted(),
        // Oozie lets it pass in an <instance> at submission, and fails the job at its first slot.
        (Place::Instance, None) => scope.with_slot(name, &[Place::Instance], |_| shifted()),
        _ => scope.with_slot(name, &[Place::Property, Place::Sla, Place::RangeEnd], |_| shifted()),
    }
}

/// `usual` stands in at submission, where arithmetic on the result must work.
fn about_dataset(
    scope: &Scope,
    name: &str,
    usual: i64,
    value: impl FnOnce(Timestamp, &crate::calendar::Series) -> Result<i64, Error>,
) -> Result<Value, Error> {
    scope.allow(name, &[Place::Instance, Place::RangeEnd])?;
    let known = scope.occasion.zip(scope.dataset);
    known.map_or(Ok(usual), |(slot, dataset)| value(slot.nominal, &dataset.series)).map(Value::Integer)
}

/// The URIs of the data-in, or named part of the input logic, that the first argument names.
pub fn input<'a>(scope: &Scope<'a>, given: &Arguments) -> Result<&'a [String], Error> {
    scope.allow("a function about inputs", &[Place::Property])?;
    named(&scope.data.inputs, "data-in", &given.text(0)).inspect_err(|_| scope.lacks_input.set(true))
}

pub fn output<'a>(scope: &Scope<'a>, given: &Arguments) -> Result<&'a [String], Error> {
    scope.allow("a function about outputs", OF_A_SLOT)?;
    named(&scope.data.outputs, "data-out", &given.text(0))
}

fn named<'a>(events: &'a [(String, Vec<String>)], kind: &str, name: &str) -> Result<&'a [String], Error> {
    let found = events.iter().find(|(known, _)| known == name).map(|(_, uris)| &uris[..]);
    found.ok_or_else(|| Error::Failed(format!("there is no {kind} named \"{}\"", excerpt(name))))
}
