//! What masters say of themselves, to anyone who asks.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Duration;

use howdah_proto::raft::{self as pb, Greeting, raft_client::RaftClient};
use openraft::async_runtime::WatchReceiver;
use tonic::{Code, Status};

use super::peers::Lane;
use super::{Consensus, wire};

const GREETING_WAIT: Duration = Duration::from_secs(1);

/// By id. An error says why that master gave none.
pub type Greetings = BTreeMap<u64, Result<Greeting, String>>;

impl Consensus {
    /// Asks every member at once, this master included.
    pub async fn greet_members(&self) -> Greetings {
        self.greet_all(self.members()).await
    }

    pub(super) async fn greet_all(&self, addresses: BTreeMap<u64, String>) -> Greetings {
        let asked = addresses.into_iter().map(async |(id, address)| (id, self.greet(id, &address).await));
        futures::future::join_all(asked).await.into_iter().collect()
    }

    /// Fails too if what answers at `address` is not master `id`, or is of another cluster.
    pub(super) async fn greet(&self, id: u64, address: &str) -> Result<Greeting, String> {
        if id == self.id() {
            return Ok(self.own_greeting());
        }
        let greeting = tokio::time::timeout(GREETING_WAIT, self.ask_greeting(id, address)).await;
        let greeting = greeting.map_err(|_| format!("no answer within {GREETING_WAIT:?}"))?.map_err(root_cause)?;
        match self.cluster_id() {
            _ if greeting.master_id != id => Err(format!("master {} answers at that address", greeting.master_id)),
            Some(ours) if !greeting.cluster_id.is_empty() && greeting.cluster_id != ours => {
                Err(format!("it belongs to cluster {}, and this is cluster {ours}", greeting.cluster_id))
            }
            _ => Ok(greeting),
        }
    }

    pub(super) fn own_greeting(&self) -> Greeting {
        let standing = self.standing.borrow().announced();
        let last = self.raft.data_metrics().borrow_watched().last_log;
        let metrics = self.raft.metrics().borrow_watched().clone();
        Greeting {
            master_id: self.id(),
            cluster_id: self.cluster_id().unwrap_or_default(),
            standing: standing.into(),
            term: metrics.current_term,
            last: last.map(wire::encode_log_id),
            applied_index: metrics.last_applied.map_or(0, |id| id.index),
            membership: Some(wire::encode_membership(metrics.membership_config.membership())),
            max_cluster_version: self.max_cluster_version,
            release: env!("CARGO_PKG_VERSION").to_owned(),
        }
    }

    async fn ask_greeting(&self, id: u64, address: &str) -> Result<Greeting, Status> {
        let channel = self.peers.channel(address, Lane::Urgent);
        let mut client = RaftClient::new(channel.ok_or_else(|| Status::invalid_argument("that is not HOST:PORT"))?);
        match client.greet(pb::GreetRequest {}).await {
            Err(status) if status.code() == Code::Unimplemented => {}
            answer => return answer.map(tonic::Response::into_inner),
        }
        // A master that knows only cluster version 1 gives no greeting. Its refusal of a pre-vote says enough.
        let reply = client.pre_vote(self.peers.request(id, pb::VoteRequest::default())).await?.into_inner();
        Ok(Greeting {
            master_id: id,
            standing: pb::Standing::Ready.into(),
            term: reply.vote.unwrap_or_default().term,
            last: reply.last,
            max_cluster_version: 1,
            ..Greeting::default()
        })
    }
}

/// A transport's own message is only "transport error".
fn root_cause(status: Status) -> String {
    let causes = std::iter::successors(status.source(), |cause| (*cause).source());
    causes.last().map_or_else(|| status.message().to_owned(), ToString::to_string)
}
