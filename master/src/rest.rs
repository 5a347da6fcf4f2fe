//! Oozie's REST API, as a translation onto the `Jobs` service. Every rule about jobs is the service's.

mod admin;
mod call;
mod callback;
mod control;
mod failure;
mod identity;
mod instruments;
mod job;
mod jobs;
mod json;
#[cfg(test)]
mod served_tests;
mod sla;
mod slots;
#[cfg(test)]
mod tests;
mod validate;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Extension, Path, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use howdah_common::code::Code;
use howdah_common::diagnostic::excerpt;
use howdah_common::settings::Settings;
use howdah_proto::MAX_PAGE_ENTRIES;

use call::{Call, Version};
pub use call::{MAX_BODY_BYTES, url};
pub(crate) use call::{Params, body};
pub(crate) use failure::Failure;
pub(crate) use identity::Identity;

use crate::access::{Caller, Guard};
use crate::connections::Peer;

type Answer = Result<Response, Failure>;

#[derive(Clone)]
struct Server {
    jobs: Guard,
    settings: Arc<Settings>,
}

/// Everything below `/oozie/`. It has no fallback, so it can be merged with the gRPC routes.
pub(crate) fn router(jobs: Guard, settings: Arc<Settings>) -> Router {
    let api =
        any(|State(server), Extension::<Peer>(peer), Path(path), request| answer(server, peer.address, path, request));
    Router::new()
        .route("/oozie/callback", any(callback::accept))
        .route("/oozie/{*path}", api)
        .with_state(Server { jobs, settings })
}

/// As Oozie's clients read an error. `http` replaces the status that its code has.
pub(crate) fn refusal(status: tonic::Status, http: Option<StatusCode>) -> Response {
    http.into_iter().fold(Failure::from(status), Failure::with_status).into_response()
}

async fn answer(mut server: Server, peer: SocketAddr, path: String, request: Request) -> Response {
    let params = Params::parse(request.uri().query().unwrap_or_default());
    let (caller, warning) = (request.extensions().get::<Caller>().cloned(), page_warning(&params));
    let identity = Identity::of(caller.as_ref(), &params, request.headers());
    server.jobs = server.jobs.for_caller(caller);
    let mut response = route(server, &path, params, (&identity, peer), request).await.into_response();
    let headers = response.headers_mut();
    headers.extend(identity.cookie().map(|cookie| (header::SET_COOKIE, cookie)));
    headers.extend(warning.map(|warning| (header::WARNING, warning)));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// Scripts give a huge `len` to mean all, so it is capped and not refused.
fn page_warning(params: &Params) -> Option<HeaderValue> {
    let is_over = |name| params.positive(name).ok().flatten().is_some_and(|len| len > MAX_PAGE_ENTRIES);
    let text = || format!("299 howdah \"a page holds at most {MAX_PAGE_ENTRIES} jobs, slots or SLAs\"");
    ["len", "max-events"].into_iter().any(is_over).then(|| text().try_into().ok()).flatten()
}

async fn route(
    server: Server,
    path: &str,
    params: Params,
    caller: (&Identity, SocketAddr),
    request: Request,
) -> Answer {
    let ((identity, peer), method) = (caller, request.method().clone());
    identity.check_allowed(&server.settings)?;
    // The Java client authenticates by sending OPTIONS to the call's own address, `action=kill` included.
    if method == Method::OPTIONS {
        return Ok(StatusCode::OK.into_response());
    }
    let (version, resource) = match path.split('/').filter(|segment| !segment.is_empty()).collect::<Vec<_>>()[..] {
        ["versions"] if method == Method::GET => return Ok(json::reply(&[0, 1, 2].into())),
        ["versions"] => return Err(Failure::new(Code::E0301, "`versions` needs the method GET")),
        [version, ref resource @ ..] => (Version::parse(version), resource.to_vec()),
        [] => (None, Vec::new()),
    };
    let Some(version) = version else { return Ok(StatusCode::NOT_FOUND.into_response()) };
    let user = identity.acting_user(&params, peer.ip(), &server.settings).await?;
    let call = Call::new(server, version, user, params, &request);
    match (method.as_str(), &resource[..]) {
        ("POST", ["jobs"]) => jobs::submit(&call, request).await,
        ("GET", ["jobs"]) => jobs::list(&call).await,
        ("PUT", ["jobs"]) if version > Version::V0 => jobs::control_many(&call).await,
        ("GET", ["job", id]) => job::show(&call, id).await,
        ("PUT", ["job", id]) => control::control(&call, id, request).await,
        ("GET", ["sla"]) if version == Version::V1 => sla::events(&call).await,
        ("GET", ["sla"]) if version == Version::V2 => sla::summaries(&call).await,
        ("POST", ["validate"]) if version == Version::V2 => validate::validate(&call, request).await,
        ("GET", ["admin", name]) => admin::show(&call, name).await,
        ("PUT", ["admin", "status"]) => admin::set_mode(&call).await,
        ("PUT", ["admin", "purge"]) if version > Version::V0 => admin::purge(&call).await,
        (_, resource) => {
            let failure = Failure::new(Code::E0301, format!("Howdah does not serve {method} /oozie/{}", excerpt(path)));
            let exists = matches!(
                (version, resource),
                (_, ["jobs"] | ["job" | "admin", ..]) | (Version::V1, ["sla"]) | (Version::V2, ["sla" | "validate"])
            );
            Err(if exists { failure } else { failure.with_status(StatusCode::NOT_FOUND) })
        }
    }
}
