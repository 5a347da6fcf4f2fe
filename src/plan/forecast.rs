//! Chooses a coordinator's slots to show, and makes them.

use howdah_common::coordinator::{Foreseen, Occasion, Slot};
use howdah_common::diagnostic::Diagnostic;
use howdah_common::secrets::{MASK, Secrets};
use howdah_common::time::Timestamp;

use super::jobs::{Job, NO_ID};

/// Over all the slots of one coordinator. It bounds memory where each slot has a long range.
const MAX_SHOWN_INSTANCES: usize = 500_000;

#[derive(Clone, Copy)]
pub struct Window {
    /// `None` means from the first slot.
    pub from: Option<Timestamp>,
    pub count: usize,
}

pub struct Forecast {
    pub job: Job,
    pub total: u64,
    /// The time asked for, if no slot is that late. The first slots are then shown instead.
    pub ended_before: Option<Timestamp>,
    pub slots: Vec<PlannedSlot>,
    /// Why the slot after the last one shown cannot be made.
    pub fault: Option<Diagnostic>,
}

pub struct PlannedSlot {
    pub number: u64,
    pub time: Timestamp,
    /// How far the zone's clocks have gone forward since the slot before.
    pub clock_change_minutes: i64,
    pub made: Slot,
    pub properties: Vec<(String, Foreseen)>,
}

impl Forecast {
    pub fn of(job: Job, window: Window) -> Self {
        let (schedule, total) = (job.schedule(), job.total_slots());
        let passed = window.from.map_or(0, |from| schedule.count_before(from));
        let ended_before = window.from.filter(|_| passed >= total && total > 0);
        let from = window.from.filter(|_| ended_before.is_none()).unwrap_or(job.coordinator.header.start);
        let mut previous = schedule.last_before(from).map(|(_, time)| time);
        let secrets = Secrets::among(job.properties.iter());
        let (mut forecast, mut instances) = (Self { job, total, ended_before, slots: Vec::new(), fault: None }, 0);
        for (number, time) in schedule.slots_from(from).take_while(|(number, _)| *number <= total).take(window.count) {
            match make(&forecast.job, &secrets, number, time, previous.replace(time)) {
                Ok(slot) => {
                    instances += slot.made.data.inputs.iter().map(|(_, uris)| uris.len()).sum::<usize>();
                    forecast.slots.push(slot);
                }
                Err(fault) => {
                    let message =
                        format!("slot {number} ({}): {}", forecast.job.processing.format(time), fault.message);
                    forecast.fault = Some(Diagnostic { message, ..fault });
                }
            }
            if forecast.fault.is_some() || instances > MAX_SHOWN_INSTANCES {
                break;
            }
        }
        forecast
    }
}

fn make(
    job: &Job,
    secrets: &Secrets,
    number: u64,
    time: Timestamp,
    previous: Option<Timestamp>,
) -> Result<PlannedSlot, Diagnostic> {
    let Job { coordinator, properties, processing, .. } = job;
    let occasion =
        Occasion { job_id: NO_ID, number, nominal: time, created: time, properties, processing: *processing };
    let made = coordinator.materialise(&occasion)?;
    coordinator.sla_of(&occasion, &made.data)?;
    let masked = |(name, value): (String, Foreseen)| match &value {
        Foreseen::Value(text) | Foreseen::Unresolved(text) if secrets.value(&name, text) != *text => {
            (name, Foreseen::Value(MASK.to_owned()))
        }
        _ => (name, value),
    };
    let properties = coordinator.foreseen_properties(&occasion, &made)?.into_iter().map(masked).collect();
    let offset = |time| coordinator.header.zone.offset_millis(time) / 60_000;
    let clock_change_minutes = offset(time) - offset(previous.unwrap_or(time));
    Ok(PlannedSlot { number, time, clock_change_minutes, made, properties })
}
