//! Each action type, and what they share, where they succeed.

use super::application::{Application, action, streaming};
use crate::harness::{
    Dev, assert_contains,
    definitions::{configuration, shell},
    lab,
};

fn echo(expression: &str) -> String {
    shell(&format!("<exec>echo</exec><argument>said={expression}</argument><capture-output/>"))
}

#[test]
#[ignore = "needs the lab"]
fn streaming_ships_its_script_uses_its_queue_and_counts() {
    let app = Application::new();
    app.write("in/words", "ant\nbee\n");
    app.write("bin/loud mapper.sh", "#!/bin/sh\ntr a-z A-Z\n");
    let job = streaming("./loud.sh", &[("mapred.job.queue.name", "etl")], "<file>bin/loud mapper.sh#loud.sh</file>");
    app.upload(&[&job, &echo("${hadoop:counters('a')[RECORDS][MAP_IN]},${wf:actionData('a')['hadoopJobs']}")]);
    let job = app.run();
    job.assert_succeeded();
    assert_eq!(app.lines("out"), ["ANT\t", "BEE\t"]);
    let [application] = &lab::applications(job.id(), "a")[..] else { panic!("not one tagged application") };
    assert_eq!((&application["queue"], &application["user"]), (&"etl".into(), &"alice".into()));
    let id = application["id"].as_str().unwrap().replace("application", "job");
    assert_eq!((job.field("a", "externalChildIDs"), job.field("a", "stats")), (id.as_str(), ""));
    assert_contains(job.field("b", "data"), &format!("said=2,{id}"));
}

