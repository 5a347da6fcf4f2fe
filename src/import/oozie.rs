//! Calls to the Oozie server that jobs are moved from. None of Howdah's own logins is ever sent to it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use howdah_client::Login;
use howdah_common::configuration::Configuration;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Url};
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::oozie::{Authentication, Refused, base_url, cause};
use crate::run::os_user;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(120);
/// The server has its own jobs to run meanwhile.
const MAX_OPEN_CALLS: usize = 4;
/// Every change that is made here is harmless to repeat.
const TRIES: u32 = 4;
/// A job's lock was held for too long by one of Oozie's own commands.
const BUSY: &str = "E0606";
const PAGE_JOBS: usize = 500;
const LIVE_STATUSES: &str = "status=PREP;status=RUNNING;status=RUNNINGWITHERROR;status=SUSPENDED;status=PREPSUSPENDED;\
    status=SUSPENDEDWITHERROR;status=PAUSED;status=PREPPAUSED;status=PAUSEDWITHERROR";

pub struct Oozie {
    http: reqwest::Client,
    base: Url,
    authentication: Authentication,
    open_calls: Semaphore,
}

impl Oozie {
    pub fn new(address: &str, authorities: Option<PathBuf>) -> anyhow::Result<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let given =
            variable("HOWDAH_FROM_PASSWORD").map(|it| (variable("HOWDAH_FROM_USER").unwrap_or_else(os_user), it));
        let mut login = Login::default();
        login.authorities = authorities;
        let authentication = Authentication::by(given, login);
        let base = base_url(address.trim(), authentication.scheme()).context("--from")?;
        let http = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false);
        let http = http.connect_timeout(CONNECT_TIMEOUT).read_timeout(SILENCE_TIMEOUT);
        let http = if base.scheme() == "https" { authentication.with_tls(http)? } else { http };
        let http = http.redirect(reqwest::redirect::Policy::none()).build()?;
        Ok(Self { http, base, authentication, open_calls: Semaphore::new(MAX_OPEN_CALLS) })
    }

    /// With the two URLs swapped, or the same, a cutover would stop the jobs that it is to keep running.
    pub async fn check_is_oozie(&self) -> anyhow::Result<()> {
        let status = self.json(&["admin", "status"], &[]).await?;
        ensure!(status.get("masterId").is_none(), "--from names a Howdah server, and not Oozie");
        Ok(())
    }

    /// Bundles, and then the coordinators that are in none of them.
    pub async fn live_jobs(&self, filter: &str) -> anyhow::Result<Vec<String>> {
        let filter = filter.trim().trim_matches(';');
        let filter = match filter {
            "" => LIVE_STATUSES.to_owned(),
            _ if filter.to_lowercase().contains("status=") => filter.to_owned(),
            _ => format!("{filter};{LIVE_STATUSES}"),
        };
        let mut ids: Vec<String> = Vec::new();
        for (kind, list, id) in
            [("bundle", "bundlejobs", "bundleJobId"), ("coordinator", "coordinatorjobs", "coordJobId")]
        {
            // Only coordinators have these, and Oozie refuses them for bundles.
            if kind == "bundle" && ["frequency=", "unit="].iter().any(|name| filter.contains(name)) {
                continue;
            }
            for offset in (1..).step_by(PAGE_JOBS) {
                let (offset, length) = (usize::to_string(&offset), PAGE_JOBS.to_string());
                let query = [("jobtype", kind), ("filter", &filter), ("offset", &offset), ("len", &length)];
                let page = self.json(&["jobs"], &query).await?;
                let page = page[list].as_array().map_or(&[][..], Vec::as_slice);
                for job in page {
                    let is_known = [&job[id], &job["bundleId"]].iter().any(|it| ids.iter().any(|known| *it == known));
                    ids.extend(job[id].as_str().filter(|_| !is_known).map(str::to_owned));
                }
                if page.len() < PAGE_JOBS {
                    break;
                }
            }
        }
        Ok(ids)
    }

    pub async fn info(&self, id: &str, query: &[(&str, &str)]) -> anyhow::Result<Value> {
        self.json(&["job", id], &[query, &[("show", "info"), ("timezone", "GMT")]].concat()).await
    }

    pub async fn definition(&self, id: &str) -> anyhow::Result<String> {
        self.call(Method::GET, &["job", id], &[("show", "definition")]).await
    }

    pub async fn order(&self, id: &str, action: &str, query: &[(&str, &str)]) -> anyhow::Result<()> {
        self.call(Method::PUT, &["job", id], &[query, &[("action", action)]].concat()).await.map(drop)
    }

    pub async fn change(&self, id: &str, value: &str) -> anyhow::Result<()> {
        self.order(id, "change", &[("value", value)]).await
    }

    async fn json(&self, path: &[&str], query: &[(&str, &str)]) -> anyhow::Result<Value> {
        let text = self.call(Method::GET, path, query).await?;
        serde_json::from_str(&text).context("Oozie's reply is not JSON; check that --from ends in /oozie")
    }

    async fn call(&self, method: Method, path: &[&str], query: &[(&str, &str)]) -> anyhow::Result<String> {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v2").extend(path);
        }
        url.query_pairs_mut().extend_pairs(query).append_pair("user.name", &os_user());
        let body = if method == Method::GET { String::new() } else { Configuration::new().to_xml() };
        let request = || {
            self.http.request(method.clone(), url.clone()).header(CONTENT_TYPE, "application/xml").body(body.clone())
        };
        let exchange = async || match self.authentication.send(&url, request).await? {
            reply if reply.status().is_success() => reply.bytes().await.map(Ok),
            reply => Ok(Err(Refused::of(reply).await)),
        };
        let (_turn, mut tries) = (self.open_calls.acquire().await?, 0);
        loop {
            tries += 1;
            match exchange().await {
                Ok(Ok(bytes)) => return Ok(String::from_utf8_lossy(&bytes).into_owned()),
                Ok(Err(refused)) if refused.code != BUSY || tries == TRIES => {
                    return Err(anyhow::Error::new(refused).context("Oozie refused"));
                }
                Err(error) if tries == TRIES => {
                    return Err(anyhow!("Oozie did not answer at {}: {}", self.base.authority(), cause(error)));
                }
                _ => tokio::time::sleep(Duration::from_millis(250) * 2_u32.pow(tries)).await,
            }
        }
    }
}
