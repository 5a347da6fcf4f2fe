//! The output of finished attempts outlives their workers and any one master.

use std::fs;

use crate::harness::{
    Api, Cluster, Dev, Operator, Scratch, assert_contains,
    definitions::{configuration, shell},
    lab, start_master, wait_until,
};

/// Enough for three of the archive's files.
const LINES: u32 = 700_000;

/// A worker then drops its copy of a log as soon as it has heard that the archive has it.
const NO_COPIES: [(&str, &str); 2] =
    [("howdah.worker.output.size.mb", "0"), ("howdah.worker.cleanup.interval.seconds", "1")];

/// Node `a` prints much on both streams, and node `b` nothing.
fn talkative(scratch: Scratch) -> Scratch {
    let scratch = with_site(scratch, &NO_COPIES);
    scratch.script("app/run.sh", &format!("seq {LINES}; printf 'déjà vu\\377' >&2"));
    scratch.workflow(&[&shell("<exec>run.sh</exec><file>run.sh</file>"), &shell("<exec>true</exec>")]);
    scratch
}

fn with_site(mut scratch: Scratch, site: &[(&str, &str)]) -> Scratch {
    scratch.write("site.xml", configuration(site));
    scratch.environment.push(("HOWDAH_OOZIE_SITE".into(), "site.xml".into()));
    scratch
}

fn run(scratch: &Scratch, api: &Api) -> String {
    let id = api.start(scratch, "app");
    api.ended(&id).assert_succeeded();
    id
}

/// The exit code, stdout and stderr of `howdah logs`.
fn logs(scratch: &Scratch, api: &Api, node: &str) -> (Option<i32>, String, String) {
    let mut logs = scratch.howdah(&["logs", node, "-oozie", &api.url()]);
    (logs.exit_code(), logs.stdout(), logs.stderr())
}

#[track_caller]
fn assert_serves(scratch: &Scratch, api: &Api, id: &str) {
    api.wait_until_ready();
    let (code, stdout, stderr) = logs(scratch, api, &format!("{id}@a"));
    assert_eq!((code, stderr.as_str()), (Some(0), "déjà vu\u{fffd}"));
    assert!(stdout == (1..=LINES).map(|line| format!("{line}\n")).collect::<String>(), "{} bytes", stdout.len());
    assert_eq!(logs(scratch, api, &format!("{id}@b")), (Some(0), String::new(), String::new()));
}

fn holds(scratch: &Scratch, folder: &str, attempt: &str) -> bool {
    scratch.tree(folder).iter().any(|file| file.ends_with(attempt))
}

/// The masters that have the first file of the attempt's log, which is written last.
fn holders(scratch: &Scratch, attempt: &str) -> Vec<usize> {
    (0..3).filter(|index| holds(scratch, &format!("master{}/archive", index + 1), attempt)).collect()
}

/// Call it once the job has ended. `is_there` is for node `b`, which leaves no file on the worker.
fn wait_until_archived(scratch: &Scratch, worker: &str, is_there: impl Fn() -> bool) {
    wait_until("the worker to hand its output over", || {
        is_there() && scratch.tree(&format!("{worker}/output")).is_empty()
    });
}

fn destroy_master(scratch: &Scratch, cluster: &mut Cluster, index: usize) {
    cluster.masters[index].kill();
    fs::remove_dir_all(scratch.path(&format!("master{}", index + 1))).unwrap();
}

/// Destroys the worker and the leader, and has each other master serve the job's output.
fn assert_outlives(scratch: &Scratch, mut cluster: Cluster, id: &str) {
    let leader = cluster.leader();
    cluster.destroy_worker();
    destroy_master(scratch, &mut cluster, leader);
    (1..3).for_each(|step| assert_serves(scratch, &cluster.apis[(leader + step) % 3], id));
}

#[test]
fn a_log_on_two_masters_disks_is_served_after_its_worker_and_the_leader_are_destroyed() {
    let scratch = talkative(Scratch::new());
    let cluster = Cluster::start(&scratch);
    // Only a log of which the leader has a copy puts the other copy to the test.
    let id = loop {
        let id = run(&scratch, &cluster.apis[0]);
        wait_until_archived(&scratch, "worker", || holders(&scratch, &format!("{id}.2")).len() >= 2);
        let holders = holders(&scratch, &format!("{id}.1"));
        assert!(holders.len() >= 2, "{holders:?}");
        if holders.contains(&cluster.leader()) {
            break id;
        }
    };
    assert_outlives(&scratch, cluster, &id);
}

#[test]
fn a_log_at_the_archives_uri_is_served_after_its_worker_and_the_leader_are_destroyed() {
    let mut scratch = talkative(Scratch::new());
    scratch.environment.push(("HOWDAH_LOG_ARCHIVE".into(), scratch.uri("shared é/logs")));
    let cluster = Cluster::start(&scratch);
    let id = run(&scratch, &cluster.apis[0]);
    wait_until_archived(&scratch, "worker", || holds(&scratch, "shared é", &format!("{id}.2")));
    assert_eq!(holders(&scratch, &format!("{id}.1")), [0; 0]);
    let home = fs::read_dir(scratch.path("shared é/logs")).unwrap().next().unwrap().unwrap();
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&home.metadata().unwrap()) & 0o777, 0o700);
    assert_outlives(&scratch, cluster, &id);
}

