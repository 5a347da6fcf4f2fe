//! The calls that this master makes on the others.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt};
use howdah_proto::raft::snapshot_part::{Header, Part, Trailer};
use howdah_proto::raft::{self as pb, raft_client::RaftClient};
use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::{Backoff, NetBackoff, NetSnapshot, NetStreamAppend, NetTransferLeader, NetVote, RPCOption};
use openraft::raft::{
    AppendEntriesRequest, SnapshotResponse, StreamAppendResult, TransferLeaderRequest, TransferLeaderResponse,
    VoteRequest, VoteResponse,
};
use openraft::{BasicNode, RaftNetworkFactory};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request, Response, Status};

use super::snapshot::{Records, Snapshot};
use super::wire::{self, Vote};
use super::{StartError, Types};

pub(super) const PEER_HEADER: &str = "howdah-peer";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// An append stream may rightly be idle for hours, so pings are what tells that its peer is gone.
const PING_INTERVAL: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_secs(5);
const SNAPSHOT_QUEUE_CHUNKS: usize = 2;

pub(super) fn list_ids(ids: impl Iterator<Item = u64>) -> String {
    ids.map(|id| id.to_string()).collect::<Vec<_>>().join(",")
}

/// The masters of the group, at the addresses that the operator gave, which may have changed since it was formed.
pub(super) struct Peers {
    own_id: u64,
    group: String,
    others: BTreeMap<u64, Peer>,
    /// When a leader last sent this master a heartbeat or entries.
    leader_heard: watch::Sender<Option<Instant>>,
}

struct Peer {
    address: String,
    /// Entries and snapshots.
    bulk: Channel,
    /// A connection of its own, so that a heartbeat never queues behind a large entry.
    urgent: Channel,
}

impl Peers {
    pub fn new(own_id: u64, addresses: &BTreeMap<u64, String>) -> Result<Self, StartError> {
        if !addresses.contains_key(&own_id) {
            return Err(StartError::NotAPeer(own_id));
        }
        let others = addresses.iter().filter(|(id, _)| **id != own_id).map(|(&id, address)| {
            let endpoint = Endpoint::from_shared(format!("http://{address}"))
                .ok()
                .filter(|endpoint| endpoint.uri().port().is_some())
                .ok_or_else(|| StartError::BadAddress { id, address: address.clone() })?
                .tcp_nodelay(true)
                .connect_timeout(CONNECT_TIMEOUT)
                .http2_keep_alive_interval(PING_INTERVAL)
                .keep_alive_timeout(PING_TIMEOUT);
            Ok((id, Peer { address: address.clone(), bulk: endpoint.connect_lazy(), urgent: endpoint.connect_lazy() }))
        });
        Ok(Self {
            own_id,
            group: list_ids(addresses.keys().copied()),
            others: others.collect::<Result<_, StartError>>()?,
            leader_heard: watch::Sender::new(None),
        })
    }

    pub fn is_alone(&self) -> bool {
        self.others.is_empty()
    }

    pub fn hear_leader(&self) {
        self.leader_heard.send_replace(Some(Instant::now()));
    }

    pub fn heard_leader_within(&self, span: Duration) -> bool {
        self.leader_heard.borrow().is_some_and(|at| at.elapsed() < span)
    }

    pub fn address(&self, id: u64) -> Option<String> {
        self.others.get(&id).map(|peer| peer.address.clone())
    }

    /// The [`PEER_HEADER`] of a call that is meant for this master.
    pub fn own_name(&self) -> String {
        self.name(self.own_id)
    }

    pub async fn read_index(&self, leader: u64) -> Option<u64> {
        let (mut client, request) = self.link(leader, |peer| &peer.urgent).prepare(pb::ReadIndexRequest {}).ok()?;
        Some(client.read_index(request).await.ok()?.into_inner().index)
    }

    fn name(&self, id: u64) -> String {
        format!("{id} of {}", self.group)
    }

    fn link(&self, id: u64, lane: fn(&Peer) -> &Channel) -> Link {
        Link { name: self.name(id), channel: self.others.get(&id).map(lane).cloned() }
    }
}

pub(super) struct Network(pub Arc<Peers>);

impl RaftNetworkFactory<Types> for Network {
    type Network = Link;

    async fn new_client(&mut self, target: u64, _: &BasicNode) -> Link {
        self.0.link(target, |peer| &peer.bulk)
    }

    async fn new_heartbeat_client(&mut self, target: u64, _: &BasicNode) -> Link {
        self.0.link(target, |peer| &peer.urgent)
    }
}

/// The way to one other master.
pub(super) struct Link {
    name: String,
    channel: Option<Channel>,
}