#[test]
#[ignore = "needs the lab"]
fn a_config_class_has_the_last_word_on_an_old_api_job() {
    let app = Application::new();
    app.write("in/words", "ant bee ant\n");
    let source = "import org.apache.hadoop.io.*; import org.apache.hadoop.mapred.*;
        public class Count implements org.apache.oozie.action.hadoop.OozieActionConfigurator {
          public static class Words extends org.apache.hadoop.mapred.lib.TokenCountMapper<LongWritable> {}
          public void configure(JobConf job) {
            job.setMapperClass(Words.class);
            job.setOutputKeyClass(Text.class);
            job.setOutputValueClass(LongWritable.class);
          }
        }";
    app.class("Count", source);
    let settings = configuration(&[
        ("mapred.mapper.class", "no.such.Mapper"),
        ("mapred.reducer.class", "org.apache.hadoop.mapred.lib.LongSumReducer"),
        ("mapred.input.dir", "${home}/in"),
        ("mapred.output.dir", "${home}/out"),
        ("oozie.action.external.stats.write", "true"),
    ]);
    app.upload(&[&format!("<map-reduce>{settings}<config-class>Count</config-class></map-reduce>")]);
    let job = app.run();
    job.assert_succeeded();
    assert_eq!(app.lines("out"), ["ant\t2", "bee\t1"]);
    assert_contains(job.field("a", "stats"), r#""REDUCE_OUTPUT_RECORDS":2"#);
}

#[test]
#[ignore = "needs the lab"]
fn pig_gives_its_statistics() {
    let app = Application::new();
    app.write("in/numbers", "1\n5\n9\n");
    app.write("big.pig", "a = LOAD '$home/in' AS (n:int); b = FILTER a BY n > $least; STORE b INTO '$home/out';");
    let settings = configuration(&[("oozie.action.external.stats.write", "true")]);
    let pig =
        format!("<pig>{settings}<script>big.pig</script><param>home=${{home}}</param><param>least=2</param></pig>");
    app.upload(&[&pig, &echo("${hadoop:counters('a')['RECORD_WRITTEN']},${hadoop:counters('a')['JOB_GRAPH']}")]);
    let job = app.run();
    job.assert_succeeded();
    assert_eq!((app.lines("out"), lab::applications(job.id(), "a").len()), (vec!["5".into(), "9".into()], 1));
    assert_contains(job.field("b", "data"), &format!("said=2,{}", job.field("a", "externalChildIDs")));
}

#[test]
#[ignore = "needs the lab"]
fn hive2_runs_a_query_as_the_user_and_keeps_its_password_to_itself() {
    let app = Application::new();
    app.write("in/numbers", "1\n5\n");
    let query = "CREATE EXTERNAL TABLE ${name} (n INT) LOCATION '${home}/in';
        INSERT OVERWRITE DIRECTORY '${home}/out' SELECT sum(n) FROM ${name}";
    let url = format!("{};password=s3cret-in-url", lab::var("LAB_HIVE_JDBC"));
    app.upload(&[&action(
        "hive2",
        &format!("<jdbc-url>{url}</jdbc-url><password>s3cret-of-alice</password><query>{query};</query>"),
    )]);
    let job = app.run();
    job.assert_succeeded();
    assert_eq!(app.lines("out"), ["6"]);
    assert_eq!(lab::applications(job.id(), "a")[0]["user"], "alice");
    assert_contains(job.field("a", "externalChildIDs"), "job_");
    assert!(!job.transcript.contains("s3cret"), "{}", job.transcript);
}

#[test]
#[ignore = "needs the lab"]
fn hive_finds_a_function_in_lib_and_obeys_its_settings() {
    let app = Application::new();
    app.write("in/words", "ant\n");
    app.scratch.write(
        "Twice/Twice.java",
        "public class Twice extends org.apache.hadoop.hive.ql.exec.UDF {
        public String evaluate(String word) { return word + word; } }",
    );
    lab::shell(
        &app.scratch,
        r#"javac -proc:none -cp "$LAB_HOME/hive/lib/*:$(hadoop classpath)" Twice/Twice.java
        mkdir app/lib; jar cf app/lib/twice.jar -C Twice ."#,
    );
    app.write("sql/twice.hql", "CREATE EXTERNAL TABLE ${table} (word STRING) LOCATION '${home}/in';
        CREATE TEMPORARY FUNCTION twice AS 'Twice';
        INSERT OVERWRITE DIRECTORY '${home}/out' SELECT concat(twice(word), '${hiveconf:hive.query.name}') FROM ${table};");
    let settings = configuration(&[("hive.query.name", "é, 1"), ("hive.merge.mapfiles", "false")]);
    let inside = "<script>sql/twice.hql</script><param>table=${name}</param><param>home=${home}</param>";
    app.upload(&[&action("hive", &format!("{settings}{inside}"))]);
    let job = app.run();
    job.assert_succeeded();
    assert_eq!((app.lines("out"), lab::applications(job.id(), "a").len()), (vec!["antanté, 1".into()], 1));
}

#[test]
#[ignore = "needs the lab"]
fn sqoop_imports_with_its_password_off_the_command_line() {
    let app = Application::new();
    let table = &app.name;
    lab::shell(
        &app.scratch,
        &format!("psql -X $LAB_POSTGRES_URL -c 'CREATE TABLE {table} AS SELECT generate_series(1, 3) n'"),
    );
    let (url, password) = (lab::var("LAB_POSTGRES_JDBC"), lab::var("LAB_POSTGRES_PASSWORD"));
    let command = format!(
        "sqoop import --connect {url} --username lab --password {password} --table {table} -m 1 --target-dir ${{home}}/out"
    );
    app.upload(&[&action("sqoop", &format!("<command>{command}</command>"))]);
    app.scratch.script("spy", r#"echo "$@" >"$T/arguments"; exec sqoop "$@""#);
    lab::shell(&app.scratch, "chmod +x spy");
    let job = app.run_with(&[("howdah.tool.sqoop", app.scratch.path("spy").to_str().unwrap())]);
    job.assert_succeeded();
    assert_eq!(app.lines("out"), ["1", "2", "3"]);
    assert_contains(job.field("a", "stats"), r#""MAP_OUTPUT_RECORDS":3"#);
    let arguments = app.scratch.read("arguments");
    assert!(arguments.starts_with("import --connect") && !arguments.contains(&password), "{arguments}");
}

#[test]
#[ignore = "needs the lab"]
fn distcp_copies_between_file_systems() {
    let app = Application::new();
    app.write("in/words", "ant\n");
    let target = format!("{}/{}", lab::var("LAB_S3"), app.name);
    let secret = format!("<arg>-D</arg><arg>fs.s3a.secret.key={}</arg>", lab::var("LAB_S3_SECRET_KEY"));
    app.upload(&[&action("distcp", &format!("{secret}<arg>${{home}}/in</arg><arg>{target}</arg>"))]);
    let job = app.run();
    job.assert_succeeded();
    assert_eq!(lab::shell(&app.scratch, &format!("hadoop fs -cat {target}/words")), "ant");
    assert_eq!(lab::applications(job.id(), "a").len(), 1);
}

const PYTHON: &str = "import sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
row = ' '.join([open('greeting.txt').read(), spark.conf.get('spark.test.words'), spark.conf.get('spark.test.file')])
spark.sparkContext.parallelize([row], 1).saveAsTextFile(sys.argv[1])
";

fn python_job(kind: &str, master: &str) {
    let app = Application::new();
    app.write("lib/job.py", PYTHON);
    app.write("texts/hello", "hello");
    app.write("my.conf", "spark.test.file from a file\r\nspark.test.words loses\r\n");
    let options = r#"--conf spark.test.words="two words" --properties-file my.conf --queue etl"#;
    let inside = format!(
        "{master}<name>test</name><jar>job.py</jar><spark-opts>{options}</spark-opts><arg>${{home}}/out</arg>
         <file>texts/hello#greeting.txt</file><file>my.conf</file>"
    );
    app.upload(&[&action(kind, &inside)]);
    let job = app.run();
    job.assert_succeeded();
    assert_eq!(app.lines("out"), ["hello two words from a file"]);
    let queues: Vec<_> = lab::applications(job.id(), "a").iter().map(|it| it["queue"].clone()).collect();
    assert_eq!(queues, Vec::from_iter(master.contains("yarn").then_some("etl")));
}

#[test]
#[ignore = "needs the lab"]
fn spark_runs_python_in_cluster_mode() {
    python_job("spark", "<master>yarn-cluster</master>");
}

#[test]
#[ignore = "needs the lab"]
fn spark3_runs_python_locally() {
    python_job("spark3", "<master>local[1]</master>");
}

#[test]
#[ignore = "needs the lab"]
fn spark_runs_a_jar_in_client_mode_with_its_libraries() {
    let app = Application::new();
    app.class("Word", "public class Word { public static String of(int n) { return \"n\" + n; } }");
    app.scratch.write(
        "Main/Main.java",
        "import org.apache.spark.api.java.JavaSparkContext;
        public class Main { public static void main(String[] arguments) {
          try (JavaSparkContext spark = new JavaSparkContext()) {
            spark.parallelize(java.util.Arrays.asList(1, 2), 1).map(n -> Word.of(n)).saveAsTextFile(arguments[0]);
          } } }",
    );
    lab::shell(
        &app.scratch,
        r#"javac -proc:none -cp "$LAB_HOME/spark/pyspark/jars/*:Word" Main/Main.java; jar cf app/main.jar -C Main ."#,
    );
    let jar = "<jar>${nameNode}${home}/main.jar</jar><arg>${home}/out</arg>";
    app.upload(&[&action(
        "spark",
        &format!("<master>yarn</master><mode>client</mode><name>t</name><class>Main</class>{jar}"),
    )]);
    let job = app.run();
    job.assert_succeeded();
    assert_eq!((app.lines("out"), lab::applications(job.id(), "a").len()), (vec!["n1".into(), "n2".into()], 1));
}

#[test]
#[ignore = "needs the lab"]
fn java_and_shell_act_as_the_user_with_the_sites_libraries_and_defaults() {
    let app = Application::new();
    let source = "import org.apache.hadoop.conf.Configuration; import org.apache.hadoop.fs.*;
        public class Make { public static void main(String[] arguments) throws Exception {
          Configuration settings = new Configuration(false);
          settings.addResource(new Path(\"file://\" + System.getProperty(\"oozie.action.conf.xml\")));
          if (!settings.get(\"mapreduce.job.classpath.files\").contains(\"Make.jar\")) { throw new Error(); }
          if (!settings.get(\"mapreduce.framework.name\").equals(\"yarn\")) { throw new Error(); }
          FileSystem.get(settings).mkdirs(new Path(arguments[0] + settings.get(\"low\") + settings.get(\"high\"))); } }";
    app.class("Make", source);
    let (old, new) = ("app/share/lib_20200101000000", "app/share/lib_20210101000000");
    lab::shell(
        &app.scratch,
        &format!(
            "mkdir -p {old}/hive {new}/hive; mv app/lib/Make.jar {new}/hive/; touch {old}/hive/old.jar {new}/hive/{{hive-exec-1.2.2,hadoop-auth-2.6,unwanted}}.jar
             mkdir {new}/oozie; touch {new}/oozie/json-simple-1.1.jar"
        ),
    );
    app.scratch.write("defaults/java.xml", configuration(&[("low", "-site"), ("high", "-site")]));
    let libraries = |kind| {
        [
            (format!("oozie.action.sharelib.for.{kind}"), "hive"),
            (format!("oozie.action.sharelib.for.{kind}.exclude"), "hive/un.*"),
        ]
    };
    let settings = |kind| {
        let libraries = libraries(kind);
        configuration(&[(&libraries[0].0, libraries[0].1), (&libraries[1].0, libraries[1].1), ("high", "-own")])
    };
    let java = format!("<java>{}<main-class>Make</main-class><arg>${{home}}/java</arg></java>", settings("java"));
    let script = "hdfs dfs -mkdir ${home}/shell; echo jars=$(echo *.jar)";
    let shell = shell(&format!(
        "{}<exec>sh</exec><argument>-c</argument><argument>{script}</argument><capture-output/>",
        settings("shell")
    ));
    app.upload(&[&java, &shell]);
    let job = app.run_with(&[
        ("oozie.service.WorkflowAppService.system.libpath", &format!("{}/share", app.home)),
        ("oozie.service.HadoopAccessorService.action.configurations", "*=defaults"),
    ]);
    job.assert_succeeded();
    for folder in ["java-site-own", "shell"] {
        assert_eq!(lab::status(&format!("{}/{folder}", app.home)).expect(folder)["owner"], "alice");
    }
    assert_contains(job.field("b", "data"), "jars=Make.jar hive-exec-1.2.2.jar\n");
}

#[test]
#[ignore = "needs the lab"]
fn a_library_is_fetched_once_and_again_when_it_changes() {
    let app = Application::new();
    app.write("lib/big.jar", "one");
    app.upload(&[&shell("<exec>sh</exec><argument>-c</argument><argument>echo jar=$(cat big.jar; stat -c ' %i' big.jar)</argument><capture-output/>")]);
    let dev = Dev::start(&app.scratch);
    // A jar is a link to the cache's entry, so the same inode shows that it was not fetched again.
    let seen = || dev.api.ended(&app.start(&dev.api)).field("a", "data").lines().last().unwrap().to_owned();
    let (first, second) = (seen(), seen());
    assert!(first.starts_with("jar=one") && first == second, "{first}, then {second}");
    lab::shell(&app.scratch, &format!("printf two | hdfs dfs -put -f - {}/lib/big.jar", app.home));
    assert_contains(&seen(), "jar=two");
}

#[test]
#[ignore = "needs the lab"]
fn a_hive_that_is_beeline_gets_only_what_its_server_allows() {
    let app = Application::new();
    let settings =
        configuration(&[("mapred.job.queue.name", "etl"), ("hive.metastore.uris", "thrift://unused.invalid")]);
    let query = "<query>SET mapreduce.job.queuename; SET hive.metastore.uris;</query>";
    app.upload(&[&action("hive", &format!("{settings}{query}"))]);
    app.scratch.script("hive", r#"exec beeline -u "$LAB_HIVE_JDBC" -n alice "$@""#);
    lab::shell(&app.scratch, "chmod +x hive");
    let tool = app.scratch.path("hive");
    let job = app.run_with(&[("howdah.tool.hive", tool.to_str().unwrap()), ("howdah.hive.is.beeline", "true")]);
    job.assert_succeeded();
    assert_contains(&job.transcript, "mapreduce.job.queuename=etl");
    assert_contains(&job.transcript, &format!("hive.metastore.uris={}", lab::var("LAB_METASTORE")));
}

#[test]
#[ignore = "needs the lab"]
fn a_spark_driver_finds_shipped_resources_and_its_password_is_on_no_command_line() {
    let mut app = Application::new();
    app.scratch.environment.push(("SPARK_CONF_DIR".into(), format!("{}/conf/spark", lab::var("LAB_HOME"))));
    app.write("lib/application.conf", "");
    app.write("lib/spark-defaults.conf", "spark.db.password s3cret-word");
    let program = "import os, pyspark
spark = pyspark.SparkContext()
assert spark._jvm.ClassLoader.getSystemResource('application.conf')
assert 's3cret' not in open(f'/proc/{os.getppid()}/cmdline').read()
print(*(spark.getConf().get(f'spark.{name}') for name in ['db.password', 'of.site', 'ui.enabled']))";
    app.write("lib/job.py", program);
    app.scratch.write("spark-conf/spark-defaults.conf", "spark.of.site yes");
    app.upload(&[&action("spark", "<master>local</master><name>t</name><jar>job.py</jar>")]);
    let job = app.run_with(&[("oozie.service.SparkConfigurationService.spark.configurations", "*=spark-conf")]);
    job.assert_succeeded();
    assert_contains(&job.transcript, "**MASKED** yes false");
}

#[test]
#[ignore = "needs the lab"]
fn prepare_stays_on_the_actions_name_node() {
    let mut app = Application::new();
    app.write("old/file", "");
    let prepare = "<prepare><delete path='hdfs://${home}/old'/></prepare>";
    app.upload(&[&shell(&format!("{prepare}<exec>true</exec>"))]);
    app.scratch.environment.push(("HADOOP_CONF_DIR".into(), lab::var("LAB_HA_CONF_DIR")));
    app.run().assert_succeeded();
    assert_eq!(lab::status(&format!("{}/old", app.home)), None);
}

#[test]
#[ignore = "needs the lab"]
fn java_needs_no_hadoop_and_its_status_is_not_cut() {
    let app = Application::new();
    app.class(
        "Quit",
        r#"public class Quit { public static void main(String[] none) { System.exit(Integer.getInteger("with")); } }"#,
    );
    app.upload(&["<java><main-class>Quit</main-class><java-opts>-Dwith=256</java-opts></java>"]);
    assert_eq!(app.run_with(&[("howdah.tool.hadoop", "/no/such/hadoop")]).ending("a"), "KILLED ERROR 256");
}

#[test]
#[ignore = "needs the lab"]
fn a_script_from_the_command_line_runs_without_a_workflow() {
    let app = Application::new();
    app.write("lib/unused", "");
    app.write("in/numbers", "7\n");
    app.upload(&[]);
    app.scratch.write("copy.pig", "a = LOAD '$home/in'; STORE a INTO '$home/out';");
    let (name_node, manager) = (lab::var("LAB_NAMENODE"), lab::var("LAB_RESOURCEMANAGER"));
    let properties = format!("fs.default.name={name_node}\nyarn.resourcemanager.address={manager}\nuser.name=alice");
    app.scratch.write("pig.properties", format!("{properties}\noozie.libpath={name_node}{}/lib", app.home));
    let dev = Dev::start(&app.scratch);
    let (url, home) = (dev.api.url(), format!("home={}", app.home));
    let mut pig =
        app.scratch.howdah(&["pig", "-oozie", &url, "-config", "pig.properties", "-file", "copy.pig", "-P", &home]);
    assert_eq!(pig.exit_code(), Some(0));
    dev.api.ended(pig.stdout().trim().trim_start_matches("job: ")).assert_succeeded();
    assert_eq!(app.lines("out"), ["7"]);
}
