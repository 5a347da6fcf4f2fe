//! Backups of a running cluster, and the new clusters that are restored from them.

use std::os::unix::fs::PermissionsExt;
use std::time::SystemTime;

use howdah_common::time::{ProcessingZone, Timestamp};
use serde_json::Value;

use crate::harness::definitions::{chain, configuration, shell};
use crate::harness::{
    Api, Cluster, Operator, Process, Scratch, assert_contains, free_address, start_master, start_newcomer, wait_until,
};

/// Restores the file `backup` for a cluster's one master, and gives what the command said.
fn restore(scratch: &Scratch, api: &Api) -> (Process, String) {
    let said = Operator(scratch, api).does(&format!("restore backup --id 1 --data new --peers 1={}", api.address));
    let master = start_master(scratch, [api], 0, "new");
    api.wait_until_member();
    (master, said)
}

fn items(held: &Value) -> Vec<(&str, &str)> {
    held["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["kind"].as_str().unwrap(), it["job"].as_str().unwrap()))
        .collect()
}

/// Three overdue slots, which wait for the file `input`, and append their times to `slots`.
fn start_coordinator(scratch: &Scratch, api: &Api) -> (String, Vec<String>) {
    let first = Timestamp::from_millis(Timestamp::from(SystemTime::now()).millis() / 60_000 * 60_000).plus_minutes(-10);
    let times: Vec<_> = (0..4).map(|minute| ProcessingZone::default().format(first.plus_minutes(minute))).collect();
    let append = format!("echo ${{time}} >> {}", scratch.path("slots").display());
    let action = shell(&format!("<exec>sh</exec><argument>-c</argument><argument>{append}</argument>"));
    scratch.write("slot/workflow.xml", chain(&[&action]));
    let (start, end, time) = (&times[0], &times[3], configuration(&[("time", "${coord:nominalTime()}")]));
    let xml = format!(
        "<coordinator-app xmlns='uri:oozie:coordinator:0.5' name='c' frequency='1' start='{start}' end='{end}' timezone='UTC'>
         <controls><timeout>-1</timeout></controls>
         <datasets><dataset name='d' frequency='1' initial-instance='{start}' timezone='UTC'>
         <uri-template>{}</uri-template><done-flag/></dataset></datasets>
         <input-events><data-in name='d' dataset='d'><instance>${{coord:current(0)}}</instance></data-in></input-events>
         <action><workflow><app-path>{}</app-path>{time}</workflow></action></coordinator-app>",
        scratch.uri("input"),
        scratch.uri("slot")
    );
    scratch.write("slot/coordinator.xml", xml);
    (api.start_with(&[("user.name", "alice"), ("oozie.coord.application.path", &scratch.uri("slot"))]), times)
}

#[test]
fn a_restored_cluster_runs_nothing_in_doubt_until_the_operator_has_decided() {
    let scratch = Scratch::with_script("launched; await go");
    scratch.write("quick/workflow.xml", chain(&[&shell("<exec>true</exec>")]));
    let cluster = Cluster::start(&scratch);
    let (old, old_operator) = (&cluster.apis[0], Operator(&scratch, &cluster.apis[1]));
    let finished = old.start(&scratch, "quick");
    old.ended(&finished).assert_succeeded();
    let [again, done] = [(); 2].map(|()| old.start(&scratch, "app"));
    wait_until("both actions to start", || scratch.launches().len() == 2);
    let (coordinator, times) = start_coordinator(&scratch, old);
    assert_contains(&old_operator.does("backup backup"), "Wrote backup: ");
    assert_eq!(scratch.path("backup").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let old_id = old_operator.sees("status", "the status", |_| true)["cluster"].clone();
    let later = old.start(&scratch, "quick");
    scratch.write("go", "");
    [&again, &done].iter().for_each(|id| old.ended(id).assert_succeeded());
    drop(cluster);
    scratch.write("input", "");

    let api = Api::new(&free_address());
    let (_master, said) = restore(&scratch, &api);
    assert_contains(&said, &format!("{coordinator}@1-3"));
    let _worker = scratch.howdah(&["worker", "--masters", &api.address, "--data", "new-worker"]);
    let operator = Operator(&scratch, &api);
    let status = operator.sees("status", "the worker", |it| it["workers"].as_array().unwrap().len() == 2);
    assert!(status["held"] == true && status["cluster"] != old_id, "{status}");
    api.job(&finished).unwrap().assert_succeeded();
    assert!(api.job(&later).is_err());
    let held = operator.sees("held", "the items", |_| true);
    for item in [("attempt", again.as_str()), ("attempt", &done), ("slots", &coordinator)] {
        assert!(items(&held).contains(&item), "{item:?} is not in {held:#}");
    }

    let new = api.start(&scratch, "quick");
    assert_ne!(new.split('-').nth(1), later.split('-').nth(1), "the ids' stamp is the old one");
    wait_until("the new job to say why it waits", || {
        api.job(&new).unwrap().field(":start:", "reason").contains("howdah cluster release")
    });
    assert_contains(&operator.is_refused("release"), "undecided");
    operator.does(&format!("skip {done}@a {coordinator}@1-2"));
    operator.does("run --all");
    assert_eq!((scratch.launches().len(), scratch.read("slots")), (2, String::new()));
    operator.does("release");
    [&again, &done, &new, &coordinator].iter().for_each(|id| api.ended(id).assert_succeeded());
    assert_eq!((scratch.launches().len(), scratch.read("slots")), (3, format!("{}\n", times[2])));
}

#[test]
fn the_last_master_left_gives_a_backup_from_which_a_cluster_of_three_is_rebuilt() {
    let scratch = Scratch::with_script("launched; await go");
    let mut cluster = Cluster::start(&scratch);
    let id = cluster.apis[0].start(&scratch, "app");
    scratch.first_launch();
    // The read makes sure that this follower or leader has the assignment.
    cluster.apis[0].job(&id).unwrap();
    cluster.masters[1].kill();
    cluster.masters[2].kill();
    Operator(&scratch, &cluster.apis[0]).does("backup backup --local");
    cluster.masters[0].kill();

    // At the old addresses, where the worker is still knocking.
    let (_master, _) = restore(&scratch, &cluster.apis[0]);
    let operator = Operator(&scratch, &cluster.apis[0]);
    for index in [1, 2] {
        cluster.masters[index] = start_newcomer(&scratch, &cluster.apis, index, &format!("new{index}"));
        operator.does(&format!("add-master {}={}", index + 1, cluster.apis[index].address));
    }
    operator.sees("held", "the worker to settle its attempt", |it| items(it) == [("workflow", id.as_str())]);
    operator.does("run --all");
    operator.does("release");
    scratch.write("go", "");
    cluster.apis[2].ended(&id).assert_succeeded();
    assert_eq!(scratch.launches().len(), 1);
}

#[test]
fn a_bad_backup_or_a_folder_in_use_is_refused_and_nothing_is_changed() {
    let (scratch, api) = (Scratch::new(), Api::new(&free_address()));
    let mut master = start_master(&scratch, [&api], 0, "old");
    api.wait_until_member();
    let operator = Operator(&scratch, &api);
    assert_contains(&operator.is_refused("backup missing/backup"), "missing/backup: No such file");
    operator.does("backup backup");
    master.kill();

    let refusal = |file: &str, data: &str| {
        operator.is_refused(&format!("restore {file} --id 1 --data {data} --peers 1={}", api.address))
    };
    let mut bytes = std::fs::read(scratch.path("backup")).unwrap();
    scratch.write("short", &bytes[..bytes.len() - 1]);
    *bytes.last_mut().unwrap() ^= 1;
    scratch.write("flipped", bytes);
    scratch.write("text", "this is something else altogether\n");
    assert_contains(&refusal("short", "new"), "short: it is cut short");
    assert_contains(&refusal("flipped", "new"), "flipped: it is damaged");
    assert_contains(&refusal("text", "new"), "text: it is not a ");
    assert!(!scratch.path("new").exists());
    assert_contains(&refusal("backup", "old"), "it holds a master's data");
    let _master = start_master(&scratch, [&api], 0, "old");
    api.wait_until_member();
}
