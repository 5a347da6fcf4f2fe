//! The lab of `tests/lab/`: real HDFS, YARN and their tools, which a test reaches through the lab's environment.

use std::{
    process::Command,
    sync::atomic::{AtomicU32, Ordering},
    time::SystemTime,
};

use serde_json::Value;

use super::{Scratch, wait_for};

/// What `lab env` exports besides `LAB_*`.
const EXPORTS: [&str; 4] = ["JAVA_HOME", "HADOOP_HOME", "HADOOP_CONF_DIR", "AWS_EC2_METADATA_DISABLED"];

pub(super) fn environment() -> Vec<(String, String)> {
    std::env::vars().filter(|(name, _)| name.starts_with("LAB_") || EXPORTS.contains(&name.as_str())).collect()
}

#[track_caller]
pub fn var(name: &str) -> String {
    std::env::var(name).expect("this test needs the lab: run `tests/lab/lab up`, then `eval \"$(tests/lab/lab env)\"`")
}

/// For a folder, table or mailbox that no other test, and no earlier run, has used.
pub fn unique_name() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let now_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis();
    format!("t{now_ms}_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

/// Runs a script in the scratch folder with the lab's tools, as HDFS's superuser, and gives its trimmed stdout.
#[track_caller]
pub fn shell(scratch: &Scratch, script: &str) -> String {
    var("LAB_HOME");
    let output = Command::new("bash").args(["-euo", "pipefail", "-c", script]).current_dir(scratch.path("")).output();
    let output = output.unwrap();
    assert!(output.status.success(), "`{script}` failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// The body of a reply from one of the lab's web servers, or `None` for a 404.
#[track_caller]
pub fn get(url: &str) -> Option<String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).build().unwrap();
        let reply = client.get(url).send().await.unwrap();
        if reply.status() == 404 { None } else { Some(reply.error_for_status().unwrap().text().await.unwrap()) }
    })
}

/// A path's status on HDFS, through WebHDFS, which starts no JVM.
pub fn status(path: &str) -> Option<Value> {
    let reply = get(&format!("{}/webhdfs/v1{path}?op=GETFILESTATUS", var("LAB_NAMENODE_WEB")))?;
    Some(serde_json::from_str::<Value>(&reply).unwrap()["FileStatus"].take())
}

/// The sorted lines of a file on HDFS, or of a folder's files that are not hidden.
#[track_caller]
pub fn lines(path: &str) -> Vec<String> {
    let url =
        |name: &str, call| format!("{}/webhdfs/v1{path}/{name}?op={call}&user.name=alice", var("LAB_NAMENODE_WEB"));
    let listing: Value = serde_json::from_str(&get(&url("", "LISTSTATUS")).expect("the path is missing")).unwrap();
    let names =
        listing["FileStatuses"]["FileStatus"].as_array().unwrap().iter().map(|it| it["pathSuffix"].as_str().unwrap());
    let text: String =
        names.filter(|name| !name.starts_with(['_', '.'])).map(|name| get(&url(name, "OPEN")).unwrap()).collect();
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

/// The YARN applications that carry Oozie's tag for a node of a workflow that was started by hand.
pub fn applications(job_id: &str, node: &str) -> Vec<Value> {
    let digest =
        Command::new("sh").args(["-c", "printf %s \"$0\" | md5sum", &format!("{job_id}@{node}")]).output().unwrap();
    let tag = format!("oozie-{}", String::from_utf8_lossy(&digest.stdout[..32]).trim_start_matches('0'));
    let reply = get(&format!("{}/ws/v1/cluster/apps?applicationTags={tag}", var("LAB_RESOURCEMANAGER_WEB"))).unwrap();
    serde_json::from_str::<Value>(&reply).unwrap()["apps"]["app"].as_array().cloned().unwrap_or_default()
}

#[track_caller]
pub fn running_application(job_id: &str, node: &str) -> Value {
    wait_for("a running application", || applications(job_id, node).into_iter().find(|it| it["state"] == "RUNNING"))
}
