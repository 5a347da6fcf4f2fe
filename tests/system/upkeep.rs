//! A worker minds its data folder: it cleans up, takes no work while its disk is full, and stops without its actions.

use std::{
    fs::{self, File},
    io::Write,
    process::Command,
    time::{Duration, SystemTime},
};

use nix::sys::signal::Signal;

use crate::harness::{
    Api, Cluster, Dev, Operator, Process, Scratch, assert_contains,
    definitions::{chain, configuration, shell},
    free_address, is_alive, needs, wait_until,
};

const HOUR: Duration = Duration::from_secs(3600);
/// The mount is private to the worker, and so ends with it, however the test ends.
const UNSHARE: [&str; 3] = ["unshare", "--map-root-user", "--mount"];

fn put(scratch: &Scratch, name: &str, kibibytes: usize, hours_old: u32) {
    scratch.write("draft", vec![b'x'; kibibytes << 10]);
    File::open(scratch.path("draft")).unwrap().set_modified(SystemTime::now() - HOUR * hours_old).unwrap();
    fs::rename(scratch.path("draft"), scratch.path(name)).unwrap();
}

#[test]
fn cached_files_output_and_work_folders_are_cleaned_by_size_and_age() {
    let mut scratch = Scratch::with_script("launched; echo kept=yes; await go");
    let site = [
        ("howdah.worker.cleanup.interval.seconds", "1"),
        ("howdah.worker.cache.size.mb", "1"),
        ("howdah.worker.cache.retention.days", "2"),
        ("howdah.worker.output.size.mb", "1"),
        ("howdah.worker.output.retention.days", "3"),
    ];
    scratch.write("site.xml", configuration(&site));
    scratch.environment.push(("HOWDAH_OOZIE_SITE".into(), "site.xml".into()));
    let dev = Dev::start(&scratch);
    let id = dev.api.start(&scratch, "app");
    let (running_files, running_folder) = (scratch.wait_for_output("data/worker"), scratch.tree("data/worker/work"));
    let running_output = running_files.join(" ");
    let output = File::open(scratch.path(&format!("data/worker/output/{}", running_files[1]))).unwrap();
    output.set_modified(SystemTime::now() - HOUR * 1000).unwrap();
    let left = || [scratch.tree("data/worker/cache"), scratch.tree("data/worker/output")].concat().join(" ");

    for (name, hours) in [("cache/a", 49), ("cache/b", 47), ("output/c.stdout", 73), ("output/d.stdout", 71)] {
        put(&scratch, &format!("data/worker/{name}"), 400, hours);
    }
    wait_until("what is too old to go", || left() == format!("b {running_output} d.stdout"));
    for (name, hours) in [("cache/e", 2), ("cache/f", 1), ("output/g.stdout", 2), ("output/h.stdout", 1)] {
        put(&scratch, &format!("data/worker/{name}"), 400, hours);
    }
    wait_until("the oldest to make room", || left() == format!("e f {running_output} g.stdout h.stdout"));

    scratch.write("left-over/deep/file", "");
    fs::rename(scratch.path("left-over"), scratch.path("data/worker/work/left-over")).unwrap();
    wait_until("a left-over work folder to go", || scratch.tree("data/worker/work") == running_folder);
    scratch.write("go", "");
    dev.api.ended(&id).assert_succeeded();
    wait_until("the action's work folder to go", || scratch.tree("data/worker/work").is_empty());
}

