//! `howdah token`: the tokens with which programs log in.

use std::process::ExitCode;

use howdah_client::access_api::{IssueTokenRequest, Token};
use howdah_common::time::Timestamp;

use crate::cluster::say;
use crate::config::Config;
use crate::table::table;

/// Issue, list and revoke the tokens with which programs log in
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  export HOWDAH_TOKEN=$(howdah token issue --label nightly-loader)")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: crate::login::Server,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a new token, which cannot be shown again
    Issue {
        /// What it is for
        #[arg(long, default_value = "", hide_default_value = true, value_name = "TEXT")]
        label: String,
        /// How long it lasts
        #[arg(long, default_value_t = 90, value_parser = clap::value_parser!(u32).range(1..), value_name = "N")]
        days: u32,
        /// For an admin: whose it is
        #[arg(long, value_name = "USER")]
        user: Option<String>,
    },
    /// List your tokens, or as an admin everyone's
    List,
    /// End a token, by the id that `list` shows
    Revoke { id: String },
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let (client, _) = args.server.connect(&config)?;
    match args.command {
        Command::Issue { label, days, user } => {
            say(&client.issue_token(&IssueTokenRequest { user: user.unwrap_or_default(), label, days }).await?.secret)
                .await
        }
        Command::List => {
            let time = |millis| Timestamp::from_millis(millis).to_string();
            let row = |it: Token| [it.id, it.user, time(it.created_time), time(it.expiry_time), it.label];
            say(&table(["ID", "USER", "ISSUED", "EXPIRES", "LABEL"], client.tokens().await?.into_iter().map(row))).await
        }
        Command::Revoke { id } => {
            client.revoke_token(id.trim()).await?;
            say(&format!("The token {} is revoked.", id.trim())).await
        }
    }
}
