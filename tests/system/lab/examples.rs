//! The example pipelines, and the data that comes out of them.

use std::{fs, process::Command};

use mail_parser::MessageParser;
use serde_json::Value;

use crate::harness::{Job, Process, Scratch, assert_contains, lab};

const SLA_MISSED: &str = "OOZIE - SLA END_MISS";

/// One example, with folders, tables and a mailbox of its own.
struct Example {
    folder: &'static str,
    name: String,
    scratch: Scratch,
}

impl Example {
    fn new(folder: &'static str) -> Self {
        Self { folder, name: lab::unique_name(), scratch: Scratch::on_lab() }
    }

    /// Runs the command in its README, expects this exit code, and gives the jobs that it ran.
    #[track_caller]
    fn run(&self, flags: &[&str], exit_code: i32) -> Vec<Value> {
        let mut command = Command::new(format!("{}/examples/{}/run", env!("CARGO_MANIFEST_DIR"), self.folder));
        // As for `howdah` itself: nothing but the lab comes from whoever runs the tests.
        let model = self.scratch.command(&[]);
        command.env_clear().envs(model.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env("HOWDAH", model.get_program()).env("RUN_NAME", &self.name).arg("--json").args(flags);
        let mut run = Process::spawn(&self.scratch, &mut command);
        assert_eq!(run.exit_code(), Some(exit_code));
        let printed = run.stdout();
        printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()).filter(is_job).collect()
    }

    fn home(&self, path: &str) -> String {
        format!("/user/alice/{}/{path}", self.name)
    }

    /// Of its table in PostgreSQL, sorted.
    fn rows(&self, table: &str) -> Vec<String> {
        let query = format!("psql -XAt $LAB_POSTGRES_URL -c 'TABLE {}_{table}' | LC_ALL=C sort", self.name);
        lab::shell(&self.scratch, &query).lines().map(str::to_owned).collect()
    }

    /// What queries in its Hive database print, with commas between the columns.
    fn hive(&self, queries: &[&str]) -> String {
        let beeline = "beeline -n alice --silent=true --showHeader=false --outputformat=csv2";
        let queries = queries.join("' -e '");
        let command = format!("{beeline} -u ${{LAB_HIVE_JDBC%/*}}/{} -e '{queries}'", self.name);
        // Even a silent Beeline may put its prompt before a row.
        lab::shell(&self.scratch, &format!("{command} | sed 's/^0: jdbc:[^>]*> //'"))
    }

    /// Its files in S3, each after its size.
    fn objects(&self) -> String {
        let list = format!("hadoop fs -ls -R $LAB_S3/{0} | awk '/^-/ {{ print $5, $NF }}'", self.name);
        lab::shell(&self.scratch, &list).replace(&format!("{}/{}/", lab::var("LAB_S3"), self.name), "")
    }

    /// The subject and text of each mail to it, sorted.
    fn mail(&self) -> Vec<(String, String)> {
        let recipient = format!("{}@example.org", self.name);
        let mut found = Vec::new();
        for file in fs::read_dir(format!("{}/new", lab::var("LAB_MAILDIR"))).unwrap() {
            let bytes = fs::read(file.unwrap().path()).unwrap();
            let mail = MessageParser::new().parse(&bytes).unwrap();
            if mail.header("X-RcptTo").and_then(|header| header.as_text()) == Some(&recipient) {
                found.push((mail.subject().unwrap().to_owned(), mail.body_text(0).unwrap().trim().replace('\r', "")));
            }
        }
        found.sort();
        found
    }
}

fn is_job(json: &Value) -> bool {
    json["appName"].is_string()
}

fn first_workflow(coordinator: &Value) -> Job {
    Job::new(coordinator["actions"][0]["workflow"].clone(), String::new())
}

