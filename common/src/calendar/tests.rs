use super::*;
use crate::time::ProcessingZone;

fn at(text: &str) -> Timestamp {
    ProcessingZone::default().read(&format!("{text}Z")).unwrap()
}

fn first_three(schedule: &Schedule) -> String {
    let shown = |(_, time): (u64, Timestamp)| time.utc().format("%m-%d %H:%M").to_string();
    schedule.slots().take(3).map(shown).collect::<Vec<_>>().join(", ")
}

#[test]
fn periods_follow_java_through_clock_changes_and_short_months() {
    for (unit, from_next_start, start, zone, slots) in [
        (Unit::Day, false, "2025-03-08T14:00", "America/New_York", "03-08 14:00, 03-09 13:00, 03-10 13:00"),
        (Unit::Hour, false, "2025-11-02T05:00", "America/New_York", "11-02 05:00, 11-02 06:00, 11-02 07:00"),
        // 02:30 is missing on the second day: a day gives 01:30, and a month 03:30.
        (Unit::Day, false, "2025-03-08T07:30", "America/New_York", "03-08 07:30, 03-09 06:30, 03-10 06:30"),
        (Unit::Month, false, "2025-02-09T07:30", "America/New_York", "02-09 07:30, 03-09 07:30, 04-09 06:30"),
        // 01:30 comes twice: a day takes the first, and a month the second.
        (Unit::Day, false, "2025-11-01T05:30", "America/New_York", "11-01 05:30, 11-02 05:30, 11-03 06:30"),
        (Unit::Month, false, "2025-10-02T05:30", "America/New_York", "10-02 05:30, 11-02 06:30, 12-02 06:30"),
        (Unit::Day, true, "2023-09-01T12:00", "America/Santiago", "09-02 04:00, 09-03 04:00, 09-04 03:00"),
        (Unit::Month, false, "2025-01-31T00:00", "UTC", "01-31 00:00, 02-28 00:00, 03-31 00:00"),
        (Unit::Week, true, "2025-06-01T00:00", "UTC", "06-08 00:00, 06-15 00:00, 06-22 00:00"),
        (Unit::Month, true, "2025-01-31T00:00", "GMT+0530", "01-31 18:30, 02-28 18:30, 03-31 18:30"),
    ] {
        let series = Series::new(at(start), Period { count: 1, unit, from_next_start }, Zone::parse(zone).unwrap());
        assert_eq!(first_three(&Schedule::Every(series)), slots, "{unit:?} from {start} in {zone}");
    }
}

#[test]
fn cron_fires_as_in_quartz() {
    for (text, slots) in [
        ("*/25 * * * *", "03-01 00:00, 03-01 00:25, 03-01 00:50"),
        ("0 23-1/2 * * ?", "03-01 01:00, 03-01 23:00, 03-02 01:00"),
        ("0 0 * * 1", "03-02 00:00, 03-09 00:00, 03-16 00:00"),
        ("0 0 ? * sat-Mon", "03-01 00:00, 03-02 00:00, 03-03 00:00"),
        ("0 0 4 * WED", "03-04 00:00, 03-05 00:00, 03-12 00:00"),
        ("0 0 31 * *", "03-31 00:00, 05-31 00:00, 07-31 00:00"),
        ("0 0 L-2 * ?", "03-29 00:00, 04-28 00:00, 05-29 00:00"),
        ("0 0 LW 5-8 ?", "05-30 00:00, 06-30 00:00, 07-31 00:00"),
        ("0 0 1W * ?", "03-03 00:00, 04-01 00:00, 05-01 00:00"),
        ("0 0 ? * FRIL", "03-28 00:00, 04-25 00:00, 05-30 00:00"),
        ("0 0 ? * 2#5", "03-31 00:00, 06-30 00:00, 09-29 00:00"),
        ("0 0 1 JUN/2 ?", "06-01 00:00, 06-01 00:00, 06-01 00:00"),
        ("0 0 31 4 *", ""),
    ] {
        let schedule =
            Schedule::Cron { cron: Cron::parse(text).unwrap(), zone: Zone::UTC, start: at("2025-03-01T00:00") };
        assert_eq!(first_three(&schedule), slots, "{text}");
    }
}

#[test]
fn cron_fires_alike_at_a_fixed_offset_and_in_a_zone_that_has_it() {
    let (cron, start) = (Cron::parse("15 0,23 L * ?").unwrap(), at("2025-01-31T00:00"));
    for zone in ["GMT+05:30", "Asia/Kolkata"].map(|id| Zone::parse(id).unwrap()) {
        let schedule = Schedule::Cron { cron: cron.clone(), zone, start };
        assert_eq!(first_three(&schedule), "01-31 17:45, 02-27 18:45, 02-28 17:45");
    }
}

