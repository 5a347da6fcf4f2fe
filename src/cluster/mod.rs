//! `howdah cluster`: what operators do to the masters and the workers.

mod doubts;
mod workers;

use std::process::ExitCode;

use howdah_client::Client;

use crate::config::Config;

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
    #[command(flatten)]
    Workers(workers::Command),
    #[command(flatten)]
    Doubts(doubts::Command),
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let masters = crate::oozie::addresses(args.oozie.as_deref(), || Ok(config))?;
    let client = Client::connect(&masters)?.with_user(crate::run::os_user());
    match args.command {
        Command::Workers(command) => workers::run(command, &client).await,
        Command::Doubts(command) => doubts::run(command, &client).await,
    }
}
