//! `howdah cluster`: what operators do to the masters and the workers.

mod audit;
mod backup;
mod doubts;
mod init;
mod masters;
mod passwords;
mod status;
mod workers;

use std::process::ExitCode;

use howdah_proto::model::OutputStream::Stdout;

use crate::config::Config;
use crate::console::Console;

/// Look after a cluster's masters and workers
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: crate::login::Server,
}

#[derive(clap::Subcommand)]
enum Command {
    Init(init::Args),
    Status(status::Args),
    #[command(flatten)]
    Masters(masters::Command),
    #[command(flatten)]
    Workers(workers::Command),
    Backup(backup::Backup),
    Restore(backup::Restore),
    #[command(flatten)]
    Doubts(doubts::Command),
    Audit(audit::Args),
    SetPassword(passwords::Args),
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let connect = || args.server.connect(&config);
    match args.command {
        Command::Init(args) => init::run(args).await,
        Command::SetPassword(args) => passwords::run(args).await,
        Command::Status(args) => status::run(args, connect()?.0).await,
        Command::Masters(command) => masters::run(command, &connect()?.0).await,
        Command::Workers(command) => workers::run(command, &connect()?.0).await,
        Command::Doubts(command) => doubts::run(command, &connect()?.0).await,
        Command::Audit(args) => audit::run(args, &connect()?.0).await,
        Command::Backup(args) => {
            let (client, masters) = connect()?;
            backup::backup(args, client, masters.len()).await
        }
        Command::Restore(args) => backup::restore(args, config).await,
    }
}

/// Prints the text as a command's whole, successful answer.
pub async fn say(text: &str) -> anyhow::Result<ExitCode> {
    let console = Console::default();
    console.line(Stdout, text).await;
    console.check().map(|()| ExitCode::SUCCESS)
}
