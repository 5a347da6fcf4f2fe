//! The files of `deploy/`, each with the real program that reads it.

use std::{collections::BTreeSet, fs, process::Command};

use serde_json::Value;

use crate::harness::{
    Api, Cluster, Process, Scratch, assert_contains, free_address, is_alive, lab::get, needs, wait_for, wait_until,
};

const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy");
const HOWDAH: &str = env!("CARGO_BIN_EXE_howdah");

fn source(name: &str) -> String {
    fs::read_to_string(format!("{DEPLOY}/{name}")).unwrap()
}

/// With each text replaced, which must be there.
fn adapted(text: String, changes: &[(&str, &str)]) -> String {
    changes.iter().fold(text, |text, (old, new)| {
        assert_contains(&text, old);
        text.replace(old, new)
    })
}

fn with_masters(text: String, apis: &[Api]) -> String {
    let address = |index: usize| apis[index].address.as_str();
    adapted(text, &[("master1:11000", address(0)), ("master2:11000", address(1)), ("master3:11000", address(2))])
}

fn spawn(scratch: &Scratch, words: &[&str]) -> Process {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(scratch.path("")).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("TMPDIR", scratch.path("")).env("HOWDAH", HOWDAH).envs(scratch.environment.iter().cloned());
    Process::spawn(scratch, &mut command)
}

/// The exit code, and stdout with stderr after it.
fn run(scratch: &Scratch, words: &[&str]) -> (Option<i32>, String) {
    let mut process = spawn(scratch, words);
    (process.exit_code(), process.stdout() + &process.stderr())
}

#[track_caller]
fn succeed(scratch: &Scratch, words: &[&str]) -> String {
    let (code, text) = run(scratch, words);
    assert_eq!(code, Some(0), "{words:?}:\n{text}");
    text
}

#[test]
fn systemd_accepts_the_units_and_the_workers_spares_its_launchers() {
    if !needs::has("systemd-analyze", &["systemd-analyze", "--version"]) {
        return;
    }
    let scratch = Scratch::new();
    let verify = |name: &str, change: (&str, &str)| {
        scratch.write(name, adapted(source(&format!("systemd/{name}")), &[("/usr/bin/howdah", HOWDAH), change]));
        let (code, text) = run(&scratch, &["systemd-analyze", "verify", "--man=no", &format!("./{name}")]);
        // It also reports on the machine's own units, and gives only a warning for a key that it does not know.
        (code, text.lines().filter(|line| line.contains(name)).count())
    };
    for name in ["howdah-master.service", "howdah-worker.service"] {
        assert_eq!(verify(name, ("Restart=", "Restart=")), (Some(0), 0), "{name}");
        assert_eq!(verify(name, ("Restart=", "Restrat=")).1, 1, "{name}");
    }
    let drop_in = source("systemd/run-as-submitter.conf");
    assert_eq!(verify("howdah-worker.service", ("[Install]", &format!("{drop_in}[Install]"))), (Some(0), 0));
    let worker = source("systemd/howdah-worker.service");
    let lines = |key| worker.lines().filter(|line| line.starts_with(key)).collect::<Vec<_>>();
    assert_eq!(lines("KillMode"), ["KillMode=process"]);
    assert!(["PrivateTmp", "RuntimeDirectory", "DynamicUser"].into_iter().all(|key| lines(key).is_empty()));
}

