//! How a job ended, for people and as JSON.

use std::collections::HashMap;
use std::fmt::Write;

use futures::FutureExt;
use futures::future::BoxFuture;
use howdah_client::{Client, Error, PageQuery};
use howdah_common::id::{JobId, JobKind};
use howdah_common::text::counted;
use howdah_common::time::Timestamp;
use howdah_proto::api::{Coordinator, Job, Node, Slot, job::Detail};
use howdah_proto::model::{JobStatus, NodeStatus};
use serde_json::{Value, json};

const MAX_DESCRIBED_SLOTS: u32 = 5;
const MAX_LISTED_SLOTS: u32 = 1000;

/// Which of a coordinator's slots to fetch.
#[derive(Clone, Copy)]
pub enum SlotChoice {
    Latest,
    /// The first few that did not succeed.
    Failed,
}

impl SlotChoice {
    fn query(self) -> PageQuery {
        match self {
            Self::Latest => PageQuery { newest_first: true, limit: Some(MAX_LISTED_SLOTS), ..PageQuery::default() },
            Self::Failed => PageQuery {
                filter: "status=FAILED;status=KILLED;status=TIMEDOUT".to_owned(),
                limit: Some(MAX_DESCRIBED_SLOTS),
                ..PageQuery::default()
            },
        }
    }
}

/// A job, and the jobs that it started.
pub struct Tree {
    job: Job,
    /// By id.
    children: HashMap<String, Tree>,
}

impl Tree {
    pub fn fetch<'a>(client: &'a Client, id: &'a str, choice: SlotChoice) -> BoxFuture<'a, Result<Self, Error>> {
        async move {
            let is_coordinator = JobId::split(id).0.kind() == JobKind::Coordinator;
            let mut job =
                client.job_page(id, if is_coordinator { choice.query() } else { PageQuery::default() }).await?;
            let started: Vec<_> = match &mut job.detail {
                Some(Detail::Workflow(workflow)) => {
                    let has_child = |node: &&Node| node.r#type == "sub-workflow" && node.external_id.ends_with("-W");
                    workflow.nodes.iter().filter(has_child).map(|node| &node.external_id).collect()
                }
                Some(Detail::Coordinator(coordinator)) => {
                    coordinator.slots.sort_by_key(|slot| slot.number);
                    coordinator.slots.iter().map(|slot| &slot.workflow_id).filter(|id| !id.is_empty()).collect()
                }
                Some(Detail::Bundle(bundle)) => bundle.coordinators.iter().map(|member| &member.id).collect(),
                None => Vec::new(),
            };
            let mut children = HashMap::new();
            for id in started {
                children.insert(id.clone(), Self::fetch(client, id, choice).await?);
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
        if let Some(Detail::Coordinator(coordinator)) = &self.job.detail {
            text += &tally(coordinator);
        }
        for member in self.members() {
            _ = write!(text, "\n  {} {}", member.job.name, member.status());
            if let Some(Detail::Coordinator(coordinator)) = &member.job.detail {
                text += &tally(coordinator);
            }
        }
        if self.status() != JobStatus::Succeeded {
            self.describe_failures("", &mut text);
        }
        text
    }

    fn members(&self) -> impl Iterator<Item = &Self> {
        let members = if let Some(Detail::Bundle(bundle)) = &self.job.detail { &bundle.coordinators[..] } else { &[] };
        members.iter().filter_map(|member| self.children.get(&member.id))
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
                "externalChildIDs": text(&node.external_child_ids),
                "stats": text(&node.stats),
                "subWorkflow": self.children.get(&node.external_id).map(Self::json),
            })
        };
        let slot = |slot: &Slot| {
            json!({
                "actionNumber": slot.number,
                "nominalTime": time(Some(slot.nominal_time)),
                "status": slot.status().name(),
                "errorCode": text(&slot.error_code),
                "errorMessage": text(&slot.error_message),
                "workflow": self.children.get(&slot.workflow_id).map(Self::json),
            })
        };
        let mut json = json!({
            "id": self.job.id,
            "appName": self.job.name,
            "status": self.status().name(),
            "startTime": time(self.job.start_time),
            "endTime": time(self.job.end_time),
        });
        match &self.job.detail {
            Some(Detail::Coordinator(Coordinator { slots, counts, total, .. })) => {
                json["errorMessage"] = text(&self.job.reason).into();
                json["total"] = (*total).into();
                json["counts"] = counts.iter().map(|count| (count.status().name(), count.slots)).collect();
                json["actions"] = slots.iter().map(slot).collect();
            }
            Some(Detail::Bundle(_)) => {
                json["errorMessage"] = text(&self.job.reason).into();
                json["coordinators"] = self.members().map(Self::json).collect();
            }
            _ => json["actions"] = nodes(&self.job).iter().map(node).collect(),
        }
        json
    }

    fn describe_failures(&self, path: &str, text: &mut String) {
        if !self.job.reason.is_empty() {
            _ = write!(text, "\n{}", self.job.reason);
        }
        for member in self.members() {
            member.describe_failures(&format!("{}/", member.job.name), text);
        }
        for slot in slots(&self.job) {
            let name = format!("{path}slot {}", slot.number);
            _ = write!(text, "\n{name} ({}) is {}", Timestamp::from_millis(slot.nominal_time), slot.status());
            if !slot.error_message.is_empty() {
                _ = write!(text, ": {}", slot.error_message);
            }
            if let Some(workflow) = self.children.get(&slot.workflow_id) {
                workflow.describe_failures(&format!("{name}/"), text);
            }
        }
        for node in nodes(&self.job).iter().filter(|node| node.r#type == ":KILL:" && node.status() == NodeStatus::Ok) {
            _ = write!(text, "\nThe kill node {path}{} says: {}", node.name, node.error_message);
        }
        let has_failed = |node: &&Node| matches!(node.status(), NodeStatus::Error | NodeStatus::Failed);
        for node in nodes(&self.job).iter().filter(has_failed) {
            let (name, child) = (format!("{path}{}", node.name), self.children.get(&node.external_id));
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

/// Such as `: 3 slots SUCCEEDED, 1 slot KILLED`.
fn tally(coordinator: &Coordinator) -> String {
    let counts = coordinator.counts.iter().map(|count| format!("{} {}", counted(count.slots, "slot"), count.status()));
    match counts.collect::<Vec<_>>().join(", ") {
        counts if counts.is_empty() => counts,
        counts => format!(": {counts}"),
    }
}

fn slots(job: &Job) -> &[Slot] {
    if let Some(Detail::Coordinator(coordinator)) = &job.detail { &coordinator.slots } else { &[] }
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
