//! Actions and file systems beyond the worker's own, as far as they can be tried without Hadoop.

use std::net::TcpListener;

use crate::harness::{
    Dev, Scratch, assert_contains,
    definitions::{configuration, shell},
    wait_for,
};

const HIVE: &str = "<hive xmlns='uri:oozie:hive-action:1.0'><query>SELECT 1;</query></hive>";

fn with_site(settings: &[(&str, &str)]) -> Scratch {
    let mut scratch = Scratch::new();
    scratch.write("site.xml", configuration(settings));
    scratch.environment.push(("HOWDAH_OOZIE_SITE".into(), "site.xml".into()));
    scratch
}

#[test]
fn an_action_waits_for_a_worker_with_its_tool_and_says_so() {
    let scratch = with_site(&[("howdah.tool.hive", "/no/such/hive")]);
    scratch.workflow(&[HIVE]);
    let dev = Dev::start(&scratch);
    let id = dev.api.start(&scratch, "app");
    let reason = || dev.api.job(&id).unwrap().field("a", "reason").to_owned();
    wait_for("the reason", || reason().contains("none of those connected has the tool for hive actions").then_some(()));

    let alone = scratch.run();
    assert_eq!(alone.ending("a"), "KILLED ERROR HW002");
    assert_contains(alone.field("a", "errorMessage"), "set howdah.tool.hive");
}

#[test]
fn a_sites_own_type_runs_its_executable_and_is_refused_elsewhere() {
    let scratch = with_site(&[("howdah.action.type.greet", "/bin/cat")]);
    scratch.workflow(&["<greet xmlns='uri:site:greet:1'>\nwhom=${wf:user()}\n<capture-output/></greet>"]);
    let job = scratch.run();
    job.assert_succeeded();
    assert_contains(job.field("a", "data"), "whom=alice");

    scratch.write("site.xml", configuration(&[]));
    assert_eq!(scratch.howdah(&["check", "app/workflow.xml"]).exit_code(), Some(1));
}

#[test]
fn an_action_gets_the_site_files_of_the_cluster_that_it_names() {
    let accessor = "oozie.service.HadoopAccessorService";
    let (folders, whitelist) =
        (format!("{accessor}.hadoop.configurations"), format!("{accessor}.jobTracker.whitelist"));
    let scratch = with_site(&[(&folders, "*=one, rm.invalid:8032=two"), (&whitelist, "local,rm.invalid:8032")]);
    for name in ["one", "two"] {
        scratch.write(&format!("{name}/core-site.xml"), configuration(&[("cluster", name)]));
        scratch.write(&format!("{name}/extra"), name);
    }
    scratch.script("app/look.sh", r#"cd "$HADOOP_CONF_DIR"; echo "seen=$(cat extra) $HADOOP_USER_NAME $(grep -c 'job.tags.*oozie-' mapred-site.xml) $1""#);
    let look = |manager: &str| {
        let setting = format!("<argument>${{hadoop:conf('{manager}', 'cluster')}}</argument>");
        shell(&format!(
            "<resource-manager>{manager}</resource-manager><exec>look.sh</exec>{setting}<file>look.sh</file><capture-output/>"
        ))
    };
    scratch.workflow(&[&look("local"), &look("rm.invalid:8032"), &look("other.invalid:8032")]);
    let job = scratch.run();
    assert_contains(job.field("a", "data"), "seen=one alice 1 one");
    assert_contains(job.field("b", "data"), "seen=two alice 1 two");
    assert_eq!(job.ending("c"), "KILLED ERROR E0900");
}

#[test]
fn a_file_system_that_hangs_holds_up_only_its_own_job() {
    let (scratch, silent) = (Scratch::with_script("true"), TcpListener::bind("127.0.0.1:0").unwrap());
    let question = format!("${{fs:exists('hdfs://{}/data')}}", silent.local_addr().unwrap());
    let stuck =
        crate::harness::definitions::chain(&[&shell(&format!("<exec>echo</exec><argument>{question}</argument>"))]);
    scratch.write("stuck/workflow.xml", stuck);
    let dev = Dev::start(&scratch);
    let stuck = dev.api.start(&scratch, "stuck");
    let _connection = silent.accept().unwrap();
    dev.api.ended(&dev.api.start(&scratch, "app")).assert_succeeded();
    let job = dev.api.job(&stuck).unwrap();
    assert_eq!(job.status(), "RUNNING");
    assert!(["waits for the files", "did not answer"].iter().any(|words| job.field("a", "reason").contains(words)));
}
