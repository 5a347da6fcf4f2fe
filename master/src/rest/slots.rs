//! The ways of naming some slots of a coordinator, and the reads that are about them.

use std::collections::BTreeMap;

use howdah_common::code::Code;
use howdah_common::diagnostic::excerpt;
use howdah_proto::api::{GetJobRequest, Job, Scope, Slot, scope::By};
use serde_json::{Value, json};

use super::call::{Call, Params, Version};
use super::failure::Failure;
use super::job::{self, Subject};
use super::json;

pub fn by_numbers(text: &str) -> Scope {
    Scope { by: Some(By::Numbers(text.into())) }
}

pub fn by_dates(text: &str) -> Scope {
    Scope { by: Some(By::Dates(text.into())) }
}

/// From `type` and `scope`. `code` is the call's own for a wrong `type`.
pub fn typed_scope(params: &Params, code: Code) -> Result<Option<Scope>, Failure> {
    match (params.filled("type"), params.get("scope")) {
        (None, None) => Ok(None),
        (Some("action"), Some(scope)) => Ok(Some(by_numbers(scope))),
        (Some("date"), Some(scope)) => Ok(Some(by_dates(scope))),
        (Some("action" | "date"), None) => Err(Failure::new(Code::E0305, "`type` needs the parameter `scope`")),
        (kind, _) => {
            let kind = excerpt(kind.unwrap_or_default());
            Err(Failure::new(code, format!("with a scope, `type` must be action or date, not \"{kind}\"")))
        }
    }
}

/// From `action-list` and `date`, which add up. With neither, the one scope is none.
pub fn listed_scopes(params: &Params) -> Vec<Option<Scope>> {
    match (params.filled("action-list").map(by_numbers), params.filled("date").map(by_dates)) {
        (Some(numbers), Some(dates)) => vec![Some(numbers), Some(dates)],
        (numbers, dates) => vec![numbers.or(dates)],
    }
}

/// A coordinator with the slots that `offset`, `len`, `filter` and `order` ask for.
pub async fn page(call: &Call, id: &str) -> Result<Job, Failure> {
    let page = call.params.page()?;
    // In v2 a caller who wants slots must say so, if only with a negative `len`.
    let wants_none = call.version == Version::V2 && call.params.number::<i32>("len")?.unwrap_or(0) == 0;
    let request = GetJobRequest {
        id: id.into(),
        skip: page.skip,
        limit: if wants_none { Some(0) } else { page.limit },
        filter: call.params.get("filter").unwrap_or_default().into(),
        newest_first: call.params.get("order") == Some("desc"),
        ..Default::default()
    };
    job::get(call, request).await
}

/// The workflows of one slot, oldest first.
pub async fn all_runs(call: &Call, id: &str) -> Result<Value, Failure> {
    let id = match (Subject::of(id), call.params.get("type"), call.params.filled("scope")) {
        (Subject::Slot, ..) => id.to_owned(),
        (_, Some("action"), Some(number)) => format!("{id}@{number}"),
        _ => return Err(Failure::new(Code::E0305, "show=allruns takes a slot's id, or type=action&scope=NUMBER")),
    };
    let slot = job::slot(call, &id).await?;
    let mut runs = Vec::new();
    for workflow_id in slot.earlier_workflow_ids.iter().map(String::as_str).chain(json::text(&slot.workflow_id)) {
        // An earlier run may have been purged.
        runs.extend(Failure::allow_absent(job::bare(call, workflow_id).await)?.map(|run| {
            let (start, end) = (call.view.date(run.start_time), call.view.date(run.end_time));
            json!({ "id": run.id, "status": run.status().name(), "startTime": start, "endTime": end })
        }));
    }
    Ok(json!({ "workflows": runs }))
}

/// Without a scope it is about the slots that wait.
pub async fn missing(call: &Call, id: &str) -> Result<Value, Failure> {
    let mut entries = BTreeMap::new();
    for scope in listed_scopes(&call.params) {
        let filter = if scope.is_none() { "status=WAITING" } else { "" }.to_owned();
        let request = GetJobRequest { id: id.into(), scope, filter, limit: Some(u32::MAX), ..Default::default() };
        let coordinator = job::get(call, request).await?;
        entries.extend(json::slots(&coordinator).iter().map(|slot| (slot.number, missing_of(slot))));
    }
    Ok(json!({ "missingDependencies": entries.into_values().collect::<Value>() }))
}

fn missing_of(slot: &Slot) -> Value {
    let inputs = slot.missing.iter().map(|input| {
        json!({ "dataSet": input.input, "missingDependencies": ([&input.uris[..], &input.expressions].concat()) })
    });
    let uris = slot.missing.iter().flat_map(|input| &input.uris);
    let blocked_on = uris.chain(slot.missing.iter().flat_map(|input| &input.expressions)).next();
    json!({ "id": slot.number, "blockedOn": blocked_on, "dataSets": inputs.collect::<Value>() })
}

/// `show=wf-actions`: the node of one name in the workflow of each slot on a page.
pub async fn node_of_each(call: &Call, id: &str) -> Result<Value, Failure> {
    let name = call.params.require("action-name")?;
    let mut rows = Vec::new();
    for Slot { number, workflow_id, .. } in json::slots(&page(call, id).await?) {
        let node = match json::text(workflow_id) {
            None => Err("The slot has no workflow yet".to_owned()),
            Some(workflow) => Failure::allow_absent(job::node(call, &format!("{workflow}@{name}")).await)?
                .ok_or_else(|| format!("The workflow {workflow} has not reached a node named {}", excerpt(name))),
        };
        let shown = node.as_ref().ok().map(|node| call.view.node(node));
        rows.push(json!({ "actionNumber": number, "action": shown, "nullReason": node.err() }));
    }
    Ok(json!({ "coordJobId": id, "actions": rows }))
}
