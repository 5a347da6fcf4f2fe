//! Answers the calls of the other masters.

use futures::{StreamExt, future};
use howdah_proto::raft::snapshot_part::{Header, Part};
use howdah_proto::raft::{self as pb, raft_server};
use openraft::raft::TransferLeaderRequest;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status, Streaming};

use super::machine::blocking;
use super::monitor::Life;
use super::network::PEER_HEADER;
use super::snapshot::{Snapshot, Spool};
use super::{Consensus, wire};

type Reply<T> = Result<Response<T>, Status>;

/// The `Raft` gRPC service.
pub struct Service(pub(super) Consensus);

impl Service {
    fn admit<T>(&self, request: Request<T>) -> Result<T, Status> {
        let meant = request.metadata().get(PEER_HEADER).and_then(|name| name.to_str().ok()).unwrap_or("(none)");
        let own = self.0.peers.own_name();
        if meant != own {
            return Err(Status::failed_precondition(format!(
                "a call for master {meant} reached master {own}. Give every master the same --peers"
            )));
        }
        if *self.0.life.borrow() != Life::Running {
            return Err(unavailable("this master has stopped"));
        }
        Ok(request.into_inner())
    }

    async fn receive_snapshot(
        &self,
        header: Header,
        mut parts: Streaming<pb::SnapshotPart>,
    ) -> Result<Snapshot, Status> {
        let store = &self.0.store;
        store.fault().note(wire::check_version("the leader's snapshot", header.version)).map_err(unavailable)?;
        let meta = wire::decode_position(header.position.unwrap_or_default()).map_err(unavailable)?;
        let mut spool = blocking(store, |store| Spool::new(store.folder())).await?;
        loop {
            match next_part(&mut parts).await? {
                Part::Chunk(chunk) => spool = blocking(store, move |_| spool.push(&chunk)).await?,
                Part::Trailer(_) => break,
                Part::Header(_) => return Err(Status::invalid_argument("a snapshot has one header")),
            }
        }
        Ok(Snapshot { meta, snapshot: blocking(store, move |_| spool.finish(header.revision)).await? })
    }
}

async fn next_part(parts: &mut Streaming<pb::SnapshotPart>) -> Result<Part, Status> {
    parts.message().await?.and_then(|message| message.part).ok_or_else(|| Status::aborted("the snapshot was cut short"))
}

fn unavailable(cause: impl ToString) -> Status {
    Status::unavailable(cause.to_string())
}

#[tonic::async_trait]
impl raft_server::Raft for Service {
    type AppendStream = BoxStream<pb::AppendReply>;

    async fn append(&self, request: Request<Streaming<pb::AppendRequest>>) -> Reply<Self::AppendStream> {
        let (fault, peers) = (self.0.store.fault().clone(), self.0.peers.clone());
        let requests = self.admit(request)?.scan((), move |(), request| {
            let request = request.ok().inspect(|_| peers.hear_leader());
            future::ready(request.and_then(|request| fault.note(wire::decode_append(request)).ok()))
        });
        // An idle stream would otherwise keep a stopped master's server, and its data folder, from closing.
        let consensus = self.0.clone();
        let requests = requests.take_until(async move { consensus.ended().await });
        let replies = self.0.raft.stream_append(requests);
        Ok(Response::new(Box::pin(replies.map(|reply| reply.map(wire::encode_append_reply).map_err(unavailable)))))
    }

    async fn pre_vote(&self, request: Request<pb::VoteRequest>) -> Reply<pb::VoteReply> {
        let reply = self.0.raft.pre_vote(wire::decode_vote_request(self.admit(request)?)).await;
        Ok(Response::new(wire::encode_vote_reply(reply.map_err(unavailable)?)))
    }

    async fn request_vote(&self, request: Request<pb::VoteRequest>) -> Reply<pb::VoteReply> {
        let reply = self.0.raft.vote(wire::decode_vote_request(self.admit(request)?)).await;
        Ok(Response::new(wire::encode_vote_reply(reply.map_err(unavailable)?)))
    }

    async fn install_snapshot(&self, request: Request<Streaming<pb::SnapshotPart>>) -> Reply<pb::SnapshotReply> {
        let mut parts = self.admit(request)?;
        let Part::Header(header) = next_part(&mut parts).await? else {
            return Err(Status::invalid_argument("a snapshot starts with its header"));
        };
        let vote = wire::decode_vote(header.vote);
        let snapshot = self.receive_snapshot(header, parts).await?;
        let reply = self.0.raft.install_full_snapshot(vote, snapshot).await.map_err(unavailable)?;
        Ok(Response::new(pb::SnapshotReply { vote: Some(wire::encode_vote(reply.vote)) }))
    }

    async fn transfer_leader(&self, request: Request<pb::TransferRequest>) -> Reply<pb::TransferReply> {
        let pb::TransferRequest { from, to, last } = self.admit(request)?;
        let request = TransferLeaderRequest::new(wire::decode_vote(from), to, last.map(wire::decode_log_id));
        self.0.raft.handle_transfer_leader(request).await.map_err(unavailable)?.map_err(unavailable)?;
        Ok(Response::new(pb::TransferReply {}))
    }

    async fn greet(&self, _: Request<pb::GreetRequest>) -> Reply<pb::Greeting> {
        Err(Status::unimplemented("this master gives no greeting"))
    }

    async fn read_index(&self, request: Request<pb::ReadIndexRequest>) -> Reply<pb::ReadIndexReply> {
        self.admit(request)?;
        Ok(Response::new(pb::ReadIndexReply { index: self.0.own_read_index().await.map_err(unavailable)? }))
    }
}
