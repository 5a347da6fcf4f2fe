//! Jobs, nodes and slots in Oozie's JSON shapes. A field without a value is present, as `null`.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use howdah_common::calendar::Zone;
use howdah_common::configuration::Configuration;
use howdah_common::id::JobId;
use howdah_common::time::Timestamp;
use howdah_proto::api::{Bundle, Coordinator, Job, Node, Slot, job::Detail};
use serde_json::{Value, json};

use super::call::Version;

const DATE_LAYOUT: &str = "%a, %d %b %Y %H:%M:%S";

pub fn reply(body: &Value) -> Response {
    ([(header::CONTENT_TYPE, "application/json;charset=UTF-8")], body.to_string()).into_response()
}

pub fn nodes(job: &Job) -> &[Node] {
    match &job.detail {
        Some(Detail::Workflow(workflow)) => &workflow.nodes,
        _ => &[],
    }
}

pub fn slots(job: &Job) -> &[Slot] {
    match &job.detail {
        Some(Detail::Coordinator(coordinator)) => &coordinator.slots,
        _ => &[],
    }
}

/// What the JSON of a job depends on besides the job.
pub struct View {
    zone: Zone,
    base_url: String,
    version: Version,
}

impl View {
    /// Like Java, takes a zone that it does not know for GMT.
    pub fn new(zone: &str, base_url: String, version: Version) -> Self {
        Self { zone: Zone::parse_loosely(zone).unwrap_or(Zone::Named(chrono_tz::GMT)), base_url, version }
    }

    pub fn job(&self, job: &Job) -> Value {
        match &job.detail {
            Some(Detail::Coordinator(coordinator)) => self.coordinator(job, coordinator),
            Some(Detail::Bundle(bundle)) => self.bundle(job, bundle),
            Some(Detail::Workflow(_)) | None => self.workflow(job),
        }
    }

    pub fn slot(&self, slot: &Slot) -> Value {
        json!({
            "id": slot.id,
            "coordJobId": JobId::split(&slot.id).0.as_str(),
            "type": null,
            "actionNumber": slot.number,
            "status": slot.status().name(),
            "createdTime": self.time(slot.created_time),
            "nominalTime": self.time(slot.nominal_time),
            "lastModifiedTime": self.time(slot.modified_time),
            "createdConf": null,
            "runConf": null,
            "externalId": text(&slot.workflow_id),
            "externalStatus": null,
            "missingDependencies": missing_dependencies(slot),
            "pushMissingDependencies": missing_uris(slot, true),
            "trackerUri": null,
            "consoleUrl": null,
            "errorCode": text(&slot.error_code),
            "errorMessage": text(&slot.error_message),
            "toString": format!("CoordinatorAction name[{}] status[{}]", slot.id, slot.status()),
            "reason": text(&slot.reason),
        })
    }

    pub fn node(&self, node: &Node) -> Value {
        // Clients of v1 date from when a MapReduce action took on the id of its one Hadoop job.
        let is_its_child = self.version == Version::V1 && node.r#type == "map-reduce";
        let (external_id, child_ids) = match text(&node.external_child_ids) {
            Some(child) if is_its_child => (Some(child), Some("")),
            child_ids => (text(&node.external_id), child_ids),
        };
        json!({
            "id": node.id,
            "name": node.name,
            "type": node.r#type,
            "conf": node.conf,
            "cred": text(&node.credentials),
            "status": node.status().name(),
            "transition": text(&node.transition),
            "retries": node.retries,
            "userRetryCount": node.user_retry_count,
            "userRetryMax": node.user_retry_max,
            "userRetryInterval": node.user_retry_interval,
            "startTime": self.date(node.start_time),
            "endTime": self.date(node.end_time),
            "data": text(&node.data),
            "stats": text(&node.stats),
            "externalId": external_id,
            "externalStatus": text(&node.external_status),
            "externalChildIDs": child_ids,
            "trackerUri": text(&node.tracker_uri),
            "consoleUrl": text(&node.console_url),
            "errorCode": text(&node.error_code),
            "errorMessage": text(&node.error_message),
            "toString": format!("Action name[{}] status[{}]", node.name, node.status()),
            "reason": text(&node.reason),
            "stderrTail": text(&node.stderr_tail),
        })
    }

    /// The attempts that another followed. Oozie gives every field as text, the number too.
    pub fn retries(&self, node: &Node) -> Value {
        let retried = node.attempts.iter().filter(|attempt| attempt.retried).zip(1..);
        let entries = retried.map(|(attempt, number): (_, u32)| {
            json!({
                "attempt": number.to_string(),
                "startTime": self.time(attempt.start_time),
                "endTime": self.date(attempt.end_time),
                "consoleUrl": text(&node.console_url),
                "externalChildIDs": null,
            })
        });
        json!({ "retries": entries.collect::<Value>() })
    }

