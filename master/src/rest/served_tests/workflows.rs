//! Submitting, showing, listing and controlling workflows.

use super::*;

#[tokio::test]
async fn a_job_is_submitted_started_read_and_rerun() {
    let server = Server::start().await;
    assert_eq!(server.submit("action=dryrun", "false").await, "OK");
    let id = server.submit("", "false").await;
    assert_eq!(server.call(&format!("OPTIONS v2/job/{id}?action=start"), &[]).await.0, "200");
    let prepared = server.get(&format!("v2/job/{id}")).await;
    assert_eq!(pick(&prepared, "status user run startTime actions"), json!(["PREP", "ann", 0, null, []]));
    assert!(prepared["reason"].as_str().unwrap().contains("started"));

    assert_eq!(server.call(&format!("PUT v0/job/{id}?action=start"), &[]).await, ("200".into(), "".into()));
    assert_eq!(pick(&server.ended(&id).await, "status reason"), json!(["KILLED", null]));
    let node = server.get(&format!("v2/job/{id}@stop")).await;
    assert_eq!(pick(&node, "type errorCode errorMessage"), json!([":KILL:", "E0729", "the gate is shut"]));
    let page = server.get(&format!("v2/job/{id}?offset=2&len=1")).await;
    assert_eq!(pick(&page["actions"][0], "name transition"), json!(["check", "stop"]));
    assert_eq!(server.get(&format!("v2/job/{id}?show=definition")).await, DEFINITION);

    let log = async |filter| server.get(&format!("v2/job/{id}?show=log&logfilter={filter}")).await.to_string();
    assert!(log("recent=1h").await.contains(&format!("ACTION[{id}@check]")));
    assert_eq!(log("limit=2").await.matches("JOB[").count(), 2);
    assert_eq!(log("loglevel=FATAL").await, "\"\"");

    let again = [("open", "true"), ("oozie.wf.rerun.failnodes", "false")];
    assert_eq!(server.call(&format!("PUT v2/job/{id}?action=rerun"), &again).await.0, "200");
    assert_eq!(pick(&server.ended(&id).await, "status run"), json!(["SUCCEEDED", 1]));
}

#[tokio::test]
async fn jobs_are_listed_and_killed_by_filter() {
    let server = Server::start().await;
    let (older, newer) = (server.submit("", "false").await, server.submit("", "true").await);
    let page = server.get("v1/jobs?filter=user=ann;status=PREP&offset=2").await;
    assert_eq!(pick(&page, "total offset len"), json!([2, 2, 50]));
    assert_eq!(pick(&page["workflows"][0], "id conf"), json!([older, null]));
    assert_eq!(server.get("v2/jobs?external-id=true").await, json!({ "id": newer }));
    assert_eq!(server.get("v2/jobs?external-id=").await, json!({ "id": "" }));

    assert_eq!(server.call("PUT v2/jobs?action=kill&jobtype=wf", &[]).await.0, "400 E0305");
    server.call("PUT v2/jobs?action=kill&jobtype=wf&filter=name=gate&len=1", &[]).await;
    assert_eq!(server.get(&format!("v2/job/{newer}?show=status")).await, json!({ "status": "KILLED" }));
    assert_eq!(server.get(&format!("v2/job/{older}?show=status")).await, json!({ "status": "PREP" }));
}

#[tokio::test]
async fn wrong_requests_get_oozies_codes() {
    let server = Server::start().await;
    for (request, expected) in [
        ("GET versions", "200"),
        ("GET v0/admin/status", "200"),
        ("GET v9/jobs", "404"),
        ("GET v2/job/none-W", "400 E0604"),
        ("GET v2/job/none-W?show=status", "400 E0605"),
        ("GET v1/job/none-W?show=status", "400 E0302"),
        ("GET v2/job/none-W@a", "400 E0605"),
        ("GET v2/job/none-W?action=kill", "400 E0302"),
        ("PUT v2/job/none-W?action=halt", "400 E0303"),
        ("PUT v2/job/none-W", "400 E0305"),
        ("PUT v2/job/none-C?action=kill", "400 E0605"),
        ("PUT v2/job/none-C?action=suspend", "400 E0603"),
        ("PUT v2/job/none-B?action=resume", "400 E0604"),
        ("GET v2/job/none-C?show=graph", "400 E0306"),
        ("GET v2/job/none-W?show=jmstopic", "400 E1602"),
        ("GET v2/jobs?bulk=bundle=none", "400 E0603"),
        ("GET v2/sla?filter=sla_status=MISSED", "400 E0303"),
        ("GET v2/sla?filter=colour=red", "400 E0401"),
        ("GET v2/colour", "404 E0301"),
        ("GET v0/admin/queue-dump", "400 E0301"),
        ("GET v1/admin/metrics", "400 E0302"),
        ("GET v2/admin/jmsinfo", "400 E1601"),
        ("PUT v2/admin/purge?wf=-1", "400 E1603"),
        ("GET callback?id=none-W@a&status=OK", "200"),
        ("GET callback?id=none-W@a", "400 E0402"),
        ("POST callback?id=none-W@a&status=OK", "400 E0300"),
        ("POST v2/jobs?jobtype=pig&user.name=ann", "400 E0401"),
        ("DELETE v2/job/none-W", "400 E0301"),
        ("GET v2/jobs?filter=size=9", "400 E0420"),
        ("GET v2/jobs?jobtype=pig", "400 E0303"),
    ] {
        assert_eq!(server.call(request, &[]).await.0, expected, "{request}");
    }
}

