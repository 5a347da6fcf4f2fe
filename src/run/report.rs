//! How a job ended, for people and as JSON.

use std::collections::HashMap;
use std::fmt::Write;

use futures::FutureExt;
use futures::future::BoxFuture;
use howdah_client::{Client, Error};
use howdah_common::time::Timestamp;
use howdah_proto::api::{Job, Node, job::Detail};
use howdah_proto::model::{JobStatus, NodeStatus};
use serde_json::{Value, json};

/// A job, and the sub-workflows that its nodes started.
pub struct Tree {
    job: Job,
    children: HashMap<String, Tree>,
}

impl Tree {
    pub fn fetch<'a>(client: &'a Client, id: &'a str) -> BoxFuture<'a, Result<Self, Error>> {
        async move {
            let (job, mut children) = (client.job(id).await?, HashMap::new());
            for node in
                nodes(&job).iter().filter(|node| node.r#type == "sub-workflow" && node.external_id.ends_with("-W"))
            {
                children.insert(node.name.clone(), Self::fetch(client, &node.external_id).await?);
            }
            Ok(Self { job, children })
        }
        .boxed()
    }

    pub fn status(&self) -> JobStatus {
        self.job.status()
    }

    /// One line and, unless the job succeeded, what went wrong, ending with what the failed node wrote to stderr.
    pub fn summary(&self) -> String {
        let Job { name, start_time, end_time, .. } = &self.job;
        let time = |millis: &Option<i64>| Timestamp::from_millis(millis.unwrap_or(self.job.created_time));
        let seconds = time(end_time).since(time(start_time)).as_secs_f64();
        let mut text = format!("{name} {} after {seconds:.1} s", self.status());
        if self.status() != JobStatus::Succeeded {
            self.describe_failures("", &mut text);
        }
        text
    }

    /// Its fields are named as in Oozie's REST API.
    pub fn json(&self) -> Value {
        let node = |node: &Node| {
            json!({
                "name": node.name,
                "type": node.r#type,
                "status": node.status().name(),
                "transition": text(&node.transition),
                "startTime": time(node.start_time),
                "endTime": time(node.end_time),
                "userRetryCount": node.user_retry_count,
                "data": text(&node.data),
                "errorCode": text(&node.error_code),
                "errorMessage": text(&node.error_message),
                "stderrTail": text(&node.stderr_tail),
                "subWorkflow": self.children.get(&node.name).map(Self::json),
            })
        };
        json!({
            "id": self.job.id,
            "appName": self.job.name,
            "status": self.status().name(),
            "startTime": time(self.job.start_time),
            "endTime": time(self.job.end_time),
            "actions": nodes(&self.job).iter().map(node).collect::<Value>(),
        })
    }

    fn describe_failures(&self, path: &str, text: &mut String) {
        for node in nodes(&self.job).iter().filter(|node| node.r#type == ":KILL:" && node.status() == NodeStatus::Ok) {
            _ = write!(text, "\nThe kill node {path}{} says: {}", node.name, node.error_message);
        }
        let has_failed = |node: &&Node| matches!(node.status(), NodeStatus::Error | NodeStatus::Failed);
        for node in nodes(&self.job).iter().filter(has_failed) {
            let (name, child) = (format!("{path}{}", node.name), self.children.get(&node.name));
            _ = match child {
                Some(child) => write!(text, "\n{name} failed: its workflow {} is {}", child.job.name, child.status()),
                None if node.error_code.is_empty() => write!(text, "\n{name} failed: {}", node.error_message),
                None => write!(text, "\n{name} failed with error code {}: {}", node.error_code, node.error_message),
            };
            if !node.stderr_tail.trim().is_empty() {
                _ = write!(text, "\nThe last lines of its stderr:");
                node.stderr_tail.lines().for_each(|line| _ = write!(text, "\n  {line}"));
            }
            if let Some(child) = child {
                child.describe_failures(&format!("{name}/"), text);
            }
        }
    }
}

pub fn refusal_json(code: &str, problems: &str) -> Value {
    json!({ "id": null, "status": null, "errorCode": code, "errorMessage": problems })
}

fn nodes(job: &Job) -> &[Node] {
    if let Some(Detail::Workflow(workflow)) = &job.detail { &workflow.nodes } else { &[] }
}

fn text(value: &str) -> Option<&str> {
    (!value.is_empty()).then_some(value)
}

fn time(millis: Option<i64>) -> Option<String> {
    millis.map(|millis| Timestamp::from_millis(millis).to_string())
}
