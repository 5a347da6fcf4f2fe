//! What every request passes first. It refuses other sites' pages, and finds the [`Caller`].

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, Version, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::settings::names;
use howdah_proto::DO_AS;
use howdah_proto::api::Refusal;
use howdah_security::Role;
use tokio_stream::StreamExt;
use tonic::Status;

use super::accounts::Accounts;
use super::browsers::{self, Names};
use super::logins::{Login, Logins};
use super::{Caller, User, proxy_users};
use crate::connections::{Door, Peer};
use crate::service::Service;
use crate::{Options, rest};

const DISCARD_LIMIT: Duration = Duration::from_secs(5);

struct Gate {
    service: Service,
    site: Configuration,
    names: Names,
    /// `None` without TLS, where nobody is authenticated.
    logins: Option<Logins>,
    accounts: Accounts,
}

/// Who may reach a path at all.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Audience {
    Anyone,
    Users,
    UsersAndMasters,
    Workers,
    Nodes,
    Masters,
}

impl Audience {
    /// A service that is not listed here is for masters alone.
    fn of(path: &str) -> Self {
        match path.strip_prefix('/').and_then(|path| path.split_once('/')).unwrap_or((path, "")) {
            ("/healthz" | "/readyz" | "/metrics", _) | ("oozie", "callback") | ("grpc.health.v1.Health", _) => {
                Self::Anyone
            }
            ("howdah.api.v1.Jobs" | "howdah.access.v1.Access", _) => Self::Users,
            ("howdah.cluster.v1.Cluster", "AddMaster" | "RemoveMaster" | "TransferLeader") => Self::UsersAndMasters,
            ("howdah.cluster.v1.Cluster", _) => Self::Users,
            ("howdah.worker.v1.Workers", _) => Self::Workers,
            ("howdah.archive.v1.Archive", "Identify" | "Store") => Self::Nodes,
            (service, _) if service.starts_with("howdah.") => Self::Masters,
            _ => Self::Users,
        }
    }
}

pub fn around(routes: Router, service: Service, options: &Options, logins: Option<Logins>) -> Router {
    let (site, names) = (options.settings.site.clone(), Names::of(options));
    let gate = Arc::new(Gate { service, site, names, logins, accounts: Accounts::default() });
    routes.layer(from_fn_with_state(gate, pass))
}

async fn pass(State(gate): State<Arc<Gate>>, mut request: Request, next: Next) -> Response {
    let Some(peer) = request.extensions().get::<Peer>().cloned() else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    let path = request.uri().path();
    let (is_grpc, audience) = (["/howdah.", "/grpc."].iter().any(|start| path.starts_with(start)), Audience::of(path));
    let by_name = if matches!(peer.door, Door::Loopback) { gate.names.check(&request) } else { Ok(()) };
    if let Err(cause) = browsers::check_origin(&request).and(by_name) {
        return rest::refusal(denied(Code::E0500, cause), Some(StatusCode::FORBIDDEN));
    } else if is_grpc && request.version() != Version::HTTP_2 {
        // A form could otherwise post a message.
        return (StatusCode::HTTP_VERSION_NOT_SUPPORTED, "gRPC needs HTTP/2\n").into_response();
    }
    let (logins, role) = match (&gate.logins, &peer.door) {
        _ if audience == Audience::Anyone => return next.run(request).await,
        (Some(logins), Door::Tls(role)) => (logins, role.as_ref()),
        (Some(logins), Door::Loopback | Door::Network) => (logins, None),
        (None, _) | (_, Door::Pipe) => {
            request.extensions_mut().insert(Caller::Believed);
            return next.run(request).await;
        }
    };
    let (mut parts, body) = request.into_parts();
    let admitted = match (audience, role) {
        (Audience::Masters | Audience::Nodes | Audience::UsersAndMasters, Some(Role::Master)) => {
            Ok((Some(Caller::Master), Vec::new()))
        }
        (Audience::Workers | Audience::Nodes, Some(Role::Worker)) => Ok((None, Vec::new())),
        (Audience::Users | Audience::UsersAndMasters, None | Some(Role::Client(_))) => {
            let certified = if let Some(Role::Client(user)) = role { Some(user.as_str()) } else { None };
            match logins.identify(&gate.service, (&parts.headers, peer.address.ip()), certified).await {
                Ok(mut login) => {
                    let headers = std::mem::take(&mut login.headers);
                    gate.user(login, &parts, &peer).await.map(|user| (Some(Caller::User(user.into())), headers))
                }
                Err(status) => Err(status),
            }
        }
        (_, Some(role)) => Err(denied(Code::E0500, format!("the certificate of {role} gives no right to this call"))),
        (_, None) => Err(denied(Code::E0500, "this call needs the certificate of a node".to_owned())),
    };
    match admitted {
        Ok((caller, headers)) => {
            caller.map(|caller| parts.extensions.insert(caller));
            let mut response = next.run(Request::from_parts(parts, body)).await;
            response.headers_mut().extend(headers);
            response
        }
        Err(status) if is_grpc => status.into_http(),
        Err(status) => {
            discard(body).await;
            let is_challenge = status.code() == tonic::Code::Unauthenticated;
            let is_throttled = is_challenge && Refusal::of(&status).is_some_and(|it| it.retry_after_ms > 0);
            let mut response = rest::refusal(status, is_throttled.then_some(StatusCode::TOO_MANY_REQUESTS));
            for challenge in logins.challenges().filter(|_| is_challenge && !is_throttled) {
                response.headers_mut().append(header::WWW_AUTHENTICATE, HeaderValue::from_static(challenge));
            }
            response
        }
    }
}

impl Gate {
    /// Whom the call is made for: who logged in, or the user that a proxy user names.
    async fn user(&self, login: Login, request: &axum::http::request::Parts, peer: &Peer) -> Result<User, Status> {
        let query = form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
        let in_query = query.into_owned().find(|(name, _)| name == "doAs").map(|(_, user)| user);
        let in_header = || request.headers.get(DO_AS).map(|user| String::from_utf8_lossy(user.as_bytes()).into_owned());
        let other = in_query.or_else(in_header).filter(|other| !other.trim().is_empty() && *other != login.user);
        let address = peer.address.ip().to_canonical();
        if let Some(other) = &other {
            let checked = proxy_users::check(&self.site, &login.user, address, other).await;
            checked.inspect_err(|cause| tracing::warn!("{cause:?}")).map_err(|cause| denied(Code::E1400, cause))?;
        }
        let account = self.accounts.of(other.as_ref().unwrap_or(&login.user)).await;
        let lists = |setting, name: &String| self.site.get_list(setting).any(|listed| listed.trim() == name);
        let is_admin =
            lists(names::ADMINS, &account.user) || account.groups.iter().any(|it| lists(names::ADMIN_GROUPS, it));
        Ok(User { account, is_admin, proxy: other.map(|_| login.user), method: login.method, address })
    }
}

/// A client that logs in only when it is asked has sent its body already. To hang up on that would lose it the reply.
async fn discard(body: Body) {
    let chunks = body.into_data_stream().map_while(Result::ok);
    _ = tokio::time::timeout(DISCARD_LIMIT, chunks.fold((), |(), _| ())).await;
}

pub fn denied(code: Code, message: String) -> Status {
    Refusal::new(code.as_str(), message).into_status(tonic::Code::PermissionDenied)
}
