//! Oozie's REST API, as a translation onto the `Jobs` service. Every rule about jobs is the service's.

mod admin;
mod call;
mod control;
mod failure;
mod identity;
mod job;
mod jobs;
mod json;
mod log;
#[cfg(test)]
mod served_tests;
mod sla;
mod slots;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use howdah_common::code::Code;
use howdah_common::settings::Settings;
use howdah_proto::api::{OutputChunk, jobs_server};
use howdah_proto::model::Event;
use tonic::codegen::BoxStream;

pub use call::MAX_BODY_BYTES;
use call::{Call, Params, Version};
use failure::Failure;
use identity::Identity;

type Jobs = Arc<dyn jobs_server::Jobs<ReadEventsStream = BoxStream<Event>, ReadOutputStream = BoxStream<OutputChunk>>>;
type Answer = Result<Response, Failure>;

#[derive(Clone)]
struct Server {
    jobs: Jobs,
    settings: Arc<Settings>,
}

/// Everything under `/oozie`. It has no fallback, so it can be merged with the gRPC routes.
pub fn router(jobs: Jobs, settings: Arc<Settings>) -> Router {
    let base = any(|| async { format!("Howdah {}\n", env!("CARGO_PKG_VERSION")) });
    let api = any(|State(server), Path(path), request| answer(server, path, request));
    Router::new()
        .route("/oozie", base.clone())
        .route("/oozie/", base)
        .route("/oozie/{*path}", api)
        .with_state(Server { jobs, settings })
}

async fn answer(server: Server, path: String, request: Request) -> Response {
    let params = Params::parse(request.uri().query().unwrap_or_default());
    let identity = Identity::of(&params, request.headers());
    let mut response = route(server, &path, params, &identity, request).await.into_response();
    response.headers_mut().extend(identity.cookie().map(|cookie| (header::SET_COOKIE, cookie)));
    response
}

async fn route(server: Server, path: &str, params: Params, identity: &Identity, request: Request) -> Answer {
    let method = request.method().clone();
    // The Java client authenticates by sending OPTIONS to the call's own address, `action=kill` included.
    if method == Method::OPTIONS {
        return Ok(StatusCode::OK.into_response());
    }
    let (version, resource) = match path.split('/').filter(|segment| !segment.is_empty()).collect::<Vec<_>>()[..] {
        ["versions"] if method == Method::GET => return Ok(json::reply(&[0, 1, 2].into())),
        [version, ref resource @ ..] => (Version::parse(version), resource.to_vec()),
        [] => (None, Vec::new()),
    };
    let Some(version) = version else { return Ok(StatusCode::NOT_FOUND.into_response()) };
    let call = Call::new(server, version, identity.acting_user(&params)?, params, request.headers());
    match (method.as_str(), &resource[..]) {
        ("POST", ["jobs"]) => jobs::submit(&call, request).await,
        ("GET", ["jobs"]) => jobs::list(&call).await,
        ("PUT", ["jobs"]) => jobs::control_many(&call).await,
        ("GET", ["job", id]) => job::show(&call, id).await,
        ("PUT", ["job", id]) => control::control(&call, id, request).await,
        ("GET", ["sla"]) if version == Version::V1 => sla::events(&call).await,
        ("GET", ["sla"]) if version == Version::V2 => sla::summaries(&call).await,
        ("GET", ["admin", "status"]) => admin::status(&call).await,
        ("GET", ["admin", "build-version"]) => admin::build_version(&call).await,
        _ => Err(Failure::new(Code::E0301, format!("Howdah does not serve {method} /oozie/{path}"))),
    }
}
