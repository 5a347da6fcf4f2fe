//! A cluster that `howdah cluster init` has set up, and calls to it with one of the certificates in `pki/`.

use std::{fs, os::unix::fs::PermissionsExt, process::Command, time::Duration};

use howdah_client::{Client, Login, Proof};
use howdah_security::tls::{Identity, rest_config};
use reqwest::header::HeaderMap;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::{Job, Process, Scratch, definitions::configuration, free_address, needs, wait_for, wait_until};

/// Shows no certificate.
pub const NOBODY: &str = "";
pub const ADMIN: &str = "user-ada";
pub const ALICE: &str = "user-alice";
pub const BOB: &str = "user-bob";
pub const CAROL: &str = "user-carol";

#[derive(Default)]
pub struct Setup<'a> {
    /// One master, if there is none.
    pub addresses: Vec<String>,
    pub master_flags: &'a [&'a str],
    pub worker_flags: &'a [&'a str],
    /// The nodes see the users of `with-accounts`, and the worker runs actions as them.
    pub has_accounts: bool,
}

pub struct Secured<'a> {
    scratch: &'a Scratch,
    pub addresses: Vec<String>,
    pub masters: Vec<Process>,
    pub worker: Process,
    pub runtime: Runtime,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}

/// If not, it says that the test is skipped.
#[track_caller]
pub fn can_have_accounts() -> bool {
    needs::has("root, to have accounts of its own", &["unshare", "--mount", "true"])
}

impl<'a> Secured<'a> {
    pub fn start(scratch: &'a Scratch, mut setup: Setup<'_>) -> Self {
        if setup.addresses.is_empty() {
            setup.addresses.push(free_address());
        }
        init(scratch, "pki", &setup.addresses, &[]);
        let node = |words: &[&str]| {
            let plain = scratch.command(words);
            let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/system/with-accounts"));
            command.arg(plain.get_program()).args(words).current_dir(scratch.path("")).env_clear();
            command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
            Process::spawn(scratch, &mut if setup.has_accounts { command } else { plain })
        };
        fs::set_permissions(scratch.path(""), fs::Permissions::from_mode(0o755)).unwrap();
        let master =
            |id| node(&[&["master", "--config", &format!("pki/master-{id}/howdah.toml")], setup.master_flags].concat());
        let run_as = if setup.has_accounts { "--run-as=submitter" } else { "--run-as=self" };
        let worker = ["worker", "--config", "pki/worker-edge/howdah.toml", "--data", "worker", run_as];
        let cluster = Self {
            scratch,
            masters: (1..=setup.addresses.len()).map(master).collect(),
            worker: node(&[&worker, setup.worker_flags].concat()),
            addresses: setup.addresses,
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
        };
        for address in &cluster.addresses {
            let is_ready =
                || cluster.try_call(NOBODY, address, "GET /readyz", &[], "").is_ok_and(|it| it.status == 200);
            wait_until("a master to be ready", is_ready);
        }
        cluster
    }

    pub fn identity(&self, holder: &str) -> Option<Identity> {
        let file = |name| self.scratch.path(&format!("pki/{holder}/{name}"));
        (holder != NOBODY).then(|| Identity { certificate: file("cert.pem"), key: file("key.pem") })
    }

    pub fn authorities(&self) -> std::path::PathBuf {
        self.scratch.path("pki/authority/ca.pem")
    }

    /// Use it within `runtime`.
    pub fn sdk(&self, holder: &str) -> Client {
        let Identity { certificate, key } = self.identity(holder).unwrap();
        self.sdk_by(Proof::Certificate(certificate, key))
    }

    pub fn sdk_by(&self, proof: Proof) -> Client {
        let _within = self.runtime.enter();
        Client::log_in(&self.addresses, &Login::by(proof).trusting(self.authorities())).unwrap()
    }

    /// `request` is a method and a path from the root. It goes to the first master.
    #[track_caller]
    pub fn call(&self, holder: &str, request: &str, body: &str) -> Reply {
        self.try_call(holder, &self.addresses[0], request, &[], body).unwrap()
    }

    pub fn try_call(
        &self,
        holder: &str,
        address: &str,
        request: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> reqwest::Result<Reply> {
        let (method, path) = request.split_once(' ').unwrap();
        let tls = rest_config(Some(&self.authorities()), self.identity(holder).as_ref()).unwrap();
        let client = reqwest::Client::builder().no_proxy().use_preconfigured_tls(tls).timeout(Duration::from_secs(60));
        let request = client.build()?.request(method.parse().unwrap(), format!("https://{address}{path}"));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        self.runtime.block_on(async {
            let reply = request.header("Content-Type", "application/xml").body(body.to_owned()).send().await?;
            let (status, headers) = (reply.status().as_u16(), reply.headers().clone());
            Ok(Reply { status, headers, text: String::from_utf8_lossy(&reply.bytes().await?).into_owned() })
        })
    }

    /// Starts the workflow in a folder of the scratch folder.
    #[track_caller]
    pub fn start_app(&self, holder: &str, app: &str) -> String {
        self.start_with(holder, &[("oozie.wf.application.path", &self.scratch.uri(app))])
    }

    #[track_caller]
    pub fn start_with(&self, holder: &str, properties: &[(&str, &str)]) -> String {
        let reply = self.call(holder, "POST /oozie/v2/jobs?action=start", &configuration(properties));
        reply.json()["id"].as_str().unwrap_or_else(|| panic!("{reply:?}")).to_owned()
    }

    /// Once it has ended or is suspended.
    #[track_caller]
    pub fn settled(&self, id: &str) -> Job {
        let look = || Job::new(self.call(ADMIN, &format!("GET /oozie/v2/job/{id}"), "").json(), String::new());
        wait_for("the job to end", || Some(look()).filter(|job| !["PREP", "RUNNING"].contains(&job.status())))
    }

    /// Runs a command of `howdah` with the settings of this holder. Gives the exit code, and stdout followed by stderr.
    #[track_caller]
    pub fn command(&self, holder: &str, words: &str) -> (Option<i32>, String) {
        let mut command = self.scratch.command(&words.split(' ').collect::<Vec<_>>());
        let mut process =
            Process::spawn(self.scratch, command.env("HOWDAH_CONFIG", format!("pki/{holder}/howdah.toml")));
        (process.exit_code(), process.stdout() + &process.stderr())
    }
}

#[track_caller]
pub fn init(scratch: &Scratch, folder: &str, addresses: &[String], flags: &[&str]) {
    let peers: Vec<_> = addresses.iter().zip(1..).map(|(address, id)| format!("{id}={address}")).collect();
    let holders = ["--workers=edge", "--admins=ada", "--users=alice,bob,carol,hue,root,service,ghost"];
    let words = [&["cluster", "init", folder, "--peers", &peers.join(",")], &holders[..], flags];
    assert_eq!(scratch.howdah(&words.concat()).exit_code(), Some(0));
}