#[test]
fn a_full_disk_stops_new_work_on_that_worker_alone_until_there_is_room() {
    if !needs::has(
        "root, or user namespaces, to mount a tmpfs",
        &[&UNSHARE[..], &["mount", "-t", "tmpfs", "none", "/mnt"]].concat(),
    ) {
        return;
    }
    let scratch = Scratch::with_script("launched; await go; echo lost; head -c 9999999 /dev/zero >result");
    let api = Api::new(&free_address());
    let peers = format!("1={}", api.address);
    let _master =
        scratch.howdah(&["master", "--id", "1", "--listen", &api.address, "--data", "master", "--peers", &peers]);
    let mut command = Command::new(UNSHARE[0]);
    let script = r#"mkdir small && mount -t tmpfs -o size=8m none small && exec "$0" worker --name small --data small --masters "$1""#;
    command.args(&UNSHARE[1..]).args(["sh", "-c", script, env!("CARGO_BIN_EXE_howdah"), &api.address]);
    let mut small =
        Process::spawn(&scratch, command.current_dir(scratch.path("")).env_clear().env("PATH", "/usr/bin:/bin"));
    api.wait_until_ready();
    let running = api.start(&scratch, "app");
    let (launcher, folder) = (scratch.first_launch().launcher.to_string(), scratch.path("small"));
    // Its outcome is more than a launcher sets room aside for.
    scratch.script("large/run.sh", "launched; await go; printf 'large=%01000000d' 0; touch $T/printed");
    let limit = configuration(&[("oozie.action.max.output.data", "2000000")]);
    let action = shell(&format!("{limit}<exec>run.sh</exec><file>run.sh</file><capture-output/>"));
    scratch.write("large/workflow.xml", chain(&[&action]));
    let large = api.start(&scratch, "large");
    wait_until("the second action to start", || scratch.launches().len() == 2);
    let disk = format!("/proc/{launcher}/root{}", folder.display());
    // Held open, because that process will end.
    let mut filler = File::create(format!("{disk}/filler")).unwrap();
    while filler.write_all(&[0; 4096]).is_ok() {}
    wait_until("the worker to say so", || small.stderr().contains("the worker takes no new work: the disk of"));
    let status = || Operator(&scratch, &api).does("status --json");
    wait_until("the leader to know", || status().contains("small is full"));

    // An agent must start on a full disk too, or nothing would report that action or make room.
    small.kill();
    let mut command = Command::new("nsenter");
    command.args(["--target", &launcher, "--user", "--mount", "--preserve-credentials", env!("CARGO_BIN_EXE_howdah")]);
    command.args(["worker", "--name", "small", "--masters", &api.address, "--data"]).arg(&folder);
    let small = Process::spawn(&scratch, command.env_clear().env("PATH", "/usr/bin:/bin"));
    wait_until("the agent to pick its action up", || small.stderr().contains("re-attached"));
    scratch.write("go", "");
    wait_until("the second action to end", || scratch.path("printed").exists());
    let failed = api.ended(&running);
    assert_eq!(failed.ending("a"), "KILLED ERROR 1");
    assert_contains(failed.field("a", "errorMessage"), "the worker's disk is full");

    scratch.write("quick/workflow.xml", chain(&[&shell("<exec>true</exec>")]));
    let waiting = api.start(&scratch, "quick");
    wait_until("the job to say why it waits", || api.job(&waiting).unwrap().field("a", "reason").contains("is full"));
    let mut other = scratch.howdah(&["worker", "--name", "other", "--data", "other", "--masters", &api.address]);
    api.ended(&waiting).assert_succeeded();
    other.signal(Signal::SIGTERM);
    assert_eq!(other.exit_code(), Some(0));
    wait_until("the other worker to be missed", || status().contains(r#""state": "silent""#));

    let resumed = api.start(&scratch, "quick");
    assert_eq!(api.job(&large).unwrap().status(), "RUNNING");
    filler.set_len(0).unwrap();
    api.ended(&resumed).assert_succeeded();
    api.ended(&large).assert_succeeded();
    assert_contains(&small.stderr(), "takes work again");
    assert!(!status().contains("is full"));
}

#[test]
fn sigterm_to_an_agent_leaves_its_action_running_for_the_next() {
    let scratch = Scratch::with_script("launched; echo before=1; await more; echo between=2; touch $T/said; await go");
    let mut cluster = Cluster::start(&scratch);
    let id = cluster.apis[0].start(&scratch, "app");
    let launch = scratch.first_launch();
    cluster.worker.signal(Signal::SIGTERM);
    assert_eq!(cluster.worker.exit_code(), Some(0));
    scratch.write("more", "");
    wait_until("the action to go on without an agent", || scratch.path("said").exists());
    assert!(is_alive(launch.script) && is_alive(launch.launcher));

    cluster.restart_worker();
    scratch.write("go", "");
    cluster.apis[0].ended(&id).assert_succeeded();
    assert_eq!(scratch.launches().len(), 1);
    let mut logs = scratch.howdah(&["logs", &format!("{id}@a"), "-oozie", &cluster.apis[1].url()]);
    assert_eq!((logs.exit_code(), logs.stdout().as_str()), (Some(0), "before=1\nbetween=2\n"));
}
