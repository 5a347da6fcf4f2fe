//! `/job/{id}`: showing and controlling one job or node.

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use howdah_common::code::Code;
use howdah_common::id::JobId;
use howdah_proto::api::control_request::{Kill, Operation, Rerun, Resume, Start, Suspend};
use howdah_proto::api::{ControlRequest, GetDefinitionRequest, GetJobRequest, Job, Node};
use serde_json::json;
use tonic::Request;

use super::call::{self, Call, Page};
use super::failure::Failure;
use super::log::{self, Extent};
use super::{Answer, json};

const NO_NODES: Page = Page { skip: 0, limit: Some(0) };
const ALL_NODES: Page = Page { skip: 0, limit: None };

pub async fn show(call: &Call, id: &str) -> Answer {
    call.params.forbid("action", "PUT")?;
    let show = call.params.get("show").unwrap_or("info");
    if matches!(show, "status" | "retries" | "errorlog" | "auditlog") {
        call.needs_v2(show)?;
    }
    let names_a_node = JobId::split(id).1.is_some();
    match show {
        "info" if names_a_node => Ok(json::reply(&call.view.node(&node(call, id).await?))),
        "info" => Ok(json::reply(&call.view.workflow(&get(call, id, call.params.page()?).await?))),
        "status" | "definition" if names_a_node => {
            Err(Failure::new(Code::E0302, format!("`{show}` takes a job's id; use show=info for a node")))
        }
        "status" => {
            let job = get(call, id, NO_NODES).await.map_err(|failure| failure.recode(Code::E0604, Code::E0605))?;
            Ok(json::reply(&json!({ "status": job.status().name() })))
        }
        "definition" => definition(call, id).await,
        "retries" if names_a_node => Ok(json::reply(&call.view.retries(&node(call, id).await?))),
        "retries" => Err(Failure::new(Code::E0302, "`retries` takes a node's id, such as JOB@NODE")),
        "log" => job_log(call, id, Extent::All).await,
        "errorlog" => job_log(call, id, Extent::Errors).await,
        "auditlog" => job_log(call, id, Extent::JobChanges).await,
        "graph" | "allruns" | "missing-dependencies" | "wf-actions" | "jmstopic" => Err(not_served("show", show)),
        _ => Err(Failure::bad_value("show", show, "info, definition, status, retries, log, errorlog or auditlog")),
    }
}

pub async fn control(call: &Call, id: &str, request: axum::extract::Request) -> Answer {
    call.params.forbid("show", "GET")?;
    let operation = match call.params.require("action")? {
        "rerun" => Operation::Rerun(Rerun { properties: call::properties(request).await? }),
        action @ ("change" | "coord-rerun" | "bundle-rerun" | "update" | "ignore" | "sla-enable" | "sla-disable"
        | "sla-change") => return Err(not_served("action", action)),
        action => plain_operation(action)
            .ok_or_else(|| Failure::bad_value("action", action, "start, suspend, resume, kill or rerun"))?,
    };
    operate(call, id, operation).await?;
    Ok(StatusCode::OK.into_response())
}

/// An `action` that takes no parameters.
pub fn plain_operation(action: &str) -> Option<Operation> {
    match action {
        "start" => Some(Operation::Start(Start {})),
        "suspend" => Some(Operation::Suspend(Suspend {})),
        "resume" => Some(Operation::Resume(Resume {})),
        "kill" => Some(Operation::Kill(Kill::default())),
        _ => None,
    }
}

pub async fn operate(call: &Call, id: &str, operation: Operation) -> Result<(), Failure> {
    let (user, job_id) = (call.user.clone(), id.to_owned());
    let request = ControlRequest { user, job_id, operation: Some(operation), request_id: String::new() };
    call.jobs.control(Request::new(request)).await?;
    Ok(())
}

fn not_served(parameter: &str, value: &str) -> Failure {
    Failure::new(Code::E0302, format!("Howdah does not serve {parameter}={value} yet"))
}

async fn get(call: &Call, id: &str, page: Page) -> Result<Job, Failure> {
    let request = GetJobRequest {
        user: call.user.clone(),
        id: id.into(),
        skip: page.skip,
        limit: page.limit,
        ..Default::default()
    };
    Ok(call.jobs.get_job(Request::new(request)).await?.into_inner())
}

async fn node(call: &Call, id: &str) -> Result<Node, Failure> {
    let job = get(call, id, ALL_NODES).await.map_err(|failure| failure.recode(Code::E0604, Code::E0605))?;
    json::nodes(&job).first().cloned().ok_or_else(|| Failure::new(Code::E0605, format!("there is no node {id}")))
}

async fn definition(call: &Call, id: &str) -> Answer {
    let request = GetDefinitionRequest { user: call.user.clone(), job_id: id.into() };
    let xml = call.jobs.get_definition(Request::new(request)).await?.into_inner().xml;
    // A browser would otherwise run any XHTML script that a user has put in a definition.
    let headers =
        [(header::CONTENT_TYPE, "application/xml;charset=UTF-8"), (header::CONTENT_SECURITY_POLICY, "sandbox")];
    Ok((headers, xml).into_response())
}

async fn job_log(call: &Call, id: &str, extent: Extent) -> Answer {
    let (job_id, node) = JobId::split(id);
    log::show(call, &get(call, job_id.as_str(), NO_NODES).await?, node, extent).await
}
