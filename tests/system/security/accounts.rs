//! `--run-as submitter`, with the Unix users alice and bob.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use nix::sys::signal::Signal;

use crate::harness::{
    Job, Scratch, assert_contains,
    definitions::{chain, configuration, script},
    is_alive,
    secured::{ALICE, BOB, Secured, Setup, can_have_accounts},
    send_signal, wait_until,
};

/// With `apps/` as the only root of `file://`, and a list of launches that anyone can add to.
fn start<'a>(scratch: &'a Scratch, site: &[(&str, &str)]) -> Secured<'a> {
    scratch.write("site.xml", configuration(site));
    scratch.write("launches", "");
    fs::set_permissions(scratch.path("launches"), fs::Permissions::from_mode(0o666)).unwrap();
    let flags = &["--file-roots=apps", "--oozie-site=site.xml"];
    Secured::start(scratch, Setup { master_flags: flags, worker_flags: flags, has_accounts: true, ..Setup::default() })
}

fn launch(cluster: &Secured, scratch: &Scratch, user: &str, text: &str) -> String {
    let app = format!("apps/{}", crate::harness::lab::unique_name());
    scratch.script(&format!("{app}/run.sh"), text);
    scratch.write(&format!("{app}/workflow.xml"), chain(&[&script("run.sh")]));
    cluster.start_app(user, &app)
}

#[track_caller]
fn captured(job: &Job) -> Vec<&str> {
    job.assert_succeeded();
    let mut lines: Vec<_> = job.field("a", "data").lines().filter(|line| !line.starts_with('#')).collect();
    lines.sort_unstable();
    lines
}

#[test]
fn an_action_has_its_users_ids_and_nothing_of_the_workers() {
    if !can_have_accounts() {
        return;
    }
    let mut scratch = Scratch::new();
    let variables = ["AWS_SECRET_ACCESS_KEY", "KRB5CCNAME", "SPARK_HOME", "TEAM"];
    scratch.environment.extend(variables.map(|name| (name.to_owned(), "x".to_owned())));
    let cluster = start(&scratch, &[("howdah.worker.environment", "TEAM")]);
    let report = r#"echo "ids=$(id -un) $(id -ru) $(id -g) $(id -G)"; echo "home=$HOME"; echo "folder=$(stat -c '%U %a' .)"
        echo "rights=$(grep CapPrm /proc/self/status | cut -f 2)"; echo files=$(sh -c 'ls /proc/$$/fd; true')
        echo variables=$(env | cut -d= -f1 | sort)"#;
    assert!(fs::exists(format!("/proc/{}/fd/9", cluster.worker.id())).unwrap());
    assert_eq!(
        captured(&cluster.settled(&launch(&cluster, &scratch, ALICE, report))),
        [
            "files=0 1 2",
            "folder=alice 700",
            "home=/home/alice",
            "ids=alice 61001 61001 61001 61100",
            "rights=0000000000000000",
            "variables=HADOOP_USER_NAME HOME LOGNAME OOZIE_ACTION_CONF_XML PATH PWD SPARK_HOME TEAM USER",
        ]
    );
    for (user, cause) in
        [("root", "is a system account"), ("service", "is a system account"), ("ghost", "has no account")]
    {
        let job = cluster.settled(&launch(&cluster, &scratch, &format!("user-{user}"), "launched"));
        assert_eq!(job.ending("a"), "SUSPENDED START_MANUAL HW006");
        assert_contains(job.field("a", "errorMessage"), cause);
    }
    assert!(scratch.launches().is_empty());
}

