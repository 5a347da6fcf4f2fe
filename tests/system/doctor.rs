//! `howdah doctor`, on a sound installation and on broken ones.

use serde_json::Value;

use crate::harness::definitions::{configuration, shell};
use crate::harness::secured::{ADMIN, Secured, Setup};
use crate::harness::{Api, Cluster, Dev, Mailbox, Operator, Scratch, assert_contains, free_address, wait_for};

/// With the settings for every node.
fn with_site(settings: &[(&str, &str)]) -> Scratch {
    let mut scratch = Scratch::new();
    scratch.write("site.xml", configuration(settings));
    scratch.environment.push(("HOWDAH_OOZIE_SITE".into(), "site.xml".into()));
    scratch
}

/// `TEXT -> REMEDY` of each. A busy machine's disk and clock may be slow, so those are no test's business.
fn found(said: &str, level: &str) -> Vec<(String, String)> {
    let report: Value = serde_json::from_str(said).unwrap_or_else(|_| panic!("{said}"));
    let text = |finding: &Value, field: &str| finding[field].as_str().unwrap_or_default().to_owned();
    let findings = report["findings"].as_array().unwrap().iter();
    let telling = findings.filter(|it| it["level"] == level && it["topic"] != "disk" && it["topic"] != "clock");
    telling.map(|it| (text(it, "topic"), format!("{} -> {}", text(it, "text"), text(it, "remedy")))).collect()
}

/// Waits for a fault of this topic that has all the `parts`.
#[track_caller]
fn finds(mut examine: impl FnMut() -> (Option<i32>, String), topic: &str, parts: &[&str]) {
    let code = wait_for(&format!("a fault of {topic} with {parts:?}"), || {
        let (code, said) = examine();
        let is_it = |(own, text): &(String, String)| own == topic && parts.iter().all(|part| text.contains(part));
        found(&said, "fault").iter().any(is_it).then_some(code)
    });
    assert_eq!(code, Some(1));
}

fn doctor<'a>(scratch: &'a Scratch, api: &'a Api) -> impl FnMut() -> (Option<i32>, String) {
    move || Operator(scratch, api).types("doctor --json")
}

#[test]
fn a_sound_installation_has_no_fault_and_a_misspelled_setting_is_a_warning() {
    let port = Mailbox::open(None).address.port().to_string();
    let scratch = with_site(&[
        ("oozie.email.smtp.host", "127.0.0.1"),
        ("oozie.email.smtp.port", &port),
        ("howdah.alert.mail", "a@b"),
    ]);
    let dev = Dev::start(&scratch);
    let said =
        wait_for("the worker", || Some(doctor(&scratch, &dev.api)().1).filter(|said| said.contains("it runs shell")));
    assert_eq!(found(&said, "fault"), []);
    assert_contains(
        &format!("{:?}", found(&said, "warning")),
        "no setting howdah.alert.mail -> did you mean howdah.alerts.mail?",
    );
    ["quorum", "disk", "clock", "smtp", "tools"]
        .iter()
        .for_each(|topic| assert_contains(&said, &format!("\"topic\": \"{topic}\"")));
}

#[test]
fn a_lost_master_a_lost_majority_and_no_master_at_all() {
    let scratch = Scratch::new();
    let mut cluster = Cluster::start(&scratch);
    cluster.masters[2].kill();
    finds(doctor(&scratch, &cluster.apis[0]), "quorum", &["master 3", "cannot be reached"]);
    cluster.masters[1].kill();
    finds(doctor(&scratch, &cluster.apis[0]), "quorum", &["nothing is scheduled", "bring 2 of them up"]);
    cluster.masters[0].kill();
    finds(doctor(&scratch, &cluster.apis[0]), "quorum", &["start the masters"]);
}

#[test]
fn an_smtp_server_that_refuses_the_password() {
    let port = Mailbox::open(Some("right")).address.port().to_string();
    let site =
        [("host", "127.0.0.1"), ("port", &port), ("auth", "true"), ("username", "etl"), ("password", "wr0ng-one")];
    let site = site.map(|(name, value)| (format!("oozie.email.smtp.{name}"), value));
    let scratch = with_site(&site.each_ref().map(|(name, value)| (name.as_str(), *value)));
    let dev = Dev::start(&scratch);
    finds(doctor(&scratch, &dev.api), "smtp", &["535", "correct the oozie.email.smtp.*"]);
    assert!(!doctor(&scratch, &dev.api)().1.contains("wr0ng-one"));
}

#[test]
fn a_tool_that_is_missing_and_an_action_that_no_worker_can_take() {
    let scratch = with_site(&[("howdah.tool.pig", "/no/such/pig")]);
    scratch.workflow(&[&shell("<exec>true</exec>")]);
    let cluster = Cluster::start(&scratch);
    let api = &cluster.apis[0];
    finds(doctor(&scratch, api), "tools", &["howdah.tool.pig names /no/such/pig", "install it"]);
    api.start_with(&[
        ("user.name", "alice"),
        ("oozie.wf.application.path", &scratch.uri("app")),
        ("howdah.action.labels", "gpu"),
    ]);
    finds(doctor(&scratch, api), "tools", &["waits for a worker", "has the labels \"gpu\""]);
}

#[test]
fn a_name_node_that_is_down() {
    let (mut scratch, address) = (Scratch::new(), format!("hdfs://{}", free_address()));
    scratch.write("hadoop/core-site.xml", configuration(&[("fs.defaultFS", &address)]));
    scratch.environment.push(("HADOOP_CONF_DIR".into(), scratch.path("hadoop").display().to_string()));
    let dev = Dev::start(&scratch);
    finds(doctor(&scratch, &dev.api), "hadoop", &[&address, "check that it is up"]);
}

#[test]
fn a_certificate_that_is_about_to_end_and_one_of_another_cluster() {
    let scratch = Scratch::new();
    let cluster = Secured::start(&scratch, Setup::default());
    let replace = |from: &str| {
        ["cert.pem", "key.pem"].iter().for_each(|name| {
            scratch.write(&format!("pki/worker-edge/{name}"), scratch.read(&format!("{from}/{name}")))
        });
    };
    crate::harness::secured::init(&scratch, "pki", &cluster.addresses, &["--days", "2"]);
    wait_for("a warning", || {
        found(&cluster.command(ADMIN, "doctor --json").1, "warning").into_iter().find(|it| it.0 == "certificates")
    });
    crate::harness::secured::init(&scratch, "other", &cluster.addresses, &[]);
    replace("other/worker-edge");
    finds(|| cluster.command(ADMIN, "doctor --json"), "certificates", &["howdah cluster init"]);
}
