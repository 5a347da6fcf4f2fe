//! Raft's settings, and the steps from a data folder to a running member of the group.

use std::sync::Arc;

use howdah_security::tls::Dialer;
use openraft::{Config, SnapshotPolicy};
use tokio::sync::watch;

use super::admission::{JOINING_NOTE, Standing};
use super::lane::Lane;
use super::log::Log;
use super::machine::Machine;
use super::network::Network;
use super::peers::{Peers, list_ids};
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

pub(super) async fn start(
    options: Options,
    config: Config,
    max_cluster_version: u32,
    dialer: Option<Dialer>,
) -> Result<Consensus, StartError> {
    let mut peers = Peers::new(options.id, &options.peers)?;
    peers.dialer = dialer;
    let peers = Arc::new(peers);
    // The log is trimmed by `compaction`, and elections wait until this master is known to be fit for them.
    let kept_entries = config.max_in_snapshot_log_to_keep;
    let config = Config { max_in_snapshot_log_to_keep: u64::MAX, enable_elect: false, ..config };
    let config = Arc::new(config.validate().map_err(failed)?);
    let (id, data) = (options.id, options.data);
    let (store, log) = tokio::task::spawn_blocking(move || open(Folder::open(&data, id)?)).await.map_err(failed)??;
    let (announcer, accepted) = watch::channel((0, 0));
    let (lane, cluster_id) = (Lane::start().map_err(failed)?, peers.cluster_id.clone());
    let machine = Machine { store: store.clone(), lane, cluster_id, accepted: announcer };
    machine.learn_cluster_id().await.map_err(failed)?;
    let raft = Raft::new(id, config, Network(peers.clone()), log.clone(), machine).await.map_err(failed)?;
    let (leadership, life) = monitor::spawn(raft.clone(), (store.clone(), log.clone()), peers.clone(), kept_entries);
    let knows_of_cluster = store.folder().has_note(JOINING_NOTE);
    let standing = watch::Sender::new(Standing::Inquiring { knows_of_cluster, hindrance: "it is starting".into() });
    let changes = Arc::default();
    let consensus =
        Consensus { raft, store, log, peers, max_cluster_version, standing, accepted, changes, leadership, life };
    if let Err(error) = join(&consensus, knows_of_cluster).await {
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

async fn join(consensus: &Consensus, was_joining: bool) -> Result<(), StartError> {
    let (raft, peers) = (&consensus.raft, consensus.peers.given());
    let is_empty = !raft.is_initialized().await.map_err(failed)?;
    if was_joining || (is_empty && peers.len() > 1) {
        let consensus = consensus.clone();
        tokio::spawn(async move {
            tokio::select! {
                Err(error) = consensus.gain_admission() => tracing::error!("this master cannot join: {error}"),
                _ = consensus.ended() => {}
            }
        });
        return Ok(());
    } else if is_empty {
        consensus.found().await?;
    }
    let voters = raft.with_raft_state(|state| list_ids(state.membership_state.effective().voter_ids()));
    let (stored, given) = (voters.await.map_err(failed)?, list_ids(peers.keys().copied()));
    if !stored.is_empty() && stored != given {
        // Only a cluster that has an id can have changed its members.
        consensus
            .cluster_id()
            .ok_or_else(|| StartError::OtherGroup { stored: stored.clone(), given: given.clone() })?;
        tracing::warn!(
            "--peers names the masters {given}, but those that vote are {stored}. \
             Only `howdah cluster add-master` and `remove-master` change that"
        );
    }
    consensus.standing.send_replace(Standing::Ready);
    raft.runtime_config().elect(true);
    if stored == consensus.id().to_string() {
        raft.trigger().elect(false).await.map_err(failed)?;
        if consensus.leadership().wait_for(|now| matches!(now, Leadership::Leading { .. })).await.is_err() {
            return Err(StartError::Raft(consensus.stopped().await));
        }
    }
    Ok(())
}

fn failed(cause: impl ToString) -> StartError {
    StartError::Raft(cause.to_string())
}
