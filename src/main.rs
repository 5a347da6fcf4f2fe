//! The `howdah` command line: picks a command, and turns its ending into an exit code.

mod backfill;
mod check;
mod cluster;
mod completions;
mod config;
mod console;
mod dev;
mod doctor;
mod drill;
mod follow;
mod import;
mod login;
mod logs;
mod master;
mod oozie;
mod plan;
mod predecessor;
#[cfg(test)]
mod reference;
mod run;
#[cfg(test)]
mod sdk_tests;
mod security;
mod signals;
mod table;
mod token;
mod why;
mod worker;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use howdah_proto::model::OutputStream::Stdout;
use howdah_worker::launcher;
use tracing_subscriber::{EnvFilter, filter::LevelFilter};

use config::{Config, LogFormat};
use console::Console;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// For whatever keeps a command from doing its work. clap gives the same for a bad command line.
const EXIT_REFUSED: u8 = 2;
/// openraft reports each failed heartbeat as an error. What an operator needs of it, Howdah says itself.
/// HDFS's client would log its Kerberos tokens.
const QUIET_LIBRARIES: &str = "openraft=off,raft_log=warn,chunked_wal=warn,redb=warn,rustls=error,hdfs_native=warn";

/// Runs Apache Oozie workflows, coordinators and bundles unchanged.
#[derive(Parser)]
#[command(name = "howdah", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: config::Shared,
}

const EXAMPLES: &str = "\
Examples:
  howdah run my-app/job.properties    Run a workflow here, and watch it
  howdah check my-app                 Find its mistakes without running it
  howdah dev                          Serve Oozie's REST API on 127.0.0.1:11000
  howdah jobs -filter status=RUNNING  Use it with Oozie's commands and flags

A flag beats its HOWDAH_* variable, which beats the --config file.";

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Check(check::Args),
    Plan(plan::Args),
    Dev(dev::Args),
    Master(master::Args),
    Worker(worker::Args),
    Cluster(cluster::Args),
    Drill(drill::Args),
    Doctor(doctor::Args),
    Why(why::Args),
    Logs(logs::Args),
    Backfill(backfill::Args),
    Import(import::Args),
    Token(token::Args),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    // The allocator turns huge pages off, to keep an idle server small. Every action would inherit that.
    _ = nix::sys::prctl::set_thp_disable(false);
    // A launcher outlives its worker, so it must start with none of the worker's threads or signal handlers.
    if std::env::args_os().nth(1).is_some_and(|first| first == launcher::COMMAND) {
        return launcher::main();
    }
    let (program, arguments) = (std::env::args_os().next(), std::env::args_os().skip(1).collect::<Vec<OsString>>());
    if program.is_some_and(|program| Path::new(&program).ends_with("oozie")) {
        return oozie::main("oozie", &arguments);
    } else if oozie::is_addressed(&arguments) {
        return oozie::main("howdah", &arguments);
    }
    execute(parse()).unwrap_or_else(|error| {
        // With stderr closed, the exit code is all that can be said.
        _ = writeln!(io::stderr(), "howdah: {error:#}");
        ExitCode::from(EXIT_REFUSED)
    })
}

/// With Oozie's commands, which have a parser of their own, so that help and completions list them.
fn commands() -> clap::Command {
    let oozies = oozie::commands();
    let listed = oozies.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    Cli::command().subcommands(listed.zip(100..).map(|(command, place)| command.display_order(place)))
}

fn parse() -> Cli {
    let matches = commands().try_get_matches_from(logs::with_oozies_spelling(std::env::args_os()));
    let matches = matches.unwrap_or_else(|error| {
        _ = error.print();
        let is_unknown = error.kind() == clap::error::ErrorKind::InvalidSubcommand;
        // What is no command at all may be a slip in a script that was written for Oozie.
        std::process::exit(if is_unknown { oozie::EXIT_FAILED.into() } else { error.exit_code() })
    });
    Cli::from_arg_matches(&matches).unwrap_or_else(|_| {
        let problem = "Oozie's commands take no --config, --oozie-site or --log before them; set HOWDAH_CONFIG";
        commands().error(clap::error::ErrorKind::ArgumentConflict, problem).exit()
    })
}

fn execute(cli: Cli) -> anyhow::Result<ExitCode> {
    let config = Config::load(cli.shared)?;
    let is_server = matches!(cli.command, Command::Dev(_) | Command::Master(_) | Command::Worker(_));
    let level = config.log.as_deref().unwrap_or(if is_server { "info" } else { "warn" });
    start_tracing(level, config.log_format.unwrap_or_default())?;
    match cli.command {
        Command::Run(args) => block_on(run::run(args, config)),
        Command::Check(args) => check::run(args, &config.site()?),
        Command::Plan(args) => plan::run(args, &config.site()?.settings),
        Command::Dev(args) => block_on(dev::run(args, config)),
        Command::Master(args) => block_on(master::run(args, config)),
        Command::Worker(args) => block_on(worker::run(args, config)),
        Command::Cluster(args) => block_on(cluster::run(args, config)),
        Command::Drill(args) => block_on(drill::run(args)),
        Command::Doctor(args) => block_on(doctor::run(args, config)),
        Command::Why(args) => block_on(why::run(args, config)),
        Command::Backfill(args) => block_on(backfill::run(args, config)),
        Command::Import(args) => block_on(import::run(args, config)),
        Command::Logs(args) => block_on(logs::run(args, config)),
        Command::Token(args) => block_on(token::run(args, config)),
        Command::Completions(args) => block_on(async {
            let console = Console::default();
            console.write(Stdout, args.script(commands()).as_bytes()).await;
            console.check().map(|()| ExitCode::SUCCESS)
        }),
    }
}

fn block_on(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new()?;
    let ending = runtime.block_on(command);
    // Dropping it would wait for the threads that watch running actions, which are meant to outlive us.
    runtime.shutdown_background();
    ending
}

fn start_tracing(filter: &str, format: LogFormat) -> anyhow::Result<()> {
    // The filter would take a mistyped level for the name of a module, and then log nothing.
    let has_levels = filter.split(',').all(|part| part.contains('=') || part.trim().parse::<LevelFilter>().is_ok());
    let filter = EnvFilter::try_new(format!("{QUIET_LIBRARIES},{filter}"))
        .ok()
        .filter(|_| has_levels)
        .ok_or_else(|| anyhow::anyhow!("--log cannot be \"{filter}\"; try warn, info or debug"))?;
    let log = tracing_subscriber::fmt().with_writer(io::stderr).with_ansi(io::stderr().is_terminal());
    // Otherwise a closed stderr is reported on stderr, which panics.
    let log = log.log_internal_errors(false).with_env_filter(filter);
    match format {
        LogFormat::Text => log.with_target(false).init(),
        LogFormat::Json => log.json().flatten_event(true).init(),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_command_line_is_consistent() {
        super::commands().debug_assert();
    }
}
