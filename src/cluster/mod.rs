//! `howdah cluster`: what operators do to the masters and the workers.

mod backup;
mod doubts;
mod masters;
mod status;
mod workers;

use std::process::ExitCode;

use howdah_client::Client;
use howdah_proto::model::OutputStream::Stdout;

use crate::config::Config;
use crate::console::Console;

/// Look after a cluster's masters and workers
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The server, or several with commas between them; also spelled -oozie [default: this machine, port 11000]
    #[arg(long, global = true, env = "OOZIE_URL", value_name = "URL")]
    oozie: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    Status(status::Args),
    #[command(flatten)]
    Masters(masters::Command),
    #[command(flatten)]
    Workers(workers::Command),
    Backup(backup::Backup),
    Restore(backup::Restore),
    #[command(flatten)]
    Doubts(doubts::Command),
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let addresses = |config| crate::oozie::addresses(args.oozie.as_deref(), || Ok(config));
    let connect = |masters: &[String]| anyhow::Ok(Client::connect(masters)?.with_user(crate::run::os_user()));
    match args.command {
        Command::Status(args) => status::run(args, connect(&addresses(config)?)?).await,
        Command::Masters(command) => masters::run(command, &connect(&addresses(config)?)?).await,
        Command::Workers(command) => workers::run(command, &connect(&addresses(config)?)?).await,
        Command::Doubts(command) => doubts::run(command, &connect(&addresses(config)?)?).await,
        Command::Backup(args) => {
            let masters = addresses(config)?;
            backup::backup(args, connect(&masters)?, masters.len()).await
        }
        Command::Restore(args) => backup::restore(args, config).await,
    }
}

/// Prints the text as a command's whole, successful answer.
async fn say(text: &str) -> anyhow::Result<ExitCode> {
    let console = Console::default();
    console.line(Stdout, text).await;
    console.check().map(|()| ExitCode::SUCCESS)
}
