//! Calls to the other masters' archives.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use howdah_filesystems::Uri;
use howdah_proto::MAX_MESSAGE_BYTES;
use howdah_proto::archive::archive_client::ArchiveClient;
use howdah_proto::archive::opening::Purpose;
use howdah_proto::archive::{
    Findings, Head, IdentifyRequest, InquireRequest, Opening, Part, Piece, ReadRequest, piece, verdict::Kind,
};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Channel;
use tonic::{Code, Response, Status};

use super::shelf::Shelf;
use super::{Keeper, format};

const CALL_LIMIT: Duration = Duration::from_secs(10);
/// For a call that does no work.
const GREETING_LIMIT: Duration = Duration::from_secs(2);
const MAX_QUEUED_PIECES: usize = 2;

#[derive(Clone)]
pub struct Peer {
    pub id: u64,
    pub client: ArchiveClient<Channel>,
}

/// A log on this master's disk.
#[derive(Clone)]
pub struct Log {
    pub attempt_id: String,
    pub archived_time: u64,
    pub bytes: u64,
    /// Its first part, if that has only just arrived.
    pub first: Option<(Head, Bytes)>,
}

impl Log {
    pub fn of(head: &Head, first: &Bytes) -> Self {
        let (attempt_id, archived_time) = (head.attempt_id.clone(), head.archived_time);
        Self { attempt_id, archived_time, bytes: head.bytes(), first: Some((head.clone(), first.clone())) }
    }
}

pub enum Fault {
    /// It may or may not have the log.
    Silent(String),
    /// It has the log, or should have, and cannot read it.
    Failed(String),
}

impl Keeper {
    /// The other members.
    pub(super) fn peers(&self) -> Vec<Peer> {
        let peer = |id| {
            let client = ArchiveClient::new(self.consensus.channel(id)?).max_decoding_message_size(MAX_MESSAGE_BYTES);
            Some(Peer { id, client })
        };
        self.consensus.members().into_keys().filter(|id| *id != self.id).filter_map(peer).collect()
    }
}

pub async fn call<T>(call: impl Future<Output = Result<Response<T>, Status>>) -> Result<T, Status> {
    within(CALL_LIMIT, call).await
}

async fn within<T>(limit: Duration, call: impl Future<Output = Result<Response<T>, Status>>) -> Result<T, Status> {
    Ok(timeout(limit, call).await.map_err(|_| Status::deadline_exceeded("it did not answer"))??.into_inner())
}

pub async fn read(mut peer: Peer, request: ReadRequest) -> Result<Option<Part>, Fault> {
    match call(peer.client.read(request)).await {
        Ok(reply) => Ok(reply.part),
        // A release without an archive.
        Err(status) if status.code() == Code::Unimplemented => Ok(None),
        Err(status) => Err(fault(&peer, &status)),
    }
}

pub async fn inquire(mut peer: Peer, request: InquireRequest) -> Result<Option<Findings>, Fault> {
    call(peer.client.inquire(request)).await.map(|reply| reply.findings).map_err(|status| fault(&peer, &status))
}

fn fault(peer: &Peer, status: &Status) -> Fault {
    let cause = format!("master {}: {}", peer.id, status.message());
    if status.code() == Code::DataLoss { Fault::Failed(cause) } else { Fault::Silent(cause) }
}

/// Gives each log to one of `peers`. It takes out of `logs` those that it placed, and fails if any are left.
pub async fn copy(
    keeper: &Keeper,
    mut peers: Vec<Peer>,
    purpose: Purpose,
    home: &Uri,
    logs: &mut Vec<Log>,
) -> Result<(), String> {
    // Going round the masters fills their disks evenly.
    static TURN: AtomicUsize = AtomicUsize::new(0);
    let first = TURN.fetch_add(1, Ordering::Relaxed) % peers.len().max(1);
    peers.rotate_left(first);
    let mut cause = "there is no other master".to_owned();
    for peer in peers {
        let id = peer.id;
        if !logs.is_empty()
            && let Err(status) = offer(keeper, peer, purpose, home, logs).await
        {
            cause = format!("master {id}: {}", status.message());
        }
    }
    if logs.is_empty() { Ok(()) } else { Err(cause) }
}

async fn offer(
    keeper: &Keeper,
    mut peer: Peer,
    purpose: Purpose,
    home: &Uri,
    logs: &mut Vec<Log>,
) -> Result<(), Status> {
    // A master that is cut off would otherwise hold the batch for as long as a large one may take.
    within(GREETING_LIMIT, peer.client.identify(IdentifyRequest {})).await?;
    let cluster_id = keeper.consensus.cluster_id().unwrap_or_default();
    let opening = Opening { cluster_id, purpose: purpose.into(), worker_id: String::new() };
    let (pieces, outbox) = mpsc::channel(MAX_QUEUED_PIECES);
    let limit = Piece::call_limit(logs.iter().map(|log| log.bytes).sum());
    let feeding = async {
        feed(&keeper.own, home, opening, logs, pieces).await;
        std::future::pending().await
    };
    let receipt = tokio::select! {
        receipt = within(limit, peer.client.store(ReceiverStream::new(outbox))) => receipt?,
        receipt = feeding => receipt,
    };
    let mut cause = "this master cannot read its own copy".to_owned();
    for verdict in receipt.verdicts {
        match verdict.kind() {
            Kind::Stored => logs.retain(|log| log.attempt_id != verdict.attempt_id),
            Kind::Later | Kind::Declined => cause = verdict.cause,
        }
    }
    if logs.is_empty() { Ok(()) } else { Err(Status::unavailable(cause)) }
}

/// A log that cannot be read is left out or cut short, and so is not reported as stored.
async fn feed(shelf: &Shelf, home: &Uri, opening: Opening, logs: &[Log], pieces: mpsc::Sender<Piece>) -> Option<()> {
    let send = async |piece| pieces.send(Piece { piece: Some(piece) }).await.ok();
    send(piece::Piece::Opening(opening)).await?;
    for log in logs {
        let mut part = 0;
        while let Some((head, content)) = match log.first.clone().filter(|_| part == 0) {
            Some(first) => Some(first),
            None => shelf.part(home, &log.attempt_id, part).await.ok().flatten(),
        } {
            let bytes = head.bytes();
            if part == 0 {
                send(piece::Piece::Head(Head { archived_time: log.archived_time, ..head })).await?;
            }
            send(piece::Piece::Data(content)).await?;
            part += 1;
            if format::start_of(part) >= bytes {
                break;
            }
        }
    }
    Some(())
}
