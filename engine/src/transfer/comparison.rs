//! Where Howdah would have made a job's slots otherwise than Oozie has.

use std::collections::HashSet;

use howdah_common::calendar::Schedule;
use howdah_common::configuration::Configuration;
use howdah_common::coordinator::{Coordinator, Foreseen, Occasion};
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_common::id::JobKind;
use howdah_common::secrets::Secrets;
use howdah_common::text::trim;
use howdah_common::time::{ProcessingZone, Timestamp};
use howdah_common::{location, names};
use howdah_proto::api::{OozieJob, OozieSlot};

use super::arrival::checked_properties;
use crate::coordinator::{self, Prepared};
use crate::turn::{Outcome, Turn};
use crate::{bundle, jobs};

/// The leader decides nothing else meanwhile.
const MAX_INSTANCES: usize = 200_000;
const MAX_DIFFERENCES: usize = 100;

/// It fails if Howdah would refuse the job.
pub(super) fn differences(turn: &Turn, job: &OozieJob) -> Outcome<Vec<String>> {
    let properties = checked_properties(job)?;
    if jobs::kind_of(&job.id) == JobKind::Bundle {
        return bundle::prepare(turn, properties, Some(&job.definition)).map(|_| Vec::new());
    }
    let Prepared { source, coordinator } = coordinator::prepare(turn, properties, Some(&job.definition))?;
    let (properties, processing) = (&source.resolved.properties, turn.settings.processing_zone);
    let (calendar, secrets) = (coordinator.header.schedule(properties, processing), Secrets::among(properties.iter()));
    let (mut found, mut instances) = (Vec::new(), 0);
    for (place, slot) in job.slots.iter().enumerate().rev() {
        let before = job.slots[..place].last().filter(|before| before.number + 1 == slot.number);
        let mut own = Vec::from_iter(misplaced(&calendar, before, slot, processing));
        if !slot.missing.is_empty() || !slot.properties.is_empty() {
            let [nominal, created] = [slot.nominal_time, slot.created_time].map(Timestamp::from_millis);
            let occasion = Occasion { job_id: &job.id, number: slot.number, nominal, created, properties, processing };
            match of_content(&coordinator, &occasion, slot, &secrets, &mut instances) {
                Ok(more) => own.extend(more),
                Err(problem) => own.push(format!("could not be made by Howdah: {problem}")),
            }
        }
        found.extend(own.iter().map(|text| format!("{}@{} {}", job.id, slot.number, secrets.text(text))));
        if instances > MAX_INSTANCES || found.len() >= MAX_DIFFERENCES {
            break;
        }
    }
    Ok(found)
}

/// Reads on from the slot's id.
pub(super) fn misplaced(
    calendar: &Schedule,
    before: Option<&OozieSlot>,
    slot: &OozieSlot,
    zone: ProcessingZone,
) -> Option<String> {
    let theirs = Timestamp::from_millis(slot.nominal_time);
    let earlier = before.map_or(theirs.plus_minutes(-1), |before| Timestamp::from_millis(before.nominal_time));
    let ours = calendar.after(slot.number - 1, earlier);
    let shown = || ours.map_or("no time".to_owned(), |ours| zone.format(ours));
    (ours != Some(theirs)).then(|| format!("falls at {} in Oozie, and at {} in Howdah", zone.format(theirs), shown()))
}

fn of_content(
    coordinator: &Coordinator,
    occasion: &Occasion,
    slot: &OozieSlot,
    secrets: &Secrets,
    instances: &mut usize,
) -> Result<Vec<String>, Diagnostic> {
    let made = coordinator.materialise(occasion)?;
    let inputs = coordinator.inputs.iter().zip(&made.data.inputs);
    let flagged = inputs.flat_map(|(event, (_, uris))| uris.iter().map(|uri| event.dataset.flagged(uri)));
    let awaited: HashSet<_> = flagged.map(|path| location::resolve("", &path)).collect();
    *instances += awaited.len();
    let stranger = slot.missing.iter().find(|path| !awaited.contains(&location::resolve("", path)));
    let mut found = Vec::from_iter(stranger.map(|path| format!("waits for {path} in Oozie, and would not in Howdah")));
    if slot.properties.is_empty() {
        return Ok(found);
    }
    let (theirs, mut ours): (_, Configuration) = (jobs::configuration(&slot.properties), Configuration::new());
    ours.set(names::APP_PATH, coordinator.app_path());
    for (name, value) in coordinator.foreseen_properties(occasion, &made)? {
        // The workflow fills in an empty value, and the references in another, from its own defaults.
        if let Foreseen::Value(value) = value
            && !value.is_empty()
            && !value.contains("${")
        {
            ours.set(name, value);
        }
    }
    for (name, value) in ours.iter().filter(|(name, _)| *name != names::USER) {
        let [theirs, ours] = [theirs.get(name).unwrap_or_default(), value].map(trim);
        let [in_oozie, in_howdah] = [theirs, ours].map(|value| excerpt(&secrets.value(name, value)));
        found.extend((theirs != ours).then(|| format!("has {name}={in_oozie} in Oozie, and {in_howdah} in Howdah")));
    }
    Ok(found)
}