#[test]
fn an_action_reads_no_keys_and_nothing_of_another_user() {
    if !can_have_accounts() {
        return;
    }
    let scratch = Scratch::new();
    let cluster = start(&scratch, &[]);
    let alices =
        launch(&cluster, &scratch, ALICE, "echo a=1; echo jar >../../cache/user-61001/entry; launched; await go");
    let running = scratch.first_launch();
    scratch.wait_for_output("worker");
    let first = |folder: &str| format!("{folder}/{}", scratch.tree(folder)[0]);
    let files = [
        "pki/worker-edge/key.pem".to_owned(),
        "pki/master-1/data/store.redb".to_owned(),
        "worker/journal".to_owned(),
        "worker/cache/user-61001/entry".to_owned(),
        first("worker/work") + "action.xml",
        first("worker/output"),
        first("worker/launchers"),
        format!("/proc/{}/environ", running.script),
        format!("/proc/{}/environ", cluster.worker.id()),
    ];
    let files = files.map(|name| scratch.path(&name).display().to_string());
    files.iter().for_each(|file| assert!(!fs::read(file).unwrap().is_empty(), "{file}"));
    // Root reads the list of Hadoop jobs from the work folder, and must not follow a link from there.
    scratch.write("pki/ids", "job_1_0001\n");
    let text = format!(
        "for file in {} /proc/$PPID/environ /proc/$PPID/mem; do (: <$file) 2>/dev/null && echo $file=read; done
         for folder in .. ../.. ../../cache; do ls $folder >/dev/null 2>&1 && echo $folder=listed; done
         kill -0 {} 2>/dev/null && echo signal=sent
         mkdir -p .howdah && ln -s $T/pki/ids .howdah/children && head -c 1 run.sh >/dev/null && echo own=read",
        files.join(" "),
        running.script
    );
    let bobs = cluster.settled(&launch(&cluster, &scratch, BOB, &text));
    assert_eq!((captured(&bobs), bobs.field("a", "externalChildIDs")), (vec!["own=read"], ""));
    scratch.write("go", "");
    assert_eq!(captured(&cluster.settled(&alices)), ["a=1"]);
}

#[test]
fn local_files_are_confined_to_the_roots_and_to_the_users_rights() {
    if !can_have_accounts() {
        return;
    }
    let scratch = Scratch::new();
    let cluster = start(&scratch, &[]);
    scratch.write("outside/workflow.xml", chain(&["<fs/>"]));
    scratch.write("apps/alices/kept", "");
    std::os::unix::fs::chown(scratch.path("apps/alices"), Some(61_001), None).unwrap();
    symlink(scratch.path("outside"), scratch.path("apps/link")).unwrap();
    for app in ["outside", "apps/../outside", "apps/link"] {
        let reply = cluster.call(
            BOB,
            "POST /oozie/v2/jobs",
            &configuration(&[("oozie.wf.application.path", &scratch.uri(app))]),
        );
        assert_contains(&reply.text, "outside the folders that --file-roots allows");
    }
    fs::set_permissions(scratch.path("outside"), fs::Permissions::from_mode(0o777)).unwrap();
    let deletes = |user, path: &str| {
        scratch.write("apps/fs/workflow.xml", chain(&[&format!("<fs><delete path='{}'/></fs>", scratch.uri(path))]));
        cluster.settled(&cluster.start_app(user, "apps/fs"));
        !scratch.path(path).exists()
    };
    let tries = [(BOB, "apps/link/workflow.xml"), (BOB, "apps/alices/kept"), (ALICE, "apps/alices/kept")];
    assert_eq!(tries.map(|(user, path)| deletes(user, path)), [false, false, true]);
}

#[test]
fn an_action_over_a_limit_is_killed() {
    if !can_have_accounts() {
        return;
    }
    let hungry = "launched; (head -c 200M /dev/zero; await never) | tail";
    for (setting, limit, text) in [("memory.mb", "150", hungry), ("seconds", "1", "await never")] {
        let (scratch, setting) = (Scratch::new(), format!("howdah.worker.action.max.{setting}"));
        let cluster = start(&scratch, &[(&setting, limit)]);
        let job = cluster.settled(&launch(&cluster, &scratch, BOB, text));
        assert_eq!(job.ending("a"), "KILLED ERROR HW005");
        assert_contains(job.field("a", "errorMessage"), &setting);
        wait_until("its processes to end", || !scratch.launches().iter().any(|launch| is_alive(launch.script)));
    }
}

#[test]
fn a_users_action_is_killed_on_request_and_lost_with_its_runner() {
    if !can_have_accounts() {
        return;
    }
    let scratch = Scratch::new();
    let cluster = start(&scratch, &[]);
    let killed = launch(&cluster, &scratch, ALICE, "trap 'echo tidied; exit' TERM; launched; await never");
    scratch.first_launch();
    assert_eq!(cluster.command(ALICE, &format!("job -kill {killed}")).0, Some(0));
    wait_until("its last words", || cluster.command(ALICE, &format!("logs {killed}@a")).1.contains("tidied"));

    let lost = launch(&cluster, &scratch, BOB, "launched; await never");
    wait_until("the second script", || scratch.launches().len() == 2);
    send_signal(scratch.launches()[1].launcher, Signal::SIGKILL);
    assert_eq!(cluster.settled(&lost).ending("a"), "KILLED ERROR HW001");
    wait_until("both scripts to end", || !scratch.launches().iter().any(|launch| is_alive(launch.script)));
}
