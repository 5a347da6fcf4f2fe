//! `howdah master`: one member of a cluster.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use howdah_common::settings::names;
use howdah_master::{Master, Options};
use nix::sys::socket;
use tokio::net::TcpListener;

use crate::config::{Config, SiteFlag, required};
use crate::predecessor;
use crate::security::{NodeFlags, Plan, UserFlags};
use crate::signals::Stop;

/// Run one master of a cluster
///
/// The masters hold the jobs, and elect a leader among them. Three go on working with one down.
/// gRPC and Oozie's REST API share the one port, and any master answers any request.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  howdah master --config /etc/howdah/howdah.toml    With what `howdah cluster init` has made for it
  howdah master --id 1 --listen 127.0.0.1:11001 --data master1 \\
    --peers 1=127.0.0.1:11001,2=127.0.0.1:11002,3=127.0.0.1:11003")]
pub struct Args {
    /// This master's number in --peers
    #[arg(long, env = "HOWDAH_ID", value_name = "N")]
    id: Option<u64>,
    /// The HOST:PORT to serve on
    #[arg(long, env = "HOWDAH_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    /// The folder for this master's state
    #[arg(long, env = "HOWDAH_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    /// Every master, this one included, as the others and the workers reach it
    #[arg(long, env = "HOWDAH_PEERS", value_name = "N=ADDR,...", value_delimiter = ',')]
    peers: Option<Vec<String>>,
    #[command(flatten)]
    policy: Policy,
    /// Keep the cluster's version from rising above this, so that an upgrade can be taken back
    #[arg(long, env = "HOWDAH_MAX_CLUSTER_VERSION", value_name = "N")]
    max_cluster_version: Option<NonZeroU32>,
    #[command(flatten)]
    node: NodeFlags,
    #[command(flatten)]
    users: UserFlags,
}

/// What should be the same on every master.
#[derive(clap::Args)]
pub struct Policy {
    /// Where the output of finished actions is kept [default: on two masters' disks]
    #[arg(long, env = "HOWDAH_LOG_ARCHIVE", value_name = "URI")]
    log_archive: Option<String>,
    /// How long a worker may be silent before its actions count as stranded [default: 600]
    #[arg(long, env = "HOWDAH_GRACE_SECONDS", value_name = "N")]
    grace_seconds: Option<NonZeroU32>,
}

impl Policy {
    pub fn or_configured(self, config: &Config) -> [SiteFlag; 2] {
        [
            (names::LOG_ARCHIVE, self.log_archive.or(config.log_archive.clone())),
            (names::GRACE_SECONDS, self.grace_seconds.or(config.grace_seconds).map(|seconds| seconds.to_string())),
        ]
    }
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let max_version = args.max_cluster_version.or(config.max_cluster_version).map(|version| version.to_string());
    let flags = args.policy.or_configured(&config).into_iter().chain([(names::MAX_CLUSTER_VERSION, max_version)]);
    let id = required("id", args.id.or(config.id))?;
    let address = required("listen", args.listen.or(config.listen.clone()))?;
    let data = required("data", args.data.or(config.data.clone()))?;
    let peers = parse_peers(&required("peers", args.peers.or(config.peers.clone()))?)?;
    let addresses = [&address].into_iter().chain(peers.values()).map(String::as_str).collect();
    let plan = Plan { addresses, users: Some(args.users), run_as: None };
    let settings = args.node.site(&config, flags.collect(), plan).await?.settings;
    let mut stop = Stop::listen()?;
    let listener = listen(&address).await?;
    let url = howdah_master::rest::url(&settings, &listener.local_addr()?.to_string());
    let master = Master::start(Options { id, peers, data, settings }).await?;
    tracing::info!("master {id} serves {url}");
    serve(&master, listener, stop.requested()).await
}

pub async fn listen(address: &str) -> anyhow::Result<TcpListener> {
    let bound = predecessor::outwait(|| TcpListener::bind(address), |error| error.kind() == ErrorKind::AddrInUse);
    let listener = bound.await.with_context(|| format!("cannot listen on {address} (see --listen)"))?;
    // Every worker dials a new leader at once, and beyond the default of 128 their connections would be reset.
    socket::listen(&listener, socket::Backlog::MAXCONN)?;
    Ok(listener)
}

/// Serves until `stop` or a fault, and shuts the master down.
pub async fn serve(master: &Master, listener: TcpListener, stop: impl Future<Output = ()>) -> anyhow::Result<ExitCode> {
    // In a task of its own, the port still answers during the shutdown, when the leadership is handed over.
    let mut serving = tokio::spawn({
        let master = master.clone();
        async move { master.serve(listener).await }
    });
    let fault = tokio::select! {
        biased;
        () = stop => None,
        cause = master.stopped() => Some(cause),
        ended = &mut serving => Some(format!("the server has ended: {ended:?}")),
    };
    master.shutdown().await;
    match fault {
        Some(cause) => tracing::error!("this master stops: {cause}"),
        None => {
            tracing::info!("the master has stopped");
            return Ok(ExitCode::SUCCESS);
        }
    }
    Ok(ExitCode::FAILURE)
}

pub fn parse_peers(entries: &[String]) -> anyhow::Result<BTreeMap<u64, String>> {
    let mut peers = BTreeMap::new();
    for entry in entries {
        let (id, address) = parse_peer("--peers", entry)?;
        if peers.values().any(|known| known == address) || peers.insert(id, address.to_owned()).is_some() {
            bail!("\"{entry}\" in --peers repeats an id or an address. Each master needs its own");
        }
    }
    Ok(peers)
}

pub fn parse_peer<'a>(flag: &str, entry: &'a str) -> anyhow::Result<(u64, &'a str)> {
    let parsed = entry.split_once('=').and_then(|(id, address)| Some((id.trim().parse().ok()?, address.trim())));
    let (id, address) = parsed.with_context(|| format!("\"{entry}\" in {flag} is not N=HOST:PORT"))?;
    check_address(flag, address).map(|()| (id, address))
}

/// A mistyped address would otherwise look like a master that is down.
pub fn check_address(flag: &str, address: &str) -> anyhow::Result<()> {
    match address.parse::<tonic::transport::Uri>() {
        Ok(uri) if uri.scheme().is_none() && uri.port().is_some() && uri.host() != Some("") => Ok(()),
        _ => bail!("\"{address}\" in {flag} is not HOST:PORT"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peers_are_distinct_numbers_with_distinct_addresses() {
        let parse = |text: &str| {
            let entries: Vec<_> = text.split(',').map(str::to_owned).collect();
            parse_peers(&entries).map_or_else(|error| error.to_string(), |peers| format!("{peers:?}"))
        };
        assert_eq!(parse("2=b:1, 1 = [::1]:1"), r#"{1: "[::1]:1", 2: "b:1"}"#);
        assert_eq!(parse("a:1"), "\"a:1\" in --peers is not N=HOST:PORT");
        assert_eq!(parse("1=a"), "\"a\" in --peers is not HOST:PORT");
        assert_eq!(parse("1=http://a:1"), "\"http://a:1\" in --peers is not HOST:PORT");
        assert!(parse("1=a:1,1=b:1").starts_with("\"1=b:1\" in --peers repeats"));
        assert!(parse("1=a:1,2=a:1").starts_with("\"2=a:1\" in --peers repeats"));
    }
}
