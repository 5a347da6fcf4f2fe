//! One request, as the handlers need it: its version, user, parameters and body.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header;
use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::excerpt;
use howdah_common::settings::{Settings, names};
use howdah_proto::model::Property;

use super::Server;
use super::failure::Failure;
use super::json::View;
use crate::access::Guard;

/// Has room for the largest definition, escaped, in `oozie.jobs.api.generated.xml`.
pub const MAX_BODY_BYTES: usize = 32 << 20;
const MAX_BODY_WAIT: Duration = Duration::from_secs(300);
/// Such a body is parsed in less time than it takes to wake a thread.
const MAX_INLINE_BODY_BYTES: usize = 8 << 10;
const BODY_NAME: &str = "the request's body";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V0,
    V1,
    V2,
}

impl Version {
    pub fn parse(segment: &str) -> Option<Self> {
        match segment {
            "v0" => Some(Self::V0),
            "v1" => Some(Self::V1),
            "v2" => Some(Self::V2),
            _ => None,
        }
    }
}

/// The query. A `;` in it is data, and of a repeated name the first counts.
pub struct Params(Vec<(String, String)>);

impl Params {
    pub fn parse(query: &str) -> Self {
        Self(form_urlencoded::parse(query.as_bytes()).into_owned().collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.0
    }

    /// For a parameter that clients send empty when they have no value for it.
    pub fn filled(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|value| !value.trim().is_empty())
    }

    /// As Java reads a boolean: whatever is not `true` is false.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.filled(name).map(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn number<N: FromStr>(&self, name: &str) -> Result<Option<N>, Failure> {
        let unfit = |text| format!("`{name}` must be a whole number, not \"{}\"", excerpt(text));
        self.filled(name)
            .map(|text| text.trim().parse().map_err(|_| Failure::new(Code::E1603, unfit(text))))
            .transpose()
    }

    pub fn require(&self, name: &str) -> Result<&str, Failure> {
        self.get(name).ok_or_else(|| Failure::new(Code::E0305, format!("the parameter `{name}` is missing")))
    }

    /// Refuses a parameter that belongs to another method, which is a sign that the caller used the wrong one.
    pub fn forbid(&self, name: &str, method: &str) -> Result<(), Failure> {
        match self.get(name) {
            Some(_) => Err(Failure::new(Code::E0302, format!("the parameter `{name}` needs the method {method}"))),
            None => Ok(()),
        }
    }

    /// `offset` and `len`. Oozie counts from 1, and takes a number below 1 for none.
    pub fn page(&self) -> Result<Page, Failure> {
        let skip = self.positive("offset")?.map_or(0, |offset| offset - 1);
        Ok(Page { skip, limit: self.positive("len")? })
    }

    pub fn positive(&self, name: &str) -> Result<Option<u32>, Failure> {
        Ok(self.number::<i32>(name)?.filter(|number| *number > 0).map(i32::unsigned_abs))
    }
}

#[derive(Clone, Copy)]
pub struct Page {
    pub skip: u32,
    pub limit: Option<u32>,
}

pub struct Call {
    pub jobs: Guard,
    pub settings: Arc<Settings>,
    pub version: Version,
    /// Empty for an anonymous caller.
    pub user: String,
    pub params: Params,
    pub view: View,
    /// From `Idempotency-Key`, with which a caller makes a repeat harmless. Empty without one.
    pub request_id: String,
}

impl Call {
    pub fn new(server: Server, version: Version, user: String, params: Params, request: &Request) -> Self {
        let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
        let host = host.or(request.uri().authority().map(|it| it.as_str())).unwrap_or("localhost");
        let view = View::new(params.get("timezone").unwrap_or_default(), url(&server.settings, host), version);
        let key = request.headers().get("idempotency-key").and_then(|key| key.to_str().ok());
        let request_id = key.unwrap_or_default().into();
        Self { jobs: server.jobs, settings: server.settings, version, user, params, view, request_id }
    }

    /// Refuses `feature` to a caller of an earlier version, as Oozie does.
    pub fn needs_v2(&self, feature: &str) -> Result<(), Failure> {
        match self.version {
            Version::V2 => Ok(()),
            _ => Err(Failure::new(Code::E0302, format!("`{feature}` is only in v2 of the API"))),
        }
    }
}

/// Of the master at `address`.
pub fn url(settings: &Settings, address: &str) -> String {
    format!("{}://{address}/oozie", if settings.site.contains(names::TLS_CERT) { "https" } else { "http" })
}

/// Oozie wants this content type on some calls that have no body.
pub fn needs_xml(request: &Request) -> Result<(), Failure> {
    needs_media_type(request, "application/xml")
}

pub fn needs_media_type(request: &Request, wanted: &str) -> Result<(), Failure> {
    let content_type = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = content_type.and_then(|value| value.split(';').next()).unwrap_or_default().trim();
    if !media_type.eq_ignore_ascii_case(wanted) {
        let message = format!("the content type must be {wanted}, not \"{}\"", excerpt(media_type));
        return Err(Failure::new(Code::E0300, message));
    }
    Ok(())
}

/// A body that declares itself too long is refused unread.
pub async fn body(request: Request, max_bytes: usize) -> Result<Bytes, Failure> {
    let refuse =
        |cause| Failure::new(Code::E0307, format!("{BODY_NAME} must arrive whole, within {max_bytes} bytes: {cause}"));
    let declared = request.body().size_hint().lower();
    if declared > max_bytes as u64 {
        return Err(refuse(format!("it has {declared}")));
    }
    let read = tokio::time::timeout(MAX_BODY_WAIT, axum::body::to_bytes(request.into_body(), max_bytes)).await;
    read.map_err(|_| refuse(format!("it took over {} s", MAX_BODY_WAIT.as_secs())))?
        .map_err(|it| refuse(it.to_string()))
}

/// Reads a body of configuration XML. An empty body has no properties.
pub async fn properties(request: Request) -> Result<Vec<Property>, Failure> {
    needs_xml(&request)?;
    let body = body(request, MAX_BODY_BYTES).await?;
    if body.is_empty() {
        return Ok(Vec::new());
    }
    // Parsing megabytes on an async thread would hold up Raft's heartbeats.
    let is_small = body.len() <= MAX_INLINE_BODY_BYTES;
    let parse = move || Configuration::from_xml(BODY_NAME, &body);
    let parsed = if is_small { Ok(parse()) } else { tokio::task::spawn_blocking(parse).await };
    let (configuration, warning) = parsed.map_err(|error| Failure::new(Code::E0307, error.to_string()))??;
    if let Some(warning) = warning {
        tracing::warn!("{warning}");
    }
    Ok(configuration.iter().map(|(name, value)| Property::new(name, value)).collect())
}
