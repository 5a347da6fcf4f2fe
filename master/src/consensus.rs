//! Agreement among the masters on what the store holds. No other module names openraft.

mod admission;
mod compaction;
mod greeting;
mod identity;
mod lane;
mod log;
mod machine;
mod membership;
mod monitor;
mod network;
mod peers;
mod salvage;
mod service;
mod snapshot;
mod start;
#[cfg(test)]
mod tests;
mod wire;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use howdah_proto::MAX_MESSAGE_BYTES;
use howdah_proto::raft::{Batch, ReadIndexRequest, raft_client::RaftClient, raft_server::RaftServer};
use openraft::ReadPolicy;
use openraft::async_runtime::WatchReceiver;
use prost::Message;
use tokio::sync::watch;

use crate::store::{Store, StoreError};
use admission::Standing;
pub use greeting::Greetings;
pub(crate) use identity::identity;
use machine::Machine;
pub use membership::ChangeError;
use monitor::Life;
use peers::{Lane, Peers};
pub(crate) use salvage::Foundation;
pub use service::Service;

/// An entry has to fit in one message to be replicated, with room for what surrounds it.
pub const MAX_BATCH_BYTES: usize = MAX_MESSAGE_BYTES - (1 << 20);
/// Long enough for an election after a split vote.
const READ_WAIT: Duration = Duration::from_secs(5);
const READ_RETRY: Duration = Duration::from_millis(100);
const HANDOVER_WAIT: Duration = Duration::from_secs(1);

openraft::declare_raft_types!(
    Types:
        D = wire::Proposal,
        R = Result<(), CommitError>,
        // With openraft's default, one term can have several leaders, and a term would not name a leadership.
        LeaderId = openraft::impls::leader_id_std::LeaderId<u64, u64>,
);

type Raft = openraft::Raft<Types, Machine>;

#[derive(Clone, Debug)]
pub struct Options {
    pub id: u64,
    /// The `host:port` of every master, this one included.
    pub peers: BTreeMap<u64, String>,
    pub data: PathBuf,
}

