//! The `howdah` command line: picks a command, and turns its ending into an exit code.

mod check;
mod config;
mod console;
mod dev;
mod follow;
mod logs;
mod master;
mod run;
#[cfg(test)]
mod sdk_tests;
mod signals;
mod worker;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use howdah_worker::launcher;
use tracing_subscriber::EnvFilter;

use config::Config;

/// For whatever keeps a command from doing its work. clap gives the same for a bad command line.
const EXIT_REFUSED: u8 = 2;
/// openraft reports each failed heartbeat as an error. What an operator needs of it, Howdah says itself.
const QUIET_LIBRARIES: &str = "openraft=off,raft_log=warn,chunked_wal=warn,redb=warn";

/// Runs Apache Oozie workflows unchanged.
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

A flag beats its HOWDAH_* variable, which beats the --config file.";

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    /// Find the mistakes in definitions, without running them
    ///
    /// The exit code is 1 if Oozie would refuse a definition, and otherwise 0, even with warnings.
    #[command(after_help = "\
Examples:
  howdah check my-app/workflow.xml
  howdah check apps/ --oozie-site /etc/oozie/conf/oozie-site.xml --json")]
    Check(check::Args),
    Dev(dev::Args),
    Master(master::Args),
    Worker(worker::Args),
    Logs(logs::Args),
}

fn main() -> ExitCode {
    // A launcher outlives its worker, so it must start with none of the worker's threads or signal handlers.
    if std::env::args_os().nth(1).is_some_and(|first| first == launcher::COMMAND) {
        return launcher::main();
    }
    execute(Cli::parse_from(logs::with_oozies_spelling(std::env::args_os()))).unwrap_or_else(|error| {
        // With stderr closed, the exit code is all that can be said.
        _ = writeln!(io::stderr(), "howdah: {error:#}");
        ExitCode::from(EXIT_REFUSED)
    })
}

fn execute(cli: Cli) -> anyhow::Result<ExitCode> {
    let config = Config::load(cli.shared)?;
    let is_server = matches!(cli.command, Command::Dev(_) | Command::Master(_) | Command::Worker(_));
    start_tracing(config.log.as_deref().unwrap_or(if is_server { "info" } else { "warn" }))?;
    match cli.command {
        Command::Run(args) => block_on(run::run(args, config)),
        Command::Check(args) => check::run(args, &config.site()?.settings),
        Command::Dev(args) => block_on(dev::run(args, config)),
        Command::Master(args) => block_on(master::run(args, config)),
        Command::Worker(args) => block_on(worker::run(args, config)),
        Command::Logs(args) => block_on(logs::run(args, config)),
    }
}

fn block_on(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new()?;
    let ending = runtime.block_on(command);
    // Dropping it would wait for the threads that watch running actions, which are meant to outlive us.
    runtime.shutdown_background();
    ending
}

fn start_tracing(filter: &str) -> anyhow::Result<()> {
    let filter = EnvFilter::try_new(format!("{QUIET_LIBRARIES},{filter}"))
        .map_err(|_| anyhow::anyhow!("--log cannot be \"{filter}\"; try warn, info or debug"))?;
    let format = tracing_subscriber::fmt().with_writer(io::stderr).with_ansi(io::stderr().is_terminal());
    // Otherwise a closed stderr is reported on stderr, which panics.
    format.log_internal_errors(false).with_target(false).with_env_filter(filter).init();
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_command_line_is_consistent() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
