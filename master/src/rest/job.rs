//! `GET /job/{id}`: showing one job, node or slot.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use howdah_common::code::Code;
use howdah_common::diagnostic::excerpt;
use howdah_common::id::{JobId, JobKind};
use howdah_proto::api::jobs_server::Jobs;
use howdah_proto::api::{GetDefinitionRequest, GetGraphRequest, GetJobRequest, Job, Node, ReadLogRequest, Slot};
use howdah_proto::api::{get_graph_request::Format, read_log_request::Extent};
use serde_json::{Value, json};
use tonic::Request;

use super::call::Call;
use super::failure::Failure;
use super::{Answer, json, slots};

const SINCE_V2: [&str; 7] =
    ["status", "retries", "errorlog", "auditlog", "missing-dependencies", "wf-actions", "jmstopic"];
const SHOWS: &str = "info, definition, status, log, errorlog, auditlog, graph, retries, allruns, \
                     missing-dependencies or wf-actions";

/// What an id names, going by its shape alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Job(JobKind),
    Node,
    Slot,
}

impl Subject {
    pub fn of(id: &str) -> Self {
        match JobId::split(id) {
            (job, None) => Self::Job(job.kind()),
            (job, Some(_)) if job.kind() == JobKind::Workflow => Self::Node,
            (_, Some(_)) => Self::Slot,
        }
    }
}

pub async fn show(call: &Call, id: &str) -> Answer {
    const COORDINATOR: Subject = Subject::Job(JobKind::Coordinator);
    call.params.forbid("action", "PUT")?;
    let show = call.params.get("show").unwrap_or("info");
    if SINCE_V2.contains(&show) {
        call.needs_v2(show)?;
    }
    let takes = |what: &str| Failure::new(Code::E0302, format!("show={show} takes the id of {what}"));
    let body = match (show, Subject::of(id)) {
        ("info", Subject::Node) => call.view.node(&node(call, id).await?),
        ("info", Subject::Slot) => call.view.slot(&slot(call, id).await?),
        ("info", COORDINATOR) => call.view.job(&slots::page(call, id).await?),
        ("info", Subject::Job(_)) => call.view.job(&with_nodes(call, id).await?),
        ("status", Subject::Job(_)) => status(call, id).await?,
        ("status", Subject::Slot) => json!({ "status": slot(call, id).await?.status().name() }),
        ("status", Subject::Node) => return Err(takes("a job or slot; use show=info for a node")),
        ("definition", Subject::Job(_)) => return Ok(xml_reply(definition(call, id).await?)),
        ("definition", _) => return Err(takes("a job")),
        ("retries", Subject::Node) => call.view.retries(&node(call, id).await?),
        ("retries", _) => return Err(takes("a node, such as JOB@NODE")),
        ("allruns", COORDINATOR | Subject::Slot) => slots::all_runs(call, id).await?,
        ("missing-dependencies", COORDINATOR | Subject::Slot) => slots::missing(call, id).await?,
        ("wf-actions", COORDINATOR) => slots::node_of_each(call, id).await?,
        ("allruns" | "missing-dependencies" | "wf-actions", _) => return Err(takes("a coordinator")),
        ("log", _) => return job_log(call, id, Extent::All).await,
        ("errorlog", _) => return job_log(call, id, Extent::Errors).await,
        ("auditlog", _) => return job_log(call, id, Extent::Audit).await,
        ("graph", _) => return graph(call, id).await,
        ("jmstopic", _) => return Err(Failure::no_jms().recode(Code::E1601, Code::E1602)),
        _ => return Err(Failure::bad_value("show", show, SHOWS)),
    };
    Ok(json::reply(&body))
}

pub async fn get(call: &Call, request: GetJobRequest) -> Result<Job, Failure> {
    Ok(call.jobs.get_job(Request::new(GetJobRequest { user: call.user.clone(), ..request })).await?.into_inner())
}

/// Without its nodes or slots.
pub async fn bare(call: &Call, id: &str) -> Result<Job, Failure> {
    get(call, GetJobRequest { id: id.into(), limit: Some(0), ..Default::default() }).await
}

pub async fn whole(call: &Call, id: &str) -> Result<Job, Failure> {
    get(call, GetJobRequest { id: id.into(), ..Default::default() }).await
}

pub async fn node(call: &Call, id: &str) -> Result<Node, Failure> {
    json::nodes(&whole(call, id).await?).first().cloned().ok_or_else(|| no_such_action(id))
}

pub async fn slot(call: &Call, id: &str) -> Result<Slot, Failure> {
    json::slots(&whole(call, id).await?).first().cloned().ok_or_else(|| no_such_action(id))
}

pub async fn definition(call: &Call, id: &str) -> Result<String, Failure> {
    let request = GetDefinitionRequest { user: call.user.clone(), job_id: id.into() };
    Ok(call.jobs.get_definition(Request::new(request)).await?.into_inner().xml)
}

pub fn xml_reply(xml: String) -> Response {
    // A browser would otherwise run any XHTML script that a user has put in a definition.
    let headers =
        [(header::CONTENT_TYPE, "application/xml;charset=UTF-8"), (header::CONTENT_SECURITY_POLICY, "sandbox")];
    (headers, xml).into_response()
}

fn no_such_action(id: &str) -> Failure {
    Failure::new(Code::E0605, format!("Action does not exist [{}]", excerpt(id)))
}

async fn with_nodes(call: &Call, id: &str) -> Result<Job, Failure> {
    let page = call.params.page()?;
    get(call, GetJobRequest { id: id.into(), skip: page.skip, limit: page.limit, ..Default::default() }).await
}

async fn status(call: &Call, id: &str) -> Result<Value, Failure> {
    let job = bare(call, id).await.map_err(|failure| failure.recode(Code::E0604, Code::E0605))?;
    Ok(json!({ "status": job.status().name() }))
}

async fn job_log(call: &Call, id: &str, extent: Extent) -> Answer {
    let is_scoped = Subject::of(id) == Subject::Job(JobKind::Coordinator) && call.params.filled("scope").is_some();
    let request = ReadLogRequest {
        user: call.user.clone(),
        id: id.into(),
        extent: extent.into(),
        filter: call.params.get("logfilter").unwrap_or_default().into(),
        scope: if is_scoped { slots::typed_scope(&call.params, Code::E0302)? } else { None },
    };
    let texts = call.jobs.read_log(Request::new(request)).await?.into_inner().map_ok(|lines| lines.text);
    Ok(([(header::CONTENT_TYPE, "text/plain;charset=UTF-8")], Body::from_stream(texts)).into_response())
}

async fn graph(call: &Call, id: &str) -> Answer {
    let format = match call.params.filled("format").map(str::to_ascii_lowercase).as_deref() {
        None | Some("png") => Format::Png,
        Some("svg") => Format::Svg,
        Some("dot") => Format::Dot,
        Some(other) => return Err(Failure::bad_value("format", other, "png, svg or dot")),
    };
    let is_yes = |value: &str| ["true", "yes", "1"].iter().any(|yes| yes.eq_ignore_ascii_case(value));
    let show_kill = call.params.get("show-kill").is_some_and(is_yes);
    let request = GetGraphRequest { user: call.user.clone(), job_id: id.into(), format: format.into(), show_kill };
    let graph = call.jobs.get_graph(Request::new(request)).await?.into_inner();
    Ok(([(header::CONTENT_TYPE, graph.media_type)], graph.data).into_response())
}
