//! The calls that this master makes on the others.

use std::sync::Arc;
use std::time::Duration;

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
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Channel;
use tonic::{Code, Request, Response, Status};

use super::Types;
use super::peers::{Lane, Peers};
use super::snapshot::{Records, Snapshot};
use super::wire::{self, Vote};

const SNAPSHOT_QUEUE_CHUNKS: usize = 2;
/// A read on a follower can take this much longer just after a change.
const COMMIT_NEWS_DELAY: Duration = Duration::from_millis(10);

pub(super) struct Network(pub Arc<Peers>);

impl Network {
    fn link(&self, id: u64, node: &BasicNode, lane: Lane) -> Link {
        let channel = self.0.address(id, Some(&node.addr)).and_then(|address| self.0.channel(&address, lane));
        Link { id, peers: self.0.clone(), channel }
    }
}

impl RaftNetworkFactory<Types> for Network {
    type Network = Link;

    async fn new_client(&mut self, target: u64, node: &BasicNode) -> Link {
        self.link(target, node, Lane::Bulk)
    }

    async fn new_heartbeat_client(&mut self, target: u64, node: &BasicNode) -> Link {
        self.link(target, node, Lane::Urgent)
    }
}

/// The way to one other master.
pub(super) struct Link {
    id: u64,
    peers: Arc<Peers>,
    channel: Option<Channel>,
}

impl Link {
    fn prepare<T>(&self, message: T) -> Result<(RaftClient<Channel>, Request<T>), Unreachable<Types>> {
        let unknown = || Status::failed_precondition(format!("master {} has no usable address. See --peers", self.id));
        let channel = self.channel.clone().ok_or_else(|| self.unreachable(unknown()))?;
        Ok((RaftClient::new(channel), self.peers.request(self.id, message)))
    }

    fn unreachable(&self, status: Status) -> Unreachable<Types> {
        // A master that is down is routine. One that answers to another name needs the operator.
        if status.code() == Code::FailedPrecondition {
            self.peers.complain(status.message());
        }
        Unreachable::new(&status)
    }

    async fn within<T>(
        &self,
        option: &RPCOption,
        call: impl Future<Output = Result<Response<T>, Status>>,
    ) -> Result<T, Unreachable<Types>> {
        let reply = tokio::time::timeout(option.soft_ttl(), call).await.map_err(|late| Unreachable::new(&late))?;
        reply.map(Response::into_inner).map_err(|status| self.unreachable(status))
    }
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
            let requests = without_hurried_commits(requests.take_until(dropped)).map(wire::encode_append);
            let (mut client, request) = self.prepare(requests)?;
            let replies = client.append(request).await.map_err(|status| self.unreachable(status))?.into_inner();
            let replies = replies.map(move |reply| {
                let _held = &in_use;
                Ok(wire::decode_append_reply(reply.map_err(|status| self.unreachable(status))?))
            });
            Ok(replies.boxed())
        })
    }
}

/// Raft tells of each commit in a request of its own, which halves what a busy follower gets done. The next request says
/// the same, and its answer counts for both, so one without entries only goes if no other comes soon.
fn without_hurried_commits(
    requests: impl Stream<Item = AppendEntriesRequest<Types>> + Send + 'static,
) -> impl Stream<Item = AppendEntriesRequest<Types>> + Send {
    futures::stream::unfold(requests.fuse().boxed(), |mut requests| async move {
        let (mut request, deadline) = (requests.next().await?, tokio::time::Instant::now() + COMMIT_NEWS_DELAY);
        while request.entries.is_empty()
            && let Ok(Some(next)) = tokio::time::timeout_at(deadline, requests.next()).await
        {
            request = next;
        }
        Some((request, requests))
    })
}

impl NetVote<Types> for Link {
    async fn vote(&mut self, request: VoteRequest<Types>, option: RPCOption) -> Rpc<VoteResponse<Types>> {
        let (mut client, request) = self.prepare(wire::encode_vote_request(request))?;
        Ok(wire::decode_vote_reply(self.within(&option, client.request_vote(request)).await?))
    }

    async fn pre_vote(&mut self, request: VoteRequest<Types>, option: RPCOption) -> Rpc<VoteResponse<Types>> {
        let (mut client, request) = self.prepare(wire::encode_vote_request(request))?;
        Ok(wire::decode_vote_reply(self.within(&option, client.pre_vote(request)).await?))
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
        self.within(&option, client.transfer_leader(request)).await?;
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
        let _under_way = self.peers.begin_snapshot();
        tokio::task::spawn_blocking(move || send_parts(vote, snapshot, &parts));
        tokio::select! {
            reply = self.within(&option, client.install_snapshot(request)) => {
                let vote = wire::decode_vote(reply?.vote);
                tracing::info!("sent master {} a snapshot", self.id);
                Ok(SnapshotResponse::new(vote))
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

#[cfg(test)]
mod tests {
    use futures::stream;
    use openraft::EntryPayload;

    use super::*;

    #[tokio::test]
    async fn a_commit_is_told_with_the_next_entry_or_else_by_itself_and_no_entry_is_dropped() {
        let request = |(committed, has_entry): (u64, bool)| AppendEntriesRequest {
            vote: Vote::new(1, 1),
            prev_log_id: None,
            entries: Vec::from_iter(
                has_entry.then(|| wire::Entry { log_id: wire::log_id(1, 9), payload: EntryPayload::Blank }),
            ),
            leader_commit: Some(wire::log_id(1, committed)),
        };
        let made = || [(1, true), (2, false), (3, false), (4, true), (5, true), (6, false)].map(request);
        let told = |it: AppendEntriesRequest<Types>| it.leader_commit.unwrap().index;
        let idle = without_hurried_commits(stream::iter(made()).chain(stream::pending())).take(4);
        assert_eq!(idle.map(told).collect::<Vec<_>>().await, [1, 4, 5, 6]);
        assert_eq!(without_hurried_commits(stream::iter(made())).map(told).collect::<Vec<_>>().await, [1, 4, 5, 6]);
    }
}
