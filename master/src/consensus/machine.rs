//! Applies committed entries to the store. The outcome depends on nothing but the entries and the store.

use std::io;
use std::sync::{Arc, OnceLock};

use futures::{Stream, TryStreamExt};
use howdah_engine::office::is_current;
use howdah_proto::raft as pb;
use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::type_config::alias::StoredMembershipOf;
use openraft::{EntryPayload, RaftSnapshotBuilder, StoredMembership};
use prost::Message;
use tokio::sync::watch;

use super::lane::Lane;
use super::snapshot::{Records, Snapshot};
use super::wire::{self, Entry, LogId, Position, Proposal};
use super::{CommitError, Types, identity};
use crate::store::{Store, StoreError, Writer};

/// Bounds the memory that a long replay takes, and how long it keeps a sync waiting.
const MAX_TRANSACTION_ENTRIES: usize = 256;

#[derive(Clone)]
pub(super) struct Machine {
    pub store: Store,
    pub lane: Lane,
    pub cluster_id: Arc<OnceLock<String>>,
    /// The term and the revision of the last batch that was found current, set just before it is applied.
    pub accepted: watch::Sender<(u64, u64)>,
}

impl Machine {
    /// Takes the cluster's id from the store, once that has it.
    pub async fn learn_cluster_id(&self) -> io::Result<()> {
        if self.cluster_id.get().is_some() {
            return Ok(());
        }
        let read_durably = |store: &Store| {
            let stored = identity(&store.read()?)?;
            // A master that forgot it in a crash would refuse a leader whose `--peers` differ from its own.
            stored.map(|stored| store.sync().map(|()| stored.cluster_id)).transpose()
        };
        if let Some(id) = blocking(&self.store, read_durably).await? {
            _ = self.cluster_id.set(id);
        }
        Ok(())
    }
}

/// Runs `work` off the async threads, where a slow disk would hold up heartbeats.
pub(super) async fn blocking<T: Send + 'static>(
    store: &Store,
    work: impl FnOnce(&Store) -> Result<T, StoreError> + Send + 'static,
) -> io::Result<T> {
    let owned = store.clone();
    let result = tokio::task::spawn_blocking(move || work(&owned)).await;
    store
        .fault()
        .note(result.unwrap_or_else(|panic| Err(StoreError::Database(panic.to_string()))))
        .map_err(io::Error::other)
}

pub(super) fn read_position(stored: &[u8]) -> Result<Position, StoreError> {
    let position = pb::Position::decode(stored);
    wire::decode_position(position.map_err(|error| StoreError::Database(format!("its place in the log: {error}")))?)
}

fn apply_entries(writer: &mut Writer, entries: Vec<Entry>) -> Result<Vec<Result<(), CommitError>>, StoreError> {
    let mut position = read_position(&writer.progress.position)?;
    let mut outcomes = Vec::with_capacity(entries.len());
    for Entry { log_id, payload } in entries {
        position.last_log_id = Some(log_id);
        outcomes.push(match payload {
            EntryPayload::Blank => Ok(()),
            EntryPayload::Normal(Proposal(batch)) => apply_batch(writer, log_id.leader_id.term, &batch)?,
            EntryPayload::Membership(membership) => {
                position.last_membership = StoredMembership::new(Some(log_id), membership);
                Ok(())
            }
        });
    }
    writer.progress.position = wire::encode_position(&position).encode_to_vec();
    Ok(outcomes)
}

fn apply_batch(writer: &mut Writer, term: u64, batch: &pb::Batch) -> Result<Result<(), CommitError>, StoreError> {
    if !is_current(batch, term, writer.progress.revision) {
        return Ok(Err(CommitError::Rejected));
    }
    batch.changes.iter().try_for_each(|change| writer.set(&change.key, change.value.as_deref()))?;
    writer.progress.revision += 1;
    Ok(Ok(()))
}

fn replace_records(writer: &mut Writer, position: &Position, records: Records) -> Result<(), StoreError> {
    writer.clear()?;
    writer.progress.revision = records.revision;
    writer.progress.position = wire::encode_position(position).encode_to_vec();
    for chunk in records.chunks {
        chunk?.records.iter().try_for_each(|record| writer.put(&record.key, &record.value))?;
    }
    Ok(())
}

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = Records;
    type SnapshotBuilder = Self;

    async fn applied_state(&mut self) -> io::Result<(Option<LogId>, StoredMembershipOf<Types>)> {
        let position = blocking(&self.store, |store| read_position(store.read()?.position())).await?;
        Ok((position.last_log_id, position.last_membership))
    }

    async fn apply<S>(&mut self, entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        let mut groups = entries.try_chunks(MAX_TRANSACTION_ENTRIES);
        while let Some(group) = groups.try_next().await.map_err(|error| error.1)? {
            let (entries, responders): (Vec<_>, Vec<_>) = group.into_iter().unzip();
            if let Some(Entry { log_id, payload: EntryPayload::Normal(Proposal(batch)) }) = entries.first()
                && is_current(batch, log_id.leader_id.term, self.store.revision())
            {
                self.accepted.send_replace((batch.term, batch.revision));
            }
            let store = self.store.clone();
            let outcomes = self.lane.run(move || store.write(|writer| apply_entries(writer, entries))).await;
            let outcomes = outcomes.unwrap_or_else(|| Err(StoreError::Database("applying an entry panicked".into())));
            let outcomes = self.store.fault().note(outcomes).map_err(io::Error::other)?;
            self.learn_cluster_id().await?;
            for (responder, outcome) in responders.into_iter().zip(outcomes) {
                if let Some(responder) = responder {
                    responder.send(outcome);
                }
            }
        }
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Self {
        self.clone()
    }

    async fn install_snapshot(&mut self, position: &Position, records: Records) -> io::Result<()> {
        let position = position.clone();
        let install = move |store: &Store| {
            store.write(|writer| replace_records(writer, &position, records))?;
            store.sync()
        };
        blocking(&self.store, install).await?;
        tracing::info!("installed the leader's snapshot");
        self.learn_cluster_id().await
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<Snapshot>> {
        let (last_applied, _) = self.applied_state().await?;
        match last_applied {
            Some(_) => self.build_snapshot().await.map(Some),
            None => Ok(None),
        }
    }
}

impl RaftSnapshotBuilder<Types> for Machine {
    type SnapshotData = Records;

    /// The store is its own snapshot, so nothing is copied.
    async fn build_snapshot(&mut self) -> io::Result<Snapshot> {
        let build = |store: &Store| {
            let reader = store.read()?;
            // Raft goes on to purge the entries that the snapshot covers, which were their only durable copy.
            store.sync()?;
            Ok(Snapshot { meta: read_position(reader.position())?, snapshot: Records::of(&reader)? })
        };
        blocking(&self.store, build).await
    }
}
