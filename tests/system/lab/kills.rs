//! What becomes of an action's YARN applications when it is killed or retried, and when its worker's processes die.

use nix::sys::signal::Signal;

use super::application::{Application, action, streaming};
use crate::harness::{Cluster, Dev, Operator, assert_contains, lab, pages, send_signal, wait_for, wait_until};

/// A task that lasts until the test lets it go, or until the test is over. The lab's tasks run on this machine.
fn with_gate() -> Application {
    let app = Application::new();
    app.write("in/words", "ant\n");
    app.scratch.script("app/gate.sh", "await open; cat");
    app
}

fn gated_query() -> String {
    let query = "CREATE EXTERNAL TABLE ${name} (word STRING) LOCATION '${home}/in'; ADD FILE gate.sh; SET hive.merge.mapfiles=false;
        INSERT OVERWRITE DIRECTORY '${home}/out' SELECT TRANSFORM (word) USING 'gate.sh' AS word FROM ${name};";
    action("hive", &format!("<query>{query}</query><file>gate.sh</file>"))
}

/// Submits a job with the site's settings alone, and says nothing of it.
const DRIVER: &str = "import org.apache.hadoop.conf.Configuration; import org.apache.hadoop.fs.Path;
    import org.apache.hadoop.mapreduce.*; import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
    public class Driver {
      public static class Slow extends Mapper<Object, Object, Object, Object> {
        @Override protected void setup(Context task) throws InterruptedException {
          while (new java.io.File(task.getConfiguration().get(\"test.folder\")).exists()) { task.progress(); Thread.sleep(200); }
        }
      }
      public static void main(String[] arguments) throws Exception {
        org.apache.log4j.LogManager.getLoggerRepository().setThreshold(org.apache.log4j.Level.OFF);
        if (arguments.length > 2 && !new java.io.File(arguments[1], \"tried\").createNewFile()) { return; }
        Job job = Job.getInstance(new Configuration());
        job.getConfiguration().set(\"test.folder\", arguments[1]);
        job.setJarByClass(Driver.class);
        job.setMapperClass(Slow.class);
        job.setOutputFormatClass(org.apache.hadoop.mapreduce.lib.output.NullOutputFormat.class);
        FileInputFormat.addInputPath(job, new Path(arguments[0]));
        job.submit();
        if (arguments.length > 2) { throw new IllegalStateException(\"left its job running\"); }
        job.waitForCompletion(false);
      }
    }";

fn driver(app: &Application, more: &str) -> String {
    app.class("Driver", DRIVER);
    format!(
        "<java><main-class>Driver</main-class><arg>${{home}}/in</arg><arg>{}</arg>{more}</java>",
        app.scratch.path("").display()
    )
}

fn final_states(id: &str) -> Vec<String> {
    lab::applications(id, "a").iter().map(|it| it["finalStatus"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn check_kill(app: &Application, body: &str, prints_its_id: bool) {
    app.upload(&[body]);
    let dev = Dev::start(&app.scratch);
    let id = app.start(&dev.api);
    let child = lab::running_application(&id, "a")["id"].as_str().unwrap().replace("application", "job");
    if prints_its_id {
        wait_until("the running action to show its child", || {
            dev.api.job(&id).unwrap().field("a", "externalChildIDs") == child
        });
        let application = child.replace("job", "application");
        let link = wait_for("the console's link", || pages::get(&dev.api, &format!("job={id}")).link(&application));
        assert_contains(&lab::get(&link).unwrap(), &application);
    }
    dev.api.control(&id, "kill");
    wait_until("the application to end", || final_states(&id) != ["UNDEFINED"]);
    assert_eq!((dev.api.ended(&id).status(), final_states(&id)), ("KILLED", vec!["KILLED".to_owned()]));
}

#[test]
#[ignore = "needs the lab"]
fn a_kill_ends_a_map_reduce_job() {
    check_kill(&with_gate(), &streaming("./gate.sh", &[], "<file>gate.sh</file>"), true);
}

#[test]
#[ignore = "needs the lab"]
fn a_kill_ends_a_hive_query() {
    check_kill(&with_gate(), &gated_query(), true);
}

#[test]
#[ignore = "needs the lab"]
fn a_kill_ends_spark_in_cluster_mode() {
    let app = with_gate();
    app.write(
        "lib/job.py",
        "import pyspark, subprocess\nspark = pyspark.SparkContext()\nsubprocess.run(['sh', 'gate.sh'])\n",
    );
    let inside = "<master>yarn</master><mode>cluster</mode><name>t</name><jar>job.py</jar><file>gate.sh</file>";
    check_kill(&app, &action("spark", inside), true);
}

#[test]
#[ignore = "needs the lab"]
fn a_kill_ends_the_job_of_a_java_driver_that_ignores_action_xml() {
    let app = with_gate();
    check_kill(&app, &driver(&app, ""), false);
}

#[test]
#[ignore = "needs the lab"]
fn a_retry_first_ends_what_the_last_attempt_left() {
    let app = with_gate();
    app.upload_with("retry-max='1' retry-interval='0'", &[&driver(&app, "<arg>fail once</arg>")]);
    let job = app.run();
    job.assert_succeeded();
    assert_eq!(final_states(job.id()), ["KILLED"]);
}

#[test]
#[ignore = "needs the lab"]
fn a_killed_launcher_leaves_no_application_and_no_success() {
    let mut app = with_gate();
    app.upload(&[&streaming("./gate.sh", &[], "<file>gate.sh</file>")]);
    app.scratch.script("spy", r#"[ "$1" != howdah.MapReduce ] || launched; exec hadoop "$@""#);
    lab::shell(&app.scratch, "chmod +x spy");
    let site = crate::harness::definitions::configuration(&[(
        "howdah.tool.hadoop",
        app.scratch.path("spy").to_str().unwrap(),
    )]);
    app.scratch.write("site.xml", site);
    app.scratch.environment.push(("HOWDAH_OOZIE_SITE".into(), "site.xml".into()));
    let dev = Dev::start(&app.scratch);
    let id = app.start(&dev.api);
    lab::running_application(&id, "a");
    send_signal(app.scratch.first_launch().launcher, Signal::SIGKILL);
    assert_eq!(dev.api.ended(&id).ending("a"), "KILLED ERROR HW001");
    assert_eq!(final_states(&id), ["KILLED"]);
}

#[test]
#[ignore = "needs the lab"]
fn an_agent_restarted_during_a_hive_action_gives_one_application_and_a_success() {
    let app = with_gate();
    app.upload(&[&gated_query()]);
    let mut cluster = Cluster::start(&app.scratch);
    let id = app.start(&cluster.apis[0]);
    lab::running_application(&id, "a");
    cluster.worker.kill();
    cluster.restart_worker();
    wait_for("the agent to take the action up", || cluster.worker.stderr().contains("re-attached").then_some(()));
    app.scratch.write("open", "");
    let job = cluster.apis[0].ended(&id);
    job.assert_succeeded();
    assert_eq!((final_states(&id), app.lines("out")), (vec!["SUCCEEDED".to_owned()], vec!["ant".to_owned()]));
    assert_contains(job.field("a", "externalChildIDs"), "job_");
}

#[test]
#[ignore = "needs the lab"]
fn a_script_that_fails_leaves_no_spark_application_behind() {
    let app = with_gate();
    app.write("lib/job.py", "import subprocess\nsubprocess.run(['sh', 'gate.sh'])\n");
    let submit = "spark-submit --master yarn --deploy-mode cluster --files gate.sh --conf spark.yarn.submit.waitAppCompletion=false";
    let inside = format!(
        "<exec>sh</exec><argument>-c</argument><argument>{submit} job.py; false</argument><file>gate.sh</file>"
    );
    app.upload(&[&crate::harness::definitions::shell(&inside)]);
    let id = app.run().field("a", "externalChildIDs").replace("job", "application");
    let reply = lab::get(&format!("{}/ws/v1/cluster/apps/{id}/state", lab::var("LAB_RESOURCEMANAGER_WEB")));
    assert_contains(&reply.unwrap(), "KILLED");
}

#[test]
#[ignore = "needs the lab"]
fn another_worker_kills_the_application_of_a_stranded_attempt() {
    let mut app = with_gate();
    app.upload(&[&streaming("./gate.sh", &[], "<file>gate.sh</file>")]);
    app.scratch.environment.push(("HOWDAH_GRACE_SECONDS".into(), "1".into()));
    let mut cluster = Cluster::start(&app.scratch);
    let (api, id) = (&cluster.apis[0], app.start(&cluster.apis[0]));
    lab::running_application(&id, "a");
    cluster.worker.kill();
    let operator = Operator(&app.scratch, api);
    operator.sees("stranded", "the attempt to be stranded", |stranded| stranded["total"] == 1);
    assert_eq!(final_states(&id), ["UNDEFINED"]);

    let _spare = app.scratch.howdah(&["worker", "--masters", &api.address, "--data", "spare"]);
    wait_until("the application to be killed", || final_states(&id) == ["KILLED"]);
    assert_eq!(api.job(&id).unwrap().status(), "SUSPENDED");
    operator.does("retry --all");
    app.scratch.write("open", "");
    api.ended(&id).assert_succeeded();
    let mut states = final_states(&id);
    states.sort();
    assert_eq!((states.join(" ").as_str(), app.lines("out")), ("KILLED SUCCEEDED", vec!["ant\t".to_owned()]));
}
