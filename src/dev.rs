//! `howdah dev`: a master and a worker in one process, which `howdah run` uses too.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use howdah_client::{Bulk, Client, ListQuery};
use howdah_common::settings::names;
use howdah_master::Master;
use howdah_proto::model::OutputStream::Stdout;
use howdah_proto::model::{JobKind, SystemMode};
use howdah_worker::Worker;
use tempfile::TempDir;

use crate::config::{Config, Site};
use crate::console::Console;
use crate::security::{NodeFlags, Plan, UserFlags};
use crate::signals::Stop;
use crate::worker::Slots;
use crate::{master, worker};

const DEFAULT_ADDRESS: &str = "127.0.0.1:11000";
const MASTER_ID: u64 = 1;
/// Longer than a launcher gives a process that ignores SIGTERM.
const KILL_PATIENCE: Duration = Duration::from_secs(30);
const KILL_LOOK_INTERVAL: Duration = Duration::from_millis(10);

/// Run one master and one worker, for Oozie's clients to talk to
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  howdah dev                           Serve on 127.0.0.1:11000, and keep nothing afterwards
  howdah dev --data ~/howdah           Keep jobs, and running actions, over a restart
  howdah dev --listen 127.0.0.1:0      Take any free port, and print it")]
pub struct Args {
    /// The HOST:PORT to serve on [default: 127.0.0.1:11000]
    #[arg(long, env = "HOWDAH_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    /// The folder for jobs and output [default: a temporary one, removed at exit]
    #[arg(long, env = "HOWDAH_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    #[command(flatten)]
    slots: Slots,
    #[command(flatten)]
    profile: worker::Profile,
    #[command(flatten)]
    policy: master::Policy,
    #[command(flatten)]
    account: worker::Account,
    #[command(flatten)]
    node: NodeFlags,
    #[command(flatten)]
    users: UserFlags,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let flags = args.profile.or_configured(&config).into_iter().chain(args.policy.or_configured(&config));
    let (listen, slots) = (args.listen.or(config.listen.clone()), args.slots.or_configured(&config));
    let listen = listen.as_deref().unwrap_or(DEFAULT_ADDRESS);
    let plan = Plan { addresses: vec![listen], users: Some(args.users), run_as: Some(args.account.run_as) };
    let site = args.node.site(&config, flags.collect(), plan).await?;
    let mut stop = Stop::listen()?;
    let listener = master::listen(listen).await?;
    let address = listener.local_addr()?.to_string();
    let mut scratch = None;
    let data = match args.data.or(config.data) {
        Some(data) => data,
        None => {
            tracing::info!("without --data, jobs are kept only until Howdah stops");
            let folder = scratch.insert(scratch_folder()?).path();
            if site.properties.get_bool(names::RUNS_AS_SUBMITTER) == Some(true) {
                // Users' actions pass through it to their work folders.
                howdah_filesystems::disk::make_private(folder, 0o711)?;
            }
            folder.to_owned()
        }
    };
    let url = howdah_master::rest::url(&site.settings, &address);
    let pair = Pair::start(&data, &address, slots, site).await?;
    Console::default().line(Stdout, &format!("Howdah is serving {url}")).await;
    let stop_worker = async {
        stop.requested().await;
        if scratch.is_some() {
            let client = Client::over(pair.master.channel()).with_user(crate::run::os_user());
            tokio::select! {
                killed = tokio::time::timeout(KILL_PATIENCE, kill_everything(&client)) => match killed {
                    Ok(Ok(())) => {}
                    Ok(Err(error)) => tracing::warn!("some actions may still run: {error}"),
                    Err(_) => tracing::warn!("some actions still run, though they were killed"),
                },
                () = stop.requested_again() => {}
            }
        }
        pair.worker.shutdown().await;
    };
    master::serve(&pair.master, listener, stop_worker).await
}

/// Nothing could pick the running actions up again once their folder is gone.
async fn kill_everything(client: &Client) -> Result<(), howdah_client::Error> {
    client.set_mode(SystemMode::Normal).await?;
    loop {
        let overview = client.overview().await?;
        let mut live: Vec<_> =
            overview.jobs.iter().filter(|count| count.jobs > 0 && !count.status().has_ended()).collect();
        if live.is_empty() && overview.workers.iter().all(|worker| worker.slots_used == 0) {
            return Ok(());
        }
        // Or a coordinator would answer each killed workflow with the next.
        live.sort_by_key(|count| count.kind() == JobKind::Workflow);
        for count in live {
            let query = ListQuery { filter: format!("status={}", count.status()), ..Default::default() };
            client.control_all(count.kind(), query, Bulk::Kill).await?;
        }
        tokio::time::sleep(KILL_LOOK_INTERVAL).await;
    }
}

/// Only its owner can enter it: it holds the jobs' properties.
pub fn scratch_folder() -> anyhow::Result<TempDir> {
    let owner_only = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("howdah-").permissions(owner_only).tempdir();
    folder.context("cannot make a temporary folder (see TMPDIR)")
}

/// A Raft group of one, and a worker that reaches it without a socket.
pub struct Pair {
    pub master: Master,
    pub worker: Worker,
}

impl Pair {
    pub async fn start(data: &Path, address: &str, slots: u32, site: Site) -> anyhow::Result<Self> {
        let master = Master::start(howdah_master::Options {
            id: MASTER_ID,
            peers: [(MASTER_ID, address.to_owned())].into(),
            data: data.join("master"),
            settings: site.settings,
        })
        .await?;
        let dialled = master.clone();
        let worker = worker::start(howdah_worker::Options {
            masters: vec![address.to_owned()],
            dial: Arc::new(move |_| dialled.channel()),
            data: data.join("worker"),
            slots,
            site: site.properties,
            launcher: worker::launcher(),
        })
        .await?;
        Ok(Self { master, worker })
    }
}
