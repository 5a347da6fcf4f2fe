//! The commands that take a worker out of service, and put it back.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use howdah_client::Client;
use howdah_proto::api::overview;

use super::say;

const LOOK_INTERVAL: Duration = Duration::from_millis(500);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give a worker no new actions; those that it has go on
    ///
    /// It stays drained through restarts, until `undrain`.
    Drain {
        #[command(flatten)]
        worker: Worker,
        /// Return only once its last action has ended
        #[arg(long)]
        wait: bool,
    },
    /// Give a drained worker actions again
    Undrain(Worker),
    /// Say that a silent worker will not return
    ///
    /// Its attempts are stranded at once, and it leaves the list with the last of them.
    Forget(Worker),
}

#[derive(clap::Args)]
pub struct Worker {
    /// Its name or id, as `howdah cluster status` shows them
    worker: String,
}

pub async fn run(command: Command, client: &Client) -> anyhow::Result<ExitCode> {
    match command {
        Command::Drain { worker: Worker { worker }, wait } => drain(client, &worker, wait).await,
        Command::Undrain(Worker { worker }) => {
            client.undrain(&worker).await?;
            say(&format!("The worker {worker} is no longer drained.")).await
        }
        Command::Forget(Worker { worker }) => {
            let ids = client.forget(&worker).await?;
            let left = match look(client, &ids).await?.attempts {
                0 => String::new(),
                count => format!(" Attempts that it had: {count}. See `howdah cluster stranded`."),
            };
            say(&format!("The worker {worker} is forgotten.{left}")).await
        }
    }
}

/// A worker that is no longer listed has no attempts.
async fn look(client: &Client, ids: &[String]) -> anyhow::Result<overview::Worker> {
    Ok(client.overview().await?.workers.into_iter().find(|worker| ids.contains(&worker.id)).unwrap_or_default())
}

async fn drain(client: &Client, name: &str, wait: bool) -> anyhow::Result<ExitCode> {
    let ids = client.drain(name).await?;
    let mut worker = look(client, &ids).await?;
    if worker.attempts > 0 {
        say(&format!("The worker {name} is draining. Attempts that it still has: {}.", worker.attempts)).await?;
    }
    while worker.attempts > 0 {
        if !wait {
            return Ok(ExitCode::SUCCESS);
        } else if !worker.draining {
            bail!("the worker {name} was undrained before its attempts had ended");
        }
        tokio::time::sleep(LOOK_INTERVAL).await;
        worker = look(client, &ids).await?;
    }
    say(&format!("The worker {name} is drained.")).await
}
