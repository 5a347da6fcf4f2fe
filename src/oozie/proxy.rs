//! `pig`, `hive`, `sqoop` and `mapreduce`: one action, around which the server makes a workflow.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use howdah_common::configuration::Configuration;
use howdah_common::text;

use super::flags::{Common, Properties};
use super::server::Server;
use super::{Answer, Session, job, job_file};

const LIBRARY_PATH: &str = "oozie.libpath";
const NAME_NODE: &str = "fs.default.name";
/// Each needs one of its names.
const MAP_REDUCE_NEEDS: [&[&str]; 4] = [
    &["mapred.mapper.class", "mapreduce.map.class"],
    &["mapred.reducer.class", "mapreduce.reduce.class"],
    &["mapred.input.dir"],
    &["mapred.output.dir"],
];

#[derive(clap::Args)]
pub struct ScriptArgs {
    /// The script, on this machine
    #[arg(long, value_name = "FILE")]
    file: PathBuf,
    /// Set a parameter of the script
    #[arg(short = 'P', value_name = "NAME=VALUE")]
    parameters: Vec<String>,
    #[command(flatten)]
    properties: Properties,
    /// All that follows goes to the tool, and -D items there to the action's configuration
    #[arg(short = 'X', value_name = "ARGUMENT")]
    passed: Vec<String>,
    #[command(flatten)]
    pub common: Common,
}

/// Run a Sqoop command, with no workflow of your own
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  howdah sqoop -config cluster.properties -command import --connect jdbc:mysql://db/shop --table orders")]
pub struct SqoopArgs {
    /// Sqoop's words, up to the next flag with one dash that is listed here
    #[arg(long, value_name = "WORD", required = true)]
    command: Vec<String>,
    #[command(flatten)]
    properties: Properties,
    /// The -D items that follow go to the action's configuration
    #[arg(short = 'X', value_name = "ARGUMENT")]
    passed: Vec<String>,
    #[command(flatten)]
    pub common: Common,
}

/// Run a MapReduce job, with no workflow of your own
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  howdah mapreduce -config wordcount.properties -D mapred.input.dir=/in -D mapred.output.dir=/out")]
pub struct MapReduceArgs {
    #[command(flatten)]
    properties: Properties,
    #[command(flatten)]
    pub common: Common,
}

pub async fn script(tool: &str, args: &ScriptArgs, session: &Session) -> anyhow::Result<Answer> {
    let server = Server::new(&args.common, session)?;
    let mut job = args.properties.load(server.user())?;
    let script = job_file::text_of(&args.file, text::decode)?;
    job.set(format!("oozie.{tool}.script"), script.lines().flat_map(|line| [line, "\n"]).collect::<String>());
    set_list(&mut job, &format!("oozie.{tool}.options"), &args.passed);
    set_list(&mut job, &format!("oozie.{tool}.script.params"), &args.parameters);
    submit(tool, job, &server).await
}

pub async fn sqoop(args: &SqoopArgs, session: &Session) -> anyhow::Result<Answer> {
    let server = Server::new(&args.common, session)?;
    let mut job = args.properties.load(server.user())?;
    // The words travel one to a line.
    ensure!(!args.command.iter().any(|word| word.contains('\n')), "a word of -command cannot have a line break");
    job.set("oozie.sqoop.command", args.command.join("\n"));
    set_list(&mut job, "oozie.sqoop.options", &args.passed);
    submit("sqoop", job, &server).await
}

pub async fn map_reduce(args: &MapReduceArgs, session: &Session) -> anyhow::Result<Answer> {
    let server = Server::new(&args.common, session)?;
    let job = args.properties.load(server.user())?;
    MAP_REDUCE_NEEDS.iter().try_for_each(|names| needed(&job, names).map(drop))?;
    submit("mapreduce", job, &server).await
}

async fn submit(tool: &str, job: Configuration, server: &Server<'_>) -> anyhow::Result<Answer> {
    job::submit(server, job::submission(server).with("jobtype", tool).with_body(completed(job)?.to_xml())).await
}

pub fn completed(mut job: Configuration) -> anyhow::Result<Configuration> {
    needed(&job, &["yarn.resourcemanager.address"])?;
    let (name_node, library) = (needed(&job, &[NAME_NODE, "fs.defaultFS"])?, needed(&job, &[LIBRARY_PATH])?);
    if !library.contains(":/") {
        let path = library.strip_prefix('/').with_context(|| format!("{LIBRARY_PATH} must be absolute"))?;
        let has_slash = name_node.ends_with('/') && !name_node.ends_with("://");
        job.set(LIBRARY_PATH, format!("{name_node}{}{path}", if has_slash { "" } else { "/" }));
    }
    job.set(NAME_NODE, name_node);
    job.set("oozie.proxysubmission", "true");
    Ok(job)
}

fn needed(job: &Configuration, names: &[&str]) -> anyhow::Result<String> {
    let value = names.iter().find_map(|name| job.get(name)).map(str::to_owned);
    value.with_context(|| format!("the configuration must set {}", names.join(" or ")))
}

fn set_list(job: &mut Configuration, name: &str, items: &[String]) {
    job.set(format!("{name}.size"), items.len().to_string());
    items.iter().enumerate().for_each(|(index, item)| job.set(format!("{name}.{index}"), item));
}
