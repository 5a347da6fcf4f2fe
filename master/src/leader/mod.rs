//! Runs the engine whenever this master leads.

mod courier;
mod notifier;
mod office;
mod probes;
mod steward;

use std::sync::Arc;
use std::time::SystemTime;

use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_engine::{Input, Rejection, Reply, Request, SessionId};
use howdah_filesystems::FileSystems;
use howdah_proto::api::InputCheck;
use howdah_proto::relay::SlotName;
use howdah_proto::worker::{Hello, leader_message};
use tokio::sync::{mpsc, oneshot, watch};

use self::office::{Ending, Office};
use crate::consensus::{Consensus, Leadership};
use crate::metrics::Timings;

/// Room for definitions and expressions that nest as deep as their limits allow.
const ENGINE_STACK_BYTES: usize = 16 << 20;

pub fn now() -> Timestamp {
    SystemTime::now().into()
}

pub enum Mail {
    /// The sender is dropped without a reply if the leadership ends first. The change may have been made.
    Request(Request, oneshot::Sender<Result<Reply, Rejection>>),
    /// The sender is dropped when the leadership ends.
    Session(SessionId, Hello, mpsc::UnboundedSender<leader_message::Message>),
    Input(Input),
    InputCheck(SlotName, oneshot::Sender<InputCheck>),
}

/// The way to one leadership's engine. It closes when that leadership ends.
pub type Inbox = mpsc::UnboundedSender<Mail>;

#[derive(Debug, Clone, PartialEq, Eq)]
enum Life {
    Running,
    Stopping,
    Stopped,
    Failed(String),
}

#[derive(Clone)]
pub struct Leader {
    inbox: watch::Receiver<Option<Inbox>>,
    life: watch::Sender<Life>,
}

impl Leader {
    /// The engine gets a thread of its own, so that a long decision never delays a heartbeat of Raft's.
    pub fn start(
        consensus: Consensus,
        settings: Arc<Settings>,
        files: FileSystems,
        timings: Timings,
    ) -> std::io::Result<Self> {
        let (publish, inbox) = watch::channel(None);
        let life = watch::Sender::new(Life::Running);
        let seat = Seat { consensus, settings, files, timings, inbox: publish, life: life.clone() };
        let runtime = tokio::runtime::Handle::current();
        std::thread::Builder::new().name("engine".into()).stack_size(ENGINE_STACK_BYTES).spawn(move || {
            let life = seat.life.clone();
            let serve = std::panic::AssertUnwindSafe(move || runtime.block_on(seat.serve()));
            let panicked = |_| Life::Failed("the leader's loop met a fault of its own; see the message above".into());
            life.send_replace(std::panic::catch_unwind(serve).unwrap_or_else(panicked));
        })?;
        Ok(Self { inbox, life })
    }

    /// `None` while this master does not lead, or is still taking office.
    pub fn inbox(&self) -> watch::Receiver<Option<Inbox>> {
        self.inbox.clone()
    }

    /// Resolves with the cause once a fault has stopped the engine for good.
    pub async fn failed(&self) -> String {
        match self.ended().await {
            Life::Failed(cause) => cause,
            _ => std::future::pending().await,
        }
    }

    pub async fn shutdown(&self) {
        self.life.send_if_modified(|life| {
            let running = *life == Life::Running;
            if running {
                *life = Life::Stopping;
            }
            running
        });
        self.ended().await;
    }

    async fn ended(&self) -> Life {
        let mut life = self.life.subscribe();
        let ended = life.wait_for(|life| matches!(life, Life::Stopped | Life::Failed(_))).await;
        ended.map_or(Life::Stopped, |life| life.clone())
    }
}

/// What lasts from one leadership to the next.
struct Seat {
    consensus: Consensus,
    settings: Arc<Settings>,
    files: FileSystems,
    timings: Timings,
    inbox: watch::Sender<Option<Inbox>>,
    life: watch::Sender<Life>,
}

impl Seat {
    async fn serve(self) -> Life {
        loop {
            let term = tokio::select! {
                biased;
                () = self.told_to_stop() => return Life::Stopped,
                term = self.elected() => term,
            };
            tracing::info!("this master leads, in term {term}");
            let ending = Office::hold(&self, term).await;
            self.inbox.send_replace(None);
            match ending {
                Ending::Deposed(cause) => tracing::warn!("left the office of term {term}: {cause}"),
                Ending::ToldToStop => return Life::Stopped,
                Ending::Fault(fault) => return Life::Failed(fault.to_string()),
            }
        }
    }

    /// Waits until this master leads and has applied all that was committed before, and returns the term.
    async fn elected(&self) -> u64 {
        let mut leadership = self.consensus.leadership();
        loop {
            let known = leadership.borrow_and_update().clone();
            if let Leadership::Leading { term } = known
                && self.consensus.settle(term).await.is_ok()
                && self.consensus.name_cluster(term).await.is_ok()
            {
                return term;
            }
            if leadership.changed().await.is_err() {
                return std::future::pending().await;
            }
        }
    }

    async fn told_to_stop(&self) {
        // The wait cannot fail, as this holds a sender.
        _ = self.life.subscribe().wait_for(|life| *life != Life::Running).await;
    }
}
