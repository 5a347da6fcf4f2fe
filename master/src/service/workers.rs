//! The `Workers` service: carries a worker's session to and from the leader's loop.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::StreamExt;
use howdah_engine::{Input, SessionId};
use howdah_proto::HEARTBEAT_MS;
use howdah_proto::worker::workers_server::Workers;
use howdah_proto::worker::{self, LeaderMessage, WorkerMessage, leader_message, worker_message};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status, Streaming};

use super::Service;
use crate::consensus::{Consensus, Leadership, identity};
use crate::leader::{Inbox, Mail};

const HEARTBEAT: Duration = Duration::from_millis(HEARTBEAT_MS as u64);
const MAX_SILENCE: Duration = HEARTBEAT.saturating_mul(5);

type Orders = mpsc::UnboundedSender<leader_message::Message>;

#[tonic::async_trait]
impl Workers for Service {
    type WorkStream = BoxStream<LeaderMessage>;
    type ServeOutputStream = BoxStream<worker::OutputQuery>;

    async fn work(&self, request: Request<Streaming<WorkerMessage>>) -> Result<Response<Self::WorkStream>, Status> {
        let (orders, to_worker) = mpsc::unbounded_channel();
        match self.own_inbox().await {
            Ok(inbox) => drop(tokio::spawn(session(self.consensus.clone(), inbox, request.into_inner(), orders))),
            Err(leader_address) => {
                _ = orders.send(leader_message::Message::Redirect(worker::Redirect { leader_address }))
            }
        }
        let to_worker = UnboundedReceiverStream::new(to_worker).map(|order| Ok(LeaderMessage { message: Some(order) }));
        Ok(Response::new(Box::pin(to_worker)))
    }

    async fn serve_output(
        &self,
        request: Request<Streaming<worker::OutputMessage>>,
    ) -> Result<Response<Self::ServeOutputStream>, Status> {
        Ok(Response::new(self.links.clone().accept(request.into_inner()).await))
    }
}

impl Service {
    /// Waits out an election, for a while. Fails with the leader's address, which is empty if there is none.
    async fn own_inbox(&self) -> Result<Inbox, String> {
        let (mut inbox, mut leadership) = (self.leader.inbox(), self.consensus.leadership());
        tokio::select! {
            Ok(inbox) = inbox.wait_for(Option::is_some) => inbox.clone().ok_or_else(String::new),
            Ok(known) = leadership.wait_for(|known| matches!(known, Leadership::Following { .. })) => match &*known {
                Leadership::Following { address, .. } => Err(address.clone()),
                _ => Err(String::new()),
            },
            () = tokio::time::sleep(HEARTBEAT) => Err(String::new()),
        }
    }
}

async fn session(consensus: Consensus, inbox: Inbox, mut from_worker: Streaming<WorkerMessage>, orders: Orders) {
    static LAST_SESSION: AtomicU64 = AtomicU64::new(0);
    let hello = match timeout(MAX_SILENCE, from_worker.message()).await {
        Ok(Ok(Some(WorkerMessage { message: Some(worker_message::Message::Hello(hello)) }))) => hello,
        _ => return,
    };
    if hello.worker_id.is_empty() {
        return tracing::warn!("a worker named {:?} gave no id, and is ignored", hello.name);
    }
    if let Err(cause) = check_cluster(&consensus, &hello) {
        tracing::warn!("the worker {:?} is refused: {cause}", hello.name);
        return drop(orders.send(leader_message::Message::Refusal(worker::Refusal { cause })));
    }
    let (session, name) = (SessionId(LAST_SESSION.fetch_add(1, Ordering::Relaxed)), hello.name.clone());
    tracing::info!("the worker {name:?} has connected, with {} slots", hello.slots);
    let (decided, from_leader) = mpsc::unbounded_channel();
    if inbox.send(Mail::Session(session, hello, decided)).is_ok() {
        let cause = relay(&consensus, &inbox, session, from_worker, from_leader, &orders).await;
        tracing::info!("the worker {name:?} is no longer connected: {cause}");
        _ = inbox.send(Mail::Input(Input::WorkerLeft(session)));
    }
}

/// Another cluster's worker would be told to kill its attempts, since this one knows none of them.
fn check_cluster(consensus: &Consensus, hello: &worker::Hello) -> Result<(), String> {
    let stored = consensus.store().read().and_then(|records| identity(&records)).map_err(|error| error.to_string())?;
    let (ours, theirs) = (stored.unwrap_or_default(), &hello.cluster_id);
    if theirs.is_empty() || *theirs == ours.cluster_id || ours.former_ids.contains(theirs) {
        return Ok(());
    }
    Err(format!("it belongs to cluster {}, and this is cluster {}", theirs.escape_debug(), ours.cluster_id))
}

/// Returns why the session ended. A failed send needs no handling, as the other half of its channel ends the loop.
async fn relay(
    consensus: &Consensus,
    inbox: &Inbox,
    session: SessionId,
    mut from_worker: Streaming<WorkerMessage>,
    mut from_leader: mpsc::UnboundedReceiver<leader_message::Message>,
    orders: &Orders,
) -> &'static str {
    let mut beats = tokio::time::interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
    beats.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let (mut heard, mut welcomed) = (Instant::now(), false);
    loop {
        tokio::select! {
            biased;
            order = from_leader.recv() => {
                let Some(mut order) = order else { return "this master no longer leads" };
                if let leader_message::Message::Welcome(welcome) = &mut order {
                    welcome.cluster_id = consensus.cluster_id().unwrap_or_default();
                    welcome.masters = consensus.members().into_values().collect();
                }
                welcomed = true;
                _ = orders.send(order);
            }
            message = from_worker.message() => {
                let Ok(Some(message)) = message else { return "it closed the connection" };
                heard = Instant::now();
                let input = match message.message {
                    Some(worker_message::Message::Report(report)) => Input::Report(session, report),
                    Some(worker_message::Message::Condition(condition)) => Input::Condition(session, condition),
                    _ => continue,
                };
                _ = inbox.send(Mail::Input(input));
            }
            _ = beats.tick() => {
                if heard.elapsed() > MAX_SILENCE {
                    return "it has gone silent";
                } else if welcomed {
                    _ = orders.send(leader_message::Message::Heartbeat(worker::Heartbeat {}));
                }
            }
        }
    }
}
