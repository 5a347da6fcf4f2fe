//! openraft's types as protobuf, for the disk and the network.

use std::collections::BTreeMap;
use std::fmt;

use howdah_proto::raft::{self as pb, append_reply, entry::Payload};
use openraft::raft::{AppendEntriesRequest, StreamAppendError, StreamAppendResult, VoteRequest, VoteResponse};
use openraft::type_config::alias::{CommittedLeaderIdOf, EntryOf, LogIdOf, SnapshotMetaOf, VoteOf};
use openraft::{BasicNode, EntryPayload, StoredMembership};

use super::Types;
use crate::store::StoreError;

/// Of log entries and snapshots.
pub const FORMAT_VERSION: u32 = 1;

pub type LogId = LogIdOf<Types>;
pub type Vote = VoteOf<Types>;
pub type Entry = EntryOf<Types>;
/// The last entry that a store has applied, and the membership at that point.
pub type Position = SnapshotMetaOf<Types>;
pub type Membership = openraft::Membership<u64, BasicNode>;

/// A batch on its way through Raft. It prints without its records, which hold users' secrets.
pub struct Proposal(pub pb::Batch);

impl fmt::Display for Proposal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} changes on revision {}", self.0.changes.len(), self.0.revision)
    }
}

impl fmt::Debug for Proposal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

pub fn check_version(what: &str, found: u32) -> Result<(), StoreError> {
    match found {
        FORMAT_VERSION => Ok(()),
        _ => Err(StoreError::UnknownVersion { what: what.into(), found, known: FORMAT_VERSION }),
    }
}

pub fn log_id(term: u64, index: u64) -> LogId {
    LogId::new(CommittedLeaderIdOf::<Types>::new(term), index)
}

pub fn encode_log_id(id: LogId) -> pb::LogId {
    pb::LogId { term: id.leader_id.term, index: id.index }
}

pub fn decode_log_id(id: pb::LogId) -> LogId {
    log_id(id.term, id.index)
}

pub fn encode_vote(vote: Vote) -> pb::Vote {
    pb::Vote { term: vote.leader_id.term, master_id: vote.leader_id.voted_for, committed: vote.committed }
}

/// A missing vote is the lowest of all, which every master refuses.
pub fn decode_vote(vote: Option<pb::Vote>) -> Vote {
    let vote = vote.unwrap_or_default();
    Vote { committed: vote.committed, ..Vote::new(vote.term, vote.master_id) }
}

pub fn encode_membership(membership: &Membership) -> pb::Membership {
    let voters = membership.get_joint_config().iter();
    pb::Membership {
        voters: voters.map(|ids| pb::membership::Voters { ids: ids.iter().copied().collect() }).collect(),
        addresses: membership.nodes().map(|(id, node)| (*id, node.addr.clone())).collect(),
    }
}

fn decode_membership(membership: pb::Membership) -> Result<Membership, StoreError> {
    if membership.voters.is_empty() {
        return Ok(Membership::default());
    }
    let voters = membership.voters.into_iter().map(|voters| voters.ids.into_iter().collect()).collect();
    let nodes: BTreeMap<_, _> = membership.addresses.into_iter().map(|(id, addr)| (id, BasicNode { addr })).collect();
    Membership::new(voters, nodes).map_err(|error| StoreError::Database(format!("the group's members: {error}")))
}

pub fn encode_entry(entry: Entry) -> pb::Entry {
    let payload = match entry.payload {
        EntryPayload::Blank => None,
        EntryPayload::Normal(Proposal(batch)) => Some(Payload::Batch(batch)),
        EntryPayload::Membership(membership) => Some(Payload::Membership(encode_membership(&membership))),
    };
    pb::Entry { version: FORMAT_VERSION, id: Some(encode_log_id(entry.log_id)), payload }
}

