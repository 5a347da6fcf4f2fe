//! A plan for programs. Its fields are named as in Oozie's REST API, where that has them.

use howdah_common::coordinator::{Foreseen, Search};
use serde_json::{Value, json};

use super::Plan;
use super::forecast::{Forecast, PlannedSlot};
use crate::check::finding_json;

pub fn plan(plan: &Plan) -> Value {
    let mut json = unmasked(plan);
    let mut pending = vec![&mut json];
    while let Some(next) = pending.pop() {
        match next {
            Value::String(text) => plan.secrets.hide(text),
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.values_mut()),
            _ => {}
        }
    }
    json
}

fn unmasked(plan: &Plan) -> Value {
    let bundle = plan.bundle.as_ref();
    json!({
        "accepted": plan.is_accepted(),
        "bundle": bundle.map(|it| json!({ "name": it.name, "kickoffTime": it.kick_off.map(|time| time.to_string()) })),
        "coordinators": plan.forecasts.iter().map(coordinator).collect::<Value>(),
        "diagnostics": plan.findings.iter().map(finding_json).collect::<Value>(),
    })
}

fn coordinator(forecast: &Forecast) -> Value {
    let (coordinator, header) = (&forecast.job.coordinator, &forecast.job.coordinator.header);
    json!({
        "name": forecast.job.name,
        "frequency": header.frequency.text(),
        "timeUnit": header.frequency.unit_name(),
        "timeZone": header.zone_id,
        "startTime": header.start.to_string(),
        "endTime": header.end.to_string(),
        "executionPolicy": header.controls.execution.name(),
        "concurrency": header.controls.concurrency,
        "timeOut": header.controls.timeout_minutes,
        "workflow": coordinator.app_path(),
        "hasInputLogic": coordinator.logic.is_some(),
        "total": forecast.total,
        "ended": forecast.ended_before.is_some(),
        "slots": forecast.slots.iter().map(|it| slot(forecast, it)).collect::<Value>(),
    })
}

fn slot(forecast: &Forecast, slot: &PlannedSlot) -> Value {
    let (coordinator, data) = (&forecast.job.coordinator, &slot.made.data);
    let inputs = coordinator.inputs.iter().zip(&data.inputs).zip(&slot.made.searches);
    let inputs = inputs.map(|((event, (name, uris)), searches)| {
        let unresolved: Value = searches.iter().map(Search::to_string).collect();
        json!({ "name": name, "uris": uris, "doneFlag": event.dataset.done_flag, "unresolved": unresolved })
    });
    let (mut properties, mut unresolved) = (json!({}), json!({}));
    for (name, value) in &slot.properties {
        match value {
            Foreseen::Value(text) => properties[name] = text.as_str().into(),
            Foreseen::Unresolved(text) => unresolved[name] = text.as_str().into(),
        }
    }
    let zone = coordinator.header.zone;
    json!({
        "number": slot.number,
        "nominalTime": slot.time.to_string(),
        "localTime": format!("{}{}", zone.local(slot.time).format("%Y-%m-%dT%H:%M:%S"), zone.offset(slot.time)),
        "clockChangeMinutes": slot.clock_change_minutes,
        "inputs": inputs.collect::<Value>(),
        "outputs": data.outputs.iter().map(|(name, uris)| json!({ "name": name, "uris": uris })).collect::<Value>(),
        "properties": properties,
        "unresolvedProperties": unresolved,
    })
}