    fn workflow(&self, job: &Job) -> Value {
        let conf = conf(job);
        json!({
            "id": job.id,
            "appName": job.name,
            "appPath": conf.as_ref().map(|_| &job.app_path),
            "externalId": text(&job.external_id),
            "parentId": text(&job.parent_id),
            "conf": conf,
            "status": job.status().name(),
            "user": job.user,
            "group": text(&job.acl),
            "acl": text(&job.acl),
            "run": if let Some(Detail::Workflow(workflow)) = &job.detail { workflow.run } else { 0 },
            "createdTime": self.time(job.created_time),
            "startTime": self.date(job.start_time),
            "endTime": self.date(job.end_time),
            "lastModTime": self.time(job.modified_time),
            "consoleUrl": format!("{}?job={}", self.base_url, job.id),
            "actions": nodes(job).iter().map(|node| self.node(node)).collect::<Value>(),
            "toString": format!("Workflow id[{}] status[{}]", job.id, job.status()),
            "reason": text(&job.reason),
        })
    }

    fn coordinator(&self, job: &Job, coordinator: &Coordinator) -> Value {
        let schedule = coordinator.schedule.clone().unwrap_or_default();
        json!({
            "coordJobId": job.id,
            "coordJobName": job.name,
            "coordJobPath": job.app_path,
            "coordExternalId": text(&job.external_id),
            "bundleId": text(&job.parent_id),
            "conf": conf(job),
            "status": job.status().name(),
            "executionPolicy": schedule.execution().as_str_name().trim_start_matches("EXECUTION_"),
            "frequency": schedule.frequency,
            "timeUnit": schedule.time_unit,
            "timeZone": schedule.time_zone,
            "concurrency": schedule.concurrency,
            "timeOut": schedule.timeout_minutes,
            "mat_throttling": schedule.throttle,
            "createdTime": self.time(job.created_time),
            "startTime": self.time(schedule.start_time),
            "endTime": self.time(schedule.end_time),
            "pauseTime": self.date(schedule.pause_time),
            "lastAction": self.date(coordinator.next_slot_time),
            "nextMaterializedTime": self.date(coordinator.next_slot_time),
            "user": job.user,
            "group": text(&job.acl),
            "acl": text(&job.acl),
            "consoleUrl": null,
            "actions": coordinator.slots.iter().map(|slot| self.slot(slot)).collect::<Value>(),
            "total": coordinator.total,
            "toString": format!("Coordinator application id[{}] status[{}]", job.id, job.status()),
            "reason": text(&job.reason),
        })
    }

    fn bundle(&self, job: &Job, bundle: &Bundle) -> Value {
        json!({
            "bundleJobId": job.id,
            "bundleJobName": job.name,
            "bundleJobPath": job.app_path,
            "bundleExternalId": text(&job.external_id),
            "conf": conf(job),
            "status": job.status().name(),
            "timeUnit": "NONE",
            "timeOut": 0,
            "kickoffTime": self.date(bundle.kick_off_time),
            "startTime": null,
            "endTime": null,
            "pauseTime": self.date(bundle.pause_time),
            "createdTime": self.time(job.created_time),
            "user": job.user,
            "group": text(&job.acl),
            "acl": text(&job.acl),
            "consoleUrl": null,
            "bundleCoordJobs": bundle.coordinators.iter().map(|member| self.job(member)).collect::<Value>(),
            "toString": format!("Bundle id[{}] status[{}]", job.id, job.status()),
            "reason": text(&job.reason),
        })
    }

    /// Such as `Wed, 31 Jan 2024 12:00:00 GMT`.
    pub fn time(&self, millis: i64) -> String {
        let time = Timestamp::from_millis(millis);
        format!("{} {}", self.zone.local(time).format(DATE_LAYOUT), self.zone.abbreviation(time))
    }

    pub fn date(&self, millis: Option<i64>) -> Option<String> {
        millis.map(|millis| self.time(millis))
    }
}

/// An entry of a list has none. Every job has some, since its owner is among them.
fn conf(job: &Job) -> Option<String> {
    let mut configuration = Configuration::new();
    job.properties.iter().for_each(|property| configuration.set(&property.name, &property.value));
    (!configuration.is_empty()).then(|| configuration.to_xml())
}

/// `URI#URI!!EXPRESSION#EXPRESSION`
fn missing_dependencies(slot: &Slot) -> String {
    let expressions: Vec<&str> = slot.missing.iter().flat_map(|input| &input.expressions).map(String::as_str).collect();
    let divider = if expressions.is_empty() { "" } else { "!!" };
    format!("{}{divider}{}", missing_uris(slot, false), expressions.join("#"))
}

/// Oozie lists Hive's partitions, of which it is told, apart from the files for which it polls.
fn missing_uris(slot: &Slot, of_partitions: bool) -> String {
    let uris = slot.missing.iter().flat_map(|input| &input.uris).map(String::as_str);
    uris.filter(|uri| uri.starts_with("hcat://") == of_partitions).collect::<Vec<_>>().join("#")
}

pub fn text(value: &str) -> Option<&str> {
    (!value.is_empty()).then_some(value)
}