pub fn decode_entry(entry: pb::Entry) -> Result<Entry, StoreError> {
    check_version("an entry of the Raft log", entry.version)?;
    let payload = match entry.payload {
        None => EntryPayload::Blank,
        Some(Payload::Batch(batch)) => EntryPayload::Normal(Proposal(batch)),
        Some(Payload::Membership(membership)) => EntryPayload::Membership(decode_membership(membership)?),
    };
    Ok(Entry { log_id: decode_log_id(entry.id.unwrap_or_default()), payload })
}

pub fn encode_position(position: &Position) -> pb::Position {
    pb::Position {
        applied: position.last_log_id.map(encode_log_id),
        membership_id: position.last_membership.log_id().map(encode_log_id),
        membership: Some(encode_membership(position.last_membership.membership())),
    }
}

pub fn decode_position(position: pb::Position) -> Result<Position, StoreError> {
    let membership = decode_membership(position.membership.unwrap_or_default())?;
    Ok(Position {
        last_log_id: position.applied.map(decode_log_id),
        last_membership: StoredMembership::new(position.membership_id.map(decode_log_id), membership),
    })
}

pub fn encode_append(request: AppendEntriesRequest<Types>) -> pb::AppendRequest {
    pb::AppendRequest {
        vote: Some(encode_vote(request.vote)),
        previous: request.prev_log_id.map(encode_log_id),
        entries: request.entries.into_iter().map(encode_entry).collect(),
        committed: request.leader_commit.map(encode_log_id),
    }
}

pub fn decode_append(request: pb::AppendRequest) -> Result<AppendEntriesRequest<Types>, StoreError> {
    Ok(AppendEntriesRequest {
        vote: decode_vote(request.vote),
        prev_log_id: request.previous.map(decode_log_id),
        entries: request.entries.into_iter().map(decode_entry).collect::<Result<_, _>>()?,
        leader_commit: request.committed.map(decode_log_id),
    })
}

pub fn encode_append_reply(reply: StreamAppendResult<Types>) -> pb::AppendReply {
    let result = match reply {
        Ok(matched) => matched.map(encode_log_id).map(append_reply::Result::Matched),
        Err(StreamAppendError::Conflict(id)) => Some(append_reply::Result::Conflict(encode_log_id(id))),
        Err(StreamAppendError::HigherVote(vote)) => Some(append_reply::Result::HigherVote(encode_vote(vote))),
    };
    pb::AppendReply { result }
}

pub fn decode_append_reply(reply: pb::AppendReply) -> StreamAppendResult<Types> {
    match reply.result {
        None => Ok(None),
        Some(append_reply::Result::Matched(id)) => Ok(Some(decode_log_id(id))),
        Some(append_reply::Result::Conflict(id)) => Err(StreamAppendError::Conflict(decode_log_id(id))),
        Some(append_reply::Result::HigherVote(vote)) => Err(StreamAppendError::HigherVote(decode_vote(Some(vote)))),
    }
}

pub fn encode_vote_request(request: VoteRequest<Types>) -> pb::VoteRequest {
    pb::VoteRequest {
        vote: Some(encode_vote(request.vote)),
        last: request.last_log_id.map(encode_log_id),
        transfer: request.leadership_transfer,
    }
}

pub fn decode_vote_request(request: pb::VoteRequest) -> VoteRequest<Types> {
    VoteRequest {
        vote: decode_vote(request.vote),
        last_log_id: request.last.map(decode_log_id),
        leadership_transfer: request.transfer,
    }
}

pub fn encode_vote_reply(reply: VoteResponse<Types>) -> pb::VoteReply {
    let last = reply.last_log_id.map(encode_log_id);
    pb::VoteReply { vote: Some(encode_vote(reply.vote)), last, granted: reply.vote_granted }
}

pub fn decode_vote_reply(reply: pb::VoteReply) -> VoteResponse<Types> {
    VoteResponse::new(decode_vote(reply.vote), reply.last.map(decode_log_id), reply.granted)
}
