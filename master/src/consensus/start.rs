//! Raft's settings, and the steps from a data folder to a running member of the group.

use std::collections::BTreeMap;
use std::sync::Arc;

use openraft::{BasicNode, Config, SnapshotPolicy};

use super::log::Log;
use super::machine::Machine;
use super::network::{Network, Peers, list_ids};
use super::{Consensus, Leadership, Options, Raft, StartError, monitor};
use crate::store::{Folder, Store, StoreError};

const HEARTBEAT_MS: u64 = 150;
const MIN_ELECTION_TIMEOUT_MS: u64 = 500;
const MAX_ELECTION_TIMEOUT_MS: u64 = 1000;
const COMPACTION_INTERVAL_ENTRIES: u64 = 10_000;
/// A follower that is further behind than this may be sent the whole store.
const KEPT_ENTRIES: u64 = 20_000;
/// Sending a large store takes long. A dead peer is noticed by the connection's pings instead.
const SNAPSHOT_TIMEOUT_MS: u64 = 3_600_000;

pub(super) fn config() -> Config {
    Config {
        cluster_name: "howdah".into(),
        heartbeat_interval: HEARTBEAT_MS,
        election_timeout_min: MIN_ELECTION_TIMEOUT_MS,
        election_timeout_max: MAX_ELECTION_TIMEOUT_MS,
        // A leader that reaches only a minority must fall silent, or it keeps them from electing another.
        quorum_loss_probe_interval: Some(2 * MAX_ELECTION_TIMEOUT_MS),
        enable_pre_vote: Some(true),
        // A restarted leader's store may be behind what it acknowledged, so it has to win a new term.
        enable_leader_restore: Some(false),
        // A master whose disk was replaced is refilled, instead of stopping the leader that notices.
        allow_log_reversion: Some(true),
        backoff: "25ms 50ms ...400ms".into(),
        snapshot_policy: SnapshotPolicy::LogsSinceLast(COMPACTION_INTERVAL_ENTRIES),
        max_in_snapshot_log_to_keep: KEPT_ENTRIES,
        replication_lag_threshold: KEPT_ENTRIES + COMPACTION_INTERVAL_ENTRIES,
        install_snapshot_timeout: SNAPSHOT_TIMEOUT_MS,
        ..Config::default()
    }
}

pub(super) async fn start(options: Options, config: Config) -> Result<Consensus, StartError> {
    let peers = Arc::new(Peers::new(options.id, &options.peers)?);
    let config = Arc::new(config.validate().map_err(failed)?);
    let (id, data) = (options.id, options.data);
    let (store, log) = tokio::task::spawn_blocking(move || open(Folder::open(&data, id)?)).await.map_err(failed)??;
    let raft = Raft::new(id, config, Network(peers.clone()), log, Machine(store.clone())).await.map_err(failed)?;
    let (leadership, life) = monitor::spawn(raft.clone(), store.clone(), peers.clone());
    let consensus = Consensus { raft, store, peers, leadership, life };
    if let Err(error) = join(&consensus, &options.peers).await {
        consensus.shutdown().await;
        return Err(error);
    }
    Ok(consensus)
}

pub(super) fn open(folder: Folder) -> Result<(Store, Log), StoreError> {
    let parts = (Store::open(folder.clone())?, Log::open(folder.clone())?);
    folder.claim()?;
    Ok(parts)
}

async fn join(consensus: &Consensus, peers: &BTreeMap<u64, String>) -> Result<(), StartError> {
    let raft = &consensus.raft;
    let voters = raft.with_raft_state(|state| list_ids(state.membership_state.effective().voter_ids()));
    let (stored, given) = (voters.await.map_err(failed)?, list_ids(peers.keys().copied()));
    if !raft.is_initialized().await.map_err(failed)? {
        // Every master writes the same first entry, so it does not matter which of them starts first.
        let members: BTreeMap<_, _> = peers.iter().map(|(id, address)| (*id, BasicNode::new(address))).collect();
        raft.initialize(members).await.map_err(failed)?;
    } else if !stored.is_empty() && stored != given {
        return Err(StartError::OtherGroup { stored, given });
    } else if peers.len() == 1 {
        raft.trigger().elect(false).await.map_err(failed)?;
    }
    let mut leadership = consensus.leadership();
    if peers.len() == 1 && leadership.wait_for(|now| matches!(now, Leadership::Leading { .. })).await.is_err() {
        return Err(StartError::Raft(consensus.stopped().await));
    }
    Ok(())
}

fn failed(cause: impl ToString) -> StartError {
    StartError::Raft(cause.to_string())
}
