//! `/jobs`: submitting, listing, and controlling a page of the list.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use futures::{StreamExt, stream};
use howdah_common::code::Code;
use howdah_proto::MAX_PAGE_ENTRIES;
use howdah_proto::api::jobs_server::Jobs;
use howdah_proto::api::{
    JobList, ListBundleSlotsRequest, ListJobsRequest, SubmitActionRequest, SubmitRequest, submit_request::Mode,
};
use howdah_proto::model::JobKind;
use serde_json::{Value, json};
use tonic::Request;

use super::call::{self, Call, Version};
use super::failure::Failure;
use super::{Answer, control, json};

const DEFAULT_PAGE_JOBS: u32 = 50;
const MAX_CHANGES_AT_ONCE: usize = 64;

pub async fn submit(call: &Call, request: axum::extract::Request) -> Answer {
    let properties = call::properties(request).await?;
    let mode = match call.params.get("action") {
        None => Mode::Submit,
        Some("start") => Mode::Start,
        Some("dryrun") => Mode::DryRun,
        Some(other) => return Err(Failure::bad_value("action", other, "start or dryrun")),
    };
    let (user, request_id) = (call.user.clone(), call.request_id.clone());
    let reply = match call.params.get("jobtype").filter(|_| call.version > Version::V0) {
        Some(_) if mode == Mode::DryRun => return Err(Failure::new(Code::E0302, "`jobtype` allows no dry run")),
        Some(kind) => {
            let request = SubmitActionRequest { user, r#type: kind.into(), properties, request_id };
            call.jobs.submit_action(Request::new(request)).await
        }
        None => {
            let request = SubmitRequest { user, properties, mode: mode.into(), request_id, ..Default::default() };
            call.jobs.submit(Request::new(request)).await
        }
    };
    let reply = reply?.into_inner();
    let mut body = json!({ "id": if mode == Mode::DryRun { reply.dry_run } else { reply.job_id } });
    if !reply.warnings.is_empty() {
        body["warnings"] = reply.warnings.into();
    }
    Ok((StatusCode::CREATED, json::reply(&body)).into_response())
}

pub async fn list(call: &Call) -> Answer {
    call.params.forbid("action", "POST or PUT")?;
    let body = match (call.params.get("bulk").filter(|_| call.version > Version::V0), call.params.get("external-id")) {
        (Some(filter), _) => bundle_slots(call, filter).await?,
        (None, Some(external_id)) => json!({ "id": find_external(call, external_id).await? }),
        (None, None) => page(call, &query(call)?).await?,
    };
    Ok(json::reply(&body))
}

pub async fn control_many(call: &Call) -> Answer {
    let action = call.params.require("action")?;
    let operation = control::plain_operation(action).filter(|_| action != "start");
    let operation = operation.ok_or_else(|| Failure::bad_value("action", action, "kill, suspend or resume"))?;
    // Without these two, a slip of the hand would kill the newest jobs of every user.
    call.params.require("jobtype")?;
    call.params.require("filter")?;
    let query = query(call)?;
    let ids: Vec<String> = fetch(call, query.clone()).await?.jobs.into_iter().map(|job| job.id).collect();
    // Many share a commit. One that fails does not spare the others, and one that was purged meanwhile is no fault.
    let change = |id: String| {
        let operation = operation.clone();
        async move { Failure::allow_absent(control::operate(call, &id, operation).await).map(drop) }
    };
    let outcomes: Vec<_> = stream::iter(ids).map(change).buffered(MAX_CHANGES_AT_ONCE).collect().await;
    outcomes.into_iter().collect::<Result<(), _>>()?;
    let mut body = page(call, &query).await?;
    body["ids"] = json!([]);
    Ok(json::reply(&body))
}

async fn bundle_slots(call: &Call, filter: &str) -> Result<Value, Failure> {
    let page = call.params.page()?;
    let (skip, limit) = (page.skip, page.limit.unwrap_or(DEFAULT_PAGE_JOBS).min(MAX_PAGE_ENTRIES));
    let request = ListBundleSlotsRequest { user: call.user.clone(), filter: filter.into(), skip, limit };
    let list = call.jobs.list_bundle_slots(Request::new(request)).await?.into_inner();
    let entries = list.entries.iter().map(|entry| {
        json!({
            "bulkbundle": entry.bundle.as_ref().map(|job| call.view.job(job)),
            "bulkcoord": entry.coordinator.as_ref().map(|job| call.view.job(job)),
            "bulkaction": entry.slot.as_ref().map(|slot| call.view.slot(slot)),
        })
    });
    Ok(json!({ "total": list.total, "offset": skip + 1, "len": limit, "bulkresponses": entries.collect::<Value>() }))
}

/// Oozie answers an unknown id with an empty one.
async fn find_external(call: &Call, external_id: &str) -> Result<String, Failure> {
    // To the service, an empty id means any.
    if external_id.is_empty() {
        return Ok(String::new());
    }
    let (user, kind) = (call.user.clone(), JobKind::Workflow.into());
    let query = ListJobsRequest { user, kind, limit: 1, external_id: external_id.into(), ..Default::default() };
    Ok(fetch(call, query).await?.jobs.pop().map(|job| job.id).unwrap_or_default())
}

fn query(call: &Call) -> Result<ListJobsRequest, Failure> {
    let kind = match call.params.get("jobtype").filter(|_| call.version > Version::V0).unwrap_or("wf") {
        name if name.contains("wf") => JobKind::Workflow,
        name if name.contains("coord") => JobKind::Coordinator,
        name if name.contains("bundle") => JobKind::Bundle,
        name => return Err(Failure::bad_value("jobtype", name, "wf, coordinator or bundle")),
    };
    let page = call.params.page()?;
    Ok(ListJobsRequest {
        user: call.user.clone(),
        kind: kind.into(),
        filter: call.params.get("filter").unwrap_or_default().into(),
        skip: page.skip,
        limit: page.limit.unwrap_or(DEFAULT_PAGE_JOBS).min(MAX_PAGE_ENTRIES),
        external_id: String::new(),
    })
}

async fn page(call: &Call, query: &ListJobsRequest) -> Result<Value, Failure> {
    let list = fetch(call, query.clone()).await?;
    let key = match query.kind() {
        JobKind::Coordinator => "coordinatorjobs",
        JobKind::Bundle => "bundlejobs",
        JobKind::Workflow | JobKind::Unspecified => "workflows",
    };
    let entries: Value = list.jobs.iter().map(|job| call.view.job(job)).collect();
    Ok(json!({ "total": list.total, "offset": query.skip + 1, "len": query.limit, key: entries }))
}

async fn fetch(call: &Call, query: ListJobsRequest) -> Result<JobList, Failure> {
    Ok(call.jobs.list_jobs(Request::new(query)).await?.into_inner())
}
