//! One master's REST API, and the jobs that it and `howdah run --json` describe.

use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::{Scratch, definitions::configuration, wait_for, wait_until};

const REQUEST_LIMIT: Duration = Duration::from_secs(60);

pub struct Api {
    pub address: String,
    runtime: Runtime,
}

impl Api {
    pub fn new(address: &str) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { address: address.to_owned(), runtime }
    }

    pub fn url(&self) -> String {
        format!("http://{}/oozie", self.address)
    }

    fn call(&self, method: Method, path: &str, body: String) -> Result<Value, String> {
        let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).timeout(REQUEST_LIMIT);
        let request = client.build().unwrap().request(method, format!("{}/v2/{path}", self.url()));
        let exchange = async {
            let reply = request.header("Content-Type", "application/xml").body(body).send().await?;
            Ok::<_, reqwest::Error>((reply.status(), reply.text().await?))
        };
        match self.runtime.block_on(exchange).map_err(|error| format!("{error:?}"))? {
            (status, text) if status.is_success() => Ok(serde_json::from_str(&text).unwrap_or_default()),
            (status, text) => Err(format!("{status}: {text}")),
        }
    }

    #[track_caller]
    pub fn wait_until_ready(&self) {
        wait_until("a master to answer", || self.call(Method::GET, "jobs?len=1", String::new()).is_ok());
    }

    /// A master answers reads before it may vote, so a fault that followed only an answer could cost the majority.
    #[track_caller]
    pub fn wait_until_member(&self) {
        let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).timeout(REQUEST_LIMIT);
        let (client, url) = (client.build().unwrap(), format!("http://{}/readyz", self.address));
        let ask = async || client.get(&url).send().await.and_then(reqwest::Response::error_for_status).is_ok();
        wait_until("a master to be ready", || self.runtime.block_on(ask()));
    }

    /// Before that, the newest kinds of record are refused.
    #[track_caller]
    pub fn wait_until_current(&self, scratch: &Scratch) {
        let is_current = |status: &Value| status["clusterVersion"] == howdah_engine::CLUSTER_VERSION;
        super::Operator(scratch, self).sees("status", "the current cluster version", is_current);
    }

    /// Starts the application in a folder of the scratch folder.
    pub fn start(&self, scratch: &Scratch, app: &str) -> String {
        self.start_with(&[("user.name", "alice"), ("oozie.wf.application.path", &scratch.uri(app))])
    }

    pub fn start_with(&self, properties: &[(&str, &str)]) -> String {
        self.call(Method::POST, "jobs?action=start", configuration(properties)).unwrap()["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn control(&self, id: &str, action: &str) {
        self.call(Method::PUT, &format!("job/{id}?action={action}&user.name=alice"), String::new()).unwrap();
    }

    /// Asks once.
    pub fn job(&self, id: &str) -> Result<Job, String> {
        self.call(Method::GET, &format!("job/{id}?show=info&len=1000"), String::new())
            .map(|job| Job::new(job, String::new()))
    }

    /// Asks through restarts and elections.
    #[track_caller]
    pub fn ended(&self, id: &str) -> Job {
        let has_ended = |job: &Job| ["SUCCEEDED", "KILLED", "FAILED"].contains(&job.status());
        wait_for("the job to end", || self.job(id).ok().filter(has_ended))
    }

    /// The leader's id, as this master knows it.
    pub fn leader(&self) -> Option<u64> {
        self.runtime
            .block_on(async { howdah_client::Client::connect([&self.address]).ok()?.status().await.ok()?.leader_id })
    }
}

pub struct Job {
    pub json: Value,
    /// What `howdah run` printed beside the JSON.
    pub transcript: String,
}

impl Job {
    pub fn new(json: Value, transcript: String) -> Self {
        Self { json, transcript }
    }

    pub fn id(&self) -> &str {
        self.json["id"].as_str().unwrap()
    }

    pub fn status(&self) -> &str {
        self.json["status"].as_str().unwrap()
    }

    /// Empty if the node was not reached, or has no such value.
    pub fn field(&self, node: &str, field: &str) -> &str {
        let node = self.json["actions"].as_array().unwrap().iter().find(|action| action["name"] == node);
        node.and_then(|node| node[field].as_str()).unwrap_or_default()
    }

    /// Of a coordinator's first slot. Empty if it has none yet.
    pub fn first_action(&self, field: &str) -> &str {
        self.json["actions"][0][field].as_str().unwrap_or_default()
    }

    /// The job's status, and then the node's status and error code.
    pub fn ending(&self, node: &str) -> String {
        [self.status(), self.field(node, "status"), self.field(node, "errorCode")].join(" ").trim().to_owned()
    }

    #[track_caller]
    pub fn assert_succeeded(&self) {
        assert_eq!(self.status(), "SUCCEEDED", "{:#}", self.json);
    }
}
