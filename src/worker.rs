//! `howdah worker`: runs the actions that the masters give it.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use howdah_common::settings::names;
use howdah_worker::{Options, StartError, Worker};

use crate::config::{Config, SiteFlag, required};
use crate::master::check_address;
use crate::predecessor;
use crate::security::{NodeFlags, Plan};
use crate::signals::Stop;

/// Actions mostly wait for a cluster, so the number of cores is no guide.
const DEFAULT_SLOTS: u32 = 16;

/// Run actions for a cluster
///
/// A worker dials the masters, and opens no port. When it stops, its running actions go on,
/// and it picks them up when it is started again on the same --data.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  howdah worker --config /etc/howdah/howdah.toml    With what `howdah cluster init` has made for it
  howdah worker --masters 127.0.0.1:11001,127.0.0.1:11002,127.0.0.1:11003 --data worker")]
pub struct Args {
    /// The HOST:PORT of every master
    #[arg(long, env = "HOWDAH_MASTERS", value_name = "ADDR,...", value_delimiter = ',')]
    masters: Option<Vec<String>>,
    /// The folder for the actions' files and output
    #[arg(long, env = "HOWDAH_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    #[command(flatten)]
    slots: Slots,
    #[command(flatten)]
    profile: Profile,
    #[command(flatten)]
    account: Account,
    #[command(flatten)]
    node: NodeFlags,
}

#[derive(clap::Args)]
pub struct Account {
    /// Whose account the actions run under [default: submitter on a secured cluster beyond loopback, else self]
    #[arg(long, env = "HOWDAH_RUN_AS", value_name = "WHO")]
    pub run_as: Option<RunAs>,
}

#[derive(clap::Args)]
pub struct Slots {
    /// How many actions may run at once; fs and email need no slot [default: 16]
    #[arg(long, env = "HOWDAH_SLOTS", value_name = "N")]
    slots: Option<NonZeroU32>,
}

impl Slots {
    pub fn or_configured(&self, config: &Config) -> u32 {
        self.slots.or(config.slots).map_or(DEFAULT_SLOTS, NonZeroU32::get)
    }
}

/// What a worker tells the masters of itself.
#[derive(clap::Args)]
pub struct Profile {
    /// What operators call this worker [default: the host's name]
    #[arg(long, env = "HOWDAH_NAME", value_name = "NAME")]
    name: Option<String>,
    /// What actions can ask for in howdah.action.labels
    #[arg(long, env = "HOWDAH_LABELS", value_name = "LABEL,...", value_delimiter = ',')]
    labels: Option<Vec<String>>,
    /// What the oozie.launcher.memory.mb of its running actions may add up to [default: no limit]
    #[arg(long, env = "HOWDAH_MEMORY_MB", value_name = "N")]
    memory_mb: Option<u64>,
}

impl Profile {
    pub fn or_configured(self, config: &Config) -> [SiteFlag; 3] {
        [
            (names::WORKER_NAME, self.name.or(config.name.clone())),
            (names::WORKER_LABELS, self.labels.or(config.labels.clone()).map(|labels| labels.join(","))),
            (names::WORKER_MEMORY_MB, self.memory_mb.or(config.memory_mb).map(|megabytes| megabytes.to_string())),
        ]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunAs {
    /// The worker's own
    #[value(name = "self")]
    #[serde(rename = "self")]
    Worker,
    /// The job's owner's, for which the worker must be root
    Submitter,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let slots = args.slots.or_configured(&config);
    let masters = required("masters", args.masters.or(config.masters.clone()).filter(|masters| !masters.is_empty()))?;
    let masters: Vec<_> = masters.iter().map(|address| address.trim().to_owned()).collect();
    masters.iter().try_for_each(|address| check_address("--masters", address))?;
    let data = required("data", args.data.or(config.data.clone()))?;
    let plan = Plan {
        addresses: masters.iter().map(String::as_str).collect(),
        users: None,
        run_as: Some(args.account.run_as),
    };
    let site = args.node.site(&config, args.profile.or_configured(&config).into(), plan).await?.properties;
    let mut stop = Stop::listen()?;
    let dial = howdah_worker::dial_for(&site)?;
    let worker = start(Options { masters, dial, data, slots, site, launcher: launcher() }).await?;
    stop.requested().await;
    worker.shutdown().await;
    tracing::info!("the worker has stopped; its running actions go on");
    Ok(ExitCode::SUCCESS)
}

pub async fn start(options: Options) -> Result<Worker, StartError> {
    predecessor::outwait(|| Worker::start(options.clone()), |error| matches!(error, StartError::InUse(_))).await
}

/// This very program, even after an upgrade has replaced its file.
pub fn launcher() -> PathBuf {
    PathBuf::from("/proc/self/exe")
}
