//! Oozie's command line, as a translation onto the REST API: its flags, its output and its exit codes.

mod about;
mod admin;
mod authentication;
mod dates;
mod documents;
mod flags;
mod info;
mod job;
mod job_file;
mod jobs;
mod layout;
mod poll;
mod proxy;
mod server;
mod spelling;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use howdah_proto::model::OutputStream::Stdout;
use serde_json::Value;

pub use authentication::Authentication;
pub use flags::addresses;
pub use server::{Refused, base_url, cause};
use spelling::Words;

use crate::console::Console;

/// Java's `System.exit(-1)`, for any failure.
pub const EXIT_FAILED: u8 = 255;

/// Oozie's command line, for Howdah
#[derive(Parser)]
#[command(
    name = "oozie",
    after_help = "\
A flag takes one dash or two. OOZIE_URL names the server, or several masters with commas between them.
The exit code is 0, or 255 for any failure. A job's own outcome never changes it."
)]
enum Command {
    Job(Box<job::Args>),
    Jobs(jobs::Args),
    Admin(admin::Args),
    Sla(documents::SlaArgs),
    Validate(documents::ValidateArgs),
    Info(about::InfoArgs),
    Version(about::VersionArgs),
    /// Run a Pig script, with no workflow of your own
    #[command(after_help = "\
Example:
  howdah pig -config cluster.properties -file daily.pig -P day=2024-01-31 -X -Dmapreduce.job.queuename=etl")]
    Pig(proxy::ScriptArgs),
    /// Run a Hive script, with no workflow of your own
    #[command(after_help = "\
Example:
  howdah hive -config cluster.properties -file daily.hql -P day=2024-01-31 -X -Dmapreduce.job.queuename=etl")]
    Hive(proxy::ScriptArgs),
    Sqoop(proxy::SqoopArgs),
    Mapreduce(proxy::MapReduceArgs),
    #[command(hide = true)]
    Completions(crate::completions::Args),
}

/// What a command has to say, both ways.
struct Answer {
    text: String,
    json: Value,
}

impl Answer {
    fn new(text: impl Into<String>, json: Value) -> Self {
        Self { text: text.into(), json }
    }

    /// Of one line, or of a text that Oozie ends with a line break of its own.
    fn line(text: impl std::fmt::Display, json: Value) -> Self {
        Self::new(format!("{text}\n"), json)
    }
}

/// What every command works with.
struct Session {
    console: Console,
    words: Words,
}

pub fn commands() -> clap::Command {
    Command::command()
}

/// Whether `howdah ARGUMENTS` is one of Oozie's commands, or asks for help on one.
pub fn is_addressed(arguments: &[OsString]) -> bool {
    let mut words = arguments.iter().skip_while(|word| word.as_encoded_bytes().starts_with(b"-D"));
    let name = words.next().and_then(|first| if first == "help" { words.next() } else { Some(first) });
    name.is_some_and(|name| commands().find_subcommand(name).is_some_and(|command| !command.is_hide_set()))
}

/// `program` is the name that help and errors use.
pub fn main(program: &'static str, arguments: &[OsString]) -> ExitCode {
    execute(program, arguments).unwrap_or_else(|error| fail(&format!("Error: {error:#}")))
}

fn execute(program: &'static str, arguments: &[OsString]) -> anyhow::Result<ExitCode> {
    let words = Words::read(&commands(), arguments)?;
    let parsed = Command::try_parse_from([program].into_iter().chain(words.for_clap.iter().map(String::as_str)));
    let session = Session { console: Console::default(), words };
    let work = async {
        let text = match parsed {
            Ok(command) => session.run(command).await?,
            Err(help) if help.kind() == ErrorKind::DisplayHelp => spelling::with_one_dash(&help.to_string()),
            Err(mistake) => return Ok(fail(&describe(&mistake))),
        };
        session.console.write(Stdout, text.as_bytes()).await;
        session.console.check().map(|()| ExitCode::SUCCESS)
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

impl Session {
    async fn run(&self, command: Command) -> anyhow::Result<String> {
        for word in &self.words.ignored {
            warn(&format!("\"{word}\" belongs to no flag, and is ignored"));
        }
        let (json, answer) = match command {
            Command::Job(args) => (args.common.json, job::run(&args, self).await?),
            Command::Jobs(args) => (args.common.json, jobs::run(&args, self).await?),
            Command::Admin(args) => (args.common.json, admin::run(&args, self).await?),
            Command::Sla(args) => (args.common.json, documents::sla(&args, self).await?),
            Command::Validate(args) => (args.common.json, documents::validate(&args, self).await?),
            Command::Info(args) => (args.json, about::info(&args)),
            Command::Version(args) => (args.json, about::version()),
            Command::Pig(args) => (args.common.json, proxy::script("pig", &args, self).await?),
            Command::Hive(args) => (args.common.json, proxy::script("hive", &args, self).await?),
            Command::Sqoop(args) => (args.common.json, proxy::sqoop(&args, self).await?),
            Command::Mapreduce(args) => (args.common.json, proxy::map_reduce(&args, self).await?),
            Command::Completions(args) => return Ok(args.script(commands())),
        };
        Ok(if json { format!("{}\n", answer.json) } else { answer.text })
    }
}

fn describe(mistake: &clap::Error) -> String {
    let whole = spelling::with_one_dash(&mistake.to_string());
    let text = match mistake.kind() {
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => "missing sub-command",
        _ => whole.split("\n\nUsage:").next().unwrap_or_default(),
    };
    let text = text.trim_start_matches("error: ").split("\n\nFor more information").next().unwrap_or_default();
    format!("Invalid sub-command: {text}\n\nuse 'help [sub-command]' for help details")
}

fn warn(text: &str) {
    say(&format!("Warning: {text}"));
}

fn fail(text: &str) -> ExitCode {
    say(text);
    ExitCode::from(EXIT_FAILED)
}

fn say(text: &str) {
    // With stderr closed, the exit code is all that can be said.
    _ = writeln!(io::stderr(), "{text}");
}