#[test]
#[ignore = "needs the lab"]
fn telemetry_etl() {
    let example = Example::new("telemetry-etl");
    example.run(&[], 0);
    let alerts = [
        "T01|2025-03-14 06:20:00|overspeed|19.3",
        "T02|2025-03-14 06:10:00|overheating|84.5",
        "T02|2025-03-14 06:20:00|overheating|91.0",
        "T02|2025-03-14 06:20:00|overspeed|18.6",
        "T02|2025-03-14 06:30:00|stalled|10.9",
        "T03|2025-03-14 06:10:00|stalled|9.4",
    ];
    assert_eq!(example.rows("alerts"), alerts);
    // Hive answers a plain filter without a job.
    let queries = [
        "SELECT turbine, INPUT__FILE__NAME FROM readings WHERE gearbox_celsius IS NULL",
        "SELECT kind, INPUT__FILE__NAME FROM alerts WHERE reading > 90",
    ];
    let (found, home) = (example.hive(&queries), format!("{}/{}", lab::var("LAB_AZURE"), example.name));
    assert_contains(&found, &format!("T03,{home}/data/readings/2025-03-14.csv"));
    assert_contains(&found, &format!("overheating,{home}/warehouse/alerts/"));
}

#[test]
#[ignore = "needs the lab"]
fn log_report() {
    let example = Example::new("log-report");
    let coordinator = &example.run(&[], 0)[0];
    let levels = ["checkout|ERROR|2", "checkout|INFO|3", "checkout|WARN|1", "search|INFO|1", "search|WARN|2"];
    assert_eq!(example.rows("levels"), levels.map(|row| format!("2025-03-14|{row}")));
    // The lab's Sqoop has a driver of its own, so the rows alone do not show that this one was shipped.
    let export = &lab::applications(&format!("{}@1", coordinator["id"].as_str().unwrap()), "export")[0];
    let id = export["id"].as_str().unwrap().replace("application", "job");
    let reply = lab::get(&format!("{}/ws/v1/history/mapreduce/jobs/{id}/conf", lab::var("LAB_HISTORY_WEB"))).unwrap();
    let settings = serde_json::from_str::<Value>(&reply).unwrap()["conf"]["property"].take();
    let class_path = settings.as_array().unwrap().iter().find(|it| it["name"] == "mapreduce.job.classpath.files");
    assert_contains(class_path.unwrap()["value"].as_str().unwrap(), &example.home("app/postgresql.jar"));
}

#[test]
#[ignore = "needs the lab"]
fn cloud_round_trip() {
    let example = Example::new("cloud-round-trip");
    example.run(&[], 0);
    let orders = [
        r#"{"order_id":1001,"customer":"Okafor, Ada","amount":110.40,"currency":"EUR"}"#,
        r#"{"order_id":1002,"customer":"Zoë Lindqvist","amount":18.39,"currency":"EUR"}"#,
        r#"{"order_id":1003,"customer":"Hiro Tanaka","amount":1334.46,"currency":"EUR"}"#,
    ];
    assert_eq!(lab::lines(&example.home("converted/2025-03-14")), orders);
    assert_eq!(example.objects(), "0 done/2025-03-14");
    assert_eq!(example.mail(), [("The orders of 2025-03-14 are converted".into(), "One dollar was 0.92 EUR.".into())]);
}

#[test]
#[ignore = "needs the lab"]
fn a_round_trip_without_a_rate_mails_its_failure() {
    let example = Example::new("cloud-round-trip");
    let job = first_workflow(&example.run(&["-D", "currency=XXX"], 1)[0]);
    assert_eq!(job.ending("fetch-rate"), "KILLED ERROR 1");
    assert_contains(job.field("fetch-rate", "stderrTail"), "404");
    let size = include_bytes!("../../../examples/cloud-round-trip/data/orders-2025-03-14.csv").len();
    assert_eq!(example.objects(), format!("{size} work/2025-03-14/orders.csv"));
    let [(subject, text)] = &example.mail()[..] else { panic!("not one mail: {:?}", example.mail()) };
    assert_eq!(subject, "The orders of 2025-03-14 failed at fetch-rate");
    assert_contains(text, job.id());
}

