//! `howdah logs`: what a job has done, and what its actions have printed.

use std::ffi::OsString;
use std::process::ExitCode;

use howdah_common::id::JobId;

use crate::config::Config;
use crate::console::Console;
use crate::follow::{Follower, Layout};

/// Show what a job has done and what its actions have printed
///
/// For JOB@NODE, it shows only that node's stdout and stderr, byte for byte, each on its own stream.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  export OOZIE_URL=http://master1:11000/oozie
  howdah logs 0000012-240131120000123-oozie-oozi-W
  howdah logs 0000012-240131120000123-oozie-oozi-W@load -f")]
pub struct Args {
    #[arg(value_name = "JOB[@NODE]")]
    id: String,
    /// Go on until the job, or the node, has ended
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    server: crate::login::Server,
}

/// Turns Oozie's `-oozie` into `--oozie`: clap would read it as five one-letter flags.
pub fn with_oozies_spelling(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    arguments.map(|argument| if argument == "-oozie" { "--oozie".into() } else { argument })
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let client = args.server.reach(&config).await?;
    let (job, node) = JobId::split(args.id.trim());
    client.job(job.as_str()).await?;
    let console = Console::default();
    let layout = if node.is_some() { Layout::Bare } else { Layout::Timeline };
    let follower = Follower {
        client: client.clone(),
        console: console.clone(),
        layout,
        follow: args.follow,
        advice_on_suspension: None,
        slot_totals: Default::default(),
    };
    let show = async {
        let Some(node) = node else { return follower.job(job.as_str()).await };
        follower.node(job.as_str(), node).await?;
        // A node that was never reached prints nothing, and neither does one that was misspelled.
        client.job(&format!("{job}@{node}")).await.map(drop)
    };
    tokio::select! {
        shown = show => shown?,
        () = console.closed() => {}
    }
    console.check().map(|()| ExitCode::SUCCESS)
}