impl Link {
    fn prepare<T>(&self, message: T) -> Result<(RaftClient<Channel>, Request<T>), Unreachable<Types>> {
        let unknown =
            || unreachable(Status::failed_precondition(format!("--peers does not name master {}", self.name)));
        let mut request = Request::new(message);
        request.metadata_mut().insert(PEER_HEADER, self.name.parse().map_err(|error| Unreachable::new(&error))?);
        Ok((RaftClient::new(self.channel.clone().ok_or_else(unknown)?), request))
    }
}

fn unreachable(status: Status) -> Unreachable<Types> {
    // A master that is down is routine. One that answers to another name needs the operator.
    if status.code() == Code::FailedPrecondition {
        tracing::error!("{}", status.message());
    }
    Unreachable::new(&status)
}

async fn within<T>(
    option: &RPCOption,
    call: impl Future<Output = Result<Response<T>, Status>>,
) -> Result<T, Unreachable<Types>> {
    let reply = tokio::time::timeout(option.soft_ttl(), call).await.map_err(|elapsed| Unreachable::new(&elapsed))?;
    reply.map(Response::into_inner).map_err(unreachable)
}

type Rpc<T> = Result<T, RPCError<Types>>;

impl NetBackoff<Types> for Link {
    fn backoff(&self) -> Option<Backoff> {
        None
    }
}

impl NetStreamAppend<Types> for Link {
    fn stream_append<'s, S>(
        &'s mut self,
        requests: S,
        _: RPCOption,
    ) -> BoxFuture<'s, Rpc<BoxStream<'s, Rpc<StreamAppendResult<Types>>>>>
    where
        S: Stream<Item = AppendEntriesRequest<Types>> + Send + Unpin + 'static,
    {
        Box::pin(async move {
            // The connection's task owns the requests. Left to itself, it would go on taking entries that belong
            // to the next stream after Raft has dropped this one.
            let (in_use, dropped) = oneshot::channel::<()>();
            let requests = requests.take_until(dropped).map(wire::encode_append);
            let (mut client, request) = self.prepare(requests)?;
            let replies = client.append(request).await.map_err(unreachable)?.into_inner();
            let replies = replies.map(move |reply| {
                let _held = &in_use;
                Ok(wire::decode_append_reply(reply.map_err(unreachable)?))
            });
            Ok(replies.boxed())
        })
    }
}

impl NetVote<Types> for Link {
    async fn vote(&mut self, request: VoteRequest<Types>, option: RPCOption) -> Rpc<VoteResponse<Types>> {
        let (mut client, request) = self.prepare(wire::encode_vote_request(request))?;
        Ok(wire::decode_vote_reply(within(&option, client.request_vote(request)).await?))
    }

    async fn pre_vote(&mut self, request: VoteRequest<Types>, option: RPCOption) -> Rpc<VoteResponse<Types>> {
        let (mut client, request) = self.prepare(wire::encode_vote_request(request))?;
        Ok(wire::decode_vote_reply(within(&option, client.pre_vote(request)).await?))
    }
}

impl NetTransferLeader<Types> for Link {
    async fn transfer_leader(
        &mut self,
        request: TransferLeaderRequest<Types>,
        option: RPCOption,
    ) -> Rpc<TransferLeaderResponse<Types>> {
        let (mut client, request) = self.prepare(pb::TransferRequest {
            from: Some(wire::encode_vote(*request.from_leader())),
            to: *request.to_node_id(),
            last: request.last_log_id().copied().map(wire::encode_log_id),
        })?;
        within(&option, client.transfer_leader(request)).await?;
        Ok(Ok(()))
    }
}

impl NetSnapshot<Types> for Link {
    type SnapshotData = Records;

    async fn full_snapshot(
        &mut self,
        vote: Vote,
        snapshot: Snapshot,
        cancel: impl Future<Output = ReplicationClosed> + Send + 'static,
        option: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        let (parts, queue) = mpsc::channel(SNAPSHOT_QUEUE_CHUNKS);
        let (mut client, request) = self.prepare(ReceiverStream::new(queue))?;
        tokio::task::spawn_blocking(move || send_parts(vote, snapshot, &parts));
        tokio::select! {
            reply = within(&option, client.install_snapshot(request)) => {
                Ok(SnapshotResponse::new(wire::decode_vote(reply?.vote)))
            }
            closed = cancel => Err(closed.into()),
        }
    }
}

/// Gives up without a trailer if the call has ended or the store cannot be read, which the store itself reports.
fn send_parts(vote: Vote, snapshot: Snapshot, parts: &mpsc::Sender<pb::SnapshotPart>) -> Option<()> {
    let send = |part| parts.blocking_send(pb::SnapshotPart { part: Some(part) }).ok();
    send(Part::Header(Header {
        version: wire::FORMAT_VERSION,
        vote: Some(wire::encode_vote(vote)),
        position: Some(wire::encode_position(&snapshot.meta)),
        revision: snapshot.snapshot.revision,
    }))?;
    for chunk in snapshot.snapshot.chunks {
        send(Part::Chunk(chunk.ok()?))?;
    }
    send(Part::Trailer(Trailer {}))
}
