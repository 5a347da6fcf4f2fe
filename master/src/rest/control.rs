//! `PUT /job/{id}`: changing one job.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use howdah_common::code::Code;
use howdah_common::diagnostic::excerpt;
use howdah_common::id::JobKind;
use howdah_proto::api::control_request::{
    Change, Ignore, Kill, Operation, Rerun, RerunSlots, Resume, SetSla, Start, Suspend, Update, set_sla,
};
use howdah_proto::api::jobs_server::Jobs;
use howdah_proto::api::{ControlReply, ControlRequest};
use serde_json::{Value, json};
use tonic::Request;

use super::call::{self, Call, Params};
use super::failure::Failure;
use super::job::Subject;
use super::{Answer, json, slots};

const SINCE_V2: [&str; 5] = ["update", "ignore", "sla-enable", "sla-disable", "sla-change"];
const MARKED_AS_XML: [&str; 5] = ["coord-rerun", "bundle-rerun", "sla-enable", "sla-disable", "sla-change"];
const ACTIONS: &str = "start, suspend, resume, kill, rerun, change, coord-rerun, bundle-rerun, update, ignore, \
                       sla-enable, sla-disable or sla-change";

pub async fn control(call: &Call, id: &str, request: axum::extract::Request) -> Answer {
    let params = &call.params;
    params.forbid("show", "GET")?;
    let action = params.require("action")?;
    if SINCE_V2.contains(&action) {
        call.needs_v2(action)?;
    }
    if MARKED_AS_XML.contains(&action) {
        call::needs_xml(&request)?;
    }
    let subject = Subject::of(id);
    let operation = match action {
        "kill" if subject == Subject::Job(JobKind::Coordinator) => kill(params)?,
        "rerun" => Operation::Rerun(Rerun { properties: call::properties(request).await? }),
        "coord-rerun" | "bundle-rerun" if subject == Subject::Job(JobKind::Bundle) => rerun_bundle(params),
        "coord-rerun" | "bundle-rerun" => rerun_slots(params)?,
        "change" => Operation::Change(Change { value: params.require("value")?.into() }),
        "ignore" => ignore(params)?,
        "update" => Operation::Update(Update {
            properties: call::properties(request).await?,
            dry_run: params.flag("dryrun").unwrap_or(false),
            without_diff: !params.flag("diff").unwrap_or(true),
        }),
        "sla-enable" => return set_sla(call, id, set_sla::Change::Alerts(true)).await,
        "sla-disable" => return set_sla(call, id, set_sla::Change::Alerts(false)).await,
        "sla-change" => return set_sla(call, id, set_sla::Change::Limits(params.require("value")?.into())).await,
        _ => plain_operation(action).ok_or_else(|| Failure::bad_value("action", action, ACTIONS))?,
    };
    let lists_slots = match &operation {
        Operation::Kill(Kill { scope }) | Operation::Ignore(Ignore { scope }) => scope.is_some(),
        Operation::RerunSlots(_) => subject != Subject::Job(JobKind::Bundle),
        _ => false,
    };
    let reply = operate(call, id, operation).await?;
    Ok(if lists_slots {
        json::reply(&json!({ "actions": reply.slots.iter().map(|slot| call.view.slot(slot)).collect::<Value>() }))
    } else if action == "update" {
        json::reply(&json!({ "update": { "diff": reply.diff } }))
    } else {
        StatusCode::OK.into_response()
    })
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

pub async fn operate(call: &Call, id: &str, operation: Operation) -> Result<ControlReply, Failure> {
    let (user, job_id) = (call.user.clone(), id.to_owned());
    // These may come several to a call, and a repeat of one changes nothing.
    let needs_no_id = matches!(
        operation,
        Operation::Suspend(_) | Operation::Resume(_) | Operation::Kill(Kill { scope: None }) | Operation::SetSla(_)
    );
    let request_id = if needs_no_id { String::new() } else { call.request_id.clone() };
    let request = ControlRequest { user, job_id, operation: Some(operation), request_id };
    Ok(call.jobs.control(Request::new(request)).await?.into_inner())
}

/// Half a scope is refused: taking it for none would kill the whole coordinator of someone who meant one slot.
fn kill(params: &Params) -> Result<Operation, Failure> {
    Ok(Operation::Kill(Kill { scope: slots::typed_scope(params, Code::E0302)? }))
}

fn ignore(params: &Params) -> Result<Operation, Failure> {
    match params.filled("type") {
        None | Some("action") => Ok(Operation::Ignore(Ignore { scope: params.filled("scope").map(slots::by_numbers) })),
        Some(other) => {
            Err(Failure::new(Code::E1024, format!("slots are ignored by number: `type` cannot be {}", excerpt(other))))
        }
    }
}

fn rerun_slots(params: &Params) -> Result<Operation, Failure> {
    Ok(Operation::RerunSlots(RerunSlots {
        scope: slots::typed_scope(params, Code::E1018)?,
        failed_nodes: params.flag("failed").unwrap_or(false),
        ..rerun_options(params)
    }))
}

fn rerun_bundle(params: &Params) -> Operation {
    Operation::RerunSlots(RerunSlots {
        scope: params.filled("date-scope").map(slots::by_dates),
        coordinators: names(params, "coord-scope"),
        ..rerun_options(params)
    })
}

fn rerun_options(params: &Params) -> RerunSlots {
    let (refresh, keep_outputs) = (params.flag("refresh").unwrap_or(false), params.flag("nocleanup").unwrap_or(false));
    RerunSlots { refresh, keep_outputs, ..Default::default() }
}

async fn set_sla(call: &Call, id: &str, change: set_sla::Change) -> Answer {
    for scope in slots::listed_scopes(&call.params) {
        let request = SetSla { scope, coordinators: names(&call.params, "coordinators"), change: Some(change.clone()) };
        operate(call, id, Operation::SetSla(request)).await?;
    }
    Ok(StatusCode::OK.into_response())
}

fn names(params: &Params, name: &str) -> Vec<String> {
    let listed = params.get(name).unwrap_or_default().split(',').map(str::trim);
    listed.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}
