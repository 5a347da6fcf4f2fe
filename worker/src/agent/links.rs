//! A worker's connections to the masters, and the link for output that it keeps with each.

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use howdah_proto::{
    MAX_MESSAGE_BYTES,
    archive::{IdentifyRequest, Identity, archive_client::ArchiveClient},
    worker::workers_client::WorkersClient,
};
use tokio::{
    task::{AbortHandle, JoinSet},
    time::{sleep, timeout},
};
use tonic::{Code, Status, transport::Channel};

use super::{Agent, output};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
/// Short beside an election, so that the worker adds little to a failover.
const MAX_PAUSE: Duration = Duration::from_millis(100);
/// An address that has failed for this long is not in an election, and is tried less often.
const HURRY_LIMIT: Duration = Duration::from_secs(10);
const SLOW_PAUSE: Duration = Duration::from_millis(400);
/// How soon a worker learns of a master that was added.
const IDENTIFY_INTERVAL: Duration = Duration::from_secs(2);
const IDENTIFY_LIMIT: Duration = Duration::from_secs(10);

pub(super) fn client(channel: Channel) -> WorkersClient<Channel> {
    WorkersClient::new(channel)
        .max_decoding_message_size(MAX_MESSAGE_BYTES)
        .max_encoding_message_size(MAX_MESSAGE_BYTES)
}

/// `None` from a master that is too old to say.
pub(super) async fn identify(channel: Channel) -> Result<Option<Identity>, Status> {
    match timeout(IDENTIFY_LIMIT, ArchiveClient::new(channel).identify(IdentifyRequest {})).await {
        Ok(Err(status)) if status.code() == Code::Unimplemented => Ok(None),
        Ok(answer) => Ok(Some(answer?.into_inner())),
        Err(_) => Err(Status::deadline_exceeded("it did not answer")),
    }
}

/// Keeps a link with every address that is known, and with no other.
pub(super) async fn keep(agent: Arc<Agent>) {
    let (mut tasks, mut links) = (JoinSet::new(), HashMap::<String, AbortHandle>::new());
    let mut view = agent.masters.view.subscribe();
    loop {
        let addresses = agent.masters.addresses();
        links.extract_if(|address, _| !addresses.contains(address)).for_each(|(_, link)| link.abort());
        while tasks.try_join_next().is_some() {}
        for address in addresses {
            links.entry(address.clone()).or_insert_with(|| tasks.spawn(keep_one(Arc::clone(&agent), address)));
        }
        if view.changed().await.is_err() {
            return;
        }
    }
}

async fn keep_one(agent: Arc<Agent>, address: String) {
    let (mut backoff, mut view) = (Backoff::default(), agent.masters.view.subscribe());
    loop {
        // A new connection for each try, so that one which died in silence is never used again.
        let (channel, start) = ((agent.dial)(&address), Instant::now());
        let link = async {
            vet(&agent, &address, &channel).await?;
            let vetting = async {
                loop {
                    let _ = timeout(IDENTIFY_INTERVAL, view.changed()).await;
                    if let Err(status) = vet(&agent, &address, &channel).await {
                        return status;
                    }
                }
            };
            tokio::select! {
                status = output::answer_queries(&agent, channel.clone()) => Err::<Infallible, _>(status),
                status = vetting => Err(status),
            }
        };
        let Err(status) = link.await;
        agent.masters.note_unlinked(&address);
        tracing::debug!(master = address, "no link for output: {}", status.message());
        if start.elapsed() > IDENTIFY_INTERVAL {
            backoff = Backoff::default();
        }
        backoff.pause().await;
    }
}

/// Passes a master that may read this worker's output and use its file systems.
async fn vet(agent: &Agent, address: &str, channel: &Channel) -> Result<(), Status> {
    let (masters, identity) = (&agent.masters, identify(channel.clone()).await?);
    let (pinned, leads) = (masters.cluster_id(), masters.view.borrow().leader.as_deref() == Some(address));
    match identity {
        Some(identity) if !pinned.is_empty() && identity.cluster_id != pinned => {
            Err(Status::failed_precondition(format!("it is not of the cluster {pinned}")))
        }
        Some(identity) => {
            masters.note_linked(address, identity.master_id);
            if leads {
                masters.learn(identity.masters).await;
            }
            Ok(())
        }
        None if leads || masters.listed.iter().any(|listed| listed == address) => Ok(()),
        // Such a master keeps one link for each worker, and two would replace each other for ever.
        None => Err(Status::failed_precondition("it may be a listed master by another name")),
    }
}

#[derive(Default)]
pub(super) struct Backoff {
    last: Duration,
    total: Duration,
}

impl Backoff {
    pub async fn pause(&mut self) {
        self.last = if self.total > HURRY_LIMIT { SLOW_PAUSE } else { (self.last * 2).clamp(FIRST_PAUSE, MAX_PAUSE) };
        self.total += self.last;
        sleep(self.last).await;
    }
}
