//! Data folders and backups that released builds wrote, which `tests/stores/make` has kept.

use std::process::Command;

use serde_json::Value;

use crate::harness::definitions::configuration;
use crate::harness::{Api, Operator, Process, Scratch, free_address};

/// The workflows that succeeded, failed and were never started, a bundle with its coordinator and three workflows,
/// and a coordinator whose slots wait.
const JOBS: usize = 9;

fn unpack(name: &str) -> Scratch {
    let (scratch, archive) = (Scratch::new(), format!("{}/tests/stores/{name}.tar.gz", env!("CARGO_MANIFEST_DIR")));
    let mut tar = Command::new("tar");
    assert!(tar.args(["--no-same-owner", "-mxzf", &archive]).current_dir(scratch.path("")).status().unwrap().success());
    // The jobs only get older, and retention would remove them.
    let ages =
        ["older.than", "coord.older.than", "bundle.older.than"].map(|age| format!("oozie.service.PurgeService.{age}"));
    scratch.write("site.xml", configuration(&ages.each_ref().map(|name| (name.as_str(), "36500"))));
    scratch
}

fn serve(scratch: &Scratch, api: &Api, command: &[&str]) -> Process {
    let process = scratch.howdah(&[command, &["--listen", &api.address, "--oozie-site", "site.xml"]].concat());
    api.wait_until_member();
    process
}

fn says(scratch: &Scratch, api: &Api, words: &[&str]) -> String {
    let mut command = scratch.howdah(&[words, &["-oozie", &api.url()]].concat());
    assert_eq!(command.exit_code(), Some(0));
    command.stdout()
}

/// Later releases may add fields. A URL has the server's address, and a reason tells of the present.
#[track_caller]
fn assert_covers(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, value) in fields.iter().filter(|(name, _)| !["consoleUrl", "reason"].contains(&name.as_str())) {
                assert_covers(&now[name], value, &format!("{place}.{name}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_covers(now, then, place));
        }
        _ => assert_eq!(now, then, "at {place}"),
    }
}

/// Gives the ids of the jobs, oldest first.
fn assert_whole(scratch: &Scratch, api: &Api) -> Vec<String> {
    let ids: Vec<_> =
        scratch.tree("answers").iter().filter_map(|it| it.strip_suffix(".json").map(String::from)).collect();
    assert_eq!(ids.len(), JOBS);
    for id in &ids {
        let [now, then] =
            [says(scratch, api, &["job", "-info", id, "--json"]), scratch.read(&format!("answers/{id}.json"))];
        assert_covers(&serde_json::from_str(&now).unwrap(), &serde_json::from_str(&then).unwrap(), id);
        assert_eq!(says(scratch, api, &["job", "-log", id]), scratch.read(&format!("answers/{id}.log")));
    }
    ids
}

fn check_folder(name: &str) {
    let (scratch, api) = (unpack(name), Api::new(&free_address()));
    let _server = serve(&scratch, &api, &["dev", "--data", "data"]);
    let ids = assert_whole(&scratch, &api);
    assert_eq!(says(&scratch, &api, &["logs", &format!("{}@a", ids[0])]), "said=größe\n");

    let unstarted = ids.iter().find(|id| api.job(id).unwrap().status() == "PREP").unwrap();
    api.control(unstarted, "start");
    api.ended(unstarted).assert_succeeded();
    Operator(&scratch, &api).sees("status", "the current version", |it| it["clusterVersion"] == 3);
}

#[test]
fn a_folder_of_cluster_version_1_opens_whole_and_its_jobs_go_on() {
    check_folder("version-1");
}

#[test]
fn a_folder_of_cluster_version_2_opens_whole_and_its_jobs_go_on() {
    check_folder("version-2");
}

#[test]
fn a_folder_of_cluster_version_3_opens_whole_and_its_jobs_go_on() {
    check_folder("version-3");
}

#[test]
fn backups_of_cluster_versions_2_and_3_are_restored_whole() {
    ["version-2", "version-3"].into_iter().for_each(check_backup);
}

fn check_backup(name: &str) {
    let (scratch, api) = (unpack(name), Api::new(&free_address()));
    let place = format!("--id 1 --data restored --peers 1={}", api.address);
    Operator(&scratch, &api).does(&format!("restore backup {place}"));
    let _server = serve(&scratch, &api, &["master"].into_iter().chain(place.split(' ')).collect::<Vec<_>>());
    assert_whole(&scratch, &api);
}
