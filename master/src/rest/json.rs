//! Jobs and nodes in Oozie's JSON shapes. A field without a value is present, as `null`.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use howdah_common::configuration::Configuration;
use howdah_proto::api::{Job, Node, job::Detail};
use serde_json::{Value, json};

use super::dates::Zone;

pub fn reply(body: &Value) -> Response {
    ([(header::CONTENT_TYPE, "application/json;charset=UTF-8")], body.to_string()).into_response()
}

pub fn nodes(job: &Job) -> &[Node] {
    match &job.detail {
        Some(Detail::Workflow(workflow)) => &workflow.nodes,
        _ => &[],
    }
}

/// What the JSON of a job depends on besides the job.
pub struct View {
    pub zone: Zone,
    pub base_url: String,
}

impl View {
    pub fn workflow(&self, job: &Job) -> Value {
        let mut configuration = Configuration::new();
        job.properties.iter().for_each(|property| configuration.set(&property.name, &property.value));
        self.workflow_with(job, Some(&job.app_path), Some(configuration.to_xml()))
    }

    /// An entry of a list.
    pub fn workflow_summary(&self, job: &Job) -> Value {
        self.workflow_with(job, None, None)
    }

    pub fn node(&self, node: &Node) -> Value {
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
            "externalId": text(&node.external_id),
            "externalStatus": text(&node.external_status),
            "externalChildIDs": text(&node.external_child_ids),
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
                "startTime": self.zone.format(attempt.start_time),
                "endTime": self.date(attempt.end_time),
                "consoleUrl": text(&node.console_url),
                "externalChildIDs": null,
            })
        });
        json!({ "retries": entries.collect::<Value>() })
    }

    fn workflow_with(&self, job: &Job, app_path: Option<&str>, conf: Option<String>) -> Value {
        json!({
            "id": job.id,
            "appName": job.name,
            "appPath": app_path,
            "externalId": text(&job.external_id),
            "parentId": text(&job.parent_id),
            "conf": conf,
            "status": job.status().name(),
            "user": job.user,
            "group": text(&job.acl),
            "acl": text(&job.acl),
            "run": if let Some(Detail::Workflow(workflow)) = &job.detail { workflow.run } else { 0 },
            "createdTime": self.zone.format(job.created_time),
            "startTime": self.date(job.start_time),
            "endTime": self.date(job.end_time),
            "lastModTime": self.zone.format(job.modified_time),
            "consoleUrl": format!("{}?job={}", self.base_url, job.id),
            "actions": nodes(job).iter().map(|node| self.node(node)).collect::<Value>(),
            "toString": format!("Workflow id[{}] status[{}]", job.id, job.status()),
            "reason": text(&job.reason),
        })
    }

    fn date(&self, millis: Option<i64>) -> Option<String> {
        millis.map(|millis| self.zone.format(millis))
    }
}

fn text(value: &str) -> Option<&str> {
    (!value.is_empty()).then_some(value)
}
