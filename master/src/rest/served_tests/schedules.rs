//! Coordinators, their slots, bundles and SLAs.

use howdah_common::names::{BUNDLE_APP_PATH, COORDINATOR_APP_PATH};

use super::*;

/// Three daily slots, each of which waits for a file named after its day.
const COORDINATOR: &str = r#"<coordinator-app xmlns="uri:oozie:coordinator:0.4" xmlns:sla="uri:oozie:sla:0.2"
  name="daily" frequency="${coord:days(1)}" start="2024-01-01T00:00Z" end="2024-01-04T00:00Z" timezone="UTC">
<controls><concurrency>2</concurrency></controls>
<datasets><dataset name="d" frequency="${coord:days(1)}" initial-instance="2024-01-01T00:00Z" timezone="UTC">
  <uri-template>${root}${DAY}</uri-template><done-flag/></dataset></datasets>
<input-events><data-in name="in" dataset="d"><instance>${coord:current(0)}</instance></data-in></input-events>
<action><workflow><app-path>${root}</app-path></workflow>
  <sla:info><sla:nominal-time>${coord:nominalTime()}</sla:nominal-time><sla:should-end>5</sla:should-end></sla:info>
</action></coordinator-app>"#;

/// Only the first slot has its input, and it has ended.
async fn coordinator(server: &Server) -> String {
    server.write("coordinator.xml", COORDINATOR);
    server.write("01", "");
    let root = server.uri("");
    let properties =
        [(COORDINATOR_APP_PATH, root.as_str()), ("root", &root), ("open", "true"), ("token", "first-secret")];
    let id = server.post("", &properties).await;
    server.until(&format!("v1/job/{id}"), |job| job["total"] == 3 && job["actions"][0]["status"] == "SUCCEEDED").await;
    id
}

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[tokio::test]
async fn slots_are_paged_filtered_and_explained() {
    let server = Server::start().await;
    let id = coordinator(&server).await;
    for (version, query, expected) in [
        (1, "", json!([1, 2, 3])),
        (2, "", json!([])),
        (2, "len=2&order=desc", json!([3, 2])),
        (2, "len=9&offset=2&filter=status=WAITING", json!([3])),
    ] {
        let page = server.get(&format!("v{version}/job/{id}?{query}")).await;
        assert_eq!(column(&page["actions"], "actionNumber"), expected, "v{version} {query}");
    }
    let missing = server.get(&format!("v2/job/{id}?show=missing-dependencies&action-list=2")).await;
    assert_eq!(column(&missing["missingDependencies"], "blockedOn"), json!([server.uri("02")]));
    let nodes = server.get(&format!("v2/job/{id}?show=wf-actions&action-name=check&len=2")).await;
    assert_eq!(
        (&nodes["actions"][0]["action"]["transition"], &nodes["actions"][1]["action"]),
        (&json!("end"), &json!(null))
    );
    let slas = format!("v2/sla?filter=parent_id={id};job_status=SUCCEEDED");
    assert_eq!(column(&server.get(&slas).await["slaSummaryList"], "id"), json!([format!("{id}@1")]));
    assert_eq!(server.metric("howdah_schedule_lag_seconds_count").await, 0.0, "slots of the past count as lag");
}

#[tokio::test]
async fn slots_are_killed_ignored_and_rerun_and_the_log_tells_them_apart() {
    let server = Server::start().await;
    let id = coordinator(&server).await;
    assert_eq!(server.call(&format!("PUT v2/job/{id}?action=kill&scope=2"), &[]).await.0, "400 E0302");
    let killed = server.put(&format!("v2/job/{id}?action=kill&type=date&scope=2024-01-02T00:00Z&user.name=bob")).await;
    assert_eq!(column(&killed["actions"], "actionNumber"), json!([2]));
    let ignored = server.put(&format!("v2/job/{id}?action=ignore&type=action&scope=2")).await;
    assert_eq!(column(&ignored["actions"], "status"), json!(["IGNORED"]));
    server.put(&format!("v2/job/{id}?action=coord-rerun&type=action&scope=1")).await;
    let has_two = |runs: &Value| column(&runs["workflows"], "status") == json!(["SUCCEEDED", "SUCCEEDED"]);
    server.until(&format!("v2/job/{id}@1?show=allruns"), has_two).await;

    let log = async |query: &str| server.text(&format!("v2/job/{id}{query}")).await;
    let second = log("@2?show=log").await;
    assert!(second.contains("by bob") && second.lines().all(|line| line.contains(&format!("ACTION[{id}@2]"))));
    assert_eq!(log("?show=log&type=action&scope=2").await, second);
    assert_eq!(log("?show=log&type=date&scope=2024-01-02T00:00Z").await, second);
    assert_eq!(log("?show=errorlog").await.lines().map(|line| line.contains("KILLED")).collect::<Vec<_>>(), [true]);
    assert!(!log("?show=auditlog").await.contains(&format!("ACTION[{id}@")));
    assert_eq!(log("?show=log&logfilter=end=2020-01-01 00:00:30").await, "");
    assert_eq!(log("?show=log&logfilter=start=2020-01-01T00:00Z;text=ACTION;limit=3").await.lines().count(), 3);
}

#[tokio::test]
async fn an_update_shows_its_diff_without_secrets() {
    let server = Server::start().await;
    let (id, root) = (coordinator(&server).await, server.uri(""));
    server.write("coordinator.xml", &COORDINATOR.replace(">2<", ">7<"));
    for token in ["**MASKED**", "second-secret"] {
        let properties = [("root", root.as_str()), ("token", token)];
        let (outcome, reply) = server.call(&format!("PUT v2/job/{id}?action=update&dryrun=true"), &properties).await;
        let diff = reply["update"]["diff"].as_str().expect(&outcome);
        assert!(diff.contains("<concurrency>7") && !diff.contains("-secret"), "{diff}");
    }
    assert_eq!(server.get(&format!("v2/job/{id}")).await["concurrency"], 2);
}

#[tokio::test]
async fn a_bundle_shows_its_coordinators_and_their_failed_slots() {
    let server = Server::start().await;
    let bundle = r#"<bundle-app xmlns="uri:oozie:bundle:0.2" name="all">
        <coordinator name="one"><app-path>${root}</app-path></coordinator></bundle-app>"#;
    server.write("bundle.xml", bundle);
    server.write("coordinator.xml", COORDINATOR);
    ["01", "02", "03"].iter().for_each(|day| server.write(day, ""));
    let root = server.uri("");
    let id = server.post("action=start", &[(BUNDLE_APP_PATH, &root), ("root", &root), ("open", "false")]).await;
    assert_eq!(column(&server.ended(&id).await["bundleCoordJobs"], "bundleId"), json!([id]));
    let page = server.get("v2/jobs?bulk=bundle=all&offset=3").await;
    assert_eq!((&page["total"], &page["bulkresponses"][0]["bulkaction"]["status"]), (&json!(3), &json!("KILLED")));
}

#[tokio::test]
async fn a_definition_that_comes_with_the_request_is_written_unless_the_run_is_dry() {
    let server = Server::start().await;
    let (path, file) = (server.uri("new"), server.folder.path().join("new/coordinator.xml"));
    let properties = [(COORDINATOR_APP_PATH, &*path), ("root", &path), ("oozie.jobs.api.generated.xml", COORDINATOR)];
    server.post("action=dryrun", &properties).await;
    assert!(!file.exists());
    server.post("", &properties).await;
    assert!(std::fs::read_to_string(file).unwrap().contains("name=\"daily\""));
}
