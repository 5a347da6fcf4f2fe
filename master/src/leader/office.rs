//! One leadership: inputs go to the engine, its decisions go to Raft, and only then do their effects start.
//!
//! One commit is under way at a time. What is decided meanwhile goes into the next, so batches grow with the load
//! and an idle leader never waits to fill one.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, Fuse, FusedFuture, FutureExt};
use howdah_engine::{Effect, Engine, Input, Rejection, Reply, SessionId, StorageFault, Ticket};
use howdah_proto::raft::Batch;
use howdah_proto::worker::leader_message;
use tokio::sync::{mpsc, oneshot};

use super::notifier::Notifier;
use super::{Inbox, Mail, Seat, now, probes};
use crate::consensus::{CommitError, Leadership};
use crate::store::StoreError;

/// Timers follow the wall clock and sleeps do not, so no sleep is longer than this.
const MAX_SLEEP: Duration = Duration::from_secs(10);
const MAX_MAIL_PER_ROUND: usize = 1024;

pub enum Ending {
    Deposed(String),
    ToldToStop,
    Fault(StorageFault),
}

impl From<StorageFault> for Ending {
    fn from(fault: StorageFault) -> Self {
        Self::Fault(fault)
    }
}

impl From<StoreError> for Ending {
    fn from(error: StoreError) -> Self {
        Self::Fault(error.into())
    }
}

/// Gives the decision's effects once they may start.
type Commit = Fuse<BoxFuture<'static, Result<Vec<Effect>, CommitError>>>;

pub struct Office<'a> {
    seat: &'a Seat,
    term: u64,
    revision: u64,
    engine: Engine,
    inbox: Inbox,
    last_ticket: u64,
    replies: HashMap<Ticket, oneshot::Sender<Result<Reply, Rejection>>>,
    sessions: HashMap<SessionId, mpsc::UnboundedSender<leader_message::Message>>,
    notifier: Notifier,
}

impl<'a> Office<'a> {
    pub async fn hold(seat: &'a Seat, term: u64) -> Ending {
        let (inbox, mailbox) = mpsc::unbounded_channel();
        let mut office = match Self::take(seat, term, inbox) {
            Ok(office) => office,
            Err(ending) => return ending,
        };
        seat.inbox.send_replace(Some(office.inbox.clone()));
        let Err(ending) = office.run(mailbox).await;
        if matches!(ending, Ending::ToldToStop) {
            office.notifier.finish().await;
        }
        ending
    }

    fn take(seat: &'a Seat, term: u64, inbox: Inbox) -> Result<Self, Ending> {
        let committed = seat.consensus.store().read()?;
        let revision = committed.revision();
        let engine = Engine::take_office(Box::new(committed), seat.settings.clone(), now())?;
        let notifier = Notifier::new(seat.settings.notification_timeout);
        let (replies, sessions) = Default::default();
        Ok(Self { seat, term, revision, engine, inbox, last_ticket: 0, replies, sessions, notifier })
    }

    async fn run(&mut self, mut mailbox: mpsc::UnboundedReceiver<Mail>) -> Result<std::convert::Infallible, Ending> {
        let (mut leadership, ours) = (self.seat.consensus.leadership(), Leadership::Leading { term: self.term });
        let mut deposed = std::pin::pin!(leadership.wait_for(|known| *known != ours));
        let mut told_to_stop = std::pin::pin!(self.seat.told_to_stop());
        let (mut commit, mut mail): (Commit, _) = (Fuse::terminated(), Vec::new());
        loop {
            self.engine.work(now())?;
            for ask in self.engine.take_asks() {
                probes::start(self.seat.files.clone(), ask, self.inbox.clone());
            }
            if commit.is_terminated() {
                commit = self.start_commit();
            }
            let pause = self.engine.next_timer().map_or(MAX_SLEEP, |at| at.since(now()).min(MAX_SLEEP));
            tokio::select! {
                biased;
                effects = &mut commit => self.finish_commit(effects)?,
                _ = &mut deposed => return Err(Ending::Deposed("it is no longer the leader".into())),
                () = &mut told_to_stop => return Err(Ending::ToldToStop),
                _ = mailbox.recv_many(&mut mail, MAX_MAIL_PER_ROUND) => mail.drain(..).for_each(|mail| self.read(mail)),
                Some(tried) = self.notifier.next_tried() => self.engine.accept(tried, now()),
                () = std::future::ready(()), if self.engine.has_work() => {}
                () = tokio::time::sleep(pause) => {}
            }
        }
    }

    fn read(&mut self, mail: Mail) {
        let input = match mail {
            Mail::Request(request, reply) => {
                self.last_ticket += 1;
                self.replies.insert(Ticket(self.last_ticket), reply);
                Input::Request(Ticket(self.last_ticket), request)
            }
            Mail::Session(session, hello, orders) => {
                self.sessions.insert(session, orders);
                Input::WorkerJoined(session, hello)
            }
            Mail::Input(input) => input,
        };
        if let Input::WorkerLeft(session) = &input {
            self.sessions.remove(session);
        }
        self.engine.accept(input, now());
    }

    /// A decision without changes is committed too: that proves to its replies that this master still leads.
    fn start_commit(&mut self) -> Commit {
        let Some(decision) = self.engine.seal() else { return Fuse::terminated() };
        let batch = Batch { term: self.term, revision: self.revision, changes: decision.changes };
        let (consensus, latency) = (self.seat.consensus.clone(), self.seat.timings.commit.clone());
        let commit = async move {
            let start = Instant::now();
            consensus.commit(batch).await?;
            latency.observe(start.elapsed().as_secs_f64());
            Ok(decision.effects)
        };
        commit.boxed().fuse()
    }

    fn finish_commit(&mut self, effects: Result<Vec<Effect>, CommitError>) -> Result<(), Ending> {
        for effect in effects.map_err(|error| Ending::Deposed(error.to_string()))? {
            self.start(effect);
        }
        self.revision += 1;
        self.engine.committed(Box::new(self.seat.consensus.store().read()?));
        Ok(())
    }

    /// A client or worker that has gone away learns the outcome when it asks again, so failed sends are dropped.
    fn start(&mut self, effect: Effect) {
        match effect {
            Effect::Reply(ticket, reply) => _ = self.replies.remove(&ticket).map(|client| client.send(reply).is_ok()),
            Effect::Tell(session, order) => _ = self.sessions.get(&session).map(|worker| worker.send(*order).is_ok()),
            Effect::Notify(notification) => self.notifier.start(notification),
            Effect::Ask(ask) => probes::start(self.seat.files.clone(), ask, self.inbox.clone()),
            Effect::FellDue(time) => self.seat.timings.schedule_lag.observe(now().since(time).as_secs_f64()),
            Effect::Alert(message) => tracing::error!("{message}"),
        }
    }
}
