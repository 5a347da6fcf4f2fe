//! Takes a change to the leader, wherever that is, and follows it through an election.

use std::time::Duration;

use howdah_engine::{Reply, Request};
use howdah_proto::MAX_MESSAGE_BYTES;
use howdah_proto::api::jobs_client::JobsClient;
use howdah_proto::relay::relay_client::RelayClient;
use tokio::sync::{oneshot, watch};
use tokio::time::Instant;
use tonic::Status;
use tonic::metadata::MetadataValue;

use super::{refused, unavailable};
use crate::consensus::{Consensus, Leadership, Unavailable};
use crate::leader::{Inbox, Leader, Mail, now};

/// Marks a call from another master. It is never passed on again, or two masters could bounce it between them.
const FORWARDED: &str = "howdah-forwarded";
/// Long enough for a dead leader to be noticed and replaced.
pub const LEADER_WAIT: Duration = Duration::from_secs(10);
pub const RETRY_PAUSE: Duration = Duration::from_millis(100);

pub struct Router {
    consensus: Consensus,
    inbox: watch::Receiver<Option<Inbox>>,
}

impl Router {
    pub fn new(consensus: &Consensus, leader: &Leader) -> Self {
        Self { consensus: consensus.clone(), inbox: leader.inbox() }
    }

    pub async fn send(&self, request: tonic::Request<Request>) -> Result<Reply, Status> {
        let may_forward = !is_forwarded(&request);
        let mut request = request.into_inner();
        // Oozie's clients send no id. With one, this master can repeat the request for them after a failover.
        if request.id_mut().is_empty() && !self.consensus.is_alone() {
            // The time first, so that the receipts of one commit share a page of the store.
            *request.id_mut() = format!("{:x}-{}", now().millis(), uuid::Uuid::new_v4().simple());
        }
        let (mut leadership, mut inbox) = (self.consensus.leadership(), self.inbox.clone());
        let (mut deadline, mut sent) = (None, false);
        loop {
            let (known, own) = (leadership.borrow_and_update().clone(), inbox.borrow_and_update().clone());
            let answer = match (own, known) {
                (Some(own), _) => Some(ask(&own, request.clone()).await),
                (None, Leadership::Following { id, .. }) if may_forward => Some(tokio::select! {
                    answer = self.forward(id, request.clone()) => answer,
                    _ = leadership.changed() => None,
                }),
                (None, Leadership::Leading { .. }) => None,
                (None, _) if may_forward => None,
                (None, _) => return Err(unavailable("this master does not lead")),
            };
            sent |= answer.is_some();
            if let Some(answer) = answer.flatten() {
                return answer;
            }
            let repeatable = !sent || !request.id_mut().is_empty();
            if !repeatable || Instant::now() >= *deadline.get_or_insert_with(|| Instant::now() + LEADER_WAIT) {
                let doubt = if sent { ". The change may have been made: look before you repeat it" } else { "" };
                return Err(unavailable(format!("{Unavailable}{doubt}")));
            }
            tokio::select! {
                Ok(()) = leadership.changed() => {}
                Ok(()) = inbox.changed() => {}
                () = tokio::time::sleep(RETRY_PAUSE) => {}
            }
        }
    }

    /// `None` if the leader gave no verdict.
    async fn forward(&self, leader: u64, request: Request) -> Option<Result<Reply, Status>> {
        let channel = self.consensus.channel(leader)?;
        let mut client = JobsClient::new(channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let answer = match request {
            Request::Submit(body) => client.submit(marked(body)).await.map(|reply| Reply::Submit(reply.into_inner())),
            Request::Administer(body) => {
                client.administer(marked(body)).await.map(|reply| Reply::Administer(reply.into_inner()))
            }
            Request::Control(body) => {
                client.control(marked(body)).await.map(|reply| Reply::Control(reply.into_inner()))
            }
            Request::Audited(body) => {
                let mut client = RelayClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
                client.carry(marked(*body)).await.map(|reply| Reply::Audited(reply.into_inner().into()))
            }
        };
        match answer {
            Err(status) if !is_verdict(&status) => None,
            answer => Some(answer),
        }
    }
}

/// `None` if the leadership ended first.
async fn ask(inbox: &Inbox, request: Request) -> Option<Result<Reply, Status>> {
    let (reply, replied) = oneshot::channel();
    inbox.send(Mail::Request(request, reply)).ok()?;
    Some(replied.await.ok()?.map_err(refused))
}

/// Whether the leader refused, as against being lost on the way.
pub fn is_verdict(status: &Status) -> bool {
    status.code() != tonic::Code::Unavailable && !status.details().is_empty()
}

pub fn is_forwarded<T>(request: &tonic::Request<T>) -> bool {
    request.metadata().contains_key(FORWARDED)
}

pub fn marked<T>(body: T) -> tonic::Request<T> {
    let mut request = tonic::Request::new(body);
    request.metadata_mut().insert(FORWARDED, MetadataValue::from_static("1"));
    request
}
