//! The routes, called over HTTP on a real master. Its workflows have only control nodes, and so need no worker.

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;

use crate::{Master, Options};

const DEFINITION: &str = r#"<workflow-app xmlns="uri:oozie:workflow:1.0" name="gate">
<start to="check"/>
<decision name="check"><switch><case to="end">${open}</case><default to="stop"/></switch></decision>
<kill name="stop"><message>the gate is shut</message></kill>
<end name="end"/></workflow-app>"#;

struct Server {
    url: String,
    folder: TempDir,
}

impl Server {
    async fn start() -> Self {
        let (folder, listener) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        std::fs::write(folder.path().join("workflow.xml"), DEFINITION).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (peers, data) = ([(1, address.clone())].into(), folder.path().join("data"));
        let master = Master::start(Options { id: 1, peers, data, settings: Default::default() }).await.unwrap();
        tokio::spawn(async move { master.serve(listener).await });
        Self { url: format!("http://{address}/oozie"), folder }
    }

    /// `request` is a method and a path. Gives the status and any error code, and the body, as JSON if it is that.
    async fn call(&self, request: &str, properties: &[(&str, &str)]) -> (String, Value) {
        let (method, path) = request.split_once(' ').unwrap();
        let row =
            |(name, value): &(&str, &str)| format!("<property><name>{name}</name><value>{value}</value></property>");
        let reply = (reqwest::Client::builder().no_proxy().build().unwrap())
            .request(Method::from_bytes(method.as_bytes()).unwrap(), format!("{}/{path}", self.url))
            .header("content-type", "application/xml")
            .body(format!("<configuration>{}</configuration>", properties.iter().map(row).collect::<String>()));
        let reply = reply.send().await.unwrap();
        let code = reply.headers().get("oozie-error-code").map_or("", |code| code.to_str().unwrap());
        let outcome = format!("{} {code}", reply.status().as_u16()).trim().to_owned();
        let text = reply.text().await.unwrap();
        (outcome, serde_json::from_str(&text).unwrap_or(text.into()))
    }

    async fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), &[]).await.1
    }

    async fn submit(&self, query: &str, open: &str) -> String {
        let path = format!("file://{}", self.folder.path().display());
        let properties = [("oozie.wf.application.path", path.as_str()), ("open", open), ("oozie.wf.external.id", open)];
        let (outcome, body) = self.call(&format!("POST v2/jobs?user.name=ann&{query}"), &properties).await;
        assert_eq!(outcome, "201", "{body}");
        body["id"].as_str().unwrap().to_owned()
    }

    async fn ended(&self, id: &str) -> Value {
        loop {
            let job = self.get(&format!("v1/job/{id}")).await;
            if job["status"] != "RUNNING" {
                return job;
            }
        }
    }
}

fn pick(record: &Value, names: &str) -> Value {
    names.split(' ').map(|name| record[name].clone()).collect()
}

#[tokio::test]
async fn a_job_is_submitted_started_read_and_rerun() {
    let server = Server::start().await;
    assert_eq!(server.submit("action=dryrun", "false").await, "OK");
    let id = server.submit("", "false").await;
    assert_eq!(server.call(&format!("OPTIONS v2/job/{id}?action=start"), &[]).await.0, "200");
    let prepared = server.get(&format!("v2/job/{id}")).await;
    assert_eq!(pick(&prepared, "status user run startTime actions"), json!(["PREP", "ann", 0, null, []]));
    assert!(prepared["reason"].as_str().unwrap().contains("started"));

    assert_eq!(server.call(&format!("PUT v0/job/{id}?action=start"), &[]).await, ("200".into(), "".into()));
    assert_eq!(pick(&server.ended(&id).await, "status reason"), json!(["KILLED", null]));
    let node = server.get(&format!("v2/job/{id}@stop")).await;
    assert_eq!(pick(&node, "type errorCode errorMessage"), json!([":KILL:", "E0729", "the gate is shut"]));
    let page = server.get(&format!("v2/job/{id}?offset=2&len=1")).await;
    assert_eq!(pick(&page["actions"][0], "name transition"), json!(["check", "stop"]));
    assert_eq!(server.get(&format!("v2/job/{id}?show=definition")).await, DEFINITION);

    let log = async |filter| server.get(&format!("v2/job/{id}?show=log&logfilter={filter}")).await.to_string();
    assert!(log("recent=1h").await.contains(&format!("ACTION[{id}@check]")));
    assert_eq!(log("limit=2").await.matches("JOB[").count(), 2);
    assert_eq!(log("loglevel=FATAL").await, "\"\"");

    let again = [("open", "true"), ("oozie.wf.rerun.failnodes", "false")];
    assert_eq!(server.call(&format!("PUT v2/job/{id}?action=rerun"), &again).await.0, "200");
    assert_eq!(pick(&server.ended(&id).await, "status run"), json!(["SUCCEEDED", 1]));
}

#[tokio::test]
async fn jobs_are_listed_and_killed_by_filter() {
    let server = Server::start().await;
    let (older, newer) = (server.submit("", "false").await, server.submit("", "true").await);
    let page = server.get("v1/jobs?filter=user=ann;status=PREP&offset=2").await;
    assert_eq!(pick(&page, "total offset len"), json!([2, 2, 50]));
    assert_eq!(pick(&page["workflows"][0], "id conf"), json!([older, null]));
    assert_eq!(server.get("v2/jobs?external-id=true").await, json!({ "id": newer }));
    assert_eq!(server.get("v2/jobs?external-id=").await, json!({ "id": "" }));

    assert_eq!(server.call("PUT v2/jobs?action=kill&jobtype=wf", &[]).await.0, "400 E0305");
    server.call("PUT v2/jobs?action=kill&jobtype=wf&filter=name=gate&len=1", &[]).await;
    assert_eq!(server.get(&format!("v2/job/{newer}?show=status")).await, json!({ "status": "KILLED" }));
    assert_eq!(server.get(&format!("v2/job/{older}?show=status")).await, json!({ "status": "PREP" }));
}

#[tokio::test]
async fn wrong_requests_get_oozies_codes() {
    let server = Server::start().await;
    for (request, expected) in [
        ("GET versions", "200"),
        ("GET v0/admin/status", "200"),
        ("GET v9/jobs", "404"),
        ("GET v2/job/none-W", "400 E0604"),
        ("GET v2/job/none-W?show=status", "400 E0605"),
        ("GET v1/job/none-W?show=status", "400 E0302"),
        ("GET v2/job/none-W@a", "400 E0605"),
        ("GET v2/job/none-W?action=kill", "400 E0302"),
        ("PUT v2/job/none-W?action=halt", "400 E0303"),
        ("PUT v2/job/none-W", "400 E0305"),
        ("DELETE v2/job/none-W", "400 E0301"),
        ("GET v2/jobs?filter=size=9", "400 E0420"),
        ("GET v2/jobs?jobtype=pig", "400 E0303"),
    ] {
        assert_eq!(server.call(request, &[]).await.0, expected, "{request}");
    }
}
