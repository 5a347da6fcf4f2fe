//! `/sla`: in v2 how each SLA stands, and in v1 the list of events that SLAs of version 0.1 feed.

use howdah_common::code::Code;
use howdah_common::time::{ProcessingZone, Timestamp};
use howdah_common::xml::Element;
use howdah_proto::api::jobs_server::Jobs;
use howdah_proto::api::{ListSlaEventsRequest, ListSlasRequest, Sla};
use howdah_proto::model::SlaEvent;
use serde_json::{Value, json};
use tonic::Request;

use super::call::Call;
use super::failure::Failure;
use super::{Answer, job, json};

const UNKNOWN_DURATION: i64 = -1;
/// The elements of an event, in Oozie's order. Those without a value are present, and empty.
const REGISTRATION: &str = "sla-id app-type app-name user group parent-sla-id expected-start expected-end \
                            status-timestamp notification-msg alert-contact dev-contact qa-contact se-contact \
                            alert-percentage alert-frequency upstream-apps job-status job-data";
const STATUS: &str = "sla-id status-timestamp job-status job-data user group app-name";

pub async fn summaries(call: &Call) -> Answer {
    let params = &call.params;
    let unfiltered = || Failure::new(Code::E0305, "the parameter `filter` is missing; try filter=app_name=NAME");
    let request = ListSlasRequest {
        user: call.user.clone(),
        filter: params.filled("filter").ok_or_else(unfiltered)?.into(),
        limit: params.positive("len")?.unwrap_or_default(),
        sort_by: params.get("sortby").unwrap_or_default().into(),
        descending: match params.filled("order") {
            None | Some("asc") => false,
            Some("desc") => true,
            Some(other) => return Err(Failure::bad_value("order", other, "asc or desc")),
        },
    };
    let slas = call.jobs.list_slas(Request::new(request)).await?.into_inner().slas;
    Ok(json::reply(&json!({ "slaSummaryList": slas.iter().map(|sla| summary(call, sla)).collect::<Value>() })))
}

fn summary(call: &Call, sla: &Sla) -> Value {
    let time = |millis: i64| match call.params.get("timezone") {
        Some(_) => Value::from(call.view.time(millis)),
        None => millis.into(),
    };
    let mut entry = json!({
        "id": sla.id,
        "appName": sla.app_name,
        "appType": sla.app_type,
        "user": sla.user,
        "nominalTime": time(sla.nominal_time),
        "expectedStart": sla.expected_start.map(time),
        "actualStart": sla.actual_start.map(time),
        "expectedEnd": time(sla.expected_end),
        "actualEnd": sla.actual_end.map(time),
        "lastModified": time(sla.modified_time),
        "expectedDuration": sla.expected_duration.unwrap_or(UNKNOWN_DURATION),
        "actualDuration": sla.actual_duration.unwrap_or(UNKNOWN_DURATION),
        "jobStatus": sla.job_status,
        "slaStatus": sla.sla_status,
        "eventStatus": sla.events.join(","),
        "slaAlertStatus": if sla.alerts { "Enabled" } else { "Disabled" },
    });
    let left_out_if_unknown = [
        ("parentId", json!(json::text(&sla.parent_id))),
        ("startDelay", json!(sla.start_delay)),
        ("endDelay", json!(sla.end_delay)),
        ("durationDelay", json!(sla.duration_delay)),
    ];
    for (name, value) in left_out_if_unknown.into_iter().filter(|(_, value)| !value.is_null()) {
        entry[name] = value;
    }
    entry
}

pub async fn events(call: &Call) -> Answer {
    let params = &call.params;
    let unplaced = || Failure::new(Code::E0401, "the parameter `gt-sequence-id` is missing; start with 0");
    let after = params.number::<i64>("gt-sequence-id").map_err(|it| it.recode(Code::E1603, Code::E0307))?;
    let after = after.ok_or_else(unplaced)?;
    let request = ListSlaEventsRequest {
        user: call.user.clone(),
        after: after.try_into().unwrap_or(0),
        limit: params.positive("max-events")?.unwrap_or_default(),
        filter: params.get("filter").unwrap_or_default().into(),
    };
    let events = call.jobs.list_sla_events(Request::new(request)).await?.into_inner().events;
    let mut message = Element::new("sla-message");
    events.iter().for_each(|event| message.push(event_element(event, call.settings.processing_zone)));
    let last = events.last().map_or(after.to_string(), |event| event.sequence.to_string());
    message.push(Element::new("last-sequence-id").with_text(&last));
    Ok(job::xml_reply(message.to_pretty() + "\n"))
}

fn event_element(event: &SlaEvent, zone: ProcessingZone) -> Element {
    let time = |millis: Option<i64>| millis.map_or("NULL".to_owned(), |it| zone.format(Timestamp::from_millis(it)));
    let detail = |name: &str| event.details.iter().find(|detail| detail.name == name).map(|it| it.value.clone());
    let value = |name| match name {
        "sla-id" => event.sla_id.clone(),
        "app-type" => event.app_type.clone(),
        "app-name" => event.app_name.clone(),
        "user" => event.user.clone(),
        "group" => event.group.clone(),
        "job-status" => event.status.clone(),
        "expected-start" => time(event.expected_start),
        "expected-end" => time(event.expected_end),
        "status-timestamp" => time(Some(event.time)),
        "parent-sla-id" => detail(name).unwrap_or("null".to_owned()),
        _ => detail(name).unwrap_or_default(),
    };
    let (kind, names) = if event.status == "CREATED" { ("registration", REGISTRATION) } else { ("status", STATUS) };
    let mut body = Element::new(kind);
    names.split(' ').for_each(|name| body.push(Element::new(name).with_text(&value(name))));
    let mut element = Element::new("event");
    element.push(Element::new("sequence-id").with_text(&event.sequence.to_string()));
    element.push(body);
    element
}
