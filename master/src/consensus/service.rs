//! Answers the calls of the other masters.

use futures::{StreamExt, future};
use howdah_proto::raft::snapshot_part::{Header, Part};
use howdah_proto::raft::{self as pb, raft_server};
use openraft::raft::TransferLeaderRequest;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status, Streaming};

use super::admission::Standing;
use super::machine::blocking;
use super::monitor::Life;
use super::snapshot::{Snapshot, Spool};
use super::{Consensus, wire};

const NOT_READY: &str = "this master started empty, and is not ready for that yet";

type Reply<T> = Result<Response<T>, Status>;

/// The `Raft` gRPC service.
pub struct Service(pub(super) Consensus);

impl Service {
    fn admit<T>(&self, request: Request<T>) -> Result<T, Status> {
        self.0.peers.check(request.metadata()).inspect_err(|refusal| {
            // A master that is yet to learn its cluster is called in good faith.
            if *self.0.standing.borrow() == Standing::Ready {
                self.0.peers.complain(refusal.message());
            }
        })?;
        if *self.0.life.borrow() != Life::Running {
            return Err(unavailable("this master has stopped"));
        }
        Ok(request.into_inner())
    }

    /// For the calls that need this master to remember all that it ever acknowledged.
    fn admit_to_election<T>(&self, request: Request<T>) -> Result<T, Status> {
        if *self.0.standing.borrow() != Standing::Ready {
            return Err(unavailable(NOT_READY));
        }
        self.admit(request)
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
        let standing = self.0.standing.subscribe();
        if matches!(*standing.borrow(), Standing::Inquiring { .. }) {
            return Err(unavailable(NOT_READY));
        }
        let requests = self.admit(request)?.scan((), move |(), request| {
            let is_welcome =
                |it: &pb::AppendRequest| standing.borrow().takes_entries_of(it.vote.unwrap_or_default().term);
            let request = request.ok().filter(is_welcome).inspect(|_| peers.hear_leader());
            future::ready(request.and_then(|request| fault.note(wire::decode_append(request)).ok()))
        });
        // An idle stream would otherwise keep a stopped master's server, and its data folder, from closing.
        let consensus = self.0.clone();
        let requests = requests.take_until(async move { consensus.ended().await });
        let replies = self.0.raft.stream_append(requests);
        Ok(Response::new(Box::pin(replies.map(|reply| reply.map(wire::encode_append_reply).map_err(unavailable)))))
    }

    async fn pre_vote(&self, request: Request<pb::VoteRequest>) -> Reply<pb::VoteReply> {
        let reply = self.0.raft.pre_vote(wire::decode_vote_request(self.admit_to_election(request)?)).await;
        Ok(Response::new(wire::encode_vote_reply(reply.map_err(unavailable)?)))
    }

    async fn request_vote(&self, request: Request<pb::VoteRequest>) -> Reply<pb::VoteReply> {
        let reply = self.0.raft.vote(wire::decode_vote_request(self.admit_to_election(request)?)).await;
        Ok(Response::new(wire::encode_vote_reply(reply.map_err(unavailable)?)))
    }

    async fn install_snapshot(&self, request: Request<Streaming<pb::SnapshotPart>>) -> Reply<pb::SnapshotReply> {
        let mut parts = self.admit(request)?;
        let Part::Header(header) = next_part(&mut parts).await? else {
            return Err(Status::invalid_argument("a snapshot starts with its header"));
        };
        let vote = wire::decode_vote(header.vote);
        if !self.0.standing.borrow().takes_entries_of(vote.leader_id.term) {
            return Err(unavailable(NOT_READY));
        }
        let snapshot = self.receive_snapshot(header, parts).await?;
        let reply = self.0.raft.install_full_snapshot(vote, snapshot).await.map_err(unavailable)?;
        Ok(Response::new(pb::SnapshotReply { vote: Some(wire::encode_vote(reply.vote)) }))
    }

    async fn transfer_leader(&self, request: Request<pb::TransferRequest>) -> Reply<pb::TransferReply> {
        let pb::TransferRequest { from, to, last } = self.admit_to_election(request)?;
        let request = TransferLeaderRequest::new(wire::decode_vote(from), to, last.map(wire::decode_log_id));
        self.0.raft.handle_transfer_leader(request).await.map_err(unavailable)?.map_err(unavailable)?;
        Ok(Response::new(pb::TransferReply {}))
    }

    async fn greet(&self, _: Request<pb::GreetRequest>) -> Reply<pb::Greeting> {
        if *self.0.life.borrow() != Life::Running {
            return Err(unavailable("this master has stopped"));
        }
        Ok(Response::new(self.0.own_greeting()))
    }

    async fn read_index(&self, request: Request<pb::ReadIndexRequest>) -> Reply<pb::ReadIndexReply> {
        self.admit(request)?;
        Ok(Response::new(pb::ReadIndexReply { index: self.0.own_read_index().await.map_err(unavailable)? }))
    }
}
