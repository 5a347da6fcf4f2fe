//! Drives one leadership's [`office::Office`] with Raft, the wall clock, the file systems and the network.

use std::time::{Duration, Instant};

use futures::future::{BoxFuture, Fuse, FutureExt};
use howdah_engine::office::{self, Driver};
use howdah_engine::{Ask, Effect, Rejection, Reply, StorageFault};
use howdah_proto::raft::Batch;
use howdah_proto::worker::leader_message;
use tokio::sync::{mpsc, oneshot};

use super::courier::Courier;
use super::notifier::Notifier;
use super::{Inbox, Mail, Seat, now, probes, steward};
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

pub struct Office<'a> {
    seat: &'a Seat,
    term: u64,
    core: office::Office<Outside<'a>>,
}

struct Outside<'a> {
    seat: &'a Seat,
    inbox: Inbox,
    commit: Fuse<BoxFuture<'static, Result<(), CommitError>>>,
    accepted: Fuse<BoxFuture<'static, ()>>,
    notifier: Notifier,
    courier: Courier,
    /// They are started together, before the next wait.
    asks: Vec<Ask>,
}

impl<'a> Office<'a> {
    pub async fn hold(seat: &'a Seat, term: u64) -> Ending {
        let (inbox, mailbox) = mpsc::unbounded_channel();
        let mut office = match Self::take(seat, term, inbox.clone()) {
            Ok(office) => office,
            Err(ending) => return ending,
        };
        steward::open(&seat.consensus, &inbox).await;
        seat.inbox.send_replace(Some(inbox.clone()));
        let Err(ending) = tokio::select! {
            ending = office.run(mailbox) => ending,
            never = steward::run(&seat.consensus, &inbox) => match never {},
        };
        if matches!(ending, Ending::ToldToStop) {
            office.core.driver.notifier.finish().await;
        }
        ending
    }

    fn take(seat: &'a Seat, term: u64, inbox: Inbox) -> Result<Self, Ending> {
        let committed = seat.consensus.store().read()?;
        let revision = committed.revision();
        let notifier = Notifier::new(seat.settings.clone());
        let (commit, accepted) = (Fuse::terminated(), Fuse::terminated());
        let courier = Courier::new(seat.settings.clone(), inbox.clone());
        let outside = Outside { seat, inbox, commit, accepted, notifier, courier, asks: Vec::new() };
        let core = office::Office::take(outside, term, (Box::new(committed), revision), seat.settings.clone(), now())?;
        Ok(Self { seat, term, core })
    }

    async fn run(&mut self, mut mailbox: mpsc::UnboundedReceiver<Mail>) -> Result<std::convert::Infallible, Ending> {
        let (mut leadership, ours) = (self.seat.consensus.leadership(), Leadership::Leading { term: self.term });
        let mut deposed = std::pin::pin!(leadership.wait_for(|known| *known != ours));
        let mut told_to_stop = std::pin::pin!(self.seat.told_to_stop());
        let mut mail = Vec::new();
        loop {
            self.core.work(now())?;
            probes::start(&self.seat.files, std::mem::take(&mut self.core.driver.asks), &self.core.driver.inbox);
            let pause = self.core.next_timer().map_or(MAX_SLEEP, |at| at.since(now()).min(MAX_SLEEP));
            let has_work = self.core.has_work();
            tokio::select! {
                biased;
                outcome = &mut self.core.driver.commit => {
                    outcome.map_err(|error| Ending::Deposed(error.to_string()))?;
                    self.core.driver.accepted = Fuse::terminated();
                    self.core.committed(Box::new(self.seat.consensus.store().read()?));
                }
                () = &mut self.core.driver.accepted => self.core.accepted(),
                _ = &mut deposed => return Err(Ending::Deposed("it is no longer the leader".into())),
                () = &mut told_to_stop => return Err(Ending::ToldToStop),
                _ = mailbox.recv_many(&mut mail, MAX_MAIL_PER_ROUND) => mail.drain(..).for_each(|mail| self.read(mail)),
                Some(tried) = self.core.driver.notifier.next_tried() => self.core.accept(tried, now()),
                () = std::future::ready(()), if has_work => {}
                () = tokio::time::sleep(pause) => {}
            }
        }
    }

    fn read(&mut self, mail: Mail) {
        match mail {
            Mail::Request(request, client) => self.core.request(request, client, now()),
            Mail::Session(session, hello, worker) => self.core.join(session, hello, worker, now()),
            Mail::Input(input) => self.core.accept(input, now()),
            Mail::InputCheck(slot, asker) => _ = asker.send(self.core.input_check(slot.job_id, slot.number, now())),
        }
    }
}

impl Driver for Outside<'_> {
    type Client = oneshot::Sender<Result<Reply, Rejection>>;
    type Worker = mpsc::UnboundedSender<leader_message::Message>;

    fn propose(&mut self, batch: Batch) {
        let (consensus, latency) = (self.seat.consensus.clone(), self.seat.timings.commit.clone());
        self.accepted = consensus.accepted(&batch).boxed().fuse();
        let commit = async move {
            let start = Instant::now();
            consensus.commit(batch).await?;
            latency.observe(start.elapsed().as_secs_f64());
            Ok(())
        };
        self.commit = commit.boxed().fuse();
    }

    fn reply(&mut self, client: Self::Client, reply: Result<Reply, Rejection>) {
        _ = client.send(reply);
    }

    fn tell(&mut self, worker: &Self::Worker, order: leader_message::Message) {
        _ = worker.send(order);
    }

    fn start(&mut self, effect: Effect) {
        match effect {
            Effect::Notify(notification) => self.notifier.start(notification),
            Effect::Deliver(alert) => self.courier.start(alert),
            Effect::Ask(ask) => self.asks.push(ask),
            Effect::FellDue(time) => self.seat.timings.schedule_lag.observe(now().since(time).as_secs_f64()),
            Effect::Alert(message) => tracing::error!("{message}"),
            Effect::Reply(..) | Effect::Tell(..) => {}
        }
    }
}
