//! The commands that take a backup, and that start a new cluster from one.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use futures::TryStreamExt;
use howdah_client::{Client, Error};
use howdah_master::backup::{self, BackupWriter};

use super::say;
use crate::config::{Config, required};
use crate::signals::Stop;

/// Covers an election, and then says what to do without a majority.
const PATIENCE: Duration = Duration::from_secs(10);
const SHOWN_ITEMS: usize = 50;

/// Write all jobs and their history to a file, while the cluster runs
#[derive(clap::Args)]
pub struct Backup {
    file: PathBuf,
    /// Take what the one master at --oozie holds, which works without a majority
    #[arg(long)]
    local: bool,
}

/// Fill an empty data folder from a backup, for the first master of a new cluster
///
/// That cluster schedules nothing until `howdah cluster release`. Stop the old cluster's masters for good first.
#[derive(clap::Args)]
pub struct Restore {
    file: PathBuf,
    /// The master's number in --peers
    #[arg(long, env = "HOWDAH_ID", value_name = "N")]
    id: Option<u64>,
    /// The folder to fill
    #[arg(long, env = "HOWDAH_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    /// As that master will be started with. The others join with add-master
    #[arg(long, env = "HOWDAH_PEERS", value_name = "N=ADDR,...", value_delimiter = ',')]
    peers: Option<Vec<String>>,
}

pub async fn backup(args: Backup, client: Client, masters: usize) -> anyhow::Result<ExitCode> {
    ensure!(!args.local || masters == 1, "--local takes what one master holds, so name just that one in --oozie");
    // Ending by itself, the command takes its unfinished file with it.
    let mut stop = Stop::listen()?;
    let mut file = BackupWriter::create(&args.file)?;
    let copy = async {
        let mut parts = match client.with_patience(PATIENCE).backup(args.local).await {
            Err(error @ Error::Unavailable(_)) if !args.local => {
                anyhow::bail!("{error}. If the majority is lost for good, use --local with a master that survives")
            }
            parts => parts?,
        };
        while let Some(part) = parts.try_next().await.context("the backup broke off")? {
            file.push(&part)?;
        }
        Ok(())
    };
    tokio::select! {
        copied = copy => copied?,
        () = stop.requested() => anyhow::bail!("the backup was interrupted"),
    }
    let (header, trailer) = file.finish()?;
    let digest: String = trailer.digest.iter().map(|byte| format!("{byte:02x}")).collect();
    say(&format!(
        "Wrote {}: {} records from master {} of cluster {}, at revision {}, digest {digest}",
        args.file.display(),
        trailer.records,
        header.master_id,
        header.cluster_id,
        trailer.revision,
    ))
    .await
}

pub async fn restore(args: Restore, config: Config) -> anyhow::Result<ExitCode> {
    let settings = config.site()?.settings;
    let (id, data) = (required("id", args.id.or(config.id))?, required("data", args.data.or(config.data))?);
    let mut peers = crate::master::parse_peers(&required("peers", args.peers.or(config.peers))?)?;
    let address = peers.remove(&id).with_context(|| format!("--peers does not name master {id}"))?;
    let restored = backup::restore(&args.file, &data, (id, &address), &settings)?;

    let (backup_time, cluster_id, overview) = (restored.backup_time, restored.cluster_id, restored.overview);
    let mut lines = vec![
        format!("Restored the backup of {backup_time} into {}, as the new cluster {cluster_id}.", data.display()),
        format!("Scheduling is held. Work that may have run since the backup: {} items.", overview.undecided_items),
    ];
    lines.extend(overview.items.iter().take(SHOWN_ITEMS).map(|item| format!("  {}  {}", item.name, item.detail)));
    lines.push(format!("\nNext, start master {id} on that folder, and the workers."));
    for (id, address) in peers {
        lines.push(format!("Start master {id} on an empty folder, and run: howdah cluster add-master {id}={address}"));
    }
    lines.push("List the work with `howdah cluster held`, decide it with `run` and `skip`, and then `release`.".into());
    say(&lines.join("\n")).await
}
