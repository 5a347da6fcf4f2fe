//! Finding a coordinator's slots.

use std::hint::black_box;

use anyhow::{Context, Error, Result, ensure};
use criterion::Criterion;
use howdah_common::calendar::{Cron, Period, Schedule, Series, Unit, Zone};

use crate::NOW;

const DAYS_IN_2024: u64 = 366;
const OFFICE_HOURS: &str = "*/15 9-17 ? * MON-FRI";

pub fn measure(criterion: &mut Criterion) -> Result<()> {
    let zone = Zone::parse("America/New_York").context("no such zone")?;
    let cron = |text| anyhow::Ok(Schedule::Cron { cron: Cron::parse(text).map_err(Error::msg)?, zone, start: NOW });
    let every = |unit| Schedule::Every(Series::new(NOW, Period { count: 1, unit, from_next_start: false }, zone));
    let end = NOW.plus_minutes(DAYS_IN_2024.cast_signed() * 1440);
    let mut group = criterion.benchmark_group("calendars");

    cron(OFFICE_HOURS)?;
    group.bench_function("parse cron", |bencher| bencher.iter(|| Cron::parse(black_box(OFFICE_HOURS))));
    for (name, schedule, slots) in [
        ("a year of days", every(Unit::Day), DAYS_IN_2024),
        ("a year of daily cron", cron("0 12 * * *")?, DAYS_IN_2024),
        ("a year of last weekdays", cron("0 12 LW * ?")?, 12),
    ] {
        let walk = || black_box(&schedule).slots().take_while(|(_, time)| *time < end).count() as u64;
        ensure!(walk() == slots, "{name} has {} slots", walk());
        group.bench_function(name, |bencher| bencher.iter(walk));
    }
    let minutes = cron("* * * * *")?;
    let skip = || black_box(&minutes).count_before(end);
    ensure!(skip() > (DAYS_IN_2024 - 1) * 1440, "a year has {} minutes", skip());
    group.bench_function("skip a year of cron minutes", |bencher| bencher.iter(skip));
    group.finish();
    Ok(())
}