#[test]
fn cron_in_a_zone_neither_skips_nor_doubles_a_slot() {
    for (text, start, slots) in [
        ("30 2 * * *", "2025-03-29T00:00", "03-29 01:30, 03-30 01:30, 03-31 00:30"),
        ("30 2 * * *", "2025-10-25T00:00", "10-25 00:30, 10-26 00:30, 10-27 01:30"),
        ("30 * * * *", "2025-10-26T00:00", "10-26 00:30, 10-26 01:30, 10-26 02:30"),
        ("30 * * * *", "2025-03-30T00:00", "03-30 00:30, 03-30 01:30, 03-30 02:30"),
    ] {
        let (cron, zone) = (Cron::parse(text).unwrap(), Zone::parse("Europe/Paris").unwrap());
        assert_eq!(first_three(&Schedule::Cron { cron, zone, start: at(start) }), slots, "{text} from {start}");
    }
}

#[test]
fn jumping_ahead_finds_the_slot_that_walking_does() {
    let (mut random, start) = (fastrand::Rng::with_seed(7), at("2024-01-31T07:30"));
    for _ in 0..100 {
        let zone = ["UTC", "America/New_York", "America/Santiago", "Australia/Lord_Howe"][random.usize(..4)];
        let zone = Zone::parse(zone).unwrap();
        let schedule = match ["30 0-2 * * *", "5 * ? * SUN", "0 23 L * ?"].get(random.usize(..6)) {
            Some(text) => Schedule::Cron { cron: Cron::parse(text).unwrap(), zone, start },
            None => {
                let unit = [Unit::Hour, Unit::Day, Unit::Month][random.usize(..3)];
                let period = Period { count: random.i64(1..4), unit, from_next_start: false };
                Schedule::Every(Series::new(start, period, zone))
            }
        };
        let from = start.plus_minutes(30 * random.i64(-100..20_000));
        let walked = schedule.slots().find(|(_, time)| *time >= from);
        assert_eq!(schedule.slots_from(from).next(), walked, "{schedule:?} from {from}");
    }
}

#[test]
fn bad_cron_is_refused() {
    for text in ["* * * *", "0  0 * * *", "60 * * * *", "*/60 * * * *", "0 0 * * 0", "0 0 ? * ?", "0 0 L,1 * ?"] {
        assert!(Cron::parse(text).is_err(), "{text}");
    }
    for text in ["0 0 0/2 * *", "0 0 ? * 2#6", "0 0 ? * 1,6L", "? * * * *", "0 0 * JA *", "é * * * *", ", * * * *"] {
        assert!(Cron::parse(text).is_err(), "{text}");
    }
}

#[test]
fn zones_are_spelled_as_oozie_wants_them() {
    let offset = |id| Zone::parse(id).map(|zone| zone.offset(at("2025-07-01T00:00")).to_string());
    let offsets = ["BST", "PST", "EST", "GMT-0330", "GMT+05:45"].map(|id| offset(id).unwrap());
    assert_eq!(offsets, ["+06:00", "-07:00", "-05:00", "-03:30", "+05:45"]);
    assert_eq!(["CEST", "utc", "GMT+1", "GMT+1:00", "UTC+0100", "GMT+2500"].map(offset), [const { None }; 6]);
}

#[test]
fn date_patterns_are_javas() {
    let shown = |pattern| format_pattern(pattern, at("2025-12-28T00:05"), Zone::UTC);
    assert_eq!(shown("YYYY ww W yy DDD u k h a EEE MMMM XXX").unwrap(), "2026 01 5 25 362 7 24 12 AM Sun December Z");
    assert_eq!(shown("'dt='yyyyMMdd 'o''clock' é").unwrap(), "dt=20251228 o'clock é");
    assert!(shown("yyyy-MM-ddTHH").is_err() && shown("'open").is_err());
}

#[test]
fn a_schedule_has_times_before_its_start_too() {
    use crate::time::ProcessingZone;
    let (utc, paris) = (ProcessingZone::default(), Zone::parse("Europe/Paris").unwrap());
    let at = |text: &str| utc.read(text).unwrap();
    let first_three = |schedule: Schedule, from| {
        schedule.times_from(at(from)).take(3).map(|time| utc.format(time)).collect::<Vec<_>>().join(" ")
    };
    let every =
        |unit, start| Schedule::Every(Series::new(at(start), Period { count: 1, unit, from_next_start: false }, paris));
    assert_eq!(
        first_three(every(Unit::Month, "2024-01-31T12:00Z"), "2023-11-01T00:00Z"),
        "2023-11-30T12:00Z 2023-12-31T12:00Z 2024-01-31T12:00Z"
    );
    assert_eq!(
        first_three(every(Unit::Day, "2024-06-01T04:00Z"), "2024-03-29T05:00Z"),
        "2024-03-29T05:00Z 2024-03-30T05:00Z 2024-03-31T04:00Z"
    );
    let cron =
        Schedule::Cron { cron: Cron::parse("0 6 * * MON").unwrap(), zone: Zone::UTC, start: at("2025-01-01T00:00Z") };
    assert_eq!(first_three(cron, "2024-01-01T06:00Z"), "2024-01-01T06:00Z 2024-01-08T06:00Z 2024-01-15T06:00Z");
}
