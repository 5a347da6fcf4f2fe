//! Calls to the REST API, on whichever master answers.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use howdah_proto::model::OutputStream::{Stderr, Stdout};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Method, Response, StatusCode, Url};
use serde_json::Value;

use super::authentication::{Authentication, asks_for_kerberos};
use super::flags::{self, Common};
use super::{Session, say};
use crate::config::Config;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// A master that says nothing for this long is taken for gone. It gives up on a file system sooner.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(120);
const RETRY_COUNT: &str = "oozie.connection.retry.count";
/// With pauses of 1, 2, 4 and 8 seconds, as in Oozie: scripts count on it to outlast a restart.
const DEFAULT_RETRIES: u32 = 4;
const MAX_PAUSE_SECONDS: u64 = 60;
/// Howdah's code for a cluster that has no leader.
const NO_LEADER: &str = "E0603";

pub struct Server<'a> {
    session: &'a Session,
    flags: &'a Common,
    http: reqwest::Client,
    authentication: Authentication,
    /// Never empty.
    bases: Vec<Url>,
    /// The one that answered last.
    current: Cell<usize>,
    retries: u32,
    debug: bool,
    caller: String,
}

pub struct Call {
    method: Method,
    path: Vec<String>,
    params: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

/// The server's own no.
#[derive(Debug)]
pub struct Refused {
    pub status: StatusCode,
    pub code: String,
    pub message: String,
}

impl Call {
    pub fn new(method: Method, path: &[&str]) -> Self {
        let path = path.iter().map(|segment| (*segment).to_owned()).collect();
        Self { method, path, params: Vec::new(), body: Vec::new() }
    }

    pub fn get(path: &[&str]) -> Self {
        Self::new(Method::GET, path)
    }

    pub fn show(id: &str, what: &str) -> Self {
        Self::get(&["v2", "job", id]).with("show", what)
    }

    pub fn with(self, name: &'static str, value: impl ToString) -> Self {
        self.with_any(name, Some(value))
    }

    pub fn with_any(mut self, name: &'static str, value: Option<impl ToString>) -> Self {
        self.params.extend(value.map(|value| (name, value.to_string())));
        self
    }

    pub fn with_body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }
}

impl<'a> Server<'a> {
    pub fn new(flags: &'a Common, session: &'a Session) -> anyhow::Result<Self> {
        let config = || Config::of_file(std::env::var_os("HOWDAH_CONFIG").map(PathBuf::from).as_deref());
        let addresses = flags::addresses(flags.oozie.as_deref(), || Ok(config()?.oozie))?;
        let is_plain = addresses.iter().all(|address| address.starts_with("http://"));
        let login = if is_plain { Default::default() } else { crate::login::configured(&config()?)? };
        let authentication = Authentication::new(flags, login)?;
        let bases = addresses.iter().map(|address| base_url(address, authentication.scheme()));
        let bases: Vec<_> = bases.collect::<Result<_, _>>()?;
        let settings = &session.words.settings;
        let retries = settings.get(RETRY_COUNT).map(|count| count.trim().parse()).transpose();
        let http = reqwest::Client::builder()
            .default_headers(headers(session)?)
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .tls_built_in_root_certs(false)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT);
        let http =
            if bases.iter().any(|base| base.scheme() == "https") { authentication.with_tls(http)? } else { http };
        let debug_level = std::env::var("OOZIE_DEBUG").ok().and_then(|level| level.trim().parse::<i32>().ok());
        Ok(Self {
            session,
            flags,
            http: http.build()?,
            authentication,
            bases,
            current: Cell::new(0),
            retries: retries
                .with_context(|| format!("{RETRY_COUNT} must be a whole number"))?
                .unwrap_or(DEFAULT_RETRIES),
            debug: debug_level.map_or(flags.debug, |level| level > 0),
            caller: settings.get("user.name").cloned().unwrap_or_else(crate::run::os_user),
        })
    }

    /// Whose job a submission becomes.
    pub fn user(&self) -> &str {
        self.flags.doas.as_deref().unwrap_or(&self.caller)
    }

    /// An empty reply is an empty object.
    pub async fn json(&self, call: Call) -> anyhow::Result<Value> {
        let text = self.text(call).await?;
        let text = if text.trim().is_empty() { "{}" } else { &text };
        serde_json::from_str(text).context("IO_ERROR : the reply is not JSON; check that the URL ends in /oozie")
    }

    pub async fn text(&self, call: Call) -> anyhow::Result<String> {
        self.persist(call, async |reply| Ok(String::from_utf8_lossy(&reply.bytes().await?).into_owned())).await
    }

    /// Prints the reply as it comes, until it ends or its reader leaves.
    pub async fn print(&self, call: Call) -> anyhow::Result<()> {
        let (mut reply, console) = (self.persist(call, async |reply| Ok(reply)).await?, &self.session.console);
        let copy = async {
            while let Some(chunk) = reply.chunk().await? {
                console.write(Stdout, &chunk).await;
            }
            Ok(())
        };
        tokio::select! {
            copied = copy => copied.map_err(|error| anyhow::anyhow!("IO_ERROR : the reply broke off: {}", cause(error))),
            () = console.closed() => Ok(()),
        }
    }

    /// Tries each master in turn, round after round. One request id covers all the tries, so a change is made once.
    async fn persist<T>(&self, call: Call, read: impl AsyncFn(Response) -> reqwest::Result<T>) -> anyhow::Result<T> {
        ensure!(call.path.iter().all(|segment| !segment.trim_matches('.').is_empty()), "the job's id is empty");
        let (request_id, mut may_have_landed, mut round) = (uuid::Uuid::new_v4().to_string(), false, 0);
        loop {
            let mut causes = Vec::new();
            for _ in &self.bases {
                let base = &self.bases[self.current.get()];
                let outcome = match self.send(base, &call, &request_id).await {
                    Ok(reply) if reply.status().is_success() => read(reply).await.map(Ok),
                    Ok(reply) => Ok(Err((is_passing(&reply), Refused::of(reply).await))),
                    Err(error) => Err(error),
                };
                let (was_sent, cause) = match outcome {
                    Ok(Ok(answer)) => return Ok(answer),
                    Ok(Err((false, refused))) => return Err(refused.into()),
                    Ok(Err((true, refused))) => (refused.code == NO_LEADER, refused.message),
                    Err(error) => (!error.is_connect(), cause(error)),
                };
                may_have_landed |= was_sent && call.method != Method::GET;
                causes.push(format!("{}: {cause}", base.authority()));
                self.current.set((self.current.get() + 1) % self.bases.len());
            }
            let (causes, seconds) = (causes.join("; "), 2_u64.saturating_pow(round).min(MAX_PAUSE_SECONDS));
            round += 1;
            if round > self.retries {
                let doubt =
                    if may_have_landed { " The change may have been made: look before you repeat it." } else { "" };
                bail!("IO_ERROR : no master answered ({causes}).{doubt} Check -oozie or OOZIE_URL");
            }
            say(&format!(
                "Connection exception has occurred [ {causes} ]. Trying after {seconds} sec. Retry count = {round}"
            ));
            tokio::time::sleep(Duration::from_secs(seconds)).await;
        }
    }

    async fn send(&self, base: &Url, call: &Call, request_id: &str) -> reqwest::Result<Response> {
        let mut url = base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(&call.path);
        }
        let identity =
            [("user.name", &self.caller)].into_iter().chain(self.flags.doas.iter().map(|user| ("doAs", user)));
        url.query_pairs_mut().extend_pairs(&call.params).extend_pairs(identity);
        if self.debug {
            let stream = if self.flags.json { Stderr } else { Stdout };
            self.session.console.line(stream, &format!("{} {url}", call.method)).await;
        }
        let request = || {
            let request = self.http.request(call.method.clone(), url.clone());
            if call.method == Method::GET {
                return request;
            }
            request
                .header(CONTENT_TYPE, "application/xml")
                .header("Idempotency-Key", request_id)
                .body(call.body.clone())
        };
        self.authentication.send(&url, request).await
    }
}

