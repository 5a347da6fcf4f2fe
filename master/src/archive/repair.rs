//! Makes a second copy again of logs that are down to one, after a master was wiped, removed or long silent.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use howdah_proto::MAX_BATCH_LOGS;
use howdah_proto::archive::{Inventory, RepairRequest, opening::Purpose};
use tokio::time::{Instant, sleep};
use tonic::Status;

use super::peers::{self, Log};
use super::shelf::{Entry, millis};
use super::{Keeper, unavailable};

/// A master that is silent for less long is taken to be restarting, with its copies intact.
const SILENCE_LIMIT: Duration = Duration::from_secs(600);
const RETRY_PAUSE: Duration = Duration::from_secs(5);
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
pub const MAX_INVENTORY_IDS: usize = 4096;

/// A master with no logs may have lost its disk. The others cannot tell, and would find out only at their next round.
pub async fn ask_if_empty(keeper: &Keeper) {
    if keeper.own.homes().await.is_ok_and(|homes| !homes.is_empty()) {
        return;
    }
    let mut told = HashSet::new();
    loop {
        if let Ok(cluster_id) = keeper.ready().await {
            let request = RepairRequest { cluster_id };
            for mut peer in keeper.peers() {
                if !told.contains(&peer.id) && peers::call(peer.client.ask_for_repair(request.clone())).await.is_ok() {
                    told.insert(peer.id);
                }
            }
            if keeper.peers().iter().all(|peer| told.contains(&peer.id)) {
                return;
            }
        }
        sleep(LOOK_INTERVAL).await;
    }
}

pub async fn run(keeper: &Keeper) {
    let mut repair = Repair { keeper, silent_since: BTreeMap::new() };
    loop {
        let members = keeper.consensus.members();
        let pause = match repair.round().await {
            Ok(()) => keeper.settings.purge_interval,
            Err(status) => {
                tracing::debug!("the copies of archived logs are not checked yet: {}", status.message());
                RETRY_PAUSE
            }
        };
        let change = async {
            while keeper.consensus.members() == members {
                sleep(LOOK_INTERVAL).await;
            }
        };
        tokio::select! {
            () = sleep(pause) => {}
            () = change => {}
            () = keeper.repair_wanted.notified() => {}
        }
    }
}

struct Repair<'a> {
    keeper: &'a Keeper,
    silent_since: BTreeMap<u64, Instant>,
}

impl Repair<'_> {
    async fn round(&mut self) -> Result<(), Status> {
        let (keeper, shelf) = (self.keeper, &self.keeper.own);
        if keeper.peers().is_empty() || shelf.homes().await.map_err(unavailable)?.is_empty() {
            return Ok(());
        }
        let cluster_id = keeper.ready().await?;
        let home = shelf.home(&cluster_id).map_err(unavailable)?;
        let (mut copied, mut left, mut cause, mut takers) = (0, 0, String::new(), keeper.peers());
        // The newest first, in case there is not room for all.
        for folder in shelf.folders(&home).await.map_err(unavailable)?.iter().rev() {
            let mut entries = shelf.entries(folder).await.map_err(unavailable)?;
            entries.retain(Entry::is_whole);
            for entries in entries.rchunks(MAX_INVENTORY_IDS) {
                let single = self.only_here(&cluster_id, entries).await?;
                takers.retain(|peer| !self.silent_since.contains_key(&peer.id));
                for batch in single.rchunks(MAX_BATCH_LOGS) {
                    let mut logs = batch.to_vec();
                    if let Err(fault) = peers::copy(keeper, takers.clone(), Purpose::Repair, &home, &mut logs).await {
                        cause = fault;
                    }
                    (copied, left) = (copied + batch.len() - logs.len(), left + logs.len());
                }
            }
        }
        if copied > 0 {
            tracing::info!("{copied} archived logs that were only on this master have a second copy again");
        }
        if left > 0 {
            tracing::warn!("{left} archived logs are only on this master: {cause}");
        }
        Ok(())
    }

    /// It fails while a master that may have them is briefly silent.
    async fn only_here(&mut self, cluster_id: &str, entries: &[Entry]) -> Result<Vec<Log>, Status> {
        let mut attempt_ids: Vec<_> = entries.iter().map(|entry| entry.attempt_id.clone()).collect();
        let mut doubt = None;
        for mut peer in self.keeper.peers() {
            let inventory = Inventory { cluster_id: cluster_id.to_owned(), attempt_ids: attempt_ids.clone() };
            match peers::call(peer.client.find_missing(inventory)).await {
                Ok(missing) => {
                    self.silent_since.remove(&peer.id);
                    attempt_ids = missing.attempt_ids;
                }
                Err(status) => {
                    let is_recent =
                        self.silent_since.entry(peer.id).or_insert_with(Instant::now).elapsed() < SILENCE_LIMIT;
                    doubt = doubt.or(is_recent.then_some(status));
                }
            }
        }
        if let Some(status) = doubt.filter(|_| !attempt_ids.is_empty()) {
            return Err(status);
        }
        // A purged log is missing elsewhere because other masters swept first.
        let workers = self.keeper.workers_of(attempt_ids.clone()).await?;
        let single: HashSet<_> =
            attempt_ids.iter().zip(workers).filter_map(|(id, worker)| worker.map(|_| id)).collect();
        let log = |it: &Entry| Log {
            attempt_id: it.attempt_id.clone(),
            archived_time: millis(it.archived),
            bytes: it.bytes,
            first: None,
        };
        Ok(entries.iter().filter(|entry| single.contains(&entry.attempt_id)).map(log).collect())
    }
}
