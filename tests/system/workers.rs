//! Which worker gets an action, and what operators do about workers that are to go or have gone.

use howdah_client::{Client, Error, Selection};
use serde_json::json;

use crate::harness::{
    Api, Launch, Operator, Process, Scratch, assert_contains,
    definitions::{configuration, shell},
    free_address, is_alive, pages, wait_for, wait_until,
};

/// Launch N ends once there is a file `goN`.
const GATED: &str = r#"launched; n=$(grep -n "^$$ " "$T/launches" | cut -d: -f1); await "go$n"; echo "launch=$n""#;

/// One master, whose grace period is a second.
struct Site<'a> {
    scratch: &'a Scratch,
    api: Api,
    master: Process,
}

impl<'a> Site<'a> {
    fn start(scratch: &'a Scratch, flags: &[&str]) -> Self {
        let api = Api::new(&free_address());
        let peers = format!("1={}", api.address);
        let fixed = ["master", "--id", "1", "--listen", &api.address, "--data", "master", "--peers", &peers];
        let master = scratch.howdah(&[&fixed[..], &["--grace-seconds", "1"], flags].concat());
        api.wait_until_ready();
        Self { scratch, api, master }
    }

    fn operator(&self) -> Operator<'_> {
        Operator(self.scratch, &self.api)
    }

    /// Its folder has its name.
    fn worker(&self, name: &str, flags: &[&str]) -> Process {
        let fixed = ["worker", "--masters", &self.api.address, "--name", name, "--data", name];
        let worker = self.scratch.howdah(&[&fixed, flags].concat());
        wait_until("the worker to connect", || worker.stderr().contains("the worker is connected"));
        worker
    }

    fn run(&self, properties: &[(&str, &str)]) -> String {
        let app = self.scratch.uri("app");
        self.api.start_with(&[&[("user.name", "alice"), ("oozie.wf.application.path", &app)], properties].concat())
    }

    /// Waits until the node `a` gives a reason with these words.
    #[track_caller]
    fn says(&self, id: &str, words: &str) {
        wait_until(words, || self.api.job(id).unwrap().field("a", "reason").contains(words));
    }

    /// Counted from 1.
    #[track_caller]
    fn launch(&self, number: usize) -> Launch {
        wait_for("a launch", || self.scratch.launches().get(number - 1).copied())
    }

    /// Kills the agent under a running action, which goes on. Gives the job's id.
    fn strand(&self) -> String {
        let (mut edge, id) = (self.worker("edge", &[]), self.run(&[]));
        self.launch(1);
        edge.kill();
        self.says(&id, "is stranded on the worker edge, which has been unreachable since");
        assert_eq!(self.api.job(&id).unwrap().ending("a"), "SUSPENDED RUNNING");
        id
    }
}

#[test]
fn an_action_waits_for_a_worker_with_all_its_labels() {
    let scratch = Scratch::with_script(GATED);
    let site = Site::start(&scratch, &[]);
    let _half = site.worker("half", &["--labels", "gpu"]);
    let id = site.run(&[("howdah.action.labels", "gpu, zone=eu")]);
    site.says(&id, "none of those connected that run shell actions has the labels \"gpu,zone=eu\"");
    site.says(&site.run(&[]), "runs on the worker half");
    let _whole = site.worker("whole", &["--labels", "zone=eu,gpu", "--slots", "1"]);
    site.says(&id, "runs on the worker whole");
    site.says(&site.run(&[("howdah.action.labels", "zone=eu")]), "waits for a free slot: all 1 are in use");
    assert_contains(&site.operator().does("status"), "gpu,zone=eu");
}

#[test]
fn howdah_run_waits_for_no_other_worker() {
    let scratch = Scratch::with_script("true");
    scratch.write("site.xml", configuration(&[("howdah.worker.memory.mb", "1")]));
    let job = scratch.run_with(|run| _ = run.args(["-D", "howdah.action.labels=gpu", "--oozie-site", "site.xml"]));
    job.assert_succeeded();
}

#[test]
fn an_action_goes_to_the_worker_that_has_its_tool() {
    let scratch = Scratch::new();
    scratch.write("site.xml", configuration(&[("howdah.action.type.greet", "/bin/cat")]));
    scratch.workflow(&["<greet xmlns='uri:site:greet:1'>\nsaid=hello\n<capture-output/></greet>"]);
    let site = Site::start(&scratch, &["--oozie-site", "site.xml"]);
    let id = site.run(&[]);
    site.says(&id, "none that runs greet actions is connected");
    let _bare = site.worker("bare", &[]);
    site.says(&id, "none of those connected has the tool for greet actions");
    let _equipped = site.worker("equipped", &["--oozie-site", "site.xml"]);
    assert_contains(site.api.ended(&id).field("a", "data"), "said=hello");
}