#[test]
#[ignore = "needs the lab"]
fn logs_on_hdfs_s3_and_azure_are_served_after_their_worker_and_the_leader_are_destroyed() {
    for root in ["hdfs:///tmp".to_owned(), lab::var("LAB_S3"), lab::var("LAB_AZURE")] {
        let mut scratch = talkative(Scratch::on_lab());
        scratch.environment.push(("HOWDAH_LOG_ARCHIVE".into(), format!("{root}/{}", lab::unique_name())));
        let cluster = Cluster::start(&scratch);
        // The second job's assignments follow the first one's releases.
        let [id, _] = [(); 2].map(|()| run(&scratch, &cluster.apis[0]));
        wait_until_archived(&scratch, "worker", || true);
        assert_eq!(holders(&scratch, &format!("{id}.1")), [0; 0]);
        assert_outlives(&scratch, cluster, &id);
    }
}

#[test]
fn a_lost_copy_is_made_again_and_a_damaged_one_is_passed_over() {
    let scratch = talkative(Scratch::new());
    let mut cluster = Cluster::start(&scratch);
    let id = run(&scratch, &cluster.apis[0]);
    let attempts = [format!("{id}.1"), format!("{id}.2")];
    wait_until_archived(&scratch, "worker", || holders(&scratch, &attempts[1]).len() >= 2);
    cluster.destroy_worker();

    let [wiped, kept, ..] = holders(&scratch, &attempts[0])[..] else { panic!("there are not two copies") };
    destroy_master(&scratch, &mut cluster, wiped);
    cluster.restart_master(wiped);
    wait_until("new copies", || attempts.iter().all(|it| holders(&scratch, it).len() >= 2));

    let folder = format!("master{}/archive", kept + 1);
    let part = scratch.tree(&folder).into_iter().find(|file| file.ends_with(".1.part1")).unwrap();
    let mut content = fs::read(scratch.path(&format!("{folder}/{part}"))).unwrap();
    content[1000] ^= 1;
    scratch.write(&format!("{folder}/{part}"), content);
    assert_serves(&scratch, &cluster.apis[kept], &id);
}

#[test]
fn a_restored_cluster_serves_the_logs_of_the_one_before() {
    for uri in [None, Some("shared")] {
        let mut scratch = talkative(Scratch::new());
        scratch.environment.extend(uri.map(|uri| ("HOWDAH_LOG_ARCHIVE".into(), scratch.uri(uri))));
        let mut dev = Dev::start(&scratch);
        let id = run(&scratch, &dev.api);
        let folder = uri.unwrap_or("data/master/archive");
        wait_until_archived(&scratch, "data/worker", || holds(&scratch, folder, &format!("{id}.2")));
        let operator = Operator(&scratch, &dev.api);
        operator.does("backup saved");
        dev.process.kill();

        operator.does(&format!("restore saved --id 1 --data new --peers 1={}", dev.api.address));
        if uri.is_none() {
            fs::rename(scratch.path(folder), scratch.path("new/archive")).unwrap();
        }
        let _master = start_master(&scratch, [&dev.api], 0, "new");
        assert_serves(&scratch, &dev.api, &id);
    }
}

#[test]
fn a_worker_keeps_its_copy_until_the_archive_has_one() {
    let mut scratch = talkative(Scratch::new());
    scratch.environment.push(("HOWDAH_LOG_ARCHIVE".into(), scratch.uri("shared/logs")));
    scratch.write("shared", "a file is in the way");
    let mut dev = Dev::start(&scratch);
    let id = run(&scratch, &dev.api);
    wait_until("both attempts to be released", || scratch.tree("data/worker/unarchived").len() == 2);
    dev.process.kill();
    scratch.write("data/worker/output/bait.stdout", "this is nobody's");
    dev.restart();
    wait_until("a clean-up", || !scratch.path("data/worker/output/bait.stdout").exists());
    assert_serves(&scratch, &dev.api, &id);

    fs::remove_file(scratch.path("shared")).unwrap();
    wait_until("the worker to drop its copy", || scratch.tree("data/worker/output").is_empty());
    assert_serves(&scratch, &dev.api, &id);
}

