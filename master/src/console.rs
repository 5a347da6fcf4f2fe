//! The web console: pages that are rendered here, and that a little script keeps fresh.
//!
//! It is one route, and the query chooses the view. Every link is then relative, and works below any proxy's prefix.

mod assets;
mod audit;
mod bundle;
mod clock;
mod cluster;
mod coordinator;
mod frame;
mod grid;
mod health;
mod job;
mod link;
mod lists;
mod marks;
mod node;
mod now;
mod orders;
mod output;
mod run;
mod slas;
mod slot;
mod timeline;
mod trouble;
mod visit;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Extension, Request, State};
use axum::http::{HeaderValue, Method, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use howdah_common::id::{JobId, JobKind};
use howdah_common::settings::Settings;

use self::frame::Page;
use self::link::Link;
use self::trouble::Trouble;
use self::visit::Visit;
use crate::access::Guard;
use crate::connections::Peer;
use crate::graph::Drawings;

/// Even if a user's text became markup, it could then run nothing and send nothing anywhere.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

type Shown<T = Page> = Result<T, Trouble>;

#[derive(Clone)]
struct Server {
    jobs: Guard,
    settings: Arc<Settings>,
    drawings: Arc<Drawings>,
}

pub fn router(jobs: Guard, settings: Arc<Settings>) -> Router {
    Router::new()
        .route("/", any(answer))
        .route("/oozie", any(answer))
        .route("/oozie/", any(answer))
        .with_state(Server { jobs, settings, drawings: Arc::default() })
}

async fn answer(State(server): State<Server>, Extension(peer): Extension<Peer>, request: Request) -> Response {
    if is_probe(&request) {
        return format!("Howdah {}\n", env!("CARGO_PKG_VERSION")).into_response();
    }
    let mut visit = Visit::of(server, &request);
    let mut response = match serve(&mut visit, &peer, request).await {
        Ok(response) => response,
        Err(trouble) => frame::around(&visit, trouble.page()).await,
    };
    let headers = response.headers_mut();
    headers.extend(visit.identity.cookie().map(|cookie| (header::SET_COOKIE, cookie)));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // Under `no-referrer`, a browser would not name the origin of the console's own forms.
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response
}

/// Scripts and load balancers call `OOZIE_URL` itself to see whether the server is there.
fn is_probe(request: &Request) -> bool {
    let accept = request.headers().get(header::ACCEPT).and_then(|accept| accept.to_str().ok());
    let is_browser = accept.is_some_and(|accept| accept.contains("text/html"));
    match *request.method() {
        Method::GET | Method::HEAD => {
            request.uri().path() == "/oozie" && request.uri().query().is_none() && !is_browser
        }
        Method::POST => request.uri().query().is_none(),
        _ => true,
    }
}

async fn serve(visit: &mut Visit, peer: &Peer, request: Request) -> Shown<Response> {
    visit.admit(peer).await?;
    let visit = &*visit;
    let page = if request.method() == Method::POST {
        return orders::carry_out(visit, request).await;
    } else if let Some(name) = visit.param("asset") {
        return assets::serve(name);
    } else if let Some(attempt) = visit.param("download") {
        return output::download(visit, attempt).await;
    } else if let Some(order) = visit.param("ask") {
        orders::ask(visit, order).await?
    } else if let Some(id) = visit.param("job") {
        match JobId::split(id) {
            (job, node) if job.kind() == JobKind::Workflow => run::page(visit, job.as_str(), node).await?,
            (job, _) if job.kind() == JobKind::Bundle => bundle::page(visit, id).await?,
            (_, Some(_)) => slot::page(visit, id).await?,
            (_, None) => coordinator::page(visit, id).await?,
        }
    } else {
        match visit.param("view").unwrap_or("now") {
            "now" => now::page(visit).await?,
            "workflows" => lists::page(visit, JobKind::Workflow).await?,
            "coordinators" => lists::page(visit, JobKind::Coordinator).await?,
            "bundles" => lists::page(visit, JobKind::Bundle).await?,
            "search" => match visit.param("find").filter(|text| lists::is_id(text)) {
                Some(id) => return Ok(Link::job(id).redirect()),
                None => lists::search(visit).await?,
            },
            "slas" => slas::page(visit).await?,
            "cluster" => cluster::page(visit).await?,
            "audit" => audit::page(visit).await?,
            "submit" => orders::submit::page(visit),
            other => return Err(Trouble::no_such("view", other)),
        }
    };
    Ok(frame::around(visit, page).await)
}
