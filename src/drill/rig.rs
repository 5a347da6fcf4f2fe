//! A drill's cluster as a whole, and the waits for it to reach a state.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use howdah_client::Client;
use howdah_client::api::Overview;

use super::network::Network;
use super::nodes::{MASTERS, Node, Nodes, Release, WORKERS};

/// Only a drill that fails waits this long, so it can allow for a very busy machine.
const PATIENCE: Duration = Duration::from_secs(90);
const LOOK_INTERVAL: Duration = Duration::from_millis(20);
/// A master that is paused or cut off takes a call and never answers.
pub const CALL_LIMIT: Duration = Duration::from_secs(2);
const USER: &str = "drill";

pub struct Rig {
    pub nodes: Nodes,
    pub network: Network,
    pub folder: PathBuf,
    /// Of all masters. Clients reach them directly, and so also reach one that is cut off.
    pub client: Client,
    /// One for each master, which makes a call once.
    pub clients: Vec<Client>,
    http: reqwest::Client,
}

impl Rig {
    pub async fn start(folder: &Path, release: Release, grace_seconds: Option<u32>) -> Result<Self> {
        let (network, addresses) = Network::start().await?;
        let own = || addresses.values().map(|it| &it.own);
        let single = |address| Ok(Client::connect([address])?.with_user(USER).with_patience(Duration::ZERO));
        let mut rig = Self {
            client: Client::connect(own())?.with_user(USER),
            clients: own().map(single).collect::<Result<_>>()?,
            http: reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).timeout(CALL_LIMIT).build()?,
            nodes: Nodes::new(folder, release, addresses, grace_seconds),
            network,
            folder: folder.to_owned(),
        };
        MASTERS.into_iter().chain(WORKERS).try_for_each(|node| rig.nodes.start(node))?;
        rig.until_ready().await?;
        rig.until_overview("both workers connect", |it| it.workers.len() == WORKERS.len()).await?;
        Ok(rig)
    }

    /// Fails if it takes too long, or a node stops by itself meanwhile.
    pub async fn until<T>(&mut self, what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> Result<T> {
        let start = Instant::now();
        loop {
            if let Some(found) = look().await {
                return Ok(found);
            }
            self.nodes.check()?;
            ensure!(start.elapsed() < PATIENCE, "waited {PATIENCE:?} in vain until {what}");
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
    }

    pub async fn until_ready(&mut self) -> Result<()> {
        for (master, addresses) in MASTERS.iter().zip(self.nodes.addresses.clone().into_values()) {
            let (http, url) = (self.http.clone(), format!("http://{}/readyz", addresses.own));
            let is_ready = async || http.get(&url).send().await.and_then(|reply| reply.error_for_status()).ok();
            self.until(&format!("{master} is ready"), is_ready).await?;
        }
        Ok(())
    }

    pub async fn leader(&mut self) -> Result<Node> {
        let client = self.client.clone();
        self.until("a master leads", async || client.status().await.ok()?.leader_id.map(Node::Master)).await
    }

    pub async fn until_overview(&mut self, what: &str, holds: impl Fn(&Overview) -> bool) -> Result<Overview> {
        let client = self.client.clone();
        self.until(what, async || client.overview().await.ok().filter(&holds)).await
    }

    pub async fn version_at(&self, master: Node) -> Result<u32> {
        let (_, client) =
            MASTERS.iter().zip(&self.clients).find(|(it, _)| **it == master).context("it is no master")?;
        Ok(client.describe().await?.cluster_version)
    }

    pub async fn until_version_rises(&mut self) -> Result<()> {
        let client = self.client.clone();
        let has_risen = async || (client.describe().await.ok()?.cluster_version > 1).then_some(());
        self.until("the cluster's version rises", has_risen).await
    }
}
