//! An action that fails says why, in its tool's own words.

use super::application::{Application, action, streaming};
use crate::harness::{assert_contains, lab};

#[track_caller]
fn check(app: &Application, body: &str, code: &str, cause: &str) {
    app.upload(&[body]);
    let job = app.run();
    assert_contains(job.field("a", "errorMessage"), cause);
    assert_eq!(job.ending("a"), format!("KILLED ERROR {code}").trim());
}

#[test]
#[ignore = "needs the lab"]
fn hive_gives_its_failed_line_and_error_number() {
    let body = action("hive", "<query>SELECT * FROM nowhere;</query>");
    check(
        &Application::new(),
        &body,
        "10001",
        "FAILED: SemanticException [Error 10001]: Line 1:14 Table not found 'nowhere'",
    );
}

#[test]
#[ignore = "needs the lab"]
fn hive2_gives_its_failed_line() {
    let body = action("hive2", &format!("<jdbc-url>{}</jdbc-url><query>SELEKT 1;</query>", lab::var("LAB_HIVE_JDBC")));
    check(&Application::new(), &body, "2", "FAILED: ParseException");
}

#[test]
#[ignore = "needs the lab"]
fn pig_gives_its_numbered_error() {
    let app = Application::new();
    app.write("bad.pig", "b = FILTER nowhere BY true; DUMP b;");
    check(&app, "<pig><script>bad.pig</script></pig>", "2", "Undefined alias: nowhere");
}

#[test]
#[ignore = "needs the lab"]
fn sqoop_gives_the_databases_refusal() {
    let command =
        format!("list-tables --connect {} --username lab --password wrong-one", lab::var("LAB_POSTGRES_JDBC"));
    check(
        &Application::new(),
        &action("sqoop", &format!("<command>{command}</command>")),
        "1",
        "password authentication failed",
    );
}

#[test]
#[ignore = "needs the lab"]
fn distcp_names_the_missing_source() {
    let body = action("distcp", "<arg>${home}/nowhere</arg><arg>${home}/out</arg>");
    check(&Application::new(), &body, "JA018", "nowhere doesn't exist");
}

#[test]
#[ignore = "needs the lab"]
fn spark_gives_pythons_exception() {
    let app = Application::new();
    app.write("lib/job.py", "raise ValueError('no rows today')\n");
    check(
        &app,
        &action("spark", "<master>local</master><name>t</name><jar>job.py</jar>"),
        "1",
        "ValueError: no rows today",
    );
}

#[test]
#[ignore = "needs the lab"]
fn map_reduce_gives_what_a_task_threw_and_no_code() {
    let app = Application::new();
    app.write("in/words", "ant\n");
    check(&app, &streaming("false", &[("mapreduce.map.maxattempts", "1")], ""), "", "subprocess failed with code 1");
}

#[test]
#[ignore = "needs the lab"]
fn map_reduce_gives_the_exception_of_its_submission() {
    check(&Application::new(), &streaming("cat", &[], ""), "JA018", "Input path does not exist");
}