/// Who leads, as far as this master knows.
///
/// A leader that loses the majority and regains it before an election says `Leading` again with the same term.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leadership {
    Leading { term: u64 },
    Following { id: u64, address: String },
    Unknown,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("--peers does not name this master, {0}. List every master there, this one included")]
    NotAPeer(u64),
    #[error("the address of master {id}, \"{address}\", is not HOST:PORT")]
    BadAddress { id: u64, address: String },
    #[error(
        "the data folder belongs to a group of the masters {stored}, but --peers names {given}. \
         Name the same masters, or use an empty folder"
    )]
    OtherGroup { stored: String, given: String },
    #[error("Raft did not start: {0}")]
    Raft(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this master does not lead")]
pub struct NotLeader;

/// After any of these, drop what was decided in memory, and [`Consensus::settle`] before deciding again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommitError {
    /// The batch may be applied all the same.
    #[error("this master lost the leadership, so the change may or may not have been made")]
    NotLeader,
    /// No master applies the batch.
    #[error("the change was decided in another term, or on another revision of the store")]
    Rejected,
    /// No master applies the batch.
    #[error("the change has {bytes} bytes, and the limit is {MAX_BATCH_BYTES}")]
    TooLarge { bytes: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no leader can be reached. Check that a majority of the masters are running and can reach one another")]
pub struct Unavailable;

/// This master's member of the Raft group.
#[derive(Clone)]
pub struct Consensus {
    raft: Raft,
    store: Store,
    log: log::Log,
    peers: Arc<Peers>,
    max_cluster_version: u32,
    standing: watch::Sender<Standing>,
    accepted: watch::Receiver<(u64, u64)>,
    /// Read-locked by each change of members that is under way.
    changes: Arc<tokio::sync::RwLock<()>>,
    leadership: watch::Receiver<Leadership>,
    life: watch::Receiver<Life>,
}

impl Consensus {
    /// Opens the data folder and joins the group. A group of one leads by the time this returns.
    pub async fn start(options: Options) -> Result<Self, StartError> {
        Self::start_with(options, howdah_engine::CLUSTER_VERSION, None).await
    }

    /// As [`Self::start`], but tells the leader not to raise the cluster's version above `max_cluster_version`, and
    /// calls the other masters through `dialer`.
    pub async fn start_with(
        options: Options,
        max_cluster_version: u32,
        dialer: Option<howdah_security::tls::Dialer>,
    ) -> Result<Self, StartError> {
        start::start(options, start::config(), max_cluster_version, dialer).await
    }

    pub fn id(&self) -> u64 {
        self.peers.own_id
    }

    pub fn max_cluster_version(&self) -> u32 {
        self.max_cluster_version
    }

    pub fn leader_id(&self) -> Option<u64> {
        match *self.leadership.borrow() {
            Leadership::Leading { .. } => Some(self.id()),
            Leadership::Following { id, .. } => Some(id),
            Leadership::Unknown => None,
        }
    }

    pub fn term(&self) -> u64 {
        self.raft.metrics().borrow_watched().current_term
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// What the other masters call. Serve it with `TCP_NODELAY`.
    pub fn service(&self) -> RaftServer<Service> {
        RaftServer::new(Service(self.clone())).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn leadership(&self) -> watch::Receiver<Leadership> {
        self.leadership.clone()
    }

    /// Returns once this master leads in `term`, and has applied everything that was proposed before the call.
    pub async fn settle(&self, term: u64) -> Result<(), NotLeader> {
        // A read index would miss a batch of this same term whose commit was given up on, but is still in the log.
        match self.while_leading(self.raft.write_blank()).await? {
            Ok(written) if written.log_id.leader_id.term == term => Ok(()),
            _ => Err(NotLeader),
        }
    }

    /// Returns once a majority has `batch` on disk and this master has applied it.
    pub async fn commit(&self, batch: Batch) -> Result<(), CommitError> {
        let bytes = batch.encoded_len();
        if bytes > MAX_BATCH_BYTES {
            return Err(CommitError::TooLarge { bytes });
        }
        match self.while_leading(self.raft.client_write(wire::Proposal(batch))).await {
            Ok(Ok(written)) => written.data,
            _ => Err(CommitError::NotLeader),
        }
    }

    /// Resolves shortly before [`Self::commit`] of this batch, once a majority has it on disk and every master is certain
    /// to apply it. It may also never resolve, so wait for both.
    pub fn accepted(&self, batch: &Batch) -> impl Future<Output = ()> + use<> {
        let (mut accepted, ours) = (self.accepted.clone(), (batch.term, batch.revision));
        async move {
            if accepted.wait_for(|last| *last == ours).await.is_err() {
                std::future::pending().await
            }
        }
    }

    /// After this, the local store shows every write that any master acknowledged before the call.
    pub async fn read_barrier(&self) -> Result<(), Unavailable> {
        let barrier = async {
            let index = self.read_index().await?;
            let wait = self.raft.wait(None);
            wait.applied_index_at_least(Some(index), "read barrier").await.map(drop).map_err(|_| Unavailable)
        };
        tokio::time::timeout(READ_WAIT, barrier).await.map_err(|_| Unavailable)?
    }

    /// Resolves with the cause once a storage fault has stopped Raft. It never resolves after a clean shutdown.
    pub async fn stopped(&self) -> String {
        match self.ended().await {
            Life::Failed(cause) => cause,
            _ => std::future::pending().await,
        }
    }

    /// Hands the leadership to another master, leaves the group, and syncs the store.
    pub async fn shutdown(&self) {
        if tokio::time::timeout(HANDOVER_WAIT, self.hand_over()).await.is_err() {
            tracing::warn!("no other master took over the leadership; they will hold an election");
        }
        if let Err(error) = self.raft.shutdown().await {
            tracing::error!("Raft did not stop cleanly: {error}");
        }
        if self.ended().await == Life::ShutDown
            && let Err(error) = machine::blocking(&self.store, Store::sync).await
        {
            tracing::error!("{error}");
        }
    }

    async fn ended(&self) -> Life {
        let mut life = self.life.clone();
        life.wait_for(|life| *life != Life::Running).await.map_or(Life::ShutDown, |life| life.clone())
    }

    /// openraft leaves a write waiting for as long as its leader is cut off.
    async fn while_leading<T>(&self, work: impl Future<Output = T>) -> Result<T, NotLeader> {
        let mut leadership = self.leadership();
        let office @ Leadership::Leading { .. } = leadership.borrow().clone() else { return Err(NotLeader) };
        tokio::select! {
            biased;
            result = work => Ok(result),
            _ = leadership.wait_for(|now| *now != office) => Err(NotLeader),
        }
    }

    async fn read_index(&self) -> Result<u64, Unavailable> {
        let mut leadership = self.leadership();
        loop {
            let known = leadership.borrow_and_update().clone();
            let ask = async {
                let index = match known {
                    Leadership::Leading { .. } => self.own_read_index().await.ok(),
                    Leadership::Following { id, address } => self.leaders_read_index(id, &address).await,
                    Leadership::Unknown => None,
                };
                if index.is_none() {
                    tokio::time::sleep(READ_RETRY).await;
                }
                index
            };
            tokio::select! {
                index = ask => if let Some(index) = index { return Ok(index) },
                changed = leadership.changed() => changed.map_err(|_| Unavailable)?,
            }
        }
    }

    async fn own_read_index(&self) -> Result<u64, NotLeader> {
        let linearizer = self.raft.get_read_linearizer(ReadPolicy::ReadIndex).await.map_err(|_| NotLeader)?;
        Ok(linearizer.read_log_id().index())
    }

    async fn leaders_read_index(&self, id: u64, address: &str) -> Option<u64> {
        let mut client = RaftClient::new(self.peers.channel(address, Lane::Urgent)?);
        Some(client.read_index(self.peers.request(id, ReadIndexRequest {})).await.ok()?.into_inner().index)
    }
}
