//! The task beside Raft: it publishes who leads, syncs the store, trims the log, and stops Raft at a storage fault.

use std::sync::Arc;
use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use openraft::errors::Fatal;
use openraft::{Instant, RaftMetrics, ServerState};
use tokio::sync::watch;

use super::log::Log;
use super::peers::Peers;
use super::{Leadership, Raft, Types, compaction, machine};
use crate::store::Store;

/// Bounds what a restart replays, and how long redb must keep the pages that a write has replaced.
const SYNC_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Life {
    Running,
    ShutDown,
    Failed(String),
}

pub(super) fn spawn(
    raft: Raft,
    (store, log): (Store, Log),
    peers: Arc<Peers>,
    kept_entries: u64,
) -> (watch::Receiver<Leadership>, watch::Receiver<Life>) {
    let (leadership, life) = (watch::Sender::new(Leadership::Unknown), watch::Sender::new(Life::Running));
    let receivers = (leadership.subscribe(), life.subscribe());
    tokio::spawn(async move {
        let mut fault = store.fault().watch();
        let compact = async {
            compaction::run(&raft, &log, &peers, kept_entries).await;
            // `follow` tells why Raft has stopped.
            std::future::pending().await
        };
        let end = tokio::select! {
            end = compact => end,
            end = follow(&raft, &peers, &leadership) => end,
            _ = fault.wait_for(Option::is_some) => Life::ShutDown,
            () = sync_at_intervals(&store) => Life::ShutDown,
            () = life.closed() => Life::ShutDown,
        };
        // The store's own words say more than openraft's wrapping of them.
        let end = fault.borrow().as_ref().map_or(end, |fault| Life::Failed(fault.to_string()));
        leadership.send_replace(Leadership::Unknown);
        if let Err(error) = raft.shutdown().await {
            tracing::error!("Raft did not stop cleanly: {error}");
        }
        life.send_replace(end);
    });
    receivers
}

async fn follow(raft: &Raft, peers: &Peers, leadership: &watch::Sender<Leadership>) -> Life {
    let lease = Duration::from_millis(raft.config().election_timeout_max);
    let mut metrics = raft.metrics();
    let mut members = metrics.borrow_watched().committed_membership_config.clone();
    loop {
        let now = {
            let metrics = metrics.borrow_watched();
            let former = std::mem::replace(&mut members, metrics.committed_membership_config.clone());
            let gone = former.nodes().filter(|(id, _)| members.get_node(id).is_none() && **id != metrics.id);
            gone.for_each(|(id, _)| peers.forget_address(*id));
            match &metrics.running_state {
                Ok(()) => leadership_of(&metrics, peers, lease),
                Err(Fatal::Stopped) => return Life::ShutDown,
                Err(fatal) => return Life::Failed(format!("Raft has stopped: {fatal}")),
            }
        };
        if *leadership.borrow() != now {
            announce(&now);
            leadership.send_replace(now);
        }
        // A lease runs out without any event.
        if let Ok(Err(_)) = tokio::time::timeout(lease / 4, metrics.changed()).await
            && metrics.borrow_watched().running_state.is_ok()
        {
            return Life::Failed("Raft has stopped on an internal error".into());
        }
    }
}

fn leadership_of(metrics: &RaftMetrics<Types>, peers: &Peers, lease: Duration) -> Leadership {
    let is_alone = metrics.membership_config.voter_ids().all(|id| id == metrics.id);
    let has_majority = is_alone || metrics.last_quorum_acked.is_some_and(|at| Instant::elapsed(&*at) < lease);
    // With pre-votes, a follower that can win no election goes on naming its last leader. By this time it has tried.
    let is_led = peers.heard_leader_within(2 * lease);
    match (metrics.state, metrics.current_leader) {
        (ServerState::Leader, _) if has_majority => Leadership::Leading { term: metrics.current_term },
        (ServerState::Follower | ServerState::Learner, Some(id)) if is_led && id != metrics.id => {
            let stored = metrics.membership_config.get_node(&id).map(|node| node.addr.as_str());
            peers.address(id, stored).map_or(Leadership::Unknown, |address| Leadership::Following { id, address })
        }
        _ => Leadership::Unknown,
    }
}

fn announce(leadership: &Leadership) {
    match leadership {
        Leadership::Leading { term } => tracing::debug!("a majority follows this master, in term {term}"),
        Leadership::Following { id, address } => tracing::info!("master {id} at {address} leads"),
        Leadership::Unknown => tracing::info!("no master is known to lead"),
    }
}

/// Returns only when a sync has failed.
async fn sync_at_intervals(store: &Store) {
    loop {
        tokio::time::sleep(SYNC_INTERVAL).await;
        if store.is_unsynced() && machine::blocking(store, Store::sync).await.is_err() {
            return;
        }
    }
}
