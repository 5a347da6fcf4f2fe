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
use crate::consensus::Leadership;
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
            Ok(inbox) => drop(tokio::spawn(session(inbox, request.into_inner(), orders))),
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

async fn session(inbox: Inbox, mut from_worker: Streaming<WorkerMessage>, orders: Orders) {
    static LAST_SESSION: AtomicU64 = AtomicU64::new(0);
    let hello = match timeout(MAX_SILENCE, from_worker.message()).await {
        Ok(Ok(Some(WorkerMessage { message: Some(worker_message::Message::Hello(hello)) }))) => hello,
        _ => return,
    };
    if hello.worker_id.is_empty() {
        return tracing::warn!("a worker named {:?} gave no id, and is ignored", hello.name);
    }
    let (session, name) = (SessionId(LAST_SESSION.fetch_add(1, Ordering::Relaxed)), hello.name.clone());
    tracing::info!("the worker {name:?} has connected, with {} slots", hello.slots);
    let (decided, from_leader) = mpsc::unbounded_channel();
    if inbox.send(Mail::Session(session, hello, decided)).is_ok() {
        let cause = relay(&inbox, session, from_worker, from_leader, &orders).await;
        tracing::info!("the worker {name:?} is no longer connected: {cause}");
        _ = inbox.send(Mail::Input(Input::WorkerLeft(session)));
    }
}

/// Returns why the session ended. A failed send needs no handling, as the other half of its channel ends the loop.
async fn relay(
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
                let Some(order) = order else { return "this master no longer leads" };
                welcomed = true;
                _ = orders.send(order);
            }
            message = from_worker.message() => {
                let Ok(Some(message)) = message else { return "it closed the connection" };
                heard = Instant::now();
                if let Some(worker_message::Message::Report(report)) = message.message {
                    _ = inbox.send(Mail::Input(Input::Report(session, report)));
                }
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