#[test]
fn the_sample_settings_have_every_key_and_run_a_cluster() {
    let scratch = Scratch::with_script("true");
    let apis: Vec<_> = (0..3).map(|_| Api::new(&free_address())).collect();
    let is_setting = |line: &&str| line.starts_with(|first: char| first.is_ascii_lowercase());
    let sample = source("howdah.toml");
    let keys = |text: &str| -> Vec<String> {
        text.lines().filter_map(|line| line.strip_prefix('#')).filter(is_setting).map(str::to_owned).collect()
    };
    let settings = keys(&sample);

    scratch.write("wrong.toml", "wrong = 1");
    let (_, refusal) = run(&scratch, &[HOWDAH, "worker", "--config", "wrong.toml"]);
    let known: BTreeSet<_> = refusal.split_once("expected one of").unwrap().1.split('`').skip(1).step_by(2).collect();
    assert_eq!(known, settings.iter().map(|line| line.split(' ').next().unwrap()).collect());
    let (_, untouched) = run(&scratch, &[HOWDAH, "worker", "--config", &format!("{DEPLOY}/howdah.toml")]);
    assert_contains(&untouched, "--masters is missing");

    // The tests of security have the rest.
    let settings = keys(sample.split_once("### Security").unwrap().0);
    let places = [("file:///mnt/shared", &*scratch.uri("shared")), ("/var/lib/howdah", "state")];
    scratch.write("etc/howdah.toml", adapted(with_masters(settings.join("\n"), &apis), &places));
    scratch.write("etc/oozie-site.xml", "<configuration/>");
    let howdah = |words: &[&str]| scratch.howdah(&[words, &["--config", "etc/howdah.toml"]].concat());
    let _masters = [("1", &apis[0]), ("2", &apis[1]), ("3", &apis[2])]
        .map(|(id, api)| howdah(&["master", "--id", id, "--listen", &api.address, "--data", id]));
    let _worker = howdah(&["worker"]);
    apis[0].wait_until_ready();
    apis[0].ended(&apis[0].start(&scratch, "app")).assert_succeeded();
    let mut status = howdah(&["cluster", "status", "--json"]);
    assert_eq!(status.exit_code(), Some(0));
    let status: Value = serde_json::from_str(&status.stdout()).unwrap();
    assert_eq!((&status["workers"][0]["name"], &status["clusterVersion"]), (&"edge1".into(), &1.into()));
    assert!(scratch.path("etc/state/journal").exists());
}

/// Its nodes are in sessions of their own, and would outlive the test.
struct LocalCluster<'a>(&'a Scratch);

impl LocalCluster<'_> {
    fn run(&self, command: &str) -> (Option<i32>, String) {
        run(self.0, &[&format!("{DEPLOY}/local-cluster"), command, "my cluster"])
    }

    fn pids(&self) -> Vec<i32> {
        self.run("status").1.lines().filter_map(|line| line.split_once(' ')?.1.parse().ok()).collect()
    }
}

impl Drop for LocalCluster<'_> {
    fn drop(&mut self) {
        self.run("down");
    }
}

#[test]
fn the_script_brings_three_masters_and_two_workers_up_and_down() {
    if !needs::has("curl", &["curl", "--version"]) {
        return;
    }
    let mut scratch = Scratch::with_script("true");
    // Nothing else uses this loopback address, so the ports after the first are free too.
    let address = free_address();
    let host = address.split_once(':').unwrap().0;
    scratch.environment.extend([("CLUSTER_HOST".into(), host.into()), ("CLUSTER_PORT".into(), "21001".into())]);
    let (cluster, api) = (LocalCluster(&scratch), Api::new(&format!("{host}:21003")));
    let urls = format!("http://{host}:21001/oozie,http://{host}:21002/oozie,http://{host}:21003/oozie\n");
    assert_eq!(cluster.run("up"), (Some(0), urls.clone()));
    let status = succeed(&scratch, &[HOWDAH, "cluster", "status", "--json", "-oozie", urls.trim()]);
    let status: Value = serde_json::from_str(&status).unwrap();
    assert_eq!(["masters", "workers"].map(|kind| status[kind].as_array().unwrap().len()), [3, 2]);
    let id = api.start(&scratch, "app");
    api.ended(&id).assert_succeeded();

    let pids = cluster.pids();
    assert_eq!((cluster.run("up").0, cluster.pids(), pids.len()), (Some(0), pids.clone(), 5));
    let (code, refusal) = run(&scratch, &[&format!("{DEPLOY}/local-cluster"), "up", "another"]);
    assert_eq!(code, Some(1));
    assert_contains(&refusal, "in use");
    assert!(!scratch.path("another/worker1").exists());
    assert_eq!((cluster.run("down").0, cluster.run("status").0), (Some(0), Some(1)));
    wait_until("the nodes to end", || !pids.iter().copied().any(is_alive));
    assert_eq!(cluster.run("up"), (Some(0), urls));
    api.job(&id).unwrap().assert_succeeded();
}

