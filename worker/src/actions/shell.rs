//! The `shell` action: runs one program, with its arguments as they are written.

use std::ffi::OsString;

use howdah_common::xml::Element;
use howdah_proto::worker::outcome::Ending;

use super::{Context, Success};
use crate::{
    failure::Failure,
    program::{Hadoop, Job, Program},
};

const HADOOP_FOLDER_SETTING: &str = "oozie.action.shell.setup.hadoop.conf.dir";
const HADOOP_FOLDER: &str = "oozie-hadoop-conf";
/// Logs to stderr, so that a Hadoop command's messages stay out of captured output.
const DEFAULT_LOG4J: &str = "\
log4j.rootLogger=INFO,stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d{ISO8601} %p %c: %m%n
";

pub(super) async fn run(context: &Context<'_>, action: &Element) -> Result<Success, Failure> {
    let exec = action.child_text("exec").unwrap_or_default();
    let name = exec.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned();
    if exec.is_empty() {
        return Err(Failure::error("IllegalArgumentException", "Can not create a Path from an empty string")
            .with_detail("<exec> is empty"));
    }
    let mut variables =
        action.child_texts("env-var").iter().map(|text| variable(text)).collect::<Result<Vec<_>, _>>()?;
    let job = Job::stage(context, action).await?;
    if job.flag(HADOOP_FOLDER_SETTING).unwrap_or(false) {
        let folder = write_hadoop_folder(&job)?;
        variables.extend(["HADOOP_CONF_DIR", "YARN_CONF_DIR"].map(|name| (name.to_owned(), folder.clone())));
    }
    let (arguments, hadoop) = (action.child_texts("argument"), Hadoop::Perhaps);
    let program =
        Program { name: (&name).into(), arguments, variables, hadoop, prints_output: true, ..Program::default() };
    let exit = job.run(&program).await?;
    if !exit.status.success() {
        // Oozie reports 1 whatever the status was, and workflows test for that.
        let message = "Main Class [org.apache.oozie.action.hadoop.ShellMain], exit code [1]";
        return Err(Failure::new(Ending::ProgramFailed, "1", message).with_detail(job.explain(&name, exit.status)));
    }
    exit.found.capture.finish().map(Success::capturing)
}

fn variable(text: &str) -> Result<(String, OsString), Failure> {
    match text.split_once('=') {
        Some((name, value)) if !value.trim_end_matches('=').is_empty() => Ok((name.to_owned(), value.into())),
        _ => {
            let message = format!("Wrong ENV format [{text}] in <env-var> , key=value format expected ");
            Err(Failure::coded(Ending::Failed, "JA010", message))
        }
    }
}

fn write_hadoop_folder(job: &Job) -> Result<OsString, Failure> {
    let configuration = job.configuration_xml();
    for site in ["core", "hdfs", "mapred", "yarn"] {
        job.write(format!("{HADOOP_FOLDER}/{site}-site.xml"), &configuration)?;
    }
    if job.flag(&format!("{HADOOP_FOLDER_SETTING}.write.log4j.properties")).unwrap_or(true) {
        let content = job.setting(&format!("{HADOOP_FOLDER_SETTING}.log4j.content")).unwrap_or(DEFAULT_LOG4J);
        let lines: String = content.trim().lines().flat_map(|line| [line.trim(), "\n"]).collect();
        job.write(format!("{HADOOP_FOLDER}/log4j.properties"), &lines)?;
    }
    Ok(job.folder().join(HADOOP_FOLDER).into())
}