/// An election or an overload ends by itself, and safe mode does not.
fn is_passing(reply: &Response) -> bool {
    let is_leaderless = reply.headers().get("oozie-error-code").is_some_and(|code| code == NO_LEADER);
    reply.status() == StatusCode::SERVICE_UNAVAILABLE && (is_leaderless || reply.headers().contains_key(RETRY_AFTER))
}

/// The outer errors only repeat the URL.
pub fn cause(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}

impl Refused {
    pub async fn of(reply: Response) -> Self {
        let header = |name: &str| reply.headers().get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
        let (status, code, summary) = (reply.status(), header("oozie-error-code"), header("oozie-error-message"));
        if status == StatusCode::UNAUTHORIZED && (code.is_none() || reply.headers().contains_key(WWW_AUTHENTICATE)) {
            let remedy =
                match (summary.as_deref().map(|text| text.trim_start_matches("E0500: ")), asks_for_kerberos(&reply)) {
                    (Some(cause), _) => cause,
                    (None, true) => "the server asks for Kerberos; run kinit",
                    (None, false) => "check -username and -password",
                };
            return Self {
                status,
                code: "AUTHENTICATION".into(),
                message: format!("Could not authenticate, {remedy}"),
            };
        }
        let lacks_prefix = code.is_none() && status == StatusCode::NOT_FOUND && !reply.url().path().contains("/oozie/");
        let summary = summary.or(lacks_prefix.then(|| "Not Found; a server's URL usually ends in /oozie".to_owned()));
        // The header has only as much of the message as fits on one line of ASCII.
        let body: Option<Value> = reply.bytes().await.ok().and_then(|body| serde_json::from_slice(&body).ok());
        let message = body.and_then(|body| Some(body["errorMessage"].as_str()?.to_owned())).or(summary);
        Self {
            status,
            code: code.unwrap_or_else(|| format!("HTTP error code: {}", status.as_u16())),
            message: message.unwrap_or_else(|| status.canonical_reason().unwrap_or_default().to_owned()),
        }
    }
}

impl std::fmt::Display for Refused {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} : {}", self.code, self.message)
    }
}

impl std::error::Error for Refused {}

/// A bare `HOST:PORT` is taken too, as workers and the SDK write it.
pub fn base_url(address: &str, scheme: &str) -> anyhow::Result<Url> {
    let spelled = if address.contains("://") { address.to_owned() } else { format!("{scheme}://{address}/oozie") };
    // The address is not repeated in this message, which would show the password.
    ensure!(!address.contains('@'), "the server's URL must not name a user; give -username and -password");
    let url = Url::parse(&spelled).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.with_context(|| format!("\"{address}\" is not a server's URL; write http://HOST:PORT/oozie"))
}

/// From `-Dheader:NAME=VALUE` before the command.
fn headers(session: &Session) -> anyhow::Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (setting, value) in &session.words.settings {
        if let Some(name) = setting.strip_prefix("header:") {
            let unfit = || format!("-D{setting} is not a header that HTTP can carry");
            headers.insert(
                HeaderName::try_from(name).with_context(unfit)?,
                HeaderValue::try_from(value).with_context(unfit)?,
            );
        }
    }
    Ok(headers)
}