#[tokio::test]
async fn a_graph_comes_in_three_formats() {
    let server = Server::start().await;
    let id = server.submit("action=start", "true").await;
    server.ended(&id).await;
    let graph = async |query: &str| server.text(&format!("v2/job/{id}?show=graph{query}")).await;
    assert!(graph("&format=dot").await.contains(r#""check" [label="check\ndecision, OK""#));
    assert!(graph("&format=SVG").await.starts_with("<svg"));
    assert!(graph("").await.contains("PNG\r\n"));
}

#[tokio::test]
async fn validation_is_of_the_body_or_else_of_the_file_named() {
    let server = Server::start().await;
    let outcome = async |file: &str, body: &str| {
        server.send(&format!("POST v2/validate?user=ann&file={file}"), body.into()).await.0
    };
    assert_eq!(outcome("a.xml", &format!("\u{feff}{DEFINITION}")).await, "200");
    assert_eq!(outcome("a.xml", &DEFINITION.replace("<start ", "<begin ")).await, "400 E0701");
    assert_eq!(outcome(&server.uri("workflow.xml"), "").await, "200");
    assert_eq!(outcome(&server.uri("absent.xml"), "").await, "401 E0505");
}

#[tokio::test]
async fn a_proxy_submission_runs_one_action_and_writes_no_file() {
    let server = Server::start().await;
    let lib = server.uri("lib");
    let properties = [
        ("fs.default.name", "file://"),
        ("yarn.resourcemanager.address", "local"),
        ("oozie.libpath", &lib),
        ("oozie.sqoop.command", "eval\n--password\nhunter\n"),
    ];
    let id = server.post("jobtype=sqoop", &properties).await;
    let job = server.until(&format!("v2/job/{id}"), |job| job["actions"][1]["status"] == "RUNNING").await;
    assert_eq!(pick(&job, "appName appPath"), json!(["oozie-sqoop", lib]));
    assert!(job["actions"][1]["conf"].as_str().unwrap().contains("<arg>eval</arg>"));
    assert!(!job.to_string().contains("hunter"), "{job}");
    assert!(!server.text(&format!("v2/job/{id}?show=definition")).await.contains("hunter"));
    assert!(!server.folder.path().join("lib").exists());
    let queue = server.get("v2/admin/queue-dump").await;
    assert_eq!(queue["queueDump"], json!([{ "callableDump": format!("{id}@sqoop1 waits for a worker") }]));
    assert_eq!(server.metric("howdah_queue_depth").await, 1.0);
}

#[tokio::test]
async fn a_secret_is_never_shown_and_survives_a_rerun_with_the_mask() {
    let server = Server::start().await;
    let gate = DEFINITION.replace("${open}", "${open and concat(dbPassword, '') eq concat('corr', 'ect-horse')}");
    server.write("secret.xml", &gate.replace("the gate is shut", "cannot log in with ${dbPassword}"));
    let path = server.uri("secret.xml");
    let given = |open, password| [(APP_PATH, path.as_str()), ("open", open), ("dbPassword", password)];
    let id = server.post("action=start", &given("false", "correct-horse")).await;
    assert_eq!(server.ended(&id).await["actions"][2]["errorMessage"], "cannot log in with **MASKED**");
    for show in ["info", "log", "errorlog"] {
        let shown = server.text(&format!("v2/job/{id}?show={show}")).await;
        assert!(!shown.contains("correct-horse"), "{shown}");
    }

    assert_eq!(server.call("POST v2/jobs?user.name=ann", &given("true", "**MASKED**")).await.0, "400 E0303");
    assert_eq!(server.call(&format!("PUT v2/job/{id}?action=rerun"), &given("true", "**MASKED**")).await.0, "200");
    assert_eq!(server.ended(&id).await["status"], "SUCCEEDED");
}

#[tokio::test]
async fn a_page_past_the_limit_is_capped_with_a_warning() {
    let reply = Server::start().await.raw("GET /oozie/v2/jobs?len=10001", String::new()).await;
    assert!(reply.headers()["warning"].to_str().unwrap().contains("at most 10000"));
    assert!(reply.text().await.unwrap().contains(r#""len":10000"#));
}

#[tokio::test]
async fn a_generated_workflow_without_a_path_is_given_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let root = format!("{}/${{user.name}}", folder.path().display());
    let server = Server::with_site(&[("oozie.fluent-job-api.generated.path", &root)]).await;
    let id = server.post("action=start", &[("oozie.jobs.api.generated.xml", DEFINITION), ("open", "true")]).await;
    let job = server.ended(&id).await;
    let path = std::path::Path::new(job["appPath"].as_str().unwrap());
    assert_eq!((path.parent(), &job["status"]), (Some(&*folder.path().join("ann")), &json!("SUCCEEDED")));
    assert!(path.join("workflow.xml").exists());
}