#[test]
fn launchers_are_admitted_by_their_memory() {
    let scratch = Scratch::with_script(GATED);
    let launcher = "<launcher><memory.mb>1000</memory.mb></launcher>";
    let asked = configuration(&[("oozie.launcher.memory.mb", "${mb}")]);
    let action = |size: &str| shell(&format!("{size}<exec>run.sh</exec><file>run.sh</file>"));
    scratch.workflow(&[&action(launcher)]);
    let site = Site::start(&scratch, &[]);
    let _edge = site.worker("edge", &["--memory-mb", "3000"]);
    site.run(&[]);
    site.launch(1);

    scratch.workflow(&[&action(&asked)]);
    site.says(
        &site.run(&[("mb", "3001")]),
        "it asks for 3001 MB of launcher memory, and the largest budget is 3000 MB",
    );
    let large = site.run(&[("mb", "2500")]);
    site.says(&large, "waits for 2500 MB of memory: the worker edge is saving up for it, and has 2000");
    let small = site.run(&[("mb", "500")]);
    site.says(&small, "waits its turn");
    assert_contains(&site.operator().does("status"), "1000/3000");
    scratch.write("go1", "");
    [large, small].iter().for_each(|id| site.says(id, "runs on the worker edge"));
    assert_contains(&site.operator().does("status"), "3000/3000");
}

#[test]
fn a_freed_slot_goes_to_the_user_who_has_fewest() {
    let scratch = Scratch::with_script(GATED);
    let site = Site::start(&scratch, &[]);
    let _edge = site.worker("edge", &["--slots", "2"]);
    let ids = ["alice", "alice", "alice", "bob"].map(|user| site.run(&[("user.name", user)]));
    ids[2..].iter().for_each(|id| site.says(id, "waits for a free slot"));
    scratch.write("go1", "");
    site.says(&ids[3], "runs on the worker edge");
    site.says(&ids[2], "waits for a free slot");
}

#[test]
fn a_drained_worker_ends_its_action_and_takes_no_other_until_it_is_undrained() {
    let scratch = Scratch::with_script(GATED);
    let site = Site::start(&scratch, &[]);
    let (mut edge, operator, running) = (site.worker("edge", &[]), site.operator(), site.run(&[]));
    site.launch(1);
    assert_contains(&operator.is_refused("drain egde"), "did you mean \"edge\"?");
    assert_contains(&operator.is_refused("forget edge"), "the worker edge is connected");
    let draining = "The worker edge is draining. Attempts that it still has: 1.\n";
    assert_eq!(operator.does("drain edge"), draining);
    let waiting = site.run(&[]);
    site.says(&waiting, "waits for a worker: edge is drained");

    let mut wait = scratch.howdah(&["cluster", "drain", "--wait", "edge", "--oozie", &site.api.url()]);
    wait_until("the command to wait", || wait.stdout() == draining);
    scratch.write("go1", "");
    assert_eq!((wait.exit_code(), wait.stdout()), (Some(0), format!("{draining}The worker edge is drained.\n")));
    assert_eq!(site.api.job(&running).unwrap().field("a", "externalStatus"), "SUCCEEDED");

    edge.kill();
    let _edge = site.worker("edge", &[]);
    operator.sees("status", "the drain to last", |status| status["workers"][0]["state"] == "drained");
    assert_eq!(scratch.launches().len(), 1);
    assert_eq!(operator.does("undrain edge"), "The worker edge is no longer drained.\n");
    site.says(&waiting, "runs on the worker edge");
}

#[test]
fn a_stranded_attempt_counts_if_its_worker_returns_first() {
    let scratch = Scratch::with_script(GATED);
    let site = Site::start(&scratch, &[]);
    let (id, operator) = (site.strand(), site.operator());
    let _spare = site.worker("spare", &[]);
    wait_until("the alert", || site.master.stderr().contains(&format!("the attempt {id}.1 of a is stranded")));
    let listed = operator.sees("stranded", "the attempt", |listed| listed["total"] == 1);
    let fields = ["id", "job", "node", "user", "worker"].map(|field| listed["attempts"][0][field].clone());
    assert_eq!(json!(fields), json!([format!("{id}.1"), id, "a", "alice", "edge"]));
    assert_contains(&operator.does("stranded"), &format!("{id}.1  a"));
    assert_contains(&operator.does("status"), "Stranded attempts: 1.");

    scratch.write("go1", "");
    wait_until("the action to end", || !is_alive(site.launch(1).launcher));
    let _edge = site.worker("edge", &[]);
    site.api.ended(&id).assert_succeeded();
    assert_eq!(scratch.launches().len(), 1);
    assert_eq!(operator.does("stranded"), "No attempt is stranded.\n");
    assert_contains(&operator.is_refused(&format!("retry {id}")), "names no stranded attempt");
    assert_eq!(operator.does("retry --all"), "There was nothing to decide.\n");
}

