//! A plan for people.

use howdah_common::calendar::{Period, Schedule, Unit, Zone};
use howdah_common::coordinator::{CRON_TIMEZONE, Controls, Foreseen, Frequency};
use howdah_common::text::counted;
use howdah_common::time::{ProcessingZone, Timestamp};

use super::Plan;
use super::forecast::{Forecast, PlannedSlot};

/// Of a longer list, only the first and last few are shown.
const MAX_LISTED_URIS: usize = 6;
const KEPT_AT_EACH_END: usize = 2;

/// What it is, its name, and its lines.
type Row<'a> = (&'static str, &'a str, Vec<String>);

pub fn plan(plan: &Plan) -> String {
    plan.secrets.text(&unmasked(plan)).into_owned()
}

fn unmasked(plan: &Plan) -> String {
    let bundle = plan.bundle.iter().map(|bundle| {
        let kick_off = bundle.kick_off.map(|time| format!(", which kicks off at {}", utc(time))).unwrap_or_default();
        format!("Bundle {}{kick_off}\n", bundle.name)
    });
    let coordinators = plan.forecasts.iter().flat_map(|forecast| {
        [heading(forecast)].into_iter().chain(forecast.slots.iter().map(|it| slot(forecast, it))).chain(rest(forecast))
    });
    bundle.chain(coordinators).collect::<Vec<_>>().join("\n")
}

fn utc(time: Timestamp) -> String {
    ProcessingZone::default().format(time)
}

fn heading(forecast: &Forecast) -> String {
    let (coordinator, header) = (&forecast.job.coordinator, &forecast.job.coordinator.header);
    let Controls { timeout_minutes, concurrency, execution, .. } = header.controls;
    let at_a_time = if concurrency < 0 { "any number".to_owned() } else { concurrency.to_string() };
    let mut lines = vec![
        format!("Coordinator {}: {}", forecast.job.name, frequency(forecast)),
        format!("  {} from {} until before {}", counted(forecast.total, "slot"), utc(header.start), utc(header.end)),
        format!("  Runs {}, {at_a_time} at a time, {}", coordinator.app_path(), execution.name()),
    ];
    if !coordinator.inputs.is_empty() {
        let which = if coordinator.logic.is_some() { "the inputs that its <input-logic> needs" } else { "its inputs" };
        lines.push(format!("  A slot waits up to {} for {which}", span(timeout_minutes.into())));
    }
    lines.extend(
        forecast
            .ended_before
            .map(|time| format!("  It has ended: no slot falls at or after {}. These are its first slots", utc(time))),
    );
    lines.join("\n") + "\n"
}

fn frequency(forecast: &Forecast) -> String {
    let header = &forecast.job.coordinator.header;
    let id = &header.zone_id;
    match (&header.frequency, forecast.job.schedule()) {
        (Frequency::Cron { text, .. }, Schedule::Cron { zone, .. }) if zone != header.zone => {
            let clock = zone.abbreviation(header.start);
            format!("cron \"{text}\" in {clock}, not in {id} (set {CRON_TIMEZONE}=job for that)")
        }
        (Frequency::Cron { text, .. }, _) => format!("cron \"{text}\" in {id}"),
        (Frequency::Every(Period { count, unit: Unit::Minute, .. }), _) => {
            format!("every {} of elapsed time, zone {id}", span(*count))
        }
        (Frequency::Every(Period { count, unit, .. }), _) => {
            format!("every {} by the clock of {id}", counted(count.unsigned_abs(), &unit.name().to_lowercase()))
        }
    }
}

fn span(minutes: i64) -> String {
    match minutes.unsigned_abs() {
        minutes if minutes > 0 && minutes % 60 == 0 => counted(minutes / 60, "hour"),
        minutes => counted(minutes, "minute"),
    }
}

fn slot(forecast: &Forecast, slot: &PlannedSlot) -> String {
    let zone = forecast.job.coordinator.header.zone;
    let mut text = format!("Slot {}  {}  {}", slot.number, utc(slot.time), local(zone, slot.time));
    if slot.clock_change_minutes != 0 {
        let way = if slot.clock_change_minutes > 0 { "forward" } else { "back" };
        text += &format!("  ** clocks went {way} {} since the slot before", span(slot.clock_change_minutes));
    }
    let rows = rows(forecast, slot);
    let width = rows.iter().map(|(_, name, _)| name.chars().count()).max().unwrap_or_default();
    for (mut kind, mut name, lines) in rows {
        for line in lines {
            text += format!("\n  {kind:8}  {name:width$}  {line}").trim_end();
            (kind, name) = ("", "");
        }
    }
    text + "\n"
}

fn local(zone: Zone, time: Timestamp) -> String {
    format!("{} {}", zone.local(time).format("%a %Y-%m-%d %H:%M"), zone.abbreviation(time))
}

fn rows<'a>(forecast: &Forecast, slot: &'a PlannedSlot) -> Vec<Row<'a>> {
    let (data, mut rows) = (&slot.made.data, Vec::new());
    for ((event, (name, uris)), searches) in
        forecast.job.coordinator.inputs.iter().zip(&data.inputs).zip(&slot.made.searches)
    {
        let searched = searches.iter().map(|search| format!("{search} (unresolved until the slot is due)"));
        let paths = uris.iter().map(|uri| event.dataset.flagged(uri));
        rows.push(("input", name.as_str(), instances(searched.chain(paths).collect())));
    }
    rows.extend(data.outputs.iter().map(|(name, uris)| ("output", name.as_str(), instances(uris.clone()))));
    rows.extend(slot.properties.iter().map(|(name, value)| {
        let lines = match value {
            Foreseen::Unresolved(text) => vec![format!("{text} (unresolved until the slot is due)")],
            Foreseen::Value(text) if text.contains(",/") || text.matches("://").count() > 1 => {
                shortened(text.split_inclusive(',').map(str::to_owned).collect())
            }
            Foreseen::Value(text) => text.split('\n').map(str::to_owned).collect(),
        };
        ("property", name.as_str(), lines)
    }));
    rows
}

fn instances(lines: Vec<String>) -> Vec<String> {
    if lines.is_empty() {
        vec!["(none: it lies before the dataset's initial-instance)".into()]
    } else {
        shortened(lines)
    }
}

fn shortened(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_LISTED_URIS {
        let hidden = KEPT_AT_EACH_END..lines.len() - KEPT_AT_EACH_END;
        lines.splice(hidden.clone(), [format!("... {} more, which --json lists", hidden.len())]);
    }
    lines
}

fn rest(forecast: &Forecast) -> Option<String> {
    let more = forecast.total - forecast.slots.last()?.number;
    (more > 0 && forecast.fault.is_none())
        .then(|| format!("{} of {}; see --count and --from\n", counted(more, "more slot"), forecast.job.name))
}
