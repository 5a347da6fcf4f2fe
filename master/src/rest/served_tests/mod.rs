//! The routes, called over HTTP on a real master. Its workflows have only control nodes, and so need no worker.

mod administration;
mod schedules;
mod workflows;

use std::time::{Duration, Instant};

use howdah_common::configuration::Configuration;
use howdah_common::names::APP_PATH;
use howdah_common::settings::Settings;
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;

use crate::{Master, Options};

/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(90);
const DEFINITION: &str = r#"<workflow-app xmlns="uri:oozie:workflow:1.0" name="gate">
<start to="check"/>
<decision name="check"><switch><case to="end">${open}</case><default to="stop"/></switch></decision>
<kill name="stop"><message>the gate is shut</message></kill>
<end name="end"/></workflow-app>"#;

struct Server {
    address: String,
    folder: TempDir,
    master: Master,
}

impl Server {
    async fn start() -> Self {
        Self::with_site(&[]).await
    }

    async fn with_site(site: &[(&str, &str)]) -> Self {
        let (folder, listener) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        std::fs::write(folder.path().join("workflow.xml"), DEFINITION).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (peers, data) = ([(1, address.clone())].into(), folder.path().join("data"));
        let settings = Settings::from_site(&site.iter().copied().collect()).unwrap();
        let master = Master::start(Options { id: 1, peers, data, settings }).await.unwrap();
        let serving = master.clone();
        tokio::spawn(async move { serving.serve(listener).await });
        Self { address, folder, master }
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}", self.folder.path().join(name).display())
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join(name), text).unwrap();
    }

    /// `request` is a method and a path from the root.
    async fn raw(&self, request: &str, body: String) -> reqwest::Response {
        let (method, path) = request.split_once(' ').unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).build().unwrap();
        let request = client.request(method.parse::<Method>().unwrap(), format!("http://{}{path}", self.address));
        request.header("content-type", "application/xml").body(body).send().await.unwrap()
    }

    /// The path is below `/oozie/`. Gives the status and any error code, and the body.
    async fn send(&self, request: &str, body: String) -> (String, String) {
        let reply = self.raw(&request.replacen(' ', " /oozie/", 1), body).await;
        let code = reply.headers().get("oozie-error-code").map_or("", |code| code.to_str().unwrap());
        (format!("{} {code}", reply.status().as_u16()).trim().to_owned(), reply.text().await.unwrap())
    }

    /// The reply is JSON if it can be read as that.
    async fn call(&self, request: &str, properties: &[(&str, &str)]) -> (String, Value) {
        let body = properties.iter().copied().collect::<Configuration>().to_xml();
        let (outcome, text) = self.send(request, body).await;
        (outcome, serde_json::from_str(&text).unwrap_or(text.into()))
    }

    async fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), &[]).await.1
    }

    async fn text(&self, path: &str) -> String {
        let (outcome, text) = self.send(&format!("GET {path}"), String::new()).await;
        assert_eq!(outcome, "200", "{text}");
        text
    }

    async fn put(&self, path: &str) -> Value {
        let (outcome, body) = self.call(&format!("PUT {path}"), &[]).await;
        assert_eq!(outcome, "200", "{body}");
        body
    }

    async fn post(&self, query: &str, properties: &[(&str, &str)]) -> String {
        let (outcome, body) = self.call(&format!("POST v2/jobs?user.name=ann&{query}"), properties).await;
        assert_eq!(outcome, "201", "{body}");
        body["id"].as_str().unwrap().to_owned()
    }

    async fn submit(&self, query: &str, open: &str) -> String {
        self.post(query, &[(APP_PATH, &self.uri("")), ("open", open), ("oozie.wf.external.id", open)]).await
    }

    async fn until(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let start = Instant::now();
        loop {
            let found = self.get(path).await;
            if holds(&found) {
                return found;
            }
            assert!(start.elapsed() < DEADLINE, "gave up waiting on {path}: {found:#}");
        }
    }

    async fn ended(&self, id: &str) -> Value {
        self.until(&format!("v1/job/{id}"), |job| job["status"] != "RUNNING" && job["status"] != "PREP").await
    }

    async fn metric(&self, name: &str) -> f64 {
        let page = self.raw("GET /metrics", String::new()).await.text().await.unwrap();
        page.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')).expect(&page).parse().unwrap()
    }
}

fn pick(record: &Value, names: &str) -> Value {
    names.split(' ').map(|name| record[name].clone()).collect()
}