#[test]
fn a_backlog_of_more_logs_than_a_call_takes_is_archived_whole() {
    let mut scratch = Scratch::new();
    scratch.environment.push(("HOWDAH_LOG_ARCHIVE".into(), scratch.uri("shared/logs")));
    scratch.write("shared", "a file is in the way");
    scratch.workflow(&[format!("<fs><mkdir path='{}'/></fs>", scratch.uri("made")).as_str(); 20]);
    let dev = Dev::start(&scratch);
    let ids = [(); 14].map(|()| dev.api.start(&scratch, "app"));
    wait_until("every attempt to be released", || scratch.tree("data/worker/unarchived").len() == 280);

    fs::remove_file(scratch.path("shared")).unwrap();
    wait_until("the backlog to go", || scratch.tree("data/worker/unarchived").is_empty());
    let files = scratch.tree("shared");
    for attempt in ids.iter().flat_map(|id| (1..=20).map(move |number| format!("{id}.{number}"))) {
        assert!(files.iter().any(|file| file.ends_with(&attempt)), "{attempt} is not in the archive");
    }
}

#[test]
fn output_is_archived_although_its_agent_is_killed_as_soon_as_the_job_has_ended() {
    let mut scratch = talkative(Scratch::new());
    scratch.environment.push(("HOWDAH_LOG_ARCHIVE".into(), scratch.uri("shared/logs")));
    scratch.write("shared", "a file is in the way");
    let mut dev = Dev::start(&scratch);
    let id = run(&scratch, &dev.api);
    dev.process.kill();
    fs::remove_file(scratch.path("shared")).unwrap();
    dev.restart();
    wait_until_archived(&scratch, "data/worker", || holds(&scratch, "shared", &format!("{id}.2")));
    assert_serves(&scratch, &dev.api, &id);
}

#[test]
fn nothing_is_archived_until_the_cluster_is_at_version_2() {
    let scratch = with_site(talkative(Scratch::new()), &[("howdah.cluster.version.max", "1")]);
    let mut dev = Dev::start(&scratch);
    let id = run(&scratch, &dev.api);
    assert_serves(&scratch, &dev.api, &id);
    dev.process.kill();
    assert!(!scratch.path("data/master/archive").exists());

    // As the release before the archive left its folder.
    fs::remove_dir_all(scratch.path("data/worker/unarchived")).unwrap();
    scratch.write("site.xml", configuration(&[]));
    dev.restart();
    wait_until("the old output to be archived", || holds(&scratch, "data/master/archive", &format!("{id}.1")));
}

#[test]
fn archived_logs_go_oldest_first_when_they_are_too_many_and_with_their_jobs() {
    for (folder, uri) in [("data/master/archive", None), ("shared", Some("shared"))] {
        let site = [("howdah.log.archive.size.mb", "1"), ("oozie.service.PurgeService.purge.interval", "1")];
        let mut scratch = with_site(Scratch::new(), &site);
        scratch.environment.extend(uri.map(|uri| ("HOWDAH_LOG_ARCHIVE".into(), scratch.uri(uri))));
        let stranger = "shared/another-cluster/0000/0000000-240131120000123-oozie-oozi-W.1";
        scratch.write(stranger, "");
        scratch.workflow(&[&shell("<exec>run.sh</exec><file>run.sh</file>")]);
        let dev = Dev::start(&scratch);
        let is_held = |id: &String| holds(&scratch, folder, &format!("{id}.1"));

        scratch.script("app/run.sh", "head -c 300000 /dev/zero");
        let large = run(&scratch, &dev.api);
        wait_until("a large log to be declined", || dev.process.stderr().contains("a quarter of the archive"));
        assert_eq!(logs(&scratch, &dev.api, &format!("{large}@a")).1.len(), 300_000);

        scratch.script("app/run.sh", "head -c 220000 /dev/zero");
        let ids = [(); 5].map(|()| {
            let id = run(&scratch, &dev.api);
            wait_until("the log to be archived", || is_held(&id));
            id
        });
        wait_until("the oldest log to go", || !is_held(&ids[0]));
        assert_eq!(ids.each_ref().map(is_held), [false, true, true, true, true]);

        let mut purge = scratch.howdah(&["admin", "-oozie", &dev.api.url(), "-purge", "wf=0"]);
        assert_eq!(purge.exit_code(), Some(0));
        wait_until("the purged jobs' logs to go", || !ids.iter().any(is_held));
        let homes = || fs::read_dir(scratch.path(folder)).unwrap().map(|home| home.unwrap().path());
        let numbered = || homes().filter(|home| home.join("0000").exists()).count();
        wait_until("their empty folder to go", || numbered() == usize::from(uri.is_some()));
        assert!(scratch.path(stranger).exists());
    }
}

#[test]
fn a_bad_archive_is_refused_at_the_start() {
    let scratch = Scratch::new();
    for (uri, cause) in [
        ("logs", "logs is no folder's URI"),
        ("file://mnt/logs", "a local path starts with three slashes"),
        ("s3a://key:hunter2@bucket/logs", "it holds a password"),
    ] {
        let mut dev = scratch.howdah(&["dev", "--listen", "127.0.0.1:0", "--log-archive", uri]);
        assert_eq!(dev.exit_code(), Some(2));
        assert_contains(&dev.stderr(), "--log-archive");
        assert_contains(&dev.stderr(), cause);
        assert!(!dev.stderr().contains("hunter2"));
    }
}