#[test]
fn haproxy_carries_rest_and_grpc_past_a_dead_leader() {
    if !needs::has("haproxy", &["haproxy", "-v"]) {
        return;
    }
    let scratch = Scratch::with_script("echo said=hello");
    let (mut cluster, front) = (Cluster::start(&scratch), Api::new(&free_address()));
    let bind = format!("bind {}", front.address);
    scratch
        .write("haproxy.cfg", adapted(with_masters(source("haproxy.cfg"), &cluster.apis), &[("bind :11000", &bind)]));
    let haproxy = spawn(&scratch, &["haproxy", "-db", "-f", "haproxy.cfg"]);
    // Until a server has passed one check, HAProxy drops it at the first that fails, and would not sit out an election.
    let has_passed = |id| haproxy.stdout().contains(&format!("howdah/master{id} succeeded"));
    wait_until("every master to pass a check", || (1..=3).all(has_passed));
    let work = || {
        // Three connections in a row, each tried once, so that every master has its turn.
        let [id, ..] = [(); 3].map(|()| front.start(&scratch, "app"));
        front.ended(&id).assert_succeeded();
        assert_eq!(succeed(&scratch, &[HOWDAH, "logs", &format!("{id}@a"), "-oozie", &front.url()]), "said=hello\n");
    };
    work();
    let leader = cluster.leader();
    cluster.masters[leader].kill();
    work();
    let says = |news: &str| haproxy.stdout().contains(&format!("howdah/master{} is {news}", leader + 1));
    wait_until("the dead master to be marked", || says("DOWN"));
    cluster.restart_master(leader);
    wait_until("the master to be taken back", || says("UP"));
    work();
}

#[test]
fn the_alerts_fire_as_their_cases_say() {
    if !needs::has("promtool", &["promtool", "--version"]) {
        return;
    }
    let (scratch, cases) = (Scratch::new(), source("prometheus/alerts.test.yml"));
    succeed(&scratch, &["promtool", "check", "rules", "--lint-fatal", &format!("{DEPLOY}/prometheus/alerts.yml")]);
    succeed(&scratch, &["promtool", "test", "rules", &format!("{DEPLOY}/prometheus/alerts.test.yml")]);
    for name in source("prometheus/alerts.yml").lines().filter_map(|line| line.split_once("- alert: ")) {
        assert_contains(&cases, &format!("alertname=\"{}\"", name.1));
    }
}

#[test]
fn a_leader_serves_every_metric_that_an_alert_uses() {
    let scratch = Scratch::new();
    let cluster = Cluster::start(&scratch);
    let page = wait_for("a leader's metrics", || {
        get(&format!("http://{}/metrics", cluster.apis[cluster.leader()].address))
            .filter(|page| page.contains("\nhowdah_is_leader 1\n") && page.contains("{master=\""))
    });
    let served: BTreeSet<_> = page.lines().filter_map(|line| line.split(['{', ' ']).next()).collect();
    let rules = source("prometheus/alerts.yml");
    let words = rules.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let used: BTreeSet<_> = words.filter(|word| word.starts_with("howdah_")).collect();
    assert!(used.len() > 10, "{used:?}");
    assert_eq!(used.difference(&served).collect::<Vec<_>>(), Vec::<&&str>::new());
}

#[test]
fn the_debian_package_installs_runs_a_job_upgrades_and_goes() {
    let overlay = "mount -t tmpfs none /mnt && mkdir /mnt/u /mnt/w /mnt/r && command -v dpkg-shlibdeps && \
                   mount -t overlay -o lowerdir=/,upperdir=/mnt/u,workdir=/mnt/w none /mnt/r";
    if !needs::has("root, overlayfs and dpkg-dev", &["unshare", "--mount", "sh", "-c", overlay]) {
        return;
    }
    let mut scratch = Scratch::new();
    // To pack a debug build with xz would take a minute.
    scratch.environment.push(("DPKG_DEB_COMPRESSOR_TYPE".into(), "none".into()));
    let built = succeed(&scratch, &[&format!("{DEPLOY}/debian/build"), HOWDAH, "out put"]);
    let trial = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/system/try-package");
    assert_contains(&succeed(&scratch, &[trial, built.lines().next().unwrap(), &free_address()]), "the package passed");
}