#[test]
#[ignore = "needs the lab"]
fn click_stream() {
    let mut example = Example::new("click-stream");
    // This Beeline fails the first partition once, so that its retry is seen.
    let flaky = r#"[ -z "$OOZIE_ACTION_CONF_XML" ] || ! mkdir "$T/failed" 2>/dev/null || exit 2
        exec "$LAB_HOME/bin/beeline" "$@""#;
    example.scratch.script("bin/beeline", flaky);
    let path = lab::shell(&example.scratch, r#"chmod +x bin/beeline; echo "$PWD/bin:$PATH""#);
    example.scratch.environment.push(("PATH".to_owned(), path));

    let jobs = example.run(&["-D", "retryMinutes=0"], 0);
    let retries = |slot: &Value| {
        let nodes = slot["workflow"]["actions"].as_array().unwrap();
        nodes.iter().find(|node| node["name"] == "add-partition").unwrap()["userRetryCount"].as_u64().unwrap()
    };
    assert_eq!(Vec::from_iter(jobs[0]["actions"].as_array().unwrap().iter().map(retries)), [1, 0, 0]);
    // 22:00 UTC is the next day in Amsterdam, so its two clicks are not counted.
    let partitions = ["2025-06-14/utc_hour=20", "2025-06-14/utc_hour=21", "2025-06-15/utc_hour=22"];
    assert_eq!(example.hive(&["SHOW PARTITIONS clicks"]), partitions.map(|it| format!("local_day={it}")).join("\n"));
    let published = example.home("published/pages-2025-06-14.csv");
    let text = lab::get(&format!("{}/webhdfs/v1{published}?op=OPEN", lab::var("LAB_NAMENODE_WEB")));
    assert_eq!(text.unwrap(), "page,clicks,visitors\n/bikes,4,2\n/,3,3\n/basket,1,1\n");
    let status = lab::status(&published).unwrap();
    assert_eq!((&status["owner"], &status["permission"]), (&"alice".into(), &"444".into()));
}

#[test]
#[ignore = "needs the lab"]
fn place_validation() {
    let example = Example::new("place-validation");
    example.run(&[], 0);
    let findings = |check| lab::lines(&example.home(&format!("findings/2025-03-14/{check}")));
    let expected = [["p3\tduplicate of p1"], ["p4\tfar from the others"], ["p5\tbad phone number"]];
    assert_eq!(["duplicates", "strays", "phones"].map(findings), expected);
    let exists = |folder| lab::status(&example.home(&format!("data/{folder}"))).is_some();
    assert_eq!(["inbox/2025-03-14", "accepted/2025-03-14", "accepted/2025-02-12"].map(exists), [false, true, false]);
    let [(alert, _), (subject, text)] = &example.mail()[..] else { panic!("not two mails: {:?}", example.mail()) };
    assert_contains(alert, SLA_MISSED);
    assert_eq!(subject, "The places of 2025-03-14 are checked");
    assert_eq!(text, "Places: 7\nMiddle: 38.71, -9.14\nDuplicates: 1");
}

#[test]
#[ignore = "needs the lab"]
fn a_check_of_places_that_fails_lets_the_others_finish() {
    let example = Example::new("place-validation");
    let bundle = &example.run(&["-D", "maxDegrees=far"], 1)[0];
    let validate = bundle["coordinators"].as_array().unwrap().iter().find(|it| it["appName"] == "validate").unwrap();
    let job = first_workflow(validate);
    assert_eq!(["duplicates", "strays", "phones"].map(|node| job.field(node, "status")), ["OK", "ERROR", "OK"]);
    assert_eq!(lab::lines(&example.home("findings/2025-03-14/phones")), ["p5\tbad phone number"]);
    let [(alert, _), (subject, text)] = &example.mail()[..] else { panic!("not two mails: {:?}", example.mail()) };
    assert_contains(alert, SLA_MISSED);
    assert_eq!(subject, "The places of 2025-03-14 failed at strays");
    assert_contains(text, "[far]");
}