#[test]
fn a_retry_runs_elsewhere_and_the_old_process_is_killed_when_its_worker_returns() {
    let scratch = Scratch::with_script(GATED);
    let site = Site::start(&scratch, &[]);
    let (id, _spare) = (site.strand(), site.worker("spare", &[]));
    assert_eq!(site.operator().does(&format!("retry {id}@a")), format!("Retried {id}.1\n"));
    let (old, new) = (site.launch(1), site.launch(2));
    assert!(is_alive(old.script));
    let _edge = site.worker("edge", &[]);
    wait_until("the old process to be killed", || !is_alive(old.script));
    assert!(is_alive(new.script));
    scratch.write("go2", "");
    let job = site.api.ended(&id);
    job.assert_succeeded();
    assert_contains(job.field("a", "data"), "launch=2");
}

#[test]
fn a_failed_attempt_takes_the_error_transition_and_its_worker_can_be_forgotten() {
    let scratch = Scratch::with_script(GATED);
    let site = Site::start(&scratch, &[]);
    let (id, operator) = (site.strand(), site.operator());
    assert_contains(&operator.does("forget edge"), "The worker edge is forgotten. Attempts that it had: 1.");
    assert_contains(&operator.is_refused("fail"), "--all");
    assert_eq!(operator.does("fail --all"), format!("Failed {id}.1\n"));
    assert_eq!(site.api.ended(&id).ending("a"), "KILLED ERROR HW004");
    operator.sees("status", "the worker to go", |status| status["workers"] == json!([]));
    let _edge = site.worker("edge", &[]);
    wait_until("the old process to be killed", || !is_alive(site.launch(1).script));
    assert_eq!(scratch.launches().len(), 1);
}

#[test]
fn the_console_warns_of_a_stranded_attempt_and_retries_or_fails_it() {
    for (button, ending) in [("Retry…", "SUCCEEDED"), ("Fail…", "KILLED")] {
        let scratch = Scratch::with_script(GATED);
        let site = Site::start(&scratch, &[]);
        let id = site.strand();
        assert_contains(&pages::get(&site.api, "").text, "to be retried or failed: 1 attempt.");
        assert_contains(&pages::get(&site.api, &format!("job={id}")).text, "This cannot be read now");
        let (order, _spare) = (pages::get(&site.api, "view=cluster").link(button).unwrap(), site.worker("spare", &[]));
        assert_contains(&pages::get(&site.api, &order).text, &format!("a of {id}?"));
        scratch.write("go2", "");
        assert_eq!(pages::post(&site.api, &order, "").status, 303);
        assert_eq!(site.api.ended(&id).status(), ending);
    }
}

#[test]
fn an_idempotent_action_is_retried_without_an_operator() {
    let scratch = Scratch::with_script(GATED);
    let site = Site::start(&scratch, &[]);
    let (mut edge, id) = (site.worker("edge", &[]), site.run(&[("howdah.action.idempotent", "true")]));
    site.launch(1);
    let _spare = site.worker("spare", &[]);
    scratch.write("go2", "");
    edge.kill();
    assert_contains(site.api.ended(&id).field("a", "data"), "launch=2");
}

#[test]
fn the_sdk_settles_an_attempt_once_and_says_what_is_wrong() {
    let scratch = Scratch::with_script(GATED);
    let site = Site::start(&scratch, &[]);
    let id = site.strand();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let client = Client::connect([&site.api.address]).unwrap();
        let (repeated, named) = (client.clone().with_request_id("night-1"), || Selection::Named(vec![id.clone()]));
        for _ in 0..2 {
            assert_eq!(repeated.retry_stranded(named()).await.unwrap(), [format!("{id}.1")]);
        }
        assert!(matches!(client.fail_stranded(named()).await, Err(Error::NotFound { .. })));
        assert!(matches!(client.skip_held(Selection::Named(Vec::new())).await, Err(Error::Invalid { .. })));
        assert!(matches!(client.release().await, Err(Error::WrongState { .. })));
    });
    assert_eq!(site.operator().does("held"), "The cluster is not on hold.\n");
}

#[test]
fn a_cluster_at_version_1_refuses_the_commands_and_says_why() {
    let scratch = Scratch::new();
    let site = Site::start(&scratch, &["--max-cluster-version", "1"]);
    let _edge = site.worker("edge", &[]);
    for command in ["drain edge", "retry --all", "release"] {
        assert_contains(&site.operator().is_refused(command), "needs cluster version 2, and the cluster is at 1");
    }
}
